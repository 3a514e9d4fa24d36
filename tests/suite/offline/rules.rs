//! The rules on reported situations and on their edge cases. Each rule's own example is a unit test.

use serde_json::json;

use crate::support::*;

#[test]
fn situations_from_bug_reports() {
    for [file, flags, object, must, must_not] in table(&project("fixtures/cases/EXPECTED.tsv")) {
        let report =
            lint(&format!("--kube-version 1.34 {flags}"), fixture(&format!("cases/{file}")));
        let rules = report.rules_for(&object);
        let is_reported = |rule: &str| rules.contains(&rule);
        assert!(must.split_terminator(',').all(is_reported), "{file} {object}: {rules:?}");
        assert!(!must_not.split_terminator(',').any(is_reported), "{file} {object}: {rules:?}");
    }
}

#[test]
fn hook_words_are_read_as_helm_reads_them() {
    let sloppy = job("a").hook(" Post-Install , test").policy("HOOK-SUCCEEDED, hook-failed");
    assert_eq!(lint("", stream([sloppy])).rules_for("a"), [""; 0]);

    let report = lint("", stream([job("a").hook("post-instal")]));
    assert_eq!(report.rules_for("a"), ["hook-annotation-invalid"]);
    assert_says(text(&report.finding("hook-annotation-invalid")["help"]), "`post-install`");

    let report = lint("", stream([job("a").ttl(600).policy("hook-succeeded")]));
    assert_eq!(report.finding("hook-annotation-invalid")["severity"], "warning");
}

#[test]
fn argo_cds_hooks_count_only_under_gitops() {
    let hook = job("a")
        .annotated("argocd.argoproj.io/hook", "PreSync")
        .annotated("argocd.argoproj.io/hook-delete-policy", "HookSucceeded,HookFailed");
    let input = stream([hook]);
    assert_eq!(lint("--gitops", &input).job("a")["on_success"], "hook-policy");
    assert_eq!(lint("", &input).job("a")["on_success"], "uninstall");
}

#[test]
fn a_ttl_counts_by_version() {
    let input = stream([job("a").ttl(600)]);
    assert_eq!(lint("--kube-version 1.20", &input).rules_for("a"), ["job-never-cleaned"]);
    assert_eq!(lint("--kube-version 1.21", &input).rules_for("a"), ["ttl-not-guaranteed"]);
    assert_eq!(lint("--kube-version 1.23", &input).rules_for("a"), [""; 0]);
}

#[test]
fn an_account_from_outside_the_release_is_given_the_benefit_of_the_doubt() {
    let hook = job("a").hook("pre-install").ttl(600).pod("serviceAccountName", "theirs");
    assert_eq!(lint("", stream([hook.kubectl("delete secret old")])).rules_for("a"), [""; 0]);
}

#[test]
fn leftovers_with_one_cause_share_a_finding() {
    let hooks = ["a", "b", "c"].map(|name| account(name).hook("pre-install"));
    let report = lint("", stream(hooks.into_iter().chain([account("d").kept()])));
    let groups = report.findings().map(|it| (text(&it["severity"]), items(&it["objects"]).count()));
    assert_eq!(groups.collect::<Vec<_>>(), [("warning", 3), ("note", 1)]);
}

#[test]
fn a_twin_or_a_delete_hook_counts_as_cleanup() {
    let hook = || account("a").hook("pre-install");
    let remover = job("tidy").hook("post-delete").ttl(600).kubectl("delete sa a");
    assert_eq!(lint("", stream([hook()])).rules_for("a"), ["left-after-uninstall"]);
    assert_eq!(lint("", stream([hook(), account("a")])).rules_for("a"), [""; 0]);
    assert_eq!(lint("", stream([hook(), remover])).rules_for("a"), [""; 0]);
}

fn upgrade(old: Manifest, new: Manifest) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", stream([old]));
    let report = sandbox.jobsweep("lint --previous old.yaml").stdin(stream([new])).report();
    let about_upgrades = report.findings().filter(|it| {
        text(&it["rule"]).ends_with("on-upgrade") || it["rule"] == "left-after-upgrade"
    });
    about_upgrades.map(|it| format!("{} {}", text(&it["severity"]), text(&it["rule"]))).collect()
}

#[test]
fn only_a_change_to_an_immutable_field_of_a_plain_job_fails_an_upgrade() {
    let changed = || job("a").script("true");
    assert_eq!(upgrade(job("a"), changed()), ["error job-immutable-on-upgrade"]);
    assert_eq!(upgrade(job("a").ttl(600), changed()), ["warning job-immutable-on-upgrade"]);
    assert_eq!(upgrade(job("a"), job("a").ttl(600).labelled("chart", "2")), [""; 0]);
    assert_eq!(upgrade(job("a"), job("a").pod("volumes", json!([]))), [""; 0]);
    assert_eq!(upgrade(job("a").hook("pre-upgrade"), changed().hook("pre-upgrade")), [""; 0]);
}

#[test]
fn only_a_dropped_hook_is_left_by_an_upgrade() {
    let hook = || account("old").hook("pre-install");
    assert_eq!(upgrade(hook(), account("new")), ["warning left-after-upgrade"]);
    assert_eq!(upgrade(hook().policy("hook-succeeded"), account("new")), [""; 0]);
    assert_eq!(upgrade(account("old"), account("new")), [""; 0]);
}
