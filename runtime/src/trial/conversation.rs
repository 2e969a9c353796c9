//! Lines that a host evaluates, and what lasts from one to the next.

use fief_lang::bytecode::Symbols;
use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::Local;
use fief_lang::{check, parse, plan};
use fief_store::Word;

use crate::diagnostics::Diagnostics;
use crate::game::Game;

#[derive(Default)]
pub struct Conversation {
    lets: Vec<Local>,
    values: Vec<Word>,
    /// The content's, and those of the lines so far.
    symbols: Option<Symbols>,
}

impl Conversation {
    pub fn eval(&mut self, game: &mut Game, code: &str) -> Result<(), Diagnostics> {
        let (content, file) = (game.content.clone(), game.sources.add("eval", code));
        let fail = |found| Diagnostics::new(found, &game.sources);
        let (statements, mut found) = parse::lines(file, code);
        let (line, mistakes) = check::line(&content.checked, &self.lets, &statements, &game.sources);
        found.extend(mistakes);
        if found.iter().any(Diagnostic::is_error) {
            return Err(fail(found));
        }
        let symbols = self.symbols.get_or_insert_with(|| content.compiled.symbols.clone());
        let compiled = (content.program(), &content.compiled);
        let kernel =
            plan::compile_line(compiled, symbols, &line.script, &line.lasting, content.optimisations)
                .map_err(fail)?;

        game.bind(symbols);
        game.facts.history.start_counting();
        game.last_missing = None;
        let mut values = self.values.clone();
        values.resize(self.lets.len() + line.lasting.len(), 0);
        game.call(&kernel, &mut values, None, &mut { game.facts.limits.turns_for_day });
        let outcome = game.take_failure();
        game.settle();
        outcome?;
        self.values = values.split_off(self.lets.len());
        self.lets = line.lasting.iter().map(|local| line.script.locals[local.index()].clone()).collect();
        Ok(())
    }
}
