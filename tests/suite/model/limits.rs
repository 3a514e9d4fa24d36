//! The breaches that no post-renderer could avoid without another move. The README lists the same.

use super::Live;
use super::helm::{Failure, Revision};
use super::objects::Object;
use super::twins::{Breach, Taken};
use super::{Cluster, Flags, HelmMajor, Setup, Status, Step, Waiting, Work};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// A rollback restores a TTL or a pause that ends while it waits. Every object is restored.
    RollbackLosesJob,
    /// Helm 4 cannot restore a TTL over one that somebody has patched in.
    RollbackPastPatchedTtl,
    /// A rollback past a rename swaps Jobs, even a running one.
    RollbackSwapsJob,
    /// A renaming upgrade that fails leaves the old Job live. Helm 3 cannot roll back to that, and
    /// it is in the way of anything but another upgrade through jobsweep.
    FailedRename,
    /// An upgrade without jobsweep meets a renamed Job, or under Helm 3 a TTL that it cannot see.
    DroppingJobsweep,
    /// After a failure Helm goes by one revision, and loses track of a cleanup object, or of a
    /// renamed or left-out Job, that only another has.
    ForgottenAfterFailure,
    /// The cleanup hook makes Helm wait for a Job that outlasts its timeout.
    CleanupHookWaits,
    /// Helm 4's `--wait-for-jobs` does not go with `--cleanup job`.
    Helm4WaitsOutPause,
    /// `--run-once` goes by the last deployed revision, and cannot know how a vanished Job ended.
    RunOnceGoesByRecords,
}

pub fn limit(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let failed_with = |failure| taken.phases().any(|(ours, _)| ours.failure == Some(failure));
    if *breach == Breach::Outcome && failed_with(Failure::CleanupHookTimedOut) {
        return Some(Limit::CleanupHookWaits);
    } else if mixes_pause_and_waiting(taken, setup) {
        return Some(Limit::Helm4WaitsOutPause);
    }
    match breach {
        Breach::Lingers | Breach::Diff => None,
        Breach::Orphans(orphans) => (orphans.iter().all(|it| is_forgotten(taken, it, setup)))
            .then_some(Limit::ForgottenAfterFailure),
        _ if meets_forgotten_object(taken, setup) => Some(Limit::ForgottenAfterFailure),
        Breach::Outcome if meets_displaced_job(taken, setup) => Some(Limit::FailedRename),
        // A limit of rollbacks excuses nothing that the upgrade before it did.
        _ if taken.ours.rollback.is_some() && taken.deploy_breach(setup).is_none() => {
            limit_of_rollback(taken, breach)
        }
        _ => limit_of_deploy(taken, breach, setup),
    }
}

fn limit_of_rollback(taken: &Taken, breach: &Breach) -> Option<Limit> {
    let (ours, twin) = taken.ours.rollback.zip(taken.twin.rollback)?;
    let [.., from, to] = &taken.after.ours.revisions[..] else { return None };
    let restored = to.manifest.0.version();
    let is_left_out = restored.is_some() && job_of(to).is_none();
    let is_renamed = job_of(from).zip(job_of(to)).is_some_and(|(one, other)| one.key != other.key);
    match (breach, ours.failure) {
        (Breach::Outcome, Some(Failure::Vanished)) if taken.has_equal_settings() => {
            Some(Limit::RollbackLosesJob)
        }
        (Breach::Outcome, Some(Failure::FieldConflict)) => Some(Limit::RollbackPastPatchedTtl),
        (_, Some(Failure::UnknownLiveObject(live))) if live.work().is_some() && is_renamed => {
            Some(Limit::FailedRename)
        }
        (_, Some(Failure::UnknownLiveObject(live))) => {
            let had_to_keep_it = from.is_jobsweeps_upgrade && live.work().is_none();
            (live.is_jobsweeps() && !had_to_keep_it).then_some(Limit::ForgottenAfterFailure)
        }
        _ if is_left_out => Some(Limit::RunOnceGoesByRecords),
        _ => (is_renamed
            && (*breach != Breach::Outcome || ours.dropped.is_some() || twin.met_immutable_job))
            .then_some(Limit::RollbackSwapsJob),
    }
}

fn limit_of_deploy(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let (Step::Deploy(deploy), before) = (taken.step, &taken.before.ours) else { return None };
    let (ours, job) = (taken.ours.deploy?, before.base().and_then(job_of));
    if !deploy.uses_jobsweep {
        let keeps_unrecorded_ttl = setup.major == HelmMajor::Three
            && ours.failure == Some(Failure::Vanished)
            && job.is_none_or(|job| job.ttl().is_none());
        return (keeps_unrecorded_ttl || job.is_some_and(Object::is_jobsweeps))
            .then_some(Limit::DroppingJobsweep);
    }
    let deployed = before.since_last_deployed().first().filter(|it| it.was_deployed);
    let was_deployed = deployed.is_some_and(|it| it.manifest.0.version() == deploy.job);
    let is_left_out = setup.runs_once() && was_deployed && !before.has_job(deploy.job?);
    match breach {
        // Only a revision that failed has run it.
        Breach::ExtraRun => !was_deployed,
        // A revision that failed has deleted it.
        Breach::MissedRun => is_left_out && !taken.before.twin.has_job(deploy.job?),
        Breach::Outcome => is_left_out && deploy.job == Some(Work::Failing),
        _ => false,
    }
    .then_some(Limit::RunOnceGoesByRecords)
}

fn job_of(revision: &Revision) -> Option<&'static Object> {
    revision.manifest.0.objects.iter().find(|object| object.work().is_some())
}

fn mixes_pause_and_waiting(taken: &Taken, setup: Setup) -> bool {
    let waiting = match taken.step {
        Step::Deploy(deploy) => deploy.waiting,
        Step::Rollback(waiting) => waiting,
        _ => Waiting::No,
    };
    let has_hook = |revision: &Revision| revision.manifest.0.cleanup_hook.is_some();
    setup.flags == Flags::CleanupJob
        && (waiting == Waiting::ForJobs || taken.after.ours.revisions.iter().any(has_hook))
}

/// Only the twin's user has deleted the Job that Helm now fails on.
fn meets_displaced_job(taken: &Taken, setup: Setup) -> bool {
    let is_without_jobsweep = matches!(taken.step, Step::Deploy(deploy) if !deploy.uses_jobsweep);
    let phases = [taken.ours.deploy.filter(|_| is_without_jobsweep), taken.ours.rollback];
    let old = taken.after.ours.find("Job/seed").and_then(|live| live.object.work());
    setup.renames()
        && phases.iter().flatten().any(|phase| phase.met_immutable_job)
        && old.is_some_and(|work| !taken.after.twin.has_job(work))
}

fn can_be_forgotten(live: &Live, setup: Setup) -> bool {
    live.object.is_jobsweeps() || setup.renames() && live.object.work().is_some()
}

/// Whether the step meets such an object outside the revisions that it goes by.
fn meets_forgotten_object(taken: &Taken, setup: Setup) -> bool {
    let (before, after): (&Cluster, _) = (&taken.before.ours, &taken.after.ours);
    let is_refused_by_render = taken.ours.deploy.is_some_and(|it| it.met_immutable_job);
    let known: Vec<_> = match taken.step {
        Step::Rollback(_) => after.revisions.iter().rev().take(2).collect(),
        // Render makes Helm fail on a Job that it would never delete, and says so.
        Step::Deploy(deploy) if deploy.uses_jobsweep && !is_refused_by_render => {
            before.since_last_deployed().iter().collect()
        }
        _ => before.base().into_iter().collect(),
    };
    let is_known = |live: &Live| known.iter().any(|revision| revision.has(&live.object).is_some());
    before.live.iter().any(|live| can_be_forgotten(live, setup) && !is_known(live))
}

/// A deploy through jobsweep has to take in all that the failures before it made.
fn is_forgotten(taken: &Taken, orphan: &Live, setup: Setup) -> bool {
    let (before, after) = (&taken.before.ours, &taken.after.ours);
    let was_in_sight =
        before.since_last_deployed().iter().any(|it| it.has(&orphan.object).is_some());
    let is_left_out = |it: &Revision| it.manifest.0.version().is_some() && job_of(it).is_none();
    // Helm goes by a revision that left the Job out, and only a failed one has brought it back.
    let known = match taken.step {
        Step::Deploy(deploy) if deploy.job.is_none() => before.base(),
        Step::Rollback(_) if !taken.ours.succeeded => after.revisions.last(),
        _ => None,
    };
    let is_job_left_out = known.is_some_and(is_left_out);
    match taken.step {
        _ if is_job_left_out && orphan.object.work().is_some() => true,
        Step::Deploy(deploy)
            if deploy.uses_jobsweep && was_in_sight && taken.ours.rollback.is_none() =>
        {
            setup.renames()
                && orphan.object.work().is_some()
                && (!taken.ours.succeeded || deploy.job.is_none())
        }
        _ => {
            let is_failed = |it: &Revision| it.status != Status::Deployed && !it.was_deployed;
            let is_same = |live: &Live| live.object.key == orphan.object.key;
            let is_old = taken.before.orphans(setup).iter().any(is_same)
                || !was_in_sight && before.live.iter().any(is_same);
            can_be_forgotten(orphan, setup) && (is_old || after.revisions.iter().any(is_failed))
        }
    }
}
