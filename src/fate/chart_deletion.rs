//! When a chart deletes one of its own plain Jobs, so that the next upgrade runs it again.

use super::{Member, Provenance};
use crate::effects::Certainty;
use crate::manifest::Event;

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
    pub fn deletion_by_chart(self) -> ChartDeletion {
        // Before the install there is no Job to delete, and after the uninstall no upgrade.
        let matters = |event: Event| event != Event::PreInstall && !event.is_uninstall();
        let is_charts = |by: Self| by.provenance() == Provenance::Input || !by.is_added_cleanup();
        let deletions = self.release.links.deletions_of(self.id).iter();
        let deleters: Vec<_> = deletions
            .map(|deletion| (self.release.member(deletion.by), deletion.certainty))
            .filter(|(by, _)| is_charts(*by) && (by.hook.is_none() || by.events().any(matters)))
            .collect();
        let surely_at = |event: Event| {
            let does =
                |(by, certainty): &(Self, _)| by.runs_on(event) && *certainty > Certainty::Possible;
            self.target().runs_hooks && deleters.iter().any(does)
        };
        if self.stated_ttl.seconds().is_some() && self.working_ttl().is_some()
            || self.deleters().any(|by| by.id == self.id)
            || surely_at(Event::PreUpgrade)
            || surely_at(Event::PostInstall) && surely_at(Event::PostUpgrade)
        {
            ChartDeletion::Always
        } else if deleters.is_empty() {
            ChartDeletion::Never
        } else if deleters.iter().all(|(by, _)| {
            by.hook.is_some()
                && by.events().filter(|event| matters(*event)).eq([Event::PostInstall])
        }) {
            ChartDeletion::AfterInstall
        } else {
            ChartDeletion::Sometimes
        }
    }
}
