//! Flags and dates as people write them, and what can be wrong with a cell.

use std::borrow::Cow;

use fief_lang::diagnostic::Code;
use fief_stdlib::calendar::Date;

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
    pub mend: Cow<'static, str>,
}

impl Fault {
    pub(crate) fn new(complaint: impl Into<Cow<'static, str>>, mend: impl Into<Cow<'static, str>>) -> Fault {
        Fault { code: BAD_CELL, complaint: complaint.into(), mend: mend.into() }
    }

    pub(crate) fn ambiguous(self) -> Fault {
        Fault { code: AMBIGUOUS_CELL, ..self }
    }
}

pub(crate) fn parse_flag(text: &str) -> Result<bool, Fault> {
    let is_among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match (is_among(&YES), is_among(&NO)) {
        (false, false) => Err(Fault::new("is not a flag", "write `yes` or `no`")),
        (yes, _) => Ok(yes),
    }
}

pub(crate) fn parse_date(text: &str) -> Result<Date, Fault> {
    let not_a_date = || Fault::new("is not a date", YEAR_FIRST);
    let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let mark = day.chars().find(|mark| matches!(mark, '-' | '.' | '/')).ok_or_else(not_a_date)?;
    let mut parts = day.split(mark).map(|part| {
        let is_digits = part.bytes().all(|byte| byte.is_ascii_digit());
        part.parse::<i64>().ok().filter(|_| is_digits).map(|number| (number, part.len()))
    });
    let [Some(Some((year, digits))), Some(Some((month, _))), Some(Some((day, last_digits))), None] =
        std::array::from_fn(|_| parts.next())
    else {
        return Err(not_a_date());
    };
    if digits < 3 {
        return Err(match last_digits {
            ..3 => Fault::new("is ambiguous: any of its parts could be the year", YEAR_FIRST).ambiguous(),
            _ if year.max(month) > 12 || year == month => Fault::new("has its year last", YEAR_FIRST),
            _ => {
                Fault::new("is ambiguous: either the day or the month could be first", YEAR_FIRST).ambiguous()
            }
        });
    }
    // Spreadsheets and databases add midnight to a plain date.
    if !time.trim().trim_end_matches('Z').chars().all(|character| matches!(character, '0' | ':' | '.')) {
        return Err(Fault::new("has more than a date", "leave out the time of day"));
    }
    Date::new(year, month, day).ok_or_else(|| {
        Fault::new("is not a day of the calendar", "check the month and the day; years go from 1 to 9999")
    })
}
