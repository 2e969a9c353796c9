//! From bytecode to a graph. Branches become blends, and a lane that comes to anything else is left to another tier.

use std::collections::HashMap;
use std::mem::offset_of;

use fief_lang::bytecode::{
    Addition, Address, Instruction, Kernel, Number, Opcode, Operand, Query, Register, RowRead, SentId,
};
use fief_stdlib::tile::TILE;
use fief_store::{Bounds, ColumnId, Key, Schema, Shape, Store, TableId, ValueType, Width};
use indexmap::IndexMap;

use super::graph::{Binary, FALSE, FLAG, Graph, Id, Node, Stream, TRUE, Unary};
use super::operations::{SMALL, Tests};
use super::{Feed, MASK_SLOTS};
use crate::exec::codegen::layout::{Binding, Plan, slice, table};
use crate::exec::codegen::uniforms::Uniforms;

pub struct Lowering<'a> {
    pub graph: Graph,
    pub plan: Plan,
    pub tests: Tests,
    /// The lanes that it cannot finish.
    pub exits: Id,
    /// Each with its node.
    pub feeds: IndexMap<Feed, Id>,
    /// The own columns as the stores so far leave them, and the lanes of each store.
    pub stored: IndexMap<ColumnId, Id>,
    pub stores: Vec<Id>,
    /// Each with its owner and its amount.
    pub amounts: Vec<(SentId, Addition, [Id; 2])>,
    kernel: &'a Kernel,
    store: &'a Store,
    schema: &'a Schema,
    /// That of the rows, and whether they are a reduction's members and not a tile.
    table: Option<TableId>,
    is_reduction: bool,
    values: HashMap<Register, Id>,
}

impl<'a> Lowering<'a> {
    pub fn new(kernel: &'a Kernel, store: &'a Store, members: Option<TableId>, uniforms: Uniforms) -> Self {
        Lowering {
            graph: Graph::new(),
            plan: Plan::new(uniforms),
            tests: Tests::NONE,
            exits: FALSE,
            feeds: IndexMap::new(),
            stored: IndexMap::new(),
            stores: vec![],
            amounts: vec![],
            kernel,
            store,
            schema: store.schema(),
            table: members.or(kernel.table),
            is_reduction: members.is_some(),
            values: HashMap::new(),
        }
    }

    /// Its last instruction is a yield, of which it gives the live lanes and the values.
    pub fn range(&mut self, addresses: std::ops::Range<usize>, inputs: &[Register]) -> (Id, Vec<Id>) {
        self.values.clear();
        for &input in inputs {
            let word = self.feed(Feed::Input(input));
            self.set(input, word, false);
        }
        let mut address = addresses.start;
        while address < addresses.end - 1 {
            let instruction = &self.kernel.code[address];
            let (live, is_flag) = (self.live(instruction), gives_flag(&instruction.opcode));
            let value = match self.plan.uniforms.position(address) {
                Some(position) => {
                    let slot = self.plan.bind(Binding::Computed(position));
                    Some((self.graph.add(Node::Slot(slot)), false))
                }
                None => self.instruction(address, live).map(|value| (value, is_flag)),
            };
            if value.is_none() {
                // An instruction that does not mind which lanes are live may name a flag that was never set.
                self.exits =
                    self.graph.or(self.exits, if instruction.opcode.minds_live() { live } else { TRUE });
            }
            address =
                instruction.opcode.end().filter(|_| value.is_none()).map_or(address + 1, |end| end as usize);
            let (value, is_flag) = value.unwrap_or((FALSE, true));
            instruction.result.into_iter().for_each(|result| self.set(result, value, is_flag));
        }
        let yielding = &self.kernel.code[addresses.end - 1];
        (self.live(yielding), yielding.args.iter().map(|&arg| self.operand(arg, false)).collect())
    }

    fn set(&mut self, register: Register, mut value: Id, is_flag: bool) {
        if let (Register::Flag(_), false) = (register, is_flag) {
            let is_zero = self.graph.binary(Binary::Equal, value, FALSE);
            value = self.graph.not(is_zero);
        }
        self.values.insert(register, value);
    }

    fn operand(&mut self, operand: Operand, is_flag: bool) -> Id {
        match operand {
            Operand::Constant(word) if is_flag => {
                if word == 0 {
                    FALSE
                } else {
                    TRUE
                }
            }
            Operand::Constant(word) => self.graph.add(Node::Constant(word)),
            Operand::Register(register) => self.values.get(&register).copied().unwrap_or(FALSE),
        }
    }

    fn live(&mut self, instruction: &Instruction) -> Id {
        self.operand(Operand::Register(instruction.live), true)
    }

    fn feed(&mut self, feed: Feed) -> Id {
        *self.feeds.entry(feed).or_insert_with(|| {
            self.graph.add(match feed {
                Feed::Group(_) | Feed::Input(_) => Node::ByRun(self.plan.room(TILE)),
                Feed::Words(_) => Node::Load(Stream::Slots(self.plan.room(TILE))),
                Feed::Flags(..) => Node::Bits(self.plan.room(MASK_SLOTS)),
            })
        })
    }

    /// Gives its result, or anything if it has none. `None` if it has no form for four lanes.
    fn instruction(&mut self, address: usize, live: Id) -> Option<Id> {
        let Instruction { opcode, result, args, sent, .. } = &self.kernel.code[address];
        let takes_flags = matches!(result, Some(Register::Flag(_)))
            && !matches!(opcode, Opcode::Compare(_) | Opcode::Query(_) | Opcode::Apply(_));
        let is_flag = |position| takes_flags || position == 0 && *opcode == Opcode::Select;
        let args: Vec<Id> =
            args.iter().enumerate().map(|(position, &arg)| self.operand(arg, is_flag(position))).collect();
        Some(match *opcode {
            Opcode::Lanes => TRUE,
            Opcode::Row(read) => self.read_row(read, address)?,
            Opcode::Query(query) => self.query(query, *args.first()?, args[args.len() - 1], live)?,
            Opcode::Apply(op) => self.apply(op, &args, live)?,
            Opcode::Compare(comparison) => self.compare(comparison, args[0], args[1]),
            Opcode::And => self.graph.and(args[0], args[1]),
            Opcode::Or => self.graph.or(args[0], args[1]),
            Opcode::AndNot => self.graph.and_not(args[0], args[1]),
            Opcode::Select => self.graph.blend(args[0], args[1], args[2]),
            Opcode::Nth => (0..).zip(&args[1..]).fold(FALSE, |chosen, (position, &item)| {
                let is_it = self.graph.with(Binary::Equal, args[0], position);
                self.graph.blend(is_it, item, chosen)
            }),
            Opcode::Copy => args[0],
            Opcode::Move => {
                let old = self.operand(Operand::Register((*result)?), false);
                self.graph.blend(live, args[0], old)
            }
            Opcode::Guard(ref guard)
                if self.kernel.code[guard.end as usize - 1].opcode != Opcode::Jump(Address::new(address)) =>
            {
                FALSE
            }
            // No lane that it finishes has a fault, or has come to a reduction.
            Opcode::Defer | Opcode::Deferred | Opcode::Found => FALSE,
            Opcode::Raise { .. } => {
                self.refuse(args[0], live);
                FALSE
            }
            Opcode::Store(column) => self.store_own(column, args[0], live),
            Opcode::Add(addition)
                if !self.kernel[*sent].has_one_owner
                    || addition.by_group.is_some()
                    || matches!(self.graph[args[0]], Node::Constant(_) | Node::Slot(_)) =>
            {
                let amount = self.graph.and(live, args[args.len() - 1]);
                let is_summed = addition.by_group.is_some() || self.kernel[*sent].has_one_owner;
                let amount = if is_summed && addition.number == Number::Int {
                    self.within(amount, SMALL)
                } else {
                    amount
                };
                self.amounts.push((*sent, addition, [args[0], amount]));
                FALSE
            }
            _ => return None,
        })
    }

    pub fn own_cells(&mut self, column: ColumnId) -> Stream {
        let width = self.store.width(column);
        Stream::Cells(self.plan.bind(Binding::OwnCells(column, width)), width)
    }

    fn own(&mut self, column: ColumnId) -> Id {
        let cells = self.own_cells(column);
        self.stored.get(&column).copied().unwrap_or_else(|| self.graph.add(Node::Load(cells)))
    }

    fn store_own(&mut self, column: ColumnId, value: Id, live: Id) -> Id {
        let (old, declared) = (self.own(column), &self.schema[column]);
        let clamped = match declared.bounds {
            Bounds::None => value,
            Bounds::Int(low, high) => {
                let [low, high] = [low, high].map(|end| self.graph.int(end));
                let raised = self.most(value, low);
                self.least(raised, high)
            }
            Bounds::Num(low, high) => {
                let [low, high] = [low, high].map(|end| self.graph.num(end));
                self.clamp_num(value, low, high)
            }
        };
        let new = self.graph.blend(live, clamped, old);
        if declared.ty == ValueType::Num {
            let unclamped = if clamped == value { new } else { self.graph.and(live, value) };
            self.require_finite(unclamped);
        }
        self.stored.insert(column, new);
        self.stores.push(live);
        FALSE
    }

    /// Whether its rows are its seats, whatever happens to it.
    fn is_unmapped(&self, table: TableId) -> bool {
        self.schema[table].grouped_by.is_none() && !self.schema[table].is_archive()
    }

    fn read_row(&mut self, read: RowRead, address: usize) -> Option<Id> {
        let is_plain = self.table.is_some_and(|table| self.is_unmapped(table) && !self.schema[table].dynamic);
        Some(match read {
            _ if self.table.is_none() => self.feed(Feed::Words(Address::new(address))),
            RowRead::Own(column) if !self.is_reduction => self.own(column),
            RowRead::Column(column) => {
                let width = self.store.width(column);
                let cells = Stream::Cells(self.plan.bind(Binding::Cells(column, width)), width);
                self.graph.add(Node::Load(cells))
            }
            RowRead::Subject if is_plain => {
                let row = self.graph.add(Node::Row);
                self.graph.with(Binary::Add, row, 1)
            }
            _ if self.is_reduction => return None,
            RowRead::Group(group) => self.feed(Feed::Group(group)),
            RowRead::Variable(variable) if self.schema[variable].shape == Shape::Single(ValueType::Flag) => {
                let is_set = self.feed(Feed::Flags(Address::new(address), variable));
                self.graph.with(Binary::And, is_set, 1)
            }
            _ => self.feed(Feed::Words(Address::new(address))),
        })
    }

    fn field(&mut self, binding: Binding, field: usize) -> Id {
        let slot = self.plan.bind(binding) + field;
        self.graph.add(Node::Slot(slot))
    }

    /// An entity's row, and whether it is the last that sat there. It may have been removed.
    fn last_row(&mut self, id: TableId, entity: Id) -> [Id; 2] {
        let rows = self.field(Binding::Table(id, None), table::ROWS);
        if !self.schema[id].dynamic {
            let row = self.graph.with(Binary::Add, entity, -1);
            return [row, self.graph.is_within(row, rows)];
        }
        let (row, generations) =
            (self.seat(entity), self.plan.bind(Binding::Table(id, None)) + table::GENERATIONS);
        let (last, own) = (
            self.graph.gather(generations, Width::U32, rows, row),
            self.graph.unary(Unary::Right(32), entity),
        );
        let (is_row, is_last) =
            (self.graph.is_within(row, rows), self.graph.binary(Binary::Equal, last, own));
        [row, self.graph.and(is_row, is_last)]
    }

    fn exists(&mut self, id: TableId, entity: Id) -> Id {
        let [row, is_last] = self.last_row(id, entity);
        if !self.schema[id].dynamic {
            return is_last;
        }
        let (rows, live) = (
            self.field(Binding::Table(id, None), table::ROWS),
            self.plan.bind(Binding::Table(id, None)) + table::LIVE,
        );
        let (padded, graph) = (self.graph.with(Binary::Add, rows, 63), &mut self.graph);
        let [count, position] = [padded, row].map(|bits| graph.unary(Unary::Right(6), bits));
        let (word, bit) =
            (graph.gather(live, Width::Word, count, position), graph.with(Binary::And, row, 63));
        let shifted = graph.binary(Binary::Right, word, bit);
        let lowest = graph.with(Binary::And, shifted, 1);
        let is_live = graph.with(Binary::Equal, lowest, 1);
        graph.and(is_last, is_live)
    }

    fn query(&mut self, query: Query, a: Id, b: Id, live: Id) -> Option<Id> {
        let is_fixed = |table: TableId| !self.schema[table].dynamic && !self.schema[table].is_archive();
        Some(match query {
            // A hole's cells are 0.
            Query::Column(column) if self.is_unmapped(self.schema[column].table) => {
                let (table, width) = (self.schema[column].table, self.store.width(column));
                let ([row, is_last], cells) =
                    (self.last_row(table, a), self.plan.bind(Binding::Cells(column, width)));
                let rows = self.field(Binding::Table(table, None), table::ROWS);
                let cell = self.graph.gather(cells, width, rows, row);
                if self.schema[table].dynamic { self.graph.and(is_last, cell) } else { cell }
            }
            Query::Hoisted(id) => {
                let (index, len) = (
                    self.graph.with(Binary::And, a, u32::MAX.into()),
                    self.field(Binding::Hoisted(id), slice::LEN),
                );
                self.graph.gather(
                    self.plan.bind(Binding::Hoisted(id)) + slice::START,
                    Width::Word,
                    len,
                    index,
                )
            }
            Query::Exists(table) if is_fixed(table) || self.is_unmapped(table) => self.exists(table, a),
            Query::Present(table) if is_fixed(table) => self.exists(table, a),
            Query::Occupant(table) | Query::NearestOccupant(table) if is_fixed(table) => {
                let rows = self.field(Binding::Table(table, None), table::ROWS);
                let (is_seat, entity) = (self.graph.is_within(a, rows), self.graph.with(Binary::Add, a, 1));
                if query == Query::Occupant(table) {
                    return Some(self.graph.and(is_seat, entity));
                }
                let is_outside = self.graph.not(is_seat);
                self.refuse(is_outside, live);
                entity
            }
            Query::Identity(table) if self.schema[table].relation().is_some() => return None,
            Query::Identity(table) if !self.schema[table].keyed => a,
            Query::Identity(table) if is_fixed(table) || self.is_unmapped(table) => self.key_hash(table, a),
            Query::SameText => {
                let either = self.graph.binary(Binary::Or, a, b);
                let is_built = self.graph.less(either, FALSE);
                self.refuse(is_built, live);
                let same = self.graph.binary(Binary::Equal, a, b);
                self.graph.narrow(same, FLAG)
            }
            _ => return None,
        })
    }

    /// Only a seat's first occupant has a key. Any other counts as itself.
    fn key_hash(&mut self, table: TableId, entity: Id) -> Id {
        let (exists, count, keys) = (
            self.exists(table, entity),
            self.field(Binding::Keys(table), slice::LEN),
            self.plan.bind(Binding::Keys(table)),
        );
        let (seat, graph) = (self.graph.with(Binary::Add, entity, -1), &mut self.graph);
        let [first, words] =
            [seat, count].map(|keys| graph.unary(Unary::Left((size_of::<Key>() / 8).ilog2() as u8), keys));
        let [text, hash] = [offset_of!(Key, text), offset_of!(Key, hash)].map(|field| {
            let index = graph.with(Binary::Add, first, field as i64 / 8);
            graph.gather(keys + slice::START, Width::Word, words, index)
        });
        let has_no_key = graph.binary(Binary::Equal, text, FALSE);
        let has_key = graph.and_not(exists, has_no_key);
        graph.blend(has_key, hash, entity)
    }
}

/// Whether it gives all ones for true, and not 1, where its result is a flag.
fn gives_flag(opcode: &Opcode) -> bool {
    match opcode {
        Opcode::Query(query) => query.gives_flag(),
        Opcode::Apply(_) | Opcode::Row(_) => false,
        _ => true,
    }
}
