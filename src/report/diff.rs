//! Prints a unified diff.

use std::io::{self, Write};

use similar::{Algorithm, TextDiff};

pub fn write_diff(out: &mut dyn Write, name: &str, old: &str, new: &str) -> io::Result<()> {
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(old, new);
    let name = crate::text::wording::printable(name.trim_start_matches('/'));
    diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_writer(out)
}
