//! Tells a safe change from an unsafe one, for lint's help and for fix alike.

use crate::fate::Member;
use crate::finding::{Change, RatedChange, Risk};
use crate::manifest::{Hook, Policy, Ttl, TtlProblem};

pub(super) fn rated(object: Member, change: Change) -> RatedChange {
    let risk = match &change {
        Change::SetTtl { .. } | Change::RepairTtl { .. } => ttl_risk(object),
        Change::SetDeletePolicy { value, .. } => object
            .hook
            .and_then(|hook| Risk::of_policy(object.kind, hook, hook.with_policies(value))),
    };
    RatedChange { change, risk }
}

/// The risk of adding, raising or repairing the TTL of a Job that nothing holds, or of a CronJob.
pub fn ttl_risk(job: Member) -> Option<Risk> {
    // Nobody can have deployed a TTL that the API server refuses.
    if matches!(job.ttl_problems()[..], [TtlProblem::Value(..)]) {
        return None;
    }
    let has_ttl = matches!(job.stated_ttl, Ttl::Seconds(_));
    let clears_its_way = |hook: Hook| {
        let goes_at_once = hook.has(Policy::Succeeded) && hook.has(Policy::Failed);
        (hook.has(Policy::BeforeCreation) || goes_at_once) && !job.facts().may_have_other_policy
    };
    let risk = match job.hook {
        _ if !job.is_job() => Some(Risk::ExpiresScheduledJobs),
        Some(_) if !job.is_hook_for_everyone() => Some(Risk::ReachesPlainJob),
        Some(hook) => (has_ttl && !clears_its_way(hook)).then_some(Risk::BlocksNextRun),
        None if job.is_deleted_after_every_deploy() => None,
        None if has_ttl => Some(Risk::KeepsPlainJobLonger),
        None if job.runs_again_once_deleted() => Some(Risk::RerunsPlainJob),
        None => Some(Risk::ExpiresPlainJob),
    };
    risk.or(job.facts().has_null_ttl_value.then_some(Risk::OverridesNull))
}

/// The clause that ends a finding's help. Of two changes, the first is a policy and the second a TTL.
pub(super) fn verdict(changes: &[RatedChange]) -> Option<String> {
    let harms: Vec<_> = changes.iter().map(|rated| Some(rated.risk?.text().harm)).collect();
    Some(match harms[..] {
        [] => return None,
        [None] => "this edit is safe".into(),
        [Some(harm), ..] => format!("this edit is unsafe, because {harm}"),
        [None, Some(harm), ..] => {
            format!("the policy is safe, but the TTL is unsafe, because {harm}")
        }
        [None, None, ..] => "either edit is safe".into(),
    })
}
