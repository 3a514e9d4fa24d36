//! A live cluster, through the user's kubectl and Helm.

mod listing;
mod releases;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use listing::Listing;

use super::helm::{Helm, flag};
use super::process::{self, Output};
use crate::sweep::{Leftover, Resource};

const NOT_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

pub struct Cluster {
    helm: Helm,
    kubeconfig: Option<PathBuf>,
    pub context: String,
    /// The context's own namespace.
    pub namespace: String,
}

impl Cluster {
    /// Settles on a context, so that every later call uses the same one.
    pub fn open(helm: Helm, kubeconfig: Option<PathBuf>, context: Option<String>) -> Result<Self> {
        let mut cluster = Self {
            helm,
            kubeconfig,
            context: context.unwrap_or_default(),
            namespace: "default".into(),
        };
        let config =
            cluster.kubectl(["config", "view", "--minify", "--output=json"], &[])?.checked();
        let config: Value =
            parse(&config.context("kubectl has no context to use")?, "kubectl config view")?;
        let current = &config["contexts"][0];
        cluster.context = current["name"].as_str().context("kubectl has no context to use")?.into();
        current["context"]["namespace"].as_str().inspect(|name| cluster.namespace = (*name).into());
        Ok(cluster)
    }

    fn kubectl(
        &self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        input: &[u8],
    ) -> Result<Output> {
        let program = std::env::var_os("KUBECTL_BIN").filter(|program| !program.is_empty());
        let mut command = Command::new(program.unwrap_or_else(|| "kubectl".into()));
        command.args(arguments.into_iter().map(Into::into));
        command.args(self.kubeconfig.iter().map(|path| flag("kubeconfig", path)));
        command.args((!self.context.is_empty()).then(|| flag("context", &self.context)));
        process::run(&mut command, input, self.helm.limits)
    }

    pub fn resources(&self) -> Result<Vec<Resource>> {
        // A dead APIService fails the command after it has printed all the rest.
        let output = self.kubectl(["api-resources", "--verbs=list,delete", "--no-headers"], &[])?;
        let resources: Vec<_> =
            String::from_utf8_lossy(&output.stdout).lines().filter_map(Resource::parse).collect();
        match resources.iter().any(|resource| resource.full_name() == "jobs.batch") {
            true => Ok(resources),
            false if output.succeeded => {
                bail!("`kubectl api-resources` printed something else than resources")
            }
            false => Err(output.error().context("cannot reach the cluster")),
        }
    }

    /// The line that a person can paste to delete it.
    pub fn delete_command(&self, leftover: &Leftover) -> Option<String> {
        let group = leftover.api_version.split_once('/').map(|(group, _)| format!(".{group}"));
        let target = format!(
            "{}{}/{}",
            leftover.kind.to_lowercase(),
            group.unwrap_or_default(),
            leftover.name
        );
        let mut words = vec!["kubectl", "delete", &target];
        words.extend(leftover.namespace.iter().flat_map(|name| ["--namespace", name]));
        words.extend(["--context", &self.context]);
        words.extend(
            self.kubeconfig.iter().filter_map(|it| it.to_str()).flat_map(|it| ["--kubeconfig", it]),
        );
        shlex::try_join(words).ok()
    }

    /// Deletes the very object that was listed. It is no error if that one is gone already.
    pub fn delete(&self, leftover: &Leftover, resource: &Resource) -> Result<()> {
        let segment = |text: &str| utf8_percent_encode(text, NOT_IN_SEGMENT).to_string();
        let root = if resource.api_version.contains('/') { "apis" } else { "api" };
        let namespace =
            leftover.namespace.as_deref().map(|name| format!("namespaces/{}/", segment(name)));
        let path = format!(
            "/{root}/{}/{}{}/{}",
            resource.api_version,
            namespace.unwrap_or_default(),
            resource.plural,
            segment(&leftover.name)
        );
        // In the foreground, an object is gone only once its Pods are.
        let propagation = if leftover.has_pods { "Foreground" } else { "Background" };
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": propagation, "preconditions": {"uid": leftover.uid}});
        let output = self.kubectl(
            ["delete".into(), flag("raw", path), flag("filename", "-")],
            options.to_string().as_bytes(),
        )?;
        let is_gone = output.stderr.contains("(NotFound)")
            || output.stderr.contains("(Conflict)") && output.stderr.contains("UID");
        if output.succeeded || is_gone { Ok(()) } else { Err(output.error()) }
    }
}

fn scope(namespace: Option<&str>) -> OsString {
    namespace.map_or_else(|| "--all-namespaces".into(), |name| flag("namespace", name))
}

fn parse<T: DeserializeOwned>(output: &[u8], command: &str) -> Result<T> {
    serde_json::from_slice(output)
        .with_context(|| format!("`{command}` did not print the JSON that it should"))
}
