//! The second pass over a file: it reads each cell into its column.

use std::collections::HashMap;

use fief_lang::diagnostic::nearest;
use fief_lang::qualified::bare;
use fief_stdlib::calendar::{Calendar, Date};
use fief_stdlib::dice::{fold, of_body, of_name};
use fief_store::{Bounds, Column, Entity, Enum, Seat, TableId, ValueType, Word};
use smol_str::SmolStr;

use super::conflicts::Setting;
use super::formula_errors::{self, is_formula_error};
use super::guard::unguarded;
use super::heading::Field;
use super::identity::{has_int_keys, int_key};
use super::lookup::{self, Lookup, mend_for};
use super::mistakes::UNKNOWN_NAME;
use super::number::{Evidence, Notation};
use super::rows::Cell;
use super::sheet::{RowKind, Sheet};
use super::survey::Survey;
use super::table::Draft;
use super::{ColumnData, Reading};
use crate::content::cell_text::{DateOrder, Fault, parse_flag};

/// The most keys compared with a wrong one, so that a huge table's errors come promptly.
const MOST_KEYS_COMPARED: usize = 50_000;

/// A column of the table that a file has cells for.
struct Filling<'a> {
    column: &'a Column,
    heading: &'a str,
    notation: Notation,
    date_order: DateOrder,
    /// For a column of an enum.
    members: Option<Lookup<'a, usize>>,
    /// The member that each spelling so far has meant.
    spellings: HashMap<SmolStr, usize>,
    data: ColumnData,
    /// The hash of its table's name and its own.
    name_hash: u64,
    /// Whether its links by number have been reported as ambiguous. Once is enough.
    is_doubted: bool,
}

impl Reading<'_> {
    pub(super) fn fill(&mut self, sheet: &Sheet, survey: &Survey) {
        let (schema, table, pack) = (&self.outline.schema, sheet.table, sheet.pack);
        let in_file = survey.evidence.iter().copied().fold(Evidence::default(), Evidence::and);
        let mut fillings = vec![];
        for (at, heading) in sheet.headings.iter().enumerate() {
            fillings.push(match heading.field {
                Field::Column(id) => Some(Filling {
                    column: &schema[id],
                    heading: &heading.name,
                    notation: Notation::decide(survey.evidence[at], in_file, sheet.delimiter, schema[id].ty),
                    date_order: survey.date_orders[at],
                    members: match schema[id].ty {
                        ValueType::Enum(choices) => Some(lookup::members(self.outline, pack, choices)),
                        _ => None,
                    },
                    spellings: HashMap::new(),
                    data: self.drafts[table.index()].take_column(id),
                    name_hash: of_body(&[bare(&schema[table].name), bare(&schema[id].name)]),
                    is_doubted: false,
                }),
                _ => None,
            });
        }

        let keyed_by =
            self.outline.tables[table.index()].keyed_by.filter(|_| sheet.position(Field::KeptKey).is_none());
        let may_conflict = self.may_conflict(table, pack);
        let (mut seats, mut checksum, table_hash) =
            ((0..).zip(&survey.seats), 0_u64, of_name(bare(&schema[table].name)));
        sheet.each_row(|row, kind| {
            let Some((index, &Some(seat))) = (kind == RowKind::Data).then(|| seats.next()).flatten() else {
                return;
            };
            let draft = &self.drafts[table.index()];
            let row_hash = draft.key(seat).map_or(index, |key| of_name(key));
            let is_earlier_packs =
                draft.key(seat).is_some() && draft.given_by[(seat - draft.plain_rows) as usize] != pack;
            checksum = checksum.wrapping_add(fold(table_hash, row_hash));
            for (filling, cell) in fillings.iter_mut().zip(row.cells()) {
                let Some(filling) = filling.as_mut().filter(|_| !cell.text.is_empty()) else { continue };
                let column = filling.data.column;
                // The cell only names the row, and perhaps by a former key.
                if is_earlier_packs && Some(column) == keyed_by {
                    continue;
                }
                // A wrong cell counts as given, so that it is not reported as missing too.
                let value = self.value(filling, cell).unwrap_or_else(|| filling.column.bounds.clamp(0));
                filling.data.set(seat as usize, value);
                let value_hash = self.hash_of(filling.column.ty, value, cell);
                checksum = checksum.wrapping_add(fold(fold(filling.name_hash, row_hash), value_hash));
                if may_conflict {
                    self.drafts[table.index()].settings.push(Setting {
                        seat,
                        column,
                        pack,
                        value,
                        span: cell.span,
                    });
                }
            }
        });
        self.checksums[pack.index()] = self.checksums[pack.index()].wrapping_add(checksum);
        self.drafts[table.index()].columns.extend(fillings.into_iter().flatten().map(|done| done.data));
    }

    /// What a value counts as in its pack's checksum, which no other pack may change.
    fn hash_of(&self, ty: ValueType, value: Word, cell: Cell) -> u64 {
        match ty {
            ValueType::Text => of_name(&self.texts[value as usize]),
            ValueType::Enum(id) => {
                self.outline.schema[id].members.get(value as usize).map_or(0, |member| of_name(bare(member)))
            }
            ValueType::Entity(_) => of_name(unguarded(cell.text)),
            _ => value,
        }
    }

    fn value(&mut self, filling: &mut Filling, cell: Cell) -> Option<Word> {
        let text = cell.text;
        let parsed = match filling.column.ty {
            _ if is_formula_error(text) => Err(formula_errors::fault(text)),
            ValueType::Int => filling.notation.int(unguarded(text)).map(|int| int as Word),
            ValueType::Num => filling.notation.num(text).map(f64::to_bits),
            ValueType::Duration => unreachable!("no column holds one"),
            ValueType::Flag => parse_flag(text).map(Word::from),
            ValueType::Date => filling.date_order.date(text).map(|date| date.word()),
            ValueType::Text => {
                let text = unguarded(cell.in_quotes.unwrap_or(text));
                Ok(self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0)
                    as Word)
            }
            ValueType::Enum(_) if let Some(&position) = filling.spellings.get(text) => Ok(position as Word),
            ValueType::Enum(id) => match filling.members.as_ref()?.find(text) {
                Ok(Some(position)) => Ok(*filling.spellings.entry(text.into()).or_insert(position) as Word),
                Ok(None) => {
                    let fault = || or_empty(no_such_member(&self.outline.schema[id], text), text);
                    self.mistakes.in_cell(cell, filling.heading, fault);
                    return None;
                }
                Err([a, b]) => {
                    Err(Fault::new(format!("could be `{a}` or `{b}`"), mend_for([a, b])).ambiguous())
                }
            },
            ValueType::Entity(target) => return self.link(filling, cell, target),
        };
        let checked =
            parsed.and_then(|value| within_range(filling.column, value, self.outline.schema.calendar));
        checked.map_err(|fault| self.mistakes.in_cell(cell, filling.heading, || or_empty(fault, text))).ok()
    }

    fn link(&mut self, filling: &mut Filling, cell: Cell, target: TableId) -> Option<Word> {
        let (table, draft) = (&self.outline.schema[target], &self.drafts[target.index()]);
        let is_optional = filling.column.link.as_ref().is_some_and(|link| link.optional);
        let number = |text| filling.notation.int(text).ok();
        let numbered = |text| draft.numbering.seat(number(text)?.try_into().ok()?);
        if let Some(stray) = draft.numbering.stray_id.as_ref().filter(|_| table.relation().is_none())
            && number(cell.text).is_some()
        {
            if !std::mem::replace(&mut filling.is_doubted, true) {
                self.mistakes.error(cell.span, || stray.error(&table.name, filling.heading, cell));
            }
            return None;
        }
        let seat = match cell.text {
            // A relation's rows have no seats until every pack's pairs are sorted.
            _ if table.relation().is_some() => None,
            number if draft.keys.is_empty() => numbered(number),
            key if has_int_keys(self.outline, target)
                && let Ok(key) = int_key(key) =>
            {
                draft.seat_of(&key)
            }
            // Among keys, a row without one is written as `Town[5]`.
            key => {
                draft.seat_of(unguarded(key)).or_else(|| numbered(key.strip_suffix(']')?.split_once('[')?.1))
            }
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
            self.mistakes.in_cell(cell, filling.heading, || {
                if is_nobody {
                    let help = format!("name a row of `{name}`, or declare the column as `{name}?`");
                    Fault::new("is not allowed, since the link is required", help)
                } else if table.relation().is_some() {
                    Fault::new("cannot name a row of a relation", "set the link in an `on start` event")
                } else {
                    or_empty(no_such_row(name, table.keyed, draft, cell.text), cell.text)
                }
            });
        }
        None
    }
}

fn within_range(column: &Column, value: Word, calendar: Calendar) -> Result<Word, Fault> {
    let end = column.bounds.clamp(value);
    if end == value {
        return Ok(value);
    }
    let (is_above, shown) = match column.ty {
        ValueType::Num => (f64::from_bits(value) > f64::from_bits(end), f64::from_bits(end).to_string()),
        ValueType::Date => (value as i64 > end as i64, Date::from_word(end).printed(calendar).to_string()),
        _ => (value as i64 > end as i64, (end as i64).to_string()),
    };
    let side = if is_above { "ends" } else { "starts" };
    let help = match column.bounds {
        Bounds::Num(_, 1.0) if is_above && f64::from_bits(value) <= 100.0 => {
            format!(
                "if it is a percentage, write `{}%`; otherwise change the cell, or widen the range",
                f64::from_bits(value)
            )
        }
        _ => "change the cell, or widen the range".into(),
    };
    Err(Fault::new(format!("is outside the column's range, which {side} at {shown}"), help))
}

/// The same fault, with a better help if the cell is only there to say that it has no value.
fn or_empty(fault: Fault, text: &str) -> Fault {
    let is_placeholder = ["-", "–", "—", "?", "na", "n/a", "nan", "null", "none"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    if is_placeholder {
        Fault { help: "leave the cell empty to take the default".into(), ..fault }
    } else {
        fault
    }
}

fn unknown_name(complaint: String, near: Option<&str>, help: String) -> Fault {
    let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
    Fault { code: UNKNOWN_NAME, ..Fault::new(complaint + &hint, help) }
}

fn no_such_member(choices: &Enum, text: &str) -> Fault {
    let members = || choices.members.iter().map(|member| member.as_str());
    let help = format!("its members are: {}", members().collect::<Vec<_>>().join(", "));
    unknown_name(format!("is not a member of `{}`", choices.name), nearest(text, members()), help)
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
        let help =
            format!("use a key from `data/{}.csv`, in this pack or one that loads before it", bare(name));
        return unknown_name(format!("is not a key of `{name}`"), nearest(text, likely), help);
    }
    let help = match draft.numbering.next() {
        0 => format!("`{name}` has no starting rows to link to"),
        rows => format!("`{name}` has no keys, so write a row's seat, from 0 to {}", rows - 1),
    };
    unknown_name(format!("is not a seat of `{name}`"), None, help)
}
