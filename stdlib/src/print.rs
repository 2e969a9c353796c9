//! How numbers print.

use std::fmt::Write;

/// What follows the colon in `{x:+1%}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub has_sign: bool,
    pub decimals: Option<u8>,
    pub is_percentage: bool,
}

impl Style {
    pub fn num(self, out: &mut String, value: f64) {
        let start = out.len();
        num(out, if self.is_percentage { 100.0 * value } else { value }, self.decimals);
        self.finish(out, start);
    }

    pub fn int(self, out: &mut String, value: i64) {
        let start = out.len();
        // Writing to a `String` cannot fail.
        let _ = write!(out, "{}", i128::from(value) * if self.is_percentage { 100 } else { 1 });
        if let Some(decimals @ 1..) = self.decimals {
            let _ = write!(out, ".{:0<1$}", "", decimals.into());
        }
        self.finish(out, start);
    }

    fn finish(self, out: &mut String, start: usize) {
        if self.has_sign && !out[start..].starts_with('-') {
            out.insert(start, '+');
        }
        out.extend(self.is_percentage.then_some('%'));
    }
}

/// With exactly `decimals`, or else rounded to six without trailing zeros. Never as `-0`.
pub fn num(out: &mut String, value: f64, decimals: Option<u8>) {
    let start = out.len();
    let places = usize::from(decimals.unwrap_or(6));
    // Writing to a `String` cannot fail.
    let _ = write!(out, "{value:.places$}");
    if decimals.is_none() && value.is_finite() {
        out.truncate(out.trim_end_matches('0').len());
        out.truncate(out.strip_suffix('.').map_or(out.len(), str::len));
    }
    if out[start..].strip_prefix('-').is_some_and(|digits| digits.bytes().all(|b| b == b'0' || b == b'.')) {
        out.remove(start);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nums_round_to_even_and_lose_their_minus_zero() {
        let cases = [
            (100.0, None, "100"),
            (0.0, None, "0"),
            (-1e-7, None, "0"),
            (2.0 / 3.0, None, "0.666667"),
            (-0.001, Some(2), "0.00"),
            (0.125, Some(2), "0.12"),
            (2.5, Some(0), "2"),
            (-10.0, Some(1), "-10.0"),
            (f64::NEG_INFINITY, None, "-inf"),
        ];
        for (value, decimals, expected) in cases {
            let mut text = "10".to_string();
            super::num(&mut text, value, decimals);
            assert_eq!(&text[2..], expected);
        }
    }
}
