//! Reads a Go template just far enough to find the lines behind a rendered object.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use crate::text::pattern;
use crate::text::source::{BOM, ByteRange, line_end, line_start};
use crate::yaml::{Document, DocumentSpan};

pub struct Template<'a> {
    pub text: &'a str,
    /// Each line's bytes, without its line break.
    lines: Cow<'a, [ByteRange]>,
}

/// The lines that make one object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Region {
    pub lines: Range<usize>,
    pub kind_line: usize,
}

impl<'a> Template<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lines: line_spans(text).into() }
    }

    pub(super) fn with_lines(text: &'a str, lines: &'a [ByteRange]) -> Self {
        Self { text, lines: lines.into() }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub fn span(&self, line: usize) -> ByteRange {
        self.lines.get(line).cloned().unwrap_or_default()
    }

    pub fn line(&self, line: usize) -> &'a str {
        &self.text[self.span(line)]
    }

    pub fn indent(&self, line: usize) -> &'a str {
        let text = self.line(line);
        &text[..text.len() - text.trim_start().len()]
    }

    /// What follows `key:` on a line that starts with it.
    pub fn value(&self, line: usize, key: &str) -> Option<&'a str> {
        // Most lines lack the key, which is quicker to see than to take them apart.
        let text = Some(self.line(line)).filter(|text| text.contains(key))?;
        split_entry(text).filter(|(found, _)| *found == key).map(|(_, value)| value)
    }

    /// The region that most likely made `document`. None if a helper writes even its `kind`.
    pub fn region_of<'d>(&self, document: &'d Document<'d>) -> Option<Region> {
        self.likeliest(self.objects().iter(), document)
    }

    /// A region for each line that states the kind of an object.
    pub(super) fn objects(&self) -> Vec<Region> {
        let states_kind = |line: &usize| {
            self.value(*line, "kind").is_some() && !self.line(*line).trim_start().starts_with('-')
        };
        // A `kind` with no `metadata` level with it belongs to a reference, such as a `roleRef`.
        let is_object = |region: &Region| {
            self.indent(region.kind_line).is_empty() || self.top_level(region, "metadata").is_some()
        };
        let regions =
            (0..self.lines.len()).filter(states_kind).map(|line| self.region_around(line));
        regions.filter(is_object).collect()
    }

    /// Of the regions that can make the document's kind, the least indented one. A tie goes to the
    /// name that fits best, then to the most lines in common, and then to the first.
    pub(super) fn likeliest<'r, 'd>(
        &self,
        regions: impl Iterator<Item = &'r Region>,
        document: &'d Document<'d>,
    ) -> Option<Region> {
        let (kind, name) = (document.roots().next()?.text_at(&["kind"])?, name_of(document));
        let can_make_kind = |region: &&Region| {
            let written = self.value(region.kind_line, "kind").unwrap_or_default();
            written.starts_with("{{")
                || unquoted(written.split(" #").next().unwrap_or(written)) == kind
        };
        let rank = |region: &Region| {
            (Reverse(self.indent(region.kind_line).len()), self.name_fit(region, name))
        };
        let mut ranked: Vec<_> =
            regions.filter(can_make_kind).map(|region| (rank(region), region)).collect();
        let best = ranked.iter().map(|(rank, _)| *rank).max()?;
        ranked.retain(|(rank, _)| *rank == best);
        if let [(_, only)] = ranked[..] {
            return Some(only.clone());
        }
        let rendered: HashSet<_> = document.text.lines().map(str::trim).collect();
        let lines_in_common = |region: &Region| -> isize {
            let lines = region.lines.clone().map(|line| self.line(line).trim());
            let literal = lines.filter(|line| !line.contains("{{"));
            literal.map(|line| if rendered.contains(line) { 1 } else { -1 }).sum()
        };
        let tied = ranked.into_iter().map(|(_, region)| region);
        tied.max_by_key(|region| (lines_in_common(region), Reverse(region.kind_line))).cloned()
    }

    /// No region with another name can outrank such a one.
    pub(super) fn is_unindented_and_may_be_called(&self, region: &Region, name: &str) -> bool {
        self.indent(region.kind_line).is_empty() && self.name_fit(region, name).is_some()
    }

    /// How many letters of `name` the region's own name explains, by its literal text or a helper's
    /// strings. None if it cannot render as that name.
    fn name_fit(&self, region: &Region, name: &str) -> Option<usize> {
        let written = self.name_in(region);
        let can_give = |written| pattern::fits(&Vec::from_iter(literal_parts(written)), name);
        let words = written.unwrap_or_default().split(|c: char| !c.is_alphanumeric());
        let explained = words.filter(|word| word.len() > 1 && name.contains(word));
        written.is_none_or(can_give).then(|| explained.map(str::len).sum())
    }

    pub fn region_around(&self, kind_line: usize) -> Region {
        let is_separator = |line: &usize| {
            let text = self.line(*line);
            text.starts_with("---") || text.starts_with("{{") && text.contains("define \"")
        };
        let start = (0..kind_line).rfind(is_separator).map_or(0, |line| line + 1);
        let end = (kind_line..self.lines.len()).find(is_separator).unwrap_or(self.lines.len());
        Region { lines: start..end, kind_line }
    }

    /// The line of the object's own `key`, looking after its `kind` first.
    pub fn top_level(&self, region: &Region, key: &str) -> Option<usize> {
        let mut lines =
            (region.kind_line..region.lines.end).chain(region.lines.start..region.kind_line);
        lines.find(|&line| {
            self.value(line, key).is_some() && self.indent(line) == self.indent(region.kind_line)
        })
    }

    /// The object's name as the template writes it, if it does so in one place.
    pub fn name_in(&self, region: &Region) -> Option<&'a str> {
        let metadata = self.top_level(region, "metadata")?;
        let is_yaml = |line: &usize| {
            !self.line(*line).trim_start().starts_with(['{', '#'])
                && !self.line(*line).trim().is_empty()
        };
        let mut fields = (metadata + 1..region.lines.end).filter(is_yaml).peekable();
        let indent = self.indent(*fields.peek()?);
        let own = fields.take_while(|&line| self.indent(line).len() >= indent.len());
        let mut names = own
            .filter(|&line| self.indent(line) == indent)
            .filter_map(|line| self.value(line, "name"));
        names.next().filter(|_| names.next().is_none()).map(unquoted)
    }

    /// The line that made `span`, counted from 0, and the part of it to highlight.
    pub fn locate(&self, span: DocumentSpan) -> (usize, ByteRange) {
        self.locate_in(self.region_of(span.document), span)
    }

    /// `region` is the one that made the span's document.
    pub(super) fn locate_in(
        &self,
        region: Option<Region>,
        span: DocumentSpan,
    ) -> (usize, ByteRange) {
        let whole = |line: usize| (line, self.indent(line).len()..self.line(line).len());
        let Some(region) = region else {
            let calls_helper = |line: &usize| {
                self.line(*line).contains("{{")
                    && ["include", "template", "tpl"]
                        .iter()
                        .any(|call| self.line(*line).contains(call))
            };
            return whole((0..self.lines.len()).rfind(calls_helper).unwrap_or(0));
        };
        let Some(line) = self.counterpart(&region, span) else { return whole(region.kind_line) };
        let written = &span.document.text[span.range()];
        let written = written.lines().next().unwrap_or_default();
        match self.line(line).rfind(written).filter(|_| !written.is_empty()) {
            Some(start) => (line, start..start + written.len()),
            None => whole(line),
        }
    }

    /// Among the lines that could have made the span's line, the only one, or the one that stands
    /// where that line does among its like.
    fn counterpart(&self, region: &Region, span: DocumentSpan) -> Option<usize> {
        let text = span.document.text;
        let start = line_start(text, span.range().start);
        let rendered = text[start..line_end(text, start)].trim();
        let key = split_entry(rendered).map(|(key, _)| key);
        let is_copy = |written: &str| written.trim() == rendered;
        let is_filled_in = |written: &str| fits(written.trim(), rendered);
        let has_key =
            |written: &str| key.is_some() && split_entry(written).map(|(key, _)| key) == key;
        let tests: [&dyn Fn(&str) -> bool; 3] = [&is_copy, &is_filled_in, &has_key];
        tests.into_iter().find_map(|could_make_it| {
            let candidates: Vec<_> =
                region.lines.clone().filter(|&line| could_make_it(self.line(line))).collect();
            let count = |text: &str| text.lines().filter(|line| could_make_it(line)).count();
            match candidates[..] {
                [only]
                    if count(text) == 1
                        || !has_key(self.line(only))
                        || is_filled_in(self.line(only)) =>
                {
                    Some(only)
                }
                _ => candidates
                    .get(count(&text[..start]))
                    .copied()
                    .filter(|_| candidates.len() == count(text)),
            }
        })
    }
}

pub(super) fn line_spans(text: &str) -> Vec<ByteRange> {
    let mut start = text.len() - text.trim_start_matches(BOM).len();
    let span = |line: &str| {
        let span = start..start + line.trim_end_matches(['\r', '\n']).len();
        start += line.len();
        span
    };
    text.trim_start_matches(BOM).split_inclusive('\n').map(span).collect()
}

pub(super) fn name_of<'d>(document: &'d Document<'d>) -> &'d str {
    let root = document.roots().next();
    root.and_then(|root| root.text_at(&["metadata", "name"])).unwrap_or_default()
}

/// `key: value`, also as a list's first entry or with the key in quotes.
fn split_entry(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().trim_start_matches("- ");
    let (key, value) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    Some((unquoted(key), value.trim()))
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// The text outside a line's actions.
pub(super) fn literal_parts(written: &str) -> impl Iterator<Item = &str> {
    written.split("{{").enumerate().map(|(index, part)| {
        if index == 0 { part } else { part.split_once("}}").map_or("", |(_, rest)| rest) }
    })
}

/// Whether filling in the actions of `written` could give `rendered`, by more than punctuation.
fn fits(written: &str, rendered: &str) -> bool {
    let has_words = literal_parts(written).any(|part| part.contains(char::is_alphanumeric));
    let parts = literal_parts(written).collect::<Vec<_>>();
    has_words && pattern::fits(&parts, rendered)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "{{- if .Values.a }}\nkind: Job\nmetadata:\n  name: {{ .N }}-one\n---\nkind: Job\nmetadata:\n  name: {{ printf \"%s-two\" .N }}\nspec:\n  limit: {{ .L }}\n  {{- toYaml .Rest | nindent 2 }}\n{{- end }}\n";

    fn line_of(path: &[&str]) -> usize {
        let documents = crate::yaml::read(
            "kind: Job\nmetadata:\n  name: r-two\nspec:\n  limit: 3\n  extra: 4\n",
        )
        .unwrap();
        let node = documents[0].roots().next().unwrap().at(path).unwrap();
        Template::new(TEMPLATE).locate(node.span()).0 + 1
    }

    #[test]
    fn finds_the_line_or_else_the_right_objects_kind() {
        assert_eq!(line_of(&["spec", "limit"]), 10);
        assert_eq!(line_of(&["metadata", "name"]), 8);
        assert_eq!(line_of(&["spec", "extra"]), 6);
    }
}
