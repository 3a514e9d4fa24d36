//! Random charts with switches, shared values, waiters and hooks. The generator knows which Jobs
//! have to stay under which switches, so fix is judged by that and not by its own model.
//!
//! `FIX_CHARTS` says how many to make, and `FIX_SEED` which is the first.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::tools::helms;
use crate::support::*;

const SWITCHES: usize = 3;
const POLICY: &str = "helm.sh/hook-delete-policy";

/// For each switch that it names, the setting that it needs.
#[derive(Clone)]
struct Condition(Vec<(usize, bool)>);

/// One bit for each switch.
type Setting = usize;

impl Condition {
    fn random(rng: &mut Rng, least: usize) -> Self {
        let count = rng.usize(least..=2);
        Self(
            rng.choose_multiple(0..SWITCHES, count)
                .into_iter()
                .map(|it| (it, rng.bool()))
                .collect(),
        )
    }

    fn holds(&self, setting: Setting) -> bool {
        self.0.iter().all(|&(switch, is_on)| (setting >> switch & 1 == 1) == is_on)
    }

    /// Each switch gets a block of its own, in one of the ways that charts write it.
    fn around(&self, text: &str, rng: &mut Rng) -> String {
        self.0.iter().fold(text.into(), |text, &(switch, is_on)| {
            let opening = match is_on {
                true => format!("if .Values.s{switch}"),
                false if rng.bool() => format!("if not .Values.s{switch}"),
                false => format!("if .Values.s{switch} }}}}\n{{{{- else"),
            };
            format!("{{{{- {opening} }}}}\n{text}{{{{- end }}}}\n")
        })
    }
}

struct Job {
    name: String,
    /// It has to stay wherever one of these holds.
    stays_if: Vec<Condition>,
}

fn write_job(sandbox: &Sandbox, name: String, rng: &mut Rng) -> Job {
    let (mut manifest, mut stays_if) = (job(&name), Vec::new());
    let is_hook = rng.usize(..3) == 0;
    if is_hook {
        manifest = manifest.hook("pre-install,pre-upgrade");
    }
    let own_ttl = rng.choice([
        "",
        "",
        "  {{- with .Values.jobs.ttl }}\n  ttlSecondsAfterFinished: {{ . }}\n  {{- end }}\n",
        "  {{- if .Values.expiry.enabled }}\n  ttlSecondsAfterFinished: {{ .Values.expiry.seconds }}\n  {{- end }}\n",
    ]);
    let mut last_lines = String::new();
    match rng.usize(..8) {
        0 => {
            manifest = manifest.annotated("jobsweep/ttl", "never");
            stays_if.push(Condition(Vec::new()));
        }
        1 if !is_hook => {
            stays_if.push(Condition::random(rng, 0));
            last_lines = stays_if[0].around("        command: [dropdb, shop]\n", rng);
        }
        2..=4 => {
            let (outer, inner) = (Condition::random(rng, 0), Condition::random(rng, 0));
            let gate = json!([{"name": "gate", "image": KUBECTL, "args": ["wait", format!("job/{name}")]}]);
            let gate = inner.around(&format!("      initContainers: {gate}\n"), rng);
            let waiter = stream([deployment(&format!("web-{name}"))]) + &gate;
            sandbox.write(&format!("shop/templates/web-{name}.yaml"), outer.around(&waiter, rng));
            stays_if.push(Condition([outer.0, inner.0].concat()));
        }
        _ => {}
    }
    let text = stream([manifest]).replace("\nspec:\n", &format!("\nspec:\n{}", own_ttl.unwrap()));
    let text = text + &last_lines;
    sandbox.write(
        &format!("shop/templates/{name}.yaml"),
        Condition::random(rng, 0).around(&text, rng),
    );
    Job { name, stays_if }
}

/// A hook's account, which a switch may give a user at a later event.
fn write_account(sandbox: &Sandbox, rng: &mut Rng) -> Condition {
    let user = |name, event| {
        let job = job(name).hook(event).annotated("helm.sh/hook-weight", "1");
        job.policy("before-hook-creation,hook-succeeded").pod("serviceAccountName", "setup")
    };
    let is_used_later = Condition::random(rng, 1);
    let later = is_used_later.around(&stream([user("later", "post-install")]), rng);
    let text = stream([account("setup").hook("pre-install"), user("first", "pre-install")]);
    sandbox.write("shop/templates/account.yaml", text + &later);
    is_used_later
}

fn rendered(sandbox: &Sandbox, setting: Setting) -> String {
    let switches = (0..SWITCHES).map(|it| format!("s{it}={}", setting >> it & 1 == 1));
    let helm = sandbox.helm("template r shop --kube-version 1.34 --set");
    // A chart may render nothing, which lint would take for a broken pipe.
    helm.arg(Vec::from_iter(switches).join(",")).run().success().stdout
        + &stream([config_map("any")])
}

fn is_deleted(object: &Value) -> bool {
    let policy = object["metadata"]["annotations"][POLICY].as_str().unwrap_or_default();
    !object["spec"][TTL].is_null() || policy.contains("hook-succeeded")
}

/// Returns how often a Job that has to stay was checked, and how often another was seen fixed.
fn check_chart(sandbox: &Sandbox, seed: u64) -> [usize; 2] {
    let rng = &mut Rng::with_seed(seed);
    sandbox.describe_chart("shop", "");
    let switches = String::from_iter((0..SWITCHES).map(|it| format!("s{it}: {}\n", rng.bool())));
    sandbox.write(
        "shop/values.yaml",
        switches + "jobs:\n  ttl: ''\nexpiry:\n  enabled: false\n  seconds: 900\n",
    );
    let mut jobs: Vec<_> =
        (0..rng.usize(3..=5)).map(|it| write_job(sandbox, format!("task{it}"), rng)).collect();
    if rng.bool() {
        jobs.push(Job { name: "setup".into(), stays_if: vec![write_account(sandbox, rng)] });
    }
    let settings = 0..1 << SWITCHES;
    let before: Vec<_> = settings.clone().map(|it| rendered(sandbox, it)).collect();
    let fix = format!("fix shop {}", rng.choice(["", "--all-jobs"]).unwrap());
    let said = sandbox.jobsweep(&fix).run().success().stdout;
    assert_eq!(sandbox.jobsweep(&fix).arg("--diff").run().success().stdout, "", "seed {seed}");

    let [mut held, mut fixed] = [0, 0];
    for (setting, before) in settings.zip(before) {
        let after = rendered(sandbox, setting);
        let context = format!("seed {seed}, switches {setting:03b}\n{said}\n{after}");
        let new: BTreeSet<_> = &problems(&lint("", &after)) - &problems(&lint("", &before));
        assert!(new.is_empty(), "{new:?} with {context}");
        for object in documents(&after) {
            let Some(job) = jobs.iter().find(|job| job.name == name_of(&object)) else { continue };
            let stays = job.stays_if.iter().any(|condition| condition.holds(setting));
            assert!(!(stays && is_deleted(&object)), "`{}` with {context}", job.name);
            held += usize::from(stays);
            fixed += usize::from(is_deleted(&object));
        }
    }
    [held, fixed]
}

#[test]
#[ignore = "needs Helm"]
fn under_every_setting_what_must_stay_stays_nothing_is_worse_and_a_second_run_changes_nothing() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, [mut held, mut fixed]) = (number("FIX_SEED", 4), [0, 0]);
    for seed in first..first + number("FIX_CHARTS", 2) {
        let counts = check_chart(&Sandbox::with(&helms()[seed as usize % 2]), seed);
        (held, fixed) = (held + counts[0], fixed + counts[1]);
    }
    println!("{held} times a Job had to stay, and {fixed} times one was fixed");
    assert!(held > 0 && fixed > 0);
}
