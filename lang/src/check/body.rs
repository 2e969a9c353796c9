//! The state of checking one function, rule, event, test or formula.

use std::collections::HashSet;

use fief_store::{Schema, TableId};
use smol_str::SmolStr;

use super::built_text::TextFlow;
use super::function::Returns;
use super::guard::Flow;
use super::help::Context;
use super::scope::{Binder, Binding, Scope};
use super::summary::Summary;
use super::traps::Polled;
use super::{Checker, codes};
use crate::declare::{Found, Names, declared_twice, refuse_qualifier};
use crate::diagnostic::Diagnostic;
use crate::program::{FunctionId, Local, LocalId, PackId, RollPlace, Type};
use crate::source::Span;
use crate::syntax::{Name, Param};

/// The kind of body, which decides what may stand in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Constant,
    /// Also a template's field and a variable's starting value.
    Default,
    Function(Returns),
    Rule,
    Event,
    Test,
    Line,
}

pub struct Body<'a> {
    pub checker: &'a Checker<'a>,
    pub schema: &'a Schema,
    pub names: &'a Names,
    pub setting: Setting,
    pub pack: PackId,
    /// The table of `self`.
    pub this: Option<TableId>,
    /// What `previous` calls.
    pub previous: Option<FunctionId>,
    pub params: usize,
    pub locals: Vec<Local>,
    pub scope: Scope,
    /// Where the innermost block's names start in `scope`.
    pub block_start: usize,
    pub loops: usize,
    pub polled: Polled,
    /// The outermost place in `scope` that has been used since this was last reset. `self` is before them all.
    pub outermost_used: usize,
    /// How much deeper the expression being checked lies than it is written.
    pub links: usize,
    /// How many operators of chains nest around it.
    pub nested: usize,
    /// Whether a `??` stands ready for a value that is missing here.
    pub covered: bool,
    pub context: Context,
    /// The left side of the assignment that is being checked.
    pub written_place: Option<Span>,
    pub flow: Flow,
    pub summary: Summary,
    pub text: TextFlow,
    /// How many roll places are taken.
    pub rolls: u32,
    /// How many expressions have been checked.
    pub size: usize,
    /// How many checks have failed, with or without a diagnostic.
    pub failures: usize,
    /// The words of statements that could not be read, any of which may have been a `let`'s name.
    pub skipped: HashSet<&'a str>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Body<'a> {
    pub fn new(checker: &'a Checker<'a>, setting: Setting, pack: PackId, this: Option<TableId>) -> Self {
        Body {
            checker,
            schema: checker.schema,
            names: checker.names,
            setting,
            pack,
            this,
            previous: None,
            params: 0,
            locals: vec![],
            scope: Scope::default(),
            block_start: 0,
            loops: 0,
            polled: Polled::No,
            outermost_used: usize::MAX,
            links: 0,
            nested: 0,
            covered: false,
            context: Context::Formula,
            written_place: None,
            flow: Flow::default(),
            summary: Summary::default(),
            text: TextFlow::default(),
            rolls: 0,
            size: 0,
            failures: 0,
            skipped: HashSet::new(),
            diagnostics: vec![],
        }
    }

    /// Hands the diagnostics over. One missing guard or `let` may be met at many uses, and is told once.
    pub fn finish(&mut self) {
        let mut seen = HashSet::new();
        for diagnostic in self.diagnostics.drain(..) {
            let may_repeat =
                [codes::UNGUARDED, codes::UNKNOWN_NAME, codes::AMBIGUOUS_NAME].contains(&diagnostic.code);
            if !may_repeat || seen.insert(diagnostic.message.clone()) {
                self.checker.report(diagnostic);
            }
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.failures += usize::from(diagnostic.is_error());
        self.checker.errors.update(|errors| errors + usize::from(diagnostic.is_error()));
        self.diagnostics.push(diagnostic);
    }

    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.accept(Err(Some(diagnostic)))
    }

    pub fn accept<T>(&mut self, found: Found<T>) -> Option<T> {
        self.failures += usize::from(found.is_err());
        self.checker.errors.update(|errors| errors + usize::from(matches!(found, Err(Some(_)))));
        found.map_err(|diagnostic| self.diagnostics.extend(diagnostic)).ok()
    }

    pub fn quote(&self, span: Span) -> String {
        self.checker.quote(span)
    }

    /// Whether this is a test or a line of the REPL.
    pub fn is_trial(&self) -> bool {
        matches!(self.setting, Setting::Test | Setting::Line)
    }

    pub fn take_rolls(&mut self, count: u32) -> RollPlace {
        let first = RollPlace(self.rolls);
        self.rolls = self.rolls.saturating_add(count);
        first
    }

    /// Checks every item, even after one has failed.
    pub fn each<I: IntoIterator, T>(
        &mut self,
        items: I,
        mut check: impl FnMut(&mut Self, I::Item) -> Option<T>,
    ) -> Option<Vec<T>> {
        let checked: Vec<_> = items.into_iter().map(|item| check(self, item)).collect();
        checked.into_iter().collect()
    }

    /// Checks a part that need not be there. It fails only if the part is there and fails.
    pub fn maybe<S, T>(
        &mut self,
        part: Option<S>,
        check: impl FnOnce(&mut Self, S) -> Option<T>,
    ) -> Option<Option<T>> {
        part.map_or(Some(None), |part| check(self, part).map(Some))
    }

    /// Runs `check` in a block of its own, whose names end with it.
    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block_start, self.scope.len());
        let checked = check(self);
        self.scope.truncate(self.block_start);
        self.block_start = outer;
        checked
    }

    /// Starts a block that lasts to the end of the body.
    pub fn open_block(&mut self) {
        self.block_start = self.scope.len();
    }

    pub fn parameters(&mut self, params: &[Param], types: &[Option<Type>]) {
        for (param, &ty) in params.iter().zip(types) {
            self.bind(&param.name, Binder::Parameter, ty);
        }
        self.params = self.locals.len();
        self.open_block();
    }

    pub fn bind(&mut self, name: &Name, binder: Binder, ty: Option<Type>) -> LocalId {
        self.accept(refuse_qualifier(name));
        let twin = self.scope.place_of(&name.text).filter(|&place| place >= self.block_start);
        if let Some(twin) = twin.filter(|_| name.text != "_") {
            self.report(declared_twice(&name.text, self.scope[twin].span, name.span));
        }
        let local = self.new_local(name.text.clone(), ty.unwrap_or(Type::INT));
        let ty = ty.map(|_| self.locals[local.index()].ty);
        self.names.mentions.refer(name.span, || Some(name.span));
        if let Some(ty) = ty {
            self.mention_type(
                name.span,
                &super::term::Term::Value(super::term::node(
                    crate::program::ExprKind::Local(local),
                    ty,
                    name.span,
                )),
            );
        }
        self.scope.push(Binding { name: name.text.clone(), span: name.span, binder, local, ty, used: false });
        local
    }

    /// In a trial the world settles under a local's feet, so its entity is sure only as under a guard.
    pub fn new_local(&mut self, name: SmolStr, mut ty: Type) -> LocalId {
        let local = LocalId::new(self.locals.len());
        if self.is_trial() && !ty.optional && ty.table().is_some_and(|table| self.schema[table].dynamic) {
            ty.optional = true;
            self.flow.guard_local(local);
        }
        self.locals.push(Local { name, ty, assigned: false });
        local
    }
}
