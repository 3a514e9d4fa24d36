//! Which workloads that list all Jobs hold them.

use super::*;

const INVENTORIES: &[&str] = &[
    "kubectl get jobs -A -o json > /reports/jobs.json",
    "kubectl get jobs -o name | wc -l",
    "mkdir -p /r && kubectl get jobs -A > /r/jobs && upload /r/jobs || echo failed",
    "set -euo pipefail; kubectl get jobs -o json | jq -r '.items[].metadata.name' | sort",
    "kubectl get jobs -o json | curl -d @- http://inventory/jobs",
    "count=$(kubectl get jobs --no-headers | wc -l); echo \"jobs: $count\"",
    "for job in $(kubectl get jobs -o name); do echo $job; done",
    "curl -s https://kubernetes/apis/batch/v1/jobs > /tmp/jobs",
    "python -c 'from kubernetes import client; print(client.BatchV1Api().list_job_for_all_namespaces())'",
];
const WAITS: &[&str] = &[
    "until kubectl get jobs | grep -q Complete; do sleep 1; done",
    "while true; do kubectl get jobs > /tmp/jobs; sleep 9; done",
    "if kubectl get jobs | grep -q 1/1; then serve; fi",
    "kubectl get jobs | grep -q 1/1 && serve",
    "kubectl get jobs -o json | check-jobs && serve",
    "if kubectl get jobs -o name > /tmp/jobs; then serve; fi",
    "set -e; kubectl get jobs | grep Complete; serve",
    "count=$(kubectl get jobs -o name | wc -l); [ $count -gt 0 ] || exit 1; serve",
    "case $(kubectl get jobs) in *Complete*) serve;; esac",
    "kubectl get jobs > /tmp/jobs; if grep -q Complete /tmp/jobs; then serve; fi",
    "set -e; kubectl get jobs -o json | jq -e '.items[0]'; serve",
    "for job in $(kubectl get jobs -o name); do kubectl wait --for=condition=complete $job; done",
    "kubectl get jobs -o name | xargs kubectl wait --for=condition=complete",
    "kubectl wait --for=condition=complete jobs --all",
    "kubectl get jobs -w -o name | head -1; serve",
    "curl -s 'https://kubernetes/apis/batch/v1/jobs?watch=true' | head -1; serve",
    "retry kubectl get jobs -o name > /tmp/jobs",
    "python -c 'import time\nwhile not api.list_namespaced_job(ns).items: time.sleep(1)'",
];

fn deletable_beside(lister: Value) -> Vec<String> {
    let jobs = ["load-data", "migrate-db"].map(|name| job(name, "true", "Complete"));
    Cluster::live(jobs, []).with([lister]).rerunning().deletable()
}

fn cron_job(script: &str) -> Value {
    object("batch/v1", "CronJob", "report", json!({"spec": {"jobTemplate": running(script)}}))
}

#[test]
fn a_mere_listing_holds_only_the_jobs_of_its_own_release() {
    for script in INVENTORIES {
        assert_eq!(deletable_beside(cron_job(script)), ["load-data", "migrate-db"], "{script}");
        assert_eq!(deletable_beside(labelled(cron_job(script))), NOTHING, "{script}");
    }
}

#[test]
fn a_listing_in_an_init_container_a_loop_or_a_condition_is_a_wait() {
    for script in WAITS {
        assert_eq!(deletable_beside(cron_job(script)), NOTHING, "{script}");
    }
    for script in INVENTORIES {
        let init = running(script)["spec"]["template"]["spec"]["containers"].take();
        let web = with_pod(deployment("serve"), json!({"initContainers": init}));
        assert_eq!(deletable_beside(web), NOTHING, "{script}");
    }
}

#[test]
fn a_listing_that_decides_whether_a_server_starts_is_a_wait() {
    let probed = |script: &str, probe: &str| {
        let mut web = deployment(script);
        web["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] =
            json!({"exec": {"command": ["sh", "-c", probe]}});
        deletable_beside(web)
    };
    for probe in [
        "kubectl get jobs -o json | check-jobs",
        "curl -s https://kubernetes/apis/batch/v1/jobs | check-jobs",
        "python -c 'check(api.list_namespaced_job(ns))'",
    ] {
        assert_eq!(probed("serve", probe), NOTHING, "{probe}");
    }
    for script in [
        "set -e; kubectl get jobs -o json | check-jobs; serve",
        "kubectl get jobs -o name > /tmp/jobs; check /tmp/jobs && serve",
    ] {
        assert_eq!(deletable_beside(deployment(script)), NOTHING, "{script}");
    }
    let report = "set -e; kubectl get jobs -o name | sort > /www/jobs; serve";
    assert_eq!(probed(report, "cat /www/jobs"), ["load-data", "migrate-db"]);
}

#[test]
fn a_listing_still_holds_the_jobs_that_it_names_or_selects() {
    for script in [
        "kubectl get jobs -o json | jq '.items[] | select(.metadata.name == \"migrate-db\")'",
        "kubectl get jobs -A | grep migrate | wc -l",
        "kubectl get jobs -l job-name=migrate-db -o name > /tmp/jobs",
    ] {
        assert_eq!(deletable_beside(cron_job(script)), ["load-data"], "{script}");
    }
}
