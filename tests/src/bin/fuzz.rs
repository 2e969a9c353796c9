//! Feeds changed copies of sound inputs to one of Fief's readers, and keeps each that makes it panic or stall.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use fief::{Content, Pack, Save, Settings, World};
use fief_lang::source::FileId;
use fief_stdlib::dice::fold;
use fief_tests::forgery::{body_of, forged};

const STALL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    /// The lexer, the parser and the formatter
    Syntax,
    /// The checker and the planner, and then two days
    Checker,
    Data,
    Save,
    Keys,
}

#[derive(Parser)]
struct Args {
    target: Target,
    seconds: u64,
}

fn files(folder: &str, extension: &str) -> Vec<Vec<u8>> {
    let all = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    all.filter(|file| file.path().to_string_lossy().ends_with(extension))
        .flat_map(|file| fs::read(file.path()))
        .collect()
}

/// Words are swapped for others of the samples more often than bytes, since that gets past the first checks.
fn changed(samples: &[Vec<u8>], seed: u64) -> Vec<u8> {
    let mut state = fold(0, seed);
    let mut below = |bound: usize| {
        state = fold(state, 1);
        state as usize % bound.max(1)
    };
    let word = |bytes: &[u8], at: usize| {
        let is_break = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
        bytes[..at].iter().rposition(is_break).map_or(0, |place| place + 1)
            ..bytes[at..].iter().position(is_break).map_or(bytes.len(), |place| at + place)
    };
    let original = &samples[below(samples.len())];
    let mut bytes = original.clone();
    for _ in 0..=below(3) {
        let (at, other) =
            (below(bytes.len()), if below(2) == 0 { original } else { &samples[below(samples.len())] });
        let (from, end) = (below(other.len()), (at + 1 + below(8)).min(bytes.len()));
        let odd = [
            "0",
            "-1",
            "9223372036854775807",
            "1e308",
            "nobody",
            "self",
            "\"",
            "é",
            "\0",
            "\r",
            "{",
            ")",
            ",",
            ";",
        ];
        let (range, new) = match below(8) {
            0 => (at..end, vec![]),
            1 => (at..at, other[from..other.len().min(from + below(80))].to_vec()),
            2 | 3 => (at..end, (at..end).map(|_| [0, 1, 2, 0xff, below(256) as u8][below(5)]).collect()),
            4 => (word(&bytes, at), odd[below(odd.len())].into()),
            _ => (word(&bytes, at), other[word(other, from)].to_vec()),
        };
        bytes.splice(range, new);
    }
    bytes
}

/// The fixture's pack, with one file replaced.
fn realm(name: &str, bytes: &[u8]) -> Pack {
    let names =
        ["pack.toml", "realm.fief", "keys.lock", "data/Country.csv", "data/Town.csv", "data/Road.csv"];
    let file =
        |known: &str| if known == name { bytes.to_vec() } else { files("fixtures/realm", known).remove(0) };
    Pack::from_files("realm", names.map(|known| (known.to_string(), file(known))))
}

fn settings() -> Settings {
    let mut settings = Settings::default();
    let limits = &mut settings.limits;
    (limits.turns_for_day, limits.events_in_day, limits.messages, limits.rows) =
        (1_000_000, 10_000, 100_000, 100_000);
    settings.drop_unknown = true;
    settings
}

/// Whether it was accepted.
fn play(world: Result<World, impl ToString>) -> bool {
    world.map(|mut world| (0..2).for_each(|_| world.step())).map_err(|error| error.to_string()).is_ok()
}

fn feed(target: Target, bytes: &[u8], content: &Content) -> bool {
    let play_pack = |pack| play(Content::load(&[pack]).and_then(|content| World::new(&content, &settings())));
    match target {
        Target::Syntax => {
            fief_lang::format::file(FileId(0), &String::from_utf8_lossy(bytes)).is_ok_and(|tidy| {
                fief_lang::format::file(FileId(0), &tidy).unwrap() == tidy
                    || panic!("a second run changes it")
            })
        }
        Target::Checker => play_pack(Pack::from_files("a", [("a.fief".to_string(), bytes.to_vec())])),
        Target::Data => play_pack(realm("data/Town.csv", bytes)),
        Target::Keys => realm("keys.lock", bytes).update_keys().map_err(|errors| errors.to_string()).is_ok(),
        Target::Save => (1..=fief_store::SAVE_VERSION).any(|version| {
            Save::from_bytes(forged(version, bytes)).is_ok_and(|save| {
                play(World::load(content, &save, &settings())) | play(World::load_alone(&save, &settings()))
            })
        }),
    }
}

fn main() -> std::process::ExitCode {
    let Args { target, seconds } = Args::parse();
    let samples = match target {
        Target::Syntax | Target::Checker => files("cases", ".fief"),
        Target::Data => files("fixtures", "Town.csv"),
        Target::Keys => files("fixtures", "keys.lock"),
        Target::Save => files("fixtures", ".save").iter().map(|save| body_of(save)).collect(),
    };
    let (content, start) = (Content::load(&[realm("", &[])]).unwrap(), Instant::now());
    let (mut tried, mut accepted, mut failed) = (0, 0, 0);
    while start.elapsed().as_secs() < seconds {
        let (bytes, before) = (changed(&samples, tried), Instant::now());
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| feed(target, &bytes, &content)));
        if outcome.is_err() || before.elapsed() > STALL {
            let name = format!("target/fuzz-{target:?}-{tried}");
            eprintln!("{} {name}", if outcome.is_err() { "panicked on" } else { "stalled on" });
            fs::write(name, bytes).expect("it is run from the project's root");
            failed += 1;
        }
        (tried, accepted) = (tried + 1, accepted + u64::from(outcome.unwrap_or(false)));
    }
    println!("{target:?}: {tried} inputs, {accepted} accepted, {failed} failed");
    u8::from(failed > 0).into()
}
