//! The branches of a chart's templates that may bear on a Job, and the values that lead into them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::actions::{Block, actions, step};
use super::switches::Switches;
use super::values::{Assignment, TemplateScope, ValuePath};
use super::waits::ASKS_FOR_JOB;
use super::{Chart, SourceFile};
use crate::manifest::HELM_HOOK;

/// Text that asks for a Job, or that would make one which runs it unsafe to rerun.
static CONCERNS_JOB: LazyLock<Regex> = LazyLock::new(|| {
    let harm = r"(?i-u:dropdb|drop (database|schema|table)|truncate |flush(all|db)|db[: ](drop|reset)|(pg_|mongo)restore)";
    Regex::new(&format!("{ASKS_FOR_JOB}|{harm}")).expect("a fixed pattern")
});
/// Text of a Job's own that says how long it lives, or that may make it unsafe to rerun.
static SHAPES_JOB: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r"helm\.sh/(hook|resource-policy)|jobsweep/|ownerReferences|command:|args:";
    let harms =
        "drop|reset|flush|restore|truncate|wipe|purge|clean|delete|install|downgrade|create|mkfs";
    Regex::new(&format!(r"{marks}|(?i-u:(^|[\s:\[,'\x22-])({harms}))")).expect("a fixed pattern")
});

/// What the values have to be for some part of a template to render.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Branch {
    pub changed: Vec<Assignment>,
    /// The defaults that it relies on.
    pub unchanged: Vec<Assignment>,
    pub makes_job: bool,
}

impl Branch {
    /// Whether one set of values can lead into both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let clash = |a: &Assignment, b: &Assignment| {
            a.path == b.path && a.value != b.value
                || a.path != b.path && b.path.starts_with(&a.path) && !a.value.is_object()
        };
        self.values().all(|a| other.values().all(|b| !clash(a, b) && !clash(b, a)))
    }

    pub fn values(&self) -> impl Iterator<Item = &Assignment> {
        self.changed.iter().chain(&self.unchanged)
    }
}

impl Chart {
    /// Those that make a Job come first. `names` are pieces of text by which the templates refer
    /// to the objects of interest.
    pub fn branches(&self, names: &[&str]) -> Vec<Branch> {
        let jobs = self.job_templates();
        let mut branches: Vec<_> = (jobs.iter())
            .map(|job| Branch {
                makes_job: true,
                ..self.branch_at(job.file, &job.file.text, job.offset())
            })
            .collect();
        let mut seen_helpers = HashSet::new();
        for file in self.templates.values().filter(|file| file.makes_objects()) {
            let has_job = jobs.iter().any(|job| std::ptr::eq(job.file, file));
            let mut helpers = self.helpers_called_by(file.text.as_str());
            helpers
                .retain(|body| seen_helpers.insert((body.as_ptr(), &file.values_prefix, has_job)));
            branches.extend(self.branches_in(file, &file.text, names, has_job));
            // What comes before the first action needs only its dependency switched on.
            if CONCERNS_JOB.is_match(&file.text) {
                branches.push(self.branch_at(file, &file.text, 0));
            }
            for body in helpers {
                let is_of_job = has_job
                    && ["command:", HELM_HOOK.annotation].iter().any(|mark| body.contains(mark))
                    || body.contains("kind: Job");
                branches.extend(self.branches_in(file, body, names, is_of_job));
            }
        }
        branches
    }

    fn branches_in(
        &self,
        file: &SourceFile,
        text: &str,
        names: &[&str],
        has_job: bool,
    ) -> Vec<Branch> {
        let bears = |text: &str| {
            CONCERNS_JOB.is_match(text)
                || has_job && SHAPES_JOB.is_match(text)
                || names.iter().any(|name| text.contains(name))
        };
        let (mut branches, mut open, mut last_taken) = (Vec::new(), Vec::<Block>::new(), None);
        let mut actions = actions(text).peekable();
        // Each piece is an action with the text that follows it.
        while let Some((start, code)) = actions.next() {
            step(&mut open, code);
            let piece = &text[start..actions.peek().map_or(text.len(), |(next, _)| *next)];
            // Without its hook annotation, a Job is a plain one.
            if has_job
                && piece.contains(HELM_HOOK.annotation)
                && code.starts_with("if")
                && !piece.contains("kind:")
            {
                branches.extend(self.branch_beside(file, text, start + 1));
            }
            let is_new = last_taken.as_ref() != Some(&open);
            if is_new && self.with_helpers(piece).any(bears) {
                branches.push(self.branch_at(file, text, start + 1));
                last_taken = Some(open.clone());
            }
        }
        branches
    }

    fn branch_at(&self, file: &SourceFile, text: &str, offset: usize) -> Branch {
        self.branch_into(file, &TemplateScope::at(file, text, offset).0)
    }

    /// The other side of the innermost `if` around `offset`.
    fn branch_beside(&self, file: &SourceFile, text: &str, offset: usize) -> Option<Branch> {
        let (mut blocks, _) = TemplateScope::at(file, text, offset);
        let (innermost, _) = blocks.last_mut().filter(|(block, _)| block.keyword == "if")?;
        innermost.is_else = !innermost.is_else;
        Some(self.branch_into(file, &blocks))
    }

    fn branch_into<'c>(
        &'c self,
        file: &SourceFile,
        blocks: &[(Block, TemplateScope<'c>)],
    ) -> Branch {
        let mut switches = Switches::new(self);
        switches.fills_collections = true;
        switches.lead_into(file, blocks);
        Branch { changed: switches.assignments, unchanged: switches.unchanged, makes_job: false }
    }

    /// The values that name a hook's events.
    pub fn event_values(&self) -> Vec<ValuePath> {
        let mut paths = Vec::new();
        for file in self.templates().filter(|file| file.text.contains(HELM_HOOK.annotation)) {
            let template = file.template();
            let states_events =
                |line: &usize| template.value(*line, HELM_HOOK.annotation).is_some();
            for line in (0..template.line_count()).filter(states_events) {
                let (_, scope) = TemplateScope::at(file, &file.text, template.span(line).start);
                paths.extend(scope.paths_in(template.line(line)));
            }
        }
        paths.extend(
            self.leaves_below(Vec::new())
                .into_iter()
                .filter(|path| path.last().is_some_and(|key| key == HELM_HOOK.annotation)),
        );
        paths.retain(|path| !self.default_value(path).is_some_and(Value::is_boolean));
        paths.sort();
        paths.dedup();
        paths
    }
}
