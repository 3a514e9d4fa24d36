//! Jobs that must not run twice.

use serde_json::{Value, json};

use crate::support::*;

const RULE: &str = "job-unsafe-to-rerun";

fn job_with_volumes(name: &str, script: &str) -> Manifest {
    let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    let mut job =
        job(name).script(script).pod("volumes", json!([claim, {"name": "work", "emptyDir": {}}]));
    job.0["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "data", "mountPath": "/data"}, {"name": "work", "mountPath": "/work"}]);
    job
}

/// The scripts of a list in `fixtures/reruns.yaml` of which lint does not say that a second run
/// would do this `harm`, or whose Job does not get a TTL exactly if there is none.
fn misjudged(list: &str, harm: Option<&str>) -> Vec<String> {
    let lists = documents(&fixture("reruns.yaml")).remove(0);
    let scripts: Vec<_> = items(&lists[list]).map(text).collect();
    assert!(!scripts.is_empty());
    let name = |number: usize| format!("setup-{number}");
    let input = stream(scripts.iter().enumerate().map(|(at, it)| job_with_volumes(&name(at), it)));
    let (report, output) = (lint("", &input), render("", &input).stdout);
    let is_wrong = |(number, _): &(usize, &&str)| {
        let is_about_it = |it: &&Value| it["rule"] == RULE && it["name"] == name(*number);
        let message = report.findings().find(is_about_it).map(|it| text(&it["message"]));
        message.and_then(|it| Some(it.split_once("a second run would ")?.1)) != harm
            || ttl_of(&output, &name(*number)).is_some() != harm.is_none()
    };
    scripts.iter().enumerate().filter(is_wrong).map(|(_, script)| script.to_string()).collect()
}

#[test]
fn a_job_that_destroys_data_is_left_alone() {
    assert_eq!(misjudged("destroys", Some("destroy data")), [""; 0]);
}

#[test]
fn so_is_one_that_fails_the_second_time() {
    assert_eq!(misjudged("fails", Some("fail")), [""; 0]);
}

#[test]
fn guarded_forms_and_harmless_words_get_their_ttl() {
    assert_eq!(misjudged("harmless", None), [""; 0]);
}

#[test]
fn no_cleanup_job_deletes_it_either() {
    let input = stream([job("setup").script("dropdb shop")]);
    assert_eq!(render("--kube-version 1.20", &input).stdout, input);
}

#[test]
fn a_stated_time_overrules_it() {
    let input = stream([job("setup").script("dropdb shop").annotated("jobsweep/ttl", "1h")]);
    assert_eq!(ttl_of(&render("", &input).stdout, "setup"), Some(3600));
}

#[test]
fn what_was_stored_for_the_rule_that_it_replaces_still_counts() {
    let (sandbox, input) = (Sandbox::new(), stream([job("setup").script("dropdb shop")]));
    let findings = |flags: &str| {
        sandbox.jobsweep("lint").args(flags).stdin(&input).report().findings().count()
    };
    sandbox
        .jobsweep("lint --write-baseline old.json")
        .stdin(stream([job("setup")]))
        .run()
        .success();
    assert_eq!([findings(""), findings("--baseline old.json")], [1, 0]);
    for settings in ["rules: {job-never-cleaned: off}", "ignore: [job-never-cleaned]"] {
        sandbox.write("settings.yaml", settings);
        assert_eq!(findings("--config settings.yaml"), 0, "{settings}");
    }
}
