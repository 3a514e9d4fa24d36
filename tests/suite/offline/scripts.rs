//! The scripts in `fixtures/scripts`, and what surrounds a script: RBAC and custom resources.

use serde_json::json;

use crate::support::*;

const JOB: &str = "shop-migrate";

#[test]
fn every_row_of_the_table_holds() {
    let is_wrong = |[file, expected]: &[String; 2]| {
        let input = fixture(&format!("scripts/{file}"));
        let output = render("--kube-version 1.34 --drop-cleanup-hook", &input).stdout;
        let keeps_hook = || documents(&output).iter().any(|it| name_of(it) == "shop-cleanup");
        let is_cleaned =
            || lint("--kube-version 1.22", &input).job(JOB)["on_success"] == "cleanup-job";
        match expected.as_str() {
            "held" => ttl_of(&output, JOB).is_some(),
            "ttl" => ttl_of(&output, JOB).is_none(),
            "hook-kept" => !keeps_hook(),
            "not-cleaned" => !keeps_hook() || is_cleaned(),
            other => panic!("{other}"),
        }
    };
    let rows = table::<2>(&project("fixtures/scripts/EXPECTED.tsv"));
    assert_eq!(rows.into_iter().filter(is_wrong).collect::<Vec<_>>(), [[""; 2]; 0]);
}

fn running(workload: Manifest, command: &[&str]) -> Manifest {
    let container = json!({"name": "main", "image": "example/tool:1", "command": command});
    workload.pod("containers", json!([container])).pod("serviceAccountName", "ops")
}

fn beside_the_job(group: &str, workload: Manifest) -> String {
    let seed = job(JOB).labelled("step", "schema");
    stream(
        [seed, workload].into_iter().chain(rights("ops", group, "jobs", "get list watch delete")),
    )
}

#[test]
fn an_unknown_program_may_need_what_it_names_if_it_may_read_jobs() {
    let is_held = |group, argument| {
        let input = beside_the_job(group, running(deployment("web"), &["/app/run", argument]));
        ttl_of(&render("", &input).stdout, JOB).is_none()
    };
    for argument in [JOB, "step=schema", "%s-migrate"] {
        assert!(is_held("batch", argument), "{argument}");
        assert!(!is_held("volcano.example", argument), "{argument}");
    }
    for decoy in
        ["--host=shop-migrate", "http://shop-migrate/", "secret/shop-migrate", "step=other"]
    {
        assert!(!is_held("batch", decoy), "{decoy}");
    }
}

#[test]
fn a_hook_whose_own_program_deletes_the_job_is_a_probable_cleanup() {
    let hook = running(
        job("tidy").hook("post-install").policy("hook-succeeded"),
        &["/app/ctl", "delete", JOB],
    );
    let input = beside_the_job("batch", hook);
    let report = lint("", &input);
    assert_eq!(report.rules_for(JOB), ["job-never-cleaned"]);
    assert_says(text(&report.finding("job-never-cleaned")["message"]), "probable cleanup");
    let output = render("--kube-version 1.34 --drop-cleanup-hook", &input).stdout;
    assert_eq!([ttl_of(&output, JOB), ttl_of(&output, "tidy")], [Some(600); 2]);
}

#[test]
fn a_custom_resource_that_runs_again_and_again_is_a_lasting_waiter() {
    let template = deployment("web").waiting_for(JOB).0["spec"]["template"].take();
    let scaled = object("keda.sh/v1alpha1", "ScaledJob", "work")
        .set(&["spec", "jobTargetRef", "template"], template);
    assert_eq!(lint("", stream([job(JOB).ttl(600), scaled])).rules_for(JOB), ["waiter-loses-job"]);
}
