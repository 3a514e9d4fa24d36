//! A Job's verdict, and the reason for it that `--debug` shows.

use crate::fate::{Fate, Member};
use crate::finding::{Action, UpgradeStep, Verdict};
use crate::manifest::{Policy, Ttl};

pub fn verdict(job: Member, action: Action, step: Option<&UpgradeStep>) -> Verdict {
    Verdict {
        name: job.name.into(),
        namespace: job.namespace.map(Into::into),
        action,
        on_success: job.on_success(),
        on_failure: job.on_failure(),
        hook: job.hook.is_some(),
        skipped: job.is_skipped(),
        upgrade: step.cloned().map(Box::new),
        lasting_name: job.lasting_name(),
        reason: job.target().explains_verdicts.then(|| reason(job, action).into()),
    }
}

fn reason(job: Member, action: Action) -> String {
    let deleter = match (action, job.on_success(), job.ttl()) {
        _ if job.is_skipped() => return "Helm skips a hook with an unknown event".into(),
        (Action::Removed, ..) => return "TTLs do this cleanup hook's work".into(),
        (Action::LeftOut, ..) => return "it has run, and this upgrade has Helm delete it".into(),
        (_, Fate::HookPolicy, _) => "its delete policy has Helm delete it".into(),
        (Action::TtlAdded, Fate::Ttl, Ttl::Seconds(ttl)) => format!("it gets a TTL of {ttl} s"),
        (_, Fate::Ttl, Ttl::Seconds(ttl)) => format!("it has a TTL of {ttl} s"),
        (_, Fate::Owner, _) => "it has an owner".into(),
        _ => match job.cleanup(Policy::Succeeded) {
            Some(cleanup) => format!("{cleanup} deletes it"),
            None => "no TTL, delete policy or cleanup Job deletes it".into(),
        },
    };
    match obstacle(job) {
        Some(obstacle) => format!("{deleter}; {obstacle}"),
        None => deleter,
    }
}

/// What stands against having the Job deleted.
fn obstacle(job: Member) -> Option<String> {
    if let Some(wait) = job.waits().first() {
        let needs = if wait.is_certain { "needs" } else { "may need" };
        return Some(format!("{} {needs} it", job.release.member(wait.by)));
    }
    let obstacle = match () {
        () if job.is_exempt() => "--keep names it",
        () if job.is_kept_on_purpose() => "an annotation keeps it",
        () if job.ttl() == Ttl::Invalid => "its TTL is invalid",
        () if job.rerun_hazard().is_some() => "it must not run twice",
        () if job.is_recreated_by_controller() => "a GitOps controller would create it again",
        () => job.why_left_alone()?,
    };
    Some(obstacle.into())
}
