//! The Gregorian calendar, for the years 1 to 9999.

use std::fmt;

use fief_store::Word;

use crate::{FaultKind, Outcome};

/// What a month and a year count for in a mean time.
pub const DAYS_IN_MEAN_MONTH: f64 = 30.436875;
pub const DAYS_IN_MEAN_YEAR: f64 = 12.0 * DAYS_IN_MEAN_MONTH;

const DAYS_IN_400_YEARS: u32 = 146_097;
/// The sums below count from 1 March of the year 0, which puts each leap day last in its year.
const DAYS_FROM_MARCH: u32 = 306;

/// Days since 0001-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i64);

impl Date {
    pub const FIRST: Date = Date(0);
    pub const LAST: Date = Date(3_652_058);

    /// `None` if there is no such day.
    pub fn new(year: i64, month: i64, day: i64) -> Option<Date> {
        match Date::nearest(year, month, day) {
            (date, None) => Some(date),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn from_word(word: Word) -> Date {
        Date(word as i64)
    }

    #[inline(always)]
    pub fn word(self) -> Word {
        self.0 as Word
    }

    /// Year, month and day.
    #[inline]
    pub fn parts(self) -> (i64, i64, i64) {
        let days = self.0.clamp(0, Date::LAST.0) as u32 + DAYS_FROM_MARCH;
        let (era, day) = (days / DAYS_IN_400_YEARS, days % DAYS_IN_400_YEARS);
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day = day - (year * 365 + year / 4 - year / 100);
        let month = (day * 5 + 2) / 153;
        let day = day - (month * 153 + 2) / 5;
        (
            i64::from(era * 400 + year + u32::from(month >= 10)),
            i64::from((month + 2) % 12 + 1),
            i64::from(day + 1),
        )
    }

    pub fn plus_days(self, days: i128) -> Outcome<Date> {
        let exact = i128::from(self.0) + days;
        let nearest = exact.clamp(0, Date::LAST.0.into());
        (Date(nearest as i64), (nearest != exact).then_some(FaultKind::DateOverflow))
    }

    /// A day past the end of the month reached becomes its last.
    pub fn plus_months(self, months: i128) -> Outcome<Date> {
        let (year, month, day) = self.parts();
        match i128::from(year * 12 + month - 1) + months {
            ..12 => (Date::FIRST, Some(FaultKind::DateOverflow)),
            120_000.. => (Date::LAST, Some(FaultKind::DateOverflow)),
            months => (Date::nearest(months as i64 / 12, months as i64 % 12 + 1, day).0, None),
        }
    }

    #[inline(always)]
    pub fn days_since(self, earlier: Date) -> i64 {
        self.0.wrapping_sub(earlier.0)
    }

    pub(crate) fn nearest(year: i64, month: i64, day: i64) -> Outcome<Date> {
        let (y, m, d) = match (year, month) {
            (..1, _) => (1, 1, 1),
            (10_000.., _) => (9999, 12, 31),
            (_, ..1) => (year, 1, 1),
            (_, 13..) => (year, 12, 31),
            _ => (year, month, day.clamp(1, days_in_month(year, month))),
        };
        let years = y - i64::from(m <= 2);
        let in_year = ((m + 9) % 12 * 153 + 2) / 5 + d - 1;
        let days = years * 365 + years / 4 - years / 100 + years / 400 + in_year - i64::from(DAYS_FROM_MARCH);
        (Date(days), ((y, m, d) != (year, month, day)).then_some(FaultKind::NoSuchDate))
    }

    #[inline(always)]
    pub(crate) fn quick_plus(self, days: i64) -> (Date, u64) {
        let sum = self.0.wrapping_add(days);
        (Date(sum), u64::from(sum as u64 > Date::LAST.word()))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (year, month, day) = self.parts();
        write!(f, "{year:04}-{month:02}-{day:02}")
    }
}

fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

pub(crate) fn years_between(a: Date, b: Date) -> i64 {
    if b < a {
        return -years_between(b, a);
    }
    let years = b.parts().0 - a.parts().0;
    years - i64::from(a.plus_months(i128::from(years) * 12).0 > b)
}
