//! Runs a routine's scalar code.

use std::sync::Arc;

use fief_lang::bytecode::{Address, Effect, Kernel, Opcode, Target};
use fief_store::{Entity, Store, Word};

use super::bind::{address, address_mut, bind, bind_world};
use super::cache::{HOT, Scalar};
use super::helpers::Helpers;
use super::words_of;
use crate::exec::codegen::layout::{Binding, Helper, Plan, Sink, slot};
use crate::exec::codegen::scalar::FINISHED;
use crate::exec::machine::{Ending, Routine};
use crate::exec::{Context, Effects, Origin};

/// What one run costs the interpreter, in rows of a tile.
const RUN_WORK: u64 = 12;
/// One run of so few steps is interpreted in less time than it takes to bind its code.
const FEWEST_STEPS: usize = 16;

impl Context {
    /// Compiles a routine that is about to run often enough.
    pub fn expect_runs(&mut self, store: &Store, routine: &Kernel, runs: usize) {
        if RUN_WORK * runs as u64 >= HOT {
            self.compile(store, [routine].into_iter(), HOT);
        }
    }
}

impl<E: Effects> Routine<'_, E> {
    #[inline(always)]
    fn is_brief(&self, runs: usize) -> bool {
        runs < 2 && self.kernel.singles.len() < FEWEST_STEPS && !self.kernel.loops
    }

    /// `None` if it has no code, or if the writes must be seen or kept to be undone.
    #[inline]
    pub(in crate::exec::machine) fn run_compiled(&mut self, owners: &mut &[Entity]) -> Option<Ending> {
        self.kernel.id?;
        if self.is_brief(owners.len()) && !self.world.engine().context.code.is_eager {
            return None;
        }
        // A hoisted value writes nothing.
        let (sees_every_write, engine) = (self.world.sees_every_write(), self.world.engine());
        if engine.context.code.is_eager {
            engine.context.compile(engine.store, [self.kernel].into_iter(), 0);
        }
        let shared = &engine.context.code.shared;
        shared.entry(self.kernel)?.scalar().filter(|scalar| {
            !(scalar.plan.has_effects && (sees_every_write || engine.store.has_savepoint()))
        })?;
        let shared = self
            .scratch
            .native
            .code
            .take()
            .filter(|held| Arc::ptr_eq(held, shared))
            .unwrap_or_else(|| Arc::clone(shared));
        let mut lines = std::mem::take(&mut self.scratch.native.scalar_slots);
        let scalar = shared.entry(self.kernel).and_then(|entry| entry.scalar());
        let ending = scalar
            .map(|scalar| self.run_scalar(scalar, words_of(&mut lines, scalar.plan.slot_count), owners));
        (self.scratch.native.scalar_slots, self.scratch.native.code) = (lines, Some(shared));
        ending
    }

    #[inline]
    pub(in crate::exec::machine) fn note_work(&mut self, runs: u64, turns: u64) {
        if self.is_brief(runs as usize) {
            return;
        }
        let shared = &self.world.engine().context.code.shared;
        shared
            .entry(self.kernel)
            .into_iter()
            .for_each(|entry| shared.note_work(entry, (RUN_WORK * runs).saturating_add(turns)));
    }

    #[inline]
    fn run_scalar(
        &mut self,
        Scalar { function, plan }: &Scalar,
        slots: &mut [Word],
        owners: &mut &[Entity],
    ) -> Ending {
        let engine = self.world.engine();
        let for_entity = engine.context.turns_for_entity();
        plan.updated.iter().for_each(|&variable| engine.store.note_written(variable));
        bind_world(plan, self.kernel, slots, engine.view(), self.first_hoisted);
        self.scratch.bind_buffers(plan, slots);
        assert!(plan.values <= self.values.len());
        (slots[slot::VALUES], slots[slot::LANE], slots[slot::DEFERRED]) = (address_mut(self.values), 0, 0);
        (slots[slot::BEGUN], slots[slot::OWNER]) = (0, 0);
        self.scratch.native.waiting.clear();
        let mut look_ahead = 1;
        loop {
            self.start_run();
            let (count, departures, mut has_begun) = (owners.len(), self.departures(), false);
            (slots[slot::SUBJECTS], slots[slot::LANE_COUNT]) =
                (address(owners), self.present_owners(owners, look_ahead) as Word);
            let (mut ending, mut granted) = (Ending::Finished, self.grant_turns(plan, for_entity, slots));
            let status = function.call_scalar(slots, &mut |slots, position| {
                let is_quiet = match plan.helpers[position] {
                    Helper::Effect(address) => {
                        self.catch_up(plan, owners, &mut has_begun, slots);
                        self.perform(plan, address, slots);
                        !self.world.has_queued_events() && self.departures() == departures
                    }
                    Helper::Interpret(address, sink) => {
                        self.catch_up(plan, owners, &mut has_begun, slots);
                        self.charge_turns(granted, slots);
                        ending = self.interpret(plan, address, sink, slots);
                        granted = self.grant_turns(plan, for_entity, slots);
                        slots[slot::STOP] = (ending != Ending::Finished).into();
                        false
                    }
                    helper => {
                        let (engine, first_hoisted) = (self.world.engine(), self.first_hoisted);
                        Helpers {
                            plan,
                            kernel: self.kernel,
                            scratch: self.scratch,
                            view: engine.view(),
                            first_hoisted,
                        }
                        .serve(helper, slots);
                        true
                    }
                };
                if !is_quiet || !self.scratch.frame.faults.is_empty() {
                    slots[slot::LANE_COUNT] = 0;
                }
            });
            self.catch_up(plan, owners, &mut has_begun, slots);
            debug_assert_eq!(status == FINISHED, ending == Ending::Finished);
            self.charge_turns(granted, slots);
            if !self.goes_on(ending, owners) {
                return ending;
            }
            look_ahead = 2 * (count - owners.len());
        }
    }

    /// Those of the owners' table.
    #[inline(always)]
    fn departures(&mut self) -> u64 {
        self.subject.map_or(0, |(table, _)| self.world.engine().store.seats(table).departures())
    }

    /// How many the code may run for by itself. Only rows that are leaving can have gone since their heads were
    /// checked, and if there are any, no more than `look_ahead` are looked at.
    #[inline(always)]
    fn present_owners(&mut self, owners: &[Entity], look_ahead: usize) -> usize {
        let ([_, later @ ..], Some((table, _))) = (owners, self.subject) else { return 0 };
        let seats = self.world.engine().store.seats(table);
        if !seats.has_leaving_rows() {
            return owners.len();
        }
        1 + later.iter().take(look_ahead).take_while(|&&owner| seats.is_present(owner)).count()
    }

    /// Takes note of the runs that the code has made by itself, so that the owners start with the one at hand.
    /// `has_begun` is whether the world has been told of the first.
    #[inline(always)]
    fn catch_up(&mut self, plan: &Plan, owners: &mut &[Entity], has_begun: &mut bool, slots: &mut [Word]) {
        let Some(event) = plan.event else { return };
        if let finished @ 1.. = std::mem::take(&mut slots[slot::OWNER]) as usize {
            if let untold @ [_, ..] = &owners[usize::from(std::mem::take(has_begun))..finished] {
                self.world.begin(event, untold);
            }
            *owners = &owners[finished..];
            self.subject = self.subject.map(|(table, _)| (table, owners[0]));
            self.scratch.start_turns(self.kernel, 1);
            (slots[slot::SUBJECTS], slots[slot::LANE_COUNT]) =
                (address(owners), slots[slot::LANE_COUNT].saturating_sub(finished as Word));
        }
        if let owner @ 1.. = std::mem::take(&mut slots[slot::BEGUN]) {
            self.world.begin(event, &[Entity(owner)]);
            *has_begun = true;
        }
    }

    /// All the owners of one call share them, so that none can pass its own limit unseen.
    #[inline]
    fn grant_turns(&self, plan: &Plan, for_entity: u64, slots: &mut [Word]) -> u64 {
        let granted = if self.kernel.loops {
            self.scratch.turn_budget(plan, for_entity.saturating_sub(self.scratch.turns[0]))
        } else {
            0
        };
        (slots[slot::TURNS], slots[slot::OWNERS_TURNS], slots[slot::SLOW_TURNS]) = (granted, granted, 0);
        granted
    }

    #[inline]
    fn charge_turns(&mut self, granted: u64, slots: &[Word]) {
        if self.kernel.loops {
            self.scratch.allowed.turns.spend(granted - slots[slot::TURNS]);
            self.scratch.turns[0] += slots[slot::OWNERS_TURNS] - slots[slot::TURNS] - slots[slot::SLOW_TURNS];
        }
    }

    #[inline]
    fn perform(&mut self, plan: &Plan, address: Address, slots: &mut [Word]) {
        let instruction = &self.kernel.code[address.index()];
        let Opcode::Do(ref effect) = instruction.opcode else { unreachable!("it is no effect") };
        let origin = Origin { span: instruction.span, subject: self.subject, texts: &self.scratch.texts };
        slots[slot::RESULTS] =
            self.world.apply(effect, &slots[slot::ARGS..][..instruction.args.len()], origin);
        let engine = self.world.engine();
        let has_moved = |binding: Binding| match (effect.target(), binding) {
            (Some(Target::Variable(written)), Binding::Variable(held) | Binding::Members(held)) => {
                held == written
            }
            (Some(Target::Variable(_)), _) => false,
            (Some(Target::Column(column)), _) => engine.store.schema()[column].link.is_some(),
            (None, _) => !matches!(
                effect,
                Effect::Fire(_) | Effect::Log | Effect::Say | Effect::Hand(..) | Effect::Note(_)
            ),
        };
        for (&binding, &first) in plan.bindings.iter().filter(|&(&binding, _)| has_moved(binding)) {
            bind(binding, &mut slots[first..], engine.view(), self.first_hoisted);
        }
    }

    fn interpret(&mut self, plan: &Plan, address: Address, sink: Sink, slots: &mut [Word]) -> Ending {
        let (kernel, instruction) = (self.kernel, &self.kernel.code[address.index()]);
        let inputs =
            if let Opcode::Reduce(reduction) = &instruction.opcode { &reduction.inputs[..] } else { &[] };
        let mut cells = std::mem::take(&mut self.scratch.cells);
        cells.resize(cells.len().max(kernel.cell_count()), 0);
        let registers =
            instruction.args.iter().map(|arg| arg.register()).chain(inputs.iter().copied().map(Some));
        registers.zip(&slots[slot::ARGS..]).for_each(|(register, &word)| {
            register.into_iter().for_each(|register| cells[kernel.cell(register)] = word)
        });
        // The faults of a reduction that has given up will be met again.
        instruction
            .opcode
            .end()
            .into_iter()
            .for_each(|end| _ = self.scratch.take_waiting(address.index()..end as usize, slots));
        if sink != Sink::Frame {
            self.scratch.frame.start_deferring();
        }
        let ending = self.run_instruction(address.index(), &mut cells);
        if sink != Sink::Frame {
            self.scratch
                .frame
                .take_deferred()
                .into_iter()
                .for_each(|fault| self.scratch.raise_to(sink, fault, slots));
        }
        slots[slot::RESULTS] = instruction.result.map_or(0, |result| cells[kernel.cell(result)]);
        slots[slot::RESULTS + 1] = self.scratch.frame.found.get(0).into();
        self.scratch.cells = cells;
        self.scratch.bind_buffers(plan, slots);
        ending
    }
}
