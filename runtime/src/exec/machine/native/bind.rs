//! Writes to a function's slots where the memory that it may touch is, and how long.

use fief_lang::bytecode::{Kernel, Opcode};
use fief_stdlib::MOST_OPERANDS;
use fief_stdlib::tile::TILE;
use fief_store::{Cells, Ends, Filed, Holdings, Maps, SeatMap, Word, with_slice};

use crate::exec::View;
use crate::exec::codegen::layout::{Binding, Buffer, BufferId, LEAST_BUFFER, Plan, variable};
use crate::exec::codegen::uniforms::Input;
use crate::exec::machine::query::answer;
use crate::exec::machine::{Scratch, Texts, uniform_value};

/// Even an empty slice gives an address at which a word can be read.
#[inline]
pub fn address<T>(items: &[T]) -> Word {
    static NOTHING: [Word; 4] = [0; 4];
    if size_of_val(items) == 0 {
        NOTHING.as_ptr().expose_provenance() as Word
    } else {
        items.as_ptr().expose_provenance() as Word
    }
}

#[inline]
pub fn address_mut<T>(items: &mut [T]) -> Word {
    items.as_mut_ptr().expose_provenance() as Word
}

fn address_or_zero<T>(items: &[T]) -> Word {
    if items.is_empty() { 0 } else { address(items) }
}

fn count<T>(items: &[T]) -> Word {
    items.len() as Word
}

fn seat_map<T: Copy + Default>(map: &SeatMap<T>, items: Word) -> [Word; 6] {
    [
        address(map.pages()),
        count(map.pages()),
        address(map.leaves()),
        address(map.values()),
        map.has_outliers().into(),
        items,
    ]
}

fn maps(maps: &Maps) -> [Word; 6] {
    seat_map(maps.owners(), address(maps.items()))
}

/// Starts have one more for the end.
fn spans(starts: &[u32]) -> [Word; 2] {
    [address(starts), count(starts).saturating_sub(1)]
}

/// All that a plan asks of the world. `false` if one of its uniforms has a fault.
pub fn bind_world(
    plan: &Plan,
    kernel: &Kernel,
    slots: &mut [Word],
    view: View,
    first_hoisted: usize,
) -> bool {
    plan.bindings
        .iter()
        .for_each(|(&binding, &first)| bind(binding, &mut slots[first..], view, first_hoisted));
    // Each is an instruction's result, so each has its slot.
    let slot_of = |position| plan.bindings[&Binding::Computed(position)];
    plan.uniforms.0.iter().enumerate().all(|(position, (address, inputs))| {
        let mut words = [0; MOST_OPERANDS];
        words.iter_mut().zip(inputs).for_each(|(word, &input)| {
            *word = match input {
                Input::Constant(word) => word,
                Input::Computed(earlier) => slots[slot_of(earlier)],
            }
        });
        let (word, fault) = match kernel.code[address.index()].opcode {
            Opcode::Uniform(uniform) => (uniform_value(uniform, view.context, &[], first_hoisted), None),
            Opcode::Apply(op) => op.apply(words),
            Opcode::Compare(comparison) => (comparison.holds(words[0], words[1]).into(), None),
            Opcode::Query(query) => {
                answer(query, [words[0], words[1]], view, &Texts::default(), first_hoisted)
            }
            _ => unreachable!("it is not uniform"),
        };
        slots[slot_of(position)] = word;
        fault.is_none()
    })
}

/// `slots` are those from the binding's first on.
#[inline]
pub fn bind(binding: Binding, slots: &mut [Word], view: View, first_hoisted: usize) {
    let store = view.store;
    let mut set = |words: &[Word]| slots[..words.len()].copy_from_slice(words);
    match binding {
        Binding::OwnCells(column, width)
            if let Some(lease) = view.lease
                && let Some(cells) = lease.cells(column) =>
        {
            assert!(store.width(column) == width && cells.len() == lease.rows().len());
            let first = with_slice!(Cells, cells, cells => address(cells));
            set(&[first.wrapping_sub(Word::from(lease.rows().start) * width.bytes() as Word)]);
        }
        Binding::Cells(column, width) | Binding::OwnCells(column, width) => {
            let cells = store.cells(column);
            assert!(
                store.width(column) == width
                    && cells.len() == store.seats(store.schema()[column].table).rows() as usize
            );
            set(&[with_slice!(Cells, cells, cells => address(cells))]);
        }
        Binding::Marks(column) => set(&store.change_marks(column).map(address)),
        Binding::Table(table, fixed_rows) => {
            let seats = store.seats(table);
            let (rows, live) = (seats.rows(), seats.live_and_present()[0]);
            assert!(fixed_rows.is_none_or(|fixed| fixed == rows));
            assert!(
                !store.schema()[table].dynamic
                    || seats.generations().len() == seats.seat_count() as usize
                        && 64 * live.len() >= rows as usize
            );
            assert!(
                store.schema()[table].grouped_by.is_some()
                    || store.schema()[table].is_archive()
                    || seats.seat_count() == rows
            );
            set(&[
                rows.into(),
                seats.seat_count().into(),
                seats.count().into(),
                address(seats.generations()),
                address(live),
                seats.present().map_or(0, address),
                address_or_zero(seats.rows_by_seat()),
                address_or_zero(seats.seats_by_row()),
            ]);
        }
        Binding::Keys(table) => set(&[address(store.seated_keys(table)), count(store.seated_keys(table))]),
        Binding::Variable(id) | Binding::Members(id) => {
            set(&match store.held(id) {
                Holdings::Flags(flags) => seat_map(flags, 0),
                Holdings::Values(values) => seat_map(values, 0),
                Holdings::List { members, .. } if let Binding::Members(_) = binding => maps(members),
                Holdings::List { numbers: entries, .. } | Holdings::Map(entries) => maps(entries),
            });
            slots[variable::HAS_TIMERS] = store.has_timers(id).into();
        }
        Binding::Index(link) => {
            let ([heads, head_count], items, is_whole, present_counts) =
                match store.filed(link).expect("it had an index when it was compiled") {
                    Filed::Groups { starts, present_counts } => {
                        (spans(starts.unwrap_or(&[])), 0, starts.is_some(), present_counts)
                    }
                    Filed::BySeat { pieces, seats, present_counts } => {
                        ([address(pieces), count(pieces)], address(seats), true, present_counts)
                    }
                    Filed::ByRank { pieces, ranks, present_counts } => {
                        ([address(pieces), count(pieces)], address(ranks), true, present_counts)
                    }
                };
            set(&[
                heads,
                head_count,
                items,
                0,
                is_whole.into(),
                address(present_counts),
                count(present_counts),
            ]);
        }
        Binding::Ends(table, end) => {
            let ([heads, head_count], items, pairs) =
                match store.ends(table, end).expect("it had pairs when it was compiled") {
                    Ends::Fixed { starts, far, pairs } => (spans(starts), address(far), address(pairs)),
                    Ends::Changing { pieces, far } => ([address(pieces), count(pieces)], address(far), 0),
                };
            set(&[heads, head_count, items, pairs]);
        }
        Binding::Hoisted(id) => {
            let cells = view.context.hoisted[first_hoisted + id.index()].cells();
            set(&[address(cells), count(cells)]);
        }
        Binding::Uniform(uniform) => set(&[uniform_value(uniform, view.context, &[], first_hoisted)]),
        Binding::Computed(_) | Binding::Buffer(_) | Binding::Amounts(_) | Binding::LoopAmounts(_) => {}
    }
}

impl Scratch {
    /// `position` is that of its binding in the plan.
    #[inline]
    pub(super) fn buffer(&mut self, buffer: Buffer, position: usize) -> &mut Vec<Word> {
        let (all, position) = match buffer {
            Buffer::List(list) => (&mut self.lists, list.index()),
            Buffer::Touched(sent) => return &mut self.site(sent).touched,
            Buffer::Letters => return &mut self.native.letters,
            Buffer::Yielded(position) => (&mut self.native.yielded, position),
            Buffer::Members(_) | Buffer::Records(_) => (&mut self.native.buffers, position),
        };
        all.resize_with(all.len().max(position + 1), Vec::new);
        &mut all[position]
    }

    /// Makes a buffer at least so long.
    #[inline]
    pub(super) fn bind_buffer(
        &mut self,
        plan: &Plan,
        BufferId(position): BufferId,
        len: usize,
        slots: &mut [Word],
    ) -> &mut Vec<Word> {
        let Some((&Binding::Buffer(buffer), &first)) = plan.bindings.get_index(position) else {
            unreachable!("it is no buffer")
        };
        let words = self.buffer(buffer, position);
        let len = len.max(if let Buffer::Yielded(_) = buffer { TILE } else { LEAST_BUFFER });
        if words.len() < len {
            words.resize(len.next_power_of_two(), 0);
        }
        (slots[first], slots[first + 1]) = (address_mut(words), count(words));
        words
    }

    /// All that a plan asks of the scratch but the sums of loops. The interpreter may have moved any of it.
    #[inline]
    pub(super) fn bind_buffers(&mut self, plan: &Plan, slots: &mut [Word]) {
        for (position, (&binding, &first)) in plan.bindings.iter().enumerate() {
            match binding {
                Binding::Buffer(_) => _ = self.bind_buffer(plan, BufferId(position), 0, slots),
                Binding::Amounts(sent) => {
                    let site = self.site(sent);
                    site.open();
                    (slots[first], slots[first + 1]) =
                        (address_mut(&mut site.amounts[..TILE]), address_mut(&mut site.owners[..TILE]));
                }
                _ => {}
            }
        }
    }
}
