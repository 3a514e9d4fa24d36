//! Reads the calling Helm's command line. It can hold secrets, so it is never printed or stored.

use std::ffi::OsString;

use crate::text::flags::{self, Argument, is_on};

/// The flags that say how to reach the cluster, besides the token.
const CLUSTER_FLAGS: &[&str] = &[
    "burst-limit", "kube-apiserver", "kube-as-group", "kube-as-user", "kube-ca-file",
    "kube-context", "kube-tls-server-name", "kubeconfig", "namespace", "n", "qps",
];
const VALUES_FLAGS: &[&str] =
    &["f", "set", "set-file", "set-json", "set-literal", "set-string", "values"];
/// The other flags that decide which chart is rendered, and how. Only these are ever passed on.
const CHART_FLAGS: &[&str] = &[
    "a", "api-versions", "ca-file", "cert-file", "key-file", "keyring", "kube-version",
    "name-template", "password", "registry-config", "repo", "repository-cache",
    "repository-config", "username", "version",
];
const CHART_SWITCHES: &[&str] = &[
    "devel", "enable-dns", "g", "generate-name", "insecure-skip-tls-verify", "pass-credentials",
    "plain-http", "skip-schema-validation", "verify",
];
/// Every other flag that takes a value in Helm 3 or 4, with the hidden ones of its logger.
const TAKES_VALUE: &[&str] = &[
    "color", "colour", "content-cache", "description", "history-max", "kube-token", "l", "labels",
    "log-backtrace-at", "log-dir", "log-file", "log-file-max-size", "o", "output", "output-dir",
    "post-render-strategy", "post-renderer", "post-renderer-args", "s", "show-only",
    "stderrthreshold", "timeout", "v", "vmodule",
];

/// What Helm does with our output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    /// It prints it, and has asked no cluster.
    #[default]
    Offline,
    /// `helm template` against the cluster, as helm-diff runs it.
    Preview,
    Install,
    Upgrade,
}

/// Which of a release's stored values an upgrade starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredValues {
    None,
    /// Those that the user gave.
    Given,
    /// The old chart's defaults too.
    All,
}

// No `Debug`, so that it cannot end up in a message.
#[derive(Default)]
pub struct HelmArgs {
    pub has_post_renderer: bool,
    pub kube_version: Option<String>,
    pub timeout: Option<String>,
    pub(super) cluster_flags: Vec<String>,
    pub(super) token: Option<String>,
    /// What `helm template` needs to render the same chart.
    pub(super) chart_flags: Vec<String>,
    /// The command, and then the release's name and the chart.
    positional: Vec<String>,
    /// Every flag's name and value.
    given: Vec<(String, Option<String>)>,
}

impl HelmArgs {
    pub fn parse(arguments: &[OsString]) -> Self {
        let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
        // Helm 4's `--server-side` takes a value under `upgrade`, and is a switch elsewhere.
        let is_upgrade = words.iter().any(|word| word == "upgrade");
        let takes_value = |name: &str| {
            let name = &name.replace('_', "-");
            [CLUSTER_FLAGS, VALUES_FLAGS, CHART_FLAGS, TAKES_VALUE]
                .concat()
                .contains(&name.as_str())
                || is_upgrade && name == "server-side"
        };
        let mut parsed = Self::default();
        for argument in flags::split(words.iter().map(AsRef::as_ref), takes_value) {
            match argument {
                Argument::Positional(word) => parsed.positional.push(word.into()),
                Argument::Flag(name, value) => parsed.add(name, value),
                Argument::EndOfFlags => {}
            }
        }
        parsed
    }

    fn add(&mut self, name: &str, value: Option<&str>) {
        let dashes = if name.len() == 1 { "-" } else { "--" };
        let flag =
            format!("{dashes}{name}{}", value.map(|it| format!("={it}")).unwrap_or_default());
        if CLUSTER_FLAGS.contains(&name) || name == "kube-insecure-skip-tls-verify" {
            self.cluster_flags.push(flag);
        } else if [VALUES_FLAGS, CHART_FLAGS, CHART_SWITCHES].concat().contains(&name) {
            self.chart_flags.push(flag);
        }
        let value = value.map(str::to_owned);
        match name {
            "post-renderer" => self.has_post_renderer = true,
            "kube-version" => self.kube_version.clone_from(&value),
            "timeout" => self.timeout.clone_from(&value),
            "kube-token" => self.token.clone_from(&value),
            _ => {}
        }
        self.given.push((name.into(), value));
    }

    /// None if the flag is not given, and otherwise the value that it last came with.
    fn last(&self, flag: &str) -> Option<Option<&str>> {
        self.given.iter().rfind(|(name, _)| name == flag).map(|(_, value)| value.as_deref())
    }

    fn is_on(&self, flag: &str) -> bool {
        self.last(flag).is_some_and(is_on)
    }

    pub fn purpose(&self, is_helm3: bool) -> Purpose {
        let dry_run = self.last("dry-run");
        // Helm 3 reads the cluster in a dry run of either kind.
        let stays_local = !is_helm3 && matches!(dry_run, Some(None | Some("client" | "true")));
        match self.positional.first().map(String::as_str) {
            Some("install") if !stays_local => Purpose::Install,
            Some("upgrade") if !stays_local => Purpose::Upgrade,
            Some("template") if self.is_on("validate") || dry_run == Some(Some("server")) => {
                Purpose::Preview
            }
            _ => Purpose::Offline,
        }
    }

    /// `install` or `upgrade`, as against `template`.
    pub fn deploys(&self) -> bool {
        matches!(self.positional.first().map(String::as_str), Some("install" | "upgrade"))
    }

    pub fn rolls_back(&self) -> bool {
        self.is_on("atomic") || self.is_on("rollback-on-failure")
    }

    pub fn waits(&self) -> bool {
        self.rolls_back() || self.is_on("wait") && self.last("wait") != Some(Some("hookOnly"))
    }

    pub fn waits_for_jobs(&self) -> bool {
        self.is_on("wait-for-jobs")
    }

    pub fn has_output_dir(&self) -> bool {
        self.last("output-dir").is_some()
    }

    pub(super) fn asks_for_an_upgrade_render(&self) -> bool {
        self.is_on("is-upgrade")
    }

    /// The release's name, if it is stated, and the chart.
    pub(super) fn operands(&self) -> &[String] {
        self.positional.get(1..).unwrap_or_default()
    }

    pub fn release(&self) -> Option<&str> {
        if let [release, _chart] = self.operands() { Some(release) } else { None }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.given.iter().rfind(|(name, _)| name == "n" || name == "namespace")?.1.as_deref()
    }

    pub(super) fn stored_values(&self) -> StoredValues {
        let has_values = self.given.iter().any(|(name, _)| VALUES_FLAGS.contains(&name.as_str()));
        if self.is_on("reset-values") {
            StoredValues::None
        } else if self.is_on("reuse-values") {
            StoredValues::All
        } else if self.is_on("reset-then-reuse-values") || !has_values {
            StoredValues::Given
        } else {
            StoredValues::None
        }
    }

    /// The files that values are read from.
    pub(super) fn values_files(&self) -> impl Iterator<Item = &str> {
        self.given.iter().flat_map(|(name, value)| {
            let items = value.iter().flat_map(|list| list.split(','));
            items.filter_map(move |item| match name.as_str() {
                "f" | "values" => Some(item.trim()),
                "set-file" => Some(item.split_once('=')?.1),
                _ => None,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> HelmArgs {
        HelmArgs::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_value_is_never_taken_for_a_flag_or_the_command() {
        let args = parse(
            "-n install template r c --post-renderer-args --kube-version=1.9 --set --timeout=1s",
        );
        assert!(!args.deploys() && !args.has_post_renderer);
        assert_eq!((args.kube_version, args.timeout), (None, None));
    }

    #[test]
    fn keeps_how_to_reach_the_cluster() {
        let args = parse(
            "-v 0 --kube-context a upgrade -i r c -nb --kube-token t --timeout=9m --post-renderer=x",
        );
        assert!(args.deploys() && args.has_post_renderer);
        assert_eq!(args.cluster_flags, ["--kube-context=a", "-n=b"]);
        assert_eq!((args.token.as_deref(), args.timeout.as_deref()), (Some("t"), Some("9m")));
    }

    #[test]
    fn passes_on_only_known_flags() {
        let args = parse(
            "upgrade r c -if a.yaml --post-renderer x --output-dir o --dependency-update --devel --new=1",
        );
        assert_eq!(args.chart_flags, ["-f=a.yaml", "--devel"]);
        assert_eq!(args.release(), Some("r"));
    }

    #[test]
    fn the_cluster_is_asked_only_when_helm_asks_it() {
        for (line, helm3, helm4) in [
            ("template r c", Purpose::Offline, Purpose::Offline),
            ("template r c --validate", Purpose::Preview, Purpose::Preview),
            ("template r c --dry-run=server", Purpose::Preview, Purpose::Preview),
            ("upgrade r c --dry-run=client", Purpose::Upgrade, Purpose::Offline),
            ("install r c --dry-run", Purpose::Install, Purpose::Offline),
            ("upgrade r c --dry-run=none", Purpose::Upgrade, Purpose::Upgrade),
        ] {
            assert_eq!([true, false].map(|it| parse(line).purpose(it)), [helm3, helm4], "{line}");
        }
    }
}
