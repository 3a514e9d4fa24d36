//! A kind that the cluster serves, as `kubectl api-resources` lists it.

/// Bulky, and made by controllers rather than by charts.
const NOT_FROM_CHARTS: &[&str] =
    &["ControllerRevision", "EndpointSlice", "Event", "Node", "ReplicaSet"];
pub const WORKLOADS: &[&str] =
    &["cronjobs", "daemonsets", "deployments", "jobs", "pods", "statefulsets"];
/// With the workloads, what can use a leftover from another namespace.
const OTHER_USERS: &[&str] = &["configmaps", "persistentvolumeclaims", "rolebindings", "services"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub plural: String,
    pub api_version: String,
    pub kind: String,
    pub is_namespaced: bool,
}

impl Resource {
    /// Reads `NAME [SHORTNAMES] APIVERSION NAMESPACED KIND`.
    pub fn parse(line: &str) -> Option<Self> {
        let [plural, .., api_version, namespaced, kind] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let resource = Self {
            plural: plural.into(),
            api_version: api_version.into(),
            kind: kind.into(),
            is_namespaced: namespaced.parse().ok()?,
        };
        crate::manifest::is_valid_name(&resource.full_name()).then_some(resource)
    }

    fn group(&self) -> Option<&str> {
        self.api_version.split_once('/').map(|(group, _)| group)
    }

    pub fn full_name(&self) -> String {
        self.group().map_or_else(|| self.plural.clone(), |group| format!("{}.{group}", self.plural))
    }

    pub fn is_built_in(&self) -> bool {
        self.group().is_none_or(|group| !group.contains('.') || group.ends_with(".k8s.io"))
    }

    pub fn may_be_leftover(&self) -> bool {
        !(self.is_built_in() && NOT_FROM_CHARTS.contains(&self.kind.as_str()))
    }

    pub fn may_use_leftovers(&self) -> bool {
        self.is_built_in() && WORKLOADS.iter().chain(OTHER_USERS).any(|it| *it == self.plural)
    }
}
