//! Looks calls up in the [`table`] of what known programs do.

mod find;
mod invocation;
mod pattern;
mod signs;
mod statements;
mod table;
mod tar;

use std::borrow::Cow;

pub use signs::stores_new_key;
pub use table::{Behaviour, always};

use super::program::{ENTRY_POINT, Program};
use super::shell::{Call, Command, base_name};
use invocation::Invocation;
use signs::Signs;
use table::{ProgramRow, rows_of};

/// With one of these, any program only says what it would do.
const REHEARSALS: [&str; 3] = ["--help", "--dry-run", "--dryrun"];

/// A call that a row of the table describes.
pub struct KnownCall<'c> {
    row: &'static ProgramRow,
    pub invocation: Invocation<'c>,
}

impl KnownCall<'_> {
    pub fn behaviour(&self) -> Behaviour {
        self.row.behaviour
    }

    /// Such as `redis-cli flushall`. Each word comes from the table, so none is a secret.
    pub fn spelling(&self) -> String {
        let Invocation { program, arguments, .. } = self.invocation;
        let terms = pattern::required_terms(self.row.pattern);
        let words = terms.filter_map(|term| pattern::alternative_among(term, arguments));
        Vec::from_iter([program].into_iter().chain(words)).join(" ")
    }
}

pub fn does(call: &Call, program: &Program, behaviour: Behaviour) -> bool {
    !recognise(call, program, |known| known == behaviour).is_empty()
}

/// The rows with a `wanted` behaviour that describe the call.
///
/// Any word may name the program, as in `bundle exec rake db:reset`. Where a row asks for nothing
/// but that name, which could as well be an argument, it has to stand where a command starts.
pub fn recognise<'c>(
    call: &'c Call,
    program: &Program,
    wanted: impl Fn(Behaviour) -> bool,
) -> Vec<KnownCall<'c>> {
    let (command, mut found) = (&*call.command, Vec::new());
    for at in places_of_programs(command) {
        let is_candidate = |(_, row): &&(_, &ProgramRow)| {
            wanted(row.behaviour)
                && (pattern::required_terms(row.pattern).next().is_some()
                    || starts_a_command(command, at))
        };
        let rows = rows_of(&table_name(&command.words[at])).iter();
        let mut candidates = rows.filter(is_candidate).peekable();
        let Some(&&(name, _)) = candidates.peek() else { continue };
        let invocation = Invocation::parse(name, &command.words[at + 1..]);
        if is_rehearsal(&invocation) {
            continue;
        }
        let signs = Signs { call, program, arguments: invocation.arguments };
        for (_, row) in candidates {
            if pattern::matches(row.pattern, &invocation, |sign| signs.shows(sign)) {
                found.push(KnownCall { row, invocation: invocation.clone() });
            }
        }
    }
    found
}

/// The last resort, for a `call` that is only a script's words in no order. Any of them may be a
/// program, and all the others its arguments.
pub fn recognise_in_any_order<'c>(
    call: &'c Call,
    program: &Program,
    wanted: impl Fn(Behaviour) -> bool,
) -> Vec<KnownCall<'c>> {
    let words = &call.command.words;
    let signs = Signs { call, program, arguments: words };
    let is_met = |term: &str| {
        pattern::alternative_among(term, words).is_some()
            || term.split('|').any(|sign| signs.shows(sign))
    };
    let rows = words.iter().flat_map(|word| rows_of(&table_name(word)));
    rows.filter(|(_, row)| {
        wanted(row.behaviour) && pattern::required_terms(row.pattern).all(is_met)
    })
    .map(|&(name, row)| KnownCall { row, invocation: Invocation::parse(name, words) })
    .collect()
}

/// The program that a word names, as the table spells it.
pub fn table_name(word: &str) -> Cow<'_, str> {
    let name = base_name(word);
    let name = name.strip_suffix(ENTRY_POINT).or(name.strip_suffix(".sh")).unwrap_or(name);
    if name.starts_with("mkfs.") {
        "mkfs".into()
    } else if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}

/// The words of the command that may name a program.
fn places_of_programs(command: &Command) -> impl Iterator<Item = usize> {
    let words = &command.words;
    let count = if command.is_inert() {
        0
    } else if always(command.program(), Behaviour::RunsNothing) {
        1
    } else {
        words.len()
    };
    let is_data = |at: usize| {
        at > 0 && (invocation::takes_a_value(&words[at - 1]) || words[at].starts_with('-'))
    };
    (0..count).filter(move |&at| !is_data(at))
}

fn starts_a_command(command: &Command, at: usize) -> bool {
    let hands_over = |word: &String| {
        word == "--"
            || word.ends_with(ENTRY_POINT)
            || word.trim_end_matches(".sh").ends_with("entrypoint")
    };
    command.words[..at].last().is_none_or(hands_over)
        || always(command.program(), Behaviour::RunsCommand)
}

fn is_rehearsal(call: &Invocation) -> bool {
    REHEARSALS.iter().any(|flag| pattern::surely_has(call, flag))
        || matches!(call.arguments, [only] if only == "--version" || only == "-V")
}

#[cfg(test)]
mod tests;
