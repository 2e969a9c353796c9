//! A preview tells the odds, and never the roll.

use fief::{Content, Pack, Settings, World};
use fief_tests::workloads::{printed, world_of};

const TOWNS: &str = "table Town dynamic rows 3 { gold: int = 10, fame: int, name: text = \"Ur\" }
    table Debt dynamic { owed: int, luck: int = roll(1, 1000), twice: int = 2 * luck, note: text = \"due\" }
    relation Road between Town as roads { length: int }
    var Town.rivals: list<Town>
    var ledger: map<int, int>
    event echo for Town { }
    fn Town.gamble() -> int { if chance(0.5) { fame += 1; return 1 }; return 2 }";

/// The same under each seed.
fn previewed(clauses: &str) -> String {
    let script = format!("{TOWNS}\nevent e for Town {{ {clauses} }}");
    let content =
        Content::load(&[Pack::from_script("a", &script)]).unwrap_or_else(|errors| panic!("{errors}"));
    let shown = [1, 2, 3].map(|seed| {
        let mut settings = Settings::default();
        settings.seed = Some(seed);
        let mut world = World::new(&content, &settings).unwrap();
        world.eval("for n in 1..50 { ledger[n] = n }; Town[0].roads += Town[1]").unwrap();
        let (before, shown) = (world.fingerprint(), printed(&mut world, "preview e on Town[0]"));
        assert_eq!(world.fingerprint(), before);
        shown
    });
    assert!(shown.iter().all(|other| *other == shown[0]), "{clauses}");
    format!("{clauses}\n{}\n", shown[0].trim_start_matches("e on Town[0]:\n"))
}

#[test]
fn previews_show_each_arm_with_its_odds_and_mark_all_else_that_dice_decide() {
    let events = [
        "do { gold += 5; fame = gold; rivals += Town[2]; remove Town[1]; fire echo on self after 2 days; log \"{gold}\" }",
        "do { one_of { 1 => { gold += 7000 }, 3 => { gold -= 44 }, 0 => { fame = 9 }, 4 => { } } }",
        "do { if chance(0.3) { gold += 5 }; if gold >= 0 or not chance(1%) { fame = 1 }; gold += 2 }",
        "do { if fame == 0 and chance(0.5) and chance(0.1%) { gold = 1 } else { gold = 2 } }",
        "do { if chance(0.2) { gold = 1 } else if gold > 5 and chance(0.5) { gold = 2 } else { gold = 3 }; fame = 4 }",
        "do { if chance(0.25) { gold = 1; return }; fame = 2 }",
        "do { if chance(25%) and gold > 5 { gold = 1; return } }",
        "do { if chance(25%) { return }; gold = 1 }",
        "do { if chance(25%) { return } }",
        "do { one_of { 1 => { gold = 1; return }, 1 => { gold = 2 }, 2 => { } } }",
        "do { if chance(0.5) { if chance(0.5) { return }; gold = 1 }; fame = 2 }",
        "do { if chance(0.5) { gold = 1; return } else { gold = 2; return }; fame = 2 }; asks self; option a \"A\" { }",
        "do { let won = chance(0.4); if won { gold = 1 }; if won { fame = 1 } }",
        "do { gold = roll(1000, 9000); fame = gold + 1; for t in Town { t.fame += t.gold } }",
        "do { if roll(1, 6) > 4 { gold += 5 } else { fame += 1 } }",
        "do { let t = pick(_ in Town); if exists(t) { t.gold += 5; fire echo on t; rivals += t; remove t } }",
        "do { for t in Town where chance(0.001) { t.gold += 1; fame += 1 }; name = \"{Town[1].gold ?? 0}\" }",
        "do { for t in Town { if chance(0.1) { t.gold = 0; break } }; fame = 1 }",
        "do { for t in Town { if t.gold > 5 { t.gold -= roll(1, 5) } } }",
        "do { let n = gamble(); gold += n }",
        "do { let d = spawn Debt { owed: 4321 }; d.owed += 1; spawn Debt { owed: roll(1, 9), luck: 3 } }",
        "do { spawn Road { from: self, to: Town[1], length: 4 }; roads += Town[2] }",
        "do { ledger[7] += 1; ledger -= 8 }",
        "let loot = roll(100, 999); title \"{name} finds {loot}\"; text \"Lucky\" when chance(0.5)
        asks self; option a \"Take {loot}\" { gold += loot }; option b \"Leave\" { weight 3; fame += 1 }",
        "when chance(0.5); do { gold = 1 }",
        "when gold > 99 else \"Poor\"; do { gold = 1 }",
        "asks self; option a \"A\" { when chance(0.5); gold = 1 }; option b \"B\" { gold = 2 }; option c \"C\" { when gold < 0 }",
        "do { gold = gold div fame }",
    ];
    insta::assert_snapshot!(events.map(previewed).join("\n"));
}

#[test]
fn a_waiting_choice_shows_what_was_rolled_and_not_what_will_be() {
    let event = "event e for Town { let loot = roll(7, 7); asks self; option a \"Take {loot}\" { gold += loot; fame = roll(1, 99) } }";
    let mut world = world_of(&[&format!("{TOWNS}\n{event}")]);
    world.eval("control Town[0]; fire e on Town[0]").unwrap();
    let choice = world.choices().remove(0);
    let lines = [
        "e on Town[0]:",
        "  option a \"Take 7\", 100%",
        "    Town[0].gold: 10 -> 17",
        "    Town[0].fame: random",
    ];
    assert_eq!(world.preview_choice(&choice).unwrap(), lines);
}
