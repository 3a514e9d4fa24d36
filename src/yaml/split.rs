//! Cuts a stream into documents before any parsing, as Helm does.

use memchr::memmem;

use crate::text::source::{BOM, ByteRange};

pub struct Chunk {
    /// Where its `---` starts; for a first document without one, where the body does.
    pub separator: usize,
    pub body: ByteRange,
}

/// Helm splits at every line that starts with `---`, whatever follows on that line.
pub fn chunks(text: &str) -> impl Iterator<Item = Chunk> {
    let skip_bom = |at: usize| text.len() - text[at..].trim_start_matches(BOM).len();
    let start = skip_bom(0);
    // Files that were joined with `cat` may each start with a byte order mark.
    let separators = memmem::find_iter(text.as_bytes(), "---").filter_map(move |at| {
        let before = text[..at].trim_end_matches(BOM);
        (before.is_empty() || before.ends_with('\n')).then_some((before.len().max(start), at + 3))
    });
    let mut starts = std::iter::once((start, start)).chain(separators).peekable();
    let chunks = std::iter::from_fn(move || {
        let (separator, after) = starts.next()?;
        let end = starts.peek().map_or(text.len(), |next| next.0);
        let first_line = end - text[after..end].trim_start_matches(['\r', '\n']).len();
        let has_bom = text[first_line..end].starts_with(BOM);
        Some(Chunk { separator, body: if has_bom { skip_bom(first_line) } else { after }..end })
    });
    let is_preamble = |line: &str| line.trim().is_empty() || line.starts_with(['%', '#']);
    chunks.filter(move |chunk| !text[chunk.body.clone()].split(['\n', '\r']).all(is_preamble))
}

/// The part of a CustomResourceDefinition before its `spec`, when nothing that we read follows.
/// Those bodies are most of the bytes in a typical chart.
pub fn crd_header(body: &str) -> Option<&str> {
    let spec = memmem::find(body.as_bytes(), b"\nspec:")? + 1;
    let (header, rest) = body.split_at(spec);
    let last = |key: &str| header.lines().rev().find_map(|line| line.strip_prefix(key));
    if last("kind:")?.trim() != "CustomResourceDefinition" {
        return None;
    }
    last("metadata:").and(last("apiVersion:"))?;
    let only_body_follows = unindented_lines(rest.as_bytes())
        .all(|line| matches!(line, [b'#' | b'\n' | b'\r', ..]) || line.starts_with(b"status:"));
    only_body_follows.then_some(header)
}

/// The text from each later line that starts with no space. A block without one is passed over in
/// a loop that the compiler can vectorise.
fn unindented_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const BLOCK: usize = 256;
    let is_start = |(before, byte): (&u8, &u8)| (*before == b'\n') & (*byte != b' ');
    let blocks = (1..text.len()).step_by(BLOCK).map(|start| start..text.len().min(start + BLOCK));
    let blocks = blocks.filter(move |block| {
        let pairs = text[block.start - 1..].iter().zip(&text[block.clone()]);
        pairs.fold(false, |any, pair| any | is_start(pair))
    });
    blocks.flatten().filter(move |&at| is_start((&text[at - 1], &text[at]))).map(|at| &text[at..])
}
