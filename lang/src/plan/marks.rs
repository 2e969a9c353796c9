//! What the engine must remember goes into the schema, so that it is stored and saved like all else.

use fief_store::{Bounds, Schema, Shape, TableId, Topic, TopicId, ValueType, Variable, VariableId};
use smol_str::{SmolStr, format_smolstr};

use super::lower::kept_locals;
use crate::bytecode::{Marks, Topics};
use crate::program::{Event, LocalId, Program};

pub fn declare(program: &Program, schema: &mut Schema) -> Marks {
    let tables = schema.table_ids();
    let mut flag = |name: SmolStr, owner: Option<TableId>| {
        let shape = Shape::Single(ValueType::Flag);
        schema.variables.push(Variable { name, owner, shape, bounds: Bounds::None, was: None });
        VariableId::new(schema.variables.len() - 1)
    };
    let mut marks = Marks::default();
    marks.controlled.extend(tables.map(|table| flag("is controlled".into(), Some(table))));
    for event in &program.events {
        marks.once.push(event.once.then(|| flag(format_smolstr!("once {}", event.name), event.table)));
        let cools = event.cooldown.is_some();
        marks.cooldown.push(cools.then(|| flag(format_smolstr!("cooldown {}", event.name), event.table)));
    }
    let tables = || program.schema().table_ids().map(|table| (table, &program.schema()[table]));
    marks.timed.extend(tables().map(|(id, table)| table.dynamic.then(|| flag("is timed".into(), Some(id)))));
    tables().filter(|(_, table)| table.dynamic && table.keyed).for_each(|(id, _)| schema.declare_returns(id));
    marks.topics.extend(program.events.iter().map(|event| topics(event, &kept_locals(event), schema)));
    marks
}

fn topics(event: &Event, kept: &[LocalId], schema: &mut Schema) -> Topics {
    let field =
        |local: &LocalId| (event.locals[local.index()].name.clone(), event.locals[local.index()].ty.value);
    let mut topic = |kind: &str, fields| {
        schema.topics.push(Topic {
            name: format_smolstr!("{kind} {}", event.name),
            owner: event.table,
            fields,
        });
        TopicId::new(schema.topics.len() - 1)
    };
    let scheduled = topic("scheduled", kept[..event.params].iter().map(field).collect());
    let waiting = event.asks.as_ref().filter(|_| !event.options.is_empty()).map(|asks| {
        let engines = [("the try".into(), ValueType::Int), ("the asked".into(), asks.ty.value)];
        let last = ("listeners have run".into(), ValueType::Flag);
        topic("waiting", engines.into_iter().chain(kept.iter().map(field)).chain([last]).collect())
    });
    Topics { scheduled, waiting }
}
