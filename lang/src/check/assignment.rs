//! `=`, `+=` and the like, on every kind of place.

use fief_stdlib::Op;
use fief_store::{ColumnId, End, Shape, TableId, ValueType, VariableId};

use super::body::Body;
use super::codes;
use super::guard::Overwrite;
use super::operator::operator;
use super::scope::Binder;
use super::summary::Change;
use super::term::{Term, or_nobody};
use crate::declare::Global;
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Place, Source, SourceKind, Spawn, State, StmtKind, Type};
use crate::source::Span;
use crate::syntax::{self, AssignOp};

const UNDO_LATER: &str = "take out `for`, and `fire` an event `after` that time which undoes this";

impl Body<'_> {
    pub fn assignment(
        &mut self,
        place: &syntax::Expr,
        op: AssignOp,
        value: &syntax::Expr,
        duration: Option<&syntax::Expr>,
        span: Span,
    ) -> Option<StmtKind> {
        self.written_place = Some(place.span);
        let target = self.resolve(place);
        self.written_place = None;
        let (value_span, value) = (value.span, self.term(value));
        let until = self.maybe(duration, |body, duration| body.due_date(duration, "`for`"));
        let target = target?;
        if let Some(duration) = duration {
            self.timer(&target, op, value_span, duration.span)?;
        }
        match target {
            _ if self.is_constant(place) => {
                self.read_only(place.span, "it is a constant", "declare it with `var` if it is to change")
            }
            Term::Value(target) => self.assign(target, op, value, until?, span),
            Term::Source(Source { kind: SourceKind::Variable(variable, owner), .. }) => {
                let owner = owner.map(|owner| self.require(owner));
                self.write(State::Variable(variable), owner.as_ref(), Change::Update, span);
                self.change_members(variable, owner, op, value?, until?, span)
            }
            Term::Source(Source { kind: SourceKind::Related(relation, end, owner), member, .. }) => {
                let owner = self.require(owner);
                let what = format!("`{}`", self.quote(place.span));
                if !matches!(op, AssignOp::Add | AssignOp::Subtract) {
                    return self.wrong_operator(&what, op, span, "`+=` adds a pair, and `-=` removes one");
                }
                let other = self.coerce(value?, or_nobody(member), &what)?;
                self.change_pair(
                    relation,
                    if end == End::From { [owner, other] } else { [other, owner] },
                    op,
                    until?,
                    span,
                )
            }
            Term::Source(Source { kind: SourceKind::Linked(link, _), .. }) => {
                let help = format!("set `{}` of the row that is to join or leave", self.schema[link].name);
                self.read_only(place.span, "it follows from the links of its rows", &help)
            }
            _ => self.not_a_place(place.span),
        }
    }

    fn is_constant(&self, place: &syntax::Expr) -> bool {
        matches!(&place.kind, syntax::ExprKind::Name(name)
            if matches!(self.meanings(name), Ok((None, Some(Global::Constant(_)))))
                && self.scope.place_of(&name.text).is_none())
    }

    fn read_only<T>(&mut self, span: Span, why: &str, help: &str) -> Option<T> {
        let message = format!("`{}` cannot be assigned to: {why}", self.quote(span));
        self.fail(Diagnostic::error(codes::READ_ONLY, message).label(span, "this is read-only").help(help))
    }

    fn not_a_place<T>(&mut self, span: Span) -> Option<T> {
        self.read_only(span, "it is worked out, not stored", "assign to a `let`, a column or a variable")
    }

    fn wrong_operator<T>(&mut self, what: &str, op: AssignOp, span: Span, help: &str) -> Option<T> {
        let message = format!("{what} cannot be changed with this `{}`", op.symbol());
        self.fail(Diagnostic::error(codes::BAD_OPERANDS, message).label(span, "in this statement").help(help))
    }

    /// `place op= value` as the value that it sets.
    fn spelt_out(&self, place: Span, op: AssignOp, value: Span) -> String {
        format!("{} {} {}", self.quote(place), op.symbol().trim_end_matches('='), self.operand(value))
    }

    fn timer(&mut self, target: &Term, op: AssignOp, value: Span, span: Span) -> Option<()> {
        let name = self.quote(target.span());
        let (message, help) = match target {
            Term::Value(Expr { kind: ExprKind::Variable(..) | ExprKind::Entry { .. }, .. })
                if op == AssignOp::Set =>
            {
                return Some(());
            }
            Term::Source(Source { kind: SourceKind::Variable(..) | SourceKind::Related(..), .. }) => match op
            {
                AssignOp::Add => return Some(()),
                _ => (format!("only what is added to `{name}` can run out"), UNDO_LATER.into()),
            },
            Term::Value(Expr { kind: ExprKind::Variable(..) | ExprKind::Entry { .. }, .. }) => (
                format!("`{}` keeps the timer of `{name}`, and cannot set one", op.symbol()),
                format!(
                    "to set one, write `{name} = {}`; or take out `for`",
                    self.spelt_out(target.span(), op, value)
                ),
            ),
            _ => (
                format!("`{name}` cannot be set for a while: only a variable, a member or an entry can"),
                match target {
                    Term::Value(Expr { kind: ExprKind::Local(_), .. }) => "take out `for`".into(),
                    Term::Value(Expr { kind: ExprKind::Column(column, _), .. }) if op == AssignOp::Set => {
                        format!(
                            "declare it as `var {}: …` in place of the column, or {UNDO_LATER}",
                            self.schema.column_path(*column)
                        )
                    }
                    _ => UNDO_LATER.into(),
                },
            ),
        };
        self.fail(Diagnostic::error(codes::BAD_TIMER, message).label(span, "this timer").help(help))
    }

    fn assign(
        &mut self,
        target: Expr,
        op: AssignOp,
        value: Option<Term>,
        until: Option<Expr>,
        span: Span,
    ) -> Option<StmtKind> {
        let described = Term::Value(Expr { kind: ExprKind::Constant(0), ..target });
        let (place, ty) = self.place(target)?;
        let combined = value.and_then(|value| self.combination(&described, ty, op, value, span));
        let change = if op == AssignOp::Set { Change::Set } else { Change::Update };
        match &place {
            Place::Local(local) => {
                self.locals[local.index()].assigned = true;
                self.flow.overwrite(Overwrite::Local(*local), span);
            }
            Place::Column(column, owner) => self.write(State::Column(*column), Some(owner), change, span),
            Place::Variable(variable, owner) => {
                self.write(State::Variable(*variable), owner.as_ref(), change, span)
            }
            Place::Entry { map, owner, key } => {
                self.store_text(key);
                self.write(State::Variable(*map), owner.as_ref(), change, span);
            }
        }
        let (combine, value) = combined?;
        if let Place::Variable(variable, _) | Place::Entry { map: variable, .. } = place {
            self.note_timer(variable, until.is_some(), combine.is_none().then_some(&value), span);
        }
        match place {
            Place::Local(local) => self.hold_text(local, &value),
            _ => self.store_text(&value),
        }
        Some(StmtKind::Assign { place, combine, value, until })
    }

    fn place(&mut self, target: Expr) -> Option<(Place, Type)> {
        let Expr { kind, ty, span } = target;
        let mut required = |owner: Option<Box<Expr>>| owner.map(|owner| self.require(*owner));
        match kind {
            ExprKind::Variable(variable, owner) => Some((Place::Variable(variable, required(owner)), ty)),
            ExprKind::Entry { map, owner, key } => {
                Some((Place::Entry { map, owner: required(owner), key: *key }, ty))
            }
            ExprKind::Column(column, owner) => {
                self.writable(column, span)?;
                Some((Place::Column(column, self.require(*owner)), self.column_type(column)))
            }
            ExprKind::Local(local) => {
                let binding = &self.scope[self.scope.place_of(&self.locals[local.index()].name)?];
                let why = match binding.binder {
                    Binder::Let => return Some((Place::Local(local), ty)),
                    Binder::Parameter => "it is a parameter",
                    Binder::Selection => "it names each member in turn",
                };
                self.read_only(span, why, &format!("copy it first: `let {0} = {0}`", binding.name))
            }
            ExprKind::Property(..) => {
                self.read_only(span, "the engine gives it", "keep your own value in a column")
            }
            _ => self.not_a_place(span),
        }
    }

    fn writable(&mut self, column: ColumnId, span: Span) -> Option<()> {
        let table = self.schema[column].table;
        if self.is_archive(table) {
            return self.read_only(
                span,
                "it belongs to an archive's copy",
                "change the row before it is removed",
            );
        }
        if self.schema[table].relation().is_some_and(|ends| [ends.from, ends.to].contains(&column)) {
            return self.read_only(span, "it is an end of a pair", "remove the pair, and add the new one");
        }
        Some(())
    }

    /// The operation that `op` stands for on a place of type `ty`, and its right side.
    fn combination(
        &mut self,
        target: &Term,
        ty: Type,
        op: AssignOp,
        value: Term,
        span: Span,
    ) -> Option<(Option<Op>, Expr)> {
        let what = &format!("`{}`", self.quote(target.span()));
        let is_number = |ty| matches!(ty, Some(ValueType::Int | ValueType::Num));
        match (op, value) {
            (_, Term::Value(value))
                if ty == Type::INT
                    && (value.ty == Type::NUM || op == AssignOp::Divide && value.ty == Type::INT) =>
            {
                self.fail(self.not_whole(target.span(), op, &value, span))
            }
            (AssignOp::Set, value) => Some((None, self.coerce(value, ty, what)?)),
            (AssignOp::Add | AssignOp::Subtract, duration) if ty == Type::DATE && duration.is_duration() => {
                self.shift(duration, op == AssignOp::Add).map(|(shift, by)| (Some(shift), by))
            }
            (_, value) if is_number(Some(ty.value)) && is_number(value.value_type()) => {
                let combine = operator(op.symbol().trim_end_matches('='), &[Some(ty.value); 2]);
                Some((combine, self.coerce(value, ty, what)?))
            }
            (_, value) if is_number(Some(ty.value)) => {
                self.fail(self.mismatch(&value, what, &self.a(ty.value)))
            }
            (_, value) => self.fail(self.bad_operands(op.symbol(), span, target, &value)),
        }
    }

    /// The error for an assignment that would give an int a fraction.
    fn not_whole(&self, place: Span, op: AssignOp, value: &Expr, span: Span) -> Diagnostic {
        let name = self.quote(place);
        let error =
            |problem| Diagnostic::error(codes::WRONG_TYPE, format!("`{name}` needs an int, but {problem}"));
        let error = match op {
            AssignOp::Divide => error("`/=` gives a num").label(span, "a slash always gives a num"),
            _ => error("this is a num").label(value.span, "this is a num"),
        };
        let rounded = match op {
            AssignOp::Multiply | AssignOp::Divide => {
                format!("{name} = round({})", self.spelt_out(place, op, value.span))
            }
            // Rounding would lose the same fraction every time.
            _ if self.is_fraction(value) => {
                return error
                    .help(format!("write a whole number, or to keep fractions declare `{name}` as a `num`"));
            }
            _ => format!("{name} {} round({})", op.symbol(), self.quote(value.span)),
        };
        let error = error.help(format!("write `{rounded}`, or use `floor` or `ceil`"));
        match value.ty == Type::INT {
            true => {
                error.help(format!("to round down, write `{name} = {name} div {}`", self.operand(value.span)))
            }
            false => error.help(format!("or, to keep fractions, declare `{name}` as a `num`")),
        }
    }

    fn change_members(
        &mut self,
        variable: VariableId,
        owner: Option<Expr>,
        op: AssignOp,
        value: Term,
        until: Option<Expr>,
        span: Span,
    ) -> Option<StmtKind> {
        let (what, member) =
            (&format!("`{}`", self.schema[variable].name), self.schema[variable].shape.key());
        let is_list = matches!(self.schema[variable].shape, Shape::List(_));
        match (op, value) {
            (AssignOp::Set, Term::NoItems(_)) => Some(StmtKind::Clear { variable, owner }),
            (AssignOp::Add, value) if is_list => Some(StmtKind::Insert {
                list: variable,
                owner,
                member: self.coerce(value, or_nobody(member), what)?,
                until,
            }),
            (AssignOp::Subtract, value) => {
                let member = self.coerce(value, or_nobody(member), what)?;
                self.store_text(&member);
                Some(StmtKind::Delete { variable, owner, member })
            }
            _ if is_list => {
                self.wrong_operator(what, op, span, "a list takes `+= entity`, `-= entity` and `= []`")
            }
            _ => self.wrong_operator(what, op, span, "a map takes `[key] = value`, `-= key` and `= []`"),
        }
    }

    fn change_pair(
        &mut self,
        relation: TableId,
        pair: [Expr; 2],
        op: AssignOp,
        until: Option<Expr>,
        span: Span,
    ) -> Option<StmtKind> {
        self.change_rows(relation, span)?;
        if op == AssignOp::Subtract {
            return Some(StmtKind::Unpair(relation, Box::new(pair)));
        }
        let ends = self.schema[relation].relation()?;
        let written = format!("{} {{ from: …, to: …,", self.schema[relation].name);
        self.links_given(relation, &[ends.from, ends.to], &written, span);
        let fields = [ends.from, ends.to].into_iter().zip(pair).collect();
        Some(StmtKind::Spawn(Spawn {
            table: relation,
            template: None,
            fields,
            key: None,
            until: until.map(Box::new),
        }))
    }
}
