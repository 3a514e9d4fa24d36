//! Finds each chart's earlier self, in a commit or in a folder of charts.

mod dependencies;
mod folder;
mod store;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use super::git::IncompleteClone;
use super::git::MergeBase;
use super::scratch::Scratch;
use super::{Limits, chart_files, files};
use crate::chart::{Chart, ChartMetadata, UserValues};
use dependencies::ChartPair;
use folder::FolderOfCharts;
use store::{ChartStore, is_same_text};

pub struct EarlierCharts {
    source: EarlierSource,
    limit: u64,
}

enum EarlierSource {
    Commit(MergeBase),
    Folder(FolderOfCharts),
}

pub enum Pairing {
    New,
    Unchanged,
    Changed(Box<EarlierChart>),
}

/// A chart as it was, with its dependencies, ready for Helm.
pub struct EarlierChart {
    pub chart: Chart,
    /// The user's values, with each file as it was.
    pub values: UserValues,
    _files: Scratch,
}

impl EarlierCharts {
    /// Reads the repository that holds the chart `near`.
    pub fn at_revision(revision: &str, near: &Path, limits: Limits) -> Result<Self> {
        let near = std::path::absolute(near)?;
        let folder = near.ancestors().find(|path| path.is_dir()).unwrap_or(&near);
        let base = MergeBase::with(revision, folder, limits)?;
        Ok(Self { source: EarlierSource::Commit(base), limit: limits.bytes })
    }

    /// `earlier` are the charts below `folder`, and `today` all those that will be paired.
    pub fn in_folder(folder: &Path, earlier: &[&Path], today: &[&Path], limit: u64) -> Self {
        let charts = FolderOfCharts::new(folder, earlier, today, limit);
        Self { source: EarlierSource::Folder(charts), limit }
    }

    /// An error says why the chart cannot be compared.
    pub fn pair(&self, today: &Chart, values: &UserValues) -> Result<Pairing> {
        let (path, commit) = match &self.source {
            EarlierSource::Commit(base) => (path_in_commit(base, today)?, Some(base)),
            EarlierSource::Folder(charts) => (charts.earlier_self_of(today), None),
        };
        let Some(path) = path else { return Ok(Pairing::New) };
        let store = ChartStore { commit, limit: self.limit };
        let pair = ChartPair::load(store, &path, &today.path, &today.files)?;

        let scratch = Scratch::new()?;
        let earlier_values = values_in(commit, values, &scratch, self.limit)?;
        if earlier_values.files == values.files && pair.is_unchanged()? {
            return Ok(Pairing::Unchanged);
        }
        for (name, content) in pair.with_dependencies()? {
            scratch.write(&format!("chart/{name}"), &content)?;
        }
        let copy = scratch.path("chart");
        let mut chart = chart_files::load(&copy, self.limit)?;
        chart.name_files(|file| {
            let file = path.join(file.strip_prefix(&copy).unwrap_or(file));
            (files::shown(&commit.map_or(file.clone(), |base| base.in_work_tree(&file))), true)
        });
        Ok(Pairing::Changed(EarlierChart { chart, values: earlier_values, _files: scratch }.into()))
    }

    /// What goes before the path of an earlier file, so that nobody takes it for today's.
    pub fn label(&self) -> String {
        match &self.source {
            EarlierSource::Commit(base) => format!("{:.7}:", base.id),
            EarlierSource::Folder(_) => String::new(),
        }
    }
}

/// The same folder, or else that of a chart with this name which is no longer where it was.
fn path_in_commit(base: &MergeBase, today: &Chart) -> Result<Option<PathBuf>> {
    if today.is_archive() {
        bail!("it is an archive; give --previous the earlier archive");
    }
    let path = base.path_of(&today.path).context("it is in another repository; check it alone")?;
    if base.file(&path.join("Chart.yaml"))?.is_some() {
        return Ok(Some(path));
    }
    let mut namesakes = Vec::new();
    for file in base.removed_files("Chart.yaml") {
        let header = base.file(file)?.and_then(|content| ChartMetadata::parse(&content).ok());
        if header.is_some_and(|header| header.name == today.name()) {
            namesakes.extend(file.parent());
        }
    }
    let nearest = namesakes.into_iter().max_by_key(|old| folder::common_ending(old, &path));
    Ok(nearest.map(Into::into))
}

/// The values, with a copy in `scratch` for each file that was different in the commit.
fn values_in(
    commit: Option<&MergeBase>,
    today: &UserValues,
    scratch: &Scratch,
    limit: u64,
) -> Result<UserValues> {
    let mut values = today.clone();
    let Some(base) = commit else { return Ok(values) };
    for (number, file) in values.files.iter_mut().enumerate() {
        let Some(path) = base.path_of(file).filter(|_| file.is_file()) else { continue };
        if let Some(earlier) = base.file(&path)?
            && !is_same_text(&earlier, &files::read(file, limit)?)
        {
            *file = scratch.write(&format!("values/{number}.yaml"), &earlier)?;
        }
    }
    Ok(values)
}
