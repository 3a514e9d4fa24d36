use super::{Check, Draft, Example, Rule, add_ttl};
use crate::fate::{Fate, Keep, Member};
use crate::finding::{Change, Severity};
use crate::manifest::{Gitops, TTL_KEY, Ttl};

pub const RULE: Rule = Rule {
    name: "job-never-cleaned",
    level: Severity::Error,
    what: "Nothing deletes a Job soon after it succeeds.",
    why: "\
Kubernetes keeps a finished Job and its Pods until something deletes them. A plain Job stays until
`helm uninstall`, and fails any upgrade that changes its Pod template. A hook stays even after
that, unless its delete policy says otherwise: the default, `before-hook-creation`, only replaces
it at its next run.

It is only a warning in three cases: a test hook, which no deploy creates; a plain Job that is named
by revision, which the next upgrade replaces; and a Job that has a reason to stay, such as a log that
users are told to read. If your settings state a level for this rule, those get that level too.",
    example: Example::new(
        "
 apiVersion: batch/v1
 kind: Job
 metadata: {name: seed}
 spec:
+  ttlSecondsAfterFinished: 3600
   template:
     spec:
       restartPolicy: Never
       containers: [{name: seed, image: example/shop:1}]
",
    ),
    fix: "\
Give a hook `hook-succeeded` in its delete policy, which deletes the Job and its log as soon as it
succeeds. To keep the log for a while, give the hook a TTL instead. Both edits are safe.

A TTL on a plain Job is an unsafe edit. Once the Job is deleted, the next upgrade runs it again, and
Argo CD runs it in a loop. If it must not run again, annotate it `jobsweep/ttl: never`. Before
Kubernetes 1.23 a plain Job needs a cleanup hook instead of a TTL, which
`jobsweep fix --cleanup-hook CHART` writes.",
    checks: &[Check::Jobs(check)],
    has_fix: true,
    reports_lingering: true,
    ..Rule::BASE
};

const RUNS_AGAIN: &str = "; once deleted, a plain Job runs again at the next upgrade";

pub(super) fn lingers(job: Member) -> bool {
    // The API server refuses a Job whose TTL has a bad value, so that one never lingers.
    let is_refused = job.ttl() == Ttl::Invalid && job.spec(TTL_KEY).is_some();
    job.on_success().lingers() && !is_refused
}

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    // The user wants those to stay, or another rule says why they have to.
    let is_explained = job.is_kept_on_purpose()
        || matches!(
            job.reason_to_keep(),
            Some(Keep::Owner | Keep::Waiter(_) | Keep::UnsafeToRerun)
        );
    if is_explained || !lingers(job) {
        return None;
    }
    if let Some(cleanup) = job.probable_cleanup() {
        let headline = format!(
            "{job} may stay after it finishes: {cleanup} is a probable cleanup, but cannot be followed"
        );
        let draft = Draft::new(headline, job.span(), "nothing surely deletes it");
        let draft = draft.also(cleanup.span(), "this is meant to delete it");
        return Some(advised(job, draft).at_most(Severity::Warning));
    }
    let how_long = match job.on_success() {
        _ if job.release.is_kustomized() => "",
        Fate::Uninstall => ", until `helm uninstall`",
        _ => ", even after `helm uninstall`",
    };
    let excuse =
        job.why_left_alone().map(|reason| format!("; render left it alone because {reason}"));
    let headline = format!("{job} stays after it finishes{how_long}{}", excuse.unwrap_or_default());
    let draft = match (job.hook, job.ttl()) {
        (Some(_), _) => Draft::new(
            headline,
            job.policy_span(),
            "Helm deletes a hook only if its policy says so",
        ),
        (None, Ttl::Seconds(_)) => {
            Draft::new(headline, job.ttl_span(), "Kubernetes drops this field before 1.21")
        }
        (None, _) => Draft::new(headline, job.span(), "no TTL, and no cleanup Job deletes it"),
    };
    let draft = advised(job, draft);
    let is_mild = does_little_harm(job) || is_meant_to_stay(job);
    Some(if is_mild { draft.by_default(Severity::Warning) } else { draft })
}

fn is_meant_to_stay(job: Member) -> bool {
    use Keep::{CredentialInLog, LogIsRead, LookedUp, MainWork, OwnsAnObject};
    let keep = job.reason_to_keep();
    matches!(keep, Some(CredentialInLog | LogIsRead | LookedUp | MainWork(_) | OwnsAnObject))
}

fn does_little_harm(job: Member) -> bool {
    match job.hook {
        Some(hook) => hook.is_test(),
        // The name changes with the revision, so each upgrade replaces the Job.
        None => job.has_changing_name() && !job.has_volatile_name(),
    }
}

fn advised<'a>(job: Member<'_, 'a>, draft: Draft<'a>) -> Draft<'a> {
    if let Some(keep @ (Keep::MainWork(_) | Keep::LookedUp | Keep::OwnsAnObject)) =
        job.reason_to_keep()
    {
        return draft.help(format!(
            "{keep}; annotate it `jobsweep/ttl: never`, or give it a TTL only if that is safe"
        ));
    }
    let ttl = job.due_ttl().map(|seconds| Change::SetTtl { seconds });
    match job.hook {
        _ if job.facts().is_log_pointed_to => draft.help(format!(
            "{}, which would go with it; annotate it `jobsweep/ttl: never`",
            Keep::LogIsRead
        )),
        _ if job.reason_to_keep() == Some(Keep::CredentialInLog) => draft.help(format!(
            "{}; annotate it `jobsweep/ttl: never`, and delete it once that copy is safe",
            Keep::CredentialInLog
        )),
        _ if job.release.is_kustomized() => draft.help(
            "kustomize-controller would run a deleted Job again, so annotate it `jobsweep/ttl: never`",
        ),
        Some(hook) if job.may_go_on_success() => draft.with_hook_succeeded(job, hook),
        Some(_) if ttl.is_some() => {
            draft.help(format!("{}, which leaves time to read its log", add_ttl(job))).changed_by(ttl)
        }
        Some(_) => draft.help("it has to outlast its own run, so annotate it `jobsweep/ttl: never`"),
        None if job.target().gitops == Gitops::ArgoCd => draft.help(
            "the controller would run a deleted Job again, so annotate it `jobsweep/ttl: never`, or \
             make it a `Sync` hook with `HookSucceeded`, which runs again at each sync",
        ),
        None if job.is_recreated_by_controller() && job.may_delay_a_workload() => draft.help(
            "the controller would run a deleted Job again, so annotate it `jobsweep/ttl: never`",
        ),
        None if job.is_recreated_by_controller() => draft.help(
            "the controller would run a deleted Job again, so annotate it `jobsweep/ttl: never`, or \
             make it a hook with `hook-succeeded` under a new name, which runs again at each upgrade",
        ),
        None if job.ttl_may_loop() => draft.help(
            "the release has Argo CD's annotations, and Argo CD would run a deleted Job in a loop, so \
             annotate it `jobsweep/ttl: never`; pass `--gitops=false` if Argo CD never deploys it",
        ),
        None if job.target().version.guarantees_ttl() => draft.help(add_ttl(job)).changed_by(ttl),
        None => draft.help(format!(
            "before 1.23 it takes a cleanup hook, or the post-renderer, which `--post-rendered` allows for{}",
            if job.runs_again_once_deleted() { RUNS_AGAIN } else { "" }
        )),
    }
}
