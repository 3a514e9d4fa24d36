use super::{Check, Draft, Example, Rule, job_never_cleaned};
use crate::fate::{Keep, Member};
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "job-unsafe-to-rerun",
    level: Severity::Warning,
    what: "A finished Job has to stay, because running it again would do harm.",
    why: "\
Once a plain Job is deleted, the next `helm upgrade` or `helm rollback` creates it and runs it
again. This Job visibly destroys data: it drops, flushes or resets, deletes rows without a condition,
removes remote data, imports a dump or rotates a key. Or it would fail on what its first run made: a
`create`, an `install`, a one-time bootstrap, or a clone into a volume that lasts, each with no
guard. So jobsweep gives it no TTL, and it lingers.
A level or an ignore for `job-never-cleaned` counts for this rule too.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata: {name: setup}
 spec:
   template:
     spec:
       restartPolicy: Never
       containers:
         - name: setup
           image: postgres:17
-          command: [sh, -c, createdb shop]
+          command: [sh, -c, psql -d shop -c '' || createdb shop]
",
    ),
    fix: "\
Guard the command, so that a second run does nothing. To keep the Job as it is, annotate it
`jobsweep/ttl: never`. To have it deleted all the same, state a time: `jobsweep/ttl: 10m`.",
    checks: &[Check::Jobs(check)],
    successor_of: Some(&job_never_cleaned::RULE),
    overrules: Some(&job_never_cleaned::RULE),
    reports_lingering: true,
    ..Rule::BASE
};

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    let hazard = job.rerun_hazard()?;
    if job.reason_to_keep() != Some(Keep::UnsafeToRerun) || !job_never_cleaned::lingers(job) {
        return None;
    }
    let command = hazard.command.as_ref().map_or("this".into(), |words| format!("`{words}`"));
    let (harm, label) = if !hazard.destroys_data {
        ("fail", format!("{command} fails on what its first run made"))
    } else if job.facts().is_install_only {
        ("destroy data", format!("a rollback to the install repeats {command}"))
    } else {
        ("destroy data", format!("{command} would run again at an upgrade or a rollback"))
    };
    let headline = format!("{job} stays after it finishes, because a second run would {harm}");
    let help = if job.facts().is_install_only {
        "annotate it `jobsweep/ttl: never`; the first upgrade deletes it, as only an install renders it"
    } else {
        "make a second run do nothing, or keep it on purpose with the annotation `jobsweep/ttl: never`"
    };
    Some(Draft::new(headline, hazard.span, label).help(help))
}
