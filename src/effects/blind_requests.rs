//! Requests for a Job or a Pod whose name or selector we cannot see, as in `kubectl wait job/$(…)`.
//!
//! They are taken to mean the Jobs that the container names elsewhere. If nothing explains them,
//! they may mean any Job.

use std::collections::BTreeSet;

use super::filters::is_inverted_grep;
use super::requests::Asked;
use super::selection::{Selection, Which};
use super::shell::{Command, Output, UNKNOWN, is_unknown};
use super::words::tokens;
use super::{ContainerReader, Need, api, mention};
use crate::manifest::Selector;
use crate::yaml::DocumentSpan;

pub struct BlindRequest<'a> {
    selection: Selection,
    span: DocumentSpan<'a>,
    only_deletes: bool,
}

impl BlindRequest<'_> {
    fn is_for_job(&self) -> bool {
        self.selection.resource == "jobs"
    }
}

impl<'a> ContainerReader<'_, 'a> {
    pub(super) fn note_blind_request(&mut self, asked: Asked<'_, 'a>) {
        let Asked { request, mut selection, span, .. } = asked;
        // Of the built-in kinds, only a Job has this condition.
        let awaits_job =
            request.awaits("condition=complete") && !request.awaits("condition=completed");
        if awaits_job && request.operands.len() == 1 && is_unknown(&selection.resource) {
            selection.resource = "jobs".into();
        }
        if matches!(&*selection.resource, "jobs" | "pods") || is_unknown(&selection.resource) {
            let only_deletes = request.verb == "delete";
            self.blind.push(BlindRequest { selection, span, only_deletes });
        } else {
            self.effects.checked.push(selection);
        }
    }

    /// Comes after all other requests, since those may explain these.
    pub(super) fn resolve_blind_requests(&mut self) {
        let requests = std::mem::take(&mut self.blind);
        let Some(first) = requests.iter().find(|request| request.is_for_job()).or(requests.first())
        else {
            return;
        };
        let mut wanted: Vec<_> = self.jobs_in_texts().into_iter().map(Which::Named).collect();
        let is_asked_for =
            |which: &Which| self.effects.needs.iter().any(|need| need.selection.which == *which);
        // The unseen name may come from a list, or from a text that no other request accounts for.
        let is_explained = self.lists_jobs || !wanted.iter().all(is_asked_for);
        let reads_a_job = |request: &BlindRequest| request.is_for_job() && !request.only_deletes;
        if !is_explained && requests.iter().any(reads_a_job) {
            wanted.push(Which::Labelled(Selector::default()));
        }
        let namespace = &first.selection.namespace;
        let agree = requests.iter().all(|request| request.selection.namespace == *namespace);
        for which in wanted {
            let namespace = namespace.clone().filter(|_| agree);
            let selection = Selection { resource: "jobs".into(), which, namespace };
            self.effects.checked.push(selection.clone());
            self.effects.needs.push(Need::possible(selection, first.span));
        }
    }

    /// The Jobs' names and name endings in the container's texts, outside its log and its requests.
    pub(super) fn jobs_in_texts(&self) -> BTreeSet<String> {
        let program = self.program;
        let may_supply_name = |command: &&Command| {
            let only_logs = command.output == Output::Shown && command.only_prints();
            !only_logs && !is_inverted_grep(command) && api::requests(command).is_empty()
        };
        let commands = || program.commands().filter(may_supply_name);
        let words = commands().flat_map(|command| &command.words).chain(&program.trace.texts);
        let inputs = commands().filter_map(|command| command.input.as_deref());
        let stored = program.env.variables.iter().chain(&program.named_files);

        let mut found = BTreeSet::new();
        for text in words.map(String::as_str).chain(inputs).chain(stored.map(|text| &*text.content))
        {
            // A Pod's name is its Job's, a dash and a suffix.
            for name in tokens(text).map(|(_, token)| token.trim_end_matches('-')) {
                if self.index.is_job_name(name) && name != self.workload.name {
                    found.insert(name.into());
                }
            }
            for ending in mention::name_endings(text) {
                if !self.index.jobs_between("", ending).is_empty() {
                    found.insert(format!("{UNKNOWN}{ending}"));
                }
            }
        }
        found
    }
}
