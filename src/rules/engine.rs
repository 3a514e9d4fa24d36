//! Runs every rule over a release.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::drafts::{RuleDraft, checks, drafts};
use super::rehearsal::withdraw_harmful_advice;
use super::{Check, Draft, Preferences, Rule, safety};
use crate::fate::{Member, Release};
use crate::finding::location::Locate;
use crate::finding::{Finding, Label, ObjectName, Severity, Subject};

/// The findings in the order of their objects, with those of `previous` last. The release is
/// borrowed to try advice on, and ends up as it was.
pub fn check<'a>(
    release: &mut Release<'a>,
    previous: Option<&Release<'a>>,
    preferences: &Preferences,
    locator: &dyn Locate,
) -> Vec<Finding> {
    release.prepare_for_rules();
    let mut found = drafts(release, previous, Severity::Note);
    withdraw_harmful_advice(&mut found, release, previous);
    let mut findings = Findings { preferences, locator, list: Vec::new(), groups: HashMap::new() };
    for RuleDraft { rule, id, draft } in found {
        findings.add(rule, release.member(id), draft);
    }
    for member in previous.into_iter().flat_map(Release::members).filter(|old| !old.is_exempt()) {
        for (rule, check) in checks() {
            if let Check::PreviousObjects(check) = check {
                check(member, release)
                    .into_iter()
                    .for_each(|draft| findings.add(rule, member, draft));
            }
        }
    }
    findings.list
}

struct Findings<'f> {
    preferences: &'f Preferences,
    locator: &'f dyn Locate,
    list: Vec<Finding>,
    /// Each group's place in the list.
    groups: HashMap<(&'static str, String), usize>,
}

impl Findings<'_> {
    fn add(&mut self, rule: &'static Rule, member: Member, draft: Draft) {
        let stated_level = self.preferences.stated_level(rule);
        let severity = draft.severity(rule, stated_level);
        let label = |(span, text)| Label { location: self.locator.locate(span), text };
        let primary = label(draft.label);
        if self.preferences.silences_object(rule, &member, &primary.location.file) {
            return;
        }
        let changes: Vec<_> =
            draft.changes.into_iter().map(|change| safety::rated(member, change)).collect();
        let help = match safety::verdict(&changes) {
            Some(verdict) => format!("{}; {verdict}", draft.help).into(),
            None => draft.help,
        };
        let subject = Subject {
            object: ObjectName::of(&member),
            template: member.template().map(Into::into),
            lasting_name: member.lasting_name(),
            version_in_name: member.version_in_name(&member.target().chart_versions),
            changes,
        };
        match draft.group.map(|group| self.groups.entry((rule.name, group))) {
            Some(Entry::Occupied(group)) => return self.list[*group.get()].others.push(subject),
            Some(Entry::Vacant(group)) => _ = group.insert(self.list.len()),
            None => {}
        }
        self.list.push(Finding {
            rule: rule.name,
            relations: rule.relations(),
            severity,
            has_stated_level: stated_level.is_some(),
            subject,
            others: Vec::new(),
            headline: draft.headline.into(),
            help,
            label: primary,
            related: draft.related.into_iter().map(label).collect(),
        });
    }
}
