//! Collections, lists and maps by their names, for a host.

use fief_store::{
    ColumnId, End, Entity, Members, Row, Schema, Shape, Store, TableId, ValueType, VariableId, Word,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Linked(ColumnId),
    Related(TableId, End),
    Variable(VariableId),
}

impl Source {
    /// Those of a table, or of the world, each with its name.
    pub fn all(schema: &Schema, owner: Option<TableId>) -> Vec<(Source, &str)> {
        let links = (0..).map(ColumnId).zip(&schema.columns).filter_map(|(id, column)| {
            let name = column.link.as_ref()?.collection.as_deref()?;
            let source = match schema[column.table].relation() {
                _ if column.target() != owner || schema[column.table].is_archive() => return None,
                Some(ends) if id == ends.from => Source::Related(column.table, End::From),
                Some(ends) if id == ends.to && ends.symmetric => return None,
                Some(ends) if id == ends.to => Source::Related(column.table, End::To),
                _ => Source::Linked(id),
            };
            Some((source, name))
        });
        let variables = (0..).map(VariableId).zip(&schema.variables);
        let variables =
            variables.filter(|(_, it)| it.owner == owner && !matches!(it.shape, Shape::Single(_)));
        links.chain(variables.map(|(id, variable)| (Source::Variable(id), &*variable.name))).collect()
    }

    /// That of its members, or of a map's keys.
    pub fn member_type(self, schema: &Schema) -> ValueType {
        match self {
            Source::Linked(link) => ValueType::Entity(schema[link].table),
            Source::Related(table, end) => {
                let ends = schema[table].relation().expect("it was found among a relation's ends");
                schema[if end == End::From { ends.to } else { ends.from }].ty
            }
            Source::Variable(variable) => schema[variable].shape.key(),
        }
    }

    /// In the order of a script's `for`, and as there without those that are removed or leaving.
    pub fn members(self, store: &Store, owner: Entity) -> Vec<Word> {
        let mut members = vec![];
        match self {
            Source::Linked(link) => {
                let (mut rows, seats) = (vec![], store.seats(store.schema()[link].table));
                if let Members::Run(run) = store.linked(link, owner, &mut rows) {
                    rows.extend(run.map(Row));
                }
                members.extend(rows.into_iter().map(|row| seats.entity_at(row).0));
            }
            Source::Related(table, end) => store.related(table, end, owner, &mut members),
            Source::Variable(variable) => store.members(variable, owner, &mut members),
        }
        if let ValueType::Entity(table) = self.member_type(store.schema()) {
            members.retain(|&member| store.seats(table).is_present(Entity(member)));
        }
        members
    }
}
