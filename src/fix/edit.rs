//! Writes a TTL or a delete policy into a template, as its maintainer would.

use std::collections::BTreeMap;

use crate::chart::{Files, Region, SourceFile, Template};
use crate::manifest::{Hook, Policy, TTL_KEY};
use crate::text::source::{Splice, line_break, spliced};

/// `$` reaches the root from inside `range` and `with`, and `-0` admits vendors' suffixes.
const GATE: &str = r#"{{- if semverCompare ">=1.23.0-0" $.Capabilities.KubeVersion.Version }}"#;

#[derive(Debug, Clone, Copy)]
pub enum Remedy {
    Ttl { seconds: u32, is_gated: bool },
    Policy(Hook),
}

#[derive(Debug, Clone)]
pub struct Edit<'c> {
    pub file: &'c SourceFile,
    pub region: Region,
    /// What it adds, in words.
    pub summary: String,
    splices: Vec<Splice>,
}

impl<'c> Edit<'c> {
    /// None if the template has no clear place for it.
    pub fn new(file: &'c SourceFile, region: &Region, remedy: Remedy) -> Option<Self> {
        let editor = Editor { template: Template::new(&file.text), region };
        let (summary, splices) = match remedy {
            Remedy::Ttl { seconds, is_gated } => {
                (format!("a TTL of {seconds} s"), vec![editor.ttl(ttl_lines(seconds, is_gated))?])
            }
            Remedy::Policy(hook) => ("a delete policy".into(), editor.policy(hook)?),
        };
        Some(Self { file, region: region.clone(), summary, splices })
    }

    pub fn joined(&self, other: &Self) -> Self {
        let summary = format!("{} and {}", self.summary, other.summary);
        Self { summary, splices: [&self.splices[..], &other.splices].concat(), ..self.clone() }
    }

    /// Each edited file, with its new text.
    pub fn apply(edits: &[Self]) -> Vec<(&'c SourceFile, String)> {
        let mut by_file = BTreeMap::new();
        for edit in edits {
            by_file
                .entry(&edit.file.name)
                .or_insert((edit.file, Vec::new()))
                .1
                .extend(edit.splices.iter().cloned());
        }
        by_file.into_values().map(|(file, splices)| (file, spliced(&file.text, &splices))).collect()
    }

    pub fn files(edits: &[Self]) -> Files {
        Self::apply(edits)
            .into_iter()
            .map(|(file, text)| (file.name.clone(), text.into_bytes()))
            .collect()
    }
}

pub fn ttl_lines(seconds: u32, is_gated: bool) -> Vec<String> {
    let ttl = format!("{TTL_KEY}: {seconds}");
    if is_gated { vec![GATE.into(), ttl, "{{- end }}".into()] } else { vec![ttl] }
}

struct Editor<'t> {
    template: Template<'t>,
    region: &'t Region,
}

impl Editor<'_> {
    fn lines_with(&self, key: &str) -> Vec<usize> {
        self.region.lines.clone().filter(|&line| self.template.value(line, key).is_some()).collect()
    }

    fn insert_after(&self, line: usize, indent: &str, lines: &[String]) -> Splice {
        let end = self.template.span(line).end;
        let newline = line_break(self.template.text, end);
        Splice::insert(
            end,
            lines.iter().map(|text| format!("{newline}{indent}{text}")).collect::<String>(),
        )
    }

    fn ttl(&self, lines: Vec<String>) -> Option<Splice> {
        match self.lines_with(TTL_KEY)[..] {
            [] => {
                let spec = self.template.top_level(self.region, "spec")?;
                Some(self.insert_after(spec, &self.indent_below(spec)?, &lines))
            }
            // A second key would be a duplicate whenever the values set one, so ours is the `else`.
            [optional] => {
                let is_code = |line: &usize| {
                    !self.template.line(*line).trim().is_empty()
                        && !self.template.line(*line).trim().starts_with('#')
                };
                let opening = (self.region.lines.start..optional).rfind(is_code)?;
                let closing = (optional + 1..self.region.lines.end).find(is_code)?;
                let is_wrapped = matches!(self.template.keyword(opening)?, "if" | "with")
                    && self.template.keyword(closing)? == "end";
                let otherwise = format!("{}{{{{- else }}}}", self.template.indent(closing));
                let indented =
                    lines.iter().map(|text| format!("{}{text}", self.template.indent(optional)));
                is_wrapped.then(|| {
                    self.insert_after(
                        closing - 1,
                        "",
                        &[otherwise].into_iter().chain(indented).collect::<Vec<_>>(),
                    )
                })
            }
            _ => None,
        }
    }

    /// The indentation of the fields under `line`: as written, or as an `nindent` makes it.
    fn indent_below(&self, line: usize) -> Option<String> {
        (line + 1..self.region.lines.end).find_map(|line| match self.template.line(line).trim() {
            text if text.starts_with("{{") => {
                let width =
                    text.rsplit_once("indent ")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
                Some(" ".repeat(width.parse::<u8>().ok()?.into()))
            }
            text if text.starts_with('#') || !text.contains(':') => None,
            _ => Some(self.template.indent(line).into()),
        })
    }

    fn policy(&self, hook: Hook) -> Option<Vec<Splice>> {
        let (key, value) =
            (hook.policy_vocabulary().annotation, hook.policies_with(Policy::Succeeded));
        let hook_key = key.strip_suffix("-delete-policy")?;
        let rewrite = |line: usize| {
            let written =
                self.template.value(line, key).filter(|written| !written.contains("{{"))?;
            let old = written.split(" #").next()?.trim().trim_matches(['"', '\'']);
            let start =
                self.template.span(line).end - self.template.line(line).split_once(':')?.1.len();
            let start =
                start + self.template.text[start..].find(old).filter(|_| !old.is_empty())?;
            let value = if old.contains(", ") { value.replace(',', ", ") } else { value.clone() };
            Some(Splice { span: start..start + old.len(), text: value })
        };
        let add_below = |line: usize| {
            let quote = |text: &str| {
                ["\"", "'"].into_iter().find(|quote| text.starts_with(quote)).unwrap_or_default()
            };
            let (around_key, around_value) = (
                quote(self.template.line(line).trim()),
                quote(self.template.value(line, hook_key)?),
            );
            let text =
                format!("{around_key}{key}{around_key}: {around_value}{value}{around_value}");
            Some(self.insert_after(line, self.template.indent(line), &[text]))
        };
        let splices: Option<Vec<_>> = match self.lines_with(key) {
            stated if stated.is_empty() => {
                self.lines_with(hook_key).into_iter().map(add_below).collect()
            }
            // A branch that already deletes the hook is right as it is.
            stated => (stated.into_iter())
                .filter(|&line| {
                    !self
                        .template
                        .line(line)
                        .contains(hook.policy_vocabulary().spell(Policy::Succeeded))
                })
                .map(rewrite)
                .collect(),
        };
        splices.filter(|splices| !splices.is_empty())
    }
}
