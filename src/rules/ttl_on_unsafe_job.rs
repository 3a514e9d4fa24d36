use super::{Check, Draft, Example, Rule};
use crate::fate::{Fate, Member};
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "ttl-on-unsafe-job",
    level: Severity::Warning,
    what: "A plain Job has a TTL, although running it again would do harm.",
    why: "\
Once its TTL has deleted a plain Job, the next `helm upgrade` or `helm rollback` creates it and runs
it again. This Job visibly destroys data, or would fail on what its first run made.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
-metadata: {name: reset}
+metadata: {name: reset, annotations: {jobsweep/ttl: never}}
 spec:
-  ttlSecondsAfterFinished: 3600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: reset, image: postgres:17, command: [dropdb, shop]}]
",
    ),
    fix: "\
Guard the command, so that a second run does nothing. Removing the TTL protects new releases, but
a release that has already lost the Job runs it once more. If the Job is meant to run again, say so
with the annotation `jobsweep/ttl: 1h`.",
    checks: &[Check::Jobs(check)],
    repeats: Some(&super::ttl_reruns_job::RULE),
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    // A chart that deletes the Job itself means it to run again.
    let hazard = job.rerun_hazard().filter(|_| job.on_success() == Fate::Ttl)?;
    let command = if job.facts().is_install_only { "a rollback" } else { "the next upgrade" };
    let harm = if hazard.destroys_data { "destroys data" } else { "fails" };
    let headline = format!("once its TTL has deleted {job}, {command} runs it again, which {harm}");
    let draft = Draft::new(headline, job.ttl_span(), "this deletes the Job");
    Some(draft.also(hazard.span, "this must not run twice").help(
        "make a second run do nothing; or remove the TTL and annotate it `jobsweep/ttl: never`, \
         though a release that has already lost the Job runs it once more",
    ))
}
