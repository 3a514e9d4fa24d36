use super::{Check, Draft, Example, Rule};
use crate::effects::tokens;
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::{Event, Policy};

pub const RULE: Rule = Rule {
    name: "hook-deleted-while-used",
    level: Severity::Warning,
    what: "A hook object is deleted or replaced under a long-lived workload.",
    why: "\
`hook-succeeded` deletes any kind of object as soon as its event is over: a Deployment, or the
Secret that a Deployment reads. The install succeeds, and the next Pod cannot start. The default
policy deletes and creates the object at each run, which empties a claim or a namespace, and voids the
tokens of a ServiceAccount's running Pods.",
    example: Example::new(
        "
 apiVersion: v1
 kind: Secret
 metadata:
   name: key
   annotations:
     helm.sh/hook: pre-install
-    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   template:
     spec:
       containers: [{name: web, image: example/shop:1, envFrom: [{secretRef: {name: key}}]}]
",
    ),
    fix: "\
Take `hook-succeeded` out of the policy. Make a claim, a namespace or an account a hook of
`pre-install` only. Best of all, give the workload a plain object and the hook a separate one.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

fn check<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    let hook =
        object.hook.filter(|_| !object.runs_once() && object.kind != "CustomResourceDefinition")?;
    let mut events = hook.events().filter(|event| !event.is_uninstall() && *event != Event::Test);
    // A plain twin takes its place, as long as that is applied afterwards.
    let has_twin = || object.release.copies_of(&object).any(|twin| twin.hook.is_none());
    let goes =
        hook.has(Policy::Succeeded) && events.any(|event| event.follows_apply() || !has_twin());
    let is_run_again = hook
        .events()
        .any(|event| matches!(event.closing(), Event::PostUpgrade | Event::PostRollback));
    let is_lost_when_replaced =
        matches!(object.kind, "Namespace" | "PersistentVolumeClaim" | "ServiceAccount");
    // Without `hook-succeeded`, the default policy would do the replacing.
    let is_replaced =
        is_lost_when_replaced && is_run_again && (goes || hook.has(Policy::BeforeCreation));
    let succeeded = hook.policy_vocabulary().spell(Policy::Succeeded);
    // Without a policy it would outlive the release.
    let at_uninstall = || match object.may_hold_lasting_data() {
        true => "annotate it `helm.sh/resource-policy: keep`",
        false => "delete it in a post-delete hook",
    };
    if goes && object.is_lasting_workload() && !serves_a_later_hook(object) {
        let headline = format!("{object} is deleted as soon as its hook has run");
        let draft = Draft::new(headline, object.policy_span(), "this deletes any kind of object");
        let more = if is_run_again {
            ", and make it a hook of the install only, since each later run replaces it"
        } else {
            ""
        };
        let help = format!("take `{succeeded}` out of its policy, {}{more}", at_uninstall());
        return Some(draft.help(help));
    }
    let plain_job = || object.dependents().find(|(user, _)| goes && user.hook.is_none());
    let (user, span) =
        (goes || is_replaced).then(|| object.lasting_user().or_else(plain_job))??;
    let (headline, help) = match (goes, object.kind) {
        (_, "ServiceAccount") => (
            format!("{object} is deleted while {user} runs under it"),
            format!(
                "give {user} a plain ServiceAccount under a new name, and keep this one for the hooks"
            ),
        ),
        (true, _) if !is_replaced => (
            format!("{object} is deleted as soon as its hook has run, but {user} needs it"),
            format!("take `{succeeded}` out of its policy, and {}", at_uninstall()),
        ),
        _ => (
            format!("each run of its hook deletes {object} under {user}"),
            match hook.is_run_by_argo {
                true => {
                    "make it a plain object, with an earlier `argocd.argoproj.io/sync-wave`".into()
                }
                false => format!(
                    "make it a hook of `pre-install` only, with no delete policy, so that upgrades leave it alone, and {}",
                    at_uninstall()
                ),
            },
        ),
    };
    let draft = Draft::new(headline, object.policy_span(), "the hook's policy deletes it");
    Some(draft.also(span, "this still needs it").help(help))
}

/// Such as a DaemonSet that pulls images, which is meant to go once a Job has waited for it.
fn serves_a_later_hook(workload: Member) -> bool {
    let services =
        workload.release.members().filter(|it| it.kind == "Service" && it.selects(&workload));
    let names: Vec<_> = services.map(|service| service.name).chain([workload.name]).collect();
    let is_later = |hook: &Member| {
        hook.runs_once()
            && hook.events().any(|it| workload.runs_on(it))
            && hook.hook_order() > workload.hook_order()
    };
    let containers = workload.release.members().filter(is_later).flat_map(|hook| hook.containers());
    let texts =
        containers.flat_map(|container| container.node.descendants()).filter_map(|it| it.text());
    texts.flat_map(tokens).any(|(_, word)| names.contains(&word))
}
