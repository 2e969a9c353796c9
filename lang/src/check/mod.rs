//! Types and guards: from declarations to the checked program.
//!
//! A check that fails gives `None`, having reported why or knowing that something else has. Whatever holds
//! it fails in silence, but still checks its other parts. So one mistake gives one error, and ten give ten.

mod assignment;
mod body;
mod built_in;
mod built_text;
mod call;
mod chain;
mod condition;
mod constant;
mod default;
mod duration;
mod event;
mod expression;
mod fold;
mod function;
mod guard;
mod help;
mod host;
mod lookup;
mod numbers;
mod operator;
mod phrases;
mod request;
mod rule;
mod scope;
mod selection;
mod statement;
mod summary;
mod term;
mod test;
mod timing;
mod traps;
mod versions;

#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::OnceLock;

use fief_store::Schema;
use indexmap::IndexSet;

pub use numbers::numbers;

use crate::codes;
use crate::declare::{ConstantId, Declarations, Found, Names};
use crate::diagnostic::{Diagnostic, excerpt};
use crate::program::{Function, FunctionId, Local, LocalId, Program, Script, StartingRows};
use crate::source::{Sources, Span};
use crate::syntax::{self, Name};

/// A program, with what it takes to check further lines against it.
#[derive(Debug)]
pub struct Checked {
    /// Fit to run only if there were no errors.
    pub program: Program,
    declarations: Declarations,
    rows: Vec<StartingRows>,
    known: Known,
}

impl Checked {
    pub fn take_mentions(&self) -> crate::mentions::Mentions {
        self.declarations.names.mentions.take()
    }

    pub fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    /// By `TableId`.
    pub fn rows(&self) -> &[StartingRows] {
        &self.rows
    }
}

/// What is typed at the REPL or given to `--eval`.
#[derive(Clone, Debug)]
pub struct Line {
    pub script: Script,
    /// The top-level `let`s that later lines can see, inherited ones included unless hidden.
    pub lasting: Vec<LocalId>,
}

/// Takes the starting rows by `TableId`. The diagnostics are in the order of their places.
pub fn program(
    declarations: Declarations,
    rows: Vec<StartingRows>,
    sources: &Sources,
) -> (Checked, Vec<Diagnostic>) {
    let known = Known::new(&declarations);
    let checker = Checker::new(&declarations, Some(&rows), &known, sources);
    for id in (0..declarations.constants.len()).map(ConstantId::new) {
        checker.constant(id, declarations.constants[id.index()].original.syntax.name.span);
    }
    let functions = checker.functions();
    let (rules, stages) = checker.rules_and_stages();
    let (events, event_order) = checker.events();
    let mut program = Program {
        phrases: Default::default(),
        outline: declarations.outline.clone(),
        defaults: checker.defaults(),
        starting_values: checker.starting_values(),
        templates: checker.templates(),
        functions,
        rules,
        stages,
        events,
        event_order,
        clauses: declarations.clauses.iter().map(|(name, _)| name.clone()).collect(),
        tests: declarations.tests.iter().map(|test| checker.test(test)).collect(),
    };
    program.phrases = phrases::find(&program);
    checker.warn_of_traps(&program);
    let diagnostics = checker.into_diagnostics();
    (Checked { program, declarations, rows, known }, diagnostics)
}

/// Checks a test's statements, which see every pack and the `let`s of earlier lines.
pub fn line(
    checked: &Checked,
    inherited: &[Local],
    statements: &syntax::Block,
    sources: &Sources,
) -> (Line, Vec<Diagnostic>) {
    let checker = Checker::new(&checked.declarations, Some(&checked.rows), &checked.known, sources);
    let line = checker.line(inherited, statements);
    (line, checker.into_diagnostics())
}

/// What is worked out once, when it is first needed.
#[derive(Debug)]
struct Known {
    /// `None` for one with a mistake.
    constants: Vec<OnceLock<Option<constant::Constant>>>,
    functions: Vec<OnceLock<function::Callee>>,
}

impl Known {
    fn new(declared: &Declarations) -> Self {
        Known {
            constants: declared.constants.iter().map(|_| OnceLock::new()).collect(),
            functions: declared.functions.iter().map(|_| OnceLock::new()).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Needed {
    Constant(ConstantId),
    Function(FunctionId),
}

/// Each link of such a chain waits on the stack, with some kilobytes.
const LONGEST_NEED: usize = 5000;

/// What all bodies share.
struct Checker<'a> {
    declared: &'a Declarations,
    schema: &'a Schema,
    names: &'a Names,
    /// `None` before the data is read.
    rows: Option<&'a [StartingRows]>,
    known: &'a Known,
    sources: &'a Sources,
    /// What is being checked, each needed by the one before.
    under_way: RefCell<IndexSet<Needed>>,
    /// Those at which a ring has been reported.
    rings: RefCell<HashSet<Needed>>,
    functions: RefCell<Vec<(FunctionId, Function)>>,
    sightings: RefCell<traps::Sightings>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    /// How many the bodies have met so far.
    errors: Cell<usize>,
    has_long_chain: Cell<bool>,
    /// How many expressions the uses of large constants have been written out as.
    written_out: Cell<usize>,
}

impl<'a> Checker<'a> {
    fn new(
        declared: &'a Declarations,
        rows: Option<&'a [StartingRows]>,
        known: &'a Known,
        sources: &'a Sources,
    ) -> Self {
        Checker {
            declared,
            schema: &declared.outline.schema,
            names: &declared.names,
            rows,
            known,
            sources,
            under_way: RefCell::default(),
            rings: RefCell::default(),
            functions: RefCell::default(),
            sightings: RefCell::default(),
            diagnostics: RefCell::default(),
            errors: Cell::new(0),
            has_long_chain: Cell::new(false),
            written_out: Cell::new(0),
        }
    }

    fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    fn accept<T>(&self, found: Found<T>) -> Option<T> {
        found.map_err(|diagnostic| self.diagnostics.borrow_mut().extend(diagnostic)).ok()
    }

    /// A mistake in a declaration may be met from many bodies, and is told once.
    fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.into_inner();
        if self.errors.get() >= expression::MOST_ERRORS {
            let message = format!("checking ended after {} errors", expression::MOST_ERRORS);
            diagnostics
                .push(Diagnostic::error(codes::TOO_LARGE, message).help("mend these, and check again"));
        }
        let mut seen = HashSet::new();
        diagnostics.retain(|diagnostic| seen.insert((diagnostic.span(), diagnostic.message.clone())));
        diagnostics.sort_by_key(Diagnostic::span);
        diagnostics
    }

    /// Fills `cell` unless that is under way already, in which case `used_at` closes a ring.
    fn on_demand<T>(
        &self,
        needed: Needed,
        cell: &'a OnceLock<T>,
        used_at: Span,
        work_out: impl FnOnce() -> T,
    ) -> Option<&'a T> {
        if let Some(value) = cell.get() {
            return Some(value);
        }
        if self.under_way.borrow().len() == LONGEST_NEED {
            let message = format!("more than {LONGEST_NEED} constants or functions each need the next");
            let error = Diagnostic::error(codes::TOO_LARGE, message).label(used_at, "one too many");
            if !self.has_long_chain.replace(true) {
                self.report(error.help("work the values out in a loop, or keep them in a table"));
            }
            return None;
        }
        let (position, is_new) = self.under_way.borrow_mut().insert_full(needed);
        if !is_new {
            if self.rings.borrow_mut().insert(needed) {
                self.report_ring(position, used_at);
            }
            return None;
        }
        let value = with_stack(work_out);
        self.under_way.borrow_mut().pop();
        Some(cell.get_or_init(|| value))
    }

    fn report_ring(&self, start: usize, used_at: Span) {
        let name = |&needed: &Needed| match needed {
            Needed::Constant(id) => &self.declared.constants[id.index()].current().syntax.name,
            Needed::Function(id) => &self.declared.functions[id.index()].current().syntax.name,
        };
        let under_way = self.under_way.borrow();
        let ring: Vec<_> = under_way.iter().skip(start).map(name).collect();
        self.report(match under_way[start] {
            Needed::Constant(_) => {
                ring_error(&ring, "is worked out from", used_at).help("give one a plain value")
            }
            Needed::Function(_) => ring_error(&ring, "calls", used_at)
                .help("there is no recursion: use `for`, or `chain(x.link)`"),
        });
    }

    /// A piece of the script, cut to fit a message.
    fn quote(&self, span: Span) -> String {
        excerpt(self.sources.text(span))
    }
}

/// The error for declarations of which each needs the next, and the last the first.
fn ring_error(ring: &[&Name], verb: &str, closed_at: Span) -> Diagnostic {
    const MOST_NAMED: usize = 6;
    let mut message = format!("`{}` {verb} itself", ring[0].text);
    for (position, name) in ring.iter().enumerate().take(MOST_NAMED).skip(1) {
        message += &format!(", {}`{}`", if position == 1 { "through " } else { "" }, name.text);
    }
    if ring.len() > MOST_NAMED {
        message += &format!(" and {} more", ring.len() - MOST_NAMED);
    }
    Diagnostic::error(codes::RING, message).label(closed_at, "the ring closes here")
}

/// Functions are checked as they are called, so the depth of the checker's recursion is the script's to choose.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
