//! A reduction as an inner loop, with the interpreter's order of additions and its count of turns.

use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, StackSlotData, StackSlotKind, Value};
use cranelift_frontend::Variable;
use fief_lang::bytecode::{
    Address, Fold, Instruction, ListId, Number, Opcode, Operand, Purpose, Reduction, RowRead, Source,
};
use fief_stdlib::runs::FEWEST_IN_VECTORS;
use fief_stdlib::tile::TILE;
use fief_store::Width;

use super::Compiler;
use super::sources::Members;
use crate::exec::blocks::reduction_block_rows;
use crate::exec::budget::{LONGEST_QUICK_LOOP, SLOW_TURN};
use crate::exec::codegen::layout::{Binding, Buffer, Helper, Sink, slice, slot};
use crate::exec::codegen::obstacle_in;

/// How many members a search first has a helper list.
const FIRST_LISTED: i64 = 16;

/// A routine leaves a sum over more rows than this to its vector code.
const WORTH_VECTORS: usize = 256;

/// The most instructions of a body that is compiled twice.
const LONGEST_REPEATED: usize = 16;

/// What a reduction keeps while its members go by.
struct Tally {
    /// How many it has taken.
    count: Variable,
    value: Variable,
    score: Variable,
    /// For a sum of nums: the address of eight partial sums, and the sum of a piece that is too short for them.
    partial: Option<(Value, Variable)>,
    /// How many members decide a search, or how many a sort keeps.
    limit: Value,
}

impl Compiler<'_> {
    /// Gives up unless so many are left.
    pub(super) fn take_turns(&mut self, turns: Value) {
        let left = self.slot(slot::TURNS);
        let has_enough = self.not_above(turns, left);
        self.require(has_enough, self.give_up);
        let rest = self.sub(left, turns);
        self.set_slot(slot::TURNS, rest);
    }

    fn take_slow_turns(&mut self, count: Value) {
        let turns = self.mul(count, SLOW_TURN as i64);
        self.take_turns(turns);
        let before = self.slot(slot::SLOW_TURNS);
        let all = self.add(before, turns);
        self.set_slot(slot::SLOW_TURNS, all);
    }

    pub(super) fn reduce(&mut self, reduction: &Reduction, address: usize) {
        let instruction = &self.kernel.code[address];
        if !self.jumps {
            let no = self.truth(false);
            self.assign(self.found, no);
            return self.when_live(instruction, |code| match code.bare_loop(reduction, address) {
                Some(list) => code.open_in_place(reduction, address, list),
                None => code.inner_loop(reduction, address),
            });
        }

        let interpret = |code: &mut Self| {
            code.interpret(address);
            let found = code.read(Width::Word, code.slots, slot::RESULTS as i64 + 1, I8);
            code.assign(code.found, found);
        };
        if obstacle_in(&self.kernel.code[address + 1..reduction.end as usize], true).is_some() {
            return interpret(self);
        }
        // Its faults and turns count only if it comes to its end.
        let before = [slot::TURNS, slot::SLOW_TURNS].map(|slot| (slot, self.slot(slot)));
        self.attempt(
            |code, give_up| {
                code.sinks.push(Sink::Deferred(Address::new(address)));
                (code.jumps, code.give_up) = (false, give_up);
                code.inner_loop(reduction, address);
                (code.jumps, code.give_up) = (true, code.stop);
                code.sinks.pop();
                code.known.fill(None);
                let waiting = code.slot(slot::DEFERRED);
                code.seldom(waiting, |code| {
                    code.call_seldom(Helper::Reduced(Address::new(address), code.sink()), &[])
                });
            },
            |code| {
                before.into_iter().for_each(|(slot, turns)| code.set_slot(slot, turns));
                interpret(code);
            },
        );
    }

    /// Its list, if it collects all of a source for a tile's `for`. The world stands still, so that needs no copy.
    fn bare_loop(&self, reduction: &Reduction, address: usize) -> Option<ListId> {
        let Fold::Collect(list, ref keys, Purpose::Loop) = reduction.fold else { return None };
        let [lanes, subject, yielding] = &self.kernel.code[address + 1..reduction.end as usize] else {
            return None;
        };
        let is_bare = subject.opcode == Opcode::Row(RowRead::Subject)
            && *yielding.args == [Operand::Register(subject.result?)]
            && Some(yielding.live) == lanes.result;
        let takes_all = keys.is_empty() && !reduction.is_search(&self.kernel.code[address].args);
        (is_bare && takes_all && !self.kernel.is_routine && self.has_no_gaps(reduction.source))
            .then_some(list)
    }

    fn open_in_place(&mut self, reduction: &Reduction, address: usize, list: ListId) {
        let members = self.open_source(reduction.source, address, -1);
        self.admit(reduction, address, &members, false);
        let (count, turns) = (self.int(members.count), self.int(members.turns));
        let is_slow = self.below(LONGEST_QUICK_LOOP as i64, turns);
        self.seldom(is_slow, |code| code.take_slow_turns(count));
        // The interpreter would collect them, and has only so much room.
        self.plan.widest_record = self.plan.widest_record.max(1);
        self.in_place.insert(list, members);
        self.set(&self.kernel.code[address], count);
    }

    fn inner_loop(&mut self, reduction: &Reduction, address: usize) {
        let (instruction, end) = (&self.kernel.code[address], reduction.end as usize);
        let is_search = reduction.is_search(&instruction.args);
        let members = self.open_source(reduction.source, address, if is_search { FIRST_LISTED } else { -1 });
        self.admit(reduction, address, &members, is_search);
        let (outer, pieces) = (self.subject, self.pieces.clone());
        self.look_up_ahead(address + 1..end, members.map.map(|(map, _)| (map, instruction.args[0])));
        self.forget_flags_set_in(address + 1..end);
        let (known, tally) = (self.known.clone(), self.open_tally(reduction, instruction));
        let (position, piece_end, visited, done) =
            (self.variable(0), self.variable(0), self.variable(0), self.block());
        if is_search {
            self.require(tally.limit, done);
        }

        let each_piece = self.start_loop();
        let after_piece = self.block();
        let each_member = |code: &mut Self, is_short: Result<Value, bool>, end_of_piece: Block| {
            let (next, has_any) = (code.block(), code.below(position, piece_end));
            code.require(has_any, end_of_piece);
            let head = code.start_loop();
            let index = code.int(position);
            code.subject = code.member(&members, index, next);
            if is_search {
                code.increase(visited, 1);
            }
            code.range(address + 1, end - 1);
            let taken = code.live(&code.kernel.code[end - 1]).unwrap_or_else(|known| code.truth(known));
            code.require(taken, next);
            code.take(reduction, address, &tally, index, is_short);
            if is_search {
                let is_decided = code.equal(tally.count, tally.limit);
                code.leave_if(is_decided, done);
            }
            code.jump(next);
            code.resume(next);
            code.increase(position, 1);
            let has_more = code.below(position, piece_end);
            code.repeat_while(has_more, head, end_of_piece);
            code.known.clone_from(&known);
            code.forget_words_set_in(address + 1..end);
        };
        match self.open_piece(&tally, &members, position, piece_end) {
            None => each_member(self, Err(true), after_piece),
            Some(is_short) => {
                // A small body is written out for each kind of piece, so that neither has to ask which it is.
                let (long, after_long, is_small) =
                    (self.block(), self.block(), end - address <= LONGEST_REPEATED);
                if is_small && !reduction.nested {
                    self.require(is_short, long);
                    each_member(self, Err(true), after_piece);
                } else {
                    self.jump(long);
                }
                self.resume(long);
                let is_short = if is_small && !reduction.nested { Err(false) } else { Ok(is_short) };
                self.unless(is_short, |code| code.clear_partial_sums(&tally));
                each_member(self, is_short, after_long);
                self.resume(after_long);
                self.unless(is_short, |code| code.join_partial_sums(&tally));
                self.jump(after_piece);
            }
        }
        self.resume(after_piece);
        let goes_on = self.close_piece(&tally, &members, position, is_search);
        self.require(goes_on, done);
        if is_search {
            let most = self.shl(members.most, 3);
            self.assign(members.most, most);
            self.list_members(&members, address, true);
        }
        self.end_loop(each_piece);
        self.resume(done);
        (self.subject, self.pieces, self.known) = (outer, pieces, known);

        if is_search && !matches!(reduction.source, Source::List(_)) {
            let visited = self.int(visited);
            self.take_turns(visited);
        }
        let result = self.close_tally(reduction, address, &tally, &members, is_search);
        let found = self.differs(tally.count, 0);
        self.assign(self.found, found);
        self.set(instruction, result);
    }

    /// Takes the turns for all the members, unless it may stop early.
    fn admit(&mut self, reduction: &Reduction, address: usize, members: &Members, is_search: bool) {
        if self.kernel.is_routine
            && members.table.is_some()
            && !matches!(reduction.fold, Fold::First | Fold::Collect(..))
        {
            // The interpreter shares so many among the threads, and adds block by block.
            let most = if self.in_vectors.contains(&address) {
                WORTH_VECTORS
            } else {
                reduction_block_rows(reduction)
            };
            let is_short = self.not_above(members.count, most as i64);
            self.require(is_short, self.give_up);
        }
        if !is_search {
            let turns = self.int(members.turns);
            self.take_turns(turns);
        } else if reduction.source == Source::Range {
            // One more than is left is enough to give up at.
            let left = self.slot(slot::TURNS);
            let (is_short, enough) = (self.not_above(members.count, left), self.add(left, 1));
            let count = self.select(is_short, members.count, enough);
            self.assign(members.count, count);
        }
    }

    fn open_tally(&mut self, reduction: &Reduction, instruction: &Instruction) -> Tally {
        let is_num = matches!(
            reduction.fold,
            Fold::Sum(Number::Num) | Fold::Avg(Number::Num) | Fold::Min(Number::Num) | Fold::Max(Number::Num)
        );
        let zero = self.constant(0, if is_num { F64 } else { I64 });
        let partial = matches!(reduction.fold, Fold::Sum(Number::Num) | Fold::Avg(Number::Num)).then(|| {
            let sums =
                self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 64, 3));
            (self.builder.ins().stack_addr(I64, sums, 0), self.variable(zero))
        });
        let limit = match (&reduction.fold, instruction.args.last()) {
            (Fold::Collect(..), Some(&limit)) => {
                let limit = self.operand(limit, I64);
                self.most(limit, 0)
            }
            _ => self.int(1),
        };
        Tally {
            count: self.variable(0),
            value: self.variable(zero),
            score: self.variable(i64::MIN),
            partial,

            limit,
        }
    }

    /// Nums are summed a tile of members at a time, and for them this gives whether the piece is too short for partial
    /// sums. Any other fold takes all members as one piece.
    fn open_piece(
        &mut self,
        tally: &Tally,
        members: &Members,
        position: Variable,
        piece_end: Variable,
    ) -> Option<Value> {
        let Some((_, short_sum)) = tally.partial else {
            self.assign(piece_end, members.count);
            return None;
        };
        let (left, zero) = (self.sub(members.count, position), self.num(0.0));
        let length = self.least(left, TILE as i64);
        let end = self.add(position, length);
        self.assign(piece_end, end);
        self.assign(short_sum, zero);
        Some(self.below(left, FEWEST_IN_VECTORS as i64))
    }

    fn unless(&mut self, flag: Result<Value, bool>, then: impl FnOnce(&mut Self)) {
        match flag.map(|flag| self.not(flag)) {
            Ok(is_unset) => self.when(is_unset, then),
            Err(false) => then(self),
            Err(true) => {}
        }
    }

    fn clear_partial_sums(&mut self, tally: &Tally) {
        let (Some((sums, _)), zero) = (tally.partial, self.num(0.0)) else { return };
        (0..8).for_each(|lane| self.write(Width::Word, sums, lane, zero));
    }

    fn join_partial_sums(&mut self, tally: &Tally) {
        let Some((sums, short_sum)) = tally.partial else { return };
        let mut sums: Vec<Value> = (0..8).map(|lane| self.read(Width::Word, sums, lane, F64)).collect();
        while let (low @ [_, ..], high) = sums.split_at(sums.len() / 2) {
            sums = low.iter().zip(high).map(|(&low, &high)| self.fadd(low, high)).collect();
        }
        self.assign(short_sum, sums[0]);
    }

    /// Gives whether there may be more members.
    fn close_piece(
        &mut self,
        tally: &Tally,
        members: &Members,
        position: Variable,
        is_search: bool,
    ) -> Value {
        let Some((_, short_sum)) = tally.partial else {
            // A list that is as long as was asked for may go on.
            let (is_listed, is_full) =
                (self.differs(members.most, 0), self.equal(members.count, members.most));
            return if is_search { self.and(is_listed, is_full) } else { self.truth(false) };
        };
        let sum = self.fadd(tally.value, short_sum);
        self.assign(tally.value, sum);
        self.below(position, members.count)
    }

    /// Folds what the body has yielded for the member at this position.
    fn take(
        &mut self,
        reduction: &Reduction,
        address: usize,
        tally: &Tally,
        position: Value,
        is_short: Result<Value, bool>,
    ) {
        let args = &self.kernel.code[reduction.end as usize - 1].args;
        let yielded =
            |code: &mut Self, ty| code.operand(args.first().copied().unwrap_or(Operand::Constant(0)), ty);
        let is_first = self.equal(tally.count, 0);
        match reduction.fold {
            Fold::Count => {}
            Fold::Sum(_) | Fold::Avg(_) if let Some((sums, short_sum)) = tally.partial => {
                let num = yielded(self, F64);
                if is_short != Err(false) {
                    let sum = self.fadd(short_sum, num);
                    self.assign(short_sum, sum);
                }
                self.unless(is_short, |code| {
                    let lane = code.and(position, 7);
                    let before = code.read(Width::Word, sums, lane, F64);
                    let sum = code.fadd(before, num);
                    code.write(Width::Word, sums, lane, sum);
                });
            }
            Fold::Sum(_) | Fold::Avg(_) => {
                let (int, before) = (yielded(self, I64), self.int(tally.value));
                let (sum, overflows) = self.builder.ins().sadd_overflow(before, int);
                self.leave_if(overflows, self.give_up);
                self.assign(tally.value, sum);
            }
            Fold::Min(number) | Fold::Max(number) => {
                let (new, kept) =
                    (yielded(self, if number == Number::Num { F64 } else { I64 }), self.int(tally.value));
                let better = match reduction.fold {
                    Fold::Min(Number::Int) => self.least(kept, new),
                    Fold::Max(Number::Int) => self.most(kept, new),
                    Fold::Min(_) => self.lesser(kept, new),
                    _ => self.greater(kept, new),
                };
                let value = self.select(is_first, new, better);
                self.assign(tally.value, value);
            }
            Fold::First => {
                let value = yielded(self, I64);
                self.assign(tally.value, value);
            }
            Fold::Best => {
                let (new, score) = (yielded(self, I64), self.operand(args[1], I64));
                let is_higher = self.less(tally.score, score);
                let (kept, highest) =
                    (self.select(is_first, new, tally.value), self.most(tally.score, score));
                let value = self.select(is_higher, new, kept);
                self.assign(tally.value, value);
                self.assign(tally.score, highest);
            }
            Fold::Collect(list, ref keys, _) => {
                let buffer =
                    if keys.is_empty() { Buffer::List(list) } else { Buffer::Records(Address::new(address)) };
                let (words, first) = (self.words_of(args), self.mul(tally.count, args.len() as i64));
                self.plan.widest_record = self.plan.widest_record.max(words.len());
                self.append(buffer, first, &words);
            }
        }
        self.increase(tally.count, 1);
    }

    /// Makes a buffer at least so long, and gives its start.
    pub(super) fn make_room(&mut self, buffer: Buffer, words: Value) -> Value {
        let len = self.field(Binding::Buffer(buffer), slice::LEN);
        let is_full = self.below(len, words);
        self.seldom(is_full, |code| {
            let helper = Helper::Grow(code.plan.buffer(buffer));
            code.call_seldom(helper, &[words]);
            code.give_up_if_stopped();
        });
        self.field(Binding::Buffer(buffer), slice::START)
    }

    /// Writes words from a position on.
    pub(super) fn append(&mut self, buffer: Buffer, first: Value, words: &[Value]) {
        let end = self.add(first, words.len() as i64);
        let start = self.make_room(buffer, end);
        let start = self.item(start, first, 8);
        (0..).zip(words).for_each(|(position, &word)| self.write(Width::Word, start, position, word));
    }

    fn close_tally(
        &mut self,
        reduction: &Reduction,
        address: usize,
        tally: &Tally,
        members: &Members,
        is_search: bool,
    ) -> Value {
        let (count, value) = (self.int(tally.count), self.int(tally.value));
        match reduction.fold {
            Fold::Count => count,
            Fold::Avg(number) => self.or_zero(F64, |code, empty: Block| {
                code.require(count, empty);
                let sum =
                    if number == Number::Num { value } else { code.builder.ins().fcvt_from_sint(F64, value) };
                let count = code.builder.ins().fcvt_from_sint(F64, count);
                code.fdiv(sum, count)
            }),
            Fold::Collect(list, ref keys, _) => {
                let (long, quick) =
                    (if is_search { count } else { self.int(members.turns) }, LONGEST_QUICK_LOOP as i64);
                let is_slow = self.below(quick, long);
                self.seldom(is_slow, |code| {
                    let slow = if is_search {
                        code.sub(count, quick)
                    } else {
                        code.mul(count, 1 + keys.len() as i64)
                    };
                    code.take_slow_turns(slow);
                });
                let (reduce, list) = (Address::new(address), self.plan.buffer(Buffer::List(list)));
                if keys.is_empty() {
                    return count;
                }
                let records = self.plan.buffer(Buffer::Records(reduce));
                self.call(Helper::Sort { reduce, records, list }, &[count, tally.limit]);
                self.slot(slot::RESULTS)
            }
            _ => value,
        }
    }
}
