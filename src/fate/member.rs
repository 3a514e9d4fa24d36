//! What a release means for one of its objects.

use std::collections::HashMap;
use std::ops::Deref;

use super::timeline::{Action, Beat, Cause, Command, Life, Phase, Step, Time, cleans_up_after};
use super::{Fate, Gate, Release, Target, Wait};
use crate::effects::dealings::Dealings;
use crate::effects::{Certainty, Removal, RerunHazard, Which};
use crate::manifest::version::TtlSupport;
use crate::manifest::{Event, Id, JOB_NAME_LABELS, Object, Policy, Ttl, is_cluster_scoped};

/// An object together with its release.
#[derive(Clone, Copy)]
pub struct Member<'r, 'a> {
    pub release: &'r Release<'a>,
    pub id: Id,
}

impl<'a> Deref for Member<'_, 'a> {
    type Target = Object<'a>;

    fn deref(&self) -> &Object<'a> {
        self.object()
    }
}

impl std::fmt::Display for Member<'_, '_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.object().fmt(formatter)
    }
}

impl<'r, 'a> Member<'r, 'a> {
    pub fn object(self) -> &'r Object<'a> {
        &self.release.index.objects[self.id]
    }

    pub fn target(self) -> &'a Target {
        self.release.target
    }

    /// The namespace that it goes into, if that is known.
    pub fn home(self) -> Option<&'a str> {
        self.namespace.or(self
            .target()
            .namespace
            .as_deref()
            .filter(|_| !is_cluster_scoped(self.kind)))
    }

    pub fn on_success(self) -> Fate {
        self.fate(Policy::Succeeded)
    }

    pub fn on_failure(self) -> Fate {
        self.fate(Policy::Failed)
    }

    fn fate(self, outcome: Policy) -> Fate {
        if self.is_deleted_by(outcome) {
            Fate::HookPolicy
        } else if self.cleanup(outcome).is_some() {
            Fate::CleanupJob
        } else if self.working_ttl().is_some() {
            Fate::Ttl
        } else if self.has_owner() {
            Fate::Owner
        } else if self.goes_at_uninstall() {
            Fate::Uninstall
        } else if self.is_deleted_by(Policy::BeforeCreation) && !self.has_changing_name() {
            Fate::NextRun
        } else {
            Fate::Never
        }
    }

    /// The cleanup Job that surely deletes it, promptly after that outcome.
    pub fn cleanup(self, outcome: Policy) -> Option<Self> {
        self.prompt_deleter(outcome, Certainty::Sure)
    }

    /// A cleanup Job that is meant to delete it, in a way that could not be followed.
    pub fn probable_cleanup(self) -> Option<Self> {
        self.prompt_deleter(Policy::Succeeded, Certainty::Probable)
    }

    fn prompt_deleter(self, outcome: Policy, certainty: Certainty) -> Option<Self> {
        let deletions = self.release.links.deletions_of(self.id).iter();
        let applicable = deletions.filter(|deletion| {
            deletion.certainty == certainty
                && (outcome == Policy::Succeeded || !deletion.only_if_succeeded)
        });
        applicable.map(|deletion| self.release.member(deletion.by)).find(|by| {
            let ran_to_its_end = by.id != self.id || outcome == Policy::Succeeded;
            let runs = by.hook.is_none() || self.target().runs_hooks;
            runs && ran_to_its_end && cleans_up_after(by, &self)
        })
    }

    /// Every Job or Pod that is meant to delete it, at whatever time.
    pub fn deleters(self) -> impl Iterator<Item = Self> {
        let deletions = self.release.links.deletions_of(self.id).iter();
        let meant = deletions.filter(|deletion| deletion.certainty > Certainty::Possible);
        meant.map(move |deletion| self.release.member(deletion.by))
    }

    /// Whether an uninstall leaves none of it, however its last run ended.
    fn goes_at_uninstall(self) -> bool {
        let is_last_step_a_deletion = || {
            let steps = Life::up_to(Command::Uninstall, self.release).attempts(self.identity());
            let mut certain = steps.iter().filter(|step| {
                step.time.command == Command::Uninstall && !matches!(step.cause, Cause::Policy(_))
            });
            certain.rfind(|step| step.action != Action::Wait).is_some_and(Step::deletes)
        };
        self.is_uninstalled() || is_last_step_a_deletion()
    }

    /// Whether a hook deletes it before `command` gets to the plain objects.
    pub fn is_deleted_ahead_of(self, command: Command) -> bool {
        let steps = Life::up_to(command, self.release).attempts(self.identity());
        steps
            .iter()
            .any(|it| it.deletes() && (it.time.command, it.time.phase) == (command, Phase::Before))
    }

    /// Whether the ConfigMap or Secret has that entry.
    pub fn has_key(self, key: &str) -> bool {
        self.release.index.data(self.id).contains_key(key)
    }

    /// Its TTL, if the target cluster keeps the field.
    pub fn working_ttl(self) -> Option<u32> {
        match (self.ttl(), self.target().version.ttl_support()) {
            (Ttl::Seconds(seconds), TtlSupport::Optional | TtlSupport::Guaranteed) => Some(seconds),
            _ => None,
        }
    }

    pub fn waits(self) -> &'r [Wait<'a>] {
        self.release.links.waits_for(self.id)
    }

    pub fn is_held(self) -> bool {
        !self.waits().is_empty()
    }

    /// Whether a GitOps controller would create it again once it is deleted.
    pub fn is_recreated_by_controller(self) -> bool {
        self.target().gitops.recreates(&self, self.release.is_kustomized())
    }

    /// Whether Helm can delete the hook Job when it succeeds, with nobody missing it.
    pub fn may_go_on_success(self) -> bool {
        let Some(hook) = self.hook else { return false };
        let is_still_there = |moment: Time| {
            self.times(moment.command).any(|it| it < moment.at(Beat::Start) && moment < it.tidied())
        };
        let finds_it = |by: Self| {
            let mut runs = Command::ALL.into_iter().flat_map(|command| by.times(command));
            by.id != self.id && by.runs_once() && by.hook.is_some() && runs.all(is_still_there)
        };
        let mut seekers = self.release.links.readers_of(self.id).map(|id| self.release.member(id));
        seekers.all(|seeker| finds_it(seeker) || seeker.only_deletes_by_label(self))
            && !hook.runs_on(Event::Test)
            && !self.is_log_pointed_to()
            && !self.is_relied_on_by_its_chart()
    }

    /// Such a deletion succeeds just as well once the Job is gone.
    fn only_deletes_by_label(self, job: Self) -> bool {
        let selections = self.removals().iter().map(|removal| &removal.selection);
        let mut reaching = selections.filter(|selection| selection.matches(&job)).peekable();
        job.waits().iter().all(|wait| wait.by != self.id)
            && reaching.peek().is_some()
            && reaching.all(|selection| matches!(selection.which, Which::Labelled(_)))
    }

    /// Whether it is a hook that does more than wait, read, print and delete.
    pub fn is_busy_hook(self) -> bool {
        self.release.links.busy_hooks.contains(&self.id)
    }

    /// For a Job or Pod, what it makes, calls for and connects to.
    pub fn dealings(self) -> Option<&'r Dealings<'a>> {
        self.release.links.dealings.get(&self.id).filter(|_| self.runs_once())
    }

    /// The TTL that suits the Job: its annotation's, or else the settings'.
    pub fn suitable_ttl(self) -> u32 {
        self.wanted_ttl().unwrap_or_else(|| match self.hook {
            Some(hook) => self.target().ttl_for_hook(hook, self.has_changing_name()),
            None => self.target().default_ttl(),
        })
    }

    /// The TTL to give the Job, if it should get one. Render, fix and the rules all ask this.
    pub fn due_ttl(self) -> Option<u32> {
        let is_due = self.is_job()
            && self.ttl() == Ttl::Absent
            && self.target().version.guarantees_ttl()
            && self.may_go();
        is_due.then(|| self.suitable_ttl())
    }

    /// Everything that may look for the Job, even if it would get by without it.
    pub fn seekers(self) -> impl Iterator<Item = Self> {
        let readers = self.release.links.readers_of(self.id).map(move |id| self.release.member(id));
        let selectors = self.release.selectors_by_job.get_or_init(|| {
            let mut selectors = HashMap::<_, Vec<_>>::new();
            for object in self.release.members() {
                for job in object.jobs_named_by_label() {
                    selectors.entry(job).or_default().push(object.id);
                }
            }
            selectors
        });
        let by_label = selectors.get(self.name).into_iter().flatten();
        readers.chain(by_label.map(move |&id| self.release.member(id)))
    }

    /// The values that it states for the label which a Job's Pods get from the Job's name.
    fn jobs_named_by_label(self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for node in self.node.descendants().filter(|node| node.is_mapping()) {
            names.extend(JOB_NAME_LABELS.iter().filter_map(|key| node.text_at(&[key])));
            if node.text_at(&["key"]).is_some_and(|key| JOB_NAME_LABELS.contains(&key)) {
                names.extend(node.texts_at(&["values"]));
            }
        }
        names
    }

    /// If it is a post-install hook that provably only waits for and deletes Jobs, those Jobs.
    pub fn cleanup_hook_targets(self) -> Option<impl Iterator<Item = Self> + Clone> {
        let targets = self.release.links.pure_cleanup_targets(self.id)?;
        let is_cleanup_hook =
            self.runs_on(Event::PostInstall) && self.events().all(Event::follows_apply);
        is_cleanup_hook.then(|| targets.iter().map(move |&id| self.release.member(id)))
    }

    /// Whether it is a hook that no upgrade, rollback, test or uninstall runs.
    pub fn runs_only_at_install(self) -> bool {
        self.hook.is_some() && self.events().all(|event| event.closing() == Event::PostInstall)
    }

    /// For a cleanup hook, what it can fail the release on.
    pub fn gate(self) -> Option<Gate> {
        self.release.links.gates.get(&self.id).copied().filter(|_| self.runs_on(Event::PostInstall))
    }

    /// Why it must not be deleted and so run again, unless its author has asked for a TTL.
    pub fn rerun_hazard(self) -> Option<&'r RerunHazard<'a>> {
        let reruns_anyway = self.is_always_renamed() || self.wanted_ttl().is_some();
        self.release.links.rerun_hazards.get(&self.id).filter(|_| !reruns_anyway)
    }

    pub fn removals(self) -> &'r [Removal<'a>] {
        self.release.links.removals.get(&self.id).map_or(&[], Vec::as_slice)
    }
}
