//! Tells what fix did, and what is left for the user.

use std::io::{self, Write};

use crate::finding::Change;
use crate::finding::location::FileLocation;
use crate::fix::{CleanupHook, Done, Made, Medium, Repair, Undone};
use crate::manifest::{ARGO_POLICY, TTL_KEY};
use crate::text::wording::{self, printable};

const RERUN: &str = "A plain Job that has been deleted loses its log, and runs again at the next upgrade; check \
    that both are safe, that no other chart waits for it, and that no GitOps controller would \
    create it again.";
const EXPIRY: &str = "Warning: on an existing release, the new TTL deletes a long-finished plain Job at \
    once, which fails an upgrade that waits, as Flux's do. Make that one upgrade without waiting \
    (in Flux, `spec.upgrade.disableWait: true`), or delete the old Job first, which runs it again.";
const IMMUTABLE: &str = "Warning: without its TTL the Job stays, and its Pod template is immutable, so an \
    upgrade that changes it fails. Delete the Job before such an upgrade, which runs it again.";
const ARGO_CD: &str = "The chart's annotations show that Argo CD deploys it, so it was fixed as under \
    `--gitops=argocd`; `--gitops=false` overrules that.";

pub struct FixSummary<'s> {
    pub repair: &'s Repair,
    /// The chart's name, if there are others.
    pub heading: Option<&'s str>,
    pub medium: Medium,
    /// False if the edits are only shown.
    pub is_written: bool,
}

impl FixSummary<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections = vec![self.done(), self.undone(), self.old_clusters()];
        if sections.iter().all(Vec::is_empty) {
            sections
                .push(vec!["Nothing to fix: no finding has a change that is safe to make.".into()]);
        }
        sections.push(self.scope());
        sections.retain(|section| !section.is_empty());
        let text = |lines: &Vec<String>| {
            String::from_iter(lines.iter().map(|it| format!("{}\n", printable(it))))
        };
        let body = Vec::from_iter(sections.iter().map(text)).join("\n");
        match self.heading {
            Some(chart) => write!(out, "{}\n{body}\n", printable(&format!("==> {chart}"))),
            None => out.write_all(body.as_bytes()),
        }
    }

    fn verb(&self, [past, base, present]: [&str; 3]) -> String {
        match self.medium {
            Medium::Chart if self.is_written => past.into(),
            Medium::Chart => format!("Would {base}"),
            Medium::Values | Medium::Patches => format!("This {present}"),
        }
    }

    fn done(&self) -> Vec<String> {
        let repair = self.repair;
        let mut lines: Vec<_> = repair.done.iter().map(|done| self.done_line(done)).collect();
        if repair.done.iter().any(|done| done.expires_old_job) {
            lines.extend([RERUN, EXPIRY].map(Into::into));
        }
        if repair.done.iter().any(|done| matches!(done.made, Made::TtlRemoved)) {
            lines.push(IMMUTABLE.into());
        }
        for workload in &repair.restarted {
            lines.push(format!(
                "{workload} restarts once, as its Pods hold a checksum of what has changed."
            ));
        }
        for file in &repair.outdated {
            lines.push(format!("{file} is generated from the values, so it needs renewing."));
        }
        if !repair.tied_to_release.is_empty() {
            lines.push(format!(
                "No wildcard tells {} from a neighbour, so pass `--release-name` to match your release.",
                names(&repair.tied_to_release)
            ));
        }
        lines
    }

    fn done_line(&self, Done { location, objects, made, .. }: &Done) -> String {
        let set = self.verb(["Set", "set", "sets"]);
        let what = match made {
            Made::Values(values) => {
                format!(
                    "{set} {} in the values",
                    wording::list(values.iter().map(|it| format!("`{it}`")))
                )
            }
            Made::TtlFromValue { key, seconds } => {
                format!("{set} a TTL of {seconds} s, from the value `{key}`,")
            }
            Made::Change(Change::SetTtl { seconds } | Change::RepairTtl { seconds }) => {
                format!("{set} a TTL of {seconds} s")
            }
            Made::Change(Change::SetDeletePolicy { annotation, .. })
                if *annotation == ARGO_POLICY.annotation =>
            {
                format!("{set} Argo CD's delete policy")
            }
            Made::Change(Change::SetDeletePolicy { .. }) => format!("{set} the delete policy"),
            Made::TtlRemoved => {
                "This takes away the TTL, which would run the Job in a loop,".into()
            }
        };
        format!("{}: {what} for {}.", place(location), names(objects))
    }

    fn undone(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Undone { location, object, is_job, change, refusal } in &self.repair.undone {
            let start = format!("{}: Could not fix `{object}`: {refusal}.", place(location));
            match change {
                Some(Change::SetDeletePolicy { annotation, value }) => lines.extend([
                    format!("{start} It lacks this in its annotations:"),
                    format!("    {annotation}: {value}"),
                ]),
                Some(Change::SetTtl { seconds } | Change::RepairTtl { seconds }) => lines.extend([
                    format!("{start} It lacks this in its `spec`:"),
                    format!("    {TTL_KEY}: {seconds}"),
                ]),
                None if *is_job && refusal.is_hold() && !refusal.is_users_wish() => {
                    lines.push(format!(
                        "{start} To accept that, annotate it `jobsweep/ttl: never`."
                    ));
                }
                None => lines.push(start),
            }
        }
        lines
    }

    fn old_clusters(&self) -> Vec<String> {
        let hook = self.repair.cleanup_hook.as_ref().map(|outcome| match outcome {
            Ok(key) => format!(
                "{}: {} a cleanup hook for Kubernetes before 1.23. There, Helm then waits for the \
                 chart's Jobs; `{key}.enabled=false` switches that off.",
                CleanupHook::FILE,
                self.verb(["Added", "add", "adds"]),
            ),
            Err(refusal) => format!("Added no cleanup hook, because {refusal}."),
        });
        let jobs = names(&self.repair.lingering_on_old_clusters);
        let first_way = if hook.is_none() { "pass `--cleanup-hook`, " } else { "" };
        let advice = (!jobs.is_empty()).then(|| {
            format!(
                "Before Kubernetes 1.23 nothing deletes {jobs}: {first_way}require `kubeVersion: \">=1.23.0-0\"`, \
                 or deploy through the post-renderer and check with `jobsweep lint --post-rendered`."
            )
        });
        hook.into_iter().chain(advice).collect()
    }

    fn scope(&self) -> Vec<String> {
        let places = wording::some_of(self.repair.unrendered.iter().map(place));
        let unrendered = (!places.is_empty())
            .then(|| format!("No render produced the Job at {places}; `jobsweep lint` says why."));
        self.repair
            .is_written_for_argo_cd
            .then(|| ARGO_CD.into())
            .into_iter()
            .chain(unrendered)
            .collect()
    }
}

fn names(names: &[String]) -> String {
    wording::names(names.iter().map(String::as_str))
}

fn place(location: &FileLocation) -> String {
    format!("{}:{}", location.file, location.line)
}
