//! What the readers of data files and saves must know of the declarations.

use std::sync::Arc;

use fief_store::{ColumnId, Schema};
use smol_str::SmolStr;

use super::PackId;
use crate::qualified::{self, Nearness};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub schema: Schema,
    /// By `TableId`.
    pub tables: Vec<TableOutline>,
    /// By `ColumnId`.
    pub columns: Vec<ColumnOutline>,
    pub origins: Origins,
    /// By `PackId`: what stands before the `::` of a pack's names.
    pub qualifiers: Vec<SmolStr>,
    /// By `PackId`: all that a pack depends on, directly or not.
    pub depends: Arc<[Vec<PackId>]>,
}

#[derive(Clone, Debug)]
pub struct TableOutline {
    pub span: Span,
    pub pack: PackId,
    /// The `N` of `rows N`, or 0. These rows are seated before those from data.
    pub rows: u64,
    /// The column of ints or texts that gives a data row its key, in place of a `key` cell.
    pub keyed_by: Option<ColumnId>,
}

#[derive(Clone, Debug)]
pub struct ColumnOutline {
    pub span: Span,
    pub pack: PackId,
    pub has_default: bool,
}

/// What tells a declaration from its namesakes, and finds it in an old save.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The pack that first declared it, whichever have overridden it since.
    pub pack: PackId,
    /// Its former name, which is never qualified.
    pub was: Option<SmolStr>,
}

/// For each part of a schema, by its id.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    pub tables: Vec<Origin>,
    pub columns: Vec<Origin>,
    pub variables: Vec<Origin>,
    pub enums: Vec<Origin>,
    /// By `EnumId`, and then by position.
    pub members: Vec<Vec<Origin>>,
}

impl Outline {
    /// Of some namesakes, each with the pack that declares it, those that a bare name means to `reader`.
    /// More than one make it ambiguous.
    pub fn nearest<T>(&self, reader: PackId, namesakes: impl IntoIterator<Item = (T, PackId)>) -> Vec<T> {
        let nearness = |pack| Nearness::of(pack, reader, &self.depends);
        qualified::nearest(namesakes.into_iter().map(|(namesake, pack)| (namesake, nearness(pack))))
    }

    /// What a bare or qualified name means to `reader`, among candidates that each have their name in the
    /// program and the pack that declares them. More than one make it ambiguous.
    pub fn meant_by<'a, T>(
        &self,
        reader: PackId,
        written: &str,
        candidates: impl IntoIterator<Item = (T, &'a str, PackId)>,
    ) -> Vec<T> {
        let (qualifier, bare) = qualified::split(written);
        let is_of = |pack: PackId| {
            qualifier
                .is_none_or(|written| self.qualifiers.get(pack.index()).is_some_and(|own| own == written))
        };
        let namesakes = candidates
            .into_iter()
            .filter(|&(_, name, pack)| name == written || qualified::bare(name) == bare && is_of(pack));
        self.nearest(reader, namesakes.map(|(candidate, _, pack)| (candidate, pack)))
    }
}
