//! Works out one value, with the world only borrowed.

use std::cell::RefCell;

use fief_lang::bytecode::Kernel;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_stdlib::tile::Mask;
use fief_store::{ValueType, Word};

use super::budget::Allowance;
use super::{Access, Machine, Scratch, Subjects, Texts, View};
use crate::types::{Error, Value};

thread_local! {
    /// More than one, since a host's function may itself ask another world.
    static SPARE: RefCell<Vec<(Box<Scratch>, Vec<Word>)>> = const { RefCell::new(vec![]) };
}

/// `inputs` gives the kernel's values, and may build texts for them. The inner error is the first fault.
pub fn answer_query(
    view: View,
    kernel: &Kernel,
    ty: ValueType,
    inputs: impl FnOnce(&mut Texts, &mut Vec<Word>) -> Result<(), Error>,
) -> Result<Result<Value, (Span, FaultKind)>, Error> {
    let (mut scratch, mut values) = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    scratch.texts.clear();
    values.clear();
    let outcome = inputs(&mut scratch.texts, &mut values).map(|()| {
        scratch.allowed.turns = Allowance::whole(view.context.limits.turns_for_day);
        scratch.frame.subjects = Subjects::Members;
        scratch.frame.faults.clear();
        let mut machine = Machine::new(Access::read_only(view.store, view.context), &mut scratch, kernel);
        machine.values = &values;
        machine.run_tile(1, Mask::first(1));
        if let Some(fault) = machine.scratch.frame.faults.first() {
            return Err((fault.span, fault.kind));
        }
        Ok(match (machine.yielded(0).get(0), ty) {
            (text, ValueType::Text) => Value::Text(machine.scratch.texts.get(view.store, text).into()),
            (word, _) => view.value(word, ty),
        })
    });
    SPARE.with_borrow_mut(|spare| spare.push((scratch, values)));
    outcome
}
