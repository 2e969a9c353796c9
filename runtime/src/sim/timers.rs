//! What runs out as a day starts.

use fief_lang::bytecode::Effect;

use super::Play;
use super::watch::Writer;

impl Play<'_> {
    /// Timed rows start to leave, in the order of their tables and seats.
    pub(super) fn expire(&mut self) {
        let (compiled, state) = (&self.content.compiled, &mut *self.state);
        let mut rows = std::mem::take(&mut state.spare_rows);
        state.store.expire(state.context.today.word(), |variable, seat| {
            let table = compiled.schema[variable].owner;
            rows.extend(
                table
                    .filter(|table| compiled.marks.timed[table.index()] == Some(variable))
                    .map(|table| (table, seat)),
            );
        });
        rows.sort_unstable();
        for (table, seat) in rows.drain(..) {
            let (entity, write) =
                (self.state.store.seats(table).occupant(seat), Writer::Timer.at(self.state.host_span));
            self.state.start_leaving(table, entity);
            self.tell_watches(|watches, world| {
                watches.notice_effect(world, &Effect::Remove(table), entity, write)
            });
        }
        self.state.spare_rows = rows;
        self.tell_watches(|watches, world| watches.notice_all(world, "as its timer ran out"));
    }
}
