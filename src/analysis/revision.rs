//! One revision's objects, and the way back to where each was written.

use crate::chart::ChangingNames;
use crate::fate::{Facts, Provenance, Target};
use crate::finding::location::{FileLocation, Locate};
use crate::manifest::Gitops;
use crate::manifest::{Object, Stream};
use crate::rules;
use crate::text::source::InputError;
use crate::yaml::DocumentSpan;

type Located<'a> = (&'a Stream<'a>, &'a dyn Locate);

pub struct Revision<'a> {
    pub(super) stream: &'a Stream<'a>,
    pub(super) objects: Vec<(Object<'a>, Facts)>,
    /// The input's comes first.
    pub(super) locators: Vec<Located<'a>>,
}

impl<'a> Revision<'a> {
    pub fn new(
        stream: &'a Stream<'a>,
        locator: &'a dyn Locate,
        target: &Target,
    ) -> Result<Self, InputError> {
        let objects = stream.objects(target.gitops)?;
        let checked = objects.iter().try_for_each(rules::check_ignore_annotation);
        checked.map_err(|fault| stream.source.explain(fault))?;
        let objects = objects.into_iter().map(|object| (object, Facts::default())).collect();
        Ok(Self { stream, objects, locators: vec![(stream, locator)] })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object<'a>> {
        self.objects.iter().map(|(object, _)| object)
    }

    /// Takes in the hooks of another stream, for what they need and delete.
    pub fn add_hooks(
        &mut self,
        stream: &'a Stream<'a>,
        locator: &'a dyn Locate,
        provenance: Provenance,
    ) {
        let hooks =
            stream.objects(Gitops::Off).into_iter().flatten().filter(|it| it.hook.is_some());
        self.objects.extend(hooks.map(|hook| (hook, Facts::of(provenance))));
        self.locators.push((stream, locator));
    }

    pub fn mark_changing_names(&mut self, changing: &ChangingNames) {
        let objects: Vec<_> = self.objects().cloned().collect();
        for ((_, facts), number) in self.objects.iter_mut().zip(changing.numbers(&objects)) {
            facts.number_in_template = number;
        }
    }
}

/// Hands each span to the locator of the stream that it is in.
pub(super) struct Locators<'a>(pub Vec<Located<'a>>);

impl Locate for Locators<'_> {
    fn locate(&self, span: DocumentSpan) -> FileLocation {
        let document = std::ptr::from_ref(span.document).cast();
        let holds_it = |(stream, _): &&Located| stream.documents.as_ptr_range().contains(&document);
        self.0.iter().find(holds_it).unwrap_or(&self.0[0]).1.locate(span)
    }
}
