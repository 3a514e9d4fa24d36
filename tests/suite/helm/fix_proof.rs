//! An edit is kept only if it is sound under values, names and revisions that fix was not given.

use serde_json::json;

use super::{only_if, under_one_helm};
use crate::support::*;

/// A chart of `fixtures/fix`, fix's flags, what it says, and the lines that it adds.
const CHARTS: &[(&str, &str, &str, &[&str])] = &[
    ("value-shared-with-held-job", "", "would also reach Job `migrate`, which has to stay", &[]),
    ("value-shared-with-held-job", "--set migrate=false", "would also reach Job `migrate`", &[]),
    ("kept-job-misplaced-ttl", "", "it has `jobsweep/ttl: never`", &[]),
    ("destructive-named-by-value", "--all-jobs", "it is unsafe to rerun", &[]),
    ("event-is-a-value", "", "Job `stoke` needs it after its own event", &[]),
    ("written-for-argo", "", "Argo CD would run it in a loop", &[]),
    ("hook-keeps-its-log", "", "Nothing to fix", &[]),
    ("ttl-is-not-off", "", "`keepFor=3600`", &["keepFor: 3600", "hookTtl: 3600"]),
    (
        "hook-from-helper",
        "",
        "the delete policy for Job `fire`",
        &[
            r#"  {{- $a := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}"#,
            "    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded",
        ],
    ),
];

#[test]
#[ignore = "needs Helm"]
fn each_chart_gets_just_the_edits_that_are_sound() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/.");
    for (chart, flags, said, added) in CHARTS {
        let fixed =
            sandbox.jobsweep("fix --unsafe-fixes --diff").args(flags).arg(chart).run().success();
        assert_says(&fixed.stderr, said);
        let lines = fixed.stdout.lines().filter(|line| !line.starts_with("+++"));
        assert_eq!(Vec::from_iter(lines.filter_map(|it| it.strip_prefix('+'))), *added, "{chart}");
    }
    let overruled =
        sandbox.jobsweep("fix --unsafe-fixes written-for-argo --gitops=false").run().success();
    assert_says(&overruled.stdout, "Set a TTL");
}

#[test]
#[ignore = "needs Helm"]
fn a_changed_checksum_restarts_a_workload_but_must_not_change_a_plain_job() {
    let (sandbox, chart) = (under_one_helm(), "checksum-under-ci-values");
    sandbox.copy(&format!("fixtures/fix/{chart}"));
    let said = || sandbox.jobsweep("fix --unsafe-fixes --diff").arg(chart).run().success().stderr;
    assert_says(&said(), "Deployment `web` restarts once");

    let web = format!("{chart}/templates/web.yaml");
    let as_job = sandbox.read(&web).replace("apps/v1", "batch/v1").replace("Deployment", "Job");
    sandbox.write(&web, as_job);
    assert_says(&said(), "would also change `spec.template.metadata.annotations.sum` of Job `web`");
}

#[test]
#[ignore = "needs Helm"]
fn the_order_of_a_map_never_decides() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/random-map-order");
    // In the edited template itself, the order has to be seen through.
    let templates = "random-map-order/templates";
    let by_key = r#"{{- range keys .Values.ports }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ . }}}, data: {all: {{ keys $.Values.ports | join "," | quote }}}}
{{- end }}"#;
    sandbox
        .shell(&format!("cd {templates} && cat s.yaml >> a.yaml && cat >> a.yaml"))
        .stdin(by_key)
        .run()
        .success();
    for _ in 0..3 {
        let fixed = sandbox.jobsweep("fix --diff random-map-order").run().success();
        assert_says(&fixed.stderr, "Would set the delete policy for Job `fire`");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_waiter_holds_the_job_under_whichever_name_revision_or_values_it_shows() {
    let sandbox = under_one_helm();
    let waiter = || deployment("web").waiting_for("{{.Release.Name}}-migrate");
    let refusing = "{{- if .Values.other }}\n# kubectl get job/x\n{{ fail \"no\" }}{{- end }}\n";
    sandbox.write("shop/values.yaml", "mode: single\nother: false\ngates: []");
    sandbox.write("shop/ci/many-values.yaml", "replicas: 2");
    sandbox.write("mine.yaml", "{}");
    for (waiting, flags) in [
        (only_if(".Values.web", deployment("web").waiting_for("shop-migrate")), ""),
        (only_if(".Values.gates", waiter()), ""),
        (only_if("gt .Release.Revision 1", waiter()), ""),
        (only_if(r#"eq .Values.mode "cluster""#, waiter()) + refusing, ""),
        (only_if("gt (int .Values.replicas) 4", waiter()), ""),
        (only_if("eq (int .Values.replicas) 2", waiter()), "-f mine.yaml"),
    ] {
        sandbox.chart("shop", stream([job("{{ .Release.Name }}-migrate")]));
        sandbox.write("shop/templates/web.yaml", &waiting);
        let fixed = sandbox.jobsweep("fix --unsafe-fixes --diff shop").args(flags).run().success();
        assert_eq!(fixed.stdout, "", "{waiting}");
        assert_says(&fixed.stderr, "Deployment `web` waits for it");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_value_stays_if_a_job_that_never_renders_reads_it_too() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/value-shared-with-held-job");
    let migrate = "value-shared-with-held-job/templates/migrate.yaml";
    let hidden =
        sandbox.read(migrate).replace(".Values.migrate", r#".Capabilities.APIVersions.Has "x/v1""#);
    sandbox.write(migrate, hidden);
    let fixed =
        sandbox.jobsweep("fix --unsafe-fixes --diff value-shared-with-held-job").run().success();
    assert_eq!(fixed.stdout, "");
    assert_says(&fixed.stderr, "migrate.yaml:4, which no render produced");
}

#[test]
#[ignore = "needs Helm"]
fn the_cleanup_hook_follows_the_revision_and_its_values() {
    let (sandbox, chart) = (under_one_helm(), "cleanup-across-revisions");
    sandbox.copy(&format!("fixtures/fix/{chart}"));
    sandbox.jobsweep("fix --cleanup-hook").arg(chart).run().success();
    assert!(sandbox.read(&format!("{chart}/templates/jobsweep-cleanup.yaml")).lines().count() < 75);

    // `helm template` cannot be told a revision.
    let jobs = format!("{chart}/templates/jobs.yaml");
    sandbox.write(&jobs, sandbox.read(&jobs).replace(".Release.Revision", "12"));
    let rendered = |flags| {
        let helm = sandbox.helm("template r --kube-version 1.22").arg(chart);
        helm.args(flags).run().success().stdout
    };
    let hooked = rendered("--set jobCleanup.image=mirror/kubectl:1");
    let role = documents(&hooked).into_iter().find(|it| it["kind"] == "Role").unwrap();
    assert_eq!(role["rules"][0]["resourceNames"], json!(["kiln-second-12"]));
    assert_eq!(
        lint("--kube-version 1.22", &hooked).job("kiln-second-12")["on_success"],
        "cleanup-job"
    );
    assert_says(&hooked, "mirror/kubectl:1");
    assert_omits(&rendered("--set jobCleanup.enabled=false"), "job-cleanup");
}

#[test]
#[ignore = "needs Helm"]
fn each_ci_file_costs_one_more_render_than_in_lint() {
    const FILES: usize = 8;
    let sandbox = under_one_helm();
    let settings = config_map("settings").set(&["data", "size"], "{{ .Values.size }}");
    sandbox.chart("shop", stream([job("seed"), settings]));
    let counting = sandbox.script("counting", "echo >> calls; exec helm \"$@\"");
    let renders = || {
        sandbox.write("calls", "");
        sandbox
            .jobsweep("fix --unsafe-fixes --diff shop")
            .env("HELM_BIN", &counting)
            .run()
            .success();
        sandbox.read("calls").len()
    };
    let without = renders();
    for size in 0..FILES {
        sandbox.write(&format!("shop/ci/{size}-values.yaml"), format!("size: {size}"));
    }
    assert_eq!(renders() - without, 2 * FILES);
}

#[test]
#[ignore = "needs Helm"]
fn a_policy_goes_inside_the_condition_that_makes_the_job_a_hook() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/hook-from-helper");
    let helpers = "hook-from-helper/templates/_helpers.tpl";
    let hook = "helm.sh/hook: pre-install\n";
    let guarded = |lines: &str| format!("{{{{- if .Values.hooks }}}}\n{lines}{{{{- end }}}}\n");
    sandbox.write(helpers, sandbox.read(helpers).replace(hook, &guarded(hook)));
    sandbox.write("hook-from-helper/values.yaml", "hooks: true");
    sandbox.jobsweep("fix hook-from-helper").run().success();
    let policy = "helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded\n";
    assert_says(&sandbox.read(helpers), &guarded(&format!("{hook}{policy}")));
}

#[test]
#[ignore = "needs Helm"]
fn a_job_whose_log_may_hold_the_only_copy_of_a_token_stays() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([job("tokengen").hook("post-install"), job("generate-password")]));
    let fixed = sandbox.jobsweep("fix --unsafe-fixes --diff shop").run().success();
    assert_eq!(fixed.stdout, "");
    assert_eq!(fixed.stderr.matches("its log may be the only copy").count(), 2);
}

#[test]
#[ignore = "needs Helm"]
fn a_delete_policy_does_not_overrule_a_hooks_own_ttl_value() {
    let sandbox = under_one_helm();
    let template = "\
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-upgrade
spec:
  {{- if ne (toString .Values.ttl) \"-1\" }}
  ttlSecondsAfterFinished: {{ .Values.ttl }}
  {{- end }}
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
";
    sandbox.chart("shop", template);
    let fix = || sandbox.jobsweep("fix shop").run().success().stdout;
    sandbox.write("shop/values.yaml", "ttl: -1\n");
    assert_says(&fix(), "`ttl=3600`");
    assert_says(&fix(), "Nothing to fix");

    // A new default would not reach this render, and a second run would still have work.
    sandbox.write("shop/values.yaml", "ttl: -1\n");
    sandbox.write("shop/ci/off-values.yaml", "ttl: -1\n");
    assert_says(&fix(), "Set the delete policy");
    assert_says(&fix(), "Nothing to fix");
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_of_argo_cd_alone_is_repaired_for_helm_too() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([job("seed").annotated("argocd.argoproj.io/hook", "Sync")]));
    assert_says(&sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout, "Set a TTL");
    for lint in ["lint shop", "lint shop --gitops=argocd"] {
        assert_omits(&sandbox.jobsweep(lint).run().success().stdout, "job-never-cleaned");
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_job_that_is_the_releases_main_work_stays_and_a_chore_does_not() {
    let sandbox = under_one_helm();
    let pods = |it: Manifest| it.set(&["spec", "template", "metadata", "labels", "app"], "shop");
    let service = || object("v1", "Service", "lead").set(&["spec", "selector", "app"], "shop");
    let with_gpus = |gpus: u32| {
        let limits = json!({"limits": {"nvidia.com/gpu": gpus}});
        job("run").pod("containers", json!([{"name": "a", "image": "a", "resources": limits}]))
    };
    let (notes, goes) = ("For the result, run: kubectl logs -l app=shop", "Would set a TTL");
    for (objects, notes, said) in [
        (
            vec![pods(job("run")), service(), deployment("web")],
            "",
            "Service `lead` leads to its Pods alone",
        ),
        (vec![pods(job("run")), service(), pods(deployment("web"))], "", goes),
        (vec![with_gpus(1)], "", "it asks for `nvidia.com/gpu`"),
        (vec![with_gpus(0)], "", goes),
        (vec![with_gpus(1).annotated("jobsweep/ttl", "1h")], "", goes),
        (vec![job("run")], notes, "NOTES.txt tells users to read its log"),
        (vec![job("run"), deployment("web")], notes, goes),
        (vec![job("run")], "Thank you.", goes),
    ] {
        sandbox.chart("shop", stream(objects));
        sandbox.write("shop/templates/NOTES.txt", notes);
        let fixed = sandbox.jobsweep("fix --unsafe-fixes --diff shop").run().success();
        assert_says(&fixed.stderr, said);
        assert_eq!(fixed.stdout.contains(TTL), said == goes, "{said}");
        if notes.is_empty() {
            let help = if said == goes { "run `jobsweep fix --unsafe-fixes CHART`" } else { said };
            assert_says(&sandbox.jobsweep("lint shop").run().stdout, help);
        }
    }
}
