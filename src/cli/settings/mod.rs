//! Fills in the flags that were not given: from `JOBSWEEP_*` variables, then from the settings file.
//!
//! A setting is turned into its flag and parsed as one, so the two can never disagree.

pub mod file;
mod idle;
pub mod keys;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, ValueHint};

use super::args::{Cli, Command};
use crate::chart::{Chart, UserValues};
use crate::host::helm::flag;
use crate::host::terminal;
use crate::rules::Preferences;
use crate::text::wording;
use file::{ChartSettings, Setting, SettingsFile};
use idle::GivenFlags;
use keys::{SECTIONS, settable};

const PREFIX: &str = "JOBSWEEP_";
/// These names are too short and common for a near miss of them to be a typing mistake.
const COMMON_WORDS: [&str; 7] = ["as", "debug", "dir", "helm", "only", "rerun", "rule"];

/// What the settings file holds beside flags, and which flags the user typed.
#[derive(Default)]
pub struct Settings {
    pub preferences: Preferences,
    pub given: GivenFlags,
    charts: Vec<ChartSettings>,
}

impl Settings {
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.charts.iter().filter_map(ChartSettings::warning)
    }

    pub fn values_for(&self, chart: &Chart, common: &UserValues) -> UserValues {
        let mut values = common.clone();
        self.charts.iter().rev().for_each(|settings| settings.apply(&chart.path, &mut values));
        values
    }
}

pub fn resolve(mut arguments: Vec<OsString>) -> Result<(Command, Settings)> {
    let mut parser = Cli::command();
    let mut matches = parser.try_get_matches_from_mut(&arguments)?;
    let Some((command, given)) = matches.subcommand().filter(|(name, _)| SECTIONS.contains(name))
    else {
        return Ok((Cli::from_arg_matches(&matches)?.command, Settings::default()));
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

    let is_set = |name: &str| {
        variable(name)
            .filter(|_| !is_hermetic)
            .or_else(|| file.get(&command, name, false)?.values.first().cloned())
    };
    let is_post_rendered = is_on(&given, "post_rendered")
        || is_set("post-rendered").is_some_and(|it| truth(&it) == Some(true));
    let (mut additions, mut from_file) = (Vec::new(), Vec::new());
    for (name, arg) in settable(&parser, &command) {
        let in_variable = variable(name)
            .filter(|_| !is_hermetic)
            .map(|text| setting_in_variable(name, arg, &text));
        let is_given = given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let has_variable = in_variable.is_some();
        if let Some(setting) = in_variable
            .or_else(|| file.get(&command, name, is_post_rendered).cloned())
            .filter(|_| !is_given)
        {
            from_file.extend((!has_variable).then(|| (name.to_owned(), setting.place.clone())));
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
    let preferences = file.preferences(&command, is_post_rendered);
    let (mut command, given) = (Cli::from_arg_matches(&matches)?.command, GivenFlags::of(&given));
    if let Command::Sweep(args) = &mut command {
        for (flag, place) in from_file {
            if let Some(limit) = args.forbid_widening_by(&flag) {
                terminal::say(&format!("jobsweep: warning: {place}: {limit}"));
            }
        }
    }
    given.warn_of_idle(&command);
    Ok((command, Settings { preferences, given, charts: file.charts }))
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
        let flags = SECTIONS
            .iter()
            .flat_map(|command| settable(cli, command))
            .filter(|(flag, _)| !COMMON_WORDS.contains(flag));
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
    let is_list = matches!(arg.get_action(), ArgAction::Append) && !name.starts_with("set");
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
        return match truth(&values[0]) {
            Some(is_on) => Ok(Vec::from_iter(is_on.then(|| format!("--{name}").into()))),
            None => bail!("{place}: `{name}` is true or false, not `{}`", values[0]),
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

fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// What clap says of a value, without its advice on the command line.
fn cause(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    lines.flat_map(str::split_whitespace).skip(1).collect::<Vec<_>>().join(" ")
}
