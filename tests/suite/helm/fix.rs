//! `jobsweep fix`.

use super::under_each_helm;
use crate::support::*;

const TEMPLATE: &str = "shop/templates/all.yaml";
const GATED_TTL: &str = r#"  {{- if and (semverCompare ">=1.23.0-0" $.Capabilities.KubeVersion.Version) (not (kindIs "invalid" $.Values.jobTtlSecondsAfterFinished)) }}
  ttlSecondsAfterFinished: {{ toJson $.Values.jobTtlSecondsAfterFinished }}
  {{- end }}
"#;

fn rendered(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.helm("template r shop").args(flags).run().success().stdout
}

/// Requires that fix turns `before` into `after`, that lint then passes, and that it stays so.
#[track_caller]
fn assert_fixes(sandbox: &Sandbox, before: &str, after: &str) {
    sandbox.write(TEMPLATE, before);
    sandbox.write("shop/values.yaml", "");
    sandbox.jobsweep("lint shop").run().exits(1);
    for _ in 0..2 {
        let said = sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout;
        assert_eq!(sandbox.read(TEMPLATE), after, "{said}");
    }
    sandbox.jobsweep("lint shop").run().success();
}

fn with_ttl(template: &str, lines: &str) -> String {
    template.replace("\nspec:\n", &format!("\nspec:\n{lines}"))
}

#[test]
#[ignore = "needs Helm"]
fn gates_a_ttl_unless_the_chart_requires_1_23() {
    under_each_helm(|sandbox, _| {
        let template = stream([job("seed")]);
        sandbox.describe_chart("shop", "");
        assert_fixes(sandbox, &template, &with_ttl(&template, GATED_TTL));
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version 1.22.17"), "seed"), None);
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version v1.23.0-gke.1"), "seed"), Some(3600));

        sandbox.describe_chart("shop", "kubeVersion: '>=1.23.0-0'");
        sandbox.write(TEMPLATE, &template);
        sandbox.jobsweep("fix --unsafe-fixes shop").run().success();
        assert_omits(&sandbox.read(TEMPLATE), "semverCompare");
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version 1.23"), "seed"), Some(3600));
    });
}

#[test]
#[ignore = "needs Helm"]
fn adds_one_value_in_the_charts_style_that_takes_zero_and_null_hands_a_word_on_and_may_be_missing()
{
    under_each_helm(|sandbox, _| {
        let values = "# Ours.\nreplica_count:   1 # spaced\nimage_tag: 'a'\n";
        let schema = r#"{"additionalProperties": false, "properties": {"replica_count": {}, "image_tag": {}}}"#;
        sandbox.chart("shop", stream([job("seed"), job("other")]));
        sandbox.write("shop/values.yaml", values);
        sandbox.write("shop/values.schema.json", schema);
        sandbox.jobsweep("fix --unsafe-fixes shop").run().success();

        let (key, fixed) = ("job_ttl_seconds_after_finished", sandbox.read("shop/values.yaml"));
        assert!(fixed.starts_with(values) && fixed.matches(key).count() == 1, "{fixed}");
        for (value, ttl) in [("0", Some(0)), ("2592000", Some(2_592_000)), ("null", None)] {
            sandbox.write("mine.yaml", format!("{key}: {value}"));
            assert_eq!(
                ttl_of(&rendered(sandbox, "--kube-version 1.34 -f mine.yaml"), "other"),
                ttl
            );
        }
        sandbox.write("mine.yaml", format!("{key}: never"));
        assert_says(&sandbox.helm("template r shop -f mine.yaml").run().exits(1).stderr, key);
        std::fs::remove_file(sandbox.path("shop/values.schema.json")).unwrap();
        for word in ["never", "1h", "false", "''"] {
            sandbox.write("mine.yaml", format!("{key}: {word}"));
            let refused = lint("", rendered(sandbox, "--kube-version 1.34 -f mine.yaml"));
            assert_eq!(refused.rules_for("seed"), ["ttl-invalid"], "{word}");
        }
        // As with `--reuse-values`, which renders with the old chart's defaults.
        sandbox.write("shop/values.yaml", values);
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version 1.34"), "seed"), None);
    });
}

#[test]
#[ignore = "needs Helm"]
fn works_inside_blocks_beside_random_values_and_keeps_line_endings() {
    under_each_helm(|sandbox, _| {
        let inner = job("seed-{{ . }}").annotated("token", "{{ randAlphaNum 16 }}");
        let template = format!(
            "{{{{- if true }}}}\n{{{{- range list 1 2 }}}}\n{{{{- with . }}}}\n{inner}{}",
            "{{- end }}\n".repeat(3)
        );
        let crlf = |text: &str| text.replace('\n', "\r\n");
        sandbox.describe_chart("shop", "");
        assert_fixes(sandbox, &crlf(&template), &crlf(&with_ttl(&template, GATED_TTL)));
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_gets_a_policy_that_keeps_before_hook_creation() {
    under_each_helm(|sandbox, _| {
        let hook = || job("setup").hook("pre-install");
        let fixed = stream([hook().policy("before-hook-creation,hook-succeeded")]);
        sandbox.describe_chart("shop", "kubeVersion: '>=1.20.0-0'");
        assert_fixes(sandbox, &stream([hook()]), &fixed);
        assert_fixes(sandbox, &stream([hook().policy("before-hook-creation")]), &fixed);
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_policy_from_the_values_is_changed_there() {
    under_each_helm(|sandbox, _| {
        let hook = job("setup").hook("pre-install").policy("{{ .Values.policy }}");
        sandbox.chart("shop", stream([hook]));
        sandbox.write("shop/values.yaml", "policy: before-hook-creation");
        sandbox.jobsweep("fix shop").run().success();
        assert_says(&sandbox.read("shop/values.yaml"), "before-hook-creation,hook-succeeded");
        assert_omits(&sandbox.read(TEMPLATE), "hook-succeeded");
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_ttl_from_the_values_still_wins() {
    under_each_helm(|sandbox, _| {
        let optional =
            "  {{- with .Values.ttl }}\n  ttlSecondsAfterFinished: {{ . }}\n  {{- end }}\n";
        sandbox.chart("shop", with_ttl(&stream([job("seed")]), optional));
        sandbox.jobsweep("fix --unsafe-fixes shop").run().success();
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version 1.34"), "seed"), Some(3600));
        assert_eq!(ttl_of(&rendered(sandbox, "--kube-version 1.34 --set ttl=7"), "seed"), Some(7));
    });
}

#[test]
#[ignore = "needs Helm"]
fn lists_what_it_must_not_or_cannot_touch() {
    under_each_helm(|sandbox, _| {
        let waiting = stream([job("migrate"), deployment("web").waiting_for("migrate")]);
        let files = [
            (TEMPLATE, waiting),
            ("shop/templates/built.yaml", "{{ include \"job\" . }}".into()),
            (
                "shop/charts/common/templates/_job.tpl",
                format!("{{{{- define \"job\" }}}}\n{}{{{{- end }}}}", job("built")),
            ),
            ("shop/charts/db/templates/all.yaml", stream([job("vendored")])),
        ];
        files.iter().for_each(|(name, content)| _ = sandbox.write(name, content));
        sandbox.describe_chart("shop", "");
        sandbox.describe_chart("shop/charts/db", "");
        sandbox.describe_chart("shop/charts/common", "type: library");

        let said = sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout;
        files.iter().for_each(|(name, content)| assert_eq!(sandbox.read(name), *content));
        assert_says(&said, "Could not fix Job `migrate`: Deployment `web` waits for it");
        assert_says(&said, "Could not fix Job `vendored`: it belongs to a dependency");
        assert_says(&said, "Could not fix Job `built`");
        assert_says(&said, "    ttlSecondsAfterFinished: 3600\n");
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_waiter_that_only_an_upgrade_has_holds_the_job() {
    under_each_helm(|sandbox, _| {
        let waiter = super::only_if(".Release.IsUpgrade", deployment("web").waiting_for("migrate"));
        sandbox.chart("shop", stream([job("migrate")]) + &waiter);
        let said = sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout;
        assert_says(&said, "Could not fix Job `migrate`: Deployment `web` waits for it");
        assert_omits(&said, TTL);
        assert_omits(&said, "cleanup");
        assert_eq!(
            sandbox.jobsweep("lint shop").report().rules_for("migrate"),
            ["job-held-by-waiter"]
        );
    });
}

#[test]
#[ignore = "needs Helm"]
fn drops_an_edit_that_changes_anything_else() {
    under_each_helm(|sandbox, _| {
        let length = r#"{{ include "shop/templates/all.yaml" . | len }}"#;
        sandbox.chart("shop", stream([job("seed")]));
        sandbox.write(
            "shop/templates/web.yaml",
            stream([deployment("web").annotated("length", length)]),
        );
        let said = sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout;
        assert_says(&said, "Could not fix Job `seed`");
        assert_eq!(sandbox.read(TEMPLATE), stream([job("seed")]));
    });
}

#[test]
#[ignore = "needs Helm"]
fn diff_writes_nothing_and_applies_as_a_patch() {
    under_each_helm(|sandbox, _| {
        let template = stream([job("seed")]);
        sandbox.chart("shop", &template);
        let patch = sandbox.jobsweep("fix --unsafe-fixes shop --diff").run().success().stdout;
        assert_eq!(sandbox.read(TEMPLATE), template);
        sandbox.shell("git apply").stdin(patch).run().success();
        assert_eq!(sandbox.read(TEMPLATE), with_ttl(&template, GATED_TTL));
    });
}

#[test]
#[ignore = "needs Helm"]
fn the_hook_that_it_writes_waits_only_for_jobs_that_are_rendered() {
    under_each_helm(|sandbox, _| {
        let seed = super::only_if("$on", job("seed"));
        sandbox.chart("shop", format!("{{{{- $on := .Values.seed }}}}\n{seed}"));
        sandbox.write("shop/ci/seed-values.yaml", "seed: true");
        sandbox.jobsweep("fix --cleanup-hook shop").run().success();
        assert_says(&rendered(sandbox, "--kube-version 1.22 --set seed=true"), "job/seed");
        assert_omits(&rendered(sandbox, "--kube-version 1.22"), "job/seed");
    });
}

#[test]
#[ignore = "needs Helm"]
fn it_follows_the_settings_of_lint() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("shop", stream([job("seed")]));
        sandbox.write(".jobsweep.yaml", "lint: {gitops: true}");
        assert_says(&sandbox.jobsweep("fix --unsafe-fixes shop").run().success().stdout, "GitOps");
        assert_eq!(sandbox.read(TEMPLATE), stream([job("seed")]));
    });
}

#[test]
#[ignore = "needs Helm"]
fn each_way_that_it_prints_passes_the_gate_before_1_23() {
    under_each_helm(|sandbox, _| {
        sandbox.copy("charts-examples/plain-job");
        sandbox.describe_chart("plain-job", "kubeVersion: '>=1.20.0-0'");
        let said = sandbox.jobsweep("fix --unsafe-fixes plain-job").run().success().stdout;
        let lint = || sandbox.jobsweep("lint plain-job --fail-on warning");
        lint().run().exits(1);

        assert_says(&said, "`jobsweep lint --post-rendered`");
        lint().arg("--post-rendered").run().success();

        assert_says(&said, "`kubeVersion: \">=1.23.0-0\"`");
        sandbox.describe_chart("plain-job", "kubeVersion: \">=1.23.0-0\"");
        lint().run().success();

        sandbox.describe_chart("plain-job", "kubeVersion: '>=1.20.0-0'");
        assert_says(&said, "`--cleanup-hook`");
        sandbox.jobsweep("fix --unsafe-fixes plain-job --cleanup-hook").run().success();
        lint().args("--release-name another -n elsewhere").run().success();
    });
}
