//! Closed pipes, full disks, and a Helm or kubectl that misbehaves.

use crate::support::*;

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("many.yaml", stream((0..1500).map(|n| job(&format!("job-{n}")))));
    let commands = ["text", "json", "sarif", "junit", "github"]
        .map(|format| format!("lint --fail-on never --format {format}"));
    for command in commands.iter().map(String::as_str).chain(["--quiet", "--quiet --diff"]) {
        let outcome = sandbox.shell(&format!("jobsweep {command} < many.yaml | head -c 1")).run();
        assert_eq!(outcome.success().stderr, "", "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_unless_only_the_report_is_lost() {
    let (sandbox, input) = (Sandbox::new(), stream([job("a")]));
    for command in ["> /dev/full", "lint > /dev/full", "--report /dev/full", "explain > /dev/full"]
    {
        sandbox.shell(&format!("jobsweep {command}")).stdin(&input).run().refused("No space left");
    }
    let outcome = sandbox.shell("jobsweep 2> /dev/full").stdin(&input).run().success();
    assert_eq!(ttl_of(&outcome.stdout, "a"), Some(3600));
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.write("out/report.txt", "precious");
    let command = "trap '' XFSZ; ulimit -f 1; jobsweep lint --report out/report.txt";
    let input = stream((0..20).map(|n| job(&format!("job-{n}"))));
    sandbox.shell(command).stdin(input).run().refused("cannot write out/report.txt");
    assert_eq!(sandbox.read("out/report.txt"), "precious");
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}

#[test]
fn an_unwritable_report_stops_render_before_any_output() {
    let sandbox = Sandbox::new();
    let call = sandbox.jobsweep("--report no/such/folder.txt").stdin(stream([job("a")]));
    call.run().refused("cannot write no/such/folder.txt");
}

#[test]
fn a_helm_or_kubectl_that_misbehaves_gives_a_clear_error() {
    let sandbox = Sandbox::new();
    sandbox.chart("shop", stream([job("a")]));
    for (behaviour, causes) in [
        ("exec sleep 60", ["no answer in 1 s"; 2]),
        ("exec yes", ["larger than the limit"; 2]),
        ("echo 'so: [many'", ["Helm's output", "did not print the JSON"]),
        ("echo it broke >&2; exit 3", ["it broke"; 2]),
        ("exit 3", ["no message"; 2]),
    ] {
        let program = sandbox.script("misbehave", behaviour);
        let call = |command| {
            let call = sandbox.jobsweep(command).args("--command-timeout 1 --max-input-size 1M");
            call.env("HELM_BIN", &program).env("KUBECTL_BIN", &program).run()
        };
        call("lint shop").refused(causes[0]);
        call("fix shop").refused(causes[0]);
        call("sweep").refused(causes[1]);
        assert_eq!(sandbox.read("shop/templates/all.yaml"), stream([job("a")]));
    }
}

#[test]
fn a_missing_helm_is_named() {
    let sandbox = Sandbox::new();
    sandbox.chart("shop", "");
    sandbox.jobsweep("lint shop").env("PATH", sandbox.path("shop")).run().refused("Helm is needed");
}
