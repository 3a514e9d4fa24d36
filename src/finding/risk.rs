//! Why an edit is unsafe. A safe one cannot fail a deploy, rerun or kill a Job, or delete something
//! in use, for any user of the chart.

use crate::manifest::{Hook, Policy};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// A first TTL on a plain Job that every revision has under the same name.
    RerunsPlainJob,
    /// A first TTL on a plain Job that belongs to one revision.
    ExpiresPlainJob,
    KeepsPlainJobLonger,
    /// A TTL on a Job that is a hook only for some users.
    ReachesPlainJob,
    OverridesNull,
    /// A longer TTL on a hook that has no `before-hook-creation`, for some user.
    BlocksNextRun,
    ExpiresScheduledJobs,
    DeletesObject,
    DeletesPod,
    KillsRunningHook,
}

/// What the author of a chart is told about one risk.
pub struct RiskText {
    /// What could go wrong. Completes "it is unsafe, because …".
    pub harm: &'static str,
    /// Completes "you have to know that …".
    pub precondition: &'static str,
    /// For the chart's own changelog.
    pub release_note: &'static str,
}

impl Risk {
    /// Of giving a hook of that kind the delete policy of `after`.
    pub fn of_policy(kind: &str, before: Hook, after: Hook) -> Option<Self> {
        let gains = |policy| after.has(policy) && !before.has(policy);
        match kind {
            "Job" | "Pod" if gains(Policy::BeforeCreation) => Some(Self::KillsRunningHook),
            "Job" => None,
            _ if !gains(Policy::BeforeCreation) && !gains(Policy::Succeeded) => None,
            "Pod" => Some(Self::DeletesPod),
            _ => Some(Self::DeletesObject),
        }
    }

    /// The edit that carries the risk.
    pub fn edit(self) -> &'static str {
        match self {
            Self::KeepsPlainJobLonger | Self::BlocksNextRun => "a longer TTL",
            Self::DeletesObject | Self::DeletesPod => "a delete policy",
            Self::KillsRunningHook => "`before-hook-creation`",
            _ => "a TTL",
        }
    }

    pub fn text(self) -> RiskText {
        match self {
            Self::RerunsPlainJob => RiskText {
                harm: "a deleted plain Job runs again at each upgrade, or in a loop under GitOps, \
                    and a deploy that waits for it can fail",
                precondition: "the Job is safe to run again, and that nobody deploys the chart \
                    with Argo CD, with Flux, or with a Helm command that waits",
                release_note: "A TTL now deletes finished Jobs, and the next upgrade or rollback \
                    runs them again. An upgrade or rollback that waits can fail when the TTL \
                    deletes a Job meanwhile. Turn the TTL off if you wait for Jobs, or if you \
                    deploy with Argo CD or Flux.",
            },
            Self::ExpiresPlainJob => RiskText {
                harm: "Argo CD runs a deleted plain Job in a loop, and a rollback repeats it",
                precondition: "the Job is safe to repeat, and that nobody deploys the chart with \
                    Argo CD or with Flux's drift correction",
                release_note: "A TTL now deletes the finished Jobs of each revision, and a \
                    rollback to that revision repeats them. Turn the TTL off if you deploy with \
                    Argo CD or with Flux's drift correction, which would run them in a loop.",
            },
            Self::KeepsPlainJobLonger => RiskText {
                harm: "while a plain Job stays, an upgrade does not run it, and fails if it \
                    changes the Job's Pod template",
                precondition: "nobody upgrades twice within the new TTL",
                release_note: "Finished Jobs now stay longer. Until a Job is gone, an upgrade \
                    does not run it, and one that changes its Pod template fails.",
            },
            Self::ReachesPlainJob => RiskText {
                harm: "the Job is not a hook for every user, and a deleted plain Job runs again",
                precondition: "nobody deploys it as a plain Job",
                release_note: "A TTL now deletes finished hook Jobs. If you deploy them as plain \
                    Jobs, turn the TTL off, or they will run again.",
            },
            Self::OverridesNull => RiskText {
                harm: "the chart's TTL is null by default, which may be on purpose",
                precondition: "nobody relies on the finished Job or on its log",
                release_note: "The TTL of finished Jobs is no longer null by default. Set it to \
                    null to keep them.",
            },
            Self::BlocksNextRun => RiskText {
                harm: "for a user whose policy lacks `before-hook-creation`, the hook's next run \
                    fails until the TTL has deleted the last one",
                precondition: "nobody deploys twice within the new TTL",
                release_note: "Finished hook Jobs now stay longer. If a deploy fails with \
                    \"already exists\", delete the Job that it names.",
            },
            Self::ExpiresScheduledJobs => RiskText {
                harm: "the TTL starts to work, and deletes the CronJob's finished Jobs with their logs",
                precondition: "nobody relies on those Jobs or on their logs",
                release_note: "A TTL now deletes the finished Jobs of the chart's CronJobs.",
            },
            Self::DeletesObject => RiskText {
                harm: "something outside the chart may use the object, or it may hold state",
                precondition: "only the hooks of its own event use it, and that no template reads \
                    it with `lookup`",
                release_note: "Helm now deletes some objects that hooks use, such as \
                    ServiceAccounts and ConfigMaps. Do not rely on them outside a deploy.",
            },
            Self::DeletesPod => RiskText {
                harm: "the Pod's log goes at once, which breaks `helm test --logs`",
                precondition: "nobody reads that log",
                release_note: "Helm now deletes hook Pods when they succeed, along with their logs.",
            },
            Self::KillsRunningHook => RiskText {
                harm: "a retry then deletes a run that has timed out but is still at work, such as \
                    a migration",
                precondition: "the hook can be killed at any point, and started again",
                release_note: "A deploy now deletes the last run of a hook, even if that is still \
                    running. After a timeout, let the hook finish before you try again.",
            },
        }
    }
}
