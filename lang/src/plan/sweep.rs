//! Makes a sweep of a kernel's IR, and finds the columns that it reads and writes.

use std::sync::Arc;

use fief_store::{Claim, ColumnId, TableId};
use indexmap::IndexSet;

use super::Planner;
use super::hoist::{HoistedTree, Reach, written};
use super::passes::Unit;
use crate::bytecode::{Addition, ByGroup, Hoisted, Kernel, Opcode, Query, RowRead, Sweep};
use crate::emit::Width;
use crate::ir::{Kind, Node};

impl Planner<'_> {
    /// Whether an index can find the rows with this link. It is added if need be, and allowed.
    pub(super) fn index(&mut self, link: ColumnId) -> bool {
        let declared = &self.schema[link];
        let has_one = declared.link.as_ref().is_some_and(|link| link.indexed)
            || self.schema[declared.table].grouped_by == Some(link);
        let usable = Reach::can_go_by(&self.schema, link) && (has_one || self.may_add_indexes);
        if usable && !has_one {
            Arc::make_mut(&mut self.schema)[link].link.iter_mut().for_each(|link| link.indexed = true);
        }
        usable
    }

    pub(super) fn sweep(&mut self, table: TableId, Unit { tree, hoisted, .. }: &Unit) -> Sweep {
        let written = written(&tree.root);
        let mut looks_at = IndexSet::new();
        find_looks(&tree.root, &mut looks_at);
        // The store's own searches read links, so a link always has a shadow.
        let has_shadow = |column: ColumnId| self.schema[column].link.is_some() || looks_at.contains(&column);
        let claims = written.iter().map(|&column| Claim { column, shadow: has_shadow(column) }).collect();
        hoisted.iter().for_each(|hoisted| find_looks(&hoisted.tree, &mut looks_at));
        let hoisted = hoisted.iter().map(|&HoistedTree { over, ref tree }| Hoisted {
            over,
            kernel: self.kernel(tree, over.map_or(Width::OneLane, |_| Width::Tile(&[]))),
        });
        let hoisted = hoisted.collect();
        let kernel = Kernel { table: Some(table), ..self.kernel(&tree.root, Width::Tile(&written)) };
        Sweep { table, hoisted, kernel, claims, looks_at: looks_at.into_iter().collect() }
    }
}

/// Adds the columns that a tree reads of rows other than its own.
fn find_looks(root: &Node, columns: &mut IndexSet<ColumnId>) {
    root.walk(&mut |node| {
        if let Kind::Row(_, RowRead::Column(column) | RowRead::Group(ByGroup::Column(column)))
        | Kind::Act(
            Opcode::Query(Query::Column(column))
            | Opcode::Add(Addition { by_group: Some(ByGroup::Column(column)), .. }),
        ) = node.kind
        {
            columns.insert(column);
        }
    });
}
