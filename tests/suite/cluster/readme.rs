//! The README's commands, run in order as they stand there.

use super::rig::*;
use crate::support::*;

/// Cargo has built the binary already, and these tests are running.
const DONE: [&str; 2] = ["cargo install --locked --path .", "scripts/test"];

#[test]
#[ignore = "needs a control plane"]
fn its_commands_succeed_and_print_what_it_shows() {
    let readme = page("README.md");
    under_each_helm("1.34", |deployer| {
        deployer.copy("charts-examples");
        deployer.copy("fixtures");
        let run = |command: &str| {
            let call = deployer.shell(&command.replace("cargo run -q --", "jobsweep"));
            call.env("KUBECONFIG", "admin").env("KUBECTL_BIN", &deployer.cluster.kubectl).run()
        };
        for (language, code) in code_blocks(&readme) {
            if language == "console" {
                let (command, shown) = code.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
                assert_eq!(run(command).exits(shown.starts_with("error").into()).stdout, shown);
            } else {
                let commands = code.lines().filter(|line| !DONE.contains(line));
                commands.for_each(|command| _ = run(command).success());
            }
        }
        assert_eq!(deployer.list("jobs")[0]["spec"][TTL], 600);
    });
}
