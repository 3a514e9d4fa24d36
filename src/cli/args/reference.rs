//! Keeps the table of flags in `docs/reference.md` equal to `--help`.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use clap::{Arg, Command};
use regex::Regex;

use super::Cli;

const HEADINGS: &str = "| Flag | Commands | Meaning |\n|---|---|---|\n";

/// Commands share a row where they give a flag the same meaning.
fn table() -> String {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for (name, command) in commands(Cli::with_all_flags()) {
        let is_listed = |arg: &&Arg| !arg.is_positional() && arg.get_id() != "help";
        for arg in command.get_arguments().filter(is_listed) {
            let row = (arg.get_long(), spelling(arg), meaning(arg));
            rows.entry(row).or_default().push(name.clone());
        }
    }
    let row = |((_, flag, meaning), commands): (_, Vec<_>)| {
        format!("| {flag} | {} | {meaning} |\n", commands.join(", "))
    };
    HEADINGS.to_owned() + &String::from_iter(rows.into_iter().map(row))
}

fn commands(cli: &Command) -> Vec<(String, &Command)> {
    let mut all = Vec::new();
    for command in cli.get_subcommands() {
        all.push((command.get_name().into(), command));
        all.extend(
            commands(command).into_iter().map(|(name, inner)| (format!("{command} {name}"), inner)),
        );
    }
    all
}

fn spelling(arg: &Arg) -> String {
    let value = match arg.get_value_names() {
        _ if !arg.get_action().takes_values() => String::new(),
        Some([name]) if arg.is_require_equals_set() => format!("[={name}]"),
        names => format!(" {}", names.unwrap()[0]),
    };
    let short = arg.get_short().map(|letter| format!(", `-{letter}`"));
    format!("`--{}{value}`{}", arg.get_long().unwrap(), short.unwrap_or_default())
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_help().unwrap().to_string();
    let help = Regex::new(r" (--[a-z-]+)").unwrap().replace_all(&help, " `$1`");
    let mut meaning = match help.split_once(" [default: ") {
        Some((help, default)) => format!("{help}. Default: {}.", default.trim_end_matches(']')),
        None => format!("{help}."),
    };
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
        if !values.is_empty() {
            meaning += &format!(" One of {}.", values.join(", "));
        }
        if let [default] = arg.get_default_values() {
            meaning += &format!(" Default: `{}`.", default.display());
        }
    }
    meaning
}

#[test]
fn the_table_of_flags_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference.md");
    let page = fs::read_to_string(&path).unwrap();
    let start = page.find(HEADINGS).unwrap();
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    let current = [&page[..start], &table(), &page[end..]].concat();
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "run `UPDATE_DOCS=1 cargo test --lib table_of_flags`");
}
