//! The ways to say which cluster is meant, and who calls it.

use super::*;

/// It lets only the bearer of `secret` in.
fn guarded() -> Server {
    Server::start(shop(), |request, _| {
        let is_known = request.headers.get("authorization").is_some_and(|it| it == "Bearer secret");
        (!is_known).then_some(Reply::Status(401))
    })
}

#[test]
fn kubeconfigs_merge_and_the_flags_choose() {
    let (server, sandbox) = (guarded(), Sandbox::new());
    let mut whole =
        kubeconfig(json!({"server": server.url}), json!({"token": "", "tokenFile": "token"}));
    sandbox.write("keys/token", "secret\n");
    sandbox.write("keys/whole", whole.to_string());
    sandbox.write(
        "keys/users",
        json!({"current-context": "", "users": whole["users"].take()}).to_string(),
    );
    sandbox.write("rest", whole.to_string());
    let sweep = |flags, list| sandbox.jobsweep("sweep").args(flags).env("KUBECONFIG", list).run();
    assert_says(
        &sweep("", "missing:keys/users::rest").success().stdout,
        "Context test, namespace shop",
    );
    sweep("", "rest").refused("401 Unauthorized");
    sweep("--kubeconfig keys/whole --kube-context test", "rest").success();
    sweep("--kube-context other", "keys/whole").refused("no context `other`");
    sweep("--kubeconfig missing", "keys/whole").refused("cannot read the kubeconfig missing");
    sweep("", "missing").refused("no kubeconfig names a context");
}

#[test]
fn empty_fields_and_wrapped_base64_are_read_as_kubectl_reads_them() {
    let (server, sandbox) = (guarded(), Sandbox::new());
    let user = json!({
        "token": "secret", "username": "", "password": "", "client-certificate": "",
        "client-key": "", "client-certificate-data": "", "client-key-data": "",
    });
    for authority in ["", "IyBub25l\nCg==\n"] {
        let cluster = json!({
            "server": server.url, "tls-server-name": "", "certificate-authority": "",
            "certificate-authority-data": authority,
        });
        sandbox.write("keys/config", kubeconfig(cluster, user.clone()).to_string());
        let listing = sandbox.jobsweep("sweep --kubeconfig keys/config").run().success();
        assert_says(&listing.stdout, "2 deletable");
    }
}

#[test]
fn a_credential_plugin_is_run_within_the_time_limit_and_its_secrets_are_not_shown() {
    let (server, sandbox) = (guarded(), Sandbox::new());
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "env": [{"name": "KEY", "value": "secret"}]});
    sandbox.write(
        "keys/config",
        kubeconfig(json!({"server": server.url}), json!({"exec": plugin})).to_string(),
    );
    let with_plugin = |script| {
        sandbox.script("keys/plugin", script);
        sandbox.jobsweep("sweep --kubeconfig keys/config --command-timeout 2").run()
    };
    with_plugin(r#"echo "{\"status\": {\"token\": \"$KEY\"}}""#).success();
    let failed = with_plugin("echo $KEY; echo log in first >&2; exit 1").refused("log in first");
    assert_omits(&failed.stderr, "secret");
    with_plugin("exec sleep 5").refused("no answer in 2 s");
}

#[test]
fn a_proxy_carries_the_requests() {
    let (proxy, sandbox) = (Server::start(shop(), calm), Sandbox::new());
    let silent = documents(&sandbox.read(".home/kubeconfig")).remove(0);
    let cluster =
        json!({"server": silent["clusters"][0]["cluster"]["server"], "proxy-url": proxy.url});
    sandbox.write("config", kubeconfig(cluster, json!({})).to_string());
    assert_says(
        &sandbox.jobsweep("sweep --kubeconfig config").run().success().stdout,
        "2 deletable",
    );
    assert!(!sandbox.was_contacted());
}

#[test]
fn the_sql_drivers_records_come_through_helm() {
    let server = Server::start([finished("awaited", "shop"), finished("done", "shop")], calm);
    let sandbox = client_of(&server);
    sandbox.write(
        "list",
        json!([{"name": "shop", "namespace": "shop", "revision": "2", "status": "deployed"}])
            .to_string(),
    );
    sandbox.write(
        "history",
        json!([{"revision": 1, "status": "superseded"}, {"revision": 2, "status": "deployed"}])
            .to_string(),
    );
    sandbox.write("first", deployment("web").waiting_for("awaited").to_string());
    let script = "case $* in list* | history*) cat $1;; *manifest*--revision=1*) cat first;; esac";
    let sweep = |helm| {
        let call =
            sandbox.jobsweep("sweep --format json").args(DELETE_ALL).env("HELM_DRIVER", "sql");
        call.env("HELM_BIN", sandbox.script("helm", helm)).run()
    };
    assert_eq!(deleted(&sweep("exit 1").exits(1).json()), NOTHING);
    let report = sweep(script).success().json();
    assert_eq!((deleted(&report), &report["staying"]), (vec!["done"], &json!({"rollback": 1})));
}
