mod results;

use super::{Check, Draft, Example, Rule};
use crate::fate::Member;
use crate::fate::timeline::{Absence, HelmCommand, Identity, Phase, Time};
use crate::finding::Severity;
use crate::manifest::{Event, Gitops, Policy};
use crate::yaml::{DocumentSpan, Node};

pub const RULE: Rule = Rule {
    name: "hook-deadlock",
    level: Severity::Warning,
    what: "A workload waits for a hook that starts only once that workload is ready.",
    why: "\
With `--wait`, and always under Flux or Argo CD, the `post-install` hooks start when the release's
workloads are ready. So if a workload waits for such a hook, neither gets any further, and the
install times out. The workload may wait for the hook itself, for an object that the hook makes, or
for a migration that the hook runs.

Under `--gitops=argocd`, the rule also reports a workload that waits for an object in a later sync
wave.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata:
-  name: migrate
-  annotations: {helm.sh/hook: post-install}
+  name: migrate-v2
+  annotations: {jobsweep/ttl: never}
 spec:
   template:
     spec:
       restartPolicy: Never
       containers: [{name: migrate, image: example/shop:1}]
 ---
 apiVersion: apps/v1
 kind: Deployment
 metadata: {name: web}
 spec:
   template:
     spec:
-      initContainers: [{name: gate, image: groundnuty/k8s-wait-for:v2.0, args: [job, migrate]}]
+      initContainers: [{name: gate, image: groundnuty/k8s-wait-for:v2.0, args: [job, migrate-v2]}]
       containers: [{name: web, image: example/shop:1}]
",
    ),
    fix: "\
If the hook is a Job, make it a plain Job, which starts beside the workload. Give it a new name,
because Helm refuses to take over the hook that existing releases have. Put the chart's version in
that name, because a plain Job cannot change. If the hook is any other object, move it to
`pre-install`.",
    checks: &[Check::Objects(check)],
    ..Rule::BASE
};

type StuckWorkload<'r, 'a> = (Member<'r, 'a>, DocumentSpan<'a>, &'static str);

fn check<'a>(late: Member<'_, 'a>) -> Option<Draft<'a>> {
    let is_argo = late.target().gitops == Gitops::ArgoCd;
    let time =
        late.times(HelmCommand::Install).next().filter(|_| late.hook.is_some() || is_argo)?;
    // `hook-deleted-while-used` reports an object that does not even stay.
    if time.phase == Phase::Before || !late.runs_once() && late.is_deleted_by(Policy::Succeeded) {
        return None;
    }
    let by_name = late.provides().find_map(|(object, made)| {
        // A Job may only renew what an earlier hook's image has made.
        let is_early = |event| event == Event::PreInstall;
        if made.is_some() && late.release.opaque_hook_has_permission("create", object, is_early) {
            return None;
        }
        Some((waiters(late, object).find(|(by, ..)| is_stuck_without(*by, object))?, made))
    });
    let ((waiter, span, label), made) =
        by_name.or_else(|| Some((schema_waiter(late, time)?, None)))?;

    let condition = if late.target().is_gitops() { "" } else { "under `--wait`, " };
    let awaited = match made.map(Identity::of_made) {
        Some(made) => format!("{made}, but {late} makes it"),
        None if late.runs_once() => format!("{late}, which starts"),
        None => format!("{late}, which is created"),
    };
    let headline =
        format!("{condition}{waiter} waits for {awaited} at {time} only once {waiter} is ready");
    let draft = Draft::new(headline, span, label);
    let help = match time.phase {
        Phase::Main => {
            "give it a `argocd.argoproj.io/sync-wave` that is no later than the workload's"
        }
        _ if late.is_job() && made.is_none() => {
            "make it a plain Job, and so too any hook that it waits for; give each \
             `jobsweep/ttl: never`, and the chart's version in its name"
        }
        _ if late.runs_once() => {
            "run the hook at `pre-install` in place of `post-install`; what it needs, such as its \
             ServiceAccount, then has to be a `pre-install` hook too"
        }
        _ => "run the hook at `pre-install` in place of `post-install`",
    };
    Some(draft.also(late.policy_span(), "and this waits for the workload").help(help))
}

/// The workloads that get nowhere without `object`, which is `late` or comes from it.
fn waiters<'r, 'a>(
    late: Member<'r, 'a>,
    object: Identity<'r>,
) -> impl Iterator<Item = StuckWorkload<'r, 'a>> {
    let release = late.release;
    let waits =
        late.waits().iter().filter(move |wait| wait.is_certain && object == late.identity());
    let is_polled =
        matches!(object.kind, "ConfigMap" | "Secret" | "Service") && late.hook.is_some();
    let pollers = is_polled.then(|| release.pollers()).into_iter().flatten();
    (waits.map(move |wait| (release.member(wait.by), wait.span, "this waits for it")))
        .chain(
            release.dependents_of(object).map(|(by, span)| (by, span, "no Pod starts without it")),
        )
        .chain(pollers.filter_map(move |poller| {
            let span = results::poll_for(poller, object)?;
            Some((release.member(poller.workload), span, "this waits for it"))
        }))
}

fn is_stuck_without(workload: Member, object: Identity) -> bool {
    let mut moments =
        workload.moments().filter(|moment| moment.time.command == HelmCommand::Install);
    holds_up_the_install(workload)
        && moments.any(|moment| {
            matches!(moment.misses(object), Some(Absence::Later(step)) if moment.time.holds_up(step.time))
        })
}

/// A workload that waits for a schema, where only this Job migrates one.
fn schema_waiter<'r, 'a>(job: Member<'r, 'a>, time: Time<'a>) -> Option<StuckWorkload<'r, 'a>> {
    let release = job.release;
    let migrates = |job: Member| job.dealings().is_some_and(|dealings| dealings.migrates_schema);
    if !migrates(job) {
        return None;
    }
    let is_earlier = |other: Member<'r, 'a>| {
        other.times(HelmCommand::Install).any(|other_time| other_time.holds_up(time))
    };
    let (waiter, container) = release.pollers().iter().find_map(|poller| {
        let (waiter, container) = (release.member(poller.workload), poller.schema_check?);
        (holds_up_the_install(waiter) && is_earlier(waiter)).then_some((waiter, container))
    })?;
    let has_other_way = release.jobs().any(|other| migrates(other) && is_earlier(other));
    let span = container.node.get("name").unwrap_or(container.node).span();
    (!has_other_way).then_some((waiter, span, "this waits for the migration"))
}

/// Helm 3 waits for a plain Job only under one more flag.
fn holds_up_the_install(workload: Member) -> bool {
    workload.is_awaited()
        && workload.hook.is_none()
        && (!workload.is_job() || workload.target().is_gitops())
        && workload.spec("replicas").and_then(Node::integer) != Some(0)
}
