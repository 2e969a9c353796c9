//! Checks that indexes, groups and pairs hold what a fresh build from the columns would.

use twox_hash::XxHash3_64;

use crate::index::Index;
use crate::{ColumnId, Row, Store};

impl Store {
    /// Allocates nothing, and passes over whatever has not changed since it last held.
    pub fn verify(&self) -> Result<(), String> {
        for (table, state) in self.schema.table_ids().zip(&self.tables) {
            for &link in &state.outgoing {
                if let Some(index) = self.index(link).filter(|index| !index.verified.is_raised()) {
                    self.verify_index(link, index)
                        .map_err(|fault| format!("the index of {} {fault}", self.schema.column_path(link)))?;
                    index.verified.raise();
                }
            }
            if let Some(pairs) = state.pairs.as_ref().filter(|pairs| !pairs.verified.is_raised()) {
                if !self.pairs_agree(table, pairs) {
                    return Err(format!("the pairs of {} differ from its rows", self.schema[table].name));
                }
                pairs.verified.raise();
            }
        }
        Ok(())
    }

    fn verify_index(&self, link: ColumnId, index: &Index) -> Result<(), String> {
        let table = self.schema[link].table;
        let seats = self.seats(table);
        // A sum of hashes tells whether two sets of rows are the same, without a buffer for either.
        let add = |sum: u64, row: Row| sum.wrapping_add(XxHash3_64::oneshot(&row.0.to_le_bytes()));
        let mut filed = 0;
        for bucket in 0..=self.targets(link).map_or(0, |targets| targets.seat_count()) {
            let mut present = 0;
            let (mut last, mut flaw) = (None, None);
            index.visit(bucket, seats, |row| {
                if !seats.is_live(row) || self.bucket_at(link, row) != bucket {
                    flaw = Some(format!("has row {} in bucket {bucket}, where it does not belong", row.0));
                } else if last.replace(self.rank(table, row)) >= last {
                    flaw = Some(format!("has bucket {bucket} out of order"));
                } else {
                    present += u32::from(seats.row_is_present(row));
                    filed = add(filed, row);
                }
                flaw.is_none()
            });
            flaw.map_or(Ok(()), Err)?;
            if present != index.present_count(bucket) {
                return Err(format!("miscounts the {present} rows of bucket {bucket}"));
            }
        }
        let linking = seats.live_rows().filter(|&row| index.files(self.bucket_at(link, row)));
        if linking.fold(0, add) == filed { Ok(()) } else { Err("lacks a row or has one twice".into()) }
    }
}
