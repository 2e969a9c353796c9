//! Builds a tree from what the code of a `why` notes.

use std::cmp::Reverse;

use fief_lang::bytecode::Note;
use fief_lang::source::Span;
use fief_stdlib::arithmetic::rank;
use fief_store::{ValueType, Word};
use smol_str::SmolStr;

use crate::exec::Origin;
use crate::sim::State;
use crate::types::{Explanation, ExplanationKind, Value};

/// How many of a sum's members are listed. None is that adds nothing.
const MOST_MEMBERS: usize = 20;

/// A line that is not yet in words, since most of a large sum's never will be.
struct Part {
    depth: u32,
    about: About,
    value: Noted,
    parts: Vec<Part>,
}

enum About {
    Script(ExplanationKind, Span),
    Named(SmolStr),
    Member(Noted),
    Others(u64),
}

struct Noted {
    word: Word,
    ty: ValueType,
    /// That of a text, whose word may not outlive the routine.
    text: String,
}

/// A sum whose members are being noted.
struct Sum {
    /// Where they start among the parts.
    first: usize,
    /// How many have been left out, and what they add.
    others: u64,
    rest: Word,
    /// Their depth and type.
    like: Option<(u32, ValueType)>,
}

#[derive(Default)]
pub struct Notes {
    /// Those whose own line has yet to come.
    parts: Vec<Part>,
    sums: Vec<Sum>,
}

impl Notes {
    /// Whether what is running has run before, and met its faults then.
    pub fn is_repeating(&self) -> bool {
        !self.sums.is_empty()
    }

    pub fn add(&mut self, note: &Note, args: &[Word], origin: Origin, state: &State) {
        let noted = |position: usize, ty| {
            let text =
                if ty == ValueType::Text { origin.texts.get(&state.store, args[position]) } else { "" };
            Noted { word: args[position], ty, text: text.into() }
        };
        let script = |kind| About::Script(kind, origin.span);
        match *note {
            Note::Value { depth, ty, ref name } => self.push(
                depth,
                name.clone().map_or(script(ExplanationKind::Value), About::Named),
                noted(0, ty),
            ),
            Note::Condition => self.push(0, script(ExplanationKind::Condition), noted(0, ValueType::Flag)),
            Note::Factor => self.push(1, script(ExplanationKind::Factor), noted(0, ValueType::Flag)),
            Note::Members => self.sums.push(Sum { first: self.parts.len(), others: 0, rest: 0, like: None }),
            Note::Member { depth, member, ty } => {
                self.push(depth, About::Member(noted(0, member)), noted(1, ty));
                if self.sums.last().is_some_and(|sum| self.parts.len() - sum.first > 8 * MOST_MEMBERS) {
                    self.keep_largest();
                }
            }
            Note::EndMembers => {
                self.keep_largest();
                if let Some(Sum { first, others, rest, like: Some((depth, ty)) }) = self.sums.pop()
                    && self.parts.len() > first
                {
                    let value = Noted { word: rest, ty, text: String::new() };
                    self.parts.push(Part { depth, about: About::Others(others), value, parts: vec![] });
                }
            }
            Note::Start(..) | Note::Reason => {}
        }
    }

    fn push(&mut self, depth: u32, about: About, value: Noted) {
        let floor = self.sums.last().map_or(0, |sum| sum.first);
        let first = self.parts[floor..]
            .iter()
            .rposition(|part| part.depth <= depth)
            .map_or(floor, |at| floor + at + 1);
        let parts = self.parts.split_off(first);
        self.parts.push(Part { depth, about, value, parts });
    }

    fn keep_largest(&mut self) {
        let Some(sum) = self.sums.last_mut() else { return };
        let size = |Part { value, .. }: &Part| {
            if value.ty == ValueType::Num { rank(f64::from_bits(value.word)) } else { value.word as i64 }
        };
        let members = &mut self.parts[sum.first..];
        members.sort_by_key(|member| (size(member) == 0, Reverse(size(member))));
        let listed = members.partition_point(|member| size(member) != 0).min(MOST_MEMBERS);
        for Part { value, depth, .. } in self.parts.drain(sum.first + listed..) {
            sum.like = Some((depth, value.ty));
            sum.others += 1;
            sum.rest = match value.ty {
                ValueType::Num => (f64::from_bits(sum.rest) + f64::from_bits(value.word)).to_bits(),
                _ => (sum.rest as i64).saturating_add(value.word as i64) as Word,
            };
        }
    }

    /// The last line at the top, unless a fault has left it out.
    pub fn finish(mut self, state: &State) -> Option<Explanation> {
        self.parts.pop().filter(|part| part.depth == 0).map(|part| part.explained(state))
    }
}

impl Noted {
    fn value(&self, state: &State) -> Value {
        if self.ty == ValueType::Text {
            self.text.as_str().into()
        } else {
            state.view().value(self.word, self.ty)
        }
    }

    fn printed(&self, state: &State) -> String {
        if self.ty == ValueType::Text { self.text.clone() } else { state.print(self.word, self.ty) }
    }
}

impl Part {
    fn explained(self, state: &State) -> Explanation {
        let (kind, label) = match self.about {
            About::Script(kind, span) => (kind, state.quote(span)),
            About::Named(name) => (ExplanationKind::Value, name.into()),
            About::Member(member) => (
                ExplanationKind::Member(member.value(state)),
                if member.ty == ValueType::Text {
                    member.text
                } else {
                    state.read_value(member.word, member.ty)
                },
            ),
            About::Others(count) => (ExplanationKind::OtherMembers(count), format!("{count} more")),
        };
        let (mut parts, mut said) = (vec![], std::collections::HashSet::new());
        for part in self.parts.into_iter().map(|part| part.explained(state)) {
            // A value that is read twice is shown once.
            if part.kind != ExplanationKind::Value || said.insert((part.label.clone(), part.printed.clone()))
            {
                parts.push(part);
            }
        }
        let (value, printed) = (Some(self.value.value(state)), self.value.printed(state));
        Explanation { kind, label, value, printed, reason: None, parts }
    }
}
