//! Schemas and stores in a few lines.

use std::sync::Arc;

use fief_store::*;

#[derive(Default)]
pub struct Sketch {
    pub schema: Schema,
    pub seating: Vec<Seating>,
}

impl Sketch {
    pub fn fixed(&mut self, rows: u32) -> TableId {
        let table = TableId::new(self.seating.len());
        self.seating.push(Seating { rows, keys: Vec::new() });
        self.schema.tables.push(Table {
            name: format!("Table{}", table.0).into(),
            kind: TableKind::Plain,
            columns: Vec::new(),
            keyed: false,
            dynamic: false,
            grouped_by: None,
            archive: None,
        });
        table
    }

    pub fn dynamic(&mut self, rows: u32) -> TableId {
        let table = self.fixed(rows);
        self.schema[table].dynamic = true;
        table
    }

    pub fn column(&mut self, table: TableId, ty: ValueType, bounds: Bounds) -> ColumnId {
        let column = ColumnId::new(self.schema.columns.len());
        let name = format!("column{}", column.0).into();
        self.schema.columns.push(Column { name, table, ty, bounds, link: None, was: None });
        self.schema[table].columns.push(column);
        column
    }

    pub fn int(&mut self, table: TableId) -> ColumnId {
        self.column(table, ValueType::Int, Bounds::None)
    }

    /// With an index.
    pub fn link(&mut self, table: TableId, target: TableId, on_removal: OnRemoval) -> ColumnId {
        let column = self.column(table, ValueType::Entity(target), Bounds::None);
        let on_removal = self.schema[target].dynamic.then_some(on_removal);
        self.schema[column].link = Some(Link { optional: true, on_removal, collection: None, indexed: true });
        column
    }

    pub fn group(&mut self, table: TableId, target: TableId, on_removal: OnRemoval) -> ColumnId {
        let column = self.link(table, target, on_removal);
        self.schema[table].grouped_by = Some(column);
        column
    }

    pub fn relate(&mut self, table: TableId, ends: [TableId; 2], symmetric: bool) -> Relation {
        let [from, to] = ends.map(|end| self.link(table, end, OnRemoval::Cascade));
        let relation = Relation { from, to, symmetric };
        self.schema[table].kind = TableKind::Relation(relation);
        relation
    }

    /// After the table's last column.
    pub fn archive(&mut self, of: TableId) -> TableId {
        let archive = self.fixed(0);
        self.schema[archive].kind = TableKind::Archive { of };
        self.schema[of].archive = Some(archive);
        for column in self.schema[of].columns.clone() {
            self.column(archive, self.schema[column].ty, self.schema[column].bounds);
        }
        self.column(archive, ValueType::Date, Bounds::None);
        archive
    }

    pub fn variable(&mut self, owner: Option<TableId>, shape: Shape) -> VariableId {
        let variable = VariableId::new(self.schema.variables.len());
        let name = format!("variable{}", variable.0).into();
        self.schema.variables.push(Variable { name, owner, shape, bounds: Bounds::None, was: None });
        variable
    }

    pub fn loading(&self) -> Result<Store, StoreError> {
        Store::new(Arc::new(self.schema.clone()), &self.seating)
    }

    /// With these columns filled by seat.
    pub fn load(&self, columns: &[(ColumnId, &dyn Fn(u32) -> Word)]) -> Store {
        let mut store = self.loading().unwrap();
        for (column, value) in columns {
            let mut cells = store.cells_mut(*column);
            (0..cells.len()).for_each(|seat| cells.set(seat, value(seat as u32)));
        }
        store.finish_loading();
        store
    }
}

/// A seat's first occupant.
pub fn first(seat: u32) -> Entity {
    Entity::new(Seat(seat), 0)
}

/// The present entities that a source gives.
pub fn gather(store: &Store, table: TableId, source: impl FnOnce(&mut Vec<Row>) -> Members) -> Vec<Entity> {
    let seats = store.seats(table);
    let earlier = Row(u32::MAX);
    let mut rows = vec![earlier];
    if let Members::Run(run) = source(&mut rows) {
        let is_present =
            |&row: &u32| seats.present().is_none_or(|bits| bits[row as usize / 64] >> (row % 64) & 1 == 1);
        rows.extend(run.filter(is_present).map(Row));
    }
    assert_eq!(rows[0], earlier, "a source only appends");
    rows[1..].iter().map(|&row| seats.entity_at(row)).collect()
}

/// Removes an entity and all that cascades from it, which it gives in order.
pub fn settle(store: &mut Store, table: TableId, entity: Entity) -> Vec<(TableId, Entity)> {
    let (mut asked, mut leaving) = (vec![(table, entity)], Vec::new());
    let mut taken = 0;
    loop {
        leaving.extend(asked.drain(..).filter(|&(table, entity)| store.start_leaving(table, entity)));
        let Some(&(table, entity)) = leaving.get(taken) else { break };
        store.cascading(table, entity, &mut asked);
        taken += 1;
    }
    store.remove(&leaving, 0);
    leaving
}
