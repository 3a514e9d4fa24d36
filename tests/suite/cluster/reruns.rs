//! Whether a Job that is gone runs again, as far as that rests on what Helm records. These cases run
//! beside those of `upgrades`, on one control plane.

use serde_json::json;

use super::rig::*;
use super::upgrades::{WAITING, assert_no_diff, job_names, report, seed, step, swept};
use crate::support::*;

const NO_JOB: [&str; 0] = [];

pub fn leaves_an_expired_job_out_and_warns_once(deployer: &Deployer) {
    let deploy = |sql: &str| {
        let reading =
            seed(1).pod("volumes", json!([{"name": "sql", "configMap": {"name": "sql"}}]));
        let call = deployer.deploy([config_map("sql").set(&["data", "up"], sql), reading]);
        let call = call.args("--post-renderer jobsweep --post-renderer-args=--quiet");
        call.env("JOBSWEEP_REPORT", "report.txt")
    };
    let warnings_of = |call: Call| {
        call.run().success();
        assert_eq!(job_names(deployer), NO_JOB);
        deployer.read("report.txt")
    };
    deploy("one").run().success();
    deployer.expire("seed");
    assert_no_diff(deployer, "--quiet");
    assert_says(
        &warnings_of(deploy("one")),
        "If it failed, upgrade with `--post-renderer-args=--rerun=seed`",
    );
    assert_eq!(warnings_of(deploy("one").args(WAITING)), "");
    assert_no_diff(deployer, "--run-once");
    assert_says(&warnings_of(deploy("two")), "ConfigMap `sql`, which has changed");

    let blind = "--post-renderer-args=--hermetic --post-renderer-args=--run-once";
    assert_says(&deploy("two").args(blind).run().exits(1).stderr, "has to read the release");

    deploy("two").arg("--post-renderer-args=--rerun=seed").args(WAITING).run().success();
    deploy("three").run().success();
    deployer.expire("seed");
    let warnings = warnings_of(deploy("three"));
    assert_says(&warnings, "a ConfigMap, which has changed");
    assert_omits(&warnings, "never seen");

    deployer.apply([seed(1)]);
    deploy("three").run().success();
    deployer.kubectl("delete job seed").run().success();
    deployer.uninstall();
    eventually([""; 0], || deployer.contents());
}

pub fn only_a_rollback_to_a_revision_that_holds_the_job_runs_it_again(deployer: &Deployer) {
    let upgrade = || swept(deployer, [seed(1), account("web")]).run().success();
    let fail_and_roll_back = || {
        let refused = config_map("bad").set(&["data", "no key has a space"], "");
        let call = swept(deployer, [seed(1), account("web"), refused]);
        assert_says(
            &call.arg(deployer.rollback_flag()).run().exits(1).stderr,
            "has been rolled back",
        );
    };
    upgrade();
    for is_upgraded_before_expiry in [false, true] {
        if is_upgraded_before_expiry {
            upgrade();
        }
        deployer.expire("seed");
        fail_and_roll_back();
        assert_eq!(job_names(deployer), ["seed"]);
    }
    deployer.expire("seed");
    upgrade();
    fail_and_roll_back();
    upgrade();
    assert_eq!(job_names(deployer), NO_JOB);
}

pub fn runs_a_job_again_that_was_deleted_by_hand_in_any_time_zone(deployer: &Deployer) {
    // Helm records the time in the deployer's zone, and prints it without that.
    let deploy = |zone| swept(deployer, [seed(1)]).env("TZ", zone).run().success();
    deploy("America/Los_Angeles");
    for zone in ["Asia/Tokyo", "UTC"] {
        deployer.finished("seed");
        deployer.kubectl("delete job seed").run().success();
        deploy(zone);
        assert_eq!(step(deployer)["runs_again"], true);
    }
    swept(deployer, [seed(1)]).env("TZ", "Asia/Tokyo").env("JOBSWEEP_TTL", "1").run().success();
    eventually(NO_JOB, || job_names(deployer));
    deploy("UTC");
    assert_eq!(job_names(deployer), NO_JOB);
}

pub fn keeps_a_failed_job_and_remembers_it_past_a_rollback(deployer: &Deployer) {
    let deploy = || swept(deployer, [seed(1).labelled("app", "shop").failing()]);
    deploy().run().success();
    deployer.finished("seed");
    assert_no_diff(deployer, "--quiet");
    deploy().run().success();
    assert!(deployer.finished("seed")["spec"][TTL].is_null());
    assert_says(text(&report(deployer).job("seed")["kept_because"]), "it has failed");
    assert_no_diff(deployer, "--quiet");

    deployer.helm("rollback").arg(&deployer.name).run().success();
    deployer.expire("seed");
    deploy().run().success();
    assert_eq!(job_names(deployer), ["seed"]);
}

pub fn sees_many_jobs_with_or_without_the_right_to_list(deployer: &Deployer) {
    let chart = || (0..5).map(|number| job(&format!("seed-{number}")).endless());
    deployer.apply([job("bystander"), account("user")]);
    swept(deployer, chart()).run().success();
    let sees_all = || report(deployer).jobs().all(|job| job["upgrade"]["live"] == "running");
    swept(deployer, chart()).run().success();
    assert!(sees_all());

    let rules = json!([
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]},
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["get", "create", "patch"]},
    ]);
    let [_, role, binding] = rights("user", "", "", "");
    deployer.apply([role.set(&["rules"], rules), binding]);
    let token = deployer.cluster.api.token_for(&deployer.name, "user").unwrap();
    deployer.write_kubeconfig("admin", &token);
    eventually(Some(0), || deployer.kubectl("get job bystander").run().status);
    swept(deployer, chart()).run().success();
    assert!(sees_all());
}
