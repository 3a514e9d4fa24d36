//! One line for all of a chart's Job templates that no render reached.

use crate::finding::Severity;
use crate::report::{Sighting, distinct};
use crate::text::wording;

pub const RULE: &str = "job-not-checked";

/// A user who has raised the rule's level wants to see each template.
pub fn can_fold(sighting: &Sighting) -> bool {
    let finding = sighting.finding;
    (finding.rule(), finding.kind(), finding.severity) == (RULE, "Job", Severity::Note)
}

/// None if there are no such notes.
pub fn line(chart: &str, notes: &[&Sighting]) -> Option<String> {
    let what = match notes {
        [] => return None,
        [note] => note.finding.headline.to_string(),
        _ => format!(
            "no render produced {}, in {}",
            wording::count(notes.len(), "Job"),
            wording::names(distinct(notes.iter().map(|note| note.finding.name())).into_iter()),
        ),
    };
    let help = match distinct(notes.iter().map(|note| note.finding.help()))[..] {
        [shared] => shared,
        _ => "`--verbose` says what each needs",
    };
    Some(format!("{chart}: {what}; {help}"))
}
