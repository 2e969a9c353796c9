//! Numbers as a language writes them, and Fluent's `NUMBER`.

use std::sync::Arc;

use fief_lang::diagnostic::Diagnostic;
use fluent_bundle::types::{FluentNumber, FluentNumberOptions};
use fluent_bundle::{FluentArgs, FluentValue};
use fluent_syntax::ast::{CallArguments, InlineExpression};
use icu_decimal::DecimalFormatter;
use icu_decimal::input::Decimal;
use icu_decimal::options::GroupingStrategy;
use unic_langid::LanguageIdentifier;

use super::language::Bundle;
use super::syntax::Source;
use super::{BAD_REFERENCE, TOO_LARGE};

/// Added to `NUMBER` where it selects, and so must stay a number.
pub const SELECTING_NUMBER: &str = "-KEY";
const OPTIONS: [&str; 5] =
    ["minimumIntegerDigits", "minimumFractionDigits", "maximumFractionDigits", "useGrouping", "type"];
/// The rules for plurals hold a number's digits in 64 bits, and panic at more.
const MOST_DIGITS: usize = 15;

/// With groups of thousands, and without.
#[derive(Clone)]
pub struct Numbers(Arc<[Option<DecimalFormatter>; 2]>);

impl Numbers {
    pub fn of(tag: &LanguageIdentifier) -> Numbers {
        let locale: icu_locale_core::Locale =
            tag.to_string().parse().unwrap_or(icu_locale_core::Locale::UNKNOWN);
        let formatter =
            |grouping: GroupingStrategy| DecimalFormatter::try_new((&locale).into(), grouping.into()).ok();
        Numbers(Arc::new([GroupingStrategy::Auto, GroupingStrategy::Never].map(formatter)))
    }

    /// Given as a script prints it, perhaps with a sign and `%`.
    pub fn written(&self, plain: &str, has_groups: bool) -> String {
        let digits = plain.trim_end_matches('%');
        match (digits.parse::<Decimal>(), &self.0[usize::from(!has_groups)]) {
            (Ok(number), Some(formatter)) => formatter.format(&number).to_string() + &plain[digits.len()..],
            _ => plain.into(),
        }
    }

    pub fn add_functions(&self, bundle: &mut Bundle) {
        let numbers = self.clone();
        // A new bundle has neither.
        let _ = bundle.add_function("NUMBER", move |args, options| match with_options(args, options) {
            Some((plain, options)) => numbers.written(&plain, options.use_grouping).into(),
            None => args.first().cloned().unwrap_or(FluentValue::Error),
        });
        let _ = bundle.add_function(&format!("NUMBER{SELECTING_NUMBER}"), |args, options| {
            let Some((plain, options)) = with_options(args, options) else { return FluentValue::None };
            let mut selector = selector(&plain);
            if let FluentValue::Number(number) = &mut selector {
                number.options.r#type = options.r#type;
            }
            selector
        });
    }
}

/// A plural goes by the digits that are shown: one mile, but 1.0 miles.
pub fn selector(plain: &str) -> FluentValue<'static> {
    let digits = plain.trim_end_matches('%');
    match digits.parse::<f64>() {
        Ok(value) if value.is_finite() && digits.len() <= MOST_DIGITS + 2 => {
            // The library would not take `0.0` for `[0]`.
            let minimum_fraction_digits =
                digits.split_once('.').map(|(_, decimals)| decimals.len()).filter(|_| value != 0.0);
            FluentNumber::new(value, FluentNumberOptions { minimum_fraction_digits, ..Default::default() })
                .into()
        }
        _ => plain.to_string().into(),
    }
}

fn with_options(args: &[FluentValue], given: &FluentArgs) -> Option<(String, FluentNumberOptions)> {
    let Some(FluentValue::Number(number)) = args.first() else { return None };
    let mut options = FluentNumberOptions::default();
    options.merge(given);
    let own = number.options.minimum_fraction_digits.unwrap_or(0);
    let decimals = own
        .min(options.maximum_fraction_digits.unwrap_or(own))
        .max(options.minimum_fraction_digits.unwrap_or(0));
    let width = options.minimum_integer_digits.unwrap_or(1)
        + usize::from(number.value < 0.0)
        + decimals
        + usize::from(decimals > 0);
    Some((format!("{:0width$.decimals$}", number.value), options))
}

pub fn bad_literal(source: Source, digits: &str) -> Option<Diagnostic> {
    let error = || {
        Diagnostic::error(TOO_LARGE, format!("this number has over {MOST_DIGITS} digits"))
            .label(source.span_of(digits), "here")
    };
    (digits.len() > MOST_DIGITS).then(|| error().help("write it as plain words, without the braces"))
}

pub fn bad_call(source: Source, function: &str, arguments: &CallArguments<&str>) -> Option<Diagnostic> {
    let error = |message: String, name: &str| {
        Diagnostic::error(BAD_REFERENCE, message).label(source.span_of(name), "here")
    };
    if function != "NUMBER" {
        let help = "the only one is `NUMBER`; a date is written by the message `fief-date`";
        return Some(error(format!("there is no function `{function}`"), function).help(help));
    }
    if arguments.positional.len() != 1 {
        return Some(
            error("`NUMBER` takes one number".into(), function)
                .help("write `NUMBER($gold, maximumFractionDigits: 0)`"),
        );
    }
    arguments.named.iter().find_map(|argument| match (argument.name.name, &argument.value) {
        (name, _) if !OPTIONS.contains(&name) => Some(
            error(format!("`NUMBER` has no option `{name}`"), name)
                .help(format!("it has {}", OPTIONS.join(", "))),
        ),
        ("type" | "useGrouping", _) => None,
        (_, InlineExpression::NumberLiteral { value }) if value.len() == 1 => None,
        (name, _) => Some(
            error(format!("`{name}` must be a number from 0 to 9"), name).help("write it without quotes"),
        ),
    })
}
