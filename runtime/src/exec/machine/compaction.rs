//! Guards. Where few lanes are live, they are packed into a frame of their own, so that the code after the
//! guard costs by their number and not by the tile's.

use fief_lang::bytecode::{Guard, Instruction, Operand, Register};
use fief_stdlib::tile::{Lanes, Mask, TILE};

use super::frame::Slot;
use super::{FaultRecord, Frame, Machine, Subjects, View};

/// A tile this short costs no more than packing it would.
const SHORTEST_NARROWED: usize = 32;

impl Machine<'_> {
    /// Whether the guard's range is to be skipped, since no lane needs it or it has now been run.
    #[inline]
    pub(super) fn is_done_by_guard(
        &mut self,
        guard: &Guard,
        instruction: &Instruction,
        start: usize,
    ) -> bool {
        let frame = &*self.scratch.frame;
        let live = frame.live(instruction);
        if frame.len < SHORTEST_NARROWED {
            return live.0[0] == 0;
        }
        let count = self.access.view().context.vectors.run(
            #[inline(always)]
            || live.count(),
        );
        let is_sparse = count * 256 < frame.len * guard.narrow_below as usize;
        if is_sparse && count > 0 {
            self.run_narrowed(guard, *live, start);
        }
        is_sparse || count == 0
    }

    #[inline(never)]
    fn run_narrowed(&mut self, guard: &Guard, live: Mask, start: usize) {
        let mut lanes = [0_u16; TILE];
        let count = lanes.iter_mut().zip(live.lanes()).map(|(slot, lane)| *slot = lane as u16).count();
        let lanes = &lanes[..count];

        let mut narrow = self.spare_frame();
        pack(&self.scratch.frame, &mut narrow, lanes, &guard.inputs, self.access.view());
        self.run_in(&mut narrow, start, guard.end as usize);
        unpack(&narrow, &mut self.scratch.frame, lanes, &guard.outputs, self.access.view());
        self.scratch.spare_frames.push(narrow);
    }
}

fn pack(wide: &Frame, narrow: &mut Frame, lanes: &[u16], inputs: &[Register], view: View) {
    let each = || lanes.iter().map(|&lane| usize::from(lane));
    narrow.start(lanes.len(), Mask::first(lanes.len()));
    narrow.origins.clear();
    narrow.origins.extend(each().map(|lane| wide.origin(lane) as u16));
    narrow.subjects = wide.table().map_or(Subjects::Members, Subjects::Picked);
    if wide.table().is_some() {
        narrow.picked.clear();
        narrow.picked.extend(each().map(|lane| wide.row(lane)));
    }
    for &register in inputs {
        let index = register.index();
        if let Register::Flag(_) = register {
            narrow.flags[index] =
                Mask::from_fn(lanes.len(), |lane| wide.flags[index].get(lanes[lane].into()));
            continue;
        }
        match wide.lanes(Operand::Register(register), view) {
            Lanes::One(word) => narrow.slots[index] = Slot::Single(word),
            Lanes::Many(words) => narrow.fill_register(index, |_, out, _| {
                out.iter_mut().zip(each()).for_each(|(out, lane)| *out = words[lane]);
            }),
        }
    }
}

fn unpack(narrow: &Frame, wide: &mut Frame, lanes: &[u16], outputs: &[Register], view: View) {
    let each = || lanes.iter().map(|&lane| usize::from(lane)).enumerate();
    for &register in outputs {
        let index = register.index();
        if let Register::Flag(_) = register {
            each().for_each(|(packed, lane)| wide.flags[index].set(lane, narrow.flags[index].get(packed)));
            continue;
        }
        let values = narrow.lanes(Operand::Register(register), view);
        wide.own_lanes(register, view);
        wide.fill_register(index, |_, out, _| {
            each().for_each(|(packed, lane)| out[lane] = values.get(packed))
        });
    }
    for &fault in &narrow.faults {
        wide.raise(FaultRecord { lane: lanes[fault.lane].into(), ..fault });
    }
    wide.end_unanswered_lanes();
}
