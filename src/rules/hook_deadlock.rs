use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::{Event, Policy};
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "hook-deadlock",
    level: Severity::Warning,
    what: "A workload waits for a hook that starts only once that workload is ready.",
    why: "\
With `--wait`, and always under Flux or Argo CD, the `post-install` hooks start when the release's
workloads are ready. A workload that waits for such a hook, or whose Pods need a Secret or a
ConfigMap that is one, never becomes ready, and the install times out.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata:
-  name: migrate
-  annotations: {helm.sh/hook: post-install}
+  name: migrate-v2
+  annotations: {jobsweep/ttl: never}
 spec:
   template:
     spec:
       restartPolicy: Never
       containers: [{name: migrate, image: example/shop:1}]
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   template:
     spec:
-      initContainers: [{name: gate, image: groundnuty/k8s-wait-for:v2.0, args: [job, migrate]}]
+      initContainers: [{name: gate, image: groundnuty/k8s-wait-for:v2.0, args: [job, migrate-v2]}]
       containers: [{name: web, image: example/shop:1}]
",
    ),
    fix: "\
Make it a plain Job, which starts beside the workload. Put the chart's version in its name: an
existing release still has the hook, which Helm refuses to take over, and a plain Job cannot change.
Make any other object a `pre-install` hook.",
    checks: &[Check::Jobs(is_waited_for), Check::Objects(comes_too_late)],
    ..Rule::BASE
};

fn is_waited_for<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    follows_readiness(job).then_some(())?;
    let wait = job
        .waits()
        .iter()
        .find(|wait| wait.is_certain && is_awaited(job.release.member(wait.by)))?;
    let waiter = job.release.member(wait.by);
    let draft = Draft::new(headline(waiter, job), wait.span, "this waits for the hook")
        .also(job.policy_span(), "and this for the workload");
    Some(draft.help(
        "make it a plain Job with `jobsweep/ttl: never`, and put the chart's version in its name: Helm \
         refuses to take over the hook that an existing release has, or to change a plain Job",
    ))
}

/// A ConfigMap, Secret, claim or account that the workload's Pods cannot start without.
fn comes_too_late<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    // `hook-deleted-while-used` reports one that does not even stay.
    object.hook.filter(|hook| !object.runs_once() && !hook.has(Policy::Succeeded))?;
    let is_early = |copy: Member| copy.hook.is_none() || copy.runs_on(Event::PreInstall);
    if !follows_readiness(object) || object.release.copies_of(&object).any(is_early) {
        return None;
    }
    let (user, span) = object.dependents().find(|(user, _)| is_awaited(*user))?;
    let draft = Draft::new(headline(user, object), span, "no Pod starts without it");
    let draft = draft.also(object.policy_span(), "and this waits for the workload");
    Some(draft.help("make it a hook of `pre-install` in place of `post-install`"))
}

fn follows_readiness(object: Member) -> bool {
    object.hook.is_some_and(|it| {
        it.runs_on(Event::PostInstall) && !it.runs_on(Event::PreInstall) && !it.runs_during_sync
    })
}

/// Whether the install waits for the workload to be ready.
fn is_awaited(workload: Member) -> bool {
    let has_readiness =
        matches!(workload.kind, "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "Pod")
            || workload.is_job() && workload.target().is_gitops();
    has_readiness
        && workload.hook.is_none()
        && workload.spec("replicas").and_then(Node::integer) != Some(0)
}

fn headline(workload: Member, hook: Member) -> String {
    let condition = if hook.target().is_gitops() { "" } else { "under `--wait` " };
    let verb = if hook.is_job() { "starts" } else { "is created" };
    format!("{workload} waits for {hook}, which {condition}{verb} only once {workload} is ready")
}
