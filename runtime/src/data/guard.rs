//! Texts that a spreadsheet would run as a formula, or that a data file would not take for text, are written
//! behind an apostrophe.

use super::survey::total_label;

fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_risky = |first: char| "=+-@#`".contains(first) || super::rows::is_blank(first);
    bare.chars().next().is_none_or(is_risky) || total_label(bare).is_some()
}

pub(super) fn guarded(text: &str) -> String {
    if needs_guard(text) { format!("'{text}") } else { text.into() }
}

/// Any other apostrophe, like that of `'s-Hertogenbosch`, is part of the text.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}

/// A cell as a file holds it.
pub(super) fn in_quotes_if_needed(cell: &str) -> String {
    let is_plain =
        !cell.contains([',', ';', '\t', '|', '"', '\n']) && cell.trim_matches(super::rows::is_blank) == cell;
    if is_plain { cell.into() } else { format!("\"{}\"", cell.replace('"', "\"\"")) }
}
