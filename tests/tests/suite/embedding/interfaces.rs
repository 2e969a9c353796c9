//! What an interface reads as data: previews, decisions, collections and queries; and ids and blobs.

use fief::{Content, Error, ErrorKind, Pack, Preview, PreviewKind, Save, Settings, Value, World};
use fief_tests::workloads::world_of;

use super::{REALMS, kind, realms};

const MORE: &str = r#"
    relation Pact from Realm as wards to Realm as guardians { years: int }
    var Realm.grudges: map<Realm, int>
    var Realm.friends: list<Realm>
    fn Realm.worth(rate: num) = gold * rate + sum(a in armies: a.size)
    event gift(other: Realm in Realm) for Realm on demand {
        shown when other != self
        when gold >= 5 else "Too poor"
        let half = gold / 2
        when mood > 60 else "Too grim"
        cooldown 10 days
        title "{half} for {other}"
        asks self
        option give "Give" {
            when gold > 1
            when era > 1 else "Too early"
            gold -= 1
        }
        option tease "Tease" {
            weight 3
            gold -= 2; gold -= 1
            other.grudges[self] = 4 for 1 year
            spawn Army { owner: self, size: roll(1, 6) }
            one_of { 1 => { fire feast on other after 3 days }, 3 => { remove other } }
        }
    }"#;

fn flat(preview: &Preview) -> Vec<&PreviewKind> {
    std::iter::once(&preview.kind).chain(preview.parts.iter().flat_map(flat)).collect()
}

#[test]
fn a_decision_its_choice_and_its_preview_are_data() -> Result<(), Error> {
    let mut world = world_of(&[REALMS, MORE]);
    let (all, gift) = (realms(&world), world.event("gift")?);
    let args = [("other", all[1].into())];
    world.eval(r#"Realm[1].name = "Bree""#)?;
    assert!(world.decision(gift, all[1], &args)?.is_none());
    let checklist = |list: &[fief::Explanation]| list.iter().map(|it| it.reason.clone()).collect::<Vec<_>>();
    let closed = world.decision(gift, all[0], &args)?.unwrap();
    assert_eq!(
        (&*closed.title, checklist(&closed.conditions)),
        ("5 for Bree", vec![None, None, Some("Too grim".into())])
    );
    world.eval("Realm[0].mood = 70; control Realm[0]")?;
    world.fire(gift, all[0], &args)?;
    let cooling = world.decision(gift, all[0], &args)?.unwrap();
    assert_eq!((cooling.cooldown, cooling.conditions.len()), (world.today().plus_days(10), 3));

    let choice = world.choices().remove(0);
    assert_eq!(checklist(&choice.options[0].conditions), [None, Some("Too early".into())]);
    let preview = world.preview_choice_tree(&choice)?;
    assert_eq!(preview.to_string(), world.preview_choice(&choice)?.join("\n"));
    let said = flat(&preview).into_iter().map(|kind| match kind {
        PreviewKind::Option { name, odds, closed, .. } => format!("{name} {odds:?} {closed:?}"),
        PreviewKind::Changes(changes) => {
            let [it] = &changes[..] else { panic!("{changes:?}") };
            format!("{} {} {:?} {:?}", world.name(it.entity.unwrap()), it.field, it.amount, it.until)
        }
        PreviewKind::Spawn { table, cells, .. } => {
            format!("{table} {:?}", cells.iter().map(|it| it.1.is_some()).collect::<Vec<_>>())
        }
        PreviewKind::Fire { event, on, date, .. } => format!("{event} {} {date:?}", *on == Some(all[1])),
        PreviewKind::Removal(entity) => format!("removes {}", *entity == Some(all[1])),
        other => format!("{other:?}"),
    });
    assert_eq!(
        said.collect::<Vec<_>>(),
        [
            "Event",
            "give None Some(\"Too early\")",
            "tease Some(1.0) None",
            "Realm[0] Realm.gold Some(-3.0) None",
            "Army [true, false]",
            "Realm[1] Realm.grudges Some(4.0) Some(Date(1001-01-01))",
            "Outcome(Some(0.25))",
            "feast true Some(Date(1000-01-04))",
            "Outcome(Some(0.75))",
            "removes true",
        ]
    );
    Ok(())
}

#[test]
fn collections_are_read_and_written() -> Result<(), Error> {
    let mut world = world_of(&[REALMS, MORE]);
    let (all, pacts) = (realms(&world), world.table("Pact")?);
    let [armies, wards, guardians, grudges, friends] = ["armies", "wards", "guardians", "grudges", "friends"]
        .map(|name| world.collection(&format!("Realm.{name}")).unwrap());
    let pact = world.spawn(pacts, &[("from", all[0].into()), ("to", all[2].into())])?;
    world.batch(|batch| {
        [2, 1, 0].into_iter().try_for_each(|at| batch.set_entry(friends, all[0], all[at], true))?;
        batch.set_entry(friends, all[0], all[1], false).and(batch.set_entry(grudges, all[0], all[1], 7))
    })?;
    let seats = |world: &World, collection, of| {
        world.members(collection, of).unwrap().map(|it| it.seat()).collect::<Vec<_>>()
    };
    let found =
        [(armies, 1), (wards, 0), (guardians, 2), (friends, 0)].map(|(it, of)| seats(&world, it, all[of]));
    assert_eq!(found, [vec![1, 3], vec![2], vec![0], vec![2, 0]]);
    assert_eq!(Vec::from_iter(world.entries(grudges, all[0])?), [(all[1].into(), Value::Int(7))]);
    assert_eq!((world.pair(pacts, all[0], all[2])?, world.pair(pacts, all[2], all[0])?), (Some(pact), None));
    assert_eq!(
        Vec::from_iter(world.links(world.field("Army.owner")?)?.flatten()),
        [0, 0, 1, 1].map(|at| all[at])
    );
    assert_eq!(kind(world.set_entry(armies, all[0], all[1], true)), ErrorKind::Refused);
    world.remove(all[2])?;
    assert_eq!(
        (seats(&world, friends, all[0]), kind(world.members(friends, all[2]))),
        (vec![0], ErrorKind::Stale)
    );
    Ok(())
}

#[test]
fn a_query_agrees_with_value() -> Result<(), Error> {
    let mut world = world_of(&[REALMS, MORE]);
    world.eval(
        r#"Realm[1].name = "Bree"; Realm[1].rival = Realm[0]; Realm[1].grudges[Realm[0]] = 2; let t = "Oz""#,
    )?;
    let realm = realms(&world)[1];
    world.bind("r", realm)?;
    for code in [
        "r.worth(1.5)",
        "r.mood > 3 and can(feast on r)",
        r#""{r.name}, {t} {today}""#,
        r#"t == "Oz" and r.name == "Bree" and r.name != "Nowhere""#,
        "best(a in Army where a.owner == r: a.size)",
        "sum(k in r.grudges: r.grudges[k]) + count(x in Realm where any(a in x.armies: a.size > r.seat))",
        "r.rival.faith ?? Faith.new",
        "today + r.mood days",
        "roll(1, 1000)",
    ] {
        let query = world.prepare(&[("r", "Realm"), ("t", "text")], code)?;
        assert_eq!(world.ask(&query, &[realm.into(), "Oz".into()])?, world.value(code)?, "{code}");
    }
    let query = world.prepare(&[("n", "int")], "Realm[n].gold")?;
    assert_eq!(
        [&[9.into()][..], &[], &[true.into()]].map(|args| kind(world.ask(&query, args))),
        [ErrorKind::Script, ErrorKind::WrongType, ErrorKind::WrongType]
    );
    assert_eq!(world.ask(&query, &[0.into()])?, Value::Num(10.0));
    assert_eq!(
        ["era = 2", "Realm", "gould"].map(|code| kind(world.prepare(&[], code))),
        [ErrorKind::Script; 3]
    );
    Ok(())
}

#[test]
fn ids_and_blobs_survive_a_save_under_changed_packs() -> Result<(), Box<dyn std::error::Error>> {
    let content =
        |more: &str| Content::load(&[Pack::from_script("game", &format!("{more}\n{REALMS}"))]).unwrap();
    let mut world = World::new(&content(""), &Settings::default())?;
    world.remove(realms(&world)[2])?;
    let (realm, first) = (world.spawn(world.table("Realm")?, &[("gold", 77.into())])?, realms(&world)[0]);
    world.control(realm, true)?;
    for sum in [1, 2] {
        world.fire(world.event("demand")?, realm, &[("sum", sum.into()), ("by", first.into())])?;
    }
    let (choices, mut bytes) = (world.choices(), vec![]);
    world.answer(&choices[0], "refuse")?;
    let fingerprint = world.fingerprint();
    world.set_blob("camera", &[1, 0, 2][..])?;
    assert_eq!(world.fingerprint(), fingerprint);
    world.write_save(&mut bytes)?;
    let save = Save::from_bytes(bytes)?;
    assert_eq!(World::load_alone(&save, &Settings::default())?.blob("camera"), Some(&[1, 0, 2][..]));
    for more in ["", "table Abbey rows 2 { }"] {
        let mut loaded = World::load(&content(more), &save, &Settings::default())?;
        let same = loaded.entity_by_id(loaded.table("Realm")?, realm.id())?;
        assert_eq!(
            (loaded.get(loaded.field::<f64>("Realm.gold")?, same)?, loaded.blob("camera")),
            (77.0, Some(&[1, 0, 2][..]))
        );
        assert_eq!(
            (loaded.choice_by_id(choices[1].id)?.title, kind(loaded.choice_by_id(choices[0].id))),
            ("A demand for 2".into(), ErrorKind::Stale)
        );
    }
    Ok(())
}
