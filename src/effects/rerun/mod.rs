//! Commands that must not run a second time: they destroy data, or fail on what the first run made.

mod signs;
mod statements;
mod table;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use super::program::{ENTRY_POINT, Program};
use super::shell::{Call, Command, Script, base_name, calls_by_line, is_shell};
use crate::manifest::equal_range;
use crate::yaml::DocumentSpan;
use signs::Signs;
use table::{Harm, REHEARSALS, ROWS, Row};

/// A program's name after one of these is what they install or look for.
const NAME_PROGRAMS: &[&str] = &[
    "apk", "apt", "apt-get", "chmod", "dnf", "ln", "ls", "microdnf", "pip", "type", "which", "yum",
];
/// These run the command that follows their own arguments, and so does any entry point's script.
const RUNNERS: &[&str] = &["chroot", "doas", "flock", "retry", "runuser", "setpriv", "ssh", "sudo"];

#[derive(Debug, Clone)]
pub struct RerunHazard<'a> {
    pub span: DocumentSpan<'a>,
    /// If not, it fails the second time.
    pub destroys_data: bool,
    /// Such as `redis-cli flushall`. Each word comes from our table, so none is a secret.
    pub command: Option<String>,
}

/// A call that does harm.
struct HarmfulCall {
    harm: Harm,
    command: Rc<Command>,
    known_words: Option<String>,
}

pub fn hazard<'a>(program: &Program<'_, 'a>) -> Option<RerunHazard<'a>> {
    let trace = &program.trace;
    let unfollowed = trace.unfollowed_scripts().iter().flat_map(calls_by_line);
    let guessed: Vec<_> = unfollowed.chain(trace.calls.iter().flat_map(handed_on)).collect();
    let calls = trace.calls.iter().chain(&guessed).filter(|call| call.is_planned);
    let harmful = calls.filter_map(|call| harm(call, program));
    let HarmfulCall { harm, command, known_words } =
        harmful.min_by_key(|found| found.harm).or_else(|| harm_in_words(program))?;
    let span = program.span_of(&command, command.program());
    Some(RerunHazard { span, destroys_data: harm != Harm::Fails, command: known_words })
}

/// In scripts that are over their budget, any word may be a program, and all others its arguments.
fn harm_in_words(program: &Program) -> Option<HarmfulCall> {
    let is_separator = |it: char| it.is_whitespace() || "\"$&'();<=>`|".contains(it);
    let scripts = program.trace.scripts.iter().filter(|_| program.trace.is_over_budget);
    let texts = Vec::from_iter(scripts.map(|script| &*script.text));
    let paths =
        texts.iter().flat_map(|text| text.split(is_separator)).filter(|it| it.contains('/'));
    let files: Vec<_> =
        BTreeSet::from_iter(paths).into_iter().filter_map(|it| program.env.file(it)).collect();
    let lines =
        texts.into_iter().chain(files.iter().map(|file| &*file.content)).flat_map(str::lines);
    let lines = lines.filter(|line| !line.trim_start().starts_with('#'));
    let text = Vec::from_iter(lines).join("\n").replace(['\'', '"', '`'], " ");
    let words = BTreeSet::from_iter(text.split(is_separator));
    let input = Some(text.replace("--", " ").into());
    let harmful = words.iter().filter(|word| rows_of(word).next().is_some()).filter_map(|name| {
        let words = [name].into_iter().chain(&words).map(|word| (*word).to_owned()).collect();
        let command = Command { words, input: input.clone(), ..Command::default() };
        let call = Call::new(command.into());
        let signs = Signs { call: &call, program };
        let rows = rows_of(name)
            .filter(|(_, _, verb, _)| verb.split_whitespace().all(|it| has(it, 0, &signs)));
        Some(HarmfulCall::of_row(rows.min_by_key(|row| row.0)?, 0, &signs))
    });
    let is_unchecked = |name: &str| text.lines().any(|it| it.contains(name) && !it.contains("||"));
    let counts =
        |found: &HarmfulCall| found.harm != Harm::Fails || is_unchecked(&found.command.words[0]);
    harmful.filter(counts).min_by_key(|found| found.harm)
}

/// The calls in a script that is handed to a shell elsewhere, as by `su -c` or `kubectl exec`.
fn handed_on(outer: &Call) -> Vec<Call> {
    let command = &outer.command;
    let is_script_flag = |it: &str| it.starts_with('-') && it.ends_with('c') && it.len() <= 5;
    let words = command.words.iter().map(String::as_str);
    let script = match command.program() {
        "ssh" => command.words.last().map(String::as_str),
        "runuser" | "su" => words.skip_while(|it| !is_script_flag(it)).nth(1),
        "kubectl" | "oc" => {
            let mut from_shell = words.skip_while(|it| !is_shell(base_name(it))).peekable();
            let input = from_shell.peek().and(command.input.as_deref());
            from_shell.skip_while(|it| !is_script_flag(it)).nth(1).or(input)
        }
        _ => None,
    };
    let Some(script) = script else { return Vec::new() };
    let mut calls = calls_by_line(&Script { text: script.into(), file: command.file.clone() });
    for call in &mut calls {
        call.is_planned &= outer.is_planned;
        call.is_unavoidable &= outer.is_unavoidable;
        call.is_fatal &= outer.is_fatal;
    }
    calls
}

fn harm(call: &Call, program: &Program) -> Option<HarmfulCall> {
    let is_unguarded = |harm: Harm| match harm {
        Harm::Destroys => true,
        Harm::Replaces => call.is_unavoidable,
        Harm::Fails => call.is_unavoidable && call.is_fatal,
    };
    let (command, signs) = (&call.command, Signs { call, program });
    let runs_no_tool = command.is_inert() || NAME_PROGRAMS.contains(&command.program());
    let words = if runs_no_tool { &[][..] } else { &command.words };
    let starts = (0..words.len()).flat_map(|at| rows_of(&words[at]).map(move |row| (at, row)));
    let fitting = starts.filter(|(at, row)| is_unguarded(row.0) && fits(row, *at, &signs));
    // Any program can do this, so it has no row.
    let rotation = signs.stores_new_key().then(|| HarmfulCall {
        harm: Harm::Replaces,
        command: command.clone(),
        known_words: None,
    });
    let found = fitting.map(|(start, row)| HarmfulCall::of_row(row, start, &signs));
    found.chain(rotation).min_by_key(|found| found.harm)
}

impl HarmfulCall {
    /// The program of the row is the call's word at `start`.
    fn of_row(&(harm, programs, verb, _): &Row, start: usize, signs: &Signs) -> Self {
        let command = signs.call.command.clone();
        let name = table_name(&command.words[start]);
        let program = programs.split('|').find(|known| *known == name);
        let spelling = |alternatives: &'static str| {
            let mut terms = alternatives.split('|').filter(|term| !term.starts_with('<'));
            terms.find(|term| has(term, start, signs))
        };
        let words = program.into_iter().chain(verb.split_whitespace().filter_map(spelling));
        Self { harm, command, known_words: Some(Vec::from_iter(words).join(" ")) }
    }
}

/// The program that a word names, as the table spells it.
fn table_name(word: &str) -> String {
    let name = base_name(word).trim_end_matches(ENTRY_POINT).trim_end_matches(".sh");
    if name.starts_with("mkfs.") { "mkfs".into() } else { name.to_ascii_lowercase() }
}

/// The rows of the program that a word may name.
fn rows_of(word: &str) -> impl Iterator<Item = &'static Row> {
    static BY_PROGRAM: LazyLock<Vec<(&str, &Row)>> = LazyLock::new(|| {
        let named = ROWS.iter().flat_map(|row| row.1.split('|').map(move |name| (name, row)));
        let mut named: Vec<_> = named.collect();
        named.sort_by_key(|(name, _)| *name);
        named
    });
    let name = table_name(word);
    equal_range(&BY_PROGRAM, |(known, _)| known.cmp(&name)).iter().map(|(_, row)| *row)
}

/// The program may be anywhere in the command, as in `bundle exec rake db:reset`. One that takes no
/// verb has to come first, or after `--` or a runner, since it could as well be an argument.
fn fits((_, _, verb, guard): &Row, start: usize, signs: &Signs) -> bool {
    let words = &signs.call.command.words;
    let is_first = RUNNERS.contains(&signs.call.command.program())
        || words[..start].last().is_none_or(|it| {
            it.ends_with(ENTRY_POINT)
                || it.trim_end_matches(".sh").ends_with("entrypoint")
                || it == "--"
        });
    let has = |alternatives| has(alternatives, start, signs);
    (is_first || !verb.is_empty())
        && verb.split_whitespace().all(has)
        && !has(guard)
        && !has(REHEARSALS)
}

/// Whether the call shows one of the alternatives after its word at `start`.
fn has(alternatives: &str, start: usize, signs: &Signs) -> bool {
    let is_spelt = |word: &str, term: &str| match term.strip_suffix('*') {
        Some(stem) => word.get(..stem.len()).is_some_and(|it| it.eq_ignore_ascii_case(stem)),
        None => {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            name.eq_ignore_ascii_case(term) && !matches!(value, "false" | "none")
        }
    };
    alternatives.split_terminator('|').any(|term| match signs::named(term) {
        Some(is_shown) => is_shown(signs),
        None => signs.call.command.words[start + 1..].iter().any(|it| is_spelt(it, term)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word that is no sign would be looked for in the command, and never be found.
    #[test]
    fn every_sign_in_the_table_exists() {
        let terms = ROWS.iter().flat_map(|(.., verb, guard)| [verb, guard]);
        let signs = terms.flat_map(|it| it.split([' ', '|'])).filter(|it| it.starts_with('<'));
        let is_unknown = |sign: &&str| signs::named(sign).is_none();
        assert_eq!(Vec::from_iter(signs.filter(is_unknown)), [""; 0]);
    }
}
