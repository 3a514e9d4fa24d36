//! A chart's own cleanup hook: when it stays, and when it goes.

use crate::support::*;

const WAIT_AND_DELETE: &str =
    "set -e\nkubectl wait --for=condition=complete job/seed\necho done\nkubectl delete job seed";

fn tidy(script: &str) -> Manifest {
    job("tidy").hook("post-install").policy("hook-succeeded").script(script)
}

fn survives(flags: &str, objects: impl IntoIterator<Item = Manifest>) -> bool {
    documents(&render(&format!("{flags} --drop-cleanup-hook"), &stream(objects)).stdout)
        .iter()
        .any(|it| name_of(it) == "tidy")
}

#[test]
fn from_1_23_it_gives_way_to_a_ttl_and_a_comment() {
    let input = stream([job("seed"), tidy(WAIT_AND_DELETE), account("last")]);
    let outcome = render("--kube-version 1.23.0-alpha.1 --drop-cleanup-hook", &input);
    let comment = "# jobsweep: removed the cleanup hook tidy; the TTL deletes this Job, and Helm no longer waits for it.";
    let edited = format!("\n{comment}\nspec:\n  ttlSecondsAfterFinished: 3600\n");
    assert_eq!(
        outcome.stdout,
        stream([job("seed"), account("last")]).replace("\nspec:\n", &edited)
    );
    assert_says(&outcome.stderr, "Helm no longer waits for `seed`");
    assert_eq!(render("--kube-version 1.23", &outcome.stdout).stdout, outcome.stdout);
}

#[test]
fn before_1_23_it_is_kept_and_none_is_added() {
    let input = stream([job("seed"), tidy(WAIT_AND_DELETE)]);
    assert_eq!(render("--kube-version 1.22", &input).stdout, input);
    assert_eq!(lint("--kube-version 1.22", &input).job("seed")["on_success"], "cleanup-job");
}

#[test]
fn it_stays_if_it_may_do_anything_else() {
    for script in [
        "kubectl delete job seed; kubectl delete secret token",
        "kubectl delete job seed other-releases-job",
        "kubectl delete job seed; kubectl apply -f /config",
        "kubectl delete job seed; /app/notify",
        "kubectl delete job seed; echo done > /shared/ready",
        "kubectl delete job seed $(cat /more)",
        "kubectl delete jobs --all",
        "kubectl delete job seed --namespace other",
        "kubectl delete job seed --cascade=orphan",
        "kubectl rollout status deployment/web; kubectl delete job seed",
        "/app/test; kubectl delete job seed",
        "kubectl delete job seed; kubectl $(cat /flags) get pods",
        "kubectl --kubeconfig /other delete job seed",
        "kubectl delete job seed; echo \"$(curl example)\"",
        "kubectl delete job seed 'unclosed",
        "kubectl wait --for=condition=complete job/seed",
    ] {
        assert!(survives("--kube-version 1.34", [job("seed"), tidy(script)]), "{script}");
    }
}

#[test]
fn it_stays_unless_every_condition_holds() {
    let (seed, hook) = (|| job("seed"), || tidy(WAIT_AND_DELETE));
    let weighing = |weight| job("z").hook("post-install").annotated("helm.sh/hook-weight", weight);
    let stated = "--kube-version 1.34";
    assert!(!survives(stated, [seed(), hook(), weighing("-1")]));
    assert!(survives(stated, [seed(), hook(), weighing("0")]), "a hook runs after it");
    assert!(survives("", [seed(), hook()]), "the version is assumed");
    assert!(survives(stated, [seed().kept(), hook()]), "its target gets no TTL");
    assert!(survives(stated, [seed(), hook(), deployment("web").waiting_for("seed")]));
    assert!(survives("--kube-version 1.34 --keep tidy", [seed(), hook()]));
    assert!(survives("--kube-version 1.34 --gitops", [seed(), hook()]));
}

#[test]
fn one_that_waits_for_an_upgrade_or_a_delete_is_no_prompt_cleanup() {
    for events in ["pre-upgrade", "post-upgrade", "pre-delete"] {
        let hook = tidy("kubectl delete job seed --ignore-not-found").hook(events);
        let report = lint("", stream([job("seed"), hook]));
        assert_eq!(report.rules_for("seed"), ["job-never-cleaned"], "{events}");
    }
}

#[test]
fn a_gate_is_never_removed_unasked() {
    let rendered = |script, flags: &str| {
        let outcome =
            render(&format!("--kube-version 1.34 {flags}"), &stream([job("seed"), tidy(script)]));
        (outcome.stdout.contains("name: tidy"), outcome.stderr)
    };
    for on_its_target in [
        WAIT_AND_DELETE,
        "until kubectl get job seed -o jsonpath={.status.succeeded} | grep 1; do sleep 1; done; kubectl delete job seed",
    ] {
        let (is_kept, report) = rendered(on_its_target, "");
        assert!(is_kept && report.contains("`--drop-cleanup-hook` removes it"), "{report}");
        assert!(!rendered(on_its_target, "--drop-cleanup-hook").0);
    }
    for on_something_else in [
        "kubectl delete job seed; [ -f /data/ready ] || exit 1",
        "kubectl get secret key; kubectl delete job seed",
        "kubectl delete job seed; until kubectl get pods | grep Running; do sleep 1; done",
    ] {
        let (is_kept, report) = rendered(on_something_else, "--drop-cleanup-hook");
        assert!(is_kept && report.contains("also checks something else"), "{report}");
    }
    let polls = "while [ $(kubectl get pods | grep -v Running | wc -l) -gt 1 ]; do sleep 1; done; kubectl delete job seed";
    assert!(!rendered(polls, "").0);
}

#[test]
fn a_delete_in_another_namespace_cleans_nothing_here() {
    let is_cleaned = |namespace: &str| {
        let [account, role, mut binding] = rights("ops", "batch", "jobs", "get list watch delete");
        binding.0["subjects"][0]["namespace"] = "prod".into();
        let hook = tidy(&format!("kubectl delete job seed -n {namespace}"));
        let objects = [job("seed"), hook.pod("serviceAccountName", "ops"), account, role, binding];
        lint("-n prod --kube-version 1.20", stream(objects)).job("seed")["on_success"]
            == "cleanup-job"
    };
    assert_eq!(["prod", "staging", "default"].map(is_cleaned), [true, false, false]);
}

#[test]
fn a_listing_that_only_feeds_a_delete_is_no_wait() {
    let is_held = |events, script: &str| {
        let script = script.replace("LIST", "kubectl get jobs -l step=seed -o name");
        let input = stream([job("seed").labelled("step", "seed"), tidy(&script).hook(events)]);
        ttl_of(&render("", &input).stdout, "seed").is_none()
    };
    for script in [
        "LIST | xargs -r kubectl delete",
        "LIST | xargs -I{} kubectl delete {}",
        "LIST | while read -r it; do kubectl delete $it; done",
        "for it in $(LIST); do kubectl delete $it; done",
        "kubectl delete $(LIST) || true",
        "kubectl get jobs -o name | grep seed | xargs --no-run-if-empty kubectl delete",
    ] {
        assert!(!is_held("pre-delete", script), "{script}");
    }
    for needs_one in ["LIST | xargs kubectl delete", "kubectl delete $(LIST)"] {
        assert!(is_held("pre-delete", needs_one), "{needs_one}");
        assert!(!is_held("post-install", needs_one), "{needs_one}");
    }
    for script in [
        "LIST | xargs -r kubectl wait --for=condition=complete",
        "ALL=$(LIST); [ -n \"$ALL\" ] || exit 1; kubectl delete $ALL",
        "until LIST | grep seed; do sleep 1; done; LIST | xargs -r kubectl delete",
    ] {
        assert!(is_held("pre-delete", script), "{script}");
    }
}
