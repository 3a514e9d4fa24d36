//! Markdown, for a job's summary or a comment on a pull request: the verdict, and what is new.

mod escape;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::Arc;

use super::timeline::changed_lines;
use super::{Sighting, distinct, inputs, sightings, tally};
use crate::analysis::{Differences, Standing};
use crate::finding::{Report, Run, Severity};
use crate::text::wording;
use escape::{code, html_code, sentence};

/// GitHub takes 65,536 characters in a comment. The rest is for the last line, and for whatever a
/// workflow puts around the report.
const MAX_BYTES: usize = 60_000;
/// So that one chart cannot take the room of all the others.
const MAX_BYTES_OF_A_PART: usize = 15_000;
const LEFT_OUT: &str = "did not fit here. The text report has everything.";

/// One input, beside the previous release.
pub struct Comparison {
    pub input: Arc<str>,
    pub standing: Standing,
    pub differences: Differences,
}

pub struct Summary<'s> {
    pub report: &'s Report,
    /// Empty without `--previous`.
    pub comparisons: &'s [Comparison],
    pub fail_on: Option<Severity>,
    /// A finding reaches that level, even if it is one that the report hides.
    pub fails: bool,
}

/// What there is to say of one input.
struct InputNews<'r> {
    name: &'r str,
    /// The gravest come first.
    new: Vec<Sighting<'r>>,
    /// The previous release had these too.
    old: Vec<Sighting<'r>>,
    timeline: Vec<String>,
}

impl Summary<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut inputs: Vec<_> = inputs(self.report).map(|runs| self.news_of(runs)).collect();
        inputs.sort_by_key(|input| Reverse(input.new.first().map(|first| first.finding.severity)));

        let mut text = format!("## jobsweep: {}\n\n{}\n", self.verdict(), self.totals(&inputs));
        let remarks = self.remarks();
        if !remarks.is_empty() {
            text += &format!("\n{}", fitted(remarks, MAX_BYTES_OF_A_PART, "remark"));
        }
        let folds = inputs.iter().filter_map(InputNews::fold).collect();
        text += &fitted(folds, MAX_BYTES.saturating_sub(text.len()), "input");
        out.write_all(text.as_bytes())
    }

    fn news_of<'r>(&self, runs: &'r [Run]) -> InputNews<'r> {
        let comparison = self.comparisons.iter().find(|compared| compared.input == runs[0].input);
        let is_old = |sighting: &Sighting| {
            comparison.is_some_and(|compared| {
                compared.standing == Standing::Unchanged
                    || sighting.findings().all(|finding| compared.differences.had(finding))
            })
        };
        let (old, mut new): (Vec<_>, Vec<_>) = sightings(runs).into_iter().partition(is_old);
        new.sort_by_key(|sighting| Reverse(sighting.finding.severity));
        let timeline = comparison.map(|compared| timeline_changes(&compared.differences));
        InputNews {
            name: wording::input(&runs[0].input),
            new,
            old,
            timeline: timeline.unwrap_or_default(),
        }
    }

    fn verdict(&self) -> &'static str {
        if !self.report.failures.is_empty() {
            "could not check everything"
        } else if self.fails {
            "failed"
        } else {
            "passed"
        }
    }

    fn totals(&self, inputs: &[InputNews]) -> String {
        let new = tally(inputs.iter().flat_map(|input| &input.new));
        let checked = wording::count(inputs.len(), "input");
        if self.comparisons.is_empty() {
            return format!(
                "Checked {checked}, and found {}.",
                new.as_deref().unwrap_or("nothing")
            );
        }
        let standings = [
            (Standing::Changed, "changed"),
            (Standing::New, "new"),
            (Standing::Unchanged, "unchanged"),
            (Standing::NotCompared, "not compared"),
        ];
        let standings = standings.into_iter().filter_map(|(standing, word)| {
            let count = self.comparisons.iter().filter(|input| input.standing == standing).count();
            (count > 0).then(|| format!("{count} {word}"))
        });
        let mut text = format!("Checked {checked}: {}. ", wording::list(standings));
        text += &new.map_or("No finding is new.".into(), |new| format!("New: {new}."));
        if let Some(old) = tally(inputs.iter().flat_map(|input| &input.old)) {
            text += &format!(" There before: {old}.");
        }
        let fails = |sighting: &Sighting| {
            self.fail_on.is_some_and(|level| sighting.finding.severity >= level)
        };
        let failing: Vec<_> = inputs.iter().filter(|input| input.old.iter().any(fails)).collect();
        if !failing.is_empty() {
            let names = wording::some_of(failing.iter().map(|input| code(input.name)));
            text +=
                &format!(" Those in {names} fail the check until they are fixed or in a baseline.");
        }
        text
    }

    fn remarks(&self) -> Vec<String> {
        let failures = self.report.failures.iter().map(|failure| {
            let cause = Vec::from_iter(failure.message.split_whitespace().take(100)).join(" ");
            format!("- **Could not check** {}: {}\n", code(&failure.input), sentence(&cause))
        });
        let warnings =
            self.report.warnings.iter().map(|warning| format!("- Note: {}\n", sentence(warning)));
        failures.chain(warnings).collect()
    }
}

impl InputNews<'_> {
    /// None if nothing is new.
    fn fold(&self) -> Option<String> {
        let timeline = (!self.timeline.is_empty()).then(|| "its timeline changes".to_owned());
        let news = Vec::from_iter(tally(self.new.iter()).into_iter().chain(timeline));
        if news.is_empty() {
            return None;
        }
        let findings = self.new.iter().map(item).collect();
        let mut parts = vec![fitted(findings, MAX_BYTES_OF_A_PART, "finding")];
        parts.push(fitted(self.timeline.clone(), MAX_BYTES_OF_A_PART, "timeline"));
        parts.retain(|part| !part.is_empty());
        let (name, news, body) = (html_code(self.name), news.join("; "), parts.join("\n"));
        Some(format!("\n<details><summary>{name}: {news}</summary>\n\n{body}\n</details>\n"))
    }
}

fn item(sighting: &Sighting) -> String {
    let (finding, location) = (sighting.finding, &sighting.finding.label.location);
    let place = code(&format!("{}:{}", location.file, location.line));
    // No line starts with users' text, which could make it a heading or a list.
    let lines = Vec::from_iter(sighting.summary().lines().map(sentence)).join("<br>");
    format!("- **{}** `{}` at {place}<br>{lines}\n", finding.severity, finding.rule)
}

/// A diff for each way in which the timeline changes, with the runs that it holds for.
fn timeline_changes(differences: &Differences) -> Vec<String> {
    const MAX_LINES: usize = 60;
    let changes = differences
        .timelines
        .iter()
        .map(|[before, after]| (after, changed_lines(&before.timeline, &after.timeline)));
    let changes: Vec<_> = changes.filter(|(_, lines)| !lines.is_empty()).collect();
    let block = |lines: &Vec<String>| {
        let runs = changes.iter().filter(|(_, others)| others == lines).map(|(run, _)| run);
        let versions = wording::list(distinct(runs.clone().map(|run| &run.version)));
        let values = runs.map(|run| run.values.as_deref().map_or("the defaults".into(), code));
        let values = wording::some_of(distinct(values).into_iter());
        let mut shown = lines[..lines.len().min(MAX_LINES)].join("\n");
        if lines.len() > MAX_LINES {
            shown += &format!("\n and {} more", wording::count(lines.len() - MAX_LINES, "line"));
        }
        format!("The timeline on Kubernetes {versions}, with {values}:\n\n```diff\n{shown}\n```\n")
    };
    distinct(changes.iter().map(|(_, lines)| lines)).into_iter().map(block).collect()
}

/// As many whole parts as there is room for, and a line that counts the others.
fn fitted(parts: Vec<String>, room: usize, noun: &str) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for part in parts {
        if text.len() + part.len() <= room {
            text += &part;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("\n{} {LEFT_OUT}\n", wording::count(left_out, noun));
    }
    text
}
