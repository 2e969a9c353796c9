//! Calls of one version of a function: `previous`, and the version for a keyed row.

use fief_stdlib::dice::of_name;

use super::Checker;
use super::body::{Body, Setting};
use super::call::Standing;
use super::codes;
use super::function::{Callee, Returns};
use super::term::{Term, constant, entity, node};
use crate::declare::ByRow;
use crate::diagnostic::Diagnostic;
use crate::program::{
    Block, Call, Expr, ExprKind, Function, FunctionId, LocalId, Property, Relation, RollPlace, Stmt,
    StmtKind, Type,
};
use crate::source::Span;
use crate::syntax::{self, Name};

/// What no script has written has no place, which tells `why` to pass over it.
fn unwritten(kind: StmtKind) -> Stmt {
    Stmt { kind, span: Span::default() }
}

/// A binary search among blocks, by the hashes of their keys.
fn search(hash: &Expr, mut rows: Vec<(i64, Block)>) -> Block {
    let compare = |relation, other: i64| {
        let sides = [hash.clone(), constant(other.cast_unsigned(), Type::INT, hash.span)];
        node(ExprKind::Compare(relation, Box::new(sides)), Type::FLAG, hash.span)
    };
    let upper = rows.split_off(rows.len() / 2);
    let branch = match rows.is_empty() {
        true => StmtKind::If(
            upper.into_iter().map(|(own, block)| (compare(Relation::Equal, own), block)).collect(),
            vec![],
        ),
        false => {
            StmtKind::If(vec![(compare(Relation::Less, upper[0].0), search(hash, rows))], search(hash, upper))
        }
    };
    vec![unwritten(branch)]
}

impl Checker<'_> {
    /// The function that has the name. It only calls the version for its row.
    pub(super) fn dispatcher(&self, id: FunctionId, by_row: &ByRow) -> (Function, Callee) {
        let definition = &self.declared.functions[id.index()];
        let (written, general) = (definition.current(), by_row.general.unwrap_or(id));
        let returns =
            self.callee(general, written.syntax.name.span).map_or(Returns::Unknown, |it| it.returns);
        let mut body = Body::new(self, Setting::Function(returns), written.pack, definition.table);
        body.parameters(&written.syntax.params, &definition.params);
        let mut rows: Vec<_> =
            by_row.rows.iter().map(|(key, &row)| (of_name(key).cast_signed(), body.hand_over(row))).collect();
        rows.sort_by_key(|&(hash, _)| hash);
        let (local, span) = (body.new_local("_".into(), Type::INT), Span::default());
        let hash = body
            .this(span)
            .map(|this| node(ExprKind::Property(Property::KeyHash, Box::new(this)), Type::INT, span));
        let mut block = Vec::from_iter(hash.map(|hash| unwritten(StmtKind::Let(local, hash))));
        block.extend(search(&node(ExprKind::Local(local), Type::INT, span), rows));
        block.extend(body.hand_over(general));
        body.into_function(definition, written.syntax.name.span, block)
    }
}

impl Body<'_> {
    /// Calls a version with this function's own arguments, and returns. Only one runs, so all share their rolls' places.
    fn hand_over(&mut self, version: FunctionId) -> Block {
        let (span, place) =
            (Span::default(), self.checker.declared.functions[version.index()].current().syntax.name.span);
        let Some((callee, table)) = self.checker.callee(version, place).zip(self.this) else {
            self.failures += 1;
            return vec![];
        };
        let args =
            (0..self.params).map(|at| node(ExprKind::Local(LocalId::new(at)), self.locals[at].ty, span));
        let receiver = Some(Box::new(node(ExprKind::This, entity(table, false), span)));
        let call = Call { function: version, receiver, args: args.collect(), first_roll: RollPlace(0) };
        self.rolls = self.rolls.max(callee.rolls);
        self.absorb(&callee.summary, &call, place);
        self.store_text_of_call(&call, place);
        let Returns::Value(ty) = callee.returns else {
            return vec![unwritten(StmtKind::Call(call)), unwritten(StmtKind::Return(None))];
        };
        let result = node(ExprKind::Call(call), ty, span);
        self.return_text(&result);
        vec![unwritten(StmtKind::Return(Some(result)))]
    }

    /// Where the row is named, its own version is called. So one row's version may call another's.
    pub fn version_for(&self, function: FunctionId, receiver: Option<&Expr>) -> FunctionId {
        match (self.checker.declared.versions.by_row.get(&function), receiver.map(|it| &it.kind)) {
            (Some(by_row), Some(ExprKind::Key(_, key))) => {
                by_row.rows.get(key).copied().or(by_row.general).unwrap_or(function)
            }
            _ => function,
        }
    }

    pub fn previous(
        &mut self,
        name: &Name,
        args: &[syntax::Expr],
        span: Span,
        standing: Standing,
    ) -> Option<Term> {
        let Some(previous) = self.previous else {
            self.report(
                Diagnostic::error(codes::UNKNOWN_NAME, "there is no `previous` here")
                    .label(name.span, "this calls what an `override fn` overrides")
                    .help("write `override` before `fn`, or call a function by its name"),
            );
            return self.give_up_on_arguments(args);
        };
        let this = self.this.and_then(|_| self.this(name.span));
        self.call_function(previous, this, name, args, span, standing)
    }
}
