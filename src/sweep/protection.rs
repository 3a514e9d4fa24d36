//! Every reason not to delete a leftover.

use super::ownership::{Ownership, Standing, owning_release};
use super::usage::Usage;
use super::{Records, Scope, View, resource};
use crate::manifest::Object;

const HOLDS_DATA: &[&str] = &[
    "CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret",
];
/// Labels and annotations by which a controller tracks what it has applied.
const GITOPS_MARKS: &[&str] = &[
    "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "helm.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/name", "fluxcd.io/sync-gc-mark", "objectset.rio.cattle.io/hash",
    "kapp.k14s.io/app", "configmanagement.gke.io/managed",
];

pub struct Guard<'g, 'a> {
    view: &'g View<'a>,
    records: &'g Records,
    scope: &'g Scope,
    usage: Usage<'g, 'a>,
    /// Workloads that run with no sign of Helm.
    unmanaged: Vec<&'g Object<'a>>,
}

impl<'g, 'a> Guard<'g, 'a> {
    pub fn new(view: &'g View<'a>, records: &'g Records, scope: &'g Scope) -> Self {
        let is_unmanaged = |object: &&Object| {
            object.is_long_lived()
                && !object.has_owner()
                && owning_release(object).is_none()
                && !object.pods().is_empty()
        };
        Self {
            view,
            records,
            scope,
            usage: Usage::new(view, records),
            unmanaged: view.objects.iter().filter(is_unmanaged).collect(),
        }
    }

    /// For each owned object, why it must stay, if it must.
    pub fn protections(&self, owned: &[(usize, Ownership)]) -> Vec<Option<String>> {
        let protection = |&(id, ownership): &(usize, Ownership)| {
            let object = &self.view.objects[id];
            let fixed = self
                .of_release(object, ownership)
                .or_else(|| self.of_object(object))
                .or_else(|| of_revision(object, ownership));
            fixed
                .map(Into::into)
                .or_else(|| self.of_use(id, ownership))
                .or_else(|| self.of_blind_spot(object))
        };
        let mut protections: Vec<_> = owned.iter().map(protection).collect();
        // Last, since a role may go only with all of its bindings.
        let going = owned
            .iter()
            .zip(&protections)
            .filter(|(_, protection)| protection.is_none())
            .map(|((id, _), _)| *id)
            .collect();
        for ((id, _), protection) in
            owned.iter().zip(&mut protections).filter(|(_, protection)| protection.is_none())
        {
            *protection = self
                .usage
                .lasting_binding_of(*id, &going)
                .map(|binding| format!("{binding} grants it"));
        }
        protections
    }

    fn of_release(&self, object: &Object, ownership: Ownership) -> Option<&'static str> {
        let mut namesakes =
            self.records.releases.iter().filter(|record| record.name == ownership.release);
        if namesakes.any(|record| {
            record.is_busy()
                && ownership.namespace.is_none_or(|namespace| namespace == record.namespace)
        }) {
            return Some("its release has an operation in progress");
        }
        match ownership.standing {
            _ if object.namespace.is_none()
                && !self.records.would_show(ownership.release, None) =>
            {
                Some("not every namespace could be checked for a release of that name")
            }
            _ if ownership.standing == Standing::Unknown
                || !self.records.would_show(ownership.release, ownership.namespace) =>
            {
                Some("Helm's records could not be read in full, so its release may be live")
            }
            Standing::Unrecorded => {
                Some("a release of that name is live, and its records do not show this object")
            }
            _ => None,
        }
    }

    fn of_object(&self, object: &Object) -> Option<&'static str> {
        let is_marked =
            |mark: &&str| object.label(mark).or_else(|| object.annotation_text(mark)).is_some();
        Some(match object.kind {
            "Job" | "Pod" if object.is_running() => "it is still running",
            _ if object.has_replicas() => "it is still running",
            kind if HOLDS_DATA.contains(&kind) => "objects of this kind may hold data",
            _ if object.has_owner() => "it has an owner",
            _ if object.has_keep_policy() => "it has `helm.sh/resource-policy: keep`",
            _ if object.wants_no_ttl() => "it has `jobsweep/ttl: never`",
            _ if self.scope.keep.is_match(object.name) => "--keep names it",
            _ if GITOPS_MARKS.iter().any(is_marked) => "a GitOps controller tracks it",
            _ => return None,
        })
    }

    fn of_use(&self, id: usize, ownership: Ownership) -> Option<String> {
        let object = &self.view.objects[id];
        if let Some(hook) = self
            .records
            .mentions_of(object)
            .into_iter()
            .find_map(|mention| mention.needed_by.as_ref())
        {
            return Some(format!("the hook {hook} will need it"));
        }
        // `helm template | kubectl apply` and Argo CD leave the labels of a release, but no records.
        let is_its = |workload: &&&Object| {
            workload.instance() == Some(ownership.release)
                && ownership.namespace.is_none_or(|name| workload.namespace == Some(name))
        };
        match self.unmanaged.iter().find(is_its).filter(|_| ownership.standing == Standing::Gone) {
            Some(workload) => Some(format!("{workload} runs under the same label, without Helm")),
            None => self.usage.reason_to_keep(id),
        }
    }

    fn of_blind_spot(&self, object: &Object) -> Option<String> {
        match resource::USERS.iter().find(|users| self.view.refused.contains(**users)) {
            Some(users) => Some(format!("{users} could not be listed, and one may need it")),
            None => (object.namespace.is_none() && !self.view.covers_all_namespaces).then(|| {
                "other namespaces could not be listed, and something there may use it".into()
            }),
        }
    }
}

fn of_revision(object: &Object, ownership: Ownership) -> Option<&'static str> {
    (ownership.standing == Standing::Current && !object.is_job())
        .then_some("it is in the release's current revision")
}
