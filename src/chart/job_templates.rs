//! The templates that can make a Job, whether or not the values switch them on.

use super::actions::actions;
use super::switches::Switches;
use super::values::{Assignment, Scope};
use super::{Chart, Region, Section, SourceFile, Template};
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
        for file in self.templates.values().filter(|file| file.makes_objects()) {
            let template = Template::new(&file.text);
            let mut lines = job_lines(&template);
            let calls_one =
                |line: &usize| self.helpers_called_by(template.line(*line)).iter().any(makes_job);
            if lines.is_empty() && has_such_helper {
                lines.extend((0..template.line_count()).rfind(calls_one));
            }
            found.extend(lines.iter().map(|&line| JobTemplate {
                file,
                line,
                is_only_one_in_file: lines.len() == 1,
            }));
        }
        found
    }
}

impl<'c> JobTemplate<'c> {
    pub fn section(&self) -> Section<'c> {
        let template = Template::new(&self.file.text);
        let states_kind = template.value(self.line, "kind").is_some();
        Section { file: self.file, region: states_kind.then(|| template.region_around(self.line)) }
    }

    pub fn has_made(&self, job: &Object, chart: &Chart) -> bool {
        let is_here = |region: Region| region.kind_line == self.line;
        chart.template_of(job.node.document).is_some_and(|file| file.shown == self.file.shown)
            && (self.is_only_one_in_file
                || Template::new(&self.file.text).region_of(job.node.document).is_none_or(is_here))
    }

    pub fn location(&self) -> FileLocation {
        let template = Template::new(&self.file.text);
        self.file.location(self.line, 0..template.line(self.line).len())
    }

    /// Just past the actions that open on its line.
    pub(super) fn offset(&self) -> usize {
        let template = Template::new(&self.file.text);
        template.span(self.line).start
            + actions(template.line(self.line)).last().map_or(0, |(at, _)| at)
    }

    /// What has to hold for it to render, as the chart writes it.
    pub fn conditions(&self) -> Vec<String> {
        let (blocks, _) = Scope::at(self.file, &self.file.text, self.offset());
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
        self.file.switches.iter().for_each(|path| switches.switch(path.clone(), true));
        let (blocks, _) = Scope::at(self.file, &self.file.text, self.offset());
        blocks.iter().for_each(|(block, scope)| switches.enter(block, scope));
        switches.assignments
    }
}
