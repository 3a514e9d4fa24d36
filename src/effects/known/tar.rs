//! Reads tar's options, whose letters may be bundled with or without a dash.

use super::invocation::Invocation;
use super::pattern::surely_has;

/// Where the call writes over files, as `-C` says. None if it does not unpack, or spares them.
pub fn overwritten_folder(arguments: &[String]) -> Option<&str> {
    let tar = Invocation::parse("tar", arguments);
    let has = |letter: char, long_flags: &[&str]| {
        bundles(arguments).any(|(letters, _)| letters.contains(letter))
            || long_flags.iter().any(|flag| surely_has(&tar, flag))
    };
    let spares_files =
        has('O', &["--to-stdout"]) || has('k', &["--keep-old-files", "--skip-old-files"]);
    if !has('x', &["--extract", "--get"]) || spares_files {
        return None;
    }
    let after_c = bundles(arguments).filter(|(letters, _)| letters.ends_with('C')).last();
    Some(after_c.map(|(_, folder)| folder).or(tar.value_of("--directory")).unwrap_or("."))
}

/// Each run of option letters and what follows it, such as `xzf` and `site.tgz`.
fn bundles(arguments: &[String]) -> impl Iterator<Item = (&str, &str)> {
    arguments.iter().enumerate().filter_map(|(at, word)| {
        let next = arguments.get(at + 1).map_or("", String::as_str);
        let Some(bundle) = word.strip_prefix('-') else {
            return (at == 0).then_some((word.as_str(), next));
        };
        // The rest of the word is the value of `f` or `C`.
        let end = bundle.find(['f', 'C']).map_or(bundle.len(), |letter| letter + 1);
        let (letters, joined) = bundle.split_at(end);
        let value = if joined.is_empty() { next } else { joined };
        (!bundle.starts_with('-')).then_some((letters, value))
    })
}
