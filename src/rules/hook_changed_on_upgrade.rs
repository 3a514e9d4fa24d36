use super::{Check, Draft, Example, Rule};
use crate::fate::timeline::{Absence, HelmCommand};
use crate::fate::{Fate, Member, Release};
use crate::finding::Severity;
use crate::manifest::{Event, Gitops, Policy};

pub const RULE: Rule = Rule {
    name: "hook-changed-on-upgrade",
    level: Severity::Warning,
    what: "With `--previous`, an object goes from plain to hook or back, or an install-only hook is new or has changed.",
    why: "\
If a plain object becomes a hook, Helm takes it for removed from the chart, and deletes it. If a
hook becomes a plain object, Helm finds an object that it does not own, and fails the upgrade with
\"invalid ownership metadata\". For a Job that becomes a hook, this is a note.

An upgrade also skips the hooks that are only for `pre-install` or `post-install`. If you add such a
hook, existing releases never get it, so a workload that needs it cannot start. If you change the
data of one, existing releases keep the old data.",
    example: Example {
        flags: "--previous old.yaml",
        previous: Some(
            "
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
",
        ),
        diff: "
 apiVersion: v1
 kind: ConfigMap
 metadata:
   name: settings
   annotations:
     helm.sh/hook: pre-install,pre-upgrade
+    helm.sh/resource-policy: keep
",
    },
    fix: "\
From plain to hook, the object in the cluster must carry `helm.sh/resource-policy: keep` at the
moment when Helm would delete it. From hook to plain, upgrade once with `--take-ownership`, or first
give the object the label `app.kubernetes.io/managed-by=Helm` and the annotations
`meta.helm.sh/release-name` and `meta.helm.sh/release-namespace`.",
    checks: &[
        Check::Upgraded(check),
        Check::Upgraded(is_never_created),
        Check::Upgraded(keeps_old_data),
    ],
    ..Rule::BASE
};

fn check<'a>(object: Member<'_, 'a>, previous: &Release<'a>) -> Option<Draft<'a>> {
    let is_hook = object.hook.is_some();
    let old = previous.copies_of(&object).next()?;
    let has_changed = previous.copies_of(&object).all(|old| old.hook.is_some() != is_hook)
        && object.release.copies_of(&object).all(|twin| twin.hook.is_some() == is_hook);
    // Argo CD keeps no record of its own that could disagree.
    if !has_changed || object.target().gitops == Gitops::ArgoCd {
        return None;
    }
    if is_hook { becomes_hook(object, old) } else { becomes_plain(object, old) }
}

fn is_never_created<'a>(hook: Member<'_, 'a>, previous: &Release<'a>) -> Option<Draft<'a>> {
    hook.hook.and(hook.times(HelmCommand::Install).next())?;
    let (object, user, span) = hook.provides().find_map(|(object, made)| {
        let waits = hook.waits().iter().filter(|wait| wait.is_certain && made.is_none());
        let waiters = waits.map(|wait| (hook.release.member(wait.by), wait.span));
        let (user, span) =
            hook.release.dependents_of(object).chain(waiters).find(|(user, _)| {
                let mut absences = user.moments_after(previous).map(|moment| moment.misses(object));
                absences.any(|absence| matches!(absence, Some(Absence::OtherEvent(_))))
            })?;
        Some((object, user, span))
    })?;
    let headline =
        format!("the upgrade of an existing release never creates {object}, which {user} needs");
    let draft =
        Draft::new(headline, hook.policy_span(), "this is new, and runs at an install only");
    Some(draft.also(span, "this needs it at the upgrade").help(match hook.kind {
        "Secret" => "add `pre-upgrade` to its events, and keep its content from one run to the next with `lookup`",
        _ if hook.runs_once() => "add `pre-upgrade` to its events, and let it leave alone what it has made before",
        // Each run of a hook would replace it.
        "PersistentVolumeClaim" | "ServiceAccount" => "make it a plain object, before any release has it as a hook",
        _ => "add `pre-upgrade` to its events",
    }))
}

fn keeps_old_data<'a>(hook: Member<'_, 'a>, previous: &Release<'a>) -> Option<Draft<'a>> {
    let is_written_once = matches!(hook.kind, "ConfigMap" | "Secret")
        && hook.times(HelmCommand::Install).next().is_some()
        && hook
            .release
            .copies_of(&hook)
            .all(|copy| copy.times(HelmCommand::Upgrade).next().is_none());
    if !is_written_once || hook.serves_only_its_event() {
        return None;
    }
    let old =
        previous.copies_of(&hook).find(|old| old.hook.is_some() && old.on_success().lingers())?;
    // Two renders of a made-up password differ, and then only a new key is a change.
    let is_chart_unknown = hook.target().operation.is_none();
    let may_be_random = hook.facts().is_generated || hook.kind == "Secret" && is_chart_unknown;
    let changed_key = ["data", "stringData", "binaryData"].into_iter().find_map(|field| {
        let mut entries = hook.node.get(field)?.entries().into_iter();
        entries.find_map(|(name, (key, value))| {
            let differs = old.node.at(&[field, name]).is_some_and(|was| was.text() != value.text());
            (!old.has_key(name) || differs && !may_be_random).then_some(key)
        })
    })?;
    let headline =
        format!("the upgrade of an existing release never applies the new data of {hook}");
    let draft = Draft::new(headline, changed_key.span(), "this has changed");
    let draft = draft.also(hook.policy_span(), "this runs at an install only");
    Some(draft.help(if may_be_random {
        "add `pre-upgrade` to its events, and keep what is random in it with `lookup`"
    } else {
        "add `pre-upgrade` to its events, which replaces it and any edit that was made in the cluster"
    }))
}

fn becomes_hook<'a>(hook: Member<'_, 'a>, old: Member) -> Option<Draft<'a>> {
    let is_storage =
        matches!(hook.kind, "Namespace" | "PersistentVolume" | "PersistentVolumeClaim");
    // Helm reads the annotation from the object in the cluster, which a pre-upgrade hook has replaced.
    let (is_kept, help) = if !hook.runs_on(Event::PreUpgrade) {
        (
            old.has_keep_policy(),
            "first release a version in which the plain object is annotated `helm.sh/resource-policy: keep`",
        )
    } else if is_storage && hook.hook.is_some_and(|own| own.has(Policy::BeforeCreation)) {
        (false, "keep it a plain object: a pre-upgrade hook replaces it, and its data is lost")
    } else {
        (hook.has_keep_policy(), "annotate the hook `helm.sh/resource-policy: keep`")
    };
    let headline = format!("{hook} becomes a hook, so the upgrade deletes it");
    let draft =
        Draft::new(headline, hook.policy_span(), "the previous release has it as a plain object");
    let draft = if hook.runs_once() {
        draft.help("give the hook a new name").at_most(Severity::Note)
    } else {
        draft.help(help)
    };
    (!is_kept).then_some(draft)
}

fn becomes_plain<'a>(object: Member<'_, 'a>, old: Member) -> Option<Draft<'a>> {
    let has_run = old.events().any(|event| !event.is_uninstall());
    let is_owned = old.annotation("meta.helm.sh/release-name").is_some()
        && old.label("app.kubernetes.io/managed-by") == Some("Helm");
    if !has_run || is_owned || !(old.on_success().lingers() || old.on_success() == Fate::Ttl) {
        return None;
    }
    let headline = format!(
        "{object} is no longer a hook, so the upgrade fails with \"invalid ownership metadata\""
    );
    let draft =
        Draft::new(headline, object.span(), "the previous release has left its hook of this name");
    Some(draft.help(if object.runs_once() {
        "give it a new name, or delete the old hook before upgrading; either runs it again"
    } else {
        "upgrade once with `--take-ownership`, which Helm has from 3.17"
    }))
}
