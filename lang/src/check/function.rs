//! Functions, each checked when it is first called.

use super::body::{Body, Setting};
use super::built_text::TextUse;
use super::statement::always_leaves;
use super::summary::Summary;
use super::{Checker, Needed, codes};
use crate::declare::{Definition, Written};
use crate::diagnostic::Diagnostic;
use crate::program::{Block, Function, FunctionId, Stmt, StmtKind, Type};
use crate::source::Span;
use crate::syntax;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Returns {
    Nothing,
    Value(Type),
    /// A mistake hides it.
    Unknown,
}

/// What a caller must know of a function.
#[derive(Debug)]
pub struct Callee {
    pub returns: Returns,
    pub rolls: u32,
    pub summary: Summary,
    pub text: TextUse,
    /// If not, the summary may lack what the statements with mistakes do.
    is_whole: bool,
}

impl Callee {
    /// Whether a call makes sense as a statement.
    pub fn may_stand_alone(&self) -> bool {
        self.summary.is_effect || self.returns == Returns::Nothing || !self.is_whole
    }
}

impl<'a> Checker<'a> {
    pub(super) fn functions(&self) -> Vec<Function> {
        for (position, definition) in self.declared.functions.iter().enumerate() {
            self.callee(FunctionId::new(position), definition.original.syntax.name.span);
        }
        let mut functions = self.functions.take();
        functions.sort_by_key(|(id, _)| *id);
        functions.into_iter().map(|(_, function)| function).collect()
    }

    /// `None` where the call at `called_at` is recursive.
    pub(super) fn callee(&self, id: FunctionId, called_at: Span) -> Option<&'a Callee> {
        self.on_demand(Needed::Function(id), &self.known.functions[id.index()], called_at, || {
            if let Some(by_row) = self.declared.versions.by_row.get(&id) {
                let (function, callee) = self.dispatcher(id, by_row);
                self.functions.borrow_mut().push((id, function));
                return callee;
            }
            let definition = &self.declared.functions[id.index()];
            let (original, current) = (&definition.original, definition.current());
            let kept = definition.replacement.as_ref().map(|_| match self.stated_result(original) {
                Some(returns) => returns,
                None => self.function(definition, original, None, None).1.returns,
            });
            let returns = match (self.stated_result(current), kept) {
                (Some(own), Some(kept))
                    if own != kept && own != Returns::Unknown && kept != Returns::Unknown =>
                {
                    let name = &current.syntax.name;
                    let message = format!("{} must keep the type of its result", version(&current.syntax));
                    self.report(
                        Diagnostic::error(codes::CHANGED_SIGNATURE, message)
                            .label(name.span, "this gives another type")
                            .label(original.syntax.name.span, "than the original"),
                    );
                    Some(Returns::Unknown)
                }
                (own, kept) => own.or(kept),
            };
            let (function, callee) = self.function(
                definition,
                current,
                returns,
                self.declared.versions.previous.get(&id).copied(),
            );
            self.functions.borrow_mut().push((id, function));
            callee
        })
    }

    /// `None` where the result is to be inferred.
    fn stated_result(&self, written: &Written<syntax::Function>) -> Option<Returns> {
        match (&written.syntax.returns, &written.syntax.body) {
            (Some(ty), _) => Some(
                self.accept(self.names.value_type(ty, written.pack)).map_or(Returns::Unknown, Returns::Value),
            ),
            (None, syntax::Body::Value(_)) => None,
            (None, _) => Some(Returns::Nothing),
        }
    }

    fn function(
        &self,
        definition: &Definition<syntax::Function>,
        Written { pack, syntax }: &Written<syntax::Function>,
        returns: Option<Returns>,
        previous: Option<FunctionId>,
    ) -> (Function, Callee) {
        let mut body =
            Body::new(self, Setting::Function(returns.unwrap_or(Returns::Unknown)), *pack, definition.table);
        body.previous = previous;
        body.parameters(&syntax.params, &definition.params);
        body.refuse_targets(&syntax.params, "take it out, and test the value with `in` where it is used");
        if let Some((table, key)) = definition.table.zip(syntax.row.as_ref()) {
            body.keyed(table, key, key.span);
        }
        let block = match &syntax.body {
            syntax::Body::Value(value) => body.formula_body(syntax, value, returns).into_iter().collect(),
            syntax::Body::Block(block) => body.block_body(&syntax.name, block),
            syntax::Body::Absent => body.absent_routine(&syntax.name).into_iter().collect(),
            syntax::Body::Module(_) => body.module_formula(syntax).into_iter().collect(),
        };
        if syntax.is_extern && !matches!(syntax.body, syntax::Body::Module(_)) {
            body.act_as_routine(syntax);
        }
        body.into_function(definition, syntax.name.span, block)
    }
}

/// What a message calls a function that must be like another.
fn version(function: &syntax::Function) -> String {
    match &function.row {
        Some(key) => format!("`{}` for the row `{}`", function.name.text, key.text),
        None => format!("an override of `{}`", function.name.text),
    }
}

impl Body<'_> {
    pub fn into_function(
        mut self,
        definition: &Definition<syntax::Function>,
        span: Span,
        body: Block,
    ) -> (Function, Callee) {
        self.finish();
        let returns = if let Setting::Function(returns) = self.setting { returns } else { Returns::Unknown };
        let function = Function {
            name: definition.name.clone(),
            span,
            receiver: definition.table,
            params: self.params,
            locals: self.locals,
            result: if let Returns::Value(ty) = returns { Some(ty) } else { None },
            body,
            is_effect: self.summary.is_effect,
            rolls: self.rolls,
        };
        let (text, is_whole) = (self.text.summary(self.params), self.failures == 0);
        (function, Callee { returns, rolls: self.rolls, summary: self.summary, text, is_whole })
    }

    /// The body of `fn name = value`.
    fn formula_body(
        &mut self,
        function: &syntax::Function,
        value: &syntax::Expr,
        returns: Option<Returns>,
    ) -> Option<Stmt> {
        let (what, span) = (&format!("the result of `{}`", function.name.text), value.span);
        let term = self.term(value);
        // An effect in it is a mistake already, which its callers do not repeat.
        self.summary.is_effect = false;
        let value = match returns {
            None => self.single(term?, what)?,
            Some(Returns::Value(ty)) => self.coerce(term?, ty, what)?,
            Some(Returns::Unknown) => return None,
            Some(Returns::Nothing) => {
                let message = format!("{} must give no result, like the original", version(function));
                return self.fail(
                    Diagnostic::error(codes::CHANGED_SIGNATURE, message).label(span, "this is a result"),
                );
            }
        };
        self.setting = Setting::Function(returns.unwrap_or(Returns::Value(value.ty)));
        self.return_text(&value);
        Some(Stmt { kind: StmtKind::Return(Some(value)), span })
    }

    fn block_body(&mut self, name: &syntax::Name, block: &syntax::Block) -> Block {
        let checked = self.block(block);
        if let Setting::Function(Returns::Value(ty)) = self.setting
            && !always_leaves(block)
            && self.failures == 0
        {
            let message =
                format!("`{}` must give {}, but can end without a `return`", name.text, self.a(ty.value));
            self.report(
                Diagnostic::error(codes::BAD_RETURN, message)
                    .label(name.span, "not every way through this returns")
                    .help("end it with a `return`"),
            );
        }
        checked
    }
}
