//! The parts of a checked expression.

use super::{Expr, ExprKind, Form, LocalId, Order, Printed, Source, SourceKind, TextPart};

impl Expr {
    /// Whether the test holds for it or for any part of it. It does not look into functions.
    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut left = vec![self];
        while let Some(part) = left.pop() {
            if test(part) {
                return true;
            }
            part.add_parts(&mut left);
        }
        false
    }

    pub fn mentions(&self, locals: &[LocalId]) -> bool {
        self.any(|part| matches!(part.kind, ExprKind::Local(local) if locals.contains(&local)))
    }

    fn add_parts<'a>(&'a self, out: &mut Vec<&'a Expr>) {
        use ExprKind::*;
        match &self.kind {
            Constant(_) | Text(_) | Local(_) | This | Today | StartDate | Key(..) | Roll(_) => {}
            Format(parts) => parts.iter().for_each(|part| match part {
                TextPart::Plain(_) => {}
                TextPart::Value { value: Printed::Value(value), .. } => out.push(value),
                TextPart::Value { value: Printed::Members(source), .. } => source.add_parts(out),
            }),
            AtSeat(_, only)
            | Column(_, only)
            | Property(_, only)
            | Not(only)
            | Require(only)
            | HostOutput(only) => out.push(only),
            Variable(_, owner) | Fired(_, owner) => out.extend(owner.as_deref()),
            Entry { owner, key, .. } => out.extend(owner.as_deref().into_iter().chain([&**key])),
            DaysLeft { owner, key, .. } => out.extend(owner.as_deref().into_iter().chain(key.as_deref())),
            Pair(_, sides) | Compare(_, sides) | And(sides) | Or(sides) | Fallback(sides) => {
                out.extend(&**sides)
            }
            Apply(_, args) | Host(_, args) => out.extend(args),
            In(member, source) => {
                out.push(member);
                source.add_parts(out);
            }
            Let(named, last) => out.extend(named.iter().map(|(_, value)| value).chain([&**last])),
            If(parts) => out.extend(&**parts),
            Call(call) => out.extend(call.args.iter().chain(call.receiver.as_deref())),
            Spawn(spawn) => {
                out.extend(spawn.fields.iter().map(|(_, value)| value).chain(spawn.until.as_deref()))
            }
            Can(occasion) => out.extend(occasion.args.iter().chain(&occasion.target)),
            Aggregate(aggregate) => {
                let selection = &aggregate.selection;
                selection.source.add_parts(out);
                out.extend(selection.filter.iter().chain(&selection.limit));
                match &selection.order {
                    Order::Natural => {}
                    Order::By(keys) => out.extend(keys.iter().map(|key| &key.value)),
                    Order::Randomly(_, weight) => out.extend(weight),
                }
                match &aggregate.form {
                    Form::Count | Form::First => {}
                    Form::Any(value) | Form::Pick(_, value) => out.extend(value),
                    Form::All(value) | Form::Sum(value) | Form::Avg(value) => out.push(value),
                    Form::Min(value) | Form::Max(value) | Form::Best(value) => out.push(value),
                }
            }
        }
    }
}

impl Source {
    fn add_parts<'a>(&'a self, out: &mut Vec<&'a Expr>) {
        match &self.kind {
            SourceKind::Table(_) | SourceKind::Enum(_) => {}
            SourceKind::Linked(_, owner) | SourceKind::Related(.., owner) | SourceKind::Chain(owner, _) => {
                out.push(owner)
            }
            SourceKind::Variable(_, owner) | SourceKind::ArchivedMembers(_, owner) => out.extend(owner),
            SourceKind::Range(low, high) => out.extend([low, high]),
            SourceKind::Items(items) => out.extend(items),
        }
    }
}
