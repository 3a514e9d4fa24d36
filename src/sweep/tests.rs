//! Sweep's verdicts on clusters that are written out as JSON.

use serde_json::{Value, json};

use super::*;
use crate::manifest::{self, Gitops};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const NOTHING: [&str; 0] = [];

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let namespace =
        (!manifest::is_cluster_scoped(kind) && !kind.ends_with("Class")).then_some("ns");
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("{kind}/{name}")});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), rest)
}

fn merged(mut base: Value, extra: Value) -> Value {
    let Value::Object(fields) = extra else { return extra };
    for (key, value) in fields {
        base[&key] = merged(base[&key].take(), value);
    }
    base
}

fn core(kind: &str, name: &str) -> Value {
    object("v1", kind, name, json!({}))
}

fn labelled(object: Value) -> Value {
    merged(object, json!({"metadata": {"labels": {"app.kubernetes.io/instance": "shop"}}}))
}

fn hook_at(event: &str, object: Value) -> Value {
    merged(labelled(object), json!({"metadata": {"annotations": {"helm.sh/hook": event}}}))
}

fn hook(object: Value) -> Value {
    hook_at("post-install", object)
}

fn running(script: &str) -> Value {
    let container = json!({"name": "main", "image": "shop", "command": ["sh", "-c", script]});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

fn deployment(script: &str) -> Value {
    object("apps/v1", "Deployment", "web", running(script))
}

fn job(name: &str, script: &str, end: &str) -> Value {
    let marks =
        json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "ns"});
    let status = json!({"conditions": [{"type": end, "status": "True"}]});
    merged(
        object("batch/v1", "Job", name, running(script)),
        json!({"metadata": {"annotations": marks}, "status": status}),
    )
}

fn pod_of(job: &str, name: &str, phase: &str) -> Value {
    let metadata = json!({"ownerReferences": [{"uid": format!("Job/{job}")}]});
    labelled(object("v1", "Pod", name, json!({"metadata": metadata, "status": {"phase": phase}})))
}

fn binding(name: &str, role: &str, accounts: &[&str]) -> Value {
    let subjects = accounts.iter().map(|name| json!({"kind": "ServiceAccount", "name": name}));
    let fields =
        json!({"roleRef": {"kind": "Role", "name": role}, "subjects": Vec::from_iter(subjects)});
    object(RBAC, "RoleBinding", name, fields)
}

fn webhook(service: &str) -> Value {
    let calls =
        json!({"webhooks": [{"clientConfig": {"service": {"namespace": "ns", "name": service}}}]});
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", calls)
}

#[derive(Default)]
struct Cluster {
    /// The current revision of `shop`, which is uninstalled without one.
    current: Option<Vec<Value>>,
    /// Hooks that are in the cluster, and in an earlier revision.
    hooks: Vec<Value>,
    others: Vec<Value>,
    release_namespace: Option<&'static str>,
    refused: &'static [&'static str],
    scope: Scope,
}

impl Cluster {
    fn live(current: impl Into<Vec<Value>>, hooks: impl IntoIterator<Item = Value>) -> Self {
        Self { current: Some(current.into()), ..Self::uninstalled(hooks) }
    }

    fn uninstalled(hooks: impl IntoIterator<Item = Value>) -> Self {
        Self { hooks: hooks.into_iter().map(hook).collect(), ..Self::default() }
    }

    fn with(mut self, others: impl IntoIterator<Item = Value>) -> Self {
        self.others.extend(others);
        self
    }

    fn sweep(&self) -> Vec<Leftover> {
        let stream =
            |objects: &[Value]| objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>();
        let mut records = Records::default();
        records.covers_all_namespaces = true;
        if let Some(namespace) = self.release_namespace.or(self.current.as_ref().and(Some("ns"))) {
            let record = json!({"name": "shop", "namespace": namespace, "revision": "2", "status": "deployed"});
            records.releases.push(serde_json::from_value(record).unwrap());
        }
        let mut text = stream(&self.hooks) + &stream(&self.others);
        if let Some(current) = &self.current {
            // A chart's manifests rarely state their namespace.
            records
                .add_revision(
                    0,
                    stream(current).replace(r#""namespace":"ns""#, r#""namespace":null"#),
                    true,
                )
                .unwrap();
            records.add_revision(0, stream(&self.hooks), false).unwrap();
            let applied =
                current.iter().filter(|it| it["metadata"]["annotations"]["helm.sh/hook"].is_null());
            text += &stream(&Vec::from_iter(applied.cloned()));
        }
        let documents = crate::yaml::read(&text).unwrap();
        let objects = manifest::objects(&documents, Gitops::Off).unwrap();
        let refused = self.refused.iter().map(ToString::to_string).collect();
        let now = std::time::SystemTime::now();
        let view =
            View { in_scope: objects.len(), objects, refused, covers_all_namespaces: true, now };
        leftovers(&view, &records, &self.scope)
    }

    fn deletable(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.sweep().into_iter().filter(|it| it.deletable).map(|it| it.name).collect();
        names.sort();
        names
    }
}

#[test]
fn a_live_release_keeps_install_only_hooks_of_any_other_kind_for_a_person_to_decide() {
    let hooks = [
        core("Service", "db"),
        core("ResourceQuota", "quota"),
        object("networking.k8s.io/v1", "IngressClass", "class", json!({})),
        object("batch/v1", "CronJob", "backup", json!({"spec": {"jobTemplate": running("dump")}})),
        object(RBAC, "ClusterRole", "reader", json!({})),
        object("shop.example/v1", "Order", "order", json!({})),
    ];
    let leftovers = Cluster::live([], hooks).sweep();
    assert_eq!(leftovers.len(), 6);
    assert!(leftovers.iter().all(|it| it.needs_decision && !it.deletable), "{leftovers:#?}");
}

#[test]
fn earlier_accounts_roles_and_config_go_unless_something_names_them() {
    let hooks = || {
        [
            core("ServiceAccount", "a"),
            object(RBAC, "Role", "b", json!({})),
            binding("z", "b", &["a"]),
            core("ConfigMap", "d"),
        ]
    };
    assert_eq!(Cluster::live([], hooks()).deletable(), ["a", "b", "d", "z"]);
    let naming = |text: &str| object("v1", "ConfigMap", "plain", json!({"data": {"file": text}}));
    assert_eq!(Cluster::live([naming("account: a")], hooks()).deletable(), ["d"]);
    assert_eq!(
        Cluster::live([], hooks()).with([deployment("serve --role ${R:-b} ns/d")]).deletable(),
        ["a", "z"]
    );
    let shared = Cluster::live([], [binding("z", "b", &["gone", "theirs"])]);
    assert_eq!(shared.with([core("ServiceAccount", "theirs")]).deletable(), NOTHING);
}

#[test]
fn an_account_stays_with_a_token_that_somebody_made() {
    let token = |name| {
        let marks = json!({"kubernetes.io/service-account.name": "ci", "kubernetes.io/service-account.uid": "ServiceAccount/ci"});
        object("v1", "Secret", name, json!({"metadata": {"annotations": marks}}))
    };
    let with =
        |name| Cluster::live([], [core("ServiceAccount", "ci")]).with([token(name)]).deletable();
    assert_eq!(with("ci-token"), NOTHING);
    assert_eq!(with("ci-token-x7k2p"), ["ci"]);
}

#[test]
fn no_record_is_no_proof_of_an_uninstall() {
    let stranded = || {
        Cluster::uninstalled([
            object("networking.k8s.io/v1", "NetworkPolicy", "deny", json!({})),
            job("setup", "true", "Complete"),
            core("Service", "api"),
        ])
    };
    let kept = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
    let no_signs = [
        core("PersistentVolumeClaim", "data"),
        merged(core("Secret", "key"), kept),
        pod_of("setup", "setup-1", "Succeeded"),
        core("Endpoints", "api"),
    ];
    assert_eq!(stranded().with(no_signs.map(labelled)).deletable(), ["api", "deny", "setup"]);

    let annotated = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "shop"}}});
    for sign in [labelled(core("ConfigMap", "app")), merged(core("Service", "app"), annotated)] {
        assert_eq!(stranded().with([sign]).deletable(), NOTHING);
    }
    assert_eq!(Cluster { release_namespace: Some("elsewhere"), ..stranded() }.deletable(), NOTHING);
}

#[test]
fn a_webhook_goes_with_its_service_or_after_it() {
    assert_eq!(
        Cluster::uninstalled([webhook("api"), core("Service", "api")]).deletable(),
        ["api", "guard"]
    );
    assert_eq!(Cluster::live([], [webhook("api")]).deletable(), ["guard"]);
    assert_eq!(Cluster::live([], [webhook("api"), core("Service", "api")]).deletable(), NOTHING);
    assert_eq!(
        Cluster::uninstalled([core("Service", "api")]).with([webhook("api")]).deletable(),
        NOTHING
    );
}

#[test]
fn a_pending_hook_protects_what_it_needs_of_any_kind() {
    let needs = json!({"spec": {"template": {"spec": {"priorityClassName": "high"}}}});
    let farewell =
        hook_at("pre-delete", merged(job("farewell", "curl http://db.ns.svc", ""), needs));
    let hooks =
        [object("scheduling.k8s.io/v1", "PriorityClass", "high", json!({})), core("Service", "db")];
    let reasons = Cluster::live([farewell], hooks).sweep().into_iter().map(|it| it.reason);
    assert_eq!(Vec::from_iter(reasons), ["the hook Job `farewell` uses it"; 2]);
}

#[test]
fn a_job_that_has_to_stay_loses_only_its_succeeded_pods_and_only_when_asked() {
    let deletable = |script, waiter, takes_pods| {
        let cluster = Cluster::live([job("seed", script, "Complete"), deployment(waiter)], []);
        let pods = [pod_of("seed", "won", "Succeeded"), pod_of("seed", "lost", "Failed")];
        Cluster { scope: Scope { takes_pods, ..Scope::default() }, ..cluster.with(pods) }
            .deletable()
    };
    let wait = "kubectl wait --for=condition=complete job/seed";
    assert_eq!(deletable("true", "serve", true), ["seed"]);
    assert_eq!(deletable("dropdb shop", "serve", false), NOTHING);
    assert_eq!(deletable("dropdb shop", "serve", true), ["won"]);
    assert_eq!(deletable("true", wait, true), ["won"]);
    assert_eq!(deletable("true", "kubectl logs job/seed", true), NOTHING);
    assert_eq!(
        deletable(
            "true",
            "kubectl wait pod -l job-name=seed --for=jsonpath={.status.phase}=Succeeded",
            true
        ),
        NOTHING
    );
}

#[test]
fn each_kind_needs_only_its_own_listings() {
    let refusing = |refused| Cluster {
        refused,
        ..Cluster::live([job("seed", "true", "Complete")], [object(RBAC, "Role", "old", json!({}))])
    };
    assert_eq!(refusing(&["rolebindings"]).deletable(), ["seed"]);
    let leftovers = refusing(&["deployments"]).sweep();
    assert_eq!(
        Vec::from_iter(leftovers.iter().map(|it| (it.deletable, it.is_unjudged_job))),
        [(false, true), (false, false)]
    );
}

#[test]
fn all_releases_takes_only_what_succeeded() {
    let cluster = Cluster::live(
        [job("won", "true", "Complete"), job("lost", "true", "Failed")],
        [core("ConfigMap", "old")],
    );
    let scope = Scope { takes_only_successes: true, ..Scope::default() };
    assert_eq!(Cluster { scope, ..cluster }.deletable(), ["won"]);
}

#[test]
fn nothing_that_a_live_release_names_is_ever_deletable() {
    let kinds = [
        ("v1", "ConfigMap"),
        ("v1", "ServiceAccount"),
        ("v1", "Service"),
        (RBAC, "Role"),
        (RBAC, "RoleBinding"),
        ("scheduling.k8s.io/v1", "PriorityClass"),
        ("a.example/v1", "Thing"),
    ];
    let spellings =
        ["@", "--name=@", "http://@.ns.svc:80/a", "ns/@", "a: '@'\nb: c", "${A:-@}", "[x,@]"];
    let mut deleted = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut cluster, mut named) = (Cluster::live([], []), Vec::new());
        for number in 0..8 {
            let (name, (api_version, kind)) =
                (format!("old-{number}"), random.choice(kinds).unwrap());
            cluster.hooks.push(hook(object(api_version, kind, &name, json!({}))));
            let text = random.choice(spellings).unwrap().replace('@', &name);
            let referrer = match random.u8(..8) {
                0 => deployment(&text),
                1 => hook_at("pre-delete", job("farewell", &text, "")),
                2 => object("v1", "ConfigMap", "plain", json!({"data": {"a": text}})),
                3 => object(
                    "a.example/v1",
                    "Thing",
                    "plain",
                    json!({"spec": {"refs": [{"to": text}]}}),
                ),
                4 => merged(deployment("serve"), json!({"metadata": {"annotations": {"a": text}}})),
                _ => continue,
            };
            let is_workload = referrer["kind"] == "Deployment";
            if is_workload && random.bool() {
                &mut cluster.others
            } else {
                cluster.current.as_mut().unwrap()
            }
            .push(referrer);
            named.push(name);
        }
        let deletable = cluster.deletable();
        assert!(!deletable.iter().any(|it| named.contains(it)), "seed {seed}: {deletable:?}");
        deleted += deletable.len();
    }
    assert!(deleted > 100, "only {deleted} were deletable at all");
}
