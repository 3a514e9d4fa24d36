//! What one render of the chart holds, kept to be compared with the same render after an edit.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::{Analysis, Case, ManifestError, ManifestSource, Manifests};
use crate::chart::{Chart, Section, Template};
use crate::effects::Which;
use crate::fate::{Member, Release};
use crate::finding::location::{FileLocation, Locate};
use crate::finding::{Change, ObjectName, Run, Severity};
use crate::fix::edit::cleanup_objects;
use crate::fix::patches::PatchTarget;
use crate::manifest::Ttl;
use crate::rules;

/// The template's line, and how many earlier objects come from it. Equal for the same object in
/// another render, even under a random name.
pub type Identity = (Arc<str>, u32, usize);

/// A Job, a CronJob or a hook.
#[derive(Debug, Clone)]
pub struct Item<'c> {
    /// Its place among the snapshot's objects.
    pub index: usize,
    pub identity: Identity,
    pub name: String,
    pub location: FileLocation,
    pub section: Option<Section<'c>>,
    /// Where one of the chart's own helpers writes the whole object.
    pub helper: Option<Section<'c>>,
    pub is_plain_job: bool,
    pub stated_ttl: Ttl,
    pub least_ttl: u32,
    /// A TTL would do it no harm.
    pub may_take_ttl: bool,
    /// What the findings about it advise.
    pub wanted: Vec<Change>,
    /// The errors and warnings about it, by rule.
    pub problems: Vec<(&'static str, Severity)>,
    /// Lint reports that it stays after it succeeds.
    pub lingers: bool,
    /// Why it has to stay.
    pub stuck: Option<String>,
    /// Before 1.23, the template of a hook that would delete it.
    pub cleanup: Option<String>,
    /// The Jobs that it deletes by name, but that this render does not have.
    pub missing_targets: usize,
    pub patch_target: Option<PatchTarget>,
}

#[derive(Clone)]
pub struct Snapshot<'c> {
    pub case: Case,
    pub objects: Vec<Value>,
    pub items: Vec<Item<'c>>,
    pub reasons: Vec<String>,
}

impl<'c> Snapshot<'c> {
    /// `namespace` is the one that Helm renders for.
    pub fn take(
        analysis: Analysis,
        chart: &'c Chart,
        case: Case,
        namespace: &str,
    ) -> Result<Self, ManifestError> {
        let manifests =
            Manifests { source: case.manifests.clone(), from: ManifestSource::Chart(chart) };
        let read = |release: &Release, run: &Run| {
            let objects: Vec<_> = release.members().map(|member| member.object().clone()).collect();
            let [by_revision, by_chance] =
                case.changing_names.each_ref().map(|names| names.of(&objects));
            let mut reader = Reader {
                chart,
                run,
                namespace,
                locator: &*manifests.locator(),
                counts: HashMap::new(),
            };
            let members = release
                .members()
                .filter(|it| it.hook.is_some() || matches!(it.kind, "Job" | "CronJob"));
            let items = members.map(|it| {
                reader.item(it, by_chance[it.id].or(by_revision[it.id]).map(|(_, name)| name))
            });
            (Vec::from_iter(objects.iter().map(|object| object.node.to_json())), items.collect())
        };
        let (run, (objects, items)) =
            analysis.judge(&chart.shown, (&manifests, Some(&case)), None, read)?;
        Ok(Self { case, objects, items, reasons: run.reasons().collect() })
    }

    pub fn guarantees_ttl(&self) -> bool {
        self.case.request.variant.version.guarantees_ttl()
    }

    /// Whether an edit that is proven on one is proven on the other.
    pub fn is_alike(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Item, &Item)| {
            self.objects[a.index] == other.objects[b.index] && a.wanted == b.wanted
        };
        self.guarantees_ttl() == other.guarantees_ttl()
            && self.case.request.operation == other.case.request.operation
            && self.items.len() == other.items.len()
            && self.items.iter().zip(&other.items).all(is_same)
    }
}

struct Reader<'r, 'c> {
    chart: &'c Chart,
    run: &'r Run,
    namespace: &'r str,
    locator: &'r dyn Locate,
    counts: HashMap<(Arc<str>, u32), usize>,
}

impl<'c> Reader<'_, 'c> {
    fn item(&mut self, member: Member, later_name: Option<&str>) -> Item<'c> {
        let (name, document) = (ObjectName::of(&member), member.node.document);
        let subjects =
            self.run.findings.iter().flat_map(|it| it.subjects().map(move |subject| (it, subject)));
        let about_it: Vec<_> = subjects.filter(|(_, subject)| subject.object == name).collect();
        let lingers = about_it.iter().any(|(finding, _)| finding.kin.reports_lingering);
        let wanted = one_of_each(about_it.iter().flat_map(|(_, subject)| &subject.changes));
        let stuck = (lingers && wanted.is_empty())
            .then(|| member.reason_to_keep())
            .flatten()
            .map(|reason| reason.to_string());
        // A lingering Job that lint does not report is one that the user wants left alone.
        let may_take_ttl =
            member.is_job() && member.may_go() && (lingers || !member.on_success().lingers());
        let is_plain_job = member.is_job() && member.hook.is_none();
        let needs_hook =
            is_plain_job && lingers && may_take_ttl && !member.target().version.guarantees_ttl();

        let location = self.locator.locate(member.span());
        let count = self
            .counts
            .entry((location.file.clone(), location.line))
            .and_modify(|it| *it += 1)
            .or_default();
        let section = self.chart.section_of(document);
        let in_partial = |file: &'c crate::chart::SourceFile| {
            Some(Section { file, region: Some(Template::new(&file.text).region_of(document)?) })
        };
        let is_built =
            section.as_ref().is_some_and(|it| it.region.is_none() && !it.file.is_vendored);
        let is_missing = |which: &&Which| matches!(which, Which::Named(job) if member.release.find("Job", job, None).next().is_none());
        Item {
            index: member.id,
            identity: (location.file.clone(), location.line, *count),
            name: member.name.into(),
            location,
            section,
            helper: self.chart.partials().filter(|_| is_built).find_map(in_partial),
            is_plain_job,
            stated_ttl: member.stated_ttl,
            least_ttl: rules::least_ttl(member),
            may_take_ttl,
            wanted,
            problems: about_it
                .iter()
                .map(|(it, _)| (it.rule, it.severity))
                .filter(|(_, it)| *it > Severity::Note)
                .collect(),
            lingers,
            stuck,
            cleanup: needs_hook.then(|| cleanup_objects(member, self.namespace)).flatten(),
            missing_targets: member
                .removals()
                .iter()
                .map(|it| &it.selection.which)
                .filter(is_missing)
                .count(),
            patch_target: member.is_job().then(|| PatchTarget {
                name: member.name.into(),
                namespace: member.namespace.map(Into::into),
                later_name: later_name.map(Into::into),
                version_in_name: member.version_in_name(&member.target().chart_versions),
                ttl: member.due_ttl().filter(|_| may_take_ttl && !member.has_generated_name),
            }),
        }
    }
}

/// Two findings may each advise a policy, and the longer one holds the other.
fn one_of_each<'f>(changes: impl Iterator<Item = &'f Change>) -> Vec<Change> {
    let mut changes: Vec<_> = changes.cloned().collect();
    changes.sort_by_key(|change| match change {
        Change::SetDeletePolicy { value, .. } => usize::MAX - value.len(),
        _ => 0,
    });
    changes.dedup_by(|a, b| a.is_like(b));
    changes
}

/// One template makes a Job in every render, so what holds it in one holds it in all.
pub fn reconcile(snapshots: &mut [Snapshot]) {
    let items = snapshots.iter().flat_map(|snapshot| &snapshot.items);
    let stuck: HashMap<_, _> =
        items.filter_map(|it| Some((it.identity.clone(), it.stuck.clone()?))).collect();
    for item in snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.items) {
        if let Some(reason) = stuck.get(&item.identity) {
            (item.stuck, item.cleanup, item.may_take_ttl) = (Some(reason.clone()), None, false);
            item.wanted.clear();
            item.patch_target.iter_mut().for_each(|target| target.ttl = None);
        }
    }
}
