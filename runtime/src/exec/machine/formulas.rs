//! Calls of formulas in WebAssembly. The live lanes of a tile are one batch.

use fief_lang::bytecode::Instruction;
use fief_lang::program::Type;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::{Lanes, Mask};
use fief_store::{ValueType, Word};

use super::{FaultRecord, Machine, Scratch};
use crate::exec::wasm::{FUEL_FOR_TURN, Failure};

/// A batch has fuel for so many rows more than it has, for the work that it does only once.
const SPARE_ROWS: u64 = 100;
/// What each unit of a spent tank costs the day, so that an endless loop is soon not entered at all.
const RUNAWAY_TURNS: u64 = 2;

/// Fills a module's cells from the live lanes, which are all lanes if `live` is `None`.
fn write_cells(cells: &mut [u8], ty: ValueType, lanes: Lanes, live: Option<&Mask>, len: usize) {
    let mut write = |words: &mut dyn Iterator<Item = Word>| match ty {
        ValueType::Flag => cells.iter_mut().zip(words).for_each(|(cell, word)| *cell = (word != 0).into()),
        _ => {
            cells.as_chunks_mut().0.iter_mut().zip(words).for_each(|(cell, word)| *cell = word.to_le_bytes())
        }
    };
    match (live, lanes) {
        (Some(live), _) => write(&mut live.lanes().map(|lane| lanes.get(lane))),
        (None, Lanes::Many(words)) if ty == ValueType::Flag => {
            cells.iter_mut().zip(words).for_each(|(cell, &word)| *cell = (word != 0).into());
        }
        (None, Lanes::Many(words)) => {
            cells.as_chunks_mut().0.iter_mut().zip(words).for_each(|(cell, word)| *cell = word.to_le_bytes());
        }
        (None, Lanes::One(word)) if ty == ValueType::Flag => cells.fill((word != 0).into()),
        (None, Lanes::One(word)) => cells.as_chunks_mut().0[..len].fill(word.to_le_bytes()),
    }
}

/// The reverse. Gives whether every num is finite.
#[inline(always)]
fn read_cells(cells: &[u8], ty: ValueType, live: Option<&Mask>, out: &mut [Word]) -> bool {
    let words = cells.as_chunks().0.iter().map(|&cell| Word::from_le_bytes(cell));
    let flags = cells.iter().map(|&cell| Word::from(cell != 0));
    match (live, ty) {
        (None, ValueType::Flag) => out.iter_mut().zip(flags).for_each(|(out, word)| *out = word),
        (None, _) => out.iter_mut().zip(words).for_each(|(out, word)| *out = word),
        (Some(live), ty) => {
            out.fill(0);
            match ty {
                ValueType::Flag => live.lanes().zip(flags).for_each(|(lane, word)| out[lane] = word),
                _ => live.lanes().zip(words).for_each(|(lane, word)| out[lane] = word),
            }
        }
    }
    ty != ValueType::Num || out.iter().fold(0, |found, &word| found | not_finite(word)) == 0
}

impl Machine<'_> {
    /// The first of the `types` and of the arguments stands for the result.
    pub(super) fn call_formula(&mut self, declared: Span, types: &[Type], instruction: &Instruction) {
        let (Scratch { frame, allowed, .. }, view) = (&mut *self.scratch, self.access.view());
        let (context, live) = (view.context, *frame.live(instruction));
        let rows = live.count();
        if rows == 0 {
            return frame.set_single(instruction, 0);
        }
        let fuel = context.limits.fuel_for_row.saturating_mul(rows as u64 + SPARE_ROWS);
        let fuel = match allowed.turns.has(fuel / FUEL_FOR_TURN, &context.ledger) {
            true => fuel,
            false if context.ledger.is_stopped() => 0,
            false => allowed.turns.left() * FUEL_FOR_TURN,
        };
        let (some, mut failure) = ((rows < frame.len).then_some(&live), None);
        frame.fill(instruction, |frame, out, faults| {
            let mut is_finite = true;
            let outcome = context.formulas[&declared].call(
                types,
                rows,
                fuel,
                |arg, cells| {
                    write_cells(cells, types[arg].value, frame.lanes(instruction.args[arg], view), some, rows)
                },
                |cells| {
                    is_finite = context.vectors.run(
                        #[inline(always)]
                        || read_cells(cells, types[0].value, some, out),
                    );
                },
            );
            allowed.turns.spend(match outcome {
                Ok(spent) => spent / FUEL_FOR_TURN,
                Err(Failure::Fuel) => fuel.saturating_mul(RUNAWAY_TURNS),
                // A trap leaves no exact count.
                Err(_) => fuel / FUEL_FOR_TURN,
            });
            failure = outcome.err();
            if failure.is_some() {
                out.fill(0);
            } else if !is_finite {
                for (lane, word) in
                    out.iter_mut().enumerate().filter(|(_, word)| !f64::from_bits(**word).is_finite())
                {
                    *word = 0;
                    faults.push(FaultRecord::once(lane, instruction.span, FaultKind::FormulaNotFinite));
                }
            }
        });
        if let Some(failure) = failure {
            context.note_host_error(instruction.span, failure.to_string());
            frame.raise_in_all(instruction, FaultKind::FormulaFailed);
        }
    }
}
