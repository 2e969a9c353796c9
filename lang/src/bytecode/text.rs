//! The text form of bytecode, for `fief explain` and snapshots.

use std::fmt::Write;

use fief_stdlib::calendar::{Calendar, Date, Duration};
use fief_stdlib::{Kind, Op};
use fief_store::{Schema, ValueType, Word};

use super::*;
use crate::program::{ChainLink, Program};

/// Has the names that a listing needs.
pub struct Listing<'a> {
    pub program: &'a Program,
    pub compiled: &'a Compiled,
}

impl Listing<'_> {
    pub fn sweep(&self, sweep: &Sweep) -> String {
        let schema = self.schema();
        let mut out = String::new();
        for (index, hoisted) in sweep.hoisted.iter().enumerate() {
            let over = hoisted.over.map_or("once".into(), |table| format!("for each {}", schema[table].name));
            let _ = write!(out, "h{}, {over}:\n{}", Hoisted::COLUMNS * index, self.kernel(&hoisted.kernel));
        }
        let shadows = sweep.claims.iter().filter(|claim| claim.shadow);
        let shadows: String =
            shadows.map(|claim| format!(", shadowing {}", schema[claim.column].name)).collect();
        let table = &schema[sweep.table].name;
        let _ = write!(out, "for each {table}{shadows}:\n{}", self.kernel(&sweep.kernel));
        out
    }

    pub fn kernel(&self, kernel: &Kernel) -> String {
        let mut out = String::new();
        let mut open: Vec<u32> = vec![];
        for (address, instruction) in kernel.code.iter().enumerate() {
            open.retain(|&end| end as usize > address);
            let indent = "  ".repeat(open.len().min(20));
            let _ = writeln!(out, "{address:5}  {indent}{}", self.instruction(instruction, kernel));
            open.extend(instruction.opcode.end());
        }
        out
    }

    fn schema(&self) -> &Schema {
        &self.compiled.schema
    }

    fn instruction(&self, instruction: &Instruction, kernel: &Kernel) -> String {
        let register = |register: Register| {
            let letter = match kernel.type_of(register) {
                RegisterType::Int => 'i',
                RegisterType::Num => 'n',
                RegisterType::Flag => 'f',
            };
            format!("{letter}{}", register.index())
        };
        let Instruction { opcode, result, args, live, .. } = instruction;
        let mut line = result.map_or(String::new(), |result| format!("{} = ", register(result)));
        line += &self.opcode(opcode);
        for (position, arg) in args.iter().enumerate() {
            line += if position == 0 { " " } else { ", " };
            line += &match *arg {
                Operand::Register(name) => register(name),
                Operand::Constant(word) => {
                    constant(word, self.kind_of(opcode, position), self.schema().calendar)
                }
            };
        }
        if opcode.can_fault() || matches!(opcode, Opcode::Move | Opcode::Guard(_) | Opcode::Yield) {
            let _ = write!(line, " if {}", register(*live));
        }
        line
    }

    fn kind_of(&self, opcode: &Opcode, position: usize) -> Option<Kind> {
        match opcode {
            Opcode::Apply(op) => Some(op.params()[position]),
            Opcode::Compare(comparison) | Opcode::Leave(Leave { when: Some((comparison, _)), .. })
                if comparison.takes_nums() =>
            {
                Some(Kind::Num)
            }
            Opcode::Store(column) if self.schema()[*column].ty == ValueType::Date => Some(Kind::Date),
            _ => None,
        }
    }

    fn opcode(&self, opcode: &Opcode) -> String {
        let schema = self.schema();
        match opcode {
            Opcode::Uniform(Uniform::Symbol(id)) => match &self.compiled.symbols[id.index()] {
                Symbol::Text(text) => format!("{text:?}"),
                Symbol::Key(table, key) => format!("{}.{key}", schema[*table].name),
            },
            Opcode::Uniform(Uniform::Input(slot)) => format!("input {slot}"),
            Opcode::Uniform(Uniform::Hoisted(id)) => format!("h{}", id.0),
            Opcode::Uniform(uniform) => variant(uniform),
            Opcode::Row(RowRead::Subject) => "subject".into(),
            Opcode::Row(RowRead::Own(column)) => format!("own {}", schema[*column].name),
            Opcode::Row(RowRead::Column(column)) => format!("load {}", schema.column_path(*column)),
            Opcode::Row(RowRead::Variable(variable)) => format!("load {}", schema.variable_path(*variable)),
            Opcode::Row(RowRead::Group(group)) => self.by_group(*group),
            Opcode::Query(query) => self.query(*query),
            Opcode::Apply(op) => op.name().into(),
            Opcode::Compare(comparison) => comparison.name().into(),
            Opcode::Format(pieces) => {
                let piece = |piece: &Piece| match piece {
                    Piece::Plain(text) => text.to_string(),
                    Piece::Value { .. } => "{}".into(),
                    Piece::Phrase { .. } => String::new(),
                };
                format!("format {:?}", pieces.iter().map(piece).collect::<String>())
            }

            Opcode::Scope(_) => "scope".into(),
            Opcode::Leave(Leave { inner_scopes, when }) => {
                let test = |(comparison, gives): (fief_stdlib::compare::Comparison, bool)| {
                    format!(" {} {}", if gives { "if" } else { "unless" }, comparison.name())
                };
                format!("leave {}{}", inner_scopes + 1, when.map_or(String::new(), test))
            }
            Opcode::Jump(address) => format!("jump {}", address.0),
            Opcode::Reduce(reduction) => self.reduction(reduction),
            Opcode::Fault(kind) => format!("fault {}", variant(kind)),
            Opcode::Store(column) => format!("store {}", schema[*column].name),
            Opcode::Add(addition) => {
                let verb = if addition.subtracts { "subtract from" } else { "add to" };
                let owner =
                    addition.by_group.map_or(String::new(), |group| format!(" of {},", self.by_group(group)));
                format!("{verb} {}{owner}", addition.target.path(schema))
            }
            Opcode::Send(effect) => format!("send {}", self.effect(effect)),
            Opcode::Do(effect) => format!("do {}", self.effect(effect)),
            Opcode::Output(slot, _) => format!("output {slot},"),
            Opcode::Host(call) => match &call.routine {
                crate::program::Routine::Registered(place) => format!("host {} {place}", variant(&call.kind)),
                crate::program::Routine::Absent(name) => format!("host {} {name}", variant(&call.kind)),
                crate::program::Routine::Formula(name, _) => format!("formula {name}"),
            },
            other => variant(other),
        }
    }

    fn query(&self, query: Query) -> String {
        use Query::*;
        let schema = self.schema();
        let of = match query {
            Column(column) | LinkedCount(column) => schema.column_path(column),
            Variable(variable)
            | Entry(variable)
            | Contains(variable)
            | DaysLeft(variable)
            | MemberCount(variable) => schema.variable_path(variable),
            Exists(table)
            | Present(table)
            | Leaving(table)
            | Key(table)
            | LastHolder(table)
            | Occupant(table)
            | NearestOccupant(table)
            | Pair(table)
            | Count(table)
            | Identity(table) => schema[table].name.to_string(),
            Fired(event, _) | NextTry(event) => self.program[event].name.to_string(),
            Hoisted(id) => format!("h{}", id.0),
            Waiting(topic) => return schema[topic].name.to_string(),
            MemberIdentity(_) | TextIdentity | SameText | TextBefore => return variant(&query),
        };
        format!("{} {of}", variant(&query))
    }

    fn reduction(&self, reduction: &Reduction) -> String {
        let schema = self.schema();
        let of = match reduction.source {
            Source::Table(table) | Source::Related(table, _) => format!(" {}", schema[table].name),
            Source::Linked(link) | Source::Chain(ChainLink::Column(link), _) => {
                format!(" {}", schema.column_path(link))
            }
            Source::Variable(variable)
            | Source::WholeVariable(variable)
            | Source::Chain(ChainLink::Variable(variable), _) => {
                format!(" {}", schema.variable_path(variable))
            }
            Source::Range | Source::List(_) => String::new(),
        };

        format!("{} over {}{of}", variant(&reduction.fold), variant(&reduction.source))
    }

    fn by_group(&self, group: ByGroup) -> String {
        match group {
            ByGroup::Link => "the group".into(),
            ByGroup::Column(column) => format!("the group's {}", self.schema()[column].name),
            ByGroup::Hoisted(id) => format!("the group's h{}", id.0),
        }
    }

    fn effect(&self, effect: &Effect) -> String {
        let schema = self.schema();
        let by = |combine: &Option<Op>| combine.map_or(String::new(), |op| format!(" by {}", op.name()));
        let of = match effect {
            Effect::Write { target, combine } => target.path(schema) + &by(combine),
            Effect::WriteEntry { map, combine } => schema.variable_path(*map) + &by(combine),
            Effect::Insert(id) | Effect::Delete(id) | Effect::Clear(id) => schema.variable_path(*id),
            Effect::Spawn { table, .. } | Effect::Remove(table) | Effect::Unpair(table) => {
                schema[*table].name.to_string()
            }
            Effect::Fire(event) | Effect::Begin(event) => self.program[*event].name.to_string(),
            Effect::Command(command) => return variant(command),
            Effect::Log | Effect::Say | Effect::Hand(..) | Effect::Probe(_) | Effect::Note(_) => {
                return variant(effect);
            }
        };
        format!("{} {of}", variant(effect))
    }
}

fn constant(word: Word, kind: Option<Kind>, calendar: Calendar) -> String {
    // Where the instruction does not tell, bits far beyond any likely int are taken for a num.
    let looks_like_num = (word as i64).unsigned_abs() >> 60 != 0 && f64::from_bits(word).is_finite();
    match kind {
        Some(Kind::Date) => Date::from_word(word).printed(calendar).to_string(),
        Some(Kind::Duration) => Duration(word).to_string(),
        Some(Kind::Calendar) => "calendar".into(),
        Some(Kind::Bits) => format!("{word:#x}"),
        _ if kind.map_or(looks_like_num, |kind| kind == Kind::Num) => format!("{:?}", f64::from_bits(word)),
        _ => (word as i64).to_string(),
    }
}

/// The name of an enum's variant, in snake case.
fn variant(value: &impl std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{value:?}").chars().take_while(char::is_ascii_alphabetic) {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
