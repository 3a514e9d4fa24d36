//! What a chart's text proves about its hooks, for when it cannot be rendered again.

use std::collections::HashSet;

use super::{Chart, SourceFile, is_data};

/// The end of `helm.sh/hook`, in case a template pieces the annotation together.
const HOOK: &str = "/hook";
/// The ways in which a template writes out keys, or whole objects, that come from values or files.
const PASSES_DATA_ON: &[&str] =
    &["Yaml", "Json", "tpl", "range", "indent", ".Files", "annotations: {{", "\n{{ .", "\n{{ $"];

impl Chart {
    /// `values` is the text of those from outside the chart, if it is known. `rendered` names the
    /// templates that made a plain object.
    pub fn may_have_hooks(&self, values: Option<&str>, rendered: &HashSet<&str>) -> bool {
        !self.possible_hook_templates(values, rendered).is_empty()
    }

    /// A cheap test, for whether it is worth rendering the hooks only to report on them.
    pub fn may_have_hook_jobs(&self) -> bool {
        self.files.values().any(|content| holds_hook(content))
            && self.templates().any(|file| file.text.contains("Job"))
    }

    /// Whether an upgrade may have other hooks than the install.
    pub fn may_have_hooks_of_upgrades(&self, values: Option<&str>) -> bool {
        let templates = self.possible_hook_templates(values, &HashSet::new());
        let of_values = self.sensitivity_of_values(values.unwrap_or_default());
        let sensitivity =
            self.sensitivity_of(templates.iter().map(|file| file.text.as_str()).collect());
        let sensitivity = sensitivity.or(of_values);
        !templates.is_empty() && (sensitivity.operation || sensitivity.revision)
    }

    fn possible_hook_templates(
        &self,
        values: Option<&str>,
        rendered: &HashSet<&str>,
    ) -> Vec<&SourceFile> {
        let data_may_hold_hook = values.is_none_or(|text| text.contains(HOOK))
            || self.files.iter().any(|(name, content)| is_data(name) && holds_hook(content));
        let may_make_hook = |file: &&SourceFile| {
            let own = file.text.trim_start().trim_start_matches("---");
            let mut texts = self.helpers().within_reach_of(&[own]);
            texts.push(own);
            let says = |word: &str| texts.iter().any(|text| text.contains(word));
            let made_one_plain_object = rendered.contains(file.origin.as_str()) && !says("---");
            let takes_data =
                || own.starts_with("{{ ") || PASSES_DATA_ON.iter().any(|word| says(word));
            says(HOOK) || data_may_hold_hook && !made_one_plain_object && takes_data()
        };
        self.templates.values().filter(|file| file.makes_objects()).filter(may_make_hook).collect()
    }
}

fn holds_hook(content: &[u8]) -> bool {
    memchr::memmem::find(content, HOOK.as_bytes()).is_some()
}
