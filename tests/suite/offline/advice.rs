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
    let (help, _) = advice("--helm-timeout 30m", "job-never-cleaned", [job("seed")]);
    assert_says(&help, "ttlSecondsAfterFinished: 1800");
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
