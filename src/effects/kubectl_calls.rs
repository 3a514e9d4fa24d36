//! What a kubectl call needs and deletes.

use super::{Need, Reader, Removal, is_unknown};
use crate::effects::kubectl::{Call, Operand};
use crate::effects::mention::Context;
use crate::effects::program::Step;
use crate::effects::selection::Which;
use crate::effects::shell::UNKNOWN;
use crate::manifest::{self, Object, Selector, resource_of};
use crate::yaml;

impl<'a> Reader<'_, 'a> {
    /// Returns whether the call is fully understood.
    pub(super) fn kubectl(&mut self, step: &Step<'a>, context: Context) -> bool {
        let mut call = Call::parse(step.command.arguments());
        call.has_other_identity |= self.program.sets_kubeconfig;
        self.effects.has_other_effects |= !call.only_reads() && !call.deletes()
            || call.has_other_identity
            || call.is_gate()
            || call.leaves_pods;
        match call.verb.as_str() {
            "apply" | "config" | "create" | "replace" => return true,
            "wait" if call.awaits("delete") => return true,
            "delete" if call.is_dry_run => return true,
            "annotate" | "delete" | "label" | "patch" if !call.is_raw => {}
            _ if call.only_reads() && !call.is_raw => {}
            _ => {
                self.unknown_command(step, context);
                return call.only_reads();
            }
        }
        let mut is_understood = true;
        for path in std::mem::take(&mut call.files) {
            let listed = self.operands_in_file(&path, step);
            is_understood &= listed.is_some();
            call.operands.extend(listed.into_iter().flatten());
        }
        call.operands
            .iter()
            .fold(is_understood, |so_far, operand| self.operand(&call, operand, step) && so_far)
    }

    fn operand(&mut self, call: &Call, operand: &Operand, step: &Step<'a>) -> bool {
        let name = operand.name.as_deref().or_else(|| call.required_field("metadata.name"));
        // No Job has such a name, so the shell or the kubelet must be making another of it.
        let is_misread = |name: &str| !manifest::is_valid_name(&name.replace(UNKNOWN, "x"));
        let unknown = UNKNOWN.to_string();
        let name = name.map(|name| match operand.resource == "jobs" && is_misread(name) {
            true => unknown.as_str(),
            false => name,
        });
        let selector = call.selector.as_deref();
        let is_exact = !is_unknown(&operand.resource) && !name.or(selector).is_some_and(is_unknown);
        let which = match name {
            Some(name) => Which::Named(name.into()),
            None => {
                Which::Labelled(Selector::parse(selector.unwrap_or_default()).without(is_unknown))
            }
        };
        let mut selection = self.selection(&operand.resource, which, call.namespace.as_deref());
        selection.namespace.take_if(|_| call.in_all_namespaces);
        let span = step.site.span_of(name.or(selector).unwrap_or(&call.verb));
        let is_certain = is_exact && !call.has_other_identity;

        if call.deletes() && is_certain {
            let only_if_succeeded =
                call.required_field("status.successful").is_some_and(|count| count != "0");
            let mut fields = call.field_selector.iter().flat_map(|terms| terms.split(','));
            let is_readable = |term: &str| {
                term.starts_with("metadata.name=")
                    || only_if_succeeded && term.starts_with("status.successful=")
            };
            if !fields.all(is_readable) {
                return false;
            }
            self.effects.removals.push(Removal {
                selection: selection.clone(),
                span,
                only_if_succeeded,
                needs_own_rights: true,
            });
        }
        let is_tolerant = operand.name.is_none() || call.ignores_missing || step.command.may_fail;
        if !call.deletes() || !is_tolerant {
            let is_listing = name.is_none() && selector.is_none() && !call.takes_all;
            let is_blind = name.is_some_and(|name| name.chars().all(|c| c == UNKNOWN));
            if is_listing || is_blind {
                self.note_vague_call(call, selection, span, is_blind);
            } else {
                let is_certain =
                    is_certain && (call.verb == "wait" || !is_tolerant || operand.name.is_none());
                let awaits_success = call.awaits("condition=complete") && !step.command.may_fail;
                self.effects.needs.push(Need { selection, span, is_certain, awaits_success });
            }
        }
        is_certain || !call.deletes()
    }

    /// The objects in the manifests behind `-f PATH`, if the release shows them.
    fn operands_in_file(&self, path: &str, step: &Step) -> Option<Vec<Operand>> {
        let is_under_path = |name: &str| {
            name.strip_prefix(path.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let files = self.program.files.iter().filter(|file| is_under_path(&file.text.name));
        let stdin = step.command.stdin.as_deref().filter(|_| path == "-");
        let texts: Vec<&str> = files.map(|file| &*file.text.content).chain(stdin).collect();
        let mut operands = Vec::new();
        for text in &texts {
            let documents = yaml::read(text).ok()?;
            let operand = |object: &Object| Operand {
                resource: resource_of(object.kind),
                name: Some(object.name.into()),
            };
            operands.extend(manifest::objects(&documents, false).ok()?.iter().map(operand));
        }
        (!texts.is_empty()).then_some(operands)
    }
}
