//! Lint on kustomizations, with real kustomize and kubectl.

use std::net::TcpListener;
use std::path::PathBuf;

use serde_json::json;

use crate::support::*;

/// A sandbox whose PATH has one of the two programs.
struct Builder {
    sandbox: Sandbox,
    folder: PathBuf,
}

impl Builder {
    fn with(tool: &str) -> Self {
        Self { sandbox: Sandbox::new(), folder: tools::find(tool, tool).parent().unwrap().into() }
    }

    fn lint(&self, arguments: &str) -> Call {
        self.sandbox.jobsweep("lint").args(arguments).env("PATH", &self.folder)
    }
}

fn under_each_builder(test: impl Fn(&Builder, &Sandbox)) {
    for builder in ["kustomize", "kubectl"].map(Builder::with) {
        test(&builder, &builder.sandbox);
        assert!(!builder.sandbox.was_contacted());
    }
}

fn patch(name: &str) -> Manifest {
    object("batch/v1", "Job", name)
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn what_an_overlay_builds_is_judged_and_its_patches_are_not() {
    under_each_builder(|builder, sandbox| {
        sandbox.copy("fixtures/inputs/kustomize-overlay");
        sandbox.write("kustomize-overlay/prod/unused.yaml", stream([patch("old").ttl(1)]));
        for input in ["", "/prod", "/prod/kustomization.yaml", "/prod/retries.yaml"] {
            let report = builder.lint(&format!("kustomize-overlay{input}")).report();
            assert_eq!(
                fields(report.runs(), "input"),
                ["kustomize-overlay/prod/kustomization.yaml"]
            );
            assert_eq!(report.job("quince-seed")["on_success"], "ttl");
            assert_eq!(report.findings().count(), 0);
        }
    });
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn a_finding_points_at_the_line_that_was_written() {
    under_each_builder(|builder, sandbox| {
        let base =
            format!("# Ours.\n{}", stream([account("a"), job("other").ttl(600), job("seed")]));
        sandbox.write("base/all.yaml", base.replace('\n', "\r\n"));
        sandbox.write("base/kustomization.yml", "\u{feff}resources: [all.yaml]");
        sandbox.write("dev/Kustomization", "namePrefix: dev-\nbases: [../base]");
        let with_ttl = json!({"resources": ["../base"], "components": ["../ttl"]});
        sandbox.write("prod/kustomization.yaml", with_ttl.to_string());
        let component = json!({"kind": "Component", "patchesStrategicMerge": [stream([patch("seed").ttl(900)])]});
        sandbox.write("ttl/kustomization.yaml", component.to_string());
        sandbox.write("dev/by-hand.yaml", stream([job("by-hand")]));

        let report = builder.lint(".").report();
        assert_eq!(fields(report.findings(), "name"), ["dev-seed", "by-hand"]);
        let kinds = base.lines().enumerate().filter(|(_, line)| *line == "kind: Job");
        let finding = report.finding("job-never-cleaned");
        assert_eq!(finding["file"], "base/all.yaml");
        assert_eq!(finding["line"], kinds.last().unwrap().0 + 1);

        let upgrade = builder.lint("prod --previous prod").report();
        assert_eq!((upgrade.jobs().count(), upgrade.findings().count()), (2, 0));
        assert_says(&builder.lint("ttl").run().success().stdout, "it is a component");
    });
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn generators_and_built_in_transformers_read_their_files() {
    under_each_builder(|builder, sandbox| {
        let mounts = json!([{"name": "scripts", "mountPath": "/scripts"}]);
        let container = json!({"name": "a", "image": "a", "command": ["sh", "/scripts/wait.sh"], "volumeMounts": mounts});
        let web = deployment("web")
            .pod("containers", json!([container]))
            .pod("volumes", json!([{"name": "scripts", "configMap": {"name": "scripts"}}]));
        sandbox.write("app/all.yaml", stream([job("held"), job("seed"), web]));
        sandbox.write("app/bin/wait.sh", "kubectl wait --for=condition=complete job/held");
        sandbox.write("shared/ttl.yaml", stream([patch("seed").ttl(900)]));
        let transformer =
            object("builtin", "PatchTransformer", "ttl").set(&["path"], "../shared/ttl.yaml");
        sandbox.write("app/config/ttl.yaml", stream([transformer]));
        let kustomization = json!({
            "resources": ["all.yaml"], "transformers": ["config/ttl.yaml"],
            "configMapGenerator": [{"name": "scripts", "files": ["bin/wait.sh"]}],
            "secretGenerator": [{"name": "keys", "envs": ["not-in-git.env"]}],
        });
        sandbox.write("app/kustomization.yaml", kustomization.to_string());
        let report = builder.lint(".").report();
        assert_eq!(fields(report.findings(), "rule"), ["job-held-by-waiter"]);
        assert_eq!(report.job("seed")["on_success"], "ttl");
    });
}

#[test]
#[ignore = "needs kustomize"]
fn nothing_is_fetched_and_no_plugin_runs() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let host = server.local_addr().unwrap();
    let url = format!("http://user:hunter2@{host}/a/b.yaml?token=hunter2");

    let builder = Builder::with("kustomize");
    let sandbox = &builder.sandbox;
    let plugin =
        sandbox.script("plugin", &format!(": > {}; exit 1", sandbox.path("ran").display()));
    let function = json!({"exec": {"path": plugin}}).to_string();
    let function =
        object("shop.example/v1", "Own", "a").annotated("config.kubernetes.io/function", &function);
    let remote_patch = object("builtin", "PatchTransformer", "a").set(&["path"], &*url);
    sandbox.write("app/job.yaml", stream([job("seed")]));
    sandbox.write("app/function.yaml", stream([function]));
    sandbox.write("deep/kustomization.yaml", json!({"Resources": [url]}).to_string());

    let remote_base = format!("skipped the remote base `{host}/a/b.yaml`");
    let remote_file = "skipped, since it needs the remote file";
    for (field, value, note, jobs) in [
        ("bases", json!([url]), &*remote_base, 1),
        ("bases", json!(["../deep"]), &remote_base, 1),
        ("bases", json!([format!("ssh://git@{host}/a/b.yaml")]), &remote_base, 1),
        ("helmCharts", json!([{"name": "a", "repo": url}]), "skipped the charts under", 1),
        ("generators", json!(["function.yaml"]), "skipped the plugin `Own`", 1),
        ("transformers", json!(["function.yaml"]), "since it needs the plugin `Own`", 0),
        ("transformers", json!([stream([remote_patch])]), remote_file, 0),
        ("components", json!([url]), remote_file, 0),
        ("crds", json!([url]), remote_file, 0),
        ("openapi", json!({"path": url}), remote_file, 0),
        ("patches", json!([{"PATH": url}]), remote_file, 0),
        ("patchesStrategicMerge", json!([url]), remote_file, 0),
        ("replacements", json!([{"path": url}]), remote_file, 0),
        (
            "configMapGenerator",
            json!([{"name": "a", "files": [format!("a={url}")]}]),
            remote_file,
            0,
        ),
        ("secretGenerator", json!([{"name": "a", "envs": [url]}]), remote_file, 0),
        ("imports", json!([url]), "knows no field `imports`", 0),
    ] {
        let kustomization = json!({"resources": ["job.yaml"], field: value});
        sandbox.write("app/kustomization.yaml", kustomization.to_string());
        let report = builder.lint("app/kustomization.yaml --command-timeout 10").report();
        assert_says(text(&report.0["warnings"][0]), note);
        assert_eq!(report.jobs().count(), jobs, "{field}");
        assert_omits(&report.0.to_string(), "hunter2");
    }

    let patches_remote = json!({"resources": [url], "patches": [{"path": "job.yaml"}]});
    sandbox.write("app/kustomization.yaml", patches_remote.to_string());
    let outcome = builder.lint("app/kustomization.yaml").run().success();
    assert_says(&outcome.stdout, "skipped, since it does not build without the remote base");
    assert!(server.accept().is_err() && !sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs kustomize"]
fn a_broken_kustomization_is_an_error_in_its_own_names() {
    let builder = Builder::with("kustomize");
    builder.sandbox.write("app/job.yaml", stream([job("seed"), job("seed")]));
    builder.sandbox.write("loop/kustomization.yaml", "resources: [../app]");
    for (kustomization, cause) in [
        ("resources: [gone.yaml]", "app/kustomization.yaml names `gone.yaml`, which is no file"),
        ("resources: [job.yaml]", "app/job.yaml"),
        ("resources: [../loop]", "cycle"),
        ("resources: [", "line 1"),
    ] {
        builder.sandbox.write("app/kustomization.yaml", kustomization);
        assert_omits(
            &builder.lint("app/kustomization.yaml").run().refused(cause).stderr,
            "jobsweep-part",
        );
    }
    builder.sandbox.write("app/kustomization.yaml", "resources: [../loop]");
    builder.lint(".").run().exits(2);
}
