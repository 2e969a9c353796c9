//! Lends a pipeline its places, with a feed for each that is filled turn by turn.

use arrayvec::ArrayVec;
use fief_lang::bytecode::{Operand, Supply};
use fief_stdlib::fused::{Feed, LaneBuffer, MOST_PLACES, STRIDE};
use fief_stdlib::tile::Lanes;
use fief_store::{BlockColumns, Cells, Entity, Word};

use super::PipelineRows;
use crate::exec::machine::groups::GroupValues;
use crate::exec::machine::{Frame, View};

pub struct Supplier<'a, 'b> {
    pub course: &'b PipelineRows<'b>,
    pub view: View<'a>,
    /// With the first row of their block.
    pub leased: Option<(u32, BlockColumns<'a>)>,
    pub first_hoisted: usize,
    pub ends: &'a [u32],
    pub groups: &'a [Entity],
    pub outer: &'a Frame,
    pub uniform: &'b Frame,
}

#[derive(Default)]
pub struct Supplied<'a> {
    pub places: ArrayVec<LaneBuffer<'a>, MOST_PLACES>,
    pub feeds: ArrayVec<Feed<'a>, MOST_PLACES>,
}

impl<'a> Supplier<'a, '_> {
    /// Adds the next place. `None` if a column ends before the last turn does.
    pub fn supply(
        &mut self,
        supply: Supply,
        (room, values): (&'a mut [Word], &'a mut Vec<Word>),
        Supplied { places, feeds }: &mut Supplied<'a>,
    ) -> Option<()> {
        let (course, view, place) = (self.course, self.view, places.len() as u32);
        let (first, len) = (course.first() as usize, course.lanes().end);
        let mut fed = |feed, room| {
            feeds.push(feed);
            LaneBuffer::temporary(room)
        };
        places.push(match supply {
            Supply::Bound(column)
                if let Some((start, leased)) = &mut self.leased
                    && let Some(words) = leased.words(column) =>
            {
                LaneBuffer::write(&mut words[first - *start as usize..]).in_column(len)?
            }
            Supply::Bound(column) | Supply::Own(column) | Supply::Column(column) => {
                match view.store.cells(column) {
                    Cells::Word(words) => LaneBuffer::read(words.get(first..)?).in_column(len)?,
                    cells if cells.len() < first + len.next_multiple_of(STRIDE) => return None,
                    cells => fed(Feed::narrow(place, cells, first), room),
                }
            }
            Supply::Group(group) => {
                GroupValues::new(group, course.table, self.first_hoisted, view).get_all(self.groups, values);
                fed(Feed::runs(place, self.ends, values), room)
            }
            Supply::Outer(register) => match self.outer.lanes(Operand::Register(register), view) {
                Lanes::Many(words) if course.owners.len() > 1 => {
                    fed(Feed::runs(place, self.ends, &words[course.owners.clone()]), room)
                }
                words => LaneBuffer::uniform(room, len, words.get(course.owners.start)),
            },
            Supply::Uniform(register) => {
                LaneBuffer::uniform(room, len, self.uniform.single(Operand::Register(register))?)
            }
            Supply::Constant(word) => LaneBuffer::uniform(room, len, word),
            Supply::Temporary => LaneBuffer::temporary(room),
        });
        Some(())
    }
}
