//! Tells a name that a script writes out from one that came out of a variable, and so may be a secret.

use std::collections::{BTreeSet, HashSet};

use memchr::memmem;

use crate::effects::program::Program;
use crate::effects::words::tokens;

/// Those of `names` that the container's own text does not have as a word.
pub fn among<'n>(names: impl Iterator<Item = &'n str>, program: &Program) -> Vec<String> {
    let scripts = program.trace.scripts.iter();
    let followed = scripts.filter_map(|script| program.env.file(script.file.as_deref()?));
    let files: Vec<_> = program
        .applied_files()
        .chain(followed)
        .chain(program.named_files.iter().cloned())
        .collect();

    let arguments = program.container.arguments().chain(program.container.own_script());
    let arguments = arguments.filter_map(|node| node.text());
    let texts: Vec<_> = arguments.chain(files.iter().map(|file| &*file.content)).collect();

    let assigned = program.trace.texts.iter().flat_map(|text| tokens(text));
    let assigned: HashSet<_> = assigned.map(|(_, word)| word).collect();
    let is_written =
        |name: &&str| !assigned.contains(name) && texts.iter().any(|text| has_as_word(text, name));
    let distinct = BTreeSet::from_iter(names).into_iter();
    distinct.filter(|name| !is_written(name)).map(Into::into).collect()
}

fn has_as_word(text: &str, word: &str) -> bool {
    let is_separator = |c: char| c.is_whitespace() || "\"'/,:;=&|(){}".contains(c);
    let stands_alone = |start: usize| {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        before.chars().next_back().into_iter().chain(after.chars().next()).all(is_separator)
    };
    !word.is_empty()
        && !word.contains(is_separator)
        && memmem::find_iter(text.as_bytes(), word).any(stands_alone)
}
