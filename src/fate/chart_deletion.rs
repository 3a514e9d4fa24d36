//! When a chart deletes one of its own plain Jobs, so that the next upgrade runs it again.

use super::{Member, Provenance};
use crate::effects::Certainty;
use crate::manifest::{Event, Policy};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChartDeletion {
    /// Not while the release lives.
    Never,
    /// Once, so that the first upgrade runs the Job again and no later one does.
    AfterInstall,
    /// After each run, or before each upgrade.
    Always,
    /// At times that we cannot know, such as a test or a rollback.
    Sometimes,
}

impl Member<'_, '_> {
    /// What the chart is meant to do under these values. That is enough to expect a rerun.
    pub fn deletion_by_chart(self) -> ChartDeletion {
        let deletions = self.release.links.deletions_of(self.id).iter();
        let deleters: Vec<_> = deletions
            .map(|deletion| (self.release.member(deletion.by), deletion.certainty))
            .filter(|(by, _)| by.provenance() == Provenance::Input || !by.is_added_cleanup())
            .filter(|(by, _)| by.hook.is_none() || by.events().any(may_cause_a_rerun))
            .collect();
        let is_deleted_at = |event: Event| {
            let is_meant_to =
                |(by, certainty): &(Self, _)| by.runs_on(event) && *certainty > Certainty::Possible;
            self.target().runs_hooks && deleters.iter().any(is_meant_to)
        };
        let only_follows_install = |(by, _): &(Self, _)| {
            by.events().filter(|event| may_cause_a_rerun(*event)).eq([Event::PostInstall])
        };
        if self.stated_ttl.seconds().is_some() && self.working_ttl().is_some()
            || self.deleters().any(|by| by.id == self.id)
            || is_deleted_at(Event::PreUpgrade)
            || is_deleted_at(Event::PostInstall) && is_deleted_at(Event::PostUpgrade)
        {
            ChartDeletion::Always
        } else if deleters.is_empty() {
            ChartDeletion::Never
        } else if deleters.iter().all(only_follows_install) {
            ChartDeletion::AfterInstall
        } else {
            ChartDeletion::Sometimes
        }
    }

    /// Whether the chart's own cleanup hook surely deletes the Job after each install and each
    /// upgrade, under any values that make the Job. An edit to a template needs that much proof,
    /// which [`ChartDeletion::Always`] does not give.
    pub fn is_deleted_after_every_deploy(self) -> bool {
        self.cleanup(Policy::Succeeded).is_some_and(|cleanup| {
            let (own, of_cleanup) = (self.facts(), cleanup.facts());
            let mut conditions = of_cleanup.conditions_to_delete.iter();
            cleanup.runs_on(Event::PostInstall)
                && cleanup.runs_on(Event::PostUpgrade)
                && !of_cleanup.may_be_plain
                && conditions.all(|condition| own.conditions_to_render.contains(condition))
        })
    }
}

/// Before the install there is no Job to delete, and after the uninstall no upgrade.
fn may_cause_a_rerun(event: Event) -> bool {
    event != Event::PreInstall && !event.is_uninstall()
}
