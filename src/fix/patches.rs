//! Writes TTLs as kustomize patches, which Flux's `postRenderers` take too.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use crate::manifest::TTL_KEY;
use crate::text::source::ByteRange;
use crate::yaml;

const ANY: &str = ".+";

#[derive(Debug, Clone)]
pub struct PatchTarget {
    pub name: String,
    pub namespace: Option<String>,
    /// Its name in a later render, if that differs.
    pub later_name: Option<String>,
    pub version_in_name: Option<ByteRange>,
    /// None for a Job that no patch may reach.
    pub ttl: Option<u32>,
}

/// The `patches:` list, and the Jobs that it cannot tell from one that must stay. `stand_in` is
/// the release's name, if that is only a default.
pub fn patches<'j>(jobs: &'j [PatchTarget], stand_in: Option<&str>) -> (String, Vec<&'j str>) {
    let (mut targets, mut missed) = (BTreeSet::new(), Vec::new());
    for (job, ttl) in jobs.iter().filter_map(|job| Some((job, job.ttl?))) {
        let patterns =
            [job.lasting_pattern(stand_in), regex::escape(&job.name).replace("\\-", "-")];
        let candidates = patterns
            .into_iter()
            .flat_map(|it| [(it.clone(), None), (it, job.namespace.as_deref())]);
        let is_safe = |(pattern, namespace): &(String, Option<&str>)| {
            // kustomize anchors the pattern at both ends.
            let Ok(pattern) = Regex::new(&format!("^(?:{pattern})$")) else { return false };
            let mut reached = jobs.iter().filter(|it| {
                pattern.is_match(&it.name)
                    && (namespace.is_none() || it.namespace.as_deref() == *namespace)
            });
            reached.all(|other| other.ttl == Some(ttl))
        };
        match candidates.into_iter().find(is_safe) {
            Some((pattern, namespace)) => _ = targets.insert((pattern, namespace, ttl)),
            None => missed.push(job.name.as_str()),
        }
    }
    let patch = |(name, namespace, ttl): (String, Option<&str>, u32)| {
        let mut target = json!({"group": "batch", "kind": "Job", "name": name});
        namespace.into_iter().for_each(|namespace| target["namespace"] = namespace.into());
        json!({"target": target, "patch": format!("- op: add\n  path: /spec/{TTL_KEY}\n  value: {ttl}\n")})
    };
    (yaml::to_yaml(&json!({"patches": Vec::from_iter(targets.into_iter().map(patch))})), missed)
}

impl PatchTarget {
    /// Its name, with a wildcard for each part that another version or revision may have otherwise.
    fn lasting_pattern(&self, stand_in: Option<&str>) -> String {
        const MARK: &str = "\0";
        let mut name = self.name.clone();
        self.version_in_name
            .clone()
            .into_iter()
            .for_each(|version| name.replace_range(version, MARK));
        let name = stand_in.map_or(name.clone(), |release| name.replacen(release, MARK, 1));
        let later: Option<Vec<_>> =
            self.later_name.as_ref().map(|later| later.split('-').collect());
        let changes = |part: &str| {
            let is_hash = part.len() >= 5
                && part.chars().all(|c| c.is_ascii_hexdigit())
                && part.contains(|c: char| c.is_ascii_digit());
            let is_time = later.is_some() && part.chars().all(|c| c.is_ascii_digit());
            part.contains(MARK)
                || is_hash
                || is_time
                || later.as_ref().is_some_and(|later| !later.contains(&part))
        };
        let mut parts: Vec<_> = name
            .split('-')
            .map(|it| if changes(it) { ANY.into() } else { regex::escape(it) })
            .collect();
        parts.dedup_by(|a, b| a == ANY && b == ANY);
        parts.join("-")
    }
}
