//! Writes a TTL or a delete policy into a template, as its maintainer would.

use crate::chart::{Region, Template, blocks_at};
use crate::manifest::TTL_KEY;
use crate::text::source::{ByteRange, Splice, line_break};

/// Each method gives None where the template has no clear place for the edit.
pub struct Editor<'t> {
    pub template: Template<'t>,
    pub region: &'t Region,
}

impl Editor<'_> {
    fn lines_with(&self, key: &str) -> Vec<usize> {
        self.region.lines.clone().filter(|&line| self.template.value(line, key).is_some()).collect()
    }

    fn insert_after(&self, line: usize, indent: &str, lines: &[String]) -> Splice {
        let end = self.template.span(line).end;
        let newline = line_break(self.template.text, end);
        Splice::insert(
            end,
            lines.iter().map(|text| format!("{newline}{indent}{text}")).collect::<String>(),
        )
    }

    /// Where the value of the entry on `line` is written, without a comment.
    fn value_range(&self, line: usize) -> Option<ByteRange> {
        let (_, rest) = self.template.line(line).split_once(": ")?;
        let value = rest.split(" #").next()?.trim();
        let start = self.template.span(line).end - rest.trim_start().len();
        Some(start..start + value.len())
    }

    /// The line of the Job's own `spec`, also in a CronJob.
    fn job_spec(&self) -> Option<usize> {
        match self.lines_with("jobTemplate").first() {
            Some(&start) => self.lines_with("spec").into_iter().find(|&line| line > start),
            None => self.template.top_level(self.region, "spec"),
        }
    }

    pub fn add_to_spec(&self, lines: &[String]) -> Option<Vec<Splice>> {
        let spec = self.job_spec()?;
        Some(vec![self.insert_after(spec, &self.indent_below(spec)?, lines)])
    }

    /// Raises a TTL that is written as a number.
    pub fn raise_ttl(&self, old: u32, seconds: u32) -> Option<Vec<Splice>> {
        let ranges = self.lines_with(TTL_KEY).into_iter().filter_map(|line| self.value_range(line));
        let literal = ranges.filter(|range| self.template.text[range.clone()] == old.to_string());
        Some(Vec::from_iter(literal.map(|span| Splice { span, text: seconds.to_string() })))
            .filter(|it| !it.is_empty())
    }

    /// Makes a number of a TTL, and moves it to where Kubernetes reads it.
    pub fn repair_ttl(&self, seconds: u32) -> Option<Vec<Splice>> {
        let is_ttl = |line: &usize| {
            self.template
                .line(*line)
                .trim_start()
                .to_lowercase()
                .starts_with(&format!("{}:", TTL_KEY.to_lowercase()))
        };
        let [line] = Vec::from_iter(self.region.lines.clone().filter(is_ttl))[..] else {
            return None;
        };
        let (range, spec) = (self.value_range(line)?, self.job_spec()?);
        let written = self.template.text[range.clone()].trim_matches(['"', '\'']);
        let number = match written.contains("{{") {
            true => written
                .replace("| quote", "| int")
                .replace("| squote", "| int")
                .replace("quote ", "int "),
            false => seconds.to_string(),
        };
        let entry = format!("{TTL_KEY}: {number}");
        let indent = self.indent_below(spec)?;
        let start = self.template.span(line).start;
        if line > spec && self.template.indent(line) == indent {
            return Some(vec![Splice { span: start + indent.len()..range.end, text: entry }]);
        }
        // A line inside a block of its own cannot move without that block.
        let blocks = |line: usize| blocks_at(self.template.text, self.template.span(line).start);
        (blocks(line) == blocks(spec)).then_some(())?;
        let removal = Splice {
            span: self.template.span(line - 1).end..self.template.span(line).end,
            text: String::new(),
        };
        Some(vec![self.insert_after(spec, &indent, &[entry]), removal])
    }

    /// The indentation of the fields under `line`: as written, or as an `nindent` makes it.
    fn indent_below(&self, line: usize) -> Option<String> {
        (line + 1..self.region.lines.end).find_map(|line| match self.template.line(line).trim() {
            text if text.starts_with("{{") => {
                let width =
                    text.rsplit_once("indent ")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
                Some(" ".repeat(width.parse::<u8>().ok()?.into()))
            }
            text if text.starts_with('#') || !text.contains(':') => None,
            _ => Some(self.template.indent(line).into()),
        })
    }

    /// Replaces the policy `old`, or adds one where there is none. A policy that only other values
    /// bring out is the chart's own switch, and stays as it is.
    pub fn set_policy(&self, key: &str, old: Option<&str>, new: &str) -> Option<Vec<Splice>> {
        let hook_key = key.strip_suffix("-delete-policy")?;
        let rewrite = |line: usize| {
            let range = self.value_range(line)?;
            let (old, written) = (old?, &self.template.text[range.clone()]);
            let start = range.start
                + written.find(old).filter(|_| written.trim_matches(['"', '\'']) == old)?;
            let text = if old.contains(", ") { new.replace(',', ", ") } else { new.into() };
            Some(Splice { span: start..start + old.len(), text })
        };
        let add_below = |line: usize| {
            let quote = |text: &str| {
                ["\"", "'"].into_iter().find(|quote| text.starts_with(quote)).unwrap_or_default()
            };
            let around_key = quote(self.template.line(line).trim());
            let around_value = quote(self.template.value(line, hook_key)?);
            let text = format!("{around_key}{key}{around_key}: {around_value}{new}{around_value}");
            Some(self.insert_after(line, self.template.indent(line), &[text]))
        };
        let splices: Vec<_> = match self.lines_with(key) {
            stated if stated.is_empty() && old.is_none() => {
                self.lines_with(hook_key).into_iter().filter_map(add_below).collect()
            }
            stated => stated.into_iter().filter_map(rewrite).collect(),
        };
        Some(splices).filter(|splices| !splices.is_empty())
    }
}
