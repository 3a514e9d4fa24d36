//! The reasons to keep a leftover, whatever else is proven of it.

use super::ownership::{Ownership, Standing};
use super::{Judge, Stay};
use crate::fate::{self, Surroundings};
use crate::manifest::{Id, Object, Progress, may_hold_data};

/// Labels and annotations by which a controller tracks what it has applied.
const GITOPS_MARKS: &[&str] = &[
    "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "helm.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/name", "fluxcd.io/sync-gc-mark", "objectset.rio.cattle.io/hash",
    "kapp.k14s.io/app", "configmanagement.gke.io/managed",
];
const UNREAD_RECORDS: &str = "Helm's records could not be read in full, so its release may be live";

impl<'a> Judge<'a> {
    pub(super) fn check_release(
        &self,
        object: &Object,
        Ownership { release, namespace, standing }: Ownership,
    ) -> Result<(), Stay> {
        let records = self.records;
        let mut namesakes = records.releases.iter().filter(|record| {
            record.name == release && namespace.is_none_or(|it| it == record.namespace)
        });
        protect(match standing {
            _ if namesakes.any(|record| record.is_busy()) => {
                "its release has an operation in progress"
            }
            _ if object.namespace.is_none() && !records.would_show(release, None) => {
                "not every namespace could be checked for a release of that name"
            }
            _ if !records.covers(namespace) => return Err(Stay::Unjudged(UNREAD_RECORDS.into())),
            _ if !records.would_show(release, namespace) => UNREAD_RECORDS,
            Standing::Unknown => UNREAD_RECORDS,
            Standing::Unrecorded => {
                "a release of that name is live, and its records do not show this object"
            }
            _ => return Ok(()),
        })
    }

    pub(super) fn check_object(&self, object: &Object) -> Result<(), Stay> {
        protect(match object.kind {
            "Job" | "Pod" if object.is_running() => "it is still running",
            _ if object.has_replicas() => "it is still running",
            kind if may_hold_data(kind) => "objects of this kind may hold data",
            _ if object.has_owner() => "it has an owner",
            _ => return self.wish_to_keep(object).map_or(Ok(()), protect),
        })
    }

    pub(super) fn wish_to_keep(&self, object: &Object) -> Option<String> {
        let is_marked =
            |mark: &&str| object.label(mark).or_else(|| object.annotation_text(mark)).is_some();
        let tracking =
            || GITOPS_MARKS.iter().any(is_marked).then(|| "a GitOps controller tracks it".into());
        fate::wish_to_keep(object, &self.scope.keep).map(|wish| wish.to_string()).or_else(tracking)
    }

    pub(super) fn check_use(&self, id: Id, ownership: Ownership) -> Result<(), Stay> {
        let object = &self.view.objects[id];
        if ownership.standing == Standing::Current && !object.is_job() {
            return protect("it is in the release's current revision");
        }
        self.usage.reason_to_keep(object).map_or(Ok(()), protect)
    }

    /// What the command line leaves out.
    pub(super) fn check_reach(&self, object: &Object) -> Result<(), Stay> {
        if self.scope.takes_only_successes && object.progress() != Some(Progress::Succeeded) {
            protect("--all-releases takes only Jobs and Pods that succeeded")
        } else if object.age(self.view.now) < self.scope.minimum_age {
            protect("it is younger than --older-than")
        } else {
            Ok(())
        }
    }

    /// Why a finished Job has to stay.
    pub(super) fn hold_on(&self, job: Id) -> Option<String> {
        let around = Surroundings {
            waiter: self.usage.waiter_of(job),
            is_unsafe_to_rerun: self.usage.is_unsafe_to_rerun(job),
            ..Surroundings::default()
        };
        let reason = fate::reason_to_keep(&self.view.objects[job], &self.scope.keep, around);
        reason.map(|reason| reason.to_string())
    }
}

fn protect(reason: impl Into<String>) -> Result<(), Stay> {
    Err(Stay::Protected(reason.into()))
}
