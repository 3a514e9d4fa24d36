//! Decides what releases have left in a live cluster, and which of it is safe to delete.
//!
//! Nothing here calls the cluster: it judges objects and Helm's records that were read before.

mod ownership;
mod protection;
mod records;
mod references;
mod resource;
mod usage;

use std::collections::BTreeSet;
use std::time::SystemTime;

use globset::GlobSet;
use serde::Serialize;

pub use records::{Records, ReleaseRecord};
pub use resource::Resource;

use crate::manifest::{Object, Ttl};
use crate::text::wording;
use ownership::{Owners, Ownership, Standing};
use protection::Guard;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Leftover {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub release: String,
    pub reason: String,
    pub deletable: bool,
    pub deleted: bool,
    pub age_seconds: u64,
    /// The finalizers that hold it, once it is terminating.
    pub finalizers: Vec<String>,
    pub uid: String,
    pub api_version: String,
    #[serde(skip)]
    pub has_pods: bool,
    #[serde(skip)]
    pub is_webhook: bool,
}

pub struct Scope {
    /// None is every namespace.
    pub namespace: Option<String>,
    pub release: Option<String>,
    pub keep: GlobSet,
}

/// The objects of a cluster, as far as we may see them.
pub struct View<'a> {
    /// Those in scope, then the workloads and Services of other namespaces.
    pub objects: Vec<Object<'a>>,
    pub in_scope: usize,
    /// The resources that could not be listed in the scope.
    pub refused: BTreeSet<String>,
    pub covers_all_namespaces: bool,
    pub now: SystemTime,
}

impl<'a> View<'a> {
    /// The objects that could be leftovers at all.
    fn candidates(&self) -> impl Iterator<Item = (usize, &Object<'a>)> {
        let is_swept_by_ttl =
            |job: &Object| matches!(job.stated_ttl, Ttl::Seconds(_)) && !job.is_terminating();
        let is_candidate = move |object: &Object| {
            (object.is_job() || object.hook.is_some()) && !is_swept_by_ttl(object)
        };
        self.objects[..self.in_scope]
            .iter()
            .enumerate()
            .filter(move |(_, object)| is_candidate(object))
    }

    /// The instance labels of the hook objects that are in no release's current revision. Only
    /// history can tell whose those are.
    pub fn labels_of_unclaimed_hooks(&self, records: &Records) -> BTreeSet<Option<&'a str>> {
        let hooks = self.candidates().map(|(_, object)| object).filter(|it| it.hook.is_some());
        hooks.filter(|hook| records.mentions_of(hook).is_empty()).map(Object::instance).collect()
    }
}

pub fn leftovers(view: &View, records: &Records, scope: &Scope) -> Vec<Leftover> {
    let owners = Owners::new(view, records, scope);
    let owned: Vec<_> =
        view.candidates().filter_map(|(id, object)| Some((id, owners.of(object)?))).collect();
    let protections = Guard::new(view, records, scope).protections(&owned);
    let mut leftovers: Vec<_> = owned
        .iter()
        .zip(protections)
        .map(|((id, ownership), protection)| {
            leftover(&view.objects[*id], ownership, protection, view.now)
        })
        .collect();
    leftovers.sort_by_cached_key(|found| {
        (
            found.release.clone(),
            !found.deletable,
            found.namespace.clone(),
            found.kind.clone(),
            found.name.clone(),
        )
    });
    leftovers
}

fn leftover(
    object: &Object,
    ownership: &Ownership,
    protection: Option<String>,
    now: SystemTime,
) -> Leftover {
    let finalizers = object.holding_finalizers();
    let deletable = protection.is_none();
    let mut reason = protection.unwrap_or_else(|| why_left(object, ownership));
    if object.is_terminating() {
        reason = format!("{}; {reason}", terminating(&finalizers));
    }
    Leftover {
        kind: object.kind.into(),
        name: object.name.into(),
        namespace: object.namespace.map(Into::into),
        release: ownership.release.into(),
        reason,
        deletable,
        deleted: false,
        age_seconds: object.age(now),
        finalizers,
        uid: object.uid().into(),
        api_version: object.api_version.into(),
        has_pods: object.kind != "Pod" && !object.pods().is_empty(),
        is_webhook: object.is_webhook(),
    }
}

fn why_left(object: &Object, ownership: &Ownership) -> String {
    let what = if object.is_job() { "a finished Job" } else { "a hook" };
    match ownership.standing {
        Standing::Current if object.hook.is_none() => {
            "finished, and nothing will delete it; once deleted, the next upgrade runs it again"
                .into()
        }
        Standing::Current => "finished, and nothing will delete it".into(),
        Standing::Gone => format!("{what} of an uninstalled release"),
        _ => format!("{what} of an earlier revision"),
    }
}

fn terminating(finalizers: &[String]) -> String {
    match finalizers {
        [] => "terminating".into(),
        _ => format!("terminating, held by the finalizer {}", wording::list(finalizers)),
    }
}

impl Leftover {
    /// Takes in a fresh listing of its kind: it is gone, or it is still there and why.
    pub fn observe(&mut self, present: Option<&Object>) {
        match present {
            None => (self.deleted, self.finalizers) = (true, Vec::new()),
            Some(object) => self.finalizers = object.holding_finalizers(),
        }
    }

    pub fn note_timeout(&mut self) {
        self.reason = format!("still {}", terminating(&self.finalizers));
    }
}
