//! Packs join a game, leave it, and share names.

use fief::Save;

use super::bytes_of;
use super::campaign::Campaign;

const BASE: (&str, &str) =
    ("base/a.fief", "table Land rows 1 { gold: int }\nrule begin for Land on start { gold += 1 }");
const BLESSING: &str =
    "rule tithe for Land on start { gold += 10 }\nevent bless for Land on start { do { gold *= 2 } }";

#[test]
fn a_mod_that_joins_starts_once() {
    let mut game = Campaign::start(&[BASE]);
    game.write(&[("mod/a.fief", BLESSING)])
        .load()
        .reports(&["the pack `mod` is new"])
        .shows("Land[0].gold", "22");
    game.load().reports(&[]).open_alone().load().reports(&[]).shows("Land[0].gold", "22");
    game.write(&[("mod/b.fief", "rule more for Land on start { gold = 0 }")]).load();
    game.reports(&["the pack `mod` has changed"]).shows("Land[0].gold", "22");
    game.take_out("mod").load().reports(&["the pack `mod` is gone"]);
}

#[test]
fn no_pack_is_new_to_a_save_without_records() {
    let mut game = Campaign::start(&[BASE]);
    game.write(&[("mod/a.fief", BLESSING)])
        .forget_records()
        .load()
        .reports(&[])
        .load()
        .shows("Land[0].gold", "1");
}

#[test]
fn a_renamed_pack_is_not_new() {
    let mut game = Campaign::start(&[BASE, ("mod/a.fief", BLESSING)]);
    game.take_out("mod")
        .write(&[("mod-1/a.fief", BLESSING)])
        .load()
        .reports(&["the pack `mod` is renamed to `mod-1`"]);
    game.take_out("mod-1").write(&[(
        "mod-2/a.fief",
        &format!("{BLESSING}\nvar Land.a: int\nvar Land.b: int\nvar Land.c: int"),
    )]);
    game.load().reports(&["the pack `mod-1` has changed, and is now `mod-2`"]).shows("Land[0].gold", "22");
}

#[test]
fn a_renamed_pack_of_data_keeps_its_rows() {
    let mut game = Campaign::start(&[
        ("base/a.fief", "table Kind { name: text, n: int }"),
        ("one/data/Kind.csv", "name\na\nb"),
    ]);
    game.play("Kind[1].n = 5")
        .take_out("one")
        .write(&[("two/data/Kind.csv", "name\nnew\na\nb")])
        .load()
        .shows("Kind[2].n", "5");
}

#[test]
fn a_mod_that_shares_one_name_with_a_missing_one_is_new() {
    let script = |rule| {
        format!(
            "event setup for Land on start {{ do {{ gold += 10 }} }}\nrule {rule} for Land {{ gold += 1 }}"
        )
    };
    let mut game = Campaign::start(&[BASE, ("fish/a.fief", &script("catch"))]);
    game.take_out("fish").write(&[("wine/a.fief", &script("press"))]).load().shows("Land[0].gold", "21");
}

#[test]
fn mods_that_state_different_names_are_one_only_if_they_play_the_same() {
    let setup = |gold| format!("event setup for Land on start {{ do {{ gold += {gold} }} }}");
    let manifest = |name: &str| format!("depends = ['../base']\n{name}");
    let (fish, wine) = ("name = 'Fish'", "name = 'Wine'");
    for (then, now, gold, total, changes) in [
        (fish, wine, 100, "111", &["the pack `Wine` is new", "the pack `Fish` is gone"][..]),
        (fish, wine, 10, "11", &["the pack `Fish` is renamed to `Wine`"]),
        (fish, fish, 100, "11", &["the pack `Fish` has changed"]),
        ("", wine, 100, "11", &["the pack `old` has changed, and is now `Wine`"]),
        (fish, "", 100, "11", &["the pack `Fish` has changed, and is now `new`"]),
        ("", "name = 'old'", 10, "11", &[]),
    ] {
        let mut game =
            Campaign::start(&[BASE, ("old/a.fief", &setup(10)), ("old/pack.toml", &manifest(then))]);
        game.open_alone().take_out("old");
        game.write(&[("new/a.fief", &setup(gold)), ("new/pack.toml", &manifest(now))]);
        game.load().reports(changes).shows("Land[0].gold", total);
    }
}

#[test]
fn a_pack_that_is_split_off_another_does_not_start_again() {
    let mut game = Campaign::start(&[("base/a.fief", BASE.1), ("base/b.fief", BLESSING)]);
    game.write(&[("base/b.fief", ""), ("faith/a.fief", BLESSING)]).load().shows("Land[0].gold", "22");
}

#[test]
fn a_save_lists_its_packs() {
    let game = Campaign::start(&[BASE, ("base/pack.toml", "version = \"1.2\""), ("mod/a.fief", BLESSING)]);
    let save = Save::from_bytes(bytes_of(&game.world)).unwrap();
    assert_eq!(Vec::from_iter(save.packs().iter().map(ToString::to_string)), ["`base` 1.2", "`mod`"]);
    assert_ne!(save.packs()[0].checksum, save.packs()[1].checksum);
}

fn trade(amount: u32) -> String {
    format!(
        "enum Grade {{ poor, fine }}
        table Ship dynamic archived {{ land: Land as ships, grade: Grade }}
        extend table Land {{ tolls: int }}
        var Land.stock: int
        event found for Land on start {{
            once
            do {{ stock = {amount}; tolls = {amount}; for _ in 1..{amount} {{ spawn Ship {{ land: self }} }}; fire land on self after {amount} days }}
        }}
        event land for Land {{ do {{ stock *= 10 }} }}"
    )
}

#[test]
fn mods_that_share_names_keep_their_own_state_as_others_come_and_go() {
    let (fish, wine) = (("fish/a.fief", &*trade(2)), ("wine/a.fief", &*trade(5)));
    let both =
        "Land[0].fish::stock; Land[0].wine::stock; Land[0].fish::tolls; count(fish::Ship); count(wine::Ship)";
    let mut game = Campaign::start(&[BASE, wine]);
    game.play("Land[0].stock += 1").take_out("wine").write(&[fish, wine]).load().shows(both, "2 6 2 2 5");
    game.open_alone().shows(both, "2 6 2 2 5").take_out("fish").write(&[fish]).load();
    game.reports(&["the order of the packs has changed"]).play("advance 3 days").shows(both, "20 6 2 2 5");
    game.take_out("fish").load_with_loss(&["`fish::Ship`", "`Land.fish::stock`", "`Land.fish::tolls`"]);
    game.play("advance 3 days").shows("Land[0].stock; Land[0].tolls; count(Ship)", "60 5 5");
}

#[test]
fn a_name_that_moves_to_another_pack_keeps_its_state() {
    let mut game =
        Campaign::start(&[BASE, ("one/a.fief", "var Land.stock: int"), ("two/a.fief", "var x: int")]);
    game.play("Land[0].stock = 4")
        .write(&[("one/a.fief", ""), ("two/b.fief", "var Land.stock: int")])
        .load()
        .shows("Land[0].stock", "4");
}

#[test]
fn without_records_a_shared_name_is_refused() {
    let mut game = Campaign::start(&[BASE, ("fish/a.fief", "var Land.stock: int")]);
    game.write(&[("wine/a.fief", "var Land.stock: int")]).forget_records();
    game.load_with_loss(&["could be `fish::stock` or `wine::stock`"]);
}
