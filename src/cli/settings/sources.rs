//! Where a command looks for a flag that was not typed: its variable, and then the settings file.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};

use super::file::SettingsFile;
use super::keys::{TOP, settable, settable_in};
use super::setting::{Setting, truth};
use crate::host;
use crate::text::wording;

const PREFIX: &str = "JOBSWEEP_";
/// These names are too short and common for a near miss of them to be a typing mistake.
const COMMON_WORDS: [&str; 7] = ["as", "debug", "dir", "helm", "only", "rerun", "rule"];

/// The command line as the user typed it.
#[derive(Clone, Copy)]
pub struct Typed<'t> {
    pub command: &'t clap::Command,
    pub matches: &'t ArgMatches,
}

impl Typed<'_> {
    fn has_switch(self, id: &str) -> bool {
        self.matches.try_get_one::<bool>(id).is_ok_and(|value| value == Some(&true))
    }

    fn has(self, arg: &Arg) -> bool {
        self.matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
    }

    fn config(self) -> Option<PathBuf> {
        self.matches.get_one::<PathBuf>("config").cloned()
    }
}

pub struct SettingSources<'t> {
    typed: Typed<'t>,
    reads_variables: bool,
    /// The setting that made the run hermetic. It outlasts its own source, which it shuts out.
    hermetic_setting: Option<(&'t Arg, Setting)>,
    pub file: SettingsFile,
    /// The command judges render's output, and so reads the file's `render:` section too.
    pub is_post_rendered: bool,
}

impl<'t> SettingSources<'t> {
    pub fn open(typed: Typed<'t>) -> Result<Self> {
        if typed.has_switch("hermetic") {
            return Self::hermetic(typed);
        }
        let all = Self::all(typed)?;
        match all.switching_on("hermetic") {
            Some(setting) => Ok(Self { hermetic_setting: Some(setting), ..Self::hermetic(typed)? }),
            None => Ok(all),
        }
    }

    /// The variables, and the file that is named or else found.
    fn all(typed: Typed<'t>) -> Result<Self> {
        check_variable_names()?;
        let file = match typed.config().or_else(|| variable("config").map(PathBuf::from)) {
            Some(path) => SettingsFile::read(&path)?,
            None => SettingsFile::find()?,
        };
        Ok(Self::new(typed, true, file))
    }

    /// Only the file that `--config` names.
    fn hermetic(typed: Typed<'t>) -> Result<Self> {
        let file = typed.config().map(|path| SettingsFile::read(&path));
        Ok(Self::new(typed, false, file.transpose()?.unwrap_or_default()))
    }

    fn new(typed: Typed<'t>, reads_variables: bool, file: SettingsFile) -> Self {
        let mut sources =
            Self { typed, reads_variables, hermetic_setting: None, file, is_post_rendered: false };
        sources.is_post_rendered =
            typed.has_switch("post_rendered") || sources.switching_on("post-rendered").is_some();
        sources
    }

    /// The setting that turns this switch on, if there is one.
    fn switching_on(&self, flag: &str) -> Option<(&'t Arg, Setting)> {
        let (arg, setting) = self.settings().find(|(arg, _)| arg.get_long() == Some(flag))?;
        truth(setting.values.first()?)?.then_some((arg, setting))
    }

    /// Each flag of the command that was not typed and has a setting.
    pub fn settings(&self) -> impl Iterator<Item = (&'t Arg, Setting)> {
        let command = self.typed.command.get_name();
        let untyped = settable(self.typed.command).filter(|(_, arg)| !self.typed.has(arg));
        let settings = untyped.filter_map(move |(flag, arg)| {
            let setting = match variable(flag).filter(|_| self.reads_variables) {
                Some(text) => setting_in_variable(flag, arg, &text),
                None => self.file.get(command, flag, self.is_post_rendered)?.clone(),
            };
            Some((arg, setting))
        });
        settings.chain(self.hermetic_setting.clone())
    }
}

fn variable_name(flag: &str) -> String {
    format!("{PREFIX}{}", flag.to_uppercase().replace('-', "_"))
}

pub fn variable(flag: &str) -> Option<String> {
    let value = host::variable(&variable_name(flag))?;
    Some(value.to_string_lossy().into_owned())
}

/// Only a near miss is an error, since pipelines have variables of their own, such as
/// `JOBSWEEP_VERSION`, and those must not stop a deployment.
fn check_variable_names() -> Result<()> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| name.starts_with(PREFIX)) {
        let flags = settable_in(TOP).filter(|(flag, _)| !COMMON_WORDS.contains(flag));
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
        folder: None,
    }
}
