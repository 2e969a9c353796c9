//! A relation's pairs, searched from either end.

use std::ops::Range;

use crate::changes::Flag;
use crate::pool::{Item, Piece, Pool};
use crate::{ColumnId, End, Entity, Relation, Row, Seat, SpansBySeat, Store, TableId, Word};

/// The pairs that are not leaving and whose ends both resolve.
#[derive(Clone)]
pub(crate) struct Pairs {
    /// By [`End`]. A symmetric relation has each pair both ways round in the first.
    sides: [Side; 2],
    pub verified: Flag,
}

/// From a seat at the near end and one at the far end to the pair's own seat.
#[derive(Clone)]
enum Side {
    /// Compressed sparse rows, for a fixed relation. `far` holds entities, ready to copy out.
    Packed {
        starts: Vec<u32>,
        far: Vec<u32>,
        pairs: Vec<Seat>,
    },
    Changing(Edges),
}

/// For each near seat, a map from far seats to the pairs' own.
#[derive(Clone, Default)]
struct Edges {
    pieces: Vec<Piece>,
    pool: Pool<u32, u32>,
}

impl Edges {
    #[inline]
    fn of(&self, near: u32) -> Piece {
        self.pieces.get(near as usize).copied().unwrap_or_default()
    }

    fn insert(&mut self, edge: Edge) {
        self.pieces.resize(self.pieces.len().max(edge.near as usize + 1), Piece::default());
        self.pool.insert(&mut self.pieces[edge.near as usize], edge.far, edge.pair.0);
    }

    /// Leaves alone a newer row for the same ends.
    fn remove(&mut self, edge: Edge) {
        if self.pool.get(self.of(edge.near), edge.far) == Some(edge.pair.0) {
            self.pool.remove(&mut self.pieces[edge.near as usize], edge.far);
        }
    }
}

/// A relation's far ends as they lie in memory, by the near end's seat. The slices may stop short of the last seats.
pub enum Ends<'a> {
    /// `far` holds entities, and `pairs` the seat of the pair with each.
    Fixed { starts: &'a [u32], far: &'a [u32], pairs: &'a [Seat] },
    /// The keys are seats, whose occupants may be leaving, and the values those of the pairs.
    Changing { pieces: &'a [Piece], far: &'a [Item<u32, u32>] },
}

/// One way round of a pair.
#[derive(Clone, Copy)]
struct Edge {
    side: usize,
    near: u32,
    far: u32,
    pair: Seat,
}

impl Side {
    fn packed(edges: impl Iterator<Item = Edge>) -> Side {
        let mut edges: Vec<_> = edges.map(|edge| (edge.near, edge.far, edge.pair)).collect();
        edges.sort_unstable();
        let mut starts = Vec::new();
        for (place, &(near, ..)) in (0..).zip(&edges) {
            starts.resize(near as usize + 1, place);
        }
        starts.push(edges.len() as u32);
        let (far, pairs) = edges.into_iter().map(|(_, far, pair)| (far + 1, pair)).unzip();
        Side::Packed { starts, far, pairs }
    }

    #[inline]
    fn find(&self, near: u32, far_seat: u32) -> Option<Seat> {
        match self {
            Side::Packed { starts, far, pairs } => {
                let span = span(starts, near);
                Some(pairs[span.start + far[span].binary_search(&(far_seat + 1)).ok()?])
            }
            Side::Changing(edges) => edges.pool.get(edges.of(near), far_seat).map(Seat),
        }
    }

    fn len(&self) -> usize {
        match self {
            Side::Packed { far, .. } => far.len(),
            Side::Changing(edges) => edges.pieces.iter().map(|&piece| edges.pool.len(piece)).sum(),
        }
    }
}

impl Pairs {
    pub fn heap_bytes(&self) -> usize {
        let of_side = |side: &Side| match side {
            Side::Packed { starts, far, pairs } => {
                (starts.len() + far.len() + pairs.len()) * size_of::<u32>()
            }
            Side::Changing(edges) => size_of_val(&edges.pieces[..]) + edges.pool.heap_bytes(),
        };
        self.sides.iter().map(of_side).sum()
    }
}

#[inline]
fn span(starts: &[u32], near: u32) -> Range<usize> {
    match starts.get(near as usize..near as usize + 2) {
        Some(&[start, end]) => start as usize..end as usize,
        _ => 0..0,
    }
}

/// The side that is searched from this end, and its near and far links.
#[inline]
fn seen_from(relation: Relation, end: End) -> (usize, ColumnId, ColumnId) {
    match end {
        End::To if !relation.symmetric => (1, relation.to, relation.from),
        _ => (0, relation.from, relation.to),
    }
}

impl Store {
    /// Appends the entities at the other end from `entity`, in seat order, without leaving pairs or
    /// leaving entities.
    #[inline]
    pub fn related(&self, table: TableId, end: End, entity: Entity, out: &mut Vec<Word>) {
        self.first_related(table, end, entity, usize::MAX, out);
    }

    /// The first `most` of those.
    #[inline]
    pub fn first_related(&self, table: TableId, end: End, entity: Entity, most: usize, out: &mut Vec<Word>) {
        let Some((relation, pairs)) = self.pairs(table) else { return };
        let (side, near, far) = seen_from(relation, end);
        let (Some(near), Some(far_seats)) = (self.end_seat(near, entity), self.targets(far)) else { return };
        match &pairs.sides[side] {
            Side::Packed { starts, far, .. } => {
                out.extend(far[span(starts, near)].iter().take(most).map(|&far| Word::from(far)))
            }
            Side::Changing(edges) => {
                let others = edges.pool.iter(edges.of(near)).map(|(far, _)| far_seats.occupant(Seat(far)));
                out.extend(
                    others.filter(|&other| far_seats.is_present(other)).take(most).map(|other| other.0),
                );
            }
        }
    }

    /// If the relation is fixed: where each entity's far ends lie, and the array that holds them all.
    #[inline]
    pub fn fixed_related(&self, table: TableId, end: End) -> Option<(SpansBySeat<'_>, &[u32])> {
        let (relation, pairs) = self.pairs(table)?;
        let (side, near, _) = seen_from(relation, end);
        let Side::Packed { starts, far, .. } = &pairs.sides[side] else { return None };
        Some((SpansBySeat { starts, owners: self.targets(near)? }, far))
    }

    pub fn ends(&self, table: TableId, end: End) -> Option<Ends<'_>> {
        let (relation, pairs) = self.pairs(table)?;
        Some(match &pairs.sides[seen_from(relation, end).0] {
            Side::Packed { starts, far, pairs } => Ends::Fixed { starts, far, pairs },
            Side::Changing(edges) => Ends::Changing { pieces: &edges.pieces, far: edges.pool.items() },
        })
    }

    /// The relation's row for these ends, in either order if it is symmetric. Never a leaving pair.
    #[inline]
    pub fn pair(&self, table: TableId, from: Entity, to: Entity) -> Entity {
        let seat = self.pairs(table).and_then(|(relation, pairs)| {
            pairs.sides[0].find(self.end_seat(relation.from, from)?, self.end_seat(relation.to, to)?)
        });
        seat.map_or(Entity::EMPTY, |seat| self.seats(table).occupant(seat))
    }

    pub(crate) fn is_relation_end(&self, column: ColumnId) -> bool {
        let relation = self.schema[self.schema[column].table].relation();
        relation.is_some_and(|relation| column == relation.from || column == relation.to)
    }

    #[inline]
    pub(crate) fn add_pair(&mut self, table: TableId, row: Row) {
        if self.tables[table.index()].pairs.is_some() && self.is_paired(table, row) {
            self.change_edges(table, row, Edges::insert);
        }
    }

    #[inline]
    pub(crate) fn drop_pair(&mut self, table: TableId, row: Row) {
        if self.tables[table.index()].pairs.is_some() {
            self.change_edges(table, row, Edges::remove);
        }
    }

    pub(crate) fn rebuild_pairs(&mut self, table: TableId) {
        if self.schema[table].relation().is_none() {
            return;
        }
        let sides = [0, 1].map(|side| {
            let edges = self.all_edges(table).filter(|edge| edge.side == side);
            if !self.schema[table].dynamic {
                return Side::packed(edges);
            }
            let mut changing = Edges::default();
            edges.for_each(|edge| changing.insert(edge));
            Side::Changing(changing)
        });
        *self.tables[table.index()].pairs = Some(Box::new(Pairs { sides, verified: Flag::default() }));
    }

    /// Whether the pairs that can be found are just those that the columns hold.
    pub(crate) fn pairs_agree(&self, table: TableId, pairs: &Pairs) -> bool {
        self.all_edges(table).all(|edge| pairs.sides[edge.side].find(edge.near, edge.far) == Some(edge.pair))
            && self.all_edges(table).count() == pairs.sides.iter().map(Side::len).sum()
    }

    #[inline]
    fn pairs(&self, table: TableId) -> Option<(Relation, &Pairs)> {
        Some((self.schema[table].relation()?, self.tables[table.index()].pairs.as_deref()?))
    }

    #[inline]
    fn end_seat(&self, end: ColumnId, entity: Entity) -> Option<u32> {
        self.targets(end)?.row_of(entity).map(|_| entity.seat().0)
    }

    fn is_paired(&self, table: TableId, row: Row) -> bool {
        let resolves = |end| self.end_seat(end, Entity(self.region.get(end, row))).is_some();
        self.schema[table].relation().is_some_and(|relation| resolves(relation.from) && resolves(relation.to))
            && self.seats(table).row_is_present(row)
    }

    fn all_edges(&self, table: TableId) -> impl Iterator<Item = Edge> {
        let rows = self.seats(table).live_rows().filter(move |&row| self.is_paired(table, row));
        rows.flat_map(move |row| self.edges(table, row)).flatten()
    }

    fn edges(&self, table: TableId, row: Row) -> [Option<Edge>; 2] {
        let Some(relation) = self.schema[table].relation() else { return [None; 2] };
        let [from, to] = [relation.from, relation.to].map(|end| Entity(self.region.get(end, row)).seat().0);
        let pair = self.seats(table).seat_at(row);
        let back = Edge { side: usize::from(!relation.symmetric), near: to, far: from, pair };
        [
            Some(Edge { side: 0, near: from, far: to, pair }),
            (!relation.symmetric || from != to).then_some(back),
        ]
    }

    fn change_edges(&mut self, table: TableId, row: Row, change: impl Fn(&mut Edges, Edge)) {
        let edges = self.edges(table, row);
        let Some(pairs) = &mut *self.tables[table.index()].pairs else { return };
        pairs.verified.lower();
        for edge in edges.into_iter().flatten() {
            if let Side::Changing(side) = &mut pairs.sides[edge.side] {
                change(side, edge);
            }
        }
    }
}
