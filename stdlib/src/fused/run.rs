//! Takes fused steps round a tile, turn by turn.

use std::array::from_fn;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::codes::take_step;
use super::doubts::settle;
use super::lanes::{Turn, ask};
use super::place::Stride;
use super::{Bits, Code, HAND, HANDS, MOST_PLACES, Meet, STRIDE, Step, TURNS, Tile};
use crate::Vectors;
use crate::prefetch::Stream;
use crate::tile::{Chooser, Mask};

/// Runs the steps over the tile. Gives the lanes that were live at a store.
pub fn run(vectors: Vectors, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    dispatch!(vectors.0, simd => run_with(simd, steps, tile, meet))
}

#[inline(always)]
fn run_with<S: Simd>(simd: S, steps: &[Step], Tile { len, places, flags }: Tile, meet: Meet) -> Mask {
    let (flags, mut stored) = (bytemuck::cast_slice_mut::<_, [Bits; TURNS]>(flags), [[0; HANDS]; TURNS]);
    let Some(step) = steps.first() else { return Mask::NONE };
    let ([live, chosen, holds, doubts], strides) = ([[0; HANDS]; 4], [Stride::UNUSED; _]);
    let (chooser, ahead) = (Chooser::new(simd), Stream::of(steps));
    let mut turn = Turn {
        simd,
        chooser,
        step,
        strides,
        number: 0,
        hands: 0,
        ahead,
        live,
        chosen,
        holds,
        doubts,
        has_large_ints: false,
    };
    for number in 0..len.div_ceil(STRIDE).min(TURNS) {
        (turn.number, turn.hands) = (number, (len - number * STRIDE).div_ceil(HAND).min(HANDS));
        // A bit for each half of a column's turn. Each loop asks for one, so that memory is seldom idle.
        let mut unasked = 0_u64;
        for (position, (stride, place)) in turn.strides.iter_mut().zip(places).enumerate() {
            *stride = place.stride(number);
            unasked |= (u64::from(place.is_column) * 0b11) << (2 * position);
        }
        let mut steps = steps.iter();
        while let Some(step) = steps.next() {
            let flag = |position: usize| flags[step.reads[position] as usize][number];
            match step.code {
                Code::Logic(table) => flags[step.sets as usize][number] = logic(table, flag(0), flag(1)),
                Code::Skip(count) if flag(0) == [0; HANDS] => steps = steps.as_slice()[count.into()..].iter(),
                Code::Skip(_) => {}
                _ => {
                    turn.step = step;
                    if unasked != 0 {
                        turn.ahead = next_half(&turn.strides, &mut unasked);
                    }
                    if take_step(&mut turn, flags, &mut stored[number]) {
                        settle(&mut turn, meet);
                    }
                }
            }
        }
        while unasked != 0 {
            let ahead = next_half(&turn.strides, &mut unasked);
            (0..HANDS).for_each(|hand| ask(ahead, hand));
        }
    }
    bytemuck::cast(stored)
}

#[inline(always)]
fn next_half(strides: &[Stride; MOST_PLACES], unasked: &mut u64) -> Stream {
    let half = unasked.trailing_zeros() as usize;
    *unasked &= *unasked - 1;
    // Asked for two turns ahead, cells would be pushed out of the nearest cache before their own.
    strides[half / 2 % MOST_PLACES].stream().from((half % 2 * STRIDE / 2) as isize - STRIDE as isize)
}

#[inline(always)]
fn logic(table: u8, a: Bits, b: Bits) -> Bits {
    let row = |row: u8| u32::from(table >> row & 1).wrapping_neg();
    match table {
        0b1000 => from_fn(|n| a[n] & b[n]),
        0b0100 => from_fn(|n| a[n] & !b[n]),
        _ => from_fn(|n| !a[n] & (!b[n] & row(0) | b[n] & row(1)) | a[n] & (!b[n] & row(2) | b[n] & row(3))),
    }
}
