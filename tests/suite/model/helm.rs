//! What Helm does to a release, after `pkg/action` and `pkg/kube` of Helm 3.19 and 4.2.

use jobsweep::planning::{MadeBy, Reached};

use super::objects::{Kept, Manifest, Object};
use super::{Body, Deploy, Fault, HelmMajor, Live, Progress, Setup, Waiting, Work};

/// One namespace, with one release or none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub revisions: Vec<Revision>,
    /// In the order of their keys.
    pub live: Vec<Live>,
    /// For each `Work`, whether its last run stayed for its time and was then cleaned up.
    pub was_cleaned: [bool; 4],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Revision {
    pub status: Status,
    pub was_deployed: bool,
    pub manifest: Kept<Manifest>,
    pub went_through_jobsweep: bool,
    pub made_by: MadeBy,
    /// What the error that Helm records lets anyone conclude.
    pub reached: Reached,
    /// Seconds since it began.
    pub age: u32,
    /// The API server refuses its `settings`.
    is_refused: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Status {
    Deployed,
    Superseded,
    Failed,
    PendingRollback,
}

/// What happened in one step.
#[derive(Debug, Clone, Copy, Default)]
pub struct Trace {
    pub succeeded: bool,
    /// The install or upgrade, if it began.
    pub deploy: Option<Phase>,
    pub rollback: Option<Phase>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Phase {
    pub failure: Option<Failure>,
    /// The Job that it started, and whether the last run of that had been cleaned up.
    pub started: Option<(Work, bool)>,
    /// The chart's Job, if Helm deleted it.
    pub dropped: Option<Work>,
    /// The API server refused to change a Job.
    pub met_immutable_job: bool,
    /// Whether the user is ready to delete a finished Job that is in the way, and whether they did.
    pub may_clear_the_way: bool,
    pub cleared_the_way: bool,
    /// A real Helm would sit out its timeout.
    pub hangs: bool,
    /// Helm's wait saw a Job that had failed, or one that was gone or still running.
    saw_failed_job: bool,
    saw_unready_job: bool,
    /// Seconds, as far as anything fell due meanwhile.
    took: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Fault(Fault),
    Immutable,
    FieldConflict,
    /// Helm 3's "no Job with the name".
    UnknownLiveObject(Object),
    Vanished,
    UnsuccessfulJob,
    CleanupHookTimedOut,
    CleanupHookFailed,
}

impl Phase {
    /// Helm 4's error names the objects that its wait failed on, and Helm 3's does not.
    fn reached(self, major: HelmMajor) -> Reached {
        match self.failure {
            None | Some(Failure::CleanupHookTimedOut | Failure::CleanupHookFailed) => Reached::End,
            Some(Failure::Fault(Fault::Wait) | Failure::Vanished | Failure::UnsuccessfulJob) => {
                match major {
                    HelmMajor::Four if self.saw_failed_job => Reached::Nothing,
                    HelmMajor::Four if !self.saw_unready_job => Reached::End,
                    _ => Reached::Wait,
                }
            }
            _ => Reached::Nothing,
        }
    }
}

impl Revision {
    pub fn sets_its_job_to_go(&self) -> bool {
        let is_timed =
            |object: &Object| object.ttl().is_some() || matches!(object.body, Body::Cleanup { .. });
        self.manifest.0.objects.iter().any(is_timed) || self.manifest.0.cleanup_hook.is_some()
    }

    pub fn has_seen_its_job_fail(&self) -> bool {
        self.manifest.0.as_recorded.0.notes_a_failure
    }

    /// Not so for a rollback, even to such a revision.
    pub fn is_jobsweeps_deploy(&self) -> bool {
        self.went_through_jobsweep && self.made_by != MadeBy::Rollback
    }

    pub fn has(&self, object: &Object) -> Option<&'static Object> {
        self.manifest.0.objects.iter().find(|own| own.key == object.key)
    }
}

impl Cluster {
    pub fn since_last_deployed(&self) -> &[Revision] {
        let deployed = self.revisions.iter().rposition(|it| it.status == Status::Deployed);
        let start = deployed.or(self.revisions.iter().rposition(|it| it.was_deployed));
        &self.revisions[start.unwrap_or(0)..]
    }

    /// The revision that an upgrade starts from.
    pub fn base(&self) -> Option<&Revision> {
        self.revisions.get(self.place_of_base()?)
    }

    fn place_of_base(&self) -> Option<usize> {
        let deployed = self.revisions.iter().rposition(|it| it.status == Status::Deployed);
        deployed.or(self.revisions.len().checked_sub(1))
    }

    /// The revision that an automatic rollback returns to.
    fn last_good(&self) -> Option<usize> {
        self.revisions
            .iter()
            .rposition(|it| matches!(it.status, Status::Deployed | Status::Superseded))
    }

    /// The revision that the last deployed one undid, if that is a rollback.
    pub fn rolled_back(&self) -> Option<&Revision> {
        let start = self.revisions.len() - self.since_last_deployed().len();
        (self.revisions.get(start)?.made_by == MadeBy::Rollback)
            .then(|| self.revisions.get(start.checked_sub(1)?))?
    }

    /// Which revisions an upgrade can meet: those that it starts from and rolls back to, the last
    /// deployed one and the one that it undid, the last that Helm applied, that set the Job to go or
    /// that saw it fail, and one for each live or cleaned object that none of those explains.
    pub fn revisions_in_play(&self) -> Vec<bool> {
        let (all, mut in_play) = (&self.revisions, vec![false; self.revisions.len()]);
        let start = all.len() - self.since_last_deployed().len();
        let pending = all.iter().rposition(|it| it.status == Status::PendingRollback);
        let deployed = all.get(start).filter(|it| it.was_deployed).map(|_| start);
        let undone = self.rolled_back().map(|_| start - 1);
        let last_such = |is_such: fn(&Revision) -> bool| {
            (start..all.len()).rfind(|place| is_such(&all[*place]))
        };
        let applied = last_such(|revision| revision.reached != Reached::Nothing);
        let set_to_go = last_such(Revision::sets_its_job_to_go);
        let saw_failure = last_such(Revision::has_seen_its_job_fail);
        let places = [
            self.place_of_base(),
            self.last_good(),
            pending,
            deployed,
            undone,
            applied,
            set_to_go,
            saw_failure,
        ];
        for place in places.into_iter().flatten() {
            in_play[place] = true;
        }
        for work in Work::ALL.into_iter().filter(|work| self.was_cleaned[*work as usize]) {
            let has_it = |place: &usize| all[*place].manifest.0.version() == Some(work);
            (start..all.len()).rfind(has_it).into_iter().for_each(|place| in_play[place] = true);
        }
        // Render goes on with an earlier revision's rights whether or not they are live.
        let recorded = all[start..].iter().flat_map(|revision| &revision.manifest.0.objects);
        let rights = recorded.filter(|object| object.body == Body::Other);
        for object in self.live.iter().map(|live| &live.object).chain(rights) {
            let made_it = |place: &usize| {
                all[*place].has(object).is_some_and(|it| it.work() == object.work())
            };
            if !(start..all.len()).any(|place| in_play[place] && made_it(&place)) {
                (start..all.len())
                    .rfind(made_it)
                    .into_iter()
                    .for_each(|place| in_play[place] = true);
            }
        }
        in_play
    }

    /// `clears_the_way` is for the deploy and for its rollback.
    pub fn deploy(
        &mut self,
        setup: Setup,
        manifest: Kept<Manifest>,
        Deploy { waiting, rolls_back, fault, uses_jobsweep, .. }: Deploy,
        clears_the_way: [bool; 2],
    ) -> Trace {
        let last = self.revisions.last().copied();
        if last.is_some_and(|last| last.status == Status::PendingRollback) {
            return Trace::default();
        }
        let base = self.place_of_base();
        let is_refused = fault == Some(Fault::Apply);
        let operation = if base.is_some() { MadeBy::Upgrade } else { MadeBy::Install };
        let mut new = Revision {
            status: Status::Failed,
            was_deployed: false,
            manifest,
            went_through_jobsweep: uses_jobsweep,
            made_by: operation,
            reached: Reached::Nothing,
            age: 0,
            is_refused,
        };
        let mut phase = Phase { may_clear_the_way: clears_the_way[0], ..Phase::default() };
        let from = base.map(|base| self.revisions[base]);
        phase.failure = match fault {
            Some(Fault::Hook) => Err(Failure::Fault(Fault::Hook)),
            _ => self.apply(setup, operation, from, new, &mut phase),
        }
        .and_then(|()| self.wait(setup, new, waiting, fault == Some(Fault::Wait), &mut phase))
        .map(|()| self.run_hook_job(new))
        .and_then(|()| self.run_cleanup_hook(new, &mut phase))
        .err();
        (new.reached, new.age) = (phase.reached(setup.major), phase.took);

        let succeeded = phase.failure.is_none();
        if succeeded {
            base.into_iter().for_each(|base| self.revisions[base].status = Status::Superseded);
            (new.status, new.was_deployed) = (Status::Deployed, true);
        }
        self.revisions.push(new);
        let mut rollback = None;
        if !succeeded && rolls_back && operation == MadeBy::Install {
            self.uninstall();
        } else if !succeeded && rolls_back {
            let target = self.last_good();
            rollback =
                target.and_then(|to| self.rollback(setup, to, waiting, clears_the_way[1]).rollback);
        }
        Trace { succeeded, deploy: Some(phase), rollback }
    }

    pub fn rollback(
        &mut self,
        setup: Setup,
        to: usize,
        waiting: Waiting,
        clears_the_way: bool,
    ) -> Trace {
        let last = self.revisions.len() - 1;
        let mut new = Revision {
            status: Status::Failed,
            was_deployed: false,
            made_by: MadeBy::Rollback,
            ..self.revisions[to]
        };
        let mut phase = Phase { may_clear_the_way: clears_the_way, ..Phase::default() };
        let applied =
            self.apply(setup, MadeBy::Rollback, Some(self.revisions[last]), new, &mut phase);
        if applied.is_err() {
            self.revisions[last].status = Status::Superseded;
        }
        phase.failure = (applied.and_then(|()| self.wait(setup, new, waiting, false, &mut phase)))
            .and_then(|()| self.run_cleanup_hook(new, &mut phase))
            .err();
        (new.reached, new.age) = (phase.reached(setup.major), phase.took);
        match phase.failure {
            None => {
                let deployed = self.revisions.iter_mut().filter(|it| it.status == Status::Deployed);
                deployed.for_each(|revision| revision.status = Status::Superseded);
                (new.status, new.was_deployed) = (Status::Deployed, true);
            }
            Some(Failure::CleanupHookTimedOut | Failure::CleanupHookFailed) => {
                new.status = Status::PendingRollback;
            }
            Some(_) => {}
        }
        self.revisions.push(new);
        Trace { succeeded: phase.failure.is_none(), deploy: None, rollback: Some(phase) }
    }

    /// Helm deletes the last revision's objects, even if that one failed.
    pub fn uninstall(&mut self) {
        if let Some(last) = self.revisions.pop() {
            self.live.retain(|live| last.has(&live.object).is_none());
        }
        (self.revisions, self.was_cleaned) = Default::default();
    }

    fn apply(
        &mut self,
        setup: Setup,
        operation: MadeBy,
        from: Option<Revision>,
        to: Revision,
        phase: &mut Phase,
    ) -> Result<(), Failure> {
        let only_creates =
            operation == MadeBy::Install && self.live.iter().all(|it| to.has(&it.object).is_none());
        let mut refusal = None;
        for object in &to.manifest.0.objects {
            let is_refused = to.is_refused && matches!(object.body, Body::Settings(_));
            let in_the_way = |live: &Live| {
                live.object.key == object.key
                    && live.object.work() != object.work()
                    && live.progress() != Progress::Running
            };
            if phase.may_clear_the_way && self.live.iter().any(in_the_way) {
                self.live.retain(|live| !in_the_way(live));
                phase.cleared_the_way = true;
            }
            let original = from.and_then(|from| from.has(object));
            let result = match self.live.iter_mut().find(|live| live.object.key == object.key) {
                None if is_refused && !only_creates => return Err(Failure::Fault(Fault::Apply)),
                Some(_)
                    if original.is_none()
                        && operation == MadeBy::Rollback
                        && setup.major == HelmMajor::Three =>
                {
                    return Err(Failure::UnknownLiveObject(*object));
                }
                _ if is_refused => Err(Failure::Fault(Fault::Apply)),
                // An upgrade adopts what has the release's marks, and takes it to be as wanted.
                Some(live) => update(setup.major, live, original.unwrap_or(object), object),
                None => {
                    self.create(*object, phase);
                    Ok(())
                }
            };
            phase.met_immutable_job |= result == Err(Failure::Immutable);
            refusal = refusal.or(result.err());
        }
        if refusal.is_none() {
            let is_dropped = |live: &Live| {
                from.is_some_and(|from| from.has(&live.object).is_some())
                    && to.has(&live.object).is_none()
            };
            let jobs =
                self.live.iter().filter(|live| is_dropped(live)).filter_map(|it| it.object.work());
            phase.dropped = jobs.max();
            self.live.retain(|live| !is_dropped(live));
        }
        self.run_controllers(setup, 0);
        refusal.map_or(Ok(()), Err)
    }

    fn create(&mut self, object: Object, phase: &mut Phase) {
        if let Some(work) = object.work() {
            phase.started = Some((work, std::mem::take(&mut self.was_cleaned[work as usize])));
        }
        let place = self.live.partition_point(|live| live.object.key.0 < object.key.0);
        self.live.insert(place, Live { object, age: 0, has_patched_ttl: false });
    }

    fn wait(
        &mut self,
        setup: Setup,
        revision: Revision,
        waiting: Waiting,
        is_stuck: bool,
        phase: &mut Phase,
    ) -> Result<(), Failure> {
        if waiting == Waiting::No {
            return Ok(());
        }
        phase.took = self.run_controllers(setup, super::HELM_TIMEOUT);
        let is_helm3 = setup.major == HelmMajor::Three;
        let mut failure = is_stuck.then_some(Failure::Fault(Fault::Wait));
        let watches_jobs = waiting == Waiting::ForJobs || !is_helm3;
        for job in revision.manifest.0.objects.iter().filter(|it| it.is_job() && watches_jobs) {
            // Helm 3 counts a Job with no `completions` as ready, and the cleanup Job has none.
            let must_end = waiting == Waiting::ForJobs && (job.work().is_some() || !is_helm3);
            let progress = self.find(job.key.0).map(Live::progress);
            let (problem, hangs) = match progress {
                None => (Failure::Vanished, !is_helm3),
                Some(Progress::Failed) => (Failure::UnsuccessfulJob, is_helm3),
                Some(Progress::Running) if must_end => (Failure::UnsuccessfulJob, true),
                Some(_) => continue,
            };
            (failure, phase.hangs) = (failure.or(Some(problem)), phase.hangs || hangs);
            phase.saw_unready_job = true;
            phase.saw_failed_job |= progress == Some(Progress::Failed);
        }
        failure.map_or(Ok(()), Err)
    }

    fn run_hook_job(&mut self, revision: Revision) {
        self.live.retain(|live| !live.object.is_hook());
        self.create(revision.manifest.0.hook_job, &mut Phase::default());
    }

    fn run_cleanup_hook(&mut self, revision: Revision, phase: &mut Phase) -> Result<(), Failure> {
        let Some(hook) = &revision.manifest.0.cleanup_hook else { return Ok(()) };
        let result = self.run_script(hook.0, |_| true);
        phase.hangs |= result.is_err();
        result
    }
}

fn update(
    major: HelmMajor,
    live: &mut Live,
    original: &Object,
    new: &Object,
) -> Result<(), Failure> {
    match (live.object.body, new.body) {
        (Body::Seed { work: old, ttl: live_ttl }, Body::Seed { work, ttl }) => {
            let ttl = match (major, ttl) {
                _ if old != work => return Err(Failure::Immutable),
                (HelmMajor::Four, Some(_)) if live.has_patched_ttl && ttl != live_ttl => {
                    return Err(Failure::FieldConflict);
                }
                // Helm 4 removes a field that it owns, and Helm 3 one that the last manifest had.
                (HelmMajor::Four, None) => live_ttl.filter(|_| live.has_patched_ttl),
                (HelmMajor::Three, None) => live_ttl.filter(|_| original.ttl().is_none()),
                (_, Some(_)) => ttl,
            };
            live.has_patched_ttl &= ttl == live_ttl;
            live.object.body = Body::Seed { work, ttl };
        }
        (Body::Cleanup { script: old, .. }, Body::Cleanup { script, is_parked }) => {
            if old != script {
                return Err(Failure::Immutable);
            }
            // Its Pod goes, and any later one pauses afresh.
            live.age = if is_parked { 0 } else { live.age };
            live.object = *new;
        }
        _ => live.object = *new,
    }
    Ok(())
}
