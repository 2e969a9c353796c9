//! The numbers in the schema: `rows N` and ranges. They wait for the last pack, which may override a constant,
//! and `check` works them out.

use fief_store::{ColumnId, TableId, ValueType, VariableId};
use smol_str::SmolStr;

use super::{Declarations, Declarer, Written};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::syntax;

/// Declarations whose numbers are not yet known. [`check::numbers`](crate::check::numbers) completes them.
pub struct Pending {
    pub(crate) declared: Declarations,
    pub(crate) numbers: Numbers,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
pub enum Ranged {
    Column(ColumnId),
    Variable(VariableId),
}

#[derive(Default)]
pub struct Numbers {
    pub rows: Vec<(TableId, Written<syntax::Expr>)>,
    pub ranges: Vec<(Ranged, ValueType, Written<syntax::Bounds>, SmolStr)>,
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
                    .help("take the range out"),
            );
        }
    }
}
