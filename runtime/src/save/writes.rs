//! Which columns and variables play can change. The others hold content, which follows the packs.

use std::collections::HashSet;

use fief_lang::program::{Block, Call, Expr, ExprKind, FunctionId, Place, Program, Spawn, StmtKind};
use fief_store::{ColumnId, VariableId};

use crate::content::Loaded;
use crate::content::data::StartingData;

/// What the rules, events and host routines write, through the functions that they call too.
#[derive(Default)]
pub struct Writes {
    pub columns: HashSet<ColumnId>,
    pub variables: HashSet<VariableId>,
    /// The columns that a `spawn` or its template gives to a new row.
    pub given_at_spawn: HashSet<ColumnId>,
}

struct Search<'a> {
    program: &'a Program,
    data: &'a StartingData,
    writes: Writes,
    reached: HashSet<FunctionId>,
    blocks: Vec<&'a Block>,
}

impl Writes {
    pub fn of(content: &Loaded) -> Writes {
        let program = content.program();
        let rules = program.rules.iter().filter(|rule| !rule.disabled).map(|rule| &rule.body);
        let events = program.events.iter().filter(|event| !event.disabled).flat_map(|event| {
            event
                .options
                .iter()
                .filter(|option| !option.disabled)
                .map(|option| &option.body)
                .chain([&event.effects])
                .chain(&event.after)
                .chain(&event.otherwise)
        });
        let routines =
            program.functions.iter().filter(|function| Some(function.span.file) == content.host_script);
        let blocks = rules.chain(events).chain(routines.map(|function| &function.body)).collect();
        let mut search = Search {
            program,
            data: &content.data,
            writes: Writes::default(),
            reached: HashSet::new(),
            blocks,
        };
        while let Some(block) = search.blocks.pop() {
            block.iter().for_each(|statement| search.statement(&statement.kind));
        }
        search.writes
    }
}

impl<'a> Search<'a> {
    fn statement(&mut self, statement: &'a StmtKind) {
        match statement {
            StmtKind::Assign { place: Place::Column(column, _), .. } => {
                _ = self.writes.columns.insert(*column)
            }
            StmtKind::Assign { place: Place::Variable(variable, _), .. } => {
                self.writes.variables.insert(*variable);
            }
            StmtKind::Let(_, value) | StmtKind::Return(Some(value)) => self.value(value),
            StmtKind::Call(call) => self.call(call),
            StmtKind::Spawn(spawn) => self.spawn(spawn),
            StmtKind::If(arms, otherwise) => {
                self.blocks.extend(arms.iter().map(|(_, block)| block).chain([otherwise]))
            }
            StmtKind::For(_, block) | StmtKind::Tell(_, block) => self.blocks.push(block),
            StmtKind::OneOf(arms) => self.blocks.extend(arms.iter().map(|(.., block)| block)),
            _ => {}
        }
    }

    /// An effect is the whole of a value, but for a conversion of its result.
    fn value(&mut self, mut value: &'a Expr) {
        loop {
            match &value.kind {
                ExprKind::Call(call) => return self.call(call),
                ExprKind::Spawn(spawn) => return self.spawn(spawn),
                ExprKind::Require(inner) => value = inner,
                ExprKind::Apply(_, operands) if operands.len() == 1 => value = &operands[0],
                _ => return,
            }
        }
    }

    fn call(&mut self, call: &Call) {
        if self.reached.insert(call.function) {
            self.blocks.push(&self.program[call.function].body);
        }
    }

    fn spawn(&mut self, spawn: &Spawn) {
        let template = spawn.template.iter().flat_map(|&template| &self.program[template].fields);
        let of_data = self.data.tables[spawn.table.index()].columns.iter().filter(|_| spawn.key.is_some());
        self.writes.given_at_spawn.extend(of_data.map(|data| data.column));
        for column in spawn.fields.iter().map(|field| field.0).chain(template.map(|field| field.0)) {
            self.writes.given_at_spawn.insert(column);
            // Spawning a pair that is there already sets its columns.
            if self.program.schema()[spawn.table].relation().is_some() {
                self.writes.columns.insert(column);
            }
        }
    }
}
