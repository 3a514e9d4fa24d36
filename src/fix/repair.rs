//! What fix did to one chart, and what it left.

use std::collections::BTreeSet;

use super::item::{Item, once_each};
use super::survey::Survey;
use super::{HookRefusal, Options, Refusal};
use crate::chart::{Assignment, Overlay};
use crate::finding::Change;
use crate::finding::location::FileLocation;
use crate::manifest::Ttl;
use crate::rules;

#[derive(Default)]
pub struct Repair {
    pub done: Vec<Done>,
    pub undone: Vec<Undone>,
    /// The chart's annotations show that Argo CD deploys it.
    pub is_written_for_argo_cd: bool,
    /// The workloads whose Pods hold a checksum that the edits change.
    pub restarted: BTreeSet<String>,
    /// The generated files that no longer match the values.
    pub outdated: Vec<String>,
    /// The Jobs whose patches hold the default release name, as no wildcard was safe.
    pub tied_to_release: Vec<String>,
    /// The plain Jobs that nothing deletes before 1.23.
    pub lingering_on_old_clusters: Vec<String>,
    /// The key of its values, if it was added.
    pub cleanup_hook: Option<Result<String, HookRefusal>>,
    /// The Job templates that no render produced.
    pub unrendered: Vec<FileLocation>,
    /// The chart's new files, or the values to print.
    pub overlay: Overlay,
    /// The `patches:` list.
    pub patches: String,
    /// Why each Job got its verdict, if `--debug` asks.
    pub reasons: BTreeSet<String>,
}

pub struct Done {
    pub location: FileLocation,
    pub objects: Vec<String>,
    pub made: Made,
    /// It gives a first TTL to a plain Job that an existing release has under the same name.
    pub expires_old_job: bool,
}

pub enum Made {
    Change(Change),
    /// A TTL that the template reads from this key.
    TtlFromValue {
        key: String,
        seconds: u32,
    },
    Values(Vec<Assignment>),
    TtlRemoved,
}

pub struct Undone {
    pub location: FileLocation,
    pub object: String,
    pub is_job: bool,
    /// What it lacks, unless making that edit by hand would do harm too.
    pub change: Option<Change>,
    pub refusal: Refusal,
}

impl Undone {
    pub(super) fn new(item: &Item, change: Option<&Change>, refusal: Refusal) -> Self {
        Self {
            location: item.location.clone(),
            object: item.name.clone(),
            is_job: item.job.is_some(),
            change: change.filter(|_| !refusal.is_hold() && !refusal.is_new_finding()).cloned(),
            refusal,
        }
    }
}

pub(super) fn names(items: &[&Item]) -> Vec<String> {
    items.iter().map(|item| item.name.clone()).collect()
}

impl Repair {
    /// With no edit yet. It lists the Jobs that lint reports but has no change for.
    pub(super) fn of(survey: &Survey, options: &Options) -> Self {
        let is_stuck = |item: &&Item| {
            let invalid = (item.stated_ttl == Ttl::Invalid).then_some(rules::TTL_INVALID.name);
            item.wanted.is_empty()
                && item.lingering_rule.or(invalid).is_some_and(|rule| options.repairs(rule))
        };
        let undone =
            |item: &Item| Some(Undone::new(item, None, Refusal::Held(item.ttl_hold.clone()?)));
        let stuck = survey.reported_items().filter(is_stuck).filter(|it| it.ttl_hold.is_some());
        Self {
            undone: once_each(stuck).filter_map(undone).collect(),
            is_written_for_argo_cd: survey.is_written_for_argo_cd,
            lingering_on_old_clusters: names(
                &survey.lingering_on_old_clusters(survey.snapshots.iter()),
            ),
            unrendered: survey.unchecked.clone(),
            reasons: survey.snapshots.iter().flat_map(|it| it.reasons.clone()).collect(),
            ..Self::default()
        }
    }
}
