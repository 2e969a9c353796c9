//! The helpers that tiles and routines share.

use fief_lang::bytecode::{Address, Fold, Kernel, Opcode};
use fief_stdlib::{FaultKind, MOST_OPERANDS};
use fief_store::{Row, Word};

use super::bind::address;
use crate::exec::View;
use crate::exec::codegen::layout::{BufferId, Form, Helper, Plan, Sink, slot};
use crate::exec::machine::frame::merged;
use crate::exec::machine::query::answer;
use crate::exec::machine::reduce::{Found, members_of};
use crate::exec::machine::{FaultRecord, Scratch};

/// Near the limit on built texts, which of them are cut depends on the order in which the interpreter builds them.
const MOST_TEXT_BYTES: usize = 1 << 27;

pub struct Helpers<'a> {
    pub plan: &'a Plan,
    pub kernel: &'a Kernel,
    pub scratch: &'a mut Scratch,
    pub view: View<'a>,
    pub first_hoisted: usize,
}

impl Scratch {
    pub(super) fn raise_to(&mut self, sink: Sink, fault: FaultRecord, slots: &mut [Word]) {
        let waiting = &mut self.native.waiting;
        match sink {
            Sink::Frame => self.frame.raise(fault),
            Sink::Deferred(address) => {
                let is_same = |other: &FaultRecord| (other.span, other.kind) == (fault.span, fault.kind);
                match waiting.iter_mut().find(|other| other.0 == address && is_same(&other.1)) {
                    Some((_, known)) => known.count += fault.count,
                    None => waiting.push((address, fault)),
                }
            }
            Sink::Nowhere => {}
        }
        slots[slot::DEFERRED] = waiting.len() as Word;
    }

    /// Takes the faults that wait for some instructions.
    pub(super) fn take_waiting(
        &mut self,
        addresses: std::ops::Range<usize>,
        slots: &mut [Word],
    ) -> Vec<FaultRecord> {
        let waiting = self.native.waiting.extract_if(.., |waiting| addresses.contains(&waiting.0.index()));
        let faults = waiting.map(|waiting| waiting.1).collect();
        slots[slot::DEFERRED] = self.native.waiting.len() as Word;
        faults
    }
}

impl Helpers<'_> {
    #[inline]
    pub fn serve(&mut self, helper: Helper, slots: &mut [Word]) {
        let (first, second) = (slots[slot::ARGS], slots[slot::ARGS + 1]);
        match helper {
            Helper::Lane(address, sink) => self.work_out(address, sink, slots),
            Helper::OfRow(table, query) => {
                let entity = self.view.store.seats(table).entity_at(Row(first as u32)).0;
                slots[slot::RESULTS] = query
                    .map_or(entity, |query| answer(query, [entity, 0], self.view, &self.scratch.texts, 0).0);
            }
            Helper::Members(address, form, buffer) => self.list_members(address, form, buffer, slots),
            Helper::Grow(buffer) => _ = self.scratch.bind_buffer(self.plan, buffer, first as usize, slots),
            Helper::Sort { reduce, records, list } => {
                self.scratch.bind_buffer(self.plan, list, first.min(second) as usize, slots);
                slots[slot::RESULTS] = self.sort(reduce, records, first as usize, second as usize) as Word;
            }
            Helper::Deferred(address) => {
                let faults = merged(self.scratch.take_waiting(address.index()..address.index() + 1, slots));
                let faults: Vec<_> =
                    faults.iter().map(|fault| (fault.span, fault.kind, fault.count)).collect();
                slots[slot::RESULTS] =
                    if faults.is_empty() { 0 } else { self.view.context.deferred.id(faults) };
            }
            Helper::Reduced(address, sink) => {
                for fault in self.scratch.take_waiting(address.index()..address.index() + 1, slots) {
                    self.scratch.raise_to(sink, fault, slots);
                }
            }
            Helper::Effect(_) | Helper::Interpret(..) => unreachable!("only a routine has these"),
        }
    }

    #[inline]
    fn work_out(&mut self, address: Address, sink: Sink, slots: &mut [Word]) {
        let (instruction, lane) = (&self.kernel.code[address.index()], slots[slot::LANE] as usize);
        let args: [Word; MOST_OPERANDS] = std::array::from_fn(|position| slots[slot::ARGS + position]);
        let (word, fault) = match instruction.opcode {
            Opcode::Apply(op) => op.apply(args),
            Opcode::Query(query) => {
                answer(query, [args[0], args[1]], self.view, &self.scratch.texts, self.first_hoisted)
            }
            Opcode::Format(ref pieces) => {
                let outcome =
                    self.scratch.texts.format(pieces, slots[slot::ARGS..].iter().copied(), self.view);
                slots[slot::STOP] = (self.scratch.texts.bytes() > MOST_TEXT_BYTES).into();
                outcome
            }
            Opcode::Fault(kind) => (0, Some(kind)),
            Opcode::Store(_) => (0, Some(FaultKind::StoredNotFinite)),
            Opcode::Raise { .. } => {
                for (span, kind, count) in self.view.context.deferred.get(args[0]) {
                    // Only the interpreter can end a lane.
                    slots[slot::STOP] |= Word::from(kind == FaultKind::NoAnswer);
                    self.scratch.raise_to(sink, FaultRecord { lane, span, kind, count }, slots);
                }
                (0, None)
            }
            _ => unreachable!("it has no helper"),
        };
        slots[slot::RESULTS] = word;
        if let Some(kind) = fault {
            self.scratch.raise_to(sink, FaultRecord::once(lane, instruction.span, kind), slots);
        }
    }

    fn list_members(&mut self, reduce: Address, form: Form, buffer: BufferId, slots: &mut [Word]) {
        let Opcode::Reduce(reduction) = &self.kernel.code[reduce.index()].opcode else {
            unreachable!("only a reduction has members")
        };
        let (store, subject, most) = (self.view.store, slots[slot::ARGS], slots[slot::ARGS + 1] as usize);
        let (mut rows, mut values) =
            (std::mem::take(&mut self.scratch.native.rows), std::mem::take(&mut self.scratch.native.values));
        let (found, turns) = members_of(store, reduction.source, [subject, 0], most, &mut rows, &mut values);
        let count = rows.len() + values.len();
        let words = self.scratch.bind_buffer(self.plan, buffer, 2 * count, slots);
        match (&found, form) {
            (&Found::Rows(table), Form::Ranks) => words
                .iter_mut()
                .zip(&rows)
                .for_each(|(word, &row)| *word = store.seats(table).entity_at(row).seat().0.into()),
            (Found::Rows(_), _) => bytemuck::cast_slice_mut::<_, u32>(words)
                .iter_mut()
                .zip(&rows)
                .for_each(|(out, row)| *out = row.0),
            (_, Form::Entities) => bytemuck::cast_slice_mut::<_, u32>(words)
                .iter_mut()
                .zip(&values)
                .for_each(|(out, &far)| *out = far as u32),
            (_, Form::Seats) => words.iter_mut().zip(&values).for_each(|(word, far)| *word = far - 1),
            (_, Form::Values) => {
                words.as_chunks_mut().0.iter_mut().zip(&values).for_each(|(item, &value)| *item = [0, value])
            }
            (_, Form::Keys(order)) => words
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&values)
                .for_each(|(item, &key)| *item = [order.flip(key), 0]),
            _ => words[..count].copy_from_slice(&values),
        }
        let results = match found {
            Found::Run(_, run) if form == Form::RunOrRows => [run.len() as Word, 0, run.start.into(), turns],
            _ => [count as Word, address(words), 0, turns],
        };
        slots[slot::RESULTS..slot::ARGS].copy_from_slice(&results);
        (self.scratch.native.rows, self.scratch.native.values) = (rows, values);
    }

    fn sort(&mut self, reduce: Address, BufferId(records): BufferId, count: usize, limit: usize) -> usize {
        let Opcode::Reduce(reduction) = &self.kernel.code[reduce.index()].opcode else {
            unreachable!("only a reduction sorts")
        };
        let Fold::Collect(list, ref keys, _) = reduction.fold else { unreachable!("only a list is sorted") };
        let (Scratch { native, lists, texts, .. }, store) = (&mut *self.scratch, self.view.store);
        let sorted =
            native.sorter.sort(&native.buffers[records][..count * (1 + keys.len())], keys, limit, |text| {
                texts.get(store, text)
            });
        lists[list.index()].iter_mut().zip(sorted).for_each(|(item, member)| *item = member);
        count.min(limit)
    }
}
