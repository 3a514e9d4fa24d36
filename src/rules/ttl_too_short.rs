use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::{Change, Severity};

pub const RULE: Rule = Rule {
    name: "ttl-too-short",
    level: Severity::Warning,
    what: "A plain Job's TTL is below Helm's timeout, or a hook's is below 10 seconds.",
    why: "\
With `--wait-for-jobs`, Helm keeps looking at every Job until the whole release is ready. If a TTL
deletes one in the meantime, the install fails with \"not found\". Under Helm 4, `--wait` alone
does the same. A hook with a very short TTL can vanish before Helm or a GitOps controller has read
its result. A TTL that render gives is judged like any other.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata: {name: seed}
 spec:
-  ttlSecondsAfterFinished: 0
+  ttlSecondsAfterFinished: 3600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    ),
    fix: "Raise the TTL to Helm's timeout or more. `--helm-timeout` tells jobsweep what yours is.",
    checks: &[Check::Jobs(check)],
    has_fix: true,
    ..Rule::BASE
};

pub const LEAST_HOOK_TTL: u32 = 10;

pub fn least_ttl(job: Member) -> u32 {
    if job.hook.is_some() { LEAST_HOOK_TTL } else { job.target().helm_timeout }
}

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    let timeout = job.target().helm_timeout;
    let least = least_ttl(job);
    let ttl = job.working_ttl().filter(|&ttl| ttl < least)?;
    let (headline, label) = match job.hook {
        Some(_) => (
            format!("{job} can be deleted before its result has been read"),
            format!("a TTL of {ttl} s"),
        ),
        None => (
            format!("{job} can be deleted while `helm --wait-for-jobs` still needs it"),
            format!("a TTL of {ttl} s, and Helm waits up to {timeout} s"),
        ),
    };
    let seconds = job.suitable_ttl().max(least);
    let draft = Draft::new(headline, job.ttl_span(), label);
    if job.stated_ttl.seconds() != Some(ttl) {
        return Some(draft.help(format!("raise {} to at least {least} s", job.source_of_ttl())));
    }
    if job.ttl_may_loop() {
        return Some(draft.help(
            "a GitOps controller runs it in a loop with any TTL, so remove the TTL and annotate it \
             `jobsweep/ttl: never`",
        ));
    }
    Some(
        draft
            .help(format!("raise the TTL to at least {least}"))
            .changed_by([Change::SetTtl { seconds }]),
    )
}
