//! The parts of a listed object that a verdict can turn on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::sweep::Resource;
use crate::text::json::escaped;

/// Beside `metadata`. Custom resources keep whole reports under other keys.
const JUDGED_FIELDS: &[&str] =
    &["binaryData", "data", "roleRef", "rules", "spec", "status", "subjects", "webhooks"];
/// Sweep deletes none of these, and nothing that owns one.
const CONTROLLERS: &[&str] = &["DaemonSet", "Deployment", "StatefulSet"];

type RawFields<'j> = BTreeMap<String, &'j RawValue>;

#[derive(Deserialize)]
struct OwnerReference {
    kind: String,
}

#[derive(Deserialize)]
struct FieldManager<'j> {
    #[serde(default)]
    manager: String,
    #[serde(borrow, default, rename = "fieldsV1")]
    fields: RawFields<'j>,
}

/// One YAML document, or none if the object does not matter.
pub fn excerpt(resource: &Resource, json: &str) -> serde_json::Result<Option<String>> {
    let mut fields: RawFields = serde_json::from_str(json)?;
    let mut metadata: RawFields =
        serde_json::from_str(fields.get("metadata").map_or("", |metadata| metadata.get()))?;
    if resource.is_read_for_its_owner() {
        let owners: Vec<OwnerReference> = part(&metadata, "ownerReferences")?;
        if owners.iter().all(|owner| CONTROLLERS.contains(&owner.kind.as_str())) {
            return Ok(None);
        }
    }
    let managers = resource.is("batch", "jobs").then(|| managers_of_spec(&metadata)).transpose()?;
    metadata.remove("managedFields");
    metadata.extend(managers.as_deref().map(|managers| ("managedFields".into(), managers)));
    if resource.is("apiextensions.k8s.io", "customresourcedefinitions") {
        let spec: RawFields = part(&fields, "spec")?;
        fields =
            spec.get("conversion").map(|&webhook| ("spec".into(), webhook)).into_iter().collect();
    }

    // The items of a list do not state their kind.
    let mut text = format!(
        "---\n{{\"apiVersion\":{},\"kind\":{},\"metadata\":{}",
        json!(resource.api_version),
        json!(resource.kind),
        serde_json::to_string(&metadata)?
    );
    for (name, value) in fields.iter().filter(|(name, _)| JUDGED_FIELDS.contains(&name.as_str())) {
        text.extend([",\"", name, "\":", value.get()]);
    }
    // YAML refuses some characters that JSON allows raw.
    Ok(Some(escaped(&text) + "}\n"))
}

/// The entries of `managedFields` that concern the spec, each with nothing but its manager.
fn managers_of_spec(metadata: &RawFields) -> serde_json::Result<Box<RawValue>> {
    let entries: Vec<FieldManager> = part(metadata, "managedFields")?;
    let of_spec = entries.iter().filter(|entry| entry.fields.contains_key("f:spec"));
    to_raw_value(&Vec::from_iter(of_spec.map(|entry| json!({"manager": entry.manager}))))
}

fn part<'j, T: Deserialize<'j> + Default>(
    fields: &RawFields<'j>,
    name: &str,
) -> serde_json::Result<T> {
    let value = fields.get(name).map_or("null", |&value| value.get());
    serde_json::from_str(value).map(Option::unwrap_or_default)
}
