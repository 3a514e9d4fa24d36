//! What a release's records say about a Job that is rendered again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::by_name::ByName;
use super::cleanup::AddedObject;
use super::marks::{self, Mark, Meaning};
use super::watched::Watched;
use super::{Address, LiveJob};
use crate::manifest::{self, Gitops, ImmutableSpec, Object, Stream};
use crate::text::fingerprint;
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

/// The one revision that Helm compares an upgrade with: the deployed one, or else the last.
pub fn base_revision<T>(revisions: &[T], standing: impl Fn(&T) -> Standing) -> Option<&T> {
    revisions.first().filter(|first| standing(first) == Standing::Deployed).or(revisions.last())
}

#[derive(Debug)]
pub struct PastRevision {
    /// The release's own, where an object that states none goes.
    namespace: String,
    jobs: ByName<PastJob>,
    /// The names that may be hashed ones, by what comes before the hash.
    hashed_names: ByName<String>,
    /// By the chart's name for their Job.
    marks: ByName<Mark>,
    /// The plain objects that render added.
    pub(super) added: Vec<AddedObject>,
    pub(super) has_mark_carrier: bool,
}

#[derive(Debug)]
struct PastJob {
    /// Among the revision's objects.
    place: usize,
    name: String,
    namespace: Option<String>,
    spec: ImmutableSpec,
    ttl: Option<Watched<u32>>,
}

/// A chart's Job as an earlier revision had it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Predecessor<'h> {
    /// The chart's name for it, or a hashed one.
    pub name: &'h str,
    pub is_unchanged: bool,
    pub ttl: Option<&'h Watched<u32>>,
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
        let past = |(place, job): (usize, &Object)| PastJob {
            place,
            name: job.name.into(),
            namespace: job.namespace.map(Into::into),
            spec: job.immutable_spec(),
            ttl: job.stated_ttl.seconds().map(Into::into),
        };
        let jobs = objects.iter().enumerate().filter(|(_, it)| it.is_job() && it.hook.is_none());
        let hashed =
            |(_, job): (_, &Object)| Some((before_hash(job.name)?.into(), job.name.into()));
        let marks = manifest.text().lines().chain(hooks.lines()).filter_map(Mark::read);
        Ok(Self {
            namespace: namespace.into(),
            hashed_names: jobs.clone().filter_map(hashed).collect(),
            jobs: jobs.map(past).map(|job| (job.name.clone(), job)).collect(),
            marks: marks.map(|mark| (mark.job_name().into(), mark)).collect(),
            added: objects.iter().filter_map(AddedObject::read).collect(),
            has_mark_carrier: objects.iter().any(marks::is_carrier),
        })
    }

    pub fn ttls(&self) -> impl Iterator<Item = &Watched<u32>> {
        self.jobs.all().filter_map(|job| job.ttl.as_ref())
    }

    fn jobs_at<'h>(
        &'h self,
        namespace: Option<&str>,
        name: &str,
    ) -> impl Iterator<Item = &'h PastJob> + use<'h> {
        let wanted = namespace.unwrap_or(&self.namespace).to_owned();
        let is_there =
            move |past: &&PastJob| *past.namespace.as_ref().unwrap_or(&self.namespace) == wanted;
        self.jobs.get(name).iter().filter(is_there)
    }

    /// Those that `--rename-changed` may have named after the Job, whatever its spec was then.
    fn renamed_jobs(&self, job: &Object, spec: &ImmutableSpec) -> impl Iterator<Item = &PastJob> {
        let sample = (!self.hashed_names.is_empty()).then(|| spec.hashed_name(job.name));
        let start = sample.as_deref().and_then(before_hash);
        let names = start.map_or(&[][..], |start| self.hashed_names.get(start));
        let jobs = names.iter().flat_map(|name| self.jobs_at(job.namespace, name));
        jobs.filter(|past| past.spec.is_hashed_name(&past.name, job.name))
    }

    pub(super) fn predecessor(
        &self,
        job: &Object,
        spec: &ImmutableSpec,
    ) -> Option<Predecessor<'_>> {
        let mark = self.marks.get(job.name).iter().find(|mark| mark.is_about(job, &self.namespace));
        let names = mark.map(|mark| &*mark.deployed_as).into_iter().chain([job.name]);
        let named = names.flat_map(|name| self.jobs_at(job.namespace, name));
        match named.chain(self.renamed_jobs(job, spec)).min_by_key(|past| past.place) {
            Some(past) => Some(Predecessor {
                name: &past.name,
                is_unchanged: past.spec.is_same(spec),
                ttl: past.ttl.as_ref(),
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

/// None if the name does not end as a hashed one does.
fn before_hash(name: &str) -> Option<&str> {
    let (start, end) = name.rsplit_once('-')?;
    (end.len() == fingerprint::LENGTH).then_some(start)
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

    /// Whether an upgrade that drops the Job has Helm delete it.
    pub(super) fn would_delete(&self, live: &LiveJob) -> bool {
        base_revision(&self.revisions, |(standing, _)| *standing).is_some_and(|(_, revision)| {
            revision.jobs_at(live.namespace.as_deref(), &live.name).next().is_some()
        })
    }

    pub(super) fn has(&self, live: &LiveJob) -> bool {
        self.all().any(|it| it.jobs_at(live.namespace.as_deref(), &live.name).next().is_some())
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
        let fixed = |spec| match live.is_unstarted {
            true => Cow::Owned(ImmutableSpec::without_scheduling(spec)),
            false => Cow::Borrowed(spec),
        };
        let (spec, live_spec) = (fixed(spec), fixed(&live.spec));
        let makers = self.all().flat_map(|it| it.jobs_at(live.namespace.as_deref(), &live.name));
        let differences: Vec<_> = makers.map(|past| fixed(&past.spec).differences(&spec)).collect();
        match (&self.revisions[..], &differences[..]) {
            (_, []) => !spec.is_within(&live_spec),
            ([(Standing::Deployed, _)], [paths]) => !paths.is_empty(),
            _ => differences.iter().flatten().any(|path| !live_spec.agrees_at(&spec, path)),
        }
    }
}
