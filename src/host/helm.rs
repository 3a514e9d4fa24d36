//! The user's Helm.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Limits, process};
use crate::chart::Variant;
use crate::fate::Operation;
use crate::text::source::Source;

#[derive(Debug, Clone)]
pub struct Helm {
    pub program: OsString,
    pub limits: Limits,
}

/// What the user passes on to `helm template`.
#[derive(Debug, Clone, Default)]
pub struct Values {
    pub files: Vec<PathBuf>,
    pub assignments: Vec<String>,
    pub namespace: String,
    pub release: String,
}

/// The chart's `kubeVersion` rules the version out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct VersionRefused(String);

/// `--name=value` as one argument, so that no value can pass for a flag.
pub fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

impl Helm {
    pub fn new(limits: Limits) -> Self {
        let program = std::env::var_os("HELM_BIN").filter(|program| !program.is_empty());
        Self { program: program.unwrap_or_else(|| "helm".into()), limits }
    }

    pub(super) fn run(&self, command: &mut Command) -> Result<process::Output> {
        process::run(command, &[], self.limits).map_err(|error| {
            match error.downcast_ref::<std::io::Error>() {
                Some(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    error.context("Helm is needed: install it, or set HELM_BIN")
                }
                _ => error,
            }
        })
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let answer = self.run(Command::new(&self.program).args(arguments))?.checked();
        let answer = answer.with_context(|| format!("`helm {}` failed", arguments.join(" ")))?;
        Ok(String::from_utf8_lossy(&answer).trim().to_owned())
    }

    pub fn major_version(&self) -> Result<u32> {
        let version = self.ask(&["version", "--short"])?;
        let major =
            version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
        major.context("`helm version` did not print a version")
    }

    pub fn plugin_folder(&self) -> Result<PathBuf> {
        let folders = self.ask(&["env", "HELM_PLUGINS"])?;
        let first = std::env::split_paths(&folders).next();
        first
            .filter(|_| !folders.is_empty() && !folders.contains('\n'))
            .context("`helm env HELM_PLUGINS` did not print a folder")
    }

    pub fn template(
        &self,
        chart: &Path,
        values: &Values,
        variant: &Variant,
        operation: Operation,
    ) -> Result<Source> {
        let mut command = Command::new(&self.program);
        command.args([
            "template".into(),
            flag("kube-version", variant.version.to_string()),
            flag("namespace", &values.namespace),
        ]);
        command.args((operation == Operation::Upgrade).then_some("--is-upgrade"));
        let files = values.files.iter().chain(variant.values.as_ref().map(|values| &values.path));
        // Helm reads this flag as CSV, so a comma in a path needs quotes.
        let quoted = |path: &PathBuf| match path.to_str() {
            Some(text) if text.contains([',', '"']) => {
                format!("\"{}\"", text.replace('"', "\"\"")).into()
            }
            _ => OsString::from(path),
        };
        command.args(files.map(|path| flag("values", quoted(path))));
        command.args(values.assignments.iter().map(|assignment| flag("set", assignment)));
        command.args(["--", &values.release]).arg(std::path::absolute(chart)?);

        let output = self.run(&mut command)?;
        if !output.succeeded && output.stderr.contains("chart requires kubeVersion") {
            return Err(VersionRefused(output.stderr.trim().into()).into());
        }
        Source::decode(output.checked()?).context("Helm's output is unreadable")
    }
}
