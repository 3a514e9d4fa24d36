//! What another namespace has, and a finished hook Job does or does not stay for.

use super::*;

/// `shop` is uninstalled in `ns`, and live in `other`.
fn beside_namesake(others: impl IntoIterator<Item = Value>) -> Vec<String> {
    let hooks = [bare_job("setup"), core("ServiceAccount", "setup")];
    let cluster = Cluster {
        release_namespace: Some("other"),
        revisions: vec![("deployed", vec![])],
        ..Cluster::uninstalled(hooks).with(others)
    };
    Vec::from_iter(cluster.plan().deletable().map(|leftover| leftover.kind.clone()))
}

fn stamped(home: &str, object: Value) -> Value {
    let marks =
        json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": home});
    with_metadata(labelled(object), json!({"annotations": marks}))
}

#[test]
fn a_namesakes_objects_are_no_sign_of_life_for_a_job() {
    let metadata = json!({
        "labels": {"pod-template-hash": "5d9"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d9", "uid": "unread"}],
    });
    let namesakes = [
        stamped("other", deployment("serve")),
        with_metadata(pod_of("", "web-5d9-x", "Running"), metadata),
        stamped("other", core("Service", "web")),
        labelled(core("Endpoints", "web")),
    ];
    assert_eq!(beside_namesake(namesakes.map(|object| in_namespace("other", object))), ["Job"]);
    assert_eq!(beside_namesake([stamped("other", core("ConfigMap", "guest"))]), ["Job"]);
}

#[test]
fn a_sign_that_only_lies_in_the_namesakes_namespace_still_counts() {
    for sign in [labelled(core("ConfigMap", "app")), stamped("ns", core("ConfigMap", "app"))] {
        assert_eq!(beside_namesake([in_namespace("other", sign)]), NOTHING);
    }
}

fn worker(arguments: &[&str]) -> Value {
    let container = json!({"name": "main", "image": "example/ns:1", "args": arguments});
    with_pod(deployment(""), json!({"containers": [container]}))
}

fn deletable_with_rights_unseen(workload: Value) -> Vec<String> {
    let cluster = Cluster::live([], [bare_job("migrate")]).with([workload]);
    cluster.deletable_without(refused(RBAC, "rolebindings"))
}

#[test]
fn a_word_in_another_namespace_holds_a_job_only_beside_the_jobs_namespace() {
    let deletable =
        |arguments| deletable_with_rights_unseen(in_namespace("other", worker(arguments)));
    assert_eq!(deletable(&["migrate"]), ["migrate"]);
    assert_eq!(deletable(&["--in=ns", "migrate"]), NOTHING);

    let script = "python -c 'api.read_namespaced_job(\"migrate\", team())'";
    assert_eq!(deletable_with_rights_unseen(in_namespace("other", deployment(script))), NOTHING);
}

#[test]
fn rights_that_were_not_seen_count_as_granted() {
    let seen = Cluster::live([], [bare_job("migrate")]).with([worker(&["migrate"])]);
    assert_eq!(seen.deletable(), ["migrate"]);
    assert_eq!(deletable_with_rights_unseen(worker(&["migrate"])), NOTHING);
}

#[test]
fn a_scheduled_sweep_holds_no_job_that_its_flags_name() {
    let arguments = ["sweep", "--rerun=migrate", "--selector=app.kubernetes.io/instance=shop"];
    let container = json!({"name": "sweep", "image": "example/jobsweep:1", "args": arguments});
    let sweeper = with_pod(deployment(""), json!({"containers": [container]}));
    assert_eq!(deletable_with_rights_unseen(sweeper), ["migrate"]);
}

#[test]
fn a_custom_resource_that_refers_to_a_job_holds_it() {
    let gate = json!({"spec": {"after": {"kind": "Job", "name": "migrate"}}});
    let cluster = Cluster::live([], [bare_job("migrate")]);
    assert_eq!(cluster.with([object("a.example/v1", "Gate", "gate", gate)]).deletable(), NOTHING);
}
