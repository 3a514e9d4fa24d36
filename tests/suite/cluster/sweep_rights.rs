//! Sweep under a ServiceAccount, and through a `KUBECTL_BIN` that chooses the user.

use serde_json::{Value, json};

use super::rig::*;
use super::sweep::{NOTHING, leftover, listed};
use super::sweep_protections::assert_spared;
use crate::support::*;

#[test]
#[ignore = "needs a control plane"]
fn needs_few_rights_on_an_old_cluster() {
    side_by_side(
        &ControlPlane::start("1.20"),
        scenarios![the_documented_rights_are_enough_and_each_is_needed],
    );
}

#[test]
#[ignore = "needs a control plane"]
fn fewer_rights_delete_less() {
    side_by_side(
        &ControlPlane::start("1.34"),
        scenarios![
            the_documented_rights_are_enough_and_each_is_needed,
            a_user_of_one_namespace_takes_only_jobs,
            a_wrapper_chooses_the_user,
            a_damaged_record_does_not_mean_that_a_release_is_gone,
        ],
    );
}

/// Gives the namespace's default account these rights there, and writes its kubeconfig, `limited`.
pub fn limit_user(deployer: &Deployer, rules: &Value) {
    let [_, role, binding] = rights("default", "", "", "");
    let binding = binding.set(&["metadata", "name"], "limited");
    let manifests = stream([role.set(&["rules"], rules.clone()), binding]);
    deployer.kubectl("apply -f -").stdin(manifests).run().success();
    deployer.write_kubeconfig(
        "limited",
        &deployer.cluster.api.token_for(&deployer.name, "default").unwrap(),
    );
}

/// Waits until the API server goes by the new rights.
pub fn await_right(deployer: &Deployer, right: &str, is_granted: bool) {
    let question = format!("--kubeconfig limited auth can-i {right}");
    eventually(is_granted, || deployer.kubectl(&question).run().status == Some(0));
}

fn the_documented_rights_are_enough_and_each_is_needed(deployer: &Deployer) {
    let jobs = [job("done"), job("once").script("createdb shop"), job("hook").hook("pre-install")];
    deployer.deploy(jobs).run().success();
    eventually(NOTHING, || deployer.running_jobs());
    let rules = &documents(&code_under("docs/sweep.md", "Rights"))[0]["rules"];
    let sweep = || {
        deployer
            .sweep("--kubeconfig limited --all-releases --pods --rerun done --delete --yes")
            .run()
    };

    for withheld in ["secrets", "persistentvolumeclaims", "cronjobs"] {
        let fewer = rules.to_string().replace(&format!("\"{withheld}\""), "\"none\"");
        limit_user(deployer, &serde_json::from_str(&fewer).unwrap());
        await_right(deployer, &format!("list {withheld}"), false);
        await_right(deployer, "list jobs", true);
        let report = sweep().exits(1).json();
        assert_eq!(leftover(&report, "done")["stays"], "unseen");
        assert_eq!(listed(&report, "deletable"), NOTHING);
    }
    limit_user(deployer, rules);
    await_right(deployer, "list cronjobs", true);
    let report = sweep().success().json();
    assert_says(&report["warnings"].to_string(), &format!("outside namespace {}", deployer.name));
    assert_eq!(deployer.contents(), ["jobs/once", "rolebindings/limited", "roles/default"]);
}

fn a_user_of_one_namespace_takes_only_jobs(deployer: &Deployer) {
    deployer.strand([job("done"), account("setup")]);
    limit_user(deployer, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    await_right(deployer, "list jobs", true);
    let report = deployer.sweep_away().args("--kubeconfig limited").run().success().json();
    assert_eq!(listed(&report, "deleted"), ["Job done"]);
    assert_spared(deployer, &report, "setup", "could not be read in full");
    deployer.sweep("--kubeconfig limited -A").run().refused("cannot list Jobs in every namespace");
}

fn a_wrapper_chooses_the_user(deployer: &Deployer) {
    deployer.strand([job("done")]);
    limit_user(deployer, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]));
    await_right(deployer, "list jobs", true);
    let sweep_as = |user: &str| {
        // Without `exec`, so that the proxy is the wrapper's child.
        let kubectl = deployer.cluster.kubectl.display();
        let script = format!(
            "echo $$ >group; '{kubectl}' --as={user} --as-group=system:authenticated \"$@\""
        );
        deployer.sweep_away().env("KUBECTL_BIN", deployer.script("kubectl", &script)).run()
    };
    let account = format!("system:serviceaccount:{}:default", deployer.name);
    assert_says(
        text(&leftover(&sweep_as(&account).exits(1).json(), "done")["reason"]),
        "403 Forbidden",
    );
    let report = sweep_as("root --as-group=system:masters").success().json();
    assert_eq!(listed(&report, "deleted"), ["Job done"]);
    let survivors =
        || deployer.shell("ps -A -o pgid=,stat= | grep -c \"^ *$(cat group) [^Z]\"").run().stdout;
    eventually("0\n", survivors);
}

fn a_damaged_record_does_not_mean_that_a_release_is_gone(deployer: &Deployer) {
    let hook = job("hook").hook("pre-install").labelled(INSTANCE, &deployer.name);
    deployer.deploy([hook]).run().success();
    let record = deployer.path_of(&format!("secrets/sh.helm.release.v1.{}.v1", deployer.name));
    deployer.cluster.api.patch(&record, json!({"stringData": {"release": "damaged"}})).unwrap();
    let report = deployer.sweep_away().run().exits(1).json();
    assert_spared(deployer, &report, "hook", "could not be read in full");
}
