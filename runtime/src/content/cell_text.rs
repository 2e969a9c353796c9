//! Flags and dates as people write them, and what can be wrong with a cell.

use std::borrow::Cow;

use fief_lang::diagnostic::Code;
use fief_stdlib::calendar::{Calendar, Date, months_in_year};

const BAD_CELL: Code = Code("D010");
const AMBIGUOUS_CELL: Code = Code("D011");

/// Spreadsheets save a flag in the language of their menus.
const YES: [&str; 10] = ["yes", "true", "1", "y", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero"];
const NO: [&str; 8] = ["no", "false", "0", "n", "0.0", "falsch", "faux", "falso"];
const YEAR_FIRST: &str = "write the year first and in full, then the month and the day, as in `1444-11-11`";

pub(crate) struct Fault {
    pub code: Code,
    /// Follows the cell in a sentence.
    pub complaint: Cow<'static, str>,
    pub help: Cow<'static, str>,
}

impl Fault {
    pub(crate) fn new(complaint: impl Into<Cow<'static, str>>, help: impl Into<Cow<'static, str>>) -> Fault {
        Fault { code: BAD_CELL, complaint: complaint.into(), help: help.into() }
    }

    pub(crate) fn ambiguous(self) -> Fault {
        Fault { code: AMBIGUOUS_CELL, ..self }
    }
}

/// Whether a spreadsheet would take a text for a flag.
pub(crate) fn is_spreadsheet_flag(text: &str) -> bool {
    YES.iter().chain(&NO).any(|word| word.len() > 3 && text.eq_ignore_ascii_case(word))
}

pub(crate) fn parse_flag(text: &str) -> Result<bool, Fault> {
    let is_among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match (is_among(&YES), is_among(&NO)) {
        (false, false) => Err(Fault::new("is not a flag", "write `yes` or `no`")),
        (yes, _) => Ok(yes),
    }
}

/// A date as it is written, before it is known which part is which.
struct WrittenDate<'a> {
    numbers: [i64; 3],
    /// Which of them has three digits or more, if the first or the last has.
    year_at: Option<usize>,
    time: &'a str,
}

impl WrittenDate<'_> {
    fn of(text: &str) -> Option<WrittenDate<'_>> {
        if let Some(rest) =
            text.strip_prefix(['-', '−']).filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        {
            let mut written = WrittenDate::of(rest).filter(|written| written.year_at != Some(2))?;
            written.numbers[0] *= -1;
            return Some(WrittenDate { year_at: Some(0), ..written });
        }
        let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
        let mark = day.chars().find(|mark| matches!(mark, '-' | '.' | '/'))?;
        let mut parts = day.split(mark);
        let [Some(first), Some(second), Some(last), None] = std::array::from_fn(|_| parts.next()) else {
            return None;
        };
        let number =
            |part: &str| part.parse().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()));
        let year_at = [(0, first), (2, last)].into_iter().find(|(_, part)| part.len() >= 3).map(|(at, _)| at);
        Some(WrittenDate { numbers: [number(first)?, number(second)?, number(last)?], year_at, time })
    }
}

/// The orders that a column's dates with the year last have been seen to have beyond doubt.
#[derive(Clone, Copy)]
pub(crate) struct DateOrder {
    calendar: Calendar,
    day_first: bool,
    month_first: bool,
}

impl DateOrder {
    pub fn new(calendar: Calendar) -> DateOrder {
        DateOrder { calendar, day_first: false, month_first: false }
    }

    pub fn note(&mut self, text: &str) {
        if let Some(WrittenDate { numbers: [first, second, year], year_at: Some(2), .. }) =
            WrittenDate::of(text)
        {
            let months = months_in_year(self.calendar);
            self.day_first |= first > months && Date::new(year, second, first, self.calendar).is_some();
            self.month_first |= second > months && Date::new(year, first, second, self.calendar).is_some();
        }
    }

    /// The month and the day.
    fn sort(self, first: i64, second: i64) -> Result<(i64, i64), Fault> {
        let ambiguous = |complaint| Err(Fault::new(complaint, YEAR_FIRST).ambiguous());
        match (self.day_first, self.month_first) {
            (true, false) => Ok((second, first)),
            (false, true) => Ok((first, second)),
            (true, true) => {
                ambiguous("is ambiguous: some dates of its column have the day first, and some the month")
            }
            // Either way it is the same day, or none.
            _ if first == second || first.max(second) > months_in_year(self.calendar) => Ok((first, second)),
            _ => ambiguous("is ambiguous: either the day or the month could be first"),
        }
    }

    pub fn date(self, text: &str) -> Result<Date, Fault> {
        let written = WrittenDate::of(text).ok_or_else(|| Fault::new("is not a date", YEAR_FIRST))?;
        let (year, (month, day)) = match (written.year_at, written.numbers) {
            (Some(0), [year, month, day]) => (year, (month, day)),
            (Some(_), [first, second, year]) => (year, self.sort(first, second)?),
            (None, _) => {
                return Err(
                    Fault::new("is ambiguous: any of its parts could be the year", YEAR_FIRST).ambiguous()
                );
            }
        };
        // Spreadsheets and databases add midnight to a plain date.
        let time = written.time.trim().trim_end_matches('Z');
        let is_midnight = time.chars().all(|character| matches!(character, '0' | ':' | '.'))
            || matches!(time, "12:00 AM" | "12:00:00 AM");
        if !is_midnight {
            return Err(Fault::new("has more than a date", "leave out the time of day"));
        }
        Date::new(year, month, day, self.calendar).ok_or_else(|| {
            Fault::new(
                "is not a day of the calendar",
                "check the month and the day; years go from -9999 to 9999",
            )
        })
    }
}

/// A date that stands alone, and so must show its own order.
pub(crate) fn parse_date(text: &str, calendar: Calendar) -> Result<Date, Fault> {
    let mut order = DateOrder::new(calendar);
    order.note(text);
    order.date(text)
}
