//! Decides what releases have left in a live cluster, and which of it is provably dead.
//!
//! Nothing here calls the cluster: it judges objects and Helm's records that were read before.
//! A leftover is deletable only if `proof` has a proof for it, `protection` has no objection, and
//! everything in `ties` that must go with it goes too.

mod blind_spots;
mod leftover;
mod life;
mod ownership;
mod proof;
mod protection;
mod records;
mod references;
mod resource;
#[cfg(test)]
mod tests;
mod ties;
mod usage;
mod view;

use globset::GlobSet;

pub use leftover::Leftover;
pub use records::{Records, ReleaseRecord};
pub use resource::Resource;
pub use view::View;

use crate::manifest::{Id, Progress};
use life::SignsOfLife;
use ownership::{Owners, Ownership};
use ties::Ties;
use usage::Usage;

#[derive(Default)]
pub struct Scope {
    /// None is every namespace.
    pub namespace: Option<String>,
    pub release: Option<String>,
    pub keep: GlobSet,
    /// In seconds. Younger objects stay.
    pub minimum_age: u64,
    /// Also the succeeded Pods of a Job that has to stay.
    pub takes_pods: bool,
    /// Only Jobs and Pods that have succeeded.
    pub takes_only_successes: bool,
}

/// Why a leftover is not deletable.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Stay {
    /// A Job that is waited for, or must not run twice. That says nothing about its Pods.
    Held(String),
    Protected(String),
    /// Missing rights hide what it takes to judge it.
    Unjudged(String),
    /// Nothing is known to need it, but nothing proves it dead.
    Undecided(String),
}

struct Candidate<'a> {
    id: Id,
    ownership: Ownership<'a>,
    verdict: Result<(), Stay>,
}

struct Judge<'a> {
    view: &'a View<'a>,
    records: &'a Records,
    scope: &'a Scope,
    usage: Usage<'a>,
    life: SignsOfLife<'a>,
}

/// Also those that are too young, which are never deletable.
pub fn leftovers<'a>(view: &'a View<'a>, records: &'a Records, scope: &'a Scope) -> Vec<Leftover> {
    let usage = Usage::new(view, records);
    let life = SignsOfLife::new(view, &usage, scope);
    let judge = Judge { view, records, scope, usage, life };
    let owners = Owners::new(view, records, scope);
    let judged = view.candidates().filter_map(|(id, object)| {
        let ownership = owners.of(object)?;
        Some(Candidate { id, ownership, verdict: judge.verdict(id, ownership) })
    });
    let mut candidates: Vec<_> = judged.collect();
    Ties::new(view, scope).settle(&mut candidates);

    let pods = candidates.iter().flat_map(|job| judge.spare_pods_of(job));
    let mut leftovers: Vec<_> =
        candidates.iter().map(|it| Leftover::new(view, it)).chain(pods).collect();
    leftovers.sort_by(|a, b| a.place_in_list().cmp(&b.place_in_list()));
    leftovers
}

impl<'a> Judge<'a> {
    fn verdict(&self, id: Id, ownership: Ownership<'a>) -> Result<(), Stay> {
        let object = &self.view.objects[id];
        self.check_release(object, ownership)?;
        self.check_object(object)?;
        self.check_use(id, ownership)?;
        let sight = blind_spots::check(self.view, object, ownership.standing);
        let proof = sight
            .and_then(|()| self.prove(object, ownership))
            .and_then(|()| self.check_reach(object));
        match self.hold_on(id) {
            Some(reason) if proof.is_ok() => Err(Stay::Held(reason)),
            Some(reason) => Err(Stay::Protected(reason)),
            None => proof,
        }
    }

    fn spare_pods_of(&self, candidate: &Candidate) -> Vec<Leftover> {
        let job = &self.view.objects[candidate.id];
        let are_spare = self.scope.takes_pods
            && matches!(candidate.verdict, Err(Stay::Held(_)))
            && job.progress() == Some(Progress::Succeeded)
            && !self.usage.are_pods_in_use(candidate.id);
        let pods = self.usage.owned_by(job).filter(|pod| {
            are_spare
                && pod.kind == "Pod"
                && pod.progress() == Some(Progress::Succeeded)
                && self.wish_to_keep(pod).is_none()
                && self.usage.owned_by(pod).next().is_none()
        });
        pods.map(|pod| Leftover::pod_of(self.view, pod, candidate)).collect()
    }
}
