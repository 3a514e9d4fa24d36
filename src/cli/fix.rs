//! `jobsweep fix`.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Status;
use super::args::FixArgs;
use super::settings::Settings;
use crate::analysis::{Analysis, Coverage, Renders};
use crate::chart::{Chart, Files};
use crate::fix::{Fixer, Medium};
use crate::host::helm::Helm;
use crate::host::progress::Progress;
use crate::host::renderer::{ChartRenderer, store_piped_values};
use crate::host::{chart_files, files, scratch, terminal};
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::report::{FixSummary, write_diff};

pub fn run(args: &FixArgs, settings: &Settings) -> Result<Status> {
    fix(args, settings).with_context(|| files::shown(&args.path))?;
    Ok(Status::Fine)
}

fn fix(args: &FixArgs, settings: &Settings) -> Result<()> {
    let edits_chart = args.medium == Medium::Chart;
    if edits_chart && !args.path.join("Chart.yaml").is_file() {
        bail!(
            "this is not a chart's folder, with a Chart.yaml and templates to edit; `--as values` and `--as patches` take an archive too"
        );
    }
    let (limit, helm) = (args.common.max_input_size, Helm::new(args.common.limits()));
    let chart = &chart_files::load(&args.path, limit)?;
    let mut values = args.chart.user_values();
    let _piped_values = store_piped_values(&mut values, limit)?;
    let renderer = ChartRenderer::new(&helm, chart, settings.values_for(chart, &values));
    let coverage = Coverage {
        versions: versions(chart, edits_chart),
        // Whoever only deploys a chart has no use for the values that its authors test with.
        values: if edits_chart {
            args.chart.ci_values(chart, &renderer.values)?
        } else {
            Vec::new()
        },
        all_jobs: args.chart.all_jobs,
    };
    let fixer = Fixer {
        analysis: Analysis {
            target: &args.deployment.target(&args.common)?,
            preferences: &settings.preferences,
            render: None,
        },
        renders: &Renders::new(chart, &renderer),
        release: &args.chart.release_name,
        namespace: &args.chart.namespace,
        why_unwritable: &|name| why_unwritable(chart, name),
    };
    let repair = Progress::during("Trying edits", 0, |_| {
        fixer.repair(&coverage, args.medium, args.cleanup_hook && edits_chart)
    })?;
    terminal::say_debug(repair.reasons.iter().cloned());
    args.deployment
        .warning_on_short_ttl()
        .iter()
        .for_each(|it| terminal::say(&format!("jobsweep: {it}")));

    let summary = FixSummary { repair: &repair, medium: args.medium, is_written: !args.diff };
    if edits_chart && !args.diff {
        write(chart, &repair.overlay.files, limit)?;
        return files::print(|out| summary.write(out));
    }
    files::print(|out| match edits_chart {
        true => repair.overlay.files.iter().try_for_each(|(name, new)| {
            let old = chart.files.get(name).map(|old| String::from_utf8_lossy(old));
            write_diff(
                out,
                &files::shown(&chart.path.join(name)),
                old.as_deref(),
                &String::from_utf8_lossy(new),
            )
        }),
        false => out.write_all(repair.printed.as_bytes()),
    })?;
    // Standard output holds only what is to be saved or applied.
    _ = files::buffered(io::stderr().lock(), |out| summary.write(out));
    Ok(())
}

/// An edit of the chart has to be sound on both sides of 1.23.
fn versions(chart: &Chart, edits_chart: bool) -> Vec<(KubeVersion, VersionSource)> {
    let old = match chart.oldest_version() {
        Some(oldest) => (oldest, VersionSource::Chart),
        None => (KubeVersion::LAST_WITHOUT_TTL, VersionSource::Assumed),
    };
    let old = Some(old).filter(|(version, _)| edits_chart && !version.guarantees_ttl());
    old.into_iter().chain([(KubeVersion::ASSUMED, VersionSource::Assumed)]).collect()
}

fn write(chart: &Chart, edited: &Files, limit: u64) -> Result<()> {
    let folders: BTreeSet<_> =
        chart.files.keys().filter_map(|name| Path::new(name).parent()).collect();
    folders.iter().for_each(|folder| {
        scratch::clear_abandoned(&chart.path.join(folder), scratch::FILE_PREFIX)
    });
    for name in edited.keys() {
        let path = chart.path.join(name);
        if path.exists().then(|| files::read(&path, limit)).transpose()?.as_ref()
            != chart.files.get(name)
        {
            bail!("{} changed meanwhile; run this again", files::shown(&path));
        }
    }
    // The values come last by name, and first here, so that no template reads a value too early.
    edited.iter().rev().try_for_each(|(name, content)| {
        files::replace(&chart.path.join(name), |out| out.write_all(content))
    })
}

fn why_unwritable(chart: &Chart, name: &str) -> Option<&'static str> {
    let (file, root) =
        (chart.path.join(name).canonicalize().ok()?, chart.path.canonicalize().ok()?);
    if !file.starts_with(&root) || file.starts_with(root.join("charts")) {
        return Some("its template is a link that leads out of the chart");
    }
    chart
        .files
        .get(name)
        .is_none_or(|content| str::from_utf8(content).is_err())
        .then_some("its template is not UTF-8")
}
