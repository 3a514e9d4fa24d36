//! `jobsweep fix --as values` and `--as patches`, for a chart that cannot be edited.

use super::{under_each_helm, under_one_helm};
use crate::support::*;

fn patches(sandbox: &Sandbox, chart: &str, flags: &str) -> Outcome {
    sandbox.jobsweep("fix --unsafe-fixes --as patches").arg(chart).args(flags).run().success()
}

/// What kustomize makes of the manifests.
fn patched(sandbox: &Sandbox, patches: &str, manifests: &str) -> String {
    sandbox.write("overlay/kustomization.yaml", format!("resources: [all.yaml]\n{patches}"));
    sandbox.write("overlay/all.yaml", manifests);
    let kustomize = sandbox.call(tools::find("kustomize", "kustomize"));
    kustomize.args("build overlay").run().success().stdout
}

#[test]
#[ignore = "needs Helm"]
fn values_reach_a_dependency_in_an_archive_and_the_rest_is_listed() {
    under_each_helm(|sandbox, _| {
        sandbox.copy("fixtures/charts/own-ttl-switch");
        sandbox.chart("shop", stream([job("keyless")]));
        sandbox.shell("mkdir shop/charts && mv own-ttl-switch shop/charts/larder").run().success();
        sandbox.helm("package shop").run().success();

        let fixed =
            sandbox.jobsweep("fix --unsafe-fixes --as values shop-0.1.0.tgz").run().success();
        assert_says(&fixed.stderr, "`keyless`");
        assert_says(&fixed.stderr, "a deploy that waits for it can fail");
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
            sandbox.helm("package shop --version 2.10.3").run().success();
            let manifests = sandbox.helm("template prod shop-2.10.3.tgz").run().success().stdout;
            let built = patched(sandbox, &patches(sandbox, "shop", flags).stdout, &manifests);
            ["prod-seed-2.10.3", "setup", "own", "awaited"].map(|name| ttl_of(&built, name))
        };
        assert_eq!(ttls(""), [Some(3600), Some(3600), Some(5000), None]);
        assert_eq!(ttls("--gitops"), [None, Some(3600), None, None]);
    });
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn patches_match_any_release_and_revision_but_no_neighbour_and_name_what_they_skip() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/.");
    let printed = patches(&sandbox, "release-named-like-chart", "").stdout;
    for (release, name) in
        [("kiln", "kiln-fire"), ("kiln-eu", "kiln-eu-fire"), ("a", "a-kiln-fire")]
    {
        let manifests = sandbox.helm("template").arg(release).arg("release-named-like-chart").run();
        assert_eq!(
            ttl_of(&patched(&sandbox, &printed, &manifests.success().stdout), name),
            Some(3600)
        );
    }

    let printed = patches(&sandbox, "revision-in-patch", "").stdout;
    let names = ["a-db-1", "a-db-27", "a-db-schema", "a-db-wipe"];
    let built = patched(&sandbox, &printed, &stream(names.map(job)));
    assert_eq!(names.map(|name| ttl_of(&built, name)), [Some(3600), Some(3600), None, None]);

    assert_says(&patches(&sandbox, "patches-skip-a-job", "").stderr, "Could not fix Job `first`");
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn under_a_named_controller_patches_take_away_a_ttl_that_loops() {
    let sandbox = under_one_helm();
    let hook = || job("setup").hook("pre-install").ttl(900);
    let looping = job("seed").ttl(900).annotated("argocd.argoproj.io/sync-wave", "1");
    let manifests = stream([looping, hook()]);
    sandbox.chart("shop", &manifests);
    assert_eq!(patches(&sandbox, "shop", "").stdout, "patches: []\n");

    let printed = sandbox.jobsweep("fix --as patches shop --gitops=argocd").run().success();
    assert_says(&printed.stderr, "immutable");
    // The build has to go on working once the chart drops the field.
    for manifests in [manifests, stream([job("seed"), hook()])] {
        let built = patched(&sandbox, &printed.stdout, &manifests);
        assert_eq!([ttl_of(&built, "seed"), ttl_of(&built, "setup")], [None, Some(900)]);
        assert_omits(&built, "null");
    }
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_patch_for_a_random_name_needs_the_charts_label() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/fix/random-name");
    let own = sandbox.helm("template prod random-name").run().success().stdout;
    let manifests = format!("{own}\n---\n{}", fixture("fix/unrelated-job.yaml"));
    let built = patched(&sandbox, &patches(&sandbox, "random-name", "").stdout, &manifests);
    let names = [name_of(&documents(&own)[0]).to_owned(), "ledger-initialize".into()];
    assert_eq!(names.map(|name| ttl_of(&built, &name)), [Some(3600), None]);

    let template = "random-name/templates/job.yaml";
    sandbox.write(template, sandbox.read(template).replace("app.kubernetes.io/name", "team"));
    let unlabelled = patches(&sandbox, "random-name", "");
    assert_eq!(unlabelled.stdout, "patches: []\n");
    assert_says(&unlabelled.stderr, "too vague");
}
