//! A chart's sources, and the way from a rendered object back to its template.

mod metadata;
mod renaming;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use metadata::ChartError;
pub use renaming::{ChangingNames, next_revision};
pub use template::{Region, Template};

use crate::finding::location::{FileLocation, InFile, InPipe, Locate};
use crate::manifest::SourceTemplate;
use crate::manifest::version::{KubeVersion, VersionSource, oldest_admitted};
use crate::yaml::{Document, DocumentSpan};
use metadata::Metadata;

/// Contents by their path in the chart.
pub type Files = BTreeMap<String, Vec<u8>>;

/// One way to render a chart.
#[derive(Debug, Clone)]
pub struct Variant {
    pub version: KubeVersion,
    pub version_source: VersionSource,
    pub values: Option<ValuesFile>,
}

#[derive(Debug, Clone)]
pub struct ValuesFile {
    pub shown: String,
    pub path: PathBuf,
}

/// The chart itself, or one of its dependencies under one alias.
#[derive(Debug)]
struct Part {
    /// How Helm's origins start after the chart's name, such as `charts/db/`.
    origin: String,
    /// How the paths of its files start.
    folder: String,
    is_packed: bool,
    /// For a packed dependency, the folder that it was built from.
    built_from: Option<PathBuf>,
}

/// A template, and the name that reports give it.
#[derive(Debug)]
pub struct SourceFile {
    /// Its path in the chart's files.
    pub name: String,
    pub shown: Arc<str>,
    pub text: String,
    pub is_vendored: bool,
    anchor: Option<(Arc<str>, u32)>,
}

#[derive(Debug)]
pub struct Chart {
    pub path: PathBuf,
    pub files: Files,
    metadata: Metadata,
    parts: Vec<Part>,
    /// By origin, less the chart's name.
    templates: BTreeMap<String, SourceFile>,
}

impl Chart {
    /// `packed` lists the folders of `files` that came out of archives.
    pub fn new(path: PathBuf, files: Files, packed: Vec<String>) -> Result<Self, ChartError> {
        let metadata = Metadata::read(&files, "")?;
        let mut chart =
            Self { path, files, metadata, parts: Vec::new(), templates: BTreeMap::new() };
        let is_packed = packed.iter().any(String::is_empty);
        chart.add_part(
            Part { origin: String::new(), folder: String::new(), is_packed, built_from: None },
            &packed,
        );
        Ok(chart)
    }

    fn add_part(&mut self, part: Part, packed: &[String]) {
        let dependencies = Metadata::read(&self.files, &part.folder)
            .map(|parent| parent.dependencies)
            .unwrap_or_default();
        let child = |name: &String| {
            let folder = name.strip_suffix("Chart.yaml")?;
            let inner = folder.strip_prefix(&part.folder)?.strip_prefix("charts/")?;
            (inner.matches('/').count() == 1).then(|| {
                Some((folder.to_owned(), Metadata::read(&self.files, folder).ok()?.name))
            })?
        };
        for (folder, name) in self.files.keys().filter_map(child).collect::<Vec<_>>() {
            let declared: Vec<_> =
                dependencies.iter().filter(|dependency| dependency.name == name).collect();
            let local = declared
                .iter()
                .find_map(|dependency| dependency.repository.as_ref()?.strip_prefix("file://"));
            for alias in
                declared.iter().filter_map(|dependency| dependency.alias.as_ref()).chain([&name])
            {
                let child = Part {
                    origin: format!("{}charts/{alias}/", part.origin),
                    folder: folder.clone(),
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
                    name: name.clone(),
                    shown: shown.into(),
                    text: String::from_utf8_lossy(content).into_owned(),
                    is_vendored: !part.folder.is_empty(),
                    anchor: anchor.map(|(file, line)| (file.into(), line)),
                };
                self.templates.insert(origin, file);
            }
        }
    }

    /// The line of `Chart.yaml` that names the dependency which `part` is, or is inside.
    fn line_declaring(&self, part: &Part) -> u32 {
        let name = part.origin.split('/').nth(1).unwrap_or_default();
        let text = String::from_utf8_lossy(self.files.get("Chart.yaml").map_or(&[], Vec::as_slice));
        let names_it = |line: &str| {
            line.split_once(": ")
                .is_some_and(|(_, value)| value.trim().trim_matches(['"', '\'']) == name)
        };
        text.lines().position(names_it).map_or(1, |index| index as u32 + 1)
    }

    pub fn is_archive(&self) -> bool {
        self.parts.iter().any(|part| part.folder.is_empty() && part.is_packed)
    }

    pub fn is_library(&self) -> bool {
        self.metadata.kind.as_deref() == Some("library")
    }

    pub fn uses_lookup(&self) -> bool {
        self.templates.values().any(|template| template.text.contains("lookup \""))
    }

    /// The oldest version that its `kubeVersion` names.
    pub fn oldest_version(&self) -> Option<KubeVersion> {
        oldest_admitted(self.metadata.kube_version.as_ref()?)
    }

    /// Stands in for the assumed version in a chart that rules that one out.
    pub fn oldest_version_with_ttl(&self) -> KubeVersion {
        self.oldest_version()
            .filter(KubeVersion::guarantees_ttl)
            .unwrap_or(KubeVersion::FIRST_WITH_TTL)
    }

    /// The values files that chart-testing would try.
    pub fn ci_values(&self) -> impl Iterator<Item = &str> {
        let is_one = |name: &&str| {
            name.strip_prefix("ci/")
                .is_some_and(|file| !file.contains('/') && file.ends_with("-values.yaml"))
        };
        self.files.keys().map(String::as_str).filter(is_one)
    }

    pub fn template_of<'a>(&self, document: &'a Document<'a>) -> Option<&SourceFile> {
        self.templates.get(SourceTemplate::of(document)?.template.split_once('/')?.1)
    }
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
        let template = Template::new(&file.text);
        let (line, span) = template.locate(span);
        let text = template.line(line);
        let position = (line + 1, text[..span.start].chars().count() + 1);
        FileLocation {
            anchor: file.anchor.clone().map(Box::new),
            ..FileLocation::new(file.shown.clone(), position, text, span)
        }
    }
}
