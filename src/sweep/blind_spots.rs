//! The listings without which an object of each kind cannot be judged.

use super::ownership::Standing;
use super::resource::WORKLOADS;
use super::{Stay, View};
use crate::manifest::Object;

pub fn check(view: &View, object: &Object, standing: Standing) -> Result<(), Stay> {
    let of_kind: &[&str] = match object.kind {
        _ if object.is_webhook() => &["services"],
        // A waiter's script may be in one.
        "Job" | "Pod" => &["configmaps"],
        "ConfigMap" => &[],
        "ServiceAccount" => &["secrets"],
        "Role" => &["rolebindings"],
        "ClusterRole" => &["clusterrolebindings", "rolebindings"],
        "RoleBinding" | "ClusterRoleBinding" => &["serviceaccounts"],
        _ => &["persistentvolumeclaims", "services"],
    };
    let of_life: &[&str] = if standing == Standing::Gone && object.progress().is_none() {
        &["configmaps", "services"]
    } else {
        &[]
    };
    let mut needed = WORKLOADS.iter().chain(of_kind).chain(of_life);
    if let Some(refused) = needed.find(|it| view.refused.contains(**it)) {
        return Err(Stay::Unjudged(format!("{refused} could not be listed, and one may need it")));
    }
    if object.namespace.is_none() && !view.covers_all_namespaces {
        let reason = "other namespaces could not be listed, and something there may use it";
        return Err(Stay::Unjudged(reason.into()));
    }
    Ok(())
}
