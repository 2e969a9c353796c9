//! What `why`, previews and goldens say of events.

use fief::{ExplanationKind, Value, World};
use fief_tests::workloads::world_of;

use super::realms;

const UNREST: &str = r#"
    clause picture: text
    table Realm dynamic rows 3 { gold: num = 40, liege: Realm? clear, anger: int }
    table Cause rows 50 { name: text = "cause", size: int = seat * 7 mod 50 }
    table Grudge dynamic { holder: Realm cascade }
    var Realm.causes: list<Cause>
    var Realm.opinion: map<Realm, int>

    fn Realm.taxes = gold / 10
    fn Realm.unrest = taxes + sum(c in causes: c.size)
    fn Realm.is_restless = unrest > 20 or gold < 0

    event strike for Realm every month {
        when exists(liege) else "Needs a liege"
        let tribute = liege.gold / 2
        when tribute > 1
        shown when is_restless
        mean_time 20 years
        factor 0.5 when unrest > 10
        factor 3 when gold > 100
    }

    event riot(cause: Cause in causes) for Realm on demand {
        title "A riot"
        picture "riot.png"
        asks self
        option crush "Crush" {
            tell "They will remember" { anger += 5; fire strike on self after 1 year }
            anger += 1
            causes += Cause[9] for 2 days
        }
        option talk "Talk" {
            hidden { one_of { 1 => { gold -= 1 } 1 => { gold -= 2 } } }
            opinion[self] = 3 for 1 month
            spawn Grudge { holder: self } for 1 year
        }
        option flee "Flee" { shown when gold > 100 }
        after { causes -= cause }
    }"#;

fn restless() -> World {
    let mut world = world_of(&[UNREST]);
    world.eval(r#"for n in 1..3 { Realm[0].causes += Cause[n]; Cause[n].name = "cause {n}" }"#).unwrap();
    world
}

fn shown(world: &mut World, code: &str) -> String {
    world.eval(code).unwrap();
    world.take_output().iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn why_shows_every_clause_and_opens_functions() {
    let mut world = restless();
    let before = world.fingerprint();
    let lines =
        ["why strike on Realm[0]", "why Realm[0].unrest * 2", "why riot(cause: Cause[0]) on Realm[0]"];
    insta::assert_snapshot!(lines.map(|line| shown(&mut world, line)).concat());
    assert_eq!((world.fingerprint(), world.faults().len()), (before, 0));
}

#[test]
fn a_host_gets_a_tree() {
    let mut world = restless();
    let why = world.why(world.event("strike").unwrap(), realms(&world)[0], &[]).unwrap();
    assert_eq!((why.holds(), why.reason.as_deref()), (false, Some("Needs a liege")));
    let values: Vec<_> = why.parts.iter().take(4).map(|part| part.value.clone()).collect();
    assert_eq!(values, [Some(false.into()), None, None, Some(true.into())]);

    let sum = world.why_value("sum(c in Cause: c.size)").unwrap();
    let added: Vec<_> = sum.parts.iter().map(|part| part.value.clone().unwrap()).collect();
    let expected: Vec<_> = (30..50).rev().chain([(0..30).sum()]).map(Value::Int).collect();
    assert_eq!((added, &sum.parts[20].kind), (expected, &ExplanationKind::OtherMembers(30)));
    assert!(world.take_output().is_empty());
}

#[test]
fn a_preview_tells_and_hides() {
    insta::assert_snapshot!(shown(&mut restless(), "preview riot(cause: Cause[1]) on Realm[0]"));
}
