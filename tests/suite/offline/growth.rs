//! Scripts that are too much work to follow, or that many Pods share.

use serde_json::json;

use crate::support::*;

const WAIT: &str = "kubectl wait --for=condition=complete job/seed";
const OVER_BUDGET: &str = "went over its budget of work";

fn branches(count: usize) -> String {
    (0..count).map(|n| format!("if [ -n \"$A{n}\" ]; then V{n}=a; else V{n}=b; fi\n")).collect()
}

fn elif_chain(count: usize) -> String {
    let arms: String =
        (0..count).map(|n| format!("elif [ \"$MODE\" = m{n} ]; then V{n}=a\n")).collect();
    format!("if [ -z \"$MODE\" ]; then V=a\n{arms}fi\n")
}

fn mounting(workload: Manifest, holder: &str) -> Manifest {
    let mut workload =
        workload.pod("volumes", json!([{"name": "code", "configMap": {"name": holder}}]));
    workload.0["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "code", "mountPath": "/code"}]);
    workload
}

#[test]
fn a_wait_past_the_budget_holds_its_job_and_debug_says_why() {
    for (start, is_over) in
        [(branches(5), false), (branches(2000), true), (elif_chain(10_000), true)]
    {
        let input = stream([job("seed"), deployment("web").script(&(start + WAIT))]);
        let outcome = render("--debug", &input);
        assert_eq!(ttl_of(&outcome.stdout, "seed"), None);
        assert_eq!(outcome.stderr.contains(OVER_BUDGET), is_over, "{}", outcome.stderr);
    }
}

#[test]
fn past_the_budget_a_mounted_script_may_still_run() {
    let code = config_map("code").set(&["data", "wait.sh"], "#!/bin/sh\nkubectl wait job/$1\n");
    let web = deployment("web").script(&(elif_chain(10_000) + "/code/wait.sh \"$(hostname)\""));
    let input = stream([job("seed"), code, mounting(web, "code")]);
    assert_eq!(ttl_of(&render("", &input).stdout, "seed"), None);
}

#[test]
fn past_the_budget_nothing_counts_as_a_cleanup_and_harm_is_still_seen() {
    let after_much = |name, end| job(name).script(&(elif_chain(10_000) + end));
    let tidy = after_much("tidy", "kubectl delete job seed").hook("post-install");
    assert_ne!(lint("", stream([job("seed"), tidy])).job("seed")["on_success"], "cleanup-job");
    let jobs = [
        after_much("drops", "dropdb shop"),
        after_much("creates", "createdb shop"),
        after_much("checks", "createdb shop || true"),
    ];
    let report = lint("", stream(jobs));
    let is_unsafe = |name| report.rules_for(name).contains(&"job-unsafe-to-rerun");
    assert_eq!(["drops", "creates", "checks"].map(is_unsafe), [true, true, false]);
}

#[test]
fn a_script_that_many_pods_share_holds_every_job_that_it_names() {
    let names = Vec::from_iter((0..40).map(|n| format!("step-{n}")));
    for (file, start, line) in [
        ("wait.py", "python", "api.read_namespaced_job('NAME', 'shop')\n"),
        ("wait.sh", "sh", "kubectl wait --for=condition=complete job/NAME\n"),
    ] {
        let script: String = names.iter().map(|name| line.replace("NAME", name)).collect();
        let waiter =
            |name| deployment(&format!("{name}-web")).script(&format!("{start} /code/{file}"));
        let pairs = names.iter().flat_map(|name| [job(name), mounting(waiter(name), "code")]);
        let input =
            stream(pairs.chain([job("other"), config_map("code").set(&["data", file], script)]));
        let output = documents(&render("", &input).stdout);
        let with_ttl = output.iter().filter(|it| it["spec"]["ttlSecondsAfterFinished"].is_u64());
        assert_eq!(Vec::from_iter(with_ttl.map(name_of)), ["other"], "{file}");
    }
}

#[test]
fn past_the_budget_harm_and_waits_count_however_they_are_spelt() {
    let ttl_beside = |manifests: Vec<Manifest>| {
        let outcome = render("--debug", &stream(manifests));
        assert_says(&outcome.stderr, OVER_BUDGET);
        ttl_of(&outcome.stdout, "seed")
    };
    let after_much = |workload: Manifest, end| workload.script(&(branches(2000) + end));
    let code = config_map("code").set(&["data", "reset.sh"], "dropdb shop");
    let running =
        |end| ttl_beside(vec![code.clone(), mounting(after_much(job("seed"), end), "code")]);
    assert_eq!(running("./seed"), Some(3600));
    for end in [
        "PGPASSWORD=a timeout 9 dropdb shop", "main() {\n  createdb shop\n}\nmain",
        "echo 'DROP\nTABLE orders' | psql", "CLIENT=redis-cli; $CLIENT flushall",
        "bash /code/reset.sh",
    ] {
        assert_eq!(running(end), None, "{end}");
    }
    let wait = "until kubectl get pods | grep seed | grep Completed; do sleep 1; done";
    assert_eq!(ttl_beside(vec![job("seed"), after_much(deployment("web"), wait)]), None);
}
