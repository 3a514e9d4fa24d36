use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "job-not-checked",
    level: Severity::Note,
    what: "A Job template was never rendered, or an input only points at a chart.",
    why: "\
Lint sees only the Jobs that the values switch on, so a green run says nothing about the others. The
note names each template of a Job that no render produced, with its condition. It also names a Flux
HelmRelease or an Argo CD Application, whose chart lint does not fetch.",
    example: Example::new(
        "
-apiVersion: helm.toolkit.fluxcd.io/v2
-kind: HelmRelease
+apiVersion: v1
+kind: ConfigMap
 metadata: {name: shop}
",
    ),
    fix: "\
Pass `--all-jobs`, which switches such Jobs on, or add a values file under `ci/` that does. For a
HelmRelease or an Application, lint the chart itself, with its values and `--gitops`.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

fn check<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    let headline = object
        .installs_a_chart()
        .then(|| format!("the Jobs of the chart behind {object} were not checked"))?;
    let draft = Draft::new(headline, object.span(), "lint does not fetch this chart");
    Some(
        draft
            .help("run `jobsweep lint CHART --gitops` on the chart itself, with these values")
            .grouped_by(String::new()),
    )
}
