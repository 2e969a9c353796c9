//! Warns where mods that know nothing of each other give data for the same thing.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::source::Span;
use fief_store::{ColumnId, TableId, Word};

use super::Reading;
use super::identity::Key;
use super::mistakes::{CONFLICT, quoted};

/// A cell that a mod has filled.
pub(super) struct Setting {
    pub seat: u32,
    pub column: ColumnId,
    pub pack: PackId,
    pub value: Word,
    pub span: Span,
}

impl Reading<'_> {
    /// Whether neither depends on the other. The pack that declares a table is no mod of it: whoever fills the
    /// table means to change that pack's rows.
    pub(super) fn are_rivals(&self, table: TableId, a: PackId, b: PackId) -> bool {
        let (earlier, later) = (a.min(b), a.max(b));
        earlier != later
            && earlier != self.outline.tables[table.index()].pack
            && !self.packs[later.index()].depends.contains(&earlier)
    }

    /// Whether a pack's cells must be remembered: it has a rival, or may settle a conflict between earlier packs.
    pub(super) fn may_conflict(&self, table: TableId, pack: PackId) -> bool {
        let first = self.outline.tables[table.index()].pack.index();
        let mut others = (first..self.packs.len()).filter(|&other| !self.packs[other].data.is_empty());
        !self.drafts[table.index()].settings.is_empty()
            || others.any(|other| self.are_rivals(table, pack, PackId::new(other)))
    }

    pub(super) fn warn_of_shared_key(&mut self, table: TableId, key: &Key, seat: u32, pack: PackId) {
        let draft = &self.drafts[table.index()];
        let row = (seat - draft.plain_rows) as usize;
        let (first, first_span) = (draft.given_by[row], draft.origins[row]);
        if self.are_rivals(table, first, pack) {
            let [first, second] = [first, pack].map(|pack| &self.packs[pack.index()].name);
            let table = &self.outline.schema[table].name;
            self.mistakes.warning(key.span, || {
                let message = format!(
                    "the packs `{first}` and `{second}` both add the key {} to `{table}`, so their rows become one",
                    quoted(&key.text)
                );
                Diagnostic::warning(CONFLICT, message)
                    .label(key.span, "this row's filled cells win")
                    .label(first_span, format!("`{first}` adds it here"))
                    .help(format!("if they are two things, give one another key; if not, have `{second}` depend on `{first}`"))
            });
        }
    }

    /// Warns of each value that is lost to a rival's, unless a pack that depends on both has the last word.
    pub(super) fn warn_of_shared_cells(&mut self, table: TableId) {
        let mut settings = std::mem::take(&mut self.drafts[table.index()].settings);
        let (schema, draft) = (&self.outline.schema, &self.drafts[table.index()]);
        let pair = |seat| draft.pair(schema[table].relation()?, seat);
        // A relation's rows are not yet merged, so there the pair tells which row a cell is in.
        let cell =
            |setting: &Setting| (pair(setting.seat).unwrap_or((0, setting.seat.into())), setting.column);
        let ends = schema[table].relation().map(|relation| [relation.from, relation.to]);
        settings.retain(|setting| ends.is_none_or(|ends| !ends.contains(&setting.column)));
        settings.sort_by_cached_key(cell);
        for same in settings.chunk_by(|a, b| cell(a) == cell(b)) {
            let Some((winner, earlier)) = same.split_last() else { continue };
            let adder = winner.seat.checked_sub(draft.plain_rows).map(|row| draft.given_by[row as usize]);
            let is_overruled = |at: usize| {
                earlier[at + 1..].iter().any(|later| !self.are_rivals(table, earlier[at].pack, later.pack))
            };
            let losers = earlier.iter().enumerate().filter(|&(at, loser)| {
                // Where a rival has added the row, there is a warning about its key.
                let is_told = schema[table].keyed && adder == Some(loser.pack);
                loser.value != winner.value
                    && self.are_rivals(table, loser.pack, winner.pack)
                    && !is_told
                    && !is_overruled(at)
            });
            for (_, loser) in losers.collect::<Vec<_>>() {
                let [first, second] = [loser, winner].map(|setting| &self.packs[setting.pack.index()].name);
                let (name, column) = (&schema[table].name, &schema[winner.column].name);
                let named = |table: TableId, seat| match self.drafts[table.index()].key(seat) {
                    Some(key) => quoted(key),
                    None => format!("seat {seat}"),
                };
                let row = match schema[table].relation().zip(pair(winner.seat)) {
                    Some((relation, (from, to))) => {
                        let end = |id: ColumnId, link| {
                            schema[id].target().map(|target| named(target, fief_store::Entity(link).seat().0))
                        };
                        [end(relation.from, from), end(relation.to, to)]
                            .map(Option::unwrap_or_default)
                            .join(" to ")
                    }
                    None => named(table, winner.seat),
                };
                self.mistakes.warning(winner.span, || {
                    let message = format!("the packs `{first}` and `{second}` both set `{column}` of {row} in `{name}`");
                    Diagnostic::warning(CONFLICT, message)
                        .label(winner.span, format!("`{second}` loads later, so this value wins"))
                        .label(loser.span, "this value is lost")
                        .help(format!(
                            "if that is meant, have `{second}` depend on `{first}`, or set the cell in a pack that depends on both"
                        ))
                });
            }
        }
    }
}
