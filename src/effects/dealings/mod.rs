//! What a Job or Pod has to do with objects of any kind: what it makes, calls for and connects to.

mod calls;
mod expanded;
mod hosts;
mod made;

pub use calls::{ApiCall, Deleting};
pub use hosts::Host;
pub use made::Made;

use super::api::{self, ApiRequest};
use super::container_env::OWN_NAMESPACE;
use super::program::Program;
use super::schema::{self, SchemaWork};
use super::shell::{Output, is_kubectl, is_unknown};
use crate::manifest::{Object, resource_of};

#[derive(Default)]
pub struct Dealings<'a> {
    /// For a hook, the hosts that it connects to.
    pub hosts: Vec<Host<'a>>,
    /// What it creates, and does not delete again.
    pub made: Vec<Made<'a>>,
    /// What kubectl asks for under the Pod's own ServiceAccount.
    pub calls: Vec<ApiCall<'a>>,
    /// The names and namespaces among those that came out of a variable.
    pub expanded_names: Vec<String>,
    /// It brings a database's schema up to date.
    pub migrates_schema: bool,
}

impl<'a> Dealings<'a> {
    /// Takes in one container of `workload`.
    pub(super) fn read(&mut self, workload: &Object<'a>, program: &Program<'_, 'a>) {
        if !workload.runs_once() {
            return;
        }
        if workload.hook.is_some() {
            self.hosts.extend(hosts::contacted(program));
        }
        let works = [schema::work_of(program), schema::work_in_words([workload.name])];
        self.migrates_schema |= works.contains(&Some(SchemaWork::Migrates));
        if program.sets_kubeconfig() {
            return;
        }
        let made = made::by_known_programs(workload, program);
        // A name that the program chooses itself came out of no variable.
        let is_given = |name: &String| {
            program.commands().flat_map(|command| &command.words).any(|word| word.ends_with(name))
        };
        let mut names: Vec<_> =
            made.iter().map(|made| made.name.clone()).filter(is_given).collect();
        self.made.extend(made);
        // The resource of the last listing that was handed on.
        let mut listed: Option<String> = None;
        for call in program.trace.calls.iter().filter(|call| is_kubectl(call.command.program())) {
            let Ok([mut request]) = <[_; 1]>::try_from(api::requests(&call.command)) else {
                continue;
            };
            // Later calls may go to another cluster or namespace.
            if request.verb == "config" {
                break;
            } else if request.has_other_identity || request.is_dry_run || request.is_by_path {
                continue;
            }
            // In `for node in $(kubectl get nodes -o name)`, the variable holds the kind too.
            if let (Some(resource), [operand]) = (&listed, &mut request.operands[..])
                && is_unknown(&operand.resource)
                && operand.name.as_ref() == Some(&operand.resource)
            {
                operand.resource.clone_from(resource);
            }
            if request.verb == "get" && call.command.output != Output::Shown {
                listed = match &request.operands[..] {
                    [operand] if !request.shows_details => Some(operand.resource.clone()),
                    _ => None,
                };
            }
            let made = made::by_request(workload, program, call, &request);
            let calls = calls::of_request(workload, program, call, &request, &made);
            for deletion in calls.iter().filter(|call| call.deleting.is_some()) {
                self.made.retain(|made| {
                    deletion.resource != resource_of(&made.kind)
                        || deletion.name.as_ref().is_some_and(|name| *name != made.name)
                });
            }
            if call.command.words.iter().any(|word| word.contains("ownerReferences")) {
                let is_patched = |made: &&mut Made| {
                    calls.iter().any(|call| call.name.as_ref() == Some(&made.name))
                };
                self.made.iter_mut().filter(is_patched).for_each(|made| made.is_owned = true);
            }
            for call in &calls {
                names.extend(call.name.iter().chain(&call.namespace).cloned());
            }
            self.made.extend(made);
            self.calls.extend(calls);
        }
        if !names.is_empty() {
            self.expanded_names.extend(expanded::among(names.iter().map(String::as_str), program));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
            && self.made.is_empty()
            && self.calls.is_empty()
            && !self.migrates_schema
    }
}

/// The namespace that a request goes to, if any is stated. Only running it may reveal that name.
fn namespace_of<'n>(request: &'n ApiRequest, workload: &Object<'n>) -> Option<&'n str> {
    request.namespace.as_deref().filter(|name| *name != OWN_NAMESPACE).or(workload.namespace)
}

fn is_known(name: &str) -> bool {
    !is_unknown(name) && !name.contains('$')
}
