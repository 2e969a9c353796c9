//! Works out the numbers in the schema: `rows N` and ranges.

use fief_stdlib::calendar::Date;
use fief_store::{Bounds, TableId, ValueType};

use super::constant::Calculator;
use crate::codes;
use crate::declare::{Declarations, Numbers, Pending, Ranged, Written, must_be_given};
use crate::diagnostic::Diagnostic;
use crate::program::Outline;
use crate::source::Sources;
use crate::syntax;

/// Seats must fit the low half of an entity, with room for the empty link.
const MOST_ROWS: i64 = i32::MAX as i64;

/// Completes what `declare` has left pending. The diagnostics, its own included, are in the order of their places.
pub fn numbers(pending: Pending, sources: &Sources) -> (Declarations, Vec<Diagnostic>) {
    let Pending { mut declared, numbers: Numbers { rows, ranges }, mut diagnostics } = pending;
    let mut calculator = Calculator::new(&declared, sources);
    let rows: Vec<_> = rows
        .iter()
        .map(|(table, count)| (*table, calculator.count(count, "`rows`", 0..=MOST_ROWS)))
        .collect();
    let ranges: Vec<_> = ranges
        .iter()
        .map(|(place, ty, written, name)| (*place, bounds(&mut calculator, *ty, written, name)))
        .collect();
    diagnostics.extend(calculator.diagnostics);

    for (table, count) in rows {
        match count {
            Some(count) => set_rows(&mut declared.outline, table, count.cast_unsigned(), &mut diagnostics),
            None => declared.uncounted.push(table),
        }
    }
    let schema = &mut declared.outline.schema;
    for (place, bounds) in ranges {
        let bounds = bounds.unwrap_or(Bounds::None);
        match place {
            Ranged::Variable(variable) => schema[variable].bounds = bounds,
            Ranged::Column(column) => {
                schema[column].bounds = bounds;
                let archive = schema[schema[column].table].archive;
                if let Some(copy) = archive.and_then(|table| schema.column_named(table, &schema[column].name))
                {
                    schema[copy].bounds = bounds;
                }
            }
        }
    }
    diagnostics.sort_by_key(Diagnostic::span);
    (declared, diagnostics)
}

fn set_rows(outline: &mut Outline, table: TableId, count: u64, diagnostics: &mut Vec<Diagnostic>) {
    outline.tables[table.index()].rows = count;
    for &id in &outline.schema[table].columns {
        let (column, written) = (&outline.schema[id], &outline.columns[id.index()]);
        if count > 0 && !written.has_default && column.link.as_ref().is_some_and(must_be_given) {
            let message = format!(
                "the link `{}` needs a default, since `{}` starts with rows that no data file fills",
                column.name, outline.schema[table].name
            );
            diagnostics.push(
                Diagnostic::error(codes::LINK_NOT_GIVEN, message)
                    .label(written.span, "this cannot be nobody")
                    .help("give it a default with `=`, or put `?` after its type"),
            );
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
        ValueType::Date => {
            (Date::first(calculator.calendar()).word(), Date::last(calculator.calendar()).word())
        }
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
                .help("write the lower end first"),
            );
            None
        }
    }
}
