//! Aligned columns.

use std::io::{self, Write};

use crate::text::wording::printable;

/// A longer cell pushes only its own row aside.
const MAX_WIDTH: usize = 64;

/// Writes the rows under their headings, leaving out any column that is empty throughout.
pub fn write_table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: &[[String; N]],
) -> io::Result<()> {
    let width = |cell: &str| printable(cell).chars().count().min(MAX_WIDTH);
    let columns: Vec<_> = (0..N)
        .filter_map(|column| {
            let widest =
                rows.iter().map(|row| width(&row[column])).max().filter(|&widest| widest > 0)?;
            Some((column, widest.max(headings[column].len())))
        })
        .collect();
    let headings = headings.map(str::to_owned);
    for row in [&headings].into_iter().chain(rows).filter(|_| !rows.is_empty()) {
        let cells: Vec<_> = columns
            .iter()
            .map(|&(column, width)| format!("{:width$}", printable(&row[column])))
            .collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}
