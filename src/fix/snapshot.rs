//! What one render of the chart holds, kept to be compared with the next.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::cleanup_hook;
use crate::apply::render;
use crate::chart::{Chart, Region, SourceFile, Template};
use crate::fate::{Member, Release, Target};
use crate::finding::ObjectName;
use crate::finding::location::{FileLocation, Locate};
use crate::manifest::Stream;
use crate::manifest::{Hook, Ttl};
use crate::rules::{self, Preferences};
use crate::text::source::{InputError, Source};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    Sound,
    /// Lint reports it, and deleting it harms nothing.
    Lingers,
    /// It lingers, and must, for this reason.
    Stuck(String),
    /// No edit may reach it, and nobody needs to be told.
    Spared,
}

#[derive(Debug, Clone)]
pub struct Job<'c> {
    /// Its place among the snapshot's objects.
    pub index: usize,
    pub name: String,
    pub state: State,
    pub location: FileLocation,
    /// How many earlier Jobs come from the same place, as in a `range`.
    pub sibling: usize,
    pub file: Option<&'c SourceFile>,
    pub region: Option<Region>,
    pub hook: Option<Hook>,
    /// The TTL that it should get on this version, if any.
    pub wanted_ttl: Option<u32>,
    /// Before 1.23, the template of a hook that would delete it.
    pub cleanup: Option<String>,
}

impl Job<'_> {
    /// Equal for the same Job in another render, even under a random name.
    pub fn identity(&self) -> (Arc<str>, u32, usize) {
        (self.location.file.clone(), self.location.line, self.sibling)
    }

    pub fn is_made_by(&self, file: &str, region: &Region) -> bool {
        self.file.is_some_and(|own| own.name == file) && self.region.as_ref() == Some(region)
    }
}

#[derive(Debug, Clone)]
pub struct Snapshot<'c> {
    pub objects: Vec<Value>,
    pub jobs: Vec<Job<'c>>,
    pub guarantees_ttl: bool,
}

/// How renders of one chart are looked at.
pub struct Lens<'l, 'c> {
    pub chart: &'c Chart,
    pub preferences: &'l Preferences,
    pub options: &'l render::Options,
    /// The namespace that Helm renders for.
    pub namespace: &'l str,
}

impl<'c> Lens<'_, 'c> {
    pub fn snapshot(
        &self,
        source: &Source,
        locator: &dyn Locate,
        target: &Target,
    ) -> Result<Snapshot<'c>, InputError> {
        let stream = Stream::read(source)?;
        let release = Release::new(stream.objects(target.gitops)?, target);
        let findings = rules::check(&release, None, self.preferences, locator);
        let lingering = findings
            .iter()
            .filter(|finding| matches!(finding.rule, "job-never-cleaned" | "job-held-by-waiter"));
        let reported: HashSet<_> = lingering.map(|finding| &finding.subject.object).collect();
        let mut counts = HashMap::new();
        let job = |job: Member| {
            let place = locator.locate(job.span());
            let sibling = *counts
                .entry((place.file.clone(), place.line))
                .and_modify(|count| *count += 1)
                .or_default();
            let file = self.chart.template_of(job.node.document);
            let state = state(job, reported.contains(&ObjectName::of(&job)));
            let needs_hook =
                state == State::Lingers && job.hook.is_none() && !target.version.guarantees_ttl();
            let takes_ttl = job.ttl() == Ttl::Absent && target.version.guarantees_ttl();
            Job {
                index: job.id,
                name: job.name.into(),
                state,
                location: place,
                sibling,
                file,
                region: file
                    .and_then(|file| Template::new(&file.text).region_of(job.node.document)),
                hook: job.hook,
                wanted_ttl: takes_ttl.then(|| job.wanted_ttl().unwrap_or(target.default_ttl())),
                cleanup: needs_hook
                    .then(|| cleanup_hook::objects(job, self.options, self.namespace))
                    .flatten(),
            }
        };
        Ok(Snapshot {
            objects: release.members().map(|object| object.node.to_json()).collect(),
            jobs: release.jobs().map(job).collect(),
            guarantees_ttl: target.version.guarantees_ttl(),
        })
    }
}

fn state(job: Member, is_reported: bool) -> State {
    match job.waits().first() {
        _ if !is_reported && job.is_safe_to_delete() && !job.on_success().lingers() => State::Sound,
        _ if !is_reported => State::Spared,
        Some(wait) => State::Stuck(format!("{} needs it to stay", job.release.member(wait.by))),
        None if job.is_recreated_by_controller() => {
            State::Stuck("a GitOps controller would run it again once it is deleted".into())
        }
        None if job.ttl() == Ttl::Invalid => {
            State::Stuck("it has an invalid TTL, which `jobsweep lint` shows".into())
        }
        None => State::Lingers,
    }
}

/// One template makes a Job in every render, so what holds it in one holds it in all.
pub fn reconciled(mut snapshots: Vec<Snapshot>) -> Vec<Snapshot> {
    let jobs = snapshots.iter().flat_map(|snapshot| &snapshot.jobs);
    let stuck = jobs.filter(|job| matches!(job.state, State::Stuck(_)));
    let states: HashMap<_, _> = stuck.map(|job| (job.identity(), job.state.clone())).collect();
    for job in snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.jobs) {
        if let Some(state) = states.get(&job.identity()).filter(|_| job.state == State::Lingers) {
            (job.state, job.cleanup) = (state.clone(), None);
        }
    }
    snapshots
}
