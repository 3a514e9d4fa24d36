//! The rules. Each file holds one rule's check, its text and the example that tests it.

mod cleanup_job_redundant;
mod cronjob_piles_up;
mod engine;
mod failed_hook_blocks_retry;
mod failed_job_lingers;
mod helm4_alters_script;
mod hook_annotation_invalid;
mod job_cannot_run;
mod job_held_by_waiter;
mod job_immutable_on_upgrade;
mod job_never_cleaned;
mod job_never_finishes;
mod job_unsafe_to_rerun;
mod left_after_uninstall;
mod left_after_upgrade;
mod manual;
mod preferences;
mod ttl_invalid;
mod ttl_not_guaranteed;
mod ttl_reruns_job;
mod ttl_too_short;
mod waiter_loses_job;
mod webhook_outlives_release;

use std::borrow::Cow;

pub use engine::check;
pub use manual::{index, manual};
pub use preferences::{Ignore, Preferences, check_ignore_annotation};

use crate::fate::{Member, Release};
use crate::finding::{Change, Severity};
use crate::text::wording;
use crate::yaml::DocumentSpan;

pub const ALL: &[&Rule] = &[
    &job_never_cleaned::RULE,
    &job_held_by_waiter::RULE,
    &job_unsafe_to_rerun::RULE,
    &waiter_loses_job::RULE,
    &ttl_invalid::RULE,
    &ttl_not_guaranteed::RULE,
    &failed_job_lingers::RULE,
    &failed_hook_blocks_retry::RULE,
    &hook_annotation_invalid::RULE,
    &ttl_too_short::RULE,
    &ttl_reruns_job::RULE,
    &job_never_finishes::RULE,
    &job_cannot_run::RULE,
    &cleanup_job_redundant::RULE,
    &cronjob_piles_up::RULE,
    &helm4_alters_script::RULE,
    &left_after_uninstall::RULE,
    &webhook_outlives_release::RULE,
    &job_immutable_on_upgrade::RULE,
    &left_after_upgrade::RULE,
];

pub fn named(name: &str) -> Result<&'static Rule, String> {
    let found = ALL.iter().copied().find(|rule| rule.name == name);
    found.ok_or_else(|| wording::unknown("rule", name, ALL.iter().map(|rule| rule.name)))
}

pub struct Rule {
    pub name: &'static str,
    pub level: Severity,
    /// One sentence on what it reports.
    pub what: &'static str,
    pub why: &'static str,
    example: Example,
    pub fix: &'static str,
    checks: &'static [Check],
    /// The rule that reported these cases before, and whose level, ignores and baseline entries
    /// therefore count for this one too.
    successor_of: Option<&'static Rule>,
    /// The rule whose advice is unsafe wherever this one reports.
    overrules: Option<&'static Rule>,
    /// Whether its findings can carry a change for `jobsweep fix` to write.
    has_fix: bool,
}

impl Rule {
    /// What a rule has unless it says otherwise.
    const BASE: Self = Self {
        name: "",
        level: Severity::Warning,
        what: "",
        why: "",
        example: Example::new(""),
        fix: "",
        checks: &[],
        successor_of: None,
        overrules: None,
        has_fix: false,
    };

    /// Whether a setting that names `rule` is meant for this one.
    fn answers_to(&self, rule: &str) -> bool {
        self.name == rule || self.successor_of.is_some_and(|former| former.name == rule)
    }
}

struct Example {
    /// The `lint` flags that it needs.
    flags: &'static str,
    /// The content of `old.yaml`, for `--previous`.
    previous: Option<&'static str>,
    /// A diff: the lines marked `-` show the problem, and those marked `+` fix it.
    diff: &'static str,
}

impl Example {
    const fn new(diff: &'static str) -> Self {
        Self { flags: "", previous: None, diff }
    }
}

enum Check {
    /// Asked of each Job that Helm creates.
    Jobs(for<'a> fn(Member<'_, 'a>) -> Option<Draft<'a>>),
    Objects(for<'a> fn(Member<'_, 'a>) -> Option<Draft<'a>>),
    /// Asked of each Job, with the previous release.
    UpgradedJobs(for<'a> fn(Member<'_, 'a>, &Release<'a>) -> Option<Draft<'a>>),
    /// Asked of each object of the previous release, with the new one.
    PreviousObjects(for<'a> fn(Member<'_, 'a>, &Release<'a>) -> Option<Draft<'a>>),
}

type Text = Cow<'static, str>;

/// A finding as a rule writes it.
struct Draft<'a> {
    headline: String,
    label: (DocumentSpan<'a>, Text),
    related: Vec<(DocumentSpan<'a>, Text)>,
    help: Text,
    changes: Vec<Change>,
    /// Below the rule's own level, for a milder case.
    severity: Option<Severity>,
    /// Drafts of one rule with the same group become one finding.
    group: Option<String>,
}

impl<'a> Draft<'a> {
    fn new(headline: String, span: DocumentSpan<'a>, label: impl Into<Text>) -> Self {
        let label = (span, label.into());
        Self {
            headline,
            label,
            related: Vec::new(),
            help: "".into(),
            changes: Vec::new(),
            severity: None,
            group: None,
        }
    }

    fn also(mut self, span: DocumentSpan<'a>, label: impl Into<Text>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    fn help(self, help: impl Into<Text>) -> Self {
        Self { help: help.into(), ..self }
    }

    fn changed_by(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        self.changes.extend(changes);
        self
    }

    fn at_most(self, severity: Severity) -> Self {
        Self { severity: Some(severity), ..self }
    }

    fn grouped_by(self, group: String) -> Self {
        Self { group: Some(group), ..self }
    }
}
