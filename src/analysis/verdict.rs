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
    job.reason_to_keep().map(|reason| reason.to_string()).or(job.why_left_alone().map(Into::into))
}
