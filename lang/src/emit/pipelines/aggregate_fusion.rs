//! Lets a reduction's pipeline work out the sums of those that follow it over the same members, which are then
//! fetched from memory once. A body changes nothing, so it does no harm to run one early, or needlessly.

use fief_stdlib::fused::{FusedStep, Summand};
use foldhash::HashSet;

use super::{fits, place_of};
use crate::bytecode::{Instruction, Opcode, Operand, Pipeline, Register, Source, Sum};

pub fn fuse_aggregates(code: &mut [Instruction]) {
    let mut ends = vec![];
    for leader in 0..code.len() {
        while ends.pop_if(|end| *end <= leader).is_some() {}
        let limit = ends.last().copied().unwrap_or(code.len());
        ends.extend(code[leader].opcode.end().map(|end| end as usize));
        let Opcode::Reduce(reduction) = &code[leader].opcode else { continue };
        let (Some(mut pipeline), Source::Linked(_), None) =
            (reduction.pipeline.clone(), reduction.source, reduction.fused_at)
        else {
            continue;
        };
        let (source, owner, mut address) = (reduction.source, code[leader].args[0], reduction.end as usize);
        // What a follower reads must be there when the leader runs.
        let mut written: HashSet<Register> =
            code[leader..address].iter().filter_map(|first| first.result).collect();
        // Past the end of a range that it stands in, the lanes may be others.
        while let Some(next) = next_reduction(&code[..limit], address) {
            written.extend(code[address..next].iter().filter_map(|between| between.result));
            let has_same_owner = code[next].args.first() == Some(&owner)
                && !matches!(owner, Operand::Register(owner) if written.contains(&owner));
            let Opcode::Reduce(follower) = &mut code[next].opcode else { break };
            let is_ready = |pipeline: &&Pipeline| {
                pipeline.uniform.is_empty() && !follower.inputs.iter().any(|input| written.contains(input))
            };
            let longer =
                follower.pipeline.as_ref().filter(is_ready).map(|follower| joined(&pipeline, follower));
            let Some(longer) =
                longer.filter(|longer| has_same_owner && follower.source == source && fits(longer))
            else {
                break;
            };
            (follower.fused_at, pipeline, address) = (Some(pipeline.sums.len()), longer, next);
            let end = follower.end as usize;
            written.extend(code[address..end].iter().filter_map(|within| within.result));
            address = end;
        }
        if let Opcode::Reduce(reduction) = &mut code[leader].opcode {
            reduction.with_followers = Some(pipeline).filter(|pipeline| pipeline.entries.len() > 1);
        }
    }
}

/// The next one, if it has the same lanes and nothing can come between.
fn next_reduction(code: &[Instruction], mut address: usize) -> Option<usize> {
    loop {
        match &code.get(address)?.opcode {
            Opcode::Reduce(_) => return Some(address),
            Opcode::Fuse(fusion) => address = fusion.end as usize,
            Opcode::Guard(_) | Opcode::Jump(_) | Opcode::Yield => return None,
            _ => address += 1,
        }
    }
}

fn joined(leader: &Pipeline, follower: &Pipeline) -> Pipeline {
    let (mut pipeline, first_flag) = (leader.clone(), leader.flags as u32);
    let places: Vec<u32> =
        follower.supplies.iter().map(|&supply| place_of(&mut pipeline.supplies, supply) as u32).collect();
    let moved = |place: u32| places.get(place as usize).copied().unwrap_or(FusedStep::NONE);
    for mut step in follower.steps.iter().copied() {
        step.places().for_each(|place| *place = moved(*place));
        step.flags().for_each(|flag| *flag += first_flag);
        pipeline.steps.push(step);
    }
    pipeline.sums.extend(follower.sums.iter().map(|&sum| {
        let summand = match sum.summand {
            Summand::Lanes => Summand::Lanes,
            Summand::Ints(place) => Summand::Ints(moved(place)),
            Summand::Nums(place) => Summand::Nums(moved(place)),
        };
        Sum { summand, flag: sum.flag + first_flag, ..sum }
    }));
    pipeline.entries.extend(follower.entries.iter().map(|flag| flag + first_flag));
    pipeline.deferred.extend(&follower.deferred);
    pipeline.flags += follower.flags;
    pipeline
}
