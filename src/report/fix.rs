//! Tells what fix did, and what is left for the user.

use std::io::{self, Write};

use crate::finding::Change;
use crate::finding::location::FileLocation;
use crate::fix::edit::{CleanupHook, Edit};
use crate::fix::{Done, Medium, Repair};
use crate::manifest::TTL_KEY;
use crate::text::wording::{self, printable};

const RERUN: &str =
    "A plain Job that has been deleted runs again at the next upgrade; check that this is safe.";
const EXPIRY: &str = "Warning: on an existing release, the new TTL deletes a long-finished plain Job at \
    once, which fails an upgrade that waits, as Flux's do. Make that one upgrade without waiting \
    (in Flux, `spec.upgrade.disableWait: true`), or delete the old Job first, which runs it again.";

pub struct FixSummary<'s, 'c> {
    pub repair: &'s Repair<'c>,
    pub medium: Medium,
    /// False if the edits are only shown.
    pub is_written: bool,
}

impl FixSummary<'_, '_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections = vec![self.done(), self.undone(), self.old_clusters()];
        sections.retain(|section| !section.is_empty());
        if sections.is_empty() {
            sections
                .push(vec!["Nothing to fix: no finding has a change that is safe to make.".into()]);
        }
        let places = wording::some_of(self.repair.unrendered.iter().map(place));
        sections.extend((!places.is_empty()).then(|| {
            vec![format!("No render produced the Job at {places}; `jobsweep lint` says why.")]
        }));
        let text = |lines: &Vec<String>| {
            String::from_iter(lines.iter().map(|it| format!("{}\n", printable(it))))
        };
        out.write_all(Vec::from_iter(sections.iter().map(text)).join("\n").as_bytes())
    }

    fn verb(&self) -> &'static str {
        match self.medium {
            Medium::Chart if self.is_written => "Set",
            Medium::Chart => "Would set",
            Medium::Values | Medium::Patches => "This sets",
        }
    }

    fn done(&self) -> Vec<String> {
        let line = |Done { location, objects, change, edit, .. }: &Done| {
            let what = match (edit, change) {
                (Some(Edit::Values(values)), _) => {
                    wording::list(values.iter().map(|it| format!("`{it}`"))) + " in the values"
                }
                (Some(Edit::Template { reads: Some(value), .. }), _) => {
                    format!("a TTL of {} s, from the value `{}`,", value.seconds, value.key)
                }
                (_, Change::SetTtl { seconds } | Change::RepairTtl { seconds }) => {
                    format!("a TTL of {seconds} s")
                }
                _ => "the delete policy".into(),
            };
            format!(
                "{}: {} {what} for {}.",
                place(location),
                self.verb(),
                wording::names(objects.iter().map(String::as_str))
            )
        };
        let mut lines: Vec<_> = self.repair.done.iter().map(line).collect();
        if self.repair.done.iter().any(|done| done.is_for_plain_job) {
            lines.extend([RERUN, EXPIRY].map(Into::into));
        }
        lines
    }

    fn undone(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for item in &self.repair.stuck {
            let (place, reason) =
                (place(&item.location), item.stuck.as_deref().unwrap_or_default());
            lines.push(format!("{place}: Could not fix `{}`: {reason}. To accept that, annotate it `jobsweep/ttl: never`.", item.name));
        }
        for (item, change, refusal) in &self.repair.undone {
            let (field, line) = match change {
                Change::SetDeletePolicy { annotation, value } => {
                    ("annotations", format!("{annotation}: {value}"))
                }
                Change::SetTtl { seconds } | Change::RepairTtl { seconds } => {
                    ("`spec`", format!("{TTL_KEY}: {seconds}"))
                }
            };
            lines.push(format!(
                "{}: Could not fix `{}`: {refusal}. It lacks this in its {field}:",
                place(&item.location),
                item.name
            ));
            lines.push(format!("    {line}"));
        }
        lines
    }

    fn old_clusters(&self) -> Vec<String> {
        let hook = self.repair.cleanup_hook.map(|outcome| match outcome {
            Ok(()) => format!(
                "{}: {} a cleanup hook for Kubernetes before 1.23. There, Helm then waits for the chart's Jobs.",
                CleanupHook::FILE,
                if self.is_written { "Added" } else { "Would add" },
            ),
            Err(refusal) => format!("Added no cleanup hook, because {refusal}."),
        });
        let jobs = wording::names(self.repair.lingering_on_old_clusters.iter().map(String::as_str));
        let first_way = if hook.is_none() { "pass `--cleanup-hook`, " } else { "" };
        let advice = (!jobs.is_empty()).then(|| {
            format!(
                "Before Kubernetes 1.23 nothing deletes {jobs}: {first_way}require `kubeVersion: \">=1.23.0-0\"`, \
                 or deploy through the post-renderer and check with `jobsweep lint --post-rendered`."
            )
        });
        hook.into_iter().chain(advice).collect()
    }
}

fn place(location: &FileLocation) -> String {
    format!("{}:{}", location.file, location.line)
}
