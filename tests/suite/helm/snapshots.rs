//! `jobsweep snapshot`, and the timeline of a chart.

use super::{under_each_helm, under_one_helm};
use crate::support::*;

const DEFAULTS: &str = ".jobsweep-snapshots/shop/1.34.0-defaults.snap";

fn snapshot(sandbox: &Sandbox, flags: &str) -> Outcome {
    sandbox.jobsweep("snapshot shop").args(flags).run()
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let found = sandbox.shell("find . -name '*.snap' -printf '%f\\n' | sort").run().success();
    found.stdout.lines().map(Into::into).collect()
}

#[test]
#[ignore = "needs Helm"]
fn it_fails_until_the_files_say_what_the_chart_does() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([job("seed").ttl(600)]));
    assert_says(&snapshot(&sandbox, "").exits(1).stdout, "+  apply: create, wait Job/seed");
    assert_eq!(files(&sandbox), [""; 0]);
    snapshot(&sandbox, "--update").success();
    assert_eq!(snapshot(&sandbox, "").success().stdout, "");

    let secret = object("v1", "Secret", "key").set(&["stringData", "key"], "hunter2");
    sandbox.chart("shop", stream([job("seed").ttl(600).script("date"), secret]));
    snapshot(&sandbox, "").success();

    sandbox.chart("shop", stream([job("seed")]));
    let diff = snapshot(&sandbox, "").exits(1).stdout;
    assert_says(&diff, "-  Job/seed: TTL 600; on success ttl; on failure ttl");
    assert_says(&diff, "+  Job/seed: no TTL; on success uninstall; on failure uninstall");
    snapshot(&sandbox, "--post-rendered --ttl 600").success();
    sandbox.jobsweep("snapshot shop").env("JOBSWEEP_UPDATE", "true").run().exits(1);
}

#[test]
#[ignore = "needs Helm"]
fn chance_time_and_versions_change_nothing() {
    const TEMPLATE: &str = r#"
{{- $names := dict "a" (randAlphaNum 8 | lower) "b" (now | date "20060102150405") "c" .Chart.Version
  "d" (.Chart.AppVersion | replace "." "-") "e" (.Chart.Version | sha256sum | trunc 6)
  "f" (tpl .Values.stamp .) "g" .Release.Revision }}
{{- range $key := keys $names }}
{{- $name := printf "%s-%v-job" $key (get $names $key) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
spec:
  template:
    spec:
      volumes: [{name: a, configMap: {name: {{ $name }}}}]
      containers: [{name: a, image: kubectl, args: [create, secret, generic, {{ $name }}-key]}]
{{- end }}
"#;
    let sandbox = &under_one_helm();
    let describe = |version: &str| {
        let dependency = format!("[{{name: db, alias: store, version: {version}}}]");
        let metadata = format!("apiVersion: v2\nversion: {version}\nappVersion: v{version}\n");
        sandbox.write("shop/charts/db/Chart.yaml", format!("{metadata}name: db"));
        sandbox
            .write("shop/Chart.yaml", format!("{metadata}name: shop\ndependencies: {dependency}"));
    };
    sandbox.chart("shop", TEMPLATE);
    sandbox.chart(
        "shop/charts/db",
        stream([job("{{ .Chart.Name }}-{{ .Chart.Version }}")]).replace('\'', ""),
    );
    sandbox.write("shop/values.yaml", "stamp: '{{ now | unixEpoch }}'");
    for flags in ["--post-rendered --kube-version 1.20", ""] {
        describe("1.2.3");
        snapshot(sandbox, &format!("--update {flags}")).success();
        describe("1.10.0-rc.1");
        snapshot(sandbox, flags).success();
    }
    let stored = sandbox.read(DEFAULTS);
    for line in [
        "apply: create, wait Job/a-MASKED-job (needs ConfigMap/a-MASKED-job)",
        "apply: create, wait Job/a-MASKED2-job",
        "apply: update, wait Job/c-MASKED-job",
        "apply: create, wait Job/g-2-job",
        "apply: create, wait Job/store-MASKED",
        "left:\n  Secret/a-MASKED-job-key",
    ] {
        assert_says(&stored, line);
    }
}

#[test]
#[ignore = "needs Helm"]
fn the_random_order_of_keys_changes_nothing() {
    let sandbox = under_one_helm();
    let tenants = Vec::from_iter((1..=30).map(|number| format!("t{number}: 1"))).join(", ");
    let seed = stream([job("seed-{{ . }}")]).replace('\'', "");
    let chart = |keys: &str| {
        sandbox.chart("shop", format!("{{{{ range {keys} }}}}\n{seed}{{{{ end }}}}"));
        sandbox.write("shop/values.yaml", format!("tenants: {{{tenants}}}"));
    };
    let flags = "--post-rendered --kube-version 1.20";
    chart("keys .Values.tenants | sortAlpha");
    snapshot(&sandbox, &format!("--update {flags}")).success();
    assert_omits(&sandbox.read(".jobsweep-snapshots/shop/1.20.0-defaults.snap"), "MASKED");
    chart("keys .Values.tenants");
    snapshot(&sandbox, flags).success();
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_that_refuses_an_upgrade_offline_still_has_one() {
    let sandbox = under_one_helm();
    let refusal = "{{ if .Release.IsUpgrade }}{{ fail \"give the old password\" }}{{ end }}\n";
    sandbox.chart("shop", refusal.to_owned() + &stream([job("seed-{{ randAlpha 9 | lower }}")]));
    snapshot(&sandbox, "--update").success();
    assert_says(&sandbox.read(DEFAULTS), "upgrade:\n  apply: create, wait Job/seed-MASKED2");
}

#[test]
#[ignore = "needs Helm"]
fn there_is_a_file_for_each_values_file_and_admitted_version() {
    let sandbox = under_one_helm();
    sandbox.chart("shop", stream([job("seed")]));
    sandbox.describe_chart("shop", "kubeVersion: '>=1.22.0-0'");
    sandbox.write("shop/ci/big-values.yaml", "big: true");
    sandbox.write(".jobsweep-snapshots/shop/mine.snap", "# jobsweep snapshot, format 1");
    let outcome = snapshot(&sandbox, "--update --kube-version 1.20,1.22").success();
    assert_says(&outcome.stderr, "skipped Kubernetes 1.20");
    assert_eq!(files(&sandbox), ["1.22.0-ci-big-values.snap", "1.22.0-defaults.snap", "mine.snap"]);
    snapshot(&sandbox, "--kube-version 1.20").success();

    // Neither other values nor a broken chart make these stale.
    for stage in ["live", "test"] {
        sandbox.write(&format!("{stage}/values.yaml"), "big: false");
        snapshot(&sandbox, &format!("--update --kube-version 1.30 -f {stage}/values.yaml"))
            .success();
    }
    sandbox.write("shop/ci/big-values.yaml", "big: [");
    snapshot(&sandbox, "--update --kube-version 1.22").exits(2);
    assert_eq!(files(&sandbox).len(), 5);

    snapshot(&sandbox, "--update --kube-version 1.22 --ci-values none").success();
    assert_eq!(
        files(&sandbox),
        ["1.22.0-defaults.snap", "1.30.0-defaults.snap", "1.30.0-defaults.snap", "mine.snap"]
    );
}

#[test]
#[ignore = "needs Helm"]
fn helm_packages_no_snapshot() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("shop", stream([job("seed")]));
        sandbox.chart("shop/charts/db", stream([job("schema")]));
        sandbox.write("shop/.git/HEAD", "");
        let call = |flags| sandbox.jobsweep("snapshot shop shop/charts/db").args(flags).run();
        call("--update").success();
        call("").success();
        let inside = sandbox.shell("find shop -name '*.snap' | wc -l").run().success().stdout;
        assert_eq!(inside.trim(), "2");
        let listing = sandbox.shell("helm package shop && tar -tf shop-0.1.0.tgz").run().success();
        assert_says(&listing.stdout, "shop/charts/db/templates/all.yaml");
        assert_omits(&listing.stdout, ".snap");
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_stored_file_reads_however_it_was_saved_and_is_never_lost() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/stored/snapshot-1/.");
    let call = |flags| {
        sandbox.jobsweep("snapshot shop --dir stored --kube-version 1.34").args(flags).run()
    };
    call("").success();

    let path = "stored/shop/1.34.0-defaults.snap";
    let stored = sandbox.read(path);
    sandbox.write(path, format!("\u{feff}{}", stored.trim_end().replace('\n', " \r\n")));
    call("").success();

    for (text, cause) in [
        (stored.replace("format 1", "format 2"), "newer jobsweep"),
        ("notes".into(), "move or delete"),
    ] {
        sandbox.write(path, &text);
        call("--update").refused(cause);
        assert_eq!(sandbox.read(path), text);
    }
}

#[test]
#[ignore = "needs Helm"]
fn two_charts_never_share_a_folder() {
    let sandbox = under_one_helm();
    for chart in ["a/shop", "b/shop"] {
        sandbox.chart(chart, stream([job("seed")]));
    }
    sandbox.jobsweep("snapshot a b --update --dir all").run().refused("would share all/shop");
    sandbox.jobsweep("snapshot a b --update").run().success();
    assert_eq!(files(&sandbox).len(), 2);
}

#[test]
#[ignore = "needs Helm"]
fn the_example_charts_match_theirs() {
    under_each_helm(|sandbox, _| {
        sandbox.copy("charts-examples");
        sandbox.jobsweep("snapshot charts-examples --kube-version 1.22,1.34").run().success();
    });
}

#[test]
#[ignore = "needs Helm"]
fn no_word_of_a_password_is_taken_for_a_name() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/render/password-in-name");
    let call = sandbox.jobsweep("snapshot password-in-name --set-string");
    let snapshot = call.arg("password=correct horse battery").run().exits(1).stdout;
    assert_says(&snapshot, "Job/seed");
    for word in ["correct", "horse", "battery"] {
        assert_omits(&snapshot, word);
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_time_is_masked_however_the_template_formats_it() {
    let sandbox = under_one_helm();
    let times = [
        r#"now | toString | date "20060102-1504""#,
        r#"date "1504" .Release.Time"#,
        r#"dateInZone "2006" "" "UTC""#,
        "htmlDate .Values.unset",
        "now.Unix",
        r#"(now).Format "150405""#,
        "max (now | unixEpoch) (now | unixEpoch)",
    ];
    let jobs = times.iter().zip('a'..).map(|(time, name)| job(&format!("{name}-{{{{ {time} }}}}")));
    let fixed = job(r#"fixed-{{ toDate "2006" "1999" | date "06" }}"#);
    sandbox.chart("shop", stream(jobs));
    sandbox.write("shop/templates/fixed.yaml", stream([fixed]));
    snapshot(&sandbox, "--update").success();
    let stored = sandbox.read(DEFAULTS);
    for name in ('a'..).take(times.len()) {
        assert_says(&stored, &format!("Job/{name}-MASKED"));
    }
    assert_says(&stored, "Job/fixed-99");
}
