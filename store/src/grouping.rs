//! Where the groups of a grouped table lie, and which rows have come or gone since they were put in order.

use std::ops::Range;

use crate::bits::{Bits, ones};
use crate::index::{ALL_BUCKETS, Member};
use crate::ordered::Ordered;
use crate::shuffle::Shuffle;
use crate::{Row, Seat, Seats};

#[derive(Clone)]
pub(crate) struct Groups {
    /// Where each group starts among the rows, and then the end.
    starts: Vec<u32>,
    /// The rows that have left their groups.
    departed: Bits,
    departed_count: u32,
    /// For a group whose first rows have left: a row before which all have. Reading need not pass them again.
    fronts: Ordered<u32, u32>,
    /// The group and seat of each row filed since.
    arrivals: Ordered<(u32, u32)>,
}

impl Default for Groups {
    fn default() -> Groups {
        let (departed, fronts, arrivals) = Default::default();
        Groups { starts: vec![0], departed, departed_count: 0, fronts, arrivals }
    }
}

impl Groups {
    #[inline]
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    #[inline]
    pub fn span(&self, buckets: Range<u32>) -> Range<u32> {
        let start_of = |bucket: u32| self.starts[(bucket as usize).min(self.starts.len() - 1)];
        start_of(buckets.start)..start_of(buckets.end)
    }

    /// Whether no row has come or gone.
    #[inline]
    pub fn is_tidy(&self) -> bool {
        self.departed_count == 0 && self.arrivals.is_empty()
    }

    /// Whether sorting afresh costs no more than a few steps for each change.
    #[inline]
    pub fn is_crowded(&self, rows: u32) -> bool {
        self.departed_count as usize + self.arrivals.len() > 32 + (rows as usize + self.starts.len()) / 16
    }

    #[inline]
    pub fn has_arrivals(&self, buckets: Range<u32>) -> bool {
        self.arrivals.range((buckets.start, 0)..(buckets.end, 0)).next().is_some()
    }

    /// The groups that may have rows.
    pub fn buckets(&self) -> impl Iterator<Item = u32> {
        let known = self.starts.len() as u32 - 1;
        let next_from =
            |first: u32| self.arrivals.range((first, 0)..(u32::MAX, 0)).next().map(|entry| entry.0.0);
        (0..known).chain(std::iter::successors(next_from(known), move |&bucket| next_from(bucket + 1)))
    }

    /// A group's rows in seat order, wherever they lie.
    #[inline]
    pub fn rows(&self, bucket: u32, seats: &Seats) -> impl Iterator<Item = Row> {
        let span = self.span(bucket..bucket + 1);
        let front = self.fronts.get(bucket).map_or(span.start, |&front| front);
        let mut stayed = (front..span.end).filter(|&row| !self.departed.contains(row)).map(Row).peekable();
        let mut arrived =
            self.arrivals.range((bucket, 0)..(bucket + 1, 0)).map(|entry| Seat(entry.0.1)).peekable();
        std::iter::from_fn(move || {
            let comes_first = |&seat: &Seat| stayed.peek().is_none_or(|&row| seat < seats.seat_at(row));
            arrived.next_if(comes_first).map(|seat| seats.row_at(seat)).or_else(|| stayed.next())
        })
    }

    pub fn file(&mut self, bucket: u32, member: Member) {
        self.arrivals.insert((bucket, member.seat.0), ());
    }

    pub fn unfile(&mut self, bucket: u32, member: Member) {
        if self.arrivals.remove((bucket, member.seat.0)).is_some() {
            return;
        }
        self.departed.insert(member.row.0);
        self.departed_count += 1;
        let span = self.span(bucket..bucket + 1);
        if self.fronts.get(bucket).map_or(span.start, |&front| front) == member.row.0 {
            let front = (member.row.0..span.end).find(|&row| !self.departed.contains(row));
            self.fronts.insert(bucket, front.unwrap_or(span.end));
        }
    }

    /// Whether a row of this group still lies in it.
    pub fn is_in_place(&self, bucket: u32, member: Member) -> bool {
        self.arrivals.get((bucket, member.seat.0)).is_none()
    }

    /// For a row that has come back to the group that it lies in.
    pub fn put_back(&mut self, bucket: u32, member: Member) {
        if self.arrivals.remove((bucket, member.seat.0)).is_some() {
            self.departed.remove(member.row.0);
            self.departed_count -= 1;
            if self.fronts.get(bucket).is_some_and(|&front| front > member.row.0) {
                self.fronts.insert(bucket, member.row.0);
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + self.departed.heap_bytes() + self.arrivals.heap_bytes()
    }

    /// For rows that lie in order already.
    pub fn start_with_sizes(&mut self, sizes: &[u32]) {
        self.starts.clear();
        self.starts.reserve_exact(sizes.len() + 1);
        self.starts.push(0);
        self.starts.extend(sizes.iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        }));
        self.clear_overlay();
    }

    /// Has `shuffle` put the members into groups of these sizes, each keeping the order given.
    pub fn build(
        &mut self,
        sizes: &[u32],
        members: impl Iterator<Item = (u32, Member)>,
        shuffle: &mut Shuffle,
    ) {
        self.start_with_sizes(sizes);
        // The entry after each group's holds its next row, and so at last its end.
        self.starts.copy_within(..sizes.len(), 1);
        for (bucket, member) in members {
            let next = &mut self.starts[bucket as usize + 1];
            shuffle.jump(member.row.0, *next);
            *next += 1;
        }
    }

    /// Folds the changes in, leaving it to `shuffle` to shift the rows between the changes.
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
        self.fronts.clear();
    }
}
