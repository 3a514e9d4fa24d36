//! `jobsweep sweep`: what it lists and deletes.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

const NOTHING: [&str; 0] = [];
const FINALIZER: &str = "shop.example/hold";

impl Deployer<'_> {
    pub fn sweep(&self, flags: &str) -> Call {
        let call = self.jobsweep("sweep --kubeconfig admin --older-than 0 --format json");
        call.args(flags).env("KUBECTL_BIN", &self.cluster.kubectl)
    }

    pub fn sweep_away(&self) -> Call {
        self.sweep("--delete --yes --release").arg(&self.name)
    }

    /// Installs these as hooks, and uninstalls the release.
    pub fn strand(&self, hooks: impl IntoIterator<Item = Manifest>) {
        let mark = |hook: Manifest| hook.hook("post-install").labelled(INSTANCE, &self.name);
        self.deploy(hooks.into_iter().map(mark)).run().success();
        self.uninstall();
    }
}

fn listed(report: &Value, field: &str) -> Vec<String> {
    let chosen = items(&report["leftovers"]).filter(|leftover| leftover[field] == true);
    chosen.map(|it| format!("{} {}", text(&it["kind"]), text(&it["name"]))).collect()
}

#[track_caller]
pub fn leftover<'r>(report: &'r Value, name: &str) -> &'r Value {
    let found = items(&report["leftovers"]).find(|leftover| leftover["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

#[test]
#[ignore = "needs a control plane"]
fn removes_a_stranded_job_account_and_webhook_and_only_when_told_to() {
    let cluster = ControlPlane::start("1.34");
    for helm in &cluster.helms {
        let deployer = Deployer::new(&cluster, helm, "shop");
        deployer.copy("charts-examples/leftover-hooks");
        for release in [&deployer.name, "other"] {
            deployer.helm(&format!("install {release} leftover-hooks")).run().success();
            deployer.helm(&format!("uninstall {release}")).run().success();
        }
        let name = &deployer.name;
        let stranded = [
            format!("Job {name}-setup"),
            format!("ServiceAccount {name}-setup"),
            format!("ValidatingWebhookConfiguration {name}-guard"),
        ];
        let list = |flags| {
            let call = deployer.sweep(flags).args("--kubeconfig audited --release").arg(name);
            call.run().success()
        };
        deployer.write_kubeconfig("audited", &cluster.audited_token());
        let writes = cluster.audited_writes();
        for flags in ["", "-A"] {
            let mut found = listed(&list(flags).json(), "deletable");
            found.sort();
            assert_eq!(found, stranded);
        }
        assert_says(&list("--format text").stdout, &format!("Context test, namespace {name}"));
        assert_says(&list("--format text --older-than 1h").stdout, "3 younger than --older-than");
        deployer.sweep("--delete --release").arg(name).run().refused("--yes");
        assert_eq!(cluster.audited_writes(), writes);

        assert_eq!(listed(&list("--delete --yes").json(), "deleted").len(), 3);
        assert_eq!(cluster.audited_writes().len(), writes.len() + 3);
        assert_eq!(
            deployer.contents(),
            ["jobs/other-setup", "pods/other-setup", "serviceaccounts/other-setup"]
        );
        let webhooks = deployer.kubectl("get validatingwebhookconfigurations -o name").run().stdout;
        assert_says(&webhooks, "other-guard");
        assert_omits(&webhooks, name);
        assert_eq!(listed(&list("--delete --yes").json(), "deleted"), NOTHING);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn in_a_live_release_it_takes_finished_jobs_and_the_hooks_of_earlier_revisions() {
    under_each_helm("1.20", |deployer| {
        deployer.deploy([account("old").hook("pre-install"), job("seed")]).run().success();
        deployer
            .deploy([job("seed"), job("broken").failing(), config_map("plain")])
            .run()
            .success();
        eventually(NOTHING, || deployer.running_jobs());
        let report = deployer.sweep("").run().success().json();
        assert_says(text(&leftover(&report, "old")["reason"]), "earlier revision");
        assert_says(text(&leftover(&report, "seed")["reason"]), "the next upgrade runs it again");
        deployer.sweep_away().run().success();
        assert_eq!(deployer.contents(), ["configmaps/plain"]);
    });
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs a control plane"]
fn asks_first_on_a_terminal() {
    under_each_helm("1.34", |deployer| {
        deployer.strand([account("setup")]);
        let answer = |answer: &str| {
            let command = format!(
                "jobsweep sweep --kubeconfig admin --older-than 0 --delete --release {}",
                deployer.name
            );
            deployer
                .on_terminal(&command)
                .env("KUBECTL_BIN", &deployer.cluster.kubectl)
                .stdin(answer)
                .run()
        };
        assert_says(&answer("n\n").exits(1).stdout, "Delete 1 object in context test?");
        assert_eq!(deployer.contents(), ["serviceaccounts/setup"]);
        answer("y\n").success();
        assert_eq!(deployer.contents(), NOTHING);
    });
}

#[test]
#[ignore = "needs a control plane"]
fn waits_out_a_finalizer_and_names_one_that_stays() {
    under_each_helm("1.34", |deployer| {
        deployer.strand([
            config_map("held").set(&["metadata", "finalizers"], [FINALIZER]),
            account("free"),
        ]);
        let report = deployer.sweep_away().args("--timeout 2").run().exits(1).json();
        assert_eq!(listed(&report, "deleted"), ["ServiceAccount free"]);
        assert_says(text(&leftover(&report, "held")["reason"]), FINALIZER);
        assert_eq!(deployer.list("configmaps")[0]["metadata"]["finalizers"], json!([FINALIZER]));
        let report = deployer.sweep("").run().success().json();
        assert_says(
            text(&leftover(&report, "held")["reason"]),
            "terminating, held by the finalizer",
        );

        let kubectl = deployer.script(
            "kubectl",
            &format!("echo $1 >> calls; exec '{}' \"$@\"", deployer.cluster.kubectl.display()),
        );
        deployer.write("calls", "");
        thread::scope(|scope| {
            let sweep = scope.spawn(|| deployer.sweep_away().env("KUBECTL_BIN", &kubectl).run());
            eventually(true, || deployer.read("calls").contains("delete\nget\nget\n"));
            thread::sleep(Duration::from_secs(1));
            assert!(!sweep.is_finished());
            let lifted = json!({"metadata": {"finalizers": null}});
            deployer.cluster.api.patch(&deployer.path_of("configmaps/held"), lifted).unwrap();
            assert_eq!(
                listed(&sweep.join().unwrap().success().json(), "deleted"),
                ["ConfigMap held"]
            );
        });
    });
}

#[test]
#[ignore = "needs a control plane"]
fn deletes_only_the_very_object_that_it_listed() {
    under_each_helm("1.34", |deployer| {
        deployer.strand([account("replaced"), config_map("vanished")]);
        let real = format!("'{}' --kubeconfig admin", deployer.cluster.kubectl.display());
        let meddle = format!(
            "case \"$*\" in\n\
             *--raw*replaced*) {real} delete sa replaced; {real} create sa replaced;;\n\
             *--raw*vanished*) {real} delete configmap vanished;;\n\
             esac >/dev/null </dev/null\nexec {real} \"$@\""
        );
        deployer
            .sweep_away()
            .env("KUBECTL_BIN", deployer.script("kubectl", &meddle))
            .run()
            .success();
        assert_eq!(deployer.contents(), ["serviceaccounts/replaced"]);
    });
}

#[test]
#[ignore = "needs a control plane"]
fn a_broken_custom_kind_and_odd_characters_do_not_stop_it() {
    let cluster = ControlPlane::start("1.22");
    let deployer = Deployer::new(&cluster, &cluster.helms[0], "shop");
    deployer.strand([account("setup")]);
    let odd = config_map("odd").set(&["data", "a"], "\u{7f}\u{85}\u{fffe}");
    cluster.api.post(&deployer.path_of("configmaps"), odd.0).unwrap();

    let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let gone = json!({"service": {"namespace": deployer.name, "name": "gone"}});
    let definition = json!({
        "group": "shop.example", "scope": "Namespaced", "names": {"plural": "orders", "kind": "Order"},
        "versions": [version("v1", true), version("v2", false)],
        "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": gone}},
    });
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "orders.shop.example");
    deployer.apply([crd.set(&["spec"], definition)]);
    let orders = format!("/apis/shop.example/v1/namespaces/{}/orders", deployer.name);
    eventually(true, || {
        cluster.api.post(&orders, object("shop.example/v1", "Order", "a").0).is_ok()
    });

    let report = deployer.sweep("").run().success().json();
    assert_eq!(listed(&report, "deletable"), ["ServiceAccount setup"]);
    assert_eq!(report["warnings"], json!(["Could not list `orders.shop.example`."]));
}

#[test]
#[ignore = "needs a control plane"]
fn two_thousand_jobs_take_no_more_calls_than_two() {
    let cluster = ControlPlane::start("1.34");
    let deployer = Deployer::new(&cluster, &cluster.helms[1], "shop");
    deployer.deploy([config_map("plain")]).run().success();
    let counting = |name, program: &std::path::Path| {
        deployer.script(name, &format!("echo >> calls; exec '{}' \"$@\"", program.display()))
    };
    let (kubectl, helm) =
        (counting("kubectl", &cluster.kubectl), counting("helm", &cluster.helms[1].program));

    let add_finished_job = |number: usize| {
        // With `managedBy`, the controller makes no Pods, and the status is ours to write.
        let job = job(&format!("job-{number}"))
            .set(&["spec", "managedBy"], "shop.example/test")
            .annotated("meta.helm.sh/release-name", &deployer.name)
            .annotated("meta.helm.sh/release-namespace", &deployer.name);
        cluster.api.post(&deployer.path_of("jobs"), job.0).unwrap();
        let time = "2020-01-01T00:00:00Z";
        let conditions = ["SuccessCriteriaMet", "Complete"]
            .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": time}));
        let status = json!({"status": {"startTime": time, "completionTime": time, "conditions": conditions}});
        cluster.api.patch(&deployer.path_of(&format!("jobs/job-{number}/status")), status).unwrap();
    };
    let calls = [0..2, 2..2000].map(|numbers| {
        numbers.clone().for_each(add_finished_job);
        deployer.write("calls", "");
        let call =
            deployer.sweep("--older-than 1h").env("KUBECTL_BIN", &kubectl).env("HELM_BIN", &helm);
        assert_eq!(listed(&call.run().success().json(), "deletable").len(), numbers.end);
        deployer.read("calls").lines().count()
    });
    assert_eq!(calls[0], calls[1]);
    assert!((1..20).contains(&calls[0]), "{calls:?}");
}

#[test]
#[ignore = "needs a control plane"]
fn all_releases_takes_succeeded_jobs_and_the_pods_of_those_that_must_stay() {
    under_each_helm("1.34", |deployer| {
        let jobs = [job("done"), job("broken").failing(), job("once").script("createdb shop")];
        deployer.deploy(jobs).run().success();
        deployer.chart("second", stream([job("other"), account("hook").hook("pre-install")]));
        deployer.helm("install second second").run().success();
        eventually(NOTHING, || deployer.running_jobs());

        deployer.sweep("--delete --yes").run().refused("--all-releases");
        deployer.sweep("--delete --yes --all-releases --pods").run().success();
        assert_eq!(
            deployer.contents(),
            ["jobs/broken", "jobs/once", "pods/broken", "serviceaccounts/hook"]
        );
        deployer.kubectl("wait --for=condition=complete job/once --timeout=0").run().success();
    });
}

#[test]
#[ignore = "needs a control plane"]
fn a_webhook_goes_in_the_same_sweep_as_its_service() {
    under_each_helm("1.34", |deployer| {
        let service =
            object("v1", "Service", "gate").set(&["spec", "ports"], json!([{"port": 443}]));
        deployer.strand([service, webhook(&deployer.name, &deployer.name, "gate")]);
        let report = deployer.sweep_away().run().success().json();
        assert_eq!(listed(&report, "deleted").len(), 2, "{report:#}");
    });
}
