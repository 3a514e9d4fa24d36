//! Works out what `--previous` names.

use std::path::Path;

use anyhow::{Context, Result};
use globset::GlobSet;

use crate::analysis::Manifests;
use crate::chart::Chart;
use crate::host::earlier::{EarlierCharts, IncompleteClone};
use crate::host::inputs::{self, Input};
use crate::host::kustomize::{self, Build, Origins};
use crate::host::{Limits, chart_files, manifests};
use crate::manifest::Gitops;

const FILE_ENDINGS: [&str; 5] = [".yaml", ".yml", ".json", ".tgz", ".tar.gz"];

pub enum PreviousInput {
    /// One release, for every input.
    Manifests(Manifests<'static>, Origins),
    /// One chart, for every input.
    Chart(Box<Chart>),
    /// An earlier self for each chart.
    Earlier(EarlierCharts),
    /// A revision that this clone cannot show.
    OutOfReach(IncompleteClone),
}

impl PreviousInput {
    /// A path that exists wins over a revision of the same name.
    pub fn read(path: &Path, inputs: &[Input], limits: Limits) -> Result<Self> {
        let charts: Vec<_> = inputs.iter().filter_map(Input::as_chart).collect();
        match (path.to_str(), charts.first()) {
            (Some(revision), Some(chart)) if may_be_revision(revision) && !path.exists() => {
                match EarlierCharts::at_revision(revision, chart, limits) {
                    Ok(earlier) => Ok(Self::Earlier(earlier)),
                    Err(error) => error
                        .downcast()
                        .map(Self::OutOfReach)
                        .context("it is no file or folder, and cannot be read as a revision"),
                }
            }
            _ => Self::at_path(path, &charts, limits),
        }
    }

    fn at_path(path: &Path, today: &[&Path], limits: Limits) -> Result<Self> {
        let limit = limits.bytes;
        let found = inputs::discover(path, &GlobSet::empty(), limit)?;
        let earlier: Vec<_> = found.iter().filter_map(Input::as_chart).collect();
        let is_folder_of_charts =
            path.is_dir() && !chart_files::is_chart(path) && !earlier.is_empty();
        if is_folder_of_charts && !today.is_empty() {
            return Ok(Self::Earlier(EarlierCharts::in_folder(path, &earlier, today, limit)));
        }
        let manifests = match found.as_slice() {
            [Input::Chart(path)] => return Ok(Self::Chart(chart_files::load(path, limit)?.into())),
            [Input::Kustomization(path)] => {
                let Build { origins, note } = kustomize::build(path, limits)?;
                let manifests =
                    origins.manifests().context(note.unwrap_or("it builds nothing".into()))?;
                return Ok(Self::Manifests(manifests, origins));
            }
            [Input::Stdin] => manifests::from_stdin(limit)?,
            found => {
                let files = |input: &Input| {
                    if let Input::Files(_, paths) = input { Some(paths.clone()) } else { None }
                };
                let paths: Option<Vec<_>> = found.iter().map(files).collect();
                let paths = paths.context("this folder holds more than one release")?;
                manifests::from_files(&paths.concat(), limit)?
            }
        };
        manifests.stream()?.objects(Gitops::Off)?;
        Ok(Self::Manifests(manifests, Origins::default()))
    }
}

/// A shallow clone cannot tell a mistyped path from a branch that it lacks, so what is plainly a
/// path never counts as a revision.
fn may_be_revision(text: &str) -> bool {
    !text.starts_with(['-', '.', '/']) && !FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}
