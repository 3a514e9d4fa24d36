//! What Helm's records say of the live objects: which revisions hold each one, and what an upgrade,
//! a rollback, a test or an uninstall will need of them.

mod revision;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::records::History;
use super::references::Key;
use super::snapshot::View;
use super::{Cause, Scope};
use crate::fate::Reliance;
use crate::manifest::{Binding, Id, Object};
use crate::parallel;
use revision::{Prospect, RevisionReader};

/// A revision holds a live object.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub release: &'a History,
    pub is_current: bool,
    /// It is current, or a rollback can reach it.
    pub is_reachable: bool,
}

/// A workload, or a whole revision, that may yet be started.
#[derive(Debug, Clone)]
pub struct Dependent {
    pub who: String,
    pub cause: Cause,
}

pub struct FutureWait<'a> {
    pub reliance: Reliance,
    pub waiter: Dependent,
    pub release: &'a str,
    /// The Jobs that Helm creates again before each time that it starts the waiter.
    pub made_anew: Vec<Id>,
}

#[derive(Default)]
pub struct Future<'a> {
    mentions: HashMap<Id, Vec<Mention<'a>>>,
    /// By namespace and [`stem`], the releases that have such a hook Job.
    hook_stems: HashMap<(&'a str, String), Vec<&'a History>>,
    pub waits: Vec<FutureWait<'a>>,
    users: HashMap<Key<'a>, Dependent>,
    /// By a release's name and a word, the revision that says it.
    namers: HashMap<(&'a str, &'a str), Dependent>,
    /// By name and namespace.
    pub unreadable: BTreeSet<(&'a str, &'a str)>,
    /// The uninstalled releases that a rollback can bring back, by name.
    pub restorable: HashSet<&'a str>,
}

impl<'a> Future<'a> {
    pub fn new(view: &'a View<'a>, scope: &Scope) -> Self {
        let live_names = &live_names(view);
        let mut readers = Vec::new();
        for release in &view.records.releases {
            let mut steps_left = scope.rollback_depth.unwrap_or(usize::MAX);
            for revision in release.revisions.iter().rev() {
                let prospect = if release.is_current(revision) {
                    Prospect::Current { may_be_restored: scope.rollback_depth != Some(0) }
                } else if steps_left > 0 {
                    steps_left -= 1;
                    Prospect::Rollback
                } else {
                    Prospect::Never
                };
                readers.push(RevisionReader { view, live_names, release, revision, prospect });
            }
        }
        // One dependent is kept for each object, and the nearest says the most.
        readers.sort_by_key(|reader| reader.prospect);
        let mut future = Self::default();
        for (reader, part) in readers.iter().zip(parallel::map(&readers, RevisionReader::read)) {
            let History { name, namespace, .. } = reader.release;
            match part {
                Some(part) => future.absorb(part),
                None => _ = future.unreadable.insert((name, namespace)),
            }
            if reader.prospect == Prospect::Rollback && reader.release.is_uninstalled() {
                future.restorable.insert(name);
            }
        }
        future
    }

    fn absorb(&mut self, part: Self) {
        for (id, mentions) in part.mentions {
            self.mentions.entry(id).or_default().extend(mentions);
        }
        for (stem, releases) in part.hook_stems {
            self.hook_stems.entry(stem).or_default().extend(releases);
        }
        for (key, user) in part.users {
            self.users.entry(key).or_insert(user);
        }
        for (key, namer) in part.namers {
            self.namers.entry(key).or_insert(namer);
        }
        self.waits.extend(part.waits);
    }

    pub fn mentions_of(&self, object: Id) -> &[Mention<'a>] {
        self.mentions.get(&object).map_or(&[], Vec::as_slice)
    }

    /// The one release that has hook Jobs whose names differ from this one's only in their version.
    pub fn release_with_hooks_like(&self, job: &Object<'a>) -> Option<&'a History> {
        let (first, others) =
            self.hook_stems.get(&(job.namespace?, stem(job.name).into()))?.split_first()?;
        others.iter().all(|other| other.name == first.name).then_some(*first)
    }

    pub fn user(&self, key: Key<'a>) -> Option<&Dependent> {
        self.users.get(&key)
    }

    pub fn namer(&self, release: &'a str, word: &'a str) -> Option<&Dependent> {
        self.namers.get(&(release, word))
    }
}

fn live_names<'a>(view: &View<'a>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for object in view.objects() {
        let accounts = Binding::of(object).into_iter().flat_map(Binding::accounts);
        names.extend(object.namespace.into_iter().chain([object.name]));
        names.extend(accounts.flat_map(|(name, namespace)| namespace.into_iter().chain([name])));
        names.extend(object.called_services().filter_map(|service| service.text_at(&["name"])));
    }
    names
}

/// A name without the revision, version or hash at its end.
fn stem(mut name: &str) -> &str {
    while let Some((start, _)) =
        name.rsplit_once('-').filter(|(_, end)| end.contains(|c: char| c.is_ascii_digit()))
    {
        name = start;
    }
    name
}
