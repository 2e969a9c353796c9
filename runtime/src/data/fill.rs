//! The second pass over a file: it reads each cell into its column.

use fief_lang::diagnostic::{Diagnostic, nearest};
use fief_store::{Column, Entity, Enum, Seat, TableId, ValueType, Word};

use super::guard::unguarded;
use super::header::Field;
use super::mistakes::{UNKNOWN_NAME, quoted};
use super::naming::folded;
use super::number::{Evidence, Notation};
use super::rows::Cell;
use super::sheet::{RowKind, Sheet, is_spreadsheet_error};
use super::survey::Survey;
use super::table::Draft;
use super::{ColumnData, Reading};
use crate::cell_text::{Fault, parse_date, parse_flag};

/// The most keys compared with a wrong one, so that a huge table's errors come promptly.
const MOST_KEYS_COMPARED: usize = 50_000;

/// A column of the table that a file has cells for.
struct Filling<'a> {
    column: &'a Column,
    heading: &'a str,
    notation: Notation,
    data: ColumnData,
}

impl Reading<'_> {
    pub(super) fn fill(&mut self, sheet: &Sheet, survey: &Survey) {
        let schema = &self.outline.schema;
        let in_file = survey.evidence.iter().copied().fold(Evidence::default(), Evidence::and);
        let mut fillings = vec![];
        for (heading, &in_column) in sheet.headings.iter().zip(&survey.evidence) {
            fillings.push(match heading.field {
                Field::Column(id) => Some(Filling {
                    column: &schema[id],
                    heading: &heading.name,
                    notation: Notation::decide(in_column, in_file, sheet.delimiter, schema[id].ty),
                    data: self.drafts[sheet.table.index()].take_column(id),
                }),
                _ => None,
            });
        }

        let mut seats = survey.seats.iter();
        sheet.each_row(|row, kind| {
            if kind == RowKind::Data
                && let Some(&Some(seat)) = seats.next()
            {
                for (filling, cell) in fillings.iter_mut().zip(row.cells()) {
                    if let Some(filling) = filling.as_mut().filter(|_| !cell.text.is_empty()) {
                        // A wrong cell counts as given, so that it is not reported as missing too.
                        let value = self.value(filling, cell).unwrap_or(0);
                        filling.data.set(seat as usize, filling.column.bounds.clamp(value));
                    }
                }
            }
        });
        self.drafts[sheet.table.index()].columns.extend(fillings.into_iter().flatten().map(|done| done.data));
    }

    fn value(&mut self, filling: &Filling, cell: Cell) -> Option<Word> {
        let text = cell.text;
        let parsed = match filling.column.ty {
            ValueType::Int => filling.notation.int(text).map(|int| int as Word),
            ValueType::Num => filling.notation.num(text).map(f64::to_bits),
            ValueType::Flag => parse_flag(text).map(Word::from),
            ValueType::Date => parse_date(text).map(|date| date.word()),
            ValueType::Text => {
                let text = unguarded(cell.in_quotes.unwrap_or(text));
                Ok(self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0)
                    as Word)
            }
            ValueType::Enum(id) => {
                let choices = &self.outline.schema[id];
                let position = member(choices, text);
                if position.is_none() {
                    self.mistakes.error(cell.span, || describe(no_such_member(choices, text), filling, cell));
                }
                return position.map(|position| position as Word);
            }
            ValueType::Entity(target) => return self.link(filling, cell, target),
        };
        parsed.map_err(|fault| self.mistakes.error(cell.span, || describe(fault, filling, cell))).ok()
    }

    fn link(&mut self, filling: &Filling, cell: Cell, target: TableId) -> Option<Word> {
        let (table, draft) = (&self.outline.schema[target], &self.drafts[target.index()]);
        let is_optional = filling.column.link.as_ref().is_some_and(|link| link.optional);
        let seat = match cell.text {
            // A relation's rows have no seats until every pack's pairs are sorted.
            _ if table.relation().is_some() => None,
            seat if draft.keys.is_empty() => {
                let seat = filling.notation.int(seat).ok().and_then(|seat| u32::try_from(seat).ok());
                seat.filter(|&seat| seat < draft.rows())
            }
            key => draft.keys.get_index_of(unguarded(key)).map(|index| draft.plain_rows + index as u32),
        };
        if let Some(seat) = seat {
            return Some(Entity::new(Seat(seat), 0).0);
        }
        let is_nobody = cell.text.eq_ignore_ascii_case("nobody");
        if is_nobody && is_optional {
            return Some(Entity::EMPTY.0);
        }
        if is_nobody || !draft.incomplete {
            let name = &table.name;
            self.mistakes.error(cell.span, || {
                let fault = if is_nobody {
                    let mend = format!("name a row of `{name}`, or declare the column as `{name}?`");
                    Fault::new("is not allowed, since the link is required", mend)
                } else if table.relation().is_some() {
                    Fault::new("cannot name a row of a relation", "set the link in an `on start` event")
                } else {
                    no_such_row(name, table.keyed, draft, cell.text)
                };
                describe(fault, filling, cell)
            });
        }
        None
    }
}

fn describe(fault: Fault, filling: &Filling, cell: Cell) -> Diagnostic {
    let message = format!("{} in column `{}` {}", quoted(cell.text), filling.heading, fault.complaint);
    let is_placeholder = ["-", "–", "—", "?", "na", "n/a", "nan", "null", "none"]
        .iter()
        .any(|word| cell.text.eq_ignore_ascii_case(word));
    let mend = match fault.mend {
        _ if is_placeholder => "leave the cell empty to take the default".into(),
        _ if is_spreadsheet_error(cell.text) => "mend the spreadsheet's formula, and save again".into(),
        mend => mend,
    };
    Diagnostic::error(fault.code, message).label(cell.span, "this cell").mend(mend)
}

fn unknown_name(complaint: String, near: Option<&str>, mend: String) -> Fault {
    let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
    Fault { code: UNKNOWN_NAME, ..Fault::new(complaint + &hint, mend) }
}

fn member(choices: &Enum, text: &str) -> Option<usize> {
    choices.members.iter().position(|member| member == text).or_else(|| {
        let wanted = folded(text);
        let is_alike = |member: &str| member.chars().flat_map(char::to_lowercase).eq(wanted.chars());
        let mut alike = (0..choices.members.len()).filter(|&position| is_alike(&choices.members[position]));
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn no_such_member(choices: &Enum, text: &str) -> Fault {
    let members = || choices.members.iter().map(|member| member.as_str());
    let mend = format!("its members are: {}", members().collect::<Vec<_>>().join(", "));
    unknown_name(format!("is not a member of `{}`", choices.name), nearest(text, members()), mend)
}

fn no_such_row(name: &str, keyed: bool, draft: &Draft, text: &str) -> Fault {
    if draft.retired.contains(text) {
        return unknown_name(
            format!("is a key of `{name}` that was retired"),
            None,
            "name a row that is still there".into(),
        );
    }
    if keyed && (draft.rows() == 0 || !draft.keys.is_empty()) {
        let initial = |key: &str| key.chars().next().and_then(|first| first.to_lowercase().next());
        let is_small = draft.keys.len() <= MOST_KEYS_COMPARED;
        let keys = draft.keys.keys().map(|key| key.as_str());
        let likely = keys.filter(|key| is_small || initial(key) == initial(text)).take(MOST_KEYS_COMPARED);
        let mend = format!("use a key from `data/{name}.csv`, in this pack or one that loads before it");
        return unknown_name(format!("is not a key of `{name}`"), nearest(text, likely), mend);
    }
    let mend = match draft.rows() {
        0 => format!("`{name}` has no starting rows to link to"),
        rows => format!("`{name}` has no keys, so write a row's seat, from 0 to {}", rows - 1),
    };
    unknown_name(format!("is not a seat of `{name}`"), None, mend)
}
