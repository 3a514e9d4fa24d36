//! Reads tar's options, whose letters may be bundled with or without a dash.

use crate::text::flags::{self, Argument};

const TAKE_A_VALUE: &[&str] = &["C", "I", "T", "X", "directory", "f"];
const UNPACK: &[&str] = &["extract", "get", "x"];
const SPARE_FILES: &[&str] = &["O", "k", "keep-old-files", "skip-old-files", "to-stdout"];

/// The folders in which the call writes over files. A relative one starts where it runs.
pub fn overwritten_folders(arguments: &[String]) -> Vec<&str> {
    let words = arguments.iter().map(String::as_str);
    let (mut names, mut folders) = (Vec::new(), Vec::new());
    if let Some(bundle) = words.clone().next().filter(|first| !first.starts_with('-')) {
        names.extend(bundle.split_inclusive(|_| true));
    }
    for argument in flags::split(words, |name| TAKE_A_VALUE.contains(&name)) {
        match argument {
            Argument::Flag("C" | "directory", folder) => folders.extend(folder),
            Argument::Flag(name, _) => names.push(name),
            Argument::Positional(_) | Argument::EndOfFlags => {}
        }
    }
    let has_any = |wanted: &[&str]| names.iter().any(|name| wanted.contains(name));
    if !has_any(UNPACK) || has_any(SPARE_FILES) {
        Vec::new()
    } else if folders.is_empty() {
        vec!["."]
    } else {
        folders
    }
}
