//! Tells the Job that a release is there for, such as a training run, from a chore beside it.

use std::collections::HashMap;

use super::{Member, Release};
use crate::manifest::{Id, Object, Selector};
use crate::yaml::Node;

/// What gives away the resource for a GPU or its like, as in `nvidia.com/gpu`.
const ACCELERATORS: &[&str] = &["/gpu", "/mig-", "/tpu", "/neuron", "/gaudi"];

/// What shows that a plain Job is the release's main work. Being alone shows nothing, as many a
/// chart is one chore.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{sign}, so it looks like the release's main work")]
pub struct MainWork {
    sign: String,
}

impl MainWork {
    /// As far as the Job's own text tells.
    pub fn by_accelerator(job: &Object) -> Option<Self> {
        let limits =
            job.containers().filter_map(|container| container.node.at(&["resources", "limits"]));
        let (name, _) = limits.flat_map(Node::entries).find(|(name, (_, amount))| {
            ACCELERATORS.iter().any(|accelerator| name.contains(accelerator))
                && amount.integer() != Some(0)
                && amount.text() != Some("0")
        })?;
        Some(Self { sign: format!("it asks for `{name}`") })
    }

    pub fn by_service(job: Member) -> Option<Self> {
        let release = job.release;
        let service = release.own_services.get_or_init(|| own_services(release)).get(&job.id)?;
        Some(Self { sign: format!("{} leads to its Pods alone", release.member(*service)) })
    }
}

/// For each Job that has one, a Service that selects its Pods and no lasting workload's. A Service
/// that is meant for a Deployment often matches a Job's Pods by accident.
fn own_services(release: &Release) -> HashMap<Id, Id> {
    let mut services = HashMap::new();
    for service in release.members().filter(|member| member.kind == "Service") {
        let Some(selector) = service.spec("selector").map(Selector::read) else { continue };
        if selector.is_empty() {
            continue;
        }
        let candidates = release.index.workloads_for(&selector, service.namespace);
        let selects = service.selection();
        let selected =
            || candidates.iter().map(|&id| release.member(id)).filter(|workload| selects(workload));
        if !selected().any(|workload| workload.is_long_lived()) {
            for job in selected() {
                services.entry(job.id).or_insert(service.id);
            }
        }
    }
    services
}
