use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::fate::timeline::{Cause, HelmCommand, Identity, Life, Step, Time};
use crate::finding::Severity;
use crate::manifest::{Hook, Policy};
use crate::yaml::DocumentSpan;

pub const RULE: Rule = Rule {
    name: "hook-deleted-while-used",
    level: Severity::Warning,
    what: "A hook object is deleted or replaced under a long-lived workload.",
    why: "\
`hook-succeeded` deletes any kind of object as soon as its event is over: a Deployment, or the
Secret that a Deployment reads. An ExternalSecret or a SealedSecret takes its Secret along. The
install succeeds, and the next Pod cannot start.

The default policy, `before-hook-creation`, deletes the object at each run and creates it again.
That empties a claim or a namespace, and takes a database down. For a ServiceAccount, it voids the
tokens of the running Pods.

Argo CD runs install hooks at every sync. Unlike Helm, it also deletes a CustomResourceDefinition
that is a hook, and so every custom resource of that kind.",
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
    checks: &[
        Check::Objects(workload_goes_on_success),
        Check::Objects(object_goes_on_success),
        Check::Objects(secret_goes_with_its_maker),
        Check::Objects(account_is_deleted),
        Check::Objects(store_is_replaced),
        Check::Objects(server_is_replaced),
        Check::Objects(definition_is_deleted),
    ],
    ..Rule::BASE
};

/// A workload that needs the hook, and where it says so.
type User<'r, 'a> = (Member<'r, 'a>, DocumentSpan<'a>);

/// `hook-succeeded` on a Deployment or its like.
fn workload_goes_on_success<'a>(workload: Member<'_, 'a>) -> Option<Draft<'a>> {
    let time = deletion_on_success(workload, workload.identity())?;
    if !workload.is_lasting_workload() || workload.serves_a_later_hook() {
        return None;
    }
    let mut help =
        format!("{}, and {}", drop_hook_succeeded(workload.hook?), at_uninstall(workload));
    if next_run(workload).is_some() {
        help.push_str(
            "; also make it a hook of the install only, since each later run replaces it",
        );
    }
    let headline = format!("{workload} is deleted as soon as its hook has run at {time}");
    Some(Draft::new(headline, workload.policy_span(), "this deletes any kind of object").help(help))
}

/// `hook-succeeded` on something that a workload needs, such as a Secret.
fn object_goes_on_success<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    let time = deletion_on_success(object, object.identity())?;
    // For these it would not be enough to change the policy, so their own checks report them.
    if object.kind == "ServiceAccount" || is_store(object) && next_run(object).is_some() {
        return None;
    }
    let (user, span) = user_after_success(object)?;
    let headline =
        format!("{object} is deleted as soon as its hook has run at {time}, but {user} needs it");
    let help = format!("{}, and {}", drop_hook_succeeded(object.hook?), at_uninstall(object));
    Some(draft(headline, object, span).help(help))
}

/// `hook-succeeded` on an ExternalSecret or its like, whose Secret a workload needs.
fn secret_goes_with_its_maker<'a>(maker: Member<'_, 'a>) -> Option<Draft<'a>> {
    let hook = maker.hook?;
    let secret = Identity::of_made(maker.made().next()?);
    let time = deletion_on_success(maker, secret)?;
    let (user, span) = plain_dependent(maker, secret)?;
    let headline =
        format!("{maker} is deleted at {time}, and with it {secret}, which {user} needs");
    let help =
        format!("{}, and annotate it `helm.sh/resource-policy: keep`", drop_hook_succeeded(hook));
    Some(draft(headline, maker, span).help(help))
}

/// Deleting a ServiceAccount voids the tokens of running Pods, even if it is made again at once.
fn account_is_deleted<'a>(account: Member<'_, 'a>) -> Option<Draft<'a>> {
    if account.kind != "ServiceAccount" {
        return None;
    }
    let (time, (user, span)) = replacement_under_user(account).or_else(|| {
        Some((deletion_on_success(account, account.identity())?, user_after_success(account)?))
    })?;
    let headline = format!("{account} is deleted at {time}, while {user} runs under it");
    let help = format!(
        "give {user} a plain ServiceAccount under a new name, and keep this one for the hooks"
    );
    Some(draft(headline, account, span).help(help))
}

/// A claim or a namespace comes back empty from each run of its hook.
fn store_is_replaced<'a>(store: Member<'_, 'a>) -> Option<Draft<'a>> {
    if !is_store(store) {
        return None;
    }
    let (time, user) = replacement_under_user(store)?;
    Some(draft_on_replacement(store, time, user))
}

/// A database or its like goes down at each run of its hook, while a workload connects to it.
fn server_is_replaced<'a>(server: Member<'_, 'a>) -> Option<Draft<'a>> {
    if !server.is_deleted_by(Policy::BeforeCreation)
        || deletion_on_success(server, server.identity()).is_some()
    {
        return None;
    }
    Some(draft_on_replacement(server, next_run(server)?, server.lasting_client()?))
}

/// Only Argo CD deletes a CRD hook. The custom resources that go with it may be anybody's.
fn definition_is_deleted<'a>(definition: Member<'_, 'a>) -> Option<Draft<'a>> {
    let is_deleted = definition.is_definition()
        && (definition.is_deleted_by(Policy::BeforeCreation)
            || definition.is_deleted_by(Policy::Succeeded));
    next_run(definition).filter(|_| is_deleted)?;
    let headline =
        format!("each sync deletes {definition}, and with it every custom resource of that kind");
    let draft = Draft::new(headline, definition.policy_span(), "Argo CD spares no kind of hook");
    Some(draft.help(
        "make it a plain object; in a chart, move it to `crds/`, which Helm and Argo CD both apply first",
    ))
}

fn is_store(object: Member) -> bool {
    matches!(object.kind, "Namespace" | "PersistentVolumeClaim")
}

/// The first time after the install at which a deploy runs the hook.
fn next_run<'a>(hook: Member<'_, 'a>) -> Option<Time<'a>> {
    [HelmCommand::Upgrade, HelmCommand::Rollback]
        .into_iter()
        .find_map(|command| hook.times(command).next())
}

/// When the hook runs in a deploy that leaves `object` deleted, because of its `hook-succeeded`.
/// None for a Job or a Pod, which is meant to go.
fn deletion_on_success<'a>(hook: Member<'_, 'a>, object: Identity) -> Option<Time<'a>> {
    if !hook.is_deleted_by(Policy::Succeeded) || hook.runs_once() {
        return None;
    }
    let history = Life::up_to(HelmCommand::Rollback, hook.release).history(object);
    let is_by_policy = |step: &&Step| {
        step.by.id == hook.id
            && matches!(step.cause, Cause::Policy(Policy::Succeeded) | Cause::Holder)
    };
    let deploys = history.chunk_by(|step, next| step.time.command == next.time.command);
    let deletion = deploys.filter_map(<[_]>::last).find(is_by_policy)?;
    hook.times(deletion.time.command).last()
}

/// When a later deploy replaces the hook, and a workload that uses it then.
fn replacement_under_user<'r, 'a>(hook: Member<'r, 'a>) -> Option<(Time<'a>, User<'r, 'a>)> {
    let user = if deletion_on_success(hook, hook.identity()).is_some() {
        // Without `hook-succeeded`, the default policy would replace it.
        user_after_success(hook)
    } else if hook.is_deleted_by(Policy::BeforeCreation) {
        hook.lasting_user()
    } else {
        None
    };
    next_run(hook).zip(user)
}

/// Once the object is gone for good, even a plain Job misses it.
fn user_after_success<'r, 'a>(object: Member<'r, 'a>) -> Option<User<'r, 'a>> {
    object.lasting_user().or_else(|| plain_dependent(object, object.identity()))
}

fn plain_dependent<'r, 'a>(hook: Member<'r, 'a>, object: Identity) -> Option<User<'r, 'a>> {
    hook.release.dependents_of(object).find(|(user, _)| user.hook.is_none())
}

fn draft<'a>(headline: String, hook: Member<'_, 'a>, usage: DocumentSpan<'a>) -> Draft<'a> {
    Draft::new(headline, hook.policy_span(), "the hook's policy deletes it")
        .also(usage, "this still needs it")
}

fn draft_on_replacement<'a>(
    hook: Member<'_, 'a>,
    time: Time,
    (user, span): User<'_, 'a>,
) -> Draft<'a> {
    let draft = draft(format!("at {time}, its hook deletes {hook} under {user}"), hook, span);
    if time.is_argo() {
        return draft
            .help("make it a plain object, with an earlier `argocd.argoproj.io/sync-wave`");
    }
    draft.help(format!(
        "make it a hook of `pre-install` only, with no delete policy, so that upgrades leave it \
         alone, and {}",
        at_uninstall(hook)
    ))
}

fn drop_hook_succeeded(hook: Hook) -> String {
    format!("take `{}` out of its policy", hook.policy_vocabulary().spell(Policy::Succeeded))
}

/// Without a delete policy, the hook would outlive the release.
fn at_uninstall(hook: Member) -> &'static str {
    if hook.may_hold_lasting_data() {
        "annotate it `helm.sh/resource-policy: keep`"
    } else {
        "delete it in a post-delete hook"
    }
}
