//! One table's starting rows while they are collected, and the checks that wait for the last pack.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId, StartingRows};
use fief_lang::source::Span;
use fief_store::{ColumnId, Relation, TableId, TableKind, Word};
use indexmap::{IndexMap, IndexSet};
use smol_str::SmolStr;

use super::conflicts::Setting;
use super::mistakes::{MISSING_LINK, Mistakes, TOO_MANY_ROWS};
use super::numbering::Numbering;
use super::renames::Renames;
use super::{ColumnData, TableData};

pub(super) struct Draft {
    table: TableId,
    /// Those of `rows N`, which have the first seats.
    pub plain_rows: u32,
    /// Where each row from data was first given, in seat order.
    pub origins: Vec<Span>,
    /// The pack that gave each of those.
    pub given_by: Vec<PackId>,
    pub numbering: Numbering,
    /// In seat order, after the rows without keys.
    pub keys: IndexMap<SmolStr, PackId>,
    pub retired: IndexSet<SmolStr>,
    pub renames: Renames,
    pub columns: Vec<ColumnData>,
    /// The cells that mods with rivals have filled, in the order of loading.
    pub settings: Vec<Setting>,
    /// The seats of rows whose cells were not read, because of a mistake in the row.
    pub misshapen: Vec<u32>,
    /// Whether some rows could not be read at all. What follows from that is not reported.
    pub incomplete: bool,
}

pub(super) fn too_many_rows(table: &str, rows: u64, most_rows: u32, span: Span) -> Diagnostic {
    Diagnostic::error(
        TOO_MANY_ROWS,
        format!("`{table}` would start with {rows} rows, and the limit is {most_rows}"),
    )
    .label(span, "too many rows")
    .help("use fewer rows, or have the host raise its limit")
}

impl Draft {
    pub fn new(outline: &Outline, table: TableId, most_rows: u32, mistakes: &mut Mistakes) -> Draft {
        let (rows, span) =
            outline.tables.get(table.index()).map_or((0, Span::default()), |t| (t.rows, t.span));
        let plain_rows = u32::try_from(rows).ok().filter(|&rows| rows <= most_rows);
        if plain_rows.is_none() {
            mistakes.add(too_many_rows(&outline.schema[table].name, rows, most_rows, span));
        }
        Draft {
            table,
            plain_rows: plain_rows.unwrap_or(0),
            origins: vec![],
            given_by: vec![],
            keys: IndexMap::new(),
            retired: IndexSet::new(),
            numbering: Numbering::new(plain_rows.unwrap_or(0)),
            renames: Renames::default(),
            settings: vec![],
            columns: vec![],
            misshapen: vec![],
            incomplete: plain_rows.is_none(),
        }
    }

    pub fn rows(&self) -> u32 {
        self.plain_rows + self.origins.len() as u32
    }

    pub fn add_rows(&mut self, origins: impl IntoIterator<Item = Span>, pack: PackId) {
        self.origins.extend(origins);
        self.given_by.resize(self.origins.len(), pack);
    }

    pub fn key(&self, seat: u32) -> Option<&SmolStr> {
        Some(self.keys.get_index(seat.checked_sub(self.numbering.rows())? as usize)?.0)
    }

    /// The seat of the row that has this key, or had it.
    pub fn seat_of(&self, key: &str) -> Option<u32> {
        let index = self.keys.get_index_of(key).or_else(|| self.keys.get_index_of(self.renames.present(key)));
        index.map(|index| self.numbering.rows() + index as u32)
    }

    /// The ends of a relation's row, the lower first where their order is no matter.
    pub fn pair(&self, relation: Relation, seat: u32) -> Option<(Word, Word)> {
        let end = |id| self.column(id)?.get(seat as usize).filter(|&entity| entity != 0);
        let (a, b) = (end(relation.from)?, end(relation.to)?);
        Some(if relation.symmetric && b < a { (b, a) } else { (a, b) })
    }

    fn column(&self, id: ColumnId) -> Option<&ColumnData> {
        self.columns.iter().find(|data| data.column == id)
    }

    /// Takes a column out to be filled, with a cell for each row so far.
    pub fn take_column(&mut self, id: ColumnId) -> ColumnData {
        let rows = self.rows() as usize;
        let Some(index) = self.columns.iter().position(|data| data.column == id) else {
            return ColumnData::empty(id, rows);
        };
        let mut data = self.columns.swap_remove(index);
        data.grow_to(rows);
        data
    }

    pub fn finish(mut self, outline: &Outline, most_rows: u32, mistakes: &mut Mistakes) -> TableData {
        let table = &outline.schema[self.table];
        let links = table.columns.iter().copied();
        match table.kind {
            TableKind::Archive { .. } => {}
            TableKind::Plain => self.require_links(outline, links, mistakes),
            TableKind::Relation(relation) => {
                let ends = [relation.from, relation.to];
                self.require_links(outline, ends.into_iter(), mistakes);
                self.merge_pairs(relation);
                self.require_links(outline, links.filter(|link| !ends.contains(link)), mistakes);
                if let Some(&span) = self.origins.get(most_rows as usize) {
                    mistakes.add(too_many_rows(&table.name, self.rows().into(), most_rows, span));
                }
            }
        }

        let rows = self.rows();
        self.columns.retain(|data| data.given.iter().any(|&bits| bits != 0));
        self.columns.iter_mut().for_each(|data| data.grow_to(rows as usize));
        self.columns.sort_by_key(|data| data.column);
        let keyless = if self.keys.is_empty() { 0 } else { self.numbering.rows() as usize };
        let keys =
            std::iter::repeat_n(SmolStr::default(), keyless).chain(self.keys.keys().cloned()).collect();
        let mut renamed = IndexMap::new();
        for (former, last) in self.renames.iter() {
            match self.keys.get_key_value(last) {
                Some((present, _)) => _ = renamed.insert(former.clone(), present.clone()),
                None => _ = self.retired.insert(former.clone()),
            }
        }
        self.retired.retain(|key| !renamed.contains_key(key));
        TableData {
            rows,
            keys,
            starting: StartingRows { count: rows, keys: self.keys, retired: self.retired },
            plain_rows: self.plain_rows,
            given_by: self.given_by,
            renamed,
            columns: self.columns,
        }
    }

    /// Reports each row that lacks one of these columns, where that is a required link without a default.
    fn require_links(
        &mut self,
        outline: &Outline,
        ids: impl Iterator<Item = ColumnId>,
        mistakes: &mut Mistakes,
    ) {
        self.misshapen.sort_unstable();
        for id in ids.filter(|_| !self.incomplete) {
            let (column, declared) = (&outline.schema[id], &outline.columns[id.index()]);
            let Some(target) = column.target() else { continue };
            if declared.has_default || column.link.as_ref().is_some_and(|link| link.optional) {
                continue;
            }
            let (name, target) = (&column.name, &outline.schema[target].name);
            let is_end = outline.schema[self.table].relation().is_some_and(|r| id == r.from || id == r.to);
            let otherwise = format!("give the column a default, or declare it as `{target}?`");
            let data = self.column(id);
            let is_given = |seat: u32| data.is_some_and(|data| data.get(seat as usize).is_some());
            if !(0..self.plain_rows).all(is_given) {
                let message =
                    format!("the rows of `rows {}` have no value for the link `{name}`", self.plain_rows);
                let error =
                    Diagnostic::error(MISSING_LINK, message).label(declared.span, "this link is required");
                mistakes.add(error.help(&otherwise));
            }
            for (seat, &span) in (self.plain_rows..).zip(&self.origins) {
                if !is_given(seat) && self.misshapen.binary_search(&seat).is_err() {
                    mistakes.error(span, || {
                        let message =
                            format!("this row has nothing in column `{name}`, which is a required link");
                        let error = Diagnostic::error(MISSING_LINK, message)
                            .label(span, "this row")
                            .help(format!("name a row of `{target}` in that column"));
                        if is_end { error } else { error.help(&otherwise) }
                    });
                }
            }
        }
    }

    /// Leaves one row for each pair, in order, with the last cell given for each column.
    fn merge_pairs(&mut self, relation: Relation) {
        let mut pairs: Vec<((Word, Word), u32)> = (self.plain_rows..self.rows())
            .filter_map(|seat| Some((self.pair(relation, seat)?, seat)))
            .collect();
        pairs.sort_unstable();
        let groups = || pairs.chunk_by(|a, b| a.0 == b.0);

        self.origins = groups().map(|same| self.origins[(same[0].1 - self.plain_rows) as usize]).collect();
        self.given_by = groups().map(|same| self.given_by[(same[0].1 - self.plain_rows) as usize]).collect();
        self.plain_rows = 0;
        self.misshapen.clear();
        for data in &mut self.columns {
            let mut merged = ColumnData::empty(data.column, self.origins.len());
            for (seat, same) in groups().enumerate() {
                let ((from, to), _) = same[0];
                let value = match data.column {
                    id if id == relation.from => Some(from),
                    id if id == relation.to => Some(to),
                    _ => same.iter().rev().find_map(|&(_, given_at)| data.get(given_at as usize)),
                };
                if let Some(value) = value {
                    merged.set(seat, value);
                }
            }
            *data = merged;
        }
    }
}
