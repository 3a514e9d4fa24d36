//! A chart's sources, and the way from a rendered object back to its template.

mod actions;
mod branches;
mod clock;
mod conditions;
mod family;
mod helpers;
mod hook_sources;
mod job_readers;
mod job_templates;
mod lookups;
mod metadata;
mod notes;
mod outline;
mod own_keys;
mod pass_through;
mod quick_keys;
mod renaming;
mod render;
mod sensitivity;
mod sorted_keys;
mod switches;
mod template;
mod values;
mod versions;
mod waits;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use actions::blocks_at;
pub use branches::Branch;
pub use family::ObjectSource;
pub use job_templates::JobTemplate;
pub use metadata::{ChartError, ChartMetadata, Dependency};
pub use own_keys::Section;
pub use pass_through::indent_made_by;
pub use quick_keys::QuickKeys;
pub use renaming::{ChangingNames, at_a_later_time, at_next_revision, at_other_versions};
pub use render::{
    DEFAULT_RELEASE, ExtraValues, Overlay, RenderError, Renderer, Request, UserValues, Variant,
};
pub use sensitivity::Sensitivity;
pub use sorted_keys::SortedKeys;
pub use template::{Region, Template};
pub use values::{Assignment, ValuePath, merge_values, read_values};

use crate::finding::location::{FileLocation, InFile, InPipe, Locate};
use crate::manifest::SourceTemplate;
use crate::text::source::ByteRange;
use crate::yaml::{Document, DocumentSpan};
use helpers::Helpers;
use outline::Outline;

/// Contents by their path in the chart.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The chart itself, or one of its dependencies under one alias.
#[derive(Debug, Default)]
struct ChartPart {
    /// How Helm's origins start after the chart's name, such as `charts/db/`.
    origin: String,
    /// How the paths of its files start.
    folder: String,
    is_packed: bool,
    /// For a packed dependency, the folder that it was built from.
    built_from: Option<PathBuf>,
    /// Where the top chart's values for it start.
    values_prefix: ValuePath,
    /// The conditions of it and of the dependencies around it.
    switches: Vec<ValuePath>,
}

/// A template, and the name that reports give it.
#[derive(Debug)]
pub struct SourceFile {
    /// Its path in the chart's files, or that of the template which it is a link to.
    pub name: String,
    /// As Helm credits it, with the chart's name.
    pub origin: String,
    pub shown: Arc<str>,
    pub text: String,
    pub is_vendored: bool,
    anchor: Option<(Arc<str>, u32)>,
    values_prefix: ValuePath,
    switches: Vec<ValuePath>,
    outline: OnceLock<Outline>,
    // These two count the helpers that it calls.
    generates_content: OnceLock<bool>,
    has_lookup: OnceLock<bool>,
}

impl SourceFile {
    /// `line` counts from 0, and `highlight` from the line's start.
    pub fn location(&self, line: usize, highlight: ByteRange) -> FileLocation {
        let text = self.template().line(line);
        let position = (line + 1, text[..highlight.start].chars().count() + 1);
        let anchor = self.anchor.clone().map(Box::new);
        FileLocation { anchor, ..FileLocation::new(self.shown.clone(), position, text, highlight) }
    }
}

#[derive(Debug, Default)]
pub struct Chart {
    pub path: PathBuf,
    /// Its path as reports show it.
    pub shown: Arc<str>,
    pub files: Files,
    /// For each file that is a link to another of the chart's, that other one.
    pub links: BTreeMap<String, String>,
    /// The files that are links to one outside the chart, or in a dependency.
    pub foreign_files: BTreeSet<String>,
    /// The files that `.helmignore` hides from Helm, and that lint or fix reads all the same.
    pub ignored_files: BTreeSet<String>,
    metadata: ChartMetadata,
    parts: Vec<ChartPart>,
    /// By origin, less the chart's name.
    templates: BTreeMap<String, SourceFile>,
    helpers: OnceLock<Helpers>,
    defaults: OnceLock<serde_json::Value>,
    /// For each value that has a say in some TTL, the numbers of the Job templates that read it.
    ttl_readers: OnceLock<HashMap<ValuePath, Vec<usize>>>,
}

impl Chart {
    /// `packed` lists the folders of `files` that came out of archives.
    pub fn new(path: PathBuf, files: Files, packed: Vec<String>) -> Result<Self, ChartError> {
        let metadata = ChartMetadata::read(&files, "")?;
        let mut chart = Self { path, files, metadata, ..Self::default() };
        chart.add_part(
            ChartPart { is_packed: packed.iter().any(String::is_empty), ..ChartPart::default() },
            &packed,
        );
        Ok(chart)
    }

    fn add_part(&mut self, part: ChartPart, packed: &[String]) {
        let dependencies = ChartMetadata::read(&self.files, &part.folder)
            .map(|parent| parent.dependencies)
            .unwrap_or_default();
        let child = |name: &String| {
            let folder = name.strip_suffix("Chart.yaml")?;
            let inner = folder.strip_prefix(&part.folder)?.strip_prefix("charts/")?;
            // Helm passes over a dependency whose folder starts like a helper's or a hidden one.
            (inner.matches('/').count() == 1 && !inner.starts_with(['_', '.'])).then(|| {
                Some((folder.to_owned(), ChartMetadata::read(&self.files, folder).ok()?.name))
            })?
        };
        for (folder, name) in self.files.keys().filter_map(child).collect::<Vec<_>>() {
            let declared: Vec<_> =
                dependencies.iter().filter(|dependency| dependency.name == name).collect();
            let local = declared.iter().find_map(|dependency| dependency.local_folder());
            let mut uses: Vec<_> = declared
                .iter()
                .map(|dependency| {
                    (dependency.alias.as_ref().unwrap_or(&name), dependency.condition.as_deref())
                })
                .collect();
            uses.extend(declared.is_empty().then_some((&name, None)));
            for (alias, condition) in uses {
                let below = |keys: &str| {
                    [part.values_prefix.clone(), keys.trim().split('.').map(Into::into).collect()]
                        .concat()
                };
                let switch = condition.and_then(|paths| paths.split(',').next()).map(below);
                let child = ChartPart {
                    origin: format!("{}charts/{alias}/", part.origin),
                    folder: folder.clone(),
                    values_prefix: [&part.values_prefix[..], std::slice::from_ref(alias)].concat(),
                    switches: part.switches.iter().cloned().chain(switch).collect(),
                    is_packed: part.is_packed || packed.contains(&folder),
                    built_from: local
                        .filter(|_| !part.is_packed)
                        .map(|local| self.path.join(&part.folder).join(local)),
                };
                self.add_part(child, packed);
            }
        }
        self.parts.push(part);
    }

    /// Gives each template the path that reports show. `look_up` shortens a path, and says whether
    /// there is a file.
    pub fn name_files(&mut self, look_up: impl Fn(&Path) -> (String, bool)) {
        self.shown = look_up(&self.path).0.into();
        let is_archive = self.is_archive();
        for part in &self.parts {
            for (name, content) in &self.files {
                let Some(inner) =
                    name.strip_prefix(&part.folder).filter(|inner| inner.starts_with("templates/"))
                else {
                    continue;
                };
                let origin = format!("{}{inner}", part.origin);
                let built_from =
                    part.built_from.as_ref().map(|folder| look_up(&folder.join(inner)));
                let (shown, anchor) = match built_from {
                    _ if is_archive => (
                        format!("{}/{origin}", self.metadata.name),
                        Some((look_up(&self.path).0, 1)),
                    ),
                    _ if !part.is_packed => (look_up(&self.path.join(name)).0, None),
                    Some((shown, true)) => (shown, None),
                    _ => (
                        look_up(&self.path.join(&origin)).0,
                        Some((look_up(&self.path.join("Chart.yaml")).0, self.line_declaring(part))),
                    ),
                };
                let file = SourceFile {
                    name: self.links.get(name).unwrap_or(name).clone(),
                    origin: format!("{}/{origin}", self.metadata.name),
                    values_prefix: part.values_prefix.clone(),
                    switches: part.switches.clone(),
                    shown: shown.into(),
                    text: String::from_utf8_lossy(content).into_owned(),
                    is_vendored: !part.folder.is_empty(),
                    anchor: anchor.map(|(file, line)| (file.into(), line)),
                    outline: OnceLock::new(),
                    generates_content: OnceLock::new(),
                    has_lookup: OnceLock::new(),
                };
                self.templates.insert(origin, file);
            }
        }
    }

    /// The line of `Chart.yaml` that names the dependency which `part` is, or is inside.
    fn line_declaring(&self, part: &ChartPart) -> u32 {
        let name = part.origin.split('/').nth(1).unwrap_or_default();
        let text = String::from_utf8_lossy(self.files.get("Chart.yaml").map_or(&[], Vec::as_slice));
        let names_it = |line: &str| {
            line.split_once(": ")
                .is_some_and(|(_, value)| value.trim().trim_matches(['"', '\'']) == name)
        };
        text.lines().position(names_it).map_or(1, |index| index as u32 + 1)
    }

    /// None if it has no such file, or one that is not UTF-8.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.files.get(name)?).ok()
    }

    /// Its own and its dependencies'.
    pub fn templates(&self) -> impl Iterator<Item = &SourceFile> {
        self.templates.values()
    }

    pub fn is_archive(&self) -> bool {
        self.parts.iter().any(|part| part.folder.is_empty() && part.is_packed)
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn is_library(&self) -> bool {
        self.metadata.kind.as_deref() == Some("library")
    }

    /// The expression for the cluster's version. Helm 2 can install a chart of the first format,
    /// and has only the older name.
    pub fn kube_version_field(&self) -> &'static str {
        if self.metadata.api_version.as_deref().is_none_or(|format| format == "v1") {
            ".Capabilities.KubeVersion.GitVersion"
        } else {
            ".Capabilities.KubeVersion.Version"
        }
    }

    pub fn uses_lookup(&self) -> bool {
        self.templates.values().any(|template| template.text.contains("lookup \""))
    }

    fn helpers(&self) -> &Helpers {
        self.helpers.get_or_init(|| {
            let mut helpers = Helpers::default();
            for (name, content) in self.files.iter().filter(|(name, _)| is_template(name)) {
                helpers.add_file(name, &String::from_utf8_lossy(content));
            }
            helpers
        })
    }

    /// The bodies of the helpers that `text` calls, directly or through others.
    pub fn helpers_called_by(&self, text: &str) -> Vec<&str> {
        self.helpers().named_by(&[text])
    }

    /// Those bodies, and then `text` itself.
    pub fn with_helpers<'t>(&'t self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.helpers_called_by(text).into_iter().chain([text])
    }

    pub fn version(&self) -> Option<&str> {
        self.metadata.version.as_deref()
    }

    /// Its `version` and `appVersion`.
    pub fn versions(&self) -> Vec<String> {
        self.metadata.version.iter().chain(&self.metadata.app_version).cloned().collect()
    }

    /// The files in `ci/`, by their names there.
    pub fn ci_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files
            .iter()
            .filter_map(|(name, content)| Some((name.strip_prefix("ci/")?, content.as_slice())))
    }

    pub fn section_of<'a>(&self, document: &'a Document<'a>) -> Option<Section<'_>> {
        let file = self.template_of(document)?;
        Some(Section { file, region: file.region_of(document) })
    }

    pub fn template_of<'a>(&self, document: &'a Document<'a>) -> Option<&SourceFile> {
        self.templates.get(SourceTemplate::of(document)?.template.split_once('/')?.1)
    }
}

/// Whether Helm takes the file at this path in a chart for a template, its own or a dependency's.
fn is_template(path: &str) -> bool {
    let in_dependency = || Some(path.strip_prefix("charts/")?.split_once('/')?.1);
    path.starts_with("templates/") || in_dependency().is_some_and(is_template)
}

/// Whether it is a file that a template can only read, or run through `tpl`.
fn is_data(path: &str) -> bool {
    !is_template(path) && !path.ends_with(".md")
}

/// Points into the template that made a document.
pub struct InChart<'a> {
    pub chart: &'a Chart,
    pub rendered: InFile<'a>,
}

impl Locate for InChart<'_> {
    fn locate(&self, span: DocumentSpan) -> FileLocation {
        let Some(file) = self.chart.template_of(span.document) else {
            return InPipe(InFile { name: self.rendered.name.clone(), ..self.rendered })
                .locate(span);
        };
        let (line, highlight) = file.template().locate_in(file.region_of(span.document), span);
        file.location(line, highlight)
    }
}
