//! Turns groups of flags into what the other modules take.

use anyhow::{Context, Result};
use globset::{GlobSet, GlobSetBuilder};

use super::args::{ChartArgs, CleanupArgs, CleanupForm, CommonArgs, DeploymentArgs};
use crate::apply::render::{self, CleanupOptions, DEFAULT_USER, Form};
use crate::fate::{DEFAULT_HELM_TIMEOUT, Target};
use crate::host::helm::{Helm, Values};
use crate::host::renderer::Renderer;
use crate::manifest::Gitops;
use crate::manifest::version::KubeVersion;

impl CommonArgs {
    pub fn kept(&self) -> Result<GlobSet> {
        let mut set = GlobSetBuilder::new();
        self.keep.iter().for_each(|glob| _ = set.add(glob.clone()));
        set.build().context("--keep")
    }
}

impl DeploymentArgs {
    fn is_under_argo_cd(&self) -> bool {
        !self.hermetic && std::env::var_os("ARGOCD_APP_NAME").is_some_and(|name| !name.is_empty())
    }

    /// Other tools set `KUBE_VERSION` for reasons of their own, so it counts only under Argo CD.
    pub fn argo_cd_version(&self) -> Result<Option<KubeVersion>> {
        let text = std::env::var("KUBE_VERSION")
            .ok()
            .filter(|text| !text.is_empty() && self.is_under_argo_cd());
        text.map(|text| text.parse()).transpose().context("KUBE_VERSION")
    }

    /// The target, with its version still assumed.
    pub fn target(&self, common: &CommonArgs) -> Result<Target> {
        let gitops = match (self.gitops, self.is_under_argo_cd()) {
            (None | Some(Gitops::Any), true) => Gitops::ArgoCd,
            (stated, _) => stated.unwrap_or_default(),
        };
        let helm_timeout = self.helm_timeout.unwrap_or(DEFAULT_HELM_TIMEOUT);
        Ok(Target {
            gitops,
            helm_timeout,
            ttl: self.ttl,
            failed_ttl: self.failed_ttl,
            keep: common.kept()?,
            explains_verdicts: common.debug,
            ..Target::default()
        })
    }
}

impl ChartArgs {
    pub fn renderer(&self, common: &CommonArgs) -> Result<Renderer> {
        let values = Values {
            files: self.values.clone(),
            assignments: self.set.clone(),
            namespace: self.namespace.clone(),
            release: self.release_name.clone(),
        };
        Renderer::new(Helm::new(common.limits()), values)
    }
}

impl CleanupArgs {
    pub fn options(&self) -> render::Options {
        let cleanup = self.cleanup_options();
        render::Options { cleanup, drops_cleanup_hook: self.drop_cleanup_hook, upgrade: None }
    }

    fn cleanup_options(&self) -> CleanupOptions {
        let default = CleanupOptions::default();
        let (form, reason) = match self.cleanup {
            CleanupForm::Auto => (default.form, default.reason),
            CleanupForm::Hook => (Some(Form::Hook), "`--cleanup hook` asks for one"),
            CleanupForm::Job => (Some(Form::Job), "`--cleanup job` asks for one"),
            CleanupForm::None => (None, ""),
        };
        CleanupOptions {
            form,
            reason,
            image: self.cleanup_image.clone(),
            pull_secrets: self.cleanup_pull_secret.clone(),
            tolerations: self.cleanup_toleration.clone(),
            node_selector: self.cleanup_node_selector.iter().cloned().collect(),
            user: self.cleanup_user.map_or(Some(DEFAULT_USER), |user| user.0),
            without_roles: Vec::new(),
        }
    }
}
