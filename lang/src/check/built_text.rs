//! Where text with `{…}` can flow, since a rule may not store it.
//!
//! The order of statements plays no part: a `let` may hold whatever is assigned to it anywhere.

use std::collections::{BTreeSet, HashMap};

use super::body::Body;
use crate::program::{Call, Expr, ExprKind, Form, LocalId, Source, SourceKind, Type};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Built(Span),
    /// Whatever a local holds. In a function's [`TextUse`] it is a parameter.
    Local(LocalId),
}

type Origins = BTreeSet<Origin>;

/// What a function does with text.
#[derive(Debug, Default)]
pub struct TextUse {
    stores: Origins,
    returns: Origins,
}

#[derive(Default)]
pub struct TextFlow {
    held: HashMap<LocalId, Origins>,
    stored: Vec<(Span, Origins)>,
    returned: Origins,
}

impl TextFlow {
    /// Follows locals back to built texts, and to the first `params` locals.
    fn trace(&self, origins: impl IntoIterator<Item = Origin>, params: usize) -> Origins {
        let (mut seen, mut open) = (Origins::new(), Vec::from_iter(origins));
        while let Some(origin) = open.pop() {
            if let (true, Origin::Local(local)) = (seen.insert(origin), origin) {
                open.extend(self.held.get(&local).into_iter().flatten());
            }
        }
        // One built text is enough to blame, and keeps a deep chain of calls from piling them up.
        let built = seen.first().copied().filter(|origin| matches!(origin, Origin::Built(_)));
        seen.retain(|origin| matches!(origin, Origin::Local(local) if local.index() < params));
        seen.extend(built);
        seen
    }

    pub fn summary(&self, params: usize) -> TextUse {
        let stored = self.stored.iter().flat_map(|(_, origins)| origins).copied();
        TextUse {
            stores: self.trace(stored, params),
            returns: self.trace(self.returned.iter().copied(), params),
        }
    }

    /// Each place that stores built text, with the place where that is built.
    pub fn stored_built(&self) -> impl Iterator<Item = (Span, Span)> {
        self.stored.iter().filter_map(|(span, origins)| {
            match self.trace(origins.iter().copied(), 0).first()? {
                Origin::Built(built) => Some((*span, *built)),
                Origin::Local(_) => None,
            }
        })
    }
}

impl Body<'_> {
    fn origins(&self, value: &Expr) -> Origins {
        match &value.kind {
            _ if value.ty != Type::TEXT => Origins::new(),
            ExprKind::Format(_) | ExprKind::Host(..) => [Origin::Built(value.span)].into(),
            ExprKind::Local(local) => [Origin::Local(*local)].into(),
            ExprKind::If(parts) => self.origins_of_all(&parts[1..]),
            ExprKind::Fallback(sides) => self.origins_of_all(&sides[..]),
            ExprKind::Call(call) => self.through_call(call, |text| &text.returns),
            ExprKind::Aggregate(aggregate)
                if matches!(aggregate.form, Form::First | Form::Best(_) | Form::Pick(..)) =>
            {
                [Origin::Local(aggregate.selection.member)].into()
            }
            _ => Origins::new(),
        }
    }

    fn origins_of_all(&self, values: &[Expr]) -> Origins {
        super::with_stack(|| values.iter().flat_map(|value| self.origins(value)).collect())
    }

    fn through_call(&self, call: &Call, part: impl Fn(&TextUse) -> &Origins) -> Origins {
        let callee = self.checker.known.functions[call.function.index()].get();
        let in_caller = |&origin: &Origin| match origin {
            Origin::Local(param) => {
                call.args.get(param.index()).map(|arg| self.origins(arg)).unwrap_or_default()
            }
            built => [built].into(),
        };
        callee.into_iter().flat_map(|callee| part(&callee.text)).flat_map(in_caller).collect()
    }

    pub fn hold_text(&mut self, local: LocalId, value: &Expr) {
        let origins = self.origins(value);
        if !origins.is_empty() {
            self.text.held.entry(local).or_default().extend(origins);
        }
    }

    pub fn hold_members(&mut self, member: LocalId, source: &Source) {
        if let SourceKind::Items(items) = &source.kind {
            items.iter().for_each(|item| self.hold_text(member, item));
        }
    }

    pub fn store_text(&mut self, value: &Expr) {
        self.note_stored(value.span, self.origins(value));
    }

    pub fn store_text_of_call(&mut self, call: &Call, span: Span) {
        self.note_stored(span, self.through_call(call, |text| &text.stores));
    }

    fn note_stored(&mut self, span: Span, origins: Origins) {
        if !origins.is_empty() {
            self.text.stored.push((span, origins));
        }
    }

    pub fn return_text(&mut self, value: &Expr) {
        let origins = self.origins(value);
        self.text.returned.extend(origins);
    }
}
