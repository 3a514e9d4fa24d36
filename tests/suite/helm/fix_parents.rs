//! A chart is fixed with regard to the charts that depend on it.

use super::under_one_helm;
use crate::support::*;

const AWAITED: &str = "in the chart `shop`, which depends on this one, Deployment `web` waits";

#[test]
#[ignore = "needs Helm"]
fn a_sibling_keeps_the_job_that_its_parent_waits_for_and_no_other() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/siblings");
    sandbox
        .write("siblings/schema/templates/setup.yaml", stream([job("setup").hook("pre-install")]));
    let fix = || sandbox.jobsweep("fix --diff --unsafe-fixes siblings").run();

    let unbuilt = fix().exits(2);
    assert_eq!(unbuilt.stdout, "");
    assert_says(&unbuilt.stderr, "`shop` depends on this one and may need it");

    sandbox.helm("dependency build --skip-refresh siblings/shop").run().success();
    // The packed copy is then older than the sibling.
    let template = "siblings/schema/templates/job.yaml";
    sandbox.write(template, format!("# Sets up the tables.\n{}", sandbox.read(template)));
    let built = fix().success();
    assert_says(&built.stderr, AWAITED);
    assert_says(&built.stdout, "hook-succeeded");
    assert_omits(&built.stdout, TTL);
    assert_omits(&sandbox.jobsweep("lint siblings").run().stdout, "--unsafe-fixes");
}

#[test]
#[ignore = "needs Helm"]
fn a_subchart_that_is_named_alone_keeps_the_hook_that_its_parent_waits_for() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([deployment("web").waiting_for("migrate")]));
    sandbox.chart(
        "shop/charts/db",
        stream(["migrate", "seed"].map(|name| job(name).hook("pre-install"))),
    );
    let said = sandbox.jobsweep("fix shop/charts/db").run().success().stdout;
    assert_says(&said, &format!("Could not fix Job `migrate`: {AWAITED}"));
    assert_says(&said, "Set the delete policy for Job `seed`");
    assert_eq!(
        sandbox.read("shop/charts/db/templates/all.yaml").matches("hook-succeeded").count(),
        1
    );
    assert_omits(&sandbox.jobsweep("lint shop/charts/db").run().stdout, "jobsweep fix");
}
