//! Fills in the flags that were not given: from `JOBSWEEP_*` variables, then from the settings file.
//!
//! A setting is turned into its flag and parsed as one, so the two can never disagree.

pub mod file;
mod idle;
pub mod keys;
mod setting;
mod sources;

use std::ffi::OsString;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches};

pub use sources::variable;

use super::args::{Cli, CliCommand};
use crate::chart::{Chart, UserValues};
use crate::host::terminal;
use crate::rules::Preferences;
use file::ChartSettings;
use idle::GivenFlags;
use keys::SECTIONS;
use setting::Setting;
use sources::{SettingSources, Typed};

/// The place of a command's first flag, after the program and the command's name.
const FIRST_FLAG: usize = 2;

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

/// The typed flags say which command runs and where its settings are. Those settings then join the
/// command line as flags.
pub fn resolve(arguments: &[OsString]) -> Result<(CliCommand, Settings)> {
    let mut cli = Cli::command();
    let parsed = cli.try_get_matches_from_mut(arguments)?;
    let Some((command, matches)) = parsed.subcommand().filter(|(name, _)| SECTIONS.contains(name))
    else {
        return Ok((Cli::from_arg_matches(&parsed)?.command, Settings::default()));
    };
    let definition = cli.find_subcommand(command).context("the command is unknown")?;
    let sources = SettingSources::open(Typed { command: definition, matches })?;
    let settings: Vec<_> = sources.settings().collect();
    let whole = if settings.is_empty() { &parsed } else { &parse_with(&settings, arguments)? };

    let mut resolved = Cli::from_arg_matches(whole)?.command;
    keep_file_from_widening_sweep(&mut resolved, &settings);
    let given = GivenFlags::of(matches);
    // An idle flag is one that has no effect beside the others.
    given.warn_of_idle(&resolved);
    let preferences = sources.file.preferences(command, sources.is_post_rendered);
    Ok((resolved, Settings { preferences, given, charts: sources.file.charts }))
}

/// If the command line is then refused, the error names the setting that is to blame.
fn parse_with(settings: &[(&Arg, Setting)], arguments: &[OsString]) -> Result<ArgMatches> {
    let parse = |settings: &[(&Arg, Setting)]| {
        let mut arguments = arguments.to_vec();
        for (arg, setting) in settings {
            arguments.splice(FIRST_FLAG..FIRST_FLAG, setting.as_flags(arg)?);
        }
        anyhow::Ok(Cli::command().try_get_matches_from(arguments))
    };
    let refusal = match parse(settings)? {
        Ok(matches) => return Ok(matches),
        Err(refusal) => refusal,
    };
    for (last, (_, setting)) in settings.iter().enumerate() {
        parse(&settings[..=last])?
            .map_err(|error| anyhow!("{}: {}", setting.place, cause(&error)))?;
    }
    Err(refusal.into())
}

fn keep_file_from_widening_sweep(command: &mut CliCommand, settings: &[(&Arg, Setting)]) {
    let CliCommand::Sweep(args) = command else { return };
    for (arg, setting) in settings.iter().filter(|(_, setting)| setting.is_from_file()) {
        if let Some(limit) = arg.get_long().and_then(|flag| args.forbid_widening_by(flag)) {
            terminal::say(&format!("jobsweep: warning: {}: {limit}", setting.place));
        }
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
