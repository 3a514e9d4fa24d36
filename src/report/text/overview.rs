//! The end of lint's report: what was checked, a line for each input with findings, and the totals.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::CheckedInput;
use crate::finding::{Report, Severity};
use crate::report::{distinct, tally, write_table};
use crate::text::wording;

/// The worst come last, where a log is read.
pub fn write_inputs(inputs: &[CheckedInput], out: &mut dyn Write) -> io::Result<()> {
    let mut with_findings: Vec<_> =
        inputs.iter().filter(|input| !input.sightings.is_empty()).collect();
    with_findings.sort_by_key(|input| worst(input));
    let row = |input: &&CheckedInput| {
        let findings = input.sightings.iter().map(|sighting| sighting.finding);
        let gravest = findings.filter(|finding| Some(finding.severity) == worst(input));
        let rules = distinct(gravest.map(|finding| finding.rule)).join(", ");
        [input.name().into(), tally(&input.sightings).unwrap_or_default(), rules]
    };
    let rows: Vec<_> = with_findings.iter().map(row).collect();
    write_table(out, ["INPUT", "FINDINGS", "WORST"], &rows)?;
    if !rows.is_empty() {
        writeln!(out)?;
    }
    let versions = inputs.iter().flat_map(|input| input.runs).map(|run| &run.version);
    writeln!(
        out,
        "Checked {} with {}, on Kubernetes {}.",
        wording::count(inputs.len(), "input"),
        wording::count(inputs.iter().map(count_jobs).sum(), "Job"),
        wording::some_of(BTreeSet::from_iter(versions).into_iter()),
    )
}

pub fn write_totals(
    report: &Report,
    inputs: &[CheckedInput],
    out: &mut dyn Write,
) -> io::Result<()> {
    let totals = tally(inputs.iter().flat_map(|input| &input.sightings)).unwrap_or_default();
    let (hidden, failed) = (report.hidden, report.failures.len());
    let is_quiet = !inputs.is_empty() && totals.is_empty() && hidden == 0;
    let sentences = [
        (inputs.is_empty(), "Nothing was checked.".into()),
        (is_quiet && report.folded_notes.is_empty(), "No findings.".into()),
        (is_quiet && !report.folded_notes.is_empty(), "No errors or warnings.".into()),
        (!totals.is_empty(), format!("{totals}.")),
        (hidden > 0, format!("--min-severity hides {}.", wording::count(hidden, "milder finding"))),
        (failed > 0, format!("{} could not be checked.", wording::count(failed, "input"))),
        (!totals.is_empty(), "`jobsweep explain RULE` says more.".into()),
    ];
    let sentences = sentences.into_iter().filter_map(|(applies, text)| applies.then_some(text));
    writeln!(out, "{}", Vec::from_iter(sentences).join(" "))
}

pub fn write_folded_notes(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if report.folded_notes.is_empty() {
        return Ok(());
    }
    let notes = wording::count(report.folded_notes.len(), "note");
    let rules = distinct(report.folded_notes.iter().copied()).join(", ");
    writeln!(out, "`--verbose` shows {notes}: {rules}.")
}

fn worst(input: &CheckedInput) -> Option<Severity> {
    input.sightings.iter().map(|sighting| sighting.finding.severity).max()
}

fn count_jobs(input: &CheckedInput) -> usize {
    let jobs = input.runs.iter().flat_map(|run| &run.jobs);
    BTreeSet::from_iter(jobs.map(|job| job.identity())).len()
}
