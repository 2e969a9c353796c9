//! Finds the members of a reduction's source: in place where the store has them in one piece, or else by a helper.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Value};
use cranelift_frontend::Variable;
use fief_lang::bytecode::{Address, Operand, Source};
use fief_lang::program::ChainLink;
use fief_store::{ColumnId, End, Ends, Filed, KeyOrder, Shape, TableId, ValueType, VariableId, Width};

use super::Compiler;
use super::queries::{Entries, ITEM_BYTES};
use super::rows::Subject;
use crate::exec::codegen::layout::{Binding, Buffer, Form, Helper, LEAST_BUFFER, lists, slice, slot, table};

/// The members of one lane.
#[derive(Clone, Copy)]
pub struct Members {
    form: Form,
    /// Set if they are rows.
    pub table: Option<TableId>,
    pub count: Variable,
    /// What they count as, if all are visited.
    pub turns: Variable,
    /// The most that a helper was asked to list, or 0 if they are in place.
    pub most: Variable,
    /// Where they lie, or 0 for a run of rows.
    items: Variable,
    /// The first row or int.
    first: Variable,
    /// If they are a map's keys: the map and its owner.
    pub map: Option<(VariableId, Value)>,
}

impl Compiler<'_> {
    pub(super) fn range_length(&mut self, args: &[Operand]) -> Value {
        let (low, high) = (self.operand(args[0], I64), self.operand(args[1], I64));
        let (is_empty, span) = (self.less(high, low), self.sub(high, low));
        let is_all = self.equal(span, -1);
        let count = self.add(span, 1);
        let count = self.select(is_all, span, count);
        self.select(is_empty, 0, count)
    }

    fn form_of(&self, source: Source) -> (Form, Option<TableId>) {
        let is_plain = |table: TableId| !self.schema[table].is_archive();
        let form = match source {
            Source::Table(table) => return (Form::RunOrRows, Some(table)),
            Source::Linked(link) => {
                let form = match self.store.filed(link) {
                    Some(Filed::BySeat { .. }) => Form::Rows,
                    Some(Filed::ByRank { .. }) => Form::Ranks,
                    _ => Form::RunOrRows,
                };
                return (form, Some(self.schema[link].table));
            }
            Source::Range => Form::Counted,
            Source::Related(table, end) => match self.store.ends(table, end) {
                Some(Ends::Fixed { .. }) => Form::Entities,
                Some(_) if self.ends_of(table, end).is_some_and(|[_, far]| !self.schema[far].dynamic) => {
                    Form::Seats
                }
                _ => Form::Words,
            },
            Source::Variable(id) if self.schema[id].owner.is_none_or(is_plain) => {
                match self.schema[id].shape {
                    Shape::List(_) => Form::Values,
                    shape @ Shape::Map { key, .. } if key != ValueType::Text => {
                        Form::Keys(KeyOrder::of(shape))
                    }
                    _ => Form::Words,
                }
            }
            _ => Form::Words,
        };
        (form, None)
    }

    /// The tables at the near and the far end.
    pub(super) fn ends_of(&self, table: TableId, end: End) -> Option<[TableId; 2]> {
        let relation = self.schema[table].relation()?;
        let [from, to] = [relation.from, relation.to].map(|link| self.schema[link].target());
        Some(if end == End::From { [from?, to?] } else { [to?, from?] })
    }

    /// A helper lists at most `most`.
    pub(super) fn open_source(&mut self, source: Source, address: usize, most: i64) -> Members {
        let ((form, table), args) = (self.form_of(source), &self.kernel.code[address].args);
        let [count, turns, listed, items, first] = [(); 5].map(|()| self.variable(0));
        let map = if let (Source::Variable(id), Form::Keys(_)) = (source, form) {
            Some((id, self.operand(args[0], I64)))
        } else {
            None
        };
        let members = Members { form, table, count, turns, most: listed, items, first, map };
        let (subject, slow, done) =
            (args.first().map(|&arg| self.operand(arg, I64)), self.block(), self.block());
        let empty = self.cold_block();
        let is_in_place = match (source, subject) {
            (Source::Table(table), _) if !self.schema[table].is_archive() => {
                self.open_table(&members, table, slow)
            }
            (Source::Linked(link), Some(target)) => self.open_linked(&members, link, target, empty, slow),
            (Source::Related(table, end), Some(near)) => {
                self.open_related(&members, address, (table, end), near, [empty, slow])
            }
            (Source::Variable(id), Some(owner)) if form != Form::Words => {
                self.open_variable(&members, address, id, owner, slow)
            }
            (Source::Chain(link, table), Some(start)) => {
                self.open_chain(&members, address, (link, table), start, slow)
            }
            (Source::Range, Some(low)) => {
                let length = self.range_length(args);
                self.assign(first, low);
                self.set_count(&members, length)
            }
            (Source::List(list), Some(word)) => {
                let buffer = Binding::Buffer(Buffer::List(list));
                let (start, length, len) =
                    (self.shr(word, 32), self.low_half(word), self.field(buffer, slice::LEN));
                let end = self.add(start, length);
                let is_within = self.not_above(end, len);
                self.require(is_within, empty);
                let words = self.field(buffer, slice::START);
                let words = self.item(words, start, 8);
                self.assign(items, words);
                // Its members were charged for when they were collected.
                self.assign(count, length);
                true
            }
            _ => false,
        };
        self.jump(if is_in_place { done } else { slow });
        if is_in_place {
            self.builder.set_cold_block(slow);
        }
        self.resume(slow);
        self.assign(listed, most);
        self.list_members(&members, address, is_in_place);
        self.jump(done);
        self.resume(empty);
        self.jump(done);
        self.resume(done);
        members
    }

    pub(super) fn list_members(&mut self, members: &Members, address: usize, is_seldom: bool) {
        let subject = self.kernel.code[address].args.first().copied().unwrap_or(Operand::Constant(0));
        let reduce = Address::new(address);
        let (args, helper) = (
            [self.operand(subject, I64), self.int(members.most)],
            Helper::Members(reduce, members.form, self.plan.buffer(Buffer::Members(reduce))),
        );
        if is_seldom {
            self.call_seldom(helper, &args)
        } else {
            self.call(helper, &args)
        }
        for (slot, variable) in
            (slot::RESULTS..).zip([members.count, members.items, members.first, members.turns])
        {
            let result = self.slot(slot);
            self.assign(variable, result);
        }
    }

    fn set_count(&mut self, members: &Members, count: Value) -> bool {
        self.assign(members.count, count);
        self.assign(members.turns, count);
        true
    }

    fn require_whole(&mut self, groups: Binding, slow: Block) {
        let is_whole = self.field(groups, lists::IS_WHOLE);
        self.require(is_whole, slow);
    }

    fn open_table(&mut self, members: &Members, id: TableId, slow: Block) -> bool {
        self.schema[id]
            .grouped_by
            .into_iter()
            .for_each(|link| self.require_whole(Binding::Index(link), slow));
        let (rows, present) = (self.of_table(id, table::ROWS), self.of_table(id, table::COUNT));
        self.assign(members.count, rows);
        self.assign(members.turns, present);
        true
    }

    /// Gives the heads, if there is one at this position.
    pub(super) fn heads(&mut self, lists: Binding, position: Value, empty: Block) -> Value {
        let count = self.field(lists, lists::HEAD_COUNT);
        let is_there = self.below(position, count);
        self.require(is_there, empty);
        self.field(lists, lists::HEADS)
    }

    /// The start and the end.
    pub(super) fn span(&mut self, lists: Binding, position: Value, empty: Block) -> [Value; 2] {
        let starts = self.heads(lists, position, empty);
        let start = self.item(starts, position, 4);
        [0, 4].map(|offset| self.load(Width::U32, start, offset))
    }

    fn open_items(
        &mut self,
        members: &Members,
        lists: Binding,
        [start, len]: [Value; 2],
        bytes: usize,
    ) -> bool {
        let all = self.field(lists, lists::ITEMS);
        let items = self.item(all, start, bytes);
        self.assign(members.items, items);
        self.set_count(members, len)
    }

    fn open_linked(
        &mut self,
        members: &Members,
        link: ColumnId,
        target: Value,
        empty: Block,
        slow: Block,
    ) -> bool {
        let (index, table) = (Binding::Index(link), self.schema[link].table);
        let Some(targets) = self.schema[link].target().filter(|_| self.store.filed(link).is_some()) else {
            return false;
        };
        let seat = self.seat_of(targets, target, empty);
        let bucket = self.add(seat, 1);
        if members.form == Form::RunOrRows {
            self.require_whole(index, slow);
            let ([start, end], rows) = (self.span(index, bucket, empty), self.of_table(table, table::ROWS));
            let is_within = self.not_above(end, rows);
            self.require(is_within, slow);
            let count = self.sub(end, start);
            self.assign(members.first, start);
            return self.set_count(members, count);
        }
        let pieces = self.heads(index, bucket, empty);
        let [start, len] = self.piece_at(pieces, bucket);
        if self.schema[table].dynamic {
            // A tree's length is no count, and a helper also leaves out the rows that are leaving.
            let present = self.present_count(index, seat, empty);
            let are_all = self.equal(present, len);
            self.require(are_all, slow);
        } else {
            self.require_piece(len, slow);
        }
        self.open_items(members, index, [start, len], if members.form == Form::Rows { 4 } else { 8 })
    }

    fn open_related(
        &mut self,
        members: &Members,
        address: usize,
        relation: (TableId, End),
        near: Value,
        [empty, slow]: [Block; 2],
    ) -> bool {
        let (ends, Some([table, far])) =
            (Binding::Ends(relation.0, relation.1), self.ends_of(relation.0, relation.1))
        else {
            return false;
        };
        if self.schema[table].is_archive() || self.store.ends(relation.0, relation.1).is_none() {
            return false;
        }
        let seat = self.seat_of(table, near, empty);
        if members.form == Form::Entities {
            let [start, end] = self.span(ends, seat, empty);
            let len = self.sub(end, start);
            return self.open_items(members, ends, [start, len], 4);
        }
        let pieces = self.heads(ends, seat, empty);
        let piece = self.piece_at(pieces, seat);
        self.require_piece(piece[1], slow);
        self.open_items(members, ends, piece, 8);
        if members.form == Form::Words {
            self.keep_present(members, address, |code, items, position, absent| {
                let pair = code.item(items, position, 8);
                let seat = code.load(Width::U32, pair, 0);
                code.require_seat(far, seat, absent);
                let row = code.row_at(far, seat, absent);
                code.require_present(far, row, absent);
                [code.occupant(far, seat)]
            });
        }
        true
    }

    fn open_variable(
        &mut self,
        members: &Members,
        address: usize,
        id: VariableId,
        owner: Value,
        slow: Block,
    ) -> bool {
        let map = if members.form == Form::Values { Binding::Members(id) } else { Binding::Variable(id) };
        let Entries { items, len } = self.entries(map, id, owner);
        self.require_piece(len, slow);
        self.assign(members.items, items);
        self.set_count(members, len);
        if let Some(table) = self.mortal_keys(id) {
            self.keep_present(members, address, |code, items, position, absent| {
                let item = code.item(items, position, ITEM_BYTES);
                let [key, value] = [0, 8].map(|offset| code.load(Width::Word, item, offset));
                let member = if let Form::Keys(order) = members.form { code.flip(order, key) } else { value };
                code.require_present_entity(table, member, absent);
                [key, value]
            });
        }
        true
    }

    /// Replaces the members with a copy of those that are present, since positions and turns count only these. `copy`
    /// is given the items and a position, and gives the new item or leaves.
    fn keep_present<const WORDS: usize>(
        &mut self,
        members: &Members,
        address: usize,
        copy: impl FnOnce(&mut Self, Value, Value, Block) -> [Value; WORDS],
    ) {
        let (items, len, count) = (self.int(members.items), self.int(members.count), self.variable(0));
        let room = self.mul(len, WORDS as i64);
        let kept = self.make_room(Buffer::Members(Address::new(address)), room);
        self.each_position(len, |code, position, absent| {
            let (words, item) = (copy(code, items, position, absent), code.item(kept, count, 8 * WORDS));
            (0..).zip(words).for_each(|(offset, word)| code.write(Width::Word, item, offset, word));
            code.increase(count, 1);
        });
        self.assign(members.items, kept);
        let count = self.int(count);
        self.set_count(members, count);
    }

    /// A chain that ends within a buffer's least length has no ring.
    fn open_chain(
        &mut self,
        members: &Members,
        address: usize,
        chain: (ChainLink, TableId),
        start: Value,
        slow: Block,
    ) -> bool {
        let (ChainLink::Column(link), table) = chain else { return false };
        if self.schema[table].is_archive() || self.schema[link].table != table {
            return false;
        }
        let words = self.field(Binding::Buffer(Buffer::Members(Address::new(address))), slice::START);
        let (count, ended) = (self.variable(0), self.block());
        let first = self.cell_of(link, start, I64, ended);
        let entity = self.variable(first);
        let head = self.start_loop();
        let member = self.int(entity);
        let [_, row] = self.resolve(table, member, ended);
        let has_room = self.below(count, LEAST_BUFFER as i64);
        self.require(has_room, slow);
        self.write(Width::Word, words, count, member);
        self.increase(count, 1);
        let (cells, width) = self.cells(link, false);
        let next = self.read(width, cells, row, I64);
        self.assign(entity, next);
        self.end_loop(head);
        self.resume(ended);
        self.assign(members.items, words);
        let count = self.int(count);
        self.set_count(members, count)
    }

    /// Whether a loop in a tile can take a source's members by position, since none is ever passed over.
    pub(super) fn has_no_gaps(&self, source: Source) -> bool {
        match self.form_of(source) {
            (form, Some(table)) => {
                !self.schema[table].is_archive() && (form != Form::RunOrRows || !self.schema[table].dynamic)
            }
            (_, None) => true,
        }
    }

    /// Only for a position that the bytecode has compared with their count. The test here is for safety alone.
    pub(super) fn item_in_place(&mut self, members: &Members, position: Value) -> Value {
        let is_within = self.below(position, members.count);
        self.require(is_within, self.give_up);
        match self.member(members, position, self.give_up) {
            Subject::Row { table, row, seat } => {
                let seat = seat.unwrap_or_else(|| self.mapped(table, table::SEATS_BY_ROW, row));
                self.entity_of(table, [seat, row])
            }
            Subject::Member(member) => member,
            Subject::Nothing => unreachable!("a source has members"),
        }
    }

    /// The member at a position. It leaves for a hole or a leaving row.
    pub(super) fn member(&mut self, members: &Members, position: Value, absent: Block) -> Subject {
        let Members { form, items, first, .. } = *members;
        let Some(table) = members.table else {
            return Subject::Member(match form {
                Form::Counted => self.add(first, position),
                Form::Entities => self.read(Width::U32, items, position, I64),
                Form::Seats => {
                    let pair = self.item(items, position, 8);
                    let seat = self.load(Width::U32, pair, 0);
                    self.add(seat, 1)
                }
                Form::Values => {
                    let item = self.item(items, position, ITEM_BYTES);
                    self.load(Width::Word, item, 8)
                }
                Form::Keys(order) => {
                    let item = self.item(items, position, ITEM_BYTES);
                    let key = self.load(Width::Word, item, 0);
                    let key = self.flip(order, key);
                    if let Some((map, owner)) = members.map {
                        // A helper lists only the keys.
                        let is_listed = self.int(members.most);
                        let entry = self.select(is_listed, 0, item);
                        self.note_entry(map, [owner, key], entry);
                    }
                    key
                }
                _ => self.read(Width::Word, items, position, I64),
            });
        };
        match form {
            Form::Rows => {
                let row = self.read(Width::U32, items, position, I64);
                self.require_row(table, row, absent);
                Subject::Row { table, row, seat: Some(row) }
            }
            Form::Ranks => {
                let rank = self.item(items, position, 8);
                let seat = self.load(Width::U32, rank, 0);
                self.require_seat(table, seat, absent);
                Subject::Row { table, row: self.row_at(table, seat, absent), seat: Some(seat) }
            }
            _ => {
                let (in_run, listed) = (self.add(first, position), self.int(items));
                let row = self.variable(in_run);
                self.seldom(listed, |code| {
                    let found = code.read(Width::U32, listed, position, I64);
                    code.assign(row, found);
                });
                let row = self.int(row);
                self.require_present(table, row, absent);
                Subject::Row { table, row, seat: None }
            }
        }
    }
}
