//! Fits a plain Job's TTL to the Job that is already in the cluster.
//!
//! A TTL counts from the Job's end. Set on an old Job, it deletes that Job at once, and a Helm
//! that waits for the Job then fails.

use std::collections::{BTreeMap, HashSet};

use super::Plan;
use super::history::{History, LiveJob, Predecessor, left_out_comment};
use super::splice;
use super::ttl::TtlEdit;
use crate::fate::{Member, Provenance, Release};
use crate::finding::{Action, UpgradeStep};
use crate::manifest::{Event, Id, Progress};
use crate::text::duration::MAX_SECONDS;
use crate::text::source::Splice;
use crate::text::wording;

#[derive(Debug, Clone, Default)]
pub struct Upgrade {
    /// None if the cluster could not be read.
    pub history: Option<History>,
    /// A render that is only compared with the deployed revision, as helm-diff's is.
    pub is_preview: bool,
    pub waits: bool,
    pub rolls_back: bool,
    pub is_helm3: bool,
    pub renames_changed: bool,
}

/// What is known of one Job, under the name that it gets.
struct Situation<'h> {
    name: String,
    rename: Option<Splice>,
    deployed: Option<Predecessor<'h>>,
    live: Option<&'h LiveJob>,
    /// The API server will refuse to change the live Job.
    conflicts: bool,
    /// Why it can be neither renamed nor left out.
    needed_by: Option<String>,
}

impl Upgrade {
    /// Whether Helm will wait for Jobs whose age is unknown.
    pub(super) fn waits_unseen(&self) -> bool {
        self.history.is_none() && self.waits && !self.is_preview
    }

    /// Returns the edits that are left. `removed` holds the hooks that the plan drops.
    pub(super) fn adjust(
        &self,
        edits: Vec<TtlEdit>,
        release: &Release,
        removed: &HashSet<Id>,
        plan: &mut Plan,
    ) -> Vec<TtlEdit> {
        let Some(history) = &self.history else { return edits };
        let mut adjuster = Adjuster {
            upgrade: self,
            history,
            removed,
            window: self.window(release),
            plan,
            remarks: BTreeMap::new(),
        };
        let edited: HashSet<_> = edits.iter().map(|edit| edit.job).collect();
        let adjust = |edit: TtlEdit| match release.member(edit.job) {
            job if job.hook.is_some() || job.has_generated_name => Some(edit),
            job => adjuster.adjust(job, edit, &edited),
        };
        let edits = edits.into_iter().filter_map(adjust).collect();
        for (remark, jobs) in adjuster.remarks {
            plan.notes
                .push(format!("{remark}: {}.", wording::names(jobs.iter().map(String::as_str))));
        }
        edits
    }

    /// The longest that Helm may take, in seconds: its timeout for each hook and for each wait.
    fn window(&self, release: &Release) -> u64 {
        let mut events = vec![Event::PreUpgrade, Event::PostUpgrade];
        if self.rolls_back {
            events.extend([Event::PreRollback, Event::PostRollback]);
        }
        let hooks: usize = events.into_iter().map(|event| release.awaited_hooks(event)).sum();
        let waits = u64::from(self.waits) + u64::from(self.rolls_back);
        (hooks as u64 + waits) * u64::from(release.target.helm_timeout)
    }
}

struct Adjuster<'r> {
    upgrade: &'r Upgrade,
    history: &'r History,
    removed: &'r HashSet<Id>,
    window: u64,
    plan: &'r mut Plan,
    /// The Jobs that each sentence of the report is about.
    remarks: BTreeMap<&'static str, Vec<String>>,
}

impl<'r> Adjuster<'r> {
    /// None leaves the Job out.
    fn adjust(&mut self, job: Member, edit: TtlEdit, edited: &HashSet<Id>) -> Option<TtlEdit> {
        let situation = self.situation(job);
        let omission =
            self.should_leave_out(job, &situation).then(|| self.omission(job, &situation, edited));
        let omission = omission.flatten();
        let ttl = omission.is_none().then(|| self.ttl(&situation, edit.seconds));
        self.report(job, &situation, ttl);
        let Some(seconds) = ttl else {
            self.plan.splices.extend(omission.into_iter().flatten());
            self.plan.actions.push((job.id, Action::LeftOut));
            return None;
        };
        self.plan.splices.extend(situation.rename);
        Some(match splice::ttls(&[(&job, seconds)]).remove(0) {
            Ok(splice) => TtlEdit { seconds, splice, ..edit },
            Err(_) => edit,
        })
    }

    fn situation(&self, job: Member) -> Situation<'r> {
        let (history, spec) = (self.history, job.immutable_spec());
        let deployed = history.deployed.as_ref().and_then(|past| past.predecessor(&job, &spec));
        let conflicts = |name: &str| {
            history
                .live(name, job.namespace)
                .is_some_and(|live| history.conflicts(live, &job, &spec))
        };
        let seeker = job.seekers().find(|seeker| !self.removed.contains(&seeker.id));
        let wants_hash = self.upgrade.renames_changed
            && seeker.is_none()
            && (deployed.is_some_and(|past| !past.is_unchanged || past.name != job.name)
                || conflicts(job.name));
        let hashed = wants_hash.then(|| match deployed {
            Some(past) if past.is_unchanged && past.name != job.name => past.name.into(),
            _ => spec.hashed_name(job.name),
        });
        let renamed = hashed.and_then(|name| Some((splice::rename(&job, &name)?, name)));
        let (rename, name) = renamed.unzip();
        let name = name.unwrap_or_else(|| job.name.into());
        let is_deleted_first = job.deleters().any(|by| by.runs_on(Event::PreUpgrade));
        Situation {
            live: history.live(&name, job.namespace),
            conflicts: conflicts(&name) && !is_deleted_first,
            needed_by: seeker.map(|seeker| seeker.to_string()),
            name,
            rename,
            deployed,
        }
    }

    fn ttl(&self, situation: &Situation, usual: u32) -> u32 {
        match situation.live {
            _ if self.upgrade.is_preview => {
                situation.repeated().and_then(|it| it.ttl).unwrap_or(usual)
            }
            Some(live) if live.progress != Progress::Running => {
                let extended =
                    u64::from(usual).saturating_add(live.age).saturating_add(self.window);
                extended.min(MAX_SECONDS.into()) as u32
            }
            _ => usual,
        }
    }

    /// An automatic rollback restores the deployed revision's TTL, and so may delete the Job under
    /// its own wait. A Job that Helm itself has deleted is simply created again.
    fn should_leave_out(&self, job: Member, situation: &Situation) -> bool {
        let Some(deployed) = situation.repeated().filter(|_| situation.needed_by.is_none()) else {
            return false;
        };
        if self.upgrade.is_preview {
            return deployed.was_left_out;
        }
        let succeeded = situation.live.filter(|live| live.progress == Progress::Succeeded);
        let would_expire = succeeded
            .zip(deployed.ttl)
            .is_some_and(|(live, ttl)| u64::from(ttl) <= live.age.saturating_add(self.window));
        // After a failed hook nothing was applied, and Helm 3 cannot roll back to a Job that is
        // live but not in the failed revision.
        let can_roll_back = !self.upgrade.is_helm3 || !job.release.has_hook_at(Event::PreUpgrade);
        self.upgrade.rolls_back && would_expire && can_roll_back && !situation.conflicts
    }

    /// Drops the Job, and records that on an object that stays, for the next render to read.
    fn omission(
        &self,
        job: Member,
        situation: &Situation,
        edited: &HashSet<Id>,
    ) -> Option<[Splice; 2]> {
        let comment = left_out_comment(&job, &situation.name);
        let stays = |other: &Member| {
            other.provenance() == Provenance::Input
                && !self.removed.contains(&other.id)
                && !(edited.contains(&other.id)
                    && other.hook.is_none()
                    && self.may_be_left_out(*other))
        };
        let mut carriers = job.release.members().filter(|other| other.id != job.id).filter(stays);
        let record =
            carriers.find_map(|carrier| splice::comment(&carrier, "metadata", &comment))?;
        Some([splice::removal(&job)?, record])
    }

    fn may_be_left_out(&self, job: Member) -> bool {
        self.should_leave_out(job, &self.situation(job))
    }

    fn report(&mut self, job: Member, situation: &Situation, ttl: Option<u32>) {
        let progress = situation.live.map(|live| live.progress);
        let is_changed =
            situation.conflicts || situation.deployed.is_some_and(|it| !it.is_unchanged);
        let runs_again = progress.is_none() && situation.deployed.is_some() && ttl.is_some();
        let remark = match progress {
            _ if self.upgrade.is_preview => situation
                .repeated()
                .filter(|past| past.ttl.is_some() || past.was_left_out)
                .map(|_| "Rendered as the deployed revision has it, so that a diff stays empty"),
            _ if ttl.is_none() => Some(
                "Left out, since it has succeeded and a rollback would bring back a TTL that is \
                 too short; Helm deletes it now",
            ),
            _ if situation.conflicts => None,
            None if runs_again && !is_changed => {
                Some("Gone from the cluster, and so running again")
            }
            None if runs_again && situation.rename.is_none() => Some("Changed, and running again"),
            Some(Progress::Succeeded) => {
                Some("Succeeded earlier, so its TTL is extended to outlast this upgrade")
            }
            Some(Progress::Failed) => {
                Some("Failed earlier, so its TTL is extended and Helm still sees the failure")
            }
            _ => None,
        };
        remark.into_iter().for_each(|it| self.remarks.entry(it).or_default().push(job.name.into()));
        if situation.rename.is_some() {
            let why = if is_changed { "since it changed" } else { "as in the deployed revision" };
            self.plan.notes.push(format!("Named {job} `{}`, {why}.", situation.name));
        }
        self.plan.warnings.extend(situation.conflicts.then(|| self.refusal(job, situation)));
        let step = UpgradeStep {
            live: progress,
            changed: is_changed,
            runs_again,
            ttl,
            renamed_to: situation.rename.is_some().then(|| situation.name.clone()),
        };
        self.plan.upgrade_steps.push((job.id, step));
    }

    fn refusal(&self, job: Member, situation: &Situation) -> String {
        let is_running = situation.live.is_some_and(|live| live.progress == Progress::Running);
        let way_out = match &situation.needed_by {
            Some(seeker) => format!(
                "`--rename-changed` cannot rename it, because {seeker} may need it; delete the old Job first"
            ),
            None if self.upgrade.renames_changed => {
                "Its YAML does not allow renaming it; delete the old Job first".into()
            }
            None => {
                "Pass `--rename-changed` to deploy it under a new name, or delete the old Job first"
                    .into()
            }
        };
        let state = if is_running { "is still running" } else { "is still in the cluster" };
        format!(
            "{job} has changed and the old one {state}, so Helm will fail with \"field is immutable\". {way_out}."
        )
    }
}

impl<'h> Situation<'h> {
    /// The deployed revision's Job, if this render has it again under the same name.
    fn repeated(&self) -> Option<Predecessor<'h>> {
        self.deployed.filter(|past| past.is_unchanged && past.name == self.name)
    }
}
