//! Splits a command line as pflag does, the library behind both kubectl and Helm.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument<'a> {
    Positional(&'a str),
    /// The name comes without its dashes, as in `namespace` or `n`.
    Flag(&'a str, Option<&'a str>),
    /// A bare `--`. Only positional arguments follow it.
    EndOfFlags,
}

/// `takes_value` says whether a flag's value may be the rest of its word, or the next word.
pub fn split<'a>(
    words: impl IntoIterator<Item = &'a str>,
    takes_value: impl Fn(&str) -> bool,
) -> Vec<Argument<'a>> {
    let mut words = words.into_iter();
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        if word == "--" {
            arguments.push(Argument::EndOfFlags);
            arguments.extend(words.by_ref().map(Argument::Positional));
        } else if let Some(long) = word.strip_prefix("--") {
            arguments.push(match long.split_once('=') {
                Some((name, value)) => Argument::Flag(name, Some(value)),
                None if takes_value(long) => Argument::Flag(long, words.next()),
                None => Argument::Flag(long, None),
            });
        } else if let Some(mut letters) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
            // In `-Aoname`, the first letter that takes a value gets all that follows it.
            while let Some(letter) = letters.chars().next() {
                let (name, rest) = letters.split_at(letter.len_utf8());
                let value = match rest.strip_prefix('=') {
                    Some(value) => Some(value),
                    None if !takes_value(name) => None,
                    None if rest.is_empty() => words.next(),
                    None => Some(rest),
                };
                arguments.push(Argument::Flag(name, value));
                letters = if value.is_some() { "" } else { rest };
            }
        } else {
            arguments.push(Argument::Positional(word));
        }
    }
    arguments
}

/// Whether a boolean flag is on, given the value that it came with.
pub fn is_on(value: Option<&str>) -> bool {
    !matches!(value, Some("false" | "False" | "FALSE" | "f" | "F" | "0"))
}

#[cfg(test)]
mod tests {
    use super::Argument::{EndOfFlags, Flag, Positional};

    #[test]
    fn reads_clusters_values_and_the_end_of_the_flags() {
        let line = "-Ao name -nx -o=y --all a --n --b - -- -A";
        let expected = [
            Flag("A", None),
            Flag("o", Some("name")),
            Flag("n", Some("x")),
            Flag("o", Some("y")),
            Flag("all", None),
            Positional("a"),
            Flag("n", Some("--b")),
            Positional("-"),
            EndOfFlags,
            Positional("-A"),
        ];
        assert_eq!(super::split(line.split(' '), |name| matches!(name, "n" | "o")), expected);
    }
}
