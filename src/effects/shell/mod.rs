//! The commands that a shell script may run, or "unknown".
//!
//! Nothing is executed. Control flow is flattened, so every branch counts, and a variable stands
//! for every value that it is given.

mod parser;
mod variables;
mod word;

pub use variables::Variables;

use crate::text::source::ByteRange;

/// Stands in a word for text that only running the script would reveal.
pub const UNKNOWN: char = '\u{fffd}';

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// The program and its arguments; empty for a bare assignment or redirection.
    pub words: Vec<String>,
    /// `NAME=value` words before the program.
    pub assignments: Vec<String>,
    /// A here-document or here-string.
    pub stdin: Option<String>,
    pub writes_file: bool,
    /// Its output feeds the next command.
    pub is_piped: bool,
    /// `||` follows it, with something other than an exit.
    pub may_fail: bool,
    pub span: ByteRange,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |path| base_name(path))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[derive(Debug)]
pub struct Script {
    pub commands: Vec<Command>,
    /// False if the text is broken or too deeply nested, so that commands may be missing.
    pub is_complete: bool,
}

pub fn parse(script: &str, variables: &mut Variables) -> Script {
    parser::Parser::new(script, variables).run()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(script: &str) -> Vec<String> {
        let script = parse(script, &mut Variables::default());
        assert!(script.is_complete);
        let commands = script.commands.iter().filter(|command| !command.words.is_empty());
        commands.map(|command| command.words.join("|").replace(UNKNOWN, "?")).collect()
    }

    #[test]
    fn finds_every_command() {
        let cases: &[(&str, &[&str])] = &[
            ("a 1; b && c | d &\ne # f", &["a|1", "b", "c", "d", "e"]),
            ("a 'x y' \"z\\\"\" \\\n  w\\ v a#b", &["a|x y|z\"|w v|a#b"]),
            ("until a; do b; done; if ! c; then d; else e; fi", &["a", "b", "c", "d", "e"]),
            ("while [[ $(a | b) > 0 ]]; do c; done", &["a", "b", "[[|?|>|0|]]", "c"]),
            ("x=\"$(a \"b\")\" `c` <(d)", &["a|b", "c", "d", "?|?"]),
            ("f() { a; }; function g { b; }", &["a", "b"]),
            ("case $x in a|b) c;; (*) d;; esac; e", &["[[|a", "[[|b", "c", "[[", "[[|*", "d", "e"]),
            ("a $((1 + $(b))); ((i++))", &["b", "a|?"]),
            ("cat <<E\n$(a)\nb\nE\nc", &["cat", "a", "c"]),
            ("cat <<-'E'\n\t$(a)\n\tE\nc", &["cat", "c"]),
            ("a 2>&1 >/dev/null </x b", &["a|b"]),
        ];
        for (script, expected) in cases {
            assert_eq!(commands(script), *expected, "{script}");
        }
    }

    #[test]
    fn variables_stand_for_all_their_values() {
        let cases: &[(&str, &[&str])] = &[
            ("J=x; a job/$J \"${J}-y\" $K-z '$J'", &["a|job/x|x-y|?-z|$J"]),
            ("for j in x y; do a \"job/$j\"; done", &["a|job/x|job/y"]),
            ("L='x y'; a $L \"$L\"", &["a|x|y|x y"]),
            ("L=(x y); a \"${L[@]}\"", &["a|x|y"]),
            ("export J=x; a ${J:-y} ${K:-z} ${J%x}", &["a|x|z|?"]),
            ("J=x; read J; a $J", &["read|J", "a|?"]),
        ];
        for (script, expected) in cases {
            assert_eq!(commands(script), *expected, "{script}");
        }
    }

    #[test]
    fn notes_redirections_and_ignored_failures() {
        let script = parse("a >f; b >&2 || true; c || exit 1", &mut Variables::default());
        let flags: Vec<_> = script.commands.iter().map(|c| (c.writes_file, c.may_fail)).collect();
        assert_eq!(flags[..3], [(true, false), (false, true), (false, false)]);
    }

    #[test]
    fn broken_and_explosive_scripts_end_quickly() {
        for script in ["a 'b".to_owned(), "a $(b".to_owned(), "$(".repeat(100_000)] {
            assert!(!parse(&script, &mut Variables::default()).is_complete);
        }
        let doubling = format!("a=x; {} b $a", "a=$a$a;".repeat(200));
        assert!(commands(&doubling)[0].contains('?'));
    }
}
