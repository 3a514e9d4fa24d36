//! Runs every rule over a release.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{ALL, Check, Draft, Preferences, Rule};
use crate::fate::{Member, Release};
use crate::finding::location::Locate;
use crate::finding::{Finding, Label, ObjectName, Subject};
use crate::manifest::SourceTemplate;
use crate::parallel;

/// Objects that one thread checks at a time.
const BATCH: usize = 128;

/// The findings in the order of their objects, with those of `previous` last.
pub fn check<'a>(
    release: &Release<'a>,
    previous: Option<&Release<'a>>,
    preferences: &Preferences,
    locator: &dyn Locate,
) -> Vec<Finding> {
    let mut findings = Findings { preferences, locator, list: Vec::new(), groups: HashMap::new() };
    let checks = || ALL.iter().flat_map(|&rule| rule.checks.iter().map(move |check| (rule, check)));
    let members: Vec<_> = release.members().filter(|member| !member.is_exempt()).collect();
    let drafts = parallel::flat_map_in_batches(&members, BATCH, |&member| {
        checks()
            .filter_map(move |(rule, check)| Some((rule, member, draft(check, member, previous)?)))
    });
    drafts.for_each(|(rule, member, draft)| findings.add(rule, member, draft));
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

fn draft<'a>(
    check: &Check,
    member: Member<'_, 'a>,
    previous: Option<&Release<'a>>,
) -> Option<Draft<'a>> {
    match check {
        Check::Objects(check) => check(member),
        Check::Jobs(check) if member.is_job() && !member.is_skipped() => check(member),
        Check::Upgraded(check) if !member.is_skipped() => check(member, previous?),
        _ => None,
    }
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
        let label = |(span, text)| Label { location: self.locator.locate(span), text };
        let primary = label(draft.label);
        let Some(severity) =
            self.preferences.severity(rule, draft.severity, &member, &primary.location.file)
        else {
            return;
        };
        let subject = Subject {
            object: ObjectName::of(&member),
            template: SourceTemplate::of(member.node.document).map(|origin| origin.template.into()),
            lasting_name: member.lasting_name(),
            version_in_name: member.version_in_name(&member.target().chart_versions),
            changes: draft.changes,
        };
        match draft.group.map(|group| self.groups.entry((rule.name, group))) {
            Some(Entry::Occupied(group)) => return self.list[*group.get()].others.push(subject),
            Some(Entry::Vacant(group)) => _ = group.insert(self.list.len()),
            None => {}
        }
        self.list.push(Finding {
            rule: rule.name,
            kin: rule.kin(),
            severity,
            subject,
            others: Vec::new(),
            headline: draft.headline.into(),
            help: draft.help,
            label: primary,
            related: draft.related.into_iter().map(label).collect(),
        });
    }
}
