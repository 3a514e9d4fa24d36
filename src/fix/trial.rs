//! Renders the edited chart, and requires that only what was meant has changed.

use std::collections::{BTreeSet, HashSet};

use super::comparison::{Pair, differences, is_checksum, pairs};
use super::refusal::{Hold, Refusal};
use super::snapshot::{Item, Rendered, Snapshot};
use super::survey::Survey;
use super::{CleanupHook, FixError, Fixer};
use crate::analysis::Case;
use crate::chart::{Overlay, RenderError};
use crate::fate::Fate;
use crate::finding::{Change, Severity};
use crate::manifest::{Policy, TTL_KEY, Ttl};
use crate::text::difference::Path;
use crate::{parallel, rules};

/// How often the unedited chart is rendered again, to see whether a field differs by chance.
const MAX_REPEATS: usize = 4;

/// A template, a kind, and a field of such an object.
type Field = (String, Box<str>, Path);

/// What edits come to in some of the survey's renders.
#[derive(Default)]
pub struct Proof<'c> {
    /// Each render with the edits, and its place in the survey.
    pub after: Vec<(usize, Snapshot<'c>)>,
    pub restarted: BTreeSet<String>,
}

pub struct Failure {
    /// Its place in the survey.
    pub render: usize,
    pub refusal: Refusal,
}

pub struct Trial<'t, 'c> {
    fixer: &'t Fixer<'t, 'c>,
    survey: &'t Survey<'c>,
    /// What differs between renders even with no edit: passwords, certificates and times.
    noise: HashSet<Field>,
    /// What has not done so in any repeat.
    steady: HashSet<Field>,
}

impl<'t, 'c> Trial<'t, 'c> {
    pub fn new(fixer: &'t Fixer<'t, 'c>, survey: &'t Survey<'c>) -> Self {
        Self { fixer, survey, noise: HashSet::new(), steady: HashSet::new() }
    }

    /// Tries `overlay` in those renders of the survey. `may_notice` tells whether an object's
    /// template could show any of it.
    pub fn run(
        &mut self,
        overlay: &Overlay,
        may_notice: &dyn Fn(&Rendered) -> bool,
        renders: &[usize],
    ) -> Result<Result<Proof<'c>, Failure>, FixError> {
        let mut proof = Proof::default();
        for (&render, after) in renders.iter().zip(self.retake(overlay, renders)?) {
            let before = &self.survey.snapshots[render];
            let refusal = match &after {
                Some(after) => self.check((render, after), may_notice, &mut proof.restarted)?,
                None => Some(Refusal::NoLongerRenders),
            };
            if let Some(refusal) = refusal {
                return Ok(Err(Failure { render, refusal: before.explain(refusal) }));
            }
            proof.after.extend(after.map(|after| (render, after)));
        }
        Ok(Ok(proof))
    }

    /// None for a render that fails.
    fn retake(
        &self,
        overlay: &Overlay,
        renders: &[usize],
    ) -> Result<Vec<Option<Snapshot<'c>>>, FixError> {
        let before: Vec<_> = renders.iter().map(|&it| &self.survey.snapshots[it]).collect();
        let requests: Vec<_> = before.iter().map(|it| &it.case.request).collect();
        let mut rendered = Vec::new();
        for (before, result) in
            before.into_iter().zip(self.fixer.renders.render(overlay, &requests))
        {
            match result {
                Err(error @ RenderError::Machine(_)) => return Err(error.into()),
                result => rendered.push((before, result.ok())),
            }
        }
        let (analysis, chart) = (self.fixer.analysis, self.fixer.chart());
        Ok(parallel::map(&rendered, |(before, manifests)| {
            let case = Case { manifests: manifests.clone()?, ..before.case.clone() };
            Snapshot::take(analysis, chart, case, (before.purpose, before.gitops)).ok()
        }))
    }

    fn check(
        &mut self,
        (render, after): (usize, &Snapshot<'c>),
        may_notice: &dyn Fn(&Rendered) -> bool,
        restarted: &mut BTreeSet<String>,
    ) -> Result<Option<Refusal>, FixError> {
        let before = &self.survey.snapshots[render];
        let Some(pairs) = pairs(before, after) else { return Ok(Some(Refusal::ChangesObjects)) };
        let harm = (pairs.iter().find_map(|pair| self.reaches_held(*pair)))
            .or_else(|| pairs.iter().find_map(|(old, new)| new_finding(&old.findings, new)))
            .or_else(|| {
                after
                    .objects
                    .iter()
                    .filter(|it| CleanupHook::is_new(it))
                    .find_map(|it| new_finding(&[], it))
            })
            .or((after.missing_targets > before.missing_targets)
                .then_some(Refusal::NamesMissingJob));
        if harm.is_some() {
            return Ok(harm);
        }
        for pair in
            pairs.into_iter().filter(|(old, new)| old.fields != new.fields && may_notice(old))
        {
            for path in differences(pair) {
                if self.is_meant(pair, &path) || self.is_noise(render, field(pair.0, &path))? {
                    continue;
                }
                // A Pod template that changes restarts a workload, but fails a Job's upgrade.
                let is_in_pods = path.starts_with(&["spec".into(), "template".into()]);
                let is_immutable =
                    is_in_pods && pair.0.item.as_ref().is_some_and(Item::is_plain_job);
                if is_immutable || !is_checksum(pair, &path) {
                    let (field, object) = (path.join("."), pair.0.name.to_string());
                    return Ok(Some(Refusal::ChangesField { field, object }));
                }
                let is_named_as_usual = before.case.request.variant.other_release.is_none();
                if is_in_pods && pair.0.item.is_none() && is_named_as_usual {
                    restarted.insert(pair.0.name.to_string());
                }
            }
        }
        Ok(None)
    }

    /// The repeats come after the edited render, so that a clock which has ticked shows in both.
    fn is_noise(&mut self, render: usize, wanted: Field) -> Result<bool, FixError> {
        for _ in 0..MAX_REPEATS {
            if self.noise.contains(&wanted) || self.steady.contains(&wanted) {
                break;
            }
            for again in self.retake(&Overlay::default(), &[render])?.iter().flatten() {
                for pair in pairs(&self.survey.snapshots[render], again).into_iter().flatten() {
                    self.noise.extend(differences(pair).iter().map(|path| field(pair.0, path)));
                }
            }
        }
        let is_noise = self.noise.contains(&wanted);
        self.steady.extend((!is_noise).then_some(wanted));
        Ok(is_noise)
    }

    /// Whether something new deletes an object that has to stay, in this render or in another.
    fn reaches_held(&self, (old, new): Pair) -> Option<Refusal> {
        let (before, after) = (old.item.as_ref()?, new.item.as_ref()?);
        let has_ttl = |item: &Item| matches!(item.stated_ttl, Ttl::Seconds(_));
        let has_policy = |item: &Item| item.hook.is_some_and(|hook| hook.has(Policy::Succeeded));
        let is_cleaned = |item: &Item| item.fate == Fate::CleanupJob;
        let gains = |has: fn(&Item) -> bool| !has(before) && has(after);
        let twins = || self.twins(before);
        let hold = if gains(has_policy) {
            let is_advised = before.job.is_some() || self.is_wanted(before, is_policy);
            twins()
                .find_map(|it| it.policy_hold.clone())
                .or((!is_advised).then_some(Hold::MayBeNeeded))
        } else {
            None
        };
        let hold = hold.or_else(|| {
            (gains(has_ttl) || gains(is_cleaned))
                .then(|| twins().find_map(|it| it.ttl_hold.clone()))?
        })?;
        Some(Refusal::ReachesHeld { object: old.name.to_string(), hold })
    }

    fn twins(&self, item: &Item) -> impl Iterator<Item = &Item<'c>> {
        self.survey.items().filter(|twin| twin.identity == item.identity)
    }

    /// What one render wants of a template, another may get too.
    fn is_wanted(&self, item: &Item, is_such: impl Fn(&Change) -> bool) -> bool {
        self.twins(item).flat_map(|twin| &twin.wanted).flat_map(|(_, changes)| changes).any(is_such)
    }

    fn is_meant(&self, (old, new): Pair, path: &Path) -> bool {
        let Some((old, new)) = old.item.as_ref().zip(new.item.as_ref()) else { return false };
        match (&Vec::from_iter(path.iter().map(String::as_str))[..], old.stated_ttl, new.stated_ttl)
        {
            (["spec", TTL_KEY], Ttl::Absent, Ttl::Seconds(_)) => true,
            (["spec", TTL_KEY], Ttl::Seconds(before), Ttl::Seconds(after)) => after > before,
            ([.., key], ..) if key.eq_ignore_ascii_case(TTL_KEY) => {
                self.is_wanted(old, |change| matches!(change, Change::RepairTtl { .. }))
            }
            // The other deployer's policy, which the renders as that one reads them judge.
            (["metadata", "annotations", key], ..)
                if old.hook.is_none_or(|hook| hook.policy_vocabulary().annotation != *key) =>
            {
                self.is_wanted(old, |it| matches!(it, Change::SetDeletePolicy { annotation, .. } if annotation == key))
            }
            (["metadata", "annotations", _], ..) => {
                old.hook.zip(new.hook).is_some_and(|(before, after)| {
                    let is_kept = |policy| !before.has(policy) || after.has(policy);
[Policy::BeforeCreation, Policy::Succeeded, Policy::Failed]
                            .into_iter()
                            .all(is_kept)
                        && before.has(Policy::Failed) == after.has(Policy::Failed)
                        && (old.job.is_some() || self.is_wanted(old, is_policy))
                })
            }
            _ => false,
        }
    }
}

fn is_policy(change: &Change) -> bool {
    matches!(change, Change::SetDeletePolicy { .. })
}

fn field(object: &Rendered, path: &Path) -> Field {
    (object.origin.clone(), object.name.kind.clone(), path.clone())
}

fn new_finding(known: &[(&str, Severity)], object: &Rendered) -> Option<Refusal> {
    let has_stated_ttl = object.item.as_ref().is_some_and(|item| {
        item.job.as_ref().is_some_and(|job| item.stated_ttl == Ttl::Seconds(job.suitable_ttl))
    });
    let is_new = |(rule, severity): &&(&str, Severity)| {
        *severity > Severity::Note
            && !known.iter().any(|old| old.0 == *rule && old.1 >= *severity)
            && !rules::is_price_of_ttl(rule, has_stated_ttl)
    };
    object.findings.iter().find(is_new).map(|(rule, _)| Refusal::BringsFinding(rule))
}
