//! What an interface and a map generator pay, on Earth.

use std::hint::black_box;

use fief::{Content, Error, Pack, Settings, World};
use fief_tests::workloads::{on_threads, world_of};

use crate::tables::Column::{Ratio, Time};
use crate::tables::Figures;
use crate::timing::{median, medians, time, timed};

const PETITION: &str = r#"event plea for Country {
    when exists(capital)
    let town = capital
    title "A plea from {town}"
    asks self
    option grant "Grant it" { when gold >= 1; gold -= 1; town.unrest -= 0.1; gain(ModifierKind.rejoicing) }
    option delay "Put it off" { one_of { 1 => { town.unrest += 0.05 }, 2 => { fire plea on self after 1 month } } }
    option refuse "Refuse" { town.unrest += 0.2; log "{name} turns {town} away." }
}"#;

const GROUPED: &str = "table Land rows 1000 { }\ntable Pop dynamic grouped by land { land: Land, size: int }";
const SPAWNS: usize = 100_000;

pub fn report(rounds: u16) -> crate::Outcome {
    eprintln!("timing the host's calls");
    let earth = Pack::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/earth"))?;
    let mut world =
        World::new(&Content::load(&[earth, Pack::from_script("game", PETITION)])?, &Settings::default())?;
    let mut figures = Figures::new(
        "A host's calls, on one thread, in microseconds.",
        [Time("this"), Time("beside"), Ratio("ratio")],
    );
    let mut add =
        |name, [this, beside, ratio]: [f64; 3]| figures.add(name, [1e3 * this, 1e3 * beside, ratio]);
    on_threads(1, || {
        (0..40).for_each(|_| world.step());
        let (france, plea) = (world.entity(world.table("Country")?, "france")?, world.event("plea")?);
        let query = world.prepare(&[("c", "Country")], "c.gold")?;
        add(
            "a prepared query of one cell, beside `value`",
            medians(rounds, || {
                let asked = time(9, || {
                    (0..1000).for_each(|_| drop(black_box(world.ask(&query, &[france.into()]).unwrap())))
                });
                (asked / 1000.0, time(99, || drop(world.value("Country.france.gold").unwrap())))
            }),
        );
        assert_eq!(world.preview_tree(plea, france, &[])?.parts.len(), 4);
        add(
            "a preview of three options, beside `why`",
            medians(rounds, || {
                let previewed = time(99, || drop(world.preview_tree(plea, france, &[]).unwrap()));
                (previewed, time(99, || drop(world.why(plea, france, &[]).unwrap())))
            }),
        );
        let mut copy = world.clone();
        add(
            "refreshing a copy, beside the day that changed it",
            medians(rounds, || {
                let mut day = || {
                    let played = timed(|| world.step()).1;
                    world.take_output();
                    (timed(|| copy.clone_from(&world)).1, played)
                };
                let days: Vec<_> = (0..31).map(|_| day()).collect();
                (median(days.iter().map(|day| day.0)), median(days.iter().map(|day| day.1)))
            }),
        );
        assert_eq!(copy.fingerprint(), world.fingerprint());
        add(
            "100,000 spawns into groups in a batch, beside a script's loop",
            medians(rounds, || spawns().unwrap()),
        );
        Ok::<(), Error>(())
    })?;
    print!("{figures}");
    Ok(())
}

fn spawns() -> Result<(f64, f64), Error> {
    let script = format!(
        "event fill on demand {{ do {{ for n in 1..{SPAWNS} {{ spawn Pop {{ land: Land[n * 7 mod 1000], size: n }} }} }} }}"
    );
    let [mut hosts, mut scripts] = [(); 2].map(|()| world_of(&[GROUPED, &script]));
    let (pops, lands) = (hosts.table("Pop")?, Vec::from_iter(hosts.rows(hosts.table("Land")?)?));
    let cells = |n: usize| [("land", lands[n * 7 % 1000].into()), ("size", (n as i64).into())];
    let batched =
        timed(|| hosts.batch(|batch| (1..=SPAWNS).try_for_each(|n| batch.spawn(pops, &cells(n)).map(drop))));
    let looped = timed(|| scripts.fire(scripts.event("fill")?, None, &[]));
    let total = "sum(p in Pop: p.size * p.land.seat)";
    assert_eq!(hosts.value(total)?, scripts.value(total)?);
    batched.0.and(looped.0).map(|()| (batched.1, looped.1))
}
