//! Fills a temporary place before each turn of a pipeline.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use fief_store::{Cell, Cells, Word, with_slice};

use super::lanes::{InnerLoop, apart, first_lanes};
use super::{LaneBuffer, STRIDE};

pub struct Feed<'a> {
    place: u32,
    source: Source<'a>,
}

enum Source<'a> {
    Runs {
        ends: &'a [u32],
        values: &'a [Word],
        /// The first run that has lanes left.
        next: usize,
        /// Whether every lane holds that run's value already.
        is_full: bool,
    },
    Narrow(Cells<'a>, usize),
}

impl<'a> Feed<'a> {
    /// Gives each run of lanes its value. The runs are given by where each ends.
    pub fn runs(place: u32, ends: &'a [u32], values: &'a [Word]) -> Feed<'a> {
        Feed { place, source: Source::Runs { ends, values, next: 0, is_full: false } }
    }

    /// Widens a column's cells, from this one on.
    pub fn narrow(place: u32, cells: Cells<'a>, first: usize) -> Feed<'a> {
        Feed { place, source: Source::Narrow(cells, first) }
    }

    #[inline(always)]
    pub(super) fn fill<S: Simd>(&mut self, turn: &InnerLoop<S>, places: &[LaneBuffer]) {
        let (simd, room, first) = (turn.simd, places[self.place as usize].room(), turn.number * STRIDE);
        match &mut self.source {
            Source::Runs { ends, next, is_full: true, .. }
                if ends.get(*next).is_some_and(|&end| end as usize > first + STRIDE) => {}
            Source::Runs { ends, values, next, is_full } => apart!(turn, {
                let (mut start, mut run) = (0, *next);
                // What the eight lanes that `start` lies in hold.
                let mut border = u64x8::splat(simd, 0);
                for (&end, &value) in ends[run..].iter().zip(&values[run..]) {
                    let (end, value) = (end as usize - first, u64x8::splat(simd, value));
                    let (mut eight, earlier) = (start % STRIDE / 8, first_lanes(simd, start % 8));
                    border = border & earlier | value & !earlier;
                    room[eight].set(border.to_array());
                    // A later run writes over what this one writes past its end.
                    while 8 * (eight + 1) < end.min(STRIDE) {
                        room[eight + 1..][..3].iter().for_each(|lanes| lanes.set(value.to_array()));
                        (eight, border) = (eight + 3, value);
                    }
                    if end >= STRIDE {
                        break;
                    }
                    (start, run) = (end, run + 1);
                }
                (*next, *is_full) = (run, start == 0);
            }),
            &mut Source::Narrow(cells, offset) => apart!(turn, {
                with_slice!(Cells, cells, cells => {
                    for (lanes, cells) in room[..STRIDE / 8].iter().zip(cells[offset + first..].as_chunks::<8>().0) {
                        lanes.set(std::array::from_fn(|lane| cells[lane].word()));
                    }
                })
            }),
        }
    }
}
