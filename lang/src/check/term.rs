//! What an expression can turn out to be, and how it is made to fit a type.

use fief_stdlib::{Kind, Op};
use fief_store::{Enum, EnumId, Shape, TableId, ValueType, Word};

use super::body::{Body, Setting};
use super::codes;
use super::fold::Folder;
use super::help::Use;
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Source, SourceKind, Type};
use crate::source::Span;
use crate::syntax::{self, Unit};

#[derive(Clone, Debug)]
pub enum Term {
    Value(Expr),
    /// The word `nobody`, which takes its table from where it stands.
    Nobody(Span),
    /// The count is an `int`, or a `num` that only `mean_time` takes. Its span is the whole duration's.
    Duration(Expr, Unit),
    Source(Source),
    /// `[]`.
    NoItems(Span),
}

impl Term {
    pub fn span(&self) -> Span {
        match self {
            Term::Value(Expr { span, .. })
            | Term::Duration(Expr { span, .. }, _)
            | Term::Source(Source { span, .. })
            | Term::Nobody(span)
            | Term::NoItems(span) => *span,
        }
    }

    pub fn at(mut self, place: Span) -> Term {
        match &mut self {
            Term::Value(Expr { span, .. })
            | Term::Duration(Expr { span, .. }, _)
            | Term::Source(Source { span, .. })
            | Term::Nobody(span)
            | Term::NoItems(span) => *span = place,
        }
        self
    }

    pub fn value_type(&self) -> Option<ValueType> {
        match self {
            Term::Value(value) => Some(value.ty.value),
            _ => None,
        }
    }
}

pub fn node(kind: ExprKind, ty: Type, span: Span) -> Expr {
    Expr { kind, ty, span }
}

pub fn constant(word: Word, ty: Type, span: Span) -> Expr {
    node(ExprKind::Constant(word), ty, span)
}

pub fn entity(table: TableId, optional: bool) -> Type {
    Type { value: ValueType::Entity(table), optional }
}

/// The type itself, or for an entity the type that may be nobody.
pub fn or_nobody(value: ValueType) -> Type {
    Type { value, optional: matches!(value, ValueType::Entity(_)) }
}

pub fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Int | Kind::Bits | Kind::Calendar => Type::INT,
        Kind::Duration => Type::DURATION,
        Kind::Num => Type::NUM,
        Kind::Flag => Type::FLAG,
        Kind::Date => Type::DATE,
    }
}

pub fn apply(op: Op, args: Vec<Expr>, span: Span) -> Expr {
    node(ExprKind::Apply(op, args), type_of(op.result()), span)
}

/// Makes an `int` a `num` where one is wanted, and leaves all else alone.
pub fn widen(value: Expr, wanted: ValueType) -> Expr {
    let span = value.span;
    match (value.ty.value, wanted) {
        (ValueType::Int, ValueType::Num) => apply(Op::Widen, vec![value], span),
        _ => value,
    }
}

/// The type that both widen to.
pub fn common(a: ValueType, b: ValueType) -> Option<ValueType> {
    match (a, b) {
        (ValueType::Int, ValueType::Num) | (ValueType::Num, ValueType::Int) => Some(ValueType::Num),
        _ => (a == b).then_some(a),
    }
}

/// Whether a value can be nobody only because a `T.key` or `T[n]` in it is not there.
fn names_a_row(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Key(..) | ExprKind::AtSeat(..) => true,
        ExprKind::If(parts) => parts[1..].iter().all(|side| !side.ty.optional || names_a_row(side)),
        ExprKind::Fallback(sides) => names_a_row(&sides[1]),
        _ => false,
    }
}

impl Body<'_> {
    /// A type as a message names it: "an int".
    pub fn a(&self, ty: ValueType) -> String {
        let name = match ty {
            ValueType::Int => return "an int".into(),
            ValueType::Num => return "a num".into(),
            ValueType::Flag => return "a flag".into(),
            ValueType::Date => return "a date".into(),
            ValueType::Duration => return "a duration".into(),
            ValueType::Text => return "a text".into(),
            ValueType::Enum(id) => &self.schema[id].name,
            ValueType::Entity(table) => &self.schema[table].name,
        };
        format!("{} `{name}`", if name.starts_with(|first| "AEIOaeio".contains(first)) { "an" } else { "a" })
    }

    pub fn describe(&self, term: &Term) -> String {
        let source = match term {
            Term::Value(value) => return self.a(value.ty.value),
            Term::Nobody(_) => return "nobody".into(),
            Term::Duration(..) => return "a duration".into(),
            Term::NoItems(_) => return "an empty list".into(),
            Term::Source(source) => source,
        };
        match source.kind {
            SourceKind::Table(_) => "a whole table",
            SourceKind::Enum(_) => "a whole enum",
            SourceKind::Range(..) => "a range",
            SourceKind::Variable(id, _) if matches!(self.schema[id].shape, Shape::Map { .. }) => "a map",
            SourceKind::Variable(..) | SourceKind::Items(_) => "a list",
            _ => "a collection",
        }
        .into()
    }

    /// The error for a term that is not the `wanted` kind of thing. `what` is who wants it.
    pub fn mismatch(&self, term: &Term, what: &str, wanted: &str) -> Diagnostic {
        let error = self.wrong_type(term, what, wanted);
        match term {
            Term::Source(source) => error.help(self.way_to_one_value(source)),
            _ => error,
        }
    }

    fn wrong_type(&self, term: &Term, what: &str, wanted: &str) -> Diagnostic {
        let found = self.describe(term);
        Diagnostic::error(codes::WRONG_TYPE, format!("{what} needs {wanted}, but this is {found}"))
            .label(term.span(), format!("this is {found}"))
    }

    fn way_to_one_value(&self, source: &Source) -> String {
        let quoted = self.quote(source.span);
        match source.kind {
            SourceKind::Enum(id) => {
                let first = self.schema[id].members.first().map_or("member", |member| member);
                format!("name one member, as in `{quoted}.{first}`")
            }
            SourceKind::Variable(id, _) if matches!(self.schema[id].shape, Shape::Map { .. }) => {
                format!("to get one value from it, give a key: `{quoted}[key]`")
            }
            SourceKind::Range(..) if source.member != ValueType::Int => {
                format!("to test a value, write `x in {quoted}`")
            }
            _ => format!("to get one value from it, use `count`, `first` or `sum(x in {quoted}: …)`"),
        }
    }

    pub fn coerce(&mut self, term: Term, wanted: Type, what: &str) -> Option<Expr> {
        let term = match if wanted == Type::DURATION { self.packed(term)? } else { term } {
            Term::Nobody(span) if wanted.optional => return Some(constant(0, wanted, span)),
            Term::Value(value) if common(value.ty.value, wanted.value) == Some(wanted.value) => {
                return Some(if wanted.optional { value } else { widen(self.require(value), wanted.value) });
            }
            other => other,
        };
        let error = self.wrong_type(&term, what, &self.a(wanted.value));
        self.fail(self.way_to_fit(&term, wanted.value).into_iter().fold(error, Diagnostic::help))
    }

    fn way_to_fit(&self, term: &Term, wanted: ValueType) -> Option<String> {
        let (quoted, operand) = (self.quote(term.span()), self.operand(term.span()));
        Some(match (term, wanted) {
            (Term::Nobody(_), ValueType::Entity(table)) => {
                format!("only a `{}?` can be nobody", self.schema[table].name)
            }
            (_, ValueType::Date) if term.is_duration() => {
                format!("for the date so far from now, write `today + {operand}`")
            }
            (_, ValueType::Int | ValueType::Num) if term.is_duration() => {
                format!("for a count of days, write `(today + {operand} - today)`")
            }
            (Term::Source(Source { kind: SourceKind::Enum(_), member, .. }), _) if *member != wanted => {
                return (wanted == ValueType::Int)
                    .then(|| format!("for the number of members, write `count({quoted})`"));
            }
            (Term::Source(Source { member: ValueType::Entity(_), kind, .. }), ValueType::Flag) if !matches!(kind, SourceKind::Variable(id, _) if matches!(self.schema[*id].shape, Shape::Map { .. })) =>
            {
                format!("to ask whether it has members, write `any({quoted})`")
            }
            (Term::Source(source), _) => self.way_to_one_value(source),
            (Term::Value(value), _) => match (value.ty.value, wanted, &value.kind) {
                (ValueType::Num, ValueType::Int, _) if self.is_fraction(value) => {
                    "an int has no fraction: write a whole number, or make the place for it a `num`".into()
                }
                (ValueType::Num, ValueType::Int, _) => {
                    format!("write `round({quoted})`, or use `floor` or `ceil`; `div` divides ints to an int")
                }
                (ValueType::Int, ValueType::Flag, ExprKind::Constant(word @ (0 | 1))) => {
                    format!("write `{}`", *word == 1)
                }
                (ValueType::Int | ValueType::Num, ValueType::Flag, _) => {
                    format!("compare it with something, as in `{operand} > 0`")
                }
                (ValueType::Entity(_), ValueType::Flag, _) => {
                    format!("to ask whether it is somebody, write `exists({quoted})`")
                }
                (ValueType::Text, ValueType::Enum(id), _) => self.way_to_name_member(id, term),
                (ValueType::Int, ValueType::Duration, _) => format!("give it a unit, as in `{operand} days`"),
                (_, ValueType::Text, _) => format!("write it inside a text: `\"{{{quoted}}}\"`"),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether it is a constant that rounding would change.
    pub fn is_fraction(&self, value: &Expr) -> bool {
        value.ty == Type::NUM
            && Folder::new(self.schema).word(value).is_ok_and(|word| f64::from_bits(word).fract() != 0.0)
    }

    /// The help for a text or a number that stands for a member.
    pub fn way_to_name_member(&self, id: EnumId, written: &Term) -> String {
        let Enum { name, members } = &self.schema[id];
        let meant = match written {
            Term::Value(Expr { kind: ExprKind::Text(text), .. }) => {
                members.iter().find(|it| it.eq_ignore_ascii_case(text))
            }
            _ => None,
        };
        match meant {
            Some(member) => format!("write the member as `{name}.{member}`"),
            None => {
                format!("name a member, as in `{name}.{}`", members.first().map_or("member", |first| first))
            }
        }
    }

    /// Checks an expression that must have a given type.
    pub fn typed(&mut self, expr: &syntax::Expr, wanted: Type, what: &str) -> Option<Expr> {
        let term = self.term(expr)?;
        self.coerce(term, wanted, what)
    }

    /// Like [`Body::typed`], where the type may be unknown because of an earlier mistake.
    pub fn typed_if_known(&mut self, expr: &syntax::Expr, wanted: Option<Type>, what: &str) -> Option<Expr> {
        let term = self.term(expr)?;
        self.coerce(term, wanted?, what)
    }

    /// Takes a term as a value of whatever type it has.
    pub fn single(&mut self, term: Term, what: &str) -> Option<Expr> {
        match self.packed(term)? {
            Term::Value(value) => Some(value),
            Term::Nobody(span) => self.fail(
                Diagnostic::error(
                    codes::TYPE_UNCLEAR,
                    format!("{what} needs a type, and `nobody` alone has none"),
                )
                .label(span, "nobody of which table?")
                .help("name the type, as in `let heir: Person? = nobody` or `-> Person?`"),
            ),
            other => self.fail(self.mismatch(&other, what, "a single value")),
        }
    }

    /// Checks something to sort by.
    pub fn value(&mut self, expr: &syntax::Expr, what: &str) -> Option<Expr> {
        match self.term(expr)? {
            duration if duration.is_duration() => {
                let help =
                    format!("for the date so far from now, write `today + {}`", self.operand(expr.span));
                self.fail(self.mismatch(&duration, what, "a value that has an order").help(help))
            }
            term => self.single(term, what),
        }
    }

    /// Checks an entity of any table, which may be nobody.
    pub fn any_entity(&mut self, expr: &syntax::Expr, what: &str) -> Option<(Expr, TableId)> {
        match self.term(expr)? {
            Term::Value(value @ Expr { ty: Type { value: ValueType::Entity(table), .. }, .. }) => {
                Some((value, table))
            }
            other => self.fail(self.mismatch(&other, what, "an entity")),
        }
    }

    /// Checks a number, or a date too where `dates` allows.
    pub fn measure(&mut self, expr: &syntax::Expr, dates: bool, what: &str) -> Option<Expr> {
        match self.term(expr)? {
            Term::Value(value)
                if [Type::INT, Type::NUM].contains(&value.ty) || dates && value.ty == Type::DATE =>
            {
                Some(value)
            }
            other => {
                self.fail(self.mismatch(&other, what, if dates { "a number or a date" } else { "a number" }))
            }
        }
    }

    /// Brings terms to one type, and gives that too.
    pub fn unify(&mut self, terms: Vec<Term>, what: &str) -> Option<(Vec<Expr>, Type)> {
        let terms = self.each(terms, Self::packed)?;
        let first = terms.iter().find(|term| !matches!(term, Term::Nobody(_))).or(terms.first())?;
        let Term::Value(Expr { mut ty, span: first_span, .. }) = *first else {
            return self.single(first.clone(), what).and(None);
        };
        for term in &terms {
            let met = match term {
                Term::Nobody(_) if ty.table().is_some() => Some(or_nobody(ty.value)),
                Term::Value(other) => common(ty.value, other.ty.value)
                    .map(|value| Type { value, optional: ty.optional || other.ty.optional }),
                _ => None,
            };
            let Some(met) = met else {
                let (first, found) = (self.a(ty.value), self.describe(term));
                return self.fail(
                    Diagnostic::error(
                        codes::WRONG_TYPE,
                        format!("{what} needs one type, but has {first} and {found}"),
                    )
                    .label(term.span(), format!("this is {found}"))
                    .label(first_span, format!("this is {first}")),
                );
            };
            ty = met;
        }
        Some((self.each(terms, |body, term| body.coerce(term, ty, what))?, ty))
    }

    /// Takes a `T?` as a `T`. Where that is a mistake it is reported, and checking goes on as if it were none.
    pub fn require(&mut self, value: Expr) -> Expr {
        self.require_for(value, Use::Itself)
    }

    pub fn require_for(&mut self, value: Expr, used: Use) -> Expr {
        if !value.ty.optional {
            return value;
        }
        let excused = self.covered
            || self.is_trial()
            || self.flow.is_unsure()
            || self.setting == Setting::Default && names_a_row(&value);
        if !excused {
            self.report(self.unguarded(&value, used));
        }
        let (ty, span) = (Type::of(value.ty.value), value.span);
        node(ExprKind::Require(Box::new(value)), ty, span)
    }
}
