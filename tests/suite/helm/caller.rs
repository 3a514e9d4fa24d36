//! How render reads the Helm that calls it, and what it does when it cannot.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::{only_if, under_each_helm};
#[cfg(target_os = "linux")]
use crate::cluster::rig::eventually;
use crate::support::*;

const TEMPLATE: &str = "template shop chart --post-renderer jobsweep";

fn template(sandbox: &Sandbox, flags: &str) -> Call {
    sandbox.helm(TEMPLATE).args(flags).env("JOBSWEEP_REPORT", "report.txt")
}

fn ttl_of_seed(call: Call) -> Option<u64> {
    ttl_of(&call.run().success().stdout, "seed")
}

#[test]
#[ignore = "needs Helm"]
fn hooks_that_helm_3_may_hide_leave_plain_jobs_without_a_ttl() {
    under_each_helm(|sandbox, helm| {
        let from_stdin = || template(sandbox, "-f -").stdin("a: b");
        let sized =
            job("seed").to_string() + "  {{- toYaml .Values.more | trimPrefix \"null\" }}\n";
        sandbox.chart("chart", sized);
        assert_eq!(ttl_of_seed(from_stdin()), Some(3600), "no template can make a hook");

        let gate = only_if(".Values.gate", job("gate").hook("pre-upgrade").waiting_for("seed"));
        for more in [&*gate, "{{ range .Values.extra }}\n---\n{{ toYaml . }}\n{{ end }}"] {
            sandbox.write("chart/templates/more.yaml", more);
            assert_eq!(ttl_of_seed(from_stdin()), (helm.major == 4).then_some(3600));
            let says_what_to_do = sandbox.read("report.txt").contains("its values in a file");
            assert_eq!(says_what_to_do, helm.major == 3);
            assert_eq!(
                ttl_of_seed(from_stdin().arg("--post-renderer-args=--hermetic")),
                Some(3600)
            );
        }
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_that_only_an_upgrade_has_holds_its_job_at_the_install() {
    under_each_helm(|sandbox, _| {
        let gate = || job("gate").hook("pre-upgrade").waiting_for("seed");
        for condition in [".Release.IsUpgrade", "gt .Release.Revision 1"] {
            sandbox
                .chart("chart", stream([job("seed"), job("other")]) + &only_if(condition, gate()));
            let output = template(sandbox, "").run().success().stdout;
            assert_eq!((ttl_of(&output, "seed"), ttl_of(&output, "other")), (None, Some(3600)));
            assert_says(&sandbox.read("report.txt"), "Job `gate` waits for it");
        }

        // An upgrade that cannot be rendered matters only if it could have other hooks.
        let password =
            "{{ if .Release.IsUpgrade }}# {{ required \"old password\" .Values.pw }}{{ end }}";
        sandbox.write("chart/templates/password.yaml", password);
        assert_eq!(ttl_of(&template(sandbox, "").run().success().stdout, "other"), None);
        sandbox.chart("chart", stream([job("seed"), job("setup").hook("pre-upgrade")]));
        assert_eq!(ttl_of_seed(template(sandbox, "")), Some(3600));
    });
}

#[test]
#[ignore = "needs Helm"]
fn behind_a_wrapper_a_failure_is_never_empty_output_for_helm_3() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", stream([job("seed").kept(), job("hook").hook("pre-install")]));
        for arguments in
            ["--ttl=soon", "--no-such-flag", "rendr", "--fail-on=note --gitops=x", "< /"]
        {
            sandbox.script("wrapper", &format!("jobsweep {arguments} | tee output"));
            if helm.major == 3 {
                let stderr =
                    sandbox.helm("template shop chart --post-renderer ./wrapper").run().stderr;
                assert_says(&stderr, "jobsweep: error");
                let output = sandbox.read("output");
                assert_eq!(output.lines().count(), 1, "{arguments}");
                assert!(serde_yaml::from_str::<serde_yaml::Value>(&output).is_err());
            }
            sandbox.shell("./wrapper").stdin("a: [").run();
            assert_eq!(sandbox.read("output"), "", "with no Helm");
        }
    });
}

#[test]
#[ignore = "needs Helm"]
fn helm_4s_annotation_in_a_chart_does_not_make_helm_3_pass_for_it() {
    under_each_helm(|sandbox, helm| {
        let copied = job("seed").annotated("postrenderer.helm.sh/postrender-filename", "a.yaml");
        sandbox.chart("chart", stream([copied]));
        // Under helm-diff, Helm 3 has this variable too.
        let call = template(sandbox, "--kube-version 1.22").env("HELM_PLUGIN_DIR", "/diff");
        let cleanup = added_jobs(&call.run().success().stdout).remove(0);
        assert_eq!(cleanup["metadata"]["annotations"]["helm.sh/hook"].is_string(), helm.major == 4);
    });
}

#[test]
#[ignore = "needs Helm"]
fn takes_helms_timeout_and_namespace_as_helm_does() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("chart", stream([job("seed")]));
        assert_eq!(ttl_of_seed(template(sandbox, "--timeout .75h")), Some(5400));
        let old_cluster =
            |flags| template(sandbox, flags).args("--kube-version 1.22").run().success();
        assert_eq!(old_cluster("--timeout 0").stdout, old_cluster("").stdout);

        let call = sandbox.helm(TEMPLATE).env("JOBSWEEP_REPORT", "{namespace}.txt");
        call.env("HELM_NAMESPACE", "prod").run().success();
        assert_says(&sandbox.read("prod.txt"), "Job `seed`");
    });
}

#[test]
#[ignore = "needs Helm"]
fn warns_of_a_final_line_break_that_it_cannot_put_back() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart(
            "chart",
            format!("{}data:\n  a: |\n    text\n{}", config_map("a"), account("b")),
        );
        template(sandbox, "-f -").stdin("a: b").run().success();
        let warns = sandbox.read("report.txt").contains("may cut the final line break");
        assert_eq!(warns, helm.major == 4);
    });
}

/// Serves the sandbox's `repo` folder on loopback. Returns its address, and the paths asked for.
fn serve_charts(sandbox: &Sandbox) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), sandbox.path("repo"));
    let address = format!("http://{}", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let head = BufReader::new(&connection).lines().map_while(Result::ok);
            let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
            log.lock().unwrap().push(path.to_owned());
            let body = std::fs::read(folder.join(path)).unwrap_or_default();
            let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            _ = connection.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    (address, requests)
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_from_a_repository_is_downloaded_once() {
    under_each_helm(|sandbox, _| {
        let gate = job("gate").hook("pre-upgrade").waiting_for("seed");
        sandbox.chart("source/shop", stream([job("seed")]) + &only_if(".Release.IsUpgrade", gate));
        let (address, requests) = serve_charts(sandbox);
        sandbox.helm("package source/shop --destination repo").run().success();
        sandbox.helm("repo index repo").run().success();

        let call = sandbox.helm("template shop shop --post-renderer jobsweep --repo").arg(address);
        assert_eq!(ttl_of_seed(call.env("JOBSWEEP_REPORT", "report.txt")), None);
        assert_says(&sandbox.read("report.txt"), "Job `gate` waits for it");
        assert_eq!(requests.lock().unwrap().iter().filter(|it| it.ends_with(".tgz")).count(), 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_child_has_started_ends_at_a_timeout_and_at_a_signal() {
    let sandbox = Sandbox::new();
    sandbox.chart("chart", stream([job("seed")]));
    let helm =
        sandbox.script("slow-helm", "sleep 100 & echo $! > started; mv started sleeper; wait");
    for run in [
        "setsid -w jobsweep lint chart --command-timeout 2",
        "setsid jobsweep lint chart & until [ -e sleeper ]; do sleep 0.05; done; kill $!; wait",
    ] {
        sandbox.shell(&format!("rm -f sleeper; {run}")).env("HELM_BIN", &helm).run();
        let status = format!("/proc/{}/stat", sandbox.read("sleeper").trim());
        let sleeps = || std::fs::read_to_string(&status).is_ok_and(|it| it.contains("(sleep) S"));
        let started = std::time::Instant::now();
        eventually(false, sleeps);
        assert!(started.elapsed().as_secs() < 50, "{run}");
    }
}
