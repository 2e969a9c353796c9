//! Content follows the packs, and the game's state stands.

use fief::{Content, Host, Pack, Settings, Uses, World};
use fief_tests::workloads::printed;

use super::campaign::Campaign;
use super::{bytes_of, load};
use crate::call::Folder;

const COSTS: &str = "for u in Unit { show u.cost }";

fn units(script: &str) -> Campaign {
    Campaign::start(&[("p/a.fief", script), ("p/data/Unit.csv", "key,cost\nbow,70\npike,500")])
}

fn patch<'a>(game: &'a mut Campaign, bow: &str, pike: &str) -> &'a mut Campaign {
    game.write(&[("p/data/Unit.csv", &format!("key,cost\nbow,{bow}\npike,{pike}"))]).load()
}

#[test]
fn patch_after_patch_reaches_a_cell_unless_it_was_edited() {
    let mut game = units("table Unit keyed { cost: int = 3 }");
    game.play("Unit.bow.cost = 71");
    patch(&mut game, "7", "5").followed(1).shows(COSTS, "71 5");
    patch(&mut game, "71", "6").followed(1).shows(COSTS, "71 6");
    patch(game.load().open_alone(), "8", "").followed(1).shows(COSTS, "71 3");
    game.write(&[("p/a.fief", "const BASE = 2\ntable Unit keyed { cost: int = -2 * BASE }")])
        .load()
        .shows(COSTS, "71 -4");
    game.open_alone().play("Unit.pike.cost = 1");
    patch(&mut game, "8", "9").followed(0).shows(COSTS, "71 1");
}

#[test]
fn a_column_that_play_can_write_stands() {
    let raise = "fn Unit.raise() { cost += 1 }";
    for (writer, costs) in [
        ("rule r for Unit every year { if cost < 0 { cost = 0 } }", "70 500"),
        ("event e { do { for u in Unit { u.raise() } } }", "70 500"),
        ("event e for Unit { asks self; option a \"A\" { one_of { 1 => { raise() } } } }", "70 500"),
        ("event e for Unit { when cost < 0; do { log \"\" }; otherwise { cost = 1 } }", "70 500"),
        ("test \"only a test writes it\" { Unit.bow.raise() }", "7 5"),
    ] {
        patch(&mut units(&format!("table Unit keyed {{ cost: int }}\n{raise}\n{writer}")), "7", "5")
            .shows(COSTS, costs);
    }
}

#[test]
fn a_cell_follows_once_nothing_can_write_it_any_more() {
    let mut game = units("table Unit keyed { cost: int }\nrule r for Unit every year { cost += 1 }");
    patch(game.play("Unit.bow.cost = 7"), "7", "5").shows(COSTS, "7 500");
    game.write(&[("mod/a.fief", "disable rule r")]).load().shows(COSTS, "7 5");
    patch(&mut game, "8", "6").shows(COSTS, "7 6");
}

#[test]
fn a_column_that_the_host_writes_stands() {
    let content = |cost: i32| {
        let host = Host::new().effect("Unit.haggle()", Uses::new().writes(["cost"]), |_| Ok(()));
        let script = format!("table Unit rows 1 {{ cost: int = {cost}, size: int = {cost} }}");
        Content::load_with(&[Pack::from_script("p", &script)], &host).unwrap()
    };
    let bytes = bytes_of(&World::new(&content(1), &Settings::default()).unwrap());
    assert_eq!(printed(&mut load(&content(2), &bytes).unwrap(), "Unit[0].cost; Unit[0].size"), "1\n2");
}

#[test]
fn a_computed_default_stands_until_the_packs_give_the_cell() {
    let script = |factor| format!("table Unit keyed {{ size: int, cost: int = {factor} * size }}");
    let mut game =
        Campaign::start(&[("p/a.fief", &script(2)), ("p/data/Unit.csv", "key,size\nbow,1\npike,2")]);
    game.write(&[("p/a.fief", &script(3))]).load().shows(COSTS, "2 4").play("Unit.bow.cost = 9");
    game.write(&[("p/data/Unit.csv", "key,size,cost\nbow,1,7\npike,2,5")]).load().shows(COSTS, "9 5");
}

#[test]
fn a_column_without_a_default_follows_only_its_data() {
    let script = |members, default| {
        format!("enum Arm {{ {members} }}\ntable Unit keyed {{ cost: int, arm: Arm, size: int{default} }}")
    };
    let mut game = units(&script("foot, horse", " = 4"));
    game.write(&[("p/a.fief", &script("horse, foot", ""))]);
    patch(&mut game, "70", "").followed(1).shows("Unit.pike.cost; Unit.pike.arm; Unit.pike.size", "0 foot 4");
}

#[test]
fn every_type_follows() {
    let script = |name, faith| {
        format!(
            "enum Faith {{ old, new }}
            table Land keyed dynamic {{ name: text = \"{name}\", faith: Faith = Faith.{faith}, liege: Land? clear, rate: num, port: flag, since: date }}"
        )
    };
    let all =
        "for l in Land { show \"{l.name} {l.faith} {l.liege.key ?? \"-\"} {l.rate} {l.port} {l.since}\" }";
    let header = "key,name,liege,rate,port,since";
    let mut game = Campaign::start(&[
        ("p/a.fief", &script("x", "old")),
        ("p/data/Land.csv", &format!("{header}\nb,B,c,0.5,no,1000-01-01\nc,,b,1,no,1000-01-01\nd,,,,,")),
    ]);
    game.play("remove Land.d").write(&[
        ("p/a.fief", &script("y", "new")),
        (
            "p/data/Land.csv",
            &format!("{header}\na,A,,,,\nb,Bee,a,0.25,yes,1200-01-01\nc,,d,1,no,1000-01-01\nd,,,,,"),
        ),
    ]);
    game.load()
        .followed(8)
        .shows(all, "Bee new a 0.25 true 1200-01-01 y new b 1 false 1000-01-01 A new - 0 false 0001-01-01");
}

#[test]
fn a_spawned_row_follows_a_default_that_no_spawn_replaces() {
    let script = |n| {
        format!(
            "table Army dynamic rows 1 {{ pay: int = {n}, size: int = {n} }}\nevent levy on start {{ do {{ spawn Army {{ size: 1 }} }} }}"
        )
    };
    let mut game = Campaign::start(&[("p/a.fief", &script(1))]);
    game.write(&[("p/a.fief", &script(2))])
        .load()
        .shows("for a in Army { show \"{a.pay}{a.size}\" }", "22 21");
}

#[test]
fn a_variable_of_the_world_follows_its_starting_value() {
    let script =
        |n| format!("var a: int = {n}\nvar b: int = {n}\nvar c: int = {n}\nrule r every year {{ c += 1 }}");
    let mut game = Campaign::start(&[("p/a.fief", &script(1))]);
    game.play("b = 2").write(&[("p/a.fief", &script(2))]).load().followed(1).shows("a; b; c", "2 2 1");
    game.write(&[("p/a.fief", &script(3))]).load().shows("a; b; c", "3 2 1");
}

#[test]
fn a_starting_value_that_names_a_fallen_row_does_not_stop_a_load() {
    let script = "table Land keyed dynamic { n: int }\nvar capital: Land? = Land.a";
    let mut game = Campaign::start(&[("p/a.fief", script), ("p/data/Land.csv", "key\na\nb")]);
    game.play("remove Land.a\ncapital = Land.b").forget_records().load().shows("capital", "Land.b");
    assert_eq!(game.world.faults().len(), 0);
}

#[test]
fn what_no_longer_fits_its_range_is_listed() {
    let script = |range| {
        format!(
            "table Town rows 3 {{ size: int{range} }}\nvar Town.debts: map<Town, int>{range}\nvar rate: num{range}"
        )
    };
    let mut game = Campaign::start(&[("p/a.fief", &script(""))]);
    game.play("Town[1].size = 500\nTown[2].size = -1\nTown[0].debts[Town[1]] = 101\nrate = 100.5");
    game.write(&[("p/a.fief", &script(" in -1..500"))]).load().write(&[("p/a.fief", &script(" in 0..100"))]);
    game.load_with_loss(&[
        "2 values of `Town.size` that are outside its range 0..100, such as 500 for `Town[1]`",
        "the value 101 of `Town.debts` for `Town[0]`",
        "the value 100.5 of `rate`",
    ]);
    game.shows("Town[1].size; Town[2].size; Town[0].debts[Town[1]]; rate", "100 0 100 100");
}

#[test]
fn the_command_says_what_followed_and_which_packs_changed() {
    let folder = Folder::with(&[
        ("p/a.fief", "table Unit rows 2 { cost: int = 1 }"),
        ("p/pack.toml", "version = \"1.0\""),
    ]);
    folder.fief(&["run", "p", "--days", "0", "--save", "s"]).succeeds();
    let load = || folder.fief(&["run", "p", "--load", "s", "--days", "0", "--quiet"]).stderr;
    assert!(!load().contains("followed"));
    folder.write("p/a.fief", "table Unit rows 2 { cost: int = 2 }");
    folder.write("p/pack.toml", "version = \"1.1\"");
    let said = load();
    assert!(said.contains("the pack `p` 1.0 has changed, and is now `p` 1.1\n2 cells followed"), "{said}");
}
