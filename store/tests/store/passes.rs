//! Leases, shadows and their marks.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fief_store::*;

use crate::sketch::{Sketch, first};

fn three_columns(rows: u32) -> (Store, TableId, [ColumnId; 3]) {
    let mut sketch = Sketch::default();
    let table = sketch.fixed(rows);
    let columns = [(); 3].map(|()| sketch.int(table));
    (sketch.load(&columns.map(|column| (column, &Word::from as &dyn Fn(u32) -> Word))), table, columns)
}

#[test]
fn threads_write_their_blocks_while_reading_a_shadow() {
    let (mut store, table, [heat, ..]) = three_columns(1000);
    let pass = store.pass(table, &[Claim { column: heat, shadow: true }], 128);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for mut lease in (0..8).filter_map(|block| pass.lease(block)) {
                    for (index, row) in lease.rows().enumerate() {
                        let own = lease.cells(heat).unwrap().get(Row(index as u32));
                        let opposite = pass.store().get(heat, first(999 - row));
                        lease.cells_mut(heat).unwrap().set(index, own + opposite);
                        lease.mark_row(heat, Row(row));
                    }
                }
            });
        }
    });
    drop(pass);
    assert_eq!(store.cells(heat), Cells::Word(&[999; 1000]));
    assert_eq!(store.changed_rows(table).count(), 1000);
}

#[test]
fn a_claimed_column_is_reached_only_through_a_lease_given_once() {
    let (mut store, table, [hidden, shadowed, unclaimed]) = three_columns(100);
    let claims = [(hidden, false), (shadowed, false), (shadowed, true)];
    let pass = store.pass(table, &claims.map(|(column, shadow)| Claim { column, shadow }), 64);
    let mut lease = pass.lease(1).unwrap();
    assert!([1, 2, usize::MAX].iter().all(|&block| pass.lease(block).is_none()));
    assert_eq!((lease.rows(), lease.cells(hidden).unwrap().len()), (64..100, 36));
    assert!(lease.cells(unclaimed).is_none() && lease.cells_mut(unclaimed).is_none());
    for column in [hidden, shadowed] {
        lease.cells_mut(column).unwrap().set(0, 7);
    }
    let read = |store: &Store, column| store.get(column, first(64));
    assert!(catch_unwind(AssertUnwindSafe(|| read(pass.store(), hidden))).is_err());
    assert_eq!([shadowed, unclaimed].map(|column| read(pass.store(), column)), [64, 64]);
    drop(pass);
    assert_eq!([hidden, shadowed, unclaimed].map(|column| read(&store, column)), [7, 7, 64]);
}

#[test]
fn a_lease_marks_only_its_own_rows() {
    let (mut store, table, [column, ..]) = three_columns(3 * CHUNK_ROWS);
    let pass = store.pass(table, &[Claim { column, shadow: false }], CHUNK_ROWS);
    let mut lease = pass.lease(1).unwrap();
    lease.mark(&[column], Row(CHUNK_ROWS - 64), &[u64::MAX, 0b100]);
    lease.mark(&[column], Row(2 * CHUNK_ROWS - 64), &[1 << 63, u64::MAX]);
    pass.lease(2).unwrap().mark(&[column], Row(2 * CHUNK_ROWS), &[0; 8]);
    drop(pass);
    assert_eq!(Vec::from_iter(store.changed_rows(table)), [CHUNK_ROWS + 2, 2 * CHUNK_ROWS - 1].map(first));
    assert_eq!(Vec::from_iter(store.changed_chunks(column)), [1]);
}

#[test]
fn an_index_reads_as_it_was_during_a_pass_and_catches_up_before_the_next_patch() {
    let mut sketch = Sketch::default();
    let (town, army) = (sketch.fixed(3), sketch.fixed(4));
    let camp = sketch.link(army, town, OnRemoval::Keep);
    let mut store = sketch.load(&[(camp, &|_| first(0).0)]);
    let counts = |store: &Store| [0, 1, 2].map(|town| store.linked_count(camp, first(town)));
    let pass = store.pass(army, &[Claim { column: camp, shadow: false }], 64);
    let mut lease = pass.lease(0).unwrap();
    (0..2).for_each(|row| lease.cells_mut(camp).unwrap().set(row, first(1).0));
    assert_eq!(counts(pass.store()), [4, 0, 0]);
    drop(pass);
    store.set(camp, first(0), first(2).0);
    assert_eq!((counts(&store), store.verify()), ([2, 1, 1], Ok(())));
}
