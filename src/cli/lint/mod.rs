//! `jobsweep lint`.

mod linter;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use globset::GlobSet;

use super::Status;
use super::args::LintArgs;
use super::convert::glob_set;
use super::settings::Settings;
use crate::finding::Baseline;
use crate::finding::{Action, Failure, Report};
use crate::host::inputs::{self, Input};
use crate::host::progress::Progress;
use crate::host::{files, terminal};
use crate::parallel;
use crate::report::{self, Detail, Format, Style};
use crate::text::source::{BOM, Source};
use crate::text::wording;
use linter::Linter;

pub fn run(args: &LintArgs, settings: &Settings) -> Result<Status> {
    if args.inputs.is_empty() && io::stdin().is_terminal() {
        bail!("nothing to lint; name a chart or a file, or pipe `helm template` in");
    }
    let limit = args.common.max_input_size;
    let known = args.baseline.as_ref().filter(|_| args.write_baseline.is_none());
    let mut baseline = known.map(|path| read_baseline(path, limit)).transpose()?;

    let mut report = Report::default();
    let inputs =
        discover(&args.inputs, &glob_set(&args.exclude).context("--exclude")?, limit, &mut report);
    if inputs.is_empty() && report.failures.is_empty() {
        terminal::say("jobsweep: --exclude leaves nothing to check");
    }
    let is_piped = |path: &PathBuf| path == Path::new("-");
    let readers =
        args.previous.iter().chain(&args.chart.values).filter(|path| is_piped(path)).count();
    if readers + usize::from(inputs.contains(&Input::Stdin)) > 1 {
        bail!("only one input can be standard input");
    }
    check_all(&Linter::new(args, settings)?, &inputs, &mut report);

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
    if let Some(path) = args.write_baseline.as_ref().filter(|_| !report.failures.is_empty()) {
        terminal::say(&format!(
            "jobsweep: did not write {}, because an input could not be checked",
            path.display()
        ));
    }
    if let Some(hidden @ 1..) = baseline.map(|baseline| baseline.hide_known(&mut report)) {
        report.warnings.push(format!("the baseline hides {}.", wording::count(hidden, "finding")));
    }
    let mut jobs = report.runs.iter().flat_map(|run| &run.jobs);
    if args.helm.is_none() && jobs.any(|job| job.hook && job.action == Action::TtlAdded) {
        report.warnings.push(
            "hook Jobs get their TTL under Helm 4 only, since Helm 3 hides them from a \
             post-renderer; `--helm 3` judges them as Helm 3 would deploy them."
                .into(),
        );
    }
    report.warnings.extend(args.deployment.warning_on_short_ttl());
    report.warnings.extend(settings.warnings());
    if matches!(args.report.format, Format::Github | Format::Sarif) {
        report.move_annotations(files::from_repository_root);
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
    Baseline::parse(source.text().trim_start_matches(BOM)).with_context(|| files::shown(path))
}

fn discover(paths: &[PathBuf], excluded: &GlobSet, limit: u64, report: &mut Report) -> Vec<Input> {
    let mut inputs = if paths.is_empty() { vec![Input::Stdin] } else { Vec::new() };
    for path in paths {
        match inputs::discover(path, excluded, limit) {
            Ok(found) => inputs.extend(found),
            Err(error) => report.failures.push(Failure::new(files::shown(path), &error)),
        }
    }
    let mut seen = std::collections::HashSet::new();
    inputs.retain(|input| seen.insert(input.name()));
    inputs
}

fn check_all(linter: &Linter, inputs: &[Input], report: &mut Report) {
    let results = Progress::during("Checking", inputs.len(), |progress| {
        parallel::map(inputs, |input| {
            let result = linter.check(input);
            progress.advance();
            result
        })
    });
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
            detail: if args.quiet { Detail::Nothing } else { Detail::Fates },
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
