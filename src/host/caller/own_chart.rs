//! Finds the chart that the calling Helm is deploying.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Caller, Unanswered};
use crate::host::Limits;
use crate::host::helm::flag;
use crate::host::scratch::Scratch;
use crate::post_render::HelmMajor;

pub struct ChartOnDisk {
    /// A folder or an archive.
    pub path: PathBuf,
    _download: Option<Scratch>,
}

impl Caller {
    pub(super) fn chart(
        &self,
        major: HelmMajor,
        limits: Limits,
    ) -> Result<ChartOnDisk, Unanswered> {
        let reference = self.args.chart().ok_or(Unanswered::Failed("pull"))?;
        // Only Helm 4 prefers `--repo` to a folder of that name.
        let is_remote = major == HelmMajor::Four && self.args.has_repo();
        let local = Some(self.path_to(reference)).filter(|path| !is_remote && path.exists());
        let downloaded = || self.just_downloaded(reference, limits);
        if let Some(path) = local.or_else(|| (major == HelmMajor::Three).then(downloaded)?) {
            return Ok(ChartOnDisk { path, _download: None });
        }
        // Helm 4 takes the archive from its own cache.
        let folder = Scratch::new().map_err(|_| Unanswered::NoScratch)?;
        let pull = self.command("pull").args(&self.args.source_flags);
        pull.args([flag("destination", folder.path("")), "--".into(), reference.into()])
            .ask(&[], limits)?;
        let path = archives_in(&folder.path("")).next().ok_or(Unanswered::Failed("pull"))?;
        Ok(ChartOnDisk { path, _download: Some(folder) })
    }

    /// Helm 3 downloads a chart into its cache at every run. None unless exactly one archive of that
    /// chart is as new as this run.
    fn just_downloaded(&self, reference: &str, limits: Limits) -> Option<PathBuf> {
        let cache = self.path_to(&self.setting("HELM_REPOSITORY_CACHE", limits)?);
        let last = reference.rsplit('/').next()?;
        let name = last.split([':', '@']).next()?;
        let is_it = |path: &PathBuf| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            let version = file.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
            let is_version = |text: &str| {
                let text = text.trim_start_matches('v');
                text.starts_with(|c: char| c.is_ascii_digit())
                    && self.args.exact_chart_version().is_none_or(|it| text == format!("{it}.tgz"))
            };
            let written = fs::metadata(path).and_then(|file| file.modified()).ok();
            (file == name || version.is_some_and(is_version))
                && written.zip(self.started).is_some_and(|(written, started)| written >= started)
        };
        let [archive] = Vec::from_iter(archives_in(&cache).filter(is_it)).try_into().ok()?;
        Some(archive)
    }
}

fn archives_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|path| path.is_file())
}
