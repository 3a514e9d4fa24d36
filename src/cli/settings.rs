//! Fills in the flags that were not given: from `JOBSWEEP_*` variables, then from the settings file.
//!
//! A setting is turned into its flag and parsed as one, so the two can never disagree.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, ValueHint};

use super::args::{Cli, Command};
use super::settings_file::{Setting, SettingsFile};
use crate::host::helm::flag;
use crate::rules::Preferences;
use crate::text::wording;

const PREFIX: &str = "JOBSWEEP_";
pub const SECTIONS: [&str; 4] = ["render", "lint", "fix", "sweep"];
/// Which cluster sweep looks at, and whether it deletes there, is only ever said by a flag.
const SWEEP_SETTINGS: [&str; 6] =
    ["keep", "older-than", "timeout", "config", "max-input-size", "command-timeout"];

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

pub fn resolve(mut arguments: Vec<OsString>) -> Result<(Command, Preferences)> {
    let mut parser = Cli::command();
    let mut matches = parser.try_get_matches_from_mut(&arguments)?;
    let Some((command, given)) = matches.subcommand().filter(|(name, _)| SECTIONS.contains(name))
    else {
        return Ok((Cli::from_arg_matches(&matches)?.command, Preferences::default()));
    };
    let (command, given) = (command.to_owned(), given.clone());
    let is_hermetic = is_on(&given, "hermetic");
    if !is_hermetic {
        check_variable_names(&parser)?;
    }
    let from_variable = || variable("config").filter(|_| !is_hermetic).map(PathBuf::from);
    let file = match given.get_one::<PathBuf>("config").cloned().or_else(from_variable) {
        Some(path) => SettingsFile::read(&path, &parser)?,
        None if is_hermetic => SettingsFile::default(),
        None => SettingsFile::find(&parser)?,
    };

    let mut additions = Vec::new();
    for (name, arg) in settable(&parser, &command) {
        let in_variable = variable(name)
            .filter(|_| !is_hermetic)
            .map(|text| setting_in_variable(name, arg, &text));
        let is_given = given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        if let Some(setting) =
            in_variable.or_else(|| file.get(&command, name).cloned()).filter(|_| !is_given)
        {
            additions.push((as_flags(name, arg, &setting)?, setting.place));
        }
    }
    if !is_hermetic && additions.iter().any(|(flags, _)| flags == &["--hermetic"]) {
        arguments.insert(2, "--hermetic".into());
        return resolve(arguments);
    }
    // One at a time, so that an error is known to be this setting's.
    for (flags, place) in additions {
        arguments.splice(2..2, flags);
        matches = parser
            .try_get_matches_from_mut(&arguments)
            .map_err(|error| anyhow!("{place}: {}", cause(&error)))?;
    }
    Ok((Cli::from_arg_matches(&matches)?.command, file.preferences(&command)))
}

fn is_on(matches: &ArgMatches, id: &str) -> bool {
    matches.try_get_one::<bool>(id).is_ok_and(|value| value == Some(&true))
}

fn variable_name(flag: &str) -> String {
    format!("{PREFIX}{}", flag.to_uppercase().replace('-', "_"))
}

pub fn variable(flag: &str) -> Option<String> {
    let value = std::env::var_os(variable_name(flag)).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

/// Only a near miss is an error, since pipelines have variables of their own, such as
/// `JOBSWEEP_VERSION`, and those must not stop a deployment.
fn check_variable_names(cli: &clap::Command) -> Result<()> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| name.starts_with(PREFIX)) {
        let flags = SECTIONS.iter().flat_map(|command| settable(cli, command));
        let known: Vec<_> = flags.map(|(flag, _)| variable_name(flag)).collect();
        let tolerance = if name.len() > PREFIX.len() + 4 { 2 } else { 1 };
        if let Some((edits, _)) = wording::nearest(&name, known.iter().map(String::as_str))
            && (1..=tolerance).contains(&edits)
        {
            bail!(wording::unknown("variable", &name, known.iter().map(String::as_str)));
        }
    }
    Ok(())
}

fn setting_in_variable(name: &str, arg: &Arg, text: &str) -> Setting {
    // Helm splits `--set` itself, and a comma in braces belongs to a glob or to JSON.
    let is_list = matches!(arg.get_action(), ArgAction::Append) && name != "set";
    let mut depth = 0;
    let values = text.split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        is_list && depth == 0 && character == ','
    });
    Setting {
        values: values.map(|value| value.trim().into()).collect(),
        place: variable_name(name),
        folder: PathBuf::new(),
    }
}

fn as_flags(name: &str, arg: &Arg, setting: &Setting) -> Result<Vec<OsString>> {
    let Setting { values, place, folder } = setting;
    if values.len() != 1 && !matches!(arg.get_action(), ArgAction::Append) {
        bail!(
            "{place}: `{name}` takes one value here; a `lint:` section can hold a list for lint alone"
        );
    }
    if let ArgAction::SetTrue = arg.get_action() {
        return match values[0].to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(vec![format!("--{name}").into()]),
            "false" | "no" | "off" | "0" => Ok(Vec::new()),
            other => bail!("{place}: `{name}` is true or false, not `{other}`"),
        };
    }
    let is_path = |value: &str| {
        arg.get_value_hint() == ValueHint::AnyPath && value != "-" && !value.contains("://")
    };
    Ok(values
        .iter()
        .map(
            |value| if is_path(value) { flag(name, folder.join(value)) } else { flag(name, value) },
        )
        .collect())
}

/// What clap says of a value, without its advice on the command line.
fn cause(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    lines.flat_map(str::split_whitespace).skip(1).collect::<Vec<_>>().join(" ")
}
