//! Objects that may go only together with others, such as a webhook and its Service.

use std::collections::{HashMap, HashSet};

use super::ownership::Standing;
use super::snapshot::View;
use super::{Candidate, Cause, Stay};
use crate::manifest::{Binding, Id, Object};

/// An object's kind, namespace and name.
type Key<'a> = (&'a str, Option<&'a str>, &'a str);

pub struct Ties<'a> {
    objects: &'a [Object<'a>],
    ids: HashMap<Key<'a>, Id>,
    /// The bindings of each role, and the webhooks that call each Service.
    referrers: HashMap<Key<'a>, Vec<Id>>,
}

impl<'a> Ties<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let (mut ids, mut referrers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (id, object) in view.objects().iter().enumerate() {
            ids.insert((object.kind, object.namespace, object.name), id);
            let role = Binding::of(object).map(Binding::role);
            let role =
                role.map(|(kind, name)| (kind, object.namespace.filter(|_| kind == "Role"), name));
            services_of(object)
                .chain(role)
                .for_each(|key| referrers.entry(key).or_default().push(id));
        }
        Self { objects: view.objects(), ids, referrers }
    }

    /// Takes back each verdict that counts on something which stays, until none is left.
    pub fn settle(&self, candidates: &mut [Candidate]) {
        let mut going: HashSet<_> =
            candidates.iter().filter(|it| it.verdict.is_ok()).map(|it| it.id).collect();
        loop {
            let before = going.len();
            for candidate in candidates.iter_mut().filter(|it| it.verdict.is_ok()) {
                if let Err(stay) = self.check(candidate, &going) {
                    going.remove(&candidate.id);
                    candidate.verdict = Err(stay);
                }
            }
            if going.len() == before {
                return;
            }
        }
    }

    fn check(&self, candidate: &Candidate, going: &HashSet<Id>) -> Result<(), Stay> {
        let object = &self.objects[candidate.id];
        let stays = |key: &Key| self.ids.get(key).is_some_and(|id| !going.contains(id));
        if let Some((_, _, name)) = services_of(object).find(stays) {
            return Cause::InUse.because(format!("its Service `{name}` still exists"));
        }
        let mut referrers =
            self.referrers.get(&(object.kind, object.namespace, object.name)).into_iter().flatten();
        if let Some(&id) = referrers.find(|id| !going.contains(id)) {
            let verb = if object.kind == "Service" { "calls" } else { "grants" };
            return Cause::InUse.because(format!("{} {verb} it", self.objects[id]));
        }
        let binding =
            Binding::of(object).filter(|_| candidate.ownership.standing != Standing::Gone);
        let mut accounts = binding.into_iter().flat_map(Binding::accounts);
        match accounts.find(|&(name, namespace)| stays(&("ServiceAccount", namespace, name))) {
            Some((name, _)) => Cause::Undecided.because(format!("its subject `{name}` stays")),
            None => Ok(()),
        }
    }
}

fn services_of<'a>(webhook: &Object<'a>) -> impl Iterator<Item = Key<'a>> + use<'a> {
    webhook
        .called_services()
        .filter_map(|it| Some(("Service", it.text_at(&["namespace"]), it.text_at(&["name"])?)))
}
