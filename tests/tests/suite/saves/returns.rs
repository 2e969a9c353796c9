//! Keyed rows that were brought back, and timers on members and rows, under packs that change.

use fief::{Content, Pack, Save, Settings, World};
use fief_tests::workloads::printed;

use super::{bytes_of, load};

const SCRIPT: &str = "
    table Town dynamic { size: int }
    table Realm keyed dynamic archived { gold: int, capital: Town? clear }
    var Realm.rivals: list<Realm>
    event restore { do { spawn Realm.poland for 9 days } }";

fn content(script: &str, realms: &str, towns: &str) -> Content {
    let files = [("main.fief", script), ("data/Realm.csv", realms), ("data/Town.csv", towns)];
    Content::load(&[Pack::from_files("base", files.map(|(name, text)| (name.into(), text.into())))]).unwrap()
}

fn played(code: &str) -> World {
    let content = content(SCRIPT, "key,gold,capital\nfrance,1,0\npoland,2,1\n", "size\n10\n20\n");
    let mut world = World::new(&content, &Settings::default()).unwrap();
    world.eval(code).unwrap();
    world
}

const TWICE: &str = "remove Realm.poland; fire restore; remove Realm.poland; fire restore
    Realm.france.rivals += Realm.poland for 4 days";

#[test]
fn they_outlive_a_patch_that_moves_rows() {
    let patched = content(
        &format!("var era: int\n{SCRIPT}"),
        "key,gold,capital\naustria,0,0\nfrance,1,1\npoland,3,2\n",
        "size\n5\n10\n20\n",
    );
    let mut world = load(&patched, &bytes_of(&played(TWICE))).unwrap();
    let facts = "\"{days_left(Realm.poland)} {days_left(Realm.poland in Realm.france.rivals)} {count(r in archived(Realm) where r.key == Realm.poland.key)}\"";
    assert_eq!(printed(&mut world, facts), "9 4 2");
    let mut world = load(&patched, &bytes_of(&world)).unwrap();
    world.eval("advance 9 days; fire restore").unwrap();
    assert_eq!(printed(&mut world, "\"{Realm.poland.gold} {Realm.poland.capital.size}\""), "3 20");
}

#[test]
fn a_diff_shows_their_timers() {
    let [first, second] = ["", "; Realm.france.rivals += Realm.poland"]
        .map(|more| Save::from_bytes(bytes_of(&played(&format!("{TWICE}{more}")))).unwrap());
    let [line] = &first.differences(&second, 10).unwrap()[..] else { panic!() };
    assert!(
        line.starts_with("Realm.france.rivals: [Realm.poland of generation 2 until 1000-01-05] -> "),
        "{line}"
    );
}
