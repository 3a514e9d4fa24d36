//! What sweep says that it did, and the flags that bound it.

use super::*;

#[test]
fn it_prints_each_deletion_and_ends_with_counts() {
    let stray = job("stray").set(&["status"], finished("", "").0["status"].clone());
    let server = Server::start(shop().into_iter().chain([stray]), calm);
    let output = client_of(&server).jobsweep("sweep --unmanaged").args(DELETE_ALL).run().success();
    assert!(
        output.stdout.starts_with("Deleted Job shop/stray\nDeleted Job shop/done\n"),
        "{}",
        output.stdout
    );
    let counts = "No release: 1 deleted.\nRelease shop: 1 deleted and 2 protected.\n\
                  Staying: 1 in use and 1 left out by a flag.\n2 deleted and 2 protected.\n";
    assert!(output.stdout.ends_with(counts), "{}", output.stdout);
}

#[test]
fn a_signal_brings_the_account_so_far() {
    let releases = ["a", "b", "c"]
        .into_iter()
        .flat_map(|name| [finished(name, name), record(name, 1, "deployed", "")]);
    let server =
        Server::start(releases, |request, _| request.deletes("b").then_some(Reply::Silence));
    let script = format!(
        "touch log; jobsweep sweep --format json {DELETE_ALL} 2>log & \
         until grep -q 'Deleted Job shop/a' log; do sleep 0.05; done; kill -TERM $!; wait $!"
    );
    let report = client_of(&server).shell(&script).run().exits(1).json();
    assert_eq!(deleted(&report), ["a"]);
    assert_says(text(&report["warnings"][0]), "Stopped by a signal");
    assert_eq!(server.names(), ["b", "c"]);
}

#[test]
fn pods_that_the_garbage_collector_has_yet_to_remove_are_no_failure() {
    let pod = object("v1", "Pod", "done-1")
        .set(&["metadata", "ownerReferences"], json!([{"uid": "uid-done"}]))
        .set(&["status", "phase"], "Succeeded");
    let server = Server::start([finished("done", "shop"), pod], calm);
    let report = sweep(&server, &format!("{DELETE_ALL} --timeout 0")).success().json();
    assert_eq!(deleted(&report), ["done"]);
    assert_eq!(report["warnings"], json!(["The garbage collector has yet to remove 1 Pod."]));
}

#[test]
fn a_plan_above_max_deletions_deletes_nothing() {
    let server = Server::start(shop(), calm);
    let (before, flags) = (server.names(), "--release shop --delete --yes --max-deletions");
    assert_says(&sweep(&server, &format!("{flags} 1")).exits(1).stdout, "The plan has 2 objects");
    assert_eq!(server.names(), before);
    assert_eq!(deleted(&sweep(&server, &format!("{flags} 2")).success().json()), ["done", "old"]);
}

#[test]
fn a_selector_that_may_mean_something_else_is_refused() {
    let server = Server::start([finished("done", "shop").labelled("team", "a")], calm);
    let sandbox = client_of(&server);
    let with = |selector| sandbox.jobsweep("sweep --format json --selector").arg(selector).run();
    for selector in ["", "team=", "team=a,", "team>1", "team in ()", "team a", "team=a b=c"] {
        with(selector).refused("write terms such as");
    }
    for (selector, matches) in
        [("team in (a, b),!x", true), ("team == a", true), ("team!=a", false)]
    {
        assert_eq!(with(selector).success().json()["leftovers"][0]["deletable"], matches);
    }
}

#[test]
fn only_what_a_verdict_needs_is_fetched_whole() {
    let (sender, whole) = std::sync::mpsc::channel();
    let server = Server::start([], move |request, _| {
        if request.query.contains_key("limit") && !request.headers.contains_key("accept") {
            _ = sender.send(
                request.path.clone()
                    + request.query.get("fieldSelector").map_or("", String::as_str),
            );
        }
        None
    });
    sweep(&server, "").success();
    let whole = Vec::from_iter(whole.try_iter()).join(" ");
    assert_says(&whole, "secretstype=Opaque");
    assert_omits(&whole, "type!=Opaque");
    assert_omits(&whole, "serviceaccounts");
}
