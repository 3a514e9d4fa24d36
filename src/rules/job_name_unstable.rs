use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "job-name-unstable",
    level: Severity::Warning,
    what: "With `--gitops`, a Job's name changes at every render.",
    why: "\
A controller renders the chart again and again. With the time or a random value in a Job's name,
each render has a Job that the cluster lacks, so the application is never in sync and the Job runs
each time. In a chart, lint finds this by rendering twice.",
    example: Example {
        flags: "--gitops",
        previous: None,
        diff: "
 apiVersion: batch/v1
 kind: Job
-metadata: {generateName: seed-}
+metadata: {name: seed-1-4-0}
 spec:
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    },
    fix: "\
Derive the name from what should run the Job again, such as the chart's version or a hash of its
values.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    // A controller does not compare hooks, so one that is deleted does no harm.
    let is_harmless = job.hook.is_some() && !job.on_success().lingers();
    if !job.target().is_gitops() || !job.has_volatile_name() || is_harmless {
        return None;
    }
    let span = job.node.at(&["metadata", "name"]).map_or(job.span(), |name| name.span());
    let draft = Draft::new(
        format!("the name of {job} changes at every render"),
        span,
        "the controller sees a new Job each time",
    );
    Some(draft.help("derive the name from the chart's version or a hash of its values, not from the time or chance"))
}
