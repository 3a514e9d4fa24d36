//! The hook faults in `fixtures/lifecycle`, and a sound twin of each.

use crate::support::*;

/// The rules that report objects whose names fit `object`, once `edit` has changed the input.
fn rules(input: &str, flags: &str, object: &str, edit: impl Fn(String) -> String) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/lifecycle/.");
    sandbox.write(input, edit(sandbox.read(input)));
    let report = sandbox.jobsweep("lint --kube-version 1.34").arg(input).args(flags).report();
    let fits = |name: &str| {
        object.strip_suffix('*').map_or(name == object, |start| name.starts_with(start))
    };
    let findings =
        report.findings().filter(|it| items(&it["objects"]).any(|it| fits(text(&it["name"]))));
    findings.map(|finding| text(&finding["rule"]).into()).collect()
}

fn rows() -> impl Iterator<Item = [String; 5]> {
    // The one chart among them needs Helm.
    table::<5>(&project("fixtures/lifecycle/EXPECTED.tsv"))
        .into_iter()
        .filter(|[input, ..]| input.ends_with(".yaml"))
}

#[test]
fn every_row_of_the_table_holds() {
    assert_rows_hold(&Sandbox::new(), "fixtures/lifecycle", |input| input.ends_with(".yaml"));
}

#[test]
fn each_rule_is_silent_on_a_sound_twin() {
    let repairs = [
        ("ttl-new-in-chart", "name: fig-seed", "name: fig-seed-2"),
        ("hook-deleted-but-used", ",hook-succeeded", ""),
        ("shared-account-is-hook", "serviceAccountName: fig\n      containers", "containers"),
        ("hook-claim-recreated", ",pre-upgrade", ""),
        (
            "plain-becomes-hook",
            "  annotations:",
            "  annotations:\n    helm.sh/resource-policy: keep",
        ),
        (
            "hook-becomes-plain",
            "name: fig-worker",
            "name: fig-worker\n  annotations: {helm.sh/hook: post-install}",
        ),
        ("pre-install-needs-plain-config", "hook: pre-install", "hook: post-install"),
        (
            "pre-install-needs-plain-service", "until nc -z fig-db 5432",
            "until certgen --host=fig-db",
        ),
        ("pre-upgrade-under-argo", "hook: pre-upgrade", "hook: post-upgrade"),
        ("workload-waits-for-post-hook", "post-install,post-upgrade", "pre-install,pre-upgrade"),
        ("hook-ttl-zero-gitops", "Finished: 0", "Finished: 10"),
        (
            "account-blocks-retry",
            "hook-succeeded,hook-failed",
            "before-hook-creation,hook-succeeded",
        ),
        ("hook-account-misnamed", "Name: fig-prune", "Name: shop-fig-prune"),
        (
            "namespace-injects-mesh",
            "  template:\n",
            "  template:\n    metadata: {labels: {sidecar.istio.io/inject: 'false'}}\n",
        ),
        ("resource-outlives-operator", "shop.example/drain", "foregroundDeletion"),
        ("job-name-too-long", "-config-import", ""),
    ];
    for (name, old, new) in repairs {
        let [input, flags, object, must, _] =
            rows().find(|[it, ..]| *it == format!("{name}.yaml")).unwrap();
        let edit = |text: String| {
            assert_says(&text, old);
            text.replacen(old, new, 1)
        };
        assert!(!rules(&input, &flags, &object, edit).contains(&must), "{name}");
    }
}

#[test]
fn a_ttl_makes_a_blocked_retry_a_note_and_kueue_is_no_stall() {
    let hook = job("a").hook("pre-install").policy("hook-succeeded").ttl(600);
    assert_eq!(lint("", stream([hook])).finding("failed-hook-blocks-retry")["severity"], "note");

    let suspended = job("a").ttl(600).set(&["spec", "suspend"], true);
    assert_eq!(lint("", stream([suspended.clone()])).rules_for("a"), ["job-never-finishes"]);
    assert_eq!(
        lint("", stream([suspended.labelled("kueue.x-k8s.io/queue-name", "q")])).rules_for("a"),
        [""; 0]
    );
}
