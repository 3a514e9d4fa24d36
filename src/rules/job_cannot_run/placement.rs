//! What a hook's Pod may need to be scheduled and to pull its image.

use super::objects::{explanation, own_copy};
use crate::fate::Member;
use crate::fate::timeline::{Identity, Moment};
use crate::finding::Severity;
use crate::manifest::Pod;
use crate::rules::Draft;
use crate::yaml::Node;

/// A setting that this many workloads share is the release's.
const ENOUGH_WORKLOADS: usize = 64;

pub fn lack<'a>(moment: Moment<'_, 'a>) -> Option<Draft<'a>> {
    let draft = late_pull_secret(moment).or_else(|| forgotten_setting(moment))?;
    Some(draft.at_most(Severity::Note))
}

/// The Pod is created without it, and pulls a public image all the same.
fn late_pull_secret<'a>(moment: Moment<'_, 'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let names = job.pods().first()?.spec.items_at(&["imagePullSecrets"]);
    names.filter_map(|it| it.get("name")).find_map(|name| {
        let secret = Identity::built_in("Secret", name.text()?, job.namespace);
        let absence = moment.misses(secret)?;
        let headline = format!("{job} may not start at {time}: {secret} does not exist then");
        let draft = Draft::new(headline, name.span(), "no private image is pulled without it");
        let culprit = absence.culprit();
        Some(draft.also(culprit.span(), explanation(absence)).help(own_copy(moment, "Secret")))
    })
}

fn forgotten_setting<'a>(Moment { workload: job, time, .. }: Moment<'_, 'a>) -> Option<Draft<'a>> {
    let pod = *job.pods().first()?;
    let workloads = job.release.lasting_workloads().filter(|it| it.hook.is_none());
    let workloads: Vec<_> = workloads.take(ENOUGH_WORKLOADS).collect();
    let pods: Vec<_> = workloads.iter().flat_map(|workload| workload.pods()).collect();
    // A DaemonSet tolerates taints to reach every node, and not to find one.
    let has_others = workloads.iter().any(|it| it.kind != "DaemonSet");
    let (field, example, effect) = (shared_toleration(pod, &pods).filter(|_| has_others))
        .map(|it| ("tolerations", it, "where every node is tainted, its Pod is never scheduled"))
        .or_else(|| {
            let secret = shared_pull_secret(job, pod, &pods)?;
            Some((
                "imagePullSecrets",
                secret,
                "if this registry is private, its image is never pulled",
            ))
        })?;
    let headline =
        format!("{job} may not start at {time}: it lacks the `{field}` that every workload has");
    let draft =
        Draft::new(headline, job.span(), effect).also(example.span(), "the workloads have this");
    Some(draft.help(format!("give its Pod the same `{field}`")))
}

fn shared_toleration<'a>(pod: Pod, others: &[Pod<'a>]) -> Option<Node<'a>> {
    let tolerates = |pod: Pod, key: &str| {
        let mut tolerations = pod.spec.items_at(&["tolerations"]);
        tolerations.any(|it| it.text_at(&["key"]).is_none_or(|its| its.is_empty() || its == key))
    };
    let pods = || others.iter().copied();
    pods().all(|pod| pod.spec.get("tolerations").is_some()).then_some(())?;
    let mut keys =
        pods().flat_map(|pod| pod.spec.items_at(&["tolerations"])).filter_map(|it| it.get("key"));
    keys.find(|key| {
        // Kubernetes' own taints leave other nodes free.
        let name = key
            .text()
            .filter(|name| !name.contains("kubernetes.io/") && *name != "CriticalAddonsOnly");
        name.is_some_and(|name| !tolerates(pod, name) && pods().all(|pod| tolerates(pod, name)))
    })
}

fn shared_pull_secret<'a>(job: Member, pod: Pod, others: &[Pod<'a>]) -> Option<Node<'a>> {
    let mut accounts = job.release.find("ServiceAccount", job.account(), job.namespace);
    let has_its_own = pod.spec.items_at(&["imagePullSecrets"]).next().is_some()
        || accounts.any(|it| it.node.items_at(&["imagePullSecrets"]).next().is_some());
    let pods = || others.iter().copied();
    let registries = |pod: Pod<'a>| pod.containers().map(|it| it.image().registry());
    let shares_a_registry = || {
        let mut own = pod.containers().map(|it| it.image().registry());
        own.any(|own| pods().flat_map(registries).any(|it| it == own))
    };
    let secrets: Option<Vec<_>> =
        pods().map(|pod| pod.spec.items_at(&["imagePullSecrets"]).next()).collect();
    secrets?.first().copied().filter(|_| !has_its_own && shares_a_registry())
}
