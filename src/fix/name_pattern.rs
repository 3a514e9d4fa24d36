//! A regular expression for a Job's name, which holds in other releases, revisions and versions.

use std::sync::LazyLock;

use regex::Regex;

use crate::fate::Member;
use crate::text::source::ByteRange;

/// These stand in a name for what has been recognised in it. No name holds a control character.
const VERSION: &str = "\u{1}";
const RELEASE: &str = "\u{2}";
const ANYTHING: &str = "\u{3}";
/// Matches one character of a random part.
const ANY_CHARACTER: &str = "[a-z0-9]";
/// The shortest part of a name that passes for a hash.
const LEAST_HASH: usize = 5;

static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("a fixed pattern"));

#[derive(Debug, Clone)]
pub struct JobName {
    now: String,
    /// Its name in a later render, if that differs.
    later: Option<String>,
    version: Option<ByteRange>,
    /// What its chart may be called in a `fullname` helper.
    chart_names: Vec<String>,
}

impl JobName {
    pub fn of(job: Member, later: Option<&str>) -> Self {
        let chart =
            job.template().and_then(|path| path.split("/templates/").next()?.rsplit('/').next());
        let names = job.label("app.kubernetes.io/name").into_iter().chain(chart);
        Self {
            now: job.name.into(),
            later: later.map(Into::into),
            version: job.version_in_name(&job.target().chart_versions),
            chart_names: names.filter(|name| !name.is_empty()).map(Into::into).collect(),
        }
    }

    /// The names that it is known to have.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.later.iter().chain([&self.now]).map(String::as_str)
    }

    /// With `release`, which is its release's name, the pattern fits any other release too.
    pub fn pattern(&self, release: Option<&str>) -> String {
        let mut name = self.now.clone();
        if let Some(version) = self.version.clone() {
            name.replace_range(version, VERSION);
        }
        if let Some(release) = release {
            // `fullname` leaves the chart's name out if the release's has it anywhere.
            let full_names =
                self.chart_names.iter().map(|chart| (format!("{release}-{chart}"), chart));
            name = match full_names.into_iter().find(|(full, _)| name.contains(full)) {
                Some((full, chart)) => {
                    name.replacen(&full, &format!("{ANYTHING}{chart}{ANYTHING}"), 1)
                }
                None => name.replacen(release, RELEASE, 1),
            };
        }
        let parts: Vec<_> = name.split('-').map(|part| self.part_pattern(part)).collect();
        parts.join("-").replace(VERSION, "[0-9].*").replace(RELEASE, ".+").replace(ANYTHING, ".*")
    }

    fn part_pattern(&self, part: &str) -> String {
        let any_digits =
            |text: &str| DIGITS.replace_all(&regex::escape(text), "[0-9]+").into_owned();
        let is_number = DIGITS.find(part).is_some_and(|found| found.len() == part.len());
        let is_hash = part.len() >= LEAST_HASH
            && part.chars().all(|c| c.is_ascii_hexdigit())
            && DIGITS.is_match(part);
        let later_parts = || self.later.iter().flat_map(|later| later.split('-'));
        let changes = self.later.is_some() && !later_parts().any(|later| later == part);
        let is_counted = later_parts().any(|later| any_digits(later) == any_digits(part));
        if part.contains(char::is_control) {
            if changes { any_digits(part) } else { regex::escape(part) }
        } else if is_number && is_hash || is_counted && (is_number || changes) {
            any_digits(part)
        } else if changes {
            format!("{ANY_CHARACTER}{{{}}}", part.len())
        } else if is_hash {
            format!("[0-9a-f]{{{}}}", part.len())
        } else {
            regex::escape(part)
        }
    }
}

/// Whether the pattern has a word of its own, and no wildcard that any word would fill.
pub fn is_distinctive(pattern: &str) -> bool {
    !pattern.contains(ANY_CHARACTER) && pattern.contains(|c: char| c.is_ascii_lowercase())
}

/// kustomize anchors a pattern at both ends.
pub fn anchored(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("^(?:{pattern})$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_is_a_wildcard() {
        for (now, later, pattern) in [
            ("rel-db-1", Some("rel-db-2"), ".+-db-[0-9]+"),
            ("rel-db-r1", Some("rel-db-r2"), ".+-db-r[0-9]+"),
            ("rel-db-xk3pq", Some("rel-db-9abzz"), ".+-db-[a-z0-9]{5}"),
            ("rel-s3-0fe21ab", None, ".+-s3-[0-9a-f]{7}"),
            ("rel-kiln-fire.2", None, r".*kiln.*-fire\.2"),
        ] {
            let (now, later) = (now.into(), later.map(Into::into));
            let name = JobName { now, later, version: None, chart_names: vec!["kiln".into()] };
            assert_eq!(name.pattern(Some("rel")), pattern);
        }
    }
}
