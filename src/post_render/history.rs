//! What a release's records and its live Jobs say about a Job that is rendered again.

use std::time::SystemTime;

use crate::manifest::Gitops;
use crate::manifest::{self, ImmutableSpec, Object, Progress, Stream, Ttl, may_share_namespace};
use crate::text::source::{InputError, Source};

/// A revision that leaves a Job out says so in a comment, which Helm stores with the manifest.
const LEFT_OUT: &str = "jobsweep: left out the finished Job ";

#[derive(Debug, Clone, Default)]
pub struct History {
    /// The revision that Helm upgrades from, and that an automatic rollback returns to.
    pub deployed: Option<PastRevision>,
    /// The latest revision, if it failed.
    pub failed: Option<PastRevision>,
    pub live: Vec<LiveJob>,
}

#[derive(Debug, Clone)]
pub struct LiveJob {
    pub name: String,
    /// As the manifest states it.
    pub namespace: Option<String>,
    pub progress: Progress,
    /// Seconds since it finished.
    pub age: u64,
    spec: ImmutableSpec,
}

#[derive(Debug, Clone)]
pub struct PastRevision {
    jobs: Vec<PastJob>,
    /// Each Job's name in the chart, the name that it was deployed under, and its fingerprint.
    left_out: Vec<[String; 3]>,
}

#[derive(Debug, Clone)]
struct PastJob {
    name: String,
    namespace: Option<String>,
    spec: ImmutableSpec,
    ttl: Option<u32>,
}

/// A chart's Job as an earlier revision had it.
#[derive(Debug, Clone, Copy)]
pub struct Predecessor<'h> {
    /// The chart's name for it, or a hashed one.
    pub name: &'h str,
    pub is_unchanged: bool,
    pub ttl: Option<u32>,
    pub was_left_out: bool,
}

pub fn left_out_comment(job: &Object, deployed_as: &str) -> String {
    let fingerprint = job.immutable_spec().fingerprint(job.name);
    format!("{LEFT_OUT}{} (deployed as {deployed_as}, spec {fingerprint})", job.name)
}

fn read_left_out(line: &str) -> Option<[String; 3]> {
    let rest = line.trim().strip_prefix("# ")?.strip_prefix(LEFT_OUT)?;
    let (job, rest) = rest.split_once(" (deployed as ")?;
    let (name, fingerprint) = rest.strip_suffix(')')?.split_once(", spec ")?;
    Some([job, name, fingerprint].map(Into::into))
}

impl LiveJob {
    pub fn new(job: &Object, namespace: Option<String>, now: SystemTime) -> Self {
        Self {
            name: job.name.into(),
            namespace,
            progress: job.progress().unwrap_or(Progress::Running),
            age: job.age(now),
            spec: job.immutable_spec(),
        }
    }
}

impl PastRevision {
    pub fn read(manifest: &Source) -> Result<Self, InputError> {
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
        let left_out = manifest.text().lines().filter_map(read_left_out).collect();
        Ok(Self { jobs: jobs.map(past).collect(), left_out })
    }

    fn jobs_beside(&self, job: &Object) -> impl Iterator<Item = &PastJob> {
        self.jobs
            .iter()
            .filter(|past| may_share_namespace(past.namespace.as_deref(), job.namespace))
    }

    pub fn predecessor(&self, job: &Object, spec: &ImmutableSpec) -> Option<Predecessor<'_>> {
        let is_it = |past: &&PastJob| {
            let could_be_hashed =
                || past.name.bytes().zip(job.name.bytes()).take(40).all(|(a, b)| a == b);
            past.name == job.name
                || could_be_hashed() && past.name == past.spec.hashed_name(job.name)
        };
        let emitted = self.jobs_beside(job).find(is_it).map(|past| Predecessor {
            name: &past.name,
            is_unchanged: past.spec.is_same(spec),
            ttl: past.ttl,
            was_left_out: false,
        });
        emitted.or_else(|| {
            let [_, name, fingerprint] = self.left_out.iter().find(|[it, ..]| it == job.name)?;
            let is_unchanged = *fingerprint == spec.fingerprint(job.name);
            Some(Predecessor { name, is_unchanged, ttl: None, was_left_out: true })
        })
    }
}

impl History {
    pub fn live(&self, name: &str, namespace: Option<&str>) -> Option<&LiveJob> {
        self.live.iter().find(|live| live.name == name && live.namespace.as_deref() == namespace)
    }

    /// Whether the API server would refuse to turn the live Job into `job`.
    ///
    /// A live Job is full of defaults, so the revisions say where to look, and the live Job says
    /// which of them made it.
    pub fn conflicts(&self, live: &LiveJob, job: &Object, spec: &ImmutableSpec) -> bool {
        let revisions = self.deployed.iter().chain(&self.failed);
        let makers = revisions.filter_map(|it| it.jobs_beside(job).find(|it| it.name == live.name));
        let differences: Vec<_> = makers.map(|past| past.spec.differences(spec)).collect();
        let is_certain = !differences.is_empty() && !differences.iter().any(Vec::is_empty);
        is_certain && self.failed.is_none()
            || differences.iter().flatten().any(|path| !live.spec.agrees_at(spec, path))
    }
}
