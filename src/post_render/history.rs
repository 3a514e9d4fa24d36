//! What a release's records say about a Job that is rendered again.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cleanup::AddedObject;
use super::marks::{self, Mark, Meaning};
use super::{Address, LiveJob};
use crate::manifest::{self, Gitops, ImmutableSpec, Object, Stream, Ttl};
use crate::text::source::{InputError, Source};

/// The last revision that was deployed, if there is one, and each that has failed since.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub revisions: Vec<(Standing, Arc<PastRevision>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Standing {
    Deployed,
    /// It was deployed, but a failed rollback has taken that status from it.
    Superseded,
    Failed,
}

#[derive(Debug)]
pub struct PastRevision {
    /// The release's own, where an object that states none goes.
    namespace: String,
    jobs: Vec<PastJob>,
    pub(super) marks: Vec<Mark>,
    /// The plain objects that render added.
    pub(super) added: Vec<AddedObject>,
    pub(super) has_mark_carrier: bool,
}

#[derive(Debug)]
struct PastJob {
    name: String,
    namespace: Option<String>,
    spec: ImmutableSpec,
    ttl: Option<u32>,
}

/// A chart's Job as an earlier revision had it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Predecessor<'h> {
    /// The chart's name for it, or a hashed one.
    pub name: &'h str,
    pub is_unchanged: bool,
    pub ttl: Option<u32>,
    pub mark: Option<&'h Mark>,
}

impl Predecessor<'_> {
    pub fn was_left_out(self) -> bool {
        self.mark.is_some_and(|mark| mark.meaning.is_left_out())
    }

    pub fn is_known_to_have_succeeded(self) -> bool {
        let says_so = |mark: &Mark| matches!(mark.meaning, Meaning::Succeeded | Meaning::LeftOut);
        self.is_unchanged && self.mark.is_some_and(says_so)
    }
}

impl PastRevision {
    /// The hooks are read only for their marks, which version 0.2 also put there.
    pub fn read(manifest: &Source, hooks: &str, namespace: &str) -> Result<Self, InputError> {
        let stream = Stream::read(manifest)?;
        let objects = manifest::objects(&stream.documents, Gitops::Off)
            .map_err(|fault| manifest.explain(fault))?;
        let past = |job: &Object| PastJob {
            name: job.name.into(),
            namespace: job.namespace.map(Into::into),
            spec: job.immutable_spec(),
            ttl: if let Ttl::Seconds(seconds) = job.stated_ttl { Some(seconds) } else { None },
        };
        let jobs = objects.iter().filter(|object| object.is_job() && object.hook.is_none());
        Ok(Self {
            namespace: namespace.into(),
            jobs: jobs.map(past).collect(),
            marks: manifest.text().lines().chain(hooks.lines()).filter_map(Mark::read).collect(),
            added: objects.iter().filter_map(AddedObject::read).collect(),
            has_mark_carrier: objects.iter().any(marks::is_carrier),
        })
    }

    fn jobs_in(&self, namespace: Option<&str>) -> impl Iterator<Item = &PastJob> {
        let wanted = namespace.unwrap_or(&self.namespace).to_owned();
        let is_there =
            move |past: &&PastJob| *past.namespace.as_ref().unwrap_or(&self.namespace) == wanted;
        self.jobs.iter().filter(is_there)
    }

    pub(super) fn predecessor(
        &self,
        job: &Object,
        spec: &ImmutableSpec,
    ) -> Option<Predecessor<'_>> {
        let mark = self.marks.iter().find(|mark| mark.is_about(job, &self.namespace));
        let is_it = |past: &&PastJob| {
            past.name == job.name
                || mark.is_some_and(|mark| mark.deployed_as == past.name)
                || past.spec.is_hashed_name(&past.name, job.name)
        };
        match self.jobs_in(job.namespace).find(is_it) {
            Some(past) => Some(Predecessor {
                name: &past.name,
                is_unchanged: past.spec.is_same(spec),
                ttl: past.ttl,
                mark: mark.filter(|mark| !mark.meaning.is_left_out()),
            }),
            None => mark.filter(|mark| mark.meaning.is_left_out()).map(|mark| Predecessor {
                name: &mark.deployed_as,
                is_unchanged: mark.fingerprint == spec.fingerprint(job.name),
                ttl: None,
                mark: Some(mark),
            }),
        }
    }
}

impl History {
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = &PastRevision> {
        self.revisions.iter().map(|(_, revision)| &**revision)
    }

    /// The last revision that reached `deployed`.
    pub(super) fn deployed(&self) -> Option<&PastRevision> {
        self.revisions
            .first()
            .filter(|(standing, _)| *standing != Standing::Failed)
            .map(|it| &*it.1)
    }

    /// Whether an upgrade that drops the Job has Helm delete it. Helm compares with one revision
    /// only: the deployed one, or else the last.
    pub(super) fn would_delete(&self, live: &LiveJob) -> bool {
        let deployed = self.revisions.first().filter(|it| it.0 == Standing::Deployed);
        deployed.or(self.revisions.last()).is_some_and(|(_, revision)| {
            revision.jobs_in(live.namespace.as_deref()).any(|past| past.name == live.name)
        })
    }

    /// Every name that the Job may have in the cluster.
    pub(super) fn names_of(&self, job: &Object, spec: &ImmutableSpec) -> BTreeSet<String> {
        let past = self.all().filter_map(|it| Some(it.predecessor(job, spec)?.name.into()));
        past.chain([job.name.into(), spec.hashed_name(job.name)]).collect()
    }

    /// The Jobs that the planner needs to see in the cluster, for a stream of these objects.
    pub fn jobs_to_look_for<'o>(
        &self,
        objects: impl Iterator<Item = &'o Object<'o>>,
    ) -> BTreeSet<Address> {
        let own = objects.filter(|it| it.is_job() && it.hook.is_none() && !it.has_generated_name);
        let addresses = |job: &'o Object| {
            let names = self.names_of(job, &job.immutable_spec()).into_iter();
            names.map(|name| (job.namespace.map(Into::into), name))
        };
        let cleanups = self.all().flat_map(|it| &it.added).filter(|added| added.is_job());
        let cleanups = cleanups.map(|job| (job.namespace.clone(), job.name.clone()));
        let is_valid = |(namespace, name): &Address| {
            manifest::is_valid_name(name)
                && namespace.as_deref().is_none_or(manifest::is_valid_name)
        };
        own.flat_map(addresses).chain(cleanups).filter(is_valid).collect()
    }

    /// Whether the API server would refuse to give the live Job this spec.
    ///
    /// A live Job is full of defaults, so the revisions say where to look, and the live Job says
    /// which of them made it.
    pub(super) fn conflicts(&self, live: &LiveJob, spec: &ImmutableSpec) -> bool {
        let fixed = |spec: &ImmutableSpec| match live.is_unstarted {
            true => spec.without_scheduling(),
            false => spec.clone(),
        };
        let (spec, live_spec) = (fixed(spec), fixed(&live.spec));
        let recorded = self.all().flat_map(|revision| revision.jobs_in(live.namespace.as_deref()));
        let makers = recorded.filter(|past| past.name == live.name);
        let differences: Vec<_> = makers.map(|past| fixed(&past.spec).differences(&spec)).collect();
        match (&self.revisions[..], &differences[..]) {
            (_, []) => !spec.is_within(&live_spec),
            ([(Standing::Deployed, _)], [paths]) => !paths.is_empty(),
            _ => differences.iter().flatten().any(|path| !live_spec.agrees_at(&spec, path)),
        }
    }
}
