//! Kept copies, what has changed since one, and stopping a world.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use fief::{Error, Host, Stopper, Uses, Value, World};
use fief_tests::workloads::{Size, WORKLOADS, printed, world_of};

use super::{REALMS, hosted, realms};

fn bytes(world: &World) -> Vec<u8> {
    let mut bytes = vec![];
    world.write_save(&mut bytes).unwrap();
    bytes
}

const CHURN: &str = r#"
    table Land rows 40 { tax: int, name: text }
    table Pop dynamic rows 9000 grouped by land { land: Land as pops = Land[seat mod 40], age: int }
    var Land.memory: map<text, int>
    var Pop.sick: flag
    rule age for Pop every 3 days { age += 1 }
    event birth for Land every day { chance 30%; do { for _ in 1..roll(1, 400) { spawn Pop { land: self } } } }
    event death for Pop every 2 days { chance 10%; do { remove self } }
    event plague for Pop every 5 days { chance 1%; do { sick = true for 4 days } }
    event talks for Land every day {
        chance 5%
        do { name = "n{roll(1, 99)}"; memory[name] = 3 for 6 days }
    }"#;

#[test]
fn a_refreshed_copy_is_equal_and_plays_on_equally_whatever_either_has_done() {
    let mut world = world_of(&[CHURN]);
    let mut copy = world.clone();
    for day in 0..60 {
        world.step();
        match day % 5 {
            0 => _ = world.fingerprint(),
            1 => (0..2).for_each(|_| copy.step()),
            2 => copy.eval("for p in Pop { p.age = 7 }").unwrap(),
            3 => continue,
            _ => {}
        }
        copy.clone_from(&world);
        assert!(bytes(&copy) == bytes(&world), "day {day}");
        if day % 4 == 0 {
            [&mut world, &mut copy].into_iter().for_each(World::step);
            assert_eq!(copy.fingerprint(), world.fingerprint(), "day {day}");
        }
    }
}

#[test]
fn a_copy_follows_relations_and_earth() {
    for workload in WORKLOADS.iter().filter(|workload| ["earth", "pacts"].contains(&workload.name)) {
        let mut world = World::new(&workload.content(Size::Usual), &Default::default()).unwrap();
        let mut copy = world.clone();
        for _ in 0..3 {
            world.step();
            copy.clone_from(&world);
        }
        [&mut world, &mut copy].into_iter().for_each(World::step);
        assert!(bytes(&copy) == bytes(&world), "{}", workload.name);
    }
}

#[test]
fn changes_name_the_field_the_key_and_who_came_and_went() -> Result<(), Error> {
    let mut world = world_of(&[REALMS, "var Realm.debts: map<text, int>\nvar Realm.friends: list<Realm>"]);
    world.eval(r#"Realm[0].debts["old"] = 4; Realm[0].debts["same"] = 1"#)?;
    let (copy, all) = (world.clone(), realms(&world));
    world.eval(
        r#"Realm[1].gold += 5; Realm[0].gold += 0; Realm[0].mood = 1; era = 2; remove Realm[2]; spawn Realm { gold: 3 }
        Realm[0].debts["old"] = 0; Realm[0].debts["new"] = 2 for 1 day; Realm[1].friends += Realm[0]"#,
    )?;
    let changes = world.changes_since(&copy, &["Realm.gold", "era", "Realm.debts", "Realm.friends"])?;
    assert_eq!((changes.removed, changes.spawned), (vec![all[2]], vec![realms(&world)[2]]));
    let written = changes
        .written
        .iter()
        .map(|it| (it.entity, &*it.field, it.key.clone(), it.amount, it.until.is_some()));
    assert_eq!(
        written.collect::<Vec<_>>(),
        [
            (Some(all[1]), "Realm.gold", None, Some(5.0), false),
            (None, "era", None, Some(1.0), false),
            (Some(all[0]), "Realm.debts", Some("old".into()), Some(-4.0), false),
            (Some(all[0]), "Realm.debts", Some("new".into()), Some(2.0), true),
            (Some(all[1]), "Realm.friends", Some(all[0].into()), None, false),
        ]
    );
    Ok(())
}

#[test]
fn many_threads_look_at_one_world_and_no_effect_is_real() -> Result<(), Error> {
    let rung = Arc::new(AtomicUsize::new(0));
    let counted = rung.clone();
    let host = Host::new().effect("ring", Uses::new(), move |call| {
        counted.fetch_add(usize::from(!call.is_preview()), Ordering::Relaxed);
        Ok(())
    });
    let mut world =
        hosted(&format!("{REALMS}\nevent bell every day {{ do {{ ring(); era += 1 }} }}"), &host)?;
    for era in [1, 2] {
        let shared = &world;
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    let what_if = shared.look(|copy| {
                        copy.eval("preview bell; advance 2 days").and_then(|()| copy.value("era"))
                    });
                    assert_eq!(what_if.unwrap(), Value::Int(era + 2));
                });
            }
        });
        world.step();
    }
    assert_eq!((rung.load(Ordering::Relaxed), printed(&mut world, "era")), (2, "3".into()));
    Ok(())
}

#[test]
fn a_stop_ends_the_day_and_leaves_the_world_half_played() -> Result<(), Error> {
    let stopper = Arc::new(OnceLock::<Stopper>::new());
    let shared = stopper.clone();
    let host = Host::new().effect("watchdog", Uses::new(), move |_| {
        std::thread::scope(|scope| _ = scope.spawn(|| shared.get().unwrap().stop()));
        Ok(())
    });
    let script = "table T rows 100 { n: int }\nvar turns: int
        event hog for T every 2 days { do { watchdog(); for _ in 1..100000 { turns += 1 } } }";
    let mut world = hosted(script, &host)?;
    stopper.get_or_init(|| world.stopper()).stop();
    world.eval("turns = 0")?;
    assert!(!world.is_half_played() && world.bytes_in_use() >= 800);
    (0..2).for_each(|_| world.step());
    assert!(world.is_half_played() && world.get(world.field::<i64>("turns")?, None)? == 0);
    assert!(
        world.write_save(vec![]).unwrap_err().to_string().contains("half-played") && world.eval("1").is_err()
    );
    Ok(())
}

#[test]
fn a_copy_follows_variables_that_generated_code_writes_in_place() -> Result<(), Error> {
    let mut world = world_of(&["table Town rows 3000 { }
        var Town.age: int
        var Town.stock: map<int, num>
        var Town.mood: num
        event grow for Town every day { do { age += 1; stock[2] += 0.5; mood = age } }"]);
    let mut copy = world.clone();
    for day in 1..=6 {
        world.step();
        let changes = world.changes_since(&copy, &["Town.age", "Town.stock", "Town.mood"])?;
        assert_eq!(changes.written.len(), 9000, "day {day}");
        copy.clone_from(&world);
        assert!(bytes(&copy) == bytes(&world), "day {day}");
    }
    Ok(())
}
