//! Keys, groups, fixed relations, cycles and the check of indexes.

use fief_store::*;

use crate::sketch::{Sketch, first, gather, settle};

#[test]
fn a_key_stays_with_its_entity_and_passes_to_the_archive() {
    let mut sketch = Sketch::default();
    let country = sketch.dynamic(2);
    sketch.seating[0].keys = vec!["egypt".into(), "".into()];
    let archive = sketch.archive(country);
    let mut store = sketch.load(&[]);
    let egypt = store.keyed(country, "egypt").unwrap();
    let hash = Some(twox_hash::XxHash3_64::oneshot(b"egypt"));
    assert_eq!((store.text(store.key(country, egypt)), store.key_hash(country, egypt)), ("egypt", hash));
    assert_eq!((store.keyed(country, ""), store.key_hash(country, first(1))), (None, None));
    assert_eq!(store.key(archive, egypt), 0);

    settle(&mut store, country, egypt);
    let heir = store.spawn(country, &[]).unwrap();
    assert_eq!(heir.seat(), egypt.seat());
    assert_eq!([store.key(country, egypt), store.key(country, heir)], [0, 0]);
    assert_eq!(store.keyed(country, "egypt"), Some(egypt));
    assert_eq!((store.text(store.key(archive, egypt)), store.key_hash(archive, egypt)), ("egypt", hash));
    assert_eq!((store.text(Word::MAX), store.find_text("nubia")), ("", None));
}

#[test]
fn only_disturbed_groups_are_listed() {
    let mut sketch = Sketch::default();
    let (town, pop) = (sketch.fixed(3), sketch.fixed(6));
    let home = sketch.group(pop, town, OnRemoval::Keep);
    let mut store = sketch.load(&[(home, &|seat| first(seat / 2).0)]);
    assert!(store.seats(pop).is_plain());

    store.set(home, first(0), first(2).0);
    let mut rows = Vec::new();
    assert_eq!(store.linked(home, first(1), &mut rows), Members::Run(2..4));
    assert_eq!(store.linked(home, first(2), &mut rows), Members::Listed);
    assert_eq!(rows, [0, 4, 5].map(Row));

    store.tidy();
    assert_eq!(store.group_starts(pop), [0, 0, 1, 3, 6]);
    assert_eq!(store.table_rows(pop, &mut rows), Members::Run(0..6));
    assert!(!store.seats(pop).is_plain());

    store.set(home, first(0), first(0).0);
    store.tidy();
    assert!(store.seats(pop).is_plain());
}

#[test]
fn a_fixed_relation_is_searched_from_both_ends() {
    let roads = [(0, 1), (0, 3), (1, 1), (1, 3)];
    for symmetric in [false, true] {
        let mut sketch = Sketch::default();
        let (town, road) = (sketch.fixed(5), sketch.fixed(4));
        let Relation { from, to, .. } = sketch.relate(road, [town; 2], symmetric);
        let mut store = sketch.load(&[
            (from, &|seat| first(roads[seat as usize].0).0),
            (to, &|seat| first(roads[seat as usize].1).0),
        ]);
        let related = |end, seat| {
            let mut others = Vec::new();
            store.related(road, end, first(seat), &mut others);
            Vec::from_iter(others.into_iter().map(|other| Entity(other).seat().0))
        };
        assert_eq!(related(End::From, 1), if symmetric { vec![0, 1, 3] } else { vec![1, 3] });
        assert_eq!(related(End::To, 1), if symmetric { vec![0, 1, 3] } else { vec![0, 1] });
        assert!([2, 4, 5].iter().all(|&seat| related(End::To, seat).is_empty()));
        assert_eq!(store.pair(road, first(1), first(3)), first(3));
        assert_eq!(store.pair(road, first(3), first(0)), if symmetric { first(1) } else { Entity::EMPTY });
        assert_eq!(store.spawn(road, &[]), Err(StoreError::NotDynamic { table: "Table1".into() }));
        assert!(!store.start_leaving(road, first(0)));
    }
}

#[test]
fn a_cascade_round_a_cycle_takes_each_row_once() {
    let mut sketch = Sketch::default();
    let table = sketch.dynamic(3);
    let next = sketch.link(table, table, OnRemoval::Cascade);
    let mut store = sketch.load(&[(next, &|seat| first((seat + 1) % 3).0)]);
    assert_eq!(settle(&mut store, table, first(0)), [0, 2, 1].map(|seat| (table, first(seat))));
    assert_eq!((store.seats(table).count(), store.verify()), (0, Ok(())));
}

#[test]
fn verifying_finds_raw_writes_that_were_not_relinked() {
    let mut sketch = Sketch::default();
    let (town, army) = (sketch.fixed(2), sketch.fixed(2));
    let camp = sketch.link(army, town, OnRemoval::Keep);
    let mut store = sketch.load(&[]);
    for (town, fault) in [(0, "lacks a row"), (1, "does not belong")] {
        assert_eq!(store.verify(), Ok(()));
        store.cells_mut(camp).set(1, first(town).0);
        assert!(store.verify().unwrap_err().contains(fault));
        store.relink(camp);
        assert_eq!(gather(&store, army, |out| store.linked(camp, first(town), out)), [first(1)]);
    }
}
