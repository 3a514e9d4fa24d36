//! Everything that render learns through the calling Helm before it edits a plain Job.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::probes::Address;
use super::records::Records;
use super::{Caller, Purpose, Unanswered};
use crate::fate::Target;
use crate::host::Limits;
use crate::manifest::{Object, Ttl, is_valid_name};
use crate::parallel;
use crate::post_render::{self, History, PastRevision, Upgrade};
use crate::text::source::Source;

pub struct Look<'l> {
    pub caller: &'l Caller,
    pub is_helm3: bool,
    pub renames_changed: bool,
    pub limits: Limits,
}

#[derive(Default)]
pub struct Seen {
    /// Under Helm 3, a second render that has the hooks in it.
    pub hidden_hooks: Option<Source>,
    pub recorded_hooks: Option<Source>,
    pub warnings: Vec<String>,
}

impl Look<'_> {
    /// Makes no call unless there is a plain Job that render might edit. What bears on the edits
    /// goes into `options`.
    pub fn around<'o>(
        &self,
        objects: impl Iterator<Item = &'o Object<'o>>,
        target: &Target,
        options: &mut post_render::Options,
    ) -> Result<Seen> {
        let plain: Vec<_> = objects.filter(|it| it.is_job() && it.hook.is_none()).collect();
        let editable: Vec<_> =
            plain.iter().copied().filter(|job| may_be_edited(job, target)).collect();
        let mut seen = Seen::default();
        if editable.is_empty() {
            return Ok(seen);
        }
        let purpose = self.caller.args.purpose(self.is_helm3);
        let may_exist = matches!(purpose, Purpose::Upgrade | Purpose::Preview);
        let records = if may_exist { self.caller.records(self.limits) } else { Ok(None) };

        if self.is_helm3 {
            let names: Vec<_> = plain.iter().map(|job| job.name).collect();
            let deployed = records.as_ref().ok().and_then(|it| Some(it.as_ref()?.revision));
            match self.caller.render_with_hooks(deployed, &names, self.limits) {
                Ok(render) => seen.hidden_hooks = Some(render),
                Err(cause) => seen.warnings.push(format!(
                    "could not have Helm 3 render the chart again to see its hooks ({cause}), so a \
                     new hook that waits for a Job goes unseen; `jobsweep lint CHART` covers that."
                )),
            }
        }
        if !target.version.guarantees_ttl() {
            if purpose != Purpose::Offline && options.cleanup.form.is_some() {
                options.cleanup.without_roles = self.namespaces_without_roles(&editable);
            }
        } else if may_exist {
            let history =
                self.history(records.as_ref().map_err(|cause| *cause), &editable, purpose);
            let upgrade = self.upgrade(history.as_ref().ok().cloned(), purpose);
            seen.warnings
                .extend(history.err().map(|cause| self.failure(cause, &upgrade)).transpose()?);
            options.upgrade = Some(upgrade);
        }
        seen.recorded_hooks = records.ok().flatten().map(|records| records.hooks);
        Ok(seen)
    }

    fn upgrade(&self, history: Option<History>, purpose: Purpose) -> Upgrade {
        Upgrade {
            history,
            is_preview: purpose == Purpose::Preview,
            waits: self.caller.args.waits(),
            rolls_back: self.caller.args.rolls_back(),
            is_helm3: self.is_helm3,
            renames_changed: self.renames_changed,
        }
    }

    fn history(
        &self,
        records: Result<&Option<Records>, Unanswered>,
        jobs: &[&Object],
        purpose: Purpose,
    ) -> Result<History, Unanswered> {
        let Some(records) = records? else { return Ok(History::default()) };
        let read = |manifest| PastRevision::read(manifest).map_err(|_| Unanswered::Failed("get"));
        // A preview goes by the records alone, unless a live Job may force a new name.
        let needs_live = purpose == Purpose::Upgrade || self.renames_changed;
        let wanted: Vec<_> = jobs.iter().flat_map(|job| self.addresses(job)).collect();
        Ok(History {
            deployed: Some(read(&records.manifest)?),
            failed: records.failed_manifest.as_ref().map(read).transpose()?,
            live: if needs_live {
                self.caller.live_jobs(&wanted, self.limits)?
            } else {
                Vec::new()
            },
        })
    }

    /// Where the Job may be in the cluster.
    fn addresses(&self, job: &Object) -> impl Iterator<Item = Address> {
        let hashed = self.renames_changed.then(|| job.immutable_spec().hashed_name(job.name));
        let names = [job.name.to_owned()].into_iter().chain(hashed).filter(|it| is_valid_name(it));
        names.map(|name| (job.namespace.map(Into::into), name))
    }

    fn failure(&self, cause: Unanswered, upgrade: &Upgrade) -> Result<String> {
        let problem = format!("could not read the release and its live Jobs ({cause})");
        if self.renames_changed {
            bail!("{problem}, and --rename-changed cannot name a Job without them");
        }
        Ok(match upgrade.waits && !upgrade.is_preview {
            true => format!(
                "{problem}. Helm will wait, and a TTL could delete an old Job under it, so plain Jobs get none this time."
            ),
            false => format!(
                "{problem}, so plain Jobs get the usual TTL, which deletes an old Job at once."
            ),
        })
    }

    fn namespaces_without_roles(&self, jobs: &[&Object]) -> Vec<Option<String>> {
        let namespaces: BTreeSet<_> =
            jobs.iter().map(|job| job.namespace.map(String::from)).collect();
        let check = |namespace: &Option<String>| {
            self.caller.is_refused_roles(namespace.clone(), self.limits).then(|| namespace.clone())
        };
        parallel::map(&Vec::from_iter(namespaces), check).into_iter().flatten().collect()
    }
}

/// A cheap test that errs towards yes, since the release's fates depend on what the look finds.
fn may_be_edited(job: &Object, target: &Target) -> bool {
    let has_ttl = job.stated_ttl != Ttl::Absent && target.version.guarantees_ttl();
    !has_ttl && !job.wants_no_ttl() && !job.has_keep_policy() && !target.keep.is_match(job.name)
}
