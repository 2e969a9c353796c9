//! A decision's candidates, and the computer's choice among them.

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_store::{Entity, Word};

use super::{Cause, Events, Refusal, score};
use crate::sim::Play;

/// Each one's targets, and then its roll in the draw.
pub struct Candidates {
    words: Vec<Word>,
    targets: usize,
}

impl Candidates {
    pub fn iter(&self) -> impl Iterator<Item = (&[Word], u64)> {
        self.words.chunks_exact(self.targets + 1).map(|words| (&words[..self.targets], words[self.targets]))
    }
}

impl Events {
    /// A decision without targets has one.
    pub fn candidates(
        &mut self,
        play: &mut Play,
        event: EventId,
        owner: Entity,
        attempt: u64,
    ) -> Result<Candidates, Refusal> {
        let content = play.content;
        let Some(code) = &content.compiled[event].targets else {
            return Ok(Candidates { words: vec![0], targets: 0 });
        };
        let (mut occasion, before) = (self.occasion(play, event, owner, &[]), play.state.handed.len());
        occasion.set(slot::TRY, attempt);
        let outcome = self.call_routine(play, &code.candidates, &mut occasion, None);
        self.recycle(occasion.values);
        let words = play.state.handed.drain(before..).map(|handed| handed.word).collect();
        outcome.map(|_| Candidates { words, targets: content.program()[event].targets.len() })
    }

    /// Takes a polled decision whose chance has come up, unless it is a player's to take.
    pub(super) fn take_decision(&mut self, play: &mut Play, event: EventId, owner: Entity) {
        let content = play.content;
        let is_computers = |table: fief_store::TableId| {
            play.state.store.seats(table).is_present(owner)
                && play.state.store.variable(content.compiled.marks.controlled[table.index()], owner) == 0
        };
        let Some(check) = content.compiled[event]
            .check
            .as_ref()
            .filter(|_| content.program()[event].table.is_none_or(is_computers))
        else {
            return;
        };
        let Ok(candidates) = self.candidates(play, event, owner, 0) else { return };
        let mut best: Option<(i64, &[Word])> = None;
        for (targets, roll) in candidates.iter() {
            let mut occasion = self.occasion(play, event, owner, targets);
            occasion.set(slot::EXPLAINS, 0);
            let passes =
                self.call_routine(play, check, &mut occasion, None).is_ok() && occasion.get(slot::WAITS) == 0;
            if let Some(score) =
                score(&occasion, roll).filter(|&score| passes && best.is_none_or(|(best, _)| score > best))
            {
                best = Some((score, targets));
            }
            self.recycle(occasion.values);
        }
        if let Some((_, targets)) = best {
            let occasion = self.occasion(play, event, owner, targets);
            self.run_or_drop(play, occasion, Cause::Polled);
            self.empty_queue(play);
        }
    }
}
