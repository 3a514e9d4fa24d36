//! The steps that a life is made of.

use super::{Waiting, Work};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    /// `helm upgrade --install`.
    Deploy(Deploy),
    /// To the revision that many before the last.
    Rollback(usize, Waiting),
    Uninstall,
    Pass(Time),
    /// `kubectl patch` raises the TTL of each live Job.
    PatchTtl,
    /// `kubectl delete` takes the chart's Job, as people do to have it run again.
    DeleteJob,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Deploy {
    /// None is a chart without the Job.
    pub job: Option<Work>,
    pub uses_jobsweep: bool,
    pub reruns: bool,
    pub waiting: Waiting,
    pub rolls_back: bool,
    pub fault: Option<Fault>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    /// A hook fails before anything is applied.
    Hook,
    /// The API server refuses one object, which is no Job.
    Apply,
    /// A workload never becomes ready.
    Wait,
}

/// How far time goes, for each finished Job and each pausing cleanup Job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Time {
    Early,
    NearExpiry,
    PastExpiry,
}

impl Deploy {
    pub const PLAIN: Self = Self {
        job: Some(Work::First),
        uses_jobsweep: true,
        reruns: false,
        waiting: Waiting::No,
        rolls_back: false,
        fault: None,
    };

    /// `waiting` is how the user has Helm wait, if at all.
    pub fn installs(waiting: Waiting) -> Vec<Self> {
        let waiting = Self { waiting, ..Self::PLAIN };
        let without_jobsweep = Self { uses_jobsweep: false, ..Self::PLAIN };
        vec![
            Self::PLAIN,
            without_jobsweep,
            Self { job: Some(Work::Failing), ..Self::PLAIN },
            Self { job: Some(Work::Endless), ..Self::PLAIN },
            Self { job: Some(Work::Failing), ..waiting },
            Self { fault: Some(Fault::Hook), ..Self::PLAIN },
            Self { fault: Some(Fault::Wait), ..waiting },
        ]
    }

    /// Those of the same chart, of a changed Job, and that adopt or drop jobsweep, each with every
    /// fault. And those to a Job that fails, never ends, or is no longer in the chart.
    pub fn upgrades_after(last: Self, waiting: Waiting) -> Vec<Self> {
        let same = Self { job: last.job, uses_jobsweep: last.uses_jobsweep, ..Self::PLAIN };
        let toggled = Self { uses_jobsweep: !same.uses_jobsweep, ..same };
        let other = if same.job == Some(Work::First) { Work::Second } else { Work::First };
        let changed = Self { job: Some(other), ..Self::PLAIN };
        let mut all = vec![Self { reruns: true, ..same }];
        for deploy in
            [same, toggled, changed].into_iter().flat_map(|deploy| deploy.in_each_manner(waiting))
        {
            let in_wait = (deploy.waiting != Waiting::No).then_some(Some(Fault::Wait));
            let faults = [None, Some(Fault::Hook), Some(Fault::Apply)].into_iter().chain(in_wait);
            all.extend(faults.map(|fault| Self { fault, ..deploy }));
        }
        for job in [Some(Work::Failing), Some(Work::Endless), None] {
            let deploys = Self { job, ..Self::PLAIN }.in_each_manner(waiting);
            all.extend(deploys.into_iter().filter(|_| job != same.job));
        }
        all
    }

    fn in_each_manner(self, waiting: Waiting) -> [Self; 3] {
        let waiting = Self { waiting, ..self };
        [self, waiting, Self { rolls_back: true, ..waiting }]
    }
}

impl Step {
    pub fn all_but_deploys(waiting: Waiting) -> Vec<Self> {
        let mut all = vec![Self::Uninstall, Self::PatchTtl, Self::DeleteJob];
        all.extend([Time::Early, Time::NearExpiry, Time::PastExpiry].map(Self::Pass));
        for waiting in [Waiting::No, waiting] {
            all.extend([1, 2].map(|revisions| Self::Rollback(revisions, waiting)));
        }
        all
    }
}
