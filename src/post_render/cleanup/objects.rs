//! The cleanup Job and its RBAC. Each step is one kubectl call, so the image needs no shell.

use serde_json::{Value, json};

use super::blueprint::{self, BACKOFF_LIMIT, FINISHED, HOOK_TRIES, LEAST_WEIGHT, present};
use super::form::ChosenForm;
use super::{CleanupOptions, Form};
use crate::fate::{Member, Release};
use crate::manifest::CLEANUP_NAME;
use crate::post_render::Planner;
use crate::text::{duration, fingerprint, wording};
use crate::yaml::{self, Node};

/// The plain form tries again while a target is still there, for about this many tries.
const TRIES: u32 = 9;
/// Seconds for which a hook that does not wait lets its targets run. Every deploy takes this much
/// longer, and it has to fit into any --timeout.
pub const BRIEF_PAUSE: u32 = 5;
/// Seconds allowed for each try beyond its own wait: scheduling, the image, and Kubernetes'
/// back-off, which grows to six minutes.
const TRY_OVERHEAD: u64 = 600;

pub struct CleanupTarget<'p, 'a> {
    pub job: Member<'p, 'a>,
    /// The name that it is deployed under.
    pub name: String,
}

/// What the cleanup Jobs of one namespace have in common.
pub struct Basis<'b> {
    choice: ChosenForm,
    options: &'b CleanupOptions,
    namespace: Option<&'b str>,
    instance: Option<&'b str>,
    /// Tells the release from others in its namespace.
    identity: Option<&'b str>,
    weight: i64,
    timeout: u32,
    default_pause: u32,
}

/// What a new cleanup Job takes over from those of earlier revisions.
pub struct Inheritance<'s> {
    /// The ServiceAccount to go on with. Version 0.2 named one after each cleanup Job.
    pub account: Option<&'s str>,
    /// The names of the cleanup Jobs that it has to delete.
    pub live_jobs: Vec<&'s str>,
}

pub struct CleanupObjects<'c> {
    basis: &'c Basis<'c>,
    /// A hash of its work, which its name starts with.
    pub stem: String,
    name: String,
    pub account: String,
    /// Each target's name, and how many succeeded Pods mean that it has succeeded.
    pub targets: Vec<(&'c str, i64)>,
    /// The earlier cleanup Jobs that it deletes.
    retired: Vec<&'c str>,
    pause: u32,
    pull_secrets: Vec<Value>,
    tolerations: Vec<Value>,
}

impl<'b> Basis<'b> {
    pub fn new(
        planner: &'b Planner,
        release: &'b Release,
        choice: ChosenForm,
        namespace: Option<&'b str>,
    ) -> Self {
        let last_weight = release.members().filter_map(|member| Some(member.hook?.weight)).max();
        let neighbour = release.members().find(|member| !member.is_job() && member.hook.is_none());
        let instance = release.members().find_map(|member| member.instance());
        let named = planner.seen.helm.as_ref().and_then(|helm| helm.release.as_deref());
        Self {
            choice,
            options: &planner.settings.cleanup,
            namespace,
            instance,
            identity: named.or(instance).or(neighbour.map(|member| member.name)),
            weight: last_weight.unwrap_or(0).saturating_add(1).clamp(LEAST_WEIGHT, i64::MAX - 1),
            timeout: release.target.helm_timeout,
            default_pause: release.target.default_ttl(),
        }
    }

    fn metadata(&self, name: &str, weight: i64) -> Value {
        let annotations = blueprint::hook_annotations(weight);
        present(json!({
            "name": name,
            "namespace": self.namespace,
            "labels": present(json!({"app.kubernetes.io/name": CLEANUP_NAME, "app.kubernetes.io/instance": self.instance})),
            "annotations": (self.choice.form == Form::Hook).then_some(annotations),
        }))
    }

    /// A ServiceAccount that may read and delete just those Jobs.
    fn rights(&self, name: &str, jobs: Vec<&str>) -> String {
        let metadata = self.metadata(name, self.weight);
        let objects = blueprint::rights(&metadata, name, self.namespace, jobs.into());
        objects.iter().map(|object| format!("---\n{}", yaml::to_yaml(object))).collect()
    }
}

/// The plain cleanup Jobs of a namespace share one account, whose name outlasts a change of targets.
pub fn shared_rights(cleanups: &[&CleanupObjects]) -> String {
    let Some(first) = cleanups.first() else { return String::new() };
    let reach =
        cleanups.iter().flat_map(|cleanup| cleanup.target_names().chain([cleanup.name.as_str()]));
    first.basis.rights(&first.account, reach.chain(first.retired.iter().copied()).collect())
}

impl<'c> CleanupObjects<'c> {
    pub fn new(
        basis: &'c Basis<'c>,
        targets: &'c [CleanupTarget],
        earlier: &Inheritance<'c>,
    ) -> Self {
        let jobs: Vec<_> = targets.iter().map(|target| target.job).collect();
        let settings = basis.options;
        let or_inherited = |stated: Vec<Value>, field| {
            if stated.is_empty() { inherited(&jobs, field) } else { stated }
        };
        let successes = |job: Member| {
            job.spec("completions").or(job.spec("parallelism")).and_then(Node::integer).unwrap_or(1)
        };
        let mut cleanup = Self {
            basis,
            stem: String::new(),
            name: String::new(),
            account: String::new(),
            targets: targets
                .iter()
                .map(|target| (target.name.as_str(), successes(target.job)))
                .collect(),
            retired: Vec::new(),
            pause: jobs.iter().map(|job| job.suitable_ttl()).max().unwrap_or(basis.default_pause),
            pull_secrets: or_inherited(
                settings.pull_secrets.iter().map(|name| json!({"name": name})).collect(),
                "imagePullSecrets",
            ),
            tolerations: or_inherited(settings.tolerations.clone(), "tolerations"),
        };
        // The name covers all that is immutable, so a change makes a new Job. It covers the targets'
        // specs too, so a cleanup that gave up on a failed target starts afresh once that is fixed.
        let specs: Vec<_> =
            jobs.iter().map(|job| job.node.get("spec").map(Node::to_json)).collect();
        let work =
            [json!(basis.identity), json!(basis.namespace), specs.into(), cleanup.job_spec()];
        cleanup.stem = hashed(work.into());
        cleanup.retired = earlier.live_jobs.clone();
        let identity = basis.identity.or(jobs.first().map(|job| job.name));
        let usual_account = hashed(json!([identity, basis.namespace]));
        let account = earlier.account.unwrap_or(&usual_account);
        cleanup.name = if cleanup.retired.is_empty() && account == usual_account {
            cleanup.stem.clone()
        } else {
            let inherited = json!([cleanup.retired, account]).to_string();
            format!("{}-{}", cleanup.stem, fingerprint::of(&inherited))
        };
        cleanup.account = match cleanup.form() {
            Form::Hook => cleanup.name.clone(),
            Form::Job => account.into(),
        };
        cleanup
    }

    pub fn form(&self) -> Form {
        self.basis.choice.form
    }

    fn target_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.targets.iter().map(|(name, _)| *name)
    }

    pub fn note(&self) -> String {
        let (what, when) = match self.form() {
            Form::Hook if self.basis.choice.waits => ("hook", "once successful".to_owned()),
            Form::Hook => ("hook", format!("after {BRIEF_PAUSE}s, if successful")),
            Form::Job => {
                ("Job", format!("after {}, if successful", duration::show(self.pause.into())))
            }
        };
        let names = wording::names(self.target_names());
        format!("Added the cleanup {what} `{}`, which deletes {names} {when}.", self.name)
    }

    /// The Job, and for a hook the rights that come and go with it.
    pub fn documents(&self) -> String {
        let basis = self.basis;
        let (form, rights) = match self.form() {
            Form::Hook => {
                // Its pause watches its own name.
                let own = (!basis.choice.waits).then_some(self.name.as_str());
                let reach = self.target_names().chain(own).chain(self.retired.iter().copied());
                ("a hook", basis.rights(&self.account, reach.collect()))
            }
            Form::Job => ("a plain Job", String::new()),
        };
        let metadata = basis.metadata(&self.name, basis.weight + 1);
        let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata});
        job["spec"] = self.job_spec();
        format!(
            "{rights}---\n# jobsweep: a TTL is not guaranteed before Kubernetes 1.23. This cleanup is \
             {form}, because {}.\n{}",
            basis.choice.reason,
            yaml::to_yaml(&job)
        )
    }

    fn job_spec(&self) -> Value {
        let mut containers = self.containers();
        let last = containers.pop();
        let options = self.basis.options;
        let placement =
            [json!(self.pull_secrets), json!(self.tolerations), json!(options.node_selector)];
        let mut pod = blueprint::pod_spec(&self.account, placement, json!(options.user));
        // `json!` would copy the containers again at each level.
        (pod["initContainers"], pod["containers"]) = (containers.into(), Value::from_iter(last));
        let (tries, retries, wait) = match self.form() {
            Form::Hook if self.basis.choice.waits => {
                (HOOK_TRIES, HOOK_TRIES - 1, self.basis.timeout)
            }
            Form::Hook => (HOOK_TRIES, HOOK_TRIES - 1, BRIEF_PAUSE),
            Form::Job => (TRIES, BACKOFF_LIMIT, self.pause),
        };
        let mut spec = json!({
            // With this and no `completions`, Helm 3's `--wait-for-jobs` counts it ready at once.
            "parallelism": 1,
            "backoffLimit": retries,
            // Otherwise a Pod that can never start, for want of its image, would stay for good.
            "activeDeadlineSeconds": u64::from(tries) * (u64::from(wait) + TRY_OVERHEAD),
            "template": {"metadata": blueprint::pod_metadata()},
        });
        spec["template"]["spec"] = present(pod);
        spec
    }

    fn containers(&self) -> Vec<Value> {
        let wait = |name: &str, condition: &str, seconds: u32| {
            let arguments = blueprint::wait_for(condition, seconds, self.target_names());
            (!self.targets.is_empty()).then(|| self.container(name, arguments))
        };
        let retire = (!self.retired.is_empty()).then(|| {
            let options = ["delete", "job", "--ignore-not-found", "--wait=false"];
            self.container("retire", options.iter().chain(&self.retired).copied().collect())
        });
        let deletions = self.targets.iter().enumerate().map(|(index, (name, successes))| {
            self.container(
                &format!("delete-{}", index + 1),
                blueprint::delete_if_succeeded(name, successes),
            )
        });
        match self.form() {
            Form::Hook if !self.basis.choice.waits => {
                let pause = (!self.targets.is_empty()).then(|| self.pause(BRIEF_PAUSE));
                retire.into_iter().chain(pause).chain(deletions).collect()
            }
            Form::Hook => {
                let wait = wait("wait", FINISHED, self.basis.timeout.max(1));
                retire.into_iter().chain(wait).chain(deletions).collect()
            }
            Form::Job => {
                let leave = json!(["delete", "job", self.name, "--wait=false"]);
                let steps = [self.pause(self.pause)].into_iter().chain(retire).chain(deletions);
                let confirm = wait("confirm", "delete", 1);
                steps.chain(confirm).chain([self.container("leave", leave)]).collect()
            }
        }
    }

    /// A watch that matches nothing and that the server ends. `--request-timeout` would be shorter,
    /// but with that flag kubectl stops using the Pod's ServiceAccount and dials localhost.
    fn pause(&self, seconds: u32) -> Value {
        let path = format!(
            "/apis/batch/v1/namespaces/$(NAMESPACE)/jobs?watch=true&fieldSelector=metadata.name={}&labelSelector=nothing&timeoutSeconds={}",
            self.name,
            seconds.max(1),
        );
        let mut container = self.container("pause", json!(["get", "--raw", path]));
        container["env"] = json!([{"name": "NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]);
        container
    }

    fn container(&self, name: &str, arguments: Value) -> Value {
        blueprint::container(name, &self.basis.options.image, arguments)
    }
}

fn hashed(parts: Value) -> String {
    format!("{CLEANUP_NAME}-{}", fingerprint::of(&parts.to_string()))
}

/// The distinct items of a list in the targets' Pod specs.
fn inherited(jobs: &[Member], field: &str) -> Vec<Value> {
    let pods = jobs.iter().flat_map(|job| job.pods());
    let mut items: Vec<_> =
        pods.flat_map(|pod| pod.spec.items_at(&[field])).map(Node::to_json).collect();
    items.sort_by_cached_key(Value::to_string);
    items.dedup();
    items
}
