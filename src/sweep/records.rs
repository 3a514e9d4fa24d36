//! Helm's records: which releases there are, and what each revision holds.

use std::collections::HashMap;

use serde::Deserialize;

use super::references::{Key, references};
use crate::fate::{Member, Release, Target};
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::manifest::{Event, Object};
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
    /// A hook that has yet to run and needs this Job.
    pub needed_by: Option<String>,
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
    future_users: HashMap<(String, String, String), String>,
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
        let home = &self.releases[release].namespace;
        for object in Release::new(objects, &target).members() {
            let namespace = object.namespace.unwrap_or(home);
            if is_current && object.events().any(is_to_come) {
                let key = |(kind, _, name): Key| (kind.into(), namespace.into(), name.into());
                let uses = references(&object).into_iter().map(key);
                self.future_users.extend(uses.map(|key| (key, format!("the hook {object}"))));
            }
            self.mentions.entry((object.kind.into(), object.name.into())).or_default().push(
                Mention {
                    release,
                    is_current,
                    needed_by: waiting_hook(object).filter(|_| is_current),
                    namespace: namespace.into(),
                    group: object.group().into(),
                },
            );
        }
        Ok(())
    }

    pub fn future_user(&self, (kind, namespace, name): Key) -> Option<String> {
        self.future_users.get(&(kind.into(), namespace?.into(), name.into())).cloned()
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

    /// Whether a release of this name in `namespace`, or in any, would be among `releases`.
    pub fn would_show(&self, name: &str, namespace: Option<&str>) -> bool {
        let is_covered = self.covers_all_namespaces
            || namespace.is_some() && namespace == self.covered_namespace.as_deref();
        is_covered && !self.unreadable.iter().any(|(_, unread)| unread == name)
    }
}

fn is_to_come(event: Event) -> bool {
    event.closing() != Event::PostInstall
}

/// A hook that would fail without the Job, at an event that does not make the Job anew.
fn waiting_hook(job: Member) -> Option<String> {
    let is_remade =
        |event: Event| job.runs_on(event) || job.hook.is_none() && event.follows_apply();
    let will_need_it =
        |hook: &Member| hook.events().any(|event| is_to_come(event) && !is_remade(event));
    job.waits()
        .iter()
        .map(|wait| job.release.member(wait.by))
        .find(will_need_it)
        .map(|hook| hook.to_string())
}
