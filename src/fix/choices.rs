//! The ways to make one change, in the order that a chart's maintainer would prefer them.

use super::trial::Refusal;
use super::{Fixer, Task};
use crate::chart::{Assignment, Section, Template};
use crate::finding::Change;
use crate::fix::edit::{Edit, Editor, TtlValue, VALUES_FILE, why_off_on_purpose};
use crate::manifest::{TTL_KEY, Ttl};

impl<'c> Fixer<'_, 'c> {
    /// Through keys that the chart and its dependencies already have.
    pub(super) fn value_choices(&self, task: &Task<'_, 'c>) -> Result<Vec<Edit<'c>>, Refusal> {
        let choices: Vec<_> = self.own_values(task).into_iter().map(Edit::Values).collect();
        if choices.is_empty() { Err(Refusal::NoKey) } else { Ok(choices) }
    }

    fn own_values(&self, task: &Task<'_, 'c>) -> Vec<Vec<Assignment>> {
        let section = task.item.section.iter();
        section
            .flat_map(|it| it.values_for(&task.change, task.item.least_ttl, self.chart()))
            .collect()
    }

    /// In the chart's own files.
    pub(super) fn chart_choices(&self, task: &Task<'_, 'c>) -> Result<Vec<Edit<'c>>, Refusal> {
        let own_values = self.own_values(task);
        let section = task
            .item
            .helper
            .as_ref()
            .or(task.item.section.as_ref())
            .ok_or(Refusal::BuiltByHelper)?;
        if section.file.is_vendored {
            return Err(Refusal::InDependency { has_key: !own_values.is_empty() });
        }
        let literal = match (self.why_unwritable)(&section.file.name) {
            Some(reason) => return Err(Refusal::Unwritable(reason)),
            None => self.template_edit(task, section),
        };
        let values =
            String::from_utf8_lossy(self.chart().files.get(VALUES_FILE).map_or(&[], Vec::as_slice));
        let off_on_purpose =
            own_values.first().into_iter().flatten().find_map(|Assignment { path, .. }| {
                let (line, sign) = why_off_on_purpose(&values, path)?;
                Some(Refusal::OffOnPurpose { key: path.join("."), line, sign })
            });
        // A map of annotations is the users' place, so a chart's own policy goes beside its hook.
        let is_default = |choice: &Vec<Assignment>| {
            let is_new_annotation = |it: &Assignment| {
                it.path.last().is_some_and(|key| key.contains('/')) && literal.is_some()
            };
            !choice.iter().any(is_new_annotation) && (self.why_unwritable)(VALUES_FILE).is_none()
        };
        let defaults: Vec<_> =
            own_values.iter().filter(|it| is_default(it)).cloned().map(Edit::Values).collect();
        match (off_on_purpose, literal) {
            (Some(refusal), None) => Err(refusal),
            (Some(_), Some(literal)) => Ok(vec![literal]),
            (None, None) if defaults.is_empty() && section.region.is_none() => {
                Err(Refusal::BuiltByHelper)
            }
            (None, None) if defaults.is_empty() => Err(Refusal::NoPlaceInTemplate),
            (None, literal) => Ok(literal.into_iter().chain(defaults).collect()),
        }
    }

    fn template_edit(
        &self,
        Task { item, change, stated_policy }: &Task,
        section: &Section<'c>,
    ) -> Option<Edit<'c>> {
        let editor = Editor {
            template: Template::new(&section.file.text),
            region: section.region.as_ref()?,
        };
        let mut reads = None;
        let splices = match (change, item.stated_ttl) {
            (Change::SetTtl { seconds }, Ttl::Seconds(old)) => editor.raise_ttl(old, *seconds)?,
            // A second key would be a duplicate whenever the chart's own is switched on.
            (Change::SetTtl { .. }, _) if section.may_write(TTL_KEY, self.chart()) => return None,
            (Change::SetTtl { seconds }, _) => {
                let value = TtlValue::new(self.chart(), self.analysis.target.default_ttl());
                reads = (*seconds == value.seconds && (self.why_unwritable)(VALUES_FILE).is_none())
                    .then(|| value.clone());
                editor.add_to_spec(&if reads.is_some() {
                    value.template_lines()
                } else {
                    value.literal_lines(*seconds)
                })?
            }
            (Change::RepairTtl { seconds }, _) => editor.repair_ttl(*seconds)?,
            (Change::SetDeletePolicy { annotation, value }, _) => {
                editor.set_policy(annotation, stated_policy.as_deref(), value)?
            }
        };
        Some(Edit::Template { file: section.file, splices, reads })
    }
}
