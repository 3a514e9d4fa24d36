//! Every render of the chart that we know, before any edit.

use std::collections::HashSet;

use super::refusal::Refusal;
use super::snapshot::{Item, Purpose, Snapshot, once_each};
use super::task::Task;
use super::{FixError, Fixer, Medium};
use crate::analysis::{Case, Unrendered};
use crate::chart::{ExtraValues, Variant};
use crate::finding::Change;
use crate::finding::location::FileLocation;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::manifest::{ARGO_HOOK, Gitops, Policy, Ttl};
use crate::parallel;

/// The annotations by which a chart steers Argo CD's syncs.
const ARGO_CD_ANNOTATIONS: [&str; 5] = [
    "argocd.argoproj.io/compare-options",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/hook-delete-policy",
    "argocd.argoproj.io/sync-options",
    "argocd.argoproj.io/sync-wave",
];

pub struct Survey<'c> {
    /// Lint's come first.
    pub snapshots: Vec<Snapshot<'c>>,
    pub is_written_for_argo_cd: bool,
    /// The Job templates that none of lint's renders has.
    pub unchecked: Vec<FileLocation>,
    /// Those that no render at all has.
    pub unrendered: Vec<Unrendered<'c>>,
}

impl<'c> Fixer<'_, 'c> {
    /// Makes lint's renders.
    pub(super) fn survey(&self) -> Result<Survey<'c>, FixError> {
        let matrix = self.renders.matrix(&self.options.coverage);
        if let Some(failure) = matrix.failure {
            return Err(failure.into());
        }
        let gitops = self.analysis.target.gitops;
        let mut snapshots = self.snapshots(&matrix.cases, Purpose::Lint, gitops)?;
        let is_written_for_argo_cd =
            self.options.infers_gitops && snapshots.iter().any(has_argo_cd_annotation);
        if is_written_for_argo_cd {
            let under_argo_cd = self.snapshots(&matrix.cases, Purpose::Lint, Gitops::ArgoCd)?;
            let under_helm = std::mem::replace(&mut snapshots, under_argo_cd);
            snapshots.extend(under_helm.into_iter().map(|it| self.with_helms_policies_only(it)));
        }
        let unchecked = matrix.unrendered.iter().map(|(template, _)| template.location()).collect();
        Ok(Survey { snapshots, is_written_for_argo_cd, unchecked, unrendered: matrix.unrendered })
    }

    /// Adds the renders that lint does not make, but in which an edit has to be sound too.
    pub(super) fn widen(
        &self,
        survey: &mut Survey<'c>,
        tasks: &[Task<'c>],
    ) -> Result<(), FixError> {
        let variants = survey.snapshots.iter().rev().map(|it| it.case.request.variant.clone());
        let Some(newest) = &variants.max_by_key(|it| it.version.clone()) else { return Ok(()) };
        let with_values =
            |values: &ExtraValues| Variant { values: Some(values.clone()), ..newest.clone() };
        let other_values = self.options.other_values.iter().map(with_values).collect();
        let mut cases = self.renders.cases(other_values)?.concat();
        cases.extend(self.scenarios(newest, tasks)?);
        self.renders.forget_rendered(&mut survey.unrendered, &cases);
        self.add_to(survey, &cases, Purpose::Proof);

        let (mut renamed, mut old_for_lint, mut old_for_proof) =
            (Vec::new(), Vec::new(), Vec::new());
        let is_linted_on_old = survey.snapshots.iter().any(|it| !it.guarantees_ttl());
        for snapshot in survey.samples() {
            let variant = Variant {
                version: newest.version.clone(),
                ..snapshot.case.request.variant.clone()
            };
            let on_old = self.old_version().map(|version| Variant {
                version,
                version_source: VersionSource::Assumed,
                ..variant.clone()
            });
            match snapshot.purpose {
                Purpose::Lint => old_for_lint.extend(on_old.filter(|_| !is_linted_on_old)),
                _ => old_for_proof.extend(on_old.filter(|_| self.options.adds_cleanup_hook)),
            }
            renamed.push(Variant { other_release: Some(self.other_release()), ..variant });
        }
        if self.options.adds_cleanup_hook {
            let on_old =
                |it: &Variant| Some(Variant { version: self.old_version()?, ..it.clone() });
            old_for_proof.extend(renamed.iter().filter_map(on_old));
        }
        self.add_to(survey, &self.renders.cases(old_for_lint)?.concat(), Purpose::OldCluster);
        self.add_to(
            survey,
            &self.renders.cases([renamed, old_for_proof].concat())?.concat(),
            Purpose::Proof,
        );

        // Somebody may deploy the chart with Helm all the same.
        if survey.is_written_for_argo_cd {
            let added = survey.snapshots.iter().filter(|it| it.purpose != Purpose::Lint);
            let cases: Vec<_> = added.map(|it| it.case.clone()).collect();
            let under_helm = self.snapshots(&cases, Purpose::Proof, self.analysis.target.gitops)?;
            survey.snapshots.extend(under_helm);
        }
        Ok(())
    }

    /// A Job may be a hook to both, each by its own annotations, and then needs both policies.
    fn with_helms_policies_only(&self, mut snapshot: Snapshot<'c>) -> Snapshot<'c> {
        if self.options.medium == Medium::Patches {
            snapshot.purpose = Purpose::Proof;
        }
        for object in &mut snapshot.objects {
            let is_argo_hook =
                object.fields["metadata"]["annotations"].get(ARGO_HOOK.annotation).is_some();
            let Some(item) = &mut object.item else { continue };
            let is_hook_of_both = is_argo_hook && item.hook.is_some() && item.job.is_some();
            item.wanted.retain(|_| is_hook_of_both);
            item.lingering_rule = None;
        }
        snapshot
    }

    /// A render that made-up values have left unreadable proves nothing, and is dropped.
    fn add_to(&self, survey: &mut Survey<'c>, cases: &[Case], purpose: Purpose) {
        let gitops = survey.snapshots[0].gitops;
        for case in cases.chunks(1) {
            survey.snapshots.extend(self.snapshots(case, purpose, gitops).into_iter().flatten());
        }
    }

    fn snapshots(
        &self,
        cases: &[Case],
        purpose: Purpose,
        gitops: Gitops,
    ) -> Result<Vec<Snapshot<'c>>, FixError> {
        let (analysis, chart) = (self.analysis, self.chart());
        let take = |case: &Case| Snapshot::take(analysis, chart, case.clone(), (purpose, gitops));
        Ok(parallel::map(cases, take).into_iter().collect::<Result<_, _>>()?)
    }

    /// An edit of the chart has to be sound on both sides of 1.23.
    fn old_version(&self) -> Option<KubeVersion> {
        let oldest = self.chart().oldest_version().unwrap_or(KubeVersion::LAST_WITHOUT_TTL);
        Some(oldest).filter(|it| self.options.medium == Medium::Chart && !it.guarantees_ttl())
    }

    /// A release that is named like its chart is common, and changes the shape of most names.
    fn other_release(&self) -> String {
        let like_chart = self.chart().name().to_lowercase().replace('_', "-");
        if like_chart == self.options.release { "other".into() } else { like_chart }
    }
}

fn has_argo_cd_annotation(snapshot: &Snapshot) -> bool {
    let annotations = snapshot.objects.iter().map(|it| &it.fields["metadata"]["annotations"]);
    annotations.into_iter().any(|it| ARGO_CD_ANNOTATIONS.iter().any(|key| it.get(key).is_some()))
}

impl<'c> Survey<'c> {
    pub fn items(&self) -> impl Iterator<Item = &Item<'c>> {
        self.snapshots.iter().flat_map(Snapshot::items)
    }

    pub fn reported_items(&self) -> impl Iterator<Item = &Item<'c>> {
        self.snapshots.iter().filter(|it| it.purpose == Purpose::Lint).flat_map(Snapshot::items)
    }

    /// One render for each set of values that shows some Job or hook in a new state. The other
    /// values mostly concern the rest of the chart.
    pub fn samples(&self) -> Vec<&Snapshot<'c>> {
        let (mut states, mut samples) = (HashSet::new(), Vec::<&Snapshot>::new());
        for snapshot in &self.snapshots {
            let state = |it: &Item| {
                let holds = (it.ttl_hold.is_some(), it.policy_hold.is_some());
                format!(
                    "{:?}",
                    (
                        &it.identity,
                        it.hook.is_some(),
                        &it.stated_policy,
                        it.stated_ttl,
                        &it.wanted,
                        holds
                    )
                )
            };
            let new_states = snapshot.items().filter(|it| states.insert(state(it))).count();
            if (new_states > 0 || samples.is_empty())
                && !samples.iter().any(|it| it.has_values_of(snapshot))
            {
                samples.push(snapshot);
            }
        }
        samples
    }

    /// One template makes an object in every render, so what holds it in one holds it in all.
    pub fn hold_against(&self, item: &Item, change: &Change) -> Option<Refusal> {
        let gains_succeeded = |value| {
            item.hook.is_some_and(|it| {
                !it.has(Policy::Succeeded) && it.with_policies(value).has(Policy::Succeeded)
            })
        };
        let hold = |twin: &Item| match change {
            Change::SetDeletePolicy { value, .. } => {
                twin.policy_hold.clone().filter(|_| gains_succeeded(value))
            }
            // A longer TTL only deletes it later.
            _ if matches!(item.stated_ttl, Ttl::Seconds(_)) => None,
            _ => twin.ttl_hold.clone(),
        };
        self.snapshots.iter().find_map(|snapshot| {
            let hold = snapshot.items().filter(|it| it.identity == item.identity).find_map(hold)?;
            Some(snapshot.explain(Refusal::Held(hold)))
        })
    }

    /// The plain Jobs of those renders that may go, but that nothing deletes before 1.23.
    pub fn lingering_on_old_clusters<'s>(
        &self,
        snapshots: impl Iterator<Item = &'s Snapshot<'c>>,
    ) -> Vec<&'s Item<'c>>
    where
        'c: 's,
    {
        let old = snapshots.filter(|it| it.purpose != Purpose::Proof && !it.guarantees_ttl());
        let is_held = |job: &Item| {
            self.items().any(|twin| twin.identity == job.identity && twin.ttl_hold.is_some())
        };
        let lingers = |it: &&Item| it.is_plain_job() && it.lingering_rule.is_some() && !is_held(it);
        once_each(old.flat_map(Snapshot::items).filter(lingers)).collect()
    }
}
