//! Runs some of a tile's lanes in scalar code. If that gives up, all that it has done is undone.

use fief_lang::bytecode::{Effect, SentId, SentKind};
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Cell, Cells, Entity, Row, Word, with_slice};

use super::bind::{address, address_mut, bind_world};
use super::cache::Scalar;
use super::helpers::Helpers;
use super::words_of;
use crate::exec::LINE_BYTES;
use crate::exec::codegen::layout::{Binding, Plan, loop_amounts, slot};
use crate::exec::codegen::scalar::FINISHED;
use crate::exec::machine::reduce::MOST_COLLECTED;
use crate::exec::machine::{Letter, Machine, Scratch, Subjects};

macro_rules! counting {
    ($ty:ty) => {{
        let (mut all, mut next) = ([0; TILE], 0);
        while next < TILE {
            all[next] = next as $ty;
            next += 1;
        }
        all
    }};
}

static ALL_LANES: [u16; TILE] = counting!(u16);
static OFFSETS: [u32; TILE] = counting!(u32);

impl Scratch {
    /// How many turns generated code may take before it must ask the interpreter. `used` are the entity's.
    #[inline]
    pub(super) fn turn_budget(&self, plan: &Plan, for_entity: u64) -> u64 {
        let before_full =
            MOST_COLLECTED.checked_div(plan.widest_record).map_or(u64::MAX, |records| records as u64 - 1);
        self.allowed.turns.left().min(for_entity).min(before_full).min(i64::MAX as u64)
    }
}

impl Machine<'_> {
    /// Gives the lanes that pass, or `None` if it gives up. With `has_amounts`, the other lanes' are to be kept.
    pub(super) fn run_scalar(
        &mut self,
        Scalar { function, plan }: &Scalar,
        lanes: Mask,
        has_amounts: bool,
    ) -> Option<Mask> {
        let mut lines = std::mem::take(&mut self.scratch.native.scalar_slots);
        let slots = words_of(&mut lines, plan.slot_count);
        let is_bound = *self.bound.scalar.get_or_insert_with(|| {
            bind_world(plan, self.kernel, slots, self.access.view(), self.first_hoisted)
        });
        let passes = is_bound.then(|| {
            self.bind_lanes(plan, lanes, slots);
            self.open_sites(plan, has_amounts, slots);
            self.save_own_cells(plan, &lanes);
            let (scratch, view) = (&mut *self.scratch, self.access.view());
            let turns = scratch.turn_budget(plan, view.context.turns_for_entity());
            let messages = scratch.allowed.messages.left().saturating_sub(scratch.outbox.count());
            (slots[slot::TURNS], slots[slot::MESSAGES]) = (turns, messages);
            [slot::SLOW_TURNS, slot::DEFERRED, slot::LETTERS].into_iter().for_each(|slot| slots[slot] = 0);
            let mut helpers =
                Helpers { plan, kernel: self.kernel, scratch, view, first_hoisted: self.first_hoisted };
            let status = function
                .call_scalar(slots, &mut |slots, position| helpers.serve(plan.helpers[position], slots));
            for (&binding, &first) in &plan.bindings {
                if let Binding::LoopAmounts(sent) = binding {
                    self.scratch.site(sent).touched_len = slots[first + loop_amounts::TOUCHED_LEN] as usize;
                }
            }
            if status != FINISHED || !self.post_letters(slots[slot::LETTERS] as usize) {
                self.undo(plan, &lanes);
                return None;
            }
            self.scratch.allowed.turns.spend(turns - slots[slot::TURNS]);
            Some(self.take_marks(plan))
        });
        self.scratch.native.scalar_slots = lines;
        passes.flatten()
    }

    fn bind_lanes(&mut self, plan: &Plan, lanes: Mask, slots: &mut [Word]) {
        let frame = &*self.scratch.frame;
        let (len, is_all) = (frame.len, lanes == Mask::first(frame.len));
        assert!(lanes.without(Mask::first(len)).is_empty());
        let (subjects, rows) = match frame.subjects {
            Subjects::Run(_, first) => (address(&OFFSETS), first..first + len as u32),
            Subjects::Picked(_) => {
                let (low, high) = frame.picked[..len]
                    .iter()
                    .fold((u32::MAX, 0), |(low, high), row| (low.min(row.0), high.max(row.0)));
                (address(&frame.picked), low..high + 1)
            }
            Subjects::Members => (address(&frame.members[..len]), 0..0),
        };
        slots[slot::SUBJECTS] = subjects;
        slots[slot::FIRST_ROW] = if let Subjects::Run(..) = frame.subjects { rows.start.into() } else { 0 };
        self.assert_holds(plan, rows);
        let native = &mut self.scratch.native;
        native.lanes.clear();
        native.lanes.extend(lanes.lanes().take_while(|_| !is_all).map(|lane| lane as u16));
        let lanes = if is_all { &ALL_LANES[..len] } else { &native.lanes };
        (slots[slot::LANES], slots[slot::LANE_COUNT]) = (address(lanes), lanes.len() as Word);
        native.marks.clear();
        native.marks.resize(len.div_ceil(8), 0);
        slots[slot::MARKS] = address_mut(&mut native.marks);
    }

    fn open_sites(&mut self, plan: &Plan, has_amounts: bool, slots: &mut [Word]) {
        let len = self.scratch.frame.len;
        for (&binding, &first) in &plan.bindings {
            match binding {
                Binding::Amounts(sent) => {
                    let site = self.scratch.site(sent);
                    if !(has_amounts && site.is_used) {
                        site.open();
                        site.amounts[..len].fill(0);
                    }
                }
                Binding::LoopAmounts(sent) if let SentKind::Amount(addition) = &self.kernel[sent].kind => {
                    let site = self.scratch.site(sent);
                    let seats = site.open_for_loop(addition, self.access.view());
                    slots[first..][..loop_amounts::SLOTS].copy_from_slice(&[
                        address_mut(&mut site.tile_sums[..seats]),
                        seats as Word,
                        0,
                    ]);
                }
                _ => {}
            }
        }
        self.scratch.bind_buffers(plan, slots);
    }

    fn save_own_cells(&mut self, plan: &Plan, lanes: &Mask) {
        let (Scratch { frame, native, .. }, Some(lease)) = (&mut *self.scratch, &self.access.lease) else {
            return;
        };
        native.saved.clear();
        for cells in plan.stored.iter().filter(|_| plan.may_give_up).filter_map(|&column| lease.cells(column))
        {
            let index = |lane| (frame.row(lane).0 - lease.rows().start) as usize;
            with_slice!(Cells, cells, cells => match frame.subjects {
                Subjects::Run(..) if *lanes == Mask::first(frame.len) => native.saved.extend(cells[index(0)..][..frame.len].iter().map(|cell| cell.word())),
                _ => native.saved.extend(lanes.lanes().map(|lane| cells[index(lane)].word())),
            });
        }
    }

    #[cold]
    fn undo(&mut self, plan: &Plan, lanes: &Mask) {
        let Scratch { frame, native, texts, sites, .. } = &mut *self.scratch;
        if let Some(lease) = &mut self.access.lease {
            let (first, mut saved) = (lease.rows().start, native.saved.iter());
            for &column in &plan.stored {
                let mut cells = lease.cells_mut(column).expect("a sweep claims what it stores");
                lanes
                    .lanes()
                    .zip(&mut saved)
                    .for_each(|(lane, &word)| cells.set((frame.row(lane).0 - first) as usize, word));
            }
        }
        for site in sites {
            site.drain_touched(|_, _| {});
            lanes.lanes().filter(|_| site.is_used).for_each(|lane| site.amounts[lane] = 0);
        }
        native.waiting.clear();
        texts.clear();
    }

    /// `false`, and none is posted, if the log has no room for them all.
    fn post_letters(&mut self, words: usize) -> bool {
        let (Scratch { native, outbox, texts, allowed, .. }, store, kernel) =
            (&mut *self.scratch, self.access.store, self.kernel);
        let (words, first_word, mut next) = (&native.letters[..words], outbox.args.len(), 0);
        let mut last = (SentId(u32::MAX), 0);
        // Each comes with the position of its arguments.
        let letters = std::iter::from_fn(move || {
            let (head, args) = (*words.get(next)?, next + 1);
            let sent = SentId((head >> 32) as u32);
            // Behind a branch, so that finding the next letter need not wait for this one to be read.
            if sent != last.0 {
                last = (sent, kernel[sent].args);
            }
            next = args + last.1;
            Some((sent, head as u32, args))
        });
        let effect = |sent| match &kernel[sent].kind {
            SentKind::Message(effect) | SentKind::Request(effect) => effect,
            SentKind::Amount(_) => unreachable!("an amount is no letter"),
        };
        if kernel.sent.iter().any(|sent| matches!(sent.kind, SentKind::Request(Effect::Log))) {
            let lines = letters.clone().filter(|&(sent, ..)| *effect(sent) == Effect::Log);
            let bytes =
                lines.map(|(.., args)| (texts.get(store, words[args]).len() + LINE_BYTES) as u64).sum();
            if bytes > allowed.log_bytes.left() {
                return false;
            }
            allowed.log_bytes.spend(bytes);
        }
        // One copy of all, heads included, is quicker than one for each letter.
        outbox.args.extend_from_slice(words);
        for (sent, _, args) in letters.clone().take_while(|_| !texts.is_empty()) {
            if let Some(text) = effect(sent).built_text_arg(store.schema()).map(|position| args + position) {
                outbox.args[first_word + text] = outbox.texts.adopt(words[text], texts);
            }
        }
        outbox.letters.extend(letters.map(|(sent, lane, args)| Letter {
            sender: Entity(lane.into()),
            sent,
            first_arg: (first_word + args) as u32,
        }));
        true
    }

    /// Marks the rows that have stored. A head stores nothing, and its marks are the lanes that pass.
    fn take_marks(&mut self, plan: &Plan) -> Mask {
        let (frame, mut marks) = (&*self.scratch.frame, Mask::NONE);
        // The product gathers the lowest bit of each byte in its highest byte.
        let bytes = self
            .scratch
            .native
            .marks
            .iter()
            .map(|eight| (eight.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8);
        bytemuck::bytes_of_mut(&mut marks).iter_mut().zip(bytes).for_each(|(byte, bits)| *byte = bits);
        match (&mut self.access.lease, frame.subjects) {
            (Some(lease), Subjects::Run(_, first)) => {
                lease.mark(&plan.stored, Row(first), &marks.0[..frame.len.div_ceil(64)])
            }
            (Some(lease), _) => plan
                .stored
                .iter()
                .for_each(|&column| marks.lanes().for_each(|lane| lease.mark_row(column, frame.row(lane)))),
            (None, _) => {}
        }
        marks
    }
}
