//! Renders one chart in the ways that lint and fix need.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::helm::{Helm, Values, VersionRefused};
use super::manifests::Manifests;
use super::{chart_files, files};
use crate::chart::{Chart, ValuesFile, Variant};
use crate::fate::Operation;
use crate::text::source::Source;

/// The chart looks its passwords up in the cluster, and refuses an upgrade without them.
#[derive(Debug, thiserror::Error)]
#[error(
    "it renders an upgrade only against a cluster, so Jobs that only an upgrade has went unchecked; --set can supply the passwords that it looks up"
)]
pub struct NeedsCluster;

pub struct Renderer {
    pub helm: Helm,
    pub values: Values,
    /// Holds values that came through a pipe, and those from archives.
    scratch: std::sync::Mutex<Vec<TempDir>>,
}

impl Renderer {
    pub fn new(helm: Helm, values: Values) -> Result<Self> {
        let mut renderer = Self { helm, values, scratch: Default::default() };
        // Helm runs several times, and a pipe can be read only once.
        let limit = renderer.helm.limits.bytes;
        let repeatable = |path: &PathBuf| match path.metadata() {
            _ if path == Path::new("-") => renderer.store(&files::read_stdin(limit)?),
            Ok(metadata) if !metadata.is_file() || path.starts_with("/dev") => {
                renderer.store(&files::read(path, limit)?)
            }
            _ => Ok(path.clone()),
        };
        renderer.values.files =
            renderer.values.files.iter().map(repeatable).collect::<Result<_>>()?;
        Ok(renderer)
    }

    fn store(&self, values: &[u8]) -> Result<PathBuf> {
        let folder = files::temporary_folder()?;
        chart_files::write(folder.path(), "values.yaml", values)?;
        let path = folder.path().join("values.yaml");
        self.scratch.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(folder);
        Ok(path)
    }

    /// The user's values alone, and with no `-f` also each file that chart-testing would try.
    pub fn values_to_try(&self, chart: &Chart) -> Result<Vec<Option<ValuesFile>>> {
        let file = |name: &str| {
            Ok(Some(match chart.is_archive() {
                true => ValuesFile { shown: name.into(), path: self.store(&chart.files[name])? },
                false => ValuesFile {
                    shown: files::shown(&chart.path.join(name)),
                    path: chart.path.join(name),
                },
            }))
        };
        [Ok(None)]
            .into_iter()
            .chain(chart.ci_values().filter(|_| self.values.files.is_empty()).map(file))
            .collect()
    }

    pub fn render<'c>(
        &self,
        chart: &'c Chart,
        variant: &Variant,
        operation: Operation,
    ) -> Result<Manifests<'c>> {
        self.render_copy(chart, &chart.path, variant, operation)
    }

    /// Renders the copy of `chart` at `path`.
    pub fn render_copy<'c>(
        &self,
        chart: &'c Chart,
        path: &Path,
        variant: &Variant,
        operation: Operation,
    ) -> Result<Manifests<'c>> {
        // Helm refuses to render a library.
        if chart.is_library() {
            return Ok(Manifests::from_chart(Source::new(String::new()), chart));
        }
        let rendered = self.helm.template(path, &self.values, variant, operation);
        let is_deliberate =
            |error: &anyhow::Error| error.to_string().contains("execution error at");
        let source = match (rendered, &variant.values) {
            (Err(error), _)
                if operation == Operation::Upgrade
                    && is_deliberate(&error)
                    && chart.uses_lookup() =>
            {
                Err(NeedsCluster.into())
            }
            (Err(error), Some(values)) if !error.is::<VersionRefused>() => {
                Err(error).with_context(|| format!("with {}", values.shown))
            }
            (rendered, _) => rendered,
        };
        Ok(Manifests::from_chart(source?, chart))
    }
}
