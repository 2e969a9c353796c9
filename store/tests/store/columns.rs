//! Widths, clamping, growth and changed marks.

use fief_store::*;

use crate::sketch::{Sketch, first};

/// The bytes of one cell, and where the first one is.
fn layout(cells: Cells) -> (usize, usize) {
    fn of<T>(cells: &[T]) -> (usize, usize) {
        (size_of::<T>(), cells.as_ptr().addr())
    }
    match cells {
        Cells::U8(cells) => of(cells),
        Cells::I8(cells) => of(cells),
        Cells::U16(cells) => of(cells),
        Cells::I16(cells) => of(cells),
        Cells::U32(cells) => of(cells),
        Cells::I32(cells) => of(cells),
        Cells::Word(cells) => of(cells),
    }
}

#[test]
fn a_ranged_int_takes_as_few_bytes_as_fit_and_clamps_to_both_ends() {
    let ranges = [
        (0, 255, 1),
        (-128, 127, 1),
        (-1, 128, 2),
        (200, 300, 2),
        (0, 65_535, 2),
        (0, 65_536, 4),
        (-1, i32::MAX.into(), 4),
        (0, u32::MAX.into(), 4),
        (-1, u32::MAX.into(), 8),
        (0, i64::MAX, 8),
    ];
    for (low, high, bytes) in ranges {
        let mut sketch = Sketch::default();
        let table = sketch.fixed(2);
        let column = sketch.column(table, ValueType::Int, Bounds::Int(low, high));
        let mut store = sketch.load(&[]);
        store.set(column, first(0), i64::MIN as Word);
        store.set(column, first(1), i64::MAX as Word);
        assert_eq!(layout(store.cells(column)).0, bytes, "{low}..{high}");
        assert_eq!([0, 1, 2].map(|row| store.cells(column).get(Row(row)) as i64), [low, high, 0]);
    }
}

#[test]
fn a_link_to_a_fixed_table_takes_as_few_bytes_as_its_seats_fit_in() {
    for (seats, bytes) in [(1, 1), (255, 1), (256, 2), (65_535, 2), (65_536, 4)] {
        let mut sketch = Sketch::default();
        let (table, target) = (sketch.fixed(2), sketch.fixed(seats));
        let link = sketch.link(table, target, OnRemoval::Clear);
        let mut store = sketch.load(&[]);
        store.set(link, first(0), first(seats - 1).0);
        store.set(link, first(1), first(seats).0);
        assert_eq!(layout(store.cells(link)).0, bytes, "{seats}");
        assert_eq!([0, 1].map(|seat| store.get(link, first(seat))), [first(seats - 1).0, 0]);
    }
}

#[test]
fn other_types_have_their_widths_and_start_on_different_cache_lines_of_a_page() {
    let mut sketch = Sketch::default();
    let (fixed, dynamic) = (sketch.fixed(4096), sketch.dynamic(0));
    for members in [256, 257] {
        sketch.schema.enums.push(Enum { name: "Culture".into(), members: vec!["norse".into(); members] });
    }
    let widths = [
        (ValueType::Int, 8),
        (ValueType::Num, 8),
        (ValueType::Flag, 1),
        (ValueType::Date, 4),
        (ValueType::Text, 4),
        (ValueType::Enum(EnumId(0)), 1),
        (ValueType::Enum(EnumId(1)), 2),
        (ValueType::Entity(fixed), 2),
        (ValueType::Entity(dynamic), 8),
    ];
    let columns = widths.map(|(ty, _)| sketch.column(fixed, ty, Bounds::None));
    let store = sketch.load(&[]);
    let mut lines = Vec::new();
    for (column, (ty, bytes)) in columns.into_iter().zip(widths) {
        let (width, address) = layout(store.cells(column));
        assert_eq!((width, address % 64), (bytes, 0), "{ty:?}");
        assert!(!lines.contains(&(address % 4096)));
        lines.push(address % 4096);
    }
}

#[test]
fn growth_keeps_every_table_and_archive() {
    let mut sketch = Sketch::default();
    let (town, army) = (sketch.fixed(1000), sketch.dynamic(0));
    let (food, size) = (sketch.int(town), sketch.int(army));
    let archive = sketch.archive(army);
    let mut store = sketch.load(&[(food, &Word::from)]);
    let spawned: Vec<Entity> =
        (0..20_000).map(|number| store.spawn(army, &[(size, number)]).unwrap()).collect();
    store.remove(&Vec::from_iter(spawned.iter().rev().step_by(2).map(|&entity| (army, entity))), 7);

    let (copied_size, removed_on) = (sketch.schema[archive].columns[0], sketch.schema[archive].columns[1]);
    assert!((0..1000).all(|seat| store.get(food, first(seat)) == seat.into()));
    for (number, &entity) in (0..).zip(&spawned) {
        let expected = if number % 2 == 0 { [number, 0, 0] } else { [0, number, 7] };
        assert_eq!([size, copied_size, removed_on].map(|column| store.get(column, entity)), expected);
    }
    assert_eq!(store.seats(archive).entity_at(Row(0)), spawned[19_999]);
}

#[test]
fn too_many_rows_are_an_error() {
    for (rows, columns) in [(u32::MAX, 1), (MAX_ROWS, 50_000)] {
        let mut sketch = Sketch::default();
        let table = sketch.fixed(rows);
        for _ in 0..columns {
            sketch.int(table);
        }
        let error = sketch.loading().err().unwrap();
        assert_eq!(error.to_string(), format!("there is no room for {rows} rows of Table0"));
    }
}

#[test]
fn a_write_marks_its_row_and_its_columns_chunk() {
    let mut sketch = Sketch::default();
    let table = sketch.fixed(3 * CHUNK_ROWS);
    let (written, other) = (sketch.int(table), sketch.int(table));
    let mut store = sketch.load(&[(other, &Word::from)]);
    store.set(written, first(CHUNK_ROWS + 5), 1);
    assert_eq!(Vec::from_iter(store.changed_rows(table)), [first(CHUNK_ROWS + 5)]);
    assert_eq!(store.changed_chunks(other).count(), 0);

    store.clear_changed_rows();
    assert_eq!(store.changed_rows(table).count(), 0);
    assert_eq!(Vec::from_iter(store.changed_chunks(written)), [1]);

    store.clear_changed_chunks();
    store.cells_mut(other);
    assert_eq!(store.changed_chunks(written).count(), 0);
    assert_eq!(Vec::from_iter(store.changed_chunks(other)), [0, 1, 2]);
    assert_eq!(store.changed_rows(table).count(), 3 * CHUNK_ROWS as usize);
}
