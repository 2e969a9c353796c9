//! Entities, their cells and their collections, and queries.

use std::ffi::{c_char, c_void};

use fief::{Cell, Query, Value, World};

use crate::owners::{give_array, give_one, given_text, handle, open};
use crate::records::FiefChanges;
use crate::status::*;
use crate::values::{FiefEntity, FiefValue};
use crate::worlds::{FiefWorld, changing, reading};

pub struct FiefQuery(Query);

/// How a column lies in memory. A num is `F64`, an int `I64` and a flag `U8`. An int with a range, and an enum, are the
/// first of the others that holds them.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "only C names them")]
pub enum FiefCell {
    F64,
    I64,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
}

/// A member of a collection or a list has the value true.
#[repr(C)]
pub struct FiefEntry {
    pub key: FiefValue,
    pub value: FiefValue,
}

/// The entity with a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_entity(
    world: *const FiefWorld,
    table: *const c_char,
    key: *const c_char,
    out: *mut FiefEntity,
) -> FiefStatus {
    reading(world, |world| {
        place(out)?(FiefEntity::of(Some(
            world.entity(world.table(text(table, "table")?)?, text(key, "key")?)?,
        )))
    })
}

/// What a player calls it, in the world's language.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_name(
    world: *const FiefWorld,
    entity: FiefEntity,
    out: *mut *const c_char,
) -> FiefStatus {
    reading(world, |world| place(out)?(given_text(&world.translated_name(entity.someone(world)?))))
}

/// Who is in each row, in the order of `fief_column`. A hole is nobody.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_rows(
    world: *const FiefWorld,
    table: *const c_char,
    out: *mut *const FiefEntity,
    count: *mut usize,
) -> FiefStatus {
    reading(world, |world| {
        give_array(
            out,
            count,
            || Ok(world.rows(world.table(text(table, "table")?)?)?.collect()),
            |&it, _| FiefEntity::of(it),
        )
    })
}

/// A column of links, such as `Town.owner`, in the same order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_links(
    world: *const FiefWorld,
    field: *const c_char,
    out: *mut *const FiefEntity,
    count: *mut usize,
) -> FiefStatus {
    reading(world, |world| {
        give_array(
            out,
            count,
            || Ok(world.links(world.field(text(field, "field")?)?)?.collect()),
            |&it, _| FiefEntity::of(it),
        )
    })
}

/// `cell` is a `FiefCell`. The cells are borrowed until the world is next passed as a pointer that is not const.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_column(
    world: *const FiefWorld,
    field: *const c_char,
    cell: u32,
    out: *mut *const c_void,
    count: *mut usize,
) -> FiefStatus {
    fn lent<C: Cell>(world: &World, field: &str) -> Outcome<(*const c_void, usize)> {
        let cells = world.column::<C>(world.field::<Value>(field)?)?;
        Ok((cells.as_ptr().cast(), cells.len()))
    }
    reading(world, |world| {
        // In the order of `FiefCell`.
        let lenders = [
            lent::<f64>,
            lent::<i64>,
            lent::<u8>,
            lent::<i8>,
            lent::<u16>,
            lent::<i16>,
            lent::<u32>,
            lent::<i32>,
        ];
        let lend =
            lenders.get(cell as usize).ok_or_else(|| bad(format!("{cell} is not the type of a cell")))?;
        let (out, count, (first, length)) = (place(out)?, place(count)?, lend(world, text(field, "field")?)?);
        out(first).and(count(length))
    })
}

/// A cell or a variable, such as `Town.gold`. If it is a text, that is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_get(
    world: *const FiefWorld,
    field: *const c_char,
    owner: FiefEntity,
    out: *mut FiefValue,
) -> FiefStatus {
    reading(world, |world| {
        place(out)?(FiefValue::given(&world.get(world.field(text(field, "field")?)?, owner.owner(world)?)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_set(
    world: *mut FiefWorld,
    field: *const c_char,
    owner: FiefEntity,
    value: FiefValue,
) -> FiefStatus {
    changing(world, |world| {
        Ok(world.set(world.field(text(field, "field")?)?, owner.owner(world)?, value.read(world)?)?)
    })
}

/// Those of a collection, a list or a map, such as `House.family`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_entries(
    world: *const FiefWorld,
    collection: *const c_char,
    owner: FiefEntity,
    out: *mut *const FiefEntry,
    count: *mut usize,
) -> FiefStatus {
    reading(world, |world| {
        let entries = || {
            Ok(world
                .entries(world.collection(text(collection, "collection")?)?, owner.owner(world)?)?
                .collect())
        };
        give_array(out, count, entries, |(key, value): &(Value, Value), arena| FiefEntry {
            key: FiefValue::within(Some(key), arena),
            value: FiefValue::within(Some(value), arena),
        })
    })
}

/// For a list, the value is a flag: whether the key is to be a member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_set_entry(
    world: *mut FiefWorld,
    collection: *const c_char,
    owner: FiefEntity,
    key: FiefValue,
    value: FiefValue,
) -> FiefStatus {
    changing(world, |world| {
        let collection = world.collection(text(collection, "collection")?)?;
        Ok(world.set_entry(collection, owner.owner(world)?, key.read(world)?, value.read(world)?)?)
    })
}

/// A relation's row for two entities, or nobody.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_pair(
    world: *const FiefWorld,
    relation: *const c_char,
    from: FiefEntity,
    to: FiefEntity,
    out: *mut FiefEntity,
) -> FiefStatus {
    reading(world, |world| {
        place(out)?(FiefEntity::of(world.pair(
            world.table(text(relation, "relation")?)?,
            from.someone(world)?,
            to.someone(world)?,
        )?))
    })
}

/// Spawns rows in a batch that settles once. `values` has each row's cells in turn. If a row is refused, those before it
/// stand. `out` gets an entity for each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_spawn(
    world: *mut FiefWorld,
    table: *const c_char,
    columns: *const *const c_char,
    column_count: usize,
    values: *const FiefValue,
    rows: usize,
    out: *mut *const FiefEntity,
) -> FiefStatus {
    changing(world, |world| {
        let (table, columns) =
            (world.table(text(table, "table")?)?, texts(columns, column_count, "columns")?);
        let values =
            items(values, rows.saturating_mul(column_count), "values")?.iter().zip(columns.iter().cycle());
        let cells: Vec<_> =
            values.map(|(value, &name)| Ok((name, value.read(world)?))).collect::<Outcome<_>>()?;
        let row = |row: usize| &cells[row * column_count..][..column_count];
        let spawn = || world.batch(|batch| (0..rows).map(|at| Ok(batch.spawn(table, row(at))?)).collect());
        give_array(out, &mut 0, spawn, |&entity, _| FiefEntity::of(Some(entity)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fief_remove(world: *mut FiefWorld, entity: FiefEntity) -> FiefStatus {
    changing(world, |world| Ok(world.remove(entity.someone(world)?)?))
}

/// What has come and gone since a clone was made or refreshed, and how these fields have changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_changes_since(
    world: *const FiefWorld,
    earlier: *const FiefWorld,
    fields: *const *const c_char,
    count: usize,
    out: *mut *const FiefChanges,
) -> FiefStatus {
    let mut status = FiefStatus::Ok;
    let own = reading(world, |world| {
        let fields = texts(fields, count, "fields")?;
        status = reading(earlier, |earlier| {
            give_one(out, || Ok(world.changes_since(earlier, &fields)?), FiefChanges::of)
        });
        Ok(())
    });
    if own == FiefStatus::Ok { status } else { own }
}

/// Runs statements as a test would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_eval(world: *mut FiefWorld, code: *const c_char) -> FiefStatus {
    changing(world, |world| Ok(world.eval(text(code, "code")?)?))
}

/// Compiles one expression, for all worlds of this one's content. Each parameter has a name and a type, such as `House`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_prepare(
    world: *const FiefWorld,
    names: *const *const c_char,
    types: *const *const c_char,
    count: usize,
    code: *const c_char,
    out: *mut *mut FiefQuery,
) -> FiefStatus {
    reading(world, |world| {
        let params =
            Vec::from_iter(texts(names, count, "names")?.into_iter().zip(texts(types, count, "types")?));
        place(out)?(handle(FiefQuery(world.prepare(&params, text(code, "code")?)?)))
    })
}

/// If the answer is a text, that is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_ask(
    world: *const FiefWorld,
    query: *const FiefQuery,
    args: *const FiefValue,
    count: usize,
    out: *mut FiefValue,
) -> FiefStatus {
    reading(world, |world| {
        let args: Vec<_> =
            items(args, count, "args")?.iter().map(|arg| arg.read(world)).collect::<Outcome<_>>()?;
        place(out)?(FiefValue::given(&world.ask(&open(query, "query")?.0, &args)?))
    })
}
