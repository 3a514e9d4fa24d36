//! What sweep found, as text or JSON.

use std::io::{self, Write};

use serde_json::json;

use super::write_table;
use crate::sweep::Leftover;
use crate::text::wording::{self, printable};

pub struct SweepReport {
    pub context: String,
    /// None is every namespace.
    pub namespace: Option<String>,
    pub leftovers: Vec<Leftover>,
    /// How many `--older-than` leaves out.
    pub too_young: usize,
    pub warnings: Vec<String>,
}

impl SweepReport {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { context, namespace, leftovers, warnings, .. } = self;
        let report = json!({"format": 1, "context": context, "namespace": namespace, "leftovers": leftovers, "warnings": warnings});
        crate::text::json::write(&report, out)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let place = self
            .namespace
            .as_ref()
            .map_or("every namespace".into(), |name| format!("namespace {name}"));
        writeln!(out, "{}", printable(&format!("Context {}, {place}", self.context)))?;
        self.warnings.iter().try_for_each(|warning| writeln!(out, "{}", printable(warning)))?;

        let rows: Vec<_> = self.leftovers.iter().map(|leftover| self.row(leftover)).collect();
        write_table(
            out,
            ["RELEASE", "NAMESPACE", "KIND", "NAME", "AGE", "STATUS", "REASON"],
            &rows,
        )?;

        let mut commands =
            self.leftovers.iter().filter_map(|it| it.delete_command.as_ref()).peekable();
        if commands.peek().is_some() {
            writeln!(
                out,
                "The undecided ones need a person's decision. If one is dead, delete it with:"
            )?;
        }
        commands.try_for_each(|command| writeln!(out, "  {}", printable(command)))?;

        let tally = |wanted: &str| {
            let count = self.leftovers.iter().filter(|leftover| status(leftover) == wanted).count();
            (count > 0).then(|| format!("{count} {wanted}"))
        };
        let totals = wording::list(
            ["deleted", "deletable", "undecided", "protected"].into_iter().filter_map(tally),
        );
        write!(out, "{}.", if totals.is_empty() { "No leftovers" } else { &totals })?;
        if self.too_young > 0 {
            write!(out, " Not shown: {} younger than --older-than.", self.too_young)?;
        }
        writeln!(out)
    }

    fn row(&self, leftover: &Leftover) -> [String; 7] {
        let Leftover { release, kind, name, reason, .. } = leftover.clone();
        let namespace =
            leftover.namespace.clone().filter(|_| self.namespace.is_none()).unwrap_or_default();
        [release, namespace, kind, name, age(leftover.age_seconds), status(leftover).into(), reason]
    }
}

fn status(leftover: &Leftover) -> &'static str {
    match leftover {
        Leftover { deleted: true, .. } => "deleted",
        Leftover { deletable: true, .. } => "deletable",
        Leftover { needs_decision: true, .. } => "undecided",
        _ => "protected",
    }
}

fn age(seconds: u64) -> String {
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}
