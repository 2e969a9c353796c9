//! Texts that a script builds.

use fief_lang::bytecode::{Instruction, Piece};
use fief_stdlib::{FaultKind, Outcome};
use fief_store::{Store, ValueType, Word};

use super::buffers::buffers;
use super::{Machine, View};
use crate::exec::print::write_value;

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

    pub fn copy_from(&mut self, other: &Texts) {
        self.buffer.clone_from(&other.buffer);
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

    #[cfg(feature = "native")]
    pub fn bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Builds a text, with a value for each piece that takes one. It is cut at the limit.
    pub fn format(
        &mut self,
        pieces: &[Piece],
        mut values: impl Iterator<Item = Word>,
        view: View,
    ) -> Outcome {
        let (mut out, most_bytes) = (std::mem::take(&mut self.spare), view.context.limits.text_bytes);
        out.clear();
        for piece in pieces {
            match *piece {
                _ if out.len() > most_bytes => break,
                Piece::Plain(ref text) => out.push_str(text),
                Piece::Value { ty: ValueType::Text, .. } => {
                    out.push_str(self.get(view.store, values.next().unwrap_or(0)))
                }
                Piece::Value { ty, style } => {
                    write_value(&mut out, view.store, values.next().unwrap_or(0), ty, style)
                }
            }
        }
        let text = &out[..out.floor_char_boundary(most_bytes.min(MOST_BYTES - self.buffer.len()))];
        let outcome =
            (word_for(self.buffer.len(), text), (text.len() < out.len()).then_some(FaultKind::TextTooLong));
        self.buffer.push_str(text);
        self.spare = out;
        outcome
    }
}

impl Machine<'_> {
    pub(super) fn format(&mut self, pieces: &[Piece], instruction: &Instruction) {
        let (view, texts) = (self.access.view(), &mut self.scratch.texts);
        self.scratch.frame.fill_live(instruction, |frame, lane| {
            texts.format(pieces, instruction.args.iter().map(|&arg| frame.lanes(arg, view).get(lane)), view)
        });
    }
}
