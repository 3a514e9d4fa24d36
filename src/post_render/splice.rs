//! Writes changes into rendered manifests, and keeps every other byte.

use serde_json::json;

use crate::fate::{Provenance, Release};
use crate::manifest::{Object, TTL_KEY};
use crate::parallel;
use crate::text::source::{Splice, line_break, line_start};
use crate::text::wording::printable;
use crate::yaml::{self, Obstacle};

/// Documents that one thread edits and re-reads at a time.
const BATCH: usize = 32;

pub fn rename(object: &Object, name: &str) -> Option<Splice> {
    yaml::replace_text(object.node.at(&["metadata", "name"])?, name).ok()
}

/// None if the object shares its document with others.
pub fn removal(object: &Object) -> Option<Splice> {
    let span = object.node.document.extent();
    fills_its_document(object).then_some(Splice { span, text: String::new() })
}

/// One result for each Job. A document is read again once, however many Jobs it holds.
pub fn ttls(jobs: &[(&Object, u32)]) -> Vec<Result<Splice, Obstacle>> {
    let specs: Vec<_> = jobs
        .iter()
        .map(|(job, ttl)| (job.node.get("spec").unwrap_or(job.node), json!(ttl)))
        .collect();
    let documents: Vec<_> =
        specs.chunk_by(|a, b| std::ptr::eq(a.0.document, b.0.document)).collect();
    parallel::flat_map_in_batches(&documents, BATCH, |specs| yaml::set_keys(TTL_KEY, specs))
        .collect()
}

/// None if the object's YAML does not allow it.
pub fn annotation(object: &Object, key: &str, text: &str) -> Option<Splice> {
    let metadata = object.node.get("metadata")?;
    let mut edits = match metadata.get("annotations").filter(|node| node.is_mapping()) {
        Some(annotations) => yaml::set_keys(key, &[(annotations, json!(text))]),
        None => yaml::set_keys("annotations", &[(metadata, json!({key: text}))]),
    };
    edits.pop()?.ok()
}

/// A comment above the object's `key`. None where that is not on a line of its own, or is JSON.
pub fn comment(object: &Object, key: &str, comment: &str) -> Option<Splice> {
    let (key, _) = object.node.entry(key)?;
    let (text, start) = (key.document.text, key.span().range().start);
    let line = line_start(text, start);
    let indent = &text[line..start];
    let is_json = text[object.node.span().range()].starts_with('{');
    if line == 0 && key.document.has_separator() || is_json || !indent.trim().is_empty() {
        return None;
    }
    let comment = format!("{indent}# {}{}", printable(comment), line_break(text, start));
    Some(Splice::insert(key.document.offset + line, comment))
}

fn fills_its_document(object: &Object) -> bool {
    object.node.document.roots().map(|root| root.span().range()).eq([object.node.span().range()])
}

/// Adds documents to the stream `text`.
pub fn append(text: &str, release: &Release, documents: &str) -> Splice {
    let newline = if line_break(text, 0) == "\r\n" { "\r\n" } else { "\n" };
    let documents = documents.replace('\n', newline);
    // A line break after a block scalar that the input cuts off would change its value.
    let input = release.members().filter(|member| member.provenance() == Provenance::Input);
    let last = input.last().map(|object| object.node.document);
    match last.filter(|last| last.extent().end == text.len() && last.ends_inside_block_scalar()) {
        Some(last) if last.has_separator() => Splice::insert(last.extent().start, documents),
        Some(last) => Splice::insert(last.extent().start, format!("{documents}---{newline}")),
        None if text.ends_with('\n') => Splice::insert(text.len(), documents),
        None => Splice::insert(text.len(), format!("{newline}{documents}")),
    }
}
