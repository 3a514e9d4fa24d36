//! The cleanup Job and its RBAC. Each step is one kubectl call, so the image needs no shell.

use serde_json::{Value, json};

use super::{CleanupOptions, Form, Options};
use crate::fate::{Member, Release};
use crate::manifest::{HELM_HOOK, HELM_POLICY};
use crate::text::fingerprint;
use crate::yaml::{self, Node};

/// Leaves room for hooks that a wrapping chart adds.
const LEAST_WEIGHT: i64 = 1000;
/// The plain form tries again while a target is still there.
const RETRIES: u32 = 8;
const HOOK_RETRIES: u32 = 2;
/// Seconds allowed for each try beyond its own wait: scheduling, the image, and Kubernetes'
/// back-off, which grows to six minutes.
const TRY_OVERHEAD: u64 = 600;

pub struct Cleanup<'c> {
    pub name: String,
    pub namespace: Option<String>,
    /// Each target's name, and how many succeeded Pods mean that it has succeeded.
    pub targets: Vec<(String, i64)>,
    pub instance: Option<String>,
    pub pause: u32,
    form: Form,
    timeout: u32,
    weight: i64,
    pull_secrets: Vec<Value>,
    tolerations: Vec<Value>,
    options: &'c CleanupOptions,
}

/// What all the cleanup Jobs of one release have in common.
pub struct CleanupBasis<'s> {
    form: Form,
    options: &'s Options,
    weight: i64,
    /// Tells the release from others in its namespace, since manifests do not state its name.
    identity: Option<String>,
}

impl<'s> CleanupBasis<'s> {
    pub fn new(form: Form, release: &Release, options: &'s Options) -> Self {
        let last_weight = release.members().filter_map(|member| Some(member.hook?.weight)).max();
        let neighbour = release.members().find(|member| !member.is_job() && member.hook.is_none());
        let instance = release.members().find_map(|member| member.instance());
        Self {
            form,
            options,
            weight: last_weight.unwrap_or(0).saturating_add(1).clamp(LEAST_WEIGHT, i64::MAX - 1),
            identity: instance.or(neighbour.map(|member| member.name)).map(Into::into),
        }
    }
}

impl<'c> Cleanup<'c> {
    /// `jobs` are plain Jobs of one namespace, and there is at least one.
    pub fn new(jobs: &[Member], basis: &CleanupBasis<'c>) -> Self {
        let CleanupBasis { form, options, weight, ref identity } = *basis;
        let release = jobs[0].release;
        let settings = &options.cleanup;
        let or_inherited = |stated: Vec<Value>, field| {
            if stated.is_empty() { inherited(jobs, field) } else { stated }
        };
        let successes = |job: &Member| {
            job.spec("completions").or(job.spec("parallelism")).and_then(Node::integer)
        };
        let mut cleanup = Self {
            name: String::new(),
            namespace: jobs[0].namespace.map(Into::into),
            targets: jobs
                .iter()
                .map(|job| (job.name.into(), successes(job).unwrap_or(1)))
                .collect(),
            instance: jobs.iter().find_map(|job| job.instance()).map(Into::into),
            pause: jobs.iter().map(|job| job.suitable_ttl()).max().unwrap_or(0),
            form,
            timeout: release.target.helm_timeout,
            weight,
            pull_secrets: or_inherited(
                settings.pull_secrets.iter().map(|name| json!({"name": name})).collect(),
                "imagePullSecrets",
            ),
            tolerations: or_inherited(settings.tolerations.clone(), "tolerations"),
            options: settings,
        };
        // The name covers all that is immutable, so a change makes a new Job. It covers the targets'
        // specs too, so a cleanup that gave up on a failed target starts afresh once that is fixed.
        let specs: Vec<_> =
            jobs.iter().map(|job| job.node.get("spec").map(Node::to_json)).collect();
        let digest = fingerprint::of(
            &json!([identity, cleanup.namespace, specs, cleanup.job_spec()]).to_string(),
        );
        cleanup.name = format!("jobsweep-cleanup-{digest}");
        cleanup
    }

    pub fn documents(&self) -> String {
        let form = if self.form == Form::Hook { "a hook" } else { "a plain Job" };
        let why = format!(
            "# jobsweep: a TTL is not guaranteed before Kubernetes 1.23. This cleanup is {form}, because {}.\n",
            self.options.reason
        );
        let document = |object: &Value| {
            let comment = if object["kind"] == "Job" { why.as_str() } else { "" };
            format!("---\n{comment}{}", yaml::to_yaml(object))
        };
        self.objects().iter().map(document).collect()
    }

    fn objects(&self) -> [Value; 4] {
        const RBAC: &str = "rbac.authorization.k8s.io";
        let own_name = (self.form == Form::Job).then_some(&self.name);
        let names: Vec<_> = self.targets.iter().map(|(name, _)| name).chain(own_name).collect();
        let (name, metadata) = (&self.name, self.metadata(self.weight));
        [
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            json!({
                "apiVersion": format!("{RBAC}/v1"), "kind": "Role", "metadata": metadata,
                "rules": [{
                    "apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": names,
                    "verbs": ["get", "list", "watch", "delete"],
                }],
            }),
            json!({
                "apiVersion": format!("{RBAC}/v1"), "kind": "RoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
                "subjects": [present(json!({"kind": "ServiceAccount", "name": name, "namespace": self.namespace}))],
            }),
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": self.metadata(self.weight + 1), "spec": self.job_spec()}),
        ]
    }

    fn metadata(&self, weight: i64) -> Value {
        let annotations = json!({
            HELM_HOOK.annotation: "post-install,post-upgrade,post-rollback",
            "helm.sh/hook-weight": weight.to_string(),
            HELM_POLICY.annotation: "before-hook-creation,hook-succeeded,hook-failed",
        });
        present(json!({
            "name": self.name,
            "namespace": self.namespace,
            "labels": present(json!({"app.kubernetes.io/name": "jobsweep-cleanup", "app.kubernetes.io/instance": self.instance})),
            "annotations": (self.form == Form::Hook).then_some(annotations),
        }))
    }

    fn job_spec(&self) -> Value {
        let mut containers = self.containers();
        let last = containers.pop();
        let pod = present(json!({
            "restartPolicy": "Never",
            "serviceAccountName": self.name,
            "imagePullSecrets": self.pull_secrets,
            "tolerations": self.tolerations,
            "nodeSelector": self.options.node_selector,
            "securityContext": present(json!({
                "runAsNonRoot": true, "runAsUser": self.options.user, "seccompProfile": {"type": "RuntimeDefault"},
            })),
            "initContainers": containers,
            "containers": [last],
        }));
        let metadata = json!({
            "labels": {"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"},
            "annotations": {
                "sidecar.istio.io/inject": "false",
                "linkerd.io/inject": "disabled",
                "consul.hashicorp.com/connect-inject": "false",
            },
        });
        let (retries, wait) = match self.form {
            Form::Hook => (HOOK_RETRIES, self.timeout),
            Form::Job => (RETRIES, self.pause),
        };
        json!({
            // With this and no `completions`, Helm 3's `--wait-for-jobs` counts it ready at once.
            "parallelism": 1,
            "backoffLimit": retries,
            // Otherwise a Pod that can never start, for want of its image, would stay for good.
            "activeDeadlineSeconds": u64::from(retries + 1) * (u64::from(wait) + TRY_OVERHEAD),
            "template": {"metadata": metadata, "spec": pod},
        })
    }

    fn containers(&self) -> Vec<Value> {
        let wait = |name: &str, condition: &str, seconds: u32| {
            let options =
                ["wait".into(), format!("--for={condition}"), format!("--timeout={seconds}s")];
            let jobs = self.targets.iter().map(|(name, _)| format!("job/{name}"));
            self.container(name, options.into_iter().chain(jobs).collect())
        };
        let deletions = self.targets.iter().enumerate().map(|(index, (name, successes))| {
            let selector =
                format!("--field-selector=metadata.name={name},status.successful={successes}");
            self.container(
                &format!("delete-{}", index + 1),
                json!(["delete", "jobs", selector, "--wait=false"]),
            )
        });
        match self.form {
            // A finished Job has a true first condition, whether it succeeded or failed.
            Form::Hook => {
                [wait("wait", "jsonpath={.status.conditions[0].status}=True", self.timeout.max(1))]
                    .into_iter()
                    .chain(deletions)
                    .collect()
            }
            Form::Job => {
                let leave =
                    self.container("leave", json!(["delete", "job", self.name, "--wait=false"]));
                [self.pause()]
                    .into_iter()
                    .chain(deletions)
                    .chain([wait("confirm", "delete", 1), leave])
                    .collect()
            }
        }
    }

    /// A watch that matches nothing and that the server ends. `--request-timeout` would be shorter,
    /// but with that flag kubectl stops using the Pod's ServiceAccount and dials localhost.
    fn pause(&self) -> Value {
        let path = format!(
            "/apis/batch/v1/namespaces/$(NAMESPACE)/jobs?watch=true&fieldSelector=metadata.name={}&labelSelector=nothing&timeoutSeconds={}",
            self.name,
            self.pause.max(1),
        );
        let mut container = self.container("pause", json!(["get", "--raw", path]));
        container["env"] = json!([{"name": "NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]);
        container
    }

    fn container(&self, name: &str, arguments: Value) -> Value {
        json!({
            "name": name,
            "image": self.options.image,
            "command": ["kubectl"],
            "args": arguments,
            "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"cpu": "200m", "memory": "256Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]},
            },
        })
    }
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

/// The object without its null and empty fields.
fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
    }
    object
}
