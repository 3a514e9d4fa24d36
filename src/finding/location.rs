//! Where a finding points: a file, a line and an excerpt.

use std::fmt;
use std::sync::Arc;

use crate::manifest::SourceTemplate;
use crate::text::source::{BOM, ByteRange, Source, floor_boundary, line_end, line_start};
use crate::text::wording::{is_unprintable, without_inline_commands};
use crate::yaml::DocumentSpan;

/// How much of a long line is shown on either side of the highlight.
const CONTEXT_BYTES: usize = 160;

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
    /// The line, with nothing that a terminal would act on. It may hold secrets.
    pub excerpt: Box<str>,
    pub highlight: std::ops::Range<u16>,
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
        let from = floor_boundary(text, start.saturating_sub(CONTEXT_BYTES));
        let window = &text[from..floor_boundary(text, start + 2 * CONTEXT_BYTES)];
        let (start, end_of_line) = (start - from, line_end(window, start - from));
        let end = floor_boundary(window, span.end.saturating_sub(from).clamp(start, end_of_line));
        let shown = |part: &str| {
            part.replace(BOM, "").replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}")
        };
        let (before, inside) =
            (shown(&window[line_start(window, start)..start]), shown(&window[start..end]));
        Self {
            file,
            line: line as u32,
            column: column as u32,
            highlight: before.len() as u16..(before.len() + inside.len()) as u16,
            excerpt: without_inline_commands(
                &(before + &inside + &shown(&window[end..end_of_line])),
            )
            .into(),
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
