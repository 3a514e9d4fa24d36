//! The objects that a workload or a claim refers to.

use crate::effects::tokens;
use crate::manifest::Object;
use crate::yaml::Node;

/// A resource's kind, namespace and name.
pub type Key<'a> = (&'a str, Option<&'a str>, &'a str);
/// Stands for any kind that a Pod can only refer to in passing, such as a Service in a URL.
pub const ANY_KIND: &str = "";

pub fn references<'a>(workload: &Object<'a>) -> Vec<Key<'a>> {
    let claims = workload.node.items_at(&["spec", "volumeClaimTemplates"]).chain([workload.node]);
    let classes = claims.filter_map(|claim| claim.text_at(&["spec", "storageClassName"]));
    let mut keys: Vec<_> = classes.map(|name| (ANY_KIND, None, name)).collect();
    for pod in workload.pods() {
        keys.push(("ServiceAccount", workload.namespace, pod.service_account_name()));
        for node in pod.spec.descendants() {
            let maps = ["configMap", "configMapRef", "configMapKeyRef"]
                .into_iter()
                .filter_map(|key| node.text_at(&[key, "name"]));
            keys.extend(maps.map(|name| ("ConfigMap", workload.namespace, name)));
            // The first label of a host name is a Service's name.
            let words = node
                .text()
                .into_iter()
                .flat_map(tokens)
                .flat_map(|(_, word)| [word, word.split('.').next().unwrap_or(word)]);
            keys.extend(words.map(|word| (ANY_KIND, None, word)));
        }
        // A ConfigMap may also be read through the API, by a name in an argument.
        let arguments =
            pod.containers().flat_map(|container| container.arguments()).filter_map(Node::text);
        keys.extend(
            arguments.flat_map(tokens).map(|(_, word)| ("ConfigMap", workload.namespace, word)),
        );
    }
    keys
}
