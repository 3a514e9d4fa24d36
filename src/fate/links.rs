//! Who waits for, and who deletes, each object.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::timeline::cleans_up_after;
use super::{Facts, Member, Provenance, Release};
use crate::effects::dealings::Dealings;
use crate::effects::{
    Certainty, Digests, Effects, Need, Removal, RerunHazard, SearchKey, SearchedMounts, Selection,
};
use crate::manifest::{Event, Id, Index, Object, equal_range, is_cluster_scoped};
use crate::parallel;
use crate::yaml::DocumentSpan;

/// Workloads that one thread reads at a time.
const BATCH: usize = 32;
/// Many workloads that each concern many Jobs would take quadratic time and tell nothing new. So
/// of the links that come in crowds, only this many of a like are recorded.
const MAX_ALIKE: usize = 4;
/// A selection that finds more objects than this is a crowd.
const CROWD: usize = 8;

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
    pub certainty: Certainty,
    pub only_if_succeeded: bool,
}

/// What a cleanup Job can fail a release on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// Only on the success of the Jobs that it deletes.
    TargetsSucceed,
    Other,
}

#[derive(Default)]
pub struct Links<'a> {
    /// Sorted by Job.
    waits: Vec<Wait<'a>>,
    /// Sorted by object.
    deletions: Vec<Deletion>,
    /// For each Job that provably does nothing but wait for and delete Jobs, those Jobs.
    pure_cleanups: HashMap<Id, Vec<Id>>,
    pub gates: HashMap<Id, Gate>,
    pub rerun_hazards: HashMap<Id, RerunHazard<'a>>,
    /// The Jobs whose scripts make them the owner of another object.
    pub owners: HashSet<Id>,
    pub dealings: HashMap<Id, Dealings<'a>>,
    /// What each workload deletes, whether or not this revision has it.
    pub removals: BTreeMap<Id, Vec<Removal<'a>>>,
    /// Hooks that run something which may delete anything.
    pub opaque_hooks: Vec<Id>,
    /// Hooks that do more than wait, read, print and delete.
    pub busy_hooks: HashSet<Id>,
    /// The workloads with a script that took more than its budget of work.
    over_budget: Vec<Id>,
    /// Some waiters of a crowd were left out.
    is_abridged: bool,
}

impl<'a> Links<'a> {
    pub fn of(index: &Index<'a>, facts: &[Facts]) -> Self {
        let (digests, mounts) = (Digests::default(), SearchedMounts::default());
        let mut builder = Builder {
            index,
            links: Self::default(),
            mounts: &mounts,
            uses: HashMap::new(),
            crowded: HashMap::new(),
        };
        let is_relevant = |object: &Object| {
            // With no Job to wait for, only a hook's deletions matter.
            !object.is_skipped() && (!index.jobs.is_empty() || object.hook.is_some())
        };
        let ids =
            Vec::from_iter((0..index.objects.len()).filter(|&id| is_relevant(&index.objects[id])));
        let read = |&id: &Id| {
            let mut effects = Effects::of(index, id, &digests);
            effects.mounts.retain(|mount| mounts.count(index, mount) > 0);
            [(id, effects)]
        };
        for (id, mut effects) in parallel::flat_map_in_batches(&ids, BATCH, read) {
            if facts[id].provenance == Provenance::OtherRevisionsHook {
                effects.doubt_removals();
            }
            builder.add(id, effects);
        }
        let mut links = builder.links;
        links.waits.sort_by_key(|wait| (wait.job, wait.by, !wait.is_certain));
        links.waits.dedup_by_key(|wait| (wait.job, wait.by));
        links.deletions.sort_by_key(|deletion| (deletion.object, deletion.by));
        links
    }

    pub fn waits_for(&self, job: Id) -> &[Wait<'a>] {
        equal_range(&self.waits, |wait| wait.job.cmp(&job))
    }

    /// Every workload that waits for the Job, or might delete it.
    pub fn readers_of(&self, job: Id) -> impl Iterator<Item = Id> {
        let deleters = self.deletions_of(job).iter().map(|deletion| deletion.by);
        self.waits_for(job).iter().map(|wait| wait.by).chain(deleters)
    }

    pub fn deletions_of(&self, object: Id) -> &[Deletion] {
        equal_range(&self.deletions, |deletion| deletion.object.cmp(&object))
    }

    pub fn pure_cleanup_targets(&self, job: Id) -> Option<&[Id]> {
        self.pure_cleanups.get(&job).map(Vec::as_slice)
    }
}

impl<'a> Release<'a> {
    /// The workloads whose scripts were too much work to follow, and so were searched as text.
    pub fn over_budget(&self) -> impl ExactSizeIterator<Item = Member<'_, 'a>> {
        self.links.over_budget.iter().map(|&id| self.member(id))
    }
}

impl Member<'_, '_> {
    /// Whether it may have more waiters than [`Self::waits`] gives.
    pub fn may_have_more_waiters(self) -> bool {
        self.release.links.is_abridged && self.waits().len() >= MAX_ALIKE
    }
}

/// What tells links apart, as far as any verdict depends on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Likeness<'a> {
    purpose: Purpose<'a>,
    is_long_lived: bool,
    is_hook: bool,
    /// One bit for each of its events.
    events: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose<'a> {
    Wait { is_certain: bool },
    Delete { at_install: bool },
    Mount(SearchKey<'a>),
}

struct Builder<'b, 'a> {
    index: &'b Index<'a>,
    links: Links<'a>,
    mounts: &'b SearchedMounts<'a>,
    /// How often each crowd has been linked, from a command or from a mount.
    uses: HashMap<(Option<Selection>, Likeness<'a>), usize>,
    /// How many selectors that need a scan have found each Job.
    crowded: HashMap<Likeness<'a>, Crowded>,
}

#[derive(Default)]
struct Crowded {
    counts: HashMap<Id, usize>,
    /// The Jobs that have been asked for too seldom to skip. None until the first crowd.
    open: Option<Vec<Id>>,
}

impl<'a> Builder<'_, 'a> {
    fn add(&mut self, by: Id, mut effects: Effects<'a>) {
        let workload = &self.index.objects[by];
        if effects.is_opaque && workload.hook.is_some() {
            self.links.opaque_hooks.push(by);
        }
        self.links.over_budget.extend(effects.is_over_budget.then_some(by));
        if effects.has_other_effects && workload.hook.is_some() {
            self.links.busy_hooks.insert(by);
        }
        self.links.rerun_hazards.extend(effects.rerun_hazard.take().map(|hazard| (by, hazard)));
        self.links.owners.extend(effects.makes_itself_an_owner.then_some(by));
        if !effects.dealings.is_empty() {
            self.links.dealings.insert(by, std::mem::take(&mut effects.dealings));
        }
        for mount in std::mem::take(&mut effects.mounts) {
            if self.mounts.count(self.index, &mount) > CROWD {
                let likeness = likeness(Purpose::Mount(mount.key), workload);
                let count = self.uses.entry((None, likeness)).or_default();
                *count += 1;
                if *count > MAX_ALIKE {
                    self.links.is_abridged = true;
                    continue;
                }
            }
            effects.needs.extend(self.mounts.needs(self.index, &mount));
        }
        let runs_once = workload.is_job() || workload.kind == "Pod";
        let (mut deletions, only_deletes_jobs) =
            self.deletions(by, if runs_once { &effects.removals } else { &[] });
        let waits_before = self.links.waits.len();
        effects.needs.iter().for_each(|need| self.add_waits(by, need, &mut deletions));

        let is_target = |id: &Id| *id != by && self.index.objects[*id].is_job();
        let targets: Vec<Id> = deletions.keys().copied().filter(is_target).collect();
        let gate = (!targets.is_empty()).then(|| self.gate(&effects, &targets)).flatten();
        self.links.gates.extend(gate.map(|gate| (by, gate)));
        let only_cleans = workload.is_job() && only_deletes_jobs && !effects.has_other_effects;
        if only_cleans
            && !targets.is_empty()
            && gate != Some(Gate::Other)
            && self.links.waits.len() == waits_before
        {
            self.links.pure_cleanups.insert(by, targets);
        }
        if !effects.removals.is_empty() {
            self.links.removals.insert(by, effects.removals);
        }
        self.links.deletions.extend(deletions.into_values());
    }

    /// What `find` gives for the selection, or nothing once its crowd has been linked often enough.
    fn resolve(
        &mut self,
        selection: &Selection,
        likeness: Likeness<'a>,
        find: impl FnOnce(&mut Self) -> Vec<Id>,
    ) -> Vec<Id> {
        let key = (Some(selection.clone()), likeness);
        if self.uses.get(&key).is_some_and(|count| *count >= MAX_ALIKE) {
            self.links.is_abridged = true;
            return Vec::new();
        }
        let found = find(self);
        if found.len() > CROWD {
            *self.uses.entry(key).or_default() += 1;
        }
        found
    }

    /// The deletions by their objects, and whether they are all sure, of named Jobs of the release.
    fn deletions(&mut self, by: Id, removals: &[Removal]) -> (BTreeMap<Id, Deletion>, bool) {
        let (index, workload) = (self.index, &self.index.objects[by]);
        let (mut deletions, mut only_jobs) = (BTreeMap::<Id, Deletion>::new(), true);
        for &Removal { ref selection, certainty, only_if_succeeded, .. } in removals {
            let purpose = Purpose::Delete { at_install: workload.runs_on(Event::PostInstall) };
            let objects =
                self.resolve(selection, likeness(purpose, workload), |_| selection.objects(index));
            // A Job that states no namespace may not be in the one that the command names.
            let namespace = selection.namespace.as_deref();
            only_jobs &= objects.iter().all(|&id| {
                [None, workload.namespace, index.objects[id].namespace].contains(&namespace)
            });
            only_jobs &=
                selection.resource == "jobs" && !selection.is_broad() && !objects.is_empty();
            only_jobs &= certainty == Certainty::Sure;
            for object in objects {
                let certainty = certainty.min(reach(index, workload, namespace, object));
                let deletion = Deletion { object, by, certainty, only_if_succeeded };
                let known = deletions.entry(object).or_insert(deletion);
                if (certainty, !only_if_succeeded) > (known.certainty, !known.only_if_succeeded) {
                    *known = deletion;
                }
            }
        }
        (deletions, only_jobs)
    }

    fn add_waits(&mut self, by: Id, need: &Need<'a>, deletions: &mut BTreeMap<Id, Deletion>) {
        let (index, workload) = (self.index, &self.index.objects[by]);
        let likeness = likeness(Purpose::Wait { is_certain: need.is_certain }, workload);
        let jobs = match deletions.is_empty() {
            true => self.resolve(&need.selection, likeness, |it| {
                it.jobs_worth_linking(&need.selection, likeness)
            }),
            false => need.selection.jobs_at_stake(index),
        };
        for job in jobs.into_iter().filter(|&job| job != by) {
            let is_own_cleanup = cleans_up_after(workload, &index.objects[job])
                && workload.events().all(Event::follows_apply);
            match deletions.get_mut(&job).filter(|_| is_own_cleanup) {
                Some(deletion) => deletion.only_if_succeeded |= need.awaits_success,
                None => self.links.waits.push(Wait {
                    job,
                    by,
                    span: need.span,
                    is_certain: need.is_certain,
                }),
            }
        }
    }

    /// A selector such as `step!=a` finds nearly every Job, and each workload may have its own. So
    /// it is tried only on the Jobs that few such selectors have found yet.
    fn jobs_worth_linking(&mut self, selection: &Selection, likeness: Likeness<'a>) -> Vec<Id> {
        let index = self.index;
        if !selection.needs_a_scan_of_jobs() {
            return selection.jobs_at_stake(index);
        }
        let Crowded { counts, open } = self.crowded.entry(likeness).or_default();
        let open = open.get_or_insert_with(|| index.jobs.clone());
        let found = selection.labelled_jobs(index, open.clone());
        found.iter().for_each(|&job| *counts.entry(job).or_default() += 1);
        open.retain(|job| counts.get(job).is_none_or(|count| *count <= MAX_ALIKE));
        found
    }

    fn gate(&self, effects: &Effects, targets: &[Id]) -> Option<Gate> {
        let is_on_targets = |checked: &Selection| {
            let jobs = checked.jobs_at_stake(self.index);
            !jobs.is_empty() && jobs.iter().all(|job| targets.binary_search(job).is_ok())
        };
        if effects.has_other_check || !effects.checked.iter().all(is_on_targets) {
            return Some(Gate::Other);
        }
        (!effects.checked.is_empty()).then_some(Gate::TargetsSucceed)
    }
}

/// How sure it is that a command of `by` in `namespace` meets the object. One that states no
/// namespace is in the release's, which only the other manifests can give away.
fn reach(index: &Index, by: &Object, namespace: Option<&str>, object: Id) -> Certainty {
    let object = &index.objects[object];
    let is_plain = [None, by.namespace, object.namespace].contains(&namespace);
    if is_plain || is_cluster_scoped(object.kind) {
        return Certainty::Sure;
    }
    let pod = by.pods().into_iter().next().filter(|_| by.namespace.is_none());
    match pod.and_then(|pod| index.is_home_of(pod.service_account_name(), namespace?)) {
        Some(true) => Certainty::Sure,
        Some(false) => Certainty::Possible,
        // Helm's own choice, where nothing speaks for another.
        None if namespace == Some("default") => Certainty::Sure,
        None => Certainty::Probable,
    }
}

fn likeness<'a>(purpose: Purpose<'a>, by: &Object) -> Likeness<'a> {
    let events = by.events().fold(0, |bits, event| bits | 1 << event as u16);
    Likeness { purpose, is_long_lived: by.is_long_lived(), is_hook: by.hook.is_some(), events }
}
