//! Reports, one file per format.

mod deploy;
mod diff;
mod fix;
mod github;
mod json;
mod junit;
mod mask;
mod sarif;
mod sweep;
mod table;
mod text;

use std::collections::HashMap;
use std::io::{self, Write};

pub use diff::write_diff;
pub use fix::FixSummary;
pub use sweep::{SweepReport, deletion_line};
use table::write_table;

use crate::finding::{Finding, Report, Run, Severity};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    Github,
}

/// What the text report holds besides the findings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// What render changed.
    Changes,
    /// The table of fates.
    Fates,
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
    }
}

/// One finding, as each run of an input saw it.
struct Sighting<'r> {
    finding: &'r Finding,
    /// Empty if the input has one run only.
    runs: Vec<(&'r Run, &'r Finding)>,
}

/// The runs of each input.
fn inputs(report: &Report) -> impl Iterator<Item = &[Run]> {
    report.runs.chunk_by(|a, b| a.input == b.input)
}

/// The findings of one input, each once however many versions and values files show it.
fn sightings(runs: &[Run]) -> Vec<Sighting<'_>> {
    if let [run] = runs {
        return run.findings.iter().map(|finding| Sighting { finding, runs: Vec::new() }).collect();
    }
    let mut sightings = Vec::new();
    let mut places = HashMap::new();
    for (run, finding) in
        runs.iter().flat_map(|run| run.findings.iter().map(move |finding| (run, finding)))
    {
        let place =
            *places.entry((finding.identity(), finding.severity)).or_insert(sightings.len());
        if place == sightings.len() {
            sightings.push(Sighting { finding, runs: Vec::new() });
        }
        sightings[place].runs.push((run, finding));
    }
    sightings
}

fn all_sightings(report: &Report) -> impl Iterator<Item = Sighting<'_>> {
    inputs(report).flat_map(sightings)
}

/// The distinct values, in order of first appearance.
fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    values.into_iter().fold(Vec::new(), |mut seen, value| {
        if !seen.contains(&value) {
            seen.push(value);
        }
        seen
    })
}

/// "on Kubernetes 1.22.0 and 1.34.0", and the values files unless the defaults show it too.
fn circumstances<'r>(runs: impl Iterator<Item = &'r Run> + Clone) -> String {
    let versions = crate::text::wording::list(distinct(runs.clone().map(|run| &run.version)));
    match runs.map(|run| run.values.as_ref()).collect::<Option<Vec<_>>>() {
        Some(files) => {
            format!(
                "on Kubernetes {versions}, with {}",
                crate::text::wording::some_of(distinct(files).into_iter())
            )
        }
        None => format!("on Kubernetes {versions}"),
    }
}

impl Sighting<'_> {
    fn circumstances(&self) -> Option<String> {
        (!self.runs.is_empty()).then(|| circumstances(self.runs.iter().map(|(run, _)| *run)))
    }

    /// The advice, which may depend on the version.
    fn helps(&self) -> Vec<String> {
        let helps = distinct(self.runs.iter().map(|(_, finding)| finding.help()));
        if helps.len() < 2 {
            return vec![self.finding.help().into()];
        }
        let runs_with = |help| {
            self.runs.iter().filter(move |(_, finding)| finding.help() == help).map(|(run, _)| *run)
        };
        helps
            .into_iter()
            .map(|help| format!("{}: {help}", circumstances(runs_with(help))))
            .collect()
    }

    /// All of it as plain lines, for formats that show no excerpt.
    fn summary(&self) -> String {
        let circumstances =
            self.circumstances().map(|text| format!(" ({text})")).unwrap_or_default();
        let lines = [self.finding.message() + &circumstances]
            .into_iter()
            .chain(self.helps().into_iter().map(|help| format!("help: {help}")));
        lines
            .map(|line| crate::text::wording::printable(&line).into_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }
}
