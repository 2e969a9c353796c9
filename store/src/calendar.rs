//! Which months a world's years have.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use crate::Word;

/// Those that any pack or save has named. They are kept for good, so that a date can name its own in a few bits.
static CALENDARS: boxcar::Vec<Months> = boxcar::Vec::new();
static ADDING: Mutex<()> = Mutex::new(());

/// The Gregorian calendar by default. Any other has no leap years.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Calendar(u32);

pub struct Months {
    pub lengths: Box<[u8]>,
    /// The days before each month, and last those of the year.
    pub starts: Box<[i64]>,
}

impl Calendar {
    pub const GREGORIAN: Calendar = Calendar(0);
    pub const YEARS: RangeInclusive<i64> = -9999..=9999;
    /// For the months of a year and the days of a month, since a date has two digits for each.
    pub const MOST: u8 = 99;

    /// `None` unless there are 1 to 99 months, of 1 to 99 days each.
    pub fn of_months(lengths: &[u8]) -> Option<Calendar> {
        let fits = |count: usize| (1..=Calendar::MOST.into()).contains(&count);
        if !fits(lengths.len()) || !lengths.iter().all(|&days| fits(days.into())) {
            return None;
        }
        let _adding = ADDING.lock().unwrap_or_else(PoisonError::into_inner);
        let known = CALENDARS.iter().find(|(_, months)| *months.lengths == *lengths);
        let position = known.map(|(position, _)| position).unwrap_or_else(|| {
            let before = |month: usize| lengths[..month].iter().map(|&days| i64::from(days)).sum();
            CALENDARS
                .push(Months { lengths: lengths.into(), starts: (0..=lengths.len()).map(before).collect() })
        });
        Some(Calendar(position as u32 + 1))
    }

    /// `None` for the Gregorian one.
    #[inline]
    pub fn months(self) -> Option<&'static Months> {
        CALENDARS.get(self.0.checked_sub(1)? as usize)
    }

    /// It means nothing to another process, so it is never saved or hashed.
    pub fn word(self) -> Word {
        self.0.into()
    }

    pub fn from_word(word: Word) -> Calendar {
        Calendar(word as u32)
    }

    /// Its first day and its last, counted from 0001-01-01.
    #[inline]
    pub fn days(self) -> RangeInclusive<i64> {
        self.months()
            .map_or(-3_652_425..=3_652_058, |months| -10_000 * months.year()..=9999 * months.year() - 1)
    }

    pub fn has(self, date: Word) -> bool {
        self.days().contains(&date.cast_signed())
    }
}

impl Months {
    /// Its days.
    pub fn year(&self) -> i64 {
        self.starts[self.lengths.len()]
    }
}

impl fmt::Debug for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.months() {
            Some(months) => write!(f, "`months = {:?}`", months.lengths),
            None => f.write_str("the Gregorian calendar"),
        }
    }
}
