//! Helps that depend on where a mistake stands. Each edit that they suggest must compile there, and mean what was meant.

use super::body::{Body, Setting};
use super::call::Standing;
use super::codes;
use super::scope::Binder;
use crate::diagnostic::Diagnostic;
use crate::lex::{self, Kind};
use crate::program::{Expr, ExprKind, LocalId};
use crate::source::Span;

/// What the expression that is being checked is a part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// With the count of names in scope at its start.
    Statement(usize),
    /// A `when` or `let` of an event, or an option's `when`.
    Head,
    /// What has no line above it for a guard: a default, a clause, or `fn name = value`.
    Formula,
}

/// What is done with an entity that may be nobody.
#[derive(Clone, Copy)]
pub enum Use {
    /// This value is read from it.
    Read(Span),
    /// It is itself the value, or is written to, or has an effect called on it.
    Itself,
}

/// The local that a path starts from.
fn root_of(value: &Expr) -> Option<LocalId> {
    match &value.kind {
        ExprKind::Local(local) => Some(*local),
        ExprKind::Column(_, owner) | ExprKind::Variable(_, Some(owner)) | ExprKind::Require(owner) => {
            root_of(owner)
        }
        _ => None,
    }
}

impl Body<'_> {
    pub fn within<T>(&mut self, context: Context, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let checked = check(self);
        self.context = outer;
        checked
    }

    /// A piece of the script as an operand: in parentheses, if it has operators of its own.
    pub fn operand(&self, span: Span) -> String {
        let mut depth = 0;
        let is_loose = lex::tokens(span.file, self.checker.sources.text(span)).tokens.iter().any(|token| {
            depth += i32::from(token.kind.opens()) - i32::from(token.kind.closes());
            depth == 0 && (token.kind.is_binary_operator() || matches!(token.kind, Kind::If | Kind::Not))
        });
        if is_loose { format!("({})", self.quote(span)) } else { self.quote(span) }
    }

    /// The names of the selections around this point that no statement can stand inside.
    fn inline_members(&self) -> impl Iterator<Item = LocalId> {
        let first = if let Context::Statement(names) = self.context { names } else { 0 };
        self.scope.iter().skip(first).filter(|it| it.binder == Binder::Selection).map(|it| it.local)
    }

    fn way_to_guard(&self, path: &str) -> String {
        match (self.context, self.setting) {
            (Context::Statement(_), Setting::Rule) => {
                format!("`if exists({path}) {{ … }}`, or `when exists({path})`")
            }
            (Context::Statement(_), _) => format!("`if exists({path}) {{ … }}`"),
            (Context::Head, _) => format!("`when exists({path})` above it"),
            (Context::Formula, _) => format!("`if exists({path}) then … else …`"),
        }
    }

    pub fn unguarded(&self, value: &Expr, used: Use) -> Diagnostic {
        let quoted = self.quote(value.span);
        let error = Diagnostic::error(codes::UNGUARDED, format!("`{quoted}` may be nobody here"))
            .label(value.span, "this needs a guard or a fallback");
        let can_name = self.context != Context::Formula && self.inline_members().next().is_none();
        let error = match super::guard::Path::of(value) {
            None if can_name => error.help(format!(
                "name it with `let x = {quoted}`, and guard the name: {}",
                self.way_to_guard("x")
            )),
            None => error,
            Some(_) if root_of(value).is_some_and(|root| self.inline_members().any(|it| it == root)) => error
                .help(format!(
                    "guard it in the selection, ahead of any other condition: `where exists({quoted})`"
                )),
            Some(path) => match self.flow.end_of_guard(&path) {
                Some((span, why)) => error
                    .label(span, why)
                    .help(format!("guard it again: {}", self.way_to_guard(&quoted)))
                    .help(format!("or name it while it is still guarded: `let x = {quoted}`")),
                None => error.help(format!("guard it: {}", self.way_to_guard(&quoted))),
            },
        };
        let or = if error.helps.is_empty() { "" } else { "or " };
        match used {
            Use::Read(whole) if self.written_place.is_none_or(|place| place.start != whole.start) => {
                error.help(format!("{or}give a fallback: `({} ?? value)`", self.quote(whole)))
            }
            _ => error
                .help(format!("{or}name who stands in for it: `({} ?? other)`", self.operand(value.span))),
        }
    }

    /// `gives_value` if a `let` can hold what the effect gives.
    pub fn misplaced_effect(
        &self,
        name: &str,
        span: Span,
        standing: Standing,
        gives_value: bool,
    ) -> Diagnostic {
        let place = if standing == Standing::Head { "an event's head" } else { "an expression" };
        let help = match (self.context, self.setting) {
            (Context::Statement(_), _) if self.inline_members().next().is_some() => {
                "go through the members with `for`, and give it a line of its own there".into()
            }
            (Context::Statement(_), _) if gives_value => {
                format!("give it a line of its own: `let x = {}`", self.quote(span))
            }
            (Context::Statement(_), _) => "give it a line of its own".into(),
            (_, Setting::Event) => "move it into `do { }`".into(),
            (_, Setting::Function(_)) => {
                "give the function a block `{ … }` in place of its `=`, and this a line of its own".into()
            }
            _ => "do this in an event `on start`".to_string(),
        };
        Diagnostic::error(
            codes::MISPLACED_EFFECT,
            format!("`{name}` changes the world, so it cannot stand in {place}"),
        )
        .label(span, "this is an effect")
        .help(help)
    }

    /// In a rule, a `spawn` gives no row to hold.
    pub fn misplaced_spawn(&self, span: Span, standing: Standing) -> Diagnostic {
        self.misplaced_effect("spawn", span, standing, self.setting != Setting::Rule)
    }
}
