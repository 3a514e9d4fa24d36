//! A kind that the cluster serves, and how much of it sweep has to read.

use crate::manifest::Object;

pub const RBAC: &str = "rbac.authorization.k8s.io";
/// What it takes to judge a Job or a Pod, by group and plural: the workloads that may wait for it,
/// the holders of their scripts, and the claims that it may own.
pub const ESSENTIAL_KINDS: &[(&str, &str)] = &[
    ("", "configmaps"),
    ("", "persistentvolumeclaims"),
    ("", "pods"),
    ("", "secrets"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];
/// The kinds of which we know what a deletion does. Deleting another may release a cloud resource,
/// or break something that refers to it in a way of its own.
const UNDERSTOOD_KINDS: &[(&str, &[&str])] = &[
    ("", &["ConfigMap", "Pod", "Service", "ServiceAccount"]),
    (
        "admissionregistration.k8s.io",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    ("apiregistration.k8s.io", &["APIService"]),
    ("batch", &["Job"]),
    (RBAC, &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
];
/// Bulky, and no leftover needs or owns one.
const UNREAD: &[&str] = &["Event", "Node"];
/// Bulky, and made by controllers. One matters only if deleting a leftover may take it along.
const READ_FOR_ITS_OWNER: &[&str] = &["ControllerRevision", "EndpointSlice", "ReplicaSet"];
/// No verdict turns on more of these than their metadata.
const JUDGED_BY_METADATA: &[&str] = &[
    "CSIDriver", "CSINode", "CSIStorageCapacity", "CertificateSigningRequest", "Endpoints",
    "IPAddress", "Lease", "LimitRange", "Namespace", "PersistentVolume", "PodSecurityPolicy",
    "PriorityClass", "PriorityLevelConfiguration", "ResourceQuota", "ResourceSlice",
    "ServiceAccount", "StorageClass", "VolumeAttachment",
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
        !self.is_built_in_among(UNREAD)
    }

    pub fn is_read_for_its_owner(&self) -> bool {
        self.is_built_in_among(READ_FOR_ITS_OWNER)
    }

    pub fn is_judged_by_metadata(&self) -> bool {
        self.is_built_in_among(JUDGED_BY_METADATA) || self.is_read_for_its_owner()
    }
}

pub fn is_understood(object: &Object) -> bool {
    let mut kinds = UNDERSTOOD_KINDS.iter();
    kinds.any(|(group, kinds)| *group == object.group() && kinds.contains(&object.kind))
}
