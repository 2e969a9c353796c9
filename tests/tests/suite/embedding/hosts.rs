//! A game's own code fails, uses rayon and keeps clones.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fief::{ErrorKind, Host, Session, Uses, Value};
use fief_tests::workloads::{on_threads, printed, world_of};
use rayon::prelude::*;

use super::{REALMS, hosted, kind, realms};

#[test]
fn a_panic_in_a_routine_is_a_fault_that_names_it() {
    let host = Host::new().system("grow for Pop", Uses::new().reads(["seat"]).writes(["size"]), |call| {
        call.write::<i64>("size")?.fill(1);
        let unlucky = call.read::<i64>("seat")?.iter().find(|&&seat| seat % 20_000 == 7);
        assert!(unlucky.is_none(), "no room at {}", unlucky.unwrap_or(&0));
        Ok(())
    });
    let outcomes = [1, 4].map(|threads| {
        let mut world = hosted(
            "table Pop rows 50_000 { size: int, age: int }\nrule r for Pop priority 9 { age += 1 }",
            &host,
        )
        .unwrap();
        on_threads(threads, || world.step());
        let faults = world.take_faults();
        assert!(
            faults.len() == 1 && faults[0].message.contains("`grow for Pop` panicked: no room at 20007"),
            "{faults:?}"
        );
        assert_eq!(
            printed(&mut world, "show Pop[7].size, Pop[49_999].size, sum(p in Pop: p.age)"),
            "0 1 50000"
        );
        world.write_save(vec![]).unwrap();
        (world.fingerprint(), faults)
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn a_world_that_a_panic_has_left_half_played_refuses_to_go_on() {
    let mut session = Session::new(world_of(&[REALMS]));
    let line = AssertUnwindSafe(|| {
        session.run("advance 3 days", |_| -> ControlFlow<()> { panic!("in the console") })
    });
    assert!(catch_unwind(line).is_err());
    let mut clone = session.world().clone();
    for world in [session.world(), &mut clone] {
        let (today, realm) = (world.today(), realms(world)[0]);
        world.step();
        assert!(world.today() == today && world.faults().any(|fault| fault.message.contains("half-played")));
        assert!(world.write_save(vec![]).unwrap_err().to_string().contains("half-played"));
        assert!(world.eval("era = 2").is_err() && kind(world.remove(realm)) == ErrorKind::Refused);
    }
}

#[test]
fn a_routine_may_use_rayon() {
    let host = Host::new().function("heavy(n: int) -> int", Uses::new(), |call| {
        let (inputs, result) = (call.read::<i64>("n")?, call.result::<i64>()?);
        result.par_iter_mut().zip(inputs).with_max_len(16).for_each(|(result, n)| {
            std::thread::yield_now();
            *result = n % 3;
        });
        Ok(())
    });
    let script = "table Pop rows 20_000 { a: int, b: int }
        rule plain for Pop { a += heavy(seat) }
        rule looping for Pop { for n in 1..2 { b += heavy(seat + n) } }";
    let sums = on_threads(8, || {
        let played = (0..3).into_par_iter().map(|_| {
            let mut world = hosted(script, &host).unwrap();
            (0..5).for_each(|_| world.step());
            printed(&mut world, "show sum(p in Pop: p.a), sum(p in Pop: p.b)")
        });
        played.collect::<Vec<_>>()
    });
    assert_eq!(sums, ["99995 200005"; 3]);
}

#[test]
fn what_is_made_in_one_clone_is_refused_by_another() {
    let mut first = world_of(&[&REALMS.replace("Realm dynamic", "Realm dynamic archived")]);
    let (table, demand, gold) = (
        first.table("Realm").unwrap(),
        first.event("demand").unwrap(),
        first.field::<f64>("Realm.gold").unwrap(),
    );
    let [a, b, _] = realms(&first).try_into().unwrap();
    let args = [("by", b.into()), ("sum", 5.into())];
    first.control(a, true).unwrap();
    first.fire(demand, a, &args).unwrap();
    let mut second = first.clone();
    let shared = second.spawn(table, &[]).unwrap();
    let mut worlds = [first, second.clone(), second];
    worlds[0].spawn(table, &[]).unwrap();

    let made = worlds.each_mut().map(|world| {
        world.fire(demand, a, &args).unwrap();
        let (entity, gone) = (world.spawn(table, &[]).unwrap(), world.spawn(table, &[]).unwrap());
        world.remove(gone).unwrap();
        let Value::Entity(Some(copy)) = world.value("first(_ in archived(Realm))").unwrap() else { panic!() };
        (entity, copy, world.choices())
    });
    for (n, world) in worlds.iter_mut().enumerate() {
        assert_eq!((realms(world)[0], world.get(gold, shared).is_ok()), (a, n > 0));
        for (maker, (entity, copy, choices)) in made.iter().enumerate() {
            assert!(world.preview_choice(&choices[0]).is_ok());
            let kinds = [
                world.get(gold, *entity).err(),
                world.key(*copy).err(),
                world.preview_choice(&choices[1]).err(),
            ];
            assert_eq!(
                kinds.map(|error| error.map(|error| error.kind())),
                [(maker != n).then_some(ErrorKind::OtherWorld); 3]
            );
        }
    }
}

#[test]
fn texts_that_are_still_held_outlive_those_that_are_freed() {
    let script = r#"table Army dynamic archived keyed rows 3000 { name: text }
        var motto: text
        var tally: map<text, int>
        event later(word: text) { do { motto = "{motto} {word}" } }
        event ask for Army { let word = "asked {today}"; asks self; timeout 1 year; option a "A" { motto = "{motto} {word}" } }
        event rename for Army every day { do { name = "The army of seat {seat}, as it stood on {today}" } }"#;
    let mut world = world_of(&[script]);
    let start = r#"advance 1 day; let old = Army[1].name; remove Army[2]; motto = "motto {today}"; tally["key {today}"] = 4
        fire later(word: "sent {today}") after 30 days; control Army[0]; fire ask on Army[0]"#;
    world.eval(start).unwrap();
    (0..20).for_each(|_| world.step());
    let seen = "let mid = Army[3].name; advance 20 days; choose ask.a; show old; show mid; show motto, tally
        show first(_ in archived(Army)).name";
    let lines = [
        "The army of seat 1, as it stood on 1000-01-02",
        "The army of seat 3, as it stood on 1000-01-22",
        "motto 1000-01-02 sent 1000-01-02 asked 1000-01-02 [key 1000-01-02: 4]",
        "The army of seat 2, as it stood on 1000-01-02",
    ];
    assert_eq!(printed(&mut world, seen), lines.join("\n"));
    assert!(fief::internals::store(&world).heap_bytes() < 3 << 20);
}
