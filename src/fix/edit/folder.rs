//! The folders whose files are the maintainer's own: the chart's, and those of the subcharts that
//! are developed inside it.

use serde_json::Value;

use crate::chart::{Chart, ChartMetadata, Dependency, Section, SourceFile, ValuePath};
use crate::yaml::Document;

/// Names files and values as that folder's own templates do.
#[derive(Debug, Clone)]
pub struct ChartFolder<'c> {
    /// The whole chart that it is a part of.
    pub chart: &'c Chart,
    /// Empty, or such as `charts/db/`.
    path: String,
    /// Where the top chart's values for it start.
    values_prefix: ValuePath,
}

/// One folder may be used under several aliases.
impl PartialEq for ChartFolder<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl<'c> ChartFolder<'c> {
    pub fn top(chart: &'c Chart) -> Self {
        Self { chart, path: String::new(), values_prefix: Vec::new() }
    }

    /// None for a template of a dependency that comes from elsewhere.
    pub fn of(chart: &'c Chart, template: &SourceFile) -> Option<Self> {
        if !template.is_vendored {
            return Some(Self::top(chart));
        }
        let path =
            String::from_iter(subcharts(&template.name).map(|name| format!("charts/{name}/")));
        let values_prefix = subcharts(template.origin.split_once('/')?.1).map(Into::into).collect();
        is_developed_in_tree(chart, &path).then_some(Self { chart, path, values_prefix })
    }

    /// The name that the whole chart has for one of its files.
    pub fn file(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    pub fn has(&self, name: &str) -> bool {
        self.chart.files.contains_key(&self.file(name))
    }

    pub fn text_of(&self, name: &str) -> Option<&'c str> {
        self.chart.text_of(&self.file(name))
    }

    /// None also for a link that leads out of the chart.
    pub fn editable_text_of(&self, name: &str) -> Option<&'c str> {
        self.text_of(name).filter(|_| !self.chart.foreign_files.contains(&self.file(name)))
    }

    pub fn name(&self) -> &str {
        subcharts(&self.path).last().unwrap_or(self.chart.name())
    }

    /// Without those of its dependencies.
    pub fn templates(&self) -> impl Iterator<Item = &'c SourceFile> {
        self.chart.templates().filter(|file| self.holds(file))
    }

    pub fn holds(&self, file: &SourceFile) -> bool {
        match self.path.as_str() {
            "" => !file.is_vendored,
            path => {
                file.name.strip_prefix(path).is_some_and(|inner| inner.starts_with("templates/"))
            }
        }
    }

    /// The path that the top chart's values have for one of its own.
    pub fn outer_path(&self, path: &[String]) -> ValuePath {
        [&self.values_prefix, path].concat()
    }

    pub fn inner_path<'p>(&self, outer: &'p [String]) -> Option<&'p [String]> {
        outer.strip_prefix(&self.values_prefix[..])
    }

    /// How its templates read the value at the top chart's path `outer`, even if a block is missing.
    pub fn expression_for(&self, outer: &[String], root: &str) -> String {
        let start = outer.len() - self.inner_path(outer).unwrap_or(outer).len();
        let mut expression = format!("{root}.Values");
        for (depth, key) in outer.iter().enumerate().skip(start) {
            let is_word = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            // A user can set any block to null, and `--reuse-values` can leave one out.
            let is_in_block = depth > start;
            expression = if is_word && is_in_block {
                format!("({expression}).{key}")
            } else if is_word {
                format!("{expression}.{key}")
            } else {
                format!("(index (default dict {expression}) \"{key}\")")
            };
        }
        expression
    }

    pub fn default_value(&self, path: &[String]) -> Option<&'c Value> {
        self.chart.default_value(&self.outer_path(path))
    }
}

/// If a helper in the template's own folder writes the whole of `document` for it, that helper.
pub fn builder_of<'a, 'c>(
    section: &Section<'c>,
    document: &'a Document<'a>,
    chart: &'c Chart,
) -> Option<Section<'c>> {
    if section.region.is_some() {
        return None;
    }
    let (folder, helpers) = (ChartFolder::of(chart, section.file)?, section.helpers(chart));
    let is_called = |file: &&SourceFile| {
        file.is_partial()
            && helpers.iter().any(|body| body.contains("kind:") && file.text.contains(body))
    };
    folder
        .templates()
        .filter(is_called)
        .find_map(|file| Some(Section { file, region: Some(file.region_of(document)?) }))
}

/// Whether a subchart has no other source than that folder, so that an edit there lasts.
///
/// Its parent has to list it without a repository. What a chart has in `charts/` without listing it
/// is often a copy, unless that chart is such a subchart itself.
fn is_developed_in_tree(chart: &Chart, folder: &str) -> bool {
    let read = |folder: &str| ChartMetadata::read(&chart.files, folder).unwrap_or_default();
    let mut parent = String::new();
    let is_own = |name: &str| {
        let own = format!("{parent}charts/{name}/");
        // The folder of an unpacked archive has another name than its chart.
        let is_folder = read(&own).name == name;
        let mut listings = read(&parent).dependencies;
        listings.retain(|listing| listing.name == name);
        let is_here = |listing: &Dependency| {
            let source = listing.repository.as_deref().unwrap_or_default();
            let path = source.trim_start_matches("file://").trim_start_matches("./");
            path.is_empty() || path.trim_end_matches('/') == format!("charts/{name}")
        };
        let is_listed = !listings.is_empty() || !parent.is_empty();
        parent = own;
        is_folder && is_listed && listings.iter().all(is_here)
    };
    !folder.is_empty() && subcharts(folder).all(is_own)
}

/// `a` and `b` of a path that starts with `charts/a/charts/b/`.
fn subcharts(mut path: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (name, rest) = path.strip_prefix("charts/")?.split_once('/')?;
        path = rest;
        Some(name)
    })
}
