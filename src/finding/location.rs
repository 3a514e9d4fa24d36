//! Where a finding points: a file, a line and an excerpt.

use std::fmt;
use std::sync::Arc;

use super::excerpt::Excerpt;
use crate::manifest::SourceTemplate;
use crate::text::source::{ByteRange, Source, floor_boundary, line_end, line_start};
use crate::yaml::DocumentSpan;

/// A line can be a whole document, so no more than this is looked at on either side of a place.
const REACH: usize = 256;

/// Where a finding points. It displays as `file:line:column`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place<'f> {
    /// The template that a `# Source:` comment credits, or else `-` for the input itself.
    pub file: &'f str,
    /// Counted from 1: from that comment's object, or else from the top of the input.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Debug, Clone)]
pub struct FileLocation {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// How many bytes of the line it points at.
    pub length: u16,
    /// None unless the line is safe to show.
    pub excerpt: Option<Box<Excerpt>>,
    /// A file and line on disk to annotate, where `file` is inside an archive.
    pub anchor: Option<Box<(Arc<str>, u32)>>,
}

impl FileLocation {
    /// The first line of `span` in `text`, which stands at `line` and `column` of `file`.
    pub fn new(
        file: Arc<str>,
        (line, column): (usize, usize),
        text: &str,
        span: ByteRange,
    ) -> Self {
        let start = floor_boundary(text, span.start);
        let from = floor_boundary(text, start.saturating_sub(REACH));
        let window = &text[from..floor_boundary(text, start + REACH)];
        let start = start - from;
        let whole_line = line_start(window, start)..line_end(window, start);
        let end =
            floor_boundary(window, span.end.saturating_sub(from).clamp(start, whole_line.end));
        let highlight = start - whole_line.start..end - whole_line.start;
        Self {
            file,
            line: line as u32,
            column: column as u32,
            length: highlight.len() as u16,
            excerpt: Excerpt::of(&window[whole_line], highlight).map(Box::new),
            anchor: None,
        }
    }

    /// The file and line that CI should annotate.
    pub fn on_disk(&self) -> (&str, u32) {
        self.anchor.as_deref().map_or((&self.file, self.line), |(file, line)| (file, *line))
    }
}

/// Turns a span in rendered manifests into a place that the user can open.
pub trait Locate {
    fn locate(&self, span: DocumentSpan) -> FileLocation;
}

/// Points into the manifests themselves.
pub struct InFile<'a> {
    pub source: &'a Source,
    pub name: Arc<str>,
}

impl Locate for InFile<'_> {
    fn locate(&self, span: DocumentSpan) -> FileLocation {
        let position = self.source.position(span.offset_in_stream());
        FileLocation::new(self.name.clone(), position, span.document.text, span.range())
    }
}

/// For a pipe, which has no file to open: names the template that Helm credits, and counts lines
/// from the top of the rendered object.
pub struct InPipe<'a>(pub InFile<'a>);

impl Locate for InPipe<'_> {
    fn locate(&self, span: DocumentSpan) -> FileLocation {
        let place = self.0.locate(span);
        let Some(origin) = SourceTemplate::of(span.document) else { return place };
        let (first_line, _) = self.0.source.position(span.document.offset + origin.offset);
        FileLocation {
            file: origin.template.into(),
            line: place.line.saturating_sub(first_line as u32) + 1,
            ..place
        }
    }
}

/// For files that were joined into one stream, each starting on a line of its own.
pub struct InFiles<'a> {
    pub source: &'a Source,
    /// Each file's offset and name. The first offset is 0.
    pub files: &'a [(usize, Arc<str>)],
}

impl Locate for InFiles<'_> {
    fn locate(&self, span: DocumentSpan) -> FileLocation {
        let following = self.files.partition_point(|(start, _)| *start <= span.offset_in_stream());
        let (start, name) = &self.files[following - 1];
        let place = InFile { source: self.source, name: name.clone() }.locate(span);
        FileLocation { line: place.line + 1 - self.source.position(*start).0 as u32, ..place }
    }
}
