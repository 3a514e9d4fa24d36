//! Flags, variables and the settings file.

use serde_json::json;

use crate::support::*;

fn ttl(call: Call) -> Option<u64> {
    ttl_of(&call.stdin(stream([job("a")])).run().success().stdout, "a")
}

#[test]
fn a_flag_beats_a_variable_beats_a_section_beats_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".jobsweep.yaml", "ttl: 1\nlint: {ttl: 9}\n");
    assert_eq!(ttl(sandbox.jobsweep("")), Some(1));
    sandbox.write(".jobsweep.yaml", "render: {ttl: 2}\nttl: 1\n");
    assert_eq!(ttl(sandbox.jobsweep("")), Some(2));
    assert_eq!(ttl(sandbox.jobsweep("").env("JOBSWEEP_TTL", "3")), Some(3));
    assert_eq!(ttl(sandbox.jobsweep("--ttl 4").env("JOBSWEEP_TTL", "3")), Some(4));
    assert_eq!(ttl(sandbox.jobsweep("").env("JOBSWEEP_KEEP", "x,{a,b}")), None);
}

#[test]
fn hermetic_heeds_only_flags_and_a_named_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".jobsweep.yaml", "ttl: 1\n");
    sandbox.write("named.yaml", "ttl: 2\n");
    let call = |flags| sandbox.jobsweep(flags).env("JOBSWEEP_TTL", "3").env("ARGOCD_APP_NAME", "a");
    assert_eq!(ttl(call("--hermetic")), Some(3600));
    assert_eq!(ttl(call("--hermetic --config named.yaml")), Some(2));
}

#[test]
fn the_file_is_sought_up_to_the_top_of_a_repository_only() {
    let sandbox = Sandbox::new();
    sandbox.write(".jobsweep.yaml", "ttl: 1\n");
    sandbox.write("charts/a/values.yaml", "");
    assert_eq!(ttl(sandbox.shell("cd charts/a && jobsweep")), Some(3600));
    sandbox.write(".git/HEAD", "");
    assert_eq!(ttl(sandbox.shell("cd charts/a && jobsweep")), Some(1));
}

#[test]
fn a_mistake_gets_its_place_and_a_suggestion() {
    let sandbox = Sandbox::new();
    for (settings, cause) in [
        (
            "ttl: 1\nkube-verison: 1.30\n",
            "line 2, column 1: unknown setting `kube-verison`; did you mean `kube-version`?",
        ),
        ("rules:\n  ttl-to-short: note\n", "did you mean `ttl-too-short`?"),
        ("rules:\n  ttl-too-short: warn\n", "did you mean `warning`?"),
        ("ignore: [{nmae: a}]\n", "did you mean `name`?"),
        ("\nttl: soon\n", ".jobsweep.yaml: line 2: invalid value 'soon'"),
        ("ttl: [\n", "invalid YAML"),
        ("sweep: {delete: true}\n", "unknown setting `delete`"),
    ] {
        sandbox.write(".jobsweep.yaml", settings);
        sandbox.jobsweep("").run().refused(cause);
    }
    sandbox.jobsweep("--config missing.yaml").run().refused("cannot read missing.yaml");
    sandbox.jobsweep("explain job-never-clean").run().refused("did you mean `job-never-cleaned`?");
}

#[test]
fn a_misspelt_variable_is_an_error_and_an_unrelated_one_is_not() {
    let sandbox = Sandbox::new();
    sandbox.jobsweep("").env("JOBSWEEP_KUBEVERSION", "1.22").run().refused("JOBSWEEP_KUBE_VERSION");
    assert_eq!(ttl(sandbox.jobsweep("").env("JOBSWEEP_VERSION", "0.1.0")), Some(3600));
}

#[test]
fn a_stored_settings_file_keeps_its_meaning() {
    let sandbox = Sandbox::new();
    sandbox.write(".jobsweep.yaml", fixture("stored/settings.yaml"));
    let input = stream([job("a"), job("audit-1"), job("legacy-1").hook("test")]);

    let rendered = sandbox.jobsweep("").stdin(&input).run().success();
    assert_eq!(rendered.stderr, "");
    let pod = &added_jobs(&rendered.stdout)[0]["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "mirror.example/kubectl:v1.34.3");
    assert_eq!(pod["nodeSelector"], json!({"pool": "tools"}));
    assert_eq!(pod["tolerations"], json!([{"key": "spot", "operator": "Exists"}]));
    assert_says(&pod.to_string(), "timeoutSeconds=900");
    assert_omits(&pod.to_string(), "audit-1");

    let report = Report(sandbox.jobsweep("lint").stdin(&input).run().exits(1).json());
    let versions: Vec<_> = report.runs().map(|run| &run["kube_version"]).collect();
    assert_eq!(versions, ["1.22.0", "1.34.0"]);
    let findings: Vec<_> = report.findings().map(|it| [&it["name"], &it["severity"]]).collect();
    assert_eq!(findings, [["a", "warning"]; 2]);
}
