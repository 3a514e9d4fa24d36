//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::syntax::{Part, Piece, Word};

const MAX_WORDS: usize = 256;
const MAX_TOKENS: usize = 1024;

fn text(text: impl Into<String>) -> Part {
    Part { piece: Piece::Text(text.into()), is_quoted: false }
}

fn bare_text(part: &Part) -> Option<&str> {
    match &part.piece {
        Piece::Text(text) if !part.is_quoted => Some(text),
        _ => None,
    }
}

pub fn braces(word: &Word) -> Vec<Word> {
    if !word.0.iter().filter_map(bare_text).any(|text| text.contains('{')) {
        return vec![word.clone()];
    }
    let tokens = word.0.iter().flat_map(|part| match bare_text(part) {
        Some(bare) => bare.chars().map(text).collect(),
        None => vec![part.clone()],
    });
    let (mut pending, mut words) = (vec![tokens.collect::<Vec<_>>()], Vec::new());
    while let Some(tokens) = pending.pop() {
        if words.len() + pending.len() > MAX_WORDS || tokens.len() > MAX_TOKENS {
            let piece = Piece::Unknown { inner: Vec::new(), changes: Vec::new() };
            return vec![Word(vec![Part { piece, is_quoted: false }])];
        }
        match (0..tokens.len()).find_map(|open| Some((open, group(&tokens, open)?))) {
            Some((open, (alternatives, close))) => pending.extend(
                (alternatives.iter().rev())
                    .map(|middle| [&tokens[..open], middle, &tokens[close + 1..]].concat()),
            ),
            None => words.push(Word(tokens)),
        }
    }
    words
}

/// The alternatives of the braces that open at `open`, and where those close.
fn group(tokens: &[Part], open: usize) -> Option<(Vec<Vec<Part>>, usize)> {
    bare_text(&tokens[open]).filter(|text| *text == "{")?;
    let (mut depth, mut alternatives) = (0, vec![Vec::new()]);
    for (place, token) in tokens.iter().enumerate().skip(open + 1) {
        match (bare_text(token), depth) {
            (Some("}"), 0) if alternatives.len() > 1 => return Some((alternatives, place)),
            (Some("}"), 0) => return Some((numbers(&alternatives[0])?, place)),
            (Some(","), 0) => alternatives.push(Vec::new()),
            (symbol, _) => {
                depth += i32::from(symbol == Some("{")) - i32::from(symbol == Some("}"));
                alternatives.last_mut()?.push(token.clone());
            }
        }
    }
    None
}

fn numbers(tokens: &[Part]) -> Option<Vec<Vec<Part>>> {
    let range: String = tokens.iter().map(bare_text).collect::<Option<_>>()?;
    let (first, last) = range.split_once("..")?;
    let width = if first.starts_with('0') { first.len() } else { 0 };
    let (first, last) = (first.parse::<u32>().ok()?, last.parse::<u32>().ok()?);
    let numbers = (first.min(last)..=first.max(last)).take(MAX_WORDS + 2);
    Some(numbers.map(|number| vec![text(format!("{number:0width$}"))]).collect())
}
