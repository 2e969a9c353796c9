//! Large worlds. Work that grew with the square of the rows would not end, and memory is counted.

use allocation_counter::measure;
use fief_store::*;

use crate::sketch::{Sketch, first, settle};

const MILLION: u32 = 1_000_000;

#[test]
fn a_flag_on_a_hundred_of_two_million_rows_takes_kilobytes() {
    let mut sketch = Sketch::default();
    let pop = sketch.dynamic(2 * MILLION);
    let flag = sketch.variable(Some(pop), Shape::Single(ValueType::Flag));
    let mut store = sketch.load(&[]);
    let heap =
        measure(|| (0..100).for_each(|step| store.set_variable(flag, first(step * 20_000), 1, Timer::End)));
    assert_eq!(store.holder_count(flag), 100);
    assert!(heap.bytes_current < 4096, "{heap:?}");
    assert_eq!(store.variable_bytes() as i64, heap.bytes_current);
}

#[test]
fn grouping_rows_that_are_in_order_takes_no_memory_for_each_row() {
    let mut sketch = Sketch::default();
    let (town, pop) = (sketch.fixed(20_000), sketch.fixed(2 * MILLION));
    let home = sketch.group(pop, town, OnRemoval::Keep);
    let mut store = sketch.loading().unwrap();
    let mut homes = store.cells_mut(home);
    (0..homes.len()).for_each(|seat| homes.set(seat, first(seat as u32 / 100).0));
    let heap = measure(|| store.finish_loading());
    assert!(heap.bytes_max < 200_000, "{heap:?}");
    assert!(store.seats(pop).is_plain());
}

#[test]
fn a_cascade_ends_through_a_chain_or_a_fan_of_a_million_rows() {
    let chain: fn(u32) -> Word = |seat| seat.into();
    for lieges in [chain, |_| first(0).0] {
        let mut sketch = Sketch::default();
        let table = sketch.dynamic(MILLION);
        let liege = sketch.link(table, table, OnRemoval::Cascade);
        let mut store = sketch.load(&[(liege, &lieges)]);
        assert_eq!(settle(&mut store, table, first(0)).len(), MILLION as usize);
        assert_eq!((store.seats(table).count(), store.verify()), (0, Ok(())));
        assert_eq!(store.spawn(table, &[]), Ok(Entity::new(Seat(0), 1)));
    }
}

#[test]
fn a_million_rows_move_to_one_target_and_join_one_list() {
    let mut sketch = Sketch::default();
    let (country, person) = (sketch.dynamic(2), sketch.dynamic(MILLION));
    let realm = sketch.link(person, country, OnRemoval::Clear);
    let subjects = sketch.variable(Some(country), Shape::List(person));
    let mut store = sketch.load(&[(realm, &|_| first(0).0)]);
    for seat in (0..MILLION).rev() {
        store.set(realm, first(seat), first(1).0);
        store.insert(subjects, first(1), first(seat), None);
        assert_eq!(store.linked_count(realm, first(0)), seat);
    }
    assert!((0..MILLION).all(|seat| store.contains(subjects, first(1), first(seat).0)));
    settle(&mut store, country, first(1));
    assert_eq!((store.get(realm, first(5)), store.holder_count(subjects), store.verify()), (0, 0, Ok(())));
}

#[test]
fn warm_days_allocate_nothing() {
    let mut sketch = Sketch::default();
    let (town, army, siege) = (sketch.fixed(50), sketch.dynamic(2000), sketch.dynamic(0));
    let camp = sketch.group(army, town, OnRemoval::Keep);
    let (escort, size) = (sketch.link(army, army, OnRemoval::Clear), sketch.int(army));
    let ends = sketch.relate(siege, [army, town], false);
    let weary = sketch.variable(Some(army), Shape::Single(ValueType::Flag));
    let foes = sketch.variable(Some(army), Shape::List(army));
    let mut store = sketch.load(&[(camp, &|seat| first(seat % 50).0)]);
    let mut leaving = Vec::new();
    let mut day = |today: u32| {
        store.expire(today.into(), |_, _| {});
        store.tidy();
        drop(store.pass(army, &[Claim { column: size, shadow: true }], 512));
        for turn in today * 20..(today + 1) * 20 {
            let [old, other] = [7, 13].map(|stride| store.seats(army).occupant(Seat(turn * stride % 2000)));
            let town = first(turn % 50).0;
            let new = store.spawn(army, &[(camp, town), (escort, other.0)]).unwrap();
            store.spawn(siege, &[(ends.from, new.0), (ends.to, town)]).unwrap();
            store.set(camp, other, town);
            store.set_variable(weary, other, 1, Timer::Until(Word::from(today) + 30));
            store.insert(foes, new, other, None);
            leaving.clear();
            leaving.push((army, old));
            store.cascading(army, old, &mut leaving);
            store.remove(&leaving, today.into());
        }
        assert_eq!(store.verify(), Ok(()));
        store.clear_changed_rows();
    };
    (0..800).for_each(&mut day);
    assert_eq!(measure(|| (800..1000).for_each(day)).count_total, 0);
}
