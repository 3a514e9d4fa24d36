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
            let call = call.env("ARGOCD_APP_NAME", "team_shop").env("ARGOCD_APP_NAMESPACE", "shop");
            call.env("KUBE_VERSION", "1.30").env("KUBE_API_VERSIONS", "v1,a.example/v1").run()
        };
        let hook = job("{{ .Release.Name }}-setup").hook("pre-install");
        let hook = super::only_if(".Capabilities.APIVersions.Has \"a.example/v1\"", hook);
        sandbox.chart("chart", stream([job("seed")]) + &hook);
        let output = generate().success().stdout;
        assert_eq!([ttl_of(&output, "seed"), ttl_of(&output, "shop-setup")], [None, Some(600)]);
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

fn block_with(words: &str) -> String {
    code_blocks(&page(RECIPES)).find(|(_, code)| code.contains(words)).unwrap().1.into()
}

#[test]
#[ignore = "needs Helm"]
fn a_chained_post_renderer_still_finds_the_calling_helm() {
    under_each_helm(|sandbox, helm| {
        let script = block_with("other-renderer").replace("other-renderer", "sed s/seed/sown/");
        sandbox.write("chain/chain.sh", script);
        sandbox.write("chain/plugin.yaml", block_with("postrenderer/v1"));
        sandbox.shell("chmod +x chain/chain.sh").run().success();
        if helm.major == 4 {
            sandbox.helm("plugin install chain").run().success();
        }
        sandbox.chart("chart", stream([job("seed")]));
        let call =
            sandbox.helm("template shop chart --kube-version 1.30 --timeout 20m --post-renderer");
        let output = call.arg(if helm.major == 4 { "chain" } else { "./chain/chain.sh" }).run();
        assert_eq!(ttl_of(&output.success().stdout, "sown"), Some(1200));
    });
}

#[test]
#[ignore = "needs kustomize"]
fn it_works_as_a_kustomize_function() {
    let sandbox = Sandbox::new();
    sandbox.write("function.yaml", block_with("kind: Transformer"));
    sandbox.write("seed.yaml", stream([job("seed")]));
    sandbox.write("kustomization.yaml", "{resources: [seed.yaml], transformers: [function.yaml]}");
    std::os::unix::fs::symlink(BINARY, sandbox.path("jobsweep")).unwrap();
    let build = sandbox.call(tools::find("kustomize", "kustomize"));
    let output = build.args("build --enable-alpha-plugins --enable-exec").run().success();
    assert_eq!(ttl_of(&output.stdout, "seed"), Some(600));
}
