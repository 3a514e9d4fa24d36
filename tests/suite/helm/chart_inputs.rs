//! Lint reads a chart's files and versions as Helm does.

use std::collections::BTreeSet;

use super::{only_if, under_each_helm, under_one_helm};
use crate::support::*;

#[test]
#[ignore = "needs Helm"]
fn a_template_or_a_values_file_is_checked_through_its_chart() {
    let sandbox = under_one_helm();
    sandbox.copy("fixtures/inputs/templated-ttl");
    sandbox.chart("templated-ttl/charts/db", "");
    for path in ["templates/t0.yaml", "templates", "values.yaml", "charts/db/templates/all.yaml"] {
        let report = sandbox.jobsweep(&format!("lint templated-ttl/{path} templated-ttl")).report();
        assert_eq!(fields(report.runs(), "input"), ["templated-ttl"], "{path}");
        assert_eq!(report.findings().count(), 0);
    }
    let inside = sandbox.shell("cd templated-ttl/templates && jobsweep lint t0.yaml").run();
    assert_says(&inside.success().stdout, "quince-schema  ttl");

    sandbox.write("templated-ttl/saved.yaml", stream([job("saved")]));
    let saved = sandbox.jobsweep("lint templated-ttl/saved.yaml").report();
    assert_eq!(fields(saved.jobs(), "name"), ["saved"]);
    let excluded = sandbox.jobsweep("lint templated-ttl/values.yaml --exclude templated-ttl").run();
    assert_says(&excluded.success().stderr, "nothing to check");
}

#[test]
#[ignore = "needs Helm"]
fn helmignore_hides_the_files_that_it_hides_from_helm() {
    under_each_helm(|sandbox, _| {
        // The key makes lint render a copy, which holds what lint takes Helm to read.
        let from_ci = only_if(".Files.Get \"ci/flag\"", job("ci"));
        sandbox.chart("shop", format!("{{{{ $_ := genPrivateKey \"rsa\" }}}}\n{from_ci}"));
        sandbox.write("shop/ci/flag", "on");
        let files = ["a.yaml", "b.yaml", "é.yaml", "{a,b}.yaml", "sub/a.yaml", "c.yml", ".d.yaml"];
        for (number, file) in files.iter().enumerate() {
            sandbox.write(&format!("shop/templates/{file}"), stream([job(&format!("j{number}"))]));
        }
        let rules: [&[u8]; 9] = [
            b"\xef\xbb\xbfa.yaml\r\n# caf\xe9\r\nci/\r\n",
            b"{a,b}.yaml",
            b"[!a].yaml",
            b"[^a].yaml",
            b"?.yaml",
            b"/a.yaml\ntemplates/*.yml\nb.yaml/",
            b"sub/\n\\c.y[l-n]l",
            b"!*[sl]\n!*[ae]*",
            b"a.yaml\n!*",
        ];
        // Helm itself need not make that key.
        let plain =
            "cp -R shop/. plain && tail -n +2 shop/templates/all.yaml > plain/templates/all.yaml";
        for rule in rules {
            sandbox.write("shop/.helmignore", rule);
            sandbox.shell(plain).run().success();
            let (shown, helm) =
                (String::from_utf8_lossy(rule), sandbox.helm("template plain").run());
            if helm.status != Some(0) {
                sandbox.jobsweep("lint shop").run().refused(".helmignore");
                continue;
            }
            let (rendered, report) =
                (documents(&helm.stdout), sandbox.jobsweep("lint shop").report());
            let judged = BTreeSet::from_iter(fields(report.jobs(), "name"));
            assert_eq!(judged, rendered.iter().map(name_of).collect(), "{shown}");
        }
        for rule in ["**/a.yaml", "[a", "!a.yaml"] {
            sandbox.write("shop/.helmignore", rule);
            sandbox.helm("template shop").run().exits(1);
            sandbox.jobsweep("lint shop").run().refused(".helmignore");
        }
    });
}

#[test]
#[ignore = "needs Helm"]
fn the_versions_that_lint_chooses_are_those_that_helm_admits() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("shop", stream([job("seed")]));
        for (constraint, versions) in [
            (">=1.20.0 !=1.20.0", &["1.20.1", "1.34.0"][..]),
            (">=1.21, !=1.21.x, !=1.34.x", &["1.22.0", "1.23.0"]),
            ("~1.20.0 || 1.26 - 1.28", &["1.20.0", "1.26.0"]),
            ("<1.22 || >=1.25", &["1.21.0", "1.34.0"]),
            ("<1.23.0-0", &["1.22.0"]),
        ] {
            sandbox.describe_chart("shop", &format!("kubeVersion: '{constraint}'"));
            let report = sandbox.jobsweep("lint shop").report();
            assert_eq!(fields(report.runs(), "kube_version"), versions, "{constraint}");
            for version in versions {
                sandbox.helm("template shop --kube-version").arg(version).run().success();
            }
        }
        sandbox.describe_chart("shop", "kubeVersion: '>=1.20 &&'");
        sandbox.jobsweep("lint shop").run().refused("chart requires kubeVersion");
    });
}
