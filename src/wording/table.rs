//! Columns, aligned as `oc` aligns them.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use super::printable;

const GAP: usize = 3;
/// One huge cell must not pad every other row.
const WIDEST: usize = 400;

/// Each row on one line, whatever its cells hold.
pub fn render(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let flat = |cell: String| printable(&cell.trim_end().replace(['\n', '\t'], " ")).into_owned();
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.into_iter().map(flat).collect()).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(cell.width().min(WIDEST));
    }
    let mut text = String::new();
    for row in rows {
        for (cell, width) in row.iter().zip(&widths) {
            let _ = write!(text, "{cell}{:1$}", "", width.saturating_sub(cell.width()) + GAP);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

pub fn row(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|cell| (*cell).to_owned()).collect()
}
