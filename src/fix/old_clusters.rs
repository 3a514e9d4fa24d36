//! Adds the cleanup hook for clusters before 1.23, if renders prove that it is sound.

use std::collections::BTreeSet;

use super::snapshot::{Item, Snapshot};
use super::{FixError, Fixer};
use crate::chart::{Files, Overlay};
use crate::fix::edit::{CleanupHook, CleanupTarget};

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum HookRefusal {
    #[error("the chart has such a file already")]
    Exists,
    #[error("none of those Jobs is one that a hook of this chart can name")]
    NoTarget,
    #[error("the chart does not render with it")]
    NoLongerRenders,
    #[error("in some install or upgrade it would name a Job that does not exist then")]
    NamesMissingJob,
    #[error("a render shows that it would miss a Job, or delete one that has to stay")]
    Unproven,
}

impl<'c> Fixer<'_, 'c> {
    /// Adds the hook to `files`, and returns the renders with it. `before` are those of `files`.
    pub(super) fn add_cleanup_hook(
        &self,
        before: &[Snapshot<'c>],
        files: &mut Files,
    ) -> Result<Result<Vec<Snapshot<'c>>, HookRefusal>, FixError> {
        let items = || before.iter().filter(|it| !it.guarantees_ttl()).flat_map(|it| &it.items);
        let target = |item| self.target(item, items());
        let targets: Vec<_> = items().filter_map(target).collect();
        if self.chart().files.contains_key(CleanupHook::FILE) {
            return Ok(Err(HookRefusal::Exists));
        } else if targets.is_empty() {
            return Ok(Err(HookRefusal::NoTarget));
        }
        let mut overlay = Overlay { files: files.clone(), values: None };
        overlay.files.insert(CleanupHook::FILE.into(), CleanupHook::text(&targets).into_bytes());
        let Some(after) = self.retake(before, &overlay)? else {
            return Ok(Err(HookRefusal::NoLongerRenders));
        };
        for (old, new) in before.iter().zip(&after) {
            let missing = |snapshot: &Snapshot| {
                snapshot.items.iter().map(|it| it.missing_targets).sum::<usize>()
            };
            let is_its = |item| !old.guarantees_ttl() && self.target(item, items()).is_some();
            let expected: BTreeSet<_> = old
                .items
                .iter()
                .filter(|it| it.lingers && !is_its(it))
                .map(|it| &it.identity)
                .collect();
            let problems = |snapshot: &Snapshot| {
                snapshot
                    .items
                    .iter()
                    .filter(|it| !it.lingers)
                    .map(|it| it.problems.len())
                    .sum::<usize>()
            };
            if missing(new) > missing(old) {
                return Ok(Err(HookRefusal::NamesMissingJob));
            } else if BTreeSet::from_iter(
                new.items.iter().filter(|it| it.lingers).map(|it| &it.identity),
            ) != expected
                || problems(new) > problems(old)
            {
                return Ok(Err(HookRefusal::Unproven));
            }
        }
        *files = overlay.files;
        Ok(Ok(after))
    }

    fn target<'i>(
        &self,
        item: &'i Item<'c>,
        others: impl Iterator<Item = &'i Item<'c>>,
    ) -> Option<CleanupTarget<'i>> {
        let file = |item: &Item<'c>| {
            item.section.as_ref().map(|section| section.file).filter(|it| !it.is_vendored)
        };
        let own = file(item)?;
        let spared = others.filter(|it| {
            it.is_plain_job
                && it.cleanup.is_none()
                && file(it).is_some_and(|it| it.name == own.name)
        });
        Some(CleanupTarget {
            file: own.name.strip_prefix("templates")?,
            objects: item.cleanup.as_deref()?,
            spared_endings: spared
                .map(|it| it.name.rsplit_once(self.release).map_or(&*it.name, |(_, ending)| ending))
                .collect(),
        })
    }
}
