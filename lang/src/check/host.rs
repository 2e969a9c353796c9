//! The calls that only the host's own script can make.
//!
//! What a host registers is written out as ordinary functions and rules, whose bodies hand values to Rust and
//! take values back. So it is typed, scheduled and checked as any script is.

use fief_store::ValueType;

use super::body::{Body, Setting};
use super::codes;
use super::summary::Summary;
use super::term::node;
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, HostCall, HostKind, Type};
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
        self.summary.needs_world.get_or_insert(span);
        if kind == HostKind::Effect {
            (self.summary.is_effect, self.summary.calls_host_effect) = (true, true);
        }
        let call = HostCall {
            routine: routine as usize,
            kind,
            types: args.iter().map(|arg| arg.ty.value).collect(),
        };
        let ty = if kind == HostKind::Function { args.first()?.ty } else { Type::INT };
        Some(node(ExprKind::Host(call.into(), args), ty, span))
    }

    /// The place is not read.
    fn type_of_output(&mut self, place: &syntax::Expr) -> Option<Type> {
        let summary = std::mem::take(&mut self.summary);
        let term = self.term(place);
        self.summary = summary;
        let ty = self.single(term?, "what the host writes")?.ty;
        if matches!(ty.value, ValueType::Int | ValueType::Num | ValueType::Flag) {
            return Some(ty);
        }
        self.fail(
            Diagnostic::error(codes::BAD_ARGUMENTS, "a host's routine gives only ints, nums and flags")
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
