//! A scratch copy of the chart, on which edits are tried before any real file changes.

use anyhow::Result;
use tempfile::TempDir;

use crate::chart::{Files, Variant};
use crate::fate::{Operation, Target};
use crate::fix::{Lens, Snapshot, reconciled};
use crate::host::chart_files;
use crate::host::helm::VersionRefused;
use crate::host::renderer::{NeedsCluster, Renderer};
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::parallel;

pub struct Workbench<'l, 'c> {
    lens: Lens<'l, 'c>,
    renderer: Renderer,
    target: Target,
    copy: TempDir,
    cases: Vec<(Variant, Operation)>,
}

impl<'l, 'c> Workbench<'l, 'c> {
    /// Finds the ways in which the chart renders, on both sides of 1.23, and returns those renders.
    pub fn open(
        lens: Lens<'l, 'c>,
        renderer: Renderer,
        target: Target,
    ) -> Result<(Self, Vec<Snapshot<'c>>)> {
        let chart = lens.chart;
        let copy = chart_files::copy(&chart.path, renderer.helm.limits.bytes)?;
        let mut bench = Self { lens, renderer, target, copy, cases: Vec::new() };
        let mut snapshots = match bench.add_version(KubeVersion::ASSUMED) {
            Err(error) if error.is::<VersionRefused>() => {
                bench.add_version(chart.oldest_version_with_ttl())?
            }
            snapshots => snapshots?,
        };
        match chart.oldest_version() {
            Some(oldest) if oldest.guarantees_ttl() => {}
            Some(oldest) => snapshots.extend(bench.add_version(oldest)?),
            // With no stated bound, a template may well refuse an old cluster itself.
            None => snapshots
                .extend(bench.add_version(KubeVersion::LAST_WITHOUT_TTL).unwrap_or_default()),
        }
        Ok((bench, reconciled(snapshots)))
    }

    fn add_version(&mut self, version: KubeVersion) -> Result<Vec<Snapshot<'c>>> {
        let variant = |values| Variant {
            version: version.clone(),
            version_source: VersionSource::Chart,
            values,
        };
        let variants = self.renderer.values_to_try(self.lens.chart)?.into_iter().map(variant);
        let cases: Vec<_> = variants
            .flat_map(|variant| Operation::BOTH.map(|operation| (variant.clone(), operation)))
            .collect();
        let results = parallel::map(&cases, |case| self.snapshot(case));
        let rendered = cases
            .into_iter()
            .zip(results)
            .filter(|(_, result)| !result.as_ref().is_err_and(|error| error.is::<NeedsCluster>()));
        let (cases, snapshots): (Vec<_>, _) =
            rendered.map(|(case, result)| Ok((case, result?))).collect::<Result<_>>()?;
        self.cases.extend(cases);
        Ok(snapshots)
    }

    fn snapshot(&self, (variant, operation): &(Variant, Operation)) -> Result<Snapshot<'c>> {
        let manifests =
            self.renderer.render_copy(self.lens.chart, self.copy.path(), variant, *operation)?;
        let target = Target {
            operation: Some(*operation),
            ..self.target.at(variant.version.clone(), variant.version_source)
        };
        self.lens
            .snapshot(&manifests.source, &*manifests.locator(), &target)
            .map_err(|error| manifests.explain(error))
    }

    /// Every render, with these files in place of the chart's own.
    pub fn render(&self, files: &Files) -> Result<Vec<Snapshot<'c>>> {
        files
            .iter()
            .try_for_each(|(name, content)| chart_files::write(self.copy.path(), name, content))?;
        let snapshots = parallel::map(&self.cases, |case| self.snapshot(case));
        for name in files.keys() {
            let original = self.lens.chart.files.get(name).map_or(&[][..], Vec::as_slice);
            chart_files::write(self.copy.path(), name, original)?;
        }
        snapshots.into_iter().collect::<Result<_>>().map(reconciled)
    }
}
