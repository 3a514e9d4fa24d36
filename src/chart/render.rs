//! The renders that a chart needs, and what makes them.

use std::path::PathBuf;

use serde_json::Value;

use super::{Chart, Files, is_template};
use crate::fate::Operation;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::text::source::Source;

/// What `helm template` calls a release that is given no name.
pub const DEFAULT_RELEASE: &str = "release-name";

/// One way to configure a chart.
#[derive(Debug, Clone)]
pub struct Variant {
    pub version: KubeVersion,
    pub version_source: VersionSource,
    pub values: Option<ExtraValues>,
    /// For values that fix has made up: its switches as `KEY=VALUE`, which win even over `--set`.
    pub forced: Option<Vec<String>>,
    /// Renders a later revision, of a release with this name.
    pub other_release: Option<String>,
}

impl Variant {
    /// With the user's values and release name.
    pub fn new(version: KubeVersion, version_source: VersionSource) -> Self {
        Self { version, version_source, values: None, forced: None, other_release: None }
    }
}

/// Values that go on top of the user's: a file from `ci/`, or those that switch a Job on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExtraValues {
    pub shown: String,
    pub content: Vec<u8>,
}

/// What the user passes on to `helm template`.
#[derive(Debug, Clone, Default)]
pub struct UserValues {
    pub files: Vec<PathBuf>,
    pub assignments: Vec<String>,
    pub string_assignments: Vec<String>,
    pub api_versions: Vec<String>,
    pub namespace: String,
    pub release: String,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub variant: Variant,
    pub operation: Operation,
}

/// What is laid over a chart for one round of renders.
#[derive(Debug, Clone, Default)]
pub struct Overlay {
    pub files: Files,
    /// These go on top of all values files.
    pub values: Option<Value>,
}

impl Overlay {
    /// With each template of the chart as `rewrite` gives it, where that gives one.
    pub fn rewriting(&self, chart: &Chart, rewrite: impl Fn(&str) -> Option<String>) -> Self {
        let mut rewritten = self.clone();
        for (name, text) in chart.files.iter().filter(|(name, _)| is_template(name)) {
            let text = str::from_utf8(self.files.get(name).unwrap_or(text)).ok();
            rewritten.files.extend(text.and_then(&rewrite).map(|text| (name.clone(), text.into())));
        }
        rewritten
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum RenderError {
    /// The chart's `kubeVersion` rules the version out.
    #[error("{0}")]
    VersionRefused(String),
    /// The chart itself refuses the values, through `fail`, `required` or its schema, or lacks one.
    #[error("{0}")]
    ValuesRefused(String),
    #[error("{0}")]
    Broken(String),
    /// Helm could not be run, or a scratch copy not be written. That says nothing about the chart.
    #[error("{0}")]
    Machine(String),
}

pub trait Renderer: Sync {
    /// One result for each request, in order.
    fn render(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<Result<Source, RenderError>>;

    /// The text of the user's own values, which may hold templates too.
    fn user_values(&self) -> &str;
}
