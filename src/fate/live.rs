//! What holds the Jobs of a live cluster, where only some workloads are still able to wait.

use std::collections::{HashMap, HashSet};

use crate::effects::{Effects, SearchedFolders};
use crate::manifest::{Id, Index, Object};

#[derive(Default)]
pub struct Holds {
    /// Each Job that is waited for, with one of its waiters.
    pub waiters: HashMap<Id, Id>,
    /// The Jobs whose Pods a waiter may look at.
    pub pods_in_use: HashSet<Id>,
    pub unsafe_to_rerun: HashSet<Id>,
}

impl Holds {
    pub fn among(objects: Vec<Object>, may_wait: impl Fn(&Object) -> bool) -> Self {
        let index = Index::new(objects);
        let (mut holds, mut seen) = (Self::default(), HashSet::new());
        let mut searched = SearchedFolders::default();
        let mut objects = Vec::from_iter(index.objects.iter().enumerate());
        // A Deployment says more than one of its Pods.
        objects.sort_by_key(|(_, object)| object.has_owner());
        for (id, object) in objects {
            if !object.is_job() && !may_wait(object) {
                continue;
            }
            let Effects { needs, folders, rerun_hazard, reads_pods, .. } = Effects::of(&index, id);
            holds.unsafe_to_rerun.extend(rerun_hazard.map(|_| id));
            let in_folders = folders.iter().flat_map(|it| searched.needs(&index, it));
            for need in needs.into_iter().chain(in_folders).filter(|_| may_wait(object)) {
                let sees_pods = reads_pods || !need.is_certain || need.selection.resource == "pods";
                if seen.insert((need.selection.clone(), sees_pods)) {
                    for job in need.selection.jobs_at_stake(&index) {
                        holds.waiters.entry(job).or_insert(id);
                        holds.pods_in_use.extend(sees_pods.then_some(job));
                    }
                }
            }
        }
        holds
    }
}
