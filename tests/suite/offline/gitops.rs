//! Argo CD and Flux each have their own rules, and the bare flag relies only on what they share.

use crate::support::*;

const FLAGS: [&str; 4] = ["--gitops=argocd", "--gitops=flux", "--gitops", "--gitops=false"];

#[test]
fn a_job_gets_a_ttl_only_where_it_would_not_loop() {
    let gets_ttl = |job: Manifest| {
        FLAGS.map(|flag| ttl_of(&render(flag, &stream([job.clone()])).stdout, "a").is_some())
    };
    let opted_out = || job("a").annotated("helm.toolkit.fluxcd.io/driftDetection", "disabled");
    assert_eq!(gets_ttl(job("a")), [false, false, false, true]);
    assert_eq!(gets_ttl(opted_out()), [false, true, false, true]);
    assert_eq!(
        gets_ttl(job("a").annotated("argocd.argoproj.io/hook", "PreSync")),
        [true, false, false, true]
    );
    assert_eq!(gets_ttl(opted_out().annotated("argocd.argoproj.io/hook", "PreSync")), [true; 4]);
    assert_eq!(gets_ttl(job("a").hook("pre-install")), [true; 4]);
}

#[test]
fn each_controller_heeds_only_its_own_force_annotation() {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", stream([job("a")]));
    let fails = |key, value| {
        let input = stream([job("a").script("true").annotated(key, value)]);
        let report =
            |flag| sandbox.jobsweep("lint --previous old.yaml").arg(flag).stdin(&input).report();
        FLAGS.map(|flag| report(flag).rules_for("a").contains(&"job-immutable-on-upgrade"))
    };
    assert_eq!(
        fails("argocd.argoproj.io/sync-options", "Force=true,Replace=true"),
        [false, true, true, true]
    );
    assert_eq!(fails("argocd.argoproj.io/sync-options", "Replace=true"), [true; 4]);
    assert_eq!(fails("kustomize.toolkit.fluxcd.io/force", "enabled"), [true, false, true, true]);
}

#[test]
fn argo_cd_runs_helms_hooks_by_its_own_rules() {
    let judged = |manifest| lint("--gitops=argocd", stream([manifest, config_map("other")]));
    assert_eq!(judged(job("a").hook("test")).job("a")["skipped"], true);
    assert_eq!(judged(job("a").hook("Pre-Install")).job("a")["skipped"], true);
    assert!(judged(job("a").hook("pre-install,typo")).job("a")["skipped"].is_null());
    assert_eq!(judged(account("a").hook("pre-install")).rules_for("a"), [""; 0]);
}
