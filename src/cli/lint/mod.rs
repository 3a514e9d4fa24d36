//! `jobsweep lint`.

mod chart;
mod linter;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};

use super::Status;
use super::args::LintArgs;
use crate::finding::Baseline;
use crate::finding::{Action, Failure, Report};
use crate::host::inputs::{self, Input};
use crate::host::{files, terminal};
use crate::parallel;
use crate::report::{self, Detail, Style};
use crate::rules::Preferences;
use crate::text::source::{BOM, Source};
use crate::text::wording;
use linter::Linter;

pub fn run(args: &LintArgs, preferences: &Preferences) -> Result<Status> {
    if args.inputs.is_empty() && io::stdin().is_terminal() {
        bail!("nothing to lint; name a chart or a file, or pipe `helm template` in");
    }
    let limit = args.common.max_input_size;
    let known = args.baseline.as_ref().filter(|_| args.write_baseline.is_none());
    let mut baseline = known.map(|path| read_baseline(path, limit)).transpose()?;

    let mut report = Report::default();
    let inputs = discover(&args.inputs, limit, &mut report);
    let is_piped = |path: &PathBuf| path == Path::new("-");
    let readers =
        args.previous.iter().chain(&args.chart.values).filter(|path| is_piped(path)).count();
    if readers + usize::from(inputs.contains(&Input::Stdin)) > 1 {
        bail!("only one input can be standard input");
    }
    check_all(&Linter::new(args, preferences)?, &inputs, &mut report);

    terminal::say_debug(report.reasons());

    // A baseline of some inputs would lose the findings of the others.
    if let Some(path) = args.write_baseline.as_ref().filter(|_| report.failures.is_empty()) {
        let accepted = baseline.insert(Baseline::of(&report));
        files::replace(path, |out| accepted.write(out))?;
        terminal::say(&format!(
            "jobsweep: wrote {} to {}",
            wording::count(accepted.len(), "finding"),
            path.display()
        ));
    }
    if let Some(hidden @ 1..) = baseline.map(|baseline| baseline.hide_known(&mut report)) {
        report.warnings.push(format!("the baseline hides {}.", wording::count(hidden, "finding")));
    }
    if report
        .runs
        .iter()
        .flat_map(|run| &run.jobs)
        .any(|job| job.hook && job.action == Action::TtlAdded)
    {
        report.warnings.push("hook Jobs get their TTL under Helm 4 only, since Helm 3 hides them from a post-renderer.".into());
    }
    deliver(&report, args)?;
    Ok(match report.failures.is_empty() {
        false => Status::BadInput,
        true if report.reaches(args.fail_on.level()) => Status::Findings,
        true => Status::Fine,
    })
}

fn read_baseline(path: &Path, limit: u64) -> Result<Baseline> {
    let source = Source::decode(files::read(path, limit)?).with_context(|| files::shown(path))?;
    Baseline::parse(source.text().trim_start_matches(BOM))
        .map_err(anyhow::Error::msg)
        .with_context(|| files::shown(path))
}

fn discover(paths: &[PathBuf], limit: u64, report: &mut Report) -> Vec<Input> {
    let mut inputs = if paths.is_empty() { vec![Input::Stdin] } else { Vec::new() };
    for path in paths {
        match inputs::discover(path, limit) {
            Ok(found) => inputs.extend(found),
            Err(error) => report.failures.push(Failure::new(files::shown(path), &error)),
        }
    }
    let mut seen = std::collections::HashSet::new();
    inputs.retain(|input| seen.insert(input.name()));
    inputs
}

fn check_all(linter: &Linter, inputs: &[Input], report: &mut Report) {
    let started = AtomicUsize::new(0);
    let results = parallel::map(inputs, |input| {
        if inputs.len() > 1 {
            let number = started.fetch_add(1, Ordering::Relaxed) + 1;
            terminal::show_progress(&format!("Checking {number} of {}", inputs.len()));
        }
        linter.check(input)
    });
    if inputs.len() > 1 {
        terminal::show_progress("");
    }
    for (input, result) in inputs.iter().zip(results) {
        match result {
            Ok(part) => report.append(part),
            Err(error) => report.failures.push(Failure::new(input.name(), &error)),
        }
    }
}

fn deliver(report: &Report, args: &LintArgs) -> Result<()> {
    let write = |has_colour, out: &mut dyn Write| {
        let style = Style {
            format: args.report.format,
            detail: Detail::Fates,
            has_colour,
            fail_on: args.fail_on.level(),
        };
        report::write(report, style, out)
    };
    let written = match &args.report.report {
        Some(path) => files::replace(path, |out| write(false, out)),
        None if report.runs.is_empty() => Ok(()),
        None => files::print(|out| write(terminal::has_colour(&io::stdout()), out)),
    };
    for Failure { input, message } in &report.failures {
        terminal::say(&format!("jobsweep: error: {}: {message}", wording::input(input)));
    }
    written
}
