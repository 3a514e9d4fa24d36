//! The cleanup Job that render adds before 1.23. The cluster suite runs it for real.

use serde_json::{Value, json};

use crate::support::*;

fn cleaned(flags: &str, objects: impl IntoIterator<Item = Manifest>) -> String {
    render(&format!("--kube-version 1.20 {flags}"), &stream(objects)).stdout
}

fn pod(output: &str) -> Value {
    added_jobs(output)[0]["spec"]["template"]["spec"].clone()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["initContainers"]).chain(items(&pod["containers"]))
}

#[test]
fn either_form_satisfies_lint_and_a_second_render() {
    for form in ["hook", "job"] {
        let flags = format!("--kube-version 1.20 --cleanup {form}");
        let input = stream([job("a"), job("b").ttl(600), job("c").within("other")]);
        let output = render(&flags, &input).stdout;
        assert!(output.starts_with(&input));
        assert_says(&output, &format!("`--cleanup {form}` asks for one"));
        assert_eq!(added_jobs(&output).len(), 2, "one for each namespace");
        assert_eq!(output.contains("helm.sh/hook"), form == "hook");

        let report = lint("--kube-version 1.20", &output);
        assert!(report.findings().all(|finding| finding["severity"] == "note"), "{:#}", report.0);
        for name in ["a", "b", "c"] {
            let fates = [&report.job(name)["on_success"], &report.job(name)["on_failure"]];
            assert_eq!(fates, ["cleanup-job", "uninstall"], "{form} {name}");
        }
        assert_eq!(render(&flags, &output).stdout, output);
    }
}

#[test]
fn its_role_names_only_the_jobs_that_are_safe_to_delete() {
    let proxied =
        json!([{"name": "a", "image": "a:1"}, {"name": "b", "image": "envoyproxy/envoy:v1"}]);
    let output = cleaned(
        "--cleanup hook",
        [
            job("target"),
            job("suspended").set(&["spec", "suspend"], true),
            job("endless").pod("containers", proxied),
            job("awaited"),
            deployment("web").waiting_for("awaited"),
            job("kept").kept(),
            job("hook").hook("post-install"),
            job("--all"),
        ],
    );
    let role = documents(&output).into_iter().find(|object| object["kind"] == "Role").unwrap();
    assert_eq!(role["rules"][0]["resourceNames"], json!(["target"]));
    assert_omits(&pod(&output).to_string(), "--all");
}

#[test]
fn none_is_added_where_none_is_wanted() {
    let input = stream([job("a")]);
    for flags in ["--kube-version 1.20 --cleanup none", "--kube-version 1.20 --gitops"] {
        let outcome = render(flags, &input);
        assert_eq!(outcome.stdout, input);
        assert_says(&outcome.stderr, "job-never-cleaned");
    }
    let has_ttl = stream([job("a").ttl(600)]);
    assert_eq!(render("--kube-version 1.22", &has_ttl).stdout, has_ttl);
}

#[test]
fn the_hook_runs_last() {
    let late = job("late").hook("post-install").annotated("helm.sh/hook-weight", "5000");
    let output = cleaned("", [job("a"), late]);
    let annotations = &added_jobs(&output)[0]["metadata"]["annotations"];
    assert!(text(&annotations["helm.sh/hook-weight"]).parse::<i32>().unwrap() > 5000);
    assert_eq!(annotations["helm.sh/hook"], "post-install,post-upgrade,post-rollback");
}

#[test]
fn no_step_needs_a_shell_or_turns_off_the_pods_own_credentials() {
    for form in ["hook", "job"] {
        let pod = pod(&cleaned(&format!("--cleanup {form}"), [job("a")]));
        for container in containers(&pod) {
            assert_eq!(
                (&container["image"], &container["command"]),
                (&json!(KUBECTL), &json!(["kubectl"]))
            );
            assert!(container["resources"]["requests"].is_object());
            // With such a flag, kubectl ignores the ServiceAccount that is mounted in the Pod.
            assert_omits(&container["args"].to_string(), "--request-timeout");
        }
    }
}

#[test]
fn its_pod_follows_the_settings_or_else_its_targets() {
    let (secrets, tolerations) = (json!([{"name": "own"}]), json!([{"operator": "Exists"}]));
    let target =
        job("a").pod("imagePullSecrets", secrets.clone()).pod("tolerations", tolerations.clone());
    let inherited = pod(&cleaned("", [target.clone()]));
    assert_eq!(
        (&inherited["imagePullSecrets"], &inherited["tolerations"]),
        (&secrets, &tolerations)
    );
    assert_eq!(inherited["securityContext"]["runAsUser"], 65532);

    let flags = "--cleanup-image mirror.example/kubectl:1 --cleanup-pull-secret mirror \
                 --cleanup-toleration spot:NoSchedule --cleanup-node-selector pool=on --cleanup-user none";
    let stated = pod(&cleaned(flags, [target]));
    assert!(containers(&stated).all(|container| container["image"] == "mirror.example/kubectl:1"));
    assert_eq!(stated["imagePullSecrets"], json!([{"name": "mirror"}]));
    assert_eq!(stated["tolerations"][0]["key"], "spot");
    assert_eq!(stated["nodeSelector"], json!({"pool": "on"}));
    assert_eq!(stated["securityContext"].get("runAsUser"), None);
}

#[test]
fn its_name_is_short_stable_and_changes_with_its_targets() {
    let name =
        |objects: &[Manifest]| name_of(&added_jobs(&cleaned("", objects.to_vec()))[0]).to_owned();
    let of_release = |release| job("seed").labelled("app.kubernetes.io/instance", release);
    let names = [
        name(&[job("one-seed")]),
        name(&[job("two-seed")]),
        name(&[job("one-seed"), job(&"x".repeat(63))]),
        name(&[of_release("one")]),
        name(&[of_release("two")]),
    ];
    assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), names.len());
    assert!(names.iter().all(|name| name.len() <= 63));
    assert_eq!(name(&[job("one-seed")]), names[0]);
}

#[test]
fn names_that_look_like_other_types_stay_strings() {
    for name in ["no", "on", "123", "1e3"] {
        let input = stream([job("NAME").within("NAME")]).replace("NAME", &format!("\"{name}\""));
        let output = render("--kube-version 1.20", &input).stdout;
        assert_says(&output, &format!("namespace: '{name}'\n"));
        assert_says(&output, &format!("resourceNames:\n  - '{name}'\n"));
    }
}

#[test]
fn only_a_stated_hook_makes_helm_wait_and_the_report_says_what_follows() {
    let old_cluster = |flags| render(&format!("--kube-version 1.22 {flags}"), &stream([job("a")]));
    let brief = old_cluster("");
    assert_omits(&brief.stdout, "--for=");
    assert_says(&brief.stderr, "stays until the next deploy");
    assert_eq!(old_cluster("--helm-timeout 2h").stdout, brief.stdout, "a preview has no timeout");
    let waiting = old_cluster("--cleanup hook");
    assert_says(&waiting.stdout, "--for=");
    assert_says(&waiting.stderr, "outlasts Helm's --timeout");
}

#[test]
fn very_many_targets_are_shared_out() {
    let input = stream((0..201).map(|number| job(&format!("seed-{number}"))));
    let output = render("--kube-version 1.20", &input).stdout;
    assert_eq!(added_jobs(&output).len(), 2);
    assert_eq!(render("--kube-version 1.20", &output).stdout, output);
}
