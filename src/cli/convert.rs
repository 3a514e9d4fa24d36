//! Turns groups of flags into what the other modules take.

use anyhow::{Context, Result};
use globset::{Glob, GlobSet, GlobSetBuilder};

use super::args::{ChartArgs, CleanupArgs, CleanupChoice, CommonArgs, DeploymentArgs, RenderArgs};
use crate::chart::{Chart, ExtraValues, UserValues};
use crate::fate::{DEFAULT_HELM_TIMEOUT, Target};
use crate::host::{self, files};
use crate::manifest::Gitops;
use crate::manifest::version::KubeVersion;
use crate::post_render::{self, CleanupOptions, DEFAULT_USER, Form};
use crate::rules;

impl CommonArgs {
    pub fn kept(&self) -> Result<GlobSet> {
        glob_set(&self.keep).context("--keep")
    }
}

impl DeploymentArgs {
    fn is_under_argo_cd(&self) -> bool {
        !self.hermetic && host::variable("ARGOCD_APP_NAME").is_some()
    }

    /// Other tools set `KUBE_VERSION` for reasons of their own, so it counts only under Argo CD.
    pub fn argo_cd_version(&self) -> Result<Option<KubeVersion>> {
        let text = host::variable("KUBE_VERSION").filter(|_| self.is_under_argo_cd());
        text.map(|text| text.to_string_lossy().parse()).transpose().context("KUBE_VERSION")
    }

    /// Render reports such a TTL as a finding on each Job that gets it.
    pub fn warning_on_short_ttl(&self) -> Option<String> {
        let ttl = self
            .ttl
            .into_iter()
            .chain(self.failed_ttl)
            .min()
            .filter(|ttl| *ttl < rules::LEAST_HOOK_TTL)?;
        Some(format!(
            "a TTL of {ttl} s can delete a Job before Helm has read its result; see `jobsweep explain ttl-too-short`."
        ))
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
            infers_argo_cd: self.gitops.is_none(),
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
    pub fn user_values(&self) -> UserValues {
        UserValues {
            files: self.values.clone(),
            assignments: self.set.clone(),
            string_assignments: self.set_string.clone(),
            api_versions: self.api_versions.clone(),
            namespace: self.namespace.clone(),
            release: self.release_name.clone(),
        }
    }

    /// The files of `ci/` to try. By default they are those that chart-testing would.
    pub fn ci_values(&self, chart: &Chart, values: &UserValues) -> Result<Vec<ExtraValues>> {
        let chosen = glob_set(&self.ci_values).context("--ci-values")?;
        let is_default = |name: &str| {
            values.files.is_empty() && !name.contains('/') && name.ends_with("-values.yaml")
        };
        let files = chart.ci_files().filter(|(name, _)| {
            if chosen.is_empty() {
                is_default(name)
            } else {
                chosen.is_match(name) || chosen.is_match(format!("ci/{name}"))
            }
        });
        let shown = |name| {
            if chart.is_archive() {
                format!("ci/{name}")
            } else {
                files::shown(&chart.path.join("ci").join(name))
            }
        };
        Ok(files
            .map(|(name, content)| ExtraValues { shown: shown(name), content: content.into() })
            .collect())
    }
}

pub fn glob_set(globs: &[Glob]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    globs.iter().for_each(|glob| _ = set.add(glob.clone()));
    set.build()
}

impl CleanupArgs {
    pub fn settings(&self) -> post_render::RenderSettings {
        let form = match self.cleanup {
            CleanupChoice::Auto | CleanupChoice::Hook => Some(Form::Hook),
            CleanupChoice::Job => Some(Form::Job),
            CleanupChoice::None => None,
        };
        let cleanup = CleanupOptions {
            form,
            is_form_stated: self.cleanup != CleanupChoice::Auto,
            image: self.cleanup_image.clone(),
            pull_secrets: self.cleanup_pull_secret.clone(),
            tolerations: self.cleanup_toleration.clone(),
            node_selector: self.cleanup_node_selector.iter().cloned().collect(),
            user: self.cleanup_user.map_or(Some(DEFAULT_USER), |user| user.0),
        };
        let (drops_cleanup_hook, only) = (self.drop_cleanup_hook, self.only);
        post_render::RenderSettings { cleanup, drops_cleanup_hook, only, ..Default::default() }
    }
}

impl RenderArgs {
    pub fn settings(&self) -> post_render::RenderSettings {
        post_render::RenderSettings {
            renames_changed: self.rename_changed,
            is_strict: self.run_once,
            rerun: self.rerun.iter().map(Glob::compile_matcher).collect(),
            ..self.cleanup.settings()
        }
    }
}
