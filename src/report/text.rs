//! The report for people, in the manner of a compiler.

use std::collections::HashMap;
use std::io::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};

use super::{Detail, Sighting, Style, deploy, distinct, inputs, mask, sightings, write_table};
use crate::finding::{Action, Finding, Label, Report, Run, Severity};
use crate::parallel;
use crate::text::wording::{self, printable};

/// Findings that one thread lays out at a time.
const BATCH: usize = 64;

pub fn write(report: &Report, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if style.has_colour { Renderer::styled() } else { Renderer::plain() };
    for line in &report.debug {
        writeln!(out, "jobsweep: debug: {}", printable(line))?;
    }
    if style.detail == Detail::Changes {
        write_changes(&report.runs, out)?;
    }
    for warning in &report.warnings {
        writeln!(out, "jobsweep: {}", printable(warning))?;
    }
    if style.detail == Detail::Changes && report.findings().next().is_some() {
        writeln!(out)?;
    }
    let without_jobs: Vec<_> = inputs(report).filter(|runs| !has_jobs(runs)).collect();
    let mut severities = Vec::new();
    for runs in inputs(report) {
        let sightings = sightings(runs);
        severities.extend(sightings.iter().map(|sighting| sighting.finding.severity));
        for round in sightings.chunks(BATCH * 16) {
            let batches: Vec<_> = round.chunks(BATCH).collect();
            let lay_out = |batch: &&[Sighting]| {
                batch.iter().map(|found| diagnostic(found, &renderer)).collect::<String>()
            };
            parallel::map(&batches, lay_out)
                .iter()
                .try_for_each(|text| out.write_all(text.as_bytes()))?;
        }
        if style.detail == Detail::Fates && (has_jobs(runs) || without_jobs.len() < 2) {
            write_fates(runs, out)?;
        }
    }
    if style.detail == Detail::Fates {
        if without_jobs.len() > 1 {
            let names = wording::some_of(without_jobs.iter().map(|runs| printable(&runs[0].input)));
            writeln!(
                out,
                "No Jobs in {}: {names}.\n",
                wording::count(without_jobs.len(), "input")
            )?;
        }
        write_totals(report, &severities, out)?;
    }
    Ok(())
}

fn diagnostic(sighting: &Sighting, renderer: &Renderer) -> String {
    let finding = sighting.finding;
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let message =
        |level: Level<'static>, text: String| level.message(printable(&text).into_owned());
    let notes = finding.others_sentence().into_iter().chain(sighting.circumstances());
    let group = level
        .primary_title(printable(&finding.headline))
        .id(finding.rule)
        .element(snippet(finding, &finding.label, AnnotationKind::Primary))
        .elements(
            finding.related.iter().map(|label| snippet(finding, label, AnnotationKind::Context)),
        )
        .elements(notes.map(|note| message(Level::NOTE, note)))
        .elements(sighting.helps().into_iter().map(|help| message(Level::HELP, help)));
    renderer.render(&[group]) + "\n\n"
}

fn snippet<'f>(
    finding: &Finding,
    Label { location, text }: &'f Label,
    kind: AnnotationKind,
) -> Snippet<'f, Annotation<'f>> {
    let highlight = location.highlight.start.into()..location.highlight.end.into();
    let (excerpt, highlight) = mask::masked(&location.excerpt, highlight, &finding.headline);
    Snippet::source(excerpt)
        .line_start(location.line as usize)
        .path(printable(&location.file))
        .annotation(kind.span(highlight).label(printable(text)))
}

fn has_jobs(runs: &[Run]) -> bool {
    runs.iter().any(|run| !run.jobs.is_empty())
}

fn versions(runs: &[Run]) -> String {
    let versions = distinct(runs.iter().map(|run| (&run.version, run.version_source)));
    wording::list(versions.iter().map(|(version, source)| format!("{version} ({source})")))
}

fn write_changes(runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "jobsweep: Kubernetes {}", versions(runs))?;
    for run in runs {
        let is_idle = run.jobs.iter().all(|job| job.action == Action::None) && run.notes.is_empty();
        let idleness = is_idle.then(|| "Changed nothing.".into());
        for line in deploy::sentences(&run.jobs).chain(idleness).chain(run.notes.iter().cloned()) {
            writeln!(out, "  {}", printable(&line))?;
        }
    }
    Ok(())
}

fn write_fates(runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    let input = wording::input(&runs[0].input);
    writeln!(
        out,
        "{}: Kubernetes {}{}",
        printable(input),
        versions(runs),
        if has_jobs(runs) { "" } else { ", no Jobs" }
    )?;

    let mut rows: Vec<([String; 6], Vec<&Run>)> = Vec::new();
    let mut places = HashMap::new();
    for (run, job) in runs.iter().flat_map(|run| run.jobs.iter().map(move |job| (run, job))) {
        let never_runs = job.skipped || job.action.drops_the_job();
        let fates =
            [job.on_success, job.on_failure].map(|fate| if never_runs { "-" } else { fate.name() });
        let key = (job.identity(), fates, job.action.name());
        let place = *places.entry(key).or_insert(rows.len());
        if place == rows.len() {
            let action = if job.action == Action::None { "" } else { job.action.name() };
            let cells =
                [&job.name, job.namespace.as_deref().unwrap_or(""), fates[0], fates[1], action, ""];
            rows.push((cells.map(str::to_owned), Vec::new()));
        }
        rows[place].1.push(run);
    }
    let scoped = |(mut cells, seen_in): ([String; 6], Vec<&Run>)| {
        if seen_in.len() < runs.len() {
            cells[5] = super::circumstances(seen_in.into_iter());
        }
        cells
    };
    let rows: Vec<_> = rows.into_iter().map(scoped).collect();
    write_table(out, ["JOB", "NAMESPACE", "ON SUCCESS", "ON FAILURE", "RENDER", "ONLY"], &rows)?;
    writeln!(out)
}

fn write_totals(report: &Report, severities: &[Severity], out: &mut dyn Write) -> io::Result<()> {
    let tally = |level: Severity| {
        let count = severities.iter().filter(|&&severity| severity == level).count();
        (count > 0).then(|| wording::count(count, &level.to_string()))
    };
    let unchecked = match report.failures.len() {
        0 => String::new(),
        count => format!(" {} could not be checked.", wording::count(count, "input")),
    };
    match wording::list(
        [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(tally),
    ) {
        totals if totals.is_empty() => writeln!(out, "No findings.{unchecked}"),
        totals => writeln!(out, "{totals}.{unchecked} `jobsweep explain RULE` says more."),
    }
}
