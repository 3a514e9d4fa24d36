//! Removes a chart's cleanup hook once TTLs do its work.

use std::collections::HashSet;

use super::splice;
use super::{Options, Plan};
use crate::fate::{Gate, Member, Provenance, Release};
use crate::finding::Action;
use crate::manifest::version::VersionSource;
use crate::manifest::{Event, Id};
use crate::text::source::Splice;
use crate::text::wording;

/// Returns the hooks that it removes.
pub fn remove(release: &Release, options: &Options, plan: &mut Plan) -> HashSet<Id> {
    let mut removed = HashSet::new();
    // On a cluster older than assumed, the hook is all that cleans up.
    if release.target.version_source == VersionSource::Assumed {
        return removed;
    }
    // Last first: a hook may go only if all that run after it go too, as they may rely on its wait.
    let mut hooks: Vec<_> =
        release.members().filter(|member| member.events().any(Event::follows_apply)).collect();
    hooks.sort_by_key(|hook| hook.hook_order());
    let mut events_with_later_hook = HashSet::new();
    for hook in hooks.into_iter().rev() {
        let runs_last = !hook.events().any(|event| events_with_later_hook.contains(&event));
        let removal = runs_last.then(|| removal(hook)).flatten();
        match (removal, why_it_stays(hook, options)) {
            (Some((splices, note)), None) => {
                plan.splices.extend(splices);
                plan.actions.push((hook.id, Action::Removed));
                plan.notes.push(note);
                removed.insert(hook.id);
            }
            (_, reason) => {
                plan.notes.extend(reason);
                events_with_later_hook.extend(hook.events());
            }
        }
    }
    removed
}

/// A hook that can fail the release on a condition is a gate, whatever else it does.
fn why_it_stays(hook: Member, options: &Options) -> Option<String> {
    let reason = match hook.gate().filter(|_| hook.provenance() == Provenance::Input)? {
        Gate::TargetsSucceed if options.drops_cleanup_hook => return None,
        Gate::TargetsSucceed => {
            "it fails the release unless its Jobs succeed. If you pass Helm `--wait \
             --wait-for-jobs` instead, `--drop-cleanup-hook` removes it"
        }
        Gate::Other => "it also checks something else, and can fail the release on that",
    };
    Some(format!("Kept the cleanup hook `{}`, because {reason}.", hook.name))
}

fn removal(hook: Member) -> Option<(Vec<Splice>, String)> {
    let targets: Vec<_> = hook.cleanup_hook_targets()?.collect();
    let is_replaced = |job: &Member| {
        job.working_ttl().is_some()
            && job.cleanup_hook_targets().is_none()
            && job.provenance() == Provenance::Input
    };
    if hook.provenance() != Provenance::Input || !hook.may_go() || !targets.iter().all(is_replaced)
    {
        return None;
    }
    let comment = format!(
        "jobsweep: removed the cleanup hook {}; the TTL deletes this Job, and Helm no longer waits for it.",
        hook.name
    );
    let comments = targets.iter().map(|job| splice::comment(job, "spec", &comment));
    let splices = comments.chain([splice::removal(&hook)]).collect::<Option<_>>()?;
    let note = format!(
        "Removed the cleanup hook `{}`, since a TTL deletes {1}. Helm no longer waits for {1} \
         unless you pass `--wait --wait-for-jobs`.",
        hook.name,
        wording::names(targets.iter().map(|job| job.name)),
    );
    Some((splices, note))
}
