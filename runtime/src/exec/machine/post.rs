//! The instruction with which a rule sends a letter: a request, or a message that is not summed.

use fief_lang::bytecode::{Effect, Instruction, Operand};
use fief_stdlib::FaultKind;
use fief_store::{Entity, Word};

use super::outbox::Letter;
use super::{Machine, Scratch};
use crate::exec::LINE_BYTES;

impl Machine<'_> {
    pub(super) fn send(&mut self, effect: &Effect, instruction: &Instruction) {
        let (Scratch { frame, outbox, texts, allowed, loop_amounts, .. }, view) =
            (&mut *self.scratch, self.access.view());
        let (live, ledger) = (*frame.live(instruction), &view.context.ledger);
        let text_arg = effect.built_text_arg(view.store.schema());
        for lane in live.lanes() {
            let arg = |&arg: &Operand| frame.lanes(arg, view).get(lane);
            let bytes = |position: usize| {
                (texts.get(view.store, arg(&instruction.args[position])).len() + LINE_BYTES) as u64
            };
            let past_limit = if *effect == Effect::Log && !allowed.log_bytes.take(bytes(0), ledger) {
                Some(FaultKind::LogFull)
            } else {
                (!allowed.messages.has(outbox.count() + *loop_amounts + 1, ledger))
                    .then_some(FaultKind::TooManyMessages)
            };
            if let Some(kind) = past_limit {
                frame.raise(super::FaultRecord::once(lane, instruction.span, kind));
                continue;
            }
            let (sender, first_arg) = (Entity(frame.origin(lane) as Word), outbox.args.len());
            outbox.letters.push(Letter { sender, sent: instruction.sent, first_arg: first_arg as u32 });
            outbox.args.extend(instruction.args.iter().map(arg));
            if let Some(text) = text_arg.map(|position| &mut outbox.args[first_arg + position]) {
                *text = outbox.texts.adopt(*text, texts);
            }
        }
    }
}
