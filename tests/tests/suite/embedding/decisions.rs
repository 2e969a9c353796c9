//! Decisions, candidates, hidden options and declared clauses, as a game sees them.

use fief::{Content, Date, ErrorKind, Pack, Settings, Value, World};
use fief_tests::workloads::{printed, world_of};

use super::{kind, realms};

const EMPIRE: &str = r#"
    clause picture: text
    clause portrait: Realm?
    table Realm dynamic rows 4 { liege: Realm? clear as subjects = if seat == 0 then nobody else Realm[0], gold: int = seat }
    event release(subject: Realm in subjects) for Realm on demand {
        shown when not exists(liege)
        shown when subject.seat != 3
        when subject.gold > 1 else "{subject} is too poor"
        do { subject.liege = nobody }
    }
    event strike for Realm {
        text "No title."
        picture "strike{seat}.png"
        portrait liege
        asks self
        option crush "Crush" { picture "sword.png" }
        option bribe "Bribe" { when gold > 5 else "Too poor" }
        option flee "Flee" { shown when gold > 5 }
    }"#;

#[test]
fn a_decision_is_hidden_closed_or_open_by_its_candidates() {
    let mut world = world_of(&[EMPIRE]);
    let [empire, poor, rich, _] = realms(&world)[..] else { panic!() };
    assert!(world.decisions(poor).unwrap().is_empty());
    let [release] = &world.decisions(empire).unwrap()[..] else { panic!() };
    assert_eq!((&release.targets[..], &release.closed), (&["subject".to_string()][..], &None));

    let before = world.fingerprint();
    let candidates = world.candidates(release.event, empire).unwrap();
    assert_eq!(world.fingerprint(), before);
    let listed: Vec<_> =
        candidates.iter().map(|it| (it.targets[0].1.clone(), it.closed.as_deref())).collect();
    assert_eq!(listed, [(poor.into(), Some("Realm[1] is too poor")), (rich.into(), None)]);

    world.fire(release.event, empire, &candidates[1].args()).unwrap();
    assert_eq!(printed(&mut world, "count(Realm[0].subjects)"), "2");
    assert_eq!(kind(world.fire(release.event, empire, &candidates[1].args())), ErrorKind::Refused);
    assert_eq!(world.decisions(empire).unwrap()[0].closed.as_deref(), Some("none of its targets will do"));
    assert_eq!(kind(world.candidates(world.event("strike").unwrap(), empire)), ErrorKind::WrongType);
}

#[test]
fn a_choice_has_its_clauses_and_no_hidden_option() {
    let mut world = world_of(&[EMPIRE]);
    world.eval("control Realm[1]; fire strike on Realm[1]").unwrap();
    let [choice] = &world.choices()[..] else { panic!() };
    assert_eq!((&*choice.title, &*choice.text), ("", "No title."));
    assert_eq!(
        choice.clauses,
        [("picture".into(), "strike1.png".into()), ("portrait".into(), realms(&world)[0].into())]
    );
    let options: Vec<_> =
        choice.options.iter().map(|it| (&*it.name, it.closed.as_deref(), it.clauses.len())).collect();
    assert_eq!(options, [("crush", None, 1), ("bribe", Some("Too poor"), 0)]);
    assert_eq!(kind(world.answer(choice, "flee")), ErrorKind::Refused);
}

#[test]
fn dates_are_in_the_worlds_calendar() {
    let files = [("pack.toml", "months = [40, 40]\nstart = '-0003-02-40'"), ("main.fief", "var feast: date")];
    let pack = Pack::from_files("old", files.map(|(name, text)| (name.into(), text.into())));
    let mut world = World::new(&Content::load(&[pack]).unwrap(), &Settings::default()).unwrap();
    assert_eq!(world.today().parts(), (-3, 2, 40));
    assert_eq!(world.today().plus_days(1), Date::new(-2, 1, 1));
    assert_eq!(world.today().plus_years(1).unwrap().days_since(world.today()), 80);
    let feast = world.field::<Date>("feast").unwrap();
    assert_eq!(kind(world.set(feast, None, Date::new(5, 3, 1).unwrap())), ErrorKind::WrongType);
    world.set(feast, None, world.date(5, 1, 35).unwrap()).unwrap();
    assert_eq!(world.value("feast + 6 days").unwrap(), Value::Date(Date::new(5, 2, 1).unwrap()));
}
