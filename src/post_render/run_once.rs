//! `--run-once`: leaves out a plain Job that has run and is gone. A live Job is never left out,
//! since Helm 3 cannot roll back to a live object that the failed revision lacks.

use super::history::Predecessor;
use super::marks::{Mark, Meaning};
use super::naming::Placement;
use super::{Draft, HelmMajor, Plan, Planner, Purpose, Refusal, Waiting, splice};
use crate::fate::{Member, Only};
use crate::finding::Action;
use crate::manifest::{Event, Progress};
use crate::text::wording;

pub fn leave_out(planner: &Planner, drafts: &mut [Draft], plan: &mut Plan) -> Result<(), Refusal> {
    plan.warnings.extend(futile_reruns(planner, drafts));
    for Draft { job, action, ttl, placement, .. } in drafts {
        let Some(placement) = placement else { continue };
        placement.has_run = has_run(planner, *job, placement);
        if placement.has_run && planner.seen.unseen_hooks.is_some() {
            return Err(Refusal(format!(
                "--run-once cannot leave out {job}, as a hook may wait for it: {}",
                planner.seen.unseen_hooks.as_deref().unwrap_or_default()
            )));
        } else if placement.has_run && splice::removal(job).is_none() {
            return Err(Refusal(format!(
                "--run-once cannot leave out {job}, which shares its document with other objects; \
                 give it one of its own, or pass `--rerun {}`",
                job.name
            )));
        }
        let mark = match previewed_as_deployed(planner, *job, placement) {
            Some(deployed) => deployed.mark.cloned(),
            None => new_mark(planner, *job, placement),
        };
        if mark.as_ref().is_some_and(|mark| mark.meaning.is_left_out()) {
            (*action, *ttl) = (Action::LeftOut, None);
        }
        placement.mark = mark.or(placement.mark.take());
    }
    Ok(())
}

fn has_run(planner: &Planner, job: Member, placement: &Placement) -> bool {
    // A failed revision may never have created its Jobs, so only a deployed one counts.
    let Some(deployed) = placement.repeated() else { return false };
    let went_through_us = job.may_go() || deployed.was_left_out() || deployed.ttl.is_some();
    applies(planner, job)
        && placement.live.is_none()
        && !placement.is_changed
        && placement.seeker.is_none()
        && went_through_us
        && !is_asked_to_rerun(planner, job)
}

/// A Job that the chart itself deletes runs at every upgrade, with or without jobsweep.
fn applies(Planner { settings, .. }: &Planner, job: Member) -> bool {
    let is_deleted_by_chart = job.working_ttl().is_some()
        || job.deleters().any(|by| by.events().any(|it| it.closing() == Event::PostUpgrade));
    settings.runs_once && settings.only != Some(Only::Hooks) && !is_deleted_by_chart
}

fn is_asked_to_rerun(planner: &Planner, job: Member) -> bool {
    planner.settings.rerun.iter().any(|glob| glob.is_match(job.name))
}

/// A preview shows an unchanged Job as it was deployed, so that a diff stays empty when it expires.
fn previewed_as_deployed<'p>(
    planner: &Planner,
    job: Member,
    placement: &Placement<'p>,
) -> Option<Predecessor<'p>> {
    let deployed = placement.repeated().filter(|_| planner.seen.purpose() == Purpose::Preview)?;
    let comes_back =
        !placement.has_run && (is_asked_to_rerun(planner, job) || placement.seeker.is_some());
    let can_repeat = !deployed.was_left_out() || !comes_back && splice::removal(&job).is_some();
    can_repeat.then_some(deployed)
}

fn new_mark(planner: &Planner, job: Member, placement: &Placement) -> Option<Mark> {
    let meaning = match (placement.has_run, has_succeeded(placement)) {
        (true, true) => Meaning::LeftOut,
        (true, false) => Meaning::LeftOutUnseen,
        _ if !applies(planner, job) || placement.conflicts => return None,
        (false, has_succeeded) => {
            let is_same_run = placement.live.is_some();
            // Helm 3 takes a Job that has a `parallelism` and no `completions` for ready at once.
            let is_checked = planner.seen.major() == Some(HelmMajor::Four)
                || job.spec("completions").is_some()
                || job.spec("parallelism").is_none();
            let helm_will_check = || is_checked && planner.seen.waiting() == Waiting::ForJobs;
            (is_same_run && has_succeeded || helm_will_check()).then_some(Meaning::Succeeded)?
        }
    };
    Some(Mark::new(meaning, &job, &placement.name))
}

/// Whether its last run is known to have succeeded.
pub fn has_succeeded(placement: &Placement) -> bool {
    match placement.live {
        Some(live) => live.progress == Progress::Succeeded,
        None => placement.repeated().is_some_and(|past| past.is_known_to_have_succeeded()),
    }
}

fn futile_reruns(planner: &Planner, drafts: &[Draft]) -> Vec<String> {
    let plain = || drafts.iter().filter(|draft| draft.job.hook.is_none());
    let mut warnings = Vec::new();
    for glob in &planner.settings.rerun {
        let named: Vec<_> = plain().filter(|draft| glob.is_match(draft.job.name)).collect();
        if named.is_empty() {
            let names = plain().map(|draft| draft.job.name);
            warnings
                .push(format!("--rerun: {}", wording::unknown("Job", glob.glob().glob(), names)));
        }
        for draft in named {
            let live = draft.placement.as_ref().and_then(|placement| placement.live);
            warnings.extend(live.map(|live| {
                format!(
                    "--rerun cannot run {} again while it is in the cluster; delete the Job `{}` \
                     first.",
                    draft.job, live.name
                )
            }));
        }
    }
    warnings
}
