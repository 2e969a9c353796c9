//! Lines that a host evaluates, and what lasts from one to the next.

mod commands;
mod declaring;
mod runner;
mod statement;

use std::sync::Arc;

use fief_lang::bytecode::{Command, Effect, Kernel, Opcode, Query, Symbols};
use fief_lang::check::{Checked, Line};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{Expr, Local, LocalId, Printed, Script, Stmt, StmtKind, TestAction, Type};
use fief_lang::source::{FileId, Sources, Span};
use fief_lang::{check, parse, plan};
use fief_stdlib::FaultKind;
use fief_store::{Entity, Store, ValueType, Word};
use indexmap::IndexMap;

use crate::content::Loaded;
use crate::exec::Ending;
use crate::sim::{Game, State};
use crate::types::{Diagnostics, Explanation};
pub use runner::{DayHook, Runner};

const NOT_ONE_VALUE: Code = Code("X106");

/// What messages call evaluated code.
pub const TYPED: &str = "eval";

/// What lines leave for later ones.
#[derive(Clone, Default)]
pub struct EvalState {
    lets: Vec<Local>,
    values: Vec<Word>,
    /// The text of each function and constant that lines have declared, by name.
    declared: IndexMap<String, String>,
    /// The content with those, if there are any.
    checked: Option<Arc<Checked>>,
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
    /// Whether it asks `fired`, which no save holds.
    pub fn counts_runs(&self) -> bool {
        self.kernel
            .code
            .iter()
            .any(|instruction| matches!(instruction.opcode, Opcode::Query(Query::Fired(..))))
    }

    pub fn may_change_world(&self) -> bool {
        self.kernel.code.iter().any(|instruction| match &instruction.opcode {
            Opcode::Do(Effect::Command(command)) => {
                matches!(command, Command::Day | Command::FireNow(..) | Command::Choose(..))
            }
            Opcode::Do(effect) => !matches!(effect, Effect::Log | Effect::Say | Effect::Note(_)),
            _ => false,
        })
    }
}

impl EvalState {
    /// A line's text is kept only until the next, since a game may evaluate one for each frame.
    pub fn forget_last_line(&self, state: &mut State) {
        match &self.sources {
            Some(sources) => state.sources.clone_from(sources),
            None => state.sources.forget_from(FileId(state.host_span.file.0 + 1)),
        }
    }

    pub fn lets(&self) -> impl Iterator<Item = (&Local, Word)> {
        self.lets.iter().zip(self.values())
    }

    /// The text of each function and constant that lines have declared.
    pub fn declarations(&self) -> impl Iterator<Item = &str> {
        self.declared.values().map(String::as_str)
    }

    /// The words of its `let`s, some of which may be texts.
    pub fn values(&self) -> impl Iterator<Item = Word> {
        self.values.iter().copied()
    }

    /// Parses and checks statements that `file` stands for.
    pub fn mistakes(
        &self,
        content: &Loaded,
        sources: &Sources,
        file: FileId,
        statements: &str,
    ) -> (Line, Vec<Diagnostic>) {
        let (statements, mut found) = parse::lines(file, statements);
        let checked = self.checked.as_deref().unwrap_or(&content.checked);
        let (line, mistakes) = check::line(checked, &self.lets, &statements, sources);
        found.extend(mistakes);
        (line, found)
    }

    pub fn bind(&mut self, name: &str, ty: Type, value: Word) {
        if let Some(old) = self.lets.iter().position(|local| local.name == name) {
            self.lets.remove(old);
            self.values.remove(old);
        }
        self.lets.push(Local { name: name.into(), ty, assigned: false });
        self.values.push(value);
    }
}

/// All that evaluated code works with.
pub struct Evaluation<'a> {
    pub content: &'a Loaded,
    pub game: &'a mut Game,
    pub lasting: &'a mut EvalState,
}

impl Evaluation<'_> {
    /// Takes on its declarations, and compiles its statements once `adapt` has seen them.
    pub fn prepare(&mut self, code: &str, adapt: impl FnOnce(&mut Script)) -> Result<Prepared, Diagnostics> {
        let (mut statements, mut lasting) = (code.to_string(), self.lasting.clone());
        let declarations = parse::declarations_in(code);
        for range in &declarations {
            // Blanks keep the statements in their places.
            statements.replace_range(range.clone(), &" ".repeat(range.len()));
        }
        let state = &mut self.game.state;
        if declarations.is_empty() {
            lasting.forget_last_line(state);
        } else {
            // All declarations are read again.
            EvalState::default().forget_last_line(state);
            lasting.declare(
                self.content,
                &mut state.sources,
                declarations.into_iter().map(|range| &code[range]),
            )?;
            lasting.sources = Some(state.sources.clone());
        }
        let mut next = Evaluation { content: self.content, game: self.game, lasting: &mut lasting };
        let mut line = next.check(code, &statements)?;
        adapt(&mut line.script);
        let prepared = next.compile(&line)?;
        *self.lasting = lasting;
        Ok(prepared)
    }

    fn check(&mut self, code: &str, statements: &str) -> Result<Line, Diagnostics> {
        let sources = &mut self.game.state.sources;
        let file = sources.add(TYPED, code);
        match self.lasting.mistakes(self.content, sources, file, statements) {
            (_, found) if found.iter().any(Diagnostic::is_error) => Err(Diagnostics::new(found, sources)),
            (line, _) => Ok(line),
        }
    }

    fn compile(&self, line: &Line) -> Result<Prepared, Diagnostics> {
        let (content, mut symbols) = (self.content, Symbols::new());
        let program = &self.lasting.checked.as_deref().unwrap_or(&content.checked).program;
        let kernel = plan::compile_line(
            program,
            &content.compiled,
            &mut symbols,
            &line.script,
            &line.lasting,
            content.optimisations,
        )
        .map_err(|found| Diagnostics::new(found, &self.game.state.sources))?;
        let lets = line.lasting.iter().map(|local| line.script.locals[local.index()].clone()).collect();
        Ok(Prepared { kernel, symbols, lets })
    }

    /// The values of its lasting `let`s, unless the hook has stopped it.
    fn call(
        &mut self,
        line: &Prepared,
        hook: Option<DayHook>,
        explained: Option<&mut Vec<Explanation>>,
    ) -> Result<Option<Vec<Word>>, Diagnostics> {
        let (state, lets) = (&mut self.game.state, self.lasting.lets.len());
        state.context.symbols.truncate(self.content.compiled.symbols.len());
        state.bind(&line.symbols);
        state.faults.last_missing = None;
        let mut values = self.lasting.values.clone();
        values.resize(lets + line.lets.len(), 0);
        let mut runner = Runner::of_line(self.content, self.game, hook.map(|hook| hook as DayHook));
        runner.explained = explained;
        let ending = runner.run(&line.kernel, &mut values);
        let (told, outcome) = (runner.game.state.faults.last_missing, runner.take_failure());
        if outcome.is_ok() {
            runner.end_statement(false);
        } else {
            runner.undo_statement();
        }
        let state = &mut self.game.state;
        // Those have been told as the line's failure.
        state.faults.records.retain(|&(span, kind), _| {
            !matches!(kind, FaultKind::MissingValue | FaultKind::NotCounted) && Some(span) != told
        });
        state.forget_evaluated_places();
        state.context.deferred.clear();
        state.said.clear();
        outcome.map(|()| (ending == Ending::Finished).then(|| values.split_off(lets)))
    }

    pub fn run(&mut self, line: Prepared, hook: Option<DayHook>) -> Result<(), Diagnostics> {
        if let Some(values) = self.call(&line, hook, None)? {
            (self.lasting.lets, self.lasting.values) = (line.lets, values);
        }
        Ok(())
    }

    /// Checks code that must be one expression, and gives it with the script that it stood in.
    pub fn expression(&mut self, code: &str) -> Result<(Script, Printed), Diagnostics> {
        self.lasting.forget_last_line(&mut self.game.state);
        let mut script = self.check(code, code)?.script;
        let printed = take_expression(&mut script).map(|printed| (script, printed));
        printed.ok_or_else(|| {
            wrong_expression(&self.game.state, "this must be one expression", "leave out any statement")
        })
    }

    /// Works out a part of such an expression. It does not count as a statement.
    pub fn work_out(&mut self, script: &Script, value: &Expr) -> Result<Word, Diagnostics> {
        let (mut script, local) = (script.clone(), LocalId::new(script.locals.len()));
        script.locals.push(Local { name: "value".into(), ty: value.ty, assigned: false });
        script.body = vec![Stmt { kind: StmtKind::Let(local, value.clone()), span: value.span }];
        Ok(self.look(&Line { script, lasting: vec![local] }, None)?.map_or(0, |values| values[0]))
    }

    fn look(
        &mut self,
        line: &Line,
        explained: Option<&mut Vec<Explanation>>,
    ) -> Result<Option<Vec<Word>>, Diagnostics> {
        let (line, statements) = (self.compile(line)?, self.game.state.context.statements);
        let values = self.call(&line, None, explained);
        self.game.state.context.statements = statements;
        values
    }

    fn single_value(&mut self, code: &str) -> Result<(Script, Expr), Diagnostics> {
        match self.expression(code)? {
            (script, Printed::Value(value)) => Ok((script, value)),
            _ => Err(wrong_expression(
                &self.game.state,
                "this has many values",
                "take one, as with `first(…)` or `count(…)`",
            )),
        }
    }

    pub fn value(&mut self, code: &str) -> Result<(Word, ValueType), Diagnostics> {
        let (script, value) = self.single_value(code)?;
        Ok((self.work_out(&script, &value)?, value.ty.value))
    }

    pub fn why(&mut self, code: &str) -> Result<Explanation, Diagnostics> {
        let ((mut script, value), mut explained) = (self.single_value(code)?, vec![]);
        script.body =
            vec![Stmt { span: value.span, kind: StmtKind::Test(TestAction::WhyValue(value).into()) }];
        self.look(&Line { script, lasting: vec![] }, Some(&mut explained))?;
        explained
            .pop()
            .ok_or_else(|| wrong_expression(&self.game.state, "this has no value", "mend its fault"))
    }

    /// Takes the `let`s and declarations that lines have left in another world. Gives the names of those that mean
    /// nothing here.
    pub fn carry_on(&mut self, other: &EvalState, its_store: &Store) -> Vec<String> {
        let (lasting, state, mut lost) = (&mut *self.lasting, &mut self.game.state, vec![]);
        (lasting.lets, lasting.values) = (vec![], vec![]);
        for (local, &word) in other.lets.iter().zip(&other.values) {
            match carried(word, local.ty.value, its_store, &mut state.store) {
                Some((word, value)) => {
                    let optional = local.ty.optional || matches!(value, ValueType::Entity(_)) && word == 0;
                    lasting.bind(&local.name, Type { value, optional }, word);
                }
                None => lost.push(local.name.to_string()),
            }
        }
        lasting.forget_last_line(state);
        lost.extend(lasting.declare_again(self.content, &mut state.sources, &other.declared));
        lasting.sources = Some(state.sources.clone());
        lost
    }
}

/// Empties a line's body, and gives the one expression that was all of it.
pub fn take_expression(script: &mut Script) -> Option<Printed> {
    let [Stmt { kind: StmtKind::Test(test), .. }] = &std::mem::take(&mut script.body)[..] else {
        return None;
    };
    let TestAction::Show(shown) = &**test else { return None };
    shown.first().filter(|_| shown.len() == 1).cloned()
}

/// An error about the whole of the code that was last checked.
pub fn wrong_expression(state: &State, message: &str, help: &str) -> Diagnostics {
    let file = state.sources.last();
    let span = Span { file, start: 0, end: state.sources.file(file).text.len() as u32 };
    Diagnostics::new(
        vec![Diagnostic::error(NOT_ONE_VALUE, message).label(span, "here").help(help)],
        &state.sources,
    )
}

/// A value of one store in another, by name and key. An entity that is not there becomes nobody.
fn carried(word: Word, ty: ValueType, from: &Store, to: &mut Store) -> Option<(Word, ValueType)> {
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
