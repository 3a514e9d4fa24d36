//! What happens in a cluster while time passes: TTLs run out, and cleanup Jobs end their pause.

use super::helm::Failure;
use super::objects::{Call, Object, Script};
use super::{Body, Cluster, Progress, Setup, Time, Work};
use super::{EARLY_AGE, LAST_MINUTES, LONG_AGO, OLD_AGE, PATCHED_TTL, USUAL_TTL};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Live {
    pub object: Object,
    /// Seconds since the chart's Job ended, or since a cleanup Job began its pause.
    pub age: u32,
    pub has_patched_ttl: bool,
}

impl Live {
    /// A Job that ends at all ends at once.
    pub fn progress(&self) -> Progress {
        match self.object.body {
            Body::Seed { work, .. } => work.ending(),
            Body::Hook { .. } => Progress::Succeeded,
            _ => Progress::Running,
        }
    }

    /// At what age it is deleted, or ends its pause.
    fn due(&self, setup: Setup) -> Option<u32> {
        match self.object.body {
            Body::Seed { ttl, .. } | Body::Hook { ttl }
                if setup.has_ttl_controller && self.progress() != Progress::Running =>
            {
                ttl
            }
            Body::Cleanup { is_parked: false, .. } => Some(USUAL_TTL),
            _ => None,
        }
    }
}

impl Time {
    /// The age that a Job reaches, given when it is due.
    pub fn age(self, due: Option<u32>) -> u32 {
        match (self, due.filter(|due| *due != PATCHED_TTL)) {
            (Self::Early, _) => EARLY_AGE,
            (Self::NearExpiry, due) => due.unwrap_or(USUAL_TTL) - LAST_MINUTES,
            (Self::PastExpiry, due) => due.map_or(OLD_AGE, |due| due + 1),
        }
    }
}

impl Cluster {
    pub fn find(&self, key: &str) -> Option<&Live> {
        self.live.iter().find(|live| live.object.key.0 == key)
    }

    pub fn has_job(&self, work: Work) -> bool {
        self.live.iter().any(|live| live.object.work() == Some(work))
    }

    pub fn pass(&mut self, setup: Setup, time: Time) {
        let mut elapsed = None;
        for live in &mut self.live {
            let has_ended = setup.has_ttl_controller && live.progress() != Progress::Running;
            // Nothing depends on how old a hook is, until its TTL is over.
            let is_timed =
                !live.object.is_hook() || time == Time::PastExpiry && live.object.ttl().is_some();
            if is_timed && (has_ended || live.due(setup).is_some()) {
                let more = time.age(live.due(setup)).saturating_sub(live.age);
                live.age += more;
                elapsed = elapsed.max((!live.object.is_hook()).then_some(more));
            }
        }
        let since_last_deploy = self.revisions.last().map_or(0, |last| last.age);
        self.age_revisions(elapsed.unwrap_or(time.age(None).saturating_sub(since_last_deploy)));
        self.run_controllers(setup, 0);
    }

    fn age_revisions(&mut self, seconds: u32) {
        // No other revision's age can matter.
        for revision in self.revisions.iter_mut().filter(|past| past.sets_its_job_to_go()) {
            revision.age = LONG_AGO.min(revision.age + seconds);
        }
    }

    pub fn patch_ttls(&mut self) {
        for live in &mut self.live {
            if let Body::Seed { ttl, .. } = &mut live.object.body {
                (*ttl, live.has_patched_ttl) = (Some(PATCHED_TTL), true);
            }
        }
    }

    /// Does what falls due within that many seconds. The rest grows no older, which keeps the
    /// number of states small. Returns how long that took.
    pub(super) fn run_controllers(&mut self, setup: Setup, within: u32) -> u32 {
        let mut took = 0;
        let is_due =
            |live: &Live| live.due(setup).is_some_and(|due| due < live.age + within.max(1));
        while let Some(place) = self.live.iter().position(is_due) {
            let live = self.live[place];
            took = took.max(live.due(setup).unwrap().saturating_sub(live.age));
            match self.live[place].object.body {
                Body::Cleanup { script, .. } => {
                    // If a call fails, a new Pod starts over.
                    self.live[place].age = 0;
                    let allowed = self.rights_of(&script.0.account);
                    _ = self.run_script(script.0, |job| allowed.iter().any(|it| it == job));
                }
                _ => {
                    let expired = self.live.remove(place).object;
                    self.note_cleaned(expired, expired.ttl() >= Some(USUAL_TTL));
                }
            }
        }
        self.age_revisions(took);
        took
    }

    fn note_cleaned(&mut self, job: Object, has_had_its_time: bool) {
        job.work().into_iter().for_each(|work| self.was_cleaned[work as usize] = has_had_its_time);
    }

    /// The Jobs that the ServiceAccount may read and delete.
    fn rights_of(&self, account: &str) -> &'static [String] {
        let named =
            || self.live.iter().filter(|it| !it.object.is_job() && it.object.name() == account);
        let role = named()
            .find_map(|it| if let Body::Role(jobs) = it.object.body { Some(jobs.0) } else { None });
        role.filter(|_| named().count() == 3).map_or(&[], Vec::as_slice)
    }

    pub(super) fn run_script(
        &mut self,
        script: &Script,
        may_reach: impl Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        for call in &script.calls {
            let (Call::AwaitEnd(name)
            | Call::DeleteIfSucceeded(name)
            | Call::Delete(name)
            | Call::RequireGone(name)) = call;
            let place =
                self.live.iter().position(|it| it.object.is_job() && it.object.name() == name);
            match (call, place.map(|place| (place, self.live[place].progress()))) {
                _ if !may_reach(name) => return Err(Failure::CleanupHookFailed),
                (Call::AwaitEnd(_), Some((_, Progress::Running))) => {
                    return Err(Failure::CleanupHookTimedOut);
                }
                (Call::AwaitEnd(_), None) | (Call::RequireGone(_), Some(_)) => {
                    return Err(Failure::CleanupHookFailed);
                }
                (Call::DeleteIfSucceeded(_), Some((place, Progress::Succeeded)))
                | (Call::Delete(_), Some((place, _))) => {
                    let deleted = self.live.remove(place).object;
                    self.note_cleaned(deleted, true);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
