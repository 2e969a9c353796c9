//! Calls that leave the script: those that only the host's own script can make, and the bodies of `extern`s.
//!
//! What a host registers is written out as ordinary functions and rules, whose bodies hand values to Rust and
//! take values back. So it is typed, scheduled and checked as any script is.

use fief_store::ValueType;

use super::body::{Body, Setting};
use super::codes;
use super::function::Returns;
use super::summary::Summary;
use super::term::node;
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, HostCall, HostKind, LocalId, Routine, Stmt, StmtKind, Type};
use crate::source::Span;
use crate::syntax;

impl Body<'_> {
    /// `None` for any other call.
    pub fn host_call(&mut self, word: &str, args: &[syntax::Expr], span: Span) -> Option<Option<Expr>> {
        if self.checker.declared.host != Some(self.pack) {
            return None;
        }
        Some(match (word, args) {
            ("host_function", [routine, args @ ..]) => self.routine(HostKind::Function, routine, args, span),
            ("host_system", [routine, args @ ..]) => self.routine(HostKind::System, routine, args, span),
            ("host_effect", [routine, args @ ..]) => self.routine(HostKind::Effect, routine, args, span),
            ("host_output", [ticket, place]) => {
                let (ticket, ty) = (self.typed(ticket, Type::INT, "a ticket"), self.type_of_output(place));
                ticket.zip(ty).map(|(ticket, ty)| node(ExprKind::HostOutput(Box::new(ticket)), ty, span))
            }
            ("host_zero", [place]) => {
                self.type_of_output(place).map(|ty| node(ExprKind::Constant(0), ty, span))
            }
            _ => return None,
        })
    }

    fn routine(
        &mut self,
        kind: HostKind,
        routine: &syntax::Expr,
        args: &[syntax::Expr],
        span: Span,
    ) -> Option<Expr> {
        let ExprKind::Constant(routine) = self.typed(routine, Type::INT, "a routine")?.kind else {
            return None;
        };
        let args = self.each(args, |body, arg| {
            let term = body.term(arg)?;
            body.single(term, "what the host reads")
        })?;
        Some(self.call_of(Routine::Registered(routine as usize), kind, args, span))
    }

    fn call_of(&mut self, routine: Routine, kind: HostKind, args: Vec<Expr>, span: Span) -> Expr {
        self.summary.needs_world.get_or_insert(span);
        if kind == HostKind::Effect {
            (self.summary.is_effect, self.summary.calls_host_effect) = (true, true);
        }
        let call = HostCall { routine, kind, types: args.iter().map(|arg| arg.ty).collect() };
        let ty = args.first().filter(|_| kind == HostKind::Function).map_or(Type::INT, |zero| zero.ty);
        node(ExprKind::Host(call.into(), args), ty, span)
    }

    /// The body of an `extern` that has no stand-in.
    pub fn absent_routine(&mut self, name: &syntax::Name) -> Option<Stmt> {
        let (routine, span) = (Routine::Absent(name.text.clone()), name.span);
        let kind = match self.setting {
            Setting::Function(Returns::Value(ty)) => {
                let zero = node(ExprKind::Constant(0), ty, span);
                StmtKind::Return(Some(self.call_of(routine, HostKind::Function, vec![zero], span)))
            }
            Setting::Function(Returns::Nothing) => {
                let this =
                    self.this.map(|table| node(ExprKind::This, Type::of(ValueType::Entity(table)), span));
                let args = this.into_iter().chain(self.own_params(span)).collect();
                let call = self.call_of(routine, HostKind::Effect, args, span);
                StmtKind::Let(self.new_local("_".into(), Type::INT), call)
            }
            _ => return None,
        };
        Some(Stmt { kind, span })
    }

    fn own_params(&self, span: Span) -> impl Iterator<Item = Expr> {
        let params = self.locals[..self.params].iter().enumerate();
        params.map(move |(at, local)| node(ExprKind::Local(LocalId::new(at)), local.ty, span))
    }

    /// The body of an `extern` that is `from` a module.
    pub fn module_formula(&mut self, function: &syntax::Function) -> Option<Stmt> {
        let (Setting::Function(Returns::Value(ty)), span) = (self.setting, function.name.span) else {
            return None;
        };
        let args =
            Vec::from_iter([node(ExprKind::Constant(0), ty, span)].into_iter().chain(self.own_params(span)));
        let written = function.returns.iter().chain(function.params.iter().map(|param| &param.ty));
        for (arg, written) in args.iter().zip(written) {
            if !matches!(arg.ty.value, ValueType::Int | ValueType::Num | ValueType::Flag) {
                self.report(
                    Diagnostic::error(
                        codes::BAD_ARGUMENTS,
                        "a module takes and gives only ints, nums and flags",
                    )
                    .label(written.span, format!("this is {}", self.a(arg.ty.value)))
                    .help("pass the numbers that it needs, and turn its result into this in a `fn`"),
                );
            }
        }
        let call =
            self.call_of(Routine::Formula(function.name.text.clone(), span), HostKind::Function, args, span);
        Some(Stmt { kind: StmtKind::Return(Some(call)), span })
    }

    /// Holds an `extern` to what the host's routine will be held to, so that what passes a check also loads in the game.
    pub fn act_as_routine(&mut self, function: &syntax::Function) {
        self.summary.needs_world.get_or_insert(function.name.span);
        let (Setting::Function(Returns::Value(ty)), Some(written)) = (self.setting, &function.returns) else {
            return;
        };
        match ty.value {
            ValueType::Int | ValueType::Num | ValueType::Flag => {}
            ValueType::Text => self.return_text(&node(ExprKind::Format(vec![]), ty, function.name.span)),
            _ => self.report(
                Diagnostic::error(
                    codes::BAD_ARGUMENTS,
                    "a host's function gives only ints, nums, flags and texts",
                )
                .label(written.span, format!("this is {}", self.a(ty.value)))
                .help("give a number, and let a script turn it into this"),
            ),
        }
    }

    /// The place is not read.
    fn type_of_output(&mut self, place: &syntax::Expr) -> Option<Type> {
        let summary = std::mem::take(&mut self.summary);
        let term = self.term(place);
        self.summary = summary;
        let ty = self.single(term?, "what the host writes")?.ty;
        if matches!(ty.value, ValueType::Int | ValueType::Num | ValueType::Flag | ValueType::Entity(_)) {
            return Some(ty);
        }
        self.fail(
            Diagnostic::error(
                codes::BAD_ARGUMENTS,
                "a host's routine writes only ints, nums, flags and links",
            )
            .label(place.span, format!("this is {}", self.a(ty.value)))
            .help("give a number, and let a script turn it into this"),
        )
    }

    /// A rule runs on many threads, and in no order that a host could rely on.
    pub fn absorb_host_effect(&mut self, callee: &Summary, span: Span) {
        self.summary.calls_host_effect |= callee.calls_host_effect;
        if callee.calls_host_effect && self.setting == Setting::Rule {
            self.report(
                Diagnostic::error(codes::MISPLACED_EFFECT, "a rule cannot call an effect of the host's")
                    .label(span, "this leads to one")
                    .help("`fire` an event from here, and call it there"),
            );
        }
    }
}
