//! The Kubernetes versions that a chart is for.

use super::Chart;
use crate::manifest::version::{Constraint, KubeVersion, VersionSource};

impl Chart {
    /// None if Helm cannot read its `kubeVersion`.
    fn constraint(&self) -> Option<Constraint> {
        let stated = self.metadata.kube_version.as_deref().filter(|text| !text.is_empty());
        Constraint::parse(stated.unwrap_or("*"))
    }

    /// Where it does not, Helm is left to say so.
    pub fn admits(&self, version: &KubeVersion) -> bool {
        self.constraint().is_some_and(|constraint| constraint.admits(version))
    }

    /// The oldest version that its `kubeVersion` names.
    pub fn oldest_version(&self) -> Option<KubeVersion> {
        self.constraint()?.oldest_named()
    }

    /// The versions to check it for, unless the user names some.
    pub fn default_versions(&self) -> Vec<(KubeVersion, VersionSource)> {
        let oldest = self.oldest_version().filter(|oldest| !oldest.guarantees_ttl());
        let oldest = oldest.map(|oldest| (oldest, VersionSource::Chart));
        oldest.into_iter().chain([(KubeVersion::ASSUMED, VersionSource::Assumed)]).collect()
    }

    /// Stands in for the assumed version in a chart that rules that one out.
    pub fn oldest_version_with_ttl(&self) -> Option<KubeVersion> {
        self.constraint()?.oldest_with_ttl()
    }
}
