//! Results in columns.

use comfy_table::{CellAlignment, Table, presets};

use crate::console::harmless;

/// A column's heading, and how its cells line up.
pub enum Heading {
    Words(&'static str),
    Number(&'static str),
}

pub fn draw<const N: usize>(headings: [Heading; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(headings.iter().map(|(Heading::Words(text) | Heading::Number(text))| text));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| harmless(&cell))));
    for (column, heading) in table.column_iter_mut().zip(&headings) {
        column.set_padding((0, 2));
        if matches!(heading, Heading::Number(_)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A part of a whole as a percentage, or nothing if there is no whole.
pub fn share(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { String::new() }
}
