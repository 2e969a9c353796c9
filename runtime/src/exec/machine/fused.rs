//! Lends a tile's registers and columns to fused steps.

use arrayvec::ArrayVec;
use fief_lang::bytecode::{Binding, Fusion};
use fief_stdlib::fused::{self, LaneBuffer, MOST_PLACES, Tile};
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Lease, Row, Store};

use super::buffers::buffers;
use super::frame::{Buffer, Slot};
use super::{FaultRecord, Frame, Machine, Subjects};

/// With fewer lanes, most of the steps' work would be on padding.
const FEWEST_LANES: usize = 24;

/// What fused steps write to.
#[derive(Default)]
pub struct Workbench {
    /// By place. An output's is swapped for its register's afterwards, so no output overlaps an input.
    pub buffers: [Option<Box<Buffer>>; MOST_PLACES],
    faults: Vec<FaultRecord>,
}

buffers!(Workbench: buffers, faults);

impl Machine<'_> {
    /// Whether the tile suited it. If not, nothing has changed.
    #[inline(never)]
    pub(super) fn run_fused(&mut self, fusion: &Fusion) -> bool {
        let (frame, bench) = (&mut *self.scratch.frame, &mut self.scratch.workbench);
        if frame.len < FEWEST_LANES {
            return false;
        }
        let (store, context, mut lease) =
            (self.access.store, self.access.context, self.access.lease.as_mut());
        if context.traps_any(&fusion.stores) {
            return false;
        }
        let mut flags = std::mem::take(&mut frame.flags);
        let (mut places, mut stored) = (ArrayVec::new(), Mask::NONE);
        let is_lent =
            lend(fusion, &mut places, (frame, &mut bench.buffers), (store, lease.as_deref_mut())).is_some();
        if is_lent {
            let mut raise = |site: u32, lane, kind| {
                bench.faults.push(FaultRecord::once(lane, fusion.spans[site as usize], kind))
            };
            let tile = Tile {
                len: frame.len,
                places: &places,
                flags: &mut flags,
                stored: &mut stored.0,
                pipeline: None,
            };
            fused::run(context.vectors, &fusion.steps, tile, &mut raise);
        }
        drop(places);
        frame.flags = flags;
        if !is_lent {
            return false;
        }
        hand_back(fusion, frame, bench);
        if let Subjects::Run(_, first) = frame.subjects {
            for &(register, column) in &fusion.reloads {
                frame.slots[register.index()] = Slot::own(column, first, lease.as_deref());
            }
            if let Some(lease) = lease {
                lease.mark(&fusion.stores, Row(first), &stored.0);
            }
        }
        true
    }
}

/// `None` if a column is not there in place for whole turns.
#[inline]
fn lend<'a>(
    fusion: &Fusion,
    places: &mut ArrayVec<LaneBuffer<'a>, MOST_PLACES>,
    (frame, buffers): (&'a Frame, &'a mut [Option<Box<Buffer>>]),
    (store, lease): (&'a Store, Option<&'a mut Lease>),
) -> Option<()> {
    let start = lease.as_ref().map_or(0, |lease| lease.rows().start);
    let mut leased = lease.map(Lease::columns);
    for (binding, buffer) in fusion.bindings.iter().zip(buffers) {
        places.push(match *binding {
            Binding::Own(column) => {
                let Subjects::Run(_, first) = frame.subjects else { return None };
                match leased.as_mut().and_then(|leased| leased.words(column)) {
                    Some(words) => {
                        LaneBuffer::write(words.get_mut((first - start) as usize..)?).in_column(frame.len)?
                    }
                    None => {
                        LaneBuffer::read(store.words(column).get(first as usize..)?).in_column(frame.len)?
                    }
                }
            }
            Binding::Input(register) => match frame.slots[register.index()] {
                Slot::Single(word) => {
                    LaneBuffer::uniform(&mut buffer.get_or_insert_default().0, frame.len, word)
                }
                Slot::Column(column, first) => {
                    LaneBuffer::read(&store.words(column)[first as usize..]).in_column(frame.len)?
                }
                Slot::Buffered => LaneBuffer::read(frame.words(register.index(), store, None)),
                Slot::Leased(..) => return None,
            },
            Binding::Output(_) => LaneBuffer::write(&mut buffer.get_or_insert_default().0),
            Binding::Constant(word) => {
                LaneBuffer::uniform(&mut buffer.get_or_insert_default().0, frame.len, word)
            }
            Binding::Temporary => LaneBuffer::temporary(&mut buffer.get_or_insert_default().0),
        });
    }
    Some(())
}

#[inline]
fn hand_back(fusion: &Fusion, frame: &mut Frame, bench: &mut Workbench) {
    for (binding, buffer) in fusion.bindings.iter().zip(&mut bench.buffers) {
        if let Binding::Output(register) = binding {
            frame.swap_in(register.index(), buffer);
        }
    }
    if frame.len < TILE {
        // No step has touched the words past the last lane, where a mask of live lanes must be 0.
        let lanes = Mask::first(frame.len);
        fusion.flags.iter().for_each(|flag| frame.flags[flag.index()] = frame.flags[flag.index()] & lanes);
    }
    if !bench.faults.is_empty() {
        bench.faults.drain(..).for_each(|fault| frame.raise(fault));
    }
}
