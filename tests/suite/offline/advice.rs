//! Advice is safe to follow.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn no_advised_change_brings_a_new_warning() {
    let mut followed = 0;
    for folder in ["cases", "lifecycle", "scripts"] {
        let paths =
            fs::read_dir(project("fixtures").join(folder)).unwrap().map(|it| it.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "yaml")) {
            let objects = documents(&fs::read_to_string(path).unwrap());
            for flags in ["--helm-timeout 20m", "--kube-version 1.22", "--gitops=argocd"] {
                followed += assert_advice_is_safe(flags, &objects);
            }
        }
    }
    assert!(followed > 0);
}

fn advice(
    flags: &str,
    rule: &str,
    manifests: impl IntoIterator<Item = Manifest>,
) -> (String, usize) {
    let finding = lint(flags, stream(manifests)).finding(rule).clone();
    (text(&finding["help"]).into(), items(&finding["changes"]).count())
}

#[test]
fn nothing_that_has_to_last_is_advised_a_deleting_policy() {
    let key = || object("v1", "Secret", "key").hook("pre-install");
    let reading = |workload: Manifest| {
        workload.pod("volumes", json!([{"name": "key", "secret": {"secretName": "key"}}]))
    };
    let test = object("v1", "Pod", "check").hook("test").set(&["spec"], json!({"containers": []}));
    for manifests in [
        vec![key(), reading(deployment("web"))],
        vec![key(), reading(job("later").hook("pre-upgrade").ttl(600))],
        vec![key(), object("example.test/v1", "Route", "web").set(&["spec", "tls"], "key")],
        vec![deployment("indexer").hook("post-install")],
        vec![test],
    ] {
        let (help, changes) = advice("", "left-after-uninstall", manifests);
        assert!(changes == 0 && !help.contains("hook-succeeded"), "{help}");
    }
    let only_its_hook = reading(job("setup").hook("pre-install").ttl(600));
    assert_eq!(advice("", "left-after-uninstall", [key(), only_its_hook]).1, 1);
}

#[test]
fn a_shared_account_is_advised_a_separate_one() {
    let finding =
        lint("", fixture("lifecycle/shared-account-advice.yaml")).finding("job-cannot-run").clone();
    assert_says(text(&finding["help"]), "a separate ServiceAccount under another name");
}

#[test]
fn the_advised_ttl_outlasts_helms_timeout_and_comes_with_its_cost() {
    let (help, _) = advice("--helm-timeout 40m", "job-never-cleaned", [job("seed")]);
    assert_says(&help, "ttlSecondsAfterFinished: 4800");
    assert_says(&help, "runs again");
}

#[test]
fn a_hook_that_only_a_later_one_awaits_may_go_on_success() {
    let waiter = |events| job("second").hook(events).policy("hook-succeeded").waiting_for("first");
    let changes = |events| {
        advice("", "job-held-by-waiter", [job("first").hook("post-install"), waiter(events)]).1
    };
    assert_eq!([changes("post-install"), changes("post-install,post-upgrade")], [1, 0]);
}

#[test]
fn the_last_of_many_waiters_counts_too() {
    let report = lint("", fixture("advice/many-waiters.yaml"));
    let held: Vec<_> = report.findings().filter(|it| it["rule"] == "job-held-by-waiter").collect();
    assert!(!held.is_empty());
    assert_omits(&fields(held.into_iter(), "help").concat(), "hook-succeeded");
}

#[test]
fn a_job_that_a_workload_may_wait_for_is_not_advised_to_run_after_it() {
    let report = lint("--gitops=argocd", fixture("advice/advice-under-argo.yaml"));
    assert_says(text(&report.finding("ttl-reruns-job")["help"]), "hook: Sync`");

    let claim = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let help = |workload| {
        let hook = job("migrate").hook("pre-install").pod("volumes", claim.clone());
        advice(
            "",
            "job-cannot-run",
            [hook, object("v1", "PersistentVolumeClaim", "data"), workload],
        )
        .0
    };
    let gate = json!([{"name": "wait-for-schema", "image": "example/shop:1"}]);
    assert_says(&help(deployment("web")), "post-install");
    assert_omits(&help(deployment("web").pod("initContainers", gate)), "post-install");
}

#[test]
fn an_edit_that_would_bring_a_warning_is_withdrawn_and_the_others_stay() {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", stream([job("old")]));
    let linted =
        sandbox.jobsweep("lint --previous old.yaml").stdin(stream([job("old"), job("new")]));
    let report = linted.report();
    let [old, new] = Vec::from_iter(report.findings())[..] else { panic!("{}", report.0) };
    assert_says(text(&old["help"]), "ttl-expires-during-upgrade");
    assert_eq!([old, new].map(|it| items(&it["changes"]).count()), [0, 1]);
}

#[test]
fn advised_rights_reach_no_further_than_the_call() {
    let help = |verbs| {
        let tidy = job("tidy").hook("pre-delete").pod("serviceAccountName", "tidy");
        let tidy = tidy.kubectl("delete deployment web --cascade=foreground");
        advice(
            "",
            "job-cannot-run",
            rights("tidy", "apps", "deployments", verbs).into_iter().chain([tidy]),
        )
        .0
    };
    assert_says(&help("list watch"), "grant `delete` on `deployments` with `resourceNames: [web]`");
    assert_says(&help("get delete"), "pass `--wait=false`, or grant");
}

#[test]
fn a_typo_is_not_to_be_mended_into_deleting_a_job_that_has_to_stay() {
    let help = |rule, job: Manifest, is_awaited: bool| {
        let waiter = is_awaited.then(|| deployment("web").waiting_for("migrate"));
        advice("", rule, waiter.into_iter().chain([job])).0
    };
    let misspelt =
        || job("migrate").hook("pre-install").policy("before-hook-creation,hook-succeded");
    assert_says(&help("hook-annotation-invalid", misspelt(), false), "`hook-succeeded`");
    assert_says(
        &help("hook-annotation-invalid", misspelt(), true),
        "would bring the finding waiter-loses-job",
    );

    let misplaced = || job("migrate").pod(TTL, 900);
    assert_says(&help("ttl-invalid", misplaced(), false), "in the Job's own `spec`");
    assert_says(&help("ttl-invalid", misplaced(), true), "remove it");
}

#[test]
fn a_job_whose_log_may_hold_the_only_copy_of_a_token_is_not_advised_to_go() {
    let hook = || job("tokengen").hook("post-install");
    let reader = job("report").hook("post-install").ttl(600).waiting_for("tokengen");
    let misplaced = job("tokengen").pod("ttlSecondsAfterFinished", 600);
    for (flags, rule, manifests) in [
        ("", "job-never-cleaned", vec![hook()]),
        ("", "job-never-cleaned", vec![job("generate-password")]),
        ("--kube-version 1.20", "job-never-cleaned", vec![job("generate-password")]),
        ("--kube-version 1.22", "ttl-not-guaranteed", vec![hook().ttl(600)]),
        ("", "job-held-by-waiter", vec![hook(), reader.annotated("helm.sh/hook-weight", "1")]),
        ("", "ttl-invalid", vec![misplaced]),
    ] {
        let (help, changes) = advice(flags, rule, manifests);
        assert_eq!(changes, 0, "{help}");
        for deleter in ["hook-succeeded", "ttlSecondsAfterFinished", "jobsweep fix"] {
            assert_omits(&help, deleter);
        }
    }
}

#[test]
fn help_and_json_say_whether_each_change_is_safe() {
    let hook = || job("setup").hook("pre-install");
    let user = || hook().ttl(600).pod("serviceAccountName", "setup");
    let argo_hook = job("setup").annotated("argocd.argoproj.io/hook", "Sync");
    let ttl_as_text = job("seed").set(&["spec", TTL], "600");
    for (flags, rule, manifests, classes, said) in [
        ("", "job-never-cleaned", vec![hook()], "safe safe", "its log at once"),
        ("", "job-never-cleaned", vec![hook()], "safe safe", "add `ttlSecondsAfterFinished"),
        ("", "job-never-cleaned", vec![job("seed")], "unsafe", "this edit is unsafe"),
        ("--gitops=argocd", "job-never-cleaned", vec![argo_hook], "safe unsafe", "TTL is unsafe"),
        ("", "ttl-too-short", vec![hook().ttl(0)], "safe", "this edit is safe"),
        ("", "ttl-too-short", vec![job("seed").ttl(0)], "unsafe", "this edit is unsafe"),
        ("--gitops", "ttl-too-short", vec![job("seed").ttl(0)], "", "in a loop"),
        ("", "ttl-invalid", vec![ttl_as_text], "safe", "this edit is safe"),
        ("", "ttl-invalid", vec![job("seed").pod(TTL, 600)], "unsafe", "runs again"),
        ("", "failed-hook-blocks-retry", vec![hook().policy("hook-succeeded")], "unsafe", "retry"),
        (
            "",
            "left-after-uninstall",
            vec![account("setup").hook("pre-install"), user()],
            "unsafe",
            "state",
        ),
    ] {
        let finding = lint(flags, stream(manifests)).finding(rule).clone();
        assert_eq!(
            fields(items(&finding["changes"]), "applicability").join(" "),
            classes,
            "{finding}"
        );
        assert_says(text(&finding["help"]), said);
        assert_omits(text(&finding["help"]), "jobsweep fix");
    }
}

#[test]
fn a_short_ttl_that_render_gave_is_not_blamed_on_the_chart() {
    let hook = job("seed").hook("post-install").policy("hook-succeeded");
    for (flags, job, help) in [
        ("--ttl 3s", job("seed"), "`--ttl` to at least 300 s"),
        ("--ttl 3s", hook.clone(), "`--ttl` to at least 10 s"),
        ("--ttl 1h --failed-ttl 3s", hook, "`--failed-ttl` to at least 10 s"),
        ("", job("seed").annotated("jobsweep/ttl", "3s"), "`jobsweep/ttl` to at least 300 s"),
    ] {
        assert_says(&render(flags, &stream([job])).stderr, &format!("help: raise {help}\n"));
    }
}

#[test]
fn an_old_cluster_is_not_offered_a_kubectl_that_is_too_new_for_it() {
    let help = |version: &str| {
        let container = json!({"name": "main", "image": "bitnami/kubectl:1.16"});
        let hook = job("tidy").hook("pre-delete").pod("containers", [container]);
        advice(&format!("--kube-version {version}"), "job-cannot-run", [hook]).0
    };
    assert_says(&help("1.34"), KUBECTL);
    assert_omits(&help("1.16"), KUBECTL);
}

#[test]
fn sweep_is_promised_to_remove_only_a_test_pod_that_names_its_release() {
    let help = |pod: Manifest| {
        let report = lint("", stream([pod.hook("test")]));
        text(&report.finding("left-after-uninstall")["help"]).to_owned()
    };
    let pod = || object("v1", "Pod", "check");
    assert_says(&help(pod()), "removes it if you label it `app.kubernetes.io/instance`");
    assert!(help(pod().labelled("app.kubernetes.io/instance", "shop")).ends_with("removes it"));
}
