//! What the values can change about a Job: whether it is a hook, its policy, and whether it renders.

use super::actions::{Block, blocks_at};
use super::{Chart, Section, Template};
use crate::manifest::{HELM_HOOK, Object};

/// A library's helper may build the Job, and call another for its annotations.
const MAX_HELPER_DEPTH: usize = 2;
/// The functions that can choose another `dict`, or take a key out of one.
const DROPS_KEYS: [&str; 4] = ["ternary ", "omit ", "unset ", "pick "];

impl Chart {
    /// Whether the Job is a hook only by some condition, or by a value.
    pub fn may_make_plain(&self, job: &Object) -> bool {
        let section = self.section_of_hook_job(job);
        section.is_some_and(|section| !self.always_states_hook(section.text(), MAX_HELPER_DEPTH))
    }

    /// Whether other values can give the hook Job another delete policy.
    pub fn may_replace_policy(&self, job: &Object) -> bool {
        let Some(section) = self.section_of_hook_job(job) else { return false };
        let varies = |text: &str| {
            let template = Template::new(text);
            let around_object = blocks_around_object(&template);
            let mut lines = lines_saying(&template, &["hook-delete-policy"]);
            lines.any(|line| {
                template.line(line).contains("{{") || blocks_on(&template, line) != around_object
            })
        };
        !section.maps_copied_into("annotations", self).is_empty()
            || self.with_helpers(section.text()).any(varies)
    }

    /// What has to hold for the Job to render.
    pub fn conditions_to_render(&self, job: &Object) -> Vec<String> {
        let section = job.is_job().then(|| self.section_of(job.node.document)).flatten();
        let Some(Section { file, region }) = section else { return Vec::new() };
        let end_of_kind = region.map(|region| file.template().span(region.kind_line).end);
        let blocks = end_of_kind.map(|offset| file.blocks_at(&file.text, offset));
        let written = blocks.into_iter().flatten().map(|block| worded(&file.values_prefix, block));
        file.switches.iter().map(|path| path.join(".")).chain(written).collect()
    }

    /// What may have to hold for the hook Job to run at its events, and to delete what it does.
    pub fn conditions_to_delete(&self, job: &Object) -> Vec<String> {
        let Some(section) = self.section_of_hook_job(job) else { return Vec::new() };
        let mut conditions = self.conditions_to_render(job);
        let call = if section.region.is_none() { "include" } else { "delete" };
        for text in self.with_helpers(section.text()) {
            let template = Template::new(text);
            for line in lines_saying(&template, &["delete", "kind:", call, HELM_HOOK.annotation]) {
                let blocks = blocks_on(&template, line).into_iter();
                conditions.extend(blocks.map(|block| worded(&section.file.values_prefix, block)));
                let events = template.value(line, HELM_HOOK.annotation);
                conditions.extend(events.filter(|events| events.contains("{{")).map(Into::into));
            }
        }
        conditions
    }

    fn section_of_hook_job(&self, job: &Object) -> Option<Section<'_>> {
        (job.is_job() && job.hook.is_some()).then(|| self.section_of(job.node.document))?
    }

    /// Whether `text`, or a helper that it calls, states the hook wherever it makes its object.
    fn always_states_hook(&self, text: &str, helper_depth: usize) -> bool {
        // Most helpers have nothing to do with hooks, and need not be taken apart.
        if !self.with_helpers(text).any(|text| text.contains(HELM_HOOK.annotation)) {
            return false;
        }
        let template = Template::new(text);
        let around_object = blocks_around_object(&template);
        let is_unconditional = |line: &usize| blocks_on(&template, *line) == around_object;
        let may_drop_keys = |code: &str| DROPS_KEYS.iter().any(|function| code.contains(function));
        // A `dict` that goes into a variable counts only where that is printed.
        let is_printed = |code: &str| {
            let Some((before, _)) = code.split_once(":=") else { return true };
            let variable = before.split_whitespace().last().unwrap_or_default();
            lines_saying(&template, &[variable])
                .any(|line| !template.line(line).contains(":=") && is_unconditional(&line))
        };
        let states_hook = |line: &usize| {
            let code = template.line(*line);
            let is_in_dict = code.contains(&format!("\"{}\" \"", HELM_HOOK.annotation));
            let is_in_helper = |body| self.always_states_hook(body, helper_depth - 1);
            template.value(*line, HELM_HOOK.annotation).is_some()
                || is_in_dict && !may_drop_keys(text) && is_printed(code)
                || helper_depth > 0
                    && !may_drop_keys(code)
                    && self.helpers_called_by(code).into_iter().any(is_in_helper)
        };
        (0..template.line_count()).filter(states_hook).any(|line| is_unconditional(&line))
    }
}

fn lines_saying(template: &Template, words: &[&str]) -> std::vec::IntoIter<usize> {
    let says_one = |line: &usize| words.iter().any(|word| template.line(*line).contains(word));
    Vec::from_iter((0..template.line_count()).filter(says_one)).into_iter()
}

/// The blocks that are open at the end of the line. A `define` counts too, since its caller may be
/// under any condition.
fn blocks_on<'t>(template: &Template<'t>, line: usize) -> Vec<Block<'t>> {
    blocks_at(template.text, template.span(line).end)
}

fn blocks_around_object<'t>(template: &Template<'t>) -> Vec<Block<'t>> {
    let kind_line = (0..template.line_count()).find(|&line| template.value(line, "kind").is_some());
    kind_line.map(|line| blocks_on(template, line)).unwrap_or_default()
}

/// The same words for the same condition on the same chart's values.
fn worded(values_prefix: &[String], block: Block) -> String {
    let side = if block.is_else { "else" } else { block.keyword };
    format!("{}: {side} {}", values_prefix.join("."), block.expression)
}
