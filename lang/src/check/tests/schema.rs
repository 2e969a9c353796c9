//! The schema that declarations make.

use fief_store::{Bounds, OnRemoval, Schema, TableId, TableKind};

use super::accept;

fn columns(schema: &Schema, table: TableId) -> Vec<&str> {
    schema[table].columns.iter().map(|&column| &*schema[column].name).collect()
}

#[test]
fn an_archive_has_the_columns_that_mods_add_and_links_that_keep() {
    let program = accept(
        "table House dynamic { fame: int }
         table Person dynamic archived { house: House cascade as members, age: int in 0..OLDEST }
         const OLDEST = 100
# next pack
         extend table Person { piety: num in 0.. }
         override const OLDEST = 150",
    );
    let schema = program.schema();
    let person = schema.table_named("Person").unwrap();
    let archive = schema[person].archive.unwrap();
    assert_eq!(schema[archive].kind, TableKind::Archive { of: person });
    assert_eq!(columns(schema, archive), ["house", "age", "piety", "removed_on"]);
    let copy = |position: usize| &schema[schema[archive].columns[position]];
    let link = copy(0).link.as_ref().unwrap();
    assert_eq!((link.optional, link.on_removal, link.indexed), (true, Some(OnRemoval::Keep), false));
    assert_eq!((copy(1).bounds, copy(2).bounds), (Bounds::Int(0, 150), Bounds::Num(0.0, f64::INFINITY)));
}

#[test]
fn a_relation_starts_with_its_ends_which_cascade_from_dynamic_tables() {
    let program = accept(
        "relation Access from Realm as ports to Port { toll: num }
         table Realm dynamic { gold: num }
         table Port { dues: num }",
    );
    let (schema, access) = (program.schema(), TableId(0));
    let ends = schema[access].relation().unwrap();
    assert_eq!(columns(schema, access), ["from", "to", "toll"]);
    assert_eq!(
        (schema[ends.from].on_removal(), schema[ends.to].on_removal()),
        (Some(OnRemoval::Cascade), None)
    );
    assert!(schema[access].dynamic && !ends.symmetric);
}

#[test]
fn rows_are_worked_out_from_constants_in_any_order() {
    let program = accept(
        r#"table Cell rows AREA { height: int }
           const AREA = if LABEL == "side 4" and not 1 > 2 then SIDE * max(SIDE, 1, count(Good)) else 1 div 0
           const LABEL = "side {SIDE}"
           const SIDE = round(sqrt(16))
           enum Good { wool, grain, amber, salt, fur }"#,
    );
    assert_eq!(program.outline.tables[0].rows, 20);
}
