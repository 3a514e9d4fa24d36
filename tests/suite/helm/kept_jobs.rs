//! The Jobs that render keeps for what only the chart's text shows.

use super::under_each_helm;
use crate::support::*;

fn rendered(sandbox: &Sandbox, chart: &str) -> (String, String) {
    let call =
        sandbox.helm("template shop --kube-version 1.34 --post-renderer jobsweep").args(chart);
    let output = call.env("JOBSWEEP_REPORT", "report.txt").run().success().stdout;
    (output, sandbox.read("report.txt"))
}

#[test]
#[ignore = "needs Helm"]
fn render_and_lint_keep_the_same_jobs() {
    under_each_helm(|sandbox, helm| {
        sandbox.copy("fixtures/render");
        for (chart, name, reason) in [
            ("lookup-of-job", "seed", "`lookup`"),
            ("lookup-of-hook --set migrate=true", "migrate", "`lookup`"),
            ("job-owns-secret", "keygen", "the owner of an object"),
            ("main-work", "train", "main work"),
            ("log-in-notes", "bootstrap", "NOTES.txt"),
        ] {
            let (output, report) = rendered(sandbox, &format!("render/{chart}"));
            assert_eq!(ttl_of(&output, name), None, "{chart}");
            // Helm deletes that hook if it succeeds, so neither report has to excuse it.
            if name != "migrate" && helm.major == 4 {
                assert_says(&report, reason);
                let linted = sandbox.jobsweep(&format!("lint render/{chart}")).report();
                assert_says(text(&linted.job(name)["kept_because"]), reason);
            }
        }
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_lookup_holds_the_jobs_that_it_may_find() {
    let sandbox = super::under_one_helm();
    sandbox.chart("shop/charts/db", stream([job("db-seed")]));
    sandbox.chart("shop", stream([job("shop-seed"), job("warm")]));
    let helper = r#"{{ define "old" }}{{ lookup "batch/v1" .kind "" .name }}{{ end }}"#;
    sandbox.write("shop/templates/_helpers.tpl", helper);
    for (chart, action, expected) in [
        ("shop", r#"lookup "v1" "Secret" "" .Release.Name"#, [false; 3]),
        ("shop", r#"$job:=lookup "batch/v1" "Job" "" "warm""#, [false, false, true]),
        (
            "shop",
            r#"(lookup "batch/v1" "Job" "" (printf "%s-seed" "shop")).status"#,
            [true, true, false],
        ),
        ("shop", r#""warm" | lookup "batch/v1" "Job" """#, [false, false, true]),
        ("shop", r#"include "old" (dict "kind" "Job" "name" "warm")"#, [true; 3]),
        ("shop/charts/db", r#"lookup "batch/v1" "Job" "" """#, [true, false, false]),
    ] {
        let probe = sandbox
            .write(&format!("{chart}/templates/probe.yaml"), format!("# {{{{ {action} }}}}"));
        let (output, _) = rendered(&sandbox, "shop");
        let held = ["db-seed", "shop-seed", "warm"].map(|name| ttl_of(&output, name).is_none());
        assert_eq!(held, expected, "{action}");
        std::fs::remove_file(probe).unwrap();
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_cleanup_hook_that_runs_at_upgrades_stays_unless_it_is_dropped() {
    let [_, helm4] = tools::helms();
    let sandbox = Sandbox::with(&helm4);
    sandbox.copy("fixtures/render/cleanup-hook-at-upgrades");
    let has_hook = |flags| {
        let (output, _) = rendered(&sandbox, &format!("cleanup-hook-at-upgrades {flags}"));
        documents(&output).iter().any(|object| name_of(object) == "tidy")
    };
    assert!(has_hook(""));
    assert!(!has_hook("--post-renderer-args=--drop-cleanup-hook"));
}

#[test]
#[ignore = "needs Helm"]
fn helm_3s_hook_is_flagged_in_a_release_without_a_plain_job() {
    let sandbox = super::under_one_helm();
    sandbox.copy("fixtures/render/only-a-hook");
    assert_says(&rendered(&sandbox, "only-a-hook").1, "Job `migrate`: it stays");
}

#[test]
#[ignore = "needs Helm"]
fn a_rule_of_a_later_version_is_a_warning_in_each_command_on_a_chart() {
    let sandbox = super::under_one_helm();
    sandbox.chart("shop", fixture("render/newer-rule.yaml"));
    for command in ["lint --fail-on never", "timeline", "snapshot --update", "fix --diff"] {
        let outcome = sandbox.jobsweep(command).arg("shop").run().success();
        assert_says(&(outcome.stdout + &outcome.stderr), "a-rule-of-a-later-version");
    }
}
