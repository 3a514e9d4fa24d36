//! Lists the objects of many kinds at once.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;

use super::{Cluster, parse, scope};
use crate::manifest::Gitops;
use crate::manifest::{self, Object};
use crate::parallel;
use crate::sweep::Resource;
use crate::text::json;
use crate::text::source::Fault;
use crate::yaml::{self, Document};

#[derive(Default)]
pub struct Listing {
    json: String,
    /// The resources that could not be listed.
    pub refused: BTreeSet<String>,
}

impl Listing {
    pub fn documents(&self) -> Result<Vec<Document<'_>>> {
        yaml::read(&self.json).map_err(unreadable)
    }

    pub fn objects<'a>(documents: &'a [Document<'a>]) -> Result<Vec<Object<'a>>> {
        manifest::objects(documents, Gitops::Off).map_err(unreadable)
    }
}

fn unreadable(fault: Fault) -> anyhow::Error {
    anyhow!("cannot read what `kubectl get` printed: {}", fault.cause)
}

impl Cluster {
    /// Lists these kinds in one namespace, or in all.
    pub fn list(
        &self,
        resources: &[&Resource],
        namespace: Option<&str>,
        filters: &[&str],
    ) -> Result<Listing> {
        let get = |resources: &[&Resource]| self.get(resources, namespace, filters);
        let (built_in, custom): (Vec<_>, Vec<_>) =
            resources.iter().partition(|kind| kind.is_built_in());
        match get(resources) {
            Err(_) if !built_in.is_empty() && !custom.is_empty() => {}
            result => return result,
        }
        // A custom kind whose conversion webhook is gone must not hide all the others.
        let mut listing = get(&built_in)?;
        for (kind, part) in custom.iter().zip(parallel::map(&custom, |kind| get(&[kind]))) {
            match part {
                Ok(part) => {
                    listing.json.extend(["\n---\n", &part.json]);
                    listing.refused.extend(part.refused);
                }
                Err(_) => _ = listing.refused.insert(kind.full_name()),
            }
        }
        Ok(listing)
    }

    fn get(
        &self,
        resources: &[&Resource],
        namespace: Option<&str>,
        filters: &[&str],
    ) -> Result<Listing> {
        let names: Vec<_> = resources.iter().map(|resource| resource.full_name()).collect();
        let names = names.join(",");
        let arguments = ["get", &names, "--output=json"].into_iter().chain(filters.iter().copied());
        let output = self.kubectl(arguments.map(OsString::from).chain([scope(namespace)]), &[])?;
        let errors = output.stderr.lines().filter(|line| line.starts_with("Error from server"));
        let refused: Option<BTreeSet<_>> = errors.map(refused_resource).collect();
        let Some(refused) = refused.filter(|refused| output.succeeded || !refused.is_empty())
        else {
            return Err(output.error()).context("`kubectl get` failed");
        };
        #[derive(Deserialize)]
        struct List {
            #[serde(rename = "items")]
            _items: Vec<serde::de::IgnoredAny>,
        }
        parse::<List>(&output.stdout, "kubectl get")?;
        // It is read as YAML, which refuses some characters that JSON allows raw.
        Ok(Listing { json: json::escaped(&String::from_utf8_lossy(&output.stdout)), refused })
    }
}

fn refused_resource(error: &str) -> Option<String> {
    Some(error.split_once("cannot list resource \"")?.1.split('"').next()?.into())
}
