//! What timers, factors and events for one row cost, each beside the same world without the bulk.

use fief::{Content, Pack, Settings, World};
use fief_tests::workloads::{on_threads, printed, world_of};

use crate::tables::Column::{Ratio, Time};
use crate::tables::Figures;
use crate::timing::{medians, time};

/// Their conditions hold for about half of the characters each.
const FACTORS: &str =
    "chance 0.1%\nfactor 2 when piety < 30\nfactor 0.5 when age > 50\nfactor 1.5 when gold > 500";

pub fn report(rounds: u16) {
    eprintln!("timing events");
    let mut figures = Figures::new(
        "Timers, factors and events for one row, on one thread, in microseconds a day.",
        [Time("this"), Time("beside"), Ratio("ratio")],
    );
    let mut add = |name, mut worlds: [World; 2]| {
        let [this, beside, ratio] = on_threads(1, || {
            worlds.iter_mut().for_each(|world| (0..20).for_each(|_| world.step()));
            medians(rounds, || worlds.each_mut().map(|world| time(9, || world.step())).into())
        });
        assert!(
            worlds
                .iter_mut()
                .all(|world| printed(world, "done() > 0") == "true" && world.faults().len() == 0),
            "{name}"
        );
        figures.add(name, [1e3 * this, 1e3 * beside, ratio]);
    };
    add(
        "1,000,000 timed entries, of which none runs out, beside 1,000",
        [timed(1_000_000, 0), timed(1000, 0)],
    );
    add("the same, with 100 running out each day", [timed(1_000_000, 100), timed(1000, 100)]);
    add("10,000 running out each day, beside 100", [timed(1000, 10_000), timed(1000, 100)]);
    add("`triggers` with three factors, beside none", [triggers(FACTORS), triggers("chance 0.1%")]);
    add("an event for one row of 1,000,000, beside 10", [one_row(1_000_000), one_row(10)]);
    print!("{figures}");
}

/// `daily` entries run out on each of the first 300 days, which is enough for 30 rounds.
fn timed(lasting: usize, daily: usize) -> World {
    world_of(&[&format!(
        "table Owner rows {} {{ }}
        var Owner.opinion: map<int, int>
        fn done = count(o in Owner where any(o.opinion))
        rule fill for Owner on start {{
            opinion[1] = 5 for (if seat < {lasting} then 9000 else 1 + seat mod 300) days
        }}",
        lasting + 300 * daily
    )])
}

fn triggers(odds: &str) -> World {
    let script = include_str!("../../../bench/triggers.fief").replace("chance 0.1%", odds);
    world_of(&[&script, "fn done = sum(c in Character: c.struck)"])
}

fn one_row(rows: usize) -> World {
    let script = format!(
        "table Realm keyed rows {rows} {{ gold: int }}
        fn done = Realm.france.gold
        event bastille for Realm.france every day {{ when gold >= 0; do {{ gold += 1 }} }}"
    );
    let files = [("main.fief", script.as_str()), ("data/Realm.csv", "key\nfrance\n")];
    let pack = Pack::from_files("one", files.map(|(name, text)| (name.into(), text.into())));
    World::new(&Content::load(&[pack]).unwrap(), &Settings::default()).unwrap()
}
