//! Lint points to fix only where fix has the edit.

use std::collections::BTreeSet;
use std::fs;

use super::under_one_helm;
use crate::support::*;

/// The fix commands that lint's help names, each with the rule and the template that it is for.
fn offers(sandbox: &Sandbox, chart: &str) -> BTreeSet<(String, String)> {
    let report = sandbox.jobsweep("lint").args(chart).report();
    let offer = |finding: &serde_json::Value| {
        let (_, command) = text(&finding["help"]).split_once("run `jobsweep fix")?;
        Some((format!("fix{}", command.replace("CHART`", chart)), subject_of(finding)))
    };
    report.findings().filter_map(offer).collect()
}

fn subject_of(finding: &serde_json::Value) -> String {
    format!("{} in {}", finding["rule"], finding["template"])
}

#[test]
#[ignore = "needs Helm"]
fn each_command_that_lint_names_ends_that_finding() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/.");
    let mut followed = 0;
    for entry in fs::read_dir(project("fixtures/fix")).unwrap().map(Result::unwrap) {
        if !entry.path().join("Chart.yaml").exists() {
            continue;
        }
        let chart = entry.file_name().into_string().unwrap();
        let offered = offers(&sandbox, &chart);
        // The command without a flag has to do its part before another can.
        let mut commands: Vec<_> = offered.iter().map(|(command, _)| command).collect();
        commands.sort_by_key(|command| command.len());
        commands.dedup();
        for command in commands {
            sandbox.jobsweep(command).run().success();
            let left = sandbox.jobsweep("lint").arg(&chart).report();
            let left: BTreeSet<_> = left.findings().map(subject_of).collect();
            for (_, subject) in offered.iter().filter(|(named, _)| named == command) {
                assert!(!left.contains(subject), "`{command}` leaves {subject}");
                followed += 1;
            }
        }
    }
    assert!(followed > 5, "{followed}");
}

#[test]
#[ignore = "needs Helm"]
fn lint_names_the_flag_that_an_edit_needs_and_no_command_where_there_is_no_edit() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/written-for-argo");
    sandbox.chart("hook", stream([job("setup").hook("pre-install")]));
    sandbox.chart("plain", stream([job("seed")]));
    sandbox.chart("generated", format!("# DO NOT EDIT\n{}", job("seed")));
    sandbox.chart("umbrella", "");
    sandbox.helm("package plain -d umbrella/charts").run().success();
    for (chart, command) in [
        ("hook", Some("fix hook")),
        ("plain", Some("fix --unsafe-fixes plain")),
        ("plain --kube-version 1.22", Some("fix --cleanup-hook plain --kube-version 1.22")),
        ("written-for-argo", None),
        (
            "written-for-argo --gitops=false",
            Some("fix --unsafe-fixes written-for-argo --gitops=false"),
        ),
        ("generated", None),
        ("umbrella", None),
        ("umbrella/charts/plain-0.1.0.tgz", None),
    ] {
        let commands: Vec<_> =
            offers(&sandbox, chart).into_iter().map(|(command, _)| command).collect();
        assert_eq!(commands, Vec::from_iter(command), "{chart}");
    }
}
