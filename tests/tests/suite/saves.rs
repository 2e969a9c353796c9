//! Saving, loading, fingerprints, and saves that outlive their packs.

mod calendars;
mod campaign;
mod mods;
mod ordinary_edits;
mod patches;
mod renames;
mod returns;
mod rows;

use std::fs;
use std::io::{self, Write};

use fief::{Content, Pack, Save, SaveError, SaveErrorKind, Settings, World, internals};
use fief_store::SAVE_VERSION;
use fief_tests::forgery::{body_of, forged};
use fief_tests::generator::Generated;
use fief_tests::workloads::{on_threads, packs_of, printed, world_of};
use rayon::prelude::*;

use crate::call::{Folder, project};

fn bytes_of(world: &World) -> Vec<u8> {
    let mut bytes = vec![];
    world.write_save(&mut bytes).unwrap();
    bytes
}

fn load(content: &Content, bytes: &[u8]) -> Result<World, SaveError> {
    World::load(content, &Save::from_bytes(bytes.to_vec())?, &Settings::default())
}

/// The same game in each format, with its version.
fn realm() -> (Content, [(u32, Vec<u8>); 2]) {
    let content = Content::load(&[Pack::open(project("tests/fixtures/realm")).unwrap()]).unwrap();
    let fixture =
        |version| (version, fs::read(project(&format!("tests/fixtures/format_{version}.save"))).unwrap());
    (content, [1, SAVE_VERSION].map(fixture))
}

#[test]
fn earth_plays_on_from_a_save_as_if_it_had_never_stopped() {
    let folder = Folder::with(&[]);
    let run = |args: &[&str]| folder.fief(&[&["run", "--quiet"], args].concat()).succeeds();
    let straight = run(&["--days", "100", "--threads", "2", "--fingerprint"]);
    let half_way = run(&["--days", "37", "--threads", "1", "--save", "37.save", "--fingerprint"]);
    assert_ne!(half_way, straight);
    assert_eq!(run(&["--load", "37.save", "--days", "63", "--threads", "3", "--fingerprint"]), straight);
}

/// Keeps timers, cooldowns, scheduled events and waiting choices outstanding in any generated program.
const ENVOYS: &str = r#"
    var Realm.wary: flag
    event embassy for Realm every day {
        chance 0.5
        do { fire envoy(sender: self, word: "of {today}") on pick(Realm) after roll(0, 3) days }
    }
    event envoy(sender: Realm?, word: text) for Realm {
        cooldown 2 days
        asks self
        timeout 3 days
        option hear "Hear" { wary = true for roll(1, 4) days; log "{word} {wary}" }
        option answer "Answer" { fire envoy(sender: self, word: word) on sender after roll(1, 3) days }
    }"#;

#[test]
fn generated_programs_play_on_from_a_save_as_if_they_had_never_stopped() {
    let outstanding = (0..60_u64).into_par_iter().map(|seed| {
        let content = Content::load(&[Generated::new(seed).pack(), packs_of(&[ENVOYS]).remove(0)]).unwrap();
        let mut straight = World::new(&content, &Settings::default()).unwrap();
        straight.eval("for r in Realm where r.seat mod 2 == 0 { control r }").unwrap();
        (0..=seed % 4).for_each(|_| straight.step());
        straight.take_output();
        let bytes = bytes_of(&straight);
        let store = internals::store(&straight);
        let lanes = [fief_store::Lane::Scheduled, fief_store::Lane::Waiting];
        let outstanding = lanes.map(|lane| store.agenda(lane).iter().count());
        let reloaded = straight.with_content(&content, &Settings::default()).unwrap();
        let mut others = [load(&content, &bytes).unwrap(), reloaded];
        for day in 0..5 {
            for other in &mut others {
                assert_eq!(other.fingerprint(), straight.fingerprint(), "program {seed}, {day} days on");
                on_threads(3, || other.step());
            }
            straight.step();
            let log = straight.take_output();
            others.iter_mut().for_each(|other| assert_eq!(other.take_output(), log, "program {seed}"));
        }
        assert_eq!(straight.fingerprint(), internals::full_fingerprint(&mut straight), "program {seed}");
        assert_eq!(bytes_of(&others[0]), bytes_of(&straight), "program {seed}");
        outstanding
    });
    let [scheduled, waiting] = outstanding.reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert!(scheduled > 60 && waiting > 30, "{scheduled} scheduled, {waiting} waiting");
}

#[test]
fn any_one_change_changes_the_fingerprint() {
    let mut world = world_of(&["
        table Town dynamic rows 20_000 { gold: num, size: int in 0..9, name: text, twin: Town? clear }
        var Town.ill: flag
        var Town.debts: map<Town, int>
        event visit(n: int) { do { log \"{n}\" } }"]);
    let mut seen = vec![world.fingerprint()];
    let changes = [
        "t.gold = 1",
        "t.size = 1",
        "t.name = \"a\"",
        "t.name = \"b\"",
        "t.twin = t",
        "t.ill = true",
        "t.ill = true for 3 days",
        "t.debts[t] = 1",
        "fire visit(n: 1) after 2 days",
        "control t",
        "spawn Town",
        "remove t",
    ];
    for seat in [0, 4095, 4096, 19_999] {
        for change in changes {
            world.eval(&format!("let t = Town[{seat}]\nif exists(t) {{ {change} }}")).unwrap();
            let fingerprint = world.fingerprint();
            assert!(!seen.contains(&fingerprint), "`{change}` at {seat}");
            assert_eq!(fingerprint, internals::full_fingerprint(&mut world), "`{change}` at {seat}");
            seen.push(fingerprint);
        }
    }
    printed(&mut world, "count(Town)");
    assert_eq!(seen.last(), Some(&world.fingerprint()));
}

#[test]
fn a_save_of_each_format_opens_whole() {
    let (content, saves) = realm();
    for (version, bytes) in &saves {
        assert_eq!(bytes[8..12], version.to_le_bytes());
        assert_is_the_realm(load(&content, bytes).unwrap());
        let again = bytes_of(&load(&content, bytes).unwrap());
        assert_is_the_realm(load(&content, &again).unwrap());
        assert_eq!(differences(bytes, &again), [""; 0]);
    }
    let mut anew = World::new(&content, &Settings::default()).unwrap();
    anew.eval("control Country.castile\nadvance 3 days").unwrap();
    assert_eq!(load(&content, &saves[1].1).unwrap().fingerprint(), anew.fingerprint());
    let choice = |flag| {
        format!(
            "demand(the try: 1, the asked: Country.castile, what: iron, words: \"now\", listeners have run: {flag}) on Country.castile for 1444-11-22"
        )
    };
    assert_eq!(
        differences(&saves[0].1, &saves[1].1),
        [format!("waiting event 1: {} -> {}", choice(true), choice(false))]
    );
}

fn differences(first: &[u8], second: &[u8]) -> Vec<String> {
    let [first, second] = [first, second].map(|bytes| Save::from_bytes(bytes.to_vec()).unwrap());
    first.differences(&second, 9).unwrap()
}

fn assert_is_the_realm(mut world: World) {
    world.eval("let c = Country.castile\nlet a = Country.aragon").unwrap();
    for (code, value) in [
        ("today", "1444-11-14"),
        ("era", "the age of war"),
        ("Town.leon.name", "León"),
        ("Town.bilbao.makes == Good.iron and Town.bilbao.owner == nobody and Town.leon.besieged", "true"),
        ("count(Country) == 2 and count(archived(Country)) == 1 and count(Town.leon.pops) == 4", "true"),
        ("exists(c) and c.grudge[a] == 3 and Town.bilbao in c.claims and exists(Pact(c, a))", "true"),
        ("sum(r in Road: r.length)", "6.5"),
        ("choose demand.refuse", "1444-11-14 Castile refuses: now iron"),
        ("advance 30 days\nTown.leon.besieged or fired(war) > 0 or fired(demand) != 1", "false"),
    ] {
        world.eval(code).unwrap();
        assert_eq!(world.take_output().last().unwrap().to_string(), value, "`{code}`");
    }
}

#[test]
fn a_save_without_its_packs_can_be_read_edited_and_saved_again() {
    let (content, saves) = realm();
    for (_, bytes) in saves {
        let save = Save::from_bytes(bytes.clone()).unwrap();
        let mut alone = World::load_alone(&save, &Settings::default()).unwrap();
        let mut unedited = load(&content, &bytes_of(&alone)).unwrap();
        assert_eq!(unedited.fingerprint(), load(&content, &bytes).unwrap().fingerprint());
        assert_eq!(Save::from_bytes(bytes_of(&alone)).unwrap().packs(), save.packs());
        assert_eq!(printed(&mut alone, "count(Town.leon.pops)"), "4");
        alone.eval("Town.leon.x = 7").unwrap();
        let edited = bytes_of(&load(&content, &bytes_of(&alone)).unwrap());
        assert_eq!(differences(&bytes, &edited), ["Town.leon.x: 1 -> 7"]);
    }
}

#[test]
fn a_save_holds_only_the_texts_in_use_however_they_were_numbered() {
    let script = "table Town rows 2 { name: text }\nvar tolls: map<text, int>";
    let [mut first, mut second] = [["ash", "elm", "oak"], ["elm", "ash", "yew"]].map(|[a, b, unused]| {
        let mut world = world_of(&[script]);
        world.eval(&format!("Town[0].name = \"{unused}\"\ntolls[\"{a}\"] = 1\ntolls[\"{b}\"] = 1")).unwrap();
        world.eval("Town[0].name = \"elm\"").unwrap();
        world
    });
    assert_eq!((bytes_of(&first), first.fingerprint()), (bytes_of(&second), second.fingerprint()));
    assert!(!body_of(&bytes_of(&first)).windows(3).any(|text| text == b"oak"));
}

#[test]
fn every_truncation_and_every_flipped_byte_is_refused() {
    let (content, saves) = realm();
    for (_, bytes) in saves {
        for place in 0..bytes.len() {
            assert_eq!(load(&content, &bytes[..place]).err().unwrap().kind(), SaveErrorKind::Damaged);
            for flip in [0x01, 0x80, 0xff] {
                let mut flipped = bytes.clone();
                flipped[place] ^= flip;
                assert_eq!(load(&content, &flipped).err().unwrap().kind(), SaveErrorKind::Damaged);
            }
        }
    }
}

#[test]
fn a_forged_save_is_refused_or_plays_and_holds_no_more_than_its_size_allows() {
    let (content, saves) = realm();
    for (version, bytes) in saves {
        let body = body_of(&bytes);
        assert!(load(&content, &forged(version, &body)).is_ok());
        assert_eq!(
            load(&content, &forged(SAVE_VERSION + 1, &body)).err().unwrap().kind(),
            SaveErrorKind::Newer
        );
        (0..body.len() - 3).into_par_iter().for_each(|place| {
            let old = u32::from_le_bytes(body[place..place + 4].try_into().unwrap());
            for number in [0, old ^ 1, old.wrapping_add(2), 90_000_000, u32::MAX] {
                let mut body = body.clone();
                body[place..place + 4].copy_from_slice(&number.to_le_bytes());
                let save = Save::from_bytes(forged(version, &body));
                if let Ok(mut world) =
                    save.and_then(|save| World::load(&content, &save, &campaign::settings(true)))
                {
                    assert!(world.tables().all(|(_, rows)| rows < body.len()));
                    (0..2).for_each(|_| world.step());
                }
            }
        });
    }
}

#[test]
fn a_writer_that_fails_is_reported() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    assert_eq!(world_of(&["var n: int"]).write_save(Full).unwrap_err().kind(), io::ErrorKind::StorageFull);
}

/// Past the limit on a file's size, a write kills the process, or fails as on a full disk if that is ignored.
#[cfg(unix)]
#[test]
fn a_save_that_fails_half_way_leaves_the_old_file_whole() {
    let folder = Folder::with(&[("a.fief", "table Pop rows 500_000 { gold: num = random(0, 1) }")]);
    folder.fief(&["run", "a.fief", "--days", "0", "--save", "a.save"]).succeeds();
    let old = fs::read(folder.path("a.save")).unwrap();
    for (trap, status) in [("", None), ("trap '' XFSZ;", Some(2))] {
        let script = format!(
            "{trap} ulimit -c 0; ulimit -f 200; exec \"$0\" run a.fief --seed 5 --days 1 --save a.save"
        );
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_fief-under-test")]).current_dir(folder.path(""));
        assert_eq!(shell.output().unwrap().status.code(), status);
        assert!(fs::read(folder.path("a.save")).unwrap() == old);
    }
}

fn under(world: &World, script: &str, drop_unknown: bool) -> Result<World, SaveError> {
    let mut settings = Settings::default();
    settings.drop_unknown = drop_unknown;
    World::load(&Content::load(&packs_of(&[script])).unwrap(), &Save::from_bytes(bytes_of(world))?, &settings)
}

#[test]
fn iron_stays_iron() {
    let script = |members| {
        format!("enum Good {{ {members} }}\ntable Mine rows 1 {{ makes: Good }}\nvar stock: map<Good, int>")
    };
    let mut world = world_of(&[&script("grain, iron")]);
    world.eval("Mine[0].makes = Good.iron\nstock[Good.iron] = 4").unwrap();
    let mut later = under(&world, &script("grain, coal, iron"), false).unwrap();
    assert_eq!(printed(&mut later, "\"{Mine[0].makes} {stock[Good.iron]} {stock[Good.coal]}\""), "iron 4 0");
    let error = under(&world, &script("grain, coal"), false).err().unwrap();
    assert!(error.kind() == SaveErrorKind::Unknown && error.to_string().contains("Good.iron"), "{error}");
    let mut dropped = under(&world, &script("grain, coal"), true).unwrap();
    assert_eq!(printed(&mut dropped, "\"{Mine[0].makes} {count(stock)}\""), "grain 0");
}

#[test]
fn a_link_to_the_last_seat_outlives_a_save_and_a_table_that_outgrows_its_bytes() {
    let script = |rows: u32| {
        format!(
            "table Town rows {rows} {{ gold: int = seat }}\ntable Pop rows 5000 {{ home: Town = Town[{rows} - 1] }}"
        )
    };
    for rows in [255, 256, 65_535, 65_536] {
        let mut world = world_of(&[&script(rows)]);
        assert_eq!(under(&world, &script(rows), false).unwrap().fingerprint(), world.fingerprint());
        for later_rows in [rows, rows + 1] {
            let mut later = under(&world, &script(later_rows), false).unwrap();
            assert_eq!(printed(&mut later, "count(p in Pop where p.home.gold == Pop[0].home.gold)"), "5000");
            assert_eq!(printed(&mut later, "Pop[4999].home.gold"), (rows - 1).to_string());
        }
    }
}

#[test]
fn a_forged_link_is_not_cut_down_to_a_seat_that_is_there() {
    let script = "table Town rows 200 { gold: int }\ntable Pop rows 2 { home: Town = Town[198 + seat] }";
    let (content, bytes) = (Content::load(&packs_of(&[script])).unwrap(), bytes_of(&world_of(&[script])));
    let mut body = body_of(&bytes);
    let links = body.windows(8).position(|links| links == [199, 0, 0, 0, 200, 0, 0, 0]).unwrap();
    body[links + 1] = 1;
    assert_eq!(load(&content, &forged(SAVE_VERSION, &body)).err().unwrap().kind(), SaveErrorKind::Damaged);
}

#[test]
fn what_is_new_takes_its_default_and_was_renames() {
    let mut world = world_of(&["table Town rows 2 { money: int, size: int }\nvar era: int = 3"]);
    world.eval("Town[1].money = 9\nTown[1].size = 500\nera = 0").unwrap();
    let script = "table Ship rows 3 { crew: int = 7 }
        table Town rows 2 { walls: int = seat + 1, size: int in 0..100, gold: int was money }
        var rate: int = 5
        var era: int = 3";
    let mut later = under(&world, script, true).unwrap();
    assert!(matches!(later.dropped(), [only] if only.contains("`Town.size`")));
    let code = "\"{rate} {era} {Town[1].gold} {Town[1].walls} {Town[1].size} {sum(s in Ship: s.crew)}\"";
    assert_eq!(printed(&mut later, code), "5 0 9 2 100 21");
}

#[test]
fn a_fallen_country_stays_fallen_and_a_new_one_appears() {
    let folder = Folder::with(&[
        (
            "p/a.fief",
            "table Country keyed dynamic { gold: int }\ntable Army dynamic { owner: Country cascade }",
        ),
        ("p/data/Country.csv", "key,gold\naragon,1\ncastile,2\nnavarre,3\n"),
        ("p/data/Army.csv", "owner\naragon\ncastile\n"),
    ]);
    folder.fief(&["run", "p", "--days", "1", "--eval", "remove Country.navarre", "--save", "s"]).succeeds();
    let list = [
        "run",
        "p",
        "--load",
        "s",
        "--days",
        "0",
        "--eval",
        "for c in Country order by c.gold { show c.key }; count(Army)",
    ];
    folder.write("p/data/Country.csv", "key,gold\nnavarre,3\ncastile,99\naragon,1\nalba,4\n");
    assert_eq!(folder.fief(&list).succeeds(), "aragon\nalba\ncastile\n2\n");
    folder.write("p/data/Country.csv", "key,gold\ncastile,2\n");
    folder.write("p/data/Army.csv", "owner\n");
    folder.fief(&list).fails(1, &["aragon", "--drop-unknown"]);
    assert_eq!(folder.fief(&[&list[..], &["--drop-unknown"]].concat()).succeeds(), "castile\n1\n");
}

#[test]
fn diff_names_table_entity_and_column() {
    let folder = Folder::with(&[("a.fief", "table Town rows 3 { gold: int }"), ("junk", "not a save")]);
    for (name, code) in [("a", "1"), ("b", "2"), ("c", "Town[1].gold = 5")] {
        folder.fief(&["run", "a.fief", "--days", "1", "--eval", code, "--save", name]).succeeds();
    }
    assert_eq!(folder.fief(&["diff", "a", "b"]).succeeds(), "");
    folder.fief(&["diff", "a", "c"]).fails(1, &["Town[1].gold: 0 -> 5"]);
    folder.fief(&["diff", "a", "junk"]).fails(1, &["`junk`", "not a Fief save"]);
    folder.fief(&["diff", "a", "gone"]).fails(2, &["`gone`"]);
    folder.fief(&["run", "a.fief", "--save", "junk/x"]).fails(2, &["cannot write `junk/x`"]);
}
