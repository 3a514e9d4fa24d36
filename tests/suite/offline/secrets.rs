//! No report holds a password that a manifest does.

use serde_json::json;

use crate::support::*;

const SECRET: &str = "hunter2";

#[test]
fn a_job_whose_log_may_hold_a_new_token_stays_unless_it_asks_for_a_ttl() {
    let asking = job("gen-token").annotated("jobsweep/ttl", "1h");
    let output = render("", &stream([job("tokengen"), asking])).stdout;
    assert_eq!((ttl_of(&output, "tokengen"), ttl_of(&output, "gen-token")), (None, Some(3600)));
}

/// Everything that a command prints about the input, in small letters.
fn reports_on(input: &str) -> Vec<String> {
    let formats = |command| match command {
        "timeline" => &["text", "json", "mermaid"][..],
        _ => &["text", "json", "sarif", "junit", "github"],
    };
    let mut reports = Vec::new();
    for command in ["render --fail-on note", "lint", "timeline"] {
        for format in formats(command) {
            let sandbox = Sandbox::new();
            let call = sandbox.jobsweep(command).args("--debug --report report --format");
            let report = call.arg(format).stdin(input).run().stderr + &sandbox.read("report");
            reports.push(report.to_lowercase());
        }
    }
    reports
}

#[test]
fn a_report_names_a_command_in_our_own_words_and_quotes_none() {
    let with_variable = json!([{
        "name": "main", "image": "postgres:17", "args": ["dropdb", "shop"],
        "env": [{"name": "PGPASSWORD", "value": SECRET}],
    }]);
    let objects = [
        job("flag").script(&format!("redis-cli -a {SECRET} FLUSHALL")),
        job("address").script(&format!("psql postgres://me:{SECRET}@db -c 'drop table a'")),
        job("key").script(&format!("curl -X DELETE http://es/a -d '{{\"{SECRET}\": 1}}'")),
        job("user").script(&format!("set -e\ncurl -X DELETE -u {SECRET}: http://es/a")),
        job("variable").pod("containers", with_variable),
        job("seed"),
        deployment("web").script(&format!("kubectl wait job/seed --token {SECRET}")),
    ];
    let on_one_line: String = objects.iter().map(|it| format!("---\n{}\n", it.0)).collect();
    let with_comments = stream(objects).replace("kind: Job\n", &format!("kind: Job # {SECRET}\n"));
    for input in [with_comments, on_one_line] {
        let reports = reports_on(&input);
        assert_says(&reports[0], "`redis-cli flushall` would run again");
        assert_omits(&reports.concat(), SECRET);
    }
}

#[test]
fn a_name_from_a_variable_is_shown_only_if_the_release_states_it() {
    let secret = object("v1", "Secret", "s").set(&["stringData", "TOKEN"], SECRET);
    let running = |script: &str| {
        let container = json!({
            "name": "a", "image": "a", "command": ["sh", "-ec", script],
            "envFrom": [{"secretRef": {"name": "s"}}],
        });
        let hook = job("a").hook("post-install,pre-delete").pod("serviceAccountName", "a");
        stream([secret.clone(), account("a"), hook.pod("containers", json!([container]))])
    };
    for script in [
        "kubectl create secret generic key-$TOKEN",
        "kubectl create secret generic $(TOKEN)",
        "kubectl create configmap key --namespace $TOKEN",
        "kubectl delete secret $TOKEN",
        "name=hunter2; kubectl create secret generic $name",
        "kubectl create secret generic ${UNSET:-hunter2}",
        "kubectl create -f - <<EOF\n{apiVersion: v1, kind: Secret, metadata: {name: $TOKEN}}\nEOF",
    ] {
        assert_omits(&reports_on(&running(script)).concat(), SECRET);
    }
    assert_omits(
        &reports_on(&fixture("render/secret-create-secret-name.yaml")).concat(),
        "zq7hunterx",
    );

    let timeline = |input: String| Sandbox::new().jobsweep("timeline").stdin(input).run().stdout;
    assert_says(&timeline(running("kubectl create secret generic key")), "Secret/key");
    let maker = running("kubectl create secret generic $TOKEN");
    assert_says(&timeline(maker.clone()), "Secret/$VARIABLE");
    let user = deployment("web").pod("imagePullSecrets", json!([{"name": SECRET}]));
    assert_says(&timeline(maker + &user.to_string()), "Secret/hunter2");
}
