//! `jobsweep fix`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Status;
use super::args::FixArgs;
use super::convert::glob_set;
use super::settings::Settings;
use crate::analysis::{Analysis, Coverage, Renders};
use crate::chart::{Chart, QuickKeys, UserValues};
use crate::fate::Target;
use crate::fix::{FixOptions, Fixer, Medium, Parent, Repair, in_writing_order};
use crate::host::helm::Helm;
use crate::host::inputs::{self, Input};
use crate::host::progress::ProgressDisplay;
use crate::host::renderer::{ChartRenderer, store_piped_values};
use crate::host::{chart_files, files, terminal};
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::report::{FixSummary, write_diff};
use crate::text::wording;
use crate::{parallel, yaml};

pub fn run(args: &FixArgs, settings: &Settings) -> Result<Status> {
    let (paths, mut values) = (charts(args)?, args.chart.user_values());
    let _piped_values = store_piped_values(&mut values, args.common.max_input_size)?;
    let target = args.deployment.target(&args.common)?;
    let run = FixRun { args, settings, target };
    let parents = run.parents(&paths, &values);
    let repairs = ProgressDisplay::during("Trying edits", paths.len(), |progress| {
        parallel::map(&paths, |path| {
            let repaired = run.repair(path, &values, &parents);
            progress.advance();
            repaired
        })
    });
    for warning in args.deployment.warning_on_short_ttl().into_iter().chain(settings.warnings()) {
        terminal::say(&format!("jobsweep: {warning}"));
    }
    let mut status = Status::Fine;
    for (path, repaired) in paths.iter().zip(repairs) {
        let is_one_of_many = paths.len() > 1;
        if let Err(error) =
            repaired.and_then(|(repair, chart)| deliver(&chart, &repair, args, is_one_of_many))
        {
            terminal::say(&format!("jobsweep: error: {}: {error:#}", files::shown(path)));
            status = Status::BadInput;
        }
    }
    Ok(status)
}

/// The charts at or below the paths, as lint finds them.
fn charts(args: &FixArgs) -> Result<Vec<PathBuf>> {
    let (excluded, mut charts) = (glob_set(&args.exclude).context("--exclude")?, Vec::new());
    for path in &args.paths {
        if args.medium != Medium::Chart && !path.is_dir() {
            charts.push(path.clone());
            continue;
        }
        let inputs = inputs::discover(path, &excluded, args.common.max_input_size);
        let inputs = inputs.with_context(|| files::shown(path))?;
        let mut found: Vec<_> = inputs.iter().filter_map(Input::as_chart).collect();
        found.retain(|chart| chart.is_dir() || args.medium != Medium::Chart);
        if found.is_empty() && !inputs.is_empty() && (args.exclude.is_empty() || !path.is_dir()) {
            bail!(
                "{}: this is not a chart's folder, with a Chart.yaml and templates to edit, and holds none; `--as values` and `--as patches` take an archive too",
                files::shown(path)
            );
        }
        charts.extend(found.into_iter().map(Into::into));
    }
    let mut seen = BTreeSet::new();
    charts.retain(|chart| seen.insert(files::real_path(chart)));
    if charts.is_empty() {
        terminal::say("jobsweep: --exclude leaves nothing to fix");
    } else if charts.len() > 1 && args.medium != Medium::Chart {
        bail!(
            "`--as` prints the changes for one chart, and there are {}",
            wording::count(charts.len(), "chart")
        );
    }
    Ok(charts)
}

/// What all the charts of one run share.
struct FixRun<'r> {
    args: &'r FixArgs,
    settings: &'r Settings,
    target: Target,
}

impl FixRun<'_> {
    fn load(&self, path: &Path) -> Result<Chart> {
        chart_files::load(path, self.args.common.max_input_size)
    }

    /// The charts that depend on one of `paths`, by their real paths. Each is either among `paths`
    /// itself, or has one of them in its `charts/` folder.
    fn parents(&self, paths: &[PathBuf], values: &UserValues) -> BTreeMap<PathBuf, Parent> {
        let named = BTreeSet::from_iter(paths.iter().map(|path| files::real_path(path)));
        let around = paths.iter().flat_map(|path| chart_files::charts_around(path));
        let candidates = Vec::from_iter(&named | &around.collect());
        // Values and patches are for one release, and reach no other chart.
        if candidates.len() < 2 || self.args.medium != Medium::Chart {
            return BTreeMap::new();
        }
        let families = parallel::map(&candidates, |path| {
            let chart = self.load(path).ok()?;
            Some((path.clone(), chart.name().to_owned(), chart.dependency_names()))
        });
        let families: Vec<_> = families.into_iter().flatten().collect();
        let is_parent = |(own, _, dependencies): &&(PathBuf, String, BTreeSet<String>)| {
            let mut others =
                families.iter().filter(|(path, ..)| path != own && named.contains(path));
            others.any(|(_, name, _)| dependencies.contains(name))
        };
        let parents: Vec<_> = families.iter().filter(is_parent).map(|(path, ..)| path).collect();
        let (release, namespace) = (values.release.clone(), values.namespace.clone());
        let without_values = UserValues { release, namespace, ..UserValues::default() };
        let surveyed = parallel::map(&parents, |&path| {
            // The user's values are meant for the charts that the user has named.
            let values = if named.contains(path) { values } else { &without_values };
            let parent =
                self.with_fixer(&self.load(path).ok()?, values, &[], |fixer| fixer.as_parent());
            Some((path.clone(), parent.ok()?))
        });
        surveyed.into_iter().flatten().collect()
    }

    fn repair(
        &self,
        path: &Path,
        values: &UserValues,
        parents: &BTreeMap<PathBuf, Parent>,
    ) -> Result<(Repair, Chart)> {
        let (chart, own_path) = (self.load(path)?, files::real_path(path));
        // A chart may wrap another of its own name.
        let others = parents.iter().filter(|(path, _)| **path != own_path);
        let parents: Vec<_> = others.map(|(_, parent)| parent).collect();
        Ok((self.with_fixer(&chart, values, &parents, |fixer| fixer.repair())??, chart))
    }

    fn with_fixer<T>(
        &self,
        chart: &Chart,
        values: &UserValues,
        parents: &[&Parent],
        work: impl FnOnce(&Fixer) -> T,
    ) -> Result<T> {
        let Self { args, settings, target } = self;
        let helm = Helm::new(args.common.limits());
        let renderer = ChartRenderer::new(&helm, chart, settings.values_for(chart, values));
        let mut coverage = Coverage {
            versions: vec![(KubeVersion::ASSUMED, VersionSource::Assumed)],
            values: Vec::new(),
            all_jobs: args.chart.all_jobs,
        };
        // Whoever only deploys a chart has no use for the values that its authors test with.
        let mut other_values = Vec::new();
        if args.medium == Medium::Chart {
            coverage.versions = chart.default_versions();
            coverage.values = args.chart.ci_values(chart, &renderer.values)?;
            other_values = args.chart.ci_values(chart, &UserValues::default())?;
            other_values.retain(|file| !coverage.values.contains(file));
        }
        let options = FixOptions {
            medium: args.medium,
            rules: &args.rule,
            adds_cleanup_hook: args.cleanup_hook && args.medium == Medium::Chart,
            allows_unsafe: args.unsafe_fixes,
            release: &args.chart.release_name,
            namespace: &args.chart.namespace,
            coverage: &coverage,
            other_values,
            parents,
        };
        let quick = QuickKeys { chart, renderer: &renderer };
        let analysis = Analysis { target, preferences: &settings.preferences, render: None };
        Ok(work(&Fixer { analysis, renders: &Renders::new(chart, &quick), options: &options }))
    }
}

fn deliver(chart: &Chart, repair: &Repair, args: &FixArgs, is_one_of_many: bool) -> Result<()> {
    terminal::say_debug(repair.reasons.iter().cloned());
    for warning in &repair.warnings {
        terminal::say(&format!("jobsweep: {}: {warning}", chart.shown));
    }
    let heading = is_one_of_many.then_some(&*chart.shown);
    let summary = FixSummary {
        repair,
        heading,
        medium: args.medium,
        is_written: !args.diff,
        chart_version: chart.version(),
    };
    if args.medium == Medium::Chart && !args.diff {
        let edited = in_writing_order(&repair.overlay.files);
        chart_files::save(chart, &edited, args.common.max_input_size)?;
        return files::print(|out| summary.write(out));
    }
    files::print(|out| match args.medium {
        Medium::Chart => write_diffs(out, chart, repair),
        Medium::Values => {
            let values = repair.overlay.values.as_ref();
            out.write_all(values.map_or_else(|| "{}\n".into(), yaml::to_yaml).as_bytes())
        }
        Medium::Patches => out.write_all(repair.patches.as_bytes()),
    })?;
    // Standard output holds only what is to be saved or applied.
    _ = files::buffered(io::stderr().lock(), |out| summary.write(out));
    Ok(())
}

fn write_diffs(out: &mut dyn Write, chart: &Chart, repair: &Repair) -> io::Result<()> {
    for (name, new) in &repair.overlay.files {
        let shown = files::shown(&chart.path.join(name));
        write_diff(out, &shown, chart.text_of(name), &String::from_utf8_lossy(new))?;
    }
    Ok(())
}
