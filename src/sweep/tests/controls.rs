//! The flags that say what a sweep takes.

use super::*;
use crate::fate::Only;
use crate::manifest::Selector;

fn deletable_in(scope: Scope) -> Vec<String> {
    let plain = [job("won", "true", "Complete"), job("lost", "true", "Failed")];
    let cluster = Cluster::live(plain, [bare_job("hook"), core("ConfigMap", "old")]);
    cluster.with([made_by_hand("stray")]).scoped(scope).rerunning().deletable()
}

fn all_releases() -> Scope {
    Scope { releases: Releases::All, ..Scope::default() }
}

#[test]
fn all_releases_takes_jobs_and_failed_ones_only_when_old_enough() {
    assert_eq!(deletable_in(Scope::default()), ["hook", "lost", "old", "won"]);
    assert_eq!(deletable_in(all_releases()), ["hook", "won"]);
    let after = |hours: u64| Scope {
        minimum_age_of_failed: Some(hours * 3600),
        takes_failed: true,
        ..all_releases()
    };
    assert_eq!(deletable_in(after(1)), ["hook", "lost", "won"]);
    assert_eq!(deletable_in(after(3)), ["hook", "won"]);
    assert_eq!(deletable_in(Scope { releases: Releases::Any, ..after(3) }), ["hook", "old", "won"]);
}

#[test]
fn only_a_selector_and_a_namespace_narrow_it() {
    assert_eq!(deletable_in(Scope { only: Some(Only::Hooks), ..all_releases() }), ["hook"]);
    assert_eq!(deletable_in(Scope { only: Some(Only::Plain), ..all_releases() }), ["won"]);
    let selector = Selector::parse("!app.kubernetes.io/instance");
    assert_eq!(deletable_in(Scope { selector, ..all_releases() }), ["won"]);
    let excluded_namespaces = globs("n*");
    assert_eq!(deletable_in(Scope { excluded_namespaces, ..all_releases() }), NOTHING);
}

#[test]
fn an_excluded_namespace_keeps_the_cluster_scoped_hooks_of_its_uninstalled_release() {
    let deletable = |excluded| {
        let role = object(RBAC, "ClusterRole", "role", json!({}));
        let excluded_namespaces = globs(excluded);
        let scope = Scope { excluded_namespaces, ..Scope::default() };
        Cluster::uninstalled([bare_job("setup"), role, webhook("api")]).scoped(scope).deletable()
    };
    assert_eq!(deletable("ns"), NOTHING);
    assert_eq!(deletable("other"), ["guard", "role", "setup"]);
}

#[test]
fn what_a_flag_leaves_out_still_protects_the_rest() {
    let chosen = |object| with_metadata(object, json!({"labels": {"chosen": "yes"}}));
    let hooks = [
        chosen(bare_job("setup")),
        chosen(object(RBAC, "Role", "role", json!({}))),
        binding("binding", "role", &[]),
    ];
    let waiter = deployment(&(wait_for("setup") + " -n ns"));
    let waiter = with_metadata(waiter, json!({"namespace": "excluded"}));
    let excluded_namespaces = globs("excluded");
    let scope =
        Scope { selector: Selector::parse("chosen"), excluded_namespaces, ..Scope::default() };
    assert_eq!(Cluster::live([], hooks).with([waiter]).scoped(scope).deletable(), NOTHING);
}

#[test]
fn unmanaged_takes_only_jobs_that_nothing_claims_or_needs() {
    let unmanaged = |releases| Scope { takes_unmanaged: true, releases, ..Scope::default() };
    assert_eq!(deletable_in(unmanaged(Releases::None)), ["stray"]);
    assert_eq!(deletable_in(unmanaged(Releases::All)), ["hook", "stray", "won"]);

    let marks = [
        json!({"ownerReferences": [{"uid": "a"}]}),
        json!({"labels": {"app.kubernetes.io/instance": "a"}}),
        json!({"labels": {"app.kubernetes.io/managed-by": "a"}}),
        json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "a"}}),
        json!({"annotations": {"helm.sh/hook": "pre-install"}}),
        json!({"annotations": {"argocd.argoproj.io/hook": "Sync"}}),
        json!({"annotations": {"meta.helm.sh/release-name": "a"}}),
        json!({"annotations": {"jobsweep/ttl": "never"}}),
        json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}}),
        json!({"annotations": {"argocd.argoproj.io/sync-options": "Prune=false"}}),
        json!({"labels": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}),
        json!({"managedFields": [{"manager": "Terraform"}]}),
        json!({"managedFields": [{"manager": "kubectl-create"}, {"manager": "operator"}]}),
        json!({"managedFields": []}),
    ];
    let marked = marks
        .into_iter()
        .enumerate()
        .map(|(number, marks)| with_metadata(made_by_hand(&format!("job-{number}")), marks));
    let others = [
        made_by_hand("awaited"),
        made_by_hand("noted"),
        object("a.example/v1", "Backup", "nightly", json!({"status": {"last": "noted"}})),
        deployment(&wait_for("awaited")),
        merged(made_by_hand("running"), json!({"status": null})),
        merged(made_by_hand("once"), running("dropdb shop")),
        made_by_hand("stray"),
    ];
    let cluster = Cluster::default().with(marked).with(others).scoped(unmanaged(Releases::None));
    assert_eq!(cluster.deletable(), ["stray"]);
}

#[test]
fn a_plain_job_that_helm_would_run_again_goes_only_if_rerun_names_it() {
    let [dropped, seed, warm] =
        ["dropped", "seed", "warm"].map(|name| job(name, "true", "Complete"));
    let cluster = |scope| {
        let revisions = [vec![dropped.clone()], vec![seed.clone(), warm.clone()]];
        Cluster::upgraded(revisions).with([dropped.clone()]).scoped(scope)
    };
    assert_eq!(cluster(all_releases()).deletable(), NOTHING);
    assert_eq!(cluster(Scope { rerun: globs("w*"), ..all_releases() }).deletable(), ["warm"]);
    assert_eq!(
        cluster(Scope { rollback_depth: Some(0), ..all_releases() }).deletable(),
        ["dropped"]
    );
}
