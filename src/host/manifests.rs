//! Rendered manifests, with the way back to where they came from.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::files;
use crate::chart::{Chart, InChart};
use crate::finding::location::{InFile, InFiles, InPipe, Locate};
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::text::source::{BOM, InputError, Source};

pub struct Manifests<'c> {
    pub source: Source,
    provenance: Provenance<'c>,
}

enum Provenance<'c> {
    Pipe,
    Files(Vec<(usize, Arc<str>)>),
    Chart(&'c Chart),
}

impl<'c> Manifests<'c> {
    pub fn from_stdin(limit: u64) -> Result<Self> {
        Ok(Self {
            source: Source::decode(files::read_stdin(limit)?)?,
            provenance: Provenance::Pipe,
        })
    }

    pub fn from_chart(source: Source, chart: &'c Chart) -> Self {
        Self { source, provenance: Provenance::Chart(chart) }
    }

    pub fn from_files(paths: &[PathBuf], limit: u64) -> Result<Self> {
        if let [path] = paths {
            let source = Source::decode(files::read(path, limit)?)?;
            return Ok(Self {
                source,
                provenance: Provenance::Files(vec![(0, files::shown(path).into())]),
            });
        }
        let (mut text, mut starts) = (String::new(), Vec::new());
        for path in paths {
            // Each is checked alone, so that an error has its own file's line.
            let read = || {
                let source = Source::decode(files::read(path, limit)?)?;
                Stream::read(&source)?.objects(Gitops::Off)?;
                anyhow::Ok(source)
            };
            let source = read().with_context(|| files::shown(path))?;
            starts.push((text.len(), files::shown(path).into()));
            text.extend([source.text().trim_start_matches(BOM), "\n---\n"]);
            if text.len() as u64 > limit {
                bail!("together these files are larger than --max-input-size allows");
            }
        }
        Ok(Self { source: Source::new(text), provenance: Provenance::Files(starts) })
    }

    pub fn locator(&self) -> Box<dyn Locate + '_> {
        let source = &self.source;
        match &self.provenance {
            Provenance::Pipe => Box::new(InPipe(InFile { source, name: "-".into() })),
            Provenance::Files(files) => Box::new(InFiles { source, files }),
            Provenance::Chart(chart) => Box::new(InChart {
                chart,
                rendered: InFile { source, name: files::shown(&chart.path).into() },
            }),
        }
    }

    /// A line of Helm's output means little alone, so for a chart this names the template.
    pub fn explain(&self, error: InputError) -> anyhow::Error {
        let Provenance::Chart(_) = self.provenance else { return error.into() };
        let lines = self.source.text().lines().take(error.line);
        match lines.filter_map(|line| line.strip_prefix("# Source: ")).last() {
            Some(template) => {
                anyhow!("{template}: {} (line {} of Helm's output)", error.cause, error.line)
            }
            None => anyhow!("in Helm's output, {error}"),
        }
    }
}
