//! Fixes random charts, and judges the result under every setting of their switches.
//!
//! `FIX_CHARTS` says how many to make, and `FIX_SEED` which is the first.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::support::random_chart::{self, SETTINGS, Setting};
use crate::support::tools::helms;
use crate::support::*;

const POLICY: &str = "helm.sh/hook-delete-policy";

fn rendered(sandbox: &Sandbox, setting: Setting) -> String {
    let helm =
        sandbox.helm("template r shop --kube-version 1.34").arg(random_chart::flag_for(setting));
    // A chart may render nothing, which lint would take for a broken pipe.
    helm.run().success().stdout + &stream([config_map("any")])
}

fn is_deleted(object: &Value) -> bool {
    let policy = object["metadata"]["annotations"][POLICY].as_str().unwrap_or_default();
    !object["spec"][TTL].is_null() || policy.contains("hook-succeeded")
}

/// Returns how often a Job that has to stay was checked, and how often another was seen fixed.
fn check_chart(sandbox: &Sandbox, seed: u64) -> [usize; 2] {
    let rng = &mut Rng::with_seed(seed);
    let jobs = random_chart::write(sandbox, rng);
    let before: Vec<_> = SETTINGS.map(|setting| rendered(sandbox, setting)).collect();
    let flags = ["", "--all-jobs", "--unsafe-fixes", "--unsafe-fixes --all-jobs"];
    let fix = format!("fix shop {}", rng.choice(flags).unwrap());
    let said = sandbox.jobsweep(&fix).run().success().stdout;
    assert_eq!(sandbox.jobsweep(&fix).arg("--diff").run().success().stdout, "", "seed {seed}");

    let [mut held, mut fixed] = [0, 0];
    for (setting, before) in SETTINGS.zip(before) {
        let after = rendered(sandbox, setting);
        let context = format!("seed {seed}, switches {setting:03b}\n{said}\n{after}");
        let new: BTreeSet<_> = &problems(&lint("", &after)) - &problems(&lint("", &before));
        assert!(new.is_empty(), "{new:?} with {context}");
        for object in documents(&after) {
            let Some(job) = jobs.iter().find(|job| job.name == name_of(&object)) else { continue };
            let stays = job.has_to_stay(setting);
            let was_deleted =
                documents(&before).iter().any(|old| name_of(old) == job.name && is_deleted(old));
            let is_fixed = is_deleted(&object) && !was_deleted;
            let is_plain_job = object["kind"] == "Job"
                && object["metadata"]["annotations"]["helm.sh/hook"].is_null();
            let is_unsafe = is_plain_job || object["kind"] != "Job";
            let must_stay = stays || is_unsafe && !fix.contains("--unsafe-fixes");
            assert!(!(must_stay && is_fixed), "`{}` with {context}", job.name);
            held += usize::from(stays);
            fixed += usize::from(is_fixed);
        }
    }
    [held, fixed]
}

#[test]
#[ignore = "needs Helm"]
fn under_every_setting_what_must_stay_stays_nothing_is_worse_and_a_second_run_changes_nothing() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, [mut held, mut fixed]) = (number("FIX_SEED", 0), [0, 0]);
    for seed in first..first + number("FIX_CHARTS", 2) {
        let counts = check_chart(&Sandbox::with(&helms()[seed as usize % 2]), seed);
        (held, fixed) = (held + counts[0], fixed + counts[1]);
    }
    println!("{held} times a Job had to stay, and {fixed} times one was fixed");
    assert!(held > 0 && fixed > 0);
}
