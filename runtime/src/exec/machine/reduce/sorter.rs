//! Puts collected members in the order of their keys.

use std::cmp::Ordering;

use fief_lang::bytecode::KeyKind;
use fief_store::Word;

use crate::exec::machine::buffers::{buffers, plain};

/// Up to this many are kept in order as the members go by.
const FEW: usize = 16;

#[derive(Default)]
pub struct Sorter {
    /// Each member's first key, if that is an int, and its position.
    order: Vec<(i64, u32)>,
}

plain!((i64, u32));
buffers!(Sorter: order);

impl Sorter {
    /// Gives the first members, up to a limit. Each record is a member and then its keys.
    #[inline]
    pub fn sort<'a>(
        &'a mut self,
        records: &'a [Word],
        keys: &[KeyKind],
        limit: usize,
        text: impl Fn(Word) -> &'a str,
    ) -> impl Iterator<Item = Word> {
        let width = 1 + keys.len();
        let members = records
            .chunks_exact(width)
            .zip(0..)
            .map(|(record, position)| (if keys[0] == KeyKind::Int { record[1] as i64 } else { 0 }, position));
        // Ties go by position, so an unstable sort gives the stable order without allocating.
        if keys == [KeyKind::Int] {
            self.keep_first(members, limit, Ord::cmp);
        } else {
            let keys_of = |position: u32| &records[position as usize * width + 1..][..keys.len()];
            self.keep_first(members, limit, |a, b| {
                let mut by_key =
                    keys.iter().zip(keys_of(a.1).iter().zip(keys_of(b.1))).map(|(key, (&a, &b))| match key {
                        KeyKind::Int => (a as i64).cmp(&(b as i64)),
                        KeyKind::Text { descending: false } => text(a).cmp(text(b)),
                        KeyKind::Text { descending: true } => text(b).cmp(text(a)),
                    });
                by_key.find(|order| order.is_ne()).unwrap_or(a.1.cmp(&b.1))
            });
        }
        self.order.iter().map(move |member| records[member.1 as usize * width])
    }

    #[inline]
    fn keep_first(
        &mut self,
        members: impl Iterator<Item = (i64, u32)>,
        limit: usize,
        compare: impl Fn(&(i64, u32), &(i64, u32)) -> Ordering,
    ) {
        let order = &mut self.order;
        order.clear();
        if limit > FEW {
            order.extend(members);
            if limit < order.len() {
                order.select_nth_unstable_by(limit, &compare);
                order.truncate(limit);
            }
            return order.sort_unstable_by(compare);
        }
        for member in members {
            if order.len() < limit {
                order.push(member);
            } else if order.last().is_none_or(|last| compare(last, &member).is_lt()) {
                continue;
            }
            let mut place = order.len() - 1;
            while place > 0 && compare(&member, &order[place - 1]).is_lt() {
                order[place] = order[place - 1];
                place -= 1;
            }
            order[place] = member;
        }
    }
}
