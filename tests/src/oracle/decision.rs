//! Decisions that the computer takes.

use fief_lang::program::LocalId;
use fief_stdlib::dice;
use fief_store::Word;

use super::event::{Attempt, DRAW};
use super::{Oracle, Outcome, Scope};

impl Oracle<'_> {
    /// Each one's targets, and its roll in the draw.
    fn candidates(&mut self, attempt: &Attempt, chosen: &[(Word, u64)]) -> Outcome<Vec<(Vec<Word>, u64)>> {
        let args: Vec<Word> = chosen.iter().map(|member| member.0).collect();
        let mut scope = self.event_scope(attempt, 0, None);
        scope.locals.extend(args.iter().enumerate().map(|(n, &arg)| (LocalId::new(n), (arg, false))));
        let Some(source) = self.program[attempt.event].targets.get(chosen.len()) else {
            let roller = chosen.iter().fold(scope.roller, |roller, member| dice::fold(roller, member.1));
            return Ok(vec![(args, self.roll(&Scope { roller, ..scope }, DRAW))]);
        };
        let mut all = vec![];
        for member in self.members(source, &mut scope)? {
            all.extend(self.candidates(attempt, &[chosen, &[member]].concat())?);
        }
        Ok(all)
    }

    /// `None` if it is closed, or a player's to take.
    fn weight_of(&mut self, attempt: &Attempt) -> Outcome<Option<f64>> {
        let (event, mut scope) = (&self.program[attempt.event], self.event_scope(attempt, 0, None));
        if !self.head(attempt, &mut scope, false)? {
            return Ok(None);
        }
        let asked = event
            .asks
            .as_ref()
            .map(|asks| Ok((asks.ty.table().unwrap(), self.value(asks, &mut scope)?)))
            .transpose()?;
        let weight = f64::from_bits(self.weight(event.weight.as_ref(), &mut scope)?);
        Ok((weight > 0.0 && asked.is_none_or(|asked| !self.controlled.contains(&asked))).then_some(weight))
    }

    pub(super) fn draw_candidate(&mut self, attempt: Attempt) -> Option<Attempt> {
        let is_players = self.program[attempt.event]
            .table
            .is_some_and(|table| self.controlled.contains(&(table, attempt.owner)));
        if is_players || !self.has_owner(&attempt) {
            return None;
        }
        let mut best: Option<(i64, Attempt)> = None;
        for (args, roll) in self.candidates(&attempt, &[]).ok()? {
            let candidate = Attempt { args, ..attempt.clone() };
            if let Ok(Some(weight)) = self.weight_of(&candidate)
                && best.as_ref().is_none_or(|(best, _)| dice::score(roll, weight) > *best)
            {
                best = Some((dice::score(roll, weight), candidate));
            }
        }
        best.map(|(_, attempt)| attempt)
    }
}
