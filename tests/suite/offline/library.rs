//! The library agrees with the command, under each setting.

use jobsweep::{Action, CleanupForm, Fate, Gitops, JobSort, Options, Pattern, RuleName, Severity};
use serde_json::{Value, json};

use crate::support::*;

fn release() -> String {
    let hook = |name| job(name).hook("post-install");
    let cleanup = hook("tidy")
        .policy("before-hook-creation,hook-succeeded")
        .pod("serviceAccountName", "tidy")
        .script("kubectl wait --for=condition=complete job/seed && kubectl delete job seed");
    let others = [
        job("seed"),
        job("audit-1").within("logs"),
        hook("stays"),
        hook("goes").policy("hook-succeeded"),
        job("sync").annotated("argocd.argoproj.io/hook", "Sync"),
        cleanup,
    ];
    stream(others.into_iter().chain(rights("tidy", "batch", "jobs", "get list watch delete")))
}

fn as_json(report: &jobsweep::Report) -> Vec<Value> {
    let finding = |it: &jobsweep::Finding| {
        json!({
            "rule": it.rule(), "severity": it.severity(), "message": it.message(), "help": it.help(),
            "kind": it.kind(), "name": it.name(), "namespace": it.namespace(),
            "objects": Vec::from_iter(it.objects()),
            "file": it.place().file, "line": it.place().line, "column": it.place().column,
        })
    };
    report.findings().map(finding).collect()
}

#[track_caller]
fn assert_same_findings(library: &jobsweep::Report, command: &Report) {
    let ours = as_json(library);
    assert_eq!(ours.len(), command.findings().count());
    for (ours, theirs) in ours.iter().zip(command.findings()) {
        for (field, value) in ours.as_object().unwrap() {
            assert_eq!(&theirs[field], value, "{field}");
        }
    }
}

#[test]
fn each_option_does_what_its_flag_does() {
    type Setter = fn(&mut Options);
    let settings: [(&str, &str, Setter); 15] = [
        ("1.34", "--failed-ttl 7200", |it| it.failed_ttl = Some(7200)),
        ("1.34", "--helm-timeout 2400", |it| it.helm_timeout = Some(2400)),
        ("1.34", "--gitops", |it| it.gitops = Some(Gitops::Any)),
        ("1.34", "--gitops=flux", |it| it.gitops = Some(Gitops::Flux)),
        ("1.34", "--gitops=argocd", |it| it.gitops = Some(Gitops::ArgoCd)),
        ("1.34", "--keep audit-*", |it| it.keep = vec!["audit-*".parse().unwrap()]),
        ("1.34", "--only hooks", |it| it.only = Some(JobSort::Hooks)),
        ("1.34", "--only plain", |it| it.only = Some(JobSort::Plain)),
        ("1.34", "--drop-cleanup-hook", |it| it.drop_cleanup_hook = true),
        ("1.22", "--cleanup job", |it| it.cleanup.form = CleanupForm::Job),
        ("1.22", "--cleanup none", |it| it.cleanup.form = CleanupForm::None),
        ("1.22", "--cleanup-image own/kubectl", |it| it.cleanup.image = "own/kubectl".into()),
        ("1.22", "--cleanup-user none", |it| it.cleanup.user = None),
        ("1.22", "--cleanup-pull-secret key", |it| it.cleanup.pull_secrets = vec!["key".into()]),
        ("1.22", "--cleanup-toleration a --cleanup-node-selector b=c", |it| {
            it.cleanup.tolerations = vec![json!({"key": "a", "operator": "Exists"})];
            it.cleanup.node_selector.insert("b".into(), "c".into());
        }),
    ];
    let input = release();
    for (version, flags, set) in settings {
        let mut options = Options::default();
        options.kube_version = Some(version.parse().unwrap());
        let by_default = jobsweep::render(input.as_bytes(), &options).unwrap().manifests;
        set(&mut options);
        let flags = format!("--hermetic --kube-version {version} {flags}");
        let rendered = jobsweep::render(input.as_bytes(), &options).unwrap().manifests;
        assert!(rendered != by_default, "{flags} changes nothing here");
        assert!(rendered == render(&flags, &input).bytes, "{flags}");
        let report = jobsweep::lint(input.as_bytes(), &options).unwrap();
        assert_same_findings(&report, &lint(&flags, &input));
    }
}

#[test]
fn a_report_gives_each_jobs_fates_and_action() {
    let input =
        stream([job("seed"), job("held").within("shop"), deployment("web").waiting_for("held")]);
    let report = jobsweep::render(input.as_bytes(), &Options::default()).unwrap().report;
    let verdicts =
        report.jobs().map(|it| (it.name(), it.action(), it.on_success(), it.on_failure()));
    assert_eq!(
        Vec::from_iter(verdicts),
        [
            ("seed", Action::TtlAdded, Fate::Ttl, Fate::Ttl),
            ("held", Action::None, Fate::Uninstall, Fate::Uninstall)
        ]
    );
    let held = report.job("held").unwrap();
    assert!(held.lingers() && !held.is_hook() && held.namespace() == Some("shop"));
    assert_says(held.kept_because().unwrap(), "`web`");
}

#[test]
fn rules_take_other_levels_and_bad_settings_are_refused() {
    let input = stream([job("seed")]);
    let levels = |level| {
        let mut options = Options::default();
        options.rules.insert("job-never-cleaned".parse().unwrap(), level);
        let report = jobsweep::lint(input.as_bytes(), &options).unwrap();
        Vec::from_iter(report.findings().map(|it| (it.severity(), it.place().to_string())))
    };
    assert_eq!(levels(Some(Severity::Note)), [(Severity::Note, "-:3:7".into())]);
    assert_eq!(levels(None), []);
    let misspelt = "job-never-cleand".parse::<RuleName>().unwrap_err();
    assert_says(&misspelt.to_string(), "did you mean `job-never-cleaned`?");
    assert_says(&"a[".parse::<Pattern>().unwrap_err().to_string(), "unclosed");
}

#[test]
fn an_upgrade_is_judged_against_the_previous_manifests() {
    let [old, new] = [job("seed"), job("seed").script("true")].map(|it| stream([it]).into_bytes());
    let report = jobsweep::lint_upgrade(&new, &old, &Options::default()).unwrap();
    assert!(report.findings().any(|it| it.rule() == "job-immutable-on-upgrade"));
    let error = jobsweep::lint_upgrade(&new, b"a: b\nc: [", &Options::default()).unwrap_err();
    assert!(error.line == 2 && error.cause.starts_with("in the previous manifests"), "{error}");
}

#[test]
fn the_namespace_places_the_objects_that_state_none() {
    let meshed = object("v1", "Namespace", "shop").labelled("istio-injection", "enabled");
    let input = stream([meshed, job("seed").ttl(600)]);
    let mut options = Options::default();
    assert_eq!(jobsweep::lint(input.as_bytes(), &options).unwrap().findings().count(), 0);
    options.namespace = Some("shop".into());
    let report = jobsweep::lint(input.as_bytes(), &options).unwrap();
    assert_eq!(Vec::from_iter(report.findings().map(|it| it.rule())), ["job-never-finishes"]);
    assert_same_findings(&report, &lint("-n shop", &input));
}
