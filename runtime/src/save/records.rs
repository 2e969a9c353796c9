//! What a world remembers of how it started, and what its saves record of the packs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use fief_lang::program::{ExprKind, Formula, Origin, PackId};
use fief_store::{
    Baseline, Bounds, ColumnId, Declaration, DeclarationKind, Entity, Exceptions, Moment, PackRecord,
    Records, Seat, Shape, StartingColumn, StartingTable, ValueType, VariableId, Word, hash_of_text,
};
use smol_str::SmolStr;

use super::packs::recorded_name;
use super::writes::Writes;
use crate::content::Loaded;
use crate::sim::State;

/// What a world's next save records besides its packs.
#[derive(Clone)]
pub enum Provenance {
    UnderPacks(Arc<Exceptions>),
    /// A save that was opened without its packs passes on its records, and its day's tries of events.
    Alone {
        records: Option<Arc<Records>>,
        moment: Moment,
    },
}

impl Provenance {
    /// Remembers the computed starting values that a later data file or constant could replace.
    pub fn of_new(content: &Loaded, store: &fief_store::Store) -> Provenance {
        let (program, writes, mut exceptions) =
            (content.program(), Writes::of(content), Exceptions::default());
        let is_computed = |formula: &Formula| constant(content, formula).is_none();
        for (column, default) in (0..).map(ColumnId).zip(&program.defaults) {
            if default.as_ref().is_some_and(is_computed) && !writes.columns.contains(&column) {
                let declared = &store.schema()[column];
                let table = &content.data.tables[declared.table.index()];
                let data = table.columns.iter().find(|data| data.column == column);
                let rows = (table.plain_rows..table.rows)
                    .filter(|&row| data.is_none_or(|data| data.get(row as usize).is_none()));
                exceptions.cells.extend(rows.map(|row| Entity::new(Seat(row), 0)).map(|entity| {
                    ((column, entity.0), Some(store.comparable(declared.ty, store.get(column, entity))))
                }));
            }
        }
        for (variable, formula) in &program.starting_values {
            if is_computed(formula) && !writes.variables.contains(variable) {
                let (ty, value) =
                    (store.schema()[*variable].shape.value(), store.variable(*variable, Entity::WORLD));
                exceptions.variables.insert(*variable, Some(store.comparable(ty, value)));
            }
        }
        Provenance::UnderPacks(Arc::new(exceptions))
    }

    pub fn moment(&self, content: &Loaded, state: &State) -> Moment {
        match (self, super::moment_of(content, state)) {
            (Provenance::Alone { moment: saved, .. }, now) if saved.today == now.today => {
                Moment { tries: saved.tries.clone(), ..now }
            }
            (_, now) => now,
        }
    }

    pub fn records(&self, content: &Loaded) -> Option<Cow<'_, Records>> {
        match self {
            Provenance::UnderPacks(exceptions) => {
                Some(Cow::Owned(Records { exceptions: Exceptions::clone(exceptions), ..of_packs(content) }))
            }
            Provenance::Alone { records, .. } => records.as_deref().map(Cow::Borrowed),
        }
    }
}

/// The records that the packs alone give.
pub fn of_packs(content: &Loaded) -> Records {
    Records { packs: packs(content), baseline: baseline(content), exceptions: Exceptions::default() }
}

fn packs(content: &Loaded) -> Vec<PackRecord> {
    let packs = content.packs.iter().enumerate().map(|(position, pack)| PackRecord {
        name: recorded_name(pack),
        version: pack.version.clone().filter(|version| !version.is_empty()),
        checksum: content.pack_checksum(PackId::new(position)),
        declarations: vec![],
    });
    let mut packs: Vec<PackRecord> = packs.collect();
    let mut declare = |kind, scope: &str, name: &SmolStr, origin: &Origin| {
        // The host's script comes after the packs, and is none of them.
        if let Some(pack) = packs.get_mut(origin.pack.index()) {
            let (scope, name, was) = (scope.into(), name.clone(), origin.was.clone());
            pack.declarations.push(Declaration { kind, scope, name, was });
        }
    };
    let program = content.program();
    let (schema, origins) = (program.schema(), &program.outline.origins);
    for (table, origin) in schema.tables.iter().zip(&origins.tables).filter(|(table, _)| !table.is_archive())
    {
        declare(DeclarationKind::Table, "", &table.name, origin);
        for &column in &table.columns {
            declare(
                DeclarationKind::Column,
                &table.name,
                &schema[column].name,
                &origins.columns[column.index()],
            );
        }
    }
    for (variable, origin) in schema.variables.iter().zip(&origins.variables) {
        let owner = variable.owner.map_or("", |table| &schema[table].name);
        declare(DeclarationKind::Variable, owner, &variable.name, origin);
    }
    for ((declared, origin), members) in schema.enums.iter().zip(&origins.enums).zip(&origins.members) {
        declare(DeclarationKind::Enum, "", &declared.name, origin);
        for (member, origin) in declared.members.iter().zip(members) {
            declare(DeclarationKind::Member, &declared.name, member, origin);
        }
    }
    program.events.iter().for_each(|event| declare(DeclarationKind::Event, "", &event.name, &event.origin));
    program.rules.iter().for_each(|rule| declare(DeclarationKind::Rule, "", &rule.name, &rule.origin));
    packs
}

fn baseline(content: &Loaded) -> Baseline {
    let (program, schema, data) = (content.program(), &content.compiled.schema, &content.data);
    let tables = data.tables.iter().map(|table| StartingTable {
        plain_rows: table.rows - table.given_by.len() as u32,
        given_by: table.given_by.iter().map(|pack| pack.0).collect(),
    });
    let start = |formula: Option<&Formula>, ty, bounds: Bounds| match formula {
        Some(formula) => constant(content, formula).map(|value| bounds.clamp(value)),
        None if ty == ValueType::Text => Some(hash_of_text("")),
        None => Some(bounds.clamp(0)),
    };
    let columns = schema.columns.iter().zip(&program.defaults).map(|(column, default)| StartingColumn {
        default: start(default.as_ref(), column.ty, column.bounds),
        ..StartingColumn::default()
    });
    let mut columns: Vec<StartingColumn> = columns.collect();
    for given in data.tables.iter().flat_map(|table| &table.columns) {
        let column = &mut columns[given.column.index()];
        (column.cells, column.given) = (given.cells.clone(), given.given.clone());
        if schema[given.column].ty == ValueType::Text {
            column.cells.iter_mut().for_each(|cell| *cell = hash_of_text(&data.texts[*cell as usize]));
        }
    }
    let formulas: HashMap<VariableId, &Formula> =
        program.starting_values.iter().map(|(variable, formula)| (*variable, formula)).collect();
    let variables = (0..).map(VariableId).zip(&schema.variables).map(|(id, variable)| {
        let (None, Shape::Single(ty)) = (variable.owner, variable.shape) else { return None };
        // A variable that is unset reads as zero, whatever its range.
        let formula = formulas.get(&id).copied();
        start(formula, ty, formula.map_or(Bounds::None, |_| variable.bounds))
    });
    Baseline { tables: tables.collect(), columns, variables: variables.collect() }
}

/// As a [`Baseline`] holds it. `T[n]` is not constant, since a new data row can change whom it names.
fn constant(content: &Loaded, formula: &Formula) -> Option<Word> {
    match formula.constant(content.program().schema())? {
        ExprKind::Constant(value) => Some(value),
        ExprKind::Text(text) => Some(hash_of_text(&text)),
        ExprKind::Key(table, key) => content.data.tables[table.index()]
            .keys
            .iter()
            .position(|other| *other == key)
            .map(|row| row as Word + 1),
        _ => None,
    }
}
