//! Lint's `--baseline` and `--write-baseline`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::finding::{Baseline, ChartFolders, Report};
use crate::host::chart_files::is_chart;
use crate::host::{files, terminal};
use crate::rules;
use crate::text::source::{BOM, Source};
use crate::text::wording;

pub struct BaselineFile {
    baseline: Baseline,
    /// The folder that the file is in.
    home: PathBuf,
}

impl BaselineFile {
    pub fn read(path: &Path, limit: u64) -> Result<Self> {
        let shown = || files::shown(path);
        let source = Source::decode(files::read(path, limit)?).with_context(shown)?;
        let text = source.text().trim_start_matches(BOM);
        let (mut baseline, home) = (Baseline::parse(text).with_context(shown)?, home_of(path));
        baseline.follow_moved_charts(|folder| is_chart(&home.join(folder)));
        Ok(Self { baseline, home })
    }

    /// Accepts the report's findings. None if an input failed, whose findings would be lost.
    pub fn write(path: &Path, report: &Report) -> Result<Option<Self>> {
        let shown = path.display();
        if !report.failures.is_empty() {
            terminal::say(&format!(
                "jobsweep: did not write {shown}, because an input could not be checked"
            ));
            return Ok(None);
        }
        let home = home_of(path);
        let baseline = Baseline::of(report, &chart_folders(report, &home));
        files::replace(path, |out| baseline.write(out))?;
        let findings = wording::count(baseline.len(), "finding");
        terminal::say(&format!("jobsweep: wrote {findings} to {shown}"));
        Ok(Some(Self { baseline, home }))
    }

    /// Takes the accepted findings out of the report, and says which entries can go.
    pub fn apply_to(&self, report: &mut Report) {
        let folders = chart_folders(report, &self.home);
        let effect = self.baseline.hide_known(report, &folders, &rules::about_lingering());
        if effect.hidden > 0 {
            let findings = wording::count(effect.hidden, "finding");
            report.warnings.push(format!("the baseline hides {findings}."));
        }
        for entry in effect.outdated {
            report.warnings.push(format!("a baseline entry no longer matches: {entry}."));
        }
    }
}

fn home_of(file: &Path) -> PathBuf {
    let folder = Path::new(".").join(file).parent().map(Path::canonicalize);
    folder.and_then(Result::ok).unwrap_or_default()
}

fn chart_folders(report: &Report, home: &Path) -> ChartFolders {
    let mut folders = ChartFolders::new();
    for run in &report.runs {
        if let Ok(folder) = Path::new(&*run.input).canonicalize()
            && is_chart(&folder)
        {
            folders.insert(run.input.clone(), files::with_slashes(&way_between(home, &folder)));
        }
    }
    folders
}

/// Both paths are absolute.
fn way_between(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}
