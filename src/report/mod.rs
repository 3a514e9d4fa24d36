//! Reports, one file per format.

mod deploy;
mod diff;
mod fix;
mod github;
mod json;
mod junit;
pub mod markdown;
mod sarif;
mod sighting;
mod sweep;
mod table;
mod text;
pub mod timeline;

use std::io::{self, Write};

pub use diff::write_diff;
pub use fix::FixSummary;
use sighting::{Sighting, sightings, tally};
pub use sweep::{SweepReport, deletion_line};
use table::{table_lines, write_table};

use crate::finding::{Report, Run, Severity};
use crate::text::distinct;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    Github,
    Markdown,
}

/// What the text report holds besides the findings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// What render changed.
    Changes,
    /// The table of fates for one input, or a line for each of several.
    Overview,
    /// Every table.
    Everything,
    Nothing,
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub detail: Detail,
    pub has_colour: bool,
    /// The level that fails the command.
    pub fail_on: Option<Severity>,
}

pub fn write(report: &Report, style: Style, out: &mut dyn Write) -> io::Result<()> {
    match style.format {
        Format::Text => text::write(report, style, out),
        Format::Json => json::write(report, out),
        Format::Sarif => sarif::write(report, out),
        Format::Junit => junit::write(report, style.fail_on, out),
        Format::Github => github::write(report, out),
        Format::Markdown => {
            let (fail_on, fails) = (style.fail_on, report.reaches(style.fail_on));
            markdown::Summary { report, comparisons: &[], fail_on, fails }.write(out)
        }
    }
}

/// Takes out the findings below `level`, and counts them as a report would have shown them.
pub fn hide_below(level: Severity, report: &mut Report) {
    report.hidden =
        all_sightings(report).filter(|sighting| sighting.finding.severity < level).count();
    for run in &mut report.runs {
        run.findings.retain(|finding| finding.severity >= level);
    }
}

/// Takes out the notes, and leaves their rules for the text report to name.
pub fn fold_notes(report: &mut Report) {
    let findings = all_sightings(report).map(|sighting| sighting.finding);
    let notes = findings.filter(|finding| finding.severity == Severity::Note);
    report.folded_notes = notes.map(|note| note.rule).collect();
    for run in &mut report.runs {
        run.findings.retain(|finding| finding.severity > Severity::Note);
    }
}

/// The runs of each input.
fn inputs(report: &Report) -> impl Iterator<Item = &[Run]> {
    report.runs.chunk_by(|a, b| a.input == b.input)
}

fn all_sightings(report: &Report) -> impl Iterator<Item = Sighting<'_>> {
    inputs(report).flat_map(sightings)
}
