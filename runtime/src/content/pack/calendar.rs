//! The one calendar of all loaded packs, and their start dates in it.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::Span;
use fief_stdlib::calendar::Calendar;

use super::{BAD_SETTING, LoadedPack};
use crate::content::cell_text::parse_date;

/// What one manifest says of dates.
pub(super) struct Dates {
    pub start: Option<(String, Span)>,
    pub months: Option<(Calendar, Span)>,
}

/// `dates` are by pack.
pub(super) fn set_dates(packs: &mut [LoadedPack], dates: Vec<Dates>, found: &mut Vec<Diagnostic>) {
    let mut stated = dates.iter().filter_map(|dates| dates.months);
    let first = stated.next();
    let calendar = first.map(|(calendar, _)| calendar).unwrap_or_default();
    if let Some(((_, first), (_, other))) = first.zip(stated.find(|&(other, _)| other != calendar)) {
        let error =
            Diagnostic::error(BAD_SETTING, "two packs have different `months`").label(other, "these differ");
        return found.push(
            error.label(first, "from these").help("a world has one calendar: leave `months` out of the mod"),
        );
    }
    for (pack, Dates { start, months }) in packs.iter_mut().zip(dates) {
        pack.calendar = months.map(|(calendar, _)| calendar);
        let Some((written, span)) = start else { continue };
        match parse_date(&written, calendar) {
            Ok(date) => pack.start = Some(date),
            Err(fault) => {
                let error =
                    Diagnostic::error(BAD_SETTING, format!("`{written}` in `start` {}", fault.complaint));
                let help = match first {
                    Some(_) => format!("write a day of {calendar:?}, as in `start = \"1000-01-01\"`"),
                    None => "write it as in `start = 1444-11-11`".into(),
                };
                found.push(error.label(span, "this value").help(help));
            }
        }
    }
}
