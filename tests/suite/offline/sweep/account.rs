//! What sweep says that it did, and the flags that bound it.

use super::*;

/// A finished Job with no marks, whose spec `manager` has written.
fn made_by(manager: &str, name: &str) -> Manifest {
    let entries = json!([
        {"manager": manager, "fieldsV1": {"f:spec": {}}},
        {"manager": "kube-controller-manager", "fieldsV1": {"f:status": {}}},
    ]);
    let status = finished("", "").0["status"].clone();
    job(name).set(&["metadata", "managedFields"], entries).set(&["status"], status)
}

#[test]
fn it_prints_each_deletion_and_ends_with_counts() {
    let stray = made_by("kubectl-create", "stray");
    let server = Server::start(shop().into_iter().chain([stray]), calm);
    let output = client_of(&server).jobsweep("sweep --unmanaged").args(DELETE_ALL).run().success();
    assert!(
        output.stdout.starts_with("Deleted Job shop/stray\nDeleted Job shop/done\n"),
        "{}",
        output.stdout
    );
    let counts = "Objects of no release: 1 deleted.\nRelease shop: 1 deleted and 2 protected.\n\
                  The objects that stay, by reason: 1 in use and 1 left out by a flag.\n2 deleted and 2 protected.\n";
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

#[test]
fn the_preview_of_unmanaged_is_what_it_deletes() {
    let strays = [made_by("kubectl-create", "stray"), made_by("Terraform", "managed")];
    let server = Server::start(shop().into_iter().chain(strays), calm);
    let preview = sweep(&server, "--unmanaged").success().json();
    let deletable = items(&preview["leftovers"]).filter(|leftover| leftover["deletable"] == true);
    assert_eq!(Vec::from_iter(deletable.map(|leftover| &leftover["name"])), ["stray"]);
    assert_eq!(deleted(&sweep(&server, "--unmanaged --delete --yes").success().json()), ["stray"]);
}

#[test]
fn nothing_in_a_settings_file_widens_a_sweep() {
    let ended = |name, end, time: &str| {
        let condition = json!({"type": end, "status": "True", "lastTransitionTime": time});
        finished(name, "shop").set(&["status", "conditions"], [condition])
    };
    let objects = [
        finished("seed", "shop"),
        ended("young", "Complete", &now()),
        ended("failed", "Failed", "2020-01-01T00:00:00Z"),
        record("shop", 1, "deployed", &job("seed").to_string()),
    ];
    let server = Server::start(objects, calm);
    let sandbox = client_of(&server);
    sandbox.write(".jobsweep.yaml", "rerun: ['*']\nolder-than: 0\nsweep: {failed-older-than: 0}\n");
    let sweep = || sandbox.jobsweep("sweep").args(DELETE_ALL).env("JOBSWEEP_RERUN", "*");
    assert_says(&sweep().run().success().stderr, "line 2: only a flag or a variable lowers");
    assert_eq!(server.names(), ["seed", "young", "failed"]);
    sweep().args("--rerun seed --older-than 0 --failed-older-than 0").run().success();
    assert_eq!(server.names(), NOTHING);
}

#[test]
fn the_text_leads_with_what_goes_and_counts_what_tells_nothing() {
    let setup = account("quiet-setup").hook("pre-install");
    let pod = (object("v1", "Pod", "awaited-1").hook("pre-install").labelled(INSTANCE, "shop"))
        .set(&["metadata", "ownerReferences"], json!([{"uid": "uid-awaited"}]))
        .set(&["status", "phase"], "Succeeded");
    let more = [record("quiet", 1, "deployed", &setup.to_string()), setup, pod];
    let server = Server::start(shop().into_iter().chain(more), |request, _| {
        request.lists("orders").then_some(Reply::Status(403))
    });
    let report = |flags| client_of(&server).jobsweep("sweep").args(flags).run().success().stdout;
    let (short, verbose) = (report(""), report("--verbose"));
    assert_says(short.lines().nth(2).unwrap(), "deletable");
    for count in ["1 kind could not be listed", "decide in 1 other release", "lists 2 more"] {
        assert_says(&short, count);
    }
    for name in ["awaited-1", "quiet-setup", "Release quiet", "Could not list `orders"] {
        assert_omits(&short, name);
        assert_says(&verbose, name);
    }
}
