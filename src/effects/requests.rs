//! What a request to the API server needs, checks and deletes.

use super::api::{ApiRequest, Operand};
use super::container_env::OWN_NAMESPACE;
use super::selection::{Selection, Which};
use super::shell::{Call, CallId, Output, UNKNOWN, is_unknown};
use super::{Certainty, ContainerReader, Need, Removal};
use crate::manifest::Gitops;
use crate::manifest::{self, Object, Selector, resource_of};
use crate::yaml::{self, DocumentSpan};

/// One operand of a request.
pub(super) struct Asked<'r, 'a> {
    pub request: &'r ApiRequest,
    pub call: CallId,
    pub selection: Selection,
    pub span: DocumentSpan<'a>,
    /// Nothing in its kind, name or selector is unknown.
    pub is_exact: bool,
}

impl<'a> ContainerReader<'_, 'a> {
    /// Returns whether the request is fully understood.
    pub(super) fn request(&mut self, request: &ApiRequest, id: CallId) -> bool {
        let mut request = request.clone();
        request.has_other_identity |= self.program.sets_kubeconfig();
        if self.has_switched_namespace {
            request.namespace.get_or_insert(UNKNOWN.into());
        }
        self.effects.has_other_effects |= !request.only_reads() && !request.deletes()
            || request.has_other_identity
            || request.is_rest
            || request.leaves_pods;
        self.effects.reads_pods |= request.verb == "logs"
            || request.operands.iter().any(|operand| operand.resource == "pods");
        match request.verb.as_str() {
            "config" => {
                self.has_switched_namespace |= request.namespace.is_some();
                return true;
            }
            "apply" | "create" | "replace" => return true,
            "wait" if request.awaits("delete") => return true,
            "annotate" | "delete" | "label" | "patch" => {}
            _ if request.only_reads() => {}
            _ => return false,
        }
        let mut is_understood = !request.is_doubtful;
        for path in std::mem::take(&mut request.files) {
            let listed = self.operands_in_file(&path, &self.program.trace.calls[id]);
            is_understood &= listed.is_some();
            request.operands.extend(listed.into_iter().flatten());
        }
        for operand in &request.operands {
            let asked = self.asked(&request, operand, id);
            self.may_read_jobs |= operand.resource == "jobs";
            is_understood &= !request.deletes() || self.deletion(&asked);
            is_understood &= !is_unknown(&operand.resource);
            self.reading(asked, operand);
        }
        is_understood
    }

    fn asked<'r>(&self, request: &'r ApiRequest, operand: &Operand, call: CallId) -> Asked<'r, 'a> {
        let name = operand.name.as_deref().or_else(|| request.required_field("metadata.name"));
        // No Job has such a name, so the shell or the kubelet must be making another of it.
        let is_misread = |name: &str| !manifest::is_valid_name(&name.replace(UNKNOWN, "x"));
        let unknown = UNKNOWN.to_string();
        let name =
            name.map(
                |name| if operand.resource == "jobs" && is_misread(name) { &unknown } else { name },
            );
        let selector = request.selector.as_deref().map(with_variables_unknown);
        let selector = selector.as_deref();
        let which = match name {
            Some(name) => Which::Named(name.into()),
            None => {
                Which::Labelled(Selector::parse(selector.unwrap_or_default()).widened(is_unknown))
            }
        };
        let mut selection = self.selection(&operand.resource, which, request.namespace.as_deref());
        selection.namespace.take_if(|_| request.in_all_namespaces);
        let command = &self.program.trace.calls[call].command;
        Asked {
            request,
            call,
            selection,
            span: self.program.span_of(command, name.or(selector).unwrap_or(&request.verb)),
            is_exact: !is_unknown(&operand.resource) && !name.or(selector).is_some_and(is_unknown),
        }
    }

    /// Returns whether it is known what the request deletes.
    fn deletion(
        &mut self,
        Asked { request, call, selection, span, is_exact }: &Asked<'_, 'a>,
    ) -> bool {
        let only_if_succeeded =
            request.required_field("status.successful").is_some_and(|count| count != "0");
        let is_readable = |term: &str| {
            term.starts_with("metadata.name=")
                || only_if_succeeded && term.starts_with("status.successful=")
        };
        let mut fields = request.field_selector.iter().flat_map(|terms| terms.split(','));
        // kubectl refuses to delete a whole kind without `--all`.
        let is_aimed = selection.which != Which::Labelled(Selector::default())
            || request.takes_all
            || only_if_succeeded;
        if !is_exact || !is_aimed || !fields.all(is_readable) {
            return false;
        }
        let call = &self.program.trace.calls[*call];
        let is_elsewhere = request
            .namespace
            .as_deref()
            .is_some_and(|name| is_unknown(name) && name != OWN_NAMESPACE);
        let may_stop = self.program.trace.may_lack_variable
            || selection.resource == "jobs" && self.may_not_delete_jobs();
        let certainty = if request.has_other_identity || request.is_doubtful || !call.is_planned {
            Certainty::Possible
        } else if call.is_sure && !is_elsewhere && !may_stop {
            Certainty::Sure
        } else {
            Certainty::Probable
        };
        self.effects.removals.push(Removal {
            selection: selection.clone(),
            span: *span,
            certainty,
            only_if_succeeded,
        });
        !request.has_other_identity
    }

    /// Whether the release makes its account and gives it rights, but none to delete Jobs.
    fn may_not_delete_jobs(&self) -> bool {
        let (account, namespace) =
            (self.program.container.pod.service_account_name(), self.workload.namespace);
        self.index.find("ServiceAccount", account, namespace).next().is_some()
            && self.index.bindings_of(account, namespace).next().is_some()
            && !self.index.job_rights(account, namespace).deletes
    }

    /// What the request loses if its objects are gone.
    fn reading(&mut self, asked: Asked<'_, 'a>, operand: &Operand) {
        let (request, call) = (asked.request, &self.program.trace.calls[asked.call]);
        let is_tolerant = operand.name.is_none() || request.ignores_missing || call.is_tolerated();
        if request.verb == "delete" && (is_tolerant || self.relayed.contains(&asked.call)) {
            return;
        }
        let is_listing =
            asked.selection.which == Which::Labelled(Selector::default()) && !request.takes_all;
        let waits_for_jobs = request.verb == "wait" && operand.resource == "jobs";
        let is_blind = match &asked.selection.which {
            Which::Named(name) => name.chars().all(|c| c == UNKNOWN),
            // A selector that we cannot see has been widened to all.
            _ => waits_for_jobs && is_listing && !asked.is_exact,
        };
        if operand.name.is_none() && self.relays_harmlessly(&asked) {
            return;
        } else if is_blind {
            return self.note_blind_request(asked);
        } else if is_listing {
            return self.listing(asked);
        }
        let is_handed_on = call.command.output != Output::Shown;
        self.lists_jobs |= is_handed_on && operand.name.is_none();
        let is_check =
            request.verb == "wait" || is_handed_on || call.is_tested() || call.command.is_in_loop;
        let is_about_jobs = matches!(&*operand.resource, "jobs" | "pods");
        if request.only_reads() && (is_check || !is_about_jobs) {
            self.effects.checked.push(asked.selection.clone());
        }
        let is_certain = asked.is_exact
            && !request.has_other_identity
            && (request.verb != "delete" || call.is_fatal)
            && (request.verb == "wait" || !is_tolerant || operand.name.is_none());
        let awaits_success = request.awaits("condition=complete") && !call.is_tolerated();
        let selection = if self.seeks_ended_pods(&asked) {
            asked.selection.of_ended_pods()
        } else {
            asked.selection
        };
        let need = Need { is_certain, awaits_success, ..Need::possible(selection, asked.span) };
        self.effects.needs.push(need);
    }

    /// The objects in the manifests behind `-f PATH`, if the release shows them.
    fn operands_in_file(&self, path: &str, call: &Call) -> Option<Vec<Operand>> {
        let files = self.program.env.files_under(path);
        let piped = call.command.input.as_deref().filter(|input| path == "-" && !is_unknown(input));
        let texts: Vec<&str> = files.iter().map(|file| &*file.content).chain(piped).collect();
        let mut operands = Vec::new();
        for text in &texts {
            let documents = yaml::read(text).ok()?;
            let operand = |object: &Object| Operand {
                resource: if object.kind == "Job" && !object.is_job() {
                    format!("jobs.{}", object.group())
                } else {
                    resource_of(object.kind)
                },
                name: Some(object.name.into()),
            };
            operands.extend(manifest::objects(&documents, Gitops::Off).ok()?.iter().map(operand));
        }
        (!texts.is_empty()).then_some(operands)
    }
}

/// No label holds a `$(NAME)`, so the kubelet must be filling that in from elsewhere.
fn with_variables_unknown(selector: &str) -> String {
    let mut pieces = selector.split("$(");
    let start = pieces.next().unwrap_or_default();
    let after_variables = pieces.map(|piece| piece.split_once(')').map_or("", |(_, rest)| rest));
    Vec::from_iter([start].into_iter().chain(after_variables)).join(&UNKNOWN.to_string())
}
