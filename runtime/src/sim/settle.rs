//! How the world settles.

use fief_store::{Entity, TableId};

use super::events::{Cause, Events};
use super::{Play, State};

/// Empties the queue, removes all that is leaving, and puts grouped tables back in order.
pub fn settle(play: &mut Play, events: &mut Events) {
    events.empty_queue(play);
    let mut taken = 0;
    while taken < play.state.leaving.len() {
        let mut hooks_ran = false;
        while let Some(&(table, entity)) = play.state.leaving.get(taken) {
            taken += 1;
            for &hook in &play.content.event_index.on_remove[table.index()] {
                events.run_and_follow(play, hook, entity, Cause::Removed);
                hooks_ran = true;
            }
            cascade_from(play.state, table, entity);
        }
        // An event may have linked a row to an entity that was already taken.
        for position in 0..if hooks_ran { taken } else { 0 } {
            let (table, entity) = play.state.leaving[position];
            cascade_from(play.state, table, entity);
        }
    }
    if taken > 0 {
        let State { store, context, leaving, .. } = &mut *play.state;
        store.remove(leaving, context.today.word());
        for (table, entity) in leaving.drain(..) {
            if let Some(archive) = store.schema()[table].archive {
                context.makers.note(store, archive, entity);
            }
        }
        play.tell_watches(|watches, world| watches.notice_all(world, "by a removal that cascaded"));
    }
    play.state.store.tidy();
}

fn cascade_from(state: &mut State, table: TableId, entity: Entity) {
    let State { store, leaving, .. } = state;
    let first = leaving.len();
    store.cascading(table, entity, leaving);
    // A row with two links to the entity is listed twice.
    let mut kept = first;
    for position in first..leaving.len() {
        let (table, entity) = leaving[position];
        leaving[kept] = (table, entity);
        kept += usize::from(store.start_leaving(table, entity));
    }
    leaving.truncate(kept);
}
