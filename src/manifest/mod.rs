//! Typed views of the Kubernetes objects in a stream.

mod data;
mod gitops;
mod hook;
mod index;
mod job_spec;
mod kinds;
mod pod;
mod rbac;
mod references;
mod selector;
mod services;
mod source_template;
mod status;
mod stream;
mod ttl;
pub mod version;

pub use gitops::Gitops;
pub use hook::{
    ARGO_HOOK, ARGO_POLICY, ARGO_WAVE, Event, EventSet, HELM_HOOK, HELM_POLICY,
    HELM_POLICY_IN_ARGO, HELM_WEIGHT, Hook, Policy, Vocabulary,
};
pub use index::{Id, Index, JOB_NAME_LABELS, Placed, equal_range, within};
pub use job_spec::ImmutableSpec;
pub use kinds::{
    built_in_kind, group_of, install_rank, is_cluster_scoped, may_hold_data, resource_of,
    uninstall_rank,
};
pub use pod::{Container, Image, Pod};
pub use rbac::{Access, Binding, Permission, Rights};
pub use references::Reference;
pub use selector::Selector;
pub use services::{ServiceGroup, Services};
pub use source_template::{SourceTemplate, is_from_helm4};
pub use status::Progress;
pub use stream::Stream;
pub use ttl::{TTL_KEY, Ttl, TtlProblem};

use crate::parallel;
use crate::text::source::{ByteRange, Fault};
use crate::yaml::{Document, DocumentSpan, Node};
use pod::PodTemplate;

/// Documents or objects that one thread reads at a time.
const BATCH: usize = 256;

#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub node: Node<'a>,
    pub api_version: &'a str,
    pub kind: &'a str,
    /// `metadata.name`, or else `metadata.generateName`.
    pub name: &'a str,
    /// None stands for the release's namespace, which a manifest does not reveal.
    pub namespace: Option<&'a str>,
    pub hook: Option<Hook>,
    pub stated_ttl: Ttl,
    /// It has a `generateName` only, so the API server names it anew each time.
    pub has_generated_name: bool,
    annotations: Option<Node<'a>>,
    pod_template: PodTemplate<'a>,
}

/// Every object of a stream, lists unpacked.
pub fn objects<'a>(
    documents: &'a [Document<'a>],
    gitops: Gitops,
) -> Result<Vec<Object<'a>>, Fault> {
    let of_batch = |batch: &&'a [Document<'a>]| {
        let mut objects = Vec::with_capacity(batch.len());
        for root in batch.iter().flat_map(Document::roots).filter(|root| !root.is_null()) {
            if !root.is_mapping() {
                let cause = "this document is not a mapping, so it is no Kubernetes object";
                return Err(root.fault(cause));
            }
            collect(root, None, gitops, &mut objects)?;
        }
        Ok(objects)
    };
    let mut objects = Vec::with_capacity(documents.len());
    for batch in parallel::map(&Vec::from_iter(documents.chunks(BATCH)), of_batch) {
        objects.extend(batch?);
    }
    Ok(objects)
}

fn collect<'a>(
    node: Node<'a>,
    list: Option<&Object<'a>>,
    gitops: Gitops,
    objects: &mut Vec<Object<'a>>,
) -> Result<(), Fault> {
    let Some(object) = Object::read(node, list, gitops)? else { return Ok(()) };
    match node.entry("items").filter(|_| object.kind.ends_with("List")) {
        Some((_, items)) => {
            items.items().try_for_each(|item| collect(item, Some(&object), gitops, objects))
        }
        None => {
            objects.push(object);
            Ok(())
        }
    }
}

/// The label of every cleanup object that render adds, and the start of its name.
pub const CLEANUP_NAME: &str = "jobsweep-cleanup";
/// A Job's name becomes a label on its Pods, and a label holds no more than this.
pub const MAX_JOB_NAME: usize = 63;

/// Whether the API server would take it as the name of a Job or a namespace.
pub fn is_valid_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-.".contains(c))
}

/// Two namespaces that may be one, given that None is unknown.
pub fn may_share_namespace(one: Option<&str>, other: Option<&str>) -> bool {
    one.is_none() || other.is_none() || one == other
}

impl<'a> Object<'a> {
    /// None for a mapping that is no object, such as the `Pulled:` lines that Helm prints.
    fn read(node: Node<'a>, list: Option<&Self>, gitops: Gitops) -> Result<Option<Self>, Fault> {
        // The API leaves the type off the items of a JobList.
        let typed_list = list.filter(|list| list.kind != "List");
        let kind = node.text_at(&["kind"]).or_else(|| typed_list?.kind.strip_suffix("List"));
        let api_version = node.text_at(&["apiVersion"]).or(typed_list.map(|list| list.api_version));
        let metadata = node.get("metadata");
        let (Some(kind), Some(api_version)) = (kind, api_version) else {
            let lacks_only_kind = api_version.and(metadata).is_some();
            return if lacks_only_kind {
                Err(node.fault("this object has no `kind`"))
            } else {
                Ok(None)
            };
        };
        let field = |name| metadata?.get(name);
        let name = field("name").or_else(|| field("generateName"));
        if let Some(name) = name.filter(|name| name.text().is_none()) {
            return Err(name.fault(format!("the name of this {kind} is not a string")));
        }
        let namespace = field("namespace").and_then(Node::text);
        let annotations = field("annotations");
        let mut object = Self {
            node,
            api_version,
            kind,
            name: name.and_then(Node::text).unwrap_or_default(),
            namespace: namespace.filter(|name| !name.is_empty() && !is_cluster_scoped(kind)),
            // Helm reads a list's annotations. Its items' count too, for `kubectl get` output.
            hook: list.and_then(|list| list.hook).or_else(|| Hook::read(annotations?, gitops)),
            stated_ttl: Ttl::Absent,
            has_generated_name: name.is_some() && field("name").is_none(),
            annotations,
            pod_template: PodTemplate::of(node, api_version, kind),
        };
        if object.is_job() {
            match node.get("spec") {
                Some(spec) if spec.is_mapping() => object.stated_ttl = Ttl::of(&object),
                Some(spec) => {
                    return Err(spec.fault(format!("the `spec` of {object} is not a mapping")));
                }
                None => return Err(node.fault(format!("{object} has no `spec`"))),
            }
        }
        Ok(Some(object))
    }

    pub fn group(&self) -> &'a str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether it is a cleanup Job that render adds, or one of that Job's rights.
    pub fn is_added_cleanup(&self) -> bool {
        self.label("app.kubernetes.io/name") == Some(CLEANUP_NAME)
            && self.name.starts_with(CLEANUP_NAME)
    }

    pub fn is_job(&self) -> bool {
        self.kind == "Job" && self.api_version == "batch/v1"
    }

    pub fn is_definition(&self) -> bool {
        self.kind == "CustomResourceDefinition"
    }

    pub fn is_webhook(&self) -> bool {
        self.kind.ends_with("ingWebhookConfiguration") || self.kind == "APIService"
    }

    /// The Services that a webhook configuration or an APIService calls.
    pub fn called_services(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let webhooks = self.node.items_at(&["webhooks"]);
        let services = webhooks.filter_map(|webhook| webhook.at(&["clientConfig", "service"]));
        services.chain(self.node.at(&["spec", "service"]).filter(|_| self.kind == "APIService"))
    }

    /// Whether both describe one object in the cluster.
    pub fn is_same(&self, other: &Object) -> bool {
        (self.kind, self.name, self.group()) == (other.kind, other.name, other.group())
            && may_share_namespace(self.namespace, other.namespace)
    }

    pub fn annotation(&self, name: &str) -> Option<Node<'a>> {
        self.annotations?.entry(name).map(|(_, value)| value)
    }

    pub fn annotation_text(&self, name: &str) -> Option<&'a str> {
        self.annotation(name)?.text()
    }

    /// The template that made it, such as `shop/charts/db/templates/job.yaml`.
    pub fn template(&self) -> Option<&'a str> {
        Some(SourceTemplate::of(self.node.document)?.template)
    }

    pub fn label(&self, name: &str) -> Option<&'a str> {
        self.node.text_at(&["metadata", "labels", name])
    }

    /// The name and namespace of the release that Helm has stamped on it. Helm stamps no hook.
    pub fn owning_release(&self) -> Option<(&'a str, Option<&'a str>)> {
        Some((
            self.annotation_text("meta.helm.sh/release-name")?,
            self.annotation_text("meta.helm.sh/release-namespace"),
        ))
    }

    /// The release that the chart's labels name.
    pub fn instance(&self) -> Option<&'a str> {
        let legacy = || self.label("release").filter(|_| self.label("heritage").is_some());
        self.label("app.kubernetes.io/instance").or_else(legacy)
    }

    /// Where its name spells one of these versions, or one that its labels state.
    pub fn version_in_name(&self, known: &[String]) -> Option<ByteRange> {
        let chart = self.label("helm.sh/chart").or_else(|| self.label("chart"));
        let of_chart = chart.and_then(|label| {
            label
                .split_once('.')
                .map(|(start, _)| &label[start.rfind('-').map_or(0, |at| at + 1)..])
        });
        let versions = known
            .iter()
            .map(String::as_str)
            .chain(of_chart)
            .chain(self.label("app.kubernetes.io/version"));
        let versions = versions
            .map(|version| version.trim_start_matches('v').replace(['+', '_'], "-"))
            .filter(|version| version.contains('.'));
        let mut spellings = versions
            .flat_map(|version| [version.replace('.', "-"), version.replace('.', ""), version])
            .filter(|spelling| spelling.len() > 2);
        spellings.find_map(|spelling| {
            self.name.rfind(&spelling).map(|start| start..start + spelling.len())
        })
    }

    pub fn spec(&self, name: &str) -> Option<Node<'a>> {
        self.node.at(&["spec", name])
    }

    pub fn has_owner(&self) -> bool {
        self.node.items_at(&["metadata", "ownerReferences"]).next().is_some()
    }

    pub fn has_keep_policy(&self) -> bool {
        let policy = self.annotation_text("helm.sh/resource-policy");
        policy.is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
    }

    /// Where a finding points when no field is to blame.
    pub fn span(&self) -> DocumentSpan<'a> {
        self.node.get("kind").unwrap_or(self.node).span()
    }
}

impl std::fmt::Display for Object<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} `{}`", self.kind, self.name)
    }
}
