//! Prints a unified diff.

use std::io::{self, Write};

use similar::{Algorithm, TextDiff};

/// With no `old`, the file is new.
pub fn write_diff(out: &mut dyn Write, name: &str, old: Option<&str>, new: &str) -> io::Result<()> {
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .diff_lines(old.unwrap_or_default(), new);
    let name = crate::text::wording::printable(name.trim_start_matches('/'));
    diff.unified_diff()
        .header(&old.map_or("/dev/null".into(), |_| format!("a/{name}")), &format!("b/{name}"))
        .to_writer(out)
}
