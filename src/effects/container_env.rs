//! The variables and files that the release gives a container.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::effects::shell::UNKNOWN;
use crate::manifest::Index;
use crate::manifest::{Container, Object};
use crate::yaml::{DocumentSpan, Node};

/// A variable's or a file's name and content.
#[derive(Debug, Clone)]
pub struct Text<'a> {
    pub name: Cow<'a, str>,
    pub content: Cow<'a, str>,
    /// The content's place, or for a Secret the reference to it, so that no report shows it.
    pub span: DocumentSpan<'a>,
}

pub struct ContainerEnv<'i, 'a> {
    pub index: &'i Index<'a>,
    pub namespace: Option<&'a str>,
    pub container: Container<'a>,
}

impl<'a> ContainerEnv<'_, 'a> {
    pub fn variables(&self) -> Vec<Text<'a>> {
        let (mut variables, mut growth) = (Vec::new(), 0);
        for source in self.container.node.items_at(&["envFrom"]) {
            let prefix = source.text_at(&["prefix"]).unwrap_or_default();
            for (key, kind) in [("configMapRef", "ConfigMap"), ("secretRef", "Secret")] {
                let entries = source.get(key).map(|reference| self.data(kind, reference, None));
                let prefixed =
                    |text: Text<'a>| Text { name: format!("{prefix}{}", text.name).into(), ..text };
                variables.extend(entries.into_iter().flatten().map(prefixed));
            }
        }
        for variable in self.container.node.items_at(&["env"]) {
            let Some(name) = variable.text_at(&["name"]) else { continue };
            let (content, span) = match variable.get("valueFrom") {
                Some(source) => self.referenced_value(source),
                None => {
                    let value = variable.get("value");
                    let text = value.and_then(Node::text).unwrap_or_default();
                    (expand(text, &variables, &mut growth), value.unwrap_or(variable).span())
                }
            };
            variables.push(Text { name: name.into(), content, span });
        }
        variables
    }

    fn referenced_value(&self, source: Node<'a>) -> (Cow<'a, str>, DocumentSpan<'a>) {
        let stored = [("configMapKeyRef", "ConfigMap"), ("secretKeyRef", "Secret")]
            .iter()
            .find_map(|(key, kind)| {
                let reference = source.get(key)?;
                self.data(kind, reference, Some(reference.text_at(&["key"])?)).pop()
            });
        let is_namespace = source.text_at(&["fieldRef", "fieldPath"]) == Some("metadata.namespace");
        match (stored, self.namespace) {
            (Some(text), _) => (text.content, text.span),
            (None, Some(namespace)) if is_namespace => (namespace.into(), source.span()),
            _ => (UNKNOWN.to_string().into(), source.span()),
        }
    }

    /// The files from the release's ConfigMaps and Secrets, named by their paths.
    pub fn files(&self) -> Vec<Text<'a>> {
        let mut files = Vec::new();
        for mount in self.container.node.items_at(&["volumeMounts"]) {
            let mut volumes = self.container.pod.spec.items_at(&["volumes"]);
            let is_mounted = |volume: &Node| volume.text_at(&["name"]) == mount.text_at(&["name"]);
            let Some(volume) = volumes.find(is_mounted) else { continue };
            let directory = mount.text_at(&["mountPath"]).unwrap_or_default().trim_end_matches('/');
            let only = mount.text_at(&["subPath"]).filter(|path| !path.is_empty());
            for source in volume.items_at(&["projected", "sources"]).chain([volume]) {
                files.extend(self.volume_files(source, only).into_iter().map(|file| {
                    let path = only
                        .map_or_else(|| format!("{directory}/{}", file.name), |_| directory.into());
                    Text { name: path.into(), ..file }
                }));
            }
        }
        files
    }

    fn volume_files(&self, source: Node<'a>, only: Option<&str>) -> Vec<Text<'a>> {
        let kinds = [("configMap", "ConfigMap"), ("secret", "Secret")];
        let found = kinds.iter().find_map(|(key, kind)| Some((source.get(key)?, *kind)));
        let Some((reference, kind)) = found else { return Vec::new() };
        if reference.items_at(&["items"]).next().is_none() {
            return self.data(kind, reference, only);
        }
        let renamed = |item: Node<'a>| {
            let path =
                item.text_at(&["path"]).filter(|path| only.is_none_or(|only| only == *path))?;
            let file = self.data(kind, reference, Some(item.text_at(&["key"])?)).pop()?;
            Some(Text { name: path.into(), ..file })
        };
        reference.items_at(&["items"]).filter_map(renamed).collect()
    }

    /// The entries of the ConfigMap or Secret that `reference` names, or `only` one of them.
    fn data(&self, kind: &str, reference: Node<'a>, only: Option<&str>) -> Vec<Text<'a>> {
        let Some(name) = reference.get("name").or_else(|| reference.get("secretName")) else {
            return Vec::new();
        };
        let holders = self.index.find(kind, name.text().unwrap_or_default(), self.namespace);
        holders.flat_map(|holder| entries(holder, name.span(), only)).collect()
    }
}

fn entries<'a>(
    holder: &Object<'a>,
    reference: DocumentSpan<'a>,
    only: Option<&str>,
) -> Vec<Text<'a>> {
    let is_secret = holder.kind == "Secret";
    let mut texts = Vec::new();
    for field in ["data", "stringData", "binaryData"] {
        let Some(data) = holder.node.get(field) else { continue };
        let is_encoded = field == "binaryData" || is_secret && field == "data";
        let wanted: Vec<_> = match only {
            Some(key) => data.entry(key).into_iter().collect(),
            None => data.entries().into_values().collect(),
        };
        texts.extend(wanted.into_iter().filter_map(|(key, value)| {
            let decoded = |text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
            let content =
                if is_encoded { decoded(value.text()?)?.into() } else { value.text()?.into() };
            let span = if is_secret { reference } else { value.span() };
            Some(Text { name: key.text()?.into(), content, span })
        }));
    }
    texts
}

/// Replaces `$(NAME)` as the kubelet does, leaving names that it does not know.
pub fn expand<'a>(text: &'a str, variables: &[Text], growth: &mut usize) -> Cow<'a, str> {
    // Each variable may repeat the one before it, so their joint growth needs a bound.
    const MAX_GROWTH: usize = 256 * 1024;
    let mut pieces = text.split("$(");
    let first = pieces.next().unwrap_or_default();
    if variables.is_empty() || first.len() == text.len() {
        return text.into();
    }
    let mut expanded = first.to_owned();
    for piece in pieces {
        let known = piece.split_once(')').and_then(|(name, rest)| {
            Some((&variables.iter().rfind(|variable| variable.name == name)?.content, rest))
        });
        match known {
            Some((value, rest)) if *growth + value.len() <= MAX_GROWTH => {
                *growth += value.len();
                expanded.extend([value, rest]);
            }
            _ => expanded.extend(["$(", piece]),
        }
    }
    expanded.into()
}
