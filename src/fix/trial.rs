//! Renders the edited chart, and requires that only what was meant has changed.

use std::collections::HashSet;

use super::{Edit, Job, Snapshot, State};
use crate::chart::Files;
use crate::manifest::{Policy, TTL_KEY};
use crate::text::difference::{self, Path};

/// Renders the chart in every way with these files replaced, or gives Helm's message.
pub type Render<'r, 'c> = &'r dyn Fn(&Files) -> Result<Vec<Snapshot<'c>>, String>;

/// A render, an object in it, and a field of that.
type Field = (usize, usize, Path);

pub struct Trial<'t, 'c> {
    before: &'t [Snapshot<'c>],
    render: Render<'t, 'c>,
    /// What differs between renders even with no edit: passwords, certificates and times.
    noise: HashSet<Field>,
}

impl<'t, 'c> Trial<'t, 'c> {
    pub fn new(before: &'t [Snapshot<'c>], render: Render<'t, 'c>) -> Self {
        Self { before, render, noise: HashSet::new() }
    }

    /// The renders after `edits`, or why those cannot be kept.
    pub fn run(&mut self, edits: &[Edit]) -> Result<Vec<Snapshot<'c>>, String> {
        let after = (self.render)(&Edit::files(edits))
            .map_err(|_| "with the edit, the chart no longer renders")?;
        let mut strays = self.changes(&after)?;
        strays.retain(|field| !self.is_meant(field, &after));
        if !strays.iter().all(|field| self.noise.contains(field)) {
            // Made after the edited render, so that a clock which has ticked shows in both.
            let again = (self.render)(&Files::new())?;
            self.noise.extend(self.changes(&again)?);
        }
        if let Some((render, index, path)) = strays.iter().find(|field| !self.noise.contains(field))
        {
            let object = &self.before[*render].objects[*index];
            let (kind, name) = (object["kind"].as_str(), object["metadata"]["name"].as_str());
            return Err(format!(
                "the edit would also change `{}` of {} `{}`",
                path.join("."),
                kind.unwrap_or_default(),
                name.unwrap_or_default()
            ));
        }
        match edits.iter().all(|edit| self.repairs_a_job(edit, &after)) {
            true => Ok(after),
            false => Err("its values or a helper overrule the edit".into()),
        }
    }

    fn changes(&self, after: &[Snapshot]) -> Result<Vec<Field>, String> {
        let mut fields = Vec::new();
        for (render, (old, new)) in self.before.iter().zip(after).enumerate() {
            if old.objects.len() != new.objects.len() || old.jobs.len() != new.jobs.len() {
                return Err("the edit would change which objects the chart makes".into());
            }
            for (index, (old, new)) in old.objects.iter().zip(&new.objects).enumerate() {
                fields.extend(
                    difference::paths(old, new, &|_, _| false)
                        .into_iter()
                        .map(|path| (render, index, path)),
                );
            }
        }
        Ok(fields)
    }

    fn is_meant(&self, (render, index, path): &Field, after: &[Snapshot]) -> bool {
        let mut pairs = self.before[*render].jobs.iter().zip(&after[*render].jobs);
        let may_change = |job: &Job| matches!(job.state, State::Lingers | State::Sound);
        let Some((old, new)) = pairs.find(|(old, _)| old.index == *index && may_change(old)) else {
            return false;
        };
        match (
            path.iter().map(String::as_str).collect::<Vec<_>>().as_slice(),
            old.hook.zip(new.hook),
        ) {
            (["spec", TTL_KEY], _) => old
                .wanted_ttl
                .is_some_and(|ttl| after[*render].objects[*index]["spec"][TTL_KEY] == ttl),
            (["metadata", "annotations", key], Some((old, new)))
                if *key == old.policy_vocabulary().annotation =>
            {
                new.has(Policy::Succeeded)
                    && new.has(Policy::BeforeCreation)
                    && new.has(Policy::Failed) == old.has(Policy::Failed)
            }
            _ => false,
        }
    }

    fn repairs_a_job(&self, edit: &Edit, after: &[Snapshot]) -> bool {
        let mut pairs =
            self.before.iter().zip(after).flat_map(|(old, new)| old.jobs.iter().zip(&new.jobs));
        pairs.any(|(old, new)| {
            old.is_made_by(&edit.file.name, &edit.region)
                && old.state == State::Lingers
                && new.state == State::Sound
        })
    }
}
