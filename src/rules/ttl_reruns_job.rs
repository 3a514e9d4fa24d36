use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "ttl-reruns-job",
    level: Severity::Warning,
    what: "With `--gitops`, a plain Job has a TTL.",
    why: "\
Argo CD's self-heal and Flux's drift correction see the deleted Job as missing and create it again.
It then runs in a loop, once per TTL.",
    example: Example {
        flags: "--gitops",
        ..Example::new(
            "
 apiVersion: batch/v1
 kind: Job
 metadata:
   name: seed
+  annotations: {argocd.argoproj.io/hook: PostSync}
 spec:
   ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
        )
    },
    fix: "\
Make it a hook, Helm's or Argo CD's. Under Flux, marking it
`helm.toolkit.fluxcd.io/driftDetection: disabled` also works.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    job.working_ttl().filter(|_| job.is_recreated_by_controller())?;
    let headline = format!("{job} runs again each time its TTL deletes it");
    let draft =
        Draft::new(headline, job.ttl_span(), "the GitOps controller recreates what is missing");
    Some(draft.help(
        "make it a hook, or under Flux mark it `helm.toolkit.fluxcd.io/driftDetection: disabled`",
    ))
}
