//! The breaches that no post-renderer could avoid without another move. The README lists the same.

use jobsweep::planning::{MadeBy, Reached};

use super::helm::{Failure, Revision};
use super::objects::Object;
use super::twins::{Breach, Taken};
use super::{Body, Cluster, Deploy, Flags, HelmMajor, Phase, Setup, Status, Step, Waiting, Work};
use super::{Live, USUAL_TTL};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// A rollback to a revision that holds an expired Job runs it again.
    RollbackRunsJobAgain,
    /// A rollback to a revision that left the Job out does not bring it back, and deletes a later run.
    RollbackLeavesJobOut,
    /// A rollback restores a TTL or a pause that ends while it waits. Every object is restored.
    RollbackLosesJob,
    /// Helm 4 cannot restore a TTL over one that somebody has patched in.
    RollbackPastPatchedTtl,
    /// A rollback past a rename swaps Jobs, even a running one.
    RollbackSwapsJob,
    /// A renaming upgrade that fails leaves the old Job live. Helm 3 cannot roll back to that, an
    /// uninstall misses it, and it is in the way of anything but another upgrade through jobsweep.
    FailedRename,
    /// An upgrade without jobsweep runs an expired Job again, meets a renamed one, or under Helm 3
    /// meets a TTL that it cannot see.
    DroppingJobsweep,
    /// After a failure Helm goes by one revision, and loses track of a cleanup object, or of a
    /// renamed or left-out Job, that only another has.
    ForgottenAfterFailure,
    /// The cleanup hook makes Helm wait for a Job that outlasts its timeout.
    CleanupHookWaits,
    /// Helm 4's `--wait-for-jobs` does not go with `--cleanup job`.
    Helm4WaitsOutPause,
    /// A Job that failed and expired with no upgrade seeing it is not retried, and fails no wait.
    ExpiredUnseen,
    /// An upgrade saw that the Job had failed, but could not take its TTL away. It is never left out.
    FailedJobIsRetried,
    /// A Job that was deleted by hand is taken for expired, unless the records prove otherwise.
    DeletedInDoubt,
    /// The records do not show what a deploy did that failed before its wait, or on the Job.
    FailedDeployIsOpaque,
}

pub fn limit(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let has_timed_out = |(ours, _): (Phase, _)| ours.failure == Some(Failure::CleanupHookTimedOut);
    match breach {
        Breach::Lingers => None,
        // A preview cannot know that the deploy had to take the hook.
        Breach::Diff => {
            let hook = &taken.after.ours.revisions.last()?.manifest.0.cleanup_hook;
            (setup.flags == Flags::CleanupJob && hook.is_some())
                .then_some(Limit::Helm4WaitsOutPause)
        }
        Breach::Orphans(orphans) => {
            let limits = orphans.iter().map(|orphan| limit_of_orphan(taken, orphan, setup));
            limits.collect::<Option<Vec<_>>>()?.into_iter().min()
        }
        Breach::Outcome if taken.phases().any(has_timed_out) => {
            (setup.flags == Flags::CleanupHook).then_some(Limit::CleanupHookWaits)
        }
        // A limit of rollbacks excuses nothing that the upgrade before it did.
        _ if taken.ours.rollback.is_some() && taken.deploy_breach(setup).is_none() => {
            limit_of_rollback(taken, breach, setup)
        }
        _ if is_through_jobsweep(taken) => limit_of_deploy(taken, breach, setup),
        _ => limit_without_jobsweep(taken, breach, setup),
    }
}

fn limit_of_rollback(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let (ours, twin) = taken.ours.rollback.zip(taken.twin.rollback)?;
    let [.., from, to] = &taken.after.ours.revisions[..] else { return None };
    let is_renamed = job_of(from).zip(job_of(to)).is_some_and(|(one, other)| one.key != other.key);
    let restores_pause = to.manifest.0.objects.iter().any(is_cleanup_job);
    match (breach, ours.failure) {
        (Breach::Outcome, Some(Failure::Vanished)) => {
            taken.has_equal_settings().then_some(Limit::RollbackLosesJob)
        }
        (Breach::Outcome, Some(Failure::FieldConflict)) => Some(Limit::RollbackPastPatchedTtl),
        (Breach::Outcome, Some(Failure::UnsuccessfulJob))
            if waits_out_pause(taken, setup) && restores_pause =>
        {
            Some(Limit::Helm4WaitsOutPause)
        }
        (Breach::Outcome, Some(Failure::UnknownLiveObject(live))) => match live.work() {
            Some(_) if is_renamed => Some(Limit::FailedRename),
            Some(_) if setup.renames() && is_lost(&taken.before.ours, &live) => {
                Some(Limit::ForgottenAfterFailure)
            }
            // An upgrade through jobsweep has to keep every live cleanup object.
            None if from.is_jobsweeps_deploy() => None,
            _ => live.is_jobsweeps().then_some(Limit::ForgottenAfterFailure),
        },
        (Breach::Outcome, _) if meets_displaced_job(taken, ours, setup) => {
            Some(Limit::FailedRename)
        }
        (Breach::MissedRun | Breach::Objects | Breach::KilledJob, _) | (Breach::Outcome, None)
            if leaves_job_out(to) =>
        {
            Some(Limit::RollbackLeavesJobOut)
        }
        (Breach::ExtraRun, _) => Some(Limit::RollbackRunsJobAgain),
        _ => ((is_renamed || has_renamed_job(&taken.before.ours)) && is_swap(breach, ours, twin))
            .then_some(Limit::RollbackSwapsJob),
    }
}

fn limit_of_deploy(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let (Step::Deploy(deploy), before) = (taken.step, &taken.before.ours) else { return None };
    let (ours, work) = (taken.ours.deploy?, deploy.job?);
    let deployed = before.since_last_deployed().first().filter(|it| it.was_deployed);
    let is_left_out =
        taken.after.ours.revisions.get(before.revisions.len()).is_some_and(leaves_job_out);
    let since = before.since_last_deployed();
    let is_opaque = |revision: &Revision| revision.reached != Reached::End;
    let never_goes = |job: &Object| job.work().is_some() && job.ttl().is_none();
    // One that the deployed revision has moved past is in nobody's way.
    let is_in_the_way = |job: &Object| {
        never_goes(job) && !(is_lost(before, job) && deployed.and_then(job_of).is_some())
    };
    match breach {
        // Render has Helm fail on a Job that nothing would delete, and says so.
        Breach::Outcome | Breach::MissedRun if ours.met_immutable_job => {
            (setup.renames() && meets_stray(before, is_in_the_way)).then_some(Limit::FailedRename)
        }
        // Helm 4 would wait for a parked cleanup Job, and does not delete this one.
        Breach::Outcome if ours.failure == Some(Failure::Vanished) => {
            (waits_out_pause(taken, setup) && meets_stray(before, is_cleanup_job))
                .then_some(Limit::Helm4WaitsOutPause)
        }
        Breach::ExtraRun
            if work == Work::Failing
                && since
                    .iter()
                    .chain(before.rolled_back())
                    .any(Revision::has_seen_its_job_fail) =>
        {
            Some(Limit::FailedJobIsRetried)
        }
        // Only such a revision has run it.
        Breach::ExtraRun => {
            let last_clear = since.iter().rfind(|revision| !is_opaque(revision));
            let has_it = |revision: &Revision| revision.manifest.0.version() == Some(work);
            (!last_clear.is_some_and(has_it) && since.iter().any(has_it))
                .then_some(Limit::FailedDeployIsOpaque)
        }
        Breach::MissedRun | Breach::Objects | Breach::Outcome
            if is_left_out && !before.was_cleaned[work as usize] =>
        {
            since.iter().any(may_have_deleted_the_job).then_some(Limit::DeletedInDoubt)
        }
        // Such a revision has replaced it.
        Breach::MissedRun
            if is_left_out
                && since
                    .iter()
                    .any(|past| is_opaque(past) && past.manifest.0.version() != Some(work)) =>
        {
            Some(Limit::FailedDeployIsOpaque)
        }
        Breach::Outcome if is_left_out && work == Work::Failing => Some(Limit::ExpiredUnseen),
        _ => None,
    }
}

fn limit_without_jobsweep(taken: &Taken, breach: &Breach, setup: Setup) -> Option<Limit> {
    let ((ours, twin), before) = (taken.ours.deploy.zip(taken.twin.deploy)?, &taken.before.ours);
    match (breach, ours.failure) {
        (Breach::ExtraRun, _) => Some(Limit::DroppingJobsweep),
        (Breach::Outcome, Some(Failure::Vanished)) if setup.has_ttl_controller => {
            let recorded_ttl = before.base().and_then(job_of).and_then(Object::ttl);
            (setup.major == HelmMajor::Three && recorded_ttl.is_none())
                .then_some(Limit::DroppingJobsweep)
        }
        (Breach::Outcome, Some(Failure::Vanished)) => {
            meets_stray(before, is_cleanup_job).then_some(Limit::ForgottenAfterFailure)
        }
        (Breach::Outcome, _) if meets_displaced_job(taken, ours, setup) => {
            Some(Limit::FailedRename)
        }
        _ => (has_renamed_job(before) && is_swap(breach, ours, twin))
            .then_some(Limit::DroppingJobsweep),
    }
}

/// For an object that an uninstall would leave behind after this step, but not before it.
fn limit_of_orphan(taken: &Taken, orphan: &Live, setup: Setup) -> Option<Limit> {
    let (before, object) = (&taken.before.ours, &orphan.object);
    let has_failed_rollback = taken.ours.rollback.is_some_and(|it| it.failure.is_some());
    // Whatever else a failure has made, an upgrade through jobsweep has to take in.
    let follows_failure =
        before.revisions.last().is_some_and(|last| last.status != Status::Deployed);
    let is_beyond_render = has_failed_rollback
        || matches!(taken.step, Step::Rollback(..)) && follows_failure
        || taken.ours.deploy.is_some() && !is_through_jobsweep(taken)
        || is_lost(before, object);
    if object.work().is_none() {
        let had_to_be_dropped = is_cleanup_job(object) && waits_out_pause(taken, setup);
        return (is_beyond_render.then_some(Limit::ForgottenAfterFailure))
            .or(had_to_be_dropped.then_some(Limit::Helm4WaitsOutPause));
    }
    // Render cannot take in a Job that the chart has dropped.
    let is_dropped = matches!(taken.step, Step::Deploy(Deploy { job: None, .. }))
        && before.base().is_some_and(|base| base.has(object).is_none());
    let rolls_back_after_two_failures = taken.phases().count() == 2 && follows_failure;
    let last = taken.after.ours.revisions.last()?;
    if setup.renames() && last.status != Status::Deployed && job_of(last).is_some() {
        return Some(Limit::FailedRename);
    }
    let is_left_out = has_failed_rollback && leaves_job_out(last)
        || is_dropped && before.base().is_some_and(leaves_job_out);
    (is_left_out
        || setup.renames() && (is_beyond_render || is_dropped || rolls_back_after_two_failures))
        .then_some(Limit::ForgottenAfterFailure)
}

/// Whether the records leave it open that this revision's TTL or cleanup has fired by now.
fn may_have_deleted_the_job(revision: &Revision) -> bool {
    let is_due = revision.made_by == MadeBy::Rollback
        || revision.age + 300 > USUAL_TTL
        || revision.manifest.0.cleanup_hook.is_some();
    revision.sets_its_job_to_go() && is_due || leaves_job_out(revision)
}

fn job_of(revision: &Revision) -> Option<&'static Object> {
    revision.manifest.0.objects.iter().find(|object| object.work().is_some())
}

fn leaves_job_out(revision: &Revision) -> bool {
    revision.manifest.0.version().is_some() && job_of(revision).is_none()
}

fn has_renamed_job(cluster: &Cluster) -> bool {
    cluster.live.iter().any(|live| live.object.work().is_some() && live.object.is_jobsweeps())
}

fn is_cleanup_job(object: &Object) -> bool {
    matches!(object.body, Body::Cleanup { .. })
}

fn is_through_jobsweep(taken: &Taken) -> bool {
    matches!(taken.step, Step::Deploy(deploy) if deploy.uses_jobsweep)
}

fn waits_out_pause(taken: &Taken, setup: Setup) -> bool {
    let (Step::Deploy(Deploy { waiting, .. }) | Step::Rollback(_, waiting)) = taken.step else {
        return false;
    };
    setup.flags == Flags::CleanupJob && waiting == Waiting::ForJobs
}

/// Helm takes the Job under its other name for a new one, where the twin's has to stay as it is.
fn is_swap(breach: &Breach, ours: Phase, twin: Phase) -> bool {
    match breach {
        Breach::KilledJob | Breach::EarlyRerun => true,
        Breach::Outcome => twin.met_immutable_job && !ours.met_immutable_job,
        _ => false,
    }
}

/// Only the twin's user has deleted the Job that Helm now fails on.
fn meets_displaced_job(taken: &Taken, ours: Phase, setup: Setup) -> bool {
    setup.renames()
        && ours.met_immutable_job
        && taken
            .before
            .ours
            .live
            .iter()
            .any(|live| live.object.work().is_some_and(|work| !taken.after.twin.has_job(work)))
}

/// Whether such an object is live, but not in the revision that an upgrade goes by.
fn meets_stray(cluster: &Cluster, is_such: impl Fn(&Object) -> bool) -> bool {
    let mut such = cluster.live.iter().map(|live| &live.object).filter(|it| is_such(it));
    such.any(|object| cluster.base().is_none_or(|base| base.has(object).is_none()))
}

/// Whether it is live, but neither in the last deployed revision nor in any since.
fn is_lost(cluster: &Cluster, object: &Object) -> bool {
    cluster.find(object.key.0).is_some()
        && cluster.since_last_deployed().iter().all(|it| it.has(object).is_none())
}
