//! Facts about built-in kinds that a manifest does not state.

/// Helm 4's order. Other kinds follow by name, and in Helm 3 the last two are among those.
const INSTALL_ORDER: &[&str] = &[
    "PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange",
    "PodSecurityPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap",
    "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition",
    "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod",
    "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet",
    "Job", "CronJob", "IngressClass", "Ingress", "APIService", "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

const CLUSTER_SCOPED: &[&str] = &[
    "APIService", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "IngressClass",
    "MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PodSecurityPolicy",
    "PriorityClass", "StorageClass", "ValidatingWebhookConfiguration",
];

const SHORT_NAMES: &[(&str, &str)] = &[
    ("cj", "cronjobs"),
    ("cm", "configmaps"),
    ("crd", "customresourcedefinitions"),
    ("crds", "customresourcedefinitions"),
    ("deploy", "deployments"),
    ("ds", "daemonsets"),
    ("ep", "endpoints"),
    ("hpa", "horizontalpodautoscalers"),
    ("ing", "ingresses"),
    ("netpol", "networkpolicies"),
    ("no", "nodes"),
    ("ns", "namespaces"),
    ("pc", "priorityclasses"),
    ("pdb", "poddisruptionbudgets"),
    ("po", "pods"),
    ("psp", "podsecuritypolicies"),
    ("pv", "persistentvolumes"),
    ("pvc", "persistentvolumeclaims"),
    ("rs", "replicasets"),
    ("sa", "serviceaccounts"),
    ("sc", "storageclasses"),
    ("sts", "statefulsets"),
    ("svc", "services"),
];

/// The built-in kinds outside the core group, by their groups.
const GROUPS: &[(&str, &[&str])] = &[
    (
        "admissionregistration.k8s.io",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("apps", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("autoscaling", &["HorizontalPodAutoscaler"]),
    ("batch", &["CronJob", "Job"]),
    ("coordination.k8s.io", &["Lease"]),
    ("networking.k8s.io", &["Ingress", "IngressClass", "NetworkPolicy"]),
    ("policy", &["PodDisruptionBudget", "PodSecurityPolicy"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("storage.k8s.io", &["StorageClass"]),
];

/// For a kind that [`built_in_kind`] gives.
pub fn group_of(kind: &str) -> &'static str {
    GROUPS.iter().find(|(_, kinds)| kinds.contains(&kind)).map_or("", |(group, _)| group)
}

/// Whether deleting an object of this kind can lose what no chart can make again.
pub fn may_hold_data(kind: &str) -> bool {
    ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret"]
        .contains(&kind)
}

pub fn install_rank(kind: &str) -> usize {
    INSTALL_ORDER.iter().position(|known| *known == kind).unwrap_or(INSTALL_ORDER.len())
}

/// An uninstall goes backwards, except that Services go before the workloads.
pub fn uninstall_rank(kind: &str) -> usize {
    let backwards = |kind| 2 * (INSTALL_ORDER.len() - install_rank(kind));
    match kind {
        "Service" => backwards("CronJob") - 1,
        _ if INSTALL_ORDER.contains(&kind) => backwards(kind),
        _ => usize::MAX,
    }
}

pub fn is_cluster_scoped(kind: &str) -> bool {
    CLUSTER_SCOPED.contains(&kind)
}

/// The built-in kind with this plural, among those that charts commonly make.
pub fn built_in_kind(resource: &str) -> Option<&'static str> {
    let mut kinds = INSTALL_ORDER.iter().chain(CLUSTER_SCOPED).chain(&["Endpoints", "Lease"]);
    kinds.find(|kind| resource_of(kind) == resource).copied()
}

/// The plural that RBAC uses, from a kind or from any name that kubectl takes for it.
pub fn resource_of(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    if let Some((_, plural)) = SHORT_NAMES.iter().find(|(short, _)| *short == name) {
        return (*plural).into();
    }
    match name.as_bytes() {
        [.., b's' | b'u', b's'] => name + "es",
        [.., b's'] => name,
        [.., before, b'y'] if !b"aeiou".contains(before) => {
            format!("{}ies", &name[..name.len() - 1])
        }
        _ => name + "s",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_gives_the_plural() {
        for (name, plural) in [
            ("Job", "jobs"),
            ("jobs", "jobs"),
            ("sa", "serviceaccounts"),
            ("Ingress", "ingresses"),
            ("NetworkPolicy", "networkpolicies"),
            ("Gateway", "gateways"),
            ("Prometheus", "prometheuses"),
        ] {
            assert_eq!(super::resource_of(name), plural);
        }
    }
}
