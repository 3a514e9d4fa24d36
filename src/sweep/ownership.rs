//! Which release an object belongs to, and on what evidence.

use std::collections::{HashMap, HashSet};

use super::{Records, Scope, View};
use crate::manifest::{Binding, Object};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// In a live release's current revision.
    Current,
    Earlier,
    /// Its release is uninstalled.
    Gone,
    /// Only its label names a live release.
    Unrecorded,
    /// The records that would tell could not be read.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Ownership<'a> {
    pub release: &'a str,
    /// The release's namespace, if that is known.
    pub namespace: Option<&'a str>,
    pub standing: Standing,
}

pub struct Owners<'a> {
    records: &'a Records,
    scope: &'a Scope,
    /// For each instance label, the namespaces that its hook objects are in or point at.
    homes: HashMap<&'a str, HashSet<&'a str>>,
}

impl<'a> Owners<'a> {
    pub fn new(view: &'a View, records: &'a Records, scope: &'a Scope) -> Self {
        let mut homes = HashMap::<_, HashSet<_>>::new();
        for object in view.objects.iter().filter(|object| object.hook.is_some()) {
            object.instance().into_iter().for_each(|instance| {
                homes.entry(instance).or_default().extend(namespaces_of(object))
            });
        }
        Self { records, scope, homes }
    }

    /// None without evidence, or outside the scope.
    pub fn of(&self, object: &'a Object) -> Option<Ownership<'a>> {
        let ownership = self.by_records(object).or_else(|| self.by_marks(object))?;
        let is_wanted = self.scope.release.as_ref().is_none_or(|name| name == ownership.release);
        (is_wanted && self.is_in_namespace(object, ownership)).then_some(ownership)
    }

    fn by_records(&self, object: &'a Object) -> Option<Ownership<'a>> {
        // A name alone proves nothing: somebody may have made their own Job under it since.
        let is_helms = object.hook.is_some() || owning_release(object).is_some();
        let is_labelled = |name: &str| object.instance() == Some(name);
        let mentions = self.records.mentions_of(object).into_iter().filter(|_| is_helms);
        let mention = mentions.max_by_key(|mention| {
            (mention.is_current, is_labelled(&self.records.releases[mention.release].name))
        })?;
        let release = &self.records.releases[mention.release];
        let claimed_by = owning_release(object).map(|(name, _)| name);
        let standing = match mention.is_current {
            true => Standing::Current,
            false if claimed_by.is_some_and(|name| name != release.name) => return None,
            false if release.is_uninstalled() => Standing::Gone,
            false => Standing::Earlier,
        };
        Some(Ownership { release: &release.name, namespace: Some(&release.namespace), standing })
    }

    fn by_marks(&self, object: &'a Object) -> Option<Ownership<'a>> {
        let owner = owning_release(object);
        let (release, namespace) =
            owner.or_else(|| Some((object.hook.and(object.instance())?, object.namespace)))?;
        let mut namesakes = self
            .records
            .releases
            .iter()
            .filter(|record| record.name == release && !record.is_uninstalled());
        let live = namesakes
            .find(|record| namespace.is_none_or(|namespace| record.namespace == namespace));
        let standing = match live {
            _ if !self.records.would_show(release, namespace) => Standing::Unknown,
            Some(_) if owner.is_some() => Standing::Earlier,
            Some(_) => Standing::Unrecorded,
            None => Standing::Gone,
        };
        Some(Ownership { release, namespace, standing })
    }

    /// A release's cluster-scoped objects go with its namespace, which after uninstall only its
    /// other leftovers reveal.
    fn is_in_namespace(&self, object: &Object, ownership: Ownership) -> bool {
        let Some(wanted) = self.scope.namespace.as_deref().filter(|_| object.namespace.is_none())
        else {
            return true;
        };
        let own: HashSet<_> = ownership
            .namespace
            .map_or_else(|| namespaces_of(object).collect(), |namespace| [namespace].into());
        match [Some(&own), self.homes.get(ownership.release)]
            .into_iter()
            .flatten()
            .find(|hints| !hints.is_empty())
        {
            Some(hints) => hints.contains(wanted),
            None => self.scope.release.is_some(),
        }
    }
}

/// The name and namespace that Helm stamps on what it applies.
pub fn owning_release<'a>(object: &Object<'a>) -> Option<(&'a str, Option<&'a str>)> {
    Some((
        object.annotation_text("meta.helm.sh/release-name")?,
        object.annotation_text("meta.helm.sh/release-namespace"),
    ))
}

fn namespaces_of<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> {
    let services = object.called_services().filter_map(|service| service.text_at(&["namespace"]));
    let accounts = Binding::of(object)
        .into_iter()
        .flat_map(Binding::accounts)
        .filter_map(|(_, namespace)| namespace);
    object.namespace.into_iter().chain(services).chain(accounts)
}
