//! Hooks that have to last: who is seen to need them, and that no advice deletes them.

use serde_json::json;

use crate::support::*;

const NOTHING: [&str; 0] = [];
const EVERY_DEPLOY: &str = "pre-install,pre-upgrade";

fn claim() -> Manifest {
    object("v1", "PersistentVolumeClaim", "data")
}

fn with_claim(workload: Manifest) -> Manifest {
    workload.pod("volumes", json!([{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}]))
}

fn with_settings(workload: Manifest) -> Manifest {
    workload.pod("volumes", json!([{"name": "a", "configMap": {"name": "env"}}]))
}

fn check<const N: usize>(manifests: [Manifest; N]) -> Report {
    lint("", stream(manifests))
}

fn upgrade<const N: usize>(old: Manifest, new: [Manifest; N]) -> Report {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", old.to_string());
    sandbox.jobsweep("lint --previous old.yaml").stdin(stream(new)).report()
}

#[track_caller]
fn help(report: &Report, rule: &str) -> String {
    text(&report.finding(rule)["help"]).into()
}

#[test]
fn a_database_is_never_advised_a_policy_that_replaces_it() {
    let cluster = object("postgresql.cnpg.io/v1", "Cluster", "db").policy("hook-failed");
    for database in [cluster, deployment("db").policy("hook-succeeded")] {
        let report = check([database.hook(EVERY_DEPLOY)]);
        assert!(!report.rules_for("db").contains(&"failed-hook-blocks-retry"));
    }
    let settings = config_map("env").hook(EVERY_DEPLOY).policy("hook-failed");
    check([settings]).finding("failed-hook-blocks-retry");
}

#[test]
fn a_daemon_set_that_shares_its_settings_with_a_later_hook_is_meant_to_go() {
    let is_reported = |kind: &str, verdict: Manifest| {
        let hook = |object: Manifest, weight| {
            object
                .hook("pre-install")
                .policy("hook-succeeded")
                .annotated("helm.sh/hook-weight", weight)
        };
        let probe = with_settings(deployment("probe")).set(&["kind"], kind);
        let report = check([hook(config_map("env"), "1"), hook(probe, "2"), hook(verdict, "3")]);
        report.rules_for("probe").contains(&"hook-deleted-while-used")
    };
    assert!(is_reported("DaemonSet", job("verdict")));
    assert!(is_reported("Deployment", with_settings(job("verdict"))));
    assert!(!is_reported("DaemonSet", with_settings(job("verdict"))));
}

#[test]
fn a_claim_is_kept_from_every_later_run() {
    let web = || with_claim(deployment("web"));
    for hook in [
        claim().hook(EVERY_DEPLOY).policy("hook-succeeded"),
        claim().hook("pre-install,pre-rollback"),
    ] {
        assert_says(&help(&check([hook, web()]), "hook-deleted-while-used"), "`pre-install` only");
    }
    let report = upgrade(claim(), [claim().hook(EVERY_DEPLOY).kept()]);
    assert_says(&help(&report, "hook-changed-on-upgrade"), "keep it a plain object");

    assert_eq!(upgrade(claim().hook("pre-install"), [web()]).rules_for("data"), NOTHING);
    let unused = upgrade(claim().hook("pre-install"), [deployment("web")]);
    assert_says(&help(&unused, "left-after-upgrade"), "may hold data");
}

#[test]
fn rights_a_namespace_and_a_plain_jobs_settings_are_in_use_too() {
    let passing = |object: Manifest| object.hook("pre-install").policy("hook-succeeded");
    let is_reported =
        |report: Report, name| report.rules_for(name).contains(&"hook-deleted-while-used");
    let namespace = passing(object("v1", "Namespace", "apps"));
    assert!(is_reported(check([namespace, deployment("web").within("apps")]), "apps"));
    assert!(is_reported(check([passing(config_map("env")), with_settings(job("seed"))]), "env"));

    let beside = |other: Manifest| {
        let [account, role, binding] = rights("app", "", "pods", "get");
        let web = deployment("web").pod("serviceAccountName", "app");
        check([account, passing(role), passing(binding), web, other])
    };
    let hook = job("setup").hook("post-install");
    assert!(is_reported(beside(hook.clone()), "app"));
    assert!(!is_reported(beside(hook.pod("serviceAccountName", "app")), "app"));
}

#[test]
fn a_workload_that_mounts_a_post_install_hook_is_a_deadlock() {
    let is_deadlock = |events, replicas: u32| {
        let web = with_settings(deployment("web")).set(&["spec", "replicas"], replicas);
        check([config_map("env").hook(events), web]).rules_for("env").contains(&"hook-deadlock")
    };
    assert!(is_deadlock("post-install", 1));
    assert!(!is_deadlock("post-install", 0));
    assert!(!is_deadlock("pre-install", 1));
}

#[test]
fn advice_to_move_or_rename_a_job_minds_its_waiters_and_its_data() {
    let early = || with_claim(job("migrate").hook("pre-install"));
    assert_says(&help(&check([early(), claim()]), "job-cannot-run"), "at `post-install`");
    let awaited = check([early(), claim(), deployment("web").waiting_for("migrate")]);
    assert_says(&help(&awaited, "job-cannot-run"), "a plain Job");

    let reset = |database| job("reset").script(&format!("dropdb {database}"));
    assert_says(
        &help(&upgrade(reset("a"), [reset("b")]), "job-immutable-on-upgrade"),
        "unsafe to rerun",
    );
    let looping = lint("--gitops=argocd", stream([reset("a").ttl(600)]));
    assert_eq!(
        help(&looping, "ttl-reruns-job"),
        "remove the TTL, and annotate it `jobsweep/ttl: never`"
    );
}

#[test]
fn a_finalizer_needs_a_real_operator_and_a_hook_that_does_something() {
    let is_reported = |group, script: &str| {
        let store = object("shop.example/v1", "Store", "main")
            .set(&["metadata", "finalizers"], ["shop.example/drain"]);
        let workloads = [deployment("operator"), job("undo").hook("pre-delete").script(script)];
        let workloads = workloads.map(|it| it.pod("serviceAccountName", "operator"));
        let chart =
            rights("operator", group, "stores", "*").into_iter().chain(workloads).chain([store]);
        lint("", stream(chart)).rules_for("main") == ["finalizer-outlives-operator"]
    };
    assert!(is_reported("shop.example", "echo bye"));
    assert!(!is_reported("shop.example", "/app/drain"));
    assert!(!is_reported("*", "echo bye"));
}
