//! Whatever is refused, fails or only reads leaves no trace.

use fief::{Value, World};
use fief_tests::workloads::{printed, world_of};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const GAME: &str = r#"
    table Realm dynamic archived rows 5 { gold: int = 30, name: text, liege: Realm? clear as vassals }
    table Army dynamic rows 40 grouped by owner { owner: Realm cascade as armies = Realm[seat mod 5], foe: Realm? clear as hunters, size: num = roll(1, 9) }
    relation Pact between Realm as allies { worth: int }
    var Realm.rivals: list<Realm>
    var Realm.opinion: map<Realm, int>
    var Realm.at_war: flag
    var luck: int
    fn Realm.upheaval() {
        gold += roll(-5, 9)
        name = "{name}{gold mod 7}"
        let other = pick(r in Realm where r != self)
        if exists(other) {
            if other in rivals { rivals -= other } else { rivals += other }
            opinion[other] += roll(-1, 1)
            if other in allies { allies -= other } else { allies += other }
            for a in armies limit 2 { a.owner = other; a.foe = self }
        }
        at_war = true for 3 days
        for a in armies order by a.size desc limit 1 { remove a }
        spawn Army { owner: self }
        fire echo on self after 2 days
    }
    rule pay for Realm { gold += round(sum(a in armies: a.size)) mod 5 + count(hunters) }
    event echo for Realm { do { luck += roll(1, 1000) } }
    event gamble for Realm on demand { when gold > 35 and chance(0.7); do { upheaval() } }
    event never for Realm on demand { when chance(0.5) and gold < -1000 else "No" }
    event offer for Realm every 2 days {
        chance 0.3
        do { upheaval() }
        asks self
        timeout 3 days
        option take "Take {gold}" { one_of { 1 => { upheaval() }, 2 => { rivals = [] } } }
        option shut "Shut" { when gold < -1000 }
    }
    event after_offer for Realm on offer { do { luck += roll(1, 1000) } }"#;

/// A call that changes the world, or tries to.
fn play(world: &mut World, what: usize, seat: usize) {
    let realm = world.rows(world.table("Realm").unwrap()).unwrap().flatten().nth(seat).unwrap();
    match what {
        0 => drop(world.fire(world.event("gamble").unwrap(), realm, &[])),
        1 => world.fire(world.event("offer").unwrap(), realm, &[]).unwrap(),
        2 => world.eval("luck += roll(1, 1000)").unwrap(),
        3 => world.eval(&format!("Realm[{seat}].upheaval()")).unwrap(),
        4 => world.control(realm, seat > 1).unwrap(),
        5 => world.choices().iter().take(1).for_each(|choice| world.answer(choice, "take").unwrap()),
        _ => world.step(),
    }
}

const FAILING: [&str; 7] = [
    "fire never on Realm[N]",
    "fire offer on Realm[N] choose shut",
    "for r in Realm { r.upheaval(); fire echo on r; expect r.seat < N }",
    "Realm[N].gold = Realm[77].gold",
    "advance until luck < 0 within 3 days",
    "for n in 1..2 { Realm[N].upheaval(); advance 1 day; expect n == 1 }",
    "no_such_name += 1",
];

const READING: [&str; 7] = [
    "Realm[N].gold",
    "show r in Realm; log \"{luck}\"",
    "let seen = can(gamble on Realm[N]); why gamble on Realm[N]",
    "preview offer on Realm[N]; preview gamble on Realm[N]",
    "if luck < 0 { luck = 1 }; luck += 0; remove Realm[77]; advance 0 days",
    "fn seen_N = luck + N; expect seen_N >= 0",
    "show 1 / 0",
];

fn look(world: &mut World, what: usize, seat: usize) {
    let realm = world.rows(world.table("Realm").unwrap()).unwrap().flatten().nth(seat).unwrap();
    let line = |lines: &[&str]| lines[what % 7].replace('N', &seat.to_string());
    match what {
        0..7 => drop(world.eval(&line(&FAILING)).unwrap_err()),
        7..14 => world.eval(&line(&READING)).unwrap(),
        14 => drop(world.fire(world.event("never").unwrap(), realm, &[]).unwrap_err()),
        15 => drop((world.decisions(realm).unwrap(), world.value("roll(1, 6) + luck").unwrap())),
        16 => drop(world.preview(world.event("offer").unwrap(), realm, &[]).unwrap()),
        _ => {
            for choice in world.choices() {
                world.preview_choice(&choice).unwrap();
                world.answer(&choice, "shut").unwrap_err();
            }
        }
    }
}

/// All that a host can see of a world, but for what it prints.
fn state(world: &mut World) -> impl PartialEq + std::fmt::Debug + use<> {
    let mut save = vec![];
    world.write_save(&mut save).unwrap();
    let changed = ["Realm", "Army", "Pact"].map(|table| {
        Vec::from_iter(world.changed(world.table(table).unwrap()).unwrap().map(|row| row.seat()))
    });
    world.clear_changes();
    assert_eq!(fief::internals::store(world).verify(), Ok(()));
    let fired =
        world.value("sum(r in Realm: (1 + r.seat) * (fired(offer on r) + 100 * fired(echo on r)))").unwrap();
    (world.fingerprint(), changed, world.events(), fired, twox_hash::XxHash3_64::oneshot(&save))
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1444), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_copy_that_is_looked_at_stays_equal_to_one_that_is_not(
        steps in prop::collection::vec(((0..8_usize, 0..5_usize), prop::collection::vec((0..18_usize, 0..5_usize), 0..3)), 40),
    ) {
        let mut left_alone = world_of(&[GAME]);
        let mut looked_at = left_alone.clone();
        for ((what, seat), looks) in steps {
            play(&mut left_alone, what, seat);
            play(&mut looked_at, what, seat);
            looks.iter().for_each(|&(what, seat)| look(&mut looked_at, what, seat));
            prop_assert_eq!(state(&mut looked_at), state(&mut left_alone), "after {:?}", looks);
        }
    }
}

#[test]
fn a_statement_that_rolls_moves_the_dice_on_and_shows_in_the_fingerprint() {
    let mut world = world_of(&[GAME]);
    let before = world.fingerprint();
    let rolls = [(); 2].map(|()| printed(&mut world, "roll(1, 1_000_000_000)"));
    assert!(rolls[0] != rolls[1] && world.fingerprint() != before);
}

#[test]
fn the_statements_before_one_that_fails_stand() {
    let mut world = world_of(&[GAME]);
    world.eval("luck = 5; for n in 1..3 { luck += n; expect n < 3 }; luck = 0").unwrap_err();
    assert_eq!(world.value("luck").unwrap(), Value::Int(5));
}

#[test]
fn a_choice_keeps_no_num_that_is_not_finite() {
    let script = "table Town rows 1 { big: num = 1e300, dropped: flag }
        event ask for Town {
            let odd = big * big
            asks self; option a \"A\" { log \"{odd}\" }; otherwise { dropped = true }
        }
        event toll(sum: num) { }";
    let mut world = world_of(&[script]);
    world.eval("control Town[0]; fire ask on Town[0]").unwrap();
    assert!(world.choices().is_empty() && world.value("Town[0].dropped").unwrap() == Value::Flag(true));
    assert!(world.faults().any(|fault| fault.place.ends_with(":3") && fault.message.contains("not finite")));
    assert!(
        world
            .eval("fire toll(sum: Town[0].big * 1e300)")
            .unwrap_err()
            .to_string()
            .contains("`sum` is not finite")
    );
}
