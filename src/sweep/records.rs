//! Helm's records: which releases there are, and what each revision holds.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::references::{Key, references, words};
use crate::fate::{Holds, Member, Release, Target};
use crate::manifest::{Event, Gitops, Object, Stream};
use crate::text::source::{InputError, Source};

/// One line of `helm list`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ReleaseRecord {
    pub name: String,
    pub namespace: String,
    pub revision: String,
    pub status: String,
}

impl ReleaseRecord {
    pub fn is_uninstalled(&self) -> bool {
        self.status == "uninstalled"
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.status.as_str(), "deployed" | "failed" | "superseded" | "uninstalled")
    }
}

/// A revision names an object.
#[derive(Debug, Clone)]
pub struct Mention {
    /// A place in [`Records::releases`].
    pub release: usize,
    pub is_current: bool,
    /// A workload, or a hook that has yet to run, that needs this Job.
    pub needed_by: Option<String>,
    pub are_pods_needed: bool,
    namespace: String,
    group: String,
}

#[derive(Debug, Default)]
pub struct Records {
    pub releases: Vec<ReleaseRecord>,
    /// The namespace and name of each release whose records exist but could not be read.
    pub unreadable: Vec<(String, String)>,
    pub covers_all_namespaces: bool,
    /// Where not all were, the one namespace whose records were read.
    pub covered_namespace: Option<String>,
    /// By kind and name.
    mentions: HashMap<(String, String), Vec<Mention>>,
    /// By kind, namespace and name: a hook that has yet to run and refers to that object.
    future_users: HashMap<(String, Option<String>, String), String>,
    /// By a release's name, every word of its current revision.
    current_words: HashMap<String, HashSet<String>>,
}

impl Records {
    pub fn add_revision(
        &mut self,
        release: usize,
        manifests: String,
        is_current: bool,
    ) -> Result<(), InputError> {
        let (source, target) = (Source::new(manifests), Target::default());
        let documents = Stream::read(&source)?;
        let objects = crate::manifest::objects(&documents.documents, Gitops::Off)
            .map_err(|fault| source.explain(fault))?;
        let ReleaseRecord { name, namespace: home, .. } = &self.releases[release];
        let mut holds = Holds::default();
        if is_current {
            let said: HashSet<_> = objects.iter().flat_map(|object| words(object.node)).collect();
            self.current_words
                .entry(name.clone())
                .or_default()
                .extend(said.into_iter().map(Into::into));
            holds = Holds::among(objects.clone(), |it| {
                it.is_long_lived() || it.events().any(is_to_come)
            });
        }
        // Only the current revision has workloads and hooks that may still wait.
        let current = is_current.then(|| Release::new(objects.clone(), &target));
        for (id, object) in objects.iter().enumerate() {
            let namespace = object.namespace.unwrap_or(home);
            if is_current && object.events().any(is_to_come) {
                let uses = references(object, Some(namespace)).into_iter().map(owned);
                self.future_users.extend(uses.map(|key| (key, format!("the hook {object}"))));
            }
            self.mentions.entry((object.kind.into(), object.name.into())).or_default().push(
                Mention {
                    release,
                    is_current,
                    needed_by: current.as_ref().and_then(|it| future_waiter(it.member(id))),
                    are_pods_needed: holds.pods_in_use.contains(&id),
                    namespace: namespace.into(),
                    group: object.group().into(),
                },
            );
        }
        Ok(())
    }

    pub fn future_user(&self, key: Key) -> Option<String> {
        self.future_users.get(&owned(key)).cloned()
    }

    pub fn current_revision_names(&self, release: &str, word: &str) -> bool {
        self.current_words.get(release).is_some_and(|words| words.contains(word))
    }

    pub fn mentions_of(&self, object: &Object) -> Vec<&Mention> {
        let mentions =
            self.mentions.get(&(object.kind.into(), object.name.into())).into_iter().flatten();
        // A few built-in kinds are served under two groups.
        let is_its_group = |group: &str| {
            group == object.group() || [group, object.group()].contains(&"extensions")
        };
        mentions
            .filter(|mention| {
                is_its_group(&mention.group)
                    && object.namespace.is_none_or(|name| name == mention.namespace)
            })
            .collect()
    }

    /// Whether we may read the records of `namespace`, or of all.
    pub fn covers(&self, namespace: Option<&str>) -> bool {
        self.covers_all_namespaces
            || namespace.is_some() && namespace == self.covered_namespace.as_deref()
    }

    /// Whether a release of this name in `namespace`, or in any, would be among `releases`.
    pub fn would_show(&self, name: &str, namespace: Option<&str>) -> bool {
        self.covers(namespace) && !self.unreadable.iter().any(|(_, unread)| unread == name)
    }
}

fn owned((kind, namespace, name): Key) -> (String, Option<String>, String) {
    (kind.into(), namespace.map(Into::into), name.into())
}

fn is_to_come(event: Event) -> bool {
    event.closing() != Event::PostInstall
}

/// A workload that would hang without the Job, or a hook at an event that does not make it anew.
fn future_waiter(job: Member) -> Option<String> {
    let is_remade =
        |event: Event| job.runs_on(event) || job.hook.is_none() && event.follows_apply();
    let will_need_it = |waiter: &Member| {
        waiter.is_long_lived()
            || waiter.events().any(|event| is_to_come(event) && !is_remade(event))
    };
    let waiter = job.waits().iter().map(|wait| job.release.member(wait.by)).find(will_need_it)?;
    Some(if waiter.hook.is_some() { format!("the hook {waiter}") } else { waiter.to_string() })
}
