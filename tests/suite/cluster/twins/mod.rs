//! Two releases of one chart live the same random life, one of them through jobsweep.
//!
//! `TWIN_LIVES` sets how many lives are lived, and `TWIN_SEED` the first one's seed.

mod life;

use std::sync::Mutex;

use serde_json::Value;

use super::rig::*;
use crate::support::*;
use life::{Age, Chart, Command, Life, Step, Waiting};

const LIVES_AT_ONCE: usize = 6;
const TIMEOUT: u32 = 60;
/// For a step that may have to run out its time.
const SHORT_TIMEOUT: u32 = 8;

/// What cannot be made equal. The README's limits say the same.
#[derive(Debug, Clone, Copy)]
enum Limit {
    /// A rollback runs no post-renderer. If it waits, the TTL that it restores can delete an old Job
    /// under it. Jobsweep prevents that for the automatic rollback of an upgrade that it renders,
    /// except under Helm 3 with a pre-upgrade hook, or with a Job that differs from the last record.
    RollbackRestoresShortTtl,
    /// Helm 3 cannot roll back from a revision that renamed a Job but was never applied.
    Helm3RollbackFromUnappliedRename,
    /// A failed Job that has expired runs again. Helm 4's `--wait` fails on a Job that has failed
    /// already, but without `--wait-for-jobs` it does not wait for the new run to do so.
    ExpiredFailureRunsAgain,
}

enum Ending {
    Equal,
    /// The step fails only without jobsweep, on a Job's immutable field.
    Better,
    Limited(Limit),
    Diverged(String),
}

#[test]
#[ignore = "needs a control plane"]
fn a_release_lives_the_same_life_with_jobsweep_as_without() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count) = (number("TWIN_SEED", 0), number("TWIN_LIVES", 18));
    let cluster = ControlPlane::start("1.34");
    let (seeds, divergences) = (Mutex::new(first..first + count), Mutex::new(Vec::new()));
    let next_seed = || seeds.lock().unwrap().next();
    at_once(0..LIVES_AT_ONCE, |_| {
        while let Some(seed) = next_seed() {
            // On a busy machine a short timeout can fail a sound step, so that alone proves nothing.
            let ending = match Twins::new(&cluster, seed, SHORT_TIMEOUT).live() {
                Ending::Diverged(_) => Twins::new(&cluster, seed, 3 * SHORT_TIMEOUT).live(),
                ending => ending,
            };
            match ending {
                Ending::Equal => println!("life {seed}: equal"),
                Ending::Better => println!("life {seed}: only the twin could go on"),
                Ending::Limited(limit) => println!("life {seed}: {limit:?}"),
                Ending::Diverged(how) => {
                    println!("life {seed}: {how}");
                    divergences.lock().unwrap().push(seed);
                }
            }
        }
    });
    assert_eq!(divergences.into_inner().unwrap(), [0; 0], "the seeds of the lives that diverged");
}

struct Twins<'c> {
    control: Deployer<'c>,
    twin: Deployer<'c>,
    life: Life,
    short_timeout: u32,
}

impl<'c> Twins<'c> {
    fn new(cluster: &'c ControlPlane, seed: u64, short_timeout: u32) -> Self {
        let helm = &cluster.helms[seed as usize % 2];
        let deployer =
            |role| Deployer::new(cluster, helm, &format!("{role}-{seed}-{short_timeout}"));
        Self {
            control: deployer("control"),
            twin: deployer("twin"),
            life: Life::from_seed(seed),
            short_timeout,
        }
    }

    fn live(&self) -> Ending {
        let mut timeout = TIMEOUT;
        for (number, step) in self.life.steps.iter().enumerate() {
            self.let_time_pass(step.age);
            if let Command::Deploy { chart, is_swept } = step.command {
                self.clear_the_controls_way(chart, is_swept);
                timeout = if chart.may_hang() { self.short_timeout } else { timeout };
            }
            let had_job = !plain_jobs(&self.twin).is_empty();
            let may_meet_limit = matches!(step.command, Command::Rollback);
            let timeout = if may_meet_limit { self.short_timeout } else { timeout };
            let [control, twin] = std::thread::scope(|scope| {
                let start = |is_twin| scope.spawn(move || self.take(step, is_twin, timeout));
                [start(false), start(true)].map(|thread| thread.join().unwrap())
            });
            let states = [(&self.control, &control), (&self.twin, &twin)]
                .map(|(it, outcome)| state(it, outcome));
            if states[0] == states[1] {
                continue;
            }
            if control.stderr.contains("field is immutable")
                && !twin.stderr.contains("field is immutable")
            {
                return Ending::Better;
            }
            return self
                .limit(step, had_job, [&control, &twin])
                .map(Ending::Limited)
                .unwrap_or_else(|| {
                    let steps = &self.life.steps[..=number];
                    Ending::Diverged(format!(
                        "{steps:?}\n{states:?}\nwithout: {}\nwith: {}",
                        control.stderr, twin.stderr
                    ))
                });
        }
        Ending::Equal
    }

    fn let_time_pass(&self, age: Age) {
        for deployer in [&self.control, &self.twin] {
            eventually([""; 0], || deployer.running_jobs());
            for job in plain_jobs(deployer) {
                match (age, job["spec"][TTL].as_u64()) {
                    (Age::Young, _) => {}
                    (Age::NearExpiry, ttl) => deployer.set_age(&job, ttl.unwrap_or(600) - 12),
                    (Age::PastExpiry, None) => deployer.set_age(&job, 86_400),
                    (Age::PastExpiry, Some(_)) => deployer.expire(name_of(&job)),
                }
            }
        }
    }

    /// Where jobsweep lets a changed Job through, the control's user deletes the old Job by hand.
    fn clear_the_controls_way(&self, chart: Chart, is_swept: bool) {
        let image = |job: &Value| job["spec"]["template"]["spec"]["containers"][0]["image"].clone();
        let blocks = |job: &Value| name_of(job) == "seed" && image(job) != image(&chart.job().0);
        let twin_is_blocked =
            plain_jobs(&self.twin).iter().any(blocks) && !(is_swept && self.life.renames);
        if !twin_is_blocked && plain_jobs(&self.control).iter().any(blocks) {
            self.control.kubectl("delete job seed").run().success();
        }
    }

    fn take(&self, step: &Step, is_twin: bool, timeout: u32) -> Outcome {
        let deployer = if is_twin { &self.twin } else { &self.control };
        let waiting = match step.waiting {
            Waiting::No => "",
            Waiting::ForWorkloads => "--wait",
            Waiting::ForJobs | Waiting::AndRollingBack => "--wait --wait-for-jobs",
        };
        let helm = |verb| deployer.helm(verb).arg(&deployer.name);
        let call = match step.command {
            Command::Deploy { chart, is_swept } => {
                let rolls_back = step.waiting == Waiting::AndRollingBack;
                deployer
                    .deploy(chart.manifests())
                    .args(waiting)
                    .args(if rolls_back { deployer.rollback_flag() } else { "" })
                    .args(if is_twin && is_swept { "--post-renderer jobsweep" } else { "" })
                    .env("JOBSWEEP_RENAME_CHANGED", self.life.renames.to_string())
            }
            Command::Test => helm("test"),
            Command::Rollback => helm("rollback").args(waiting),
            Command::Uninstall => helm("uninstall"),
        };
        call.arg(format!("--timeout={timeout}s")).run()
    }

    fn limit(&self, step: &Step, had_job: bool, [control, twin]: [&Outcome; 2]) -> Option<Limit> {
        let is_helm3 = self.twin.helm_major == 3;
        let has_pre_upgrade_hook = self.life.steps.iter().any(|step| {
            matches!(step.command, Command::Deploy { chart, .. } if chart.hook.is_some_and(|it| it.event == "pre-upgrade"))
        });
        let is_unguarded_rollback = match step.command {
            Command::Rollback => step.waiting != Waiting::No,
            Command::Deploy { is_swept, .. } => {
                step.waiting == Waiting::AndRollingBack
                    && twin.stderr.contains("while rolling back")
                    && (!is_swept
                        || is_helm3
                            && (has_pre_upgrade_hook || twin.stderr.contains("has changed")))
            }
            _ => false,
        };
        let lost_its_job = twin.stderr.contains("seed")
            && twin.stderr.to_lowercase().replace(' ', "").contains("notfound");
        if is_unguarded_rollback && had_job && lost_its_job {
            Some(Limit::RollbackRestoresShortTtl)
        } else if is_helm3 && self.life.renames && twin.stderr.contains("no Job with the name") {
            Some(Limit::Helm3RollbackFromUnappliedRename)
        } else if !had_job
            && step.waiting == Waiting::ForWorkloads
            && control.stderr.contains("Job Failed")
        {
            Some(Limit::ExpiredFailureRunsAgain)
        } else {
            None
        }
    }
}

fn plain_jobs(deployer: &Deployer) -> Vec<Value> {
    let is_plain = |job: &Value| {
        name_of(job).starts_with("seed") && job["metadata"]["deletionTimestamp"].is_null()
    };
    deployer.list("jobs").into_iter().filter(is_plain).collect()
}

/// Helm's exit status and records, and every object but the Jobs.
fn state(deployer: &Deployer, outcome: &Outcome) -> (Option<i32>, Vec<String>, Vec<String>) {
    let settings = deployer.list("configmaps").into_iter().map(|it| it["data"].to_string());
    let workloads = deployer.list("deployments").into_iter().map(|it| it["spec"].to_string());
    (outcome.status, deployer.history(), settings.chain(workloads).collect())
}
