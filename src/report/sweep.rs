//! What sweep found and did, as text or JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::write_table;
use crate::sweep::{Cause, Leftover, OwnedPart, Plan, State};
use crate::text::wording::{self, printable};

const STATUSES: [&str; 4] = ["deleted", "deletable", "undecided", "protected"];

pub struct SweepReport {
    /// None in a Pod.
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    /// None is every namespace.
    pub namespace: Option<String>,
    pub plan: Plan,
}

#[derive(Serialize)]
struct JsonReport<'r> {
    format: u8,
    context: &'r str,
    namespace: &'r Option<String>,
    leftovers: Vec<JsonLeftover<'r>>,
    warnings: &'r [String],
    releases: Vec<ReleaseCounts<'r>>,
    staying: BTreeMap<Cause, usize>,
}

#[derive(Serialize)]
struct JsonLeftover<'r> {
    kind: &'r str,
    name: &'r str,
    namespace: &'r Option<String>,
    release: &'r str,
    reason: String,
    deletable: bool,
    deleted: bool,
    needs_decision: bool,
    delete_command: Option<String>,
    age_seconds: u64,
    finalizers: &'r [String],
    uid: &'r str,
    api_version: &'r str,
    stays: Option<Cause>,
    takes_along: &'r [OwnedPart],
}

#[derive(Serialize)]
struct ReleaseCounts<'r> {
    release: &'r str,
    namespace: Option<&'r str>,
    #[serde(flatten)]
    by_status: BTreeMap<&'static str, usize>,
}

impl SweepReport {
    pub fn context_name(&self) -> &str {
        self.context.as_deref().unwrap_or("in-cluster")
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let report = JsonReport {
            format: 1,
            context: self.context_name(),
            namespace: &self.namespace,
            leftovers: self.plan.leftovers.iter().map(|it| self.json_leftover(it)).collect(),
            warnings: &self.plan.warnings,
            releases: self.counts_by_release(),
            staying: self.counts_by_cause(),
        };
        crate::text::json::write(&report, out)
    }

    fn json_leftover<'r>(&self, leftover: &'r Leftover) -> JsonLeftover<'r> {
        JsonLeftover {
            kind: &leftover.kind,
            name: &leftover.name,
            namespace: &leftover.namespace,
            release: leftover.release.as_deref().unwrap_or_default(),
            reason: leftover.reason(),
            deletable: leftover.cause().is_none(),
            deleted: leftover.state == State::Deleted,
            needs_decision: leftover.cause() == Some(Cause::Undecided),
            delete_command: self.delete_command(leftover),
            age_seconds: leftover.age_seconds,
            finalizers: &leftover.finalizers,
            uid: &leftover.uid,
            api_version: &leftover.api_version,
            stays: leftover.cause(),
            takes_along: leftover.parts(),
        }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Plan { leftovers, warnings, .. } = &self.plan;
        let place = self
            .namespace
            .as_ref()
            .map_or("every namespace".into(), |name| format!("namespace {name}"));
        writeln!(out, "{}", printable(&format!("Context {}, {place}", self.context_name())))?;
        warnings.iter().try_for_each(|warning| writeln!(out, "{}", printable(warning)))?;

        let rows: Vec<_> = leftovers.iter().map(|leftover| self.row(leftover)).collect();
        write_table(
            out,
            ["RELEASE", "NAMESPACE", "KIND", "NAME", "AGE", "STATUS", "REASON"],
            &rows,
        )?;

        let mut commands = leftovers.iter().filter_map(|it| self.delete_command(it)).peekable();
        if commands.peek().is_some() {
            writeln!(
                out,
                "The undecided ones need a person's decision. If one is dead, delete it with:"
            )?;
        }
        commands.try_for_each(|command| writeln!(out, "  {}", printable(&command)))?;
        self.write_counts(out)
    }

    fn write_counts(&self, out: &mut dyn Write) -> io::Result<()> {
        let releases = self.counts_by_release();
        if !releases.is_empty() {
            writeln!(out)?;
        }
        for ReleaseCounts { release, namespace, by_status } in releases {
            let name =
                if release.is_empty() { "No release".into() } else { format!("Release {release}") };
            let place =
                namespace.filter(|_| self.namespace.is_none()).map(|it| format!(" in {it}"));
            let line = format!("{name}{}: {}.", place.unwrap_or_default(), tally(&by_status));
            writeln!(out, "{}", printable(&line))?;
        }
        let causes = self.counts_by_cause();
        if !causes.is_empty() {
            let causes = causes.iter().map(|(cause, count)| format!("{count} {}", cause.heading()));
            writeln!(out, "Staying: {}.", wording::list(causes))?;
        }
        let totals = tally(&counts_by_status(&self.plan.leftovers));
        write!(out, "{}.", if totals.is_empty() { "No leftovers" } else { &totals })?;
        if self.plan.too_young > 0 {
            write!(out, " Not shown: {} younger than --older-than.", self.plan.too_young)?;
        }
        writeln!(out)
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

    /// For one that needs a decision, the line that a person can paste to delete it.
    fn delete_command(&self, leftover: &Leftover) -> Option<String> {
        leftover.cause().filter(|cause| *cause == Cause::Undecided)?;
        let group = leftover.api_version.split_once('/').map(|(group, _)| format!(".{group}"));
        let kind = leftover.kind.to_lowercase() + &group.unwrap_or_default();
        let target = format!("{kind}/{}", leftover.name);
        let flags = [
            ("--namespace", leftover.namespace.as_deref()),
            ("--context", self.context.as_deref()),
            ("--kubeconfig", self.kubeconfig.as_ref().and_then(|path| path.to_str())),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        shlex::try_join(["kubectl", "delete", &target].into_iter().chain(flags)).ok()
    }

    fn counts_by_release(&self) -> Vec<ReleaseCounts<'_>> {
        let mut releases = BTreeMap::<_, Vec<_>>::new();
        for leftover in &self.plan.leftovers {
            let release = leftover.release.as_deref().unwrap_or_default();
            releases
                .entry((release, leftover.release_namespace.as_deref()))
                .or_default()
                .push(leftover);
        }
        let count = |((release, namespace), leftovers)| ReleaseCounts {
            release,
            namespace,
            by_status: counts_by_status(leftovers),
        };
        releases.into_iter().map(count).collect()
    }

    fn counts_by_cause(&self) -> BTreeMap<Cause, usize> {
        let mut counts = BTreeMap::new();
        for cause in self.plan.leftovers.iter().filter_map(Leftover::cause) {
            *counts.entry(cause).or_default() += 1;
        }
        counts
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

fn status(leftover: &Leftover) -> &'static str {
    match leftover.cause() {
        None if leftover.state == State::Deleted => "deleted",
        None => "deletable",
        Some(Cause::Undecided) => "undecided",
        Some(_) => "protected",
    }
}

fn counts_by_status<'l>(
    leftovers: impl IntoIterator<Item = &'l Leftover>,
) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::from(STATUSES.map(|status| (status, 0)));
    for leftover in leftovers {
        *counts.entry(status(leftover)).or_default() += 1;
    }
    counts
}

/// "2 deleted and 1 protected".
fn tally(counts: &BTreeMap<&str, usize>) -> String {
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
