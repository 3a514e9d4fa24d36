//! What bears on the Jobs of a live cluster, where workloads of any release may need them.

use std::borrow::Cow;
use std::cell::LazyCell;

use super::Surroundings;
use crate::effects::{self, Digests, Effects, Need, SearchedMounts, Selection, Which};
use crate::manifest::{Id, Index, Object};
use crate::yaml::Node;

/// A workload may hang or fail once the selected Jobs are gone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Reliance {
    pub selection: Selection,
    pub is_certain: bool,
    pub is_mere_listing: bool,
    /// It may look at their Pods or logs too.
    pub reaches_pods: bool,
}

/// What each of these workloads relies on. A custom resource, or a manifest in a ConfigMap, counts
/// as a workload.
pub fn reliances(index: &Index, workloads: impl IntoIterator<Item = Id>) -> Vec<(Id, Reliance)> {
    let (mut found, searched) = (Vec::new(), SearchedMounts::default());
    let digests = Digests::default();
    for id in workloads.into_iter().filter(|&id| !is_sweep(&index.objects[id])) {
        let workload = &index.objects[id];
        let text = LazyCell::new(|| text_of(index, id));
        let Effects { needs, mounts, reads_pods, .. } = Effects::of(index, id, &digests);
        let in_mounts = mounts.iter().flat_map(|mount| searched.needs(index, mount));
        for need in needs.into_iter().chain(in_mounts) {
            let selections = match bare_name(&need) {
                Some(name) if workload.namespace.is_some() && !has_job_client(workload, &text) => {
                    in_namespaces_named(index, name, &text, &need.selection)
                }
                _ => vec![need.selection.clone()],
            };
            // What starts no Pod itself is too weak a sign to hold every Job of a cluster.
            let is_vague = need.selection.namespace.is_none()
                && need.selection.is_broad()
                && workload.pods().is_empty();
            for selection in selections {
                let reliance = Reliance {
                    reaches_pods: reads_pods || !need.is_certain || selection.resource == "pods",
                    is_certain: need.is_certain,
                    is_mere_listing: need.is_mere_listing || is_vague,
                    selection,
                };
                found.push((id, reliance));
            }
        }
    }
    found
}

/// A scheduled sweep may read Jobs, and its flags name and select them, but it waits for none.
fn is_sweep(workload: &Object) -> bool {
    let pods = workload.pods();
    let [pod] = pods[..] else { return false };
    let is_labelled = pod.label("app.kubernetes.io/name") == Some("jobsweep");
    pod.containers().any(|container| {
        (is_labelled || container.image().base_name() == "jobsweep")
            && container.arguments().take(2).any(|word| word.text() == Some("sweep"))
    })
}

/// The name, if it may be a mere word: no Job next door has it, and nothing says where one is.
fn bare_name<'n>(need: &'n Need) -> Option<&'n str> {
    let Selection { which: Which::Named(name), namespace: None, .. } = &need.selection else {
        return None;
    };
    (!need.is_certain && !need.selection.is_broad()).then_some(name)
}

/// A program that asks for Jobs may work a namespace out in ways that no search finds.
fn has_job_client(workload: &Object, text: &str) -> bool {
    let images = workload.containers().map(|container| container.image().base_name());
    effects::reads_jobs(&Vec::from_iter(images.chain([text])).join(" "))
}

/// The selection again for each namespace that has such a Job, and that `text` names.
fn in_namespaces_named(index: &Index, job: &str, text: &str, any: &Selection) -> Vec<Selection> {
    let words = || effects::tokens(text).flat_map(|(_, token)| token.split('.'));
    let namespaces = index.find("Job", job, None).filter_map(|job| job.namespace);
    namespaces
        .filter(|namespace| words().any(|word| word.trim_start_matches('-') == *namespace))
        .map(|namespace| Selection { namespace: Some(namespace.into()), ..any.clone() })
        .collect()
}

/// All that the workload's programs can read: their containers less the names and images, their
/// Pod's annotations, and the ConfigMaps and Secrets that it refers to.
fn text_of(index: &Index, id: Id) -> String {
    let workload = &index.objects[id];
    let (mut nodes, mut holders) = (Vec::new(), vec![id]);
    if workload.pods().is_empty() {
        nodes.push(workload.node);
    }
    for pod in workload.pods() {
        nodes.extend(pod.metadata.and_then(|metadata| metadata.get("annotations")));
        for container in pod.containers() {
            nodes.extend(container.node.values_except(&["image", "name"]));
        }
        for reference in pod.references() {
            let namesakes = index.named(reference.name, workload.namespace);
            holders.extend(namesakes.filter(|&id| index.objects[id].kind == reference.kind));
        }
    }
    holders.retain(|&id| matches!(index.objects[id].kind, "ConfigMap" | "Secret"));
    let stated = nodes.into_iter().flat_map(Node::descendants).filter_map(Node::text);
    let files = holders.into_iter().flat_map(|id| index.data(id).values());
    Vec::from_iter(stated.map(Cow::from).chain(files.filter_map(|file| file.text()))).join("\n")
}

/// Adds what the Job's own program shows to what is `known` of it.
pub fn with_own_effects(index: &Index, job: Id, known: Surroundings) -> Surroundings {
    let effects = Effects::of(index, job, &Digests::default());
    Surroundings {
        is_unsafe_to_rerun: effects.rerun_hazard.is_some(),
        owns_an_object: effects.makes_itself_an_owner,
        ..known
    }
}
