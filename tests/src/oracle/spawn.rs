//! New rows.

use fief_lang::program::{TemplateId, Timing};
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{ColumnId, Entity, TableId, Word};

use super::effect::{Change, Effect, Single};
use super::event::{Attempt, Cause};
use super::{Oracle, Scope};

pub struct NewRow {
    pub table: TableId,
    pub template: Option<TemplateId>,
    /// That of the starting row which it brings back.
    pub key: Option<String>,
    pub fields: Vec<(ColumnId, Word)>,
    pub until: Option<Word>,
}

impl Oracle<'_> {
    /// Adds what a key's data row gives. `None` if a link that it needs is gone.
    fn add_starting_cells(
        &self,
        table: TableId,
        key: &str,
        fields: &mut Vec<(ColumnId, Word)>,
        new: Word,
    ) -> Option<()> {
        let (schema, first) = (self.program.schema(), self.starting.keys[&(table, key.into())]);
        for &column in &schema[table].columns {
            if (self.is_given)(column, Entity(first).seat()) && fields.iter().all(|field| field.0 != column) {
                let value = self.starting.get(column, first);
                let Some((target, row)) =
                    schema[column].target().and_then(|it| Some((it, self.starting.row(it, value)?)))
                else {
                    fields.push((column, value));
                    continue;
                };
                let now =
                    if row.key.is_empty() { value } else { self.world.keys[&(target, row.key.clone())] };
                fields.push(match now {
                    _ if (target, value) == (table, first) => (column, new),
                    now if self.world.is_present(target, now) => (column, now),
                    _ if schema[column].link.as_ref()?.optional => (column, 0),
                    _ => return None,
                });
            }
        }
        Some(())
    }

    pub(super) fn make_row(
        &mut self,
        NewRow { table, template, key, mut fields, until }: NewRow,
        span: Span,
    ) -> Word {
        let (program, schema) = (self.program, self.program.schema());
        fields.retain(|&(column, value)| {
            self.changed(schema[column].ty, 0, Change { combine: None, value, until: None }, span).is_some()
        });
        if let Some(relation) = schema[table].relation() {
            let links = [relation.from, relation.to];
            let mut ends = links.map(|link| fields.iter().find(|field| field.0 == link).unwrap().1);
            fields.retain(|field| !links.contains(&field.0));
            if links
                .iter()
                .zip(ends)
                .any(|(&link, end)| !self.world.exists(schema[link].target().unwrap(), end))
            {
                return 0;
            }
            if let pair @ 1.. = self.world.pair(table, ends) {
                fields.into_iter().for_each(|(column, value)| self.world.set(column, pair, value));
                self.world.row_mut(table, pair).unwrap().until = until;
                return pair;
            }
            if relation.symmetric {
                ends.sort_by_key(|&end| Entity(end).seat());
            }
            fields.extend(links.into_iter().zip(ends));
        }
        if key.as_ref().is_some_and(|key| self.world.exists(table, self.world.keys[&(table, key.clone())])) {
            return 0;
        }
        let before = (self.world.tables[table.index()].clone(), self.world.keys.clone());
        let entity = self.world.seat(table);
        let row = self.world.row_mut(table, entity).unwrap();
        (row.until, row.has_returned, row.key) = (until, key.is_some(), key.clone().unwrap_or_default());
        if let Some(key) = key {
            if self.add_starting_cells(table, &key, &mut fields, entity).is_none() {
                self.fault(span, FaultKind::MissingLink);
                (self.world.tables[table.index()], self.world.keys) = before;
                return 0;
            }
            self.world.keys.insert((table, key), entity);
        }
        fields.iter().for_each(|&(column, value)| self.world.set(column, entity, value));
        for &column in
            schema[table].columns.iter().filter(|&&column| fields.iter().all(|field| field.0 != column))
        {
            let (table_name, name) = (&*schema[table].name, &*schema[column].name);
            let of_template = template.and_then(|id| {
                Some((&program[id], program[id].fields.iter().find(|field| field.0 == column)?))
            });
            let (names, formula) = match (of_template, &program.defaults[column.index()]) {
                (Some((template, (_, formula))), _) => {
                    (vec!["template", table_name, &template.name, name], formula)
                }
                (None, Some(formula)) => (vec!["column", table_name, name], formula),
                (None, None) => continue,
            };
            let mut scope = Scope { is_default: true, ..self.scope(&names, 0, Some(table), entity) };
            let Ok(value) = self.value(&formula.value, &mut scope) else {
                (self.world.tables[table.index()], self.world.keys) = before;
                return 0;
            };
            let change = Change { combine: None, value, until: None };
            self.carry_out(Effect::Write(Single::Cell(column, entity), change), formula.value.span);
        }
        for event in self.events_with(&Timing::OnSpawn, table) {
            self.queue.push_back(Attempt { event, owner: entity, args: vec![], cause: Cause::Hook });
        }
        entity
    }
}
