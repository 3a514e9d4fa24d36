//! What the user may choose about the cleanup Job.

use std::collections::BTreeMap;

use serde_json::Value;

/// The official image, at the version that the cluster tests run.
pub const DEFAULT_IMAGE: &str = "registry.k8s.io/kubectl:v1.34.3";
pub const DEFAULT_USER: u32 = 65532;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Hook,
    Job,
}

#[derive(Debug, Clone)]
pub struct CleanupOptions {
    /// None adds no cleanup Job.
    pub form: Option<Form>,
    /// Whether the user asked for that form, rather than for `auto`.
    pub is_form_stated: bool,
    pub image: String,
    /// Empty takes the targets' own, as for `tolerations`.
    pub pull_secrets: Vec<String>,
    pub tolerations: Vec<Value>,
    pub node_selector: BTreeMap<String, String>,
    /// None leaves the choice to the platform.
    pub user: Option<u32>,
}

impl Default for CleanupOptions {
    fn default() -> Self {
        Self {
            form: Some(Form::Hook),
            is_form_stated: false,
            image: DEFAULT_IMAGE.into(),
            pull_secrets: Vec::new(),
            tolerations: Vec::new(),
            node_selector: BTreeMap::new(),
            user: Some(DEFAULT_USER),
        }
    }
}
