//! Which flags a variable or the settings file may stand for.

use clap::Arg;

pub const SECTIONS: [&str; 4] = ["render", "lint", "fix", "sweep"];
/// Which cluster sweep looks at, and whether it deletes there, is only ever said by a flag.
const SWEEP_SETTINGS: &[&str] = &[
    "keep", "older-than", "failed-older-than", "exclude-namespace", "selector", "only",
    "max-deletions", "timeout", "config", "max-input-size", "command-timeout", "debug",
];

/// The flags of `command` that a setting may stand for, with their names.
pub fn settable<'c>(
    cli: &'c clap::Command,
    command: &'c str,
) -> impl Iterator<Item = (&'c str, &'c Arg)> {
    let flags = cli.find_subcommand(command).into_iter().flat_map(clap::Command::get_arguments);
    let named = flags.filter_map(|arg| Some((arg.get_long()?, arg)));
    named.filter(move |(name, _)| {
        *name != "help" && (command != "sweep" || SWEEP_SETTINGS.contains(name))
    })
}
