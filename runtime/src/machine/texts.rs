//! Texts that a script builds, and how values print.

use std::fmt::Write;

use fief_lang::bytecode::{Instruction, Piece};
use fief_lang::qualified::bare;
use fief_stdlib::calendar::Date;
use fief_stdlib::{FaultKind, print};
use fief_store::{Entity, Store, TableId, TableKind, ValueType, Word};

use super::Machine;
use super::buffers::buffers;

const BUILT: Word = 1 << 63;
/// The most bytes that one routine or tile can build.
const MOST_BYTES: usize = 1 << 28;
/// The most that a word can name.
const MOST_NAMED: usize = (1 << 31) - 1;

fn word_for(start: usize, text: &str) -> Word {
    if text.is_empty() { 0 } else { BUILT | (start as Word) << 32 | text.len() as Word }
}

/// Built texts are not interned until they are stored. Each is a range of one buffer, named by a word that
/// has its top bit set.
#[derive(Default)]
pub struct Texts {
    buffer: String,
    spare: String,
}

buffers!(Texts: buffer, spare);

impl Texts {
    pub fn is_built(text: Word) -> bool {
        text & BUILT != 0
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub fn clear(&mut self) {
        self.buffer.clear();
    }

    /// The same text as one of these, if it is one that others have built.
    pub fn adopt(&mut self, text: Word, others: &Texts) -> Word {
        if !Texts::is_built(text) {
            return text;
        }
        let (start, text) = (self.buffer.len(), others.built(text));
        if start + text.len() > MOST_NAMED {
            return 0;
        }
        self.buffer.push_str(text);
        word_for(start, text)
    }

    pub fn get<'a>(&'a self, store: &'a Store, text: Word) -> &'a str {
        if Texts::is_built(text) { self.built(text) } else { store.text(text) }
    }

    /// The value as the store can hold it.
    #[inline]
    pub fn keep(&self, store: &mut Store, value: Word, ty: ValueType) -> Word {
        if ty == ValueType::Text && Texts::is_built(value) { store.intern(self.built(value)) } else { value }
    }

    fn built(&self, text: Word) -> &str {
        let start = ((text & !BUILT) >> 32) as usize;
        self.buffer.get(start..start + text as u32 as usize).unwrap_or("")
    }

    /// Adds the spare text, cut to a length. The flag tells whether it was whole.
    fn add_spare(&mut self, most_bytes: usize) -> (Word, bool) {
        let room = most_bytes.min(MOST_BYTES - self.buffer.len());
        let text = &self.spare[..self.spare.floor_char_boundary(room)];
        let word = word_for(self.buffer.len(), text);
        self.buffer.push_str(text);
        (word, text.len() == self.spare.len())
    }
}

impl Machine<'_> {
    pub(super) fn format(&mut self, pieces: &[Piece], instruction: &Instruction) {
        let (view, texts) = (self.access.view(), &mut self.scratch.texts);
        let most_bytes = view.facts.limits.text_bytes;
        self.scratch.frame.fill_live(instruction, |frame, lane| {
            let mut out = std::mem::take(&mut texts.spare);
            out.clear();
            let mut values = instruction.args.iter().map(|&arg| frame.lanes(arg, view).get(lane));
            for piece in pieces {
                match *piece {
                    _ if out.len() > most_bytes => break,
                    Piece::Plain(ref text) => out.push_str(text),
                    Piece::Value { ty: ValueType::Text, .. } => {
                        out.push_str(texts.get(view.store, values.next().unwrap_or(0)))
                    }
                    Piece::Value { ty, decimals } => {
                        write_value(&mut out, view.store, (values.next().unwrap_or(0), ty), decimals)
                    }
                }
            }
            texts.spare = out;
            let (text, is_whole) = texts.add_spare(most_bytes);
            (text, (!is_whole).then_some(FaultKind::TextTooLong))
        });
    }
}

/// Prints a stored value, with an entity as a script would name it.
fn write_value(out: &mut String, store: &Store, (value, ty): (Word, ValueType), decimals: Option<u8>) {
    // Writing to a `String` cannot fail.
    let _ = match ty {
        ValueType::Int => match decimals.filter(|&decimals| decimals > 0) {
            Some(decimals) => write!(out, "{}.{:0<width$}", value as i64, "", width = decimals.into()),
            None => write!(out, "{}", value as i64),
        },
        ValueType::Num => return print::num(out, f64::from_bits(value), decimals),
        ValueType::Flag => write!(out, "{}", value != 0),
        ValueType::Date => write!(out, "{}", Date::from_word(value)),
        ValueType::Text => out.write_str(store.text(value)),
        ValueType::Enum(id) => {
            out.write_str(store.schema()[id].members.get(value as usize).map_or("", |name| bare(name)))
        }
        ValueType::Entity(table) => write_entity(out, store, table, Entity(value)),
    };
}

pub fn printed(store: &Store, value: Word, ty: ValueType) -> String {
    let mut text = String::new();
    write_value(&mut text, store, (value, ty), None);
    text
}

fn write_entity(out: &mut String, store: &Store, table: TableId, entity: Entity) -> std::fmt::Result {
    if store.seats(table).row_of(entity).is_none() {
        return out.write_str("nobody");
    }
    let schema = store.schema();
    let name = match schema[table].kind {
        TableKind::Archive { of } => &schema[of].name,
        _ => &schema[table].name,
    };
    let key = store.text(store.key(table, entity));
    let is_name = key.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    match key {
        "" => write!(out, "{name}[{}]", entity.seat().0),
        _ if is_name => write!(out, "{name}.{key}"),
        _ => {
            write!(out, "{name}[\"{}\"]", key.replace('\\', "\\\\").replace('"', "\\\"").replace('{', "\\{"))
        }
    }
}
