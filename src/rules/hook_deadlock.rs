use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::Event;

pub const RULE: Rule = Rule {
    name: "hook-deadlock",
    level: Severity::Warning,
    what: "A workload waits for a hook that starts only once that workload is ready.",
    why: "\
With `--wait`, and always under Flux or Argo CD, the `post-install` hooks start when the release's
workloads are ready. A workload that waits for such a hook never becomes ready, and the install
times out.",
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
Make it a plain Job, which starts beside the workload. Give it a new name: an existing release still
has the hook, and Helm refuses to take that over.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    job.hook.filter(|it| {
        it.runs_on(Event::PostInstall) && !it.runs_on(Event::PreInstall) && !it.runs_during_sync
    })?;
    let is_awaited = |waiter: Member| {
        let is_waited_for = matches!(
            waiter.kind,
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "Pod"
        ) || waiter.is_job() && waiter.target().is_gitops();
        waiter.hook.is_none() && is_waited_for
    };
    let wait = job
        .waits()
        .iter()
        .find(|wait| wait.is_certain && is_awaited(job.release.member(wait.by)))?;
    let waiter = job.release.member(wait.by);
    let condition = if job.target().is_gitops() { "" } else { "under `--wait` " };
    let headline =
        format!("{waiter} waits for {job}, which {condition}starts only once {waiter} is ready");
    let draft = Draft::new(headline, wait.span, "this waits for the hook")
        .also(job.policy_span(), "and this for the workload");
    Some(draft.help(
        "make it a plain Job with `jobsweep/ttl: never`, under a new name, since Helm refuses to \
         take over the hook that an existing release has",
    ))
}
