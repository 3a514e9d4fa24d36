//! YAML as Helm reads it, with byte offsets. This is the only user of the parser crate.

mod build;
mod edit;
mod emit;
pub mod helm4;
mod node;
mod repair;
mod repair_lines;
mod scalar;
mod split;
mod tree;

use std::sync::atomic::AtomicUsize;

pub use edit::{Obstacle, replace_text, set_keys};
pub use emit::to_yaml;
pub use node::{Document, DocumentSpan, Node};
pub use scalar::Scalar;

use crate::parallel;
use crate::text::source::Fault;
use split::Chunk;

/// Threads take this many bytes at a time, so that a small chart starts none.
const BATCH_BYTES: usize = 128 * 1024;
const MAX_DOCUMENTS: usize = 1_000_000;

/// Reads every document of a stream that holds more than comments.
pub fn read(text: &str) -> Result<Vec<Document<'_>>, Fault> {
    let mut batches: Vec<Vec<Chunk>> = Vec::new();
    for (count, chunk) in split::chunks(text).enumerate() {
        if count == MAX_DOCUMENTS {
            let cause = format!("the input has more than {MAX_DOCUMENTS} documents");
            return Err(Fault::new(chunk.separator, cause));
        }
        match batches.last_mut() {
            Some(batch) if chunk.body.end - batch[0].separator < BATCH_BYTES => batch.push(chunk),
            _ => batches.push(vec![chunk]),
        }
    }
    let nodes_read = AtomicUsize::new(0);
    let read_batch = |batch: &Vec<Chunk>| {
        let documents = batch.iter().map(|chunk| read_chunk(text, chunk, &nodes_read));
        documents.filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()
    };
    let mut documents = Vec::with_capacity(batches.iter().map(Vec::len).sum());
    for batch in parallel::map(&batches, read_batch) {
        documents.extend(batch?);
    }
    Ok(documents)
}

fn read_chunk<'a>(
    text: &'a str,
    chunk: &Chunk,
    nodes_read: &AtomicUsize,
) -> Result<Option<Document<'a>>, Fault> {
    let body = &text[chunk.body.clone()];
    let header = split::crd_header(body).and_then(|header| build::tree(header, nodes_read).ok());
    let tree = header.map_or_else(|| build::tree(body, nodes_read), Ok);
    let tree = tree.map_err(|fault| Fault::new(chunk.body.start + fault.offset, fault.cause))?;
    let document =
        Document { text: body, offset: chunk.body.start, separator: chunk.separator, tree };
    let is_empty = document.roots().all(|root| root.is_null());
    Ok((!is_empty).then_some(document))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of_a(text: &str) -> Option<String> {
        let documents = read(text).unwrap_or_else(|fault| panic!("{text:?}: {fault:?}"));
        let root = documents.last()?.roots().last()?;
        let a = root.get("a")?;
        a.items().last().unwrap_or(a).text().map(str::to_owned)
    }

    #[test]
    fn reads_what_helm_reads() {
        for (text, expected) in [
            ("a: 1\na: 2", "2"),
            ("a: 1\n<<: {a: 2}", "2"),
            ("<<: {a: 1}\na: 2", "2"),
            ("<<: [{a: 1}, {a: 2}]", "1"),
            ("a: [cat, -]", "-"),
            ("a: [-, -]", "-"),
            ("a: \"x\"#c", "x"),
            ("a: \"it\\'s \\\\'\"", "it's \\'"),
            ("a: |#c\n  x\n", "x\n"),
            ("b: |\n  \n   \n  # none\n  # at all\na: x\n", "x"),
            ("a: |\n  \n   \n  # none\nb: x\n", ""),
            ("a:\n|\n  x\n", "x\n"),
            ("b: &k c\n*k: y\na: x", "x"),
            ("b:\n  c: [\n\tx,\n\t'y'\n\t]\na: z", "z"),
            ("b: 1\n---a: x", "x"),
            ("---\n  a: x\nb: y", "x"),
            ("{\"a\": 1}\n{\"a\": 2}", "2"),
            ("# c\rb: 1\r---\ra: x\r", "x"),
            ("%YAML 1.1\n---\na: x", "x"),
        ] {
            assert_eq!(value_of_a(text).as_deref(), Some(expected), "{text:?}");
        }
    }

    #[test]
    fn refuses_what_would_take_unbounded_work() {
        let mut bomb = String::from("a0: &a0 {k: v}\n");
        for level in 1..40 {
            bomb += &format!("a{level}: &a{level} {{<<: [*a{0}, *a{0}]}}\n", level - 1);
        }
        let chain: String = (1..300).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        for (text, cause) in [
            (bomb, "aliases"),
            (format!("a0: &a0 x\nb: {}\n{chain}", "x".repeat(50_000)), "nested"),
            ("[".repeat(100_000), "nested"),
            ("- ".repeat(100_000), "nested"),
            ("a: &a [*a]".into(), "itself"),
            ("a:\n\tb: c".into(), "tab"),
        ] {
            let fault = read(&text).unwrap_err();
            assert!(fault.cause.contains(cause), "{fault:?}");
        }
    }

    #[test]
    fn a_crd_body_is_not_parsed_unless_a_key_follows_it() {
        let crd = "kind: CustomResourceDefinition\nmetadata: {}\napiVersion: v\nspec:\n  b: [\n";
        assert!(read(crd).is_ok());
        assert!(read(&format!("{crd}kind: Job\n")).is_err());
    }
}
