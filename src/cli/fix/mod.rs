//! `jobsweep fix`.

mod summary;
mod workbench;

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Status;
use super::args::FixArgs;
use crate::apply::render;
use crate::chart::{Chart, Files, SourceFile};
use crate::fix::{self, CleanupHook, Edit, Lens};
use crate::host::{chart_files, files};
use crate::report::write_diff;
use crate::rules::Preferences;
use summary::Summary;
use workbench::Workbench;

pub fn run(args: &FixArgs, preferences: &Preferences) -> Result<Status> {
    fix(args, preferences).with_context(|| files::shown(&args.path))?;
    Ok(Status::Fine)
}

fn fix(args: &FixArgs, preferences: &Preferences) -> Result<()> {
    if !args.path.join("Chart.yaml").is_file() {
        bail!("this is not a chart's folder, with a Chart.yaml and templates to edit");
    }
    let chart = chart_files::load(&args.path, args.common.max_input_size)?;
    let options = render::Options::default();
    let lens =
        Lens { chart: &chart, preferences, options: &options, namespace: &args.chart.namespace };
    let (workbench, before) = Workbench::open(
        lens,
        args.chart.renderer(&args.common)?,
        args.deployment.target(&args.common)?,
    )?;

    let render = |files: &Files| workbench.render(files).map_err(|error| format!("{error:#}"));
    let is_gated = !chart.oldest_version().is_some_and(|oldest| oldest.guarantees_ttl());
    let repair = fix::repair(&before, &render, is_gated, |file| obstacle(&chart, file));
    let hook = CleanupHook::proven(
        &repair.after,
        &Edit::files(&repair.edits),
        &args.chart.release_name,
        &render,
    );

    let edited = Edit::apply(&repair.edits);
    let summary = Summary {
        before: &before,
        repair: &repair,
        hook,
        is_gated,
        is_written: !args.diff,
        chart: &chart,
    };
    if args.diff {
        files::print(|out| {
            edited
                .iter()
                .try_for_each(|(file, text)| write_diff(out, &file.shown, &file.text, text))
        })?;
        // Standard output is the patch alone, ready for `git apply`.
        _ = files::buffered(io::stderr().lock(), |out| summary.write(out));
        return Ok(());
    }
    for (file, text) in &edited {
        let path = chart.path.join(&file.name);
        if files::read(&path, args.common.max_input_size)? != file.text.as_bytes() {
            bail!("{} changed meanwhile; run this again", file.shown);
        }
        files::replace(&path, |out| out.write_all(text.as_bytes()))?;
    }
    files::print(|out| summary.write(out))
}

fn obstacle(chart: &Chart, file: &SourceFile) -> Option<&'static str> {
    let real = |path: &Path| path.canonicalize().ok();
    let paths = real(&chart.path.join(&file.name)).zip(real(&chart.path));
    if !paths.is_some_and(|(file, chart)| {
        file.starts_with(&chart) && !file.starts_with(chart.join("charts"))
    }) {
        return Some("its template is a link that leads out of the chart");
    }
    (chart.files[&file.name] != file.text.as_bytes()).then_some("its template is not UTF-8")
}
