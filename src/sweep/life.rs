//! Signs that a release with no Helm record is alive: Argo CD and `helm template` leave no record,
//! and Helm's SQL driver keeps them out of sight.

use std::collections::{HashMap, HashSet};

use super::Scope;
use super::ownership::owning_release;
use super::snapshot::View;
use super::usage::Usage;
use crate::fate::wish_to_keep;
use crate::manifest::Object;

/// One sign for each release's name.
type Signs<'a> = HashMap<&'a str, &'a Object<'a>>;

#[derive(Default)]
pub struct SignsOfLife<'a> {
    lasting: Signs<'a>,
    /// Jobs and Pods that have come to an end.
    ended: Signs<'a>,
}

impl<'a> SignsOfLife<'a> {
    pub fn new(view: &'a View<'a>, usage: &Usage<'a>, scope: &Scope) -> Self {
        let of_hooks = made_by_hooks(view.objects(), usage);
        // All of these outlive an uninstall, if only until the garbage collector gets to them.
        let proves_nothing = |object: &Object| {
            of_hooks.contains(object.uid())
                || object.kind == "Pod" && object.has_ended() && object.has_owner()
                || matches!(object.kind, "PersistentVolume" | "PersistentVolumeClaim")
                || wish_to_keep(object, &scope.keep).is_some()
        };
        let mut signs = Self::default();
        for object in view.objects().iter().filter(|object| !proves_nothing(object)) {
            let signs = if object.has_ended() { &mut signs.ended } else { &mut signs.lasting };
            for release in
                owning_release(object).map(|(name, _)| name).into_iter().chain(object.instance())
            {
                signs.entry(release).or_insert(object);
            }
        }
        signs
    }

    pub fn lasting(&self, release: &str) -> Option<&'a Object<'a>> {
        self.lasting.get(release).copied()
    }

    pub fn any(&self, release: &str) -> Option<&'a Object<'a>> {
        self.lasting(release).or_else(|| self.ended.get(release).copied())
    }
}

/// The UIDs of the hooks, and of all that they own.
fn made_by_hooks<'a>(objects: &'a [Object<'a>], usage: &Usage<'a>) -> HashSet<&'a str> {
    let hooks = || objects.iter().filter(|object| object.hook.is_some());
    let services: HashSet<_> =
        hooks().filter(|it| it.kind == "Service").map(|it| (it.namespace, it.name)).collect();
    // Endpoints copy their Service's labels, and name no owner.
    let endpoints = objects
        .iter()
        .filter(|it| it.kind == "Endpoints" && services.contains(&(it.namespace, it.name)));
    let (mut pending, mut found) = (Vec::from_iter(hooks().chain(endpoints)), HashSet::new());
    while let Some(object) = pending.pop() {
        if found.insert(object.uid()) {
            pending.extend(usage.owned_by(object));
        }
    }
    found
}
