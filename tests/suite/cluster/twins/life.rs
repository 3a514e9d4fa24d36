//! A release's life, drawn at random from a seed.

use fastrand::Rng;
use serde_json::json;

use crate::cluster::rig::Played;
use crate::support::*;

const STEPS: usize = 6;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Chart {
    pub job: JobVersion,
    pub hook: Option<Hook>,
    pub is_rollout_stuck: bool,
    /// A new value also rolls the Deployment out, which keeps Helm waiting while a TTL acts.
    setting: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct JobVersion {
    image: u8,
    pub fails: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hook {
    pub event: &'static str,
    pub fails: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    No,
    ForWorkloads,
    ForJobs,
    AndRollingBack,
}

#[derive(Debug, Clone, Copy)]
pub enum Command {
    /// An install or an upgrade. The twin goes through jobsweep only if `is_swept`.
    Deploy {
        chart: Chart,
        is_swept: bool,
    },
    Test,
    Rollback,
    Uninstall,
}

/// Where a finished Job's end is moved before a step.
#[derive(Debug, Clone, Copy)]
pub enum Age {
    Young,
    NearExpiry,
    PastExpiry,
}

#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub age: Age,
    pub command: Command,
    pub waiting: Waiting,
}

#[derive(Debug)]
pub struct Life {
    pub renames: bool,
    pub steps: Vec<Step>,
}

impl Life {
    /// The life that matters most, which chance draws too seldom: an old release adopts jobsweep
    /// while Helm waits.
    fn adoption() -> Self {
        let deploy = |setting, is_swept| Step {
            age: Age::PastExpiry,
            command: Command::Deploy { chart: Chart { setting, ..Chart::default() }, is_swept },
            waiting: Waiting::ForJobs,
        };
        Self { renames: false, steps: vec![deploy(0, false), deploy(1, true), deploy(2, true)] }
    }

    pub fn from_seed(seed: u64) -> Self {
        if seed < 2 {
            return Self::adoption();
        }
        let mut rng = Rng::with_seed(seed);
        let (mut chart, mut is_swept) = (Chart::default(), rng.u8(..3) > 0);
        let mut step = |number| {
            let command = match rng.u8(..12) {
                0 | 1 if number > 1 => Command::Rollback,
                2 if number > 0 => Command::Test,
                3 if number > 2 => Command::Uninstall,
                _ => {
                    if number > 0 {
                        chart = chart.next(&mut rng);
                        is_swept = rng.u8(..6) > 0;
                    }
                    Command::Deploy { chart, is_swept }
                }
            };
            let waiting = [
                Waiting::No,
                Waiting::ForWorkloads,
                Waiting::ForJobs,
                Waiting::AndRollingBack,
                Waiting::AndRollingBack,
            ];
            let age = [Age::Young, Age::NearExpiry, Age::NearExpiry, Age::PastExpiry];
            Step { age: rng.choice(age).unwrap(), command, waiting: rng.choice(waiting).unwrap() }
        };
        let steps = (0..STEPS).map(&mut step).collect();
        Self { renames: rng.u8(..3) == 0, steps }
    }
}

impl Chart {
    fn next(self, rng: &mut Rng) -> Self {
        let job = match rng.u8(..8) {
            0 => JobVersion { image: self.job.image + 1, fails: false },
            1 => JobVersion { image: self.job.image + 1, fails: true },
            _ => self.job,
        };
        let event = rng.choice(["pre-upgrade", "post-upgrade"]).unwrap();
        let hook = (rng.u8(..3) == 0).then(|| Hook { event, fails: rng.bool() });
        Self { job, hook, is_rollout_stuck: rng.u8(..6) == 0, setting: self.setting + 1 }
    }

    /// Whether Helm may have to wait for its timeout.
    pub fn may_hang(self) -> bool {
        self.is_rollout_stuck || self.job.fails || self.hook.is_some_and(|hook| hook.fails)
    }

    pub fn job(self) -> Manifest {
        let container =
            json!({"name": "main", "image": format!("example/seed:{}", self.job.image)});
        let seed = job("seed").pod("containers", json!([container]));
        if self.job.fails { seed.failing() } else { seed }
    }

    pub fn manifests(self) -> Vec<Manifest> {
        let web =
            if self.is_rollout_stuck { deployment("web").endless() } else { deployment("web") };
        let web = web.set(
            &["spec", "template", "metadata", "annotations", "rollout"],
            self.setting.to_string(),
        );
        let hook = self.hook.map(|Hook { event, fails }| {
            if fails { job("check").hook(event).failing() } else { job("check").hook(event) }
        });
        let settings = config_map("settings").set(&["data", "number"], self.setting.to_string());
        [self.job(), web, settings, job("smoke").hook("test")].into_iter().chain(hook).collect()
    }
}
