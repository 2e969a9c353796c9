//! Lets a reduction's flow work out the sums of those that follow it over the same members, which are then
//! fetched from memory once. A body changes nothing, so it does no harm to run one early, or needlessly.

use fief_stdlib::fused::{Step, Summand};
use foldhash::HashSet;

use super::{fits, place_of};
use crate::bytecode::{Action, Flow, Instruction, Operand, Register, Source, Sum};

pub fn join_riders(code: &mut [Instruction]) {
    let mut ends = vec![];
    for leader in 0..code.len() {
        while ends.pop_if(|end| *end <= leader).is_some() {}
        let limit = ends.last().copied().unwrap_or(code.len());
        ends.extend(code[leader].action.end().map(|end| end as usize));
        let Action::Reduce(reduction) = &code[leader].action else { continue };
        let (Some(mut flow), Source::Linked(_), None) =
            (reduction.flow.clone(), reduction.source, reduction.rides_at)
        else {
            continue;
        };
        let (source, owner, mut address) = (reduction.source, code[leader].args[0], reduction.end as usize);
        // What a rider reads must be there when the leader runs.
        let mut written: HashSet<Register> =
            code[leader..address].iter().filter_map(|first| first.result).collect();
        // Past the end of a range that it stands in, the lanes may be others.
        while let Some(next) = next_reduction(&code[..limit], address) {
            written.extend(code[address..next].iter().filter_map(|between| between.result));
            let has_same_owner = code[next].args.first() == Some(&owner)
                && !matches!(owner, Operand::Register(owner) if written.contains(&owner));
            let Action::Reduce(rider) = &mut code[next].action else { break };
            let is_ready = |flow: &&Flow| {
                flow.uniform.is_empty() && !rider.inputs.iter().any(|input| written.contains(input))
            };
            let longer = rider.flow.as_ref().filter(is_ready).map(|rider| joined(&flow, rider));
            let Some(longer) =
                longer.filter(|longer| has_same_owner && rider.source == source && fits(longer))
            else {
                break;
            };
            (rider.rides_at, flow, address) = (Some(flow.sums.len()), longer, next);
            let end = rider.end as usize;
            written.extend(code[address..end].iter().filter_map(|within| within.result));
            address = end;
        }
        if let Action::Reduce(reduction) = &mut code[leader].action {
            reduction.with_riders = Some(flow).filter(|flow| flow.entries.len() > 1);
        }
    }
}

/// The next one, if it has the same lanes and nothing can come between.
fn next_reduction(code: &[Instruction], mut address: usize) -> Option<usize> {
    loop {
        match &code.get(address)?.action {
            Action::Reduce(_) => return Some(address),
            Action::Fuse(fusion) => address = fusion.end as usize,
            Action::Guard(_) | Action::Jump(_) | Action::Yield => return None,
            _ => address += 1,
        }
    }
}

fn joined(leader: &Flow, rider: &Flow) -> Flow {
    let (mut flow, first_flag) = (leader.clone(), leader.flags as u32);
    let places: Vec<u32> =
        rider.supplies.iter().map(|&supply| place_of(&mut flow.supplies, supply) as u32).collect();
    let moved = |place: u32| places.get(place as usize).copied().unwrap_or(Step::NONE);
    for mut step in rider.steps.iter().copied() {
        step.places().for_each(|place| *place = moved(*place));
        step.flags().for_each(|flag| *flag += first_flag);
        flow.steps.push(step);
    }
    flow.sums.extend(rider.sums.iter().map(|&sum| {
        let summand = match sum.summand {
            Summand::Lanes => Summand::Lanes,
            Summand::Ints(place) => Summand::Ints(moved(place)),
            Summand::Nums(place) => Summand::Nums(moved(place)),
        };
        Sum { summand, flag: sum.flag + first_flag, ..sum }
    }));
    flow.entries.extend(rider.entries.iter().map(|flag| flag + first_flag));
    flow.tickets.extend(&rider.tickets);
    flow.flags += rider.flags;
    flow
}
