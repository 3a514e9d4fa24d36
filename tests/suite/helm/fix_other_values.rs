//! A default edit does no harm to a user whose values or cluster fix has not rendered.

use super::under_one_helm;
use crate::support::*;

const POLICY: &str = "before-hook-creation,hook-succeeded";

fn hook() -> Manifest {
    job("setup").hook("pre-install,pre-upgrade")
}

fn with_spec(job: Manifest, lines: &str) -> String {
    stream([job]).replace("\nspec:\n", &format!("\nspec:\n{lines}\n"))
}

/// A Job whose annotations are what `lines` print.
fn annotated_by(job: Manifest, lines: &str) -> String {
    stream([job]).replace("\nmetadata:\n", &format!("\nmetadata:\n  annotations:\n    {lines}\n"))
}

fn waiter(job: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      containers: [{{name: web, image: example/shop:1}}]
      initContainers:
        - name: wait
          image: example/kubectl:1
          command: [sh, -c, 'kubectl wait --for=condition=complete job/{job}']
"
    )
}

fn assert_held_back(sandbox: &Sandbox, template: &str, values: &str, said: &str) {
    sandbox.chart("shop", template);
    sandbox.write("shop/values.yaml", values);
    let fixed = sandbox.jobsweep("fix --diff shop").run().success();
    assert_eq!(fixed.stdout, "", "{template}");
    assert_says(&fixed.stderr, said);
}

#[test]
#[ignore = "needs Helm"]
fn a_wait_that_no_render_shows_holds_its_own_job_and_no_other() {
    let sandbox = under_one_helm();
    let write_waiter = |opening: &str, job: &str| {
        let template = format!("{opening}\n{}{{{{- end }}}}\n", waiter(job));
        sandbox.write("shop/templates/web.yaml", template);
    };
    for opening in [
        r#"{{- if .Values.web }}{{ fail "needs a licence" }}"#,
        r#"{{- if .Capabilities.APIVersions.Has "route.openshift.io/v1" }}"#,
        r#"{{- if lookup "v1" "Secret" "shop" "licence" }}"#,
    ] {
        write_waiter(opening, "setup");
        assert_held_back(&sandbox, &stream([hook()]), "web: false", "web.yaml may wait for it");
    }
    assert_omits(&sandbox.jobsweep("lint shop").run().stdout, "run `jobsweep fix");

    write_waiter(r#"{{- if .Capabilities.APIVersions.Has "route.openshift.io/v1" }}"#, "other");
    assert_says(&sandbox.jobsweep("fix --diff shop").run().success().stdout, POLICY);
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_that_renders_without_a_block_of_values_still_does() {
    let sandbox = under_one_helm();
    for (events, reading) in [
        ("pre-install", "{{- if .ttl }}\n  ttlSecondsAfterFinished: {{ .ttl }}\n  {{- end }}"),
        ("test", "backoffLimit: {{ $.Values.job.retries }}"),
    ] {
        let lines = format!("  {{{{- with .Values.job }}}}\n  {reading}\n  {{{{- end }}}}");
        sandbox.chart("shop", with_spec(job("setup").hook(events), &lines));
        sandbox.write("shop/values.yaml", "job:\n  retries: 2\n  ttl: null\n");
        sandbox.jobsweep("fix shop").run().success();
        assert_says(&sandbox.read("shop/templates/all.yaml"), "($.Values.job).ttl");
        sandbox.helm("template r shop --set job=null").run().success();
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_in_a_dict_that_values_can_drop_gets_no_longer_ttl() {
    let sandbox = under_one_helm();
    for lines in [
        r#"{{- ternary (dict "helm.sh/hook" "test") (dict "a" "b") .Values.hooks | toYaml | nindent 4 }}"#,
        "{{- $marks := dict \"helm.sh/hook\" \"test\" }}\n    {{- if .Values.hooks }}\n    {{- toYaml $marks | nindent 4 }}\n    {{- end }}",
    ] {
        let template = annotated_by(job("setup").ttl(0), lines);
        assert_held_back(&sandbox, &template, "hooks: true", "not a hook for every user");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_cleanup_hook_that_can_be_switched_off_makes_no_ttl_safe() {
    let sandbox = under_one_helm();
    let tidy = job("tidy").hook("post-install,post-upgrade").policy(POLICY);
    let (seed, tidy) = (stream([job("seed").ttl(30)]), stream([tidy.kubectl("delete job seed")]));
    let switched = |text: &str| format!("{{{{- if .Values.tidy }}}}\n{text}{{{{- end }}}}\n");
    sandbox.write("shop/templates/tidy.yaml", switched(&tidy));
    assert_held_back(&sandbox, &seed, "tidy: true", "Held back a longer TTL for Job `seed`");

    sandbox.chart("shop", switched(&seed));
    assert_says(&sandbox.jobsweep("fix --diff shop").run().success().stdout, "Finished: 3600");
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_whose_policy_a_user_can_replace_gets_no_longer_ttl() {
    let sandbox = under_one_helm();
    for lines in [
        "helm.sh/hook: pre-upgrade\n    helm.sh/hook-delete-policy: {{ .Values.policy }}",
        "helm.sh/hook: pre-upgrade\n    {{- with .Values.marks }}\n    {{- toYaml . | nindent 4 }}\n    {{- end }}",
    ] {
        let template = annotated_by(job("setup").ttl(0), lines);
        let values = "{policy: before-hook-creation, marks: {}}";
        assert_held_back(&sandbox, &template, values, "next run fails");
    }
}

#[test]
#[ignore = "needs Helm"]
fn the_pods_of_a_job_that_can_be_made_plain_get_no_policy() {
    let sandbox = under_one_helm();
    let template = "apiVersion: batch/v1
kind: Job
metadata:
  name: setup
  annotations: {{- toYaml .Values.annotations | nindent 4 }}
spec:
  template:
    metadata:
      annotations: {{- toYaml .Values.annotations | nindent 8 }}
    spec:
      restartPolicy: Never
      containers: [{name: setup, image: example/shop:1}]
";
    let values = "annotations:\n  helm.sh/hook: pre-upgrade\n";
    assert_held_back(&sandbox, template, values, "spec.template.metadata.annotations");
}

#[test]
#[ignore = "needs Helm"]
fn a_ttl_that_works_by_default_gets_a_policy_only_on_request() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([hook().ttl(600)]));
    sandbox.describe_chart("shop", "kubeVersion: '>=1.22.0-0'");
    let fix = |flags| sandbox.jobsweep("fix --diff shop").args(flags).run();
    assert_eq!(fix("").success().stdout, "");
    let on_request = fix("--rule ttl-not-guaranteed").success();
    assert_says(&on_request.stdout, "hook-succeeded");
    assert_says(&on_request.stderr, "only where its own TTL is unset or may not work");
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_that_is_deleted_by_label_at_uninstall_still_gets_a_policy() {
    let sandbox = under_one_helm();
    let setup = hook().set(&["metadata", "labels", "app"], "shop");
    let tidy = job("tidy").hook("post-delete").policy(POLICY).kubectl("delete all -l app=shop");
    sandbox.chart("shop", stream([setup, tidy]));
    let said = sandbox.jobsweep("fix --diff shop").run().success().stderr;
    assert_says(&said, &format!("Would set the delete policy for Job `setup`, to `{POLICY}`"));
    assert_says(&said, "a hook and its log go as soon as it succeeds");
}

#[test]
#[ignore = "needs Helm"]
fn an_invalid_ttl_that_is_too_short_to_repair_is_named() {
    let sandbox = under_one_helm();
    let template = stream([job("seed").set(&["spec", TTL], "30")]);
    assert_held_back(&sandbox, &template, "", "Could not fix Job `seed`: its TTL is invalid");
    assert_says(&sandbox.jobsweep("lint shop").run().stdout, "at least 300");
}
