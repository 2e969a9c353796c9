//! What it costs for entities to come, go and move, and to hold a variable.

use std::hint::black_box;

use fief::World;
use fief_tests::workloads::{DAYS, on_threads, printed, world_of};

use crate::tables::table;
use crate::timing::{time, turns};

pub fn report(rounds: u16) {
    on_threads(1, || {
        removals(rounds);
        moves(rounds);
        variables();
    });
}

/// The median times of two things that take turns, and the median of their ratios.
fn alternate(rounds: u16, mut first: impl FnMut(), mut second: impl FnMut()) -> [String; 3] {
    turns(rounds, || (time(DAYS, &mut first), time(DAYS, &mut second)))
}

fn churning(rows: u32, removed: u32) -> World {
    world_of(&[&format!(
        "table Realm dynamic rows 250 {{ gold: num }}
         table Army dynamic rows {rows} {{ owner: Realm cascade as armies = Realm[seat mod 250], size: int, morale: num }}
         event muster every day {{ do {{ for _ in count(Army) + 1..{rows} {{ spawn Army }} }} }}
         event disband every day {{ do {{ for n in 1..{removed} {{ remove Army[((today - start_date) * {removed} + n) * 7919 mod {rows}] }} }} }}"
    )])
}

fn removals(rounds: u16) {
    let mut table = table(["k", "of 2,000,000", "of 200,000", "ratio"]);
    for removed in [100, 1000, 10_000] {
        let (mut large, mut small) = (churning(2_000_000, removed), churning(200_000, removed));
        let times = alternate(rounds, || large.step(), || small.step());
        assert_eq!(printed(&mut large, "count(Army)"), (2_000_000 - removed).to_string());
        table.add_row([removed.to_string()].into_iter().chain(times));
    }
    println!(
        "\nRemoving k scattered rows of an ungrouped table, and spawning as many. Milliseconds a day.\n{table}"
    );
}

fn moves(rounds: u16) {
    /// The four columns of a pop, and the seat that a row of a reordered table has to carry.
    const ROW_BYTES: usize = 28 + 4;
    let mut table = table(["rows between", "Fief", "one plain shift", "ratio"]);
    for towns in [300, 3000, 29_999] {
        let event = format!(
            "event wander every day {{ do {{ for n in 0..19 {{
               Pop[n].location = Location[if (today - start_date) mod 2 == 0 then 0 else {towns}] }} }} }}"
        );
        let mut world = world_of(&[include_str!("../../../bench/world.fief"), &event]);
        let rows = towns * 2_000_000 / 30_000;
        let (mut bytes, mut row_of_seat) = (vec![1_u8; rows * ROW_BYTES], vec![1_u32; rows]);
        let shift = || {
            black_box(&mut bytes).copy_within(20 * ROW_BYTES.., 0);
            black_box(&mut row_of_seat).iter_mut().for_each(|row| *row = row.wrapping_sub(20));
        };
        table.add_row([rows.to_string()].into_iter().chain(alternate(rounds, || world.step(), shift)));
    }
    println!("\nMoving 20 of 2,000,000 grouped rows. Milliseconds a day.\n{table}");
}

fn variables() {
    let mut world = world_of(&["table Pop rows 2_000_000 { people: int }
         var Pop.marked: flag
         rule mark for Pop on start { when seat mod 20_000 == 0; marked = true }"]);
    let holders = printed(&mut world, "count(p in Pop where p.marked)");
    println!(
        "\nA flag on {holders} of 2,000,000 rows takes {} bytes.",
        fief::internals::store(&world).variable_bytes()
    );
}
