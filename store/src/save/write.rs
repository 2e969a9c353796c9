//! Writes a store out. The bytes depend on the world alone, and not on the order in which texts were interned.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::blocks::Writer;
use super::{Moment, Records, layout, records};
use crate::with_slice;
use crate::{CHUNK_ROWS, Cells, ColumnId, Holding, Lane, Store, ValueType, VariableId, Word};

impl Store {
    /// The world must have settled: no row is leaving, and every table is tidy.
    pub fn save(&self, moment: &Moment, records: Option<&Records>, out: &mut dyn Write) -> io::Result<()> {
        let (mut writer, records) = (Writer::new(out), records.filter(|records| !records.packs.is_empty()));
        self.write_head(moment, &mut writer);
        records::write_packs(&mut writer, records.map_or(&[], |records| &records.packs));
        self.write_world(&mut writer);
        if let Some(records) = records {
            records::write_starts(&mut writer, records);
        }
        if !self.blobs.is_empty() {
            writer.list(&Vec::from_iter(&self.blobs), |out, (name, bytes)| {
                out.text(name);
                out.counted(bytes);
            });
        }
        writer.finish()
    }

    fn write_head(&self, moment: &Moment, out: &mut Writer) {
        layout::write(out, &self.schema);
        out.one([moment.start, moment.today, moment.seed, moment.statements]);
        out.list(&moment.tries, |out, &(topic, entity, tries)| out.one([topic.0.into(), entity.0, tries]));
    }

    fn write_world(&self, out: &mut Writer) {
        let schema = &*self.schema;
        for table in schema.table_ids() {
            let occupancy = self.seats(table).occupancy();
            out.one([occupancy.rows, occupancy.seats]);
            out.all(&occupancy.live);
            out.counted(&occupancy.generations);
            out.counted(&occupancy.seat_by_row);
            out.counted(&occupancy.originals);
            out.list(&self.keys_by_seat(table).collect::<Vec<_>>(), |out, key| out.text(key));
        }

        // Texts are numbered as they are first met.
        let mut texts = IndexSet::from([0]);
        let mut renumbered =
            |ty, word: Word| if ty == ValueType::Text { texts.insert_full(word).0 as Word } else { word };
        for (column, declared) in (0..).map(ColumnId).zip(&schema.columns) {
            match self.cells(column) {
                Cells::U32(ids) if declared.ty == ValueType::Text => {
                    ids.iter().for_each(|&id| out.one(renumbered(declared.ty, id.into()) as u32))
                }
                links if self.is_narrowed(column) => {
                    let mut room = [0; CHUNK_ROWS as usize];
                    for first in (0..links.len()).step_by(room.len()) {
                        out.all(links.widened(first..links.len().min(first + room.len()), &mut room));
                    }
                }
                cells => with_slice!(Cells, cells, cells => out.all(cells)),
            }
        }
        for (variable, declared) in (0..).map(VariableId).zip(&schema.variables) {
            out.list(
                &self.holdings(variable).collect::<Vec<_>>(),
                |out, held @ Holding { owner, key, value, .. }| {
                    out.one([
                        owner.0,
                        renumbered(declared.shape.key(), *key),
                        renumbered(declared.shape.value(), *value),
                        held.timer_word(),
                    ]);
                },
            );
        }
        for lane in [Lane::Scheduled, Lane::Waiting] {
            out.list(&self.agenda(lane).iter().collect::<Vec<_>>(), |out, (_, entry)| {
                out.one([entry.topic.0.into(), entry.owner.0, entry.due]);
                schema[entry.topic]
                    .fields
                    .iter()
                    .zip(&entry.values)
                    .for_each(|((_, ty), &value)| out.one(renumbered(*ty, value)));
            });
        }
        out.list(&Vec::from_iter(texts)[1..], |out, &id| out.text(self.text(id)));
    }
}
