//! Sweep's report for a person: what goes first, and what tells nothing only as a count.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{ReleaseCounts, STATUSES, StatusCounts, SweepReport, counts_by_status, status};
use crate::report::write_table;
use crate::sweep::{BlindSpot, Leftover, State, describe_blind_spots};
use crate::text::wording::{self, printable};

impl SweepReport {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let place = self.namespace.as_ref().map(|name| format!("namespace {name}"));
        let place = place.unwrap_or("every namespace".into());
        writeln!(out, "{}", printable(&format!("Context {}, {place}", self.context_name())))?;

        let (mut shown, folded) = self.shown_and_folded();
        shown.sort_by_key(|leftover| STATUSES.iter().position(|known| *known == status(leftover)));
        let rows = Vec::from_iter(shown.iter().map(|leftover| self.row(leftover)));
        let headings = ["RELEASE", "NAMESPACE", "KIND", "NAME", "AGE", "STATUS", "REASON"];
        write_table(out, headings, &rows)?;

        let mut lines = self.commands_for(&shown);
        lines.extend((!shown.is_empty()).then(String::new));
        lines.extend(self.warnings());
        lines.extend(self.counts_of_releases());
        lines.extend(self.counts_of_causes());
        lines.push(self.totals(&folded));
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }

    /// A staying Pod's owner tells all about it. A release has nothing to say if it has no Job, and
    /// nothing that goes, is stuck or needs a decision.
    fn shown_and_folded(&self) -> (Vec<&Leftover>, Vec<&Leftover>) {
        let is_news = |leftover: &&Leftover| {
            leftover.kind == "Job"
                || status(leftover) != "protected"
                || !leftover.finalizers.is_empty()
        };
        let leftovers = &self.plan.leftovers;
        let with_news: HashSet<_> = leftovers.iter().filter(is_news).map(release_of).collect();
        leftovers.iter().partition(|leftover| {
            let is_of_interest =
                self.is_for_one_release || with_news.contains(&release_of(leftover));
            self.is_verbose || is_news(leftover) || is_of_interest && !leftover.is_owned_pod
        })
    }

    fn row(&self, leftover: &Leftover) -> [String; 7] {
        let namespace = leftover.namespace.clone().filter(|_| self.namespace.is_none());
        [
            leftover.release.clone().unwrap_or("-".into()),
            namespace.unwrap_or_default(),
            leftover.kind.clone(),
            leftover.name.clone(),
            age(leftover.age_seconds),
            status(leftover).into(),
            leftover.reason(),
        ]
    }

    fn commands_for(&self, shown: &[&Leftover]) -> Vec<String> {
        let commands = shown.iter().filter_map(|leftover| self.delete_command(leftover));
        let mut lines = Vec::from_iter(commands.map(|command| format!("  {command}")));
        if !lines.is_empty() {
            let heading =
                "The undecided ones need a person's decision. If one is dead, delete it with:";
            lines.insert(0, heading.into());
        }
        lines
    }

    fn warnings(&self) -> Vec<String> {
        let is_folded =
            |spot: &&BlindSpot| !self.is_verbose && spot.is_expected(self.namespace.as_deref());
        let (folded, named): (Vec<_>, Vec<_>) = self.plan.blind_spots.iter().partition(is_folded);
        let mut lines = self.plan.warnings.clone();
        lines.extend(describe_blind_spots(named, self.is_verbose));
        if !folded.is_empty() {
            let kinds = wording::count(folded.len(), "kind");
            lines.push(format!(
                "For lack of rights, {kinds} could not be listed in full, so only Jobs and Pods can \
                 go. --verbose names them."
            ));
        }
        lines
    }

    fn counts_of_releases(&self) -> Vec<String> {
        let (told, quiet): (Vec<_>, Vec<_>) =
            self.counts_by_release().into_iter().partition(|counts| {
                let mut statuses = counts.by_status.iter();
                self.is_verbose
                    || statuses.any(|(status, count)| *status != "protected" && *count > 0)
            });
        let mut lines = Vec::new();
        for ReleaseCounts { release, namespace, by_status } in told {
            let name = if release.is_empty() {
                "Objects of no release".into()
            } else {
                format!("Release {release}")
            };
            let place = match namespace {
                Some(name) if self.namespace.is_none() => format!(" in {name}"),
                Some(_) => String::new(),
                None => ", outside any namespace".into(),
            };
            lines.push(format!("{name}{place}: {}.", tally(&by_status)));
        }
        let quiet = quiet.iter().filter(|counts| !counts.release.is_empty()).count();
        if quiet > 0 {
            let noun = if lines.is_empty() { "release" } else { "other release" };
            lines.push(format!("Nothing to delete or decide in {}.", wording::count(quiet, noun)));
        }
        lines
    }

    fn counts_of_causes(&self) -> Option<String> {
        let causes = self.counts_by_cause();
        let counts = causes.iter().map(|(cause, count)| format!("{count} {}", cause.heading()));
        (!causes.is_empty())
            .then(|| format!("The objects that stay, by reason: {}.", wording::list(counts)))
    }

    fn totals(&self, folded: &[&Leftover]) -> String {
        let totals = tally(&counts_by_status(&self.plan.leftovers));
        let mut line = if totals.is_empty() { "No leftovers.".into() } else { totals + "." };
        let too_young = self.plan.too_young;
        if too_young > 0 {
            line += &format!(" Not shown: {too_young} younger than --older-than.");
        }
        if !folded.is_empty() {
            line += &format!(" --verbose lists {} more of the protected.", folded.len());
        }
        line
    }
}

/// What has just come of asking to delete it.
pub fn deletion_line(leftover: &Leftover) -> String {
    let namespace = leftover.namespace.as_ref().map(|name| format!("{name}/")).unwrap_or_default();
    let object = format!("{} {namespace}{}", leftover.kind, leftover.name);
    let line = match leftover.state {
        State::Deleted => format!("Deleted {object}"),
        State::Terminating => format!("Deleting {object}: {}", leftover.reason()),
        _ => format!("Left {object}: {}", leftover.reason()),
    };
    printable(&line).into_owned()
}

fn release_of(leftover: &Leftover) -> (&Option<String>, &Option<String>) {
    (&leftover.release, &leftover.release_namespace)
}

/// "2 deleted and 1 protected".
fn tally(counts: &StatusCounts) -> String {
    let present = STATUSES
        .iter()
        .filter_map(|status| counts.get_key_value(status))
        .filter(|(_, count)| **count > 0);
    wording::list(present.map(|(status, count)| format!("{count} {status}")))
}

fn age(seconds: u64) -> String {
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}
