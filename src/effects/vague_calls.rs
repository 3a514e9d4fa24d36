//! For `kubectl get jobs | grep …` and `kubectl wait job/$1`, the rest of the container says which
//! Jobs are meant. If it does not, any Job may be.

use std::collections::BTreeSet;

use super::{Reader, is_unknown};
use crate::effects::kubectl::Call;
use crate::effects::mention::tokens;
use crate::effects::selection::{Selection, Which};
use crate::effects::shell::{Command, UNKNOWN};
use crate::yaml::DocumentSpan;

const FILTERS: &[&str] = &["awk", "egrep", "fgrep", "grep", "jq", "sed"];
/// Only a Job's Pods come to an end, so a script with these words looks for those.
const ENDINGS: &[&str] = &["Completed", "Succeeded"];

/// What a container's vague calls have in common.
pub struct VagueCalls<'a> {
    span: DocumentSpan<'a>,
    namespace: Option<String>,
    are_about_jobs: bool,
    /// One of them needs an object whose name we cannot see.
    are_blind: bool,
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn note_vague_call(
        &mut self,
        call: &Call,
        Selection { resource, namespace, .. }: Selection,
        span: DocumentSpan<'a>,
        is_blind: bool,
    ) {
        let lists_pods = matches!(resource.as_str(), "pods" | "all") && !is_blind;
        if resource != "jobs" && !lists_pods && !is_unknown(&resource) {
            return;
        }
        let first = || VagueCalls {
            span,
            namespace: namespace.clone(),
            are_about_jobs: false,
            are_blind: false,
        };
        let calls = self.vague_calls.get_or_insert_with(first);
        calls.namespace.take_if(|known| Some(&*known) != namespace.as_ref());
        if resource == "jobs" && !calls.are_about_jobs {
            (calls.span, calls.are_about_jobs) = (span, true);
        }
        calls.are_blind |= is_blind && !call.deletes();
    }

    pub(super) fn resolve_vague_calls(&mut self) {
        let Some(calls) = self.vague_calls.take() else { return };
        let program = self.program;
        let steps =
            program.steps.iter().filter(|step| step.command.is_piped || !step.only_prints());
        // What `grep -v` names is what it does not look for.
        let commands = steps
            .map(|step| &step.command)
            .filter(|command| !command.words.iter().any(|word| word == "-v"));
        let words =
            commands.clone().flat_map(|command| command.words.iter().chain(&command.assignments));
        let variables = program.variables.iter().map(|variable| &*variable.content);
        // A Pod's name is its Job's, a dash and a suffix.
        let texts = words.clone().map(String::as_str).chain(variables);
        let named: BTreeSet<_> = texts
            .flat_map(tokens)
            .map(|(_, token)| token.trim_end_matches('-'))
            .filter(|name| self.index.is_job_name(name) && *name != self.workload.name)
            .collect();
        named.iter().for_each(|name| self.need_named(name, calls.span, false));

        let seeks_ending = || words.clone().any(|word| ENDINGS.iter().any(|it| word.contains(it)));
        if !named.is_empty() || !calls.are_about_jobs && !seeks_ending() {
            return;
        }
        let is_filtered = commands.clone().any(|command| command.program().ends_with("grep"));
        let mut fragments: BTreeSet<_> = commands.flat_map(sought_fragments).collect();
        if fragments.is_empty() && calls.are_about_jobs && (calls.are_blind || is_filtered) {
            fragments.insert("");
        }
        for fragment in fragments {
            let which = Which::Named(format!("{UNKNOWN}{fragment}{UNKNOWN}"));
            let namespace = calls.namespace.clone();
            self.need(Selection { resource: "jobs".into(), which, namespace }, calls.span, false);
        }
    }
}

/// The parts of a filter's pattern that could be part of a Job's name.
fn sought_fragments(command: &Command) -> impl Iterator<Item = &str> {
    const SYNTAX: &[&str] =
        &["contains", "items", "print", "select", "startswith", "status", "test"];
    let operands = command.arguments().iter().filter(|word| !word.starts_with('-'));
    let pattern = operands.take(FILTERS.contains(&command.program()).into());
    let could_be_in_name = |fragment: &&str| {
        fragment.len() > 2
            && fragment.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
            && !SYNTAX.contains(fragment)
    };
    pattern
        .flat_map(|word| tokens(word))
        .map(|(_, token)| token.trim_end_matches('-'))
        .filter(could_be_in_name)
}
