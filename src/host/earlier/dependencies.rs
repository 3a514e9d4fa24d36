//! Says whether a chart has changed, and gives the earlier one the dependencies that it had.
//!
//! Downloaded dependencies are seldom committed. One with a `file://` address is read from its
//! earlier folder. Any other is borrowed from today's chart, if both are locked to one version.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::store::{ChartStore, is_same_text};
use crate::chart::{ChartMetadata, Dependency, Files};
use crate::host::chart_files;

/// Only a circle of `file://` dependencies is deeper than this.
const MAX_DEPTH: usize = 8;
const LOCKS: [&str; 2] = ["Chart.lock", "requirements.lock"];
const DECLARATIONS: [&str; 2] = ["requirements.yaml", "Chart.yaml"];

/// A chart's earlier files, and today's.
pub struct ChartPair<'p> {
    store: ChartStore<'p>,
    earlier_path: PathBuf,
    earlier: Files,
    today_path: PathBuf,
    today: &'p Files,
    depth: usize,
}

impl<'p> ChartPair<'p> {
    pub fn load(
        store: ChartStore<'p>,
        earlier_path: &Path,
        today_path: &Path,
        today: &'p Files,
    ) -> Result<Self> {
        let mut earlier = store.files_of(earlier_path)?;
        for (name, content) in &mut earlier {
            if let Some(twin) = today.get(name).filter(|twin| is_same_text(twin, content)) {
                content.clone_from(twin);
            }
        }
        let (earlier_path, today_path) = (earlier_path.into(), today_path.into());
        Ok(Self { store, earlier_path, earlier, today_path, today, depth: 0 })
    }

    /// The pair of a `file://` dependency.
    fn local<'l>(&'l self, folder: &str, today: &'l Files) -> Result<ChartPair<'l>> {
        if self.depth == MAX_DEPTH {
            bail!("its `file://` dependencies go in a circle");
        }
        let (earlier_path, today_path) =
            (self.earlier_path.join(folder), self.today_path.join(folder));
        let pair = ChartPair::load(self.store, &earlier_path, &today_path, today);
        Ok(ChartPair { depth: self.depth + 1, ..pair.with_context(|| format!("file://{folder}"))? })
    }

    /// The dependencies that the earlier chart lists and does not hold.
    fn missing(&self) -> Vec<Dependency> {
        let mut missing = listed_in(&self.earlier, DECLARATIONS);
        missing.retain(|dependency| held(&self.earlier, &dependency.name).next().is_none());
        missing
    }

    pub fn is_unchanged(&self) -> Result<bool> {
        let missing = self.missing();
        let downloads = missing.iter().flat_map(|dependency| held(self.today, &dependency.name));
        let downloads: Vec<_> = downloads.map(|(folder, _)| folder).collect();
        let counts = |(name, _): &(&String, &Vec<u8>)| {
            let is_new_lock = LOCKS.contains(&name.as_str()) && !self.earlier.contains_key(*name);
            let is_downloaded = downloads.iter().any(|folder| name.starts_with(folder));
            let is_for_authors = name.starts_with("ci/") || name.starts_with("README.md");
            !is_new_lock && !is_downloaded && !is_for_authors && *name != ".helmignore"
        };
        if !self.earlier.iter().filter(counts).eq(self.today.iter().filter(counts)) {
            return Ok(false);
        }
        for folder in missing.iter().filter_map(Dependency::local_folder) {
            let today = chart_files::load(&self.today_path.join(folder), self.store.limit)?;
            if !self.local(folder, &today.files)?.is_unchanged()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The earlier chart's files, with each missing dependency in a folder below `charts/`.
    pub fn with_dependencies(&self) -> Result<Files> {
        let mut files = self.earlier.clone();
        // It has been applied already, and would now reach into the dependencies.
        files.remove(".helmignore");
        for dependency in self.missing() {
            let name = &dependency.name;
            let copies = match dependency.local_folder() {
                Some(folder) => {
                    let built = held(self.today, name).next();
                    let today = built.map(|(folder, _)| below(self.today, folder));
                    let copy =
                        self.local(folder, &today.unwrap_or_default())?.with_dependencies()?;
                    vec![(format!("charts/{}/", name.replace(['/', '\\', '.'], "-")), copy)]
                }
                None => self.borrow(name)?,
            };
            for (folder, copy) in copies {
                files
                    .extend(copy.into_iter().map(|(file, text)| (format!("{folder}{file}"), text)));
            }
        }
        Ok(files)
    }

    /// Today's download of a dependency, with its folder. Aliases may need several versions.
    fn borrow(&self, name: &str) -> Result<Vec<(String, Files)>> {
        let pins = |files: &Files| {
            let locked = listed_in(files, LOCKS);
            let all = if locked.is_empty() { listed_in(files, DECLARATIONS) } else { locked };
            let own = all.into_iter().filter(|dependency| dependency.name == name);
            Vec::from_iter(own.map(|dependency| (dependency.version, dependency.repository)))
        };
        let earlier = pins(&self.earlier);
        let download = |(pinned, _): &(Option<String>, _)| {
            let is_pinned = |(_, version): &(_, String)| pinned.as_ref() == Some(version);
            let (folder, _) = held(self.today, name).find(is_pinned)?;
            Some((folder.to_owned(), below(self.today, folder)))
        };
        let downloads: Option<Vec<_>> = earlier.iter().map(download).collect();
        downloads.filter(|found| !found.is_empty() && earlier == pins(self.today)).with_context(
            || {
                format!(
                    "Chart.lock does not pin `{name}` to the same version then and now; check the \
                 earlier chart out, run `helm dependency build` in it, and pass that as --previous"
                )
            },
        )
    }
}

/// The dependencies in a chart's files of these names.
fn listed_in(files: &Files, names: [&str; 2]) -> Vec<Dependency> {
    let headers = names.into_iter().filter_map(|name| ChartMetadata::parse(files.get(name)?).ok());
    headers.flat_map(|header| header.dependencies).collect()
}

/// The folder and the version of each chart of this name in `charts/`.
fn held<'f>(files: &'f Files, name: &str) -> impl Iterator<Item = (&'f str, String)> {
    files.iter().filter_map(move |(file, content)| {
        let folder = file.strip_suffix("Chart.yaml")?;
        let inner = folder.strip_prefix("charts/")?.strip_suffix('/')?;
        let header = (!inner.contains('/')).then(|| ChartMetadata::parse(content).ok())??;
        (header.name == name).then_some((folder, header.version.unwrap_or_default()))
    })
}

fn below(files: &Files, folder: &str) -> Files {
    let inner = |(name, content): (&String, &Vec<u8>)| {
        Some((name.strip_prefix(folder)?.to_owned(), content.clone()))
    };
    files.iter().filter_map(inner).collect()
}
