//! Fief's readers as targets for a fuzzer, each with sound inputs to start from. `.ci/fuzz` runs one.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fief::{Command, Content, Pack, Replay, Save, Settings, World};
use fief_lang::source::FileId;
use twox_hash::XxHash3_64;

use crate::forgery::{body_of, forged};

pub struct Target {
    pub name: &'static str,
    pub samples: fn() -> Vec<Vec<u8>>,
    /// Whether the input is accepted. It must not panic.
    pub feed: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 8] = [
    Target { name: "script", samples: || files("cases", ".fief"), feed: script },
    Target {
        name: "save",
        samples: || files("fixtures", ".save").iter().map(|save| body_of(save)).collect(),
        feed: save,
    },
    Target { name: "replay", samples: replays, feed: replay },
    Target { name: "manifest", samples: manifests, feed: |bytes| play_pack(realm("pack.toml", bytes)) },
    Target {
        name: "data",
        samples: || files("fixtures", "Town.csv"),
        feed: |bytes| play_pack(realm("data/Town.csv", bytes)),
    },
    Target {
        name: "keys",
        samples: || files("fixtures", "keys.lock"),
        feed: |bytes| realm("keys.lock", bytes).update_keys().map_err(|errors| errors.to_string()).is_ok(),
    },
    Target { name: "translation", samples: || files("../scripts/village", ".ftl"), feed: translation },
    Target { name: "module", samples: || files("../scripts", ".wasm"), feed: module },
];

static REALM: LazyLock<Content> =
    LazyLock::new(|| Content::load(&[realm("pack.toml", &files("fixtures", "pack.toml")[0])]).unwrap());

fn files(folder: &str, extension: &str) -> Vec<Vec<u8>> {
    let all = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    all.filter(|file| file.path().to_string_lossy().ends_with(extension))
        .flat_map(|file| fs::read(file.path()))
        .collect()
}

type Files = Vec<(String, Vec<u8>)>;

fn read(folder: &str, names: &[&str]) -> Files {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    names.iter().map(|&name| (name.into(), fs::read(folder.join(name)).unwrap())).collect()
}

/// A later file takes the place of an earlier one with its name.
fn pack_with(files: &Files, name: &str, bytes: &[u8]) -> Pack {
    Pack::from_files("realm", files.iter().cloned().chain([(name.into(), bytes.into())]))
}

fn realm(name: &str, bytes: &[u8]) -> Pack {
    static FILES: LazyLock<Files> = LazyLock::new(|| {
        read(
            "fixtures/realm",
            &["pack.toml", "realm.fief", "keys.lock", "data/Country.csv", "data/Town.csv", "data/Road.csv"],
        )
    });
    pack_with(&FILES, name, bytes)
}

fn settings() -> Settings {
    let mut settings = Settings::default();
    let limits = &mut settings.limits;
    (limits.turns_for_day, limits.events_in_day, limits.messages, limits.rows) =
        (1_000_000, 10_000, 100_000, 100_000);
    settings.drop_unknown = true;
    settings
}

fn play(world: Result<World, impl ToString>) -> bool {
    world.map(|mut world| (0..2).for_each(|_| world.step())).map_err(|error| error.to_string()).is_ok()
}

fn play_pack(pack: Pack) -> bool {
    let mut limits = fief::LoadLimits::default();
    limits.starting_rows = settings().limits.rows;
    play(
        Content::load_with(&[pack], &fief::Host::new().stand_ins().limits(limits))
            .and_then(|content| World::new(&content, &settings())),
    )
}

fn script(bytes: &[u8]) -> bool {
    if let Ok(tidy) = fief_lang::format::file(FileId(0), &String::from_utf8_lossy(bytes)) {
        assert_eq!(fief_lang::format::file(FileId(0), &tidy).ok(), Some(tidy), "a second run changes it");
    }
    play_pack(pack_with(&vec![], "a.fief", bytes))
}

fn save(body: &[u8]) -> bool {
    (1..=fief_store::SAVE_VERSION).any(|version| {
        Save::from_bytes(forged(version, body)).is_ok_and(|save| {
            play(World::load(&REALM, &save, &settings())) | play(World::load_alone(&save, &settings()))
        })
    })
}

/// Without their hashes.
fn replays() -> Vec<Vec<u8>> {
    let mut world = World::new(&REALM, &settings()).unwrap();
    let (castile, gold) = (
        world.entity(world.table("Country").unwrap(), "castile").unwrap(),
        world.field::<f64>("Country.gold").unwrap(),
    );
    let (pops, claims) = (world.table("Pop").unwrap(), world.collection("Country.claims").unwrap());
    let leon = world.entity(world.table("Town").unwrap(), "leon").unwrap();
    world.record().unwrap();
    world
        .eval("fn twice(n: int) = 2 * n; let day = today; let land = Country.castile; let good = Good.iron")
        .unwrap();
    let args = [("what", "iron".into()), ("words", "now".into())];
    let commands = [
        Command::control(&world, castile, true).unwrap(),
        Command::set(&world, gold, castile, 5.0).unwrap(),
        Command::fire(&world, world.event("demand").unwrap(), castile, &args).unwrap(),
        Command::eval(
            &world,
            "land.gold += twice(1); land.founded = day; Town.leon.makes = good; advance 1 day",
        ),
    ];
    commands.iter().for_each(|command| world.apply(command).unwrap());
    let choice = world.choices().remove(0);
    world.answer(&choice, "pay").unwrap();
    world
        .batch(|batch| {
            batch.set_entry(claims, castile, leon, true)?;
            batch.spawn(pops, &[("home", leon.into())]).and_then(|pop| batch.remove(pop))
        })
        .unwrap();
    world.step();
    let all = commands.iter().map(Command::to_bytes).chain(world.replay().map(|replay| replay.to_bytes()));
    all.map(|bytes| bytes[..bytes.len() - 8].into()).collect()
}

/// Or a command.
fn replay(bytes: &[u8]) -> bool {
    let sealed = [bytes, &XxHash3_64::oneshot(bytes).to_le_bytes()].concat();
    play(Replay::from_bytes(&sealed).and_then(|replay| replay.play(&REALM, &settings(), |_| {})))
        || play(Command::from_bytes(&sealed).and_then(|command| {
            let mut world = World::new(&REALM, &settings())?;
            world.apply(&command).map(|()| world)
        }))
}

fn manifests() -> Vec<Vec<u8>> {
    let pages = files("../docs", ".md").concat();
    let pages = String::from_utf8_lossy(&pages);
    let blocks = pages.split("```toml\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0.into()));
    blocks.chain(files("fixtures", "pack.toml")).collect()
}

fn translation(bytes: &[u8]) -> bool {
    static FILES: LazyLock<Files> = LazyLock::new(|| {
        read(
            "../scripts/village",
            &["pack.toml", "village.fief", "wolf.fief", "data/House.csv", "data/Villager.csv"],
        )
    });
    let mut settings = settings();
    settings.language = Some("de".into());
    let world = Content::load(&[pack_with(&FILES, "text/de.ftl", bytes)])
        .and_then(|content| World::new(&content, &settings));
    play(world.map(|mut world| {
        let _ = world.eval("fire the_den(hunter: Villager.rafe) on House.fold; fire fever on Villager.kit; fire raid on House.fold");
        world
    }))
}

fn module(bytes: &[u8]) -> bool {
    let script = r#"extern fn clearing_price(a: num, b: num, c: num, d: num, e: num) -> num from "m.wasm"
        table Town rows 3 { price: num }
        rule market for Town { price = clearing_price(100, 60, 1, 40, seat) }"#;
    play_pack(pack_with(&vec![("a.fief".into(), script.into())], "m.wasm", bytes))
}

#[test]
fn each_target_accepts_some_of_its_samples() {
    for target in TARGETS.iter().filter(|target| cfg!(feature = "wasm") || target.name != "module") {
        assert!((target.samples)().iter().any(|sample| (target.feed)(sample)), "{}", target.name);
    }
}
