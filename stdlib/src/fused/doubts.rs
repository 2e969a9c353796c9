//! Settles, one by one, the few lanes that a step's vector form cannot.

use fearless_simd::Simd;

use super::lanes::Turn;
use super::{Bits, Code, HAND, Meet, STRIDE};
use crate::FaultKind;
use crate::arithmetic::*;
use crate::maths::{ABS_INT, CLAMP_INT, SQRT};

/// Also clears the doubts.
#[cold]
#[inline(never)]
pub fn settle<S: Simd>(turn: &mut Turn<S>, meet: Meet) {
    let (step, doubts, first) = (turn.step, std::mem::take(&mut turn.doubts), turn.number * STRIDE);
    let is_set = |bits: Bits, lane: usize| bits[lane / HAND] >> (lane % HAND) & 1 != 0;
    let lanes = (0..STRIDE).filter(|&lane| is_set(doubts, lane));
    let op = match step.code {
        Code::AddInt | Code::StoreAddInt => &ADD_INT,
        Code::SubInt | Code::StoreSubInt => &SUB_INT,
        Code::AbsInt => &ABS_INT,
        Code::MulInt => &MUL_INT,
        Code::DivInt | Code::DivByConstant => &DIV_INT,
        Code::ModInt | Code::ModByConstant => &MOD_INT,
        Code::Sqrt => &SQRT,
        Code::Quotient => &QUOTIENT,
        Code::Round => &ROUND,
        Code::Floor => &FLOOR,
        Code::Ceil => &CEIL,
        _ => {
            return lanes.for_each(|lane| {
                let site = step.arm.filter(|_| is_set(turn.chosen, lane)).and_then(|arm| arm.site);
                meet(site.unwrap_or(step.site), first + lane, FaultKind::StoredNotFinite)
            });
        }
    };
    let (from, to) =
        (step.from.map(|place| turn.strides.get(place as usize)), turn.strides[step.to as usize].cells());
    for lane in lanes {
        let [a, b] = from.map(|stride| stride.map_or(step.terms[1], |stride| stride.get(lane / 8)[lane % 8]));
        let (word, fault) = op.apply([a, b, 0, 0]);
        let word = step.bounds.map_or(word, |[low, high]| CLAMP_INT.apply([word, low, high, 0]).0);
        to[lane / 8].as_array_of_cells()[lane % 8].set(word);
        fault.into_iter().for_each(|kind| meet(step.site, first + lane, kind));
    }
}
