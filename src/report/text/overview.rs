//! The end of lint's report: what was checked, a line for each input with findings, and the totals.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::Checked;
use crate::finding::{Report, Severity};
use crate::report::{Sighting, distinct, write_table};
use crate::text::wording;

/// The worst come last, where a log is read.
pub fn write_inputs(inputs: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    let mut with_findings: Vec<_> = inputs.iter().filter(|it| !it.sightings.is_empty()).collect();
    with_findings.sort_by_key(|input| worst(input));
    let row = |input: &&Checked| {
        let findings = input.sightings.iter().map(|sighting| sighting.finding);
        let gravest = findings.filter(|finding| Some(finding.severity) == worst(input));
        let rules = distinct(gravest.map(|finding| finding.rule)).join(", ");
        [input.name().into(), tally(input.sightings.iter()), rules]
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

pub fn write_totals(report: &Report, inputs: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    let totals = tally(inputs.iter().flat_map(|input| &input.sightings));
    let (hidden, failed) = (report.hidden, report.failures.len());
    let sentences = [
        (inputs.is_empty(), "Nothing was checked.".into()),
        (!inputs.is_empty() && totals.is_empty() && hidden == 0, "No findings.".into()),
        (!totals.is_empty(), format!("{totals}.")),
        (hidden > 0, format!("--min-severity hides {}.", wording::count(hidden, "milder finding"))),
        (failed > 0, format!("{} could not be checked.", wording::count(failed, "input"))),
        (!totals.is_empty(), "`jobsweep explain RULE` says more.".into()),
    ];
    let sentences = sentences.into_iter().filter_map(|(applies, text)| applies.then_some(text));
    writeln!(out, "{}", Vec::from_iter(sentences).join(" "))
}

fn worst(input: &Checked) -> Option<Severity> {
    input.sightings.iter().map(|sighting| sighting.finding.severity).max()
}

fn count_jobs(input: &Checked) -> usize {
    let jobs = input.runs.iter().flat_map(|run| &run.jobs);
    BTreeSet::from_iter(jobs.map(|job| job.identity())).len()
}

/// "1 error and 2 notes", or nothing.
fn tally<'r>(sightings: impl Iterator<Item = &'r Sighting<'r>> + Clone) -> String {
    let count = |level: Severity| {
        let count = sightings.clone().filter(|it| it.finding.severity == level).count();
        (count > 0).then(|| wording::count(count, &level.to_string()))
    };
    wording::list(
        [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count),
    )
}
