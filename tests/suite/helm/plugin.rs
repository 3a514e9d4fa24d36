//! `jobsweep plugin`, and the Helm 3 that may share Helm 4's plugin folder.

use crate::support::tools::helms;
use crate::support::*;

const FOLDER: &str = ".home/.local/share/helm/plugins";
const TEMPLATE: &str = "template shop chart --post-renderer jobsweep";

#[test]
#[ignore = "needs Helm"]
fn uninstall_undoes_install() {
    let [_, helm4] = helms();
    let sandbox = Sandbox::with(&helm4);
    sandbox.chart("chart", stream([job("seed")]));
    assert_says(&sandbox.jobsweep("plugin install").run().success().stderr, "Helm 3");
    sandbox.helm(TEMPLATE).run().success();

    assert_says(&sandbox.jobsweep("plugin uninstall").run().success().stdout, "Removed");
    assert!(!sandbox.path(FOLDER).join("jobsweep").exists());
    sandbox.helm(TEMPLATE).run().exits(1);
    assert_says(&sandbox.jobsweep("plugin uninstall").run().success().stdout, "not installed");
}

#[test]
#[ignore = "needs Helm"]
fn works_from_and_into_folders_with_awkward_names() {
    let [_, helm4] = helms();
    let sandbox = Sandbox::with(&helm4);
    sandbox.chart("chart", stream([job("seed")]));
    sandbox.shell(&format!("install -D '{BINARY}' 'my $tools/jobsweep'")).run().success();
    let elsewhere =
        |call: Call| call.env("HELM_PLUGINS", sandbox.path("my plugins")).run().success();
    elsewhere(sandbox.call(sandbox.path("my $tools/jobsweep")).args("plugin install"));
    assert!(sandbox.path("my plugins/jobsweep/plugin.yaml").is_file());
    assert_eq!(ttl_of(&elsewhere(sandbox.helm(TEMPLATE)).stdout, "seed"), Some(3600));
}

#[test]
#[ignore = "needs Helm"]
fn refuses_to_disable_the_plugins_of_a_helm_3() {
    let [helm3, helm4] = helms();
    let sandbox = Sandbox::with(&helm3);
    assert!(!sandbox.path(FOLDER).exists(), "Helm 3 needs no plugin");
    let plugin = "name: hello\nversion: 1.0.0\ncommand: echo hi\n";
    sandbox.write(&format!("{FOLDER}/hello/plugin.yaml"), plugin);
    let install = || sandbox.jobsweep("plugin install").env("HELM_BIN", &helm4.program);

    install().run().refused("HELM_PLUGINS");
    assert_eq!(sandbox.helm("hello").run().success().stdout, "hi\n");
    install().arg("--force").run().success();
    sandbox.helm("hello").run().exits(1);
}

#[test]
#[ignore = "needs Helm"]
fn leaves_alone_what_helm_installed() {
    let [_, helm4] = helms();
    let packed = "helm plugin package --sign=false kit && \
                  helm plugin install --verify=false jobsweep-1.0.0.tgz";
    let linked = "mv kit jobsweep && helm plugin install ./jobsweep";
    for install in [packed, linked, "helm plugin install ./kit"] {
        let sandbox = Sandbox::with(&helm4);
        sandbox.jobsweep("plugin uninstall").run().success();
        sandbox.chart("chart", stream([job("seed")]));
        let system = std::env::consts::OS.replace("macos", "darwin");
        let platform = if install == packed { format!("os: {system},") } else { String::new() };
        let manifest = format!(
            "{{apiVersion: v1, type: postrenderer/v1, name: jobsweep, version: 1.0.0, runtime: subprocess, \
             runtimeConfig: {{platformCommand: [{{{platform} command: '{BINARY}', args: [--ttl=777]}}]}}}}"
        );
        sandbox.write("kit/plugin.yaml", manifest);
        sandbox.shell(install).run().success();

        let again = sandbox.jobsweep("plugin install --force").run().success();
        assert_says(&again.stdout, "Changed nothing");
        sandbox.jobsweep("plugin uninstall").run().refused("helm plugin uninstall jobsweep");
        assert_eq!(ttl_of(&sandbox.helm(TEMPLATE).run().success().stdout, "seed"), Some(777));
        sandbox.helm("plugin uninstall jobsweep").run().success();
    }
}
