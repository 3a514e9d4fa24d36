//! Two releases that take the same steps, one of them with jobsweep, and what must hold for them.

use jobsweep::planning::Purpose;

use super::Live;
use super::helm::Revision;
use super::objects::Object;
use super::{
    Body, Cluster, Deploy, Flags, HelmMajor, PATCHED_TTL, Phase, Progress, Renderer, Setup, Status,
};
use super::{Step, Time, Trace, Waiting, Work};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Twins {
    pub ours: Cluster,
    /// Never sees jobsweep. Where ours gets past a changed Job, its user deletes the finished one.
    pub twin: Cluster,
    /// The chart and the way of deploying that the user has come to.
    pub habit: Option<Deploy>,
}

/// One step, as both took it.
pub struct Taken<'t> {
    pub step: Step,
    pub before: &'t Twins,
    pub after: Twins,
    pub ours: Trace,
    pub twin: Trace,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Breach {
    Outcome,
    Objects,
    KilledJob,
    /// A Job that had not had its time runs again.
    EarlyRerun,
    /// Unless `--rerun '*'` allows it.
    ExtraRun,
    MissedRun,
    Orphans(Vec<Live>),
    Lingers,
    Diff,
}

impl Twins {
    pub fn next_deploys(&self, waiting: Waiting) -> Vec<Step> {
        let deploys = match self.habit.filter(|_| !self.ours.revisions.is_empty()) {
            Some(last) => Deploy::upgrades_after(last, waiting),
            None => Deploy::installs(waiting),
        };
        deploys.into_iter().map(Step::Deploy).collect()
    }

    /// None if the step makes no sense here.
    pub fn take(&self, step: Step, renderer: &mut Renderer) -> Option<Taken<'_>> {
        let (setup, mut after) = (renderer.setup, self.clone());
        let Self { ours, twin, habit } = &mut after;
        let got_past = |phase: Option<Phase>| phase.is_some_and(|it| !it.met_immutable_job);
        let done = Trace { succeeded: true, ..Trace::default() };
        let traces = match step {
            Step::Deploy(deploy)
                if deploy.reruns && !(setup.runs_once() && deploy.uses_jobsweep) =>
            {
                return None;
            }
            Step::Deploy(deploy) => {
                *habit = Some(Deploy {
                    job: deploy.job,
                    uses_jobsweep: deploy.uses_jobsweep,
                    ..Deploy::PLAIN
                });
                let plain = renderer.without_jobsweep(deploy.job);
                let purpose =
                    if ours.revisions.is_empty() { Purpose::Install } else { Purpose::Upgrade };
                let manifest = if deploy.uses_jobsweep {
                    renderer.render(ours, deploy, purpose)
                } else {
                    plain
                };
                let trace = ours.deploy(setup, manifest, deploy, [false; 2]);
                // Without jobsweep, a Job is run again by deleting it.
                let reruns = deploy.reruns
                    && trace.deploy.is_some_and(|phase| phase.started.is_some())
                    && deploy.job.is_some_and(|work| twin.has_job(work));
                twin.live.retain(|live| !reruns || live.object.work().is_none());
                let mut twins =
                    twin.deploy(setup, plain, deploy, [trace.deploy, trace.rollback].map(got_past));
                twins.deploy.iter_mut().for_each(|phase| phase.cleared_the_way |= reruns);
                (trace, twins)
            }
            Step::Rollback(revisions, waiting) => {
                let to =
                    ours.revisions.len().min(twin.revisions.len()).checked_sub(revisions + 1)?;
                let trace = ours.rollback(setup, to, waiting, false);
                (trace, twin.rollback(setup, to, waiting, got_past(trace.rollback)))
            }
            _ if ours.revisions.is_empty() => return None,
            Step::Uninstall => {
                ours.uninstall();
                twin.uninstall();
                (done, done)
            }
            // Nothing in the twin has a TTL, so neither of these bears on it.
            Step::Pass(time) => {
                ours.pass(setup, time);
                (done, done)
            }
            Step::PatchTtl if setup.has_ttl_controller => {
                ours.patch_ttls();
                (done, done)
            }
            Step::PatchTtl => return None,
            Step::DeleteJob => {
                // Beside a renamed Job, it is not clear which of them the twin's user would delete.
                let [work] =
                    Vec::from_iter(ours.live.iter().filter_map(|live| live.object.work()))[..]
                else {
                    return None;
                };
                twin.has_job(work).then_some(())?;
                ours.live.retain(|live| live.object.work().is_none());
                twin.live.retain(|live| live.object.work() != Some(work));
                (done, done)
            }
        };
        Some(Taken { step, before: self, after, ours: traces.0, twin: traces.1 })
    }

    /// With only the revisions that an upgrade can still tell.
    pub fn as_an_upgrade_sees_them(&self) -> Self {
        let (in_play, mut seen) = (self.ours.revisions_in_play(), self.clone());
        for cluster in [&mut seen.ours, &mut seen.twin] {
            let mut in_play = in_play.iter();
            cluster.revisions.retain(|_| in_play.next() == Some(&true));
        }
        seen
    }

    /// After a limit has parted the two, makes the twin a release that has had our outcomes without
    /// jobsweep, so that the life can go on. No such release could have had a renamed Job.
    pub fn rejoined(mut self, renderer: &Renderer) -> Option<Self> {
        let Self { ours, twin, .. } = &mut self;
        let mut recorded = ours.revisions.iter().flat_map(|past| &past.manifest.0.objects);
        if recorded.any(|object| object.work().is_some() && object.is_jobsweeps()) {
            return None;
        }
        let plain = |revision: &Revision| renderer.without_jobsweep(revision.manifest.0.version());
        twin.revisions.clone_from(&ours.revisions);
        for revision in &mut twin.revisions {
            (revision.manifest, revision.went_through_jobsweep) = (plain(revision), false);
            revision.age = 0;
        }
        // Its Job is the latest one that ours has, or had until we cleaned it up.
        let mut versions = ours.revisions.iter().rev().filter_map(|past| past.manifest.0.version());
        let live = versions.clone().find(|work| ours.has_job(*work));
        let settings = ours.find("ConfigMap/settings").map(|live| live.object);
        let is_current =
            |work: &Work| settings.is_some_and(|it| it.body == Body::Settings(Some(*work)));
        let cleaned = versions.find(|work| ours.was_cleaned[*work as usize] && is_current(work));
        let job = live.or(cleaned).map(|work| renderer.without_jobsweep(Some(work)).0.objects[1]);
        let hook = twin.live.iter().map(|live| live.object).find(Object::is_hook);
        let objects = [settings, hook, job].into_iter().flatten();
        twin.live = objects.map(|object| Live { object, age: 0, has_patched_ttl: false }).collect();
        Some(self)
    }

    /// What an uninstall, and then enough time, leave of ours and not of the twin.
    fn orphans(&self, setup: Setup) -> Vec<Live> {
        let left = |cluster: &Cluster| {
            let is_left = |live: &&Live| {
                cluster.revisions.last().is_none_or(|it| it.has(&live.object).is_none())
            };
            Vec::from_iter(cluster.live.iter().filter(is_left).copied())
        };
        let mut ours = Cluster { live: left(&self.ours), ..Cluster::default() };
        if !ours.live.is_empty() {
            let twins = left(&self.twin);
            ours.pass(setup, Time::PastExpiry);
            ours.live.retain(|live| live.object.ttl() != Some(PATCHED_TTL));
            let is_like = |ours: &Object, its: &Object| {
                ours == its
                    || ours.is_hook() && its.is_hook()
                    || ours.work().is_some() && ours.work() == its.work()
            };
            ours.live.retain(|live| !twins.iter().any(|its| is_like(&live.object, &its.object)));
        }
        ours.live
    }

    fn breach_of_deployed(&self, renderer: &mut Renderer) -> Option<Breach> {
        let last = self.ours.revisions.last()?;
        if last.status != Status::Deployed || !last.went_through_jobsweep {
            None
        } else if self.has_lingering_job(last, renderer.setup) {
            Some(Breach::Lingers)
        } else {
            self.shows_a_diff(last, renderer).then_some(Breach::Diff)
        }
    }

    fn has_lingering_job(&self, deployed: &Revision, setup: Setup) -> bool {
        let mut ours = Cluster { live: self.ours.live.clone(), ..Cluster::default() };
        ours.pass(setup, Time::PastExpiry);
        let cleans_hooks = setup.major == HelmMajor::Four && setup.has_ttl_controller;
        let has_hook = ours.live.iter().any(|live| live.object.is_hook());
        if cleans_hooks && has_hook && deployed.is_jobsweeps_deploy() {
            return true;
        }
        ours.live.retain(|live| live.object.is_job() && deployed.has(&live.object).is_some());
        // A failed Job stays to be inspected, and a cleanup Job stays as long as its target does.
        let has_to_stay = |live: &Live| match live.object.work().map(Work::ending) {
            _ if live.object.ttl() == Some(PATCHED_TTL) => true,
            Some(Progress::Failed) => !setup.has_ttl_controller || setup.runs_once(),
            ending => ending == Some(Progress::Running),
        };
        setup.flags != Flags::OnlyHooks
            && !ours.live.is_empty()
            && !ours.live.iter().any(has_to_stay)
    }

    /// Whether helm-diff would show a change although the chart is as it was deployed.
    fn shows_a_diff(&self, deployed: &Revision, renderer: &mut Renderer) -> bool {
        let same_chart = Deploy { job: deployed.manifest.0.version(), ..Deploy::PLAIN };
        renderer.render(&self.ours, same_chart, Purpose::Preview) != deployed.manifest
    }
}

impl Taken<'_> {
    /// The deploy and the rollback, each as ours and the twin had it.
    pub fn phases(&self) -> impl Iterator<Item = (Phase, Phase)> {
        let pairs =
            [self.ours.deploy.zip(self.twin.deploy), self.ours.rollback.zip(self.twin.rollback)];
        pairs.into_iter().flatten()
    }

    pub fn has_equal_settings(&self) -> bool {
        let settings =
            |cluster: &Cluster| cluster.find("ConfigMap/settings").map(|it| it.object.body);
        settings(&self.after.ours) == settings(&self.after.twin)
    }

    pub fn breach(&self, setup: Setup) -> Option<Breach> {
        let Twins { ours, twin, .. } = &self.after;
        let statuses = |it: &Revision| it.status;
        let lacks_job = |work: Work| !ours.has_job(work) && !ours.was_cleaned[work as usize];
        let in_rollback = || self.phase_breach(self.ours.rollback?, self.twin.rollback?, setup);
        self.deploy_breach(setup).or_else(in_rollback).or_else(|| {
            if !ours.revisions.iter().map(statuses).eq(twin.revisions.iter().map(statuses)) {
                return Some(Breach::Outcome);
            }
            let misses_job = twin.live.iter().filter_map(|it| it.object.work()).any(lacks_job);
            (misses_job || !self.has_equal_settings()).then_some(Breach::Objects)
        })
    }

    /// What would go wrong if the life ended here. An orphan counts at the step that made it one.
    pub fn breach_in_the_end(&self, renderer: &mut Renderer) -> Option<Breach> {
        let mut orphans = self.after.orphans(renderer.setup);
        if !orphans.is_empty() {
            let earlier = self.before.orphans(renderer.setup);
            orphans.retain(|new| earlier.iter().all(|old| old.object.key != new.object.key));
        }
        match orphans.is_empty() {
            true => self.after.breach_of_deployed(renderer),
            false => Some(Breach::Orphans(orphans)),
        }
    }

    pub fn deploy_breach(&self, setup: Setup) -> Option<Breach> {
        let (ours, twin) = self.ours.deploy.zip(self.twin.deploy)?;
        self.phase_breach(ours, twin, setup)
    }

    fn phase_breach(&self, ours: Phase, twin: Phase, setup: Setup) -> Option<Breach> {
        let had_job = |work| {
            self.before.ours.has_job(work)
                || self
                    .ours
                    .deploy
                    .is_some_and(|it| it.started.is_some_and(|(started, _)| started == work))
        };
        match (ours.started, twin.started) {
            _ if ours.failure.is_some() != twin.failure.is_some() => Some(Breach::Outcome),
            _ if ours.dropped == Some(Work::Endless) && twin.dropped != ours.dropped => {
                Some(Breach::KilledJob)
            }
            (Some((_, false)), None) => Some(Breach::EarlyRerun),
            (Some(_), None) if setup.runs_once() => Some(Breach::ExtraRun),
            (None, Some((work, _))) if !had_job(work) => Some(Breach::MissedRun),
            _ => None,
        }
    }
}
