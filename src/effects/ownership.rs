//! Scripts that make their own Job, or its Pod, the owner of another object.
//!
//! Kubernetes deletes that object with its owner. The script may be in any language, so this goes
//! by the text alone.

use super::program::Program;

/// The field in a manifest or a patch, and in the Python client.
const FIELD_NAMES: [&str; 2] = ["ownerReferences", "owner_references"];
/// How far from the field the owner's kind is looked for.
const REACH: usize = 240;

pub fn makes_itself_an_owner(program: &Program) -> bool {
    let arguments = program.container.arguments().filter_map(|node| node.text());
    let scripts = program.trace.scripts.iter().map(|script| &*script.text);
    let inputs = program.commands().filter_map(|command| command.input.as_deref());
    let stored = program.named_files.iter().chain(&program.env.variables);
    let mut texts = arguments.chain(scripts).chain(inputs).chain(stored.map(|text| &*text.content));
    texts.any(sets_job_as_owner)
        || program.applied_files().any(|file| sets_job_as_owner(&file.content))
}

fn sets_job_as_owner(text: &str) -> bool {
    let mut mentions = FIELD_NAMES.iter().flat_map(|field| text.split(field).skip(1));
    mentions.any(|rest| is_assignment(rest) && may_name_job_or_pod(rest))
}

/// `rest` follows the field's name, in a manifest, a JSON patch, a jq or yq filter, or Python.
fn is_assignment(rest: &str) -> bool {
    let is_quote = |c: char| "\"'\\".contains(c);
    let after_name =
        rest.trim_start_matches(|c: char| is_quote(c) || c.is_ascii_digit() || "[] ".contains(c));
    let is_patch_path =
        rest.starts_with('/') || rest.starts_with(is_quote) && after_name.starts_with(',');
    let operators = [":", "=", "+=", "|=", ".append(", ".push("];
    let value = operators.iter().find_map(|operator| after_name.strip_prefix(operator));
    let sets_none =
        |value: &str| ["=", "null", "[]"].iter().any(|start| value.trim_start().starts_with(start));
    is_patch_path || value.is_some_and(|value| !sets_none(value))
}

/// An owner whose kind is not written out may be either.
fn may_name_job_or_pod(rest: &str) -> bool {
    let reach = rest.char_indices().nth(REACH).map_or(rest, |(end, _)| &rest[..end]);
    let Some((_, after_key)) = reach.split_once("kind") else { return true };
    let value = after_key.trim_start_matches(['"', '\'', '\\', ':', '=', ' ']);
    let kind = value.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    matches!(kind, "Job" | "Pod") || !kind.starts_with(|c: char| c.is_ascii_uppercase())
}
