//! The differential test: after each step, what remains is what `lint --format json` predicted.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use super::rig::*;
use crate::support::*;

const TTL_SECONDS: u32 = 3;
const POLICIES: [&str; 3] = ["before-hook-creation", "hook-succeeded", "hook-failed"];
const HELMS_AT_ONCE: usize = 3;

/// One Job in a release of its own, since a failed hook stops the hooks after it.
struct Case {
    name: String,
    job: Manifest,
    is_failing_hook: bool,
    fate: String,
}

fn cases(version: &str) -> Vec<Case> {
    let hook = || job("").hook("post-install,post-upgrade");
    let mut jobs = vec![("plain".to_owned(), job("")), ("hook".to_owned(), hook())];
    // What a policy does is up to Helm, so one Kubernetes version is enough for all of them.
    for subset in (1..8).filter(|&subset| version == "1.34" || subset == 0b011) {
        let chosen: Vec<_> =
            (0..3).filter(|bit| subset >> bit & 1 == 1).map(|bit| POLICIES[bit]).collect();
        jobs.push((format!("hook-{subset:03b}"), hook().policy(&chosen.join(","))));
    }
    type Variation = fn(Manifest) -> Manifest;
    let variations: [(_, Variation); 3] = [
        ("ttl", |job| job.ttl(TTL_SECONDS)),
        ("kept", Manifest::kept),
        ("failing", Played::failing),
    ];
    for (suffix, vary) in variations {
        let varied = jobs.iter().map(|(name, job)| (format!("{name}-{suffix}"), vary(job.clone())));
        jobs.extend(varied.collect::<Vec<_>>());
    }

    let predict = |(name, job): (String, Manifest)| {
        let job = job.set(&["metadata", "name"], name.as_str());
        let fails = name.ends_with("failing");
        let report = lint(&format!("--kube-version {version}"), job.to_string());
        let fate = text(&report.job(&name)[if fails { "on_failure" } else { "on_success" }]).into();
        Case { is_failing_hook: fails && name.starts_with("hook"), name, job, fate }
    };
    jobs.into_iter().map(predict).collect()
}

fn for_all(cases: &[Case], step: impl Fn(&Case) + Sync) {
    at_once(cases.chunks(cases.len().div_ceil(HELMS_AT_ONCE)), |chunk| {
        chunk.iter().for_each(&step)
    });
}

/// Requires that exactly the Jobs with one of these fates remain, and returns their UIDs.
#[track_caller]
fn remaining(deployer: &Deployer, cases: &[Case], fates: &[&str]) -> BTreeMap<String, String> {
    let names = || cases.iter().filter(|case| fates.contains(&&*case.fate)).map(|case| &case.name);
    let mut predicted: Vec<_> =
        names().flat_map(|name| [format!("jobs/{name}"), format!("pods/{name}")]).collect();
    predicted.sort();
    eventually([""; 0], || deployer.running_jobs());
    thread::sleep(Duration::from_secs((2 * TTL_SECONDS).into()));
    eventually(predicted, || deployer.contents());
    deployer
        .list("jobs")
        .iter()
        .map(|job| (name_of(job).into(), job["metadata"]["uid"].to_string()))
        .collect()
}

fn agrees_on(version: &str) {
    const LINGERING: [&str; 3] = ["next-run", "uninstall", "never"];
    let cases = cases(version);
    under_each_helm(version, |deployer| {
        let deploy = |command: &str, Case { name, .. }: &Case| {
            deployer.helm(&format!("{command} {name} {name} --disable-openapi-validation")).run()
        };
        for_all(&cases, |case| {
            deployer.chart(&case.name, case.job.to_string());
            deploy("install", case).exits(case.is_failing_hook.into());
        });
        let installed = remaining(deployer, &cases, &LINGERING);

        for_all(&cases, |case| _ = deploy("upgrade", case));
        let upgraded = remaining(deployer, &cases, &LINGERING);
        for Case { name, fate, .. } in
            cases.iter().filter(|case| installed.contains_key(&case.name))
        {
            assert_eq!(installed[name] != upgraded[name], fate == "next-run", "{name} is replaced");
        }

        for_all(&cases, |case| _ = deployer.helm("uninstall").arg(&case.name).run().success());
        remaining(deployer, &cases, &["next-run", "never"]);
    });
}

#[test]
#[ignore = "needs a control plane"]
fn on_1_20() {
    agrees_on("1.20");
}

#[test]
#[ignore = "needs a control plane"]
fn on_1_22() {
    agrees_on("1.22");
}

#[test]
#[ignore = "needs a control plane"]
fn on_1_34() {
    agrees_on("1.34");
}

#[test]
#[ignore = "needs a control plane"]
fn a_failed_hook_blocks_the_retry_exactly_when_lint_says_so() {
    under_each_helm("1.34", |deployer| {
        for (policy, blocks) in [("hook-succeeded", true), ("before-hook-creation", false)] {
            let hook = || job(policy).hook("pre-install,pre-upgrade").policy(policy);
            deployer.deploy([hook().failing()]).run().exits(1);
            let retry = deployer.deploy([hook()]).run();
            let report = deployer.jobsweep("lint chart").report();
            assert_eq!(report.rules_for(policy).contains(&"failed-hook-blocks-retry"), blocks);
            retry.exits(blocks.into());
        }
    });
}
