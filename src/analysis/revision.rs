//! One revision's objects, and the way back to where each was written.

use std::collections::HashSet;

use serde_json::Value;

use super::Case;
use crate::chart::Chart;
use crate::fate::{Facts, JobLookedUp, Provenance, Target};
use crate::finding::location::{FileLocation, Locate};
use crate::manifest::Gitops;
use crate::manifest::{Object, Stream};
use crate::rules;
use crate::text::source::InputError;
use crate::text::wording;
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

    /// Takes in the hooks that only another stream has, for what they need and delete.
    pub fn add_hooks(
        &mut self,
        stream: &'a Stream<'a>,
        locator: &'a dyn Locate,
        provenance: Provenance,
    ) {
        let known: HashSet<_> =
            self.objects().filter(|object| object.hook.is_some()).map(text_of).collect();
        let objects = stream.objects(Gitops::Off).into_iter().flatten();
        let hooks =
            objects.filter(|object| object.hook.is_some() && !known.contains(&text_of(object)));
        self.objects.extend(hooks.map(|hook| (hook, Facts::of(provenance))));
        self.locators.push((stream, locator));
    }

    /// Takes in what the chart's text wants from each Job. `given_values` is the text of the user's.
    pub fn add_readers_in(&mut self, chart: &Chart, given_values: &str) {
        let readers = chart.job_readers(self.objects(), given_values);
        for (job, facts) in self.objects.iter_mut().filter(|(object, _)| object.is_job()) {
            facts.is_log_pointed_to = readers.read_log_of(job);
            facts.looked_up = readers.look_up(job).then(|| {
                if readers.look_up_by_name(job) {
                    JobLookedUp::ByName
                } else {
                    JobLookedUp::Possibly
                }
            });
        }
    }

    pub(super) fn hide_hooks(&mut self) {
        let hooks = self.objects.iter_mut().filter(|(object, _)| object.hook.is_some());
        hooks.for_each(|(_, facts)| facts.provenance = Provenance::HiddenHook);
    }

    /// Takes in what only the chart can tell about its objects.
    pub(super) fn add_facts_of(&mut self, chart: &Chart, case: &Case, target: &Target) {
        self.add_readers_in(chart, "");
        let objects: Vec<_> = self.objects().cloned().collect();
        let [by_revision, by_chance] =
            case.changing_names.each_ref().map(|names| names.of(&objects));
        let has_lookups = chart.uses_lookup();
        for (place, (object, facts)) in self.objects.iter_mut().enumerate() {
            // Argo CD renders every sync as revision 1.
            let by_revision = by_revision[place].filter(|_| target.gitops != Gitops::ArgoCd);
            facts.number_in_template = by_revision.or(by_chance[place]).map(|(number, _)| number);
            facts.has_volatile_name = by_chance[place].is_some();
            facts.may_have_fixed_name = object.is_job()
                && facts.number_in_template.is_some()
                && chart.value_may_fix_name(object);
            facts.is_install_only = object.is_job() && case.install_only.contains(object.name);
            let has_data = matches!(object.kind, "ConfigMap" | "Secret");
            facts.is_generated = has_data && object.hook.is_some() && chart.generates(object);
            facts.has_lookup = has_lookups && chart.has_lookup(object);
            facts.source = chart.source_of_plain_job(object).map(Into::into);
            facts.has_null_ttl_value = chart.has_null_ttl_value(object);
            facts.may_be_plain = chart.may_make_plain(object);
            facts.may_have_other_policy = chart.may_replace_policy(object);
            facts.conditions_to_render = chart.conditions_to_render(object).into();
            facts.conditions_to_delete = chart.conditions_to_delete(object).into();
            if let Some(values) = chart.ttl_values_of(object, target) {
                facts.shares_ttl_values = chart.job_templates_reading(&values) > 1;
                facts.ttl_values =
                    Some(wording::list(values.iter().map(|key| format!("`{key}`"))).into());
            }
        }
    }
}

/// What a hook says, less the annotations that Helm 4 adds on the way to us.
fn text_of(hook: &Object) -> String {
    let mut fields = hook.node.to_json();
    if let Some(annotations) =
        fields.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.retain(|key, _| !key.starts_with("postrenderer.helm.sh/"));
    }
    fields.to_string()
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
