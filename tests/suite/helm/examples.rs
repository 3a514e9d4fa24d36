//! Snapshots of `charts-examples/`, on both sides of Kubernetes 1.23.

use std::fs;

use crate::support::tools::helms;
use crate::support::*;

#[test]
#[ignore = "needs Helm"]
fn example_charts_match_their_snapshots() {
    let [helm3, helm4] = helms();
    let (sandbox, under_helm4) = (Sandbox::with(&helm3), Sandbox::with(&helm4));
    sandbox.copy("charts-examples");
    under_helm4.copy("charts-examples");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(project("fixtures/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    for entry in fs::read_dir(project("charts-examples")).unwrap() {
        let chart = entry.unwrap().file_name().into_string().unwrap();
        if chart.starts_with('.') {
            continue;
        }
        for version in ["1.22", "1.34"] {
            let arguments = format!("charts-examples/{chart} --kube-version {version}");
            let manifests = sandbox.helm("template shop").args(&arguments).run().success().stdout;
            let rendered = render(&format!("--hermetic --kube-version {version}"), &manifests);
            insta::assert_snapshot!(format!("{chart}-{version}-render"), rendered.stdout);

            let report = |sandbox: &Sandbox| {
                let lint = sandbox.jobsweep("lint --release-name shop --fail-on never");
                lint.args(&arguments).run().success().stdout
            };
            let lint_report = report(&sandbox);
            assert_eq!(report(&under_helm4), lint_report);
            insta::assert_snapshot!(format!("{chart}-{version}-lint"), lint_report);
        }
    }
}
