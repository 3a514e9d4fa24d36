//! What a chart's output may depend on, so that a render which cannot differ is not made.
//! In doubt, it depends on everything.

use super::actions::{actions, split_keyword, step};
use super::{Chart, SourceFile, Template};
use crate::manifest::Object;

/// Functions whose result differs from one run to the next.
const CHANCE: &[&str] = &[
    "rand", "uuidv4", "shuffle", "genPrivateKey", "genCA", "genS", "htpasswd", "bcrypt",
    "encryptAES",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sensitivity {
    /// An install against an upgrade.
    pub operation: bool,
    pub version: bool,
    pub revision: bool,
    pub time_or_chance: bool,
}

impl Sensitivity {
    pub fn of(text: &str) -> Self {
        let mut found = Self::default();
        for (offset, code) in actions(text) {
            let dumps = |name: &str| {
                ["toYaml ", "toJson ", "range "]
                    .iter()
                    .any(|it| code.contains(&format!("{it}{name}")))
            };
            let dumps_all = dumps("$ ")
                || dumps("$)")
                || code.ends_with("toYaml $")
                || code.ends_with("toJson $");
            let whole = |name: &str| {
                dumps_all
                    || code.split(name).skip(1).any(|rest| !rest.starts_with('.'))
                        && !code.contains("dict")
            };
            let names_operation = code.contains("IsUpgrade") || code.contains("IsInstall");
            found.operation |=
                names_operation && !only_refuses(&text[offset..]) || whole(".Release");
            found.version |= code.contains("KubeVersion") || whole(".Capabilities");
            found.revision |= code.contains("Release.Revision");
            let mut words =
                code.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '$');
            found.time_or_chance |=
                words.any(|word| word == "now" || CHANCE.iter().any(|it| word.starts_with(it)));
        }
        found
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            operation: self.operation || other.operation,
            version: self.version || other.version,
            revision: self.revision || other.revision,
            time_or_chance: self.time_or_chance || other.time_or_chance,
        }
    }
}

/// Whether `text` starts with an `if` block that does nothing but fail the render. Charts do that
/// when an upgrade cannot look its passwords up, which says nothing about their Jobs.
fn only_refuses(text: &str) -> bool {
    let (mut open, mut position, mut fails) = (Vec::new(), 0, false);
    for (offset, code) in actions(text) {
        let is_silent = code.starts_with('$') && code.contains(":=")
            || matches!(split_keyword(code).0, "if" | "end");
        fails |= code.contains("fail");
        if !text[position..offset].trim().is_empty() || !is_silent && !code.contains("fail") {
            return false;
        }
        step(&mut open, code);
        if open.is_empty() {
            return fails && offset > 0;
        }
        position = offset + text[offset..].find("}}").unwrap_or_default() + 2;
    }
    false
}

impl Chart {
    pub fn sensitivity(&self) -> Sensitivity {
        let made = self.templates.values().filter(|file| file.makes_objects());
        self.sensitivity_of(made.map(|file| file.text.as_str()).collect())
    }

    /// What the object's name may depend on.
    pub fn name_sensitivity(&self, object: &Object) -> Sensitivity {
        let Some(file) = self.template_of(object.node.document) else { return self.sensitivity() };
        let template = Template::new(&file.text);
        let name =
            template.region_of(object.node.document).and_then(|region| template.name_in(&region));
        // A variable may have been set anywhere in the file.
        let is_whole = |name: &&str| {
            !name.replace("$.", "").replace("$ ", "").contains('$') && !name.contains("{{ . ")
        };
        self.sensitivity_of(vec![name.filter(is_whole).unwrap_or(&file.text)])
    }

    fn sensitivity_of<'c>(&'c self, mut texts: Vec<&'c str>) -> Sensitivity {
        let (helpers, _) = self.helpers().reached_from(texts.iter().copied());
        // `tpl` runs values and the chart's other files as templates.
        if texts.iter().chain(&helpers).any(|text| text.contains("tpl")) {
            let is_data = |name: &str| {
                !name.contains("templates/") && !name.ends_with(".md") && !name.starts_with("ci/")
            };
            let others = self.files.iter().filter(|(name, _)| is_data(name));
            texts.extend(others.filter_map(|(_, content)| str::from_utf8(content).ok()));
        }
        match self.helpers().reached_from(texts.iter().copied()) {
            (_, true) => texts.extend(self.helpers().all()),
            (helpers, false) => texts.extend(helpers),
        }
        texts.into_iter().map(Sensitivity::of).fold(Sensitivity::default(), Sensitivity::or)
    }

    /// For values from outside the chart, which `tpl` may run.
    pub fn sensitivity_of_values(&self, values: &str) -> Sensitivity {
        if values.contains("{{") {
            self.sensitivity_of(vec![values])
        } else {
            Sensitivity::default()
        }
    }
}

impl SourceFile {
    pub fn is_partial(&self) -> bool {
        self.name.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
    }

    pub fn makes_objects(&self) -> bool {
        !self.is_partial() && !self.name.ends_with("NOTES.txt")
    }
}

#[cfg(test)]
mod tests {
    use super::Sensitivity;

    #[test]
    fn only_what_can_change_an_object_counts() {
        let tells = |text| Sensitivity::of(text).operation;
        assert!(
            tells("{{ if .Release.IsUpgrade }}a: b{{ end }}") && tells("{{ toYaml .Release }}")
        );
        assert!(tells("{{ $up := .Release.IsUpgrade }}{{ fail \"x\" }}"));
        assert!(!tells("{{ if .Release.IsUpgrade }} {{ fail \"x\" }} {{ end }}a: b"));
        assert!(!tells("{{ .Release.Name }} {{/* .Release.IsUpgrade */}}"));
    }
}
