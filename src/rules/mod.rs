//! The rules. Each file holds one rule's check, its text and the example that tests it.

mod drafts;
mod engine;
mod manual;
mod preferences;
mod rehearsal;
mod safety;

use std::borrow::Cow;

pub use engine::check;
pub use job_not_checked::unrendered_template;
pub use manual::{index, manual};
pub use preferences::{Ignore, Preferences, check_ignore_annotation, warnings_on_unknown_rules};
pub use rehearsal::is_price_of_ttl;
pub use safety::ttl_risk;
pub use ttl_invalid::RULE as TTL_INVALID;
pub use ttl_not_guaranteed::RULE as TTL_NOT_GUARANTEED;
pub use ttl_reruns_job::RULE as TTL_RERUNS_JOB;
pub use ttl_too_short::{LEAST_HOOK_TTL, RULE as TTL_TOO_SHORT, least_ttl};

use crate::fate::{Member, Release};
use crate::finding::{Change, RuleRelations, Severity};
use crate::manifest::{Hook, Object, Policy, TTL_KEY, built_in_kind, group_of, resource_of};
use crate::text::wording;
use crate::yaml::DocumentSpan;

macro_rules! rules {
    ($($file:ident,)*) => {
        $(mod $file;)*
        pub const ALL: &[&Rule] = &[$(&$file::RULE),*];
    };
}

// In the order of the manual.
rules! {
    job_never_cleaned,
    job_held_by_waiter,
    job_unsafe_to_rerun,
    ttl_on_unsafe_job,
    job_not_checked,
    waiter_loses_job,
    ttl_invalid,
    ttl_not_guaranteed,
    failed_job_lingers,
    failed_hook_blocks_retry,
    hook_annotation_invalid,
    kind_misspelt,
    hook_order_by_name,
    hook_deleted_while_used,
    hook_deadlock,
    ttl_too_short,
    ttl_reruns_job,
    job_name_unstable,
    job_never_finishes,
    job_cannot_run,
    service_selects_job,
    cleanup_job_redundant,
    cronjob_piles_up,
    helm4_alters_script,
    left_after_uninstall,
    webhook_outlives_release,
    finalizer_outlives_operator,
    job_template_has_version,
    job_immutable_on_upgrade,
    ttl_expires_during_upgrade,
    hook_changed_on_upgrade,
    left_after_upgrade,
}

pub fn named(name: &str) -> Result<&'static Rule, String> {
    let found = ALL.iter().copied().find(|rule| rule.name == name);
    found.ok_or_else(|| wording::unknown("rule", name, ALL.iter().map(|rule| rule.name)))
}

/// The names of the rules which say that a Job stays after it succeeds.
pub fn about_lingering() -> Vec<&'static str> {
    ALL.iter().filter(|rule| rule.reports_lingering).map(|rule| rule.name).collect()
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
    /// The rule that reported these cases before, and whose level and ignores therefore count for
    /// this one too.
    successor_of: Option<&'static Rule>,
    /// The rule whose advice is unsafe wherever this one reports.
    overrules: Option<&'static Rule>,
    /// The rule that says the same. Where both report an object, lint shows only that one.
    repeats: Option<&'static Rule>,
    /// Whether `jobsweep fix` can repair its findings.
    pub has_fix: bool,
    /// Whether its findings say that a Job stays after it succeeds.
    reports_lingering: bool,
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
        repeats: None,
        has_fix: false,
        reports_lingering: false,
    };

    fn relations(&self) -> RuleRelations {
        RuleRelations {
            repeats: self.repeats.map(|other| other.name),
            overrules: self.overrules.map(|other| other.name),
            reports_lingering: self.reports_lingering,
        }
    }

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
    /// The same, and of each Pod that is a hook.
    JobsAndHookPods(for<'a> fn(Member<'_, 'a>) -> Option<Draft<'a>>),
    Objects(for<'a> fn(Member<'_, 'a>) -> Option<Draft<'a>>),
    /// Asked of each object, with the previous release.
    Upgraded(for<'a> fn(Member<'_, 'a>, &Release<'a>) -> Option<Draft<'a>>),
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
    /// Each would do. Fix makes the first that it can.
    changes: Vec<Change>,
    /// An edit that the help offers and fix does not make. It is tried like the changes.
    offer: Option<Change>,
    /// The highest level of a mild case, whatever the settings say.
    cap: Option<Severity>,
    /// The level of this case in place of its rule's, unless the settings state one.
    default_level: Option<Severity>,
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
            offer: None,
            cap: None,
            default_level: None,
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

    fn offering(self, offer: Option<Change>) -> Self {
        Self { offer, ..self }
    }

    fn edits(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().chain(&self.offer)
    }

    /// Advises the delete policy that `wanted` has, as both the help and the change.
    fn with_policy_of(self, wanted: Hook) -> Self {
        let annotation = wanted.policy_vocabulary().annotation;
        self.help(format!("write `{annotation}: {}`", wanted.policy_words()))
            .changed_by([Change::to_policy_of(wanted)])
    }

    /// Advises `hook-succeeded`, and a TTL as the other way if the object is a Job that may get one.
    fn with_hook_succeeded(self, object: Member, hook: Hook) -> Self {
        let wanted = hook.with_policy(Policy::Succeeded);
        if !object.runs_once() {
            // Helm leaves such an object behind when it is interrupted.
            return self.with_policy_of(wanted.with_policy(Policy::BeforeCreation));
        }
        let draft = self.with_policy_of(wanted);
        let ttl = object.due_ttl();
        let mut help = format!("{}, which deletes its log at once", draft.help);
        if ttl.is_some() {
            help += &format!(", or {}", add_ttl(object));
        }
        draft.help(help).changed_by(ttl.map(|seconds| Change::SetTtl { seconds }))
    }

    /// Takes back advice that would bring a finding of `rule`.
    fn withdraw_changes(&mut self, rule: &str) {
        (self.changes, self.offer) = (Vec::new(), None);
        self.help = format!(
            "the usual edit would bring the finding {rule} here; `jobsweep explain {rule}` shows the way round that"
        )
        .into();
        self.group.iter_mut().for_each(|group| group.push_str(rule));
    }

    fn at_most(self, severity: Severity) -> Self {
        Self { cap: Some(severity), ..self }
    }

    fn by_default(self, severity: Severity) -> Self {
        Self { default_level: Some(severity), ..self }
    }

    /// `stated` is the level that the settings give the rule.
    fn severity(&self, rule: &Rule, stated: Option<Severity>) -> Severity {
        let level = stated.or(self.default_level).unwrap_or(rule.level);
        self.cap.map_or(level, |cap| cap.min(level))
    }

    fn grouped_by(self, group: String) -> Self {
        Self { group: Some(group), ..self }
    }
}

/// How to give the Job a TTL by hand.
fn add_ttl(job: Member) -> String {
    match job.ttl_values() {
        // A value that other Jobs read too may reach one that has to stay.
        Some(_) if job.facts().shares_ttl_values => {
            "give it a TTL value that no other Job reads".into()
        }
        Some(values) => format!("set {values} in the values"),
        None => format!("add `{TTL_KEY}: {}`", job.suitable_ttl()),
    }
}

/// A custom resource may stand for a database, or for anything else.
fn is_custom(object: &Object) -> bool {
    built_in_kind(&resource_of(object.kind)).is_none_or(|kind| group_of(kind) != object.group())
}
