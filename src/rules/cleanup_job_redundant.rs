use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::text::wording;

pub const RULE: Rule = Rule {
    name: "cleanup-job-redundant",
    level: Severity::Note,
    what: "From Kubernetes 1.23, a post-install hook deletes only Jobs that have a TTL.",
    why: "\
The hook costs an image pull, a ServiceAccount with the right to delete, and time at every install,
for something that Kubernetes does by itself.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata: {name: seed}
 spec:
   ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
----
-apiVersion: batch/v1
-kind: Job
-metadata:
-  name: tidy
-  annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: 'hook-succeeded,hook-failed'}
-spec:
-  template:
-    spec:
-      restartPolicy: Never
-      containers: [{name: tidy, image: registry.k8s.io/kubectl:v1.34.3, args: [delete, job, seed]}]
",
    ),
    fix: "\
Render the hook only where `semverCompare \"<1.23.0-0\" .Capabilities.KubeVersion.Version`. If it
also made Helm wait for its targets, pass `--wait --wait-for-jobs` instead.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(hook: Member<'_, 'a>) -> Option<Draft<'a>> {
    let targets: Vec<_> = hook.cleanup_hook_targets()?.collect();
    // A hook that runs at upgrades too is how the chart runs its Jobs at each deploy.
    if !hook.target().version.guarantees_ttl()
        || !hook.runs_only_at_install()
        || targets.iter().any(|job| job.working_ttl().is_none())
    {
        return None;
    }
    let label =
        format!("a TTL already deletes {}", wording::names(targets.iter().map(|job| job.name)));
    let draft = Draft::new(
        format!("the cleanup hook {hook} is not needed from Kubernetes 1.23"),
        hook.span(),
        label,
    );
    let wrap =
        "wrap it in `{{ if semverCompare \"<1.23.0-0\" .Capabilities.KubeVersion.Version }}`";
    Some(draft.help(match hook.gate() {
        Some(_) => format!("it also fails the release on a failed Job, so deploy with `--wait --wait-for-jobs`, and then {wrap}"),
        None => wrap.into(),
    }))
}
