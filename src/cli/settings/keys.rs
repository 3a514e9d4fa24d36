//! The keys of the settings file, and which flags they and the variables may stand for.

use clap::Arg;

use crate::cli::args::Cli;

pub const SECTIONS: [&str; 6] = ["render", "lint", "timeline", "snapshot", "fix", "sweep"];
/// The keys outside any section are filed under this one.
pub const TOP: &str = "";
/// The flags that an entry of `charts` may set.
pub const CHART_KEYS: [&str; 4] = ["values", "set", "set-string", "api-versions"];
pub const IGNORE_KEYS: [&str; 4] = ["rule", "kind", "name", "file"];
pub const LEVELS: [&str; 4] = ["error", "warning", "note", "off"];
/// These flags take `KEY=VALUE`, which the file may also write as a mapping.
pub const PAIR_KEYS: [&str; 3] = ["set", "set-string", "cleanup-node-selector"];
/// This flag also takes JSON, which the file may write as YAML.
pub const OBJECT_KEY: &str = "cleanup-toleration";
/// Where sweep looks, whether it deletes there and what may run again is only ever said by a flag.
const SWEEP_SETTINGS: &[&str] = &[
    "keep", "older-than", "failed-older-than", "exclude-namespace", "selector", "only",
    "max-deletions", "timeout", "config", "max-input-size", "command-timeout", "debug",
];

/// The flags of `command` that a setting may stand for, with their names.
pub fn settable(command: &clap::Command) -> impl Iterator<Item = (&str, &Arg)> {
    let named = command.get_arguments().filter_map(|arg| Some((arg.get_long()?, arg)));
    named.filter(|(name, _)| match (command.get_name(), *name) {
        // A report's settings are meant for findings, and a test that updates itself cannot fail.
        (_, "help") | ("timeline", "format" | "report") | ("snapshot", "update") => false,
        ("sweep", _) => SWEEP_SETTINGS.contains(name),
        _ => true,
    })
}

/// The settable flags of a section's command. At the top, a name comes once for each command.
pub fn settable_in(section: &str) -> impl Iterator<Item = (&'static str, &'static Arg)> {
    let names = SECTIONS.into_iter().filter(move |name| section == TOP || *name == section);
    names.filter_map(|name| Cli::with_all_flags().find_subcommand(name)).flat_map(settable)
}

/// The flags that `section` of the file may set. A file cannot name another file.
pub fn flags_in(section: &str) -> impl Iterator<Item = (&'static str, &'static Arg)> {
    settable_in(section).filter(|(name, _)| *name != "config")
}
