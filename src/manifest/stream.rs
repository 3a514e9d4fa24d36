//! A stream of rendered manifests, read and checked.

use super::{Gitops, Object};
use crate::text::source::{BOM, Fault, InputError, Source, floor_boundary, line_end, line_start};
use crate::yaml::{self, Document};

pub struct Stream<'a> {
    pub source: &'a Source,
    pub documents: Vec<Document<'a>>,
}

impl<'a> Stream<'a> {
    pub fn read(source: &'a Source) -> Result<Self, InputError> {
        let documents = yaml::read(source.text()).map_err(|fault| explain(source, fault))?;
        Ok(Self { source, documents })
    }

    /// The objects. A stream may have none only if it holds nothing but comments.
    pub fn objects(&'a self, gitops: Gitops) -> Result<Vec<Object<'a>>, InputError> {
        self.checked_objects(gitops).map_err(|fault| explain(self.source, fault))
    }

    fn checked_objects(&'a self, gitops: Gitops) -> Result<Vec<Object<'a>>, Fault> {
        let objects = super::objects(&self.documents, gitops)?;
        let mut roots = self.documents.iter().flat_map(Document::roots);
        match roots.next() {
            Some(first) if objects.is_empty() && first.entry("items").is_none() => {
                let cause =
                    "the input holds no Kubernetes object, with an `apiVersion` and a `kind`";
                Err(first.fault(cause))
            }
            _ => Ok(objects),
        }
    }
}

/// Adds what the input most likely is, for the usual mistakes.
fn explain(source: &Source, fault: Fault) -> InputError {
    let text = source.text();
    let offset = floor_boundary(text, fault.offset);
    let line = &text[line_start(text, offset)..line_end(text, offset)];
    let start = text.trim_start_matches(BOM).trim_start();
    let hint = if start.starts_with("Error: ") {
        let message = &start[..floor_boundary(start, line_end(start, 0).min(300))];
        format!(" (this looks like a failed Helm command: {message})")
    } else if start.starts_with("NAME: ") {
        " (this looks like Helm's status output; use `helm template`, or `helm get manifest` and `helm get hooks`)".into()
    } else if text[offset..].starts_with('*') && super::is_from_helm4(text.as_bytes()) {
        " (Helm 4 splits a `List` into documents before any post-renderer, which breaks an alias \
         between its items; write the value out)"
            .into()
    } else if line.contains("{{") {
        " (this looks like an unrendered template; run `jobsweep lint` on the chart's folder)"
            .into()
    } else {
        String::new()
    };
    source.explain(Fault { cause: fault.cause + &hint, ..fault })
}
