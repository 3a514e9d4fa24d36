//! Renders the edited chart, and requires that only what was meant has changed.

use std::collections::HashSet;

use super::snapshot::{Item, Snapshot};
use super::{FixError, Fixer, Task};
use crate::chart::Overlay;
use crate::finding::Change;
use crate::manifest::{TTL_KEY, Ttl};
use crate::text::difference::{self, Path};

/// A render, an object in it, and a field of that.
type Field = (usize, usize, Path);

/// Why an edit cannot be kept.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Refusal {
    #[error("with the edit, the chart no longer renders")]
    NoLongerRenders,
    #[error("the edit would change which objects the chart makes")]
    ChangesObjects,
    #[error("the edit would also change `{field}` of {object}")]
    ChangesField { field: String, object: String },
    #[error("the edit would bring the finding {0}")]
    BringsFinding(&'static str),
    #[error("its values or a helper overrule the edit")]
    HasNoEffect,
    #[error("values.yaml has no clear place for the edit")]
    NoPlaceInValues,
    #[error("its template has no clear place for the edit, so try its values or helpers")]
    NoPlaceInTemplate,
    #[error("a helper builds it")]
    BuiltByHelper,
    #[error("it belongs to a dependency{}", if *.has_key { "; `--as values` sets it through that chart's values" } else { "" })]
    InDependency { has_key: bool },
    #[error("no key of the values reaches it")]
    NoKey,
    #[error("{sign} at values.yaml:{line} shows that `{key}` is off on purpose")]
    OffOnPurpose { key: String, line: usize, sign: &'static str },
    #[error("{0}")]
    Unwritable(&'static str),
}

pub struct Trial<'t, 'c> {
    fixer: &'t Fixer<'t, 'c>,
    before: &'t [Snapshot<'c>],
    /// What differs between renders even with no edit: passwords, certificates and times.
    noise: HashSet<Field>,
}

impl<'t, 'c> Trial<'t, 'c> {
    pub fn new(fixer: &'t Fixer<'t, 'c>, before: &'t [Snapshot<'c>]) -> Self {
        Self { fixer, before, noise: HashSet::new() }
    }

    /// The renders with `overlay`, if that does each of the tasks and nothing else.
    pub fn run(
        &mut self,
        overlay: &Overlay,
        tasks: &[&Task],
    ) -> Result<Result<Vec<Snapshot<'c>>, Refusal>, FixError> {
        let Some(after) = self.fixer.retake(self.before, overlay)? else {
            return Ok(Err(Refusal::NoLongerRenders));
        };
        let Some(mut strays) = self.changes(&after) else {
            return Ok(Err(Refusal::ChangesObjects));
        };
        strays.retain(|field| !self.is_meant(field, &after));
        if !strays.iter().all(|field| self.noise.contains(field)) {
            // Made after the edited render, so that a clock which has ticked shows in both.
            let again = self.fixer.retake(self.before, &Overlay::default())?;
            self.noise.extend(again.and_then(|again| self.changes(&again)).into_iter().flatten());
        }
        let refusal = match strays.iter().find(|field| !self.noise.contains(field)) {
            Some((render, index, path)) => {
                let object = &self.before[*render].objects[*index];
                let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
                    .map(|it| it.as_str().unwrap_or_default());
                Some(Refusal::ChangesField {
                    field: path.join("."),
                    object: format!("{kind} `{name}`"),
                })
            }
            None if !tasks.iter().all(|task| self.is_done(task, &after)) => {
                Some(Refusal::HasNoEffect)
            }
            None => self
                .pairs(&after)
                .find_map(|(old, new)| new_problem(old, new))
                .map(Refusal::BringsFinding),
        };
        Ok(refusal.map_or(Ok(after), Err))
    }

    fn pairs<'s>(
        &'s self,
        after: &'s [Snapshot<'c>],
    ) -> impl Iterator<Item = (&'s Item<'c>, &'s Item<'c>)> {
        self.before.iter().zip(after).flat_map(|(old, new)| old.items.iter().zip(&new.items))
    }

    /// None if the objects are no longer the same ones.
    fn changes(&self, after: &[Snapshot]) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for (render, (old, new)) in self.before.iter().zip(after).enumerate() {
            (old.objects.len() == new.objects.len() && old.items.len() == new.items.len())
                .then_some(())?;
            for (index, (old, new)) in old.objects.iter().zip(&new.objects).enumerate() {
                let paths = difference::paths(old, new, &|_, _| false);
                fields.extend(paths.into_iter().map(|path| (render, index, path)));
            }
        }
        Some(fields)
    }

    fn is_meant(&self, (render, index, path): &Field, after: &[Snapshot]) -> bool {
        let mut pairs = self.before[*render].items.iter().zip(&after[*render].items);
        let Some((old, new)) = pairs.find(|(old, _)| old.index == *index) else { return false };
        // What one render wants of a template, another may get too.
        let twins =
            self.before.iter().flat_map(|it| &it.items).filter(|it| it.identity == old.identity);
        let mut wanted = twins.flat_map(|twin| &twin.wanted);
        let annotations = &after[*render].objects[*index]["metadata"]["annotations"];
        match &Vec::from_iter(path.iter().map(String::as_str))[..] {
            ["spec", TTL_KEY] if old.may_take_ttl && old.stated_ttl == Ttl::Absent => {
                matches!(new.stated_ttl, Ttl::Seconds(_))
            }
            [.., key] if key.eq_ignore_ascii_case(TTL_KEY) => {
                wanted.any(|it| !matches!(it, Change::SetDeletePolicy { .. }))
            }
            ["metadata", "annotations", key] => wanted.any(|change| match change {
                Change::SetDeletePolicy { annotation, value } => {
                    let stated = annotations[key].as_str().unwrap_or_default();
                    annotation == key && value.split(',').all(|word| stated.contains(word))
                }
                _ => false,
            }),
            _ => false,
        }
    }

    /// Whether some render now has the field that the task is about.
    pub fn is_done(&self, task: &Task, after: &[Snapshot]) -> bool {
        let field = |snapshot: &Snapshot, item: &Item| match &task.change {
            Change::SetDeletePolicy { annotation, .. } => {
                snapshot.objects[item.index]["metadata"]["annotations"][annotation].to_string()
            }
            _ => format!(
                "{:?} {}",
                item.stated_ttl,
                item.wanted.iter().any(|it| matches!(it, Change::RepairTtl { .. }))
            ),
        };
        self.before.iter().zip(after).any(|(before, after)| {
            let mut pairs =
                before.items.iter().zip(&after.items).filter(|(old, _)| task.is_for(old));
            pairs.any(|(old, new)| field(before, old) != field(after, new))
        })
    }
}

/// A milder finding may take the place of a graver one.
fn new_problem(old: &Item, new: &Item) -> Option<&'static str> {
    let is_known = |(rule, severity): &&(&str, _)| {
        old.problems.iter().any(|old| old.0 == *rule || old.1 > *severity)
    };
    new.problems.iter().find(|problem| !is_known(problem)).map(|(rule, _)| *rule)
}
