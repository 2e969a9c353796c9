//! Works out, before a sweep, the values that were hoisted out of its kernel.

use std::ops::Range;

use fief_lang::bytecode::{Hoisted, Operand, Sweep};
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_store::{Entity, Word};

use crate::blocks::block_rows;
use crate::budget::{Account, Allowances};
use crate::crew::Batch;
use crate::game::Game;
use crate::machine::{Access, HoistedColumn, Machine, Subjects};

impl Game {
    /// Fills a sweep's hoisted columns, from this one of the world's on. Gives the next free one.
    pub fn hoist(&mut self, sweep: &Sweep, first_hoisted: usize) -> usize {
        let end = first_hoisted + Hoisted::COLUMNS * sweep.hoisted.len();
        self.facts.hoisted.resize_with(self.facts.hoisted.len().max(end), HoistedColumn::default);
        for (hoisted, first) in sweep.hoisted.iter().zip((first_hoisted..).step_by(Hoisted::COLUMNS)) {
            let kernel = &hoisted.kernel;
            let len = 1 + hoisted.over.map_or(0, |table| self.store.seats(table).seat_count() as usize);
            for (column, &yielded) in
                self.facts.hoisted[first..].iter_mut().zip(&kernel.code[kernel.code.len() - 1].args)
            {
                column.reset(if yielded == Operand::Constant(0) { 0 } else { len });
            }
            let fill = |machine: &mut Machine, cells: Range<usize>| {
                machine.first_hoisted = first_hoisted;
                machine.scratch.frame.subjects = Subjects::Members;
                match hoisted.over {
                    Some(_) => machine.run_tile(cells.len(), Mask::first(cells.len())),
                    None => machine.run_routine(),
                }
                for (position, column) in
                    machine.access.view().facts.hoisted[first..][..Hoisted::COLUMNS].iter().enumerate()
                {
                    match machine.yielded(position) {
                        Lanes::One(word) => column.write(cells.start, std::iter::repeat_n(word, cells.len())),
                        Lanes::Many(words) => column.write(cells.start, words.iter().copied()),
                    }
                }
            };
            let Some(table) = hoisted.over else {
                self.with_scratch(|game, scratch| {
                    fill(&mut Machine::new(Access::Exclusive(game), scratch, kernel), 0..1)
                });
                continue;
            };
            let block_rows = block_rows(len, kernel.loops);
            let (blocks, is_worth_threads) =
                (len.div_ceil(block_rows), self.is_worth_threads(len / 2, kernel.loops));
            let (store, facts) = (&self.store, &self.facts);
            let batch =
                Batch { blocks, is_worth_threads, may_pass_share: kernel.loops, ledger: &facts.ledger };
            self.crew.share(batch, |scratch, block| {
                let account = Account { kernel: 0, block };
                scratch.allowed = Allowances::share(&facts.limits, account, blocks);
                let mut machine = Machine::new(Access::Shared { store, facts, lease: None }, scratch, kernel);
                let end = len.min((block + 1) * block_rows);
                for start in (block * block_rows..end).step_by(TILE) {
                    let (cells, seats) = (start..end.min(start + TILE), store.seats(table));
                    let members = &mut machine.scratch.frame.members;
                    members.clear();
                    if seats.is_plain() {
                        members.extend(cells.start as Word..cells.end as Word);
                    } else {
                        members
                            .extend(cells.clone().map(|cell| seats.occupant(Entity(cell as Word).seat()).0));
                    }
                    fill(&mut machine, cells);
                }
                machine.scratch.allowed.report(account, &facts.ledger);
            });
        }
        end
    }
}
