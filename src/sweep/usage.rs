//! What the live workloads of a cluster wait for, use and name.

use std::collections::{HashMap, HashSet};

use super::references::{ANY_KIND, Key, references, words};
use super::{Records, View};
use crate::fate::{Holds, Waiter};
use crate::manifest::{Binding, Id, Object, built_in_kind, resource_of};

pub struct Usage<'a> {
    objects: &'a [Object<'a>],
    records: &'a Records,
    holds: Holds,
    /// By the owner's UID.
    owned: HashMap<&'a str, Vec<&'a Object<'a>>>,
    users: HashMap<Key<'a>, &'a Object<'a>>,
    /// By namespace and word, something live that says it.
    namers: HashMap<(Option<&'a str>, &'a str), &'a Object<'a>>,
}

impl<'a> Usage<'a> {
    pub fn new(view: &'a View<'a>, records: &'a Records) -> Self {
        let objects = &view.objects[..];
        let mut owned = HashMap::<_, Vec<_>>::new();
        for object in objects {
            object
                .owner_uids()
                .chain(account_of_token(object))
                .for_each(|uid| owned.entry(uid).or_default().push(object));
        }
        let holds = Holds::among(objects.to_vec(), |object| object.is_running());
        Self { objects, records, holds, owned, users: users(objects), namers: namers(objects) }
    }

    /// What Kubernetes would delete with it.
    pub fn owned_by(&self, owner: &Object) -> impl Iterator<Item = &'a Object<'a>> + use<'_, 'a> {
        self.owned.get(owner.uid()).into_iter().flatten().copied()
    }

    pub fn naming(&self, namespace: Option<&'a str>, name: &'a str) -> Option<&'a Object<'a>> {
        self.namers.get(&(namespace, name)).copied()
    }

    pub fn waiter_of(&self, job: Id) -> Option<Waiter> {
        let live = self.holds.waiters.get(&job).map(|&by| self.objects[by].to_string());
        let recorded = || {
            let mentions = self.records.mentions_of(&self.objects[job]);
            mentions.into_iter().find_map(|it| it.needed_by.as_ref().map(ToString::to_string))
        };
        live.or_else(recorded).map(|who| Waiter { who, is_certain: true })
    }

    pub fn is_unsafe_to_rerun(&self, job: Id) -> bool {
        self.holds.unsafe_to_rerun.contains(&job)
    }

    pub fn are_pods_in_use(&self, job: Id) -> bool {
        self.holds.pods_in_use.contains(&job)
            || self.records.mentions_of(&self.objects[job]).iter().any(|it| it.are_pods_needed)
    }

    pub fn reason_to_keep(&self, object: &'a Object<'a>) -> Option<String> {
        // Pods and Jobs that have ended are meant to go with their owners.
        if let Some(dependent) = self.owned_by(object).find(|it| !it.has_ended()) {
            return Some(format!("it owns {dependent}, which would go with it"));
        }
        let user = match object.kind {
            _ if object.is_job() => None,
            _ if object.is_webhook() => {
                return calls_url(object).then(|| "it calls a URL, which may still answer".into());
            }
            "RoleBinding" | "ClusterRoleBinding" if binds_people(Binding(object)) => {
                return Some("it grants rights to a user or a group".into());
            }
            "RoleBinding" | "ClusterRoleBinding" => Binding(object)
                .accounts()
                .find_map(|(name, namespace)| self.user(("ServiceAccount", namespace, name))),
            "Role" | "ClusterRole" => {
                return is_aggregated(object).then(|| "other roles aggregate it".into());
            }
            "ServiceAccount" | "ConfigMap" => {
                self.user((object.kind, object.namespace, object.name))
            }
            _ if !object.pods().is_empty() => self.client_of(object),
            _ => self.user((ANY_KIND, None, object.name)).or_else(|| {
                let selected = self.objects.iter().find(|it| object.selects(it) && it.is_running());
                selected.map(ToString::to_string)
            }),
        };
        user.map(|user| format!("{user} uses it"))
    }

    fn user(&self, key: Key<'a>) -> Option<String> {
        self.users.get(&key).map(ToString::to_string).or_else(|| self.records.future_user(key))
    }

    /// Another workload that names a Service in front of this one.
    fn client_of(&self, server: &Object<'a>) -> Option<String> {
        let services = self.objects.iter().filter(|it| it.kind == "Service" && it.selects(server));
        let mut clients = services.filter_map(|it| self.users.get(&(ANY_KIND, None, it.name)));
        clients.find(|client| client.uid() != server.uid()).map(ToString::to_string)
    }
}

fn users<'a>(objects: &'a [Object<'a>]) -> HashMap<Key<'a>, &'a Object<'a>> {
    let is_live = |object: &&Object| object.is_running() || object.kind == "PersistentVolumeClaim";
    let mut workloads: Vec<_> = objects.iter().filter(is_live).collect();
    // One user is kept for each key, and the one that is surest to stay says the most.
    workloads.sort_by_key(|workload| workload.hook.is_some() || workload.has_owner());
    let mut users = HashMap::new();
    for workload in workloads {
        // A workload names itself in passing, which must not keep it alive.
        let is_other = |(kind, _, name): &Key| *kind != ANY_KIND || *name != workload.name;
        for key in references(workload, workload.namespace).into_iter().filter(is_other) {
            users.entry(key).or_insert(workload);
        }
    }
    users
}

/// A custom resource counts as a workload, since its operator may start one at any time.
fn namers<'a>(objects: &'a [Object<'a>]) -> HashMap<(Option<&'a str>, &'a str), &'a Object<'a>> {
    let namespaces: HashSet<_> = objects.iter().filter_map(|it| it.namespace).collect();
    let is_custom =
        |it: &Object| it.group().contains('.') && built_in_kind(&resource_of(it.kind)).is_none();
    let mut namers = HashMap::new();
    for object in objects.iter().filter(|it| it.is_running() || is_custom(it)) {
        let parts = [object.node.get("spec"), object.node.at(&["metadata", "annotations"])];
        let said: HashSet<_> = parts.into_iter().flatten().flat_map(words).collect();
        let reached = said.intersection(&namespaces).copied().chain(object.namespace);
        for namespace in reached {
            said.iter()
                .for_each(|word| _ = namers.entry((Some(namespace), *word)).or_insert(object));
        }
    }
    namers
}

/// The account that takes this token Secret with it. Those that Kubernetes made itself, before
/// 1.24, do not count.
fn account_of_token<'a>(secret: &Object<'a>) -> Option<&'a str> {
    let account = secret.annotation_text("kubernetes.io/service-account.name")?;
    let ending = secret.name.strip_prefix(account).and_then(|it| it.strip_prefix("-token-"));
    let is_automatic =
        ending.is_some_and(|it| it.len() == 5 && !it.contains(['a', 'e', 'i', 'o', 'u']));
    secret.annotation_text("kubernetes.io/service-account.uid").filter(|_| !is_automatic)
}

fn calls_url(webhook: &Object) -> bool {
    webhook.node.items_at(&["webhooks"]).any(|hook| hook.at(&["clientConfig", "url"]).is_some())
}

fn binds_people(binding: Binding) -> bool {
    binding.0.node.items_at(&["subjects"]).count() > binding.accounts().count()
}

fn is_aggregated(role: &Object) -> bool {
    let labels = role.node.at(&["metadata", "labels"]);
    labels.is_some_and(|labels| labels.entries().keys().any(|key| key.contains("aggregate-to")))
}
