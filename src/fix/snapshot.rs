//! What one render of the chart holds, kept to be compared with the same render after an edit.

use std::collections::HashMap;

use serde_json::Value;

use super::edit::CleanupHook;
use super::item::{Item, ItemIdentity, ItemReader};
use super::refusal::Refusal;
use crate::analysis::{Analysis, Case, ManifestError, ManifestSource, Manifests};
use crate::chart::{Chart, SourceFile};
use crate::effects::Which;
use crate::fate::{Member, Release};
use crate::finding::{Finding, ObjectName, Run, Severity, Subject};
use crate::manifest::TTL_KEY;

/// Why a render was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RenderPurpose {
    /// Lint makes it too, and its findings are to be repaired.
    Lint,
    /// The same values, on a cluster before 1.23 that the chart does not name.
    OldCluster,
    /// It only has to stay sound.
    Proof,
}

#[derive(Clone)]
pub struct JudgedRender<'c> {
    pub case: Case,
    pub purpose: RenderPurpose,
    pub objects: Vec<RenderedObject<'c>>,
    /// Where in `objects` each item is.
    positions: HashMap<ItemIdentity, usize>,
    /// How many Jobs its workloads delete by name that it does not have.
    pub missing_targets: usize,
    pub reasons: Vec<String>,
}

#[derive(Clone)]
pub struct RenderedObject<'c> {
    pub name: ObjectName,
    /// Its template, as Helm credits it.
    pub origin: String,
    /// None if the chart has no such file yet.
    pub template: Option<&'c SourceFile>,
    pub fields: Value,
    pub findings: Vec<(&'static str, Severity)>,
    pub item: Option<Item<'c>>,
}

impl RenderedObject<'_> {
    /// Whether it comes from a cleanup hook that is being tried, and so from no file of the chart.
    pub fn is_of_new_cleanup_hook(&self) -> bool {
        self.template.is_none() && self.origin.ends_with(CleanupHook::FILE)
    }

    pub fn ttl_of_cron_job(&self) -> &Value {
        &self.fields["spec"]["jobTemplate"]["spec"][TTL_KEY]
    }
}

impl<'c> JudgedRender<'c> {
    pub fn take(
        analysis: Analysis,
        chart: &'c Chart,
        case: Case,
        purpose: RenderPurpose,
    ) -> Result<Self, ManifestError> {
        let manifests =
            Manifests { source: case.manifests.clone(), from: ManifestSource::Chart(chart) };
        let read = |release: &Release, run: &Run| {
            let objects: Vec<_> = release.members().map(|member| member.object().clone()).collect();
            let [by_revision, by_chance] =
                case.changing_names.each_ref().map(|names| names.of(&objects));
            let (findings, locator) = (by_object(run), manifests.locator());
            let mut reader = ItemReader::new(chart, &*locator);
            let read = |member: Member| {
                let (name, document) = (ObjectName::of(&member), member.node.document);
                let about_it = findings.get(&name).map_or(&[][..], Vec::as_slice);
                let later_name =
                    by_chance[member.id].or(by_revision[member.id]).map(|(_, later)| later);
                let is_item = member.hook.is_some() || matches!(member.kind, "Job" | "CronJob");
                RenderedObject {
                    origin: member.template().unwrap_or_default().into(),
                    template: chart.template_of(document),
                    fields: member.node.to_json(),
                    findings: about_it
                        .iter()
                        .map(|(finding, _)| (finding.rule, finding.severity))
                        .collect(),
                    item: is_item.then(|| reader.item(member, about_it, later_name)),
                    name,
                }
            };
            (Vec::from_iter(release.members().map(read)), missing_targets(release))
        };
        let (run, (objects, missing_targets)) =
            analysis.judge(&chart.shown, (&manifests, Some(&case)), None, read)?;
        let reasons = run.reasons().filter(|_| purpose == RenderPurpose::Lint).collect();
        let position = |(place, object): (_, &RenderedObject)| {
            Some((object.item.as_ref()?.identity.clone(), place))
        };
        let positions = objects.iter().enumerate().filter_map(position).collect();
        Ok(Self { case, purpose, objects, positions, missing_targets, reasons })
    }

    pub fn items(&self) -> impl Iterator<Item = &Item<'c>> {
        self.objects.iter().filter_map(|object| object.item.as_ref())
    }

    /// The same object in this render.
    pub fn twin_of(&self, item: &Item) -> Option<&Item<'c>> {
        self.objects[*self.positions.get(&item.identity)?].item.as_ref()
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        self.case.request.variant.values == other.case.request.variant.values
    }

    pub fn guarantees_ttl(&self) -> bool {
        self.case.request.variant.version.guarantees_ttl()
    }

    /// Adds the values under which the refusal holds, unless those are the user's own.
    pub fn explain(&self, refusal: Refusal) -> Refusal {
        match self.case.request.variant.values.as_ref().filter(|values| !values.shown.is_empty()) {
            Some(values) => {
                Refusal::Under { values: values.shown.clone(), refusal: refusal.into() }
            }
            None => refusal,
        }
    }
}

type ByObject<'r> = HashMap<&'r ObjectName, Vec<(&'r Finding, &'r Subject)>>;

fn by_object(run: &Run) -> ByObject<'_> {
    let mut by_object = ByObject::new();
    for finding in &run.findings {
        for subject in finding.subjects() {
            by_object.entry(&subject.object).or_default().push((finding, subject));
        }
    }
    by_object
}

fn missing_targets(release: &Release) -> usize {
    let selections = release.members().flat_map(Member::removals).map(|removal| &removal.selection);
    let is_missing = |name| release.find("Job", name, None).next().is_none();
    selections
        .filter(|selection| {
            selection.resource == "jobs"
                && matches!(&selection.which, Which::Named(job) if is_missing(job))
        })
        .count()
}
