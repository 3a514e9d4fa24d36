//! `jobsweep fix --as values` and `--as patches`, for a chart that cannot be edited.

use super::under_each_helm;
use crate::support::*;

#[test]
#[ignore = "needs Helm"]
fn values_reach_a_dependency_in_an_archive_and_the_rest_is_listed() {
    under_each_helm(|sandbox, _| {
        sandbox.copy("fixtures/charts/own-ttl-switch");
        sandbox.chart("shop", stream([job("keyless")]));
        sandbox.shell("mkdir shop/charts && mv own-ttl-switch shop/charts/larder").run().success();
        sandbox.helm("package shop").run().success();

        let fixed = sandbox.jobsweep("fix --as values shop-0.1.0.tgz").run().success();
        assert_says(&fixed.stderr, "`keyless`");
        assert_says(&fixed.stderr, "fails an upgrade that waits");
        sandbox.write("mine.yaml", &fixed.stdout);
        let rendered = sandbox.helm("template r shop -f mine.yaml").run().success().stdout;
        assert_eq!(ttl_of(&rendered, "larder-count"), Some(3600));
        assert_says(&sandbox.jobsweep("lint shop").run().stdout, "larder.expiry.enabled=true");
    });
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn patches_reach_hooks_and_versioned_names_and_spare_what_must_stay() {
    under_each_helm(|sandbox, _| {
        let jobs = [
            job("{{ .Release.Name }}-seed-{{ .Chart.Version }}"),
            job("setup").hook("pre-install"),
            job("own").ttl(5000),
            job("awaited"),
            deployment("web").waiting_for("awaited"),
        ];
        sandbox.chart("shop", stream(jobs));
        let ttls = |flags| {
            let patches =
                sandbox.jobsweep("fix --as patches shop").args(flags).run().success().stdout;
            sandbox
                .write("overlay/kustomization.yaml", format!("resources: [all.yaml]\n{patches}"));
            sandbox.helm("package shop --version 2.10.3").run().success();
            sandbox.write(
                "overlay/all.yaml",
                sandbox.helm("template prod shop-2.10.3.tgz").run().success().stdout,
            );
            let kustomize = tools::find("kustomize", "kustomize");
            let built = sandbox
                .shell(&format!("'{}' build overlay", kustomize.display()))
                .run()
                .success()
                .stdout;
            ["prod-seed-2.10.3", "setup", "own", "awaited"].map(|name| ttl_of(&built, name))
        };
        assert_eq!(ttls(""), [Some(600), Some(600), Some(5000), None]);
        assert_eq!(ttls("--gitops"), [None, Some(600), Some(5000), None]);
    });
}
