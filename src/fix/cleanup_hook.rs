//! A template to paste, which deletes plain Jobs on clusters before 1.23.

use std::collections::BTreeMap;

use super::{Job, Render, Snapshot, State};
use crate::apply::render::{self, Cleanup, CleanupBasis, Form};
use crate::chart::{Files, Template};
use crate::fate::Member;

pub struct CleanupHook {
    pub text: String,
    /// It names some Jobs as they were rendered, since their templates could not be followed.
    pub has_rendered_names: bool,
}

impl CleanupHook {
    pub const FILE: &str = "templates/jobsweep-cleanup.yaml";

    /// A hook that a render shows to delete every Job that can have one.
    pub fn proven(
        snapshots: &[Snapshot],
        edited: &Files,
        release: &str,
        render: Render,
    ) -> Option<Self> {
        let jobs: Vec<_> = snapshots
            .iter()
            .flat_map(|snapshot| &snapshot.jobs)
            .filter(|job| job.cleanup.is_some())
            .collect();
        // A dependency's template cannot be asked, so its Job has to be there in every render.
        let old_renders = || snapshots.iter().filter(|snapshot| !snapshot.guarantees_ttl);
        let is_always_there = |job: &Job| {
            old_renders().all(|render| render.jobs.iter().any(|other| other.name == job.name))
        };
        if jobs
            .iter()
            .any(|job| job.file.is_none_or(|file| file.is_vendored) && !is_always_there(job))
        {
            return None;
        }
        let works = |hook: &Self| {
            let mut files = edited.clone();
            files.insert(Self::FILE.into(), hook.text.clone().into_bytes());
            let is_done = |job: &Job| job.cleanup.is_none() || job.state != State::Lingers;
            render(&files)
                .is_ok_and(|after| after.iter().flat_map(|snapshot| &snapshot.jobs).all(is_done))
        };
        let candidates = [true, false].into_iter().filter(|_| !jobs.is_empty());
        candidates.map(|follows_templates| Self::new(&jobs, release, follows_templates)).find(works)
    }

    fn new(jobs: &[&Job], release: &str, follows_templates: bool) -> Self {
        let mut has_rendered_names = false;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for job in jobs {
            let line =
                listing_from_template(job).filter(|_| follows_templates).unwrap_or_else(|| {
                    has_rendered_names = true;
                    listing_as_rendered(job, release)
                });
            let lines = groups.entry(job.cleanup.as_deref().unwrap_or_default()).or_default();
            lines.extend((!lines.contains(&line)).then_some(line));
        }
        let group = |(objects, lines): (&str, Vec<String>)| {
            format!(
                "{{{{- $jobs := list }}}}\n{}{{{{- range $job := uniq $jobs }}}}\n\
                 {{{{- $name := printf \"%s-%s-cleanup\" (trunc 46 $job) (sha256sum $job | trunc 8) }}}}\n\
                 {objects}{{{{- end }}}}\n",
                lines.concat()
            )
        };
        let body: String = groups.into_iter().map(group).collect();
        let text = format!(
            "{{{{- if semverCompare \"<1.23.0-0\" .Capabilities.KubeVersion.Version }}}}\n{body}{{{{- end }}}}\n"
        );
        Self { text, has_rendered_names }
    }
}

/// The hook's objects for one Job, with `$job` for its name and `$name` for their own.
pub fn objects(job: Member, options: &render::Options, release_namespace: &str) -> Option<String> {
    if render::cleanup_obstacle(job, Form::Hook).is_some() {
        return None;
    }
    let mut cleanup = Cleanup::new(&[job], &CleanupBasis::new(Form::Hook, job.release, options));
    cleanup.name = "<name>".into();
    cleanup.targets[0].0 = "<job>".into();
    cleanup.instance = Some("<release>".into());
    cleanup.namespace = Some(
        job.namespace.filter(|name| *name != release_namespace).unwrap_or("<namespace>").into(),
    );
    let actions = [
        ("<name>", "{{ $name }}"),
        ("- <job>", "- {{ quote $job }}"),
        ("<job>", "{{ $job }}"),
        ("<release>", "{{ quote $.Release.Name }}"),
        ("<namespace>", "{{ quote $.Release.Namespace }}"),
    ];
    Some(
        actions.iter().fold(cleanup.documents(), |text, (mark, action)| text.replace(mark, action)),
    )
}

fn listing(name: &str) -> String {
    format!("{{{{- $jobs = append $jobs {name} }}}}\n")
}

/// Lists the Job by its rendered name. The hook fails on a missing Job, so this first asks the
/// Job's template whether it makes one.
fn listing_as_rendered(job: &Job, release: &str) -> String {
    let name = name_expression(&job.name.replacen(release, "{{ .Release.Name }}", 1));
    let Some(file) = job.file.and_then(|file| file.name.strip_prefix("templates")) else {
        return listing(&name);
    };
    format!(
        "{{{{- if include (print $.Template.BasePath {file:?}) $ | regexMatch (printf `name: [\"']?%s[\"',\\s}}]` {name}) }}}}\n{}{{{{- end }}}}\n",
        listing(&name)
    )
}

/// Lists the Job under the conditions, and by the name, that its own template has.
fn listing_from_template(job: &Job) -> Option<String> {
    let (template, region) =
        (Template::new(&job.file.filter(|file| !file.is_vendored)?.text), job.region.as_ref()?);
    let (conditions, name) = (template.conditions_at(region.kind_line)?, template.name_in(region)?);
    if conditions
        .iter()
        .chain([&name])
        .any(|code| code.replace("$.", "").replace("$ ", "").contains('$'))
    {
        return None;
    }
    let wrap = |inner: String, condition: &&str| {
        format!("{{{{- if {condition} }}}}\n{inner}{{{{- end }}}}\n")
    };
    Some(conditions.iter().rev().fold(listing(&name_expression(name)), wrap))
}

/// `{{ include "name" . }}-seed` as one expression.
fn name_expression(written: &str) -> String {
    let literal = |text: &str| (!text.is_empty()).then(|| format!("{text:?}"));
    let mut pieces = written.split("{{");
    let mut terms: Vec<_> = pieces.next().and_then(literal).into_iter().collect();
    for (action, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
        let action = action.trim_matches('-').trim().trim_end_matches("| quote").trim();
        terms.push(
            action
                .strip_prefix("template ")
                .map_or_else(|| format!("({action})"), |call| format!("(include {call})")),
        );
        terms.extend(literal(rest));
    }
    format!("(print {})", terms.join(" "))
}
