//! What render changes: TTLs from Kubernetes 1.23, and a cleanup Job before.

mod cleanup;
mod cleanup_objects;
mod history;
mod redundant_hook;
mod splice;
mod ttl;
mod upgrade;

pub use cleanup::{
    CleanupOptions, DEFAULT_IMAGE, DEFAULT_USER, Form, obstacle as cleanup_obstacle,
};
pub use cleanup_objects::{Cleanup, CleanupBasis};
pub use history::{History, LiveJob, PastRevision};
pub use upgrade::Upgrade;

use crate::fate::Release;
use crate::finding::{Action, UpgradeStep};
use crate::manifest::Id;
use crate::text::source::Splice;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub cleanup: CleanupOptions,
    /// Also remove a cleanup hook that waits for its targets to succeed.
    pub drops_cleanup_hook: bool,
    /// The input has hooks, but is judged as if Helm 3 had kept them from us.
    pub hides_hooks: bool,
    /// Set if the calling Helm upgrades a release, or previews that.
    pub upgrade: Option<Upgrade>,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub splices: Vec<Splice>,
    pub actions: Vec<(Id, Action)>,
    pub upgrade_steps: Vec<(Id, UpgradeStep)>,
    /// The documents that the splices add.
    pub added: String,
    /// What changed and why, for the report.
    pub notes: Vec<String>,
    /// What the user must know even with `--quiet`.
    pub warnings: Vec<String>,
}

/// Plans the edits to `text`, and records in `release` the TTLs that they give.
pub fn plan(text: &str, release: &mut Release, options: &Options) -> Plan {
    let mut plan = Plan::default();
    if release.target.version.guarantees_ttl() {
        let mut edits = ttl::give(release, options);
        let removed = redundant_hook::remove(release, options, &mut plan);
        edits.retain(|edit| !removed.contains(&edit.job));
        if let Some(upgrade) = &options.upgrade {
            edits = upgrade.adjust(edits, release, &removed, &mut plan);
        }
        ttl::add(edits, release, &mut plan);
    } else {
        cleanup::add(text, release, options, &mut plan);
    }
    if plan.actions.iter().any(|&(id, _)| release.member(id).hook.is_none()) {
        plan.notes.push(
            "A plain Job that has been deleted runs again at the next `helm upgrade`. To prevent \
             that, pass `--keep NAME` or annotate it `jobsweep/ttl: never`."
                .into(),
        );
    }
    plan
}
