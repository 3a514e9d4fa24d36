//! A hook that deletes a chart's plain Jobs on clusters before 1.23.
//!
//! A hook fails on a Job that is not there, and a chart's conditions and names can be anything. So
//! its template copies neither: it renders the Jobs' own files again, and takes the names from that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::edit::{ChartFolder, NewValue, VALUES_FILE, key_in_style};
use super::item::Item;
use super::snapshot::Rendered;
use super::survey::Survey;
use super::{Fixer, Refusal};
use crate::chart::SourceFile;
use crate::manifest::Ttl;
use crate::post_render::{DEFAULT_IMAGE, DEFAULT_USER};

const TEMPLATE: &str = include_str!("cleanup_hook.tpl");

#[derive(Debug, Clone, thiserror::Error)]
pub enum HookRefusal {
    #[error("the chart has such a file or value already")]
    Exists,
    #[error("none of those Jobs is one that a hook of this chart can name")]
    NoTarget,
    #[error("{0}")]
    Unproven(Refusal),
}

#[derive(Debug, Clone)]
pub struct CleanupHook {
    key: String,
    /// For each file below `templates`, a pattern for its Jobs that may go. Empty if all may.
    files: BTreeMap<String, String>,
}

impl<'c> Fixer<'_, 'c> {
    pub(super) fn cleanup_hook(
        &self,
        lingering: &[&Item<'c>],
        survey: &Survey<'c>,
    ) -> Result<CleanupHook, HookRefusal> {
        let key = key_in_style(&ChartFolder::top(self.chart()), "jobCleanup");
        if self.chart().files.contains_key(CleanupHook::FILE)
            || self.chart().default_value(std::slice::from_ref(&key)).is_some()
        {
            return Err(HookRefusal::Exists);
        }
        if let Some(refusal) = self.why_unwritable(VALUES_FILE) {
            return Err(HookRefusal::Unproven(refusal));
        }
        let targets: Vec<_> = lingering.iter().copied().filter(|it| self.can_clean(it)).collect();
        let mut files = BTreeMap::new();
        for file in targets.iter().filter_map(|it| own_file(it)) {
            let is_here = |item: &&Item| {
                item.is_plain_job() && own_file(item).is_some_and(|it| it.name == file.name)
            };
            let is_target = |item: &Item| targets.iter().any(|it| it.identity == item.identity);
            let all_may_go = survey.items().filter(is_here).all(is_target)
                && !survey.unrendered.iter().any(|(it, _)| it.file.name == file.name);
            let jobs = targets.iter().copied().filter(is_here).filter_map(|it| it.job.as_ref());
            let patterns =
                BTreeSet::from_iter(jobs.map(|it| it.name.pattern(Some(self.options.release))));
            let pattern = format!("^({})$", Vec::from_iter(patterns).join("|"));
            let below_templates = file.name.trim_start_matches("templates");
            files.insert(below_templates.into(), if all_may_go { String::new() } else { pattern });
        }
        if files.is_empty() { Err(HookRefusal::NoTarget) } else { Ok(CleanupHook { key, files }) }
    }

    fn can_clean(&self, item: &Item) -> bool {
        // Where the TTL does work, a short one would delete the Job under the hook.
        let may_vanish = matches!(item.stated_ttl, Ttl::Seconds(ttl) if ttl < item.least_ttl);
        item.job.as_ref().is_some_and(|job| {
            job.can_be_awaited
                && !may_vanish
                && job.namespace.as_ref().is_none_or(|it| it == self.options.namespace)
        })
    }
}

fn own_file<'c>(item: &Item<'c>) -> Option<&'c SourceFile> {
    item.section.as_ref().map(|section| section.file).filter(|file| !file.is_vendored)
}

impl CleanupHook {
    pub const FILE: &str = "templates/jobsweep-cleanup.yaml";

    /// Whether the object comes from a hook that is being tried, and so from no file of the chart.
    pub(super) fn is_new(object: &Rendered) -> bool {
        object.template.is_none() && object.origin.ends_with(Self::FILE)
    }

    pub(super) fn key(&self) -> &str {
        &self.key
    }

    pub(super) fn text(&self) -> String {
        let has_patterns = self.files.values().any(|pattern| !pattern.is_empty());
        let arguments = self.files.iter().map(|(file, pattern)| match has_patterns {
            true => format!("{} {}", json!(file), json!(pattern)),
            false => json!(file).to_string(),
        });
        let arguments = Vec::from_iter(arguments).join(" ");
        let (files, filter) = match has_patterns {
            true => (
                format!("$file, $pattern := dict {arguments}"),
                " (regexMatch $pattern (toString $metadata.name))",
            ),
            false => (format!("$file := list {arguments}"), ""),
        };
        TEMPLATE.replace("<key>", &self.key).replace("<filter>", filter).replace("<files>", &files)
    }

    pub(super) fn values(&self) -> Vec<NewValue> {
        let value = |name: &str, default, description| NewValue {
            path: vec![self.key.clone(), name.into()],
            default,
            description,
        };
        vec![
            value(
                "enabled",
                json!(true),
                "Before Kubernetes 1.23, have a hook wait for the Jobs and delete those that succeed",
            ),
            value(
                "image",
                json!(DEFAULT_IMAGE),
                "The hook's image, which needs kubectl and no shell",
            ),
            value(
                "user",
                json!(DEFAULT_USER),
                "The hook's user ID; null lets OpenShift choose one",
            ),
        ]
    }
}
