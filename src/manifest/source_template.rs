//! Which template made a document, as Helm records it.

use crate::yaml::Document;

const HELM4_ANNOTATION: &str = "postrenderer.helm.sh/postrender-filename";

pub struct SourceTemplate<'a> {
    /// Such as `shop/charts/db/templates/job.yaml`.
    pub template: &'a str,
    /// Where the template's own text starts in the document.
    pub offset: usize,
}

impl<'a> SourceTemplate<'a> {
    pub fn of(document: &'a Document<'a>) -> Option<Self> {
        Self::from_annotation(document).or_else(|| Self::from_comment(document.text))
    }

    fn from_annotation(document: &'a Document<'a>) -> Option<Self> {
        let root = document.roots().next()?;
        let template = root.text_at(&["metadata", "annotations", HELM4_ANNOTATION])?;
        let offset = document.text.len() - document.text.trim_start_matches(['\r', '\n']).len();
        Some(Self { template, offset })
    }

    fn from_comment(text: &'a str) -> Option<Self> {
        let mut rest = text;
        loop {
            // The first line of content is never read, since in JSON it is the whole document.
            let comment = rest.trim_start().strip_prefix('#')?;
            let (line, after) = comment.split_once('\n').unwrap_or((comment, ""));
            if let Some(template) = line.strip_prefix(" Source: ") {
                return Some(Self { template: template.trim(), offset: text.len() - after.len() });
            }
            rest = after;
        }
    }
}

/// Helm 4 annotates every object that it hands to a post-renderer; Helm 3 annotates none.
pub fn is_from_helm4(input: &[u8]) -> bool {
    memchr::memmem::find(input, HELM4_ANNOTATION.as_bytes()).is_some()
}
