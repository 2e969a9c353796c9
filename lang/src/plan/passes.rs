//! The passes that rewrite the IR.

use std::collections::BTreeSet;

use fief_store::{Schema, TableId};

use super::hoist::{HoistedTree, Reach, hoist, written};
use super::lower::Tree;
use super::{aggregate, fold, invariants};
use crate::optimisations::{Optimisations, Pass};

/// One kernel's IR, with what has been hoisted out of it.
pub struct Unit {
    pub tree: Tree,
    /// Set if it is to sweep a table.
    pub scan: Option<Scan>,
    pub hoisted: Vec<HoistedTree>,
}

#[derive(Clone, Copy)]
pub struct Scan {
    pub table: TableId,
    /// Hoisting by link pays only if most rows are going to run.
    pub most_rows_run: bool,
}

/// What the passes know of the world.
pub struct Tables<'a> {
    pub schema: &'a Schema,
    /// The starting sizes, by `TableId`.
    pub rows: &'a [u32],
}

/// A pass sees all the rules of a stage together, since their messages may meet in one place.
type Rewrite = fn(&mut [Unit], &Tables);

/// In the order of [`Pass::ALL`].
const PASSES: [(Pass, Rewrite); 5] = [
    (Pass::ConstantFolding, |units, _| units.iter_mut().for_each(|unit| fold::fold(&mut unit.tree.root))),
    (Pass::Hoisting, hoist_constants),
    (Pass::HoistingByLink, hoist_by_link),
    (Pass::MessageAggregation, aggregate_messages),
    (Pass::LoopInvariantMotion, |units, _| move_out_of_reductions(units, true)),
];

pub fn optimise(units: &mut [Unit], tables: &Tables, optimisations: Optimisations) {
    PASSES
        .iter()
        .filter(|(pass, _)| optimisations.has(*pass))
        .for_each(|(_, rewrite)| rewrite(units, tables));
    // A reduction's lanes are its members, so reads of the outer rows must move out in any case.
    if !optimisations.has(Pass::LoopInvariantMotion) {
        move_out_of_reductions(units, false);
    }
}

fn hoist_constants(units: &mut [Unit], tables: &Tables) {
    for Unit { tree, hoisted, .. } in units.iter_mut().filter(|unit| unit.scan.is_some()) {
        hoist(&mut tree.root, Reach::Nothing, tables.schema, &mut tree.names, hoisted);
    }
}

fn hoist_by_link(units: &mut [Unit], &Tables { schema, rows }: &Tables) {
    for Unit { tree, scan, hoisted } in units {
        let Some(Scan { table, most_rows_run: true }) = *scan else { continue };
        let written = written(&tree.root);
        let links = schema[table].columns.iter().copied();
        for link in links.filter(|&link| Reach::can_go_by(schema, link) && !written.contains(&link)) {
            let has_fewer_rows = |target: TableId| rows[target.index()] <= rows[table.index()];
            if schema[table].grouped_by == Some(link) {
                hoist(&mut tree.root, Reach::Group(link), schema, &mut tree.names, hoisted);
            } else if schema[link].target().is_some_and(has_fewer_rows) {
                hoist(&mut tree.root, Reach::Link(link), schema, &mut tree.names, hoisted);
            }
        }
    }
}

fn aggregate_messages(units: &mut [Unit], _: &Tables) {
    let mut ordered = BTreeSet::new();
    units.iter().for_each(|unit| aggregate::find_ordered(&unit.tree.root, &mut ordered));
    units.iter_mut().for_each(|unit| aggregate::aggregate(&mut unit.tree.root, &ordered));
}

fn move_out_of_reductions(units: &mut [Unit], all_it_can: bool) {
    for Unit { tree, hoisted, .. } in units {
        let roots = hoisted.iter_mut().map(|hoisted| &mut hoisted.tree).chain([&mut tree.root]);
        roots.for_each(|root| invariants::move_out(root, &mut tree.names, all_it_can));
    }
}
