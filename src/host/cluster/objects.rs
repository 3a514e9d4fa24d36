//! Reads the objects of every kind, and keeps the parts that a verdict can turn on.

use std::collections::BTreeMap;

use serde_json::json;
use serde_json::value::RawValue;

use super::api::{Api, Failure, a_few_at_a_time};
use super::discovery::Kinds;
use super::listing::{Detail, Query, as_widely_as_allowed};
use crate::sweep::{BlindSpot, Listing, Resource};
use crate::text::json::escaped;

/// Beside `metadata`. Custom resources keep whole reports under other keys.
const JUDGED_FIELDS: &[&str] =
    &["binaryData", "data", "roleRef", "rules", "spec", "status", "subjects", "webhooks"];

type Fields<'j> = BTreeMap<String, &'j RawValue>;

impl Api {
    /// `fallback` is the namespace to list a kind in, if we may not list it in all.
    pub async fn objects(
        &self,
        kinds: &Kinds,
        fallback: Option<&str>,
    ) -> (Vec<Listing>, Vec<BlindSpot>) {
        let resources = || kinds.resources.iter().filter(|resource| resource.is_worth_reading());
        let answers = a_few_at_a_time(resources().map(|resource| {
            let fallback = fallback.filter(|_| resource.is_namespaced);
            as_widely_as_allowed(fallback, async |namespace| {
                self.stream_of(resource, namespace).await
            })
        }));
        let (mut listings, mut blind_spots) = (Vec::new(), kinds.undiscovered.clone());
        for (resource, (objects, failure)) in resources().zip(answers.await) {
            if let Some(failure) = failure {
                let seen_in = fallback.filter(|_| objects.is_some()).map(Into::into);
                blind_spots
                    .push(BlindSpot { seen_in, ..BlindSpot::of_kind(resource, failure.briefly()) });
            }
            listings.extend(objects.map(|objects| Listing { resource: resource.clone(), objects }));
        }
        (listings, blind_spots)
    }

    async fn stream_of(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
    ) -> Result<String, Failure> {
        let mut stream = String::new();
        for query in queries(resource) {
            let documents =
                self.list(Query { namespace, ..query }, |json| document(resource, json));
            stream.extend(documents.await?);
        }
        if stream.len() as u64 > self.limits.bytes { Err(Failure::too_large()) } else { Ok(stream) }
    }
}

fn queries(resource: &Resource) -> Vec<Query<'_>> {
    let detail = if resource.is_judged_by_metadata() { Detail::Metadata } else { Detail::Whole };
    let all = Query::new(&resource.api_version, &resource.plural, detail);
    let without_records = Query { labels: Some("owner!=helm"), ..all };
    if resource.is("", "secrets") {
        // An opaque Secret may hold a waiter's script. Keys and tokens need not leave the cluster.
        let others =
            Query { fields: Some("type!=Opaque"), detail: Detail::Metadata, ..without_records };
        vec![Query { fields: Some("type=Opaque"), ..without_records }, others]
    } else if resource.is("", "configmaps") {
        vec![without_records]
    } else {
        vec![all]
    }
}

/// One YAML document. The items of a list do not state their kind.
fn document(resource: &Resource, json: &str) -> serde_json::Result<String> {
    let fields: Fields = serde_json::from_str(json)?;
    let mut metadata: Fields =
        serde_json::from_str(fields.get("metadata").map_or("", |it| it.get()))?;
    metadata.remove("managedFields");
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
    Ok(escaped(&text) + "}\n")
}
