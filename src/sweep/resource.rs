//! A kind that the cluster serves, and how much of it sweep has to read.

/// By group and plural.
pub const WORKLOADS: &[(&str, &str)] = &[
    ("", "pods"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];
/// Bulky, and made by controllers rather than by charts.
const NOT_FROM_CHARTS: &[&str] =
    &["ControllerRevision", "EndpointSlice", "Event", "Node", "ReplicaSet"];
/// No verdict turns on more of these than their metadata.
const JUDGED_BY_METADATA: &[&str] = &[
    "CSIDriver", "CSINode", "CSIStorageCapacity", "CertificateSigningRequest",
    "CustomResourceDefinition", "Endpoints", "FlowSchema", "HorizontalPodAutoscaler", "IPAddress",
    "Ingress", "IngressClass", "Lease", "LimitRange", "Namespace", "PersistentVolume",
    "PodSecurityPolicy", "PriorityClass", "PriorityLevelConfiguration", "ResourceQuota",
    "ResourceSlice", "ServiceAccount", "StorageClass", "VolumeAttachment",
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub plural: String,
    pub api_version: String,
    pub kind: String,
    pub is_namespaced: bool,
}

impl Resource {
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is(&self, group: &str, plural: &str) -> bool {
        self.group() == group && self.plural == plural
    }

    fn is_built_in_among(&self, kinds: &[&str]) -> bool {
        (!self.group().contains('.') || self.group().ends_with(".k8s.io"))
            && kinds.contains(&self.kind.as_str())
    }

    pub fn is_worth_reading(&self) -> bool {
        !self.is_built_in_among(NOT_FROM_CHARTS)
    }

    pub fn is_judged_by_metadata(&self) -> bool {
        self.is_built_in_among(JUDGED_BY_METADATA)
    }
}
