//! What the live workloads of a cluster wait for and use.

use std::collections::{HashMap, HashSet};

use super::references::{ANY_KIND, Key, references};
use super::{Records, View};
use crate::fate::needed_jobs;
use crate::manifest::{Binding, Object, Pod};
use crate::yaml::Node;

pub struct Usage<'u, 'a> {
    objects: &'u [Object<'a>],
    records: &'u Records,
    /// For each owner's UID, something that Kubernetes would delete with it.
    dependents: HashMap<&'a str, &'u Object<'a>>,
    /// For each Job that is waited for, a waiter.
    waiters: HashMap<usize, usize>,
    users: HashMap<Key<'a>, &'u Object<'a>>,
    bindings: HashMap<Key<'a>, Vec<usize>>,
    services: HashSet<(Option<&'a str>, &'a str)>,
}

impl<'u, 'a> Usage<'u, 'a> {
    pub fn new(view: &'u View<'a>, records: &'u Records) -> Self {
        let objects = &view.objects[..];
        let mut users = HashMap::new();
        let is_live =
            |object: &&Object| object.is_running() || object.kind == "PersistentVolumeClaim";
        let mut workloads: Vec<_> = objects.iter().filter(is_live).collect();
        // One user is kept for each key, and the one that is surest to stay says the most.
        workloads.sort_by_key(|workload| workload.hook.is_some() || workload.has_owner());
        for workload in workloads {
            // A workload names itself in passing, which must not keep it alive.
            let references = references(workload)
                .into_iter()
                .filter(|(kind, _, name)| *kind != ANY_KIND || *name != workload.name);
            references.for_each(|key| _ = users.entry(key).or_insert(workload));
        }
        let mut bindings = HashMap::<_, Vec<_>>::new();
        for (id, binding) in
            objects.iter().enumerate().filter_map(|(id, object)| Some((id, Binding::of(object)?)))
        {
            let (kind, name) = binding.role();
            bindings
                .entry((kind, binding.0.namespace.filter(|_| kind == "Role"), name))
                .or_default()
                .push(id);
        }
        let services = objects
            .iter()
            .filter(|object| object.kind == "Service")
            .map(|service| (service.namespace, service.name))
            .collect();
        Self {
            objects,
            records,
            dependents: dependents(objects),
            waiters: needed_jobs(objects.to_vec(), |object| object.is_running()),
            users,
            bindings,
            services,
        }
    }

    pub fn reason_to_keep(&self, id: usize) -> Option<String> {
        let object = &self.objects[id];
        if let Some(dependent) = self.dependents.get(object.uid()) {
            return Some(format!("it owns {dependent}, which would go with it"));
        }
        let user = match object.kind {
            _ if object.is_job() => {
                let waiter = self.waiters.get(&id);
                return waiter.map(|&by| format!("{} waits for it", self.objects[by]));
            }
            _ if object.is_webhook() => return self.reason_to_keep_webhook(object),
            "RoleBinding" | "ClusterRoleBinding" => {
                return self.reason_to_keep_binding(Binding(object));
            }
            "Role" | "ClusterRole" => {
                return is_aggregated(object).then(|| "other roles aggregate it".into());
            }
            "ServiceAccount" | "ConfigMap" => {
                self.user((object.kind, object.namespace, object.name))
            }
            _ if !object.pods().is_empty() => self.client_of(object),
            _ => (self.user((ANY_KIND, None, object.name)))
                .or_else(|| self.selected_by(object).map(ToString::to_string)),
        };
        user.map(|user| format!("{user} uses it"))
    }

    fn user(&self, key: Key) -> Option<String> {
        self.users.get(&key).map(ToString::to_string).or_else(|| self.records.future_user(key))
    }

    /// Another workload that names a Service in front of this one.
    fn client_of(&self, server: &Object<'a>) -> Option<String> {
        let services = self.objects.iter().filter(|it| it.kind == "Service" && selects(it, server));
        let mut clients = services.filter_map(|it| self.users.get(&(ANY_KIND, None, it.name)));
        clients.find(|client| client.uid() != server.uid()).map(ToString::to_string)
    }

    /// A binding of this role that is not among those `going`.
    pub fn lasting_binding_of(&self, role: usize, going: &HashSet<usize>) -> Option<&Object<'a>> {
        let role = &self.objects[role];
        let bindings = self.bindings.get(&(role.kind, role.namespace, role.name))?;
        bindings.iter().find(|id| !going.contains(id)).map(|&id| &self.objects[id])
    }

    fn reason_to_keep_webhook(&self, webhook: &Object<'a>) -> Option<String> {
        let mut services = webhook.called_services().filter_map(|service| {
            Some((service.text_at(&["namespace"]), service.text_at(&["name"])?))
        });
        if let Some((_, name)) = services.find(|service| self.services.contains(service)) {
            return Some(format!("its Service `{name}` still exists"));
        }
        let calls_url = webhook
            .node
            .items_at(&["webhooks"])
            .any(|hook| hook.at(&["clientConfig", "url"]).is_some());
        calls_url.then(|| "it calls a URL, which may still answer".into())
    }

    fn reason_to_keep_binding(&self, binding: Binding<'_, 'a>) -> Option<String> {
        if let Some(user) = binding
            .accounts()
            .find_map(|(name, namespace)| self.user(("ServiceAccount", namespace, name)))
        {
            return Some(format!("{user} uses it"));
        }
        let binds_others =
            binding.0.node.items_at(&["subjects"]).count() > binding.accounts().count();
        binds_others.then(|| "it grants rights to a user or a group".into())
    }

    fn selected_by(&self, object: &Object<'a>) -> Option<&'u Object<'a>> {
        self.objects.iter().find(|workload| selects(object, workload) && workload.is_running())
    }
}

/// Whether a Service, a policy or a budget applies to the workload's Pods.
fn selects(object: &Object, workload: &Object) -> bool {
    let selector = || object.spec("selector").or_else(|| object.spec("podSelector"));
    let Some(selector) = (workload.namespace == object.namespace).then(selector).flatten() else {
        return false;
    };
    let labels =
        if object.kind == "Service" { Some(selector) } else { selector.get("matchLabels") };
    let labels = labels.map(Node::entries).unwrap_or_default();
    let is_match =
        |pod: &Pod| labels.iter().all(|(key, (_, value))| pod.label(key) == value.text());
    workload.pods().iter().any(is_match)
}

/// Pods and Jobs that have ended are meant to go with their owners.
fn dependents<'u, 'a>(objects: &'u [Object<'a>]) -> HashMap<&'a str, &'u Object<'a>> {
    let has_ended = |it: &Object| matches!(it.kind, "Job" | "Pod") && !it.is_running();
    let owners = |object: &'u Object<'a>| {
        let references = object.node.items_at(&["metadata", "ownerReferences"]);
        references.filter_map(move |owner| Some((owner.text_at(&["uid"])?, object)))
    };
    objects.iter().filter(|object| !has_ended(object)).flat_map(owners).collect()
}

fn is_aggregated(role: &Object) -> bool {
    role.node
        .at(&["metadata", "labels"])
        .is_some_and(|labels| labels.entries().keys().any(|key| key.contains("aggregate-to")))
}
