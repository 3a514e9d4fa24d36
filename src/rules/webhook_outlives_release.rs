use super::{Check, Draft, Example, Rule, left_after_uninstall};
use crate::fate::Member;
use crate::finding::Severity;

pub const RULE: Rule = Rule {
    name: "webhook-outlives-release",
    level: Severity::Error,
    what: "A webhook configuration or an APIService outlives the release.",
    why: "\
The API server goes on calling a Service that no longer exists. A webhook that fails closed then
blocks what it matches across the cluster, often the reinstall too. A dead APIService breaks
discovery, and with it the deletion of namespaces. It is a note if it is kept on purpose.",
    example: Example::new(
        "
 apiVersion: admissionregistration.k8s.io/v1
 kind: ValidatingWebhookConfiguration
 metadata:
   name: guard
-  annotations: {helm.sh/hook: post-install}
 webhooks:
   - name: guard.shop.example
     clientConfig: {service: {name: guard, namespace: shop}}
",
    ),
    fix: "\
Make it a plain object. If it must come last, keep the hook and add a plain twin of the same name
with no webhooks in it, which `helm uninstall` then deletes.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

fn check<'a>(webhook: Member<'_, 'a>) -> Option<Draft<'a>> {
    let leftover = webhook.is_webhook().then(|| left_after_uninstall::leftover(webhook))??;
    let headline =
        format!("{webhook} stays after `helm uninstall`, and the API server goes on calling it");
    let draft = Draft { headline, group: None, ..leftover };
    Some(match webhook.hook {
        Some(_) => draft.help("make it a plain object, add a plain twin of the same name, or delete it in a pre-delete hook"),
        None => draft,
    })
}
