//! Tells what fix did, and what is left for the user.

use std::collections::BTreeSet;
use std::io::{self, Write};

use crate::chart::Chart;
use crate::fix::{CleanupHook, Edit, Job, Repair, Snapshot, State, ttl_lines};
use crate::host::files;
use crate::manifest::Policy;
use crate::text::wording::{self, printable, printable_lines};

pub struct Summary<'s, 'c> {
    pub chart: &'c Chart,
    pub before: &'s [Snapshot<'c>],
    pub repair: &'s Repair<'c>,
    pub hook: Option<CleanupHook>,
    pub is_gated: bool,
    pub is_written: bool,
}

impl Summary<'_, '_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let sections = [self.fixed(), self.not_fixed(), self.before_1_23()];
        let sections: Vec<_> = sections.into_iter().filter(|section| !section.is_empty()).collect();
        if sections.is_empty() {
            return writeln!(out, "Nothing to fix: no Job of this chart stays after it succeeds.");
        }
        writeln!(out, "{}", printable_lines(&sections.join("\n")))
    }

    fn fixed(&self) -> String {
        let mut text = String::new();
        let mut has_plain_job = false;
        for edit in &self.repair.edits {
            let is_its = |job: &&Job| {
                job.state == State::Lingers && job.is_made_by(&edit.file.name, &edit.region)
            };
            let jobs =
                once_each(self.before.iter().flat_map(|snapshot| &snapshot.jobs).filter(is_its));
            has_plain_job |= jobs.iter().any(|job| job.hook.is_none());
            let verb = if self.is_written { "Added" } else { "Would add" };
            let names = wording::names(jobs.iter().map(|job| job.name.as_str()));
            text += &format!(
                "{}:{}: {verb} {} for {names}.\n",
                edit.file.shown,
                edit.region.kind_line + 1,
                edit.summary
            );
        }
        if has_plain_job {
            text += "A plain Job that has been deleted runs again at the next `helm upgrade`; check that this is safe.\n";
        }
        text
    }

    /// Every Job that still lingers, except for want of a cleanup hook.
    fn not_fixed(&self) -> String {
        let unfixed = self.repair.after.iter().flat_map(|snapshot| {
            let needs_edit = |job: &Job| {
                job.state == State::Lingers && (snapshot.guarantees_ttl || job.hook.is_some())
            };
            snapshot
                .jobs
                .iter()
                .filter(move |job| needs_edit(job) || matches!(job.state, State::Stuck(_)))
        });
        let entry = |job: &Job| {
            let is_edited = |edit: &Edit| job.is_made_by(&edit.file.name, &edit.region);
            let has_got_ttl = job.wanted_ttl.is_none() && self.repair.edits.iter().any(is_edited);
            let scope = if has_got_ttl { " for Kubernetes before 1.23" } else { "" };
            let head = format!(
                "{}:{}: Could not fix `{}`{scope}",
                job.location.file,
                job.location.line,
                printable(&job.name)
            );
            let (place, lines) = match (&job.state, job.hook, job.wanted_ttl) {
                (State::Stuck(reason), ..) => {
                    return format!(
                        "{head}: {reason}. To accept that, annotate it `jobsweep/ttl: never`.\n"
                    );
                }
                (_, Some(hook), _) => ("annotations", vec![hook.policy_line(Policy::Succeeded)]),
                (_, None, seconds) => ("`spec`", ttl_lines(seconds.unwrap_or(600), self.is_gated)),
            };
            let lines: String = lines.iter().map(|line| format!("    {line}\n")).collect();
            format!("{head}: {}. Get this into its {place}:\n{lines}", self.repair.excuse(job))
        };
        once_each(unfixed).into_iter().map(entry).collect()
    }

    fn before_1_23(&self) -> String {
        let old = self
            .repair
            .after
            .iter()
            .filter(|snapshot| !snapshot.guarantees_ttl)
            .flat_map(|snapshot| &snapshot.jobs);
        let jobs = once_each(old.filter(|job| job.state == State::Lingers && job.hook.is_none()));
        if jobs.is_empty() {
            return String::new();
        }
        let mut text = format!(
            "The chart admits Kubernetes before 1.23, where nothing deletes {}. To pass there too, do one of these:\n  \
             - Require 1.23, with `kubeVersion: \">=1.23.0-0\"` in Chart.yaml.\n  \
             - Deploy with `--post-renderer jobsweep`, and check with `jobsweep lint --post-rendered`.\n",
            wording::names(jobs.iter().map(|job| job.name.as_str())),
        );
        if let Some(hook) = &self.hook {
            let caution = if hook.has_rendered_names {
                " It lists some Jobs as these values render them, so check its `$jobs` against others."
            } else {
                ""
            };
            let path = files::shown(&self.chart.path.join(CleanupHook::FILE));
            text += &format!(
                "  - Save the hook below as {path}. Helm then waits for those Jobs.{caution}\n\n{}",
                hook.text
            );
        }
        text
    }
}

/// One Job for all the renders that show it.
fn once_each<'j, 'c>(jobs: impl Iterator<Item = &'j Job<'c>>) -> Vec<&'j Job<'c>> {
    let mut seen = BTreeSet::new();
    jobs.filter(|job| seen.insert(job.identity())).collect()
}
