//! The one answer to "may this Job go?". Render, the rules, fix and sweep all ask it.

use std::fmt;

use globset::GlobSet;

use super::Member;
use crate::manifest::{Object, Ttl};
use crate::yaml::Node;

/// What the name of a Job or of its container may hold, less any hyphens.
const MAKERS_OF_CREDENTIALS: &[&str] =
    &["tokengen", "gentoken", "generatetoken", "passwordgen", "genpassword", "generatepassword"];

/// What gives away the resource for a GPU or its like, as in `nvidia.com/gpu`.
const ACCELERATORS: &[&str] = &["/gpu", "/mig-", "/tpu", "/neuron", "/gaudi"];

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

/// Why a TTL is no advice to write into a chart. Render still gives one, as its user asks for that.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{sign}, so it looks like the release's main work, which an upgrade repeats once it is gone"
)]
pub struct MainWork {
    sign: String,
}

/// What bears on a Job from outside its own text. A release tells that of its manifests, and sweep
/// of a live cluster.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    pub waiter: Option<Waiter>,
    pub is_unsafe_to_rerun: bool,
    /// The chart's `NOTES.txt` tells users to read its log.
    pub is_log_read: bool,
    /// A GitOps controller would create it again.
    pub is_recreated: bool,
}

/// None if the Job may go once it has finished. An invalid TTL comes last, so that its repair can
/// tell whether anything else is in the way.
pub fn reason_to_keep(job: &Object, named: &GlobSet, around: Surroundings) -> Option<Keep> {
    wish_to_keep(job, named)
        .or_else(|| job.has_owner().then_some(Keep::Owner))
        .or(around.waiter.map(Keep::Waiter))
        .or(around.is_unsafe_to_rerun.then_some(Keep::UnsafeToRerun))
        .or(around.is_log_read.then_some(Keep::LogIsRead))
        .or_else(|| may_log_a_credential(job).then_some(Keep::CredentialInLog))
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
pub(super) fn may_log_a_credential(job: &Object) -> bool {
    let says_so = |name: &str| {
        let name = name.replace('-', "");
        MAKERS_OF_CREDENTIALS.iter().any(|it| name.contains(it))
    };
    job.is_job()
        && job.wanted_ttl().is_none()
        && (says_so(job.name) || job.containers().any(|it| says_so(it.name())))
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
            Self::UnsafeToRerun => "it is unsafe to rerun, and an upgrade would run it again",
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
            is_log_read: self.is_log_pointed_to(),
            is_recreated: self.is_recreated_by_controller(),
        };
        reason_to_keep(&self, &self.target().keep, around)
    }

    pub fn may_go(self) -> bool {
        self.reason_to_keep().is_none()
    }

    /// Some if the plain Job is what the release is there for, such as a training run, and no chore
    /// beside that. Being alone shows nothing, as many a chart is one chore.
    pub fn main_work(self) -> Option<MainWork> {
        if !self.is_job() || !self.runs_again_once_deleted() || self.wanted_ttl().is_some() {
            return None;
        }
        let resources = self.containers().filter_map(|it| it.node.at(&["resources", "limits"]));
        let accelerator = resources.flat_map(Node::entries).find(|(name, (_, amount))| {
            ACCELERATORS.iter().any(|it| name.contains(it))
                && amount.integer() != Some(0)
                && amount.text() != Some("0")
        });
        // A Service that is meant for a Deployment often matches a Job's Pods by accident.
        let is_its_own = |service: &Self| {
            service.selects(&self)
                && !self.release.members().any(|it| it.is_long_lived() && service.selects(&it))
        };
        let services = self.release.services.get_or_init(|| {
            self.release.members().filter(|it| it.kind == "Service").map(|it| it.id).collect()
        });
        let service = || services.iter().map(|&id| self.release.member(id)).find(is_its_own);
        (accelerator.map(|(name, _)| format!("it asks for `{name}`")))
            .or_else(|| Some(format!("{} leads to its Pods alone", service()?)))
            .map(|sign| MainWork { sign })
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
