//! Settles, one by one, the few lanes that a step's vector form cannot.

use fearless_simd::Simd;

use super::lanes::InnerLoop;
use super::{Bits, Code, HAND, Raise, STRIDE};
use crate::FaultKind;
use crate::Op;

/// Also clears the slow-path flag.
#[cold]
#[inline(never)]
pub fn settle<S: Simd>(turn: &mut InnerLoop<S>, raise: Raise) {
    let (step, slow, first) = (turn.step, std::mem::take(&mut turn.slow), turn.number * STRIDE);
    let is_set = |bits: Bits, lane: usize| bits[lane / HAND] >> (lane % HAND) & 1 != 0;
    let lanes = (0..STRIDE).filter(|&lane| is_set(slow, lane));
    let op = match step.code {
        Code::AddInt | Code::StoreAddInt => Op::AddInt,
        Code::SubInt | Code::StoreSubInt => Op::SubInt,
        Code::AbsInt => Op::AbsInt,
        Code::MulInt => Op::MulInt,
        Code::DivInt | Code::DivByConstant => Op::DivInt,
        Code::ModInt | Code::ModByConstant => Op::ModInt,
        Code::Sqrt => Op::Sqrt,
        Code::Quotient => Op::Quotient,
        Code::Round => Op::Round,
        Code::Floor => Op::Floor,
        Code::Ceil => Op::Ceil,
        _ => {
            return lanes.for_each(|lane| {
                let site = step.arm.filter(|_| is_set(turn.chosen, lane)).and_then(|arm| arm.site);
                raise(site.unwrap_or(step.site), first + lane, FaultKind::StoredNotFinite)
            });
        }
    };
    let (from, to) =
        (step.from.map(|place| turn.strides.get(place as usize)), turn.strides[step.to as usize].cells());
    for lane in lanes {
        let [a, b] = from.map(|stride| stride.map_or(step.terms[1], |stride| stride.get(lane / 8)[lane % 8]));
        let (word, fault) = op.apply([a, b, 0, 0]);
        let word = step.bounds.map_or(word, |[low, high]| Op::ClampInt.apply([word, low, high, 0]).0);
        to[lane / 8].as_array_of_cells()[lane % 8].set(word);
        fault.into_iter().for_each(|kind| raise(step.site, first + lane, kind));
    }
}
