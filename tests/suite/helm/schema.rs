//! `jobsweep schema`, judged by the validator that Helm has for a chart's values.

use crate::support::*;

/// A sandbox with a chart whose values are the settings.
fn validator() -> Sandbox {
    let [_, helm] = tools::helms();
    let sandbox = Sandbox::with(&helm);
    sandbox.chart("settings", "");
    sandbox.write("settings/values.schema.json", sandbox.jobsweep("schema").run().success().stdout);
    sandbox
}

fn validate(sandbox: &Sandbox, settings: &str) -> Outcome {
    sandbox.helm("template settings --values -").stdin(settings).run()
}

#[test]
#[ignore = "needs Helm"]
fn stored_and_documented_settings_are_valid() {
    let sandbox = validator();
    for settings in [
        fixture("stored/settings.yaml"),
        fixture("stored/settings-with-charts.yaml"),
        code_under("docs/reference.md", "Settings"),
    ] {
        validate(&sandbox, &settings).success();
    }
}

#[test]
#[ignore = "needs Helm"]
fn the_schema_and_the_reader_agree() {
    let sandbox = validator();
    let read = |settings: &str| {
        sandbox.write("named.yaml", settings);
        sandbox.jobsweep("lint --config named.yaml --fail-on never").stdin(stream([job("a")])).run()
    };
    for settings in [
        "{ttl: 1h 30m, failed-ttl: '60', helm-timeout: 1.5h, max-input-size: 3 GiB}",
        "{keep: audit, quiet: 'yes', gitops: flux, helm: '3', max-deletions: 5}",
        "{set: {a.b: 1}, cleanup-toleration: [spot, {operator: Exists}]}",
        "{ignore: ttl-too-short, rules: {ttl-too-short: 'off'}}",
        "lint: {ignore: {kind: Job}, kube-version: [1.22, v1.34.3]}",
    ] {
        read(settings).success();
        validate(&sandbox, settings).success();
    }
    for settings in [
        "tll: 1h", "ttl: soon", "ttl: -1", "ttl: [1, 2]", "max-input-size: 9T", "quiet: maybe",
        "gitops: jenkins", "helm: 5", "format: xml", "config: other.yaml",
        "lint: {run-once: true}", "lint: {charts: {}}", "sweep: {delete: true}",
        "rules: {ttl-to-short: note}", "rules: {ttl-too-short: warn}", "ignore: [{nmae: a}]",
        "charts: {shop: {ttl: 1}}",
    ] {
        read(settings).exits(2);
        assert_says(&validate(&sandbox, settings).exits(1).stderr, "don't meet the specifications");
    }
}
