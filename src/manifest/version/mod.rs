//! The Kubernetes version, and what it means for a TTL.

mod constraint;

use std::fmt;
use std::str::FromStr;

pub use constraint::Constraint;

/// A Kubernetes version. Vendor suffixes and pre-release marks are dropped: `v1.23.0-eks-1` and
/// `v1.23.0-alpha.0` both behave as 1.23.0.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubeVersion(semver::Version);

/// What a cluster does with `ttlSecondsAfterFinished`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TtlSupport {
    /// Before 1.21 the API server drops the field.
    Dropped,
    /// On 1.21 and 1.22 it works, unless the feature gate is off.
    Optional,
    Guaranteed,
}

impl KubeVersion {
    /// The target when nothing names one.
    pub(crate) const ASSUMED: Self = Self::new(1, 34, 0);
    pub(crate) const FIRST_WITH_TTL: Self = Self::new(1, 23, 0);
    pub(crate) const LAST_WITHOUT_TTL: Self = Self::new(1, 22, 0);

    pub(crate) const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self(semver::Version::new(major, minor, patch))
    }

    pub(crate) fn ttl_support(&self) -> TtlSupport {
        match (self.0.major, self.0.minor) {
            (0, _) | (1, ..=20) => TtlSupport::Dropped,
            (1, 21 | 22) => TtlSupport::Optional,
            _ => TtlSupport::Guaranteed,
        }
    }

    pub(crate) fn guarantees_ttl(&self) -> bool {
        self.ttl_support() == TtlSupport::Guaranteed
    }
}

/// Text that names no Kubernetes version.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a Kubernetes version; write one like 1.34 or v1.34.3")]
pub struct VersionError(String);

impl FromStr for KubeVersion {
    type Err = VersionError;

    // Strict semver would refuse `1.28+` and `v1.27.3-gke.0100`, which real clusters report.
    fn from_str(text: &str) -> Result<Self, VersionError> {
        let core = text.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next();
        let numbers: Option<Vec<u64>> =
            core.unwrap_or_default().split('.').map(|number| number.parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[major @ 1..=u64::MAX, minor]) => Ok(Self::new(major, minor, 0)),
            Some(&[major @ 1..=u64::MAX, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(VersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Where the target version came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum VersionSource {
    Settings,
    ArgoCd,
    Helm,
    Cluster,
    Chart,
    Assumed,
}

impl fmt::Display for VersionSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Settings => "from the settings",
            Self::ArgoCd => "from Argo CD's KUBE_VERSION",
            Self::Helm => "from Helm's --kube-version",
            Self::Cluster => "from the cluster that Helm is using",
            Self::Chart => "from Chart.yaml's kubeVersion",
            Self::Assumed => "assumed; --kube-version sets it",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_strings_fall_on_the_right_side_of_the_gate() {
        for row in include_str!("../../../fixtures/inputs/versions.tsv").lines().skip(1) {
            let (text, expected) = row.split_once('\t').unwrap();
            let verdict = match text.parse::<KubeVersion>() {
                Ok(version) if version.guarantees_ttl() => "yes",
                Ok(_) => "no",
                Err(_) => "refuse",
            };
            assert_eq!(verdict, expected, "{text}");
        }
    }
}
