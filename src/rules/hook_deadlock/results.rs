//! Init containers that wait for what a hook brings about, without naming the hook.

use crate::effects::tokens;
use crate::fate::Member;
use crate::fate::timeline::Identity;
use crate::manifest::Container;
use crate::yaml::{DocumentSpan, Node};

const SCHEMA: &[&str] = &["migrat", "schema"];
const LOOKING: &[&str] = &["check", "pending", "select ", "showmigrations", "status", "wait"];
const POLLING: &[&str] = &["until ", "wait", "while "];

/// Where one of its init containers polls for the object by name.
pub fn poll_for<'a>(workload: Member<'_, 'a>, object: Identity) -> Option<DocumentSpan<'a>> {
    let is_it = |word: &str| match object.kind {
        "Service" => word.split('.').next() == Some(object.name),
        _ => word == object.name,
    };
    let kind = object.kind.to_lowercase();
    workload.init_containers().find_map(|container| {
        let words = || container.arguments().filter_map(Node::text).chain([container.name()]);
        let says_kind =
            words().flat_map(tokens).any(|(_, word)| word.starts_with(&kind) || word == "cm");
        let polls = words().any(|text| has_any(text, POLLING)) && (says_kind || kind == "service");
        let mut arguments = container.arguments().filter(|_| polls);
        let naming =
            arguments.find(|it| it.text().is_some_and(|it| tokens(it).any(|it| is_it(it.1))))?;
        Some(naming.span().find(object.name).unwrap_or(naming.span()))
    })
}

/// Where one of its init containers waits for a database's schema.
pub fn wait_for_schema<'a>(workload: Member<'_, 'a>) -> Option<DocumentSpan<'a>> {
    let looks = |text: &str| has_any(text, SCHEMA) && has_any(text, LOOKING);
    let waits = |it: &Container| lines(*it).iter().any(|line| looks(line)) && !migrates(*it);
    let container = workload.init_containers().find(waits)?;
    Some(container.node.get("name").unwrap_or(container.node).span())
}

pub fn migrates_schema(workload: Member) -> bool {
    workload.is_job() && is_work_on_schema(workload.name) || workload.containers().any(migrates)
}

fn migrates(container: Container) -> bool {
    let is_message = |line: &str| ["echo ", "printf ", "#"].iter().any(|it| line.starts_with(it));
    lines(container).iter().any(|line| is_work_on_schema(line) && !is_message(line))
}

fn is_work_on_schema(text: &str) -> bool {
    has_any(text, SCHEMA) && !has_any(text, LOOKING)
}

/// Its name, and each line of its command.
fn lines(container: Container) -> Vec<String> {
    let command = Vec::from_iter(container.arguments().filter_map(Node::text)).join(" ");
    let command = command.replace("&&", ";").replace(" -- ", ";");
    let lines = command.split(['\n', ';']).map(|line| line.trim().trim_start_matches("do "));
    lines.chain([container.name()]).map(str::to_lowercase).collect()
}

fn has_any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}
