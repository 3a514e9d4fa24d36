//! The faults of order in `fixtures/order`, other spellings of them, and their sound twins.

use serde_json::{Value, json};

use crate::support::*;

const CANNOT_RUN: &str = "job-cannot-run";

fn migration(events: &str) -> Manifest {
    job("migrate").hook(events).policy("before-hook-creation,hook-succeeded").ttl(600)
}

fn container(workload: Manifest, field: &str, value: Value) -> Manifest {
    let mut workload = workload;
    workload.0["spec"]["template"]["spec"]["containers"][0][field] = value;
    workload
}

fn reading(workload: Manifest, secret: &str) -> Manifest {
    container(workload, "envFrom", json!([{"secretRef": {"name": secret}}]))
}

fn weighing(hook: Manifest, weight: i32) -> Manifest {
    hook.annotated("helm.sh/hook-weight", &weight.to_string())
}

/// The messages of that rule, each after its level.
fn said(rule: &str, flags: &str, manifests: impl IntoIterator<Item = Manifest>) -> Vec<String> {
    messages(rule, &lint(flags, stream(manifests)))
}

fn said_at_upgrade(rule: &str, old: &[Manifest], new: &[Manifest]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", stream(old.to_vec()));
    let call = sandbox.jobsweep("lint --previous old.yaml").stdin(stream(new.to_vec()));
    messages(rule, &call.report())
}

fn messages(rule: &str, report: &Report) -> Vec<String> {
    let findings = report.findings().filter(|finding| finding["rule"] == rule);
    findings.map(|it| format!("{}: {}", text(&it["severity"]), text(&it["message"]))).collect()
}

#[track_caller]
fn assert_one(messages: Vec<String>, level: &str, step: &str) {
    assert_eq!(messages.len(), 1, "{messages:?}");
    assert!(messages[0].starts_with(level), "{messages:?}");
    assert_says(&messages[0], step);
}

#[track_caller]
fn assert_none(messages: Vec<String>) {
    assert_eq!(messages, [""; 0]);
}

/// Each way to have the Secret `env` made at run time.
fn makers_of_a_secret() -> [Manifest; 6] {
    let maker = |script: &str| job("keys").ttl(600).script(script);
    [
        object("cert-manager.io/v1", "Certificate", "tls").set(&["spec", "secretName"], "env"),
        object("external-secrets.io/v1", "ExternalSecret", "env"),
        object("bitnami.com/v1alpha1", "SealedSecret", "env"),
        maker("kubectl create secret generic env --from-literal=a=b"),
        maker("kubectl create secret tls env --dry-run=client -o yaml | kubectl apply -f -"),
        maker("kubectl apply -f - <<END\napiVersion: v1\nkind: Secret\nmetadata: {name: env}\nEND"),
    ]
}

#[test]
fn every_row_that_needs_no_helm_holds() {
    assert_rows_hold(&Sandbox::new(), "fixtures/order", |input| input.ends_with(".yaml"));
}

#[test]
fn what_is_made_at_run_time_counts_from_the_step_that_makes_it() {
    for maker in makers_of_a_secret() {
        let hook = reading(migration("pre-install"), "env");
        assert_one(said(CANNOT_RUN, "", [maker.clone(), hook.clone()]), "warning", "pre-install");
        let earlier = weighing(maker.hook("pre-install"), -1);
        assert_none(said(CANNOT_RUN, "", [earlier, hook]));
    }
}

#[test]
fn a_workload_cannot_wait_for_what_a_post_hook_makes() {
    for maker in makers_of_a_secret() {
        let deadlocks = |event| {
            said(
                "hook-deadlock",
                "",
                [maker.clone().hook(event), reading(deployment("web"), "env")],
            )
        };
        assert_one(deadlocks("post-install"), "warning", "post-install");
        assert_none(deadlocks("pre-install"));
    }
}

#[test]
fn a_service_counts_wherever_it_is_plainly_an_address() {
    let connecting = |name: &str, value: &str| {
        let variables = json!([{"name": name, "value": value}]);
        let hook = container(migration("pre-install"), "env", variables);
        stream([object("v1", "Service", "db"), hook])
    };
    for (name, value) in [
        ("PGHOST", "db"),
        ("DB_HOST", "db.shop.svc.cluster.local"),
        ("DATABASE_URL", "postgres://shop:hunter2@db:5432/shop"),
        ("SOURCE", "jdbc:mysql://db/shop"),
        ("DSN", "shop:hunter2@tcp(db:3306)/shop"),
        ("DB_CONNECTION", "host=db password=hunter2"),
        ("MONGO_URI", "mongodb://db-0.db:27017,db-1.db:27017/shop"),
        ("ConnectionStrings__Main", "Server=tcp:db,1433;Password=hunter2"),
    ] {
        let input = connecting(name, value);
        assert_one(messages(CANNOT_RUN, &lint("-n shop", &input)), "warning", "pre-install");
        let report = Sandbox::new().jobsweep("lint -n shop").stdin(&input).run().success();
        assert_omits(&report.stdout, "hunter2");
    }
    for (name, value) in
        [("DB_HOST", "db.other.svc"), ("DB_NAME", "db"), ("DB_HOST", "db2"), ("CERT_HOSTS", "db")]
    {
        assert_none(messages(CANNOT_RUN, &lint("-n shop", connecting(name, value))));
    }
}

#[test]
fn of_a_whole_applications_addresses_only_the_databases_counts() {
    let lacking = |service: &str, names: &[&str]| {
        let variable =
            |name: &&str| json!({"name": format!("{name}_HOST"), "value": name.to_lowercase()});
        let hook = container(migration("pre-install"), "env", names.iter().map(variable).collect());
        said(CANNOT_RUN, "", [object("v1", "Service", service), hook])
    };
    assert_one(lacking("api", &["API", "DB"]), "warning", "pre-install");
    assert_none(lacking("api", &["API", "DB", "KAFKA", "MAIL"]));
    assert_one(lacking("db", &["API", "DB", "KAFKA", "MAIL"]), "warning", "pre-install");
}

#[test]
fn a_pre_upgrade_hook_meets_the_old_objects() {
    let secret = |key: &str| object("v1", "Secret", "env").set(&["stringData", key], "x");
    let variable =
        json!([{"name": "B", "valueFrom": {"secretKeyRef": {"name": "env", "key": "b"}}}]);
    let hook = |event| container(migration(event), "env", variable.clone());
    for old in [config_map("other"), secret("a")] {
        let at = |event| {
            said_at_upgrade(CANNOT_RUN, std::slice::from_ref(&old), &[secret("b"), hook(event)])
        };
        assert_one(at("pre-upgrade"), "warning", "pre-upgrade");
        assert_none(at("post-upgrade"));
    }
    assert_none(said_at_upgrade(CANNOT_RUN, &[secret("b")], &[secret("b"), hook("pre-upgrade")]));
}

#[test]
fn an_existing_release_never_gets_a_new_install_hook() {
    let rule = "hook-changed-on-upgrade";
    let chart =
        |events| [object("v1", "Secret", "env").hook(events), reading(deployment("web"), "env")];
    let old = [deployment("web")];
    assert_one(said_at_upgrade(rule, &old, &chart("pre-install")), "warning", "upgrade");
    assert_none(said_at_upgrade(rule, &old, &chart("pre-install,pre-upgrade")));
    assert_none(said_at_upgrade(rule, &chart("pre-install"), &chart("pre-install")));
}

#[test]
fn a_delete_hook_needs_its_object_and_the_rights_of_its_call() {
    let undo = |event: &str, resource: &str, verbs: &str, call: &str| {
        let grants = rights("undo", "", resource, verbs);
        let grants = grants.map(|it| weighing(it.hook(event).policy("hook-succeeded"), -1));
        let hook = migration(event).pod("serviceAccountName", "undo").kubectl(call);
        said(CANNOT_RUN, "", grants.into_iter().chain([hook, config_map("env")]))
    };
    let of_map = |event, verbs, flags: &str| {
        undo(event, "configmaps", verbs, &format!("delete configmap env{flags}"))
    };
    assert_one(of_map("post-delete", "delete", ""), "warning", "post-delete");
    assert_one(of_map("pre-delete", "delete", ""), "note", "pre-delete");
    assert_none(of_map("post-delete", "delete", " --ignore-not-found"));
    assert_one(of_map("post-delete", "get", " --ignore-not-found"), "warning", "no right");
    for call in [
        "get --raw /apis/metrics.k8s.io/v1beta1/nodes",
        "get --raw /api/v1/namespaces/shop/services/web/proxy/ready",
        "get configmap cluster-info --namespace kube-public",
    ] {
        assert_none(undo("post-install", "secrets", "get", call));
    }

    let slow = " --ignore-not-found --cascade=foreground";
    assert_one(of_map("pre-delete", "get delete", slow), "warning", "right to look");
    assert_none(of_map("pre-delete", "get list watch delete", slow));
    assert_none(of_map("pre-delete", "get delete", &format!("{slow} --wait=false")));

    let of_volume = undo("pre-delete", "persistentvolumes", "*", "delete pv a --ignore-not-found");
    assert_one(of_volume, "warning", "pre-delete");
}

#[test]
fn what_a_job_made_stays_unless_something_deletes_it() {
    let rule = "left-after-uninstall";
    let maker = migration("post-install").kubectl("create configmap state");
    assert_one(said(rule, "", [maker.clone()]), "warning", "post-install");
    let undo = job("undo").hook("post-delete").ttl(600);
    assert_none(said(rule, "", [maker, undo.kubectl("delete cm state --ignore-not-found")]));
}

#[test]
fn a_shorter_ttl_can_expire_during_the_upgrade() {
    let from_to = |old, new| {
        let [old, new] = [old, new].map(|ttl| [job("seed").ttl(ttl)]);
        said_at_upgrade("ttl-expires-during-upgrade", &old, &new)
    };
    assert_one(from_to(86_400, 600), "warning", "upgrade");
    assert_none(from_to(600, 86_400));
    assert_none(from_to(600, 600));
}

#[test]
fn a_hook_is_held_only_to_what_every_workload_has() {
    let settings = [
        ("tolerations", json!([{"key": "shop", "operator": "Exists"}])),
        ("imagePullSecrets", json!([{"name": "registry"}])),
    ];
    for (field, value) in settings {
        let (web, hook) = (deployment("web").pod(field, value.clone()), migration("pre-install"));
        assert_one(said(CANNOT_RUN, "", [web.clone(), hook.clone()]), "note", field);
        assert_none(said(CANNOT_RUN, "", [web.clone(), deployment("cache"), hook.clone()]));
        assert_none(said(CANNOT_RUN, "", [web, hook.pod(field, value)]));
    }
}

#[test]
fn a_command_connects_only_to_what_its_program_takes_for_a_host() {
    let running = |script| {
        said(
            CANNOT_RUN,
            "",
            [object("v1", "Service", "db"), migration("pre-install").script(script)],
        )
    };
    for script in [
        "mysql -hdb", "psql 'host=db user=a'", "pg_dump -h db a", "nc -z db 5432",
        "mc alias set a http://db",
    ] {
        assert_one(running(script), "warning", "pre-install");
    }
    for script in [
        "createdb -h rds.example db",
        "curl -o db https://shop.example",
        "if pg_isready -h db; then pg_dump -h db shop; fi",
        "pg_isready -h db || exit 0; pg_dump -h db shop",
        "kubectl create secret generic dsn --from-literal=url=postgres://db/shop",
    ] {
        assert_none(running(script));
    }
}

#[test]
fn a_host_that_goes_into_a_certificate_is_not_connected_to() {
    let running = |script| {
        let hook = container(
            migration("pre-install").script(script),
            "env",
            json!([{"name": "HOST", "value": "db"}]),
        );
        said(CANNOT_RUN, "", [object("v1", "Service", "db"), hook])
    };
    assert_one(running("db-utils init --certs-dir /certs"), "warning", "pre-install");
    assert_one(
        running("mkdir certs; db-utils cert create; db-utils init"),
        "warning",
        "pre-install",
    );
    assert_none(running("db-utils certs"));
}

#[test]
fn a_pre_upgrade_hook_has_the_rights_of_the_old_revision() {
    let chart = |verbs| {
        let hook = migration("pre-upgrade").pod("serviceAccountName", "app");
        let hook = hook.kubectl("delete secret cache --ignore-not-found");
        Vec::from_iter(rights("app", "", "secrets", verbs).into_iter().chain([hook]))
    };
    assert_one(said_at_upgrade(CANNOT_RUN, &chart("get"), &chart("delete")), "warning", "no right");

    let mut renamed = chart("delete");
    renamed[2].0["metadata"]["name"] = "app-2".into();
    assert_none(said_at_upgrade(CANNOT_RUN, &chart("delete"), &renamed));
}

#[test]
fn an_object_that_may_come_from_elsewhere_is_not_missed() {
    let (secret, hook) = (object("v1", "Secret", "env"), reading(migration("pre-upgrade"), "env"));
    let old = [reading(deployment("web"), "env")];
    assert_none(said_at_upgrade(CANNOT_RUN, &old, &[secret.clone(), hook]));

    let undo = migration("post-delete").pod("serviceAccountName", "admin");
    assert_none(said(CANNOT_RUN, "-n shop", [secret, undo.kubectl("delete secret env -n other")]));
}

#[test]
fn a_pull_secret_that_comes_too_late_is_a_note() {
    let hook = migration("pre-install").pod("imagePullSecrets", json!([{"name": "registry"}]));
    assert_one(
        said(CANNOT_RUN, "", [object("v1", "Secret", "registry"), hook]),
        "note",
        "pre-install",
    );
}

#[test]
fn a_workload_that_migrates_by_itself_waits_for_no_hook() {
    let starting_with = |script: &str| {
        let gate = json!([{"name": "wait-for-migrations", "command": ["sh", "-c", script]}]);
        let web = deployment("web").pod("initContainers", gate);
        said("hook-deadlock", "", [web, migration("post-install")])
    };
    let polling = "until psql -c 'select 1 from schema_migrations'; do sleep 1; done";
    assert_one(starting_with(polling), "warning", "post-install");
    assert_none(starting_with("./manage.py wait_for_db && ./manage.py migrate"));
}

#[test]
fn advice_deletes_only_what_is_plainly_the_releases_and_makes_no_deadlock() {
    let help = |rule, manifests: Vec<Manifest>| {
        text(&lint("-n shop", stream(manifests)).finding(rule)["help"]).to_owned()
    };
    let after =
        |script| help("left-after-uninstall", vec![migration("post-install").script(script)]);
    assert_says(&after("kubectl create configmap state"), "delete it");
    for script in [
        "kubectl create configmap coredns -n kube-system --dry-run=client -o yaml | kubectl apply -f -",
        "kubectl apply -f - <<END\n{apiVersion: v1, kind: ConfigMap, metadata: {name: auth}}\nEND",
        "kubectl create -f - <<END\n{apiVersion: db.example/v1, kind: Cluster, metadata: {name: a}}\nEND",
    ] {
        assert_omits(&after(script), "delete it");
    }

    let maker = migration("pre-install").script("psql -h db; kubectl create secret generic env");
    let chart = vec![maker, object("v1", "Service", "db"), reading(deployment("web"), "env")];
    assert_omits(&help(CANNOT_RUN, chart), "post-install");
}
