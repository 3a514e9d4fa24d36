//! Who names an object in passing, as in a URL or an argument, and not in a field that refers to it.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::{Member, Release};
use crate::effects::tokens;
use crate::manifest::Id;
use crate::parallel;
use crate::yaml::{DocumentSpan, Node};

/// Objects that one thread searches at a time.
const BATCH: usize = 128;

#[derive(Default)]
pub struct Mentions<'a> {
    /// The hooks' names that stand, outside `metadata`, in what lives as long as the release.
    hooks_named_by_lasting: OnceLock<HashSet<&'a str>>,
    /// By a Service's name, the first plain server that has it as a host, and where.
    clients: OnceLock<HashMap<&'a str, (Id, DocumentSpan<'a>)>>,
    /// By an object's name, the hook Jobs and Pods whose containers say it.
    naming_hooks: OnceLock<HashMap<&'a str, Vec<Id>>>,
}

impl<'a> Member<'_, 'a> {
    /// Whether anything that outlasts this hook names it, in whatever way.
    pub fn may_have_lasting_user(self) -> bool {
        let named = &self.release.memos.mentions.hooks_named_by_lasting;
        self.is_lasting_workload()
            || self.lasting_user().is_some()
            || named.get_or_init(|| hooks_named_by_lasting(self.release)).contains(self.name)
    }

    /// For a server, another long-lived workload that names its Service, and where.
    pub fn lasting_client(self) -> Option<(Self, DocumentSpan<'a>)> {
        let release = matches!(self.kind, "Deployment" | "StatefulSet").then_some(self.release)?;
        let clients = release.memos.mentions.clients.get_or_init(|| clients(release));
        let &(client, span) = self.services().find_map(|service| clients.get(service.name))?;
        Some((release.member(client), span))
    }

    /// Whether a hook Job names this hook or its Service, and starts before `hook-succeeded` would
    /// delete it. A DaemonSet that pulls images or checks the nodes is meant to go once such a Job
    /// has waited for it, and that Job may only share a ConfigMap with it.
    pub fn serves_a_later_hook(self) -> bool {
        let release = self.release;
        let naming = release.memos.mentions.naming_hooks.get_or_init(|| naming_hooks(release));
        let names = self.services().map(|service| service.name).chain([self.name]);
        let namers =
            names.filter_map(|name| naming.get(name)).flatten().map(|&id| release.member(id));
        let config_maps =
            self.needs().filter(|need| self.kind == "DaemonSet" && need.kind == "ConfigMap");
        let sharers = config_maps.flat_map(|map| release.dependents_of(map)).map(|(user, _)| user);
        let jobs = namers.chain(sharers.filter(|user| user.hook.is_some() && user.runs_once()));
        jobs.flat_map(Member::all_times).any(|time| self.lasts_through(time))
    }
}

fn words<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    node.descendants().filter_map(Node::text).flat_map(tokens).map(|(_, word)| word)
}

fn hooks_named_by_lasting<'a>(release: &Release<'a>) -> HashSet<&'a str> {
    let hooks = release.members().filter(|member| member.hook.is_some());
    let names: HashSet<_> = hooks.map(|hook| hook.name).collect();
    let lasts = |member: &Member| {
        !member.is_skipped() && (member.hook.is_none() || member.is_lasting_workload())
    };
    let lasting: Vec<_> = release.members().filter(lasts).map(|member| member.node).collect();
    let named = parallel::flat_map_in_batches(&lasting, BATCH, |node| {
        let said = node.values_except(&["metadata"]).flat_map(words);
        said.filter_map(|word| names.get(word).copied())
    });
    named.collect()
}

fn clients<'a>(release: &Release<'a>) -> HashMap<&'a str, (Id, DocumentSpan<'a>)> {
    let mut clients = HashMap::default();
    for client in release.lasting_workloads().filter(|workload| workload.hook.is_none()) {
        let values = client.containers().flat_map(|container| {
            let variables = container.node.items_at(&["env"]);
            variables.filter_map(|variable| variable.get("value")).chain(container.arguments())
        });
        for value in values {
            for host in words(value).filter_map(|word| word.split('.').next()) {
                clients.entry(host).or_insert((client.id, value.span()));
            }
        }
    }
    clients
}

fn naming_hooks<'a>(release: &Release<'a>) -> HashMap<&'a str, Vec<Id>> {
    let mut naming = HashMap::<_, Vec<_>>::default();
    for hook in release.members().filter(|member| member.hook.is_some() && member.runs_once()) {
        for word in hook.containers().flat_map(|container| words(container.node)) {
            naming.entry(word).or_default().push(hook.id);
        }
    }
    naming
}
