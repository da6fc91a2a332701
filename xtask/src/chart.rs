//! Draws docs/performance.svg from the table of CPU per record in docs/performance.md, so that the two agree.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, bail};

use crate::shell::root;

const LEFT: f64 = 150.0;
const TOP: usize = 50;
const LINE: usize = 16;

/// The length of the best peer's CPU.
const UNIT: f64 = 400.0;

pub fn draw() -> Result<()> {
    let page = fs::read_to_string(root().join("docs/performance.md"))?;
    let table =
        page.split("\n## ").find(|it| it.starts_with("CPU per record")).context("the table is gone")?;
    let rows = Vec::from_iter(table.lines().filter(|line| line.starts_with('|')).skip(2));
    let (height, peer) = (TOP + LINE * (rows.len() + 1), LEFT + UNIT);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{height}" font-family="sans-serif" font-size="11">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="18" font-size="13">Our CPU per record, as a share of the best peer's. The dark part is the floor.</text>
<path d="M{peer} 40V{height}" stroke="#c33"/><text x="{peer}" y="36" text-anchor="middle" fill="#c33">best peer</text>
"##
    );
    for (row, y) in rows.into_iter().zip((TOP..).step_by(LINE)) {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        let [_, name, multi, current, librdkafka, java, franz_go, barnabas, floor, ..] = cells[..] else {
            bail!("{row:?} lacks a column")
        };
        let best = least(&[librdkafka, java, franz_go, barnabas]);
        let (ours, baseline) = (least(&[multi, current]) / best, y + 10);
        write!(svg, r#"<text x="{}" y="{baseline}" text-anchor="end">{name}</text>"#, LEFT - 6.0)?;
        for (share, height, colour) in [(ours, 12, "#7bb3e0"), (least(&[floor]) / best, 4, "#234")] {
            if share.is_finite() {
                let (width, y) = (share * UNIT, y + 6 - height / 2);
                write!(
                    svg,
                    r#"<rect x="{LEFT}" y="{y}" width="{width:.0}" height="{height}" fill="{colour}"/>"#
                )?;
            }
        }
        writeln!(svg, r#"<text x="{:.0}" y="{baseline}">{ours:.2}</text>"#, LEFT + ours * UNIT + 14.0)?;
    }
    Ok(fs::write(root().join("docs/performance.svg"), svg + "</svg>\n")?)
}

/// Of the figures that the cells begin with. It is not a number if all are empty.
fn least(cells: &[&str]) -> f64 {
    cells
        .iter()
        .filter_map(|cell| cell.split(' ').next()?.replace(',', "").parse().ok())
        .fold(f64::NAN, f64::min)
}
