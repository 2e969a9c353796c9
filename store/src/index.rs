//! The rows that link to each entity: a packed list, and a small overlay of what has changed since.
//!
//! Rows are filed in buckets. Bucket 0 is nobody's, and any other is its target's seat plus one. The link
//! that a table is grouped by needs no list, since the rows themselves lie in that order.

use std::ops::Range;

use crate::bits::{Bits, ones};
use crate::changes::Flag;
use crate::ordered::Ordered;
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
    pub present: bool,
}

impl Member {
    #[inline]
    pub fn at(seats: &Seats, row: Row) -> Member {
        Member { seat: seats.seat_at(row), row, present: seats.row_is_present(row) }
    }
}

/// Leaving rows stay filed until they are removed.
#[derive(Clone, Default)]
pub(crate) struct Index {
    /// Only a grouping index files the rows that link to nobody.
    grouping: bool,
    /// Where each bucket starts in `packed`, or among the rows of a grouped table; and then the end.
    starts: Vec<u32>,
    /// Seats, in row order for each bucket. Seats stay right when a grouped table's rows shift.
    packed: Vec<Seat>,
    /// The packed seats, or the grouped rows, that have left their buckets.
    departed: Bits,
    departed_count: u32,
    /// The bucket and seat of each row filed since.
    arrivals: Ordered<(u32, u32)>,
    present_counts: Vec<u32>,
    pub verified: Flag,
}

impl Index {
    pub fn new(grouping: bool) -> Index {
        Index { grouping, starts: vec![0], ..Index::default() }
    }

    #[inline]
    pub fn is_grouping(&self) -> bool {
        self.grouping
    }

    #[inline]
    pub fn files(&self, bucket: u32) -> bool {
        self.grouping || bucket != NOBODY
    }

    #[inline]
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    #[inline]
    pub fn span(&self, buckets: Range<u32>) -> Range<u32> {
        let start_of = |bucket: u32| self.starts[(bucket as usize).min(self.starts.len() - 1)];
        start_of(buckets.start)..start_of(buckets.end)
    }

    #[inline]
    pub fn present_count(&self, bucket: u32) -> u32 {
        self.present_counts.get(bucket as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn overlay_size(&self) -> usize {
        self.departed_count as usize + self.arrivals.len()
    }

    /// Whether a fresh build costs no more than a few steps for each change in the overlay.
    #[inline]
    pub fn is_crowded(&self, rows: u32) -> bool {
        self.overlay_size() > 32 + (rows as usize + self.present_counts.len()) / 16
    }

    /// The rows that have stayed in these buckets, in row order.
    #[inline]
    pub fn stayed(&self, buckets: Range<u32>, seats: &Seats) -> impl Iterator<Item = Row> {
        self.span(buckets).filter_map(|place| {
            let entry = if self.grouping { place } else { self.packed[place as usize].0 };
            let row = || if self.grouping { Row(entry) } else { seats.row_at(Seat(entry)) };
            (!self.departed.contains(entry)).then(row)
        })
    }

    /// A bucket's seats as they were packed, if those are still its present rows.
    #[inline]
    pub fn as_packed(&self, bucket: u32, seats: &Seats) -> Option<&[Seat]> {
        let span = self.span(bucket..bucket + 1);
        let is_intact = !self.grouping
            && self.present_count(bucket) == span.end - span.start
            && (self.arrivals.is_empty() || self.arrived(bucket..bucket + 1, seats).next().is_none());
        is_intact.then(|| &self.packed[span.start as usize..span.end as usize])
    }

    /// The rows that have come to these buckets, by bucket and seat.
    #[inline]
    pub fn arrived(&self, buckets: Range<u32>, seats: &Seats) -> impl Iterator<Item = Row> {
        let arrivals = self.arrivals.range((buckets.start, 0)..(buckets.end, 0));
        arrivals.map(|&((_, seat), ())| seats.row_at(Seat(seat)))
    }

    pub fn file(&mut self, bucket: u32, member: Member) {
        if self.files(bucket) {
            self.arrivals.insert((bucket, member.seat.0), ());
            self.present_counts.resize(self.present_counts.len().max(bucket as usize + 1), 0);
            self.present_counts[bucket as usize] += u32::from(member.present);
        }
        self.verified.lower();
    }

    pub fn unfile(&mut self, bucket: u32, member: Member) {
        if self.files(bucket) && self.arrivals.remove((bucket, member.seat.0)).is_none() {
            self.departed.insert(if self.grouping { member.row.0 } else { member.seat.0 });
            self.departed_count += 1;
        }
        if member.present {
            self.count_out(bucket);
        }
        self.verified.lower();
    }

    /// One of the bucket's rows is no longer present.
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

    /// Whether a row of this bucket is still where it was packed.
    pub fn is_packed(&self, bucket: u32, member: Member) -> bool {
        self.files(bucket) && self.arrivals.get((bucket, member.seat.0)).is_none()
    }

    /// Takes a row that has come back to where it was packed out of the overlay.
    pub fn put_back(&mut self, bucket: u32, member: Member) {
        if self.arrivals.remove((bucket, member.seat.0)).is_some() {
            self.departed.remove(if self.grouping { member.row.0 } else { member.seat.0 });
            self.departed_count -= 1;
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let lists = self.starts.len() + self.packed.len() + self.present_counts.len();
        lists * size_of::<u32>() + self.departed.heap_bytes() + self.arrivals.heap_bytes()
    }

    /// Sorts `members` into buckets afresh, each keeping the order given. A grouping index leaves it to
    /// `shuffle` to put the rows there.
    pub fn build(
        &mut self,
        members: impl Iterator<Item = (u32, Member)> + Clone,
        bucket_count: u32,
        shuffle: &mut Shuffle,
    ) {
        let grouping = self.grouping;
        let members = members.filter(|&(bucket, _)| grouping || bucket != NOBODY);
        self.present_counts.clear();
        self.present_counts.resize(bucket_count as usize, 0);
        self.starts.clear();
        self.starts.resize(bucket_count as usize + 1, 0);
        // The entry after each bucket's holds its size, then its next place, and so at last its end.
        let cursors = &mut self.starts[1..];
        for (bucket, member) in members.clone() {
            cursors[bucket as usize] += 1;
            self.present_counts[bucket as usize] += u32::from(member.present);
        }
        let mut total = 0;
        for cursor in cursors.iter_mut() {
            total += std::mem::replace(cursor, total);
        }
        self.packed.resize(if grouping { 0 } else { total as usize }, Seat(0));
        for (bucket, member) in members {
            let place = &mut cursors[bucket as usize];
            if grouping {
                shuffle.jump(member.row.0, *place);
            } else {
                self.packed[*place as usize] = member.seat;
            }
            *place += 1;
        }
        self.clear_overlay();
    }

    /// Makes a grouping index of rows that are all present, and whose buckets are in order.
    pub fn build_sorted(&mut self, buckets: &[impl Cell], bucket_count: u32) {
        self.present_counts.clear();
        self.present_counts.resize(bucket_count as usize, 0);
        buckets
            .chunk_by(|a, b| a.word() == b.word())
            .for_each(|run| self.present_counts[run[0].word() as usize] = run.len() as u32);
        self.starts.clear();
        self.starts.reserve_exact(bucket_count as usize + 1);
        self.starts.push(0);
        self.starts.extend(self.present_counts.iter().scan(0, |end, count| {
            *end += count;
            Some(*end)
        }));
        self.clear_overlay();
    }

    /// Folds a grouping index's overlay in, leaving it to `shuffle` to shift the rows between the changes.
    pub fn patch(&mut self, seats: &Seats, bucket_count: u32, shuffle: &mut Shuffle) {
        let end = self.span(ALL_BUCKETS).end;
        let mut departures = ones(self.departed.words().iter().copied()).peekable();
        let (mut from, mut to) = (0, 0);
        for arrival in self.arrivals.iter().map(|&(arrival, ())| Some(arrival)).chain([None]) {
            let place = arrival.map_or(end, |(bucket, seat)| self.place_in_group(bucket, Seat(seat), seats));
            while from < place {
                let departure = departures.next_if(|&row| row < place);
                let staying = from..departure.unwrap_or(place);
                shuffle.shift(staying.clone(), to);
                to += staying.end - staying.start;
                from = departure.map_or(place, |row| row + 1);
            }
            if let Some((_, seat)) = arrival {
                shuffle.jump(seats.row_at(Seat(seat)).0, to);
                to += 1;
            }
        }
        drop(departures);
        self.starts.resize(bucket_count as usize + 1, end);
        self.move_starts();
        self.clear_overlay();
    }

    /// The first of the group's rows that does not come before this seat.
    fn place_in_group(&self, bucket: u32, seat: Seat, seats: &Seats) -> u32 {
        let Range { mut start, mut end } = self.span(bucket..bucket + 1);
        while start < end {
            let middle = start.midpoint(end);
            if seats.seat_at(Row(middle)) < seat { start = middle + 1 } else { end = middle }
        }
        start
    }

    fn move_starts(&mut self) {
        let mut departures = ones(self.departed.words().iter().copied()).peekable();
        let mut arrivals = self.arrivals.iter().map(|&((bucket, _), ())| bucket).peekable();
        let (mut lost, mut gained) = (0, 0);
        for (bucket, start) in (0..).zip(&mut self.starts) {
            while departures.next_if(|row| row < start).is_some() {
                lost += 1;
            }
            while arrivals.next_if(|&arrival| arrival < bucket).is_some() {
                gained += 1;
            }
            *start = *start - lost + gained;
        }
    }

    fn clear_overlay(&mut self) {
        self.departed.reset(0);
        self.departed_count = 0;
        self.arrivals.clear();
        self.verified.lower();
    }
}
