//! What has to be known before an edit is advised, and the release as that edit would leave it.

use super::timeline::Identity;
use super::{Member, Release};
use crate::effects::Poller;
use crate::manifest::{HELM_HOOK, Hook, Id, Ttl, may_hold_data};

/// Nothing is lost with a Secret of these types, as its content can be issued again.
const REISSUABLE_SECRETS: &[&str] =
    &["kubernetes.io/tls", "kubernetes.io/dockerconfigjson", "kubernetes.io/service-account-token"];
/// Each late hook is compared with each of them, which more would make quadratic.
const MAX_POLLERS: usize = 32;

impl<'a> Release<'a> {
    /// Judges the object from now on as if it had that hook and TTL. Only the hook's delete policy
    /// may differ, since who waits for whom was worked out from its events.
    pub fn suppose(&mut self, id: Id, (hook, ttl): (Option<Hook>, Ttl)) {
        let object = &mut self.index.objects[id];
        (object.hook, object.stated_ttl) = (hook, ttl);
        self.memos.unseen_rights = Default::default();
    }

    /// Whether its annotations show that Argo CD deploys it, where the user has not said what does.
    pub(super) fn is_written_for_argo_cd(&self) -> bool {
        let has_annotation = || self.members().any(|object| object.steers_argo_cd());
        let is_unstated = self.target.infers_argo_cd && !self.target.is_gitops();
        is_unstated && *self.memos.steers_argo_cd.get_or_init(has_annotation)
    }

    /// Some of the workloads that have an init container which polls for something.
    pub fn pollers(&self) -> &[Poller<'a>] {
        self.memos.pollers.get_or_init(|| {
            let ids = self.lasting_workloads().map(|workload| workload.id);
            ids.filter_map(|id| Poller::of(&self.index, id, &self.links.digests))
                .take(MAX_POLLERS)
                .collect()
        })
    }
}

impl Member<'_, '_> {
    /// Whether the next upgrade creates this same Job again once it is gone.
    pub fn runs_again_once_deleted(self) -> bool {
        self.hook.is_none() && !self.has_changing_name() && !self.facts().is_install_only
    }

    /// Whether the hook is one to Helm too, and under any values.
    pub fn is_hook_for_everyone(self) -> bool {
        self.annotation(HELM_HOOK.annotation).is_some() && !self.facts().may_be_plain
    }

    /// Whether a workload waits for the Job, needs what it makes, or polls for something that it may.
    pub fn may_delay_a_workload(self) -> bool {
        let mut users =
            self.made().flat_map(|made| self.release.dependents_of(Identity::of_made(made)));
        self.waits().iter().any(|wait| self.release.member(wait.by).hook.is_none())
            || users.any(|(user, _)| user.hook.is_none())
            || !self.release.pollers().is_empty()
    }

    /// Whether it holds data that may outlive the release, or a key to such data.
    pub fn may_hold_lasting_data(self) -> bool {
        let is_reissuable =
            || self.node.text_at(&["type"]).is_some_and(|sort| REISSUABLE_SECRETS.contains(&sort));
        let is_only_a_copy = || self.serves_only_its_event() && !self.facts().is_generated;
        match self.kind {
            _ if self.hook.is_some_and(Hook::is_test) => false,
            "Secret" => !is_reissuable() && !is_only_a_copy(),
            kind => may_hold_data(kind),
        }
    }
}
