//! Reads a save's rows, variables and agendas, and checks each value.

use std::collections::HashSet;
use std::sync::Arc;

use super::blocks::Reader;
use super::{Moment, Outcome, Unreadable, format_1, require};
use crate::cells::Width;
use crate::with_slice;
use crate::*;

const BAD_VALUE: &str = "it holds a value that its place cannot";

pub fn moment(input: &mut Reader, schema: &Schema) -> Outcome<Moment> {
    let [start, today, seed, statements]: [Word; 4] = input.one()?;
    let are_in_order =
        [start, today].iter().all(|&date| schema.calendar.has(date)) && start as i64 <= today as i64;
    require(are_in_order && statements < 1 << 63, "its dates are out of order")?;
    let tries = input.list(|input| {
        let [topic, entity, tries] = input.one::<[Word; 3]>()?;
        require(topic < schema.topics.len() as Word && tries < 1 << 63, BAD_VALUE)?;
        Ok((TopicId(topic as u32), Entity(entity), tries))
    })?;
    Ok(Moment { start, today, seed, statements, tries })
}

pub fn store(input: &mut Reader, schema: Arc<Schema>) -> Outcome<Store> {
    let (mut tables, mut cell_bytes) = (vec![], 0);
    for table in &schema.tables {
        let (occupancy, keys) = (occupancy(input)?, input.list(Reader::text)?);
        let row_bytes: usize =
            table.columns.iter().map(|&column| Width::of(&schema[column], &schema).bytes()).sum();
        cell_bytes += u64::from(occupancy.rows) * row_bytes as u64;
        input.expect(cell_bytes)?;
        let mut seen = HashSet::new();
        let are_sound = keys.len() <= occupancy.seats as usize
            && keys.iter().all(|key| key.is_empty() || seen.insert(key));
        require(are_sound, "its keys do not fit its seats")?;
        tables.push((
            Seats::restore(table, occupancy).ok_or(Unreadable::Damaged("its seats do not fit together"))?,
            keys,
        ));
    }
    let mut store = Store::with_seats(schema.clone(), tables).map_err(Unreadable::TooLarge)?;
    for column in (0..schema.columns.len()).map(ColumnId::new) {
        if store.is_narrowed(column) {
            with_slice!(CellsMut, store.cells_mut(column), links => narrowed_links(input, links)?);
        } else {
            with_slice!(CellsMut, store.cells_mut(column), cells => input.fill(cells)?);
        }
    }
    let holdings =
        schema.variables.iter().map(|_| input.list(Reader::one::<[Word; 4]>)).collect::<Outcome<Vec<_>>>()?;
    let agendas = [input.list(|input| entry(input, &schema))?, input.list(|input| entry(input, &schema))?];
    let texts = input.list(|input| Ok(store.intern(&input.text()?)))?;

    let values = Values { texts: [vec![0], texts].concat() };
    (0..schema.columns.len())
        .try_for_each(|column| values.check_column(&mut store, ColumnId::new(column)))?;
    schema.table_ids().try_for_each(|table| check_pairs(&store, table))?;
    store.finish_loading();
    for ((variable, declared), holdings) in (0..).map(VariableId).zip(&schema.variables).zip(holdings) {
        for [owner, key, value, until] in holdings {
            let (key, value) = (
                values.take(&store, declared.shape.key(), key)?,
                values.take(&store, declared.shape.value(), value)?,
            );
            let until = Holding::timer_from_word(until);
            require(until.is_none_or(|until| schema.calendar.has(until)), BAD_VALUE)?;
            require(store.hold(variable, Holding { owner: Entity(owner), key, value, until }), BAD_VALUE)?;
        }
    }
    for (lane, entries) in [Lane::Scheduled, Lane::Waiting].into_iter().zip(agendas) {
        for mut entry in entries {
            for (value, (_, ty)) in entry.values.iter_mut().zip(&schema[entry.topic].fields) {
                // A `let` may hold a num that is not finite.
                *value = if *ty == ValueType::Num { *value } else { values.take(&store, *ty, *value)? };
            }
            require(schema[entry.topic].name.starts_with(lane.name()), "an event waits in the wrong place")?;
            store.agenda_mut(lane).add(entry);
        }
    }
    Ok(store)
}

/// Each takes four bytes in the save.
fn narrowed_links<T: Cell>(input: &mut Reader, links: &mut [T]) -> Outcome {
    let mut room = [0_u32; CHUNK_ROWS as usize];
    for links in links.chunks_mut(room.len()) {
        let saved = &mut room[..links.len()];
        input.fill(saved)?;
        let bits = Word::from(saved.iter().fold(0, |bits, link| bits | link));
        require(T::of(bits).word() == bits, BAD_VALUE)?;
        links.iter_mut().zip(saved).for_each(|(link, saved)| *link = T::of((*saved).into()));
    }
    Ok(())
}

fn occupancy(input: &mut Reader) -> Outcome<Occupancy> {
    let [rows, seats]: [u32; 2] = input.one()?;
    let live = input.many(rows.div_ceil(64))?;
    let (generations, seat_by_row) = (input.counted()?, input.counted()?);
    Ok(Occupancy { rows, seats, live, generations, seat_by_row, originals: input.list(Reader::one)? })
}

fn entry(input: &mut Reader, schema: &Schema) -> Outcome<Entry> {
    let [topic, owner, due] = input.one::<[Word; 3]>()?;
    require(topic < schema.topics.len() as Word && schema.calendar.has(due), BAD_VALUE)?;
    let topic = TopicId(topic as u32);
    let implied = format_1::implied_values(input.version, &schema[topic]);
    let mut values = input.many((schema[topic].fields.len() - implied.len()) as u32)?;
    values.extend(implied);
    Ok(Entry { topic, owner: Entity(owner), due, values })
}

struct Values {
    /// What the save's numbers for texts are in the store.
    texts: Vec<Word>,
}

impl Values {
    /// The value as the store holds it, unless it is none of its type.
    fn take(&self, store: &Store, ty: ValueType, value: Word) -> Outcome<Word> {
        let is_sound = match ty {
            ValueType::Int | ValueType::Duration => true,
            ValueType::Num => f64::from_bits(value).is_finite(),
            ValueType::Flag => value <= 1,
            ValueType::Date => store.schema.calendar.has(value),
            ValueType::Text => value < self.texts.len() as Word,
            ValueType::Enum(id) => value < store.schema[id].members.len() as Word,
            ValueType::Entity(table) => value == 0 || store.seats(table).has_held(Entity(value)),
        };
        require(is_sound, BAD_VALUE)?;
        Ok(if ty == ValueType::Text { self.texts[value as usize] } else { value })
    }

    fn check_column(&self, store: &mut Store, column: ColumnId) -> Outcome {
        let declared = store.schema[column].clone();
        let (seats, cells) = (store.seats(declared.table), store.cells(column));
        let is_sound = match (
            declared.ty,
            declared.bounds,
            cells,
            declared.target().map(|target| store.seats(target)),
        ) {
            _ if seats.present().is_some() => None,
            (ValueType::Int, Bounds::None, ..) => Some(true),
            (ValueType::Num, Bounds::None, Cells::Word(nums), _) => {
                Some(nums.iter().fold(true, |all, &num| all & f64::from_bits(num).is_finite()))
            }
            (.., Cells::U8(_) | Cells::U16(_) | Cells::U32(_), Some(targets)) => {
                let sound = u32::from(!may_be_empty(store, &declared))..=targets.rows();
                Some(with_slice!(Cells, cells, links => {
                    links.iter().fold(true, |all, link| all & sound.contains(&(link.word() as u32)))
                }))
            }
            _ => None,
        };
        if let Some(is_sound) = is_sound {
            return require(is_sound, BAD_VALUE);
        }
        for row in (0..seats.rows()).map(Row) {
            let value = store.cells(column).get(row);
            let fits = match declared.target() {
                _ if !store.seats(declared.table).is_live(row) => value == 0,
                Some(_) if value == 0 => may_be_empty(store, &declared),
                Some(target) => {
                    declared.on_removal() == Some(OnRemoval::Keep)
                        || store.seats(target).row_of(Entity(value)).is_some()
                }
                None => declared.bounds.clamp(value) == value,
            };
            require(fits, BAD_VALUE)?;
            let taken = self.take(store, declared.ty, value)?;
            if taken != value {
                store.write(column, row, taken);
            }
        }
        Ok(())
    }
}

fn may_be_empty(store: &Store, column: &Column) -> bool {
    let is_archive = store.schema[column.table].is_archive();
    is_archive || column.link.as_ref().is_some_and(|link| link.optional)
}

fn check_pairs(store: &Store, table: TableId) -> Outcome {
    let Some(Relation { from, to, symmetric }) = store.schema[table].relation() else { return Ok(()) };
    let pairs = store
        .seats(table)
        .live_rows()
        .map(|row| [from, to].map(|end| Entity(store.cells(end).get(row)).seat()));
    let mut pairs: Vec<[Seat; 2]> = pairs.collect();
    pairs.sort_unstable();
    let are_sound =
        pairs.is_sorted_by(|a, b| a < b) && pairs.iter().all(|[from, to]| !symmetric || from <= to);
    require(are_sound, "a relation has a pair twice")
}
