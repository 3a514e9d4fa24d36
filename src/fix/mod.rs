//! Turns a chart's findings into edits, and keeps only those that a render proves.

mod choices;
pub mod edit;
mod old_clusters;
mod patches;
mod snapshot;
mod trial;

use std::collections::BTreeSet;

pub use old_clusters::HookRefusal;
pub use snapshot::Item;
pub use trial::Refusal;

use crate::analysis::{Analysis, Case, Coverage, Failed, ManifestError, Renders};
use crate::chart::{Assignment, Chart, Overlay, RenderError};
use crate::finding::Change;
use crate::finding::location::FileLocation;
use crate::fix::edit::{Edit, edited_files};
use crate::fix::patches::patches;
use crate::yaml;
use snapshot::{Snapshot, reconcile};
use trial::Trial;

#[derive(Debug, thiserror::Error)]
pub enum FixError {
    #[error(transparent)]
    Chart(#[from] Failed),
    #[error(transparent)]
    Manifests(#[from] ManifestError),
    #[error(transparent)]
    Machine(RenderError),
}

/// Where the changes go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Medium {
    /// Edit the chart's values and templates
    #[default]
    Chart,
    /// Print a values file
    Values,
    /// Print kustomize patches, which Flux takes too
    Patches,
}

pub struct Fixer<'f, 'c> {
    pub analysis: Analysis<'f>,
    pub renders: &'f Renders<'c>,
    pub release: &'f str,
    pub namespace: &'f str,
    /// For a file of the chart, why it must not be written.
    pub why_unwritable: &'f dyn Fn(&str) -> Option<&'static str>,
}

/// One change that one section of a template needs.
struct Task<'s, 'c> {
    item: &'s Item<'c>,
    change: Change,
    stated_policy: Option<String>,
}

/// A change that was made.
pub struct Done<'c> {
    pub location: FileLocation,
    pub objects: Vec<String>,
    pub change: Change,
    /// None if another task's edit has seen to it, or for a patch.
    pub edit: Option<Edit<'c>>,
    pub is_for_plain_job: bool,
}

#[derive(Default)]
pub struct Repair<'c> {
    pub done: Vec<Done<'c>>,
    /// The objects that still have a finding, the change that they lack, and why.
    pub undone: Vec<(Item<'c>, Change, Refusal)>,
    /// The Jobs that have to stay.
    pub stuck: Vec<Item<'c>>,
    /// The plain Jobs that nothing deletes before 1.23.
    pub lingering_on_old_clusters: Vec<String>,
    pub cleanup_hook: Option<Result<(), HookRefusal>>,
    /// The Job templates that no render produced.
    pub unrendered: Vec<FileLocation>,
    /// The chart's new files, or the values to print.
    pub overlay: Overlay,
    /// Why each Job got its verdict, if `--debug` asks.
    pub reasons: BTreeSet<String>,
    /// The values file or the patches.
    pub printed: String,
}

impl Task<'_, '_> {
    fn is_for(&self, item: &Item) -> bool {
        let is_same_section = item.section.is_some() && item.section == self.item.section;
        (is_same_section || item.identity == self.item.identity)
            && item.wanted.iter().any(|it| it.is_like(&self.change))
    }
}

impl<'c> Fixer<'_, 'c> {
    fn chart(&self) -> &'c Chart {
        self.renders.chart
    }

    pub fn repair(
        &self,
        coverage: &Coverage,
        medium: Medium,
        adds_cleanup_hook: bool,
    ) -> Result<Repair<'c>, FixError> {
        let matrix = self.renders.matrix(coverage);
        if let Some(failure) = matrix.failure {
            return Err(failure.into());
        }
        let mut before = Vec::<Snapshot>::new();
        for snapshot in self.snapshots(matrix.cases)? {
            if !before.iter().any(|known| known.is_alike(&snapshot)) {
                before.push(snapshot);
            }
        }
        let unrendered =
            matrix.unrendered.iter().map(|(template, _)| template.location()).collect();
        let stuck =
            once_each(before.iter().flat_map(|it| &it.items).filter(|it| it.stuck.is_some()));
        let mut repair = Repair {
            unrendered,
            reasons: before.iter().flat_map(|it| it.reasons.clone()).collect(),
            stuck: stuck.cloned().collect(),
            ..Repair::default()
        };
        if medium == Medium::Patches {
            self.write_patches(&before, &mut repair);
            return Ok(repair);
        }

        let mut after = self.make_changes(&before, medium, &mut repair)?;
        for (kept, ..) in
            repair.undone.iter().filter(|(.., why)| matches!(why, Refusal::OffOnPurpose { .. }))
        {
            let items = after.iter_mut().flat_map(|it| &mut it.items);
            items.filter(|it| it.identity == kept.identity).for_each(|it| it.cleanup = None);
        }
        let lingering = |snapshots: &[Snapshot]| {
            let old = snapshots.iter().filter(|it| !it.guarantees_ttl()).flat_map(|it| &it.items);
            Vec::from_iter(
                once_each(old.filter(|it| it.is_plain_job && it.lingers && it.stuck.is_none()))
                    .map(|it| it.name.clone()),
            )
        };
        if adds_cleanup_hook && !lingering(&after).is_empty() {
            let hooked = self.add_cleanup_hook(&after, &mut repair.overlay.files)?;
            repair.cleanup_hook = Some(hooked.map(|hooked| after = hooked));
        }
        repair.lingering_on_old_clusters = lingering(&after);
        let still_wants = |item: &Item, change: &Change| {
            let mut twins =
                after.iter().flat_map(|it| &it.items).filter(|it| it.section == item.section);
            twins.any(|twin| twin.wanted.iter().any(|it| it.is_like(change)))
        };
        repair.undone.retain(|(item, change, _)| still_wants(item, change));
        repair.printed =
            repair.overlay.values.as_ref().map_or_else(|| "{}\n".into(), yaml::to_yaml);
        Ok(repair)
    }

    fn snapshots(&self, cases: Vec<Case>) -> Result<Vec<Snapshot<'c>>, ManifestError> {
        let take = |case| Snapshot::take(self.analysis, self.chart(), case, self.namespace);
        let mut snapshots = cases.into_iter().map(take).collect::<Result<Vec<_>, _>>()?;
        reconcile(&mut snapshots);
        Ok(snapshots)
    }

    /// The same renders with `overlay`. None if one of them fails.
    fn retake(
        &self,
        before: &[Snapshot],
        overlay: &Overlay,
    ) -> Result<Option<Vec<Snapshot<'c>>>, FixError> {
        let results =
            self.renders.render(overlay, &Vec::from_iter(before.iter().map(|it| &it.case.request)));
        let mut cases = Vec::new();
        for (snapshot, result) in before.iter().zip(results) {
            match result {
                Ok(manifests) => cases.push(Case { manifests, ..snapshot.case.clone() }),
                Err(error @ RenderError::Machine(_)) => return Err(FixError::Machine(error)),
                Err(_) => return Ok(None),
            }
        }
        Ok(self.snapshots(cases).ok())
    }

    /// Returns the renders once the changes are made.
    fn make_changes(
        &self,
        before: &[Snapshot<'c>],
        medium: Medium,
        repair: &mut Repair<'c>,
    ) -> Result<Vec<Snapshot<'c>>, FixError> {
        let tasks = tasks(before);
        let mut open = Vec::new();
        for task in &tasks {
            match if medium == Medium::Values {
                self.value_choices(task)
            } else {
                self.chart_choices(task)
            } {
                Ok(choices) => open.push((task, choices)),
                Err(refusal) => repair.refuse(before, task, &refusal),
            }
        }
        let (mut trial, mut after) = (Trial::new(self, before), before.to_vec());
        let attempt = |trial: &mut Trial<'_, 'c>, edits: &[(&Task, Edit<'c>)]| {
            let Some(overlay) = self.overlay(edits.iter().map(|(_, edit)| edit), medium) else {
                return Ok(Err(Refusal::NoPlaceInValues));
            };
            let outcome =
                trial.run(&overlay, &Vec::from_iter(edits.iter().map(|(task, _)| *task)))?;
            Ok::<_, FixError>(outcome.map(|snapshots| (snapshots, overlay)))
        };
        // Nearly always every first choice is good, which one round of renders shows.
        let mut kept: Vec<_> =
            open.iter().map(|(task, choices)| (*task, choices[0].clone())).collect();
        if let Some(Ok(proven)) =
            (kept.len() > 1).then(|| attempt(&mut trial, &kept)).transpose()?
        {
            ((after, repair.overlay), open) = (proven, Vec::new());
        } else {
            kept.clear();
        }
        for (task, choices) in open {
            // Two Jobs may share one value.
            if trial.is_done(task, &after) {
                repair.done.push(task.done(before, None));
                continue;
            }
            let mut first_refusal = None;
            for edit in choices {
                kept.push((task, edit));
                match attempt(&mut trial, &kept)? {
                    Ok(proven) => {
                        ((after, repair.overlay), first_refusal) = (proven, None);
                        break;
                    }
                    Err(refusal) => {
                        kept.pop();
                        first_refusal.get_or_insert(refusal);
                    }
                }
            }
            first_refusal.iter().for_each(|refusal| repair.refuse(before, task, refusal));
        }
        repair.done.extend(kept.into_iter().map(|(task, edit)| task.done(before, Some(edit))));
        Ok(after)
    }

    fn overlay<'e>(
        &self,
        edits: impl Iterator<Item = &'e Edit<'e>>,
        medium: Medium,
    ) -> Option<Overlay> {
        if medium == Medium::Chart {
            return Some(Overlay { files: edited_files(self.chart(), edits)?, values: None });
        }
        let assignments = edits
            .flat_map(|edit| if let Edit::Values(values) = edit { values.as_slice() } else { &[] });
        Some(Overlay { values: Some(Assignment::all_as_values(assignments)), ..Overlay::default() })
    }

    fn write_patches(&self, snapshots: &[Snapshot<'c>], repair: &mut Repair<'c>) {
        let items = || snapshots.iter().flat_map(|snapshot| &snapshot.items);
        let targets: Vec<_> = items().filter_map(|item| item.patch_target.clone()).collect();
        let (printed, missed) = patches(
            &targets,
            Some(self.release).filter(|name| *name == crate::chart::DEFAULT_RELEASE),
        );
        for item in once_each(items()) {
            let Some(seconds) = item.patch_target.as_ref().and_then(|target| target.ttl) else {
                continue;
            };
            let task = Task { item, change: Change::SetTtl { seconds }, stated_policy: None };
            match missed.contains(&item.name.as_str()) {
                true => repair.undone.push((
                    item.clone(),
                    task.change,
                    Refusal::Unwritable("a patch cannot tell it from a Job that has to stay"),
                )),
                false => repair
                    .done
                    .push(Done { objects: vec![item.name.clone()], ..task.done(snapshots, None) }),
            }
        }
        repair.printed = printed;
    }
}

fn tasks<'s, 'c>(snapshots: &'s [Snapshot<'c>]) -> Vec<Task<'s, 'c>> {
    let mut tasks = Vec::<Task>::new();
    for (snapshot, item) in
        snapshots.iter().flat_map(|it| it.items.iter().map(move |item| (it, item)))
    {
        for change in &item.wanted {
            let stated_policy = match change {
                Change::SetDeletePolicy { annotation, .. } => {
                    snapshot.objects[item.index]["metadata"]["annotations"][annotation].as_str()
                }
                _ => None,
            };
            if !tasks.iter().any(|task| task.change.is_like(change) && task.is_for(item)) {
                tasks.push(Task {
                    item,
                    change: change.clone(),
                    stated_policy: stated_policy.map(Into::into),
                });
            }
        }
    }
    tasks
}

impl<'c> Task<'_, 'c> {
    fn items<'s>(&self, snapshots: &'s [Snapshot<'c>]) -> impl Iterator<Item = &'s Item<'c>> {
        once_each(snapshots.iter().flat_map(|it| &it.items).filter(|item| self.is_for(item)))
    }

    fn done(&self, snapshots: &[Snapshot<'c>], edit: Option<Edit<'c>>) -> Done<'c> {
        Done {
            location: self.item.location.clone(),
            objects: self.items(snapshots).map(|item| item.name.clone()).collect(),
            change: self.change.clone(),
            edit,
            is_for_plain_job: self.item.is_plain_job,
        }
    }
}

impl<'c> Repair<'c> {
    fn refuse(&mut self, snapshots: &[Snapshot<'c>], task: &Task<'_, 'c>, refusal: &Refusal) {
        self.undone.extend(
            task.items(snapshots).map(|item| (item.clone(), task.change.clone(), refusal.clone())),
        );
    }
}

/// One item for all the renders that show it.
fn once_each<'i, 'c: 'i>(
    items: impl Iterator<Item = &'i Item<'c>>,
) -> impl Iterator<Item = &'i Item<'c>> {
    let mut seen = BTreeSet::new();
    items.filter(move |item| seen.insert(&item.identity))
}
