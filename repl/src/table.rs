//! Results in columns.

use comfy_table::{CellAlignment, Table, presets};
use fief::Cost;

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

pub fn of_costs(costs: &[Cost]) -> String {
    use Heading::{Number, Words};
    let total: f64 = costs.iter().map(|cost| cost.time.as_secs_f64()).sum();
    let rows = costs.iter().map(|cost| {
        let seconds = cost.time.as_secs_f64();
        [
            cost.name.clone(),
            format!("{:.2}", seconds * 1e3),
            share(seconds, total),
            cost.runs.to_string(),
            cost.rows.to_string(),
            cost.place.clone(),
        ]
    });
    draw([Words("what"), Number("ms"), Number("share"), Number("runs"), Number("rows"), Words("where")], rows)
}

/// Names and values, without a heading.
pub fn of_pairs(pairs: impl IntoIterator<Item = [String; 2]>) -> String {
    let table = draw([Heading::Words(""), Heading::Words("")], pairs);
    table.split_once('\n').map_or(String::new(), |(_, rows)| rows.into())
}
