//! Who waits for whom among the objects of a live cluster.

use std::collections::{HashMap, HashSet};

use crate::effects::Effects;
use crate::manifest::Object;
use crate::manifest::{Id, Index};

/// Each Job that a running workload needs, with one such workload.
pub fn needed_jobs(objects: Vec<Object>, is_running: impl Fn(&Object) -> bool) -> HashMap<Id, Id> {
    let index = Index::new(objects);
    let mut needed = HashMap::new();
    let mut seen = HashSet::new();
    for by in (0..index.objects.len()).filter(|&id| is_running(&index.objects[id])) {
        let needs = Effects::of(&index, by).needs.into_iter();
        for need in needs.filter(|need| seen.insert(need.selection.clone())) {
            need.selection
                .jobs_at_stake(&index)
                .into_iter()
                .for_each(|job| _ = needed.entry(job).or_insert(by));
        }
    }
    needed
}
