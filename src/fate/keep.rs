//! The one answer to "may this Job go?". Render, the rules, fix and sweep all ask it.

use std::fmt;

use globset::GlobSet;

use super::{JobLookedUp, MainWork, Member};
use crate::effects::{Which, names_a_credential_maker};
use crate::manifest::{ARGO_HOOK, Event, Object, Ttl};

/// Why a finished Job has to stay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Keep {
    /// `--keep` names it.
    Named,
    ResourcePolicy,
    NeverAnnotation,
    Owner,
    Waiter(Waiter),
    UnsafeToRerun,
    LookedUp,
    OwnsAnObject,
    MainWork(MainWork),
    LogIsRead,
    CredentialInLog,
    Recreated,
    InvalidTtl,
}

/// A workload that would hang or fail once the Job is gone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waiter {
    /// Such as "Deployment `web`".
    pub who: String,
    pub is_certain: bool,
}

/// What bears on a Job from outside its own text. A release tells that of its manifests, and sweep
/// of a live cluster.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    pub waiter: Option<Waiter>,
    pub is_unsafe_to_rerun: bool,
    /// A template of the chart may read it with `lookup`.
    pub is_looked_up: bool,
    /// Its script makes it the owner of another object.
    pub owns_an_object: bool,
    /// What the rest of the release shows. The Job's own resources count without this.
    pub main_work: Option<MainWork>,
    /// The chart's `NOTES.txt` tells users to read its log.
    pub is_log_read: bool,
    /// A GitOps controller would create it again.
    pub is_recreated: bool,
}

/// None if the Job may go once it has finished. An invalid TTL comes last, so that its repair can
/// tell whether anything else is in the way.
pub fn reason_to_keep(job: &Object, named: &GlobSet, around: Surroundings) -> Option<Keep> {
    let Surroundings { is_looked_up, owns_an_object, main_work, is_log_read, .. } = around;
    let main_work = || main_work.or_else(|| MainWork::by_accelerator(job));
    let inferred = || {
        (is_looked_up.then_some(Keep::LookedUp))
            .or(owns_an_object.then_some(Keep::OwnsAnObject))
            .or_else(|| main_work().filter(|_| job.hook.is_none()).map(Keep::MainWork))
            .or(is_log_read.then_some(Keep::LogIsRead))
            .or_else(|| may_log_a_credential(job).then_some(Keep::CredentialInLog))
    };
    // An author who asks for a TTL knows better than what we infer.
    let asks_for_ttl = job.wanted_ttl().is_some();
    wish_to_keep(job, named)
        .or_else(|| job.has_owner().then_some(Keep::Owner))
        .or(around.waiter.map(Keep::Waiter))
        .or(around.is_unsafe_to_rerun.then_some(Keep::UnsafeToRerun))
        .or_else(|| inferred().filter(|_| job.is_job() && !asks_for_ttl))
        .or(around.is_recreated.then_some(Keep::Recreated))
        .or((job.stated_ttl == Ttl::Invalid).then_some(Keep::InvalidTtl))
}

/// The reasons that the user has stated. They hold for an object of any kind.
pub fn wish_to_keep(object: &Object, named: &GlobSet) -> Option<Keep> {
    if !named.is_empty() && named.is_match(object.name) {
        Some(Keep::Named)
    } else if object.has_keep_policy() {
        Some(Keep::ResourcePolicy)
    } else {
        object.wants_no_ttl().then_some(Keep::NeverAnnotation)
    }
}

/// Whether it is a Job such as `tokengen`, and has asked for no TTL. Charts often tell their users
/// only elsewhere to fetch the result from its log.
fn may_log_a_credential(job: &Object) -> bool {
    let mut names = job.containers().map(|container| container.name()).chain([job.name]);
    job.is_job() && job.wanted_ttl().is_none() && names.any(names_a_credential_maker)
}

/// Completes "it stays, because …".
impl fmt::Display for Keep {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Named => "--keep names it",
            Self::ResourcePolicy => "it has `helm.sh/resource-policy: keep`",
            Self::NeverAnnotation => "it has `jobsweep/ttl: never`",
            Self::Owner => "it has an owner",
            Self::Waiter(Waiter { who, is_certain }) => {
                let waits = if *is_certain { "waits" } else { "may wait" };
                return write!(formatter, "{who} {waits} for it");
            }
            Self::UnsafeToRerun => "it is unsafe to rerun",
            Self::LookedUp => "a template may read it with `lookup`",
            Self::OwnsAnObject => "it makes itself the owner of an object, which would go with it",
            Self::MainWork(work) => return work.fmt(formatter),
            Self::LogIsRead => "NOTES.txt tells users to read its log",
            Self::CredentialInLog => "it generates a credential, and its log may be the only copy",
            Self::Recreated => "a GitOps controller would run it again once it is deleted",
            Self::InvalidTtl => "its TTL is invalid",
        })
    }
}

impl Member<'_, '_> {
    pub fn reason_to_keep(self) -> Option<Keep> {
        let wait = self.waits().iter().min_by_key(|wait| !wait.is_certain);
        let around = Surroundings {
            waiter: wait.map(|wait| Waiter {
                who: self.release.member(wait.by).to_string(),
                is_certain: wait.is_certain,
            }),
            is_unsafe_to_rerun: self.rerun_hazard().is_some(),
            is_looked_up: self.is_looked_up(),
            owns_an_object: self.owns_an_object(),
            main_work: self.is_job().then(|| MainWork::by_service(self)).flatten(),
            is_log_read: self.facts().is_log_pointed_to,
            is_recreated: self.is_recreated_by_controller(),
        };
        reason_to_keep(&self, &self.target().keep, around)
    }

    pub fn may_go(self) -> bool {
        self.reason_to_keep().is_none()
    }

    /// The TTL to give the Job, if it should get one. Render, fix and the rules all ask this.
    pub fn due_ttl(self) -> Option<u32> {
        let is_due = self.is_job()
            && self.ttl() == Ttl::Absent
            && self.target().version.guarantees_ttl()
            && self.may_go();
        is_due.then(|| self.suitable_ttl())
    }

    /// Whether a GitOps controller would create the Job again each time that a TTL deletes it.
    pub fn ttl_may_loop(self) -> bool {
        let is_plain_to_argo_cd =
            self.is_job() && self.hook.is_none() && self.annotation(ARGO_HOOK.annotation).is_none();
        self.is_job() && self.is_recreated_by_controller()
            || is_plain_to_argo_cd && self.release.is_written_for_argo_cd()
    }

    /// Whether `hook-succeeded` is safe to advise for the hook Job.
    pub fn suits_hook_succeeded(self) -> bool {
        self.may_go_on_success() && !may_log_a_credential(&self)
    }

    /// Whether Helm can delete the hook Job when it succeeds, with nobody missing it.
    pub fn may_go_on_success(self) -> bool {
        let Some(hook) = self.hook else { return false };
        let always_finds_it = |reader: Self| {
            let is_other_hook = reader.id != self.id && reader.runs_once() && reader.hook.is_some();
            is_other_hook && reader.all_times().all(|time| self.lasts_through(time))
        };
        self.readers().all(|reader| always_finds_it(reader) || reader.only_deletes_by_label(self))
            && !hook.runs_on(Event::Test)
            && !self.facts().is_log_pointed_to
            && !self.is_relied_on_by_its_chart()
    }

    /// Such a deletion succeeds just as well once the Job is gone.
    fn only_deletes_by_label(self, job: Self) -> bool {
        let selections = self.removals().iter().map(|removal| &removal.selection);
        let mut reaching = selections.filter(|selection| selection.matches(&job)).peekable();
        job.waits().iter().all(|wait| wait.by != self.id)
            && reaching.peek().is_some()
            && reaching.all(|selection| matches!(selection.which, Which::Labelled(_)))
    }

    /// Whether the release may miss the Job itself, and not only its log, if it were gone.
    pub fn is_relied_on_by_its_chart(self) -> bool {
        (self.is_looked_up() || self.owns_an_object()) && self.wanted_ttl().is_none()
    }

    /// The same, but on more than a guess, so that it is a reason to run the Job again.
    pub fn is_surely_relied_on(self) -> bool {
        let is_named = self.facts().looked_up == Some(JobLookedUp::ByName);
        (is_named || self.owns_an_object()) && self.is_relied_on_by_its_chart()
    }

    fn owns_an_object(self) -> bool {
        self.effects().makes_itself_an_owner
    }

    /// Whether `--keep` names it.
    pub fn is_exempt(self) -> bool {
        self.is_job() && wish_to_keep(&self, &self.target().keep) == Some(Keep::Named)
    }

    pub fn is_kept_on_purpose(self) -> bool {
        let none = &GlobSet::empty();
        wish_to_keep(&self, if self.is_job() { &self.target().keep } else { none }).is_some()
    }
}
