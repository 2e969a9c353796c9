//! The rows that link to each entity.
//!
//! Rows are filed in buckets. Bucket 0 is nobody's, and any other is its target's seat plus one. Leaving rows stay
//! filed until they are removed.

use std::ops::Range;

use crate::changes::Flag;
use crate::grouping::Groups;
use crate::pool::{Item, Piece, Pool};
use crate::shuffle::Shuffle;
use crate::{Cell, Entity, Row, Seat, Seats};

pub(crate) const NOBODY: u32 = 0;
pub(crate) const ALL_BUCKETS: Range<u32> = 0..u32::MAX;

/// The bucket for a link to one of `targets`.
#[inline]
pub(crate) fn bucket_of(targets: &Seats, link: Entity) -> u32 {
    if targets.row_of(link).is_some() { link.seat().0 + 1 } else { NOBODY }
}

/// A live row, as an index knows it.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub seat: Seat,
    pub row: Row,
    /// Its bucket by the link that its table is grouped by, if there is one.
    pub group: u32,
    pub present: bool,
}

impl Member {
    /// What row order sorts by in a grouped table.
    fn rank(self) -> u64 {
        u64::from(self.group) << 32 | u64::from(self.seat.0)
    }
}

#[derive(Clone)]
enum Buckets {
    /// Of the link that a table is grouped by. It needs no lists, since the rows themselves lie in that order.
    Groups(Groups),
    /// Each bucket's seats, which is row order in a table that is not grouped.
    BySeat(Pool<u32>),
    /// Each bucket's ranks. They stay right when a grouped table's rows shift.
    ByRank(Pool<u64>),
}

#[derive(Clone)]
pub(crate) struct Index {
    buckets: Buckets,
    /// By bucket, unless they are groups. Nobody's stays empty.
    pieces: Vec<Piece>,
    present_counts: Vec<u32>,
    pub verified: Flag,
}

/// An index as it lies in memory. Its slices go by bucket, and may stop short of the last ones.
pub enum Filed<'a> {
    /// Where each group starts among the rows. `None` while spawns, moves or removals wait for a tidy.
    Groups {
        starts: Option<&'a [u32]>,
        present_counts: &'a [u32],
    },
    BySeat {
        pieces: &'a [Piece],
        seats: &'a [Item<u32, ()>],
        present_counts: &'a [u32],
    },
    /// In a grouped table. The low half of each key is a seat.
    ByRank {
        pieces: &'a [Piece],
        ranks: &'a [Item<u64, ()>],
        present_counts: &'a [u32],
    },
}

impl Index {
    pub fn new(is_grouping: bool, is_table_grouped: bool) -> Index {
        let buckets = match (is_grouping, is_table_grouped) {
            (true, _) => Buckets::Groups(Groups::default()),
            (_, true) => Buckets::ByRank(Pool::default()),
            _ => Buckets::BySeat(Pool::default()),
        };
        Index { buckets, pieces: vec![], present_counts: vec![], verified: Flag::default() }
    }

    #[inline]
    pub fn groups(&self) -> Option<&Groups> {
        if let Buckets::Groups(groups) = &self.buckets { Some(groups) } else { None }
    }

    #[inline]
    pub fn groups_mut(&mut self) -> Option<&mut Groups> {
        self.verified.lower();
        if let Buckets::Groups(groups) = &mut self.buckets { Some(groups) } else { None }
    }

    pub fn filed(&self) -> Filed<'_> {
        let (pieces, present_counts) = (&self.pieces[..], &self.present_counts[..]);
        match &self.buckets {
            Buckets::Groups(groups) => {
                Filed::Groups { starts: groups.is_tidy().then(|| groups.starts()), present_counts }
            }
            Buckets::BySeat(pool) => Filed::BySeat { pieces, seats: pool.items(), present_counts },
            Buckets::ByRank(pool) => Filed::ByRank { pieces, ranks: pool.items(), present_counts },
        }
    }

    /// Only groups file the rows that link to nobody.
    #[inline]
    pub fn files(&self, bucket: u32) -> bool {
        bucket != NOBODY || self.groups().is_some()
    }

    #[inline]
    pub fn present_count(&self, bucket: u32) -> u32 {
        self.present_counts.get(bucket as usize).copied().unwrap_or(0)
    }

    /// Visits a bucket's rows in row order, for as long as `visit` says to go on.
    #[inline]
    pub fn visit(&self, bucket: u32, seats: &Seats, mut visit: impl FnMut(Row) -> bool) {
        let piece = self.pieces.get(bucket as usize).copied().unwrap_or_default();
        _ = match &self.buckets {
            Buckets::Groups(groups) => groups.rows(bucket, seats).all(visit),
            Buckets::BySeat(pool) => pool.iter(piece).all(|(seat, ())| visit(Row(seat))),
            Buckets::ByRank(pool) => {
                pool.iter(piece).all(|(rank, ())| visit(seats.row_at(Seat(rank as u32))))
            }
        };
    }

    #[inline]
    pub fn file(&mut self, bucket: u32, member: Member) {
        self.verified.lower();
        if !self.files(bucket) {
            return;
        }
        if bucket as usize >= self.present_counts.len() {
            self.make_room(bucket + 1);
        }
        match &mut self.buckets {
            Buckets::Groups(groups) => groups.file(bucket, member),
            Buckets::BySeat(pool) => _ = pool.insert(&mut self.pieces[bucket as usize], member.seat.0, ()),
            Buckets::ByRank(pool) => _ = pool.insert(&mut self.pieces[bucket as usize], member.rank(), ()),
        }
        self.present_counts[bucket as usize] += u32::from(member.present);
    }

    #[inline]
    pub fn unfile(&mut self, bucket: u32, member: Member) {
        self.verified.lower();
        if !self.files(bucket) {
            return;
        }
        match &mut self.buckets {
            Buckets::Groups(groups) => groups.unfile(bucket, member),
            Buckets::BySeat(pool) => _ = pool.remove(&mut self.pieces[bucket as usize], member.seat.0),
            Buckets::ByRank(pool) => _ = pool.remove(&mut self.pieces[bucket as usize], member.rank()),
        }
        self.present_counts[bucket as usize] -= u32::from(member.present);
    }

    /// Unfiles all of a bucket that is not a group.
    pub fn empty(&mut self, bucket: u32) {
        self.verified.lower();
        let Some(piece) = self.pieces.get_mut(bucket as usize) else { return };
        match &mut self.buckets {
            Buckets::Groups(_) => {}
            Buckets::BySeat(pool) => pool.clear(piece),
            Buckets::ByRank(pool) => pool.clear(piece),
        }
        self.present_counts[bucket as usize] = 0;
    }

    /// One of the bucket's rows is no longer present.
    #[inline]
    pub fn count_out(&mut self, bucket: u32) {
        if self.files(bucket) {
            self.present_counts[bucket as usize] -= 1;
        }
        self.verified.lower();
    }

    /// The reverse of that.
    pub fn count_in(&mut self, bucket: u32) {
        if self.files(bucket) {
            self.present_counts[bucket as usize] += 1;
        }
        self.verified.lower();
    }

    fn make_room(&mut self, bucket_count: u32) {
        self.present_counts.resize(bucket_count as usize, 0);
        if self.groups().is_none() {
            self.pieces.resize(bucket_count as usize, Piece::default());
        }
    }

    /// Files `members`, which come in row order, afresh. Groups leave it to `shuffle` to put the rows in their places.
    pub fn build(
        &mut self,
        members: impl Iterator<Item = (u32, Member)> + Clone,
        bucket_count: u32,
        shuffle: &mut Shuffle,
    ) {
        let is_grouping = self.groups().is_some();
        let members = members.filter(|&(bucket, _)| is_grouping || bucket != NOBODY);
        self.verified.lower();
        self.present_counts.clear();
        self.make_room(bucket_count);
        members.clone().for_each(|(bucket, _)| self.present_counts[bucket as usize] += 1);
        let (pieces, sizes) = (&mut self.pieces, &self.present_counts);
        let mut leaving = vec![];
        let members =
            members.inspect(|&(bucket, member)| leaving.extend((!member.present).then_some(bucket)));
        match &mut self.buckets {
            Buckets::Groups(groups) => groups.build(sizes, members, shuffle),
            Buckets::BySeat(pool) => {
                fill(pool, pieces, sizes, members.map(|(bucket, member)| (bucket, member.seat.0)))
            }
            Buckets::ByRank(pool) => {
                fill(pool, pieces, sizes, members.map(|(bucket, member)| (bucket, member.rank())))
            }
        }
        leaving.into_iter().for_each(|bucket| self.present_counts[bucket as usize] -= 1);
    }

    /// The same for the groups of rows that are all present, and whose buckets are in order.
    pub fn build_sorted(&mut self, buckets: &[impl Cell], bucket_count: u32) {
        self.verified.lower();
        self.present_counts.clear();
        self.make_room(bucket_count);
        for run in buckets.chunk_by(|a, b| a.word() == b.word()) {
            self.present_counts[run[0].word() as usize] = run.len() as u32;
        }
        if let Buckets::Groups(groups) = &mut self.buckets {
            groups.start_with_sizes(&self.present_counts);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let buckets = match &self.buckets {
            Buckets::Groups(groups) => groups.heap_bytes(),
            Buckets::BySeat(pool) => pool.heap_bytes(),
            Buckets::ByRank(pool) => pool.heap_bytes(),
        };
        buckets + size_of_val(&self.pieces[..]) + size_of_val(&self.present_counts[..])
    }
}

fn fill<K: Copy + Default + Ord>(
    pool: &mut Pool<K>,
    pieces: &mut [Piece],
    sizes: &[u32],
    keys: impl Iterator<Item = (u32, K)>,
) {
    pool.clear_all();
    pieces.iter_mut().zip(sizes).for_each(|(piece, &size)| *piece = pool.with_room(size as usize));
    keys.for_each(|(bucket, key)| pool.push(&mut pieces[bucket as usize], key, ()));
}
