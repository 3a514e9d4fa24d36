//! The charts and manifests in `fixtures/gate`: what lint makes of each, and how it advises.

use globset::Glob;
use serde_json::Value;

use super::under_one_helm;
use crate::support::*;

const LEVELS: [&str; 3] = ["error", "warning", "note"];

/// Lints in a copy of the fixture, with Helm and kustomize at hand.
struct GateFixture(Sandbox);

impl GateFixture {
    fn new() -> Self {
        let sandbox = under_one_helm();
        sandbox.copy("fixtures/gate/.");
        Self(sandbox)
    }

    fn lint(&self, arguments: &str) -> Call {
        let programs = [tools::find("helm3", "helm"), tools::find("kustomize", "kustomize")];
        let folders = programs.iter().filter_map(|program| program.parent());
        self.0.jobsweep("lint").args(arguments).env("PATH", std::env::join_paths(folders).unwrap())
    }

    fn help(&self, arguments: &str, rule: &str) -> String {
        text(&self.lint(arguments).report().finding(rule)["help"]).into()
    }

    /// The level of the worst finding about an object whose name fits the glob.
    fn worst(&self, arguments: &str, glob: &str) -> &'static str {
        let glob = Glob::new(glob).unwrap().compile_matcher();
        let is_about_it = |finding: &&Value| {
            items(&finding["objects"]).any(|object| glob.is_match(text(&object["name"])))
        };
        let report = self.lint(arguments).report();
        let found = fields(report.findings().filter(is_about_it), "severity");
        LEVELS.into_iter().find(|level| found.contains(level)).unwrap_or("none")
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let content = self.0.read(file);
        assert_says(&content, old);
        self.0.write(file, content.replace(old, new));
    }
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn each_input_gets_its_level_and_each_corrected_twin_is_quiet() {
    let gate = GateFixture::new();
    let mut twins = 0;
    for [input, flags, object, levels, why] in table(&project("fixtures/gate/EXPECTED.tsv")) {
        let worst = gate.worst(&format!("{input} {flags}"), &object);
        assert!(levels.split(" or ").any(|level| level == worst), "{input}: {worst}. {why}");
        if gate.0.path(&format!("{input}.corrected")).exists() {
            gate.lint(&format!("{input}.corrected {flags} --fail-on warning")).run().success();
            twins += 1;
        }
    }
    assert!(twins > 0);
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_level_in_the_settings_holds_for_the_raised_and_the_lowered_cases() {
    let gate = GateFixture::new();
    gate.0.write(".jobsweep.yaml", "rules: {job-never-cleaned: error, job-cannot-run: warning}");
    assert_eq!(gate.worst("account-comes-later", "migrate"), "warning");
    for input in ["old-floor", "test-hook-stays.yaml"] {
        let report = gate.lint(input).report();
        assert!(fields(report.findings(), "severity").iter().all(|level| *level == "error"));
        assert_ne!(report.findings().count(), 0);
    }
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn an_error_is_lowered_only_if_it_holds_on_no_version_but_an_inferred_one() {
    let gate = GateFixture::new();
    gate.0.chart("shop", stream([job("with-ttl").ttl(600), job("without")]));
    gate.0.describe_chart("shop", "kubeVersion: '>=1.16.0-0'");
    assert_eq!(gate.worst("shop", "with-ttl"), "warning");
    assert_eq!(gate.lint("shop").run().exits(1).stdout.matches("error[").count(), 1);
    assert_eq!(gate.worst("shop --kube-version 1.16,1.34", "with-ttl"), "error");

    gate.0.describe_chart("shop", "kubeVersion: '>=1.16.0-0 <1.21.0-0'");
    assert_eq!(gate.worst("shop", "with-ttl"), "error");
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_template_that_calls_lookup_leaves_the_install_in_doubt() {
    let gate = GateFixture::new();
    let lookup = r#"name: shop {{- lookup "v1" "Secret" "" "shop" | and "" }}"#;
    gate.edit("account-comes-later/templates/all.yaml", "  name: shop", &format!("  {lookup}"));
    assert_eq!(gate.worst("account-comes-later", "migrate"), "warning");
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn new_data_in_an_install_hook_is_reported_and_random_data_is_not() {
    let gate = GateFixture::new();
    let upgrade = "install-hook-changed --previous install-hook-changed-old";
    let report = gate.lint(upgrade).report();
    let message = text(&report.finding("hook-changed-on-upgrade")["message"]);
    assert_says(message, "never applies the new data");

    gate.edit(
        "install-hook-changed/templates/secret-db.yaml",
        "db-new.example",
        "{{ randAlpha 9 }}",
    );
    assert_omits(&gate.lint(upgrade).run().stdout, "hook-changed-on-upgrade");
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn help_never_sends_a_kept_job_into_a_second_run() {
    let gate = GateFixture::new();
    let upgrade = "never-job-delete-advice --previous never-job-delete-advice-old";
    let warning = "deleting or renaming";
    assert_says(&gate.help(upgrade, "job-immutable-on-upgrade"), warning);
    assert_says(&gate.help("version-in-template", "job-template-has-version"), warning);
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_version_that_is_written_out_as_the_help_says_is_no_longer_reported() {
    let gate = GateFixture::new();
    let file = "version-in-template/templates/job.yaml";
    gate.edit("version-in-template/Chart.yaml", "name: shop", "name: shop\nappVersion: 2.5.0");
    gate.edit(file, "{{ .Chart.Name }}-{{ .Chart.Version }}", "shop-1.0.0");
    let report = gate.lint("version-in-template").report();
    assert_says(text(&report.finding("job-template-has-version")["message"]), "2.5.0");

    let helper = r#"{{ define "goal" }}{{ .Chart.AppVersion }}{{ end }}"#;
    gate.0.write("version-in-template/templates/_helpers.tpl", helper);
    let call = r#"{{ include "goal" . }}"#;
    gate.edit(file, r#"{{ .Chart.AppVersion }}""#, &format!(r#"2.5.0", args: [to-{call}]"#));
    gate.lint("version-in-template").report().finding("job-template-has-version");

    gate.edit(file, call, "2.5.0");
    assert_eq!(gate.lint("version-in-template").report().rules_for("seed"), [""; 0]);
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn in_a_kustomization_under_flux_help_offers_none_of_helms_marks() {
    let gate = GateFixture::new();
    for flag in ["--gitops=flux", "--gitops"] {
        let help = gate.help(&format!("flux-kustomization {flag}"), "ttl-reruns-job");
        assert_says(&help, "remove the TTL");
        assert_omits(&help, "driftDetection");
    }
    gate.edit("flux-hook-in-kustomization/job.yaml", "  ttlSecondsAfterFinished: 3600\n", "");
    let help = gate.help("flux-hook-in-kustomization --gitops=flux", "job-never-cleaned");
    assert_omits(&help, "hook");
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_baseline_tells_namesake_charts_apart_and_follows_one_that_moves() {
    let gate = GateFixture::new();
    gate.0.chart("charts/old/shop", stream([job("seed")]));
    gate.0.chart("charts/new/shop", stream([job("seed").ttl(600)]));
    gate.0.write("ci/known.json", "");
    gate.lint("charts --write-baseline ci/known.json").run().success();
    let check = |input: &str| gate.lint(input).args("--baseline ci/known.json").run();
    assert_omits(&check("charts/new").success().stdout, "no longer matches");

    gate.0.chart("charts/new/shop", stream([job("seed")]));
    check("charts/old").success();
    check("charts/new").exits(1);
    gate.0.shell("mv charts/old charts/moved").run().success();
    check("charts/moved").success();
}
