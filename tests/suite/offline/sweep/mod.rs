//! `jobsweep sweep` against a server that is not Kubernetes, and so can misbehave on cue.

mod account;
mod connections;
mod destination;
mod failures;
mod logins;
mod races;
mod records;
mod server;

use serde_json::{Value, json};

use crate::support::*;
use server::{Reply, Request, Server, record, stored};

const DELETE_ALL: &str = "--all-releases --delete --yes";
const NOTHING: [&str; 0] = [];

fn finished(name: &str, release: &str) -> Manifest {
    job(name)
        .annotated("meta.helm.sh/release-name", release)
        .annotated("meta.helm.sh/release-namespace", "shop")
        .set(&["status", "conditions"], json!([{"type": "Complete", "status": "True"}]))
}

/// The release `shop`: the Jobs `awaited` and `done`, a dead hook account, and five Deployments, of
/// which the last waits for `awaited`.
fn shop() -> Vec<Manifest> {
    let old = account("old").hook("pre-install");
    let records =
        [record("shop", 1, "superseded", &old.to_string()), record("shop", 2, "deployed", "")];
    let servers = ["a", "b", "c", "d"].map(deployment).into_iter();
    let others = [
        deployment("web").waiting_for("awaited"),
        finished("awaited", "shop"),
        finished("done", "shop"),
        old,
    ];
    servers.chain(others).chain(records).collect()
}

fn calm(_: &Request, _: &mut Vec<Value>) -> Option<Reply> {
    None
}

fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "shop"}}],
    })
}

/// A sandbox whose kubeconfig leads to the server.
fn client_of(server: &Server) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".home/kubeconfig",
        kubeconfig(json!({"server": server.url}), json!({})).to_string(),
    );
    sandbox
}

fn sweep(server: &Server, flags: &str) -> Outcome {
    client_of(server).jobsweep("sweep --format json").args(flags).env("PATH", "").run()
}

fn deleted(report: &Value) -> Vec<&str> {
    items(&report["leftovers"])
        .filter(|it| it["deleted"] == true)
        .map(|it| text(&it["name"]))
        .collect()
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
