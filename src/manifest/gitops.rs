//! The two GitOps controllers, and the marks that each of them heeds.

use super::Object;

/// Which controller deploys the release, and so recreates what is deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Gitops {
    #[default]
    Off,
    /// Argo CD or Flux. Only what holds under both is relied on.
    Any,
    /// It renders with Helm, but runs hooks by rules of its own.
    ArgoCd,
    /// It runs Helm itself.
    Flux,
}

impl Gitops {
    pub fn may_be_argo_cd(self) -> bool {
        matches!(self, Self::Any | Self::ArgoCd)
    }

    pub fn may_be_flux(self) -> bool {
        matches!(self, Self::Any | Self::Flux)
    }

    /// Whether the controller creates the object again once it is deleted.
    pub fn recreates(self, object: &Object) -> bool {
        let is_helms_hook =
            object.hook.is_some() && object.annotation(super::HELM_HOOK.annotation).is_some();
        let opts_out = object.is_marked("helm.toolkit.fluxcd.io/driftDetection", "disabled");
        self.may_be_argo_cd() && object.hook.is_none()
            || self.may_be_flux() && !is_helms_hook && !opts_out
    }

    /// Whether the controller deletes and creates a changed object, instead of updating it.
    pub fn replaces(self, object: &Object) -> bool {
        let options = object.annotation_text("argocd.argoproj.io/sync-options").unwrap_or_default();
        let has = |option| options.split(',').any(|stated| stated.trim() == option);
        let argo_cd_does = has("Force=true") && has("Replace=true");
        let flux_does = object.is_marked("kustomize.toolkit.fluxcd.io/force", "enabled");
        self != Self::Off
            && (argo_cd_does || !self.may_be_argo_cd())
            && (flux_does || !self.may_be_flux())
    }
}

impl Object<'_> {
    /// Flux reads its marks from labels and annotations alike.
    fn is_marked(&self, key: &str, value: &str) -> bool {
        [self.annotation_text(key), self.label(key)]
            .into_iter()
            .flatten()
            .any(|it| it.eq_ignore_ascii_case(value))
    }

    /// Whether it only tells a controller to install a chart.
    pub fn installs_a_chart(&self) -> bool {
        match (self.group(), self.kind) {
            ("helm.toolkit.fluxcd.io", "HelmRelease") => true,
            (group, kind) => {
                group == "argoproj.io" && matches!(kind, "Application" | "ApplicationSet")
            }
        }
    }
}
