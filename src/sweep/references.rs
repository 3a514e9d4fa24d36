//! The objects that a workload or a claim refers to.

use crate::effects::tokens;
use crate::manifest::{Object, is_cluster_scoped};
use crate::yaml::Node;

/// A resource's kind, namespace and name.
pub type Key<'a> = (&'static str, Option<&'a str>, &'a str);
/// Stands for any kind that a Pod can only refer to in passing, such as a Service in a URL.
pub const ANY_KIND: &str = "";

/// `namespace` is where the workload is, which a manifest need not state.
pub fn references<'a>(workload: &Object<'a>, namespace: Option<&'a str>) -> Vec<Key<'a>> {
    let claims = workload.node.items_at(&["spec", "volumeClaimTemplates"]).chain([workload.node]);
    let classes = claims.filter_map(|claim| claim.text_at(&["spec", "storageClassName"]));
    let mut keys: Vec<_> = classes.map(|name| (ANY_KIND, None, name)).collect();
    for pod in workload.pods() {
        let home = |kind| namespace.filter(|_| !is_cluster_scoped(kind));
        keys.extend(pod.references().into_iter().map(|it| (it.kind, home(it.kind), it.name)));
        keys.extend(words(pod.spec).map(|word| (ANY_KIND, None, word)));
        // A ConfigMap may also be read through the API, by a name in an argument.
        let arguments = pod.containers().flat_map(|container| container.arguments());
        keys.extend(arguments.flat_map(words).map(|word| ("ConfigMap", namespace, word)));
    }
    keys
}

/// Everything under `node` that could be an object's name.
pub fn words<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    // A role's name can have a colon, a host's first label is a Service, and `${A:-b}` means `b`.
    let spellings = |word: &'a str| {
        [word, word.split('.').next().unwrap_or(word), word.trim_start_matches('-')]
    };
    node.descendants().filter_map(Node::text).flat_map(move |text| {
        let with_colons =
            text.split([' ', '\n', '/', '=', '"', '\'']).filter(|it| it.contains(':'));
        tokens(text).flat_map(move |(_, word)| spellings(word)).chain(with_colons)
    })
}
