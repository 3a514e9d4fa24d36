//! Commands that must not run a second time: they destroy data, or fail on what the first run made.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::known::{self, Behaviour, KnownCall};
use super::program::Program;
use super::shell::{Call, Command, Script, base_name, calls_by_line, is_shell, shell_of_su};
use crate::yaml::DocumentSpan;

#[derive(Debug, Clone)]
pub struct RerunHazard<'a> {
    pub span: DocumentSpan<'a>,
    /// If not, it fails the second time.
    pub destroys_data: bool,
    /// Such as `redis-cli flushall`. Each word comes from our table, so none is a secret.
    pub command: Option<String>,
}

/// The worst that a second run would do.
pub fn hazard<'a>(program: &Program<'_, 'a>) -> Option<RerunHazard<'a>> {
    let trace = &program.trace;
    let unfollowed = trace.unfollowed_scripts().iter().flat_map(calls_by_line);
    let mut guessed: Vec<_> = unfollowed.chain(trace.calls.iter().flat_map(handed_on)).collect();
    // As in `ssh db "su postgres -c …"`.
    let handed_on_again: Vec<_> = guessed.iter().flat_map(handed_on).collect();
    guessed.extend(handed_on_again);
    let mut harms = Vec::new();
    for call in trace.calls.iter().chain(&guessed).filter(|call| call.is_planned) {
        for known in known::recognise(call, program, |behaviour| does_harm(behaviour, call)) {
            harms.push((known.behaviour(), call, Some(known.spelling())));
        }
        if known::stores_new_key(call, program) {
            harms.push((Behaviour::Replaces, call, None));
        }
    }
    let Some((harm, call, command)) = harms.into_iter().min_by_key(|(harm, ..)| *harm) else {
        return hazard_in_words(program);
    };
    let span = program.span_of(&call.command, call.command.program());
    Some(RerunHazard { span, destroys_data: harm != Behaviour::Fails, command })
}

fn does_harm(behaviour: Behaviour, call: &Call) -> bool {
    match behaviour {
        Behaviour::Destroys => true,
        Behaviour::Replaces => call.is_unavoidable,
        Behaviour::Fails => call.is_unavoidable && call.is_fatal,
        _ => false,
    }
}

/// The last resort, for scripts that are over their budget: only their words count, in any order.
fn hazard_in_words<'a>(program: &Program<'_, 'a>) -> Option<RerunHazard<'a>> {
    if !program.trace.is_over_budget {
        return None;
    }
    let text = text_of_scripts(program);
    let words = BTreeSet::from_iter(text.split(is_separator)).into_iter().map(Into::into).collect();
    // To a database, a flag would start a comment.
    let input = Some(text.replace("--", " ").into());
    let command = Command { words, input, ..Command::default() };
    let mut call = Call::new(command.into());
    (call.is_unavoidable, call.is_fatal) = (true, true);
    let is_unguarded = |known: &KnownCall| {
        let mut lines = text.lines().filter(|line| line.contains(known.invocation.program));
        known.behaviour() != Behaviour::Fails || lines.any(|line| !line.contains("||"))
    };
    let harms = known::recognise_in_any_order(&call, program, |found| does_harm(found, &call));
    let worst = harms.into_iter().filter(is_unguarded).min_by_key(KnownCall::behaviour)?;
    Some(RerunHazard {
        span: program.span_of(&call.command, worst.invocation.program),
        destroys_data: worst.behaviour() != Behaviour::Fails,
        command: Some(worst.spelling()),
    })
}

/// The scripts and the mounted files that they name, without comments or quotes.
fn text_of_scripts(program: &Program) -> String {
    let scripts = program.trace.scripts.iter().map(|script| &*script.text);
    let words = scripts.clone().flat_map(|text| text.split(is_separator));
    let paths = BTreeSet::from_iter(words.filter(|word| word.contains('/')));
    let files: Vec<_> = paths.into_iter().filter_map(|path| program.env.file(path)).collect();
    let lines = scripts.chain(files.iter().map(|file| &*file.content)).flat_map(str::lines);
    let code = lines.filter(|line| !line.trim_start().starts_with('#'));
    Vec::from_iter(code).join("\n").replace(['\'', '"', '`'], " ")
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"$&'();<=>`|".contains(character)
}

/// The calls in a script that is handed to a shell elsewhere, as by `ssh` or `kubectl exec`.
fn handed_on(outer: &Call) -> Vec<Call> {
    let command = &outer.command;
    let of_su = || (0..command.words.len()).find_map(|at| shell_of_su(&command.words[at..]));
    let from_shell = |words: &[String]| script_of_shell(words, command.input.as_deref());
    let script = match command.program() {
        "ssh" => command.words.last().map(|script| script.as_str().into()),
        "kubectl" | "oc" | "runuser" | "su" | "sudo" => {
            of_su().and_then(|shell| from_shell(&shell)).or_else(|| from_shell(&command.words))
        }
        _ => None,
    };
    let Some(text) = script else { return Vec::new() };
    let mut calls = calls_by_line(&Script { text, file: command.file.clone() });
    for call in &mut calls {
        call.is_planned &= outer.is_planned;
        call.is_unavoidable &= outer.is_unavoidable;
        call.is_fatal &= outer.is_fatal;
    }
    calls
}

/// What the first shell among the words is given to run: its `-c`, or else the `input`.
fn script_of_shell(words: &[String], input: Option<&str>) -> Option<Rc<str>> {
    let is_script_flag =
        |word: &str| word.starts_with('-') && word.ends_with('c') && word.len() <= 5;
    let start = words.iter().position(|word| is_shell(base_name(word)))?;
    let script = words[start..].iter().skip_while(|word| !is_script_flag(word)).nth(1);
    script.map(String::as_str).or(input).map(Into::into)
}
