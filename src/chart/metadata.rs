//! `Chart.yaml`, and the files that list dependencies in the same way.

use serde::Deserialize;

use super::Files;

#[derive(Debug, thiserror::Error)]
pub enum ChartError {
    #[error("it has no Chart.yaml")]
    NoMetadata,
    #[error("Chart.yaml is invalid: {0}")]
    Invalid(#[from] serde_yaml::Error),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartMetadata {
    pub api_version: Option<String>,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub kube_version: Option<String>,
    pub version: Option<String>,
    pub app_version: Option<String>,
    #[serde(deserialize_with = "null_as_empty")]
    pub dependencies: Vec<Dependency>,
}

#[derive(Debug, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub version: Option<String>,
    pub alias: Option<String>,
    pub repository: Option<String>,
    pub condition: Option<String>,
}

impl Dependency {
    pub fn local_folder(&self) -> Option<&str> {
        self.repository.as_deref()?.strip_prefix("file://")
    }
}

impl ChartMetadata {
    pub fn parse(bytes: &[u8]) -> serde_yaml::Result<Self> {
        serde_yaml::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
    }

    /// Of the chart whose paths among `files` start with `folder`.
    pub fn read(files: &Files, folder: &str) -> Result<Self, ChartError> {
        let parse = |name: &str| Some(Self::parse(files.get(&format!("{folder}{name}"))?));
        let mut metadata = parse("Chart.yaml").ok_or(ChartError::NoMetadata)??;
        // Charts in the first format list their dependencies apart.
        let requirements = parse("requirements.yaml").and_then(Result::ok);
        metadata
            .dependencies
            .extend(requirements.into_iter().flat_map(|listed| listed.dependencies));
        Ok(metadata)
    }
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Vec<Dependency>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}
