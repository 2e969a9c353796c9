//! Reading and writing the rows that a tile's lanes stand for.

use std::ops::Range;

use fief_lang::bytecode::{ByGroup, Instruction, Operand, RowRead};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::maths::{greater, lesser};
use fief_stdlib::tile::{Lanes, Mask, TILE, blend, merge, merge_bytes, overwrite, overwrite_nums};
use fief_stdlib::{FaultKind, Vectors};
use fief_store::{
    Bounds, Cell, Cells, CellsMut, ColumnId, Entity, Row, Seat, TableId, ValueType, VariableId, Word,
    with_slice,
};

use super::frame::Slot;
use super::groups::{GroupValues, group_of};
use super::{Access, Frame, Machine, Subjects, View};

fn widen(vectors: Vectors, out: &mut [Word], cells: Cells, first: usize) {
    vectors.run(
        #[inline(always)]
        || {
            with_slice!(Cells, cells, cells => out
                .iter_mut()
                .zip(&cells[first..])
                .for_each(|(out, cell)| *out = cell.word()))
        },
    );
}

impl Machine<'_> {
    pub(super) fn read_rows(&mut self, read: RowRead, instruction: &Instruction) {
        let (frame, view) = (&mut *self.scratch.frame, self.access.view());
        match (read, frame.table()) {
            (_, None) => frame.fill(instruction, |frame, out, _| out.copy_from_slice(&frame.members)),
            (RowRead::Subject, Some(table)) => {
                frame.fill(instruction, |frame, out, _| subjects(frame, table, out, view))
            }
            (RowRead::Column(column), _) => load(frame, instruction, column, None, view),
            (RowRead::Own(column), _) => {
                let leased = view.lease.and_then(|lease| Some((lease.cells(column)?, lease.rows().start)));
                load(frame, instruction, column, leased, view);
            }
            (RowRead::Variable(variable), Some(table)) => {
                load_variable(frame, instruction, table, variable, view)
            }
            (RowRead::Group(ByGroup::Hoisted(id)), _)
                if view.context.hoisted[self.first_hoisted + id.index()].is_all_zero() =>
            {
                frame.set_single(instruction, 0);
            }
            (RowRead::Group(group), Some(table)) => {
                let source = GroupValues::new(group, table, self.first_hoisted, view);
                let (Subjects::Run(_, first), Some(result)) = (frame.subjects, instruction.result) else {
                    return frame.fill(instruction, |frame, out, _| {
                        let values = frame.picked.iter().map(|&row| source.get(group_of(view, table, row)));
                        out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
                    });
                };
                frame.groups.find(view, table, first, frame.len);
                frame.groups.look_up(source);
                frame.spread_groups(result.index(), view.context.vectors);
            }
        }
    }

    pub(super) fn store(&mut self, column: ColumnId, instruction: &Instruction) {
        let (frame, value) = (&mut *self.scratch.frame, instruction.args[0]);
        let live = *frame.live(instruction);
        if let Operand::Register(register) = value
            && let Slot::Leased(..) = frame.slots[register.index()]
        {
            frame.own_lanes(register, self.access.view());
        }
        let Access { store, context, lease: Some(lease) } = &mut self.access else {
            unreachable!("only a sweep stores")
        };
        let (declared, start) = (&store.schema()[column], lease.rows().start);
        let values = frame.lanes(value, View { store, context, lease: None });
        let Some(mut cells) = lease.cells_mut(column) else { unreachable!("a sweep claims what it stores") };
        let is_num = declared.ty == ValueType::Num;
        let is_storable = |lane: usize| !is_num || not_finite(values.get(lane)) == 0;
        for trap in context.traps.iter().filter(|trap| trap.column == column) {
            let row = store.seats(declared.table).row_of(trap.owner);
            let lane = live.lanes().find(|&lane| Some(frame.row(lane)) == row && is_storable(lane));
            crate::exec::blocks::lock(&trap.caught)
                .extend(lane.map(|lane| (instruction.span, declared.bounds.clamp(values.get(lane)))));
        }
        let all_stored = if let Subjects::Run(_, first) = frame.subjects {
            let lanes = (first - start) as usize..(first - start) as usize + frame.len;
            let all_stored = store_run(context.vectors, cells, lanes, values, &live, is_num, declared.bounds);
            lease.mark(&[column], Row(first), &live.0[..frame.len.div_ceil(64)]);
            all_stored
        } else {
            for lane in live.lanes().filter(|&lane| is_storable(lane)) {
                cells.set((frame.picked[lane].0 - start) as usize, declared.bounds.clamp(values.get(lane)));
            }
            live.lanes().for_each(|lane| lease.mark_row(column, frame.picked[lane]));
            !is_num || live.lanes().all(is_storable)
        };
        if !all_stored {
            let refused = live.without(Mask::from_fn(frame.len, is_storable));
            frame.raise_in(refused, instruction.span, FaultKind::StoredNotFinite);
        }
    }
}

fn subjects(frame: &Frame, table: TableId, out: &mut [Word], view: View) {
    let seats = view.store.seats(table);
    match frame.subjects {
        Subjects::Run(_, first) if seats.is_plain() => {
            let first = Entity::new(Seat(first), 0).0;
            view.context.vectors.run(
                #[inline(always)]
                || out.iter_mut().enumerate().for_each(|(lane, out)| *out = first + lane as Word),
            );
        }
        Subjects::Run(_, first) if seats.present().is_none() && !seats.generations().is_empty() => {
            let (rows, generations) = (first as usize..first as usize + out.len(), seats.generations());
            match seats.seats_by_row().get(rows.clone()) {
                Some(mapped) => out
                    .iter_mut()
                    .zip(mapped)
                    .for_each(|(out, &seat)| *out = Entity::new(Seat(seat), generations[seat as usize]).0),
                None => out
                    .iter_mut()
                    .zip((first..).zip(&generations[rows]))
                    .for_each(|(out, (seat, &generation))| *out = Entity::new(Seat(seat), generation).0),
            }
        }
        Subjects::Picked(_) if seats.is_plain() => {
            out.iter_mut().zip(&frame.picked).for_each(|(out, row)| *out = Entity::new(Seat(row.0), 0).0);
        }
        _ => out.iter_mut().enumerate().for_each(|(lane, out)| *out = seats.entity_at(frame.row(lane)).0),
    }
}

/// `leased` is a claimed column's block, with its first row.
#[inline]
fn load(
    frame: &mut Frame,
    instruction: &Instruction,
    column: ColumnId,
    leased: Option<(Cells, u32)>,
    view: View,
) {
    let (cells, start) = leased.unwrap_or_else(|| (view.store.cells(column), 0));
    match (frame.subjects, cells) {
        _ if frame.len == 1 => frame.set_single(instruction, cells.get(Row(frame.row(0).0 - start))),
        (Subjects::Run(_, first), Cells::Word(_)) => {
            let in_place = if leased.is_some() { Slot::Leased } else { Slot::Column };
            frame.set_slot(instruction, in_place(column, first - start));
        }
        (Subjects::Run(_, first), _) => {
            frame.fill(instruction, |_, out, _| {
                widen(view.context.vectors, out, cells, (first - start) as usize)
            });
        }
        _ => frame.fill(instruction, |frame, out, _| {
            cells.gather(&frame.picked, out, |row| (row.0 - start) as usize)
        }),
    }
}

/// Costs by the number of holders, and not by the number of rows, wherever that is less.
fn load_variable(
    frame: &mut Frame,
    instruction: &Instruction,
    table: TableId,
    variable: VariableId,
    view: View,
) {
    let (seats, len) = (view.store.seats(table), frame.len as u32);
    let holder_count = view.store.holder_count(variable);
    let (first, holders) = match frame.subjects {
        _ if holder_count == 0 => return frame.set_single(instruction, 0),
        Subjects::Run(_, first) if seats.rows_are_seats() => (first, first..first + len),
        Subjects::Run(_, first) if holder_count < 8 * frame.len => (first, 0..seats.seat_count()),
        _ => {
            let of_lane =
                |frame: &Frame, lane| (view.store.variable(variable, seats.entity_at(frame.row(lane))), None);
            return frame.fill_live(instruction, of_lane);
        }
    };
    let lane_of = |seat: Seat| {
        seats.row_of(seats.occupant(seat)).map(|row| row.0.wrapping_sub(first)).filter(|&lane| lane < len)
    };
    let holders = view.store.holders(variable, holders);
    let mut holders = holders.filter_map(|(seat, value)| Some((lane_of(seat)?, value))).peekable();
    if holders.peek().is_none() {
        return frame.set_single(instruction, 0);
    }
    frame.fill(instruction, |_, out, _| {
        out.fill(0);
        holders.for_each(|(lane, value)| out[lane as usize] = value);
    });
}

/// Whether every live lane's value could be stored.
fn store_run(
    vectors: Vectors,
    cells: CellsMut,
    lanes: Range<usize>,
    values: Lanes,
    live: &Mask,
    is_num: bool,
    bounds: Bounds,
) -> bool {
    let cells = match (cells, bounds) {
        (CellsMut::Word(cells), _) if is_num => {
            let range = if let Bounds::Num(low, high) = bounds { (low, high) } else { (f64::MIN, f64::MAX) };
            return overwrite_nums(vectors, &mut cells[lanes], live, values, range);
        }
        (CellsMut::Word(cells), Bounds::None) => {
            overwrite(vectors, &mut cells[lanes], live, values);
            return true;
        }
        (cells, _) => cells,
    };
    vectors.run(
        #[inline(always)]
        || match (cells, bounds) {
            // Flags and enums, which have no range.
            (CellsMut::U8(cells), Bounds::None) => {
                let mut bytes = [values.get(0) as u8; TILE];
                if let Lanes::Many(words) = values {
                    bytes.iter_mut().zip(words).for_each(|(byte, &word)| *byte = word as u8);
                }
                merge_bytes(&mut cells[lanes], &bytes, live);
            }
            (cells, bounds) => {
                let (low, high) =
                    if let Bounds::Int(low, high) = bounds { (low, high) } else { (i64::MIN, i64::MAX) };
                with_slice!(CellsMut, cells, cells => merge(
                    &mut cells[lanes],
                    values,
                    live,
                    |old, new, chosen| {
                        Cell::of(blend(old.word(), lesser(greater(new as i64, low), high) as Word, chosen))
                    }
                ));
            }
        },
    );
    true
}
