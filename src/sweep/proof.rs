//! The few kinds of leftover that can be proven dead. Everything else is for a person to decide.

use super::ownership::{Ownership, Standing};
use super::{Judge, Stay};
use crate::manifest::{Binding, Object};

/// What a live release may lose of its earlier hooks. These are only ever reached by name.
const REACHED_BY_NAME: &[&str] = &["ConfigMap", "Role", "RoleBinding", "ServiceAccount"];

impl<'a> Judge<'a> {
    pub(super) fn prove(&self, object: &Object<'a>, ownership: Ownership<'a>) -> Result<(), Stay> {
        let doubt = match ownership.standing {
            // Whether its Services are gone is for `ties` to say.
            _ if object.is_webhook() => {
                object.called_services().next().is_none().then(|| "it calls no Service".into())
            }
            Standing::Gone => self.sign_of_life(object, ownership),
            _ if object.progress().is_some() => None,
            _ if REACHED_BY_NAME.contains(&object.kind) => self.mention_of(object, ownership),
            _ => Some("the release is live, and may still rely on it".into()),
        };
        doubt.map_or(Ok(()), |doubt| Err(Stay::Undecided(doubt)))
    }

    fn sign_of_life(
        &self,
        object: &Object,
        Ownership { release, .. }: Ownership<'a>,
    ) -> Option<String> {
        let mut live = self.records.releases.iter().filter(|it| !it.is_uninstalled());
        if let Some(namesake) = live.find(|record| record.name == release) {
            return Some(format!("namespace `{}` has a release of that name", namesake.namespace));
        }
        // A plain Job would otherwise keep itself alive.
        let sign =
            if object.hook.is_some() { self.life.any(release) } else { self.life.lasting(release) };
        sign.map(|sign| format!("{sign} suggests that the release is alive"))
    }

    fn mention_of(&self, object: &Object<'a>, ownership: Ownership) -> Option<String> {
        let subjects = Binding::of(object).into_iter().flat_map(Binding::accounts);
        let mut names = [object.name].into_iter().chain(subjects.map(|(name, _)| name));
        names.find_map(|name| match self.records.current_revision_names(ownership.release, name) {
            true => Some(format!("the current revision names `{name}`")),
            false => {
                self.usage.naming(object.namespace, name).map(|by| format!("{by} names `{name}`"))
            }
        })
    }
}
