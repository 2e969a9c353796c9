//! The numbers in the schema: `rows N` and ranges. They wait for the last pack, which may override a constant.

use fief_stdlib::calendar::Date;
use fief_store::{Bounds, ColumnId, TableId, ValueType, VariableId};
use smol_str::SmolStr;

use super::{Declarer, Written, must_be_given};
use crate::check::Calculator;
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::source::Sources;
use crate::syntax;

/// Seats must fit the low half of an entity, with room for the empty link.
const MOST_ROWS: i64 = i32::MAX as i64;

#[derive(Clone, Copy)]
pub enum Ranged {
    Column(ColumnId),
    Variable(VariableId),
}

#[derive(Default)]
pub struct Pending {
    pub rows: Vec<(TableId, Written<syntax::Expr>)>,
    ranges: Vec<(Ranged, ValueType, Written<syntax::Bounds>, SmolStr)>,
}

impl Declarer {
    pub(super) fn range(&mut self, place: Ranged, held: Option<ValueType>, column: &syntax::Column) {
        let Some(bounds) = &column.bounds else { return };
        if let Some(ty @ (ValueType::Int | ValueType::Num | ValueType::Date)) = held {
            self.numbers.ranges.push((place, ty, self.written(bounds.clone()), column.name.text.clone()));
        } else {
            self.report(
                Diagnostic::error(codes::BAD_RANGE, format!("`{}` cannot have a range", column.name.text))
                    .label(bounds.span, "only an int, a num or a date has one")
                    .mend("take the range out"),
            );
        }
    }

    pub(super) fn work_out_numbers(&mut self, sources: &Sources) {
        let Pending { rows, ranges } = std::mem::take(&mut self.numbers);
        let mut calculator = Calculator::new(&self.declared, sources);
        let rows: Vec<_> = rows
            .iter()
            .map(|(table, count)| (*table, calculator.count(count, "`rows`", 0..=MOST_ROWS)))
            .collect();
        let ranges: Vec<_> = ranges
            .iter()
            .map(|(place, ty, written, name)| (*place, bounds(&mut calculator, *ty, written, name)))
            .collect();
        self.diagnostics.extend(calculator.diagnostics);

        for (table, count) in rows {
            match count {
                Some(count) => self.set_rows(table, count.cast_unsigned()),
                None => self.declared.uncounted.push(table),
            }
        }
        let schema = &mut self.declared.outline.schema;
        for (place, bounds) in ranges {
            let bounds = bounds.unwrap_or(Bounds::None);
            match place {
                Ranged::Variable(variable) => schema[variable].bounds = bounds,
                Ranged::Column(column) => {
                    schema[column].bounds = bounds;
                    let archive = schema[schema[column].table].archive;
                    if let Some(copy) =
                        archive.and_then(|table| schema.column_named(table, &schema[column].name))
                    {
                        schema[copy].bounds = bounds;
                    }
                }
            }
        }
    }

    fn set_rows(&mut self, table: TableId, count: u64) {
        let outline = &mut self.declared.outline;
        outline.tables[table.index()].rows = count;
        for &id in &outline.schema[table].columns {
            let (column, written) = (&outline.schema[id], &outline.columns[id.index()]);
            if count > 0 && !written.has_default && column.link.as_ref().is_some_and(must_be_given) {
                let message = format!(
                    "the link `{}` needs a default, since `{}` starts with rows that no data file fills",
                    column.name, outline.schema[table].name
                );
                self.diagnostics.push(
                    Diagnostic::error(codes::LINK_NOT_GIVEN, message)
                        .label(written.span, "this cannot be nobody")
                        .mend("give it a default with `=`, or put `?` after its type"),
                );
            }
        }
    }
}

fn bounds(
    calculator: &mut Calculator,
    ty: ValueType,
    written: &Written<syntax::Bounds>,
    name: &str,
) -> Option<Bounds> {
    let (lowest, highest) = match ty {
        ValueType::Num => (f64::NEG_INFINITY.to_bits(), f64::INFINITY.to_bits()),
        ValueType::Date => (Date::FIRST.word(), Date::LAST.word()),
        _ => (i64::MIN.cast_unsigned(), i64::MAX.cast_unsigned()),
    };
    let mut end = |end: &Option<syntax::Expr>, open| match end {
        Some(end) => calculator.value(end, written.pack, ty, &format!("the range of `{name}`")),
        None => Some(open),
    };
    let (low, high) = (end(&written.syntax.low, lowest), end(&written.syntax.high, highest));
    let bounds = match ty {
        ValueType::Num => Bounds::Num(f64::from_bits(low?), f64::from_bits(high?)),
        _ => Bounds::Int(low?.cast_signed(), high?.cast_signed()),
    };
    match bounds {
        Bounds::Num(low, high) if low <= high => Some(bounds),
        Bounds::Int(low, high) if low <= high => Some(bounds),
        _ => {
            calculator.diagnostics.push(
                Diagnostic::error(
                    codes::BAD_RANGE,
                    format!("the range of `{name}` is empty, so no value would fit"),
                )
                .label(written.syntax.span, "it starts above its end")
                .mend("write the lower end first"),
            );
            None
        }
    }
}
