//! Input that would take unbounded time or memory.

use serde_json::{Value, json};

use crate::support::*;

/// Only Linux enforces the cap of 2 GB.
fn capped(sandbox: &Sandbox, pipeline: &str) -> Call {
    sandbox.shell(&format!("set +o pipefail; ulimit -v 2000000 2>/dev/null; {pipeline}"))
}

#[test]
fn endless_input_is_refused() {
    let sandbox = Sandbox::new();
    for pipeline in ["yes 'a: b' | jobsweep", "jobsweep lint /dev/zero"] {
        capped(&sandbox, pipeline).run().refused("larger than the limit of 256 MiB");
    }
}

#[test]
fn the_size_limit_can_be_set() {
    let (sandbox, input) = (Sandbox::new(), stream([job("a")]));
    let limited =
        |bytes: usize| sandbox.jobsweep(&format!("--max-input-size {bytes}")).stdin(&input).run();
    limited(input.len()).success();
    limited(input.len() - 1).refused("--max-input-size");
}

#[test]
fn explosive_yaml_is_refused() {
    let doubling = |entry: fn(usize) -> String| {
        let levels: String = (1..60).map(|n| format!("a{n}: &a{n} {}\n", entry(n - 1))).collect();
        format!("a0: &a0 {{k: v}}\n{levels}")
    };
    let sandbox = Sandbox::new();
    for (input, cause) in [
        (doubling(|n| format!("[*a{n}, *a{n}]")), "aliases expand"),
        (doubling(|n| format!("{{<<: [*a{n}, *a{n}]}}")), "aliases expand"),
        ("[".repeat(1 << 20), "nested more than 200"),
        ("{a: ".repeat(1 << 18), "nested more than 200"),
        ("---\na: b\n".repeat(1_000_001), "more than 1000000 documents"),
    ] {
        capped(&sandbox, "jobsweep").stdin(input).run().refused(cause);
    }
}

#[test]
fn explosive_containers_are_read_within_the_cap() {
    let scripts = config_map("scripts").set(&["data", "loop.sh"], "echo a\n".repeat(3000));
    let mut calls = job("calls").script(&"/scripts/loop.sh\n".repeat(3000));
    calls = calls.pod("volumes", json!([{"name": "a", "configMap": {"name": "scripts"}}]));
    calls.0["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "a", "mountPath": "/scripts"}]);

    let copies = (0..3000).map(|n| json!({"name": format!("B{n}"), "value": "$(A)".repeat(20)}));
    let env: Value =
        [json!({"name": "A", "value": "x".repeat(60_000)})].into_iter().chain(copies).collect();
    let variables = job("variables").pod("containers", json!([{"name": "main", "env": env}]));

    let input = stream([scripts, calls, variables]);
    let output = capped(&Sandbox::new(), "jobsweep").stdin(input).run().success().stdout;
    assert_eq!(["calls", "variables"].map(|name| ttl_of(&output, name)), [Some(3600); 2]);
}
