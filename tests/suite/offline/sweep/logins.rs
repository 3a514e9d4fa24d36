//! Which of a user's credentials are sent. kubectl's choice is the right one.

use std::collections::HashMap;
use std::sync::mpsc;

use base64::prelude::*;

use super::*;

type Headers = HashMap<String, String>;

/// Lists as that user, and returns the headers of the last request, if there was any.
fn log_in(sandbox: &Sandbox, user: Value) -> (Outcome, Option<Headers>) {
    let (sender, headers) = mpsc::channel();
    let server = Server::start([], move |request, _| {
        _ = sender.send(request.headers.clone());
        None
    });
    sandbox.write("config", kubeconfig(json!({"server": server.url}), user).to_string());
    (sandbox.jobsweep("sweep --kubeconfig config").run(), headers.try_iter().last())
}

fn bearer(sandbox: &Sandbox, user: Value) -> Option<String> {
    let (outcome, headers) = log_in(sandbox, user);
    outcome.success();
    headers.unwrap().remove("authorization").map(|header| header.replace("Bearer ", ""))
}

/// It counts its runs in `runs`.
fn plugin(sandbox: &Sandbox, status: Value) -> Value {
    sandbox.write("runs", "");
    sandbox.write("credential", json!({"kind": "ExecCredential", "status": status}).to_string());
    sandbox.script("plugin", "echo $KUBERNETES_EXEC_INFO >>runs; cat credential");
    json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"})
}

#[test]
fn a_token_file_wins_over_a_token_unless_it_is_unreadable() {
    let sandbox = Sandbox::new();
    let user = || json!({"token": "stated", "tokenFile": "token"});
    assert_eq!(bearer(&sandbox, user()).unwrap(), "stated");
    for content in ["filed", "filed\n"] {
        sandbox.write("token", content);
        assert_eq!(bearer(&sandbox, user()).unwrap(), "filed");
    }
}

#[test]
fn a_plugin_runs_once_and_not_at_all_beside_a_certificate() {
    let sandbox = Sandbox::new();
    let runs = || sandbox.read("runs").lines().count();
    let pair = rcgen::generate_simple_self_signed(["me".into()]).unwrap();
    let (certificate, key) = (pair.cert.pem(), pair.signing_key.serialize_pem());

    let exec = plugin(&sandbox, json!({"token": "printed"}));
    assert_eq!((bearer(&sandbox, json!({"exec": exec})).unwrap(), runs()), ("printed".into(), 1));
    assert_says(&sandbox.read("runs"), r#""kind":"ExecCredential","spec":{"interactive":false}"#);

    let exec =
        plugin(&sandbox, json!({"clientCertificateData": certificate, "clientKeyData": key}));
    assert_eq!((bearer(&sandbox, json!({"exec": exec})), runs()), (None, 1));

    let user = json!({
        "exec": plugin(&sandbox, json!({"token": "printed"})),
        "client-certificate-data": BASE64_STANDARD.encode(certificate),
        "client-key-data": BASE64_STANDARD.encode(key),
    });
    assert_eq!((bearer(&sandbox, user), runs()), (None, 0));
}

#[test]
fn a_plugin_runs_again_once_its_token_has_expired() {
    let sandbox = Sandbox::new();
    let exec = plugin(&sandbox, json!({"token": "fresh"}));
    sandbox.write(
        "stale",
        json!({"status": {"token": "stale", "expirationTimestamp": now()}}).to_string(),
    );
    sandbox.script("plugin", "if test -f stale; then cat stale; rm stale; else cat credential; fi");
    assert_eq!(bearer(&sandbox, json!({"exec": exec})).unwrap(), "fresh");
}

#[test]
fn an_oidc_token_is_used_while_it_lasts_and_never_refreshed() {
    let sandbox = Sandbox::new();
    // The sandbox notices a call of this address.
    let silent = documents(&sandbox.read(".home/kubeconfig")).remove(0);
    let issuer = &silent["clusters"][0]["cluster"]["server"];
    let token = |end: u64| {
        format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": end}).to_string()))
    };
    let user = |token: String| {
        let config = json!({"id-token": token, "refresh-token": "once", "client-id": "a", "idp-issuer-url": issuer});
        json!({"auth-provider": {"name": "oidc", "config": config}})
    };
    assert_eq!(bearer(&sandbox, user(token(9_999_999_999))), Some(token(9_999_999_999)));
    let (outcome, headers) = log_in(&sandbox, user(token(1)));
    outcome.refused("KUBECTL_BIN");
    assert!(headers.is_none() && !sandbox.was_contacted());
}

#[test]
fn impersonation_is_sent_whole() {
    let user = json!({"as": "ann", "as-uid": "7", "as-user-extra": {"scopes": ["view"]}});
    let headers = log_in(&Sandbox::new(), user).1.unwrap();
    let names = ["impersonate-user", "impersonate-uid", "impersonate-extra-scopes"];
    assert_eq!(names.map(|name| &headers[name]), ["ann", "7", "view"]);
}

#[test]
fn a_client_certificate_of_version_1_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("client.pem", fixture("sweep/version-1-client.pem"));
    let user = json!({"client-certificate": "client.pem", "client-key": "key.pem"});
    sandbox.write("key.pem", rcgen::KeyPair::generate().unwrap().serialize_pem());
    let refusal = log_in(&sandbox, user).0.refused("the client certificate is not X.509 v3");
    assert_says(&refusal.stderr, "KUBECTL_BIN");
}

#[test]
fn a_proxys_password_is_decoded_whatever_no_proxy_holds() {
    let (sender, logins) = mpsc::channel();
    let proxy = Server::start([], move |request, _| {
        if let Some(login) = request.headers.get("proxy-authorization") {
            _ = sender.send(login.clone());
        }
        None
    });
    let sandbox = Sandbox::new();
    let cluster = json!({"server": proxy.url, "proxy-url": proxy.url.replace("//", "//me:a%40b@")});
    sandbox.write("config", kubeconfig(cluster, json!({})).to_string());
    sandbox.jobsweep("sweep --kubeconfig config").env("NO_PROXY", "127.0.0.1,").run().success();
    assert_eq!(logins.try_recv().unwrap(), format!("Basic {}", BASE64_STANDARD.encode("me:a@b")));
}
