//! Findings for whoever deploys a chart, who wants to know which Jobs stay and little else.

use std::collections::HashSet;

use crate::finding::{Action, Run, Severity};
use crate::report::{Sighting, distinct};
use crate::text::wording;

#[derive(Default)]
pub struct DeployFindings<'s, 'r> {
    /// They fail the deploy, or come from the deployer's own flags.
    pub in_full: Vec<&'s Sighting<'r>>,
    /// Their headlines say which Jobs stay.
    pub lingering: Vec<&'s Sighting<'r>>,
    for_the_author: Vec<&'s Sighting<'r>>,
}

impl<'s, 'r> DeployFindings<'s, 'r> {
    pub fn sort(sightings: &'s [Sighting<'r>], runs: &[Run], fail_on: Option<Severity>) -> Self {
        let jobs = runs.iter().flat_map(|run| &run.jobs);
        let with_our_ttl: HashSet<_> =
            jobs.filter(|job| job.action == Action::TtlAdded).map(|job| &*job.name).collect();
        let mut sorted = Self::default();
        for sighting in sightings {
            let finding = sighting.finding;
            let is_our_ttl =
                finding.rule == "ttl-too-short" && with_our_ttl.contains(finding.name());
            if is_our_ttl || fail_on.is_some_and(|level| finding.severity >= level) {
                sorted.in_full.push(sighting);
            } else if finding.relations.reports_lingering {
                sorted.lingering.push(sighting);
            } else {
                sorted.for_the_author.push(sighting);
            }
        }
        sorted
    }

    /// None if lint has nothing more to say.
    pub fn pointer_to_lint(&self) -> Option<String> {
        let count = self.lingering.len() + self.for_the_author.len();
        let unnamed = distinct(self.for_the_author.iter().map(|sighting| sighting.finding.rule));
        let rules = if unnamed.is_empty() {
            String::new()
        } else if self.lingering.is_empty() {
            format!(": {}", unnamed.join(", "))
        } else {
            format!(", such as {}", unnamed.join(", "))
        };
        (count > 0).then(|| {
            let findings = wording::count(count, "finding");
            format!("`jobsweep lint CHART` has advice for the chart's author on {findings}{rules}.")
        })
    }
}
