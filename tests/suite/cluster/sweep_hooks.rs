//! The charts of `fixtures/sweep`: which hooks go, and what goes with them.

use serde_json::{Value, json};

use super::rig::*;
use super::sweep::{NOTHING, leftover, listed};
use crate::support::*;

pub fn takes_the_hooks_that_nothing_else_can_and_no_more(cluster: &ControlPlane) {
    side_by_side(
        cluster,
        scenarios![
            the_pods_of_a_job_that_stays_for_its_log_stay_too,
            an_ephemeral_claim_is_named_and_anything_else_holds_the_job,
            a_hook_of_flux_goes_whatever_word_another_namespace_has,
            only_a_job_of_kubectl_create_is_unmanaged,
        ],
    );
    hooks_of_other_kinds_are_undecided(&Deployer::new(cluster, &cluster.helms[0], "infra"));
}

fn install(deployer: &Deployer, release: &str, input: &str) {
    deployer.chart(release, fixture(&format!("sweep/{input}.yaml")));
    deployer.helm(&format!("install {release} {release}")).run().success();
}

fn sweep_all(deployer: &Deployer, flags: &str) -> Value {
    deployer.sweep("--all-releases --delete --yes").args(flags).run().success().json()
}

fn the_pods_of_a_job_that_stays_for_its_log_stay_too(deployer: &Deployer) {
    install(deployer, "token", "token-in-log");
    for chart in ["log-in-notes", "main-work"] {
        deployer.copy(&format!("fixtures/render/{chart}"));
        deployer.helm(&format!("install {chart} {chart}")).run().success();
    }
    eventually(3, || deployer.list("pods?fieldSelector=status.phase=Succeeded").len());
    eventually(NOTHING, || deployer.running_jobs());
    assert_eq!(listed(&sweep_all(deployer, "--pods"), "deletable"), NOTHING);

    let report = sweep_all(deployer, "--pods --rerun *");
    assert_eq!(listed(&report, "deletable"), NOTHING);
    for (job, reason) in
        [("shop-tokengen", "only copy"), ("bootstrap", "NOTES.txt"), ("train", "main work")]
    {
        assert_says(text(&leftover(&report, job)["reason"]), reason);
    }
}

fn an_ephemeral_claim_is_named_and_anything_else_holds_the_job(deployer: &Deployer) {
    install(deployer, "claim", "ephemeral-claim");
    // This control plane has no controller for ephemeral volumes.
    let pod = deployer.list("pods").remove(0);
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name_of(&pod), "uid": pod["metadata"]["uid"]});
    let owned = |object: Manifest| object.set(&["metadata", "ownerReferences"], [owner.clone()]);
    let claim = format!("{}-out", name_of(&pod));
    let spec = pod["spec"]["volumes"][0]["ephemeral"]["volumeClaimTemplate"]["spec"].clone();
    deployer.apply([
        owned(object("v1", "PersistentVolumeClaim", &claim).set(&["spec"], spec)),
        owned(object("v1", "Secret", "key")),
    ]);
    let report = sweep_all(deployer, "");
    assert_says(text(&leftover(&report, "launcher")["reason"]), "owns Secret `key`");

    deployer.kubectl("delete secret key").run().success();
    let report = sweep_all(deployer, "");
    let launcher = leftover(&report, "launcher");
    assert_says(text(&launcher["reason"]), &claim);
    let along = items(&launcher["takes_along"]).map(|part| text(&part["name"]));
    assert_eq!(Vec::from_iter(along), [name_of(&pod), &claim]);
    let is_going = |claim: &Value| claim["metadata"]["deletionTimestamp"].is_string();
    eventually(true, || deployer.list("persistentvolumeclaims").iter().all(is_going));
}

fn a_hook_of_flux_goes_whatever_word_another_namespace_has(deployer: &Deployer) {
    install(&deployer.neighbour("wordy"), "other", "word-in-another-namespace");
    install(deployer, "flux", "flux-hook");
    deployer.deploy([job("migrate").hook("post-install")]).run().success();
    let mut deleted = listed(&sweep_all(deployer, ""), "deleted");
    deleted.sort();
    assert_eq!(deleted, ["Job migrate", "Job shop-migrate"]);
}

fn only_a_job_of_kubectl_create_is_unmanaged(deployer: &Deployer) {
    for (name, command) in [
        ("created", "create"),
        ("saved", "create --save-config"),
        ("applied", "apply"),
        ("declared", "apply --server-side"),
    ] {
        deployer.kubectl(command).args("-f -").stdin(job(name).to_string()).run().success();
    }
    eventually(NOTHING, || deployer.running_jobs());
    let report = deployer.sweep("--unmanaged --delete --yes").run().success().json();
    assert_eq!(listed(&report, "deleted"), ["Job created"]);
}

fn hooks_of_other_kinds_are_undecided(deployer: &Deployer) {
    install(deployer, "infra", "hooks-of-other-kinds");
    deployer.helm("uninstall infra").run().success();
    let report = deployer.sweep("--release infra --delete --yes").run().success().json();
    assert_eq!(listed(&report, "needs_decision"), ["IngressClass public", "PriorityClass urgent"]);
}
