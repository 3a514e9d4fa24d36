//! What the workloads of a cluster use and name.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::future::{Dependent, Future};
use super::references::{ANY_KIND, Key, references, words};
use super::snapshot::View;
use super::{Cause, Stay};
use crate::manifest::{Binding, Index, Object, built_in_kind, resource_of};

/// By namespace and word, something live that says it.
type Namers<'a> = HashMap<(&'a str, &'a str), &'a Object<'a>>;

pub struct Usage<'a> {
    index: &'a Index<'a>,
    future: &'a Future<'a>,
    /// By the owner's UID.
    owned: HashMap<&'a str, Vec<&'a Object<'a>>>,
    // Jobs need neither of these.
    users: OnceCell<HashMap<Key<'a>, &'a Object<'a>>>,
    namers: OnceCell<Namers<'a>>,
}

impl<'a> Usage<'a> {
    pub fn new(view: &'a View<'a>, future: &'a Future<'a>) -> Self {
        let mut owned = HashMap::<_, Vec<_>>::new();
        for object in view.objects() {
            for uid in object.owner_uids().chain(account_of_token(object)) {
                owned.entry(uid).or_default().push(object);
            }
        }
        Self { index: &view.index, future, owned, users: OnceCell::new(), namers: OnceCell::new() }
    }

    /// What Kubernetes would delete with it.
    pub fn owned_by(&self, owner: &Object) -> impl Iterator<Item = &'a Object<'a>> + use<'_, 'a> {
        self.owned.get(owner.uid()).into_iter().flatten().copied()
    }

    pub fn naming(&self, namespace: Option<&'a str>, name: &'a str) -> Option<&'a Object<'a>> {
        self.namers.get_or_init(|| namers(&self.index.objects)).get(&(namespace?, name)).copied()
    }

    pub fn check(&self, object: &'a Object<'a>) -> Result<(), Stay> {
        // Pods and Jobs that have ended are meant to go with their owners.
        if let Some(dependent) = self.owned_by(object).find(|it| !it.has_ended()) {
            return Cause::InUse.because(format!("it owns {dependent}, which would go with it"));
        }
        let user = match object.kind {
            _ if object.has_ended() => None,
            _ if calls_url(object) => {
                return Cause::InUse.because("it calls a URL, which may still answer");
            }
            _ if object.is_webhook() => None,
            "RoleBinding" | "ClusterRoleBinding" if binds_people(Binding(object)) => {
                return Cause::InUse.because("it grants rights to a user or a group");
            }
            "RoleBinding" | "ClusterRoleBinding" => Binding(object)
                .accounts()
                .find_map(|(name, namespace)| self.user(("ServiceAccount", namespace, name))),
            "Role" | "ClusterRole" if is_aggregated(object) => {
                return Cause::InUse.because("other roles aggregate it");
            }
            "Role" | "ClusterRole" => None,
            "ServiceAccount" => self.user(("ServiceAccount", object.namespace, object.name)),
            "ConfigMap" => self.user(("ConfigMap", object.namespace, object.name)),
            _ if !object.pods().is_empty() => self.client_of(object).map(live),
            _ => self.user((ANY_KIND, None, object.name)).or_else(|| {
                let mut objects = self.index.objects.iter();
                objects.find(|it| object.selects(it) && it.is_running()).map(live)
            }),
        };
        user.map_or(Ok(()), |Dependent { who, cause }| cause.because(format!("{who} uses it")))
    }

    fn live_user(&self, key: Key<'a>) -> Option<&'a Object<'a>> {
        self.users.get_or_init(|| users(&self.index.objects)).get(&key).copied()
    }

    fn user(&self, key: Key<'a>) -> Option<Dependent> {
        self.live_user(key).map(live).or_else(|| self.future.user(key).cloned())
    }

    /// Another workload that names a Service in front of this one.
    fn client_of(&self, server: &Object<'a>) -> Option<&'a Object<'a>> {
        let objects = self.index.objects.iter();
        let services = objects.filter(|it| it.kind == "Service" && it.selects(server));
        let mut clients = services.filter_map(|it| self.live_user((ANY_KIND, None, it.name)));
        clients.find(|client| client.uid() != server.uid())
    }
}

fn live(user: &Object) -> Dependent {
    Dependent { who: user.to_string(), cause: Cause::InUse }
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
fn namers<'a>(objects: &'a [Object<'a>]) -> Namers<'a> {
    let namespaces: HashSet<_> = objects.iter().filter_map(|it| it.namespace).collect();
    let is_custom =
        |it: &Object| it.group().contains('.') && built_in_kind(&resource_of(it.kind)).is_none();
    let mut namers = HashMap::new();
    for object in objects.iter().filter(|it| it.is_running() || is_custom(it)) {
        let parts = [object.node.get("spec"), object.node.at(&["metadata", "annotations"])];
        let said: HashSet<_> = parts.into_iter().flatten().flat_map(words).collect();
        for namespace in said.intersection(&namespaces).copied().chain(object.namespace) {
            for word in &said {
                namers.entry((namespace, *word)).or_insert(object);
            }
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
