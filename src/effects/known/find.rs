//! Reads the tests that find is given.

const TESTS_OF_NAMES: &[&str] =
    &["-iname", "-ipath", "-iregex", "-name", "-path", "-regex", "-wholename"];
const TESTS_OF_STATE: &[&str] =
    &["-amin", "-atime", "-cmin", "-ctime", "-empty", "-mmin", "-mtime", "-newer", "-newermt"];

/// Whether it takes only some of the files. To spare a name is still to take all the rest.
pub fn picks_files(arguments: &[String]) -> bool {
    let words = Vec::from_iter(arguments.iter().map(String::as_str));
    words.iter().enumerate().any(|(at, word)| {
        TESTS_OF_STATE.contains(word) || (TESTS_OF_NAMES.contains(word) && !spares(&words, at))
    })
}

/// Whether the test at that place leaves files out, as in `! -name a`, `! ( -name a -o … )` and
/// `-name a -prune -o`.
fn spares(words: &[&str], at: usize) -> bool {
    let is_negated = |place: usize| matches!(words[..place], [.., "!" | "-not"]);
    let bracket = words[..at].iter().rposition(|word| matches!(*word, "(" | ")"));
    let open_bracket = bracket.filter(|&bracket| words[bracket] == "(");
    is_negated(at)
        || open_bracket.is_some_and(is_negated)
        || matches!(words[at..], [_test, _name, "-prune", "-o", ..])
}
