use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "ttl-too-short",
    level: Severity::Warning,
    what: "A plain Job's TTL is below Helm's timeout.",
    why: "\
With `--wait-for-jobs`, Helm keeps looking at every Job until the whole release is ready. If a TTL
deletes one in the meantime, the install fails with \"not found\". `--wait` alone is unaffected.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata: {name: seed}
 spec:
-  ttlSecondsAfterFinished: 0
+  ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    ),
    fix: "Raise the TTL to Helm's timeout or more. `--helm-timeout` tells jobsweep what yours is.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    let timeout = job.target().helm_timeout;
    let ttl = job.working_ttl().filter(|&ttl| ttl < timeout && job.hook.is_none())?;
    let headline = format!("{job} can be deleted while `helm --wait-for-jobs` still needs it");
    let draft = Draft::new(
        headline,
        job.ttl_span(),
        format!("a TTL of {ttl} s, and Helm waits up to {timeout} s"),
    );
    Some(draft.help(format!("raise the TTL to at least {timeout}")))
}
