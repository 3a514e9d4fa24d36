//! What a report says of each Job.

use crate::fate;
use crate::finding::{Action, Report, Verdict};

/// The first thing that deletes a finished Job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// Helm, by the hook's delete policy.
    HookPolicy,
    /// A post-install hook or a plain Job that deletes it.
    CleanupJob,
    /// Kubernetes, after `ttlSecondsAfterFinished`.
    Ttl,
    /// Its owner.
    Owner,
    /// The hook's next run. The last copy stays for good.
    NextRun,
    /// `helm uninstall`.
    Uninstall,
    /// Nothing.
    Never,
}

impl Fate {
    fn of(fate: fate::Fate) -> Self {
        match fate {
            fate::Fate::HookPolicy => Self::HookPolicy,
            fate::Fate::CleanupJob => Self::CleanupJob,
            fate::Fate::Ttl => Self::Ttl,
            fate::Fate::Owner => Self::Owner,
            fate::Fate::NextRun => Self::NextRun,
            fate::Fate::Uninstall => Self::Uninstall,
            fate::Fate::Never => Self::Never,
        }
    }
}

/// One Job of a [`Report`].
#[derive(Debug, Clone, Copy)]
pub struct Job<'r>(&'r Verdict);

impl<'r> Job<'r> {
    /// Its `metadata.name`.
    pub fn name(self) -> &'r str {
        &self.0.name
    }

    /// None if it states none.
    pub fn namespace(self) -> Option<&'r str> {
        self.0.namespace.as_deref()
    }

    /// Whether it is a hook.
    pub fn is_hook(self) -> bool {
        self.0.hook
    }

    /// Whether Helm never creates it, because of an unknown hook event.
    pub fn is_skipped(self) -> bool {
        self.0.skipped
    }

    /// What deletes it after it succeeds.
    pub fn on_success(self) -> Fate {
        Fate::of(self.0.on_success)
    }

    /// What deletes it after it fails.
    pub fn on_failure(self) -> Fate {
        Fate::of(self.0.on_failure)
    }

    /// Whether it is still there long after it has succeeded.
    pub fn lingers(self) -> bool {
        self.0.on_success.lingers()
    }

    /// What render did to it. Lint does nothing.
    pub fn action(self) -> Action {
        self.0.action
    }

    /// Why it has to stay, if it does. The wording may change between releases.
    pub fn kept_because(self) -> Option<&'r str> {
        self.0.kept_because.as_deref()
    }
}

impl Report {
    /// Every Job, with those that render added or removed.
    pub fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        self.runs.iter().flat_map(|run| &run.jobs).map(Job)
    }

    /// The first Job of that name.
    pub fn job(&self, name: &str) -> Option<Job<'_>> {
        self.jobs().find(|job| job.name() == name)
    }
}
