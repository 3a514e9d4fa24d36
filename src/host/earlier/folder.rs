//! Pairs today's charts with those of an earlier folder, by name and by place.

use std::path::{Path, PathBuf};

use semver::Version;

use crate::chart::Chart;
use crate::host::chart_files;
use crate::host::files::real_path;
use crate::parallel;

pub struct FolderOfCharts {
    folder: PathBuf,
    earlier: Vec<ListedChart>,
    today: Vec<PathBuf>,
}

struct ListedChart {
    path: PathBuf,
    /// None if the chart cannot be read.
    name: Option<String>,
    version: Option<Version>,
}

impl FolderOfCharts {
    pub fn new(folder: &Path, earlier: &[&Path], today: &[&Path], limit: u64) -> Self {
        let earlier = parallel::map(earlier, |&path| {
            let chart = chart_files::load(path, limit).ok();
            let version = chart.as_ref().and_then(|chart| chart.version()?.parse().ok());
            ListedChart { path: path.into(), name: chart.map(|chart| chart.name().into()), version }
        });
        Self {
            folder: folder.into(),
            earlier,
            today: today.iter().map(|path| real_path(path)).collect(),
        }
    }

    /// The chart with the same name or at the same place. Of several, the one whose path is most
    /// alike wins, and then the highest version.
    pub fn earlier_self_of(&self, chart: &Chart) -> Option<PathBuf> {
        if let ([only], [_]) = (&self.earlier[..], &self.today[..]) {
            return Some(only.path.clone());
        }
        let path = real_path(&chart.path);
        let has_name = |old: &ListedChart| old.name.as_deref() == Some(chart.name());
        let has_place = |old: &ListedChart| {
            old.path.strip_prefix(&self.folder).is_ok_and(|place| path.ends_with(place))
        };
        // A new chart may be the namesake of one that is still there.
        let suits_another = |old: &ListedChart| {
            let own = common_ending(&old.path, &path);
            self.today.iter().any(|other| common_ending(&old.path, other) > own)
        };
        let candidates = self
            .earlier
            .iter()
            .filter(|old| (has_name(old) || has_place(old)) && !suits_another(old));
        let best = candidates
            .max_by_key(|&old| (has_name(old), common_ending(&old.path, &path), &old.version));
        best.map(|old| old.path.clone())
    }
}

/// How many names both paths end with.
pub fn common_ending(one: &Path, other: &Path) -> usize {
    one.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other).count()
}
