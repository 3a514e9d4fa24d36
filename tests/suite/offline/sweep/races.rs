//! The cluster changes between the verdict and the deletion.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

/// The releases `first` and `second`, each with one dead Job of its own name.
fn two_releases() -> impl Iterator<Item = Manifest> {
    ["first", "second"]
        .into_iter()
        .flat_map(|name| [finished(name, name), record(name, 1, "deployed", "")])
}

#[test]
fn it_looks_again_before_the_first_deletion() {
    let mut has_arrived = false;
    let server = Server::start(two_releases(), move |request, objects| {
        // The records are the last thing that it reads.
        let is_late = request.query.get("labelSelector").is_some_and(|it| it == "owner=helm");
        if is_late && !std::mem::replace(&mut has_arrived, true) {
            objects.push(stored(deployment("web").waiting_for("first")));
        }
        None
    });
    let report = sweep(&server, DELETE_ALL).success().json();
    assert_eq!(report["leftovers"][0]["reason"], "Deployment `web` in namespace shop waits for it");
    assert_eq!(server.names(), ["first", "web"]);
}

#[test]
fn a_long_sweep_keeps_looking() {
    let started = Instant::now();
    let server = Server::start(two_releases(), move |request, objects| {
        if request.deletes("first") {
            objects.push(stored(deployment("web").waiting_for("second")));
            // Longer than any look so far can serve.
            sleep(Duration::from_secs(1).max(8 * started.elapsed()));
        }
        None
    });
    sweep(&server, DELETE_ALL).success();
    assert_eq!(server.names(), ["second", "web"]);
}

#[test]
fn a_release_that_begins_an_operation_or_gains_a_revision_is_skipped() {
    for (revision, status) in [(2, "pending-upgrade"), (2, "deployed"), (1, "uninstalling")] {
        let server = Server::start(two_releases(), move |request, objects| {
            if request.deletes("first") {
                let written = stored(record("second", revision, status, ""));
                objects.retain(|it| name_of(it) != name_of(&written));
                objects.push(Manifest(written).set(&["metadata", "resourceVersion"], "2").0);
            }
            None
        });
        assert_eq!(deleted(&sweep(&server, DELETE_ALL).success().json()), ["first"]);
        assert_eq!(server.names(), ["second"]);
    }
}

#[test]
fn an_object_that_changes_at_the_last_moment_stays_and_one_that_goes_counts() {
    for field in ["uid", "resourceVersion"] {
        let server = Server::start(two_releases(), move |request, objects| {
            if request.deletes("first") {
                objects[0]["metadata"][field] = "another".into();
            } else if request.deletes("second") {
                objects.retain(|it| name_of(it) != "second");
            }
            None
        });
        let report = sweep(&server, DELETE_ALL).success().json();
        assert_eq!(
            (deleted(&report), &report["staying"]),
            (vec!["second"], &json!({"changed": 1}))
        );
        assert_eq!(server.names(), ["first"]);
    }
}

#[test]
fn nothing_goes_if_the_second_look_fails() {
    for kind in ["deployments", "jobs", "secrets"] {
        let mut seen = HashSet::new();
        let server = Server::start(two_releases(), move |request, _| {
            let selectors =
                ["labelSelector", "fieldSelector"].map(|it| request.query.get(it).cloned());
            (request.lists(kind) && !seen.insert(selectors)).then_some(Reply::Status(403))
        });
        assert_eq!(deleted(&sweep(&server, DELETE_ALL).exits(1).json()), NOTHING, "{kind}");
        assert_eq!(server.names(), ["first", "second"]);
    }
}
