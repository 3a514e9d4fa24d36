//! What exists, and what a Pod may do, at the moment that a hook runs.

use crate::manifest::Index;
use crate::manifest::{Event, Object, Policy, may_share_namespace, role_allows};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Granted,
    Denied,
    /// A role from outside the release may grant it.
    Unknown,
}

/// A workload at one of its events, or at any time if it is no hook.
#[derive(Clone, Copy)]
pub struct Moment<'r, 'a> {
    pub(super) index: &'r Index<'a>,
    pub workload: &'r Object<'a>,
    pub event: Option<Event>,
}

impl Moment<'_, '_> {
    pub fn sees(self, object: &Object) -> bool {
        let Some(now) = self.event else { return !object.is_skipped() };
        let Some(hook) = object.hook else {
            return now != Event::PreInstall
                && (now != Event::PostDelete || object.has_keep_policy());
        };
        let came_earlier = |event: Event| match event {
            _ if event == now => false,
            Event::PreInstall => true,
            Event::PostInstall => now != Event::PreInstall,
            Event::PreUpgrade | Event::PostUpgrade if now.closing() == Event::PostRollback => true,
            _ => event.closing() == now,
        };
        hook.runs_on(now) && object.hook_order() < self.workload.hook_order()
            || !hook.has(Policy::Succeeded) && hook.events().any(came_earlier)
    }

    /// Whether its ServiceAccount may delete `resource`, or the one called `name`, in `namespace`.
    pub fn may_delete(
        self,
        resource: &str,
        name: Option<&str>,
        namespace: Option<&str>,
    ) -> Permission {
        let pods = self.workload.pods();
        let account = pods.first().map_or("default", |pod| pod.service_account_name());
        let mut permission = Permission::Denied;
        for binding in self.index.bindings_of(account, self.workload.namespace) {
            if !self.sees(binding.0) || !may_share_namespace(binding.0.namespace, namespace) {
                continue;
            }
            let (kind, role_name) = binding.role();
            let roles: Vec<_> = self.index.find(kind, role_name, binding.0.namespace).collect();
            if roles
                .iter()
                .any(|role| self.sees(role) && role_allows(role, "delete", resource, name))
            {
                return Permission::Granted;
            }
            if roles.is_empty()
                || roles.iter().any(|role| role.node.get("aggregationRule").is_some())
            {
                permission = Permission::Unknown;
            }
        }
        permission
    }
}
