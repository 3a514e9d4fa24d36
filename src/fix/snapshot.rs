//! What one render of the chart holds, kept to be compared with the same render after an edit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::name_pattern::JobName;
use super::refusal::{Hold, Refusal};
use crate::analysis::{Analysis, Case, ManifestError, ManifestSource, Manifests};
use crate::chart::{Chart, Section, SourceFile};
use crate::effects::Which;
use crate::fate::{Fate, Keep, Member, Release, Target, wish_to_keep};
use crate::finding::location::{FileLocation, Locate};
use crate::finding::{Change, Finding, ObjectName, Run, Severity, Subject};
use crate::manifest::{Gitops, Hook, SourceTemplate, Ttl, is_valid_name};
use crate::rules;

/// The template's line, the kind, and how many earlier objects share both. Equal for the same
/// object in another render, even under a random name.
pub type Identity = (Arc<str>, u32, String, usize);

/// Why a render was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// Lint makes it too, and its findings are to be repaired.
    Lint,
    /// The same values, on a cluster before 1.23 that the chart does not name.
    OldCluster,
    /// It only has to stay sound.
    Proof,
}

#[derive(Clone)]
pub struct Snapshot<'c> {
    pub case: Case,
    pub purpose: Purpose,
    pub gitops: Gitops,
    pub objects: Vec<Rendered<'c>>,
    /// How many Jobs its workloads delete by name that it does not have.
    pub missing_targets: usize,
    pub reasons: Vec<String>,
}

#[derive(Clone)]
pub struct Rendered<'c> {
    pub name: ObjectName,
    /// Its template, as Helm credits it.
    pub origin: String,
    /// None if the chart has no such file yet.
    pub template: Option<&'c SourceFile>,
    pub fields: Value,
    pub findings: Vec<(&'static str, Severity)>,
    pub item: Option<Item<'c>>,
}

/// A Job, a CronJob or a hook.
#[derive(Debug, Clone)]
pub struct Item<'c> {
    pub identity: Identity,
    pub name: String,
    pub location: FileLocation,
    pub section: Option<Section<'c>>,
    /// Where one of the chart's own helpers writes the whole object.
    pub helper: Option<Section<'c>>,
    pub hook: Option<Hook>,
    pub stated_policy: Option<String>,
    pub stated_ttl: Ttl,
    pub least_ttl: u32,
    pub fate: Fate,
    /// Each rule that advises a change, with the changes that would do.
    pub wanted: Vec<(&'static str, Vec<Change>)>,
    /// The rule that reports that it stays after it succeeds.
    pub lingering_rule: Option<&'static str>,
    /// Why neither a TTL nor a cleanup hook may delete it.
    pub ttl_hold: Option<Hold>,
    /// Why `hook-succeeded` must not delete it.
    pub policy_hold: Option<Hold>,
    pub job: Option<JobFacts>,
}

#[derive(Debug, Clone)]
pub struct JobFacts {
    pub name: JobName,
    pub namespace: Option<String>,
    pub due_ttl: Option<u32>,
    pub suitable_ttl: u32,
    pub runs_again_once_deleted: bool,
    pub has_generated_name: bool,
    /// A hook can tell its name, and wait for it to finish.
    pub can_be_awaited: bool,
}

impl Item<'_> {
    pub fn is_plain_job(&self) -> bool {
        self.job.is_some() && self.hook.is_none()
    }
}

impl<'c> Snapshot<'c> {
    pub fn take(
        analysis: Analysis,
        chart: &'c Chart,
        case: Case,
        (purpose, gitops): (Purpose, Gitops),
    ) -> Result<Self, ManifestError> {
        let manifests =
            Manifests { source: case.manifests.clone(), from: ManifestSource::Chart(chart) };
        let read = |release: &Release, run: &Run| {
            let objects: Vec<_> = release.members().map(|member| member.object().clone()).collect();
            let [by_revision, by_chance] =
                case.changing_names.each_ref().map(|names| names.of(&objects));
            let locator = &*manifests.locator();
            let mut reader =
                Reader { chart, findings: by_object(run), locator, counts: HashMap::new() };
            let read = |member: Member| {
                let later = by_chance[member.id].or(by_revision[member.id]);
                reader.object(member, later.map(|(_, name)| name))
            };
            (release.members().map(read).collect(), missing_targets(release))
        };
        let analysis =
            Analysis { target: &Target { gitops, ..analysis.target.clone() }, ..analysis };
        let (run, (objects, missing_targets)) =
            analysis.judge(&chart.shown, (&manifests, Some(&case)), None, read)?;
        let reasons = run.reasons().filter(|_| purpose == Purpose::Lint).collect();
        Ok(Self { case, purpose, gitops, objects, missing_targets, reasons })
    }

    pub fn items(&self) -> impl Iterator<Item = &Item<'c>> {
        self.objects.iter().filter_map(|object| object.item.as_ref())
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        self.case.request.variant.values == other.case.request.variant.values
    }

    pub fn guarantees_ttl(&self) -> bool {
        self.case.request.variant.version.guarantees_ttl()
    }

    /// Adds the values under which the refusal holds, unless those are the user's own.
    pub fn explain(&self, refusal: Refusal) -> Refusal {
        match self.case.request.variant.values.as_ref().filter(|it| !it.shown.is_empty()) {
            Some(values) => {
                Refusal::Under { values: values.shown.clone(), refusal: refusal.into() }
            }
            None => refusal,
        }
    }
}

/// One item for all the renders that show it.
pub fn once_each<'i, 'c: 'i>(
    items: impl Iterator<Item = &'i Item<'c>>,
) -> impl Iterator<Item = &'i Item<'c>> {
    let mut seen = HashSet::new();
    items.filter(move |item| seen.insert(&item.identity))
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
    let selections = release.members().flat_map(Member::removals).map(|it| &it.selection);
    let is_missing = |name| release.find("Job", name, None).next().is_none();
    selections
        .filter(|it| {
            it.resource == "jobs" && matches!(&it.which, Which::Named(job) if is_missing(job))
        })
        .count()
}

struct Reader<'r, 'c> {
    chart: &'c Chart,
    findings: ByObject<'r>,
    locator: &'r dyn Locate,
    counts: HashMap<(Arc<str>, u32, String), usize>,
}

impl<'c> Reader<'_, 'c> {
    fn object(&mut self, member: Member, later_name: Option<&str>) -> Rendered<'c> {
        let name = ObjectName::of(&member);
        let about_it = self.findings.get(&name).cloned().unwrap_or_default();
        let is_item = member.hook.is_some() || matches!(member.kind, "Job" | "CronJob");
        Rendered {
            name,
            origin: SourceTemplate::of(member.node.document).map_or("", |it| it.template).into(),
            template: self.chart.template_of(member.node.document),
            fields: member.node.to_json(),
            findings: about_it.iter().map(|(it, _)| (it.rule, it.severity)).collect(),
            item: is_item.then(|| self.item(member, &about_it, later_name)),
        }
    }

    fn item(
        &mut self,
        member: Member,
        about_it: &[(&Finding, &Subject)],
        later_name: Option<&str>,
    ) -> Item<'c> {
        let location = self.locator.locate(member.span());
        let (file, line, kind) = (location.file.clone(), location.line, member.kind.to_owned());
        let count = self.counts.entry((file.clone(), line, kind.clone())).or_default();
        *count += 1;
        let identity = (file, line, kind, *count);

        let section = self.chart.section_of(member.node.document);
        let advising = about_it.iter().filter(|(_, subject)| !subject.changes.is_empty());
        let lingering = about_it.iter().find(|(finding, _)| finding.kin.reports_lingering);
        let is_silenced = member.is_job()
            && member.stated_ttl == Ttl::Absent
            && member.on_success().lingers()
            && lingering.is_none();
        let silenced = is_silenced.then_some(Hold::Silenced);
        let policy = member.hook.map(|hook| hook.policy_vocabulary().annotation);
        Item {
            identity,
            name: member.name.into(),
            location,
            helper: section.as_ref().and_then(|it| it.builder_of(member.node.document, self.chart)),
            section,
            hook: member.hook,
            stated_policy: policy.and_then(|key| member.annotation_text(key)).map(Into::into),
            stated_ttl: member.stated_ttl,
            least_ttl: rules::least_ttl(member),
            fate: member.on_success(),
            wanted: advising.map(|(it, subject)| (it.rule, subject.changes.clone())).collect(),
            lingering_rule: lingering.map(|(finding, _)| finding.rule),
            ttl_hold: self.ttl_hold(member).or(silenced.clone()),
            policy_hold: policy_hold(member).or(silenced),
            job: member.is_job().then(|| JobFacts {
                name: JobName::of(member, later_name),
                namespace: member.namespace.map(Into::into),
                due_ttl: member.due_ttl(),
                suitable_ttl: member.suitable_ttl(),
                runs_again_once_deleted: member.runs_again_once_deleted(),
                has_generated_name: member.has_generated_name,
                can_be_awaited: is_valid_name(member.name)
                    && !member.has_volatile_name()
                    && member.stall().is_none()
                    && member.deleters().next().is_none(),
            }),
        }
    }

    fn ttl_hold(&self, job: Member) -> Option<Hold> {
        let may_be_rerun =
            || job.is_unsafe_under_a_fixed_name() && self.chart.value_may_fix_name(&job);
        match job.is_job().then(|| job.reason_to_keep())? {
            // An invalid TTL is what a repair removes.
            None | Some(Keep::InvalidTtl) => may_be_rerun().then_some(Hold::NameFromValue),
            Some(keep) => Some(Hold::Keep(keep)),
        }
    }
}

fn policy_hold(hook: Member) -> Option<Hold> {
    hook.hook?;
    if let Some(wish) = wish_to_keep(&hook, &hook.target().keep) {
        Some(Hold::Keep(wish))
    } else if hook.runs_once() && !hook.may_go_on_success() {
        Some(hook.reason_to_keep().map_or(Hold::MayBeNeeded, Hold::Keep))
    } else if hook.runs_once() {
        None
    } else if let Some(user) = hook.later_user() {
        Some(Hold::NeededBy(user.to_string()))
    } else {
        let is_data = matches!(hook.kind, "ConfigMap" | "Secret");
        (is_data && hook.may_have_lasting_user()).then_some(Hold::MayBeNeeded)
    }
}
