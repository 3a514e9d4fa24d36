//! Which Jobs get a TTL, and render's flags.

use serde_json::json;

use crate::support::*;

#[test]
fn only_jobs_that_are_free_to_go_get_a_ttl() {
    let owner = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "o", "uid": "1"}]);
    let cases = [
        (job("plain"), Some(3600)),
        (job("hook").hook("pre-install"), Some(3600)),
        (job("has-one").ttl(5), Some(5)),
        (job("asks").annotated("jobsweep/ttl", "2h"), Some(7200)),
        (job("never").annotated("jobsweep/ttl", "never"), None),
        (job("kept").kept(), None),
        (job("audit-1"), None),
        (job("owned").set(&["metadata", "ownerReferences"], owner), None),
    ];
    let outcome = render("--keep audit-* --fail-on error", &stream(cases.clone().map(|it| it.0)));
    for (job, ttl) in cases {
        assert_eq!(ttl_of(&outcome.stdout, name_of(&job.0)), ttl, "{job}");
    }
}

#[test]
fn other_kinds_are_not_edited() {
    let cron = object("batch/v1", "CronJob", "a")
        .set(&["spec", "jobTemplate", "spec"], job("a").0["spec"].clone());
    let input = stream([cron, job("b").set(&["apiVersion"], "batch.volcano.sh/v1alpha1")]);
    assert_eq!(render("", &input).stdout, input);
}

#[test]
fn the_default_ttl_outlasts_two_of_helms_waits_and_a_stated_one_need_not() {
    for (flags, ttl) in [
        ("--helm-timeout 40m", 4800),
        ("--helm-timeout 20m", 3600),
        ("--helm-timeout 20m --ttl 90", 90),
        ("--ttl 1h", 3600),
    ] {
        assert_eq!(ttl_of(&render(flags, &stream([job("a")])).stdout, "a"), Some(ttl), "{flags}");
    }
    assert_says(&render("--ttl 90", &stream([job("a")])).stderr, "ttl-too-short");
}

#[test]
fn every_version_string_lands_on_its_side_of_the_gate() {
    let sandbox = Sandbox::new();
    for [version, expected] in table(&project("fixtures/inputs/versions.tsv")) {
        let call = sandbox.jobsweep("").arg(format!("--kube-version={version}"));
        let outcome = call.stdin(stream([job("a")])).run();
        match expected.as_str() {
            "refuse" => _ = outcome.refused("not a Kubernetes version"),
            side => assert_eq!(ttl_of(&outcome.stdout, "a").is_some(), side == "yes", "{version}"),
        }
    }
    assert!(!sandbox.was_contacted());
}

#[test]
fn under_gitops_only_what_stays_deleted_gets_a_ttl() {
    let input = stream([
        job("plain"),
        job("hook").hook("post-install"),
        job("argo").annotated("argocd.argoproj.io/hook", "PostSync"),
        job("flux").annotated("helm.toolkit.fluxcd.io/driftDetection", "disabled"),
    ]);
    let given =
        |output: &str| ["plain", "hook", "argo", "flux"].map(|it| ttl_of(output, it).is_some());
    assert_eq!(given(&render("--gitops", &input).stdout), [false, true, false, false]);

    let sandbox = Sandbox::new();
    let argo_cd = || sandbox.jobsweep("").env("ARGOCD_APP_NAME", "shop").stdin(&input);
    assert_eq!(given(&argo_cd().run().stdout), [false, true, true, false]);
    let old_cluster = argo_cd().env("KUBE_VERSION", "1.22").run();
    assert_says(&old_cluster.stderr, "1.22.0 (from Argo CD");
    assert_eq!(old_cluster.stdout, input);
    let elsewhere = sandbox.jobsweep("").env("KUBE_VERSION", "1.22").stdin(&input).run();
    assert_says(&elsewhere.stderr, "1.34.0 (assumed");
}

#[test]
fn the_report_says_what_changed_and_what_follows() {
    let input = stream([job("a")]);
    let report = render("--kube-version 1.30", &input).stderr;
    for phrase in ["1.30.0 (from the settings)", "Job `a`: it gets a TTL of 1h", "runs it again"] {
        assert_says(&report, phrase);
    }
    assert_eq!(render("--quiet", &input).stderr, "");
}

#[test]
fn a_failed_gate_prints_no_manifests() {
    let input = stream([job("a"), deployment("web").waiting_for("a")]);
    assert_eq!(render("--fail-on error", &input).stdout, input);
    let failed = Sandbox::new().jobsweep("--fail-on warning --quiet").stdin(&input).run().exits(1);
    assert_eq!(failed.stdout, "");
    assert_says(&failed.stderr, "job-held-by-waiter");
}

#[test]
fn the_diff_patches_the_input_into_the_output() {
    let (sandbox, input) = (Sandbox::new(), stream([job("a"), job("b")]));
    sandbox.write("manifests", &input);
    sandbox.shell("jobsweep --diff < manifests > edits && git apply edits").run().success();
    assert_eq!(sandbox.read("manifests"), render("", &input).stdout);
}

#[test]
fn the_report_file_takes_the_place_of_standard_error() {
    let sandbox = Sandbox::new();
    let call = sandbox.jobsweep("--format json --report out.json").stdin(stream([job("a")]));
    assert_eq!(call.run().success().stderr, "");
    let report = Report(serde_json::from_str(&sandbox.read("out.json")).unwrap());
    assert_eq!(report.job("a")["action"], "ttl-added");
}

#[test]
fn the_library_gives_what_the_command_does() {
    let input = stream([job("a"), job("b").hook("test")]);
    let mut options = jobsweep::Options::default();
    (options.kube_version, options.ttl) = (Some("1.22".parse().unwrap()), Some(900));
    let rendered = jobsweep::render(input.as_bytes(), &options).unwrap();
    assert_eq!(rendered.manifests, render("--kube-version 1.22 --ttl 900", &input).bytes);
    assert_eq!(rendered.report.findings().map(|it| it.name()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(jobsweep::lint(b"a: b\nc: [", &options).unwrap_err().line, 2);
}

#[test]
fn failed_ttl_is_for_hooks_that_stay_only_on_failure() {
    let hook = |name| job(name).hook("pre-install");
    let input = stream([job("plain"), hook("stays"), hook("goes").policy("hook-succeeded")]);
    let output = render("--ttl 20m --failed-ttl 1d", &input).stdout;
    let ttls = ["plain", "stays", "goes"].map(|name| ttl_of(&output, name));
    assert_eq!(ttls, [1200, 1200, 86_400].map(Some));
}

#[test]
fn by_default_a_failed_hook_stays_for_a_day_unless_it_is_in_the_way() {
    let hook = |name, policy| job(name).hook("pre-upgrade").policy(policy);
    let input = stream([
        hook("stays", "before-hook-creation"),
        hook("replaced", "before-hook-creation,hook-succeeded"),
        hook("blocks", "hook-succeeded"),
    ]);
    for (flags, expected) in [("--helm-timeout 2h", [3600, 86_400, 3600]), ("--ttl 600", [600; 3])]
    {
        let output = render(flags, &input).stdout;
        let ttls = ["stays", "replaced", "blocks"].map(|name| ttl_of(&output, name));
        assert_eq!(ttls, expected.map(Some), "{flags}");
    }
}

#[test]
fn a_job_that_makes_itself_an_owner_stays_unless_it_asks_for_a_ttl() {
    let patch = |patch: &str| format!("kubectl patch secret key -p '{patch}'");
    for (script, stays) in [
        (patch(r#"{"metadata":{"ownerReferences":[{"kind":"Job","name":"a"}]}}"#), true),
        (
            patch(r#"[{"op":"add","path":"/metadata/ownerReferences","value":[{"kind":"Pod"}]}]"#),
            true,
        ),
        (patch(r#"{"metadata":{"ownerReferences":'"$OWNERS"'}}"#), true),
        ("python -c 'meta.owner_references = [V1OwnerReference(kind=\"Job\")]'".into(), true),
        (patch(r#"{"metadata":{"ownerReferences":[{"kind":"Deployment"}]}}"#), false),
        (r#"jq '.metadata.ownerReferences |= [{kind: "Job"}]'"#.into(), true),
        (r#"yq '.metadata.ownerReferences[0] = {"kind": "Job"}'"#.into(), true),
        ("python -c 'meta.owner_references.append(me)'".into(), true),
        ("jq 'select(.metadata.ownerReferences == null)'".into(), false),
        (patch(r#"{"metadata":{"ownerReferences":null}}"#), false),
        ("kubectl get secret key -o jsonpath='{.metadata.ownerReferences[0].name}'".into(), false),
    ] {
        let asking = job("b").script(&script).annotated("jobsweep/ttl", "1h");
        let output = render("", &stream([job("a").script(&script), asking])).stdout;
        assert_eq!(ttl_of(&output, "a").is_none(), stays, "{script}");
        assert_eq!(ttl_of(&output, "b"), Some(3600));
    }
}
