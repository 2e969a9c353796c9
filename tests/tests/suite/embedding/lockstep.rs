//! Commands and replays.

use fief::{Command, Content, Error, ErrorKind, Host, Pack, Replay, Save, Settings, Uses, Value, World};
use fief_tests::workloads::on_threads;

use super::{REALMS, kind, realms};
use crate::call::Folder;

const LIVELY: &str = r#"
    table Pop rows 9000 { realm: Realm? clear = Realm[seat mod 3], wealth: num }
    rule earn for Pop every 5 days { wealth += random(); if exists(realm) { realm.gold += wealth / 1e6 } }
    event muster for Realm every day { chance 5%; do { spawn Army { owner: self, size: roll(1, 9) } } }
    event rout for Army every day { chance 3%; do { remove self } }
    event envoy for Realm every day {
        chance 4%
        do { let by = pick(Realm); if exists(by) { fire demand(sum: roll(1, 30), by: by) on self after 2 days } }
    }"#;

fn content(host: &Host) -> Content {
    Content::load_with(&[Pack::from_script("game", &format!("{REALMS}{LIVELY}"))], host).unwrap()
}

/// What a player would send today, as bytes.
fn orders(world: &mut World, day: usize) -> Result<Vec<Vec<u8>>, Error> {
    let realm = realms(world)[day % 3];
    let mut commands = vec![];
    for choice in world.choices().iter().filter(|_| day.is_multiple_of(4)) {
        commands.push(Command::answer(world, choice, ["pay", "refuse"][day % 8 / 4])?);
    }
    world.bind("mine", realm)?;
    commands.extend(match day % 50 {
        0 => Some(Command::control(world, realm, day.is_multiple_of(100))?),
        7..=9 => Some(Command::fire(world, world.event("feast")?, realm, &[])?),
        21 => Some(Command::set(world, world.field("Realm.name")?, realm, format!("Ré {day}"))?),
        33 => Some(Command::eval(world, "let n = roll(1, 6); mine.gold += n")),
        _ => None,
    });
    Ok(commands.iter().map(Command::to_bytes).collect())
}

#[test]
fn two_peers_never_differ_and_the_replay_plays_to_their_end() -> Result<(), Box<dyn std::error::Error>> {
    let mut interpreted = Settings::default();
    interpreted.interpret = true;
    let mut first = World::new(&content(&Host::new()), &Settings::default())?;
    let (mut second, mut applied) = (None::<World>, 0);
    let pools = [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    first.record()?;
    for day in 0..2000 {
        if day == 405 {
            let mut bytes = vec![];
            first.write_save(&mut bytes)?;
            second = Some(World::load(&content(&Host::new()), &Save::from_bytes(bytes)?, &interpreted)?);
        }
        let sender = second.as_mut().filter(|_| day % 7 < 3).unwrap_or(&mut first);
        let sent = orders(sender, day)?;
        let play = |world: &mut World| {
            let outcomes = sent.iter().map(|bytes| world.apply(&Command::from_bytes(bytes).unwrap()).is_ok());
            (outcomes.collect::<Vec<_>>(), world.step(), world.fingerprint())
        };
        let played = pools[0].install(|| play(&mut first));
        applied += played.0.iter().filter(|&&is_applied| is_applied).count();
        if let Some(second) = &mut second {
            for choice in second.choices() {
                second.preview_choice_tree(&choice)?;
            }
            second.eval("let n = 7; count(Army)")?;
            assert_eq!(pools[1].install(|| play(second)), played, "day {day}");
        }
    }
    assert!(applied > 200, "{applied}");
    let folder = Folder::with(&[("game.fief", &format!("{REALMS}{LIVELY}"))]);
    first.replay().unwrap().save(folder.path("game.replay"))?;
    let printed =
        folder.fief(&["run", "game.fief", "--replay", "game.replay", "--fingerprint", "--quiet"]).succeeds();
    assert_eq!(printed.trim(), format!("{:016x}", first.fingerprint()));
    Ok(())
}

#[test]
fn a_replay_holds_every_call_and_names_the_day_of_a_planted_change() -> Result<(), Error> {
    let content = content(&Host::new());
    let mut world = World::new(&content, &Settings::default())?;
    let (army, gold, realm) = (world.table("Army")?, world.field::<f64>("Realm.gold")?, realms(&world)[1]);
    world.record()?;
    world.batch(|batch| {
        let first = batch.spawn(army, &[("owner", realm.into())])?;
        batch.remove(first).and_then(|()| batch.spawn(army, &[("owner", realm.into()), ("size", 3.into())]))
    })?;
    world.eval("fn twice(n: int) = 2 * n; let three = 3")?;
    world.eval("era = twice(three); advance 5 days")?;
    (0..5).for_each(|_| world.step());
    let replay = Replay::from_bytes(&world.replay().unwrap().to_bytes())?;
    assert_eq!(
        on_threads(2, || replay.play(&content, &Settings::default(), |_| {}))?.fingerprint(),
        world.fingerprint()
    );
    let planted = replay.play(&content, &Settings::default(), |world| {
        if world.today().parts() == (1000, 1, 8) {
            world.eval("Realm[2].mood = 1").unwrap();
        }
    });
    let error = planted.err().unwrap();
    assert!(
        error.kind() == ErrorKind::Diverged && error.to_string().contains("first differs on 1000-01-09"),
        "{error}"
    );
    assert!(world.get(gold, realm)? > 10.0);
    Ok(())
}

#[test]
fn what_is_cut_or_foreign_is_refused_with_the_cause() -> Result<(), Error> {
    let host = Host::new().function("tide -> num", Uses::new(), |_| Ok(()));
    let [mut plain, mut hosted] =
        [Host::new(), host].map(|host| World::new(&content(&host), &Settings::default()).unwrap());
    let command = Command::eval(&hosted, "era = 2");
    assert_eq!(kind(plain.apply(&command)), ErrorKind::OtherContent);
    assert_eq!(kind(plain.apply(&Command::eval(&plain, "era = fired(feast)"))), ErrorKind::Refused);
    let bytes = command.to_bytes();
    for length in 0..bytes.len() {
        assert!(
            Command::from_bytes(&bytes[..length]).unwrap_err().to_string().contains("cut short"),
            "{length}"
        );
    }
    assert_eq!(plain.value("era")?, Value::Int(1));
    hosted.record()?;
    plain.record()?;
    let folder = Folder::with(&[("game.fief", &format!("{REALMS}{LIVELY}")), ("other.fief", "var a: int")]);
    let whole = plain.replay().unwrap().to_bytes();
    for (pack, bytes, cause) in [
        ("game.fief", &hosted.replay().unwrap().to_bytes()[..], "needs the game's routine `tide -> num`"),
        ("game.fief", &whole[..whole.len() / 2], "cut short"),
        ("game.fief", &bytes, "not a Fief replay"),
        ("other.fief", &whole, "packs with the checksum"),
    ] {
        folder.write("a.replay", bytes);
        folder.fief(&["run", pack, "--replay", "a.replay"]).fails(1, &[cause]);
    }
    Ok(())
}

#[test]
fn the_repl_records_without_what_failed_or_was_taken_back() {
    let folder = Folder::with(&[("game.fief", &format!("{REALMS}{LIVELY}"))]);
    let lines = "let r = Realm[1]\n:record\nadvance 9 days\nr.gold = 500\n:undo\nr.mood = roll(1, 99)\n\
        :plot r.gold for 4 days\n:record a.replay\n:save a.save\n";
    folder.fief_with_input(&["repl", "game.fief"], lines).succeeds();
    folder.fief(&["run", "game.fief", "--replay", "a.replay", "--save", "b.save"]).succeeds();
    folder.fief(&["diff", "a.save", "b.save"]).succeeds();
    let answer = folder.fief_with_input(&["repl", "game.fief"], ":record\n:record a.save\n");
    assert!(answer.stderr.contains("is not a replay"), "{}", answer.stderr);
}
