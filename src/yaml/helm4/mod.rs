//! Undoes what Helm 4 does to block scalars when it rewrites the YAML around a post-renderer.

pub mod final_newlines;
pub mod folded;

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;

use regex::Regex;

use super::{Document, Node, build, split};
use crate::text::source::{ByteRange, Splice, line_start};

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)[ \t]([|>][-+0-9]{0,2})(?:[ \t]+#.*)?$").expect("a fixed pattern")
});

/// An object whose text Helm has changed, or will.
pub struct Damage {
    /// Such as "Deployment `web`".
    pub object: String,
    /// Splices of the stream. None if it cannot be undone.
    pub repair: Option<Vec<Splice>>,
}

/// The offset and text of each document.
fn documents(stream: &str) -> impl Iterator<Item = (usize, &str)> {
    split::chunks(stream).map(|chunk| (chunk.body.start, &stream[chunk.body]))
}

/// In full, since a CustomResourceDefinition's descriptions are damaged too.
fn read_whole(text: &str) -> Option<Document<'_>> {
    let tree = build::tree(text, &AtomicUsize::new(0)).ok()?;
    Some(Document { text, offset: 0, separator: 0, tree })
}

fn name_of(root: Node) -> String {
    let [kind, name] = [&["kind"][..], &["metadata", "name"]].map(|path| root.text_at(path));
    format!("{} `{}`", kind.unwrap_or_default(), name.unwrap_or_default())
}

/// The `|-` or `>2` of the block scalar that follows the node `before`.
fn block_header(before: Node) -> Option<ByteRange> {
    let (text, range) = (before.document.text, before.span().range());
    let from = if before.spelling().is_some() { range.end } else { line_start(text, range.start) };
    Some(HEADER.captures_at(text, from)?.get(1)?.range())
}
