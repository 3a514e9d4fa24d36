//! Calls of kubectl that the API server refuses at the moment when the Job makes them.

use super::objects::explanation;
use crate::effects::dealings::{ApiCall, Deleting};
use crate::fate::Member;
use crate::fate::timeline::{HelmCommand, Moment};
use crate::finding::Severity;
use crate::manifest::{
    Access, Permission, Rights, built_in_kind, group_of, is_cluster_scoped, is_valid_name,
};
use crate::rules::Draft;
use crate::text::wording;

/// Objects of these kinds take a while to go.
const SLOW_TO_GO: &[&str] =
    &["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Pod"];

pub fn lack<'a>(moment: Moment<'_, 'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let calls = &job.dealings()?.calls;
    // Any account may have rights from outside the release, but the default one seldom does.
    let is_guess = job.account() == "default" && !job.has_bindings();
    let is_known = match job.account() {
        "default" => !is_guess || time.command == HelmCommand::Uninstall,
        name => job.release.find("ServiceAccount", name, job.namespace).next().is_some(),
    };
    let mut weighty =
        calls.iter().filter(|call| call.needs_its_right || call.deleting.is_some()).peekable();
    weighty.peek()?;
    let rights = is_known.then(|| moment.rights())?;
    let draft = weighty.find_map(|call| refusal(moment, call, &rights))?;
    Some(if is_guess { draft.at_most(Severity::Note) } else { draft })
}

fn refusal<'a>(
    moment: Moment<'_, 'a>,
    call: &ApiCall<'a>,
    all_rights: &Rights<'a>,
) -> Option<Draft<'a>> {
    let (Moment { workload: job, time, .. }, resource) = (moment, &*call.resource);
    // Only the cluster knows what a custom resource's short name stands for.
    let kind = built_in_kind(resource)?;
    let namespace = call.namespace.as_deref().filter(|_| !is_cluster_scoped(kind));
    // Clusters commonly let every account read this namespace.
    if namespace == Some("kube-public")
        && call.verbs.iter().all(|verb| matches!(*verb, "get" | "list"))
    {
        return None;
    }
    let (group, name) = (group_of(kind), call.name.as_deref());
    let denies = |rights: &Rights, verb| {
        rights.permit(Access { verb, group, resource, name, namespace }) == Permission::Denied
    };
    // A Role can give rights on its own Namespace.
    let is_cluster_wide = is_cluster_scoped(kind) && kind != "Namespace";
    let cluster_rights = is_cluster_wide.then(|| moment.cluster_rights());
    let rights = cluster_rights.as_ref().unwrap_or(all_rights);
    let refused: Vec<_> = call.verbs.iter().copied().filter(|verb| denies(rights, verb)).collect();
    let Some(&verb) = refused.first() else {
        // kubectl gives up waiting if it may not `get`, and is done if that finds nothing.
        let hangs =
            takes_a_while(job, call, kind) && !denies(rights, "get") && denies(rights, "list");
        let headline =
            format!("at {time}, {job} waits for {resource} to go, without the right to look");
        let draft =
            Draft::new(headline, call.span, "this hangs on an object that does not go at once");
        let help =
            format!("pass `--wait=false`, or {}", grant(job, call, kind, &["list", "watch"]));
        return hangs.then(|| draft.help(help));
    };
    let action = if call.deleting.is_some() { "delete" } else { refused.last()? };
    let headline = format!("at {time}, {job} has no right to {action} {resource}");
    let label = if denies(all_rights, verb) {
        "the API server refuses this"
    } else {
        "a RoleBinding gives no right on a cluster-wide kind"
    };
    let draft = Draft::new(headline, call.span, label).help(grant(job, call, kind, &refused));
    Some(match moment.missing_grant() {
        Some(absence) => draft.also(absence.culprit().span(), explanation(absence)),
        None => draft,
    })
}

fn takes_a_while(job: Member, call: &ApiCall, kind: &str) -> bool {
    let is_held = |object: Member| {
        object.node.items_at(&["metadata", "finalizers"]).next().is_some()
            || object.node.text_at(&["spec", "type"]) == Some("LoadBalancer")
    };
    let named = |name| job.release.find(kind, name, call.namespace.as_deref()).any(is_held);
    match call.deleting {
        Some(Deleting::AwaitsDependents) => true,
        Some(Deleting::AwaitsObject) => {
            SLOW_TO_GO.contains(&kind) || call.name.as_deref().is_some_and(named)
        }
        Some(Deleting::ReturnsAtOnce) | None => false,
    }
}

fn grant(job: Member, call: &ApiCall, kind: &str, verbs: &[&str]) -> String {
    // RBAC cannot hold `create` to a name.
    let only = match call.name.as_deref().map(|name| job.release.printable(name)) {
        Some(name) if is_valid_name(name) && verbs != ["create"] => {
            format!(" with `resourceNames: [{name}]`")
        }
        _ => String::new(),
    };
    // Every Pod of the namespace may run under the default account.
    let account = match job.account() {
        "default" => "an account of the Job's own".into(),
        name => format!("ServiceAccount `{name}`"),
    };
    let means = if is_cluster_scoped(kind) {
        "a ClusterRole and a ClusterRoleBinding"
    } else {
        "a Role and a binding"
    };
    let (verbs, resource) = (wording::names(verbs.iter().copied()), &call.resource);
    format!(
        "grant {verbs} on `{resource}`{only} to {account}, by {means} that exist when the Job runs"
    )
}
