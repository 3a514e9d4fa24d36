//! The templates that can make a Job, whether or not the values switch them on.

use std::collections::HashSet;

use super::actions::actions;
use super::switches::Switches;
use super::values::{Assignment, TemplateScope};
use super::{Chart, Section, SourceFile, Template};
use crate::finding::location::FileLocation;
use crate::manifest::Object;

#[derive(Clone)]
pub struct JobTemplate<'c> {
    pub file: &'c SourceFile,
    /// Its `kind`, or the call of the helper that has that.
    line: usize,
    is_only_one_in_file: bool,
}

fn job_lines(template: &Template) -> Vec<usize> {
    let is_job = |line: &usize| {
        let kind =
            template.value(*line, "kind").filter(|_| template.line(*line).starts_with("kind"));
        kind.is_some_and(|kind| kind.trim_matches(['"', '\'']) == "Job")
    };
    (0..template.line_count()).filter(is_job).collect()
}

impl Chart {
    pub fn job_templates(&self) -> Vec<JobTemplate<'_>> {
        let makes_job =
            |text: &&str| text.contains("Job") && !job_lines(&Template::new(text)).is_empty();
        let has_such_helper = self.helpers().all().any(|body| makes_job(&body));
        let mut found = Vec::new();
        let may_make_job = |file: &&SourceFile| has_such_helper || file.text.contains("Job");
        for file in self.templates().filter(|file| file.makes_objects()).filter(may_make_job) {
            let template = file.template();
            let mut lines = job_lines(&template);
            let calls_one =
                |line: &usize| self.helpers_called_by(template.line(*line)).iter().any(makes_job);
            if lines.is_empty() && has_such_helper {
                lines.extend((0..template.line_count()).rfind(calls_one));
            }
            let is_only_one_in_file = lines.len() == 1;
            found.extend(lines.into_iter().map(|line| JobTemplate {
                file,
                line,
                is_only_one_in_file,
            }));
        }
        found
    }

    /// A test for whether a template has made one of these Jobs.
    pub fn has_made_one_of<'o>(
        &self,
        jobs: impl Iterator<Item = &'o Object<'o>>,
    ) -> impl Fn(&JobTemplate) -> bool {
        // No line stands for any Job of its file.
        let mut places = HashSet::new();
        for document in jobs.map(|job| job.node.document) {
            let Some(file) = self.template_of(document) else { continue };
            let line = file.region_of(document).map(|region| region.kind_line);
            places.insert((file.shown.clone(), line));
        }
        let files: HashSet<_> = places.iter().map(|(file, _)| file.clone()).collect();
        move |job| {
            let is_at = |line| places.contains(&(job.file.shown.clone(), line));
            let is_alone = job.is_only_one_in_file && files.contains(&job.file.shown);
            is_alone || is_at(Some(job.line)) || is_at(None)
        }
    }
}

impl<'c> JobTemplate<'c> {
    pub fn section(&self) -> Section<'c> {
        let template = self.file.template();
        let states_kind = template.value(self.line, "kind").is_some();
        Section { file: self.file, region: states_kind.then(|| template.region_around(self.line)) }
    }

    pub fn location(&self) -> FileLocation {
        let template = self.file.template();
        self.file.location(self.line, 0..template.line(self.line).len())
    }

    /// Just past the actions that open on its line.
    pub(super) fn offset(&self) -> usize {
        let template = self.file.template();
        template.span(self.line).start
            + actions(template.line(self.line)).last().map_or(0, |(at, _)| at)
    }

    /// What has to hold for it to render, as the chart writes it.
    pub fn conditions(&self) -> Vec<String> {
        let (blocks, _) = TemplateScope::at(self.file, &self.file.text, self.offset());
        let written = blocks.iter().map(|(block, _)| {
            let expression = Vec::from_iter(block.expression.split_whitespace()).join(" ");
            format!(
                "`{}{} {expression}`",
                if block.is_else { "else of " } else { "" },
                block.keyword
            )
        });
        self.file
            .switches
            .iter()
            .map(|path| format!("`{}`", path.join(".")))
            .chain(written)
            .collect()
    }

    /// The values that should switch it on.
    pub fn switches(&self, chart: &Chart) -> Vec<Assignment> {
        let mut switches = Switches::new(chart);
        let (blocks, _) = TemplateScope::at(self.file, &self.file.text, self.offset());
        switches.lead_into(self.file, &blocks);
        switches.assignments
    }
}
