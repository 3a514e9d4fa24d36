//! `jobsweep snapshot`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Status;
use super::args::SnapshotArgs;
use super::reader::{InputReader, ReadInput, say_failures};
use super::settings::Settings;
use crate::analysis::{NameMasking, Timelines};
use crate::chart::SortedKeys;
use crate::finding::Failure;
use crate::host::inputs::Input;
use crate::host::snapshots::{self, Shelf};
use crate::host::{files, terminal};
use crate::report::timeline::snapshot;
use crate::report::write_diff;
use crate::text::wording::count;

/// What one chart's snapshots should say now.
struct Fresh {
    chart: String,
    folder: PathBuf,
    /// By file name.
    texts: BTreeMap<String, String>,
    failures: Vec<Failure>,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Tally {
    same: usize,
    different: usize,
    stale: usize,
}

pub fn run(args: &SnapshotArgs, settings: &Settings) -> Result<Status> {
    let mut reader = InputReader::new(&args.charts, None, &args.release, settings)?;
    let had_inputs = !reader.inputs.is_empty();
    reader.inputs.retain(|input| matches!(input, Input::Chart(_)));
    if had_inputs && reader.inputs.is_empty() {
        bail!(
            "only a chart has snapshots, and there is none here; `jobsweep timeline` takes manifests"
        );
    }
    let (mut charts, mut failures) = (Vec::new(), Vec::new());
    for reading in reader.read_all(|input, _| take(input, args)) {
        match reading {
            Ok(reading) => charts.extend(reading.result.flatten()),
            Err(failure) => failures.push(failure),
        }
    }
    refuse_shared_folders(&charts)?;

    let mut tally = Tally::default();
    for fresh in &mut charts {
        // A chart that renders only in part would lose its other snapshots as stale.
        if fresh.failures.is_empty()
            && let Err(error) = compare(fresh, args, &mut tally)
        {
            failures.push(Failure::new(fresh.chart.clone(), &error));
        }
        failures.append(&mut fresh.failures);
    }
    for warning in charts.into_iter().flat_map(|chart| chart.warnings).chain(settings.warnings()) {
        terminal::say(&format!("jobsweep: warning: {warning}"));
    }
    say_failures(&failures);
    terminal::say(&format!("jobsweep: {}", tally.summary(args.update)));
    Ok(Status::of_check(&failures, tally.different > 0 && !args.update))
}

fn take(input: ReadInput, args: &SnapshotArgs) -> Result<Option<Fresh>> {
    let ReadInput::Chart(renders, coverage, analysis) = input else { return Ok(None) };
    let chart = renders.chart;
    let steady = SortedKeys { chart, renderer: renders.renderer };
    let renders = &renders.through(&steady);
    let Timelines { runs, failures, warnings } =
        analysis.timelines_of_chart(renders, &renders.matrix(coverage), None, NameMasking::Masked);
    let texts = runs.iter().map(|run| {
        let name = snapshots::file_name(chart, &run.version, run.values.as_deref());
        (name, snapshot::text(&run.timeline))
    });
    let folder = snapshots::folder_of(chart, args.dir.as_deref(), &args.release.chart.values)?;
    let chart = chart.shown.to_string();
    Ok(Some(Fresh { texts: texts.collect(), chart, folder, failures, warnings }))
}

fn refuse_shared_folders(charts: &[Fresh]) -> Result<()> {
    let mut owners = HashMap::new();
    for Fresh { chart, folder, .. } in charts {
        if let Some(other) = owners.insert(folder, chart) {
            let folder = files::shown(folder);
            bail!("{other} and {chart} would share {folder}; give each its own run and --dir");
        }
    }
    Ok(())
}

fn compare(fresh: &Fresh, args: &SnapshotArgs, tally: &mut Tally) -> Result<()> {
    let shelf = Shelf::read(&fresh.folder, args.release.common.max_input_size)?;
    for (name, text) in &fresh.texts {
        let stored = shelf.text_of(name)?;
        if stored == Some(text) {
            tally.same += 1;
            continue;
        }
        if args.update {
            shelf.write(name, text)?;
        } else {
            files::print(|out| write_diff(out, &shelf.shown(name), stored, text))?;
        }
        tally.different += 1;
    }
    for name in shelf.snapshots().filter(|name| !fresh.texts.contains_key(*name)) {
        if args.update {
            shelf.remove(name)?;
        }
        tally.stale += 1;
    }
    Ok(())
}

impl Tally {
    fn summary(&self, is_update: bool) -> String {
        let Self { same, different, stale } = *self;
        let all = count(same + different, "snapshot");
        match (is_update, different, stale) {
            (true, ..) => format!("wrote {different} of {all}, and removed {stale}."),
            (false, 0, 0) => format!("no change in {all}."),
            (false, 0, _) => {
                format!("no change in {all}; --update would remove {stale} more as stale.")
            }
            (false, ..) => {
                format!("{different} of {all} changed or missing; --update accepts that.")
            }
        }
    }
}
