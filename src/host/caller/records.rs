//! What the calling Helm has recorded of the release.

use serde::Deserialize;

use super::{Caller, Unanswered};
use crate::host::Limits;
use crate::parallel;
use crate::post_render::Standing;
use crate::text::source::Source;

/// Helm keeps this many revisions by default.
const MAX_FAILED_REVISIONS: usize = 10;

/// One revision.
pub struct Record {
    pub standing: Standing,
    pub namespace: String,
    pub manifest: Source,
    pub hooks: Source,
    /// As YAML: what the user gave, and that together with the chart's defaults.
    pub(super) given_values: String,
    pub(super) all_values: String,
}

#[derive(Deserialize)]
struct Entry {
    revision: u32,
    status: String,
    #[serde(default)]
    description: String,
}

impl Caller {
    /// The last deployed revision and those that have failed since, oldest first. That takes one
    /// call unless the latest has failed. Empty if there is no release.
    pub fn records(&self, limits: Limits) -> Result<Vec<Record>, Unanswered> {
        let Some(release) = self.args.release() else { return Ok(Vec::new()) };
        let get = |revision: Option<u32>| {
            let question = self.command("get").args(["all"]);
            let question = question.args(revision.map(|number| format!("--revision={number}")));
            question.args(["--", release]).ask(&[], limits)
        };
        let latest = match get(None) {
            Err(Unanswered::NoRelease) => return Ok(Vec::new()),
            answer => answer?,
        };
        match latest.lines().find_map(|line| line.strip_prefix("STATUS: ")) {
            Some("uninstalled") => return Ok(Vec::new()),
            Some("deployed") => return Ok(vec![Record::read(&latest, Standing::Deployed)?]),
            _ => {}
        }
        let history = self.command("history").args(["--output=json", "--", release]);
        let history: Vec<Entry> = serde_json::from_str(&history.ask(&[], limits)?)
            .map_err(|_| Unanswered::Failed("history"))?;
        let last = history.last().map(|entry| entry.revision);
        let read = |&(revision, standing): &(u32, Standing)| match Some(revision) == last {
            true => Record::read(&latest, standing),
            false => Record::read(&get(Some(revision))?, standing),
        };
        parallel::map(&since_last_deployed(&history), read).into_iter().collect()
    }
}

fn since_last_deployed(history: &[Entry]) -> Vec<(u32, Standing)> {
    let history = history.rsplit(|entry| entry.status == "uninstalled").next().unwrap_or(history);
    // A failed rollback calls the revision before it superseded, even one that had failed itself.
    let was_deployed =
        |it: &Entry| it.status == "superseded" && !it.description.contains("\" failed: ");
    let deployed = history.iter().rposition(|entry| entry.status == "deployed");
    let deployed = (deployed.map(|place| (place, Standing::Deployed)))
        .or_else(|| Some((history.iter().rposition(was_deployed)?, Standing::Superseded)));
    let failed = &history[deployed.map_or(0, |(place, _)| place + 1)..];
    let failed = &failed[failed.len().saturating_sub(MAX_FAILED_REVISIONS)..];
    (deployed.map(|(place, standing)| (history[place].revision, standing)).into_iter())
        .chain(failed.iter().map(|entry| (entry.revision, Standing::Failed)))
        .collect()
}

impl Record {
    /// `helm get all` has no JSON form. `helm status` has, but Helm 4's fetches every object too.
    fn read(text: &str, standing: Standing) -> Result<Self, Unanswered> {
        let sections = || {
            let (_, rest) = text.split_once("\nUSER-SUPPLIED VALUES:\n")?;
            let (given, rest) = rest.split_once("\n\nCOMPUTED VALUES:\n")?;
            let (all, rest) = rest.split_once("\n\nHOOKS:")?;
            let (hooks, rest) = rest.split_once("\nMANIFEST:\n")?;
            let manifest = rest.split_once("\nNOTES:\n").map_or(rest, |(manifest, _)| manifest);
            Some(Self {
                standing,
                namespace: text.lines().find_map(|line| line.strip_prefix("NAMESPACE: "))?.into(),
                manifest: Source::new(manifest.into()),
                hooks: Source::new(format!("{hooks}\n")),
                given_values: format!("{given}\n"),
                all_values: format!("{all}\n"),
            })
        };
        sections().ok_or(Unanswered::Failed("get"))
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::{Deployed, Failed, Superseded};
    use super::*;

    #[test]
    fn only_a_revision_that_reached_deployed_counts_as_such() {
        let failure = "Upgrade \"shop\" failed: timed out";
        for (entries, expected) in [
            (
                vec![("superseded", ""), ("deployed", ""), ("failed", "")],
                vec![(2, Deployed), (3, Failed)],
            ),
            (vec![("superseded", ""), ("failed", "")], vec![(1, Superseded), (2, Failed)]),
            (vec![("superseded", failure), ("failed", "")], vec![(1, Failed), (2, Failed)]),
            (vec![("superseded", ""), ("uninstalled", ""), ("failed", "")], vec![(3, Failed)]),
        ] {
            let entry = |(revision, (status, description)): (u32, (&str, &str))| Entry {
                revision,
                status: status.into(),
                description: description.into(),
            };
            assert_eq!(
                since_last_deployed(&Vec::from_iter((1..).zip(entries).map(entry))),
                expected
            );
        }
    }
}
