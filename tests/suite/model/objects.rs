//! The chart, and what the model reads from a manifest.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use jobsweep::planning::{PastRevision, read_revision};
use serde_json::{Value, json};

use super::HelmMajor;
use crate::cluster::rig::{Played, pod_of_the_test};
use crate::support::{self, TTL, items, name_of, text};

/// One version of the chart's Job. Each has an image of its own, and always ends the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    First,
    Second,
    Failing,
    Endless,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Progress {
    Running,
    Succeeded,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object {
    /// Its kind and its name, as in `Job/seed`.
    pub key: Kept<String>,
    pub body: Body,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Body {
    /// Stands for all of the chart's other objects, and tells its version.
    Settings(Option<Work>),
    Seed {
        work: Work,
        ttl: Option<u32>,
    },
    /// The chart's hook Job, which only its next run replaces.
    Hook {
        ttl: Option<u32>,
    },
    Cleanup {
        script: Kept<Script>,
        is_parked: bool,
    },
    /// The Jobs that it may delete.
    Role(Kept<Vec<String>>),
    Other,
}

/// What a cleanup Job's containers do, after its pause if it has one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Script {
    pub account: String,
    pub calls: Vec<Call>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Call {
    AwaitEnd(String),
    DeleteIfSucceeded(String),
    Delete(String),
    RequireGone(String),
}

#[derive(Debug)]
pub struct Manifest {
    /// In the order in which Helm applies them.
    pub objects: Vec<Object>,
    pub hook_job: Object,
    pub cleanup_hook: Option<Kept<Script>>,
    pub as_recorded: Kept<Record>,
}

/// A manifest as Helm stores it, with the one hook that tells of our Jobs.
#[derive(Debug)]
pub struct Record {
    text: String,
    cleanup_hook: String,
    pub notes_a_failure: bool,
    /// The same for records that differ only in the number of their TTL.
    pub shape: Kept<String>,
    read: OnceLock<Arc<PastRevision>>,
}

#[derive(Clone, Copy)]
enum Document {
    Plain(Object),
    HookJob(Object),
    CleanupHook(Kept<Script>),
    OtherHook,
    Comment,
}

/// A value of which there is one copy, so that states are cheap to compare.
#[derive(Debug)]
pub struct Kept<T: 'static>(pub &'static T);

/// Hands out the one copy of each value.
#[derive(Default)]
pub struct Store {
    keys: foldhash::HashSet<&'static String>,
    scripts: foldhash::HashSet<&'static Script>,
    roles: foldhash::HashSet<&'static Vec<String>>,
    documents: foldhash::HashMap<String, Document>,
    shapes: foldhash::HashSet<&'static String>,
    records: foldhash::HashMap<(String, String), Kept<Record>>,
    manifests: foldhash::HashMap<String, Kept<Manifest>>,
}

impl Work {
    pub const ALL: [Self; 4] = [Self::First, Self::Second, Self::Failing, Self::Endless];

    pub fn ending(self) -> Progress {
        match self {
            Self::First | Self::Second => Progress::Succeeded,
            Self::Failing => Progress::Failed,
            Self::Endless => Progress::Running,
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|work| work.name() == name)
    }

    pub fn of(job: &Value) -> Option<Self> {
        Self::named(job["spec"]["template"]["spec"]["containers"][0]["image"].as_str()?)
    }

    pub fn job(self) -> support::Manifest {
        let job =
            support::job("seed").pod("containers", json!([{"name": "main", "image": self.name()}]));
        // Without a label of its own, Helm 3's patch would take away those that Kubernetes adds.
        let job = job.set(&["spec", "template", "metadata", "labels", "app"], "seed");
        match self.ending() {
            Progress::Succeeded => job,
            Progress::Failed => job.failing(),
            Progress::Running => job.endless(),
        }
    }
}

pub const HOOK_JOB: &str = "notify";

/// The barrier runs before every operation, and is what fails when a hook is to fail.
pub fn chart(job: Option<Work>) -> Vec<support::Manifest> {
    let version = job.map_or("none".into(), Work::name);
    let settings = support::config_map("settings").set(&["data", "job"], version);
    let hook = pod_of_the_test("barrier", "Never").hook("pre-install,pre-upgrade,pre-rollback");
    let hook = hook.policy("before-hook-creation,hook-succeeded,hook-failed");
    let hook_job = support::job(HOOK_JOB).hook("post-install,post-upgrade");
    [settings, hook, hook_job].into_iter().chain(job.map(Work::job)).collect()
}

impl Store {
    pub fn manifest(&mut self, stream: String, major: HelmMajor) -> Kept<Manifest> {
        if let Some(known) = self.manifests.get(&stream) {
            return *known;
        }
        let (mut objects, mut cleanup_hook, mut recorded) = (Vec::new(), None, String::new());
        let (mut hook_job, mut hook_text) = (None, String::new());
        for text in stream.split_inclusive("---\n") {
            match self.document(text) {
                Document::Plain(object) => objects.push(object),
                Document::Comment => {}
                Document::CleanupHook(script) => {
                    (cleanup_hook, hook_text) = (Some(script), text.into());
                    continue;
                }
                Document::HookJob(job) => {
                    hook_job = Some(job);
                    continue;
                }
                Document::OtherHook => continue,
            }
            recorded += text;
        }
        // Helm 3 sorts before the post-renderer, and Helm 4 after it.
        let order = ["ServiceAccount/", "ConfigMap/", "Role/", "RoleBinding/", "Job/"];
        if major == HelmMajor::Four {
            objects.sort_by_key(|it| order.iter().position(|kind| it.key.0.starts_with(kind)));
        }
        let record = |(text, hook): &(String, String)| {
            let ttl = objects.iter().find_map(Object::ttl).unwrap_or_default();
            let shape =
                keep(&mut self.shapes, text.replace(&format!("{TTL}: {ttl}\n"), TTL) + hook);
            Kept::new(Record {
                text: text.clone(),
                cleanup_hook: hook.clone(),
                notes_a_failure: text.contains(" failed"),
                shape,
                read: OnceLock::new(),
            })
        };
        let as_recorded = *self.records.entry((recorded, hook_text)).or_insert_with_key(record);
        let hook_job = hook_job.unwrap();
        let manifest = Kept::new(Manifest { objects, hook_job, cleanup_hook, as_recorded });
        self.manifests.insert(stream, manifest);
        manifest
    }

    fn document(&mut self, text: &str) -> Document {
        let text = text.trim_end_matches("---\n");
        if let Some(known) = self.documents.get(text) {
            return *known;
        }
        let is_hook =
            |object: &Value| object["metadata"]["annotations"]["helm.sh/hook"].is_string();
        let document = match &support::documents(text)[..] {
            [] => Document::Comment,
            [plain] if !is_hook(plain) => Document::Plain(self.object(plain)),
            [hook] if name_of(hook) == HOOK_JOB => Document::HookJob(self.object(hook)),
            [hook] if hook["kind"] == "Job" => {
                Document::CleanupHook(keep(&mut self.scripts, script(hook)))
            }
            [_] => Document::OtherHook,
            _ => panic!("more than one document in {text}"),
        };
        self.documents.insert(text.into(), document);
        document
    }

    pub fn object(&mut self, object: &Value) -> Object {
        let (kind, spec) = (text(&object["kind"]), &object["spec"]);
        let ttl = spec[TTL].as_u64().map(|ttl| ttl as u32);
        let body = match (kind, Work::of(object)) {
            ("Job", Some(work)) => Body::Seed { work, ttl },
            ("Job", None) if name_of(object) == HOOK_JOB => Body::Hook { ttl },
            ("Job", None) => Body::Cleanup {
                script: keep(&mut self.scripts, script(object)),
                is_parked: spec["parallelism"] == 0,
            },
            ("ConfigMap", _) => Body::Settings(Work::named(text(&object["data"]["job"]))),
            ("Role", _) => {
                let jobs =
                    items(&object["rules"][0]["resourceNames"]).map(|name| text(name).into());
                Body::Role(keep(&mut self.roles, jobs.collect()))
            }
            _ => Body::Other,
        };
        Object { key: keep(&mut self.keys, format!("{kind}/{}", name_of(object))), body }
    }
}

fn keep<T: Eq + Hash>(all: &mut foldhash::HashSet<&'static T>, value: T) -> Kept<T> {
    let kept = all.get(&value).copied().unwrap_or_else(|| Box::leak(Box::new(value)));
    all.insert(kept);
    Kept(kept)
}

fn script(job: &Value) -> Script {
    let pod = &job["spec"]["template"]["spec"];
    let mut calls = Vec::new();
    for container in items(&pod["initContainers"]).chain(items(&pod["containers"])) {
        let words: Vec<_> = items(&container["args"]).map(text).collect();
        let operands =
            words.iter().skip(1).filter(|word| !word.starts_with("--") && **word != "job");
        let names = operands.map(|word| word.trim_start_matches("job/").to_owned());
        match words[..] {
            ["get", "--raw", _] => {}
            ["wait", "--for=delete", ..] => calls.extend(names.map(Call::RequireGone)),
            ["wait", ..] => calls.extend(names.map(Call::AwaitEnd)),
            ["delete", "job", ..] => calls.extend(names.map(Call::Delete)),
            ["delete", "jobs", selector, _] => {
                let name = selector.strip_prefix("--field-selector=metadata.name=");
                let name = name.and_then(|rest| rest.strip_suffix(",status.successful=1"));
                calls.push(Call::DeleteIfSucceeded(name.unwrap().into()));
            }
            _ => panic!("the model does not know `kubectl {}`", words.join(" ")),
        }
    }
    Script { account: text(&pod["serviceAccountName"]).into(), calls }
}

impl Manifest {
    /// Which version of the chart it was rendered from.
    pub fn version(&self) -> Option<Work> {
        let settings = |it: &Object| if let Body::Settings(job) = it.body { job } else { None };
        self.objects.iter().find_map(settings)
    }
}

impl Record {
    pub fn read(&self) -> Arc<PastRevision> {
        self.read
            .get_or_init(|| Arc::new(read_revision(&self.text, &self.cleanup_hook).unwrap()))
            .clone()
    }
}

impl Object {
    pub fn name(&self) -> &'static str {
        self.key.0.split_once('/').unwrap().1
    }

    pub fn is_hook(&self) -> bool {
        matches!(self.body, Body::Hook { .. })
    }

    /// Whether it is a plain Job.
    pub fn is_job(&self) -> bool {
        matches!(self.body, Body::Seed { .. } | Body::Cleanup { .. })
    }

    pub fn work(&self) -> Option<Work> {
        if let Body::Seed { work, .. } = self.body { Some(work) } else { None }
    }

    pub fn ttl(&self) -> Option<u32> {
        if let Body::Seed { ttl, .. } | Body::Hook { ttl } = self.body { ttl } else { None }
    }

    /// Whether it is there only because of jobsweep: a cleanup object, or a Job under a new name.
    pub fn is_jobsweeps(&self) -> bool {
        !matches!(self.name(), "seed" | "settings" | HOOK_JOB)
    }
}

impl<T> Kept<T> {
    fn new(value: T) -> Self {
        Self(Box::leak(Box::new(value)))
    }
}

impl<T> Clone for Kept<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Kept<T> {}

impl<T> PartialEq for Kept<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for Kept<T> {}

impl<T> Hash for Kept<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}
