//! Who waits for, and who deletes, each object.

use std::collections::{BTreeMap, HashMap};

use super::{Facts, Provenance};
use crate::effects::{Effects, Removal, Selection};
use crate::manifest::{Event, Object};
use crate::manifest::{Id, Index, equal_range};
use crate::parallel;
use crate::yaml::DocumentSpan;

/// Workloads that one thread reads at a time.
const BATCH: usize = 64;
/// How many like uses of one broad selection are recorded. Without a bound, many workloads that
/// each select every Job would take quadratic time and tell nothing new.
const MAX_ALIKE: usize = 4;

/// Counts the uses of broad selections.
#[derive(Default)]
struct Tally(HashMap<(Selection, Purpose, bool, bool), usize>);

#[derive(PartialEq, Eq, Hash)]
enum Purpose {
    Wait { is_certain: bool },
    Delete { at_install: bool },
}

impl Tally {
    fn admits(&mut self, selection: &Selection, purpose: Purpose, by: &Object) -> bool {
        !selection.is_broad() || {
            let key = (selection.clone(), purpose, by.is_long_lived(), by.hook.is_some());
            *self.0.entry(key).and_modify(|count| *count += 1).or_insert(1) <= MAX_ALIKE
        }
    }
}

/// Workload `by` may hang or fail once `job` is gone.
#[derive(Debug, Clone, Copy)]
pub struct Wait<'a> {
    job: Id,
    pub by: Id,
    pub span: DocumentSpan<'a>,
    pub is_certain: bool,
}

/// The Job or Pod `by` deletes `object`.
#[derive(Debug, Clone, Copy)]
pub struct Deletion {
    object: Id,
    pub by: Id,
    pub only_if_succeeded: bool,
}

#[derive(Default)]
pub struct Links<'a> {
    /// Sorted by Job.
    waits: Vec<Wait<'a>>,
    /// Sorted by object.
    deletions: Vec<Deletion>,
    /// For each Job that provably does nothing but wait for and delete Jobs, those Jobs.
    pure_cleanups: HashMap<Id, Vec<Id>>,
    /// What each workload deletes, whether or not this revision has it.
    pub removals: BTreeMap<Id, Vec<Removal<'a>>>,
    /// Hooks that run something which may delete anything.
    pub opaque_hooks: Vec<Id>,
}

impl<'a> Links<'a> {
    pub fn of(index: &Index<'a>, facts: &[Facts]) -> Self {
        let mut links = Self::default();
        let mut tally = Tally::default();
        let ids: Vec<Id> = (0..index.objects.len()).collect();
        let read = |batch: &&[Id]| {
            let created = batch.iter().filter(|&&id| !index.objects[id].is_skipped());
            // With no Job to wait for, only a hook's deletions matter.
            let relevant =
                created.filter(|&&id| !index.jobs.is_empty() || index.objects[id].hook.is_some());
            relevant.map(|&id| (id, Effects::of(index, id))).collect::<Vec<_>>()
        };
        // A round at a time, so that few workloads' effects is in memory at once.
        for round in ids.chunks(BATCH * 64) {
            let batches: Vec<_> = round.chunks(BATCH).collect();
            for (id, mut effects) in parallel::map(&batches, read).into_iter().flatten() {
                // An earlier revision's hook may never run again, so it cleans nothing for sure.
                if facts[id].provenance == Provenance::RecordedHook {
                    effects.doubt_removals();
                }
                links.add(index, id, effects, &mut tally);
            }
        }
        links.waits.sort_by_key(|wait| (wait.job, wait.by, !wait.is_certain));
        links.waits.dedup_by_key(|wait| (wait.job, wait.by));
        links.deletions.sort_by_key(|deletion| deletion.object);
        links
    }

    fn add(&mut self, index: &Index<'a>, by: Id, effects: Effects<'a>, tally: &mut Tally) {
        let workload = &index.objects[by];
        let runs_once = workload.is_job() || workload.kind == "Pod";
        let mut is_pure = workload.is_job() && !effects.is_opaque && !effects.has_other_effects;
        if effects.is_opaque && workload.hook.is_some() {
            self.opaque_hooks.push(by);
        }

        // Whether each deleted object must have succeeded first.
        let mut deleted = HashMap::new();
        for removal in effects.removals.iter().filter(|_| runs_once) {
            let purpose = Purpose::Delete { at_install: workload.runs_on(Event::PostInstall) };
            let objects = match tally.admits(&removal.selection, purpose, workload) {
                true => removal.selection.objects(index),
                false => Vec::new(),
            };
            // A Job that states no namespace may not be in the one that the command names.
            let namespace = removal.selection.namespace.as_deref();
            is_pure &= objects.iter().all(|&id| {
                [None, workload.namespace, index.objects[id].namespace].contains(&namespace)
            });
            is_pure &= removal.selection.resource == "jobs"
                && !removal.selection.is_broad()
                && !objects.is_empty();
            for object in objects {
                *deleted.entry(object).or_insert(true) &= removal.only_if_succeeded;
            }
        }

        for need in effects.needs {
            let purpose = Purpose::Wait { is_certain: need.is_certain };
            if !tally.admits(&need.selection, purpose, workload) && deleted.is_empty() {
                continue;
            }
            for job in need.selection.jobs_at_stake(index).into_iter().filter(|&job| job != by) {
                let is_own_cleanup = cleans_up_after(workload, &index.objects[job])
                    && workload.events().all(Event::follows_apply);
                match deleted.get_mut(&job).filter(|_| is_own_cleanup) {
                    Some(only_if_succeeded) => *only_if_succeeded |= need.awaits_success,
                    None => {
                        is_pure = false;
                        self.waits.push(Wait {
                            job,
                            by,
                            span: need.span,
                            is_certain: need.is_certain,
                        });
                    }
                }
            }
        }

        let mut targets: Vec<Id> = deleted.keys().copied().filter(|&object| object != by).collect();
        targets.sort_unstable();
        if is_pure && !targets.is_empty() {
            self.pure_cleanups.insert(by, targets);
        }
        if !effects.removals.is_empty() {
            self.removals.insert(by, effects.removals);
        }
        let deletion = |(object, only_if_succeeded)| Deletion { object, by, only_if_succeeded };
        self.deletions.extend(deleted.into_iter().map(deletion));
    }

    pub fn waits_for(&self, job: Id) -> &[Wait<'a>] {
        equal_range(&self.waits, |wait| wait.job.cmp(&job))
    }

    pub fn readers_of(&self, job: Id) -> impl Iterator<Item = Id> {
        self.waits_for(job).iter().map(|wait| wait.by)
    }

    pub fn deletions_of(&self, object: Id) -> &[Deletion] {
        equal_range(&self.deletions, |deletion| deletion.object.cmp(&object))
    }

    pub fn pure_cleanup_targets(&self, job: Id) -> Option<&[Id]> {
        self.pure_cleanups.get(&job).map(Vec::as_slice)
    }
}

/// Whether `cleanup` runs soon after every run of `object`, starting with the install.
pub fn cleans_up_after(cleanup: &Object, object: &Object) -> bool {
    let Some(hook) = cleanup.hook else {
        return cleanup.is_job() && object.events().all(|event| event == Event::PreInstall);
    };
    let is_followed = |event: Event| {
        let runs_later = hook.runs_on(event) && cleanup.hook_order() >= object.hook_order();
        runs_later || event != event.closing() && hook.runs_on(event.closing())
    };
    hook.runs_on(Event::PostInstall) && object.events().all(is_followed)
}
pub enum Gate {
    TargetsSucceed,
    Other,
}
