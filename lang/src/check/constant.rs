//! Constants, and the numbers that a declaration needs before there is a world.

use std::ops::RangeInclusive;

use fief_stdlib::FaultKind;
use fief_store::{ValueType, Word};

use super::body::{Body, Setting};
use super::fold::{Folder, Stop};
use super::term::{Term, common, widen};
use super::{Checker, Known, Needed, codes};
use crate::declare::{ConstantId, Declarations, Written};
use crate::diagnostic::Diagnostic;
use crate::program::{PackId, Type};
use crate::source::{Sources, Span};
use crate::syntax;

/// The most expressions in a constant that is written out at each use, those of other constants included.
const LARGEST_UNFOLDED: usize = 100_000;

/// The uses of those with more expressions than this may, all together, come to [`MOST_WRITTEN_OUT`].
const LARGE_UNFOLDED: usize = 1000;
const MOST_WRITTEN_OUT: usize = 2_000_000;

const KEEP_IT: &str = "keep it in a `var`, which is worked out once";

#[derive(Debug)]
pub struct Constant {
    term: Term,
    /// The count of its expressions, if it is not folded. It is then checked anew at each use, so that its
    /// selections get that body's locals.
    unfolded_size: Option<usize>,
}

fn fault_error(fault: FaultKind, span: Span) -> Diagnostic {
    let problem = match fault {
        FaultKind::DivisionByZero => "it divides by zero",
        FaultKind::IntOverflow => "it is too large for an int",
        FaultKind::DateOverflow => "it leaves the years -9999 to 9999",
        FaultKind::NoSuchDate => "there is no such date",
        FaultKind::TextTooLong => "the text is too long",
        _ => "the function has no value for this number",
    };
    Diagnostic::error(codes::CONSTANT_FAULT, format!("this constant cannot be worked out: {problem}"))
        .label(span, "this has no value")
}

impl<'a> Checker<'a> {
    pub(super) fn constant(&self, id: ConstantId, used_at: Span) -> Option<&'a Constant> {
        let definition = &self.declared.constants[id.index()];
        let work_out = || {
            let original = self.work_out(&definition.original, None);
            match &definition.replacement {
                Some(replacement) => {
                    self.work_out(replacement, original.as_ref().map(|original| &original.term))
                }
                None => original,
            }
        };
        self.on_demand(Needed::Constant(id), &self.known.constants[id.index()], used_at, work_out)?.as_ref()
    }

    fn work_out(&self, written: &Written<syntax::Const>, overridden: Option<&Term>) -> Option<Constant> {
        let mut body = Body::new(self, Setting::Constant, written.pack, None);
        let constant = body.constant(&written.syntax, overridden);
        body.finish();
        constant
    }
}

impl Body<'_> {
    fn constant(&mut self, written: &syntax::Const, overridden: Option<&Term>) -> Option<Constant> {
        let (name, span) = (&format!("the constant `{}`", written.name.text), written.value.span);
        let mut term = self.term(&written.value)?;
        self.needs_no_world(name, span)?;
        if let Some(overridden) = overridden {
            term = self.keep_type(term, overridden, name)?;
        }
        match Folder::new(self.schema).term(&term) {
            Ok(term) => Some(Constant { term, unfolded_size: None }),
            Err(Stop::Fault(fault, span)) => self.fail(fault_error(fault, span)),
            Err(Stop::NeedsPlay) if self.size <= LARGEST_UNFOLDED => {
                Some(Constant { term, unfolded_size: Some(self.size) })
            }
            Err(Stop::NeedsPlay) => self.fail(
                Diagnostic::error(
                    codes::TOO_LARGE,
                    format!("{name} is too large to be written out at each use"),
                )
                .label(span, "with the constants that it uses")
                .help(KEEP_IT),
            ),
        }
    }

    fn needs_no_world(&mut self, what: &str, span: Span) -> Option<()> {
        let read = self.summary.reads.values().next().copied().or(self.summary.needs_world);
        let (problem, span) = match read {
            Some(read) => (format!("depend on the world, as `{}` does", self.quote(read)), read),
            None if self.rolls > 0 => ("roll dice".into(), span),
            None => return (self.failures == 0).then_some(()),
        };
        self.fail(
            Diagnostic::error(codes::NOT_CONSTANT, format!("{what} cannot {problem}"))
                .label(span, "this is known only in play")
                .help("use plain values here; what changes in play belongs in a `fn` or a `var`"),
        )
    }

    fn keep_type(&mut self, term: Term, overridden: &Term, name: &str) -> Option<Term> {
        match (term, overridden) {
            (Term::Value(new), Term::Value(old))
                if common(new.ty.value, old.ty.value) == Some(old.ty.value) =>
            {
                Some(Term::Value(widen(new, old.ty.value)))
            }
            (Term::Source(new), Term::Source(old)) if new.member == old.member => Some(Term::Source(new)),
            (Term::Duration(count, unit), Term::Duration(old, _))
                if count.ty == Type::INT || old.ty == Type::NUM =>
            {
                Some(Term::Duration(count, unit))
            }
            (new @ (Term::Source(_) | Term::NoItems(_)), Term::NoItems(_))
            | (new @ Term::NoItems(_), Term::Source(_))
            | (new @ (Term::Value(_) | Term::Nobody(_)), Term::Nobody(_)) => Some(new),
            (new, old) => self.fail(
                Diagnostic::error(
                    codes::CHANGED_SIGNATURE,
                    format!("an override of {name} must keep its type"),
                )
                .label(new.span(), format!("this is {}", self.describe(&new)))
                .label(old.span(), format!("the original is {}", self.describe(old))),
            ),
        }
    }

    pub fn use_constant(&mut self, id: ConstantId, span: Span) -> Option<Term> {
        let constant = self.checker.constant(id, span)?;
        let Some(size) = constant.unfolded_size else { return Some(constant.term.clone().at(span)) };
        if size > LARGE_UNFOLDED {
            self.afford(size, span)?;
        }
        let written = self.checker.declared.constants[id.index()].current();
        let pack = std::mem::replace(&mut self.pack, written.pack);
        let (this, scope, block_start) =
            (self.this.take(), std::mem::take(&mut self.scope), self.block_start);
        // The constants that it uses are counted in its size.
        let counted = self.checker.written_out.replace(0);
        let term = self.term(&written.syntax.value);
        self.checker.written_out.set(counted);
        (self.pack, self.this, self.scope, self.block_start) = (pack, this, scope, block_start);
        Some(self.keep_type(term?, &constant.term, &written.syntax.name.text)?.at(span))
    }

    /// Counts one more use of a large constant, so that a short script cannot take up all memory.
    fn afford(&mut self, size: usize, span: Span) -> Option<()> {
        let before = self.checker.written_out.replace(self.checker.written_out.get() + size);
        if before + size <= MOST_WRITTEN_OUT {
            return Some(());
        }
        let message = format!("`{}` is too large to be written out at so many uses", self.quote(span));
        let error = Diagnostic::error(codes::TOO_LARGE, message).label(span, "one too many").help(KEEP_IT);
        self.accept(Err((before <= MOST_WRITTEN_OUT).then_some(error)))
    }

    fn number(&mut self, expr: &syntax::Expr, ty: ValueType, what: &str) -> Option<Word> {
        let value = self.typed(expr, Type::of(ty), what)?;
        self.needs_no_world(what, expr.span)?;
        match Folder::new(self.schema).word(&value) {
            Ok(word) => Some(word),
            Err(Stop::Fault(fault, span)) => self.fail(fault_error(fault, span)),
            Err(Stop::NeedsPlay) => self.fail(
                Diagnostic::error(
                    codes::NOT_CONSTANT,
                    format!("{what} must be known before the world is made"),
                )
                .label(expr.span, "this uses a function or a selection")
                .help("use only numbers, constants, operators and built-ins"),
            ),
        }
    }

    pub fn count(&mut self, expr: &syntax::Expr, what: &str, allowed: RangeInclusive<i64>) -> Option<i64> {
        let count = self.number(expr, ValueType::Int, what)?.cast_signed();
        if allowed.contains(&count) {
            return Some(count);
        }
        let message = format!("{what} needs a number from {} to {}", allowed.start(), allowed.end());
        self.fail(Diagnostic::error(codes::BAD_RANGE, message).label(expr.span, format!("this is {count}")))
    }
}

/// Works out numbers for `declare`. Mistakes inside the constants that they use are left for `program`.
pub struct Calculator<'a> {
    declared: &'a Declarations,
    known: Known,
    sources: &'a Sources,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Calculator<'a> {
    pub fn new(declared: &'a Declarations, sources: &'a Sources) -> Self {
        Calculator { declared, known: Known::new(declared), sources, diagnostics: vec![] }
    }

    pub fn calendar(&self) -> fief_store::Calendar {
        self.declared.outline.schema.calendar
    }

    fn run<T>(&mut self, pack: PackId, work: impl FnOnce(&mut Body) -> T) -> T {
        let checker = Checker::new(self.declared, None, &self.known, self.sources);
        let mut body = Body::new(&checker, Setting::Constant, pack, None);
        let result = work(&mut body);
        self.diagnostics.append(&mut body.diagnostics);
        result
    }

    pub fn value(&mut self, expr: &syntax::Expr, pack: PackId, ty: ValueType, what: &str) -> Option<Word> {
        self.run(pack, |body| body.number(expr, ty, what))
    }

    pub fn count(
        &mut self,
        written: &Written<syntax::Expr>,
        what: &str,
        allowed: RangeInclusive<i64>,
    ) -> Option<i64> {
        self.run(written.pack, |body| body.count(&written.syntax, what, allowed))
    }
}
