//! Fits render to the Helm that calls it, where the flags leave that open.

use anyhow::Result;

use crate::cli::args::{CleanupForm, RenderArgs};
use crate::fate::Target;
use crate::host::caller::{Caller, Purpose};
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::post_render::{self, CleanupOptions, Form};
use crate::text::duration;

pub struct Fitting<'f> {
    pub args: &'f RenderArgs,
    /// None in a pipe, and under `--hermetic`.
    pub helm: Option<&'f Caller>,
    pub is_helm3: bool,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Fitting<'_> {
    pub fn target(&mut self) -> Result<Target> {
        let (args, helm) = (self.args, self.helm);
        let mut target = args.deployment.target(&args.common)?;
        let helms_timeout = helm.and_then(|helm| duration::parse(helm.args.timeout.as_ref()?).ok());
        target.helm_timeout =
            args.deployment.helm_timeout.or(helms_timeout).unwrap_or(target.helm_timeout);

        let (version, source) = if let Some(version) = &args.kube_version {
            (Ok(version.clone()), VersionSource::Settings)
        } else if let Some(version) = args.deployment.argo_cd_version()? {
            (Ok(version), VersionSource::ArgoCd)
        } else if let Some(text) = helm.and_then(|helm| helm.args.kube_version.as_ref()) {
            let problem = |_| "Helm's --kube-version names no minor version".into();
            (text.parse().map_err(problem), VersionSource::Helm)
        } else if let Some(helm) =
            helm.filter(|it| it.args.purpose(self.is_helm3) != Purpose::Offline)
        {
            let problem = |cause| format!("could not ask the cluster for its version ({cause})");
            (helm.cluster_version(args.common.limits()).map_err(problem), VersionSource::Cluster)
        } else {
            return Ok(target);
        };
        Ok(version.map(|version| target.at(version, source)).unwrap_or_else(|problem| {
            let assumed = KubeVersion::ASSUMED;
            self.warnings
                .push(format!("{problem}, so {assumed} is assumed; --kube-version sets it."));
            target
        }))
    }

    pub fn options(&mut self) -> post_render::Options {
        if self.is_helm3 && self.helm.is_some_and(|helm| helm.args.has_output_dir()) {
            self.warnings.push(
                "Helm 3 does not post-render what --output-dir writes, so those files get no TTL; \
                 redirect the output of `helm template` instead."
                    .into(),
            );
        }
        let options = self.args.cleanup.options();
        post_render::Options { cleanup: self.with_workable_form(options.cleanup), ..options }
    }

    /// Takes the other form where the calling Helm would mishandle this one.
    fn with_workable_form(&self, options: CleanupOptions) -> CleanupOptions {
        let (form, reason) = match (options.form, self.helm) {
            (_, Some(_)) if self.is_helm3 => return options.under_helm3(),
            (Some(Form::Job), Some(helm)) if !self.is_helm3 && helm.args.waits_for_jobs() => {
                (Form::Hook, "Helm 4's --wait-for-jobs would wait out a plain one's pause")
            }
            _ => return options,
        };
        CleanupOptions { form: Some(form), reason, ..options }
    }

    pub fn warn_of_cleanup_form(&mut self, used: &CleanupOptions) {
        self.warnings.push(match (self.args.cleanup.cleanup, used.form) {
            (CleanupForm::Hook, Some(Form::Job)) | (CleanupForm::Job, Some(Form::Hook)) => {
                format!("--cleanup was overruled, because {}.", used.reason)
            }
            (_, Some(Form::Hook)) if self.is_helm3 && self.args.report.report.is_none() => {
                "Helm 3 would never run the added hook; to deploy with --hermetic, add `--cleanup job`.".into()
            }
            _ => return,
        });
    }
}
