//! A finding with its excerpt, in the manner of a compiler.

use std::io::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};

use crate::finding::{Finding, Label, Severity};
use crate::parallel;
use crate::report::{Sighting, mask};
use crate::text::wording::printable;

/// Findings that one thread lays out at a time.
const BATCH: usize = 64;

pub fn write(sightings: &[&Sighting], renderer: &Renderer, out: &mut dyn Write) -> io::Result<()> {
    for round in sightings.chunks(BATCH * 16) {
        let batches: Vec<_> = round.chunks(BATCH).collect();
        let lay_out = |batch: &&[&Sighting]| {
            batch.iter().map(|found| diagnostic(found, renderer)).collect::<String>()
        };
        for text in parallel::map(&batches, lay_out) {
            out.write_all(text.as_bytes())?;
        }
    }
    Ok(())
}

fn diagnostic(sighting: &Sighting, renderer: &Renderer) -> String {
    let finding = sighting.finding;
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let message =
        |level: Level<'static>, text: String| level.message(printable(&text).into_owned());
    let notes = sighting.others_sentence().into_iter().chain(sighting.circumstances());
    let group = level
        .primary_title(printable(&finding.headline))
        .id(finding.rule)
        .element(snippet(finding, &finding.label, AnnotationKind::Primary))
        .elements(
            finding.related.iter().map(|label| snippet(finding, label, AnnotationKind::Context)),
        )
        .elements(notes.map(|note| message(Level::NOTE, note)))
        .elements(sighting.helps().into_iter().map(|help| message(Level::HELP, help)));
    renderer.render(&[group]) + "\n\n"
}

fn snippet<'f>(
    finding: &Finding,
    Label { location, text }: &'f Label,
    kind: AnnotationKind,
) -> Snippet<'f, Annotation<'f>> {
    let highlight = location.highlight.start.into()..location.highlight.end.into();
    let (excerpt, highlight) = mask::masked(&location.excerpt, highlight, &finding.headline);
    Snippet::source(excerpt)
        .line_start(location.line as usize)
        .path(printable(&location.file))
        .annotation(kind.span(highlight).label(printable(text)))
}
