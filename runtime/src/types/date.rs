//! Dates, as a host sees them.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use fief_stdlib::calendar::{self, Calendar, Unit};

/// A day in the years -9999 to 9999. It prints as `1444-11-11`.
///
/// One that comes from a world counts days in that world's calendar. Dates compare by year, month and day.
#[derive(Clone, Copy)]
pub struct Date {
    parts: (i16, u8, u8),
    calendar: Calendar,
}

impl Date {
    /// `None` if the Gregorian calendar has no such day. For another, use [`World::date`](crate::World::date).
    pub fn new(year: i16, month: u8, day: u8) -> Option<Date> {
        Date::in_calendar((year, month, day), Calendar::GREGORIAN)
    }

    pub(crate) fn in_calendar(parts: (i16, u8, u8), calendar: Calendar) -> Option<Date> {
        let date = Date { parts, calendar };
        date.day_in(calendar).map(|_| date)
    }

    pub(crate) fn of(day: calendar::Date, calendar: Calendar) -> Date {
        let (year, month, day) = day.parts(calendar);
        Date { parts: (year as i16, month as u8, day as u8), calendar }
    }

    pub(crate) fn day_in(self, calendar: Calendar) -> Option<calendar::Date> {
        let (year, month, day) = self.parts;
        calendar::Date::new(year.into(), month.into(), day.into(), calendar)
    }

    fn day(self) -> calendar::Date {
        self.day_in(self.calendar).unwrap_or_default()
    }

    /// The year, the month and the day.
    pub fn parts(self) -> (i16, u8, u8) {
        self.parts
    }

    /// That many days on, unless the calendar ends first.
    pub fn plus_days(self, days: u64) -> Option<Date> {
        self.plus(days, Unit::Days)
    }

    /// That many years on, unless the calendar ends first.
    pub fn plus_years(self, years: u64) -> Option<Date> {
        self.plus(years, Unit::Years)
    }

    /// The days from an earlier date to this one.
    pub fn days_since(self, earlier: Date) -> i64 {
        // One from `Date::new` is read in the calendar of one from a world.
        let calendar = if self.calendar == Calendar::GREGORIAN { earlier.calendar } else { self.calendar };
        let [later, earlier] = [self, earlier].map(|date| date.day_in(calendar).unwrap_or(date.day()));
        later.days_since(earlier)
    }

    fn plus(self, count: u64, unit: Unit) -> Option<Date> {
        let (day, fault) = self.day().plus(count.into(), unit, self.calendar);
        fault.is_none().then(|| Date::of(day, self.calendar))
    }
}

impl PartialEq for Date {
    fn eq(&self, other: &Date) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Date {}

impl PartialOrd for Date {
    fn partial_cmp(&self, other: &Date) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Date {
    fn cmp(&self, other: &Date) -> Ordering {
        self.parts.cmp(&other.parts)
    }
}

impl Hash for Date {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts.hash(state);
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.day().printed(self.calendar).fmt(f)
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Date({self})")
    }
}
