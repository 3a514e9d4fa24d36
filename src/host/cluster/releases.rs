//! Helm's records of the releases in a cluster.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Cluster, parse, scope};
use crate::host::helm::flag;
use crate::host::process::Output;
use crate::sweep::ReleaseRecord;

/// With these, Helm would look at another cluster than kubectl, or as another user.
const HELM_OVERRIDES: &[&str] = &[
    "HELM_KUBEAPISERVER", "HELM_KUBEASGROUPS", "HELM_KUBEASUSER", "HELM_KUBECAFILE",
    "HELM_KUBETOKEN",
];

#[derive(Debug, Clone, Deserialize)]
pub struct HistoryEntry {
    pub revision: u32,
    pub status: String,
}

impl Cluster {
    fn helm(
        &self,
        arguments: &[&str],
        namespace: Option<&str>,
        release: Option<&str>,
    ) -> Result<Output> {
        let mut command = Command::new(&self.helm.program);
        command.args(arguments).arg(scope(namespace)).arg(flag("kube-context", &self.context));
        command.args(self.kubeconfig.iter().map(|path| flag("kubeconfig", path)));
        command.args(release.into_iter().flat_map(|name| ["--", name]));
        HELM_OVERRIDES.iter().for_each(|name| _ = command.env_remove(name));
        self.helm.run(&mut command, &[])
    }

    /// The namespace and name of every release that has a record, whether or not Helm shows it.
    /// `helm list` skips a record that it cannot decode, and those of another storage driver.
    pub fn stored_releases(&self, namespace: Option<&str>) -> Result<Vec<(String, String)>> {
        let columns = r#"--output=jsonpath={range .items[*]}{.metadata.namespace} {.metadata.labels.name}{"\n"}{end}"#;
        let arguments =
            ["get", "secrets,configmaps", "--selector=owner=helm", columns].map(OsString::from);
        let output = self.kubectl(arguments.into_iter().chain([scope(namespace)]), &[])?;
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(a, b)| (a.into(), b.into()))
            .collect())
    }

    /// Every release in any state, or None if we may not read the records.
    pub fn releases(&self, namespace: Option<&str>) -> Result<Option<Vec<ReleaseRecord>>> {
        // In one go, since releases of the same name have no fixed order and get lost between pages.
        let arguments = [
            "list", "--output=json", "--max=0", "--deployed", "--failed", "--pending",
            "--superseded", "--uninstalled", "--uninstalling",
        ];
        let output = self.helm(&arguments, namespace, None)?;
        if !output.succeeded && output.stderr.to_lowercase().contains("forbidden") {
            return Ok(None);
        }
        parse(&output.checked().context("`helm list` failed")?, "helm list").map(Some)
    }

    pub fn history(&self, release: &ReleaseRecord) -> Result<Vec<HistoryEntry>> {
        let output = self.helm(
            &["history", "--output=json", "--max=100000"],
            Some(&release.namespace),
            Some(&release.name),
        )?;
        parse(&output.checked()?, "helm history")
    }

    /// One revision's `manifest` or `hooks`.
    pub fn recorded(&self, release: &ReleaseRecord, revision: &str, part: &str) -> Result<String> {
        let arguments = ["get", part, &format!("--revision={revision}")];
        let output = self.helm(&arguments, Some(&release.namespace), Some(&release.name))?;
        Ok(String::from_utf8_lossy(&output.checked()?).into_owned())
    }
}
