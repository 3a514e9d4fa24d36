mod image;
mod needs;

use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::{Gitops, MAX_JOB_NAME};

pub const RULE: Rule = Rule {
    name: "job-cannot-run",
    level: Severity::Warning,
    what: "A Job lacks an object that it needs, its rights, a usable image or a valid name.",
    why: "\
Plain objects do not exist yet at `pre-install`, and are gone at `post-delete`; hooks of one event
are created by weight, then by name. A Job that lacks something at that moment hangs or fails, and
blocks the release. That goes for its ServiceAccount, its rights, and the release's own ConfigMaps,
Secrets, claims and Services. A `kubectl delete` that waits also needs `list` and `watch`. A kubectl
image may have no shell for a script, or a tag that cannot be pulled. And the API server refuses a
Job whose name is longer than 63 characters.",
    example: Example::new(
        "
 apiVersion: v1
 kind: ServiceAccount
 metadata:
-  name: setup
+  name: setup-hook
+  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-succeeded}
 ---
 apiVersion: batch/v1
 kind: Job
 metadata:
   name: setup
   annotations: {helm.sh/hook: pre-install}
 spec:
   ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
-      serviceAccountName: setup
+      serviceAccountName: setup-hook
       containers: [{name: setup, image: example/shop:1}]
",
    ),
    fix: "\
Give the Job its own account and configuration, as hooks of the same event with a lower weight. Do
not turn an object that a long-lived workload shares into a hook: the next upgrade deletes it. Give
`registry.k8s.io/kubectl` arguments, not a script.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    if let Some(name) = job.node.at(&["metadata", "name"]).filter(|_| job.name.len() > MAX_JOB_NAME)
    {
        let label =
            format!("{} characters, and a Job's name may have {MAX_JOB_NAME}", job.name.len());
        let draft = Draft::new(format!("the name of {job} is too long"), name.span(), label);
        return Some(
            draft.help("shorten it; in a template, end it with `| trunc 63 | trimSuffix \"-\"`"),
        );
    }
    if job.hook.is_none() && job.removals().is_empty() {
        return None;
    }
    // What exists when is unknown if Helm 3 hides hooks, or if Flux may take this one for a plain Job.
    let may_be_plain =
        job.hook.is_some_and(|hook| hook.is_argo) && job.target().gitops == Gitops::Any;
    let mut moments = job.moments().filter(|_| !may_be_plain && !job.target().hooks_hidden);
    let lacking = moments.find_map(|moment| needs::lack(job, moment));
    lacking.or_else(|| job.containers().find_map(|container| image::unusable_image(job, container)))
}
