//! Holds the Jobs that a template may wait for in a part that no render has shown.

use super::Fixer;
use super::item::Item;
use super::refusal::Hold;
use super::survey::Survey;

impl<'c> Fixer<'_, 'c> {
    pub(super) fn hold_for_unseen_waits(&self, survey: &mut Survey<'c>) {
        let renders = survey.snapshots.iter().map(|render| render.case.manifests.text());
        let waits = self.chart().unrendered_waits(&Vec::from_iter(renders));
        let objects = survey.snapshots.iter_mut().flat_map(|render| &mut render.objects);
        let items = objects.filter_map(|object| object.item.as_mut());
        for job in items.filter(|item| item.job.is_some()) {
            let section = job.helper.as_ref().or(job.section.as_ref());
            let Some(wait) = waits.iter().find(|wait| wait.may_be_for(section, clue_to(job)))
            else {
                continue;
            };
            let hold = Hold::UnseenWait(wait.file.shown.to_string());
            job.ttl_hold.get_or_insert(hold.clone());
            job.policy_hold.get_or_insert(hold);
        }
    }
}

/// A piece of the Job's name that a template which waits for it is likely to have.
fn clue_to<'i>(job: &'i Item) -> &'i str {
    let written = job.section.as_ref().and_then(|section| section.name_clue());
    written.or(job.name.rsplit('-').next()).unwrap_or_default()
}
