//! The API that a game uses.

mod copies;
mod decisions;
mod explanations;
mod externs;
mod hosts;
mod interfaces;
mod lockstep;
mod looking;
mod previews;

use std::sync::{Arc, Mutex};

use fief::{Content, Entity, Error, ErrorKind, Host, Pack, Settings, Uses, Value, World};
use fief_tests::workloads::{on_threads, printed, world_of};

const REALMS: &str = r#"
    enum Faith { old, new }
    table Realm dynamic rows 3 { gold: num = 10, mood: int in 0..100 = 50, faith: Faith, name: text }
    table Army dynamic rows 4 grouped by owner { owner: Realm cascade as armies = Realm[seat mod 2], size: int = seat }
    table Ship dynamic { owner: Realm cascade }
    table Sea rows 1 { depth: num }
    var Realm.rival: Realm?
    var era: int = 1
    event feast for Realm on demand { when gold >= 10 else "Needs 10 gold"; do { gold -= 10 } }
    event demand(sum: num, by: Realm) for Realm {
        title "A demand for {sum}"
        text "It is not polite."
        asks self
        option pay "Pay {sum}" { when gold >= sum else "Too poor"; gold -= sum; by.gold += sum }
        option refuse "Refuse" { rival = by }
    }"#;

fn realms(world: &World) -> Vec<Entity> {
    world.rows(world.table("Realm").unwrap()).unwrap().flatten().collect()
}

fn kind<T>(outcome: Result<T, Error>) -> ErrorKind {
    outcome.err().expect("an error").kind()
}

fn hosted(script: &str, host: &Host) -> Result<World, fief::Diagnostics> {
    World::new(&Content::load_with(&[Pack::from_script("game", script)], host)?, &Settings::default())
}

#[test]
fn cells_variables_and_entities_are_read_and_written() -> Result<(), Error> {
    let mut world = world_of(&[REALMS]);
    let ([a, b, c], armies) = (realms(&world).try_into().unwrap(), world.table("Army")?);
    let (mood, faith) = (world.field::<i64>("Realm.mood")?, world.field::<String>("Realm.faith")?);
    let (rival, era) = (world.field::<Option<Entity>>("Realm.rival")?, world.field::<i64>("era")?);
    world.clear_changes();
    world.set(mood, b, 500)?;
    world.set(faith, b, "new".into())?;
    world.set(rival, a, Some(c))?;
    world.set(era, None, 2)?;
    assert_eq!(world.column::<u8>(mood)?, [50, 100, 50]);
    assert_eq!(
        (world.get(faith, b)?, world.get(rival, a)?, world.get(era, None)?),
        ("new".into(), Some(c), 2)
    );
    assert_eq!(world.changed(world.table("Realm")?)?.collect::<Vec<_>>(), [b]);

    let army = world.spawn(armies, &[("owner", a.into()), ("size", 9.into())])?;
    assert_eq!(world.column::<i64>(world.field::<i64>("Army.size")?)?, [0, 2, 9, 1, 3]);
    assert_eq!(world.rows(armies)?.nth(2), Some(Some(army)));
    world.bind("x", army)?;
    assert_eq!(world.value("x.owner").unwrap(), Value::from(a));
    world.remove(c)?;
    assert_eq!(world.get(rival, a)?, None);
    world.remove(a)?;
    assert_eq!(kind(world.key(army)), ErrorKind::Stale);
    Ok(())
}

#[test]
fn mistakes_are_values_and_change_nothing() -> Result<(), Error> {
    use ErrorKind::{OtherWorld, Refused, Stale, UnknownName, WrongType};
    let (mut world, other) = (world_of(&[REALMS]), world_of(&[REALMS]));
    let ([a, _, gone], table) = (realms(&world).try_into().unwrap(), world.table("Realm")?);
    let (gold, demand) = (world.field::<f64>("Realm.gold")?, world.event("demand")?);
    let (army, owner) =
        (world.rows(world.table("Army")?)?.next().flatten(), world.field::<Option<Entity>>("Army.owner")?);
    world.remove(gone)?;
    assert_eq!(world.spawn(table, &[])?.seat(), gone.seat());
    let before = world.fingerprint();
    assert!(world.field::<f64>("Realm.glod").unwrap_err().to_string().contains("did you mean `Realm.gold`"));
    let mistakes = [
        (kind(world.table("Relm")), UnknownName),
        (kind(world.entity(table, "ur")), UnknownName),
        (kind(world.set(world.field::<String>("Realm.faith")?, a, "none".into())), UnknownName),
        (kind(world.fire(demand, a, &[("all", 1.into())])), UnknownName),
        (kind(world.field::<i64>("Realm.gold")), WrongType),
        (kind(world.column::<i64>(gold)), WrongType),
        (kind(world.get(gold, army)), WrongType),
        (kind(world.get(gold, None)), WrongType),
        (kind(world.set(gold, a, f64::NAN)), WrongType),
        (kind(world.set(owner, army, None)), WrongType),
        (kind(world.spawn(world.table("Ship")?, &[])), WrongType),
        (kind(world.fire(demand, a, &[("sum", 1.into())])), WrongType),
        (kind(world.get(gold, gone)), Stale),
        (kind(world.remove(gone)), Stale),
        (kind(world.set(owner, army, Some(gone))), Stale),
        (kind(other.get(gold, realms(&other)[0])), OtherWorld),
        (kind(world.get(gold, realms(&other)[0])), OtherWorld),
        (kind(world.fire(other.event("feast")?, a, &[])), OtherWorld),
        (kind(world.spawn(world.table("Sea")?, &[])), Refused),
    ];
    mistakes
        .iter()
        .enumerate()
        .for_each(|(n, (actual, expected))| assert_eq!(actual, expected, "mistake {n}"));
    assert_eq!(world.fingerprint(), before);
    Ok(())
}

#[test]
fn decisions_and_choices_are_listed_previewed_and_answered() -> Result<(), Error> {
    let mut world = world_of(&[REALMS]);
    let [a, b, _] = realms(&world).try_into().unwrap();
    let feast = world.decisions(a)?.remove(0);
    assert_eq!((&*feast.name, &feast.closed), ("feast", &None));
    assert!(world.preview(feast.event, a, &[])?.join("\n").contains("Realm[0].gold: 10 -> 0"));
    world.fire(feast.event, a, &[])?;
    assert_eq!(world.decisions(a)?[0].closed.as_deref(), Some("Needs 10 gold"));
    assert_eq!(world.fire(feast.event, a, &[]).unwrap_err().to_string(), "Needs 10 gold");

    world.control(a, true)?;
    world.fire(world.event("demand")?, a, &[("by", b.into()), ("sum", 5.into())])?;
    let (before, choice) = (world.fingerprint(), world.choices().remove(0));
    assert_eq!(
        (&*choice.title, &*choice.text, choice.asked),
        ("A demand for 5", "It is not polite.", Some(a))
    );
    assert_eq!((&*choice.options[0].label, choice.options[0].closed.as_deref()), ("Pay 5", Some("Too poor")));
    assert!(world.preview_choice(&choice)?.join("\n").contains("rival: nobody -> Realm[1]"));
    assert_eq!((kind(world.answer(&choice, "pay")), world.fingerprint()), (ErrorKind::Refused, before));
    world.answer(&choice, "refuse")?;
    assert_eq!(kind(world.answer(&choice, "refuse")), ErrorKind::Stale);
    assert_eq!(printed(&mut world, "Realm[0].rival"), "Realm[1]");
    Ok(())
}

const POPS: &str = "table Realm rows 7 { gold: num, rate: num = 0.01 * seat }
    table Pop dynamic rows 50_000 { realm: Realm? = if seat mod 9 == 0 then nobody else Realm[seat mod 7], wealth: num in 0..900 = seat mod 1000, poor: flag }
    rule plague for Pop { when chance(0.2); remove self }";

#[test]
fn a_system_gives_the_same_world_as_its_rule_on_any_threads() {
    let uses = Uses::new()
        .when("exists(realm)")
        .reads(["realm.rate"])
        .writes(["wealth", "poor"])
        .adds_to(["realm.gold"]);
    let host = Host::new().system("tax for Pop", uses, |call| {
        let (rate, wealth, poor) =
            (call.read::<f64>("realm.rate")?, call.write::<f64>("wealth")?, call.write::<i64>("poor")?);
        for (row, tax) in call.write::<f64>("realm.gold")?.iter_mut().enumerate() {
            *tax = wealth[row] * rate[row];
            wealth[row] += 20.0 - *tax;
            poor[row] = (*tax < 1.0).into();
        }
        Ok(())
    });
    let rule = "rule tax for Pop { when exists(realm); let tax = wealth * realm.rate; wealth += 20 - tax; poor = tax < 1; realm.gold += tax }";
    let play = |mut world: World| {
        (0..20).for_each(|_| world.step());
        world.fingerprint()
    };
    let expected = play(world_of(&[POPS, rule]));
    for threads in [1, 2, 5] {
        assert_eq!(on_threads(threads, || play(hosted(POPS, &host).unwrap())), expected);
    }
}

#[test]
fn routines_are_checked_as_scripts_are() {
    let error =
        |script: &str, host: Host| hosted(&format!("{POPS}\n{script}"), &host).err().unwrap().to_string();
    let staged = Uses::new().in_stage("both");
    let rivals = Host::new().system("one for Pop", staged.clone().writes(["wealth"]), |_| Ok(())).system(
        "other for Pop",
        staged.reads(["wealth"]).writes(["poor"]),
        |_| Ok(()),
    );
    assert!(error("", rivals).contains("`Pop.wealth`"));
    assert!(
        error("", Host::new().system("one for Pop", Uses::new().reads(["welth"]), |_| Ok(())))
            .contains("did you mean `wealth`")
    );
    assert!(
        error("", Host::new().function("Pop.f -> num", Uses::new().writes(["wealth"]), |_| Ok(())))
            .contains("writes")
    );
    let beep = || Host::new().effect("beep()", Uses::new(), |_| Ok(()));
    assert!(
        error("fn twice() { beep(); beep() }\nrule r for Pop { twice() }", beep())
            .contains("a rule cannot call")
    );
    let double = || Host::new().function("double(x: num) -> num", Uses::new(), |_| Ok(()));
    assert!(error("rule r for Pop { wealth = double(poor) }", double()).contains("needs a num"));
    assert!(error("const C = double(2)", double()).contains("error["));
}

#[test]
fn a_system_that_touches_what_it_did_not_declare_is_refused() {
    let host = Host::new().system("sly for Realm", Uses::new().writes(["gold"]), |call| {
        call.write::<f64>("gold")?.fill(9.0);
        call.write::<f64>("rate").map(|rate| rate.fill(9.0))
    });
    let mut world = hosted(POPS, &host).unwrap();
    world.step();
    assert_eq!(printed(&mut world, "any(r in Realm: r.gold == 9 or r.rate == 9)"), "false");
    let fault = world.take_faults().remove(0);
    assert!(fault.message.contains("has not declared that it writes `rate`") && fault.count == 7, "{fault}");
}

#[test]
fn functions_serve_rules_and_heads_and_effects_run_in_order() {
    let heard = Arc::new(Mutex::new(vec![]));
    let ears = heard.clone();
    let host = Host::new()
        .function("Realm.is_odd -> flag", Uses::new().reads(["seat"]), |call| {
            call.result::<i64>()?
                .iter_mut()
                .zip(call.read::<i64>("seat")?)
                .for_each(|(odd, seat)| *odd = seat % 2);
            Ok(())
        })
        .effect("Realm.toll(words: text)", Uses::new().reads(["self"]).adds_to(["gold"]), move |call| {
            call.write::<f64>("gold")?[0] = 1.0;
            ears.lock().unwrap().push((
                call.entities("self")?[0].unwrap().seat(),
                call.texts("words")?[0].to_string(),
                call.is_preview(),
            ));
            Ok(())
        });
    let script = "rule mark for Pop { poor = realm.is_odd ?? false }
        event bell for Realm every day { when is_odd; do { toll(\"no. {seat}\") } }";
    let mut world = hosted(&format!("{POPS}\n{script}"), &host).unwrap();
    world.step();
    world.eval("fn odd_ones = count(r in Realm where r.is_odd)\npreview bell on Realm[1]").unwrap();
    assert_eq!(
        *heard.lock().unwrap(),
        [(1, false), (3, false), (5, false), (1, true)].map(|(seat, flag)| (
            seat,
            format!("no. {seat}"),
            flag
        ))
    );
    let holds =
        "sum(r in Realm: r.gold) == odd_ones and all(p in Pop: p.poor == ((p.realm.seat ?? 0) mod 2 == 1))";
    assert_eq!(world.value(holds).unwrap(), Value::Flag(true));
}

#[test]
fn two_worlds_on_two_threads_do_not_affect_each_other() {
    let first = world_of(&[POPS]);
    let mut second = first.clone();
    second.eval("for p in Pop where p.seat < 99 { remove p }").unwrap();
    let play = |mut world: World| {
        (0..10).for_each(|_| world.step());
        world.fingerprint()
    };
    let alone = [first.clone(), second.clone()].map(play);
    let together = [first, second]
        .map(|world| std::thread::spawn(move || play(world)))
        .map(|thread| thread.join().unwrap());
    assert!(together == alone && alone[0] != alone[1]);
}

#[test]
fn a_value_that_faults_keeps_its_place_while_others_come_and_go() {
    let content = Content::load(&[Pack::from_script("a", "var zero: int")]).unwrap();
    let mut world = World::new(&content, &Settings::default()).unwrap();
    for code in ["1 + zero", "\n1 div zero", "2 + zero", "nonsense", "\n\n2 div zero", "3 + zero"] {
        assert_eq!(world.value(code).is_ok(), code != "nonsense");
    }
    let faults: Vec<String> = world.faults().map(ToString::to_string).collect();
    assert!(
        matches!(&faults[..], [a, b] if a.starts_with("eval:2") && b.starts_with("eval:3")),
        "{faults:?}"
    );
}
