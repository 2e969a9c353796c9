//! Things that are cheap once, but whose cost can grow as the square when they are done for each entity.

use fief::World;
use fief_tests::workloads::{on_threads, printed, world_of};

use crate::tables::Column::{Cost, Time};
use crate::tables::Figures;
use crate::timing::{medians, time};

/// Few enough that ten times as many take only seconds, even as a square.
const N: usize = 1000;

/// A name, a table of `growth.fief`, and what each of its rows does. Each adds 1 to `done` if all is well.
const SCRIPTED: &[(&str, &str, &str)] = &[
    ("any(list)", "Person", "if any(queue) { done += 1 }"),
    ("any(list), as its members leave", "Person", "if any(queue) { done += 1 }; remove self"),
    ("count(list)", "Person", "if count(queue) == ROWS { done += 1 }"),
    ("taking a list's first", "Person", "if first(_ in queue) == self { queue -= self; done += 1 }"),
    ("removing a list's first", "Person", "if first(_ in queue) == self { remove self; done += 1 }"),
    ("map -= nobody", "Person", "debts -= nobody; done += debts[self]"),
    ("a collection after a move", "Person", "town = Town[0]; if any(town.people) { done += 1 }"),
    ("a group after a move", "Pop", "town = Town[0]; if any(town.pops) { done += 1 }"),
];

pub fn report(rounds: u16) {
    eprintln!("timing growth");
    let mut figures = Figures::new(
        "Done once for each entity, on one thread, in milliseconds. A ratio of 10 is linear, and 100 the square.",
        [Time("1,000"), Time("10,000"), Cost("ratio")],
    );
    let mut add = |name, cost: &(dyn Fn(usize) -> f64 + Sync)| {
        let [large, small, ratio] = on_threads(1, || medians(rounds, || (cost(10 * N), cost(N))));
        figures.add(name, [small, large, ratio]);
    };
    for &(name, table, body) in SCRIPTED {
        add(name, &|rows| scripted(rows, table, body));
    }
    add("a host's spawns into groups", &host_spawns);
    print!("{figures}");
}

fn world(rows: usize, script: &str) -> World {
    world_of(&[
        include_str!("../../../bench/growth.fief"),
        &format!("override const ROWS = {rows}\n{script}"),
    ])
}

fn scripted(rows: usize, table: &str, body: &str) -> f64 {
    let mut world = world(rows, &format!("event work for {table} every day {{ do {{ {body} }} }}"));
    let milliseconds = time(1, || world.step());
    assert_eq!(printed(&mut world, "done"), rows.to_string(), "{body}");
    assert_eq!(world.faults().next(), None);
    milliseconds
}

/// The towns take turns, so that a new row seldom belongs at the table's end.
fn host_spawns(rows: usize) -> f64 {
    let mut world = world(rows, "");
    let pops = world.table("Pop").unwrap();
    let towns: Vec<_> = world.rows(world.table("Town").unwrap()).unwrap().flatten().collect();
    let milliseconds = time(1, || {
        for &town in towns.iter().cycle().take(rows) {
            world.spawn(pops, &[("town", town.into())]).unwrap();
        }
    });
    assert_eq!(printed(&mut world, "count(t in Town where count(t.pops) == 20)"), towns.len().to_string());
    milliseconds
}
