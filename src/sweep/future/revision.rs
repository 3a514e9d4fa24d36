//! Reads one revision against the live cluster.

use std::collections::HashSet;

use super::{Dependent, Future, FutureWait, Mention, stem};
use crate::manifest::{self, Event, Gitops, Id, Index, Object, is_cluster_scoped};
use crate::sweep::Cause;
use crate::sweep::records::{History, Revision};
use crate::sweep::references::{references, words};
use crate::sweep::snapshot::View;
use crate::sweep::stay::placed;
use crate::{fate, yaml};

/// How a revision may come to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    Current { may_be_restored: bool },
    Rollback,
    Never,
}

pub struct RevisionReader<'r, 'a> {
    pub view: &'a View<'a>,
    /// Every name that matters in the live cluster. Other words need not be remembered.
    pub live_names: &'r HashSet<&'a str>,
    pub release: &'a History,
    pub revision: &'a Revision,
    pub prospect: Prospect,
}

impl<'a> RevisionReader<'_, 'a> {
    /// None if its record is unreadable.
    pub fn read(&self) -> Option<Future<'a>> {
        let mut future = Future::default();
        let documents = yaml::read(self.revision.manifests.as_ref()?).ok()?;
        let mut objects = manifest::objects(&documents, Gitops::Off).ok()?;
        for object in objects.iter_mut().filter(|object| !is_cluster_scoped(object.kind)) {
            object.namespace.get_or_insert(&self.release.namespace);
        }
        let is_current = matches!(self.prospect, Prospect::Current { .. });
        for object in &objects {
            for id in self.live_copies(object) {
                let is_reachable = self.prospect != Prospect::Never;
                let mention = Mention { release: self.release, is_current, is_reachable };
                future.mentions.entry(id).or_default().push(mention);
            }
            if object.is_job() && object.hook.is_some() {
                let key = (self.release.namespace.as_str(), stem(object.name).into());
                future.hook_stems.insert(key, vec![self.release]);
            }
        }
        if self.prospect != Prospect::Never {
            let said = self.names_said(&objects);
            let namer = || self.dependent(None);
            future.namers.extend(said.iter().map(|&word| ((&*self.release.name, word), namer())));
            self.add_users(&objects, &mut future);
            self.add_waits(objects, &said, &mut future);
        }
        Some(future)
    }

    fn live_copies(&self, recorded: &Object) -> Vec<Id> {
        let index = &self.view.index;
        let mut ids = match recorded.has_generated_name {
            true => index.jobs_between(recorded.name, ""),
            false => index.named(recorded.name, recorded.namespace).collect(),
        };
        ids.retain(|&id| {
            let live = self.view.object(id);
            let is_made_from_it = || {
                live.node.text_at(&["metadata", "generateName"]) == Some(recorded.name)
                    && live.namespace == recorded.namespace
            };
            // A few built-in kinds are served under two groups.
            let groups = [live.group(), recorded.group()];
            live.kind == recorded.kind
                && (groups[0] == groups[1] || groups.contains(&"extensions"))
                && (!recorded.has_generated_name || is_made_from_it())
        });
        ids
    }

    /// The events at which Helm may yet start a hook, or create a plain object again.
    fn starts_of(&self, object: &Object) -> Vec<Event> {
        let is_to_come = |event: &Event| match (event.closing(), self.prospect) {
            (Event::PostInstall, _) | (Event::PostUpgrade, Prospect::Rollback) => false,
            (Event::PostRollback, Prospect::Current { may_be_restored }) => {
                may_be_restored || object.hook.is_some()
            }
            _ => true,
        };
        match object.hook {
            Some(hook) => hook.events().filter(is_to_come).collect(),
            None => {
                [Event::PostUpgrade, Event::PostRollback].into_iter().filter(is_to_come).collect()
            }
        }
    }

    /// The live names that the revision says. Of an earlier one only that counts which a rollback
    /// brings back, with the hooks that it names in turn.
    fn names_said(&self, objects: &[Object]) -> HashSet<&'a str> {
        let (mut pending, mut dormant): (Vec<_>, Vec<_>) = objects
            .iter()
            .partition(|it| self.prospect != Prospect::Rollback || !self.starts_of(it).is_empty());
        let mut said = HashSet::new();
        while !pending.is_empty() {
            let spoken = pending.iter().flat_map(|object| words(object.node));
            said.extend(spoken.filter_map(|word| self.live_names.get(word)).copied());
            // A Job that has run needs nothing more.
            let is_woken = |hook: &&Object| said.contains(hook.name) && !hook.runs_once();
            (pending, dormant) = dormant.into_iter().partition(is_woken);
        }
        said
    }

    /// Those that may yet be started.
    fn workloads(&self, objects: &[Object]) -> Vec<Id> {
        let is_workload = |it: &Object| !it.pods().is_empty() && !self.starts_of(it).is_empty();
        (0..objects.len()).filter(|&id| is_workload(&objects[id])).collect()
    }

    fn add_users(&self, objects: &[Object], future: &mut Future<'a>) {
        for workload in self.workloads(objects).into_iter().map(|id| &objects[id]) {
            let live = |name| self.live_names.get(name).copied();
            for (kind, namespace, name) in references(workload, workload.namespace) {
                let (namespace, name) = (namespace.map(live), live(name));
                if let Some(name) = name.filter(|_| namespace != Some(None)) {
                    let key = (kind, namespace.flatten(), name);
                    future.users.entry(key).or_insert_with(|| self.dependent(Some(workload)));
                }
            }
        }
    }

    fn add_waits(&self, objects: Vec<Object>, said: &HashSet<&'a str>, future: &mut Future<'a>) {
        let (own, workloads) = (objects.len(), self.workloads(&objects));
        // A waiter may name a Job, or run a script, that another revision has left.
        let recorded: HashSet<_> = objects.iter().map(|it| (it.kind, it.name)).collect();
        let kinds =
            said.iter().flat_map(|&name| ["Job", "ConfigMap", "Secret"].map(|it| (it, name)));
        let left = kinds.filter(|key| !recorded.contains(key)).filter_map(|(kind, name)| {
            let find = |namespace| self.view.index.find(kind, name, namespace).next();
            find(Some(&self.release.namespace)).or_else(|| find(None).filter(|it| it.is_job()))
        });
        let index = Index::new(objects.into_iter().chain(left.cloned()).collect());
        for (id, reliance) in fate::reliances(&index, workloads) {
            let waiter = &index.objects[id];
            let awaited =
                reliance.selection.jobs_at_stake(&index).into_iter().filter(|&job| job < own);
            let made_anew =
                awaited.map(|job| &index.objects[job]).filter(|job| self.is_made_anew(job, waiter));
            future.waits.push(FutureWait {
                reliance,
                waiter: self.dependent(Some(waiter)),
                release: &self.release.name,
                made_anew: made_anew.flat_map(|job| self.live_copies(job)).collect(),
            });
        }
    }

    fn is_made_anew(&self, job: &Object, waiter: &Object) -> bool {
        let is_made_by = |start: Event| match job.hook {
            None => start.follows_apply(),
            // A plain waiter may keep Helm from ever getting to the hooks that follow it.
            Some(hook) => hook.events().any(|event| match event == start {
                true => waiter.hook.is_some() && job.hook_order() <= waiter.hook_order(),
                false => event.closing() == start,
            }),
        };
        !waiter.is_long_lived() && self.starts_of(waiter).into_iter().all(is_made_by)
    }

    fn dependent(&self, workload: Option<&Object>) -> Dependent {
        let revision = format!("revision {}", self.revision.number);
        let workload = workload.map(|it| match it.hook {
            Some(_) => format!("the hook {}", placed(it)),
            None if it.runs_once() => format!("{}, which Helm would create again,", placed(it)),
            None => placed(it),
        });
        match self.prospect {
            Prospect::Rollback => {
                let who = format!(
                    "after a rollback to {revision}, {}",
                    workload.unwrap_or("the release".into())
                );
                Dependent { who, cause: Cause::Rollback }
            }
            _ => Dependent {
                who: workload.unwrap_or("the current revision".into()),
                cause: Cause::InUse,
            },
        }
    }
}
