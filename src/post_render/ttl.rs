//! Gives Jobs a `ttlSecondsAfterFinished`.

use std::collections::BTreeMap;

use super::splice;
use super::{Options, Plan};
use crate::fate::{Provenance, Release};
use crate::finding::Action;
use crate::manifest::Id;
use crate::text::source::Splice;
use crate::text::wording;

pub struct TtlEdit {
    pub job: Id,
    pub seconds: u32,
    pub splice: Splice,
}

/// Works out each edit, and records in `release` the TTL that it gives.
pub fn give(release: &mut Release, options: &Options) -> Vec<TtlEdit> {
    let is_blind = options.upgrade.as_ref().is_some_and(|upgrade| upgrade.waits_unseen());
    let (mut due, mut left_alone) = (Vec::new(), Vec::new());
    for (job, seconds) in release.jobs().filter_map(|job| Some((job, job.due_ttl()?))) {
        if job.provenance() == Provenance::HiddenHook {
            left_alone.push((job.id, "Helm 3 lets no post-renderer edit a hook"));
        } else if is_blind && job.hook.is_none() {
            left_alone.push((job.id, "it may have finished long ago, and Helm will wait for it"));
        } else {
            due.push((job, seconds));
        }
    }
    let objects: Vec<_> = due.iter().map(|(job, seconds)| (job.object(), *seconds)).collect();
    let mut edits = Vec::new();
    for (&(job, seconds), splice) in due.iter().zip(splice::ttls(&objects)) {
        match splice {
            Ok(splice) => edits.push(TtlEdit { job: job.id, seconds, splice }),
            Err(obstacle) => left_alone.push((job.id, obstacle.reason())),
        }
    }
    edits.iter().for_each(|edit| release.set_ttl(edit.job, edit.seconds));
    left_alone.into_iter().for_each(|(job, reason)| release.leave_alone(job, reason));
    edits
}

pub fn add(edits: Vec<TtlEdit>, release: &mut Release, plan: &mut Plan) {
    let mut names_by_ttl = BTreeMap::<u32, Vec<&str>>::new();
    for TtlEdit { job, seconds, splice } in edits {
        release.set_ttl(job, seconds);
        plan.splices.push(splice);
        plan.actions.push((job, Action::TtlAdded));
        names_by_ttl.entry(seconds).or_default().push(release.member(job).name);
    }
    let notes = names_by_ttl.into_iter().map(|(seconds, names)| {
        let (jobs, names) = (wording::count(names.len(), "Job"), wording::names(names.into_iter()));
        format!("Gave {jobs} a TTL, for Kubernetes to delete {seconds} s after finishing: {names}.")
    });
    plan.notes.splice(..0, notes);
}
