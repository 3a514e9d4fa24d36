//! Finds and reads `.jobsweep.yaml`.
//!
//! Values are taken as written, so `1.20` keeps its zero and `off` stays a word.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::{Glob, GlobMatcher};

use super::keys::{
    CHART_KEYS, IGNORE_KEYS, LEVELS, OBJECT_KEY, PAIR_KEYS, SECTIONS, TOP, flags_in,
};
use super::setting::Setting;
use crate::chart::UserValues;
use crate::finding::Severity;
use crate::host::files;
use crate::rules::{self, Ignore, Preferences};
use crate::text::source::{Fault, Source};
use crate::text::wording;
use crate::yaml::{self, Node};

const NAME: &str = ".jobsweep.yaml";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Default)]
struct SettingsSection {
    settings: HashMap<String, Setting>,
    preferences: Preferences,
}

#[derive(Default)]
pub struct SettingsFile {
    sections: HashMap<&'static str, SettingsSection>,
    pub charts: Vec<ChartSettings>,
}

/// Values for the charts whose paths fit a pattern.
pub struct ChartSettings {
    folder: PathBuf,
    pattern: GlobMatcher,
    values: UserValues,
}

impl ChartSettings {
    /// A mistyped folder would leave its chart without these values, and its Jobs unchecked.
    pub fn warning(&self) -> Option<String> {
        let pattern = self.pattern.glob().glob();
        let is_missing =
            !pattern.contains(['*', '?', '[', '{']) && !self.folder.join(pattern).exists();
        is_missing
            .then(|| format!("the settings file has values for `{pattern}`, which does not exist."))
    }

    /// The command line's own values come later, and so win.
    pub fn apply(&self, chart: &Path, values: &mut UserValues) {
        let (Ok(chart), Ok(folder)) =
            (chart.canonicalize(), Path::new(".").join(&self.folder).canonicalize())
        else {
            return;
        };
        let fits = |path: &Path| {
            self.pattern.is_match(if path.as_os_str().is_empty() { Path::new(".") } else { path })
        };
        if chart.strip_prefix(folder).is_ok_and(fits) {
            values.files.splice(..0, self.values.files.clone());
            values.assignments.splice(..0, self.values.assignments.clone());
            values.string_assignments.splice(..0, self.values.string_assignments.clone());
            values.api_versions.extend(self.values.api_versions.clone());
        }
    }
}

impl SettingsFile {
    /// Looks in the working directory, and inside a Git repository up to its top.
    pub fn find() -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let depth = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let mut candidates = here.ancestors().take(depth + 1).map(|folder| folder.join(NAME));
        candidates
            .find(|path| path.exists())
            .map_or_else(|| Ok(Self::default()), |path| Self::read(&path))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let source =
            Source::decode(files::read(path, MAX_BYTES)?).with_context(|| files::shown(path))?;
        let mut reader = SettingsReader { source: &source, path, file: Self::default() };
        reader
            .documents()
            .map_err(|fault| source.explain(fault))
            .with_context(|| files::shown(path))?;
        Ok(reader.file)
    }

    pub fn get(&self, command: &str, name: &str, is_post_rendered: bool) -> Option<&Setting> {
        // `lint --post-rendered` has to see the edits that render is set to make. Where render's
        // report goes, and what fails it, is no concern of lint.
        let is_about_report = matches!(name, "fail-on" | "format" | "quiet" | "report");
        let shapes_output =
            name == "ttl" || name.starts_with("cleanup") || is_post_rendered && !is_about_report;
        sections_for(command, shapes_output)
            .filter_map(|section| self.sections.get(section))
            .find_map(|section| section.settings.get(name))
    }

    pub fn preferences(&self, command: &str, is_post_rendered: bool) -> Preferences {
        let sections = sections_for(command, is_post_rendered).rev();
        let mut merged = Preferences::default();
        for section in sections.filter_map(|section| self.sections.get(section)) {
            merged.levels.extend(&section.preferences.levels);
            merged.ignores.extend(section.preferences.ignores.iter().cloned());
        }
        merged
    }
}

/// The sections that a command reads, the strongest first. Whatever takes a chart has to see it as
/// lint does.
fn sections_for(command: &str, follows_render: bool) -> impl DoubleEndedIterator<Item = &str> {
    let lint = matches!(command, "timeline" | "snapshot" | "fix").then_some("lint");
    let shows_render = follows_render && matches!(command, "lint" | "timeline" | "snapshot");
    [command].into_iter().chain(lint).chain(shows_render.then_some("render")).chain([TOP])
}

struct SettingsReader<'r> {
    source: &'r Source,
    path: &'r Path,
    file: SettingsFile,
}

impl SettingsReader<'_> {
    fn documents(&mut self) -> Result<(), Fault> {
        let documents = yaml::read(self.source.text())?;
        documents
            .iter()
            .flat_map(|document| document.roots())
            .try_for_each(|root| self.section(TOP, root))
    }

    fn chart(&mut self, pattern: Node, settings: Node) -> Result<(), Fault> {
        let (folder, mut chart) = (self.path.parent().unwrap_or(self.path), UserValues::default());
        for (name, key, value) in entries(settings)? {
            match name {
                "values" => {
                    chart.files =
                        values(name, value)?.iter().map(|file| folder.join(file)).collect()
                }
                "set" => chart.assignments = values(name, value)?,
                "set-string" => chart.string_assignments = values(name, value)?,
                "api-versions" => chart.api_versions = values(name, value)?,
                _ => return Err(key.fault(wording::unknown("setting", name, CHART_KEYS))),
            }
        }
        let glob = Glob::new(text(pattern)?.trim_start_matches("./").trim_end_matches('/'));
        let pattern = glob.map_err(|error| pattern.fault(error.to_string()))?.compile_matcher();
        self.file.charts.push(ChartSettings { folder: folder.into(), pattern, values: chart });
        Ok(())
    }

    fn section(&mut self, section: &'static str, node: Node) -> Result<(), Fault> {
        let inner: &[_] = if section == TOP { &SECTIONS } else { &[] };
        let known: Vec<_> = flags_in(section)
            .map(|(name, _)| name)
            .chain(["rules", "ignore"])
            .chain((section == TOP).then_some("charts"))
            .chain(inner.iter().copied())
            .collect();
        for (name, key, value) in entries(node)? {
            if !known.contains(&name) {
                return Err(key.fault(wording::unknown("setting", name, known)));
            }
            if let Some(inner) = inner.iter().find(|inner| **inner == name) {
                self.section(inner, value)?;
                continue;
            }
            if name == "charts" {
                entries(value)?
                    .try_for_each(|(_, pattern, settings)| self.chart(pattern, settings))?;
                continue;
            }
            let (line, _) = self.source.position(key.span().offset_in_stream());
            let SettingsSection { settings, preferences } =
                self.file.sections.entry(section).or_default();
            match name {
                _ if value.is_null() => {}
                "rules" => preferences.levels.extend(levels(value)?),
                "ignore" => {
                    for entry in listed(value) {
                        let working_directory =
                            working_directory_below(self.path).unwrap_or_default();
                        preferences.ignores.push(Ignore { working_directory, ..ignore(entry)? });
                    }
                }
                _ => {
                    let place = format!("{}: line {line}", files::shown(self.path));
                    let folder = self.path.parent().map(Into::into);
                    settings.insert(
                        name.into(),
                        Setting { values: values(name, value)?, place, folder },
                    );
                }
            }
        }
        Ok(())
    }
}

/// The working directory, from the folder of `settings`.
fn working_directory_below(settings: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(settings).ok()?.parent()?.canonicalize().ok()?;
    Some(std::env::current_dir().ok()?.strip_prefix(folder).ok()?.into())
}

fn entries<'a>(
    node: Node<'a>,
) -> Result<impl Iterator<Item = (&'a str, Node<'a>, Node<'a>)>, Fault> {
    if !node.is_mapping() && !node.is_null() {
        return Err(node.fault("this should be `key: value` lines"));
    }
    Ok(node.entries().into_iter().map(|(name, (key, value))| (name, key, value)))
}

/// A list's items, or else the one value.
fn listed(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.items().chain((!node.is_sequence()).then_some(node))
}

fn text(node: Node<'_>) -> Result<&str, Fault> {
    node.text().ok_or_else(|| node.fault("this should be a single value"))
}

fn values(name: &str, node: Node) -> Result<Vec<String>, Fault> {
    match name {
        _ if PAIR_KEYS.contains(&name) && node.is_mapping() => {
            entries(node)?.map(|(key, _, value)| Ok(format!("{key}={}", text(value)?))).collect()
        }
        OBJECT_KEY => Ok(listed(node)
            .map(|item| item.text().map_or_else(|| item.to_json().to_string(), Into::into))
            .collect()),
        _ => listed(node).map(|item| text(item).map(Into::into)).collect(),
    }
}

fn rule_name(node: Node) -> Result<&'static str, Fault> {
    rules::named(text(node)?).map(|rule| rule.name).map_err(|cause| node.fault(cause))
}

fn levels(node: Node) -> Result<Vec<(&'static str, Option<Severity>)>, Fault> {
    let level = |value| match text(value)? {
        "error" => Ok(Some(Severity::Error)),
        "warning" => Ok(Some(Severity::Warning)),
        "note" => Ok(Some(Severity::Note)),
        "off" | "false" => Ok(None),
        other => Err(value.fault(wording::unknown("level", other, LEVELS))),
    };
    entries(node)?.map(|(_, key, value)| Ok((rule_name(key)?, level(value)?))).collect()
}

fn ignore(node: Node) -> Result<Ignore, Fault> {
    if node.entries().is_empty() {
        return Ok(Ignore { rule: Some(rule_name(node)?), ..Ignore::default() });
    }
    let glob = |value| {
        Glob::new(text(value)?)
            .map(|glob| Some(glob.compile_matcher()))
            .map_err(|error| value.fault(error.to_string()))
    };
    let mut ignore = Ignore::default();
    for (name, key, value) in entries(node)? {
        match name {
            "rule" => ignore.rule = Some(rule_name(value)?),
            "kind" => ignore.kind = glob(value)?,
            "name" => ignore.name = glob(value)?,
            "file" => ignore.file = glob(value)?,
            _ => return Err(key.fault(wording::unknown("key", name, IGNORE_KEYS))),
        }
    }
    Ok(ignore)
}
