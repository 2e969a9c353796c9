//! The values of numbers, dates and texts.

use crate::diagnostic::Diagnostic;
use crate::lex::Token;
use crate::source::Span;
use crate::syntax::{Date, codes};
use smol_str::SmolStr;

pub fn int(token: &Token) -> Result<i64, Diagnostic> {
    let mut digits = token.text.bytes().filter(u8::is_ascii_digit);
    digits
        .try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()))
        .ok_or_else(|| {
            Diagnostic::error(codes::TOO_LARGE, "this number is too large for an `int`")
                .label(token.span, "the largest is 9_223_372_036_854_775_807")
                .help("Write it as a `num`, with a decimal point or as in `1e20`.")
        })
}

pub fn num(token: &Token) -> Result<f64, Diagnostic> {
    let mut written = token.text.replace('_', "");
    // Moving the decimal point rounds once. Dividing by 100 rounds twice, and makes 1.1% differ from 0.011.
    if let Some(percent) = written.strip_suffix('%') {
        let (digits, exponent) = percent.split_at(percent.find(['e', 'E']).unwrap_or(percent.len()));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let padded = format!("00{whole}");
        let (whole, hundredths) = padded.split_at(padded.len() - 2);
        written = format!("{whole}.{hundredths}{fraction}{exponent}");
    }
    written.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
        Diagnostic::error(codes::TOO_LARGE, "this number is too large for a `num`")
            .label(token.span, "the largest is about 1.8e308")
            .help("Use a smaller number.")
    })
}

pub fn date(token: &Token) -> Date {
    let text = token.text;
    let [month, day] = [&text[5..7], &text[8..]].map(|digits| digits.parse().unwrap_or(0));
    Date { year: text[..4].parse().unwrap_or(0), month, day }
}

pub fn characters(token: &Token) -> Result<SmolStr, Diagnostic> {
    if !token.text.contains('\\') {
        return Ok(token.text.into());
    }
    let mut value = String::new();
    let mut written = token.text.char_indices();
    while let Some((at, character)) = written.next() {
        if character != '\\' {
            value.push(character);
            continue;
        }
        match written.next().map_or('\\', |(_, escaped)| escaped) {
            'n' => value.push('\n'),
            plain @ ('"' | '\\' | '{') => value.push(plain),
            other => {
                let start = token.span.start + at as u32;
                let place = Span { start, end: start + 1 + other.len_utf8() as u32, ..token.span };
                return Err(Diagnostic::error(
                    codes::BAD_ESCAPE,
                    format!("`\\{other}` has no meaning in a text"),
                )
                .label(place, "a backslash changes the character after it")
                .help(
                    r#"Write `\\` for a backslash, `\"` for a quote, `\{` for `{` or `\n` for a line break."#,
                ));
            }
        }
    }
    Ok(value.into())
}

pub fn decimals(token: &Token) -> Result<u8, Diagnostic> {
    token.text.parse().ok().filter(|&count| count <= 9).ok_or_else(|| {
        Diagnostic::error(codes::BAD_HOLE, "a text can show at most 9 decimals")
            .label(token.span, "too many")
            .help("Write a number from 0 to 9, as in `{gold:2}`.")
    })
}
