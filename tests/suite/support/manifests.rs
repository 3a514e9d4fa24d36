//! Builds manifests, and reads them back with a YAML reader that is not the product's.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

pub const TTL: &str = "ttlSecondsAfterFinished";
pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const KUBECTL: &str = "registry.k8s.io/kubectl:v1.34.3";

/// Displays as one YAML document, with its separator.
#[derive(Debug, Clone)]
pub struct Manifest(pub Value);

pub fn object(api_version: &str, kind: &str, name: &str) -> Manifest {
    Manifest(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}))
}

pub fn job(name: &str) -> Manifest {
    object("batch/v1", "Job", name)
        .pod("restartPolicy", "Never")
        .pod("containers", json!([{"name": "main", "image": "example/shop:1"}]))
}

pub fn deployment(name: &str) -> Manifest {
    object("apps/v1", "Deployment", name)
        .set(&["spec", "selector", "matchLabels", "app"], name)
        .set(&["spec", "template", "metadata", "labels", "app"], name)
        .pod("containers", json!([{"name": "main", "image": "example/shop:1"}]))
}

pub fn account(name: &str) -> Manifest {
    object("v1", "ServiceAccount", name)
}

pub fn config_map(name: &str) -> Manifest {
    object("v1", "ConfigMap", name)
}

/// A ServiceAccount, a Role and its binding, all of one name.
pub fn rights(name: &str, group: &str, resource: &str, verbs: &str) -> [Manifest; 3] {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": Vec::from_iter(verbs.split(' '))});
    let binding = object(&format!("{RBAC}/v1"), "RoleBinding", name)
        .set(&["roleRef"], json!({"apiGroup": RBAC, "kind": "Role", "name": name}))
        .set(&["subjects"], [json!({"kind": "ServiceAccount", "name": name})]);
    [account(name), object(&format!("{RBAC}/v1"), "Role", name).set(&["rules"], [rule]), binding]
}

/// It has no rules, so the API server never calls it.
pub fn webhook(name: &str, namespace: &str, service: &str) -> Manifest {
    let webhook = json!({
        "name": "guard.shop.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": namespace, "name": service}},
    });
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name)
        .set(&["webhooks"], [webhook])
}

impl Manifest {
    pub fn set(mut self, path: &[&str], value: impl Into<Value>) -> Self {
        *path.iter().fold(&mut self.0, |node, key| &mut node[key]) = value.into();
        self
    }

    pub fn pod(self, field: &str, value: impl Into<Value>) -> Self {
        self.set(&["spec", "template", "spec", field], value)
    }

    pub fn annotated(self, key: &str, value: &str) -> Self {
        self.set(&["metadata", "annotations", key], value)
    }

    pub fn labelled(self, key: &str, value: &str) -> Self {
        self.set(&["metadata", "labels", key], value)
    }

    pub fn within(self, namespace: &str) -> Self {
        self.set(&["metadata", "namespace"], namespace)
    }

    pub fn hook(self, events: &str) -> Self {
        self.annotated("helm.sh/hook", events)
    }

    pub fn policy(self, policies: &str) -> Self {
        self.annotated("helm.sh/hook-delete-policy", policies)
    }

    pub fn kept(self) -> Self {
        self.annotated("helm.sh/resource-policy", "keep")
    }

    pub fn ttl(self, seconds: u32) -> Self {
        self.set(&["spec", TTL], seconds)
    }

    pub fn script(self, script: &str) -> Self {
        let container =
            json!({"name": "main", "image": "alpine/k8s:1", "command": ["sh", "-c", script]});
        self.pod("containers", json!([container]))
    }

    pub fn kubectl(self, arguments: &str) -> Self {
        let arguments: Vec<_> = arguments.split(' ').collect();
        self.pod("containers", json!([{"name": "main", "image": KUBECTL, "args": arguments}]))
    }

    pub fn waiting_for(self, job: &str) -> Self {
        self.kubectl(&format!("wait --for=condition=complete job/{job}"))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // serde_yaml writes YAML 1.2, and Helm would take a bare `no` for a boolean.
        let text = serde_yaml::to_string(&self.0).unwrap().replace(": no\n", ": 'no'\n");
        write!(formatter, "---\n{text}")
    }
}

pub fn stream(manifests: impl IntoIterator<Item = Manifest>) -> String {
    manifests.into_iter().map(|manifest| manifest.to_string()).collect()
}

pub fn documents(text: &str) -> Vec<Value> {
    let read = |document| {
        let mut value = serde_yaml::Value::deserialize(document).unwrap();
        value.apply_merge().unwrap();
        serde_json::to_value(value).unwrap()
    };
    serde_yaml::Deserializer::from_str(text).map(read).filter(|value| !value.is_null()).collect()
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// The TTL of the Job called `name`, which must be there.
#[track_caller]
pub fn ttl_of(text: &str, name: &str) -> Option<u64> {
    let is_it = |object: &Value| object["kind"] == "Job" && name_of(object) == name;
    documents(text).into_iter().find(is_it).expect(name)["spec"][TTL].as_u64()
}

/// The cleanup Jobs that render added.
pub fn added_jobs(text: &str) -> Vec<Value> {
    let is_added =
        |object: &Value| object["kind"] == "Job" && name_of(object).starts_with("jobsweep-cleanup");
    documents(text).into_iter().filter(is_added).collect()
}
