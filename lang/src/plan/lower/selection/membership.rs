//! `in`, which needs no loop for most sources.

use super::Visit;
use crate::bytecode::{Fold, Opcode, Query};
use crate::plan::lower::{Class, Lowering, Node};
use crate::program::{Relation, Source, SourceKind};
use fief_stdlib::compare::Comparison;
use fief_store::{End, ValueType};

impl<'a> Lowering<'_, 'a> {
    /// `value in source`.
    pub fn membership(&mut self, value: Node, source: &'a Source) -> Node {
        let mut out = vec![];
        let value = self.bind(value, &mut out);
        let ty = source.member;
        let is_present = match ty {
            ValueType::Entity(table) => self.present(table, value.clone()),
            _ => Node::flag(true),
        };
        let test = match &source.kind {
            SourceKind::Table(_) | SourceKind::Enum(_) => Node::flag(true),
            SourceKind::Linked(link, owner) => {
                let (target, owner) = (self.schema()[*link].target(), self.value(owner));
                let owner = target.map_or(owner.clone(), |target| self.or_empty(target, owner));
                let owner = self.bind(owner, &mut out);
                Node::compare(Comparison::SameEntity, Node::query(Query::Column(*link), vec![value]), owner)
            }
            SourceKind::Related(table, end, owner) => {
                let owner = self.value(owner);
                let owner = self.bind(owner, &mut out);
                let ends = if *end == End::From { vec![owner, value] } else { vec![value, owner] };
                Node::query(Query::Pair(*table), ends).into_class(Class::Flag)
            }
            SourceKind::Variable(variable, owner) | SourceKind::ArchivedMembers(variable, owner) => {
                let owner = self.owner(owner.as_ref());
                Node::query(Query::Contains(*variable), vec![self.bind(owner, &mut out), value])
            }
            SourceKind::Range(low, high) => {
                let [low, high] = [low, high].map(|end| {
                    let end = self.value(end);
                    self.bind(end, &mut out)
                });
                let above = self.compare(Relation::AtMost, ty, [low, value.clone()]);
                Node::act(
                    Opcode::And,
                    vec![above, self.compare(Relation::AtMost, ty, [value, high])],
                    Class::Flag,
                )
            }
            SourceKind::Items(items) => {
                let any = self.names.mutable(Class::Flag);
                out.push(any.define_as_zero());
                for item in items {
                    let sides = [value.clone(), self.value(item)];
                    let either = vec![any.get(), self.compare(Relation::Equal, ty, sides)];
                    out.push(any.assign(Node::act(Opcode::Or, either, Class::Flag)));
                }
                any.get()
            }
            SourceKind::Chain(..) => {
                let stream = self.stream(source, &mut out);
                let found = self.reduce(&stream, None, None, Fold::First, None, |_, token, _| Visit {
                    condition: Node::compare(Comparison::SameEntity, token, value),
                    yielded: vec![Node::word(1)],
                });
                let found = self.bind(found, &mut out);
                found.into_class(Class::Flag)
            }
        };
        is_present.and(test).after(out)
    }
}
