//! What a written type means.

use fief_store::{Shape, ValueType};

use super::{Found, Global, Names};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{PackId, Type};
use crate::syntax::{self, Name, TypeKind};

const PLAIN: [(&str, ValueType); 6] = [
    ("duration", ValueType::Duration),
    ("int", ValueType::Int),
    ("num", ValueType::Num),
    ("flag", ValueType::Flag),
    ("date", ValueType::Date),
    ("text", ValueType::Text),
];

/// What other languages call the plain types.
const FOREIGN: [(&str, &str); 9] = [
    ("integer", "int"),
    ("float", "num"),
    ("double", "num"),
    ("number", "num"),
    ("real", "num"),
    ("bool", "flag"),
    ("boolean", "flag"),
    ("string", "text"),
    ("str", "text"),
];

fn bad_type<T>(ty: &syntax::Type, message: &str, help: &str) -> Found<T> {
    Err(Some(Diagnostic::error(codes::BAD_TYPE, message).label(ty.span, "this type").help(help)))
}

impl Names {
    fn named_type(&self, name: &Name, pack: PackId) -> Found<ValueType> {
        let of_global = |global| match global {
            Global::Table(table) => Some(ValueType::Entity(table)),
            Global::Enum(id) => Some(ValueType::Enum(id)),
            _ => None,
        };
        let plain = || PLAIN.iter().find(|(word, _)| name.text == *word).map(|&(_, ty)| ty);
        if let Some(ty) = plain().filter(|_| self.world.get_as(&name.text, pack, of_global).is_none()) {
            return Ok(ty);
        }
        self.global("type", name, pack, &PLAIN.map(|(word, _)| word), of_global).map_err(
            |error| match FOREIGN.iter().find(|(word, _)| name.text.eq_ignore_ascii_case(word)) {
                Some((_, ours)) => Some(error?.help(format!("write `{ours}`"))),
                None => error,
            },
        )
    }

    /// The type of a column or variable, or of what a host hands over or is handed.
    pub fn stored_type(&self, ty: &syntax::Type, pack: PackId) -> Found<Type> {
        match self.value_type(ty, pack)? {
            Type::DURATION => bad_type(
                ty,
                "only a `let`, or a function's parameter or result, can be a duration",
                "keep a count of days in an `int`, or the day on which it ends in a `date`",
            ),
            stored => Ok(stored),
        }
    }

    /// The type of a `let`, or of a function's parameter or result.
    pub fn value_type(&self, ty: &syntax::Type, pack: PackId) -> Found<Type> {
        match &ty.kind {
            TypeKind::Named(name) => self.named_type(name, pack).map(Type::of),
            TypeKind::Optional(name) => match self.named_type(name, pack)? {
                value @ ValueType::Entity(_) => Ok(Type { value, optional: true }),
                _ => bad_type(
                    ty,
                    &format!("only an entity can be nobody, so `{}` takes no `?`", name.text),
                    "take out the `?`",
                ),
            },
            TypeKind::List(_) | TypeKind::Map(..) => bad_type(
                ty,
                "only a variable can be a list or a map",
                "keep it in a variable, declared at the top level as in `var Country.rivals: list<Country>`",
            ),
        }
    }

    pub(super) fn shape(&self, ty: &syntax::Type, pack: PackId) -> Found<Shape> {
        let inner = |inner: &syntax::Type| match &inner.kind {
            TypeKind::Named(_) => self.stored_type(inner, pack).map(|ty| ty.value),
            TypeKind::Optional(name) => {
                bad_type(inner, "a list or map never holds nobody", &format!("write `{}`", name.text))
            }
            _ => bad_type(inner, "a list or map cannot hold another", "use a relation or a table"),
        };
        match &ty.kind {
            TypeKind::List(member) => match inner(member)? {
                ValueType::Entity(table) => Ok(Shape::List(table)),
                held => {
                    let name = if let TypeKind::Named(name) = &member.kind { &*name.text } else { "" };
                    let help = match held {
                        ValueType::Num | ValueType::Flag | ValueType::Date => {
                            format!("to keep values by number, write `map<int, {name}>`")
                        }
                        _ => format!("for a set of values, write `map<{name}, flag>`"),
                    };
                    bad_type(member, "a list holds only entities", &help)
                }
            },
            TypeKind::Map(key, value) => match (inner(key)?, inner(value)?) {
                (ValueType::Num | ValueType::Flag | ValueType::Date, _) => bad_type(
                    key,
                    "a map's keys are entities, enum members, ints or texts",
                    "use one of those",
                ),
                (_, ValueType::Entity(_)) => {
                    bad_type(value, "a map's values cannot be entities", "use a link, or a relation")
                }
                (key, value) => Ok(Shape::Map { key, value }),
            },
            _ => Ok(Shape::Single(self.stored_type(ty, pack)?.value)),
        }
    }
}
