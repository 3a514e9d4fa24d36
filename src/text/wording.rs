//! Phrases that several messages share.

use std::borrow::Cow;
use std::fmt::Display;

/// "1 Job", "2 Jobs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.as_slice() {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A list that stays short: "a, b, c, d, e, f and 3 more".
pub fn some_of(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 6;
    let rest = (items.len() > SHOWN).then(|| format!("{} more", items.len() - SHOWN));
    list(items.take(SHOWN).map(|item| item.to_string()).chain(rest))
}

/// The same for names, each in quotes.
pub fn names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    some_of(names.map(|name| format!("`{name}`")))
}

/// An input's name, where `-` alone would be cryptic.
pub fn input(name: &str) -> &str {
    if name == "-" { "standard input" } else { name }
}

/// The known word that is closest to `word`, with the number of edits between them.
pub fn nearest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(usize, &'a str)> {
    let word: String = word.chars().take(64).collect::<String>().to_lowercase();
    let distance = |known: &str| strsim::damerau_levenshtein(&word, &known.to_lowercase());
    known.into_iter().map(|known| (distance(known), known)).min()
}

/// "unknown rule `x`; did you mean `y`?"
pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(word, known) {
        Some((_, nearest)) => format!("unknown {what} `{word}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{word}`"),
    }
}

/// Whether a terminal would act on the character instead of showing it.
pub fn is_unprintable(character: char) -> bool {
    let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_not_text = matches!(character, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}');
    character.is_control() || reorders_text || is_not_text
}

/// One line of text, with anything spelt out that a terminal or a CI runner would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Runners take `::name::` at the start of a line, and `##[name]` anywhere, for a command.
    let is_command = text.trim_start().starts_with("::");
    if !text.contains(is_unprintable) && !is_command && !text.contains("##") {
        return text.into();
    }
    let spell = |c: char| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() };
    let text = without_inline_commands(&text.chars().map(spell).collect::<String>());
    if is_command { text.replacen("::", "\\::", 1).into() } else { text.into() }
}

/// Keeps the length, so that offsets into the text still hold.
pub fn without_inline_commands(text: &str) -> String {
    text.replace("##[", "#_[").replace("##vso[", "#_vso[")
}

/// Like [`printable`], for text whose line breaks are meant.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(names(["a", "b"].into_iter()), "`a` and `b`");
        assert!(names(["a"; 9].into_iter()).ends_with("`a` and 3 more"));
    }

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[2J\né\u{202e}"), "a\\u{1b}[2J\\né\\u{202e}");
    }
}
