//! Where entities and map entries have been found already, so that they are not looked up again.
//!
//! They go by Cranelift's values. Code that can use a value comes after the code that found it.

use std::collections::HashMap;

use cranelift_codegen::ir::Value;
use fief_store::{TableId, VariableId};

use super::Compiler;

#[derive(Default)]
pub struct Found {
    /// An entity's seat and row.
    rows: HashMap<(TableId, Value), [Value; 2]>,
    /// By the owner and the key: an entry's address.
    entries: HashMap<(VariableId, [Value; 2]), Value>,
}

impl Compiler<'_> {
    /// Only a tile, or a reduction, sees a world that stands still. A reduction's members do not outlive it.
    pub(super) fn note_row(&mut self, table: TableId, entity: Value, place: [Value; 2]) {
        if !self.jumps {
            self.found_before.rows.insert((table, entity), place);
        }
    }

    pub(super) fn known_row(&self, table: TableId, entity: Value) -> Option<[Value; 2]> {
        self.found_before.rows.get(&(table, entity)).copied().filter(|_| !self.jumps)
    }

    pub(super) fn note_entry(&mut self, map: VariableId, owner_and_key: [Value; 2], entry: Value) {
        self.found_before.entries.insert((map, owner_and_key), entry);
    }

    pub(super) fn known_entry(&self, map: VariableId, owner_and_key: [Value; 2]) -> Option<Value> {
        let key = (map, owner_and_key);
        self.found_before.entries.get(&key).copied().filter(|_| !self.jumps)
    }
}
