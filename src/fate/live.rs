//! What bears on the Jobs of a live cluster, where workloads of any release may need them.

use crate::effects::{Digests, Effects, SearchedMounts, Selection};
use crate::manifest::{Id, Index};

/// A workload may hang or fail once the selected Jobs are gone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Reliance {
    pub selection: Selection,
    pub is_certain: bool,
    pub is_mere_listing: bool,
    /// It may look at their Pods or logs too.
    pub reaches_pods: bool,
}

/// What each of these workloads relies on.
pub fn reliances(index: &Index, workloads: impl IntoIterator<Item = Id>) -> Vec<(Id, Reliance)> {
    let (mut found, searched) = (Vec::new(), SearchedMounts::default());
    let digests = Digests::default();
    for id in workloads {
        let Effects { needs, mounts, reads_pods, .. } = Effects::of(index, id, &digests);
        let in_mounts = mounts.iter().flat_map(|mount| searched.needs(index, mount));
        for need in needs.into_iter().chain(in_mounts) {
            let reliance = Reliance {
                reaches_pods: reads_pods || !need.is_certain || need.selection.resource == "pods",
                is_certain: need.is_certain,
                is_mere_listing: need.is_mere_listing,
                selection: need.selection,
            };
            found.push((id, reliance));
        }
    }
    found
}

pub fn is_unsafe_to_rerun(index: &Index, job: Id) -> bool {
    index.objects[job].hook.is_none()
        && Effects::of(index, job, &Digests::default()).rerun_hazard.is_some()
}
