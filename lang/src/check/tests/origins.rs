//! What saves and data files are told of each declaration.

use super::accept;
use crate::program::{Origin, PackId};

fn told<'a>(names: impl IntoIterator<Item = (&'a str, &'a Origin)>) -> Vec<String> {
    let line = |(name, Origin { pack, was }): (&str, &Origin)| {
        format!("{name} {} {}", pack.0, was.as_deref().unwrap_or("-"))
    };
    names.into_iter().map(line).collect()
}

#[test]
fn each_declaration_keeps_its_pack_and_its_former_name() {
    let program = accept(
        r#"enum Creed was Faith { old, reformed was reformd }
           table Cargo was Crate dynamic archived { worth: num was value }
           relation Stack was Pile between Cargo
           relation Debt from Cargo to Cargo was Loan
           var era: int was age
           rule rot for Cargo { worth -= 1 }
           event refund was repay(sum: num) { let half = sum / 2; when half > 0; let due = today; asks nobody
             option accept was take "Accept" { } }
           event storm(force: int) for Cargo was gale { }
# next pack
           extend enum Creed { new was newer }
           extend table Cargo { weight: int }
           var Cargo.is_wet: flag
           override rule rot for Cargo { }
           override event refund(sum: num) { asks nobody; option accept "Yes" { }; option wait "Wait" was stall { } }"#,
    );
    let (schema, origins) = (program.schema(), &program.outline.origins);
    assert_eq!(
        told(schema.tables.iter().map(|it| &*it.name).zip(&origins.tables)),
        ["Cargo 0 Crate", "Stack 0 Pile", "Debt 0 Loan", "archived Cargo 0 archived Crate"]
    );
    let columns = told(schema.columns.iter().map(|it| &*it.name).zip(&origins.columns));
    assert_eq!(columns[5..], ["weight 1 -", "worth 0 value", "weight 1 -", "removed_on 0 -"]);
    assert_eq!(
        told(schema.variables.iter().map(|it| &*it.name).zip(&origins.variables)),
        ["era 0 age", "is_wet 1 -"]
    );
    assert_eq!(told([("Creed", &origins.enums[0])]), ["Creed 0 Faith"]);
    assert_eq!(
        told(schema.enums[0].members.iter().map(|it| &**it).zip(&origins.members[0])),
        ["old 0 -", "reformed 0 reformd", "new 1 newer"]
    );
    assert_eq!(
        told(program.events.iter().map(|it| (&*it.name, &it.origin))),
        ["refund 0 repay", "storm 0 gale"]
    );
    assert_eq!(
        told(program.events[0].options.iter().map(|it| (&*it.name, &it.origin))),
        ["accept 0 take", "wait 1 stall"]
    );
    assert_eq!(program.rules[0].origin.pack, PackId(0));
}

#[test]
fn an_event_tells_the_lets_of_its_head() {
    let program = accept(
        "event e(sum: num) { let half = sum / 2; when half > 0; let due = today; do { let late = 1 } }",
    );
    assert_eq!(
        program.events[0].head_lets().map(|(_, local)| &*local.name).collect::<Vec<_>>(),
        ["half", "due"]
    );
}

#[test]
fn only_names_that_two_packs_declare_are_qualified() {
    let pack = "table Ship dynamic archived { port: Land as ships }\nextend table Land { stock: int }\n";
    let program = accept(&format!("table Land {{ gold: int }}\n# next pack\n{pack}# next pack\n{pack}"));
    let schema = program.schema();
    let tables: Vec<_> = schema.tables.iter().map(|table| &*table.name).collect();
    assert_eq!(
        tables,
        ["Land", "pack1::Ship", "pack2::Ship", "pack1::archived Ship", "pack2::archived Ship"]
    );
    let of_land: Vec<_> = schema.tables[0].columns.iter().map(|&column| &*schema[column].name).collect();
    assert_eq!(of_land, ["gold", "pack1::stock", "pack2::stock"]);
    assert_eq!(schema.columns[1].link.as_ref().unwrap().collection.as_deref(), Some("pack1::ships"));
}

#[test]
fn a_table_is_keyed_by_a_column_of_ints_or_texts() {
    let program = accept(
        "table A keyed by id { name: text, id: int }\ntable B dynamic keyed by tag archived { tag: text }",
    );
    let (schema, tables) = (program.schema(), &program.outline.tables);
    let columns: Vec<_> =
        tables.iter().map(|table| table.keyed_by.map(|id| schema.column_path(id))).collect();
    assert_eq!(columns, [Some("A.id".into()), Some("B.tag".into()), None]);
    assert!(schema.tables.iter().all(|table| table.keyed));
}
