//! Finds the objects whose names change from one run to the next.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::{Files, clock, is_template, read_values};
use crate::manifest::Object;

/// The templates as they would render at the next revision, which `helm template` cannot be told.
pub fn at_next_revision(files: &Files) -> Files {
    static REVISION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[$\w.]*\.Release\.Revision\b").expect("a fixed pattern"));
    let raised = |text: &[u8]| REVISION.replace_all(text, b"(add $0 1)").into_owned();
    rewritten(files, |text| REVISION.is_match(text).then(|| raised(text)))
}

/// The templates as they would render more than a year from now.
pub fn at_a_later_time(files: &Files) -> Files {
    rewritten(files, |text| clock::set_ahead(str::from_utf8(text).ok()?).map(String::into_bytes))
}

/// The metadata of the chart and of its dependencies, with another version under each of `keys`.
pub fn at_other_versions(files: &Files, keys: &[&str]) -> Files {
    const VERSION: &str = "987.654.321";
    let bumped = |(name, text): (&String, &Vec<u8>)| {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let is_charts = folder.is_empty() || folder.rsplit('/').nth(1) == Some("charts");
        (is_charts && matches!(file, "Chart.yaml" | "requirements.yaml")).then_some(())?;
        let mut metadata = read_values(text)?;
        let set = |fields: &mut Value, key: &str| {
            fields.get_mut(key).into_iter().for_each(|value| *value = VERSION.into());
        };
        keys.iter().for_each(|key| set(&mut metadata, key));
        // Helm finds a dependency by its name and its version.
        let dependencies = metadata.get_mut("dependencies").and_then(Value::as_array_mut);
        dependencies.into_iter().flatten().for_each(|dependency| set(dependency, "version"));
        Some((name.clone(), metadata.to_string().into_bytes()))
    };
    files.iter().filter(|_| !keys.is_empty()).filter_map(bumped).collect()
}

/// The templates that `rewrite` changes.
fn rewritten(files: &Files, rewrite: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Files {
    // `tpl` runs values as templates.
    let may_run = |name: &str| is_template(name) || name.rsplit('/').next() == Some("values.yaml");
    let templates = files.iter().filter(|(name, _)| may_run(name));
    templates.filter_map(|(name, text)| Some((name.clone(), rewrite(text)?))).collect()
}

/// The nth object of a kind that a template makes.
type TemplateSlot = (String, String, usize);

/// The name that each changing object has in another render.
#[derive(Debug, Clone, Default)]
pub struct ChangingNames(HashMap<TemplateSlot, String>);

impl ChangingNames {
    pub fn between(one: &[Object], other: &[Object]) -> Self {
        let names: HashMap<_, _> =
            slots(one).zip(one).map(|(slot, object)| (slot, object.name)).collect();
        let changed = slots(other)
            .zip(other)
            .filter(|(slot, object)| names.get(slot).is_some_and(|name| *name != object.name));
        Self(changed.map(|(slot, object)| (slot, object.name.into())).collect())
    }

    /// For each object whose name changes: its number among its template's objects of that kind,
    /// and its other name.
    pub fn of(&self, objects: &[Object]) -> Vec<Option<(u16, &str)>> {
        let change =
            |slot: TemplateSlot| Some((u16::try_from(slot.2).ok()?, self.0.get(&slot)?.as_str()));
        slots(objects).map(change).collect()
    }
}

fn slots(objects: &[Object]) -> impl Iterator<Item = TemplateSlot> {
    let mut counts = HashMap::new();
    objects.iter().map(move |object| {
        let template = object.template().unwrap_or_default();
        let count = counts.entry((template, object.kind)).or_insert(0);
        *count += 1;
        (template.into(), object.kind.into(), *count)
    })
}
