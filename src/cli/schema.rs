//! `jobsweep schema`: a JSON Schema of the settings file, made from the flags and the rules.

use std::any::TypeId;

use anyhow::Result;
use clap::{Arg, ArgAction};
use serde_json::{Map, Value, json};

use super::Status;
use super::settings::keys::{
    CHART_KEYS, IGNORE_KEYS, LEVELS, OBJECT_KEY, PAIR_KEYS, SECTIONS, TOP, flags_in,
};
use crate::host::files;
use crate::rules;
use crate::text::{distinct, duration};

pub fn run() -> Result<Status> {
    let mut keys = section(TOP);
    keys.insert("charts".into(), charts());
    for command in SECTIONS {
        let description = format!("Settings for `jobsweep {command}` alone");
        keys.insert(command.into(), described(mapping(section(command)), description));
    }
    let schema = json!({
        // The latest draft that every editor reads.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": ".jobsweep.yaml",
        "description": format!("Settings for jobsweep {}", env!("CARGO_PKG_VERSION")),
        "type": ["object", "null"],
        "properties": keys,
        "additionalProperties": false,
        "definitions": {"rules": levels(), "ignore": ignores()},
    });
    files::print(|out| writeln!(out, "{schema:#}"))?;
    Ok(Status::Fine)
}

fn section(section: &str) -> Map<String, Value> {
    let flags: Vec<_> = flags_in(section).collect();
    let mut keys = Map::new();
    for (name, _) in &flags {
        let namesakes = flags.iter().filter(|(other, _)| other == name).map(|(_, flag)| *flag);
        keys.entry(*name).or_insert_with(|| setting(name, &namesakes.collect::<Vec<_>>()));
    }
    for name in ["rules", "ignore"] {
        keys.insert(name.into(), json!({"$ref": format!("#/definitions/{name}")}));
    }
    keys
}

/// A key that stands for each of `flags`, and so takes what any of them does. An empty one is unset.
fn setting(name: &str, flags: &[&Arg]) -> Value {
    let forms = flags.iter().flat_map(|flag| forms(name, flag)).chain([json!({"type": "null"})]);
    let help = flags.iter().filter_map(|flag| Some(flag.get_help()?.to_string()));
    described(json!({"anyOf": distinct(forms)}), distinct(help).join("\n\n"))
}

fn forms(name: &str, flag: &Arg) -> Vec<Value> {
    let mut forms = single_forms(flag);
    forms.extend((name == OBJECT_KEY).then(|| json!({"type": "object"})));
    if let ArgAction::Append = flag.get_action() {
        forms.push(json!({"type": "array", "items": {"anyOf": forms}}));
    }
    if PAIR_KEYS.contains(&name) {
        forms.push(json!({"type": "object", "additionalProperties": scalar()}));
    }
    forms
}

fn single_forms(flag: &Arg) -> Vec<Value> {
    let switch = || {
        let spellings = json!(["true", "false", "yes", "no", "on", "off", 1, 0]);
        vec![json!({"type": "boolean"}), json!({"enum": spellings})]
    };
    if !flag.get_action().takes_values() {
        return switch();
    }
    let choices = flag.get_possible_values();
    if !choices.is_empty() {
        let words = choices.iter().flat_map(|choice| choice.get_name_and_aliases());
        return vec![json!({"enum": words.collect::<Vec<_>>()})];
    }
    let count = json!({"type": "integer", "minimum": 0});
    let text = |pattern: &str| json!({"type": "string", "pattern": pattern});
    let parsed = flag.get_value_parser().type_id();
    match flag.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("TIME") => vec![
            json!({"type": "integer", "minimum": 0, "maximum": duration::MAX_SECONDS}),
            text(r"^([0-9]+|([0-9]+(\.[0-9]+)? *[A-Za-zµ]+ *)+)$"),
        ],
        Some("SIZE") => vec![count, text("^[0-9]+ *[KMGkmg]?[Ii]?[Bb]?$")],
        Some("CONTROLLER") => {
            [vec![json!({"enum": ["argocd", "argo-cd", "flux"]})], switch()].concat()
        }
        _ if parsed == TypeId::of::<u8>() => {
            let numbers = (0..=u8::MAX).filter(|number| accepts(flag, &number.to_string()));
            let spellings = numbers.flat_map(|number| [json!(number), json!(number.to_string())]);
            vec![json!({"enum": spellings.collect::<Vec<_>>()})]
        }
        _ if parsed == TypeId::of::<usize>() => vec![count, text("^[0-9]+$")],
        _ => vec![scalar()],
    }
}

/// clap does not tell a parser's range, but the parser can be asked.
fn accepts(flag: &Arg, value: &str) -> bool {
    let alone = Arg::new("value").value_parser(flag.get_value_parser().clone());
    clap::Command::new("").no_binary_name(true).arg(alone).try_get_matches_from([value]).is_ok()
}

fn charts() -> Value {
    let mut keys = section("lint");
    keys.retain(|name, _| CHART_KEYS.contains(&name.as_str()));
    json!({
        "description": "What Helm gets for the charts whose folders fit each glob",
        "type": ["object", "null"],
        "additionalProperties": mapping(keys),
    })
}

fn levels() -> Value {
    // YAML 1.1 reads a bare `off` as false.
    let levels: Vec<_> = LEVELS.map(Value::from).into_iter().chain([false.into()]).collect();
    let rules = (rules::ALL.iter())
        .map(|rule| (rule.name.into(), described(json!({"enum": levels}), rule.what)));
    described(mapping(rules.collect()), "A level for each rule, in place of its own")
}

fn ignores() -> Value {
    let rule = json!({"enum": rules::ALL.iter().map(|rule| rule.name).collect::<Vec<_>>()});
    let keys = IGNORE_KEYS.map(|key| match key {
        "rule" => (key.into(), rule.clone()),
        _ => (key.into(), described(scalar(), format!("A glob for the object's {key}"))),
    });
    let filter = json!({
        "type": "object",
        "minProperties": 1,
        "properties": Map::from_iter(keys),
        "additionalProperties": false,
    });
    json!({
        "description": "Findings to leave out: a rule's, or those that fit every key of an entry",
        "anyOf": [rule, filter, {"type": "array", "items": {"anyOf": [rule, filter]}}, {"type": "null"}],
    })
}

fn mapping(keys: Map<String, Value>) -> Value {
    json!({"type": ["object", "null"], "properties": keys, "additionalProperties": false})
}

/// Values are taken as written, so `1.20` and `true` are text too.
fn scalar() -> Value {
    json!({"type": ["string", "number", "boolean"]})
}

fn described(mut schema: Value, description: impl Into<Value>) -> Value {
    schema["description"] = description.into();
    schema
}
