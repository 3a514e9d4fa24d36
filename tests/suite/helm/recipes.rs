//! The commands of `docs/recipes.md`, run as they stand there.

use super::under_each_helm;
use crate::support::*;

const RECIPES: &str = "docs/recipes.md";

#[test]
#[ignore = "needs Helm"]
fn the_argo_cd_plugin_gives_only_hooks_a_ttl_and_fails_when_helm_does() {
    let plugin = documents(&code_under(RECIPES, "Argo CD")).remove(0);
    let step = &plugin["spec"]["generate"];
    under_each_helm(|sandbox, _| {
        let generate = || {
            let words = items(&step["command"]).chain(items(&step["args"])).map(text);
            let call = words.fold(sandbox.call("env").args("-C chart"), Call::arg);
            let call = call.env("ARGOCD_APP_NAME", "shop").env("ARGOCD_APP_NAMESPACE", "shop");
            call.env("KUBE_VERSION", "1.30").run()
        };
        sandbox.chart("chart", stream([job("seed"), job("setup").hook("pre-install")]));
        let output = generate().success().stdout;
        assert_eq!([ttl_of(&output, "seed"), ttl_of(&output, "setup")], [None, Some(600)]);
        sandbox.chart("chart", "{{ fail \"broken\" }}");
        generate().exits(1);
    });
}

#[test]
#[ignore = "needs Helm"]
fn the_snapshot_test_fails_exactly_when_the_output_changes() {
    under_each_helm(|sandbox, _| {
        let check = || sandbox.shell(&code_under(RECIPES, "Snapshot tests"));
        sandbox.chart("chart", stream([job("seed")]));
        sandbox.shell("git init").run().success();
        check().run().exits(1);
        sandbox.shell("git add snapshots").run().success();
        check().env("JOBSWEEP_TTL", "7").run().success();
        sandbox.chart("chart", stream([job("load")]));
        check().run().exits(1);
    });
}
