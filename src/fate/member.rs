//! What a release means for one of its objects.

use std::ops::Deref;

use super::{Release, Target};
use crate::effects::dealings::Dealings;
use crate::effects::{Effects, Removal, RerunHazard};
use crate::manifest::version::TtlSupport;
use crate::manifest::{Event, Id, Object, Policy, Ttl, is_cluster_scoped};

/// An object together with its release.
#[derive(Clone, Copy)]
pub struct Member<'r, 'a> {
    pub release: &'r Release<'a>,
    pub id: Id,
}

impl<'a> Deref for Member<'_, 'a> {
    type Target = Object<'a>;

    fn deref(&self) -> &Object<'a> {
        self.object()
    }
}

impl std::fmt::Display for Member<'_, '_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.object().fmt(formatter)
    }
}

impl<'r, 'a> Member<'r, 'a> {
    pub fn object(self) -> &'r Object<'a> {
        &self.release.index.objects[self.id]
    }

    pub fn target(self) -> &'a Target {
        self.release.target
    }

    /// The namespace that it goes into, if that is known.
    pub fn home(self) -> Option<&'a str> {
        self.namespace.or(self
            .target()
            .namespace
            .as_deref()
            .filter(|_| !is_cluster_scoped(self.kind)))
    }

    /// Whether the ConfigMap or Secret has that entry.
    pub fn has_key(self, key: &str) -> bool {
        self.release.index.data(self.id).contains_key(key)
    }

    /// Its TTL, if the target cluster keeps the field.
    pub fn working_ttl(self) -> Option<u32> {
        match (self.ttl(), self.target().version.ttl_support()) {
            (Ttl::Seconds(seconds), TtlSupport::Optional | TtlSupport::Guaranteed) => Some(seconds),
            _ => None,
        }
    }

    /// Whether a GitOps controller would create it again once it is deleted.
    pub fn is_recreated_by_controller(self) -> bool {
        self.target().gitops.recreates(&self, self.release.is_kustomized())
    }

    /// What its own containers do, whatever else the release holds.
    pub fn effects(self) -> &'r Effects<'a> {
        &self.release.links.effects[self.id]
    }

    /// Whether it is a hook that does more than wait, read, print and delete.
    pub fn is_busy_hook(self) -> bool {
        self.hook.is_some() && self.effects().has_other_effects
    }

    /// For a Job or Pod, what it makes, calls for and connects to.
    pub fn dealings(self) -> Option<&'r Dealings<'a>> {
        Some(&self.effects().dealings).filter(|dealings| !dealings.is_empty() && self.runs_once())
    }

    /// The TTL that suits the Job: its annotation's, or else the settings'.
    pub fn suitable_ttl(self) -> u32 {
        self.wanted_ttl().unwrap_or_else(|| match self.hook {
            Some(hook) => self.target().ttl_for_hook(hook, self.has_changing_name()),
            None => self.target().default_ttl(),
        })
    }

    /// The annotation or the flag that decides [`Self::suitable_ttl`].
    pub fn source_of_ttl(self) -> &'static str {
        let stays_only_if_failed = self.hook.is_some_and(|hook| hook.has(Policy::Succeeded));
        if self.wanted_ttl().is_some() {
            "`jobsweep/ttl`"
        } else if stays_only_if_failed && self.target().failed_ttl.is_some() {
            "`--failed-ttl`"
        } else {
            "`--ttl`"
        }
    }

    /// Whether it is a hook that no upgrade, rollback, test or uninstall runs.
    pub fn runs_only_at_install(self) -> bool {
        self.hook.is_some() && self.events().all(|event| event.closing() == Event::PostInstall)
    }

    /// Why it must not be deleted and so run again, unless its author has asked for a TTL.
    pub fn rerun_hazard(self) -> Option<&'r RerunHazard<'a>> {
        let reruns_anyway = self.is_always_renamed() || self.wanted_ttl().is_some();
        self.effects().rerun_hazard.as_ref().filter(|_| !reruns_anyway)
    }

    /// What it deletes, whether or not this revision has it.
    pub fn removals(self) -> &'r [Removal<'a>] {
        &self.effects().removals
    }
}
