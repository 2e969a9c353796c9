//! Look-ups: through links, in variables, and in lists and maps.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};
use fief_lang::bytecode::{Opcode, Operand, Query, RowRead};
use fief_store::{
    End, Ends, Item, Key, KeyOrder, LONGEST_SCANNED, Node, PAGE_SEATS, Piece, Shape, TableId, ValueType,
    VariableId, Width, Word,
};

use super::Compiler;
use crate::exec::codegen::layout::{Binding, lists, slice, table, variable};

pub const ITEM_BYTES: usize = size_of::<Item<Word, Word>>();

/// One owner's list or map. With a length of [`Piece::TREE`], only Rust can read it.
#[derive(Clone, Copy)]
pub struct Entries {
    pub items: Value,
    pub len: Value,
}

impl Compiler<'_> {
    /// Sets an instruction's result to what `find` gives. That may leave for a first block, to give 0, or for a
    /// second, where `slowly` sets the result. Without a value, it has only the slow way.
    pub(super) fn look_up(
        &mut self,
        address: usize,
        find: impl FnOnce(&mut Self, Block, Block) -> Option<Value>,
        slowly: impl FnOnce(&mut Self),
    ) {
        let (instruction, missing, slow, done) =
            (&self.kernel.code[address], self.block(), self.cold_block(), self.block());
        // A link mostly leads somewhere, but a variable is often unset.
        if matches!(
            instruction.opcode,
            Opcode::Query(Query::Column(_) | Query::Hoisted(_) | Query::Occupant(_))
        ) {
            self.builder.set_cold_block(missing);
        }
        let found = find(self, missing, slow);
        found.into_iter().for_each(|value| self.set(instruction, value));
        self.jump(if found.is_some() { done } else { slow });
        self.resume(missing);
        let zero = self.constant(0, self.result_type(instruction));
        self.set(instruction, zero);
        self.jump(done);
        self.resume(slow);
        slowly(self);
        self.jump(done);
        self.resume(done);
    }

    /// Whether a query has code of its own. An archive's rows are found by hashing.
    pub(super) fn is_inline(&self, query: Query) -> bool {
        let is_plain = |table: TableId| !self.schema[table].is_archive();
        let has_plain = |id: VariableId| {
            let has_plain_keys =
                !matches!(self.schema[id].shape.key(), ValueType::Entity(table) if !is_plain(table));
            self.schema[id].owner.is_none_or(is_plain)
                && (has_plain_keys || matches!(query, Query::Variable(_)))
        };
        match query {
            Query::Column(column) => is_plain(self.schema[column].table),
            Query::Variable(id) | Query::Entry(id) | Query::Contains(id) | Query::MemberCount(id) => {
                has_plain(id)
            }
            Query::Pair(table) => {
                self.store.ends(table, End::From).is_some()
                    && self.ends_of(table, End::From).is_some_and(|ends| ends.into_iter().all(is_plain))
            }
            Query::Exists(table)
            | Query::Present(table)
            | Query::Occupant(table)
            | Query::NearestOccupant(table) => is_plain(table),
            Query::Identity(table) => is_plain(table) && self.schema[table].relation().is_none(),
            Query::LinkedCount(link) => self.store.filed(link).is_some(),
            Query::Hoisted(_) | Query::Count(_) | Query::SameText => true,
            _ => false,
        }
    }

    /// The table of a list's members or a map's keys, if they can be removed.
    pub(super) fn mortal_keys(&self, id: VariableId) -> Option<TableId> {
        let ValueType::Entity(table) = self.schema[id].shape.key() else { return None };
        self.schema[table].dynamic.then_some(table)
    }

    pub(super) fn query(&mut self, query: Query, address: usize) {
        if !self.is_inline(query) {
            return self.ask(address, false);
        }
        let (args, ty) = (&self.kernel.code[address].args, self.result_type(&self.kernel.code[address]));
        let [a, b] = [0, 1]
            .map(|position| self.operand(args.get(position).copied().unwrap_or(Operand::Constant(0)), I64));
        let find = |code: &mut Self, missing, slow| {
            Some(match query {
                Query::Column(column) => code.cell_of(column, a, ty, missing),
                Query::Hoisted(id) => code.hoisted(id, a, ty, missing),
                Query::Variable(id) => {
                    let seat = code.owner_seat(id, a, missing);
                    code.single(id, seat, ty, missing, slow)
                }
                Query::Entry(id) | Query::Contains(id) => {
                    let item = code.entry(id, args[0], b, missing, slow);
                    match query {
                        Query::Entry(_) => code.read(Width::Word, item, 1, ty),
                        _ => code.truth(true),
                    }
                }
                Query::MemberCount(id) => code.member_count(id, a, slow),
                Query::Pair(table) => code.pair(table, [a, b], missing, slow)?,
                Query::Exists(table) | Query::Present(table) => {
                    let [_, row] = code.resolve(table, a, missing);
                    if let Query::Present(_) = query {
                        code.require_present(table, row, missing);
                    }
                    code.truth(true)
                }
                Query::Occupant(table) => {
                    code.require_seat(table, a, missing);
                    code.live_row(table, a, missing);
                    code.occupant(table, a)
                }
                Query::NearestOccupant(table) => {
                    code.require_seat(table, a, slow);
                    code.add(a, 1)
                }
                Query::Count(table) => code.of_table(table, table::COUNT),
                Query::LinkedCount(link) => {
                    let seat = code.seat_of(code.schema[link].target()?, a, missing);
                    code.present_count(Binding::Index(link), seat, missing)
                }
                Query::Identity(table) => code.identity(table, a),
                _ => {
                    let either = code.or(a, b);
                    let is_built = code.less(either, 0);
                    code.leave_if(is_built, slow);
                    code.equal(a, b)
                }
            })
        };
        self.look_up(address, find, |code| code.ask(address, true));
    }

    fn member_count(&mut self, id: VariableId, owner: Value, slow: Block) -> Value {
        let Entries { items, len } = self.entries(Binding::Variable(id), id, owner);
        let Some(table) = self.mortal_keys(id) else {
            self.require_piece(len, slow);
            return len;
        };
        let (count, is_short) = (self.variable(0), self.not_above(len, LONGEST_SCANNED as i64));
        self.require(is_short, slow);
        self.each_position(len, |code, position, absent| {
            let item = code.item(items, position, ITEM_BYTES);
            let key = code.load(Width::Word, item, 0);
            let member = code.flip(KeyOrder::BySeat, key);
            code.require_present_entity(table, member, absent);
            code.increase(count, 1);
        });
        self.int(count)
    }

    /// A relation's row for two entities.
    fn pair(&mut self, table: TableId, [from, to]: [Value; 2], missing: Block, slow: Block) -> Option<Value> {
        let (ends, tables) = (Binding::Ends(table, End::From), self.ends_of(table, End::From)?);
        let (near, far) = (self.seat_of(tables[0], from, missing), self.seat_of(tables[1], to, missing));
        let all = self.field(ends, lists::ITEMS);
        let seat = if let Some(Ends::Fixed { .. }) = self.store.ends(table, End::From) {
            let [start, end] = self.span(ends, near, missing);
            let (items, len, entity) = (self.item(all, start, 4), self.sub(end, start), self.add(far, 1));
            self.require(len, missing);
            let item = self.search(Entries { items, len }, 4, Width::U32, entity, missing);
            let (offset, pairs) = (self.sub(item, all), self.field(ends, lists::PAIRS));
            let pair = self.add(pairs, offset);
            self.load(Width::U32, pair, 0)
        } else {
            let pieces = self.heads(ends, near, missing);
            let [start, len] = self.piece_at(pieces, near);
            self.require(len, missing);
            self.require_piece(len, slow);
            let items = self.item(all, start, 8);
            let item = self.search(Entries { items, len }, 8, Width::U32, far, missing);
            self.load(Width::U32, item, 4)
        };
        Some(self.occupant(table, seat))
    }

    /// Of the rows that link to a seat.
    pub(super) fn present_count(&mut self, index: Binding, seat: Value, missing: Block) -> Value {
        let (bucket, len) = (self.add(seat, 1), self.field(index, lists::PRESENT_COUNT_LEN));
        let is_counted = self.below(bucket, len);
        self.require(is_counted, missing);
        let counts = self.field(index, lists::PRESENT_COUNTS);
        self.read(Width::U32, counts, bucket, I64)
    }

    /// A key's hash, which only a seat's first occupant has, or else the entity.
    fn identity(&mut self, table: TableId, entity: Value) -> Value {
        if !self.schema[table].keyed {
            return entity;
        }
        let (identity, done) = (self.variable(entity), self.block());
        self.seat_of(table, entity, done);
        let (seat, len) = (self.sub(entity, 1), self.field(Binding::Keys(table), slice::LEN));
        let may_have_key = self.below(seat, len);
        self.require(may_have_key, done);
        let keys = self.field(Binding::Keys(table), slice::START);
        let key = self.item(keys, seat, size_of::<Key>());
        let (text, hash) = (
            self.load(Width::Word, key, offset_of!(Key, text)),
            self.load(Width::Word, key, offset_of!(Key, hash)),
        );
        self.require(text, done);
        self.assign(identity, hash);
        self.jump(done);
        self.resume(done);
        self.int(identity)
    }

    pub(super) fn owner_seat(&mut self, id: VariableId, owner: Value, missing: Block) -> Value {
        let Some(table) = self.schema[id].owner else {
            let is_world = self.equal(owner, fief_store::Entity::WORLD.0 as i64);
            self.require(is_world, missing);
            return self.int(0);
        };
        self.seat_of(table, owner, missing)
    }

    /// The position of a node's child, as [`fief_store::SeatMap`] finds it.
    fn child(&mut self, node: Value, bit: Value, missing: Block) -> Value {
        let bits = self.load(Width::Word, node, offset_of!(Node, bits));
        let to_top = self.xor(bit, 63);
        // The child's own bit is now the sign, and those before it follow.
        let kept = self.shl(bits, to_top);
        let is_there = self.less(kept, 0);
        self.require(is_there, missing);
        let (count, start) =
            (self.builder.ins().popcnt(kept), self.load(Width::U32, node, offset_of!(Node, start)));
        let after = self.add(start, count);
        self.sub(after, 1)
    }

    /// The position of a seat's value in a seat map.
    pub(super) fn position_in(&mut self, map: Binding, seat: Value, missing: Block, slow: Block) -> Value {
        let (number, count) =
            (self.shr(seat, i64::from(PAGE_SEATS.ilog2())), self.field(map, variable::PAGE_COUNT));
        let is_past = self.not_above(count, number);
        self.seldom(is_past, |code| {
            let has_outliers = code.field(map, variable::HAS_OUTLIERS);
            code.leave_if(has_outliers, slow);
            code.jump(missing);
            let unreachable = code.block();
            code.resume(unreachable);
        });
        let (pages, in_page) = (self.field(map, variable::PAGES), self.shr(seat, 6));
        let page = self.item(pages, number, size_of::<Node>());
        let (position, leaves) = (self.child(page, in_page, missing), self.field(map, variable::LEAVES));
        let leaf = self.item(leaves, position, size_of::<Node>());
        self.child(leaf, seat, missing)
    }

    pub(super) fn single(
        &mut self,
        id: VariableId,
        seat: Value,
        ty: Type,
        missing: Block,
        slow: Block,
    ) -> Value {
        let position = self.position_in(Binding::Variable(id), seat, missing, slow);
        match self.schema[id].shape {
            Shape::Single(ValueType::Flag) => self.constant(1, ty),
            Shape::Single(_) => {
                let values = self.field(Binding::Variable(id), variable::VALUES);
                self.read(Width::Word, values, position, ty)
            }
            _ => self.constant(0, ty),
        }
    }

    pub(super) fn piece_at(&mut self, pieces: Value, position: Value) -> [Value; 2] {
        let piece = self.item(pieces, position, size_of::<Piece>());
        [offset_of!(Piece, start), offset_of!(Piece, len)].map(|field| self.load(Width::U32, piece, field))
    }

    pub(super) fn require_piece(&mut self, len: Value, slow: Block) {
        let is_tree = self.equal(len, i64::from(Piece::TREE));
        self.leave_if(is_tree, slow);
    }

    pub(super) fn entries(&mut self, map: Binding, id: VariableId, owner: Value) -> Entries {
        let (items, len, slow, done) = (self.variable(0), self.variable(0), self.cold_block(), self.block());
        let seat = self.owner_seat(id, owner, done);
        let (position, pieces) = (self.position_in(map, seat, done, slow), self.field(map, variable::VALUES));
        let ([start, count], all) = (self.piece_at(pieces, position), self.field(map, variable::ITEMS));
        let first = self.item(all, start, ITEM_BYTES);
        self.assign(items, first);
        self.assign(len, count);
        self.jump(done);
        self.resume(slow);
        self.assign(len, i64::from(Piece::TREE));
        self.jump(done);
        self.resume(done);
        Entries { items: self.int(items), len: self.int(len) }
    }

    /// Finds, before a reduction, the lists and maps that its body searches for every member. `walked` is the map and
    /// the owner whose keys the members are, which need no search.
    pub(super) fn look_up_ahead(
        &mut self,
        body: std::ops::Range<usize>,
        walked: Option<(VariableId, Operand)>,
    ) {
        let code = &self.kernel.code[body];
        let member = code
            .get(1)
            .filter(|first| first.opcode == Opcode::Row(RowRead::Subject))
            .and_then(|first| first.result);
        for instruction in code {
            let Opcode::Query(query @ (Query::Entry(id) | Query::Contains(id))) = instruction.opcode else {
                continue;
            };
            let owner = instruction.args[0];
            let is_same = code.iter().all(|other| other.result.is_none() || other.result != owner.register());
            let is_walked = walked == Some((id, owner)) && instruction.args[1].register() == member;
            if is_same && !is_walked && self.is_inline(query) && !self.pieces.contains_key(&(id, owner)) {
                let entity = self.operand(owner, I64);
                let entries = self.entries(Binding::Variable(id), id, entity);
                self.pieces.insert((id, owner), entries);
            }
        }
    }

    /// A key as a map keeps it, or the reverse.
    pub(super) fn flip(&mut self, order: KeyOrder, key: Value) -> Value {
        match order {
            KeyOrder::Signed => self.xor(key, i64::MIN),
            KeyOrder::BySeat => self.rotate(key, 32),
        }
    }

    /// The address of an entry.
    pub(super) fn entry(
        &mut self,
        id: VariableId,
        owner: Operand,
        key: Value,
        missing: Block,
        slow: Block,
    ) -> Value {
        let (shape, entity) = (self.schema[id].shape, self.operand(owner, I64));
        if let Some(entry) = self.known_entry(id, [entity, key]) {
            self.require(entry, slow);
            return entry;
        }
        let ahead = self.pieces.get(&(id, owner)).copied();
        let Entries { items, len } = ahead.unwrap_or_else(|| self.entries(Binding::Variable(id), id, entity));
        self.require(len, missing);
        self.require_piece(len, slow);
        if shape.key() == ValueType::Text {
            let is_built = self.less(key, 0);
            self.leave_if(is_built, slow);
        }
        let wanted = self.flip(KeyOrder::of(shape), key);
        let item = self.search(Entries { items, len }, ITEM_BYTES, Width::Word, wanted, missing);
        if let Some(table) = self.mortal_keys(id) {
            self.resolve(table, key, missing);
        }
        item
    }

    /// Finds one among at least one item of so many bytes, each of which starts with its key. It has no branch on the keys.
    fn search(&mut self, sorted: Entries, bytes: usize, key: Width, wanted: Value, missing: Block) -> Value {
        let (first, left, found) = (self.variable(sorted.items), self.variable(sorted.len), self.block());
        let head = self.start_loop();
        let half = self.shr(left, 1);
        self.require(half, found);
        let middle = self.item(first, half, bytes);
        let its_key = self.load(key, middle, 0);
        let is_not_past = self.not_above(its_key, wanted);
        let (next, rest) = (self.select(is_not_past, middle, first), self.sub(left, half));
        self.assign(first, next);
        self.assign(left, rest);
        self.end_loop(head);
        self.resume(found);
        let item = self.int(first);
        let its_key = self.load(key, item, 0);
        let is_it = self.equal(its_key, wanted);
        self.require(is_it, missing);
        item
    }
}
