//! What a chart's output may depend on, so that a render which cannot differ is not made.
//! In doubt, it depends on everything.

use super::actions::{Block, Term, actions, split_keyword, step};
use super::{Chart, SourceFile, clock, is_template};
use crate::manifest::Object;

/// Functions whose result differs from one run to the next.
const CHANCE: &[&str] = &[
    "rand", "uuidv4", "shuffle", "genPrivateKey", "genCA", "genS", "htpasswd", "bcrypt",
    "encryptAES",
];

/// What takes one of two ways.
const CHOOSERS: &[&str] = &["if", "with", "default", "coalesce", "ternary", "or", "dig"];
/// What can write out, or go through, every field of an object.
const DUMPERS: &[&str] = &["toYaml", "toJson", "toPrettyJson", "toRawJson", "range"];
/// What can take a field by a name that is only known when it runs.
const PICKERS: &[&str] = &["dig", "get", "index", "pick", "pluck"];
/// What can change a dictionary for the rest of the chart.
const MUTATORS: &[&str] = &[
    "set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite", "include", "tpl",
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
        let (mut found, mut open) = (Self::default(), Vec::new());
        for (offset, code) in actions(text) {
            let dot_is_root = open.iter().all(|block: &Block| block.keyword == "if");
            let whole = |object| dumps_root(code, dot_is_root) || takes_whole(code, object);
            let names_operation = code.contains("IsUpgrade") || code.contains("IsInstall");
            found.operation |=
                names_operation && !only_refuses(&text[offset..]) || whole("Release");
            found.version |= code.contains("KubeVersion") || whole("Capabilities");
            found.revision |= code.contains("Release.Revision");
            found.time_or_chance |= words(code).any(|word| {
                clock::is_read_by(word) || CHANCE.iter().any(|function| word.starts_with(function))
            });
            step(&mut open, code);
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

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '$' | '_'))
}

fn uses_any(code: &str, functions: &[&str]) -> bool {
    words(code).any(|word| functions.contains(&word))
}

/// As in `toYaml $`.
fn dumps_root(code: &str, dot_is_root: bool) -> bool {
    let is_dump = |term: &&Term| match term {
        Term::Call(terms) if DUMPERS.iter().any(|dumper| term.calls(dumper)) => {
            terms.last() == Some(&Term::Word("$"))
                || dot_is_root && terms.last() == Some(&Term::Word("."))
        }
        _ => false,
    };
    uses_any(code, DUMPERS) && Term::parse(code).all().iter().any(is_dump)
}

/// Whether the action uses a built-in object, such as `Release`, without naming one field of it.
fn takes_whole(code: &str, object: &str) -> bool {
    let is_whole = |word: &str| word.rsplit('.').next() == Some(object);
    // A helper that is handed the object names the fields that it reads.
    let only_hands_it_on =
        || uses_any(code, &["dict"]) && !uses_any(code, DUMPERS) && !uses_any(code, PICKERS);
    code.contains(object) && words(code).any(is_whole) && !only_hands_it_on()
}

/// Whether `text` starts with an `if` block that does nothing but fail the render. Charts do that
/// when an upgrade cannot look its passwords up, which says nothing about their Jobs.
fn only_refuses(text: &str) -> bool {
    let (mut open, mut locals, mut position, mut fails) = (Vec::new(), Vec::new(), 0, false);
    for (offset, code) in actions(text) {
        let is_failure = Term::parse(code).calls("fail");
        let is_silent = match Vec::from_iter(code.split_whitespace().take(2))[..] {
            [variable, ":="] => {
                locals.push(variable);
                true
            }
            [variable, "="] => locals.contains(&variable),
            _ => matches!(split_keyword(code).0, "if" | "end"),
        };
        let is_harmless = is_failure || is_silent && !uses_any(code, MUTATORS);
        if !is_harmless || !text[position..offset].trim().is_empty() {
            return false;
        }
        fails |= is_failure;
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

    /// Whether the object's template looks its content up in the cluster, or makes that up.
    pub fn generates(&self, object: &Object) -> bool {
        let generates =
            |text: &str| text.contains("lookup ") || Sensitivity::of(text).time_or_chance;
        // A variable may have been set anywhere in the file.
        self.template_of(object.node.document).is_some_and(|file| {
            *file.generates_content.get_or_init(|| self.with_helpers(&file.text).any(generates))
        })
    }

    /// Whether the object's template, or a helper that it calls, reads from the cluster.
    pub fn has_lookup(&self, object: &Object) -> bool {
        let Some(file) = self.template_of(object.node.document) else { return false };
        let looks_up = |text: &str| text.contains("lookup ");
        *file.has_lookup.get_or_init(|| self.with_helpers(&file.text).any(looks_up))
    }

    /// What the object's name may depend on.
    pub fn name_sensitivity(&self, object: &Object) -> Sensitivity {
        self.source_of_name(object)
            .map_or_else(|| self.sensitivity(), |text| self.sensitivity_of(vec![text]))
    }

    /// Whether a value may take the time, the chance or the revision out of the object's name.
    pub fn value_may_fix_name(&self, object: &Object) -> bool {
        let Some(name) = self.source_of_name(object) else { return true };
        let is_choice = |text: &str| {
            actions(text).any(|(_, code)| uses_any(code, CHOOSERS))
                && (text == name || Sensitivity::of(text) != Sensitivity::default())
        };
        self.with_helpers(name).any(is_choice) || name.contains("tpl")
    }

    /// The part of its template that makes the object's name.
    fn source_of_name(&self, object: &Object) -> Option<&str> {
        let file = self.template_of(object.node.document)?;
        let region = file.region_of(object.node.document);
        let name = region.and_then(|region| file.template().name_in(&region));
        // A variable may have been set anywhere in the file.
        let is_whole = |name: &&str| {
            !name.replace("$.", "").replace("$ ", "").contains('$') && !name.contains("{{ . ")
        };
        Some(name.filter(is_whole).unwrap_or(&file.text))
    }

    pub(super) fn sensitivity_of<'c>(&'c self, mut texts: Vec<&'c str>) -> Sensitivity {
        let helpers = self.helpers().named_by(&texts);
        // `tpl` runs values and the chart's other files as templates.
        if texts.iter().chain(&helpers).any(|text| text.contains("tpl")) {
            let is_data = |name: &str| {
                // A file of values from `ci/` counts only for the render that is given it.
                let is_ci_values = name.starts_with("ci/") && name.ends_with("-values.yaml");
                !is_template(name) && !name.ends_with("README.md") && !is_ci_values
            };
            let others = self.files.iter().filter(|(name, _)| is_data(name));
            texts.extend(others.filter_map(|(_, content)| str::from_utf8(content).ok()));
        }
        texts.extend(self.helpers().within_reach_of(&texts));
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
        for template in [
            "{{ if .Release.IsUpgrade }}a: b{{ end }}",
            "{{ toYaml .Release }}",
            "{{ . | toJson }}",
            "{{ index . \"Release\" .Values.when }}",
            "{{ dig .Values.when false (merge (dict) .Release) }}",
            "{{ if and (ne \"}}\" .a) .Release.IsUpgrade }}a: b{{ end }}",
            "{{ $up := .Release.IsUpgrade }}{{ fail \"x\" }}",
            "{{ if .Release.IsUpgrade }}{{ include \"failover\" . }}{{ end }}",
            "{{ if .Release.IsUpgrade }}{{ if .a }}{{ fail \"x\" }}{{ end }}{{ $_ := set .Values \"b\" 1 }}{{ end }}",
            "{{ if .Release.IsUpgrade }}{{ if .a }}{{ fail \"x\" }}{{ end }}{{ $run = true }}{{ end }}",
        ] {
            assert!(Sensitivity::of(template).operation, "{template}");
        }
        for template in [
            "{{ if .Release.IsUpgrade }} {{ fail \"x\" }} {{ end }}a: b",
            "{{ if .Release.IsUpgrade }}{{ $why := \"a\" }}{{ $why = print $why 1 }}{{ $why | fail }}{{ end }}",
            "{{ .Release.Name }} {{/* .Release.IsUpgrade */}}",
            "{{ with .Values.labels }}{{ toYaml . }}{{ end }}",
            "{{ include \"name\" (dict \"Release\" .Release) }}",
        ] {
            assert!(!Sensitivity::of(template).operation, "{template}");
        }
    }
}
