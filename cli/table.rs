//! Aligned tables.

use std::io::{self, Write};

/// Columns of numbers are aligned on the right.
pub fn print<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> io::Result<()> {
    let column = |index: usize| rows.iter().map(move |row| row[index].as_str());
    let layout: [_; N] = std::array::from_fn(|index| {
        let width =
            column(index).chain([headings[index]]).map(|cell| cell.chars().count()).max().unwrap_or(0);
        (width, column(index).all(|cell| cell == "-" || cell.parse::<i64>().is_ok()))
    });
    let mut out = io::BufWriter::new(io::stdout());
    for row in [headings].into_iter().chain(rows.iter().map(|row| row.each_ref().map(String::as_str))) {
        let cells = row.iter().zip(layout).map(|(cell, (width, is_number))| match is_number {
            true => format!("{cell:>width$}"),
            false => format!("{cell:width$}"),
        });
        writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
    }
    out.flush()
}
