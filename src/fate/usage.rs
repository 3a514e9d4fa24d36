//! Who uses the objects that are not Jobs.

use std::collections::HashSet;

use foldhash::HashMap;

use super::timeline::Identity;
use super::{Member, Release};
use crate::effects::tokens;
use crate::manifest::{Binding, Hook, Id, Policy, may_share_namespace};
use crate::parallel;
use crate::yaml::{DocumentSpan, Node};

/// More users of one object tell nothing new, as long as each sort of user is among them.
const MAX_ALIKE: usize = 4;
/// Objects that one thread searches at a time.
const BATCH: usize = 128;

#[derive(Clone, Copy)]
struct Use<'a> {
    kind: &'a str,
    by: Id,
    span: DocumentSpan<'a>,
    /// The user's Pods start without the object.
    is_optional: bool,
}

#[derive(Default)]
pub struct Usage<'a> {
    /// By name: the workloads and bindings that refer to an object.
    uses: HashMap<&'a str, Vec<Use<'a>>>,
    lasting_workloads: Vec<Id>,
    hook_accounts: Vec<Id>,
}

impl<'a> Usage<'a> {
    fn of(release: &Release<'a>) -> Self {
        let read = |&user: &Member<'_, 'a>| {
            let references = user.pods().into_iter().flat_map(|pod| pod.references());
            let mut named: Vec<_> =
                references.map(|it| ((it.kind, it.name), it.node.span(), it.is_optional)).collect();
            let binding = Binding::of(user.object());
            named.extend(binding.map(|binding| (binding.role(), user.span(), true)));
            let sort = (
                user.namespace,
                user.runs_once(),
                user.events().fold(0_u16, |bits, event| bits | 1 << event as u16),
                binding.map(|_| user.id),
            );
            [(user.id, named, sort, user.is_lasting_workload())]
        };
        let users: Vec<_> = release.members().filter(|member| !member.is_skipped()).collect();
        let (mut usage, mut counts) = (Self::default(), HashMap::<_, usize>::default());
        for (id, named, sort, is_lasting) in parallel::flat_map_in_batches(&users, BATCH, read) {
            let user = release.member(id);
            for (key, span, is_optional) in named {
                if *counts.entry((key, sort)).and_modify(|it| *it += 1).or_default() < MAX_ALIKE {
                    let (kind, name) = key;
                    usage.uses.entry(name).or_default().push(Use {
                        kind,
                        by: user.id,
                        span,
                        is_optional,
                    });
                }
            }
            usage.lasting_workloads.extend(is_lasting.then_some(user.id));
            usage
                .hook_accounts
                .extend((user.kind == "ServiceAccount" && user.hook.is_some()).then_some(user.id));
        }
        usage
    }
}

impl<'a> Release<'a> {
    /// Works out on every core what the rules will ask for, since inside a rule one thread would.
    pub fn prepare_for_rules(&self) {
        self.usage();
    }

    fn usage(&self) -> &Usage<'a> {
        self.usage.get_or_init(|| Usage::of(self))
    }

    /// The hooks' names that stand, outside `metadata`, in what lives as long as the release.
    fn lastingly_named_hooks(&self) -> &HashSet<&'a str> {
        self.lastingly_named_hooks.get_or_init(|| {
            let hooks = self.members().filter(|member| member.hook.is_some());
            let names: foldhash::HashSet<_> = hooks.map(|hook| hook.name).collect();
            let lasts =
                |it: &Member| !it.is_skipped() && (it.hook.is_none() || it.is_lasting_workload());
            let lasting: Vec<_> = self.members().filter(lasts).map(|member| member.node).collect();
            let named = parallel::flat_map_in_batches(&lasting, BATCH, |node| {
                let fields = node.values_except(&["metadata"]).flat_map(Node::descendants);
                let words = fields.filter_map(Node::text).flat_map(tokens);
                words.filter_map(|(_, word)| names.get(word).copied())
            });
            named.collect()
        })
    }

    pub fn lasting_workloads(&self) -> impl Iterator<Item = Member<'_, 'a>> {
        self.usage().lasting_workloads.iter().map(|&id| self.member(id))
    }

    /// Whether one of its workloads or bindings names `object`, which may be of another revision.
    pub fn refers_to(&self, object: Identity) -> bool {
        self.uses_of(object).next().is_some()
    }

    /// Some of the workloads whose Pods do not start without it, and where they say so.
    pub fn dependents_of(
        &self,
        object: Identity,
    ) -> impl Iterator<Item = (Member<'_, 'a>, DocumentSpan<'a>)> {
        self.uses_of(object).filter(|it| !it.is_optional).map(|it| (self.member(it.by), it.span))
    }

    fn uses_of(&self, object: Identity) -> impl Iterator<Item = Use<'a>> {
        let by_kind = self.usage().uses.get(object.name).into_iter().flatten();
        let uses = by_kind.filter(move |it| it.kind == object.kind).copied();
        uses.filter(move |it| may_share_namespace(self.member(it.by).namespace, object.namespace))
    }

    pub fn unused_hook_accounts(&self) -> impl Iterator<Item = Member<'_, 'a>> {
        self.usage()
            .hook_accounts
            .iter()
            .map(|&id| self.member(id))
            .filter(|account| !account.is_used())
    }
}

impl<'r, 'a> Member<'r, 'a> {
    /// Whether it goes on starting Pods, as a hook or not.
    pub fn is_lasting_workload(self) -> bool {
        !self.runs_once() && !self.pods().is_empty()
    }

    fn uses(self) -> impl Iterator<Item = (Self, DocumentSpan<'a>)> {
        self.release.uses_of(self.identity()).map(move |it| (self.release.member(it.by), it.span))
    }

    fn is_used(self) -> bool {
        self.uses().next().is_some()
    }

    /// A long-lived workload that surely needs it, and where that says so.
    pub fn lasting_user(self) -> Option<(Self, DocumentSpan<'a>)> {
        let is_lasting = |user: Self| {
            user.is_lasting_workload()
                && !user.hook.is_some_and(|it| it.is_test() || it.has(Policy::Succeeded))
        };
        let workload_that = |fits: &dyn Fn(Self) -> bool| {
            let workload =
                self.release.lasting_workloads().find(|it| is_lasting(*it) && fits(*it))?;
            Some((workload, workload.span()))
        };
        match (self.kind, Binding::of(self.object())) {
            ("Service", _) => workload_that(&|it| self.selects(&it)),
            ("Namespace", _) => workload_that(&|it| it.namespace == Some(self.name)),
            ("Role" | "ClusterRole", _) => {
                self.uses().find_map(|(binding, _)| binding.lasting_user())
            }
            // The rights of an account that a hook shares may be meant for that hook alone.
            (_, Some(binding)) => binding
                .accounts()
                .filter_map(|(name, namespace)| {
                    self.release.find("ServiceAccount", name, namespace).next()
                })
                .filter(|account| account.uses().all(|(user, _)| user.hook.is_none()))
                .find_map(Self::lasting_user),
            _ => self.uses().find(|(user, _)| is_lasting(*user)),
        }
    }

    /// For a server, another long-lived workload that names its Service, and where.
    pub fn lasting_client(self) -> Option<(Self, DocumentSpan<'a>)> {
        let release = matches!(self.kind, "Deployment" | "StatefulSet").then_some(self.release)?;
        let services = release.members().filter(|it| it.kind == "Service" && it.selects(&self));
        let names: Vec<_> = services.map(|service| service.name).collect();
        let names_one = |node: &Node| {
            let mut words = node.text().into_iter().flat_map(tokens);
            words.any(|(_, word)| word.split('.').next().is_some_and(|it| names.contains(&it)))
        };
        let mut clients =
            release.lasting_workloads().filter(|it| it.hook.is_none() && !names.is_empty());
        clients.find_map(|client| {
            let mut values = client.containers().flat_map(|container| {
                let variables = container.node.items_at(&["env"]).filter_map(|it| it.get("value"));
                variables.chain(container.arguments())
            });
            Some((client, values.find(names_one)?.span()))
        })
    }

    /// Whether anything that outlasts this hook names it, in whatever way.
    pub fn may_have_lasting_user(self) -> bool {
        self.is_lasting_workload()
            || self.lasting_user().is_some()
            || self.release.lastingly_named_hooks().contains(self.name)
    }

    /// Whether it is a hook that provably serves only hooks which run with it, and then end.
    pub fn serves_only_its_event(self) -> bool {
        self.hook.is_some_and(|hook| self.serves_only(hook))
    }

    fn serves_only(self, hook: Hook) -> bool {
        let ends_in_time = |(user, _): (Self, _)| {
            user.runs_once() && user.hook.is_some_and(|it| it.runs_only_with(hook))
        };
        let is_aggregated = || {
            self.node
                .at(&["metadata", "labels"])
                .is_some_and(|it| it.entries().keys().any(|key| key.contains("aggregate-to")))
        };
        match (self.kind, Binding::of(self.object())) {
            (_, Some(binding)) => {
                let accounts = binding.accounts().filter_map(|(name, namespace)| {
                    self.release.find("ServiceAccount", name, namespace).next()
                });
                let served = accounts.filter(|account| account.serves_only(hook)).count();
                served > 0 && served == self.node.items_at(&["subjects"]).count()
            }
            ("Role" | "ClusterRole", _) => {
                self.is_used()
                    && !is_aggregated()
                    && self.uses().all(|(binding, _)| binding.serves_only(hook))
            }
            ("ServiceAccount", _) => self.is_used() && self.uses().all(ends_in_time),
            ("ConfigMap" | "Secret", _) => {
                self.is_used() && self.uses().all(ends_in_time) && !self.may_have_lasting_user()
            }
            _ => false,
        }
    }
}
