//! Findings that a project has accepted for now. No entry holds a line, so edits do not void it.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Finding, ObjectName, Report, Subject};

const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("this is not a jobsweep baseline")]
    Invalid(#[from] serde_json::Error),
    #[error("baseline format {0} needs a newer jobsweep")]
    TooNew(u32),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    findings: BTreeSet<Entry>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    /// The chart's name, where the manifests reveal it.
    chart: Option<String>,
    rule: String,
    #[serde(flatten)]
    object: ObjectName,
}

impl Entry {
    fn new(rule: &str, subject: &Subject) -> Self {
        Self {
            chart: subject.chart().map(Into::into),
            rule: rule.into(),
            object: subject.identity(),
        }
    }
}

fn entries(finding: &Finding) -> impl Iterator<Item = Entry> {
    finding.subjects().map(|subject| Entry::new(finding.rule, subject))
}

impl Baseline {
    pub fn of(report: &Report) -> Self {
        Self { format: FORMAT, findings: report.findings().flat_map(entries).collect() }
    }

    pub fn parse(text: &str) -> Result<Self, BaselineError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        match serde_json::from_str::<Header>(text)?.format {
            FORMAT => Ok(serde_json::from_str(text)?),
            format => Err(BaselineError::TooNew(format)),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::text::json::write(self, out)
    }

    pub fn len(&self) -> usize {
        self.findings.len()
    }

    fn holds(&self, rule: &str, subject: &Subject) -> bool {
        let entry = Entry::new(rule, subject);
        let name = &subject.object.name;
        let is_for_another_version = |known: &Entry| {
            let version = subject.version_in_name.as_ref().and_then(|version| {
                known
                    .object
                    .name
                    .strip_prefix(&name[..version.start])?
                    .strip_suffix(&name[version.end..])
            });
            let all_but_name = |it: &Entry| {
                (
                    it.chart.clone(),
                    it.rule.clone(),
                    it.object.kind.clone(),
                    it.object.namespace.clone(),
                )
            };
            version.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
                && all_but_name(known) == all_but_name(&entry)
        };
        self.findings.contains(&entry)
            || subject.version_in_name.is_some() && self.findings.iter().any(is_for_another_version)
    }

    /// Drops the known findings, and returns how many there were.
    pub fn hide_known(&self, report: &mut Report) -> usize {
        let mut hidden = BTreeSet::new();
        for run in &mut report.runs {
            run.findings.retain(|finding| {
                let rules = || [finding.rule].into_iter().chain(finding.kin.successor_of);
                let is_known =
                    finding.subjects().all(|subject| rules().any(|rule| self.holds(rule, subject)));
                hidden.extend(is_known.then(|| (run.input.clone(), finding.identity())));
                !is_known
            });
        }
        hidden.len()
    }
}
