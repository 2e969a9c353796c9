//! What each name in the scripts refers to, as the checker finds it. It is recorded only for an editor.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use fief_store::TableId;
use smol_str::SmolStr;

use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent {
    /// By the name in its declaration.
    Declared(Span),
    /// A row of a data file.
    Key(TableId, SmolStr),
}

/// Both are by the span of the name.
#[derive(Debug, Default)]
pub struct Mentions {
    pub referents: BTreeMap<Span, Referent>,
    /// As a script would write them.
    pub types: BTreeMap<Span, String>,
}

#[derive(Debug, Default)]
pub struct Recorder(Option<Mutex<Mentions>>);

impl Recorder {
    pub fn switched_on() -> Recorder {
        Recorder(Some(Mutex::default()))
    }

    pub fn record(&self, write: impl FnOnce(&mut Mentions)) {
        if let Some(mentions) = &self.0 {
            write(&mut mentions.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    pub fn refer(&self, name: Span, declared: impl FnOnce() -> Option<Span>) {
        self.record(|mentions| {
            mentions.referents.extend(declared().map(|span| (name, Referent::Declared(span))))
        });
    }

    pub fn take(&self) -> Mentions {
        let mut taken = Mentions::default();
        self.record(|mentions| taken = std::mem::take(mentions));
        taken
    }
}
