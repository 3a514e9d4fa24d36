//! Advice that depends on what only a chart can tell.

use super::under_one_helm;
use crate::support::*;

fn helps(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let report = sandbox.jobsweep("lint").args(arguments).report();
    report.findings().map(|finding| text(&finding["help"]).into()).collect()
}

#[test]
#[ignore = "needs Helm"]
fn a_key_that_lasting_data_may_need_is_to_be_kept() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/advice/key-outlives-release");
    let assert_kept = || {
        let help = helps(&sandbox, "key-outlives-release").concat();
        assert_says(&help, "helm.sh/resource-policy: keep");
        assert_omits(&help, "delete");
    };
    assert_kept();

    // Though only a hook reads it, it is the one copy of what that hook has set up.
    let reference = serde_json::json!([{"name": "key", "secret": {"secretName": "vault-key"}}]);
    let user = job("unseal").hook("pre-install").ttl(600).pod("volumes", reference);
    let user = user.annotated("helm.sh/hook-weight", "1");
    sandbox.write("key-outlives-release/templates/store.yaml", stream([user]));
    assert_kept();
}

#[test]
#[ignore = "needs Helm"]
fn a_job_of_one_install_or_one_revision_is_not_said_to_run_again() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/advice/runs-once-by-design");
    let helps = helps(&sandbox, "runs-once-by-design");
    assert_eq!(helps.len(), 2);
    assert_omits(&helps.concat(), "runs again");
    let said = sandbox.jobsweep("fix --unsafe-fixes runs-once-by-design").run().success().stdout;
    assert_says(&said, "Set a TTL");
    assert_omits(&said, "runs again");
}

#[test]
#[ignore = "needs Helm"]
fn a_value_that_another_job_reads_too_is_not_advised() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/value-shared-with-held-job");
    assert_omits(&helps(&sandbox, "value-shared-with-held-job").concat(), "jobs.ttl");
    std::fs::remove_file(sandbox.path("value-shared-with-held-job/templates/migrate.yaml"))
        .unwrap();
    assert_says(&helps(&sandbox, "value-shared-with-held-job").concat(), "jobs.ttl=3600");
}
