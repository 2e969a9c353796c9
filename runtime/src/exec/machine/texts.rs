//! Texts that a script builds.

use std::borrow::Cow;
use std::sync::Arc;

use fief_lang::bytecode::{Instruction, Piece};
use fief_stdlib::{FaultKind, Outcome};
use fief_store::{Store, ValueType, Word};

use super::buffers::buffers;
use super::{Machine, View};
use crate::exec::Values;
use crate::exec::print::write_value;

const BUILT: Word = 1 << 63;
/// With `BUILT`, the word has the position of a [`Translated`] in place of a start.
const TRANSLATED: Word = 1 << 31;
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
    values: Vec<Word>,
    translated: Vec<Translated>,
    /// Theirs, which no limit of the script's may count.
    translated_bytes: usize,
}

/// A text with its translations. To the script it is the text alone.
#[derive(Clone)]
struct Translated {
    text: Word,
    /// By language.
    translations: Arc<[Option<String>]>,
}

buffers!(Texts: buffer, spare, values; translated, translated_bytes);

impl Texts {
    pub fn is_built(text: Word) -> bool {
        text & BUILT != 0
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty() && self.translated.is_empty()
    }

    pub fn clear(&mut self) {
        self.buffer.clear();
        self.translated.clear();
        self.translated_bytes = 0;
    }

    pub fn copy_from(&mut self, other: &Texts) {
        self.buffer.clone_from(&other.buffer);
        self.translated.clone_from(&other.translated);
    }

    /// The same text as one of these, if it is one that others have built.
    pub fn adopt(&mut self, text: Word, others: &Texts) -> Word {
        if !Texts::is_built(text) {
            return text;
        }
        if let Some(Translated { text, translations }) = others.translation(text) {
            let text = self.adopt(*text, others);
            return self.add_translations(text, translations.clone());
        }
        let (start, text) = (self.buffer.len(), others.built(text));
        if start + text.len() > MOST_NAMED {
            return 0;
        }
        self.buffer.push_str(text);
        word_for(start, text)
    }

    pub fn get<'a>(&'a self, store: &'a Store, text: Word) -> &'a str {
        let text = self.untranslated(text);
        if Texts::is_built(text) { self.built(text) } else { store.text(text) }
    }

    /// As a player reads it, in the language at this position.
    pub fn read<'a>(&'a self, view: View<'a>, text: Word, language: usize) -> Cow<'a, str> {
        let source = self.get(view.store, text);
        match (self.translation(text), &view.context.languages.0[language].translator) {
            (Some(found), _) => {
                found.translations.get(language).and_then(Option::as_deref).unwrap_or(source).into()
            }
            (None, Some(translator)) if !Texts::is_built(text) => {
                translator.text(view, source).map_or(source.into(), Cow::Owned)
            }
            _ => source.into(),
        }
    }

    /// The value as the store can hold it.
    #[inline]
    pub fn keep(&self, store: &mut Store, value: Word, ty: ValueType) -> Word {
        if ty != ValueType::Text {
            return value;
        }
        let text = self.untranslated(value);
        if Texts::is_built(text) { store.intern(self.built(text)) } else { text }
    }

    fn translation(&self, text: Word) -> Option<&Translated> {
        self.translated
            .get(((text & !BUILT) >> 32) as usize)
            .filter(|_| text & (BUILT | TRANSLATED) == BUILT | TRANSLATED)
    }

    fn untranslated(&self, text: Word) -> Word {
        self.translation(text).map_or(text, |found| found.text)
    }

    /// Past a limit, the text stays as it is. So does the empty one, which the script knows by its word.
    fn add_translations(&mut self, text: Word, translations: Arc<[Option<String>]>) -> Word {
        self.translated_bytes += translations.iter().flatten().map(|text| text.len() + 64).sum::<usize>();
        if text == 0 || self.translated_bytes > MOST_BYTES || translations.iter().all(Option::is_none) {
            return text;
        }
        self.translated.push(Translated { text, translations });
        BUILT | TRANSLATED | (self.translated.len() as Word - 1) << 32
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
    pub fn format(&mut self, pieces: &[Piece], values: impl Iterator<Item = Word>, view: View) -> Outcome {
        let mut words = std::mem::take(&mut self.values);
        words.clear();
        words.extend(values.take(pieces.iter().map(values_of).sum()));
        let unknown =
            if let Some(Piece::Phrase { .. }) = pieces.last() { words.pop().unwrap_or(0) } else { 0 };
        let (mut text, fault) = match pieces.last() {
            Some(Piece::Phrase { is_literal: true, .. }) => (words[0], None),
            _ => self.build(pieces, &words, unknown, view),
        };
        if view.context.languages.translate() && self.translated_bytes <= MOST_BYTES {
            let translations = (0..view.context.languages.0.len()).map(|language| {
                self.translate(pieces, Values { words: &words, unknown, texts: self, language }, view)
            });
            let source = self.get(view.store, text);
            text = self.add_translations(text, translations.map(|it| it.filter(|it| it != source)).collect());
        }
        self.values = words;
        (text, fault)
    }

    fn build(&mut self, pieces: &[Piece], words: &[Word], unknown: Word, view: View) -> Outcome {
        let (mut out, most_bytes) = (std::mem::take(&mut self.spare), view.context.limits.text_bytes);
        out.clear();
        write_pieces(&mut out, pieces, words, unknown, view, |word, ty| {
            (ty == ValueType::Text).then(|| self.get(view.store, word).into())
        });
        let outcome = self.add(&out, most_bytes);
        self.spare = out;
        outcome
    }

    /// It is cut at the limit.
    pub fn add(&mut self, whole: &str, most_bytes: usize) -> Outcome {
        let text = &whole[..whole.floor_char_boundary(most_bytes.min(MOST_BYTES - self.buffer.len()))];
        let outcome =
            (word_for(self.buffer.len(), text), (text.len() < whole.len()).then_some(FaultKind::TextTooLong));
        self.buffer.push_str(text);
        outcome
    }

    /// Without a message, it is the script's text with the names in it translated.
    fn translate(&self, pieces: &[Piece], values: Values, view: View) -> Option<String> {
        let translator = view.context.languages.0[values.language].translator.as_ref()?;
        if let Some(&Piece::Phrase { span, is_literal, .. }) = pieces.last()
            && let message = translator.phrase(view, span, values)
            && (message.is_some() || is_literal)
        {
            return message;
        }
        let mut out = String::new();
        write_pieces(&mut out, pieces, values.words, values.unknown, view, |word, ty| match ty {
            ValueType::Text => Some(self.read(view, word, values.language)),
            _ => translator.member(view, word, ty).map(Cow::Owned),
        });
        Some(out)
    }
}

fn values_of(piece: &Piece) -> usize {
    match *piece {
        Piece::Plain(_) => 0,
        Piece::Value { .. } => 1,
        Piece::Phrase { locals, .. } => usize::from(locals) + 2,
    }
}

/// It stops once it is past the limit. `special` gives the words of a text, and may those of any value.
fn write_pieces<'a>(
    out: &mut String,
    pieces: &[Piece],
    words: &[Word],
    unknown: Word,
    view: View,
    special: impl Fn(Word, ValueType) -> Option<Cow<'a, str>>,
) {
    let mut words = (0..).zip(words);
    for piece in pieces {
        match *piece {
            _ if out.len() > view.context.limits.text_bytes => break,
            Piece::Plain(ref text) => out.push_str(text),
            Piece::Value { ty, style } => match words.next() {
                Some((position, _)) if unknown.checked_shr(position).is_some_and(|bits| bits & 1 != 0) => {
                    out.push('?')
                }
                Some((_, &word)) if let Some(text) = special(word, ty) => out.push_str(&text),
                word => write_value(out, view.store, word.map_or(0, |(_, &word)| word), ty, style),
            },
            Piece::Phrase { .. } => {}
        }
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
