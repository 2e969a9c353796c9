//! Takes fused steps round a tile, turn by turn.

use std::array::from_fn;
use std::cell::Cell;

use fearless_simd::prelude::*;

use super::codes::take_step;
use super::lanes::{InnerLoop, Subtotals, ask};
use super::place::Stride;
use super::slow_path::settle;
use super::{Bits, Code, FusedStep, HAND, HANDS, MOST_PLACES, Raise, STRIDE, Summand, TURNS, Tile};
use crate::Vectors;
use crate::prefetch::Stream;
use crate::tile::Chooser;
use crate::vectors::dispatch;

/// Runs the steps over the tile.
pub fn run(vectors: Vectors, steps: &[FusedStep], tile: Tile, raise: Raise) {
    dispatch!(vectors, simd => run_with(simd, steps, tile, raise))
}

#[inline(always)]
fn run_with<S: Simd>(
    simd: S,
    steps: &[FusedStep],
    Tile { len, places, flags, stored, mut pipeline }: Tile,
    raise: Raise,
) {
    static IDLE: FusedStep = FusedStep::new(Code::Skip(0), [FusedStep::NONE; 2]);
    let (flags, stored) =
        (bytemuck::cast_slice_mut::<_, [Bits; TURNS]>(flags), bytemuck::cast_slice_mut::<_, Bits>(stored));
    let ([live, chosen, holds, slow], strides) = ([[0; HANDS]; 4], [Stride::UNUSED; _]);
    let mut turn = InnerLoop {
        simd,
        chooser: Chooser::new(simd),
        step: &IDLE,
        strides,
        number: 0,
        hands: 0,
        ahead: Stream::of(steps),
        live,
        chosen,
        holds,
        slow,
        has_large_ints: false,
        subtotals: &Subtotals([const { Cell::new([0; 4]) }; _]),
    };
    // A bit for each half of a column's turn. Each loop asks for one, so that memory is seldom idle.
    let (mut halves, mut moving) = (0_u64, 0_u32);
    for (position, (stride, place)) in turn.strides.iter_mut().zip(places).enumerate() {
        *stride = place.stride(0);
        halves |= (u64::from(place.is_column) * 0b11) << (2 * position);
        moving |= u32::from(place.moves()) << position;
    }
    for (number, stored) in stored[..len.div_ceil(STRIDE)].iter_mut().enumerate() {
        (turn.number, turn.hands) = (number, (len - number * STRIDE).div_ceil(HAND).min(HANDS));
        let (slot, mut unasked, mut unmoved) = (number % TURNS, halves, moving);
        while unmoved != 0 {
            let position = unmoved.trailing_zeros() as usize;
            turn.strides[position] = places[position].stride(number);
            unmoved &= unmoved - 1;
        }
        *stored = [0; HANDS];
        if let Some(pipeline) = &mut pipeline {
            pipeline.start_turn(&turn, places, flags);
        }
        let mut steps = steps.iter();
        while let Some(step) = steps.next() {
            let flag = |position: usize| flags[step.reads[position] as usize][slot];
            match step.code {
                Code::Logic(table) => flags[step.sets as usize][slot] = logic(table, flag(0), flag(1)),
                Code::Skip(count) if flag(0) == [0; HANDS] => steps = steps.as_slice()[count.into()..].iter(),
                Code::Skip(_) => {}
                _ => {
                    turn.step = step;
                    if unasked != 0 {
                        turn.ahead = next_half(&turn.strides, &mut unasked);
                    }
                    if take_step(&mut turn, flags, stored) {
                        settle(&mut turn, raise);
                    }
                }
            }
        }
        for sink in pipeline.iter_mut().flat_map(|pipeline| &mut *pipeline.sinks) {
            if unasked != 0 && matches!(sink.summand, Summand::Ints(_)) {
                turn.ahead = next_half(&turn.strides, &mut unasked);
            }
            turn.live = flags[sink.flag as usize][slot];
            sink.take(&mut turn);
        }
        while unasked != 0 {
            let ahead = next_half(&turn.strides, &mut unasked);
            (0..HANDS).for_each(|hand| ask(ahead, hand));
        }
    }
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
