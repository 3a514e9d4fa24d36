//! The user's Helm.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Limits, process};
use crate::chart::{RenderError, Request, UserValues};
use crate::fate::Operation;
use crate::text::source::Source;

/// What Helm says when a chart refuses its values, or trips over a missing one.
const SIGNS_OF_BAD_VALUES: &[&str] = &[
    "execution error at", "don't meet the specifications", "nil pointer", "of untyped nil",
    "expected string; got interface {}", "invalid value; expected string",
];

#[derive(Debug, Clone)]
pub struct Helm {
    pub program: OsString,
    pub limits: Limits,
}

/// `--name=value` as one argument, so that no value can pass for a flag.
pub fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

impl Helm {
    pub fn new(limits: Limits) -> Self {
        Self { program: super::variable("HELM_BIN").unwrap_or_else(|| "helm".into()), limits }
    }

    pub(super) fn run(
        &self,
        command: &mut Command,
        input: &[u8],
    ) -> Result<process::ProgramOutput> {
        process::run(command, input, self.limits).map_err(|error| {
            match error.downcast_ref::<std::io::Error>() {
                Some(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    error.context("Helm is needed: install it, or set HELM_BIN")
                }
                _ => error,
            }
        })
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let answer = self.run(Command::new(&self.program).args(arguments), &[])?.checked();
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

    /// `overrides` is a values file that goes on top of the others.
    pub fn template(
        &self,
        chart: &Path,
        values: &UserValues,
        request: &Request,
        overrides: Option<&Path>,
    ) -> Result<Source, RenderError> {
        let machine = |error: anyhow::Error| RenderError::Machine(format!("{error:#}"));
        let extra = request.variant.values.as_ref().map(|values| &values.content[..]);
        let mut command = Command::new(&self.program);
        command.args([
            "template".into(),
            flag("kube-version", request.variant.version.to_string()),
            flag("namespace", &values.namespace),
        ]);
        command.args((request.operation == Operation::Upgrade).then_some("--is-upgrade"));
        let files = values
            .files
            .iter()
            .map(PathBuf::as_path)
            .chain(extra.map(|_| Path::new("-")))
            .chain(overrides);
        command.args(files.map(|path| flag("values", as_csv(path))));
        let forced = &request.variant.forced.clone().unwrap_or_default();
        let lists = [
            ("set", &values.assignments),
            ("set", forced),
            ("set-string", &values.string_assignments),
            ("api-versions", &values.api_versions),
        ];
        command.args(
            lists
                .into_iter()
                .flat_map(|(name, list)| list.iter().map(move |item| flag(name, item))),
        );
        command
            .args(["--", request.variant.other_release.as_ref().unwrap_or(&values.release)])
            .arg(std::path::absolute(chart).map_err(|error| machine(error.into()))?);
        // A run this short spends much of its time collecting garbage that it could just leave.
        command.envs(std::env::var_os("GOGC").is_none().then_some(("GOGC", "400")));

        let output = self.run(&mut command, extra.unwrap_or_default()).map_err(machine)?;
        if !output.succeeded {
            return Err(refusal(output.error().to_string()));
        }
        Source::decode(output.stdout)
            .map_err(|error| RenderError::Broken(format!("Helm's output is unreadable: {error}")))
    }
}

/// Helm reads `--values` as CSV, so a comma in a path needs quotes.
fn as_csv(path: &Path) -> OsString {
    match path.to_str() {
        Some(text) if text.contains([',', '"']) => {
            format!("\"{}\"", text.replace('"', "\"\"")).into()
        }
        _ => path.into(),
    }
}

/// Helm exits with 1 whatever went wrong, so only its message tells these apart.
fn refusal(message: String) -> RenderError {
    if message.contains("chart requires kubeVersion") {
        RenderError::VersionRefused(message)
    } else if SIGNS_OF_BAD_VALUES.iter().any(|sign| message.contains(sign)) {
        RenderError::ValuesRefused(message)
    } else {
        RenderError::Broken(message)
    }
}
