//! The last passes over a stretch's steps.

use fief_stdlib::fused::{Code, FusedStep};
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::bytecode::Binding;

/// Until they are packed, temporaries are numbered apart from the other places.
pub const FIRST_TEMP: u32 = 1 << 16;

/// Drops the steps that work out a flag which nothing reads.
pub fn drop_idle_logic(steps: &mut Vec<FusedStep>, is_read_outside: impl Fn(u32) -> bool) {
    let read: HashSet<u32> = steps.iter().flat_map(|step| step.reads).collect();
    let is_kept = |step: &FusedStep| {
        !matches!(step.code, Code::Logic(_)) || read.contains(&step.sets) || is_read_outside(step.sets)
    };
    for position in 0..steps.len() {
        if let Code::Skip(count) = steps[position].code {
            let skipped = steps[position + 1..][..count.into()].iter().filter(|step| is_kept(step));
            steps[position].code = Code::Skip(skipped.count() as u16);
        }
    }
    steps.retain(is_kept);
}

/// Lets temporaries that are not needed at once share a place.
pub fn pack_temps(steps: &mut [FusedStep], bindings: &mut Vec<Binding>) {
    let mut last_use = HashMap::default();
    for (position, step) in steps.iter_mut().enumerate() {
        last_use.extend(step.places().map(|place| (*place, position)));
    }
    let (mut placed, mut spare) = (HashMap::default(), vec![]);
    for (position, step) in steps.iter_mut().enumerate() {
        let mut ending = IndexSet::new();
        for place in step.places().filter(|place| (FIRST_TEMP..FusedStep::NONE).contains(&**place)) {
            let is_last_use = last_use[&*place] == position;
            *place = *placed.entry(*place).or_insert_with(|| {
                spare.pop().unwrap_or_else(|| {
                    bindings.push(Binding::Temporary);
                    bindings.len() as u32 - 1
                })
            });
            ending.extend(is_last_use.then_some(*place));
        }
        spare.extend(ending);
    }
}
