//! The lines that a report may show.
//!
//! Any word of a script, an argument or a value may be a secret. So a line is shown only if all of
//! it is one field that cannot hold one, and for any other a report gives just the place.

use std::ops::Range;

use crate::text::wording::{is_unprintable, without_inline_commands};

/// Fields whose values are names, numbers or switches.
const HARMLESS_FIELDS: &[&str] = &[
    "apiVersion", "backoffLimit", "claimName", "completions", "failedJobsHistoryLimit",
    "failurePolicy", "generateName", "kind", "name", "namespace", "parallelism", "restartPolicy",
    "schedule", "secretName", "serviceAccount", "serviceAccountName", "successfulJobsHistoryLimit",
    "suspend", "ttlSecondsAfterFinished",
];
const HARMLESS_ANNOTATIONS: &[&str] = &["argocd.argoproj.io/", "helm.sh/", "jobsweep/"];
const MAX_LENGTH: usize = 240;

#[derive(Debug, Clone)]
pub struct Excerpt {
    pub line: Box<str>,
    pub highlight: Range<usize>,
}

impl Excerpt {
    /// None if the line may hold a secret, or anything that a terminal would act on.
    pub fn of(line: &str, highlight: Range<usize>) -> Option<Self> {
        let is_printable = line.len() <= MAX_LENGTH && !line.trim_end().contains(is_unprintable);
        let line = line.split_once(" #").map_or(line, |(code, _comment)| code).trim_end();
        let highlight = highlight.start.min(line.len())..highlight.end.min(line.len());
        (is_printable && is_one_harmless_field(line))
            .then(|| Self { line: without_inline_commands(line).into(), highlight })
    }
}

fn is_one_harmless_field(line: &str) -> bool {
    let Some((key, value)) = line.split_once(':') else { return false };
    let key = key.trim_start_matches([' ', '-']).trim_matches(['"', '\'']);
    let is_harmless = HARMLESS_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(key))
        || HARMLESS_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix));
    // Another field could follow in a flow mapping, and a script's variable is no name.
    is_harmless && !value.contains([':', '[', '=']) && !value.contains("${")
}
