//! What running code asks of a language. Nothing that a translator gives can reach the world.

use std::sync::Arc;

use fief_lang::source::Span;
use fief_store::{ColumnId, Entity, ValueType, Word};

use super::{Texts, View};

/// Each method gives `None` where the script's own words must stand.
pub trait Translator: Send + Sync {
    fn phrase(&self, view: View, span: Span, values: Values) -> Option<String>;

    /// A text of which nothing more is known, such as a name that was copied.
    fn text(&self, view: View, text: &str) -> Option<String>;

    /// An enum's member.
    fn member(&self, view: View, word: Word, ty: ValueType) -> Option<String>;

    fn cell(&self, view: View, column: ColumnId, entity: Entity) -> Option<String>;

    /// One of the engine's own messages, with a text for its one variable.
    fn words(&self, view: View, id: &str, variable: &str) -> Option<String>;

    /// Whether a pack has asked for this declared clause to be translated.
    fn has_clause(&self, clause: u32) -> bool;
}

/// Those that a phrase hands to its translation.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub words: &'a [Word],
    /// A bit for each that a preview must not show.
    pub unknown: Word,
    pub texts: &'a Texts,
    /// The position of the language among the world's.
    pub language: usize,
}

/// A language that a host has asked for. It has no translator if no pack has a file for it.
#[derive(Clone, Default)]
pub struct Language {
    pub tag: String,
    pub translator: Option<Arc<dyn Translator>>,
}

/// The first is the world's own. The others are those that its log is kept in too.
#[derive(Clone)]
pub struct Languages(pub Vec<Language>);

impl Default for Languages {
    fn default() -> Languages {
        Languages(vec![Language::default()])
    }
}

impl Languages {
    pub fn own(&self) -> Option<&dyn Translator> {
        self.0[0].translator.as_deref()
    }

    #[inline]
    pub fn translate(&self) -> bool {
        self.0.iter().any(|language| language.translator.is_some())
    }
}
