//! Awkward and bad input, as `fixtures/inputs` lists it, and files as people save them.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn listed(folder: &str) -> Vec<(String, String, Vec<u8>)> {
    let folder = project("fixtures/inputs").join(folder);
    let row = |[file, expect]: [String; 2]| {
        let content = fs::read(folder.join(&file)).unwrap();
        (file, expect, content)
    };
    table(&folder.join("EXPECTED.tsv")).into_iter().map(row).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn decoded(bytes: &[u8]) -> String {
    let units = || bytes.chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
    match bytes {
        [0xff, 0xfe, ..] => String::from_utf16(&units().collect::<Vec<_>>()).unwrap(),
        _ => String::from_utf8(bytes.into()).unwrap(),
    }
}

#[test]
fn awkward_yaml_gets_its_ttls_and_nothing_else() {
    let sandbox = Sandbox::new();
    let spellings = [
        r#"(?m)^ *(KEY: 777|"KEY": 777,)\r?\n"#,
        r"KEY: 777\n *",
        r" *KEY: 777\r",
        "KEY: 777, ",
        r#""KEY": ?777, ?"#,
    ];
    let added = regex::Regex::new(&spellings.join("|").replace("KEY", TTL)).unwrap();
    let any_ttl = regex::Regex::new(r"(?m)^ *ttlSecondsAfterFinished:.*\n").unwrap();
    for (file, expect, input) in listed("valid") {
        let render = |input: &[u8]| sandbox.jobsweep("--ttl 777").stdin(input).run();
        let outcome = render(&input);
        if expect == "edit-or-refuse" && outcome.status == Some(2) {
            outcome.refused("line ");
            continue;
        }
        let Outcome { bytes: output, stderr, .. } = outcome.success();
        let (before, after) = (decoded(&input), decoded(&output));
        if file.contains("null") && before.contains(TTL) {
            assert_eq!(any_ttl.replace_all(&after, ""), any_ttl.replace_all(&before, ""));
        } else {
            assert_eq!(added.replace_all(&after, ""), before, "{file}");
        }
        let report = lint("", &output);
        let is_edited = after != before && report.jobs().all(|job| job["on_failure"] == "ttl");
        let is_excused = expect == "edit-or-refuse" && stderr.contains("left it alone because");
        assert!(is_edited || is_excused, "{file}:\n{after}");
        assert_eq!(render(&output).success().bytes, output, "{file}");
    }
}

#[test]
fn bad_input_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (file, expect, input) in listed("invalid") {
        let render = sandbox.jobsweep("render").stdin(&input).run();
        let lint = sandbox.jobsweep("lint").stdin(&input).run();
        if expect == "refuse" || expect.ends_with("-or-refuse") && render.status == Some(2) {
            render.refused("line ");
            lint.refused("line ");
        } else {
            assert_says(&render.stderr, "error[ttl-invalid]");
            assert_eq!(render.success().bytes, input, "{file}");
            assert_says(&lint.exits(1).stdout, "error[ttl-invalid]");
        }
    }
}

#[test]
fn the_usual_mistakes_are_named() {
    for (input, cause) in [
        ("Error: chart not found\n", "failed Helm command"),
        ("replicas: 3\n", "no Kubernetes object"),
        ("just words\n", "no Kubernetes object"),
        ("{{- if .Values.on }}\nkind: Job\n{{- end }}\n", "unrendered template"),
    ] {
        Sandbox::new().jobsweep("").stdin(input).run().refused(cause);
    }
}

#[test]
fn empty_input_passes_render_and_fails_lint() {
    for input in ["", "\n", "---\n# Source: a/templates/b.yaml\n"] {
        assert_eq!(render("", input).stdout, input);
        Sandbox::new().jobsweep("lint").stdin(input).run().refused("empty");
    }
}

#[test]
fn every_way_of_saving_gives_the_same_verdicts() {
    let objects =
        [job("a"), job("b"), job("c").hook("post-install"), deployment("d").waiting_for("b")];
    let clean = stream(objects.clone());
    let values: Vec<Value> = objects.into_iter().map(|object| object.0).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": values});
    let crlf = clean.replace('\n', "\r\n");
    let verdicts = |report: Report| {
        let rules: Vec<_> = report.findings().map(|it| [&it["rule"], &it["name"]]).collect();
        json!([report.jobs().collect::<Vec<_>>(), rules])
    };
    let expected = verdicts(lint("", &clean));
    let expected_after_render = verdicts(lint("", render("", &clean).bytes));
    let sandbox = Sandbox::new();
    for content in [
        format!("\u{feff}{clean}").into_bytes(),
        utf16(&format!("\u{feff}{crlf}")),
        crlf.into_bytes(),
        serde_yaml::to_string(&list).unwrap().into_bytes(),
        format!("{list:#}").into_bytes(),
        values.iter().map(|value| format!("{value}\n")).collect::<String>().into_bytes(),
    ] {
        let path = sandbox.write("été 2026/my release.yaml", &content);
        assert_eq!(verdicts(sandbox.jobsweep("lint").arg(path).report()), expected);
        let rendered = sandbox.jobsweep("render").stdin(&content).run().success();
        assert_eq!(verdicts(lint("", rendered.bytes)), expected_after_render);
    }
}
