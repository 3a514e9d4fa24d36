//! A finding with its excerpt, in the manner of a compiler.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet, Title};

use super::alike::AlikeFindings;
use crate::finding::{Finding, Label, Severity};
use crate::parallel;
use crate::report::Sighting;
use crate::text::wording::{self, printable};

/// Findings that one thread lays out at a time.
const BATCH: usize = 64;

pub fn write(groups: &[AlikeFindings], renderer: &Renderer, out: &mut dyn Write) -> io::Result<()> {
    let mut texts =
        parallel::flat_map_in_batches(groups, BATCH, |group| [diagnostic(group, renderer)]);
    texts.try_for_each(|text| out.write_all(text.as_bytes()))
}

/// The finding in one line.
pub fn headline(finding: &Finding, renderer: &Renderer) -> String {
    renderer.render(&[Group::with_title(title(finding))])
}

fn title(finding: &Finding) -> Title<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    level.primary_title(printable(&finding.headline)).id(finding.rule)
}

fn diagnostic(
    AlikeFindings { first: sighting, rest }: &AlikeFindings,
    renderer: &Renderer,
) -> String {
    let finding = sighting.finding;
    let message =
        |level: Level<'static>, text: String| level.message(printable(&text).into_owned());
    let notes = sighting.others_sentence().into_iter().chain(sighting.brief_circumstances());
    let group = title(finding)
        .elements(place(&finding.label, AnnotationKind::Primary))
        .elements(finding.related.iter().flat_map(|label| place(label, AnnotationKind::Context)))
        .elements(rest.iter().map(|other| message(Level::NOTE.with_name("also"), mention(other))))
        .elements(notes.map(|note| message(Level::NOTE, note)))
        .elements(sighting.helps().into_iter().map(|help| message(Level::HELP, help)));
    renderer.render(&[group]) + "\n\n"
}

/// Its objects, and the place to edit.
fn mention(sighting: &Sighting) -> String {
    let objects = wording::list(sighting.subjects().map(|subject| &subject.object));
    let location = &sighting.finding.label.location;
    format!("{objects}, at {}:{}", location.file, location.line)
}

fn place(Label { location, text }: &Label, kind: AnnotationKind) -> Vec<Element<'_>> {
    let (file, line, text) = (printable(&location.file), location.line as usize, printable(text));
    match &location.excerpt {
        Some(excerpt) => {
            let snippet = Snippet::source(&*excerpt.line).line_start(line).path(file);
            vec![snippet.annotation(kind.span(excerpt.highlight.clone()).label(text)).into()]
        }
        None => {
            let origin = Origin::path(file).line(line).char_column(location.column as usize);
            vec![origin.into(), Level::NOTE.with_name("here").message(text).into()]
        }
    }
}
