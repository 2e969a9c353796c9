//! The side store and the agenda.

use std::collections::BTreeMap;

use fief_store::*;
use proptest::prelude::*;

use crate::random_play::seeded;
use crate::sketch::{Sketch, first};

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_side_store_does_not_depend_on_the_order_of_writing(
        writes in prop::collection::vec((0..1500u32, prop_oneof![Just(0), 1..9u64]), 0..6000),
        emptied in 0..1500u32,
    ) {
        let mut sketch = Sketch::default();
        let table = sketch.dynamic(1500);
        let single = sketch.variable(Some(table), Shape::Single(ValueType::Int));
        let map = sketch.variable(None, Shape::Map { key: ValueType::Text, value: ValueType::Int });
        let play = |writes: &[(u32, Word)]| {
            let mut store = sketch.load(&[]);
            for &(seat, value) in writes {
                let key = store.intern(&seat.to_string());
                store.set_variable(single, first(seat), value, Timer::Until(value));
                store.set_entry(map, Entity::WORLD, key, value, fief_store::Timer::End);
            }
            store
        };
        let writes = Vec::from_iter(writes.into_iter().chain((emptied / 3..emptied).map(|seat| (seat, 0))));
        let mut outcome = BTreeMap::from_iter(writes.iter().copied());
        outcome.retain(|_, value| *value != 0);
        let (winding, direct) = (play(&writes), play(&Vec::from_iter(outcome.clone())));

        let fingerprint = |store: &Store| store.clone().fingerprint(&Moment::default());
        prop_assert_eq!(fingerprint(&winding), fingerprint(&direct));
        prop_assert_eq!(winding.holder_count(single), outcome.len());
        for seats in [0..1500, 512..1024, emptied..emptied + 1] {
            let held = winding.holders(single, seats.clone()).map(|(seat, value)| (seat.0, value));
            prop_assert!(held.eq(outcome.range(seats).map(|(&seat, &value)| (seat, value))));
        }
    }
}

#[test]
fn map_keys_come_in_the_order_of_their_type() {
    let mut sketch = Sketch::default();
    let [by_int, by_text] = [ValueType::Int, ValueType::Text]
        .map(|key| sketch.variable(None, Shape::Map { key, value: ValueType::Flag }));
    let mut store = sketch.load(&[]);
    let texts = ["é", "a", "Z", ""].map(|text| store.intern(text));
    let ints = [3, 0, -1, i64::MIN].map(|int| int as Word);
    for (map, descending) in [(by_int, ints), (by_text, texts)] {
        descending
            .iter()
            .for_each(|&key| store.set_entry(map, Entity::WORLD, key, 1, fief_store::Timer::End));
        let mut keys = Vec::new();
        store.members(map, Entity::WORLD, &mut keys);
        keys.reverse();
        assert_eq!(keys, descending);
    }
}

#[test]
fn a_value_is_clamped_and_either_zero_unsets_it() {
    let mut sketch = Sketch::default();
    let [num, int] = [ValueType::Num, ValueType::Int].map(|ty| sketch.variable(None, Shape::Single(ty)));
    sketch.schema[num].bounds = Bounds::Num(0.0, 1.0);
    let mut store = sketch.load(&[]);
    for zero in [-0.0, -5.0f64] {
        store.set_variable(num, Entity::WORLD, 2f64.to_bits(), Timer::Until(9));
        assert_eq!(
            (store.variable(num, Entity::WORLD), store.timer(num, Entity::WORLD)),
            (1f64.to_bits(), Some(9))
        );
        store.set_variable(num, Entity::WORLD, zero.to_bits(), Timer::Keep);
        assert_eq!((store.holder_count(num), store.timer(num, Entity::WORLD)), (0, None));
    }
    store.set_variable(int, Entity::WORLD, (-0f64).to_bits(), Timer::Keep);
    assert_eq!(store.variable(int, Entity::WORLD) as i64, i64::MIN);
}

#[test]
fn an_agenda_gives_what_is_due_in_the_order_added() {
    let mut store = Sketch::default().load(&[]);
    let topic = TopicId(0);
    let entry = |seat, due| Entry { topic, owner: first(seat), due, values: vec![due] };
    let agenda = store.agenda_mut(Lane::Waiting);
    let [late, future, early] = [entry(0, 5), entry(1, 6), entry(0, 2)].map(|entry| agenda.add(entry));
    let mut due = Vec::new();
    agenda.due(5, &mut due);
    assert_eq!(due, [late, early]);

    assert_eq!([agenda.take(late), agenda.take(late)], [Some(entry(0, 5)), None]);
    assert!(agenda.holds(topic, first(0)) && !agenda.holds(TopicId(1), first(0)));
    assert_eq!(Vec::from_iter(agenda.iter().map(|(ticket, _)| ticket)), [future, early]);
    agenda.take(early);
    assert!(!agenda.holds(topic, first(0)));
    assert_eq!((agenda.len(), agenda.get(future)), (1, Some(&entry(1, 6))));
    assert!(store.agenda(Lane::Scheduled).is_empty());
}
