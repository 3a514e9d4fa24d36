use super::job_immutable_on_upgrade::{self, is_meant_to_run_once};
use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::fate::timeline::HelmCommand;
use crate::finding::Severity;
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "job-template-has-version",
    level: Severity::Warning,
    what: "A plain Job that stays has the chart's or the app's version in its Pod template.",
    why: "\
Kubernetes refuses to change a Job's Pod template. If the template holds a version, then raising
that version changes it. So that upgrade fails with \"field is immutable\" in every release that
still has the Job. The usual causes are the label `helm.sh/chart` and the image's tag. In a chart,
a version that the template writes out as fixed text is not reported.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata:
-  name: seed
+  name: seed-1-4-0
 spec:
   template:
     metadata:
       labels: {helm.sh/chart: shop-1.4.0}
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    ),
    fix: "\
Put the chart's version in the Job's name, so that each version runs a Job of its own. If the Job
must run only once, write today's version there as fixed text. Taking the version out is itself a
change, and fails the next upgrade.",
    checks: &[Check::Jobs(check)],
    repeats: Some(&job_immutable_on_upgrade::RULE),
    ..Rule::BASE
};

const CHART_LABELS: [&str; 2] = ["helm.sh/chart", "chart"];
/// In the order of the target's `chart_versions`.
const FIELDS_OF_VERSIONS: [&str; 2] = [".Chart.Version", ".Chart.AppVersion"];
const APP_LABEL: &str = "app.kubernetes.io/version";

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    if job.hook.is_some() || !job.on_success().lingers() {
        return None;
    }
    let is_in_name = |version: &str| digits(job.name).contains(&digits(version));
    let (node, version) = versioned_fields(job)
        .find(|(_, version)| !is_in_name(version) && !is_fixed(job, version))?;
    // Every new version of the app comes in a new version of the chart.
    let chart_version = CHART_LABELS.iter().find_map(|key| version_in_label(job.label(key)?));
    let chart_version = chart_version.or(job.target().chart_versions.first().map(String::as_str));
    if chart_version.is_some_and(is_in_name) || is_gone_before_upgrade(job) || may_be_renamed(job) {
        return None;
    }
    let headline = format!(
        "an upgrade that raises the version {version} fails on {job} with \"field is immutable\""
    );
    let draft = Draft::new(headline, node.span(), "its Pod template holds that version");
    Some(draft.help(if is_meant_to_run_once(job) {
        "write today's value here as fixed text, since deleting or renaming the Job runs it again"
    } else {
        "put the chart's version in the Job's name, which runs it again at each version"
    }))
}

/// The fields of the Pod template that hold a version, each with that version.
fn versioned_fields<'a>(job: Member<'_, 'a>) -> impl Iterator<Item = (Node<'a>, &'a str)> {
    let keys = CHART_LABELS.into_iter().chain([APP_LABEL]);
    let labels = keys.filter_map(move |key| {
        let label = job.spec("template")?.at(&["metadata", "labels", key])?;
        Some((label, version_in_label(label.text()?)?))
    });
    let of_chart = job.target().chart_versions.iter().map(String::as_str);
    let versions = of_chart.chain(job.label(APP_LABEL)).filter_map(version_in_label);
    let others = versions.filter_map(move |version| {
        let source = job.facts().source.as_deref().unwrap_or_default();
        let texts =
            job.spec("template")?.descendants().filter_map(|field| Some((field, field.text()?)));
        let holders = texts.filter(|(_, text)| spells(text, version));
        // One that the chart writes out is the least to blame.
        let (field, _) = holders.min_by_key(|(_, text)| source.contains(text))?;
        Some((field, version))
    });
    labels.chain(others)
}

/// Whether the chart writes the version out wherever the Pod template holds it.
fn is_fixed(job: Member, version: &str) -> bool {
    fn pod_template_in(job: &str) -> &str {
        job.split_once("template:").map_or("", |(_, rest)| rest)
    }
    let source = pod_template_in(job.facts().source.as_deref().unwrap_or_default());
    let times_written = source.matches(version).count();
    let times_held = pod_template_in(job.node.document.text).matches(version).count();
    // What is written may be in a branch that was not taken.
    let mut fields = job.target().chart_versions.iter().zip(FIELDS_OF_VERSIONS);
    let is_read = fields.any(|(value, field)| value.contains(version) && source.contains(field));
    times_held > 0 && times_held <= times_written && !is_read
}

/// The `1.4.0` of `shop-1.4.0` or of `v1.4.0`.
fn version_in_label(label: &str) -> Option<&str> {
    let (before_dot, _) = label.split_once('.')?;
    let start = before_dot.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    (start < before_dot.len()).then(|| &label[start..])
}

/// A short version such as `1.0` turns up by chance, so it counts only as an image's tag.
fn spells(text: &str, version: &str) -> bool {
    let is_short = version.matches('.').count() < 2;
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    text.match_indices(version).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + version.len()..]);
        let is_whole = !before.ends_with(is_numeric) && !after.starts_with(is_numeric);
        is_whole && (!is_short || before.trim_end_matches('v').ends_with(':') && after.is_empty())
    })
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

fn is_gone_before_upgrade(job: Member) -> bool {
    job.facts().is_install_only
        || job.probable_cleanup().is_some()
        || job.target().gitops.replaces(&job)
        || job.is_deleted_ahead_of(HelmCommand::Upgrade)
}

/// A name may end in a hash. Without the chart, any number there may be the revision.
fn may_be_renamed(job: Member) -> bool {
    let ending = job.name.rsplit('-').next().unwrap_or_default();
    let is_hash = ending.len() >= 5 && ending.chars().all(|c| c.is_ascii_hexdigit());
    let is_chart_unknown = job.target().operation.is_none();
    job.has_changing_name() || !digits(ending).is_empty() && (is_hash || is_chart_unknown)
}
