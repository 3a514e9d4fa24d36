use super::{Check, Draft, Example, Rule};
use crate::fate::{Member, Provenance};
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "failed-job-lingers",
    level: Severity::Note,
    what: "A Job is deleted when it succeeds, but stays when it fails.",
    why: "\
That keeps the logs for whoever investigates, which is often what you want. But nothing removes the
Job afterwards, and a failed hook outlives `helm uninstall`.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata:
   name: seed
   annotations:
     helm.sh/hook: post-install
     helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
 spec:
+  ttlSecondsAfterFinished: 86400
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    ),
    fix: "Add a TTL that leaves time to read the logs. `hook-failed` deletes a failed hook at once.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    // A cleanup Job of ours that gave up is the only trace of why, so it stays by design.
    if job.provenance() == Provenance::Added
        || job.on_success().lingers()
        || !job.on_failure().lingers()
        || job.is_kept_on_purpose()
    {
        return None;
    }
    let help = match job.due_ttl() {
        Some(ttl) => format!(
            "add `ttlSecondsAfterFinished: {ttl}` or more, which leaves time to read its logs"
        ),
        None => "delete a failed run once you have read its logs; `jobsweep sweep` finds it".into(),
    };
    Some(
        Draft::new(
            format!("{job} stays if it fails"),
            job.policy_span(),
            "deleted on success only",
        )
        .help(help),
    )
}
