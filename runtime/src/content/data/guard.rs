//! Texts that a spreadsheet would run as a formula or turn into a number, or that a data file would not take
//! for text, are written behind an apostrophe.

use super::formula_errors::is_formula_error;
use super::survey::total_label;
use crate::content::cell_text::is_spreadsheet_flag;

const MONTHS: &str = "january february march april may june july august september october november december";
/// Excel shows a longer whole number with an exponent.
const MOST_DIGITS_SHOWN: usize = 11;

fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_risky = |first: char| "=+-@#`".contains(first) || super::rows::is_blank(first);
    bare.chars().next().is_none_or(is_risky)
        || total_label(bare).is_some()
        || is_formula_error(bare)
        || is_spreadsheet_flag(bare)
        || is_reformatted(bare)
}

/// Whether a spreadsheet may take it for a number, a date or a time, and write that back in another way.
fn is_reformatted(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    if digits == text.len() {
        return digits > MOST_DIGITS_SHOWN || digits > 1 && text.starts_with('0');
    }
    let is_part = |word: &str| {
        let word = word.to_ascii_lowercase();
        matches!(&*word, "" | "e" | "t" | "am" | "pm")
            || word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word))
    };
    // A key such as `e4` is no number.
    let starts_well = !text.starts_with(['e', 'E', 't', 'T']);
    digits > 0
        && starts_well
        && text.split(|it: char| it.is_ascii_digit() || " .,:/-+%()$€£¥".contains(it)).all(is_part)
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
