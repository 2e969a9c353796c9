//! Makes a sweep of a tree: what is hoisted out of it, and which columns it claims.

use std::sync::Arc;

use fief_store::{Claim, ColumnId, TableId};
use indexmap::IndexSet;

use super::Planner;
use super::hoist::{HoistedTree, Reach, hoist};
use super::lower::Tree;
use crate::bytecode::{Action, Addition, ByGroup, Hoisted, Query, RowRead, Sweep};
use crate::emit::Width;
use crate::tree::{Kind, Node};

impl Planner<'_> {
    /// Hoisting by link pays only if most rows are going to run.
    pub(super) fn hoist(&mut self, table: TableId, tree: &mut Tree, most_rows_run: bool) -> Vec<HoistedTree> {
        let schema = &*self.schema;
        let mut reaches = vec![];
        reaches.extend(self.optimisations.hoist.then_some(Reach::Nothing));
        if self.optimisations.by_link && most_rows_run {
            let written = written(&tree.root);
            let links = schema[table].columns.iter().copied();
            for link in links.filter(|&link| Reach::can_go_by(schema, link) && !written.contains(&link)) {
                let has_fewer_rows = |target: TableId| self.rows[target.index()] <= self.rows[table.index()];
                if schema[table].grouped_by == Some(link) {
                    reaches.push(Reach::Group(link));
                } else if schema[link].target().is_some_and(has_fewer_rows) {
                    reaches.push(Reach::Link(link));
                }
            }
        }
        let mut hoisted = vec![];
        for reach in reaches {
            hoist(&mut tree.root, reach, schema, &mut tree.names, &mut hoisted);
        }
        hoisted
    }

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

    pub(super) fn sweep(&mut self, table: TableId, tree: Tree, hoisted: Vec<HoistedTree>) -> Sweep {
        let written = written(&tree.root);
        let mut looks_at = IndexSet::new();
        find_looks(&tree.root, &mut looks_at);
        // The store's own searches read links, so a link always has a shadow.
        let has_shadow = |column: ColumnId| self.schema[column].link.is_some() || looks_at.contains(&column);
        let claims = written.iter().map(|&column| Claim { column, shadow: has_shadow(column) }).collect();
        hoisted.iter().for_each(|hoisted| find_looks(&hoisted.tree, &mut looks_at));
        let hoisted = hoisted.into_iter().map(|HoistedTree { over, tree: root }| Hoisted {
            over,
            kernel: self.kernel(
                Tree { root, names: tree.names.clone() },
                over.map_or(Width::OneLane, |_| Width::Tile(&[])),
            ),
        });
        let hoisted = hoisted.collect();
        let kernel = self.kernel(tree, Width::Tile(&written));
        Sweep { table, hoisted, kernel, claims, looks_at: looks_at.into_iter().collect() }
    }
}

fn written(root: &Node) -> Vec<ColumnId> {
    let mut columns = IndexSet::new();
    root.walk(&mut |node| {
        if let Kind::Act(Action::Store(column)) = node.kind {
            columns.insert(column);
        }
    });
    columns.into_iter().collect()
}

/// Adds the columns that a tree reads of rows other than its own.
fn find_looks(root: &Node, columns: &mut IndexSet<ColumnId>) {
    root.walk(&mut |node| {
        if let Kind::Row(_, RowRead::Column(column) | RowRead::Group(ByGroup::Column(column)))
        | Kind::Act(
            Action::Query(Query::Column(column))
            | Action::Add(Addition { by_group: Some(ByGroup::Column(column)), .. }),
        ) = node.kind
        {
            columns.insert(column);
        }
    });
}
