use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "cronjob-piles-up",
    level: Severity::Note,
    what: "A CronJob's runs may overlap, and have no deadline.",
    why: "\
History limits count finished Jobs only. When runs hang, the schedule keeps adding more, until the
namespace's quota or the nodes are full.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: CronJob
 metadata: {name: poll}
 spec:
   schedule: '*/10 * * * *'
+  concurrencyPolicy: Forbid
   jobTemplate:
     spec:
       template:
         spec:
           restartPolicy: Never
           containers: [{name: poll, image: example/shop:1}]
",
    ),
    fix: "Set `concurrencyPolicy` to `Forbid` or `Replace`, or give the Job `activeDeadlineSeconds`.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

fn check<'a>(cron: Member<'_, 'a>) -> Option<Draft<'a>> {
    if (cron.kind, cron.group()) != ("CronJob", "batch")
        || cron.spec("suspend").is_some_and(Node::is_true)
    {
        return None;
    }
    let job = cron.spec("jobTemplate")?.get("spec")?;
    let deadline =
        job.get("activeDeadlineSeconds").or(job.at(&["template", "spec", "activeDeadlineSeconds"]));
    let policy = cron.spec("concurrencyPolicy");
    if deadline.is_some() || matches!(policy.and_then(Node::text), Some("Forbid" | "Replace")) {
        return None;
    }
    let span = policy.map_or(cron.span(), Node::span);
    let draft = Draft::new(
        format!("stuck runs of {cron} pile up"),
        span,
        "runs may overlap, and none has a deadline",
    );
    Some(
        draft.help(
            "set `concurrencyPolicy: Forbid`, or `activeDeadlineSeconds` in `jobTemplate.spec`",
        ),
    )
}
