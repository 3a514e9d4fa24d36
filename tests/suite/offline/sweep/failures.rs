//! It recovers from a failing server, or says what it could not see and spares what that may need.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::*;

const DELETE_SHOP: &str = "--release shop --delete --yes --command-timeout 2";

fn failing(is_hit: fn(&Request) -> bool, reply: fn() -> Reply) -> Server {
    Server::start(shop(), move |request, _| is_hit(request).then(reply))
}

#[test]
fn it_backs_off_on_429() {
    let mut refused = HashSet::new();
    let server = Server::start(shop(), move |request, _| {
        refused.insert(request.path.clone()).then_some(Reply::Status(429))
    });
    let report = sweep(&server, DELETE_SHOP).success().json();
    assert_eq!((deleted(&report), &report["warnings"]), (vec!["done", "old"], &json!([])));

    let (sender, times) = std::sync::mpsc::channel();
    let server = Server::start(shop(), move |request, _| {
        request
            .lists("deployments")
            .then(|| sender.send(Instant::now()))
            .map(|_| Reply::Status(429))
    });
    let report = sweep(&server, DELETE_SHOP).exits(1).json();
    assert_eq!(
        report["warnings"],
        json!(["Could not list `deployments.apps`: 429 Too Many Requests."])
    );
    assert_eq!(deleted(&report), NOTHING);
    let times = Vec::from_iter(times.try_iter());
    assert!((2..=5).contains(&times.len()) && times[1] - times[0] >= Duration::from_millis(100));
}

#[test]
fn a_listing_that_expires_midway_is_begun_again() {
    let server = failing(|request| request.query.contains_key("continue"), || Reply::Status(410));
    assert_eq!(deleted(&sweep(&server, DELETE_SHOP).success().json()), ["done", "old"]);
}

#[test]
fn half_a_listing_is_no_listing() {
    let replies: [fn() -> Reply; 3] =
        [|| Reply::Status(500), || Reply::Json(json!({})), || Reply::Silence];
    for reply in replies {
        let server = failing(|request| request.query.contains_key("continue"), reply);
        let report = sweep(&server, DELETE_SHOP).exits(1).json();
        assert_says(text(&report["warnings"][0]), "Could not list `deployments.apps`");
        assert_eq!(deleted(&report), NOTHING);
    }
}

#[test]
fn a_group_that_is_unavailable_stops_what_may_depend_on_it() {
    let server = failing(|request| request.path.contains("/apps/"), || Reply::Status(503));
    let report = sweep(&server, DELETE_SHOP).exits(1).json();
    assert_eq!(
        report["warnings"],
        json!(["Could not discover `apps/v1`: 503 Service Unavailable."])
    );
    assert_eq!(deleted(&report), NOTHING);

    let server = failing(|request| request.path.contains("/shop.example/"), || Reply::Status(503));
    let report = sweep(&server, DELETE_SHOP).success().json();
    assert_says(text(&report["warnings"][0]), "`shop.example/v1`");
    assert_eq!((deleted(&report), &report["staying"]["unseen"]), (vec!["done"], &json!(1)));

    let server = failing(|request| request.path.contains("/batch/"), || Reply::Status(503));
    sweep(&server, DELETE_SHOP).refused("cannot list Jobs in shop: 503");
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let server = failing(|_| true, || Reply::Silence);
    sweep(&server, "--command-timeout 1")
        .refused("no answer in 1 s; --command-timeout allows more");
}

#[test]
fn records_that_cannot_be_read_make_it_exit_1_even_with_nothing_to_list() {
    let server =
        Server::start([], |request, _| request.lists("secrets").then_some(Reply::Status(403)));
    assert_says(
        &sweep(&server, "").exits(1).stdout,
        "Could not list Helm's records: 403 Forbidden.",
    );
    let server = Server::start([record("shop", 1, "deployed", "a: [")], calm);
    assert_says(&sweep(&server, DELETE_ALL).exits(1).stdout, "records of `shop/shop`");
    sweep(&server, "--release other --delete --yes").success();
}

#[test]
fn a_damaged_record_may_hide_a_need_for_what_another_release_left() {
    let beside_damage = |namespace: &str, manifest: &str| {
        let damaged = record("web", 1, "deployed", manifest).within(namespace);
        sweep(&Server::start(shop().into_iter().chain([damaged]), calm), DELETE_SHOP)
    };
    assert_eq!(deleted(&beside_damage("shop", "a: [").exits(1).json()), NOTHING);
    assert_eq!(deleted(&beside_damage("other", "a: [old").success().json()), ["done"]);
    // A record elsewhere that names nothing here is not even parsed.
    assert_eq!(deleted(&beside_damage("other", "a: [older").success().json()), ["done", "old"]);
}

#[test]
fn a_kind_that_fails_to_list_blocks_every_deletion_unless_it_is_refused() {
    let server = failing(|request| request.lists("orders"), || Reply::Status(500));
    let report = sweep(&server, DELETE_ALL).exits(1).json();
    assert_eq!(deleted(&report), NOTHING);
    assert_says(text(&report["warnings"][0]), "`orders.shop.example`: 500");

    let server = failing(|request| request.lists("orders"), || Reply::Status(403));
    assert_eq!(deleted(&sweep(&server, DELETE_ALL).success().json()), ["done"]);
}

#[test]
fn no_job_goes_while_the_secrets_that_may_hold_a_script_are_unseen() {
    let lists_opaque_secrets = |request: &Request| {
        request.query.get("fieldSelector").is_some_and(|fields| fields == "type=Opaque")
    };
    let server = failing(lists_opaque_secrets, || Reply::Status(503));
    assert_eq!(deleted(&sweep(&server, DELETE_ALL).exits(1).json()), NOTHING);
}

#[test]
fn one_refusal_does_not_stop_the_rest() {
    let server = failing(|request| request.deletes("done"), || Reply::Status(403));
    let report = sweep(&server, DELETE_SHOP).exits(1).json();
    assert_eq!(deleted(&report), ["old"]);
    assert_eq!(report["leftovers"][0]["reason"], "not deleted: 403 Forbidden");
}
