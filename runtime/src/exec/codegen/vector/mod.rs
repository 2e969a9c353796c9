//! Compiles straight code to AVX2, four rows at a time: a tile's, and the bodies of sums over rows.
//!
//! The code goes through runs of rows, such as groups, each with its own inputs and sums. It tests before it stores,
//! so rows that may have a fault are left untouched for another tier.

#[expect(clippy::useless_conversion, reason = "dynasm writes one for each register")]
mod emit;
mod graph;
mod lower;
mod operations;
mod registers;
#[expect(clippy::useless_conversion, reason = "dynasm writes one for each register")]
mod x86;

use fief_lang::bytecode::{
    Address, ByGroup, Fold, Kernel, Number, Opcode, Operand, Reduction, Register, SentId, Source,
};
use fief_stdlib::tile::TILE;
use fief_store::{Store, TableId, VariableId};

use super::layout::{Binding, Buffer, Plan, amounts, slice};
use super::uniforms::Uniforms;
use emit::{Body, Output, Total};
use graph::{FALSE, Id, Node, Stream, TRUE};
use lower::Lowering;
use operations::SMALL;

pub const MASK_SLOTS: usize = TILE / 64;
/// Sums may take so many of the sixteen registers.
const MOST_ACCUMULATORS: usize = 7;

/// What Rust writes to the slots before each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// By run.
    Group(ByGroup),
    Input(Register),
    /// By lane, what the instruction at this address reads.
    Words(Address),
    /// The same as a mask.
    Flags(Address, VariableId),
}

/// Some lanes of a tile, of those that the code finishes.
#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    None,
    All,
    /// The mask from this slot on.
    At(usize),
}

/// An owner that all lanes have.
#[derive(Clone, Copy)]
pub enum Owner {
    Constant(u64),
    Slot(usize),
}

pub struct Amount {
    pub sent: SentId,
    pub owner: Option<Owner>,
    /// Where its sums by run start, if the code works them out.
    pub sums: Option<usize>,
}

/// Where one reduction's results start, by run.
pub struct Folded {
    pub address: Address,
    pub sums: Option<(Number, usize)>,
    pub counts: Option<usize>,
}

pub enum Results {
    Tile {
        /// Whether its runs are the tile's groups, and not the tile as one.
        is_by_group: bool,
        /// Whether it leaves lanes undone that have no fault.
        has_exits: bool,
        /// The mask of the lanes that it has left undone. It may hold others that did not count.
        undone: usize,
        stored: Lanes,
        passes: Lanes,
        amounts: Vec<Amount>,
    },
    /// A reduction's, and those of the next ones if they have the same members.
    Reductions {
        table: TableId,
        folded: Vec<Folded>,
        /// By run: a word that is not 0 if its results do not hold.
        failures: Option<usize>,
    },
}

/// All that a function needs beside its code.
pub struct Program {
    pub plan: Plan,
    /// Where the runs' first lanes start, and their ends. There are at most a tile of runs.
    pub runs: [usize; 2],
    /// Each with its first slot.
    pub feeds: Vec<(Feed, usize)>,
    pub results: Results,
}

pub fn is_available() -> bool {
    cfg!(target_arch = "x86_64") && x86::has_avx2()
}

/// `None` if it could finish no lane.
pub fn tile(kernel: &Kernel, store: &Store) -> Option<(Vec<u8>, Program)> {
    let mut code = Lowering::new(kernel, store, None, Uniforms::of(kernel, 0..kernel.code.len()));
    let (_, yields) = code.range(0..kernel.code.len(), &[]);
    let (exits, failures) = (code.exits, code.failures());
    if exits == TRUE {
        return None;
    }
    let undone = code.plan.room(MASK_SLOTS);
    let mut masks = vec![];
    let mut lanes_of = |flag: Id, plan: &mut Plan| match flag {
        FALSE => Lanes::None,
        TRUE => Lanes::All,
        _ => {
            masks.push((plan.room(MASK_SLOTS), flag));
            Lanes::At(masks[masks.len() - 1].0)
        }
    };
    // From the last, so that the sides of a branch meet.
    let stored = code.stores.iter().rev().fold(FALSE, |any, &live| code.graph.or(any, live));
    let (stored, mut passes, mut words) = (lanes_of(stored, &mut code.plan), Lanes::None, vec![]);
    for (position, (arg, value)) in kernel.code[kernel.code.len() - 1].args.iter().zip(yields).enumerate() {
        match arg {
            Operand::Register(Register::Flag(_)) => passes = lanes_of(value, &mut code.plan),
            Operand::Register(_) => {
                words.push((code.plan.bind(Binding::Buffer(Buffer::Yielded(position))) + slice::START, value))
            }
            Operand::Constant(_) => {}
        }
    }
    let is_by_group = code.feeds.keys().any(|feed| matches!(feed, Feed::Group(_)))
        || code.amounts.iter().any(|(_, addition, _)| addition.by_group.is_some());
    let (mut totals, mut sent_amounts, mut summed) = (vec![], vec![], vec![]);
    for (sent, addition, [owner, amount]) in std::mem::take(&mut code.amounts) {
        let (site, has_one_owner) = (
            code.plan.bind(Binding::Amounts(sent)),
            addition.by_group.is_none() && kernel[sent].has_one_owner,
        );
        let total = Total::of(addition.number);
        let is_summed =
            (addition.by_group.is_some() || has_one_owner && !is_by_group) && has_room(&totals, &[total]);
        let sums = is_summed.then(|| code.plan.room(TILE));
        summed.push((site + amounts::AMOUNTS, sums.map(|_| totals.len()), amount));
        totals.extend(sums.map(|sums| (total, sums)));
        words.extend(
            (addition.by_group.is_none() && !has_one_owner).then_some((site + amounts::OWNERS, owner)),
        );
        let owner = match code.graph[owner] {
            Node::Constant(word) if has_one_owner => Some(Owner::Constant(word)),
            Node::Slot(slot) if has_one_owner => Some(Owner::Slot(slot)),
            _ => None,
        };
        sent_amounts.push(Amount { sent, owner, sums });
    }
    let columns: Vec<(Stream, Id)> =
        code.stored.clone().into_iter().map(|(column, value)| (code.own_cells(column), value)).collect();
    let bodies = Body::KINDS.map(|[entry, in_run]| {
        let graph = &mut code.graph;
        let [entry, in_run] = [entry, in_run].map(|node| node.map_or(TRUE, |node| graph.add(node)));
        let (finished, left) = (graph.and_not(entry, exits), graph.and(entry, exits));
        let mut outputs = Vec::from_iter((left != FALSE).then_some(Output::Bits(undone, left)));
        let store = |graph: &mut graph::Graph, stream, lanes, value| {
            let old = graph.add(Node::Load(stream));
            Output::Store(stream, graph.blend(lanes, value, old))
        };
        outputs.extend(columns.iter().map(|&(cells, value)| store(graph, cells, finished, value)));
        outputs
            .extend(words.iter().map(|&(buffer, value)| store(graph, Stream::Buffer(buffer), in_run, value)));
        outputs.extend(masks.iter().map(|&(mask, flag)| Output::Bits(mask, graph.and(entry, flag))));
        for &(buffer, total, amount) in &summed {
            let amount = graph.and(finished, amount);
            outputs.push(store(graph, Stream::Buffer(buffer), in_run, amount));
            outputs.extend(total.map(|total| Output::Add(total, amount)));
        }
        Body {
            failures: Some((graph.and(finished, failures), undone)).filter(|test| test.0 != FALSE),
            outputs,
        }
    });
    code.plan.stored = code.stored.keys().copied().collect();
    let results = Results::Tile {
        is_by_group,
        has_exits: exits != FALSE,
        undone,
        stored,
        passes,
        amounts: sent_amounts,
    };
    Some(finish(code, &bodies, &totals, results))
}

fn has_room(totals: &[(Total, usize)], more: &[Total]) -> bool {
    totals.iter().map(|(total, _)| total).chain(more).map(|total| total.registers()).sum::<usize>()
        <= MOST_ACCUMULATORS
}

/// The table of its members, if it sums or counts rows that may lie in runs.
fn table_of(reduction: &Reduction, store: &Store) -> Option<TableId> {
    let schema = store.schema();
    match (reduction.source, &reduction.fold) {
        (_, fold) if reduction.nested || !matches!(fold, Fold::Count | Fold::Sum(_) | Fold::Avg(_)) => None,
        (Source::Table(table), _) => Some(table),
        (Source::Linked(link), _) => {
            Some(schema[link].table).filter(|&table| schema[table].grouped_by == Some(link))
        }
        _ => None,
    }
}

/// The reduction at this address, and those after it that a tile can work out with it.
fn with_same_members(kernel: &Kernel, first: usize) -> Vec<(usize, &Reduction)> {
    let head = &kernel.code[first];
    let Opcode::Reduce(leader) = &head.opcode else { return vec![] };
    let (mut found, mut written, mut address) =
        (vec![(first, &**leader)], Vec::from_iter(head.result), leader.end as usize);
    let open_ranges = kernel.code[..first].iter().filter_map(|instruction| instruction.opcode.end());
    let end =
        open_ranges.map(|end| end as usize).filter(|&end| end > first).min().unwrap_or(kernel.code.len());
    while address < end && !kernel.is_routine && matches!(leader.source, Source::Linked(_)) {
        let instruction = &kernel.code[address];
        if let Opcode::Reduce(next) = &instruction.opcode {
            let is_same =
                (next.source, &instruction.args, instruction.live) == (leader.source, &head.args, head.live);
            if !is_same
                || instruction
                    .reads()
                    .chain(next.inputs.iter().copied())
                    .any(|register| written.contains(&register))
            {
                break;
            }
            found.push((address, next));
        } else if instruction.opcode.end().is_some() {
            break;
        }
        written.extend(instruction.result);
        address = instruction.opcode.end().map_or(address + 1, |end| end as usize);
    }
    found
}

/// `None` if the reduction at this address has no form for four lanes.
pub fn reduction(kernel: &Kernel, address: usize, store: &Store) -> Option<(Vec<u8>, Program)> {
    let all = with_same_members(kernel, address);
    (1..=all.len().min(MOST_ACCUMULATORS)).rev().find_map(|count| reductions(kernel, &all[..count], store))
}

fn reductions(kernel: &Kernel, all: &[(usize, &Reduction)], store: &Store) -> Option<(Vec<u8>, Program)> {
    let table = all.iter().try_fold(None, |_, (_, reduction)| table_of(reduction, store).map(Some))?;
    let bodies = all.iter().flat_map(|(address, reduction)| address + 1..reduction.end as usize);
    let mut code = Lowering::new(kernel, store, table, Uniforms::of(kernel, bodies));
    let (mut totals, mut values, mut folded) = (vec![], vec![], vec![]);
    for &(address, reduction) in all {
        let (taken, yields) = code.range(address + 1..reduction.end as usize, &reduction.inputs);
        let mut add_up = |code: &mut Lowering, total, value| {
            totals.push((total, code.plan.room(TILE)));
            values.push(code.graph.and(taken, value));
            totals[totals.len() - 1].1
        };
        let sums = if let Fold::Sum(number) | Fold::Avg(number) = reduction.fold {
            let value = if number == Number::Int { code.within(yields[0], SMALL) } else { yields[0] };
            Some((number, add_up(&mut code, Total::of(number), value)))
        } else {
            None
        };
        let one = code.graph.int(1);
        let counts = (!matches!(reduction.fold, Fold::Sum(_))).then(|| add_up(&mut code, Total::Ints, one));
        folded.push(Folded { address: Address::new(address), sums, counts });
    }
    let failed = code.failures();
    let failures = (failed != FALSE).then(|| code.plan.room(TILE));
    totals.extend(failures.map(|slot| (Total::Bits, slot)));
    values.extend(failures.map(|_| failed));
    if code.exits != FALSE || !has_room(&totals, &[]) {
        return None;
    }
    let bodies = Body::KINDS.map(|[entry, _]| {
        let entry = entry.map_or(TRUE, |node| code.graph.add(node));
        let outputs =
            values.iter().enumerate().map(|(total, &value)| Output::Add(total, code.graph.and(entry, value)));
        Body { failures: None, outputs: outputs.collect() }
    });
    Some(finish(code, &bodies, &totals, Results::Reductions { table: table?, folded, failures }))
}

fn finish(
    code: Lowering,
    bodies: &[Body; 3],
    totals: &[(Total, usize)],
    results: Results,
) -> (Vec<u8>, Program) {
    let Lowering { graph, mut plan, feeds, .. } = code;
    let (runs, needed) =
        ([(); 2].map(|()| plan.room(TILE)), graph.needed(bodies.iter().flat_map(Body::roots), |_| false));
    let feeds =
        feeds.into_iter().filter(|(_, id)| needed.contains(id)).filter_map(|(feed, id)| match graph[id] {
            Node::ByRun(slot) | Node::Bits(slot) | Node::Load(Stream::Slots(slot)) => Some((feed, slot)),
            _ => None,
        });
    let (feeds, bytes) = (feeds.collect(), emit::function(&graph, &mut plan, runs, bodies, totals));
    (bytes, Program { plan, runs, feeds, results })
}
