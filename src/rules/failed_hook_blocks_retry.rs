use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::Policy;

pub const RULE: Rule = Rule {
    name: "failed-hook-blocks-retry",
    level: Severity::Warning,
    what: "A failed hook stays, and its name blocks the next run.",
    why: "\
Any stated delete policy replaces the default, `before-hook-creation`. With `hook-succeeded` alone,
a failed Job stays, and every later attempt fails with \"already exists\" until someone deletes it.
The rule is silent for a name that changes, or that ends in a number as a revision would.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata:
   name: migrate
   annotations:
     helm.sh/hook: pre-upgrade
-    helm.sh/hook-delete-policy: hook-succeeded
+    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
 spec:
   template:
     spec:
       restartPolicy: Never
       containers: [{name: migrate, image: example/shop:1}]
",
    ),
    fix: "Keep `before-hook-creation` in the policy.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    let hook = job.hook.filter(|hook| !hook.has(Policy::BeforeCreation))?;
    let may_hold_revision =
        job.name.rsplit_once('-').is_some_and(|(_, end)| end.parse::<u32>().is_ok());
    if !job.on_failure().lingers() || job.has_changing_name() || may_hold_revision {
        return None;
    }
    let headline = format!("a failed run of {job} blocks the next one with \"already exists\"");
    let draft =
        Draft::new(headline, job.policy_span(), "this replaces the default, which clears the way");
    Some(draft.help(format!("write `{}`", hook.policy_line(Policy::BeforeCreation))))
}
