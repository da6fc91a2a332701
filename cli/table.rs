//! Rows, as an aligned table for people or as JSON for scripts.

use std::io::{self, Write};

use serde::Serializer;
use serde_json::Value;

/// Makes a row of anything that can be serialised.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { [$(serde_json::json!($cell)),*] };
}
pub(crate) use row;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Output {
    /// Print an object on each line, and no table
    #[arg(long)]
    pub json: bool,
}

impl Output {
    /// `names` are the fields' in JSON, and in capitals the columns'.
    pub fn print<const N: usize>(
        self,
        names: [&str; N],
        rows: impl IntoIterator<Item = [Value; N]>,
    ) -> io::Result<()> {
        let mut out = io::BufWriter::new(io::stdout());
        if self.json {
            for row in rows {
                serde_json::Serializer::new(&mut out).collect_map(names.iter().zip(row))?;
                writeln!(out)?;
            }
        } else {
            align(names, rows.into_iter().collect(), &mut out)?;
        }
        out.flush()
    }

    /// Words for people, which scripts are spared.
    pub fn say(self, words: impl std::fmt::Display) -> io::Result<()> {
        if self.json { Ok(()) } else { writeln!(io::stdout(), "{words}") }
    }
}

/// Columns of numbers are aligned on the right.
fn align<const N: usize>(names: [&str; N], rows: Vec<[Value; N]>, out: &mut impl Write) -> io::Result<()> {
    let headings = names.map(|name| name.to_ascii_uppercase().replace('_', "-"));
    let lines = Vec::from_iter([headings].into_iter().chain(rows.iter().map(|row| row.each_ref().map(text))));
    let layout: [_; N] = std::array::from_fn(|index| {
        let width = lines.iter().map(|line| line[index].chars().count()).max().unwrap_or(0);
        (width, rows.iter().all(|row| row[index].is_null() || row[index].is_number()))
    });
    lines.iter().try_for_each(|line| {
        let cells = line.iter().zip(layout).map(|(cell, (width, is_number))| {
            let padding = " ".repeat(width - cell.chars().count());
            if is_number { padding + cell } else { cell.clone() + &padding }
        });
        writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())
    })
}

/// Anyone can name a group, so a name must not be able to steer the terminal.
fn text(cell: &Value) -> String {
    let text = match cell {
        Value::Null => String::new(),
        Value::String(text) if text.contains(char::is_control) => text.escape_debug().to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        other => other.to_string(),
    };
    if text.is_empty() { "-".into() } else { text }
}
