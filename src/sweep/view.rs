//! The objects of a cluster, as far as we may see them.

use std::collections::BTreeSet;
use std::time::SystemTime;

use super::Records;
use crate::manifest::{Id, Object, Ttl};

pub struct View<'a> {
    /// Those in scope, then the workloads and Services of other namespaces.
    pub objects: Vec<Object<'a>>,
    pub in_scope: usize,
    /// The resources that could not be listed in the scope.
    pub refused: BTreeSet<String>,
    pub covers_all_namespaces: bool,
    pub now: SystemTime,
}

impl<'a> View<'a> {
    /// The objects that could be leftovers at all.
    pub(super) fn candidates(&self) -> impl Iterator<Item = (Id, &Object<'a>)> {
        let is_swept_by_ttl =
            |job: &Object| matches!(job.stated_ttl, Ttl::Seconds(_)) && !job.is_terminating();
        let in_scope = self.objects[..self.in_scope].iter().enumerate();
        in_scope.filter(move |(_, it)| (it.is_job() || it.hook.is_some()) && !is_swept_by_ttl(it))
    }

    /// The instance labels of the hook objects that are in no release's current revision. Only
    /// history can tell whose those are.
    pub fn labels_of_unclaimed_hooks(&self, records: &Records) -> BTreeSet<Option<&'a str>> {
        let hooks = self.candidates().map(|(_, object)| object).filter(|it| it.hook.is_some());
        hooks.filter(|hook| records.mentions_of(hook).is_empty()).map(Object::instance).collect()
    }
}
