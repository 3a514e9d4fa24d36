//! What a chart's comments say about editing it.

use std::sync::LazyLock;

use regex::Regex;

use super::VALUES_FILE;
use super::folder::is_developed_in_tree;
use super::values_file::entries_along;
use crate::chart::{Chart, Template};
use crate::fix::refusal::{Refusal, Sign};
use crate::yaml;

/// How many lines from its top a file may say that it is generated.
const HEADER: usize = 10;

/// Says that a value is as it is by choice, and not only what it does.
static ON_PURPOSE: LazyLock<Regex> = LazyLock::new(|| {
    let off = r"(off|empty|blank|unset|disabled|false)\b";
    pattern(&[
        r"on purpose|intentional|deliberate|by design",
        r"(do not|don't|never) (set|enable|change|raise|turn)( (it|this|a ttl))?( on)?($|[.,:;!]| (under|for|with|as|because)\b)",
        &format!(
            r"must (stay|remain) |(leave|keep|kept|left) ((it|this) )?{off}($|[.,:;]| (under|for|with|as|so|because)\b)"
        ),
        &format!(r"\b({off}|no ttl)[^.]*\b(because|since|so that)\b"),
    ])
});
/// Such as "if left empty", which only tells what would happen.
static SUPPOSITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"\b(if|when|unless) (\w+ ){0,3}(leave|keep|kept|left) "]));
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"do not (edit|modify|change)( this file| by hand| manually| directly| in.place|\W*$|[.!])",
        r"(code|file is|file was|file has been) (auto\w*[- ]?)?generated",
        r"^\W*(comment\W+)?(this is an? )?(auto\w*[- ]?)?generated( (file|by|from|with|using)\b|\W*$|[.,])",
    ])
});

/// For lower-case text.
fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("a fixed pattern")
}

pub fn says_it_is_generated(text: &str) -> bool {
    let is_prose = |line: &&str| {
        line.starts_with('#')
            || line.contains("/*")
            || line.contains("$comment")
            || !line.contains(": ") && !line.contains("{{")
    };
    let mut sentences = Vec::<String>::new();
    for line in text.lines().take(HEADER).filter(is_prose) {
        let words = line.trim_start_matches(['#', ' ']);
        match sentences.last_mut().filter(|it| it.ends_with(char::is_alphanumeric)) {
            Some(sentence) if words.starts_with(char::is_lowercase) => {
                *sentence += &format!(" {words}")
            }
            _ => sentences.push(words.into()),
        }
    }
    sentences.iter().any(|it| GENERATED.is_match(&it.to_lowercase()))
}

/// Whether the comments above and beside that line say that it is as it is on purpose.
pub(super) fn is_on_purpose(text: &Template, line: usize) -> bool {
    let is_comment =
        |line: &&str| line.starts_with('#') || line.starts_with("{{") && line.contains("/*");
    let above = (0..line).rev().map(|it| text.line(it).trim()).take_while(is_comment);
    let mut comments: Vec<_> = above.map(|it| it.trim_start_matches(['#', ' '])).collect();
    comments.reverse();
    comments.extend(text.line(line).split_once(" #").map(|(_, comment)| comment.trim()));
    ON_PURPOSE.is_match(&SUPPOSITION.replace_all(&comments.join(" ").to_lowercase(), ""))
}

/// What shows that the default at `path` is as it is on purpose. A foreign dependency's null does not,
/// as that only leaves the choice to the chart that uses it.
pub fn default_on_purpose(chart: &Chart, path: &[String]) -> Option<Refusal> {
    let in_file = |file: &str, path| on_purpose_in(file, chart.text_of(file)?, path);
    in_file(VALUES_FILE, path).or_else(|| {
        chart.dependencies_values(path).find_map(|(file, path)| {
            let is_own = || is_developed_in_tree(chart, &file);
            in_file(&file, path).filter(|sign| sign.is_stated_in_comment() || is_own())
        })
    })
}

fn on_purpose_in(file: &str, values: &str, path: &[String]) -> Option<Refusal> {
    let documents = yaml::read(values).ok()?;
    let entries = entries_along(documents.first()?.roots().next()?, path);
    let lines = entries
        .iter()
        .map(|(key, _)| values[..key.span().offset_in_stream()].matches('\n').count());
    let lines: Vec<_> = lines.collect();
    let (_, value) = entries.get(path.len().checked_sub(1)?)?;
    // A switch such as `expiry.enabled` is often explained above its block.
    let explained =
        if value.scalar().is_some() && path.last()?.starts_with("enable") { 2 } else { 1 };
    let text = Template::new(values);
    let sign = match lines.iter().rev().take(explained).any(|&line| is_on_purpose(&text, line)) {
        true => Sign::Comment,
        false => value.is_null().then_some(Sign::Null)?,
    };
    Some(Refusal::OffOnPurpose {
        key: path.join("."),
        file: file.into(),
        line: lines.last()? + 1,
        sign,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_that_says_so_marks_a_value_as_off() {
        let is_off = |comment: &&str| {
            on_purpose_in(VALUES_FILE, &format!("# {comment}\nttl: ''\n"), &["ttl".into()])
                .is_some()
        };
        let off = [
            "Off on purpose.",
            "Leave empty under Argo CD.",
            "Do not set this: we read the logs.",
            "Disabled by default, because Flux would run it again.",
        ];
        let only_described = [
            "Set to null if you use Argo CD.",
            "Must be a positive number.",
            "Leave empty to disable.",
            "If left unset, the Job stays.",
            "No TTL is set when you leave it empty.",
            "A positive number will keep this Job for that many seconds.",
        ];
        assert_eq!(Vec::from_iter(off.into_iter().chain(only_described).filter(is_off)), off);
    }

    #[test]
    fn only_a_header_that_says_so_marks_a_file_as_generated() {
        let generated = [
            "# Generated file, DO NOT EDIT. Source: a",
            "{{- /*\nGenerated from 'a'\n*/}}",
            "# Code generated by make",
            "{\n  \"$comment\": \"Auto-generated by a\"",
        ];
        let written = [
            "# A Secret which is\n# generated by an Issuer.",
            "## Overrides for generated names",
            "{{ if .Values.autoGenerated }}",
        ];
        let found = generated.into_iter().chain(written).filter(|it| says_it_is_generated(it));
        assert_eq!(Vec::from_iter(found), generated);
    }
}
