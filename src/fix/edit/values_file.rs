//! Changes a default in `values.yaml`, and keeps every other byte.

use serde_json::Value;

use crate::chart::{Assignment, read_values};
use crate::text::source::{Splice, line_break, line_end, line_start, spliced};
use crate::yaml::{self, Node};

/// A comment with one of these says why a value is as it is, and not only what it does.
const REASONS: &[&str] = &[
    "argo", "flux", "gitops", "on purpose", "intentional", "deliberate", "do not", "don't", "must",
    "never set", "leave ", "keep this", "keep it", "because", "so that",
];

/// The text with the assignment made. None if it does not read back as just that.
pub fn with(text: &str, assignment: &Assignment) -> Option<String> {
    let documents = yaml::read(text).ok()?;
    let root = documents.first().and_then(|document| document.roots().next());
    let Assignment { path, value } = assignment;
    let edited = match root.map(|root| deepest(root, path)) {
        Some((Some((key, old)), found)) => {
            spliced(text, &[splice(text, key, old, &path[found..], value)])
        }
        _ => appended(text, &lines(path, value, "")),
    };
    let before = Assignment { path: Vec::new(), value: read_values(text.as_bytes())? };
    let expected = Assignment::all_as_values([&before, assignment]);
    (read_values(edited.as_bytes())? == expected).then_some(edited)
}

/// `lines` at the end of the document, after a blank line.
pub fn appended(text: &str, lines: &[String]) -> String {
    let newline = line_break(text, 0);
    let (text, end_marker) = text.split_at(text.find("\n...").map_or(text.len(), |at| at + 1));
    let kept = if text.trim() == "{}" { "" } else { text };
    let breaks = kept.lines().next_back().map_or(0, |last| {
        usize::from(!kept.ends_with('\n')) + usize::from(!last.trim().is_empty())
    });
    format!("{kept}{}{}{newline}{end_marker}", newline.repeat(breaks), lines.join(newline))
}

/// The last entry on the way along `path`, and how many keys lead there.
fn deepest<'a>(root: Node<'a>, path: &[String]) -> (Option<(Node<'a>, Node<'a>)>, usize) {
    let entries =
        path.iter().scan(root, |node, key| node.entry(key).inspect(|(_, value)| *node = *value));
    entries.fold((None, 0), |(_, count), entry| (Some(entry), count + 1))
}

fn lines(path: &[String], value: &Value, indent: &str) -> Vec<String> {
    let tree = Assignment::all_as_values([&Assignment { path: path.into(), value: value.clone() }]);
    yaml::to_yaml(&tree).lines().map(|line| format!("{indent}{line}")).collect()
}

/// Puts `value` at `rest` below the entry of `key` and `old`.
fn splice(text: &str, key: Node, old: Node, rest: &[String], value: &Value) -> Splice {
    let in_text = |node: Node| {
        node.span().offset_in_stream()..node.span().offset_in_stream() + node.span().range().len()
    };
    let indent_of =
        |node: Node| " ".repeat(in_text(node).start - line_start(text, in_text(node).start));
    let (end_of_line, newline) =
        (line_end(text, in_text(key).end), line_break(text, in_text(key).end));
    let below = |indent: &str| {
        lines(rest, value, indent).iter().map(|line| format!("{newline}{line}")).collect::<String>()
    };
    if let Some((first_key, _)) =
        old.entries().into_values().next().filter(|_| in_text(old).start > end_of_line)
    {
        return Splice::insert(end_of_line, below(&indent_of(first_key)));
    }
    // What stands between the colon and any comment: a scalar, `{}` or nothing.
    let start =
        in_text(key).end + text[in_text(key).end..end_of_line].find(':').map_or(0, |at| at + 1);
    let written = text[start..end_of_line].split(" #").next().unwrap_or_default().trim_end();
    let comment = &text[start + written.len()..end_of_line];
    let new = match rest {
        [] if value.is_string() && written.ends_with('"') => format!(" {value}{comment}"),
        [] => format!(" {}{comment}", yaml::to_yaml(value).trim_end()),
        _ if old.entries().is_empty() => {
            format!("{comment}{}", below(&format!("{}  ", indent_of(key))))
        }
        _ => {
            let whole = Assignment { path: Vec::new(), value: old.to_json() };
            format!(
                " {}{comment}",
                Assignment::all_as_values([
                    &whole,
                    &Assignment { path: rest.into(), value: value.clone() }
                ])
            )
        }
    };
    Splice { span: start..end_of_line, text: new }
}

/// The line of the key, and what shows that its default is as it is on purpose.
pub fn why_off_on_purpose(text: &str, path: &[String]) -> Option<(usize, &'static str)> {
    let documents = yaml::read(text).ok()?;
    let (entry, found) = deepest(documents.first()?.roots().next()?, path);
    let (key, value) = entry.filter(|_| found == path.len())?;
    let start = line_start(text, key.span().offset_in_stream());
    let above = text[..start].lines().rev().take_while(|line| line.trim_start().starts_with('#'));
    let beside = text[start..line_end(text, start)].split_once(" #").map(|(_, comment)| comment);
    let comments = above.chain(beside).collect::<Vec<_>>().join(" ").to_lowercase();
    let sign = match REASONS.iter().any(|reason| comments.contains(reason)) {
        true => "a comment",
        false => value.is_null().then_some("a null")?,
    };
    Some((text[..start].lines().count() + 1, sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_one_value_and_no_other_byte() {
        let assignment = Assignment { path: vec!["a".into(), "b".into()], value: 5.into() };
        for (before, after) in [
            ("a:\r\n  b: \"\" # why\r\nc: d", "a:\r\n  b: 5 # why\r\nc: d"),
            ("a: # why\n    c: d\n", "a: # why\n    b: 5\n    c: d\n"),
            ("a: {} # why\nc: d\n", "a: # why\n  b: 5\nc: d\n"),
            ("a:\n  b:\n", "a:\n  b: 5\n"),
            ("---\nc: d\n...\n", "---\nc: d\n\na:\n  b: 5\n...\n"),
            ("# only a comment", "# only a comment\n\na:\n  b: 5\n"),
        ] {
            assert_eq!(with(before, &assignment).as_deref(), Some(after));
        }
        assert_eq!(with("a: &shared\n  b: 1\nc: *shared\n", &assignment), None);
    }
}
