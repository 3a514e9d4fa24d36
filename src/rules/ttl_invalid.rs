use super::{Check, Draft, Example, Rule, ttl_too_short};
use crate::fate::{Keep, Member};
use crate::finding::{Change, Severity};
use crate::manifest::TtlProblem;
use crate::text::duration;

pub const RULE: Rule = Rule {
    name: "ttl-invalid",
    level: Severity::Error,
    what: "A TTL has the wrong type, range or place.",
    why: "\
The API server refuses a TTL that is a string, a fraction, negative or above 2147483647, and one in
the wrong place is refused or dropped. `helm lint --strict` accepts all of these. The rule also
covers a CronJob's template, and a `jobsweep/ttl` annotation that is no duration.",
    example: Example::new(
        r#"
 apiVersion: batch/v1
 kind: Job
 metadata: {name: seed}
 spec:
-  ttlSecondsAfterFinished: "600"
+  ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
"#,
    ),
    fix: "Write a whole number of seconds, without quotes, beside the Job's `template`.",
    checks: &[Check::Objects(check)],
    has_fix: true,
    ..Rule::BASE
};

fn check<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    let problems = object.ttl_problems();
    let change = repair(object, &problems);
    let problem = problems.into_iter().next()?;
    let is_field = !matches!(problem, TtlProblem::Annotation(..));
    let draft = match problem {
        TtlProblem::Value(value, why) => Draft::new(
            format!("the TTL of {object} {why}"),
            value.span(),
            "the API server refuses this",
        )
        .help(
            "write a whole number from 0 to 2147483647, without quotes; in a template, print the value \
             with `toJson`, which never turns a mistyped one into 0",
        ),
        TtlProblem::Key(key, _) => Draft::new(
            format!("the TTL of {object} is misplaced or misspelt"),
            key.span(),
            "Kubernetes reads no such field here",
        )
        .help("put `ttlSecondsAfterFinished` in the Job's own `spec`, beside `template`"),
        TtlProblem::Annotation(value, cause) => Draft::new(
            format!("the `jobsweep/ttl` annotation of {object} is invalid"),
            value.span(),
            cause,
        )
        .help("write a duration such as `1h`, or `never`"),
    };
    let keep = (is_field && object.is_job()).then(|| object.reason_to_keep()).flatten();
    Some(match keep.filter(|keep| *keep != Keep::InvalidTtl) {
        Some(keep) => draft.help(format!("remove it: the Job has to stay, because {keep}")),
        None if is_too_short(object) => {
            let (help, least) = (draft.help.clone(), ttl_too_short::least_ttl(object));
            draft.help(format!("{help}; this Job needs a TTL of at least {least}"))
        }
        None => draft.changed_by(change),
    })
}

/// The TTL that the author meant, unless putting that into effect would do harm.
fn repair(object: Member, problems: &[TtlProblem]) -> Option<Change> {
    let seconds = meant_ttl(problems)?;
    let is_harmless = object.reason_to_keep() == Some(Keep::InvalidTtl)
        && !is_too_short(object)
        && !object.ttl_may_loop();
    (is_harmless || !object.is_job()).then_some(Change::RepairTtl { seconds })
}

fn meant_ttl(problems: &[TtlProblem]) -> Option<u32> {
    let ([TtlProblem::Value(value, _)] | [TtlProblem::Key(_, value)]) = problems else {
        return None;
    };
    duration::parse(value.text()?).ok()
}

fn is_too_short(object: Member) -> bool {
    let least = ttl_too_short::least_ttl(object);
    object.is_job() && meant_ttl(&object.ttl_problems()).is_some_and(|seconds| seconds < least)
}
