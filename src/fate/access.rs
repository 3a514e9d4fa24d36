//! What exists, and what a Pod may do, at the moment that a hook runs.

use crate::manifest::{Event, Index, Object, Policy, Rights};

/// A workload at one of its events, or at any time if it is no hook.
#[derive(Clone, Copy)]
pub struct Moment<'r, 'a> {
    pub(super) index: &'r Index<'a>,
    pub workload: &'r Object<'a>,
    pub event: Option<Event>,
}

impl<'a> Moment<'_, 'a> {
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
        // Argo CD applies a whole wave at once, where Helm waits for one hook before the next.
        let is_before = match hook.is_run_by_argo {
            true => object.hook_order().0 <= self.workload.hook_order().0,
            false => object.hook_order() < self.workload.hook_order(),
        };
        hook.runs_on(now) && is_before
            || !hook.has(Policy::Succeeded) && hook.events().any(came_earlier)
    }

    pub fn account(self) -> &'a str {
        self.workload.pods().first().map_or("default", |pod| pod.service_account_name())
    }

    /// Adds what its ServiceAccount may do just then.
    pub fn add_rights(self, rights: &mut Rights<'a>) {
        let bindings = self.index.bindings_of(self.account(), self.workload.namespace);
        for binding in bindings.into_iter().filter(|binding| self.sees(binding.0)) {
            let mut roles = self.index.roles_of(binding).peekable();
            if roles.peek().is_none() {
                rights.add_unknown_role(binding.0.namespace);
            }
            roles
                .filter(|role| self.sees(role))
                .for_each(|role| rights.add_role(role, binding.0.namespace));
        }
    }

    pub fn rights(self) -> Rights<'a> {
        let mut rights = Rights::default();
        self.add_rights(&mut rights);
        rights
    }
}
