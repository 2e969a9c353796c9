//! Calls of the host's routines.

use fief_lang::bytecode::Instruction;
use fief_lang::program::{HostCall, HostKind, Routine};
use fief_stdlib::FaultKind;
use fief_stdlib::tile::{Lanes, Mask};
use fief_store::{ValueType, Word};

use super::{Frame, Machine, Scratch, View};
use crate::exec::blocks::lock;
use crate::exec::{Call, printed};

/// The live lanes of each argument, one argument after another.
fn pack(frame: &Frame, instruction: &Instruction, view: View, out: &mut Vec<Word>) {
    let live = frame.live(instruction);
    out.clear();
    for &arg in &instruction.args {
        match frame.lanes(arg, view) {
            Lanes::Many(words) if *live == Mask::first(frame.len) => out.extend_from_slice(words),
            lanes => out.extend(live.lanes().map(|lane| lanes.get(lane))),
        }
    }
}

impl Machine<'_> {
    /// A function gives zero and a fault. An effect does nothing, and a golden says that it was called.
    fn call_absent(&mut self, name: &str, host_call: &HostCall, instruction: &Instruction) {
        let (Scratch { frame, texts, .. }, view) = (&mut *self.scratch, self.access.view());
        let calls = view.context.absent_calls.as_ref().filter(|_| !view.context.is_preview);
        frame.fill_live(instruction, |frame, lane| {
            if host_call.kind == HostKind::Function {
                return (0, Some(FaultKind::NoRoutine));
            }
            if let Some(calls) = calls {
                let args = instruction.args.iter().zip(&host_call.types).map(|(&arg, ty)| {
                    match (frame.lanes(arg, view).get(lane), ty.value) {
                        (text, ValueType::Text) => format!("{:?}", texts.get(view.store, text)),
                        (word, ty) => printed(view.store, word, ty),
                    }
                });
                let line = format!("  calls {name}({})", Vec::from_iter(args).join(", "));
                lock(calls).push((view.context.today, line));
            }
            (0, None)
        });
    }

    pub(super) fn call_host(&mut self, host_call: &HostCall, instruction: &Instruction) {
        let place = match &host_call.routine {
            Routine::Registered(place) => *place,
            Routine::Absent(name) => return self.call_absent(name, host_call, instruction),
            #[cfg(feature = "wasm")]
            Routine::Formula(_, declared) => {
                return self.call_formula(*declared, &host_call.types, instruction);
            }
            #[cfg(not(feature = "wasm"))]
            Routine::Formula(..) => unreachable!("no such pack loads"),
        };
        let mut result_texts = vec![];
        let (Scratch { frame, texts, args, host_outputs, .. }, view) =
            (&mut *self.scratch, self.access.view());
        let (routine, rows) = (&*view.context.host_routines[place], frame.live(instruction).count());
        pack(frame, instruction, view, args);
        if rows > 0 {
            let (outputs, inputs) = args.split_at_mut(routine.outputs * rows);
            let outputs = outputs.chunks_mut(rows).map(Some).collect();
            let mut call = Call {
                routine,
                types: &host_call.types,
                rows,
                outputs,
                inputs,
                texts,
                view,
                result_texts: vec![],
            };
            let outcome = call.run();
            result_texts = call.result_texts;
            if let Err(message) = outcome {
                result_texts.clear();
                view.context.note_host_error(instruction.span, message);
                pack(frame, instruction, view, args);
                frame.raise_in_all(instruction, FaultKind::HostFailed);
            }
        }
        let mut places = 0..;
        if !result_texts.is_empty() {
            let most_bytes = view.context.limits.text_bytes;
            return frame.fill_live(instruction, |_, _| {
                texts.add(&result_texts[places.next().unwrap_or(0)], most_bytes)
            });
        }
        if host_call.kind == HostKind::Function {
            return frame.fill_live(instruction, |_, _| (args[places.next().unwrap_or(0)], None));
        }
        host_outputs.clear();
        host_outputs.extend((0..rows).flat_map(|row| args[row..].iter().step_by(rows).take(routine.outputs)));
        frame.fill_live(instruction, |_, _| ((places.next().unwrap_or(0) * routine.outputs) as Word, None));
    }

    pub(super) fn host_output(&mut self, instruction: &Instruction) {
        let (view, outputs) = (self.access.view(), &self.scratch.host_outputs);
        self.scratch.frame.fill_live(instruction, |frame, lane| {
            (
                outputs
                    .get(frame.lanes(instruction.args[0], view).get(lane) as usize)
                    .map_or(0, |word| *word),
                None,
            )
        });
    }
}
