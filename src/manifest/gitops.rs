//! The two GitOps controllers, and the marks that each of them heeds.

use super::Object;

/// The annotations by which a chart steers Argo CD's syncs.
const ARGO_CD_ANNOTATIONS: [&str; 5] = [
    "argocd.argoproj.io/compare-options",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/hook-delete-policy",
    "argocd.argoproj.io/sync-options",
    "argocd.argoproj.io/sync-wave",
];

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

    /// Whether the controller creates the object again once it is deleted. Of Flux's two, the
    /// kustomize-controller knows no hooks, and always does.
    pub fn recreates(self, object: &Object, is_kustomized: bool) -> bool {
        let is_helms_hook =
            object.hook.is_some() && object.annotation(super::HELM_HOOK.annotation).is_some();
        let opts_out = object.is_marked("helm.toolkit.fluxcd.io/driftDetection", "disabled");
        self.may_be_argo_cd() && object.hook.is_none()
            || self.may_be_flux() && (is_kustomized || !is_helms_hook && !opts_out)
    }

    /// Whether the controller deletes and creates a changed object, instead of updating it.
    pub fn replaces(self, object: &Object) -> bool {
        let argo_cd_does =
            object.has_sync_option("Force=true") && object.has_sync_option("Replace=true");
        let flux_does = object.is_marked("kustomize.toolkit.fluxcd.io/force", "enabled")
            && object.is_marked_for_kustomize_controller();
        self != Self::Off
            && (argo_cd_does || !self.may_be_argo_cd())
            && (flux_does || !self.may_be_flux())
    }
}

impl Object<'_> {
    pub fn steers_argo_cd(&self) -> bool {
        ARGO_CD_ANNOTATIONS.iter().any(|key| self.annotation(key).is_some())
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        let options = self.annotation_text("argocd.argoproj.io/sync-options").unwrap_or_default();
        options.split(',').any(|stated| stated.trim() == option)
    }

    /// Flux reads its marks from labels and annotations alike.
    fn is_marked(&self, key: &str, value: &str) -> bool {
        [self.annotation_text(key), self.label(key)]
            .into_iter()
            .flatten()
            .any(|option| option.eq_ignore_ascii_case(value))
    }

    /// In a chart such a mark says nothing, since helm-controller deploys charts.
    pub fn is_marked_for_kustomize_controller(&self) -> bool {
        let marks = ["annotations", "labels"].map(|place| self.node.at(&["metadata", place]));
        let mut keys = marks.into_iter().flatten().flat_map(|marks| marks.entries().into_keys());
        keys.any(|key| key.starts_with("kustomize.toolkit.fluxcd.io/")) && self.template().is_none()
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
