//! Lines that a host evaluates, and what lasts from one to the next.

use std::sync::Arc;

use fief_lang::bytecode::{Action, Command, Effect, Kernel, Symbols};
use fief_lang::check::{Checked, Line};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{Expr, Local, LocalId, Printed, Script, Stmt, StmtKind, Trial, Type};
use fief_lang::source::{FileId, Sources, Span};
use fief_lang::{check, parse, plan};
use fief_stdlib::FaultKind;
use fief_store::{Entity, Store, ValueType, Word};
use indexmap::IndexMap;

use crate::diagnostics::Diagnostics;
use crate::game::Game;
use crate::machine::{DayHook, Ending};

const NOT_ONE_VALUE: Code = Code("X106");

/// What messages call evaluated code.
pub const TYPED: &str = "eval";

#[derive(Clone, Default)]
pub struct Conversation {
    lets: Vec<Local>,
    values: Vec<Word>,
    /// The text of each function and constant that lines have declared, by name.
    pub(super) declared: IndexMap<String, String>,
    /// The content with those, if there are any.
    pub(super) checked: Option<Arc<Checked>>,
    /// The world's, with the texts of those declarations, if there are any.
    sources: Option<Sources>,
}

/// A line that is ready to run.
pub struct Prepared {
    kernel: Kernel,
    /// Those that the content lacks.
    symbols: Symbols,
    lets: Vec<Local>,
}

impl Prepared {
    pub fn may_change_world(&self) -> bool {
        self.kernel.code.iter().any(|instruction| match &instruction.action {
            Action::Do(Effect::Command(command)) => {
                matches!(command, Command::Day | Command::FireNow(..) | Command::Choose(..))
            }
            Action::Do(effect) => !matches!(effect, Effect::Log | Effect::Say),
            _ => false,
        })
    }
}

impl Conversation {
    pub fn eval(&mut self, game: &mut Game, code: &str) -> Result<(), Diagnostics> {
        let prepared = self.prepare(game, code, |_| {})?;
        self.run(game, prepared, None)
    }

    /// Takes on its declarations, and compiles its statements once `adapt` has seen them.
    pub fn prepare(
        &mut self,
        game: &mut Game,
        code: &str,
        adapt: impl FnOnce(&mut Script),
    ) -> Result<Prepared, Diagnostics> {
        let (mut statements, mut next) = (code.to_string(), self.clone());
        let declarations = parse::declarations_in(code);
        for range in &declarations {
            // Blanks keep the statements in their places.
            statements.replace_range(range.clone(), &" ".repeat(range.len()));
        }
        if declarations.is_empty() {
            self.forget_last_line(game);
        } else {
            // All declarations are read again.
            Conversation::default().forget_last_line(game);
            next.declare(game, declarations.into_iter().map(|range| &code[range]))?;
            next.sources = Some(game.sources.clone());
        }
        let mut line = next.check(game, code, &statements)?;
        adapt(&mut line.script);
        let prepared = next.compile(game, &line)?;
        *self = next;
        Ok(prepared)
    }

    /// A line's text is kept only until the next, since a game may evaluate one for each frame.
    pub fn forget_last_line(&self, game: &mut Game) {
        match &self.sources {
            Some(sources) => game.sources.clone_from(sources),
            None => game.sources.forget_from(FileId(game.host_span.file.0 + 1)),
        }
    }

    /// The words of its `let`s, some of which may be texts.
    pub fn values(&self) -> impl Iterator<Item = Word> {
        self.values.iter().copied()
    }

    /// Parses and checks statements that `file` stands for.
    pub fn mistakes(
        &self,
        game: &Game,
        sources: &Sources,
        file: FileId,
        statements: &str,
    ) -> (Line, Vec<Diagnostic>) {
        let (statements, mut found) = parse::lines(file, statements);
        let checked = self.checked.as_deref().unwrap_or(&game.content.checked);
        let (line, mistakes) = check::line(checked, &self.lets, &statements, sources);
        found.extend(mistakes);
        (line, found)
    }

    fn check(&self, game: &mut Game, code: &str, statements: &str) -> Result<Line, Diagnostics> {
        let file = game.sources.add(TYPED, code);
        match self.mistakes(game, &game.sources, file, statements) {
            (_, found) if found.iter().any(Diagnostic::is_error) => {
                Err(Diagnostics::new(found, &game.sources))
            }
            (line, _) => Ok(line),
        }
    }

    fn compile(&self, game: &mut Game, line: &Line) -> Result<Prepared, Diagnostics> {
        let content = game.content.clone();
        let mut symbols = Symbols::new();
        let program = &self.checked.as_deref().unwrap_or(&content.checked).program;
        let kernel = plan::compile_line(
            (program, &content.compiled),
            &mut symbols,
            &line.script,
            &line.lasting,
            content.optimisations,
        )
        .map_err(|found| Diagnostics::new(found, &game.sources))?;
        Ok(Prepared {
            kernel,
            symbols,
            lets: line.lasting.iter().map(|local| line.script.locals[local.index()].clone()).collect(),
        })
    }

    /// The values of its lasting `let`s, unless the hook has stopped it.
    fn call(
        &self,
        game: &mut Game,
        line: &Prepared,
        hook: Option<DayHook>,
    ) -> Result<Option<Vec<Word>>, Diagnostics> {
        game.facts.symbols.truncate(game.content.compiled.symbols.len());
        game.bind(&line.symbols);
        game.last_missing = None;
        let mut values = self.values.clone();
        values.resize(self.lets.len() + line.lets.len(), 0);
        let ending = game.call_line(&line.kernel, &mut values, hook);
        let (told, outcome) = (game.last_missing, game.take_failure());
        if outcome.is_ok() {
            game.end_statement(false);
        } else {
            game.undo_statement();
        }
        // Those have been told as the line's failure.
        game.faults.retain(|&(span, kind), _| {
            !matches!(kind, FaultKind::MissingValue | FaultKind::NotCounted) && Some(span) != told
        });
        game.forget_evaluated_places();
        game.facts.held.clear();
        game.said.clear();
        game.trial = super::Trial::default();
        outcome.map(|()| (ending == Ending::Finished).then(|| values.split_off(self.lets.len())))
    }

    pub fn run(&mut self, game: &mut Game, line: Prepared, hook: Option<DayHook>) -> Result<(), Diagnostics> {
        if let Some(values) = self.call(game, &line, hook)? {
            (self.lets, self.values) = (line.lets, values);
        }
        Ok(())
    }

    /// Checks code that must be one expression, and gives it with the script that it stood in.
    pub fn expression(&self, game: &mut Game, code: &str) -> Result<(Script, Printed), Diagnostics> {
        self.forget_last_line(game);
        let mut script = self.check(game, code, code)?.script;
        if let [Stmt { kind: StmtKind::Trial(trial), .. }] = &std::mem::take(&mut script.body)[..]
            && let Trial::Show(shown) = &**trial
            && let [printed] = &shown[..]
        {
            return Ok((script, printed.clone()));
        }
        Err(wrong_expression(game, "this must be one expression", "leave out any statement"))
    }

    /// Works out a part of such an expression. It does not count as a statement.
    pub fn work_out(&mut self, game: &mut Game, script: &Script, value: &Expr) -> Result<Word, Diagnostics> {
        let (mut script, local) = (script.clone(), LocalId::new(script.locals.len()));
        script.locals.push(Local { name: "value".into(), ty: value.ty, assigned: false });
        script.body = vec![Stmt { kind: StmtKind::Let(local, value.clone()), span: value.span }];
        let (line, statements) =
            (self.compile(game, &Line { script, lasting: vec![local] })?, game.facts.statements);
        let values = self.call(game, &line, None);
        game.facts.statements = statements;
        Ok(values?.map_or(0, |values| values[0]))
    }

    pub fn value(&mut self, game: &mut Game, code: &str) -> Result<(Word, ValueType), Diagnostics> {
        match self.expression(game, code)? {
            (script, Printed::Value(value)) => Ok((self.work_out(game, &script, &value)?, value.ty.value)),
            _ => Err(wrong_expression(
                game,
                "this has many values",
                "take one, as with `first(…)` or `count(…)`",
            )),
        }
    }

    pub fn bind(&mut self, name: &str, ty: Type, value: Word) {
        if let Some(old) = self.lets.iter().position(|local| local.name == name) {
            self.lets.remove(old);
            self.values.remove(old);
        }
        self.lets.push(Local { name: name.into(), ty, assigned: false });
        self.values.push(value);
    }

    /// Takes the `let`s and declarations of a conversation about another world. Gives the names of those
    /// that mean nothing here.
    pub fn carry_on(&mut self, game: &mut Game, (other, its_store): (&Conversation, &Store)) -> Vec<String> {
        (self.lets, self.values) = (vec![], vec![]);
        let mut lost = vec![];
        for (local, &word) in other.lets.iter().zip(&other.values) {
            match carried((word, local.ty.value), its_store, &mut game.store) {
                Some((word, value)) => {
                    let optional = local.ty.optional || matches!(value, ValueType::Entity(_)) && word == 0;
                    self.bind(&local.name, Type { value, optional }, word);
                }
                None => lost.push(local.name.to_string()),
            }
        }
        self.forget_last_line(game);
        lost.extend(self.declare_again(game, &other.declared));
        self.sources = Some(game.sources.clone());
        lost
    }
}

/// An error about the whole of the code that was last checked.
pub fn wrong_expression(game: &Game, message: &str, mend: &str) -> Diagnostics {
    let file = game.sources.last();
    let span = Span { file, start: 0, end: game.sources.file(file).text.len() as u32 };
    Diagnostics::new(
        vec![Diagnostic::error(NOT_ONE_VALUE, message).label(span, "here").mend(mend)],
        &game.sources,
    )
}

/// A value of one store in another, by name and key. An entity that is not there becomes nobody.
fn carried((word, ty): (Word, ValueType), from: &Store, to: &mut Store) -> Option<(Word, ValueType)> {
    let (old, new) = (from.schema(), to.schema().clone());
    Some(match ty {
        ValueType::Text => (to.intern(from.text(word)), ty),
        ValueType::Enum(id) => {
            let found = new.enums.iter().position(|declared| declared.name == old[id].name)?;
            let member = old[id].members.get(word as usize)?;
            let position = new.enums[found].members.iter().position(|name| name == member)?;
            (position as Word, ValueType::Enum(fief_store::EnumId::new(found)))
        }
        ValueType::Entity(id) => {
            let table = new.table_ids().find(|&table| new[table].name == old[id].name)?;
            let entity = match from.text(from.key(id, Entity(word))) {
                "" => from.seats(id).row_of(Entity(word)).map(|_| Entity(word)),
                key => to.keyed(table, key),
            };
            let entity = entity.filter(|&entity| to.seats(table).row_of(entity).is_some());
            (entity.unwrap_or_default().0, ValueType::Entity(table))
        }
        _ => (word, ty),
    })
}
