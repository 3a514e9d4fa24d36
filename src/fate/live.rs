//! Who waits for whom among the objects of a live cluster.

use std::collections::{HashMap, HashSet};

use crate::effects::{Effects, needs_in_folder};
use crate::manifest::Object;
use crate::manifest::{Id, Index};

/// Each Job that a running workload needs, with one such workload.
pub fn needed_jobs(objects: Vec<Object>, is_running: impl Fn(&Object) -> bool) -> HashMap<Id, Id> {
    let index = Index::new(objects);
    let mut needed = HashMap::new();
    let mut seen = HashSet::new();
    for by in (0..index.objects.len()).filter(|&id| is_running(&index.objects[id])) {
        let Effects { needs, folders, .. } = Effects::of(&index, by);
        let needs =
            needs.into_iter().chain(folders.iter().flat_map(|it| needs_in_folder(&index, it)));
        for need in needs.filter(|need| seen.insert(need.selection.clone())) {
            need.selection
                .jobs_at_stake(&index)
                .into_iter()
                .for_each(|job| _ = needed.entry(job).or_insert(by));
        }
    }
    needed
}
