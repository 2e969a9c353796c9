//! Numbers as each country's spreadsheets write them.
//!
//! Most cells have one reading whichever mark is the decimal one. Only the likes of `1,234` and
//! `1.234` have two, and they follow the other cells of their column or file.

use std::fmt::Write;

use fief_store::ValueType;

use crate::content::cell_text::Fault;

/// Marks that can only part thousands.
const SPACERS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

/// The decimal marks that some cells have been seen to use beyond doubt.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Evidence {
    point: bool,
    comma: bool,
}

/// How one column's numbers are read. The default takes only those with one reading.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    /// `None` if nothing tells.
    decimal: Option<char>,
    /// Whether the file is plain CSV, where a point is the decimal mark unless a cell says otherwise.
    is_plain: bool,
}

/// A number taken apart under one choice of decimal mark.
#[derive(Clone, Copy)]
struct Parts<'a> {
    negative: bool,
    /// With its thousands marks.
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
    percent: bool,
}

impl Evidence {
    pub fn note(&mut self, text: &str) {
        let count = |mark| text.bytes().filter(|&byte| byte == mark).count();
        let is_news = match (count(b'.'), count(b',')) {
            (0, 0) => false,
            // Some games' files have `223.` whatever their decimal mark is.
            (1, 0) => !self.point && !text.ends_with('.'),
            (0, 1) => !self.comma,
            _ => true,
        };
        if is_news {
            match (Parts::of(text, '.'), Parts::of(text, ',')) {
                (Some(_), None) => self.point = true,
                (None, Some(_)) => self.comma = true,
                _ => {}
            }
        }
    }

    pub fn and(self, other: Evidence) -> Evidence {
        Evidence { point: self.point || other.point, comma: self.comma || other.comma }
    }
}

impl Notation {
    pub fn decide(in_column: Evidence, in_file: Evidence, delimiter: u8, ty: ValueType) -> Notation {
        let evidence = if in_column == Evidence::default() { in_file } else { in_column };
        let decimal = match (evidence.point, evidence.comma) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            _ => None,
        };
        // `12.000` would be an odd way to write the int 12, so there it needs evidence.
        let is_plain = evidence == Evidence::default() && delimiter == b',' && ty == ValueType::Num;
        Notation { decimal, is_plain }
    }

    pub fn num(self, text: &str) -> Result<f64, Fault> {
        let is_simple = text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b'-'));
        let quick = if is_simple && self.decimal == Some('.') { text.parse().ok() } else { None };
        let value = match quick {
            Some(value) => value,
            None => self.parts(text)?.num(),
        };
        if !value.is_finite() {
            return Err(Fault::new("is too large for a `num`", "keep it below 1e308"));
        }
        // Adding zero turns -0 into 0.
        Ok(value + 0.0)
    }

    pub fn int(self, text: &str) -> Result<i64, Fault> {
        text.parse().or_else(|_| {
            let int = self.parts(text)?.int()?;
            if is_cut(text) { Err(lost_digits()) } else { Ok(int) }
        })
    }

    fn parts(self, text: &str) -> Result<Parts<'_>, Fault> {
        match (Parts::of(text, '.'), Parts::of(text, ',')) {
            (Some(point), Some(comma)) if point.whole != comma.whole => match self.decimal {
                Some(mark) => Ok(if mark == '.' { point } else { comma }),
                None if self.is_plain && !text.contains(',') => Ok(point),
                None => Err(two_readings(point, comma)),
            },
            (Some(parts), _) | (_, Some(parts)) => Ok(parts),
            (None, None) => Err(Fault::new("is not a number", "write it as in `1200`, `0.5` or `5%`")),
        }
    }
}

/// Whether it is a long number as a spreadsheet shows it, such as `1.23457E+11`, with its last digits gone.
/// The likes of `1e3` and `2.5e6` are what people write.
pub(super) fn is_cut(text: &str) -> bool {
    let is_spreadsheets = text.contains("E+");
    let Some(parts) = Parts::of(text, '.').or_else(|| Parts::of(text, ',')) else { return false };
    let places = parts.fraction.len();
    parts.scale() > 0
        && parts.digits().any(|digit| digit != b'0')
        && (places >= 5 || is_spreadsheets && (places >= 2 || parts.exponent >= 11))
}

pub(super) fn lost_digits() -> Fault {
    Fault::new(
        "has lost its last digits, as a spreadsheet cuts a long number",
        "write all its digits; in the spreadsheet, format the column as text or as a number without decimals",
    )
}

fn two_readings(a: Parts, b: Parts) -> Fault {
    let (grouped, decimal) = if a.fraction.is_empty() { (a, b) } else { (b, a) };
    let (large, small) = (grouped.num(), decimal.num());
    let complaint = format!("is ambiguous: it could be {large} or {small}, and the other cells do not tell");
    let help =
        format!("write `{large}` without a thousands mark, or add a decimal place, as in `{small:.4}`");
    Fault::new(complaint, help).ambiguous()
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether digits are parted into thousands by one mark: `1,234,567`, or `12,34,567` as in India.
fn is_grouped(whole: &str, thousands: char) -> bool {
    let Some(mark) = whole.chars().find(|&mark| mark == thousands || SPACERS.contains(&mark)) else {
        return false;
    };
    let Some((first, rest)) = whole.split_once(mark) else { return false };
    let is_group = |group: &str, length| group.len() == length && is_digits(group);
    let all_of = |length| {
        let mut groups = rest.rsplit(mark);
        groups.next().is_some_and(|last| is_group(last, 3)) && groups.all(|group| is_group(group, length))
    };
    (1..=3).contains(&first.len())
        && is_digits(first)
        && !first.starts_with('0')
        && (all_of(3) || (mark == ',' && first.len() < 3 && all_of(2)))
}

impl<'a> Parts<'a> {
    fn of(text: &'a str, decimal: char) -> Option<Parts<'a>> {
        let percent = text.strip_suffix('%').map(str::trim_end);
        let text = percent.unwrap_or(text);
        let negative = text.strip_prefix(['-', '−']);
        let text = negative.or(text.strip_prefix('+')).unwrap_or(text);
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, Some(exponent.parse().ok()?)),
            None => (text, None),
        };
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        // No one parts thousands in front of an exponent, so `1.234e5` has one reading.
        let is_whole = is_digits(whole)
            || (exponent.is_none() && is_grouped(whole, if decimal == '.' { ',' } else { '.' }));
        (is_whole && is_digits(fraction) && whole.len() + fraction.len() > 0).then_some(Parts {
            negative: negative.is_some(),
            whole,
            fraction,
            exponent: exponent.unwrap_or(0),
            percent: percent.is_some(),
        })
    }

    fn digits(self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.bytes())
    }

    /// The power of ten that the digits are scaled by.
    fn scale(self) -> i64 {
        i64::from(self.exponent) - self.fraction.len() as i64 - if self.percent { 2 } else { 0 }
    }

    /// Rounds once, from the decimal digits, so that `0.7%` is exactly `0.007`.
    fn num(self) -> f64 {
        let mut plain = smol_str::SmolStrBuilder::new();
        plain.push(if self.negative { '-' } else { '+' });
        self.digits().for_each(|digit| plain.push(digit.into()));
        write!(plain, "e{}", self.scale()).ok().and_then(|()| plain.finish().parse().ok()).unwrap_or(f64::NAN)
    }

    fn int(self) -> Result<i64, Fault> {
        if self.percent {
            let help = "leave out the `%`, or declare the column as `num`";
            return Err(Fault::new("is a percentage, but the column is an `int`", help));
        }
        let count = self.digits().count();
        let zeros = self.digits().rev().take_while(|&digit| digit == b'0').count();
        if zeros == count {
            return Ok(0);
        }
        let scale = self.scale() + zeros as i64;
        if scale < 0 {
            return Err(Fault::new("is not a whole number", "round it, or declare the column as `num`"));
        }
        let mut digits = self.digits().take(count - zeros);
        digits
            .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))
            .and_then(|sum| sum.checked_mul(10_i128.checked_pow(scale.try_into().ok()?)?))
            .and_then(|size| i64::try_from(if self.negative { -size } else { size }).ok())
            .ok_or_else(|| Fault::new("is too large for an `int`", "declare the column as `num`"))
    }
}
