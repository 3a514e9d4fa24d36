//! Checks a chart: for each version and values file, an install and an upgrade.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::linter::Linter;
use crate::chart::{ChangingNames, Chart, ValuesFile, Variant, next_revision};
use crate::fate::Operation;
use crate::finding::{Failure, Report, Run};
use crate::host::helm::VersionRefused;
use crate::host::manifests::Manifests;
use crate::host::renderer::NeedsCluster;
use crate::host::{chart_files, files};
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::parallel;

/// A run, and what it had to leave out.
type Checked = (Run, Option<NeedsCluster>);

pub fn check(linter: &Linter, chart: &Chart) -> Result<Report> {
    let later = later_copy(chart, linter.renderer.helm.limits.bytes);
    let check = Check {
        linter,
        chart,
        name: files::shown(&chart.path),
        values: linter.renderer.values_to_try(chart)?,
        later: later.as_ref().map(TempDir::path),
    };
    let mut versions = linter.versions.clone();
    if versions.is_empty() {
        let oldest = chart.oldest_version().filter(|oldest| !oldest.guarantees_ttl());
        versions.extend(oldest.map(|oldest| (oldest, VersionSource::Chart)));
        versions.push((KubeVersion::ASSUMED, VersionSource::Assumed));
    }
    let mut results = check.versions(&versions);
    let is_refused =
        |result: &Result<Checked>| result.as_ref().is_err_and(|error| error.is::<VersionRefused>());
    if linter.versions.is_empty() && results.last().is_some_and(|(_, result)| is_refused(result)) {
        results.extend(check.versions(&[(chart.oldest_version_with_ttl(), VersionSource::Chart)]));
    }

    let mut report = Report::default();
    let admits_some = !results.iter().all(|(_, result)| is_refused(result));
    for (variant, result) in results {
        match result {
            _ if admits_some && is_refused(&result) => {
                report.warnings.push(format!(
                    "{}: skipped Kubernetes {}, which its kubeVersion rules out.",
                    check.name, variant.version
                ));
            }
            Ok((run, gap)) => {
                report.runs.push(run);
                report.warnings.extend(gap.map(|gap| format!("{}: {gap}.", check.name)));
            }
            // The other variants mostly fail for the same reason.
            Err(error) => report.failures.extend(
                report.failures.is_empty().then(|| Failure::new(check.name.clone(), &error)),
            ),
        }
    }
    report.warnings.sort();
    report.warnings.dedup();
    Ok(report)
}

/// A copy that renders as a later revision would, if any template can tell the difference.
fn later_copy(chart: &Chart, limit: u64) -> Option<TempDir> {
    let rewritten = Some(next_revision(&chart.files)).filter(|files| !files.is_empty())?;
    let copy = chart_files::copy(&chart.path, limit).ok()?;
    rewritten
        .iter()
        .try_for_each(|(name, content)| chart_files::write(copy.path(), name, content))
        .ok()?;
    Some(copy)
}

struct Check<'c> {
    linter: &'c Linter<'c>,
    chart: &'c Chart,
    name: String,
    values: Vec<Option<ValuesFile>>,
    later: Option<&'c Path>,
}

impl Check<'_> {
    fn versions(
        &self,
        versions: &[(KubeVersion, VersionSource)],
    ) -> Vec<(Variant, Result<Checked>)> {
        let variants = versions.iter().flat_map(|(version, source)| {
            self.values.iter().map(|values| Variant {
                version: version.clone(),
                version_source: *source,
                values: values.clone(),
            })
        });
        parallel::map(&variants.collect::<Vec<_>>(), |variant| {
            (variant.clone(), self.variant(variant))
        })
    }

    fn variant(&self, variant: &Variant) -> Result<Checked> {
        let renderer = &self.linter.renderer;
        let install = renderer.render(self.chart, variant, Operation::Install)?;
        let upgrade = match renderer.render(self.chart, variant, Operation::Upgrade) {
            Err(error) if error.is::<NeedsCluster>() => None,
            upgrade => Some(upgrade.context("when rendered for an upgrade")?),
        };
        let gap = upgrade.is_none().then_some(NeedsCluster);
        let last_operation =
            if upgrade.is_some() { Operation::Upgrade } else { Operation::Install };
        let upgrade = upgrade.as_ref().unwrap_or(&install);
        // Names that differ between those two may be random, or may just name the operation.
        let may_change = self.later.is_some() || !changing_names(&install, upgrade).is_empty();
        let again = |path| renderer.render_copy(self.chart, path, variant, last_operation).ok();
        let later = may_change
            .then(|| self.later.and_then(again).or_else(|| again(&self.chart.path)))
            .flatten();
        let changing = later.map(|later| changing_names(upgrade, &later)).unwrap_or_default();

        let mut run = self.linter.judge(
            &self.name,
            &install,
            variant,
            Some((Operation::Install, &changing)),
        )?;
        run.merge(self.linter.judge(
            &self.name,
            upgrade,
            variant,
            Some((Operation::Upgrade, &changing)),
        )?);
        Ok((run, gap))
    }
}

fn changing_names(one: &Manifests, other: &Manifests) -> ChangingNames {
    let compare = || {
        let (one, other) = (Stream::read(&one.source).ok()?, Stream::read(&other.source).ok()?);
        Some(ChangingNames::between(
            &one.objects(Gitops::Off).ok()?,
            &other.objects(Gitops::Off).ok()?,
        ))
    };
    compare().unwrap_or_default()
}
