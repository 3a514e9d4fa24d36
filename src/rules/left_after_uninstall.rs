use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::finding::Severity;
use crate::manifest::{Event, Policy};

pub const RULE: Rule = Rule {
    name: "left-after-uninstall",
    level: Severity::Warning,
    what: "An object other than a Job outlives the release.",
    why: "\
`helm uninstall` deletes no hook. ServiceAccounts, roles and Secrets that hooks made stay, with the
access they grant. A plain twin of the same name, or a delete hook that removes the object, counts
as cleanup. It is a note for an object that is kept on purpose, for a CustomResourceDefinition, and
for a test hook. Objects with the same cause share one finding.",
    example: Example::new(
        "
 apiVersion: v1
 kind: ServiceAccount
 metadata:
   name: setup
   annotations:
     helm.sh/hook: pre-install
+    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
",
    ),
    fix: "\
If only hooks of the same event need it, add `hook-succeeded`. If the release needs it, make it a
plain object, or delete it in a `post-delete` hook. `jobsweep sweep` finds what is already there.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

fn check<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    if object.is_job() || object.is_webhook() { None } else { leftover(object) }
}

/// A draft for any object that the release leaves behind.
pub(super) fn leftover<'a>(object: Member<'_, 'a>) -> Option<Draft<'a>> {
    // Argo CD deletes its own hooks with the application.
    let is_helms = !object.is_skipped() && !object.hook.is_some_and(|hook| hook.is_argo);
    if !object.on_success().outlives_release()
        || !is_helms
        || object.release.may_delete_unseen(&object, Event::is_uninstall)
    {
        return None;
    }
    let headline = format!("{object} stays after `helm uninstall`");
    let note = |span, cause: &'static str, help: &'static str| {
        Draft::new(headline.clone(), span, cause)
            .help(help)
            .at_most(Severity::Note)
            .grouped_by(cause.into())
    };
    let Some(hook) = object.hook.filter(|_| !object.has_keep_policy()) else {
        let span = object.annotation("helm.sh/resource-policy")?.span();
        return Some(note(
            span,
            "kept on purpose",
            "tell users to delete it once they are done with it",
        ));
    };
    if object.kind == "CustomResourceDefinition" {
        return Some(note(
            object.span(),
            "Helm never deletes a CRD hook",
            "tell users to delete it once no custom resource needs it",
        ));
    }
    let draft = if hook.events().all(|event| event == Event::Test) {
        note(object.policy_span(), "once `helm test` has made it", "")
    } else {
        let events: Vec<_> = hook.events().map(Event::name).collect();
        Draft::new(headline, object.policy_span(), "Helm deletes a hook only if its policy says so")
            .grouped_by(events.join(","))
    };
    Some(draft.help(format!(
        "if only hooks of the same event need it, add `{}`; otherwise make it a plain object, or delete it in a post-delete hook",
        hook.policy_line(Policy::Succeeded)
    )))
}
