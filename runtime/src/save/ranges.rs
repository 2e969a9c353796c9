//! Saved values that no longer fit their range.

use fief_stdlib::calendar::{Calendar, Date};
use fief_store::{Bounds, Store, ValueType, Word};

use crate::exec::printed;

/// Those of one column or variable.
pub struct Misfits {
    ty: ValueType,
    bounds: Bounds,
    count: usize,
    /// The first, and whose it is.
    example: Option<(Word, Option<String>)>,
}

impl Misfits {
    pub fn new(ty: ValueType, bounds: Bounds) -> Misfits {
        Misfits { ty, bounds, count: 0, example: None }
    }

    pub fn clamp(&mut self, value: Word, owner: impl FnOnce() -> Option<String>) -> Word {
        let clamped = self.bounds.clamp(value);
        if clamped != value {
            self.count += 1;
            self.example.get_or_insert_with(|| (value, owner()));
        }
        clamped
    }

    pub fn listed(self, store: &Store, path: &str) -> Option<String> {
        let (value, owner) = self.example?;
        let [value, clamped] = [value, self.bounds.clamp(value)].map(|value| printed(store, value, self.ty));
        let (owner, range) = (
            owner.map_or(String::new(), |owner| format!(" for {owner}")),
            range(self.ty, self.bounds, store.schema().calendar),
        );
        Some(match self.count {
            1 => format!(
                "the value {value} of `{path}`{owner}, which is outside its range {range} and clamps to {clamped}"
            ),
            count => format!(
                "{count} values of `{path}` that are outside its range {range}, such as {value}{owner}, which clamps to {clamped}"
            ),
        })
    }
}

/// As a script writes it after `in`. Empty if it has no end.
pub fn range(ty: ValueType, bounds: Bounds, calendar: Calendar) -> String {
    let ends = match bounds {
        Bounds::None => return String::new(),
        Bounds::Int(low, high) if ty == ValueType::Date => [low, high].map(|end| {
            let date = Date::from_word(end as Word);
            calendar.has(date.word()).then(|| match date.parts(calendar) {
                (year @ ..1, month, day) => format!("date({year}, {month}, {day})"),
                _ => date.printed(calendar).to_string(),
            })
        }),
        Bounds::Int(low, high) => {
            [(low, i64::MIN), (high, i64::MAX)].map(|(end, open)| (end != open).then(|| end.to_string()))
        }
        Bounds::Num(low, high) => [low, high].map(|end| end.is_finite().then(|| format!("{end:?}"))),
    };
    match ends.map(Option::unwrap_or_default) {
        [low, high] if low.is_empty() && high.is_empty() => String::new(),
        [low, high] => format!("{low}..{high}"),
    }
}
