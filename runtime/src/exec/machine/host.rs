//! Calls of the host's routines.

use fief_lang::bytecode::Instruction;
use fief_lang::program::{HostCall, HostKind};
use fief_stdlib::FaultKind;
use fief_stdlib::tile::{Lanes, Mask};
use fief_store::Word;

use super::{Frame, Machine, Scratch, View};
use crate::exec::Call;
use crate::exec::blocks::lock;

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
    pub(super) fn call_host(&mut self, host_call: &HostCall, instruction: &Instruction) {
        let (Scratch { frame, texts, args, host_outputs, .. }, view) =
            (&mut *self.scratch, self.access.view());
        let (routine, rows) =
            (&*view.context.host_routines[host_call.routine], frame.live(instruction).count());
        pack(frame, instruction, view, args);
        if rows > 0 {
            let (outputs, inputs) = args.split_at_mut(routine.outputs * rows);
            let outputs = outputs.chunks_mut(rows).map(Some).collect();
            let mut call = Call { routine, types: &host_call.types, rows, outputs, inputs, texts, view };
            if let Err(message) = call.run() {
                // The least of the messages is the same whichever thread comes first.
                let mut errors = lock(&view.context.host_errors);
                let known = errors.entry(instruction.span).or_insert_with(|| message.clone());
                *known = message.min(std::mem::take(known));
                pack(frame, instruction, view, args);
                frame.raise_in_all(instruction, FaultKind::HostFailed);
            }
        }
        let mut places = 0..;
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
