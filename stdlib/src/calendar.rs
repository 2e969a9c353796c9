//! Dates and durations, in the years -9999 to 9999 of any calendar.

use std::fmt;

pub use fief_store::Calendar;
use fief_store::Word;

use crate::{FaultKind, Outcome};

pub const DAYS_IN_400_YEARS: u32 = 146_097;
/// The Gregorian sums count from 1 March of the year -10,000, which puts each leap day last in its year.
pub const FIRST_MARCH: i64 = -10_000;
pub const DAYS_FROM_MARCH: i64 = 306 + 25 * DAYS_IN_400_YEARS as i64;

/// Days since 0001-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Days,
    Months,
    Years,
}

/// A count in the high half of a word, and its unit in the lowest two bits. As an operand, it has its
/// [`Duration::tag`] added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Duration(pub Word);

pub fn months_in_year(calendar: Calendar) -> i64 {
    calendar.months().map_or(12, |months| months.lengths.len() as i64)
}

impl Unit {
    /// What it counts for in a mean time.
    pub fn mean_days(self, calendar: Calendar) -> f64 {
        let month =
            calendar.months().map_or(30.436875, |months| months.year() as f64 / months.lengths.len() as f64);
        match self {
            Unit::Days => 1.0,
            Unit::Months => month,
            Unit::Years => months_in_year(calendar) as f64 * month,
        }
    }
}

impl Duration {
    /// A count that does not fit is cut to one that still leaves every calendar.
    #[inline(always)]
    pub(crate) fn new(count: i64, unit: Word) -> Duration {
        Duration((count.clamp(-i64::from(i32::MAX), i32::MAX.into()) << 32) as Word | unit)
    }

    pub fn tag(calendar: Calendar) -> Word {
        calendar.word() << 2
    }

    fn parts(self) -> (i64, Unit, Calendar) {
        let unit = [Unit::Days, Unit::Months, Unit::Years, Unit::Years][self.0 as usize % 4];
        (self.0.cast_signed() >> 32, unit, Calendar::from_word((self.0 & 0xffff_ffff) >> 2))
    }

    pub(crate) fn mean_days(self) -> f64 {
        let (count, unit, calendar) = self.parts();
        count as f64 * unit.mean_days(calendar)
    }

    /// `sign` is 1, or -1 to go back.
    pub(crate) fn shift(self, date: Date, sign: i64) -> Outcome<Date> {
        let (count, unit, calendar) = self.parts();
        date.plus((sign * count).into(), unit, calendar)
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (count, unit, _) = self.parts();
        let unit = ["day", "month", "year"][unit as usize];
        write!(f, "{count} {unit}{}", if count.abs() == 1 { "" } else { "s" })
    }
}

impl Date {
    pub fn first(calendar: Calendar) -> Date {
        Date(*calendar.days().start())
    }

    pub fn last(calendar: Calendar) -> Date {
        Date(*calendar.days().end())
    }

    /// `None` if there is no such day.
    pub fn new(year: i64, month: i64, day: i64, calendar: Calendar) -> Option<Date> {
        match Date::nearest(year, month, day, calendar) {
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
    pub fn parts(self, calendar: Calendar) -> (i64, i64, i64) {
        let days = self.clamp(Date::first(calendar), Date::last(calendar)).0;
        if let Some(months) = calendar.months() {
            let day = days.rem_euclid(months.year());
            let month = months.starts.partition_point(|&start| start <= day);
            return (days.div_euclid(months.year()) + 1, month as i64, day - months.starts[month - 1] + 1);
        }
        let days = (days + DAYS_FROM_MARCH) as u32;
        let (era, day) = (days / DAYS_IN_400_YEARS, days % DAYS_IN_400_YEARS);
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day = day - (year * 365 + year / 4 - year / 100);
        let month = (day * 5 + 2) / 153;
        let day = day - (month * 153 + 2) / 5;
        (
            FIRST_MARCH + i64::from(era * 400 + year + u32::from(month >= 10)),
            i64::from((month + 2) % 12 + 1),
            i64::from(day + 1),
        )
    }

    /// A day past the end of the month reached becomes its last.
    #[inline]
    pub fn plus(self, count: i128, unit: Unit, calendar: Calendar) -> Outcome<Date> {
        let (first, last, in_year) = (Date::first(calendar), Date::last(calendar), months_in_year(calendar));
        let exact = if unit == Unit::Days {
            i128::from(self.0) + count
        } else {
            let (year, month, day) = self.parts(calendar);
            let months = if unit == Unit::Years { count * i128::from(in_year) } else { count };
            let months = year * in_year + month - 1 + months.clamp(i32::MIN.into(), i32::MAX.into()) as i64;
            match months.div_euclid(in_year) {
                year if Calendar::YEARS.contains(&year) => {
                    Date::nearest(year, months.rem_euclid(in_year) + 1, day, calendar).0.0.into()
                }
                year => i128::from(year.signum()) << 64,
            }
        };
        let nearest = exact.clamp(first.0.into(), last.0.into());
        (Date(nearest as i64), (nearest != exact).then_some(FaultKind::DateOverflow))
    }

    #[inline(always)]
    pub fn days_since(self, earlier: Date) -> i64 {
        self.0.wrapping_sub(earlier.0)
    }

    pub(crate) fn nearest(year: i64, month: i64, day: i64, calendar: Calendar) -> Outcome<Date> {
        let last_month = months_in_year(calendar);
        let (y, m, d) = match (year, month) {
            _ if year < *Calendar::YEARS.start() => (*Calendar::YEARS.start(), 1, 1),
            _ if year > *Calendar::YEARS.end() => (*Calendar::YEARS.end(), last_month, i64::MAX),
            (_, ..1) => (year, 1, 1),
            _ if month > last_month => (year, last_month, i64::MAX),
            _ => (year, month, day),
        };
        let d = d.clamp(1, days_in_month(y, m, calendar));
        let days = match calendar.months() {
            Some(months) => (y - 1) * months.year() + months.starts[m as usize - 1] + d - 1,
            None => {
                let (years, in_year) =
                    (y - i64::from(m <= 2) - FIRST_MARCH, ((m + 9) % 12 * 153 + 2) / 5 + d - 1);
                years * 365 + years / 4 - years / 100 + years / 400 + in_year - DAYS_FROM_MARCH
            }
        };
        (Date(days), ((y, m, d) != (year, month, day)).then_some(FaultKind::NoSuchDate))
    }

    /// In the Gregorian calendar. What may lie outside it is left to the slow path.
    #[inline(always)]
    pub(crate) fn quick_plus(self, days: i64) -> (Date, u64) {
        let (sum, days) = (self.0.wrapping_add(days), Calendar::GREGORIAN.days());
        (Date(sum), u64::from(sum.wrapping_sub(*days.start()) as u64 > (days.end() - days.start()) as u64))
    }

    /// As `1444-11-11`, or `-0300-01-01`.
    pub fn printed(self, calendar: Calendar) -> impl fmt::Display {
        let (year, month, day) = self.parts(calendar);
        fmt::from_fn(move |f| {
            write!(f, "{}{:04}-{month:02}-{day:02}", if year < 0 { "-" } else { "" }, year.abs())
        })
    }
}

/// The month must be one of the year's.
pub fn days_in_month(year: i64, month: i64, calendar: Calendar) -> i64 {
    match (calendar.months(), month) {
        (Some(months), _) => months.lengths[month as usize - 1].into(),
        (None, 2) => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        (None, 4 | 6 | 9 | 11) => 30,
        _ => 31,
    }
}

pub(crate) fn years_between(a: Date, b: Date, calendar: Calendar) -> i64 {
    if b < a {
        return -years_between(b, a, calendar);
    }
    let years = b.parts(calendar).0 - a.parts(calendar).0;
    years - i64::from(a.plus(years.into(), Unit::Years, calendar).0 > b)
}
