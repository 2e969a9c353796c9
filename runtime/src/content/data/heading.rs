//! What each heading of a data file stands for.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId};
use fief_lang::qualified::bare;
use fief_lang::source::Span;
use fief_store::{ColumnId, Schema, TableId};

use super::lookup::Lookup;
use super::mistakes::{UNKNOWN_COLUMN, quoted};
use super::naming::folded;

pub(super) const KEPT_KEY: &str = "kept_key";

/// What the cells under a heading are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Key,
    /// The key of a row whose `keyed by` column play has changed.
    KeptKey,
    /// The key that the row had before.
    Was,
    /// The number by which links name a row that has no key.
    Seat,
    Column(ColumnId),
    /// Under a name that the table does not have.
    Unknown,
    Unnamed,
    /// An `x` over a column of `x`s, which some games' files end each row with, or a `""` in `columns`.
    Filler,
}

/// The names that one table's headings may have.
pub(super) struct Names<'a> {
    outline: &'a Outline,
    table: TableId,
    lookup: Lookup<'a, Field>,
}

/// A heading with `_` for its marks, as in `fuel/ly` and `Weight (kg)`. A `#` in front switches a column off.
pub(super) fn unmarked(heading: &str) -> String {
    let is_mark = |character: char| !character.is_alphanumeric() && character != '_';
    let folded = folded(heading);
    let words = folded.split(is_mark).map(|word| word.trim_matches('_')).filter(|word| !word.is_empty());
    if folded.starts_with('#') || !folded.contains(is_mark) {
        folded
    } else {
        Vec::from_iter(words).join("_")
    }
}

/// The heading of a table's seats, which is longer if the table has a column `seat` of its own.
pub(super) fn seat_heading(schema: &Schema, table: TableId) -> &'static str {
    let is_taken = |id: &ColumnId| {
        let column = &schema[*id];
        [Some(&column.name), column.was.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| folded(bare(name)) == "seat")
    };
    if schema[table].columns.iter().any(is_taken) { "row_seat" } else { "seat" }
}

impl<'a> Names<'a> {
    pub fn new(outline: &'a Outline, table: TableId, pack: PackId) -> Names<'a> {
        let (mut lookup, declared) = (Lookup::new(outline, pack, unmarked), &outline.schema[table]);
        if declared.keyed {
            lookup.add(Field::Key, "key", None, Some(outline.tables[table.index()].pack));
            lookup.add(Field::Was, "was", Some("key_was"), None);
        }
        if outline.tables[table.index()].keyed_by.is_some() {
            lookup.add(Field::KeptKey, KEPT_KEY, None, None);
        }
        if declared.relation().is_none() {
            lookup.add(Field::Seat, "seat", Some("row_seat"), None);
        }
        for &id in &declared.columns {
            let column = &outline.schema[id];
            lookup.add(
                Field::Column(id),
                &column.name,
                column.was.as_deref(),
                Some(outline.columns[id.index()].pack),
            );
        }
        Names { outline, table, lookup }
    }

    /// What a heading stands for, or the two names that it is torn between.
    pub fn field(&self, heading: &str) -> Result<Field, [&'a str; 2]> {
        Ok(self.lookup.find(heading)?.unwrap_or(if heading.is_empty() {
            Field::Unnamed
        } else {
            Field::Unknown
        }))
    }

    pub fn table_name(&self) -> &str {
        &self.outline.schema[self.table].name
    }

    pub fn present(&self) -> impl Iterator<Item = &'a str> {
        self.lookup.present()
    }

    pub fn listed(&self) -> String {
        let table = &self.outline.schema[self.table].name;
        format!("the columns of `{table}` are: {}", self.present().collect::<Vec<_>>().join(", "))
    }

    pub fn unknown(&self, heading: &str, span: Span) -> Diagnostic {
        let schema = &self.outline.schema;
        let (table, wanted) = (&schema[self.table].name, folded(heading));
        let mut variables = schema.variables.iter().filter(|variable| variable.owner == Some(self.table));
        let help = if variables.any(|variable| folded(bare(&variable.name)) == wanted) {
            "a variable takes no data: set it in an `on start` event, or make it a column".into()
        } else if wanted == "key" {
            format!("to give its rows keys, declare it as `table {table} keyed`")
        } else {
            self.listed()
        };
        Diagnostic::warning(UNKNOWN_COLUMN, format!("`{table}` has no column {}", quoted(heading)))
            .did_you_mean(heading, self.present())
            .label(span, "the cells below are not read")
            .help(help)
    }
}
