//! Findings that a project has accepted for now. No entry holds a line, so edits do not void it.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Finding, ObjectName, Report};

const FORMAT: u32 = 1;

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

fn entries(finding: &Finding) -> impl Iterator<Item = Entry> {
    finding.subjects().map(|subject| Entry {
        chart: subject.chart().map(Into::into),
        rule: finding.rule.into(),
        object: subject.identity(),
    })
}

impl Baseline {
    pub fn of(report: &Report) -> Self {
        Self { format: FORMAT, findings: report.findings().flat_map(entries).collect() }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let invalid = |error| format!("this is not a jobsweep baseline: {error}");
        match serde_json::from_str::<Header>(text).map_err(invalid)?.format {
            FORMAT => serde_json::from_str(text).map_err(invalid),
            format => Err(format!("baseline format {format} needs a newer jobsweep")),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::text::json::write(self, out)
    }

    pub fn len(&self) -> usize {
        self.findings.len()
    }

    fn holds(&self, entry: Entry, finding: &Finding) -> bool {
        let former = finding.kin.successor_of;
        self.findings.contains(&entry)
            || former
                .is_some_and(|rule| self.findings.contains(&Entry { rule: rule.into(), ..entry }))
    }

    /// Drops the known findings, and returns how many there were.
    pub fn hide_known(&self, report: &mut Report) -> usize {
        let mut hidden = BTreeSet::new();
        for run in &mut report.runs {
            run.findings.retain(|finding| {
                let is_known = entries(finding).all(|entry| self.holds(entry, finding));
                hidden.extend(is_known.then(|| (run.input.clone(), finding.identity())));
                !is_known
            });
        }
        hidden.len()
    }
}
