use super::{Check, Draft, Example, Rule};
use crate::fate::{Fate, Keep, Member};
use crate::finding::{Change, Severity};
use crate::manifest::{Gitops, Policy, TTL_KEY, Ttl};

pub const RULE: Rule = Rule {
    name: "job-never-cleaned",
    level: Severity::Error,
    what: "Nothing deletes a Job soon after it succeeds.",
    why: "\
Kubernetes keeps a finished Job and its Pods until something deletes them. A plain Job stays until
`helm uninstall`, and fails any upgrade that changes its Pod template. A hook stays even after
that, unless its delete policy says otherwise: the default, `before-hook-creation`, only replaces
it at its next run.",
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
Give a plain Job a TTL, and a hook `hook-succeeded` in its delete policy; `jobsweep fix CHART` does
both. Before Kubernetes 1.23 a plain Job needs a cleanup hook instead. A plain Job that has been
deleted runs again at the next upgrade; if it must not, annotate it `jobsweep/ttl: never`.",
    checks: &[Check::Jobs(check)],
    has_fix: true,
    reports_lingering: true,
    ..Rule::BASE
};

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
    let fate = job.on_success();
    let how_long = if fate == Fate::Uninstall { "until" } else { "even after" };
    let excuse =
        job.why_left_alone().map(|reason| format!("; render left it alone because {reason}"));
    let headline = format!(
        "{job} stays after it finishes, {how_long} `helm uninstall`{}",
        excuse.unwrap_or_default()
    );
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
    Some(advised(job, draft))
}

fn advised<'a>(job: Member<'_, 'a>, draft: Draft<'a>) -> Draft<'a> {
    if let Some(keep @ (Keep::MainWork(_) | Keep::LookedUp | Keep::OwnsAnObject)) =
        job.reason_to_keep()
    {
        return draft.help(format!(
            "{keep}; annotate it `jobsweep/ttl: never`, or give it a TTL only if that is safe"
        ));
    }
    let rerun = match job.runs_again_once_deleted() {
        true => "; once deleted, a plain Job runs again at the next upgrade",
        false => "",
    };
    // A value that other Jobs read too may reach one that has to stay.
    let own_values = job.ttl_values().filter(|_| !job.shares_ttl_values());
    let ttl = job.due_ttl().map(|seconds| Change::SetTtl { seconds });
    let add_ttl = match own_values {
        Some(values) => format!("set {values} in the values"),
        None => format!("add `{TTL_KEY}: {}` to its `spec`", job.suitable_ttl()),
    };
    match job.hook {
        _ if job.is_log_pointed_to() => draft.help(format!(
            "{}, which would go with it; annotate it `jobsweep/ttl: never`",
            Keep::LogIsRead
        )),
        _ if job.reason_to_keep() == Some(Keep::CredentialInLog) => draft.help(format!(
            "{}; annotate it `jobsweep/ttl: never`, and delete it once that copy is safe",
            Keep::CredentialInLog
        )),
        Some(hook) if job.may_go_on_success() => {
            let draft = draft.with_policy(hook, Policy::Succeeded).changed_by(ttl);
            match own_values {
                Some(_) => {
                    let help = format!("{}, or {add_ttl}", draft.help);
                    draft.help(help)
                }
                None => draft,
            }
        }
        Some(_) if ttl.is_some() => draft.help(format!("{add_ttl}, which leaves time to read its log")).changed_by(ttl),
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
        None if ttl.is_some() && job.shares_ttl_values() => draft
            .help(format!("run `jobsweep fix CHART`, which checks the other Jobs that read the same TTL value{rerun}"))
            .changed_by(ttl),
        None if job.target().version.guarantees_ttl() => {
            draft.help(format!("{add_ttl}, or run `jobsweep fix CHART`{rerun}")).changed_by(ttl)
        }
        None => draft.help(format!(
            "before 1.23 it takes a cleanup hook, which `jobsweep fix --cleanup-hook CHART` writes, \
             or the post-renderer, which `--post-rendered` allows for{rerun}"
        )),
    }
}
