//! What bears on the Jobs of a live cluster, where workloads of any release may need them.

use crate::effects::{Effects, SearchedFolders, Selection};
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
    let (mut found, mut searched) = (Vec::new(), SearchedFolders::default());
    for id in workloads {
        let Effects { needs, folders, reads_pods, .. } = Effects::of(index, id);
        let in_folders = folders.iter().flat_map(|folder| searched.needs(index, folder));
        for need in needs.into_iter().chain(in_folders) {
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
    index.objects[job].hook.is_none() && Effects::of(index, job).rerun_hazard.is_some()
}
