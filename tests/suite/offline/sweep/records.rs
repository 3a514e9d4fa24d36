//! What sweep takes from Helm's records.

use base64::prelude::*;

use super::*;

/// The record of `shop`, with these fields on top.
fn record_with(manifest: &Manifest, more: Value) -> Manifest {
    let mut content =
        json!({"version": 1, "info": {"status": "deployed"}, "manifest": manifest.to_string()});
    content.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let encoded = BASE64_STANDARD.encode(BASE64_STANDARD.encode(content.to_string()));
    record("shop", 1, "deployed", "").set(&["data", "release"], encoded)
}

fn reason_beside(record: Manifest, job: Manifest) -> String {
    let report = sweep(&Server::start([record, job], calm), "--rerun *").success().json();
    text(&report["leftovers"][0]["reason"]).into()
}

#[test]
fn a_release_in_another_namespace_holds_the_job_that_its_hook_will_wait_for() {
    let hook =
        job("last").hook("pre-delete").kubectl("wait --for=condition=complete job/done -n shop");
    let theirs = record("web", 1, "deployed", &hook.to_string()).within("other");
    let report = sweep(&Server::start([finished("done", "shop"), theirs], calm), "").json();
    assert_eq!(
        report["leftovers"][0]["reason"],
        "the hook Job `last` in namespace other waits for it"
    );
}

#[test]
fn a_record_may_lie_outside_its_releases_namespace() {
    let hook = job("setup").hook("post-install");
    let more = json!({"namespace": "shop", "hooks": [{"manifest": hook.to_string()}]});
    let record = record_with(&job("seed"), more).within("flux-system");
    // Helm puts no mark of its release on a hook.
    let unmarked = finished("setup", "shop").set(&["metadata", "annotations"], json!({}));
    let live = [finished("seed", "shop"), unmarked.hook("post-install")];
    let server = Server::start(live.into_iter().chain([record]), calm);
    let report = sweep(&server, DELETE_ALL).success().json();
    assert_eq!(deleted(&report), ["setup"]);
    assert_eq!(report["staying"], json!({"current-revision": 1}));
}

#[test]
fn the_recorded_chart_gives_the_reasons_that_render_has() {
    let seed = || finished("seed", "shop");
    let notes = json!({"info": {"status": "deployed", "notes": "kubectl logs job/seed"}});
    assert_says(&reason_beside(record_with(&job("seed"), notes), seed()), "NOTES.txt");

    let template = BASE64_STANDARD.encode(r#"{{ lookup "batch/v1" "Job" "shop" "seed" }}"#);
    let templates = [json!({"name": "templates/all.yaml", "data": template})];
    let chart = json!({"chart": {"metadata": {"name": "shop"}, "templates": templates}});
    for rendered in [job("seed"), config_map("later")] {
        assert_says(&reason_beside(record_with(&rendered, chart.clone()), seed()), "`lookup`");
    }

    let served = job("seed").set(&["spec", "template", "metadata", "labels", "app"], "seed");
    let service = object("v1", "Service", "board").set(&["spec", "selector", "app"], "seed");
    let record = record("shop", 1, "deployed", &stream([served, service]));
    assert_says(&reason_beside(record, seed()), "main work");
}
