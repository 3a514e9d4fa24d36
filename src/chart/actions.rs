//! The `{{ … }}` actions of a Go template, and the blocks that they open.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::source::{Splice, spliced};

/// A regular expression for a string in an action.
pub const STRING_PATTERN: &str = r#""(?:\\.|[^"\\])*"|`[^`]*`"#;
const OPENERS: [&str; 5] = ["if", "with", "range", "define", "block"];

/// An `if`, `with`, `range` or `define` that is open at some place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block<'a> {
    pub keyword: &'a str,
    pub expression: &'a str,
    /// The place is in its `else` part.
    pub is_else: bool,
    /// It follows an `else` on the same action, and so shares that block's `end`.
    is_chained: bool,
}

/// Each action's offset and its code, without comments.
pub fn actions(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static OPENING: LazyLock<Finder> = LazyLock::new(|| Finder::new("{{"));
    let mut position = 0;
    let next = move || {
        let start = position + OPENING.find(&text.as_bytes()[position..])?;
        let inner = &text[start + 2..];
        let is_comment = inner.trim_start_matches(['-', ' ']).starts_with("/*");
        let length = if is_comment {
            inner.find("*/").and_then(|end| Some(end + inner[end..].find("}}")?))?
        } else {
            // Text that is no template may hold a lone quote.
            end_of_code(inner).or_else(|| inner.find("}}"))?
        };
        position = start + 2 + length + 2;
        Some((start, if is_comment { "" } else { inner[..length].trim_matches('-').trim() }))
    };
    std::iter::from_fn(next).filter(|(_, code)| !code.is_empty())
}

/// The text with each action's code as `rewrite` gives it. None if that changes nothing.
pub fn with_actions_rewritten(text: &str, rewrite: impl Fn(&str) -> Cow<str>) -> Option<String> {
    let mut splices = Vec::new();
    for (offset, code) in actions(text) {
        let new_code = rewrite(code);
        if new_code != code {
            let start = offset + text[offset..].find(code)?;
            splices.push(Splice { span: start..start + code.len(), text: new_code.into() });
        }
    }
    (!splices.is_empty()).then(|| spliced(text, &splices))
}

/// The offset of the first `}}` that is not inside a string.
fn end_of_code(code: &str) -> Option<usize> {
    let (mut bytes, mut quote) = (code.bytes().enumerate(), None);
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (None, b'}') if code[at..].starts_with("}}") => return Some(at),
            (None, b'"' | b'`') => quote = Some(byte),
            (Some(b'"'), b'\\') => _ = bytes.next(),
            (Some(b'"'), b'\n') => return None,
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    None
}

pub fn split_keyword(code: &str) -> (&str, &str) {
    let (keyword, rest) =
        code.split_at(code.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(code.len()));
    (keyword, rest.trim())
}

/// Brings the list of open blocks past one action.
pub fn step<'a>(open: &mut Vec<Block<'a>>, code: &'a str) {
    let block = |(keyword, expression), is_chained| Block {
        keyword,
        expression,
        is_else: false,
        is_chained,
    };
    match split_keyword(code) {
        opening @ (keyword, _) if OPENERS.contains(&keyword) => open.push(block(opening, false)),
        ("else", rest) => {
            open.last_mut().into_iter().for_each(|block| block.is_else = true);
            open.extend((!rest.is_empty()).then(|| block(split_keyword(rest), true)));
        }
        ("end", _) => while open.pop().is_some_and(|block| block.is_chained) {},
        _ => {}
    }
}

/// The blocks that are open at `offset`, outermost first.
pub fn blocks_at(text: &str, offset: usize) -> Vec<Block<'_>> {
    let mut open = Vec::new();
    actions(text)
        .take_while(|(start, _)| *start < offset)
        .for_each(|(_, code)| step(&mut open, code));
    open
}

/// Answers [`blocks_at`] for one text, without reading that from its start each time.
#[derive(Debug)]
pub struct BlockIndex {
    /// For each action that changes what is open: its offset, and those of the actions that have
    /// opened the blocks around it or turned them to their `else`.
    changes: Vec<(usize, Vec<usize>)>,
}

impl BlockIndex {
    pub fn of(text: &str) -> Self {
        let (mut changes, mut open) = (Vec::new(), Vec::<Vec<usize>>::new());
        for (offset, code) in actions(text) {
            match split_keyword(code).0 {
                keyword if OPENERS.contains(&keyword) => open.push(vec![offset]),
                "else" => open.last_mut().into_iter().for_each(|block| block.push(offset)),
                "end" => _ = open.pop(),
                _ => continue,
            }
            changes.push((offset, open.concat()));
        }
        Self { changes }
    }

    pub fn open_at<'t>(&self, text: &'t str, offset: usize) -> Vec<Block<'t>> {
        let earlier = &self.changes[..self.changes.partition_point(|(start, _)| *start < offset)];
        let starts = earlier.last().into_iter().flat_map(|(_, starts)| starts);
        let mut open = Vec::new();
        for (_, code) in starts.filter_map(|&start| actions(&text[start..]).next()) {
            step(&mut open, code);
        }
        open
    }
}

/// A part of a template's expression. A pipeline is turned into nested calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Term<'a> {
    Word(&'a str),
    Text(&'a str),
    Call(Vec<Term<'a>>),
}

impl<'a> Term<'a> {
    pub fn parse(expression: &'a str) -> Self {
        Self::call(&mut expression.trim(), 0)
    }

    fn call(rest: &mut &'a str, depth: usize) -> Self {
        const MAX_DEPTH: usize = 32;
        let (mut terms, mut piped) = (Vec::new(), None);
        let finish = |mut terms: Vec<Self>, piped: Option<Self>| {
            terms.extend(piped);
            if terms.len() == 1 { terms.remove(0) } else { Self::Call(terms) }
        };
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            let word_end =
                rest.find(|c: char| c.is_whitespace() || "()|".contains(c)).unwrap_or(rest.len());
            let (word, after_word) = rest.split_at(word_end);
            *rest = after;
            match first {
                ')' => break,
                '(' if depth < MAX_DEPTH => terms.push(Self::call(rest, depth + 1)),
                '|' => piped = Some(finish(std::mem::take(&mut terms), piped.take())),
                '"' | '`' => {
                    let (text, after) = after.split_once(first).unwrap_or((after, ""));
                    terms.push(Self::Text(text));
                    *rest = after;
                }
                _ if word.is_empty() => {}
                _ => {
                    terms.push(Self::Word(word));
                    *rest = after_word;
                }
            }
        }
        finish(terms, piped)
    }

    /// Whether it is a call of that function.
    pub fn calls(&self, function: &str) -> bool {
        matches!(self, Self::Call(terms) if terms.first() == Some(&Term::Word(function)))
    }

    /// This term and every one inside it.
    pub fn all(&self) -> Vec<&Self> {
        let inner = if let Self::Call(terms) = self { terms.as_slice() } else { &[] };
        [self].into_iter().chain(inner.iter().flat_map(Self::all)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Term::{Call, Text, Word};
    use super::*;

    #[test]
    fn knows_the_blocks_around_a_place() {
        let text = "{{ if .a }}{{/* {{ end }} */}}{{ else if .b }}X{{ end }}Y";
        let at = |mark| {
            Vec::from_iter(
                blocks_at(text, text.find(mark).unwrap())
                    .iter()
                    .map(|block| (block.expression, block.is_else)),
            )
        };
        assert_eq!((at('X'), at('Y')), (vec![(".a", true), (".b", false)], vec![]));
    }

    #[test]
    fn the_index_agrees_with_reading_from_the_start() {
        let text = "a{{ with .w }}{{ if .a }}b{{ .x }}{{ else if .b }}c{{ range .r }}d{{ else }}e\
            {{ end }}f{{ else }}g{{ end }}h{{ end }}i{{ end }}";
        let index = BlockIndex::of(text);
        for offset in 0..=text.len() {
            assert_eq!(index.open_at(text, offset), blocks_at(text, offset), "at {offset}");
        }
    }

    #[test]
    fn a_pipeline_becomes_a_call() {
        let piped = Call(vec![Word("default"), Text("x y"), Word(".a")]);
        assert_eq!(Term::parse("not (.a | default \"x y\")"), Call(vec![Word("not"), piped]));
    }
}
