//! Which events run on which occasions, each list in event order and without those that are disabled.

use std::collections::HashMap;

use fief_lang::bytecode::Compiled;
use fief_lang::program::{Cadence, EventId, Program, Timing};
use fief_store::TopicId;

pub struct EventIndex {
    pub on_start: Vec<EventId>,
    pub polled: Vec<EventId>,
    /// By `TableId`.
    pub on_spawn: Vec<Vec<EventId>>,
    /// By `TableId`.
    pub on_remove: Vec<Vec<EventId>>,
    /// By the `EventId` of the event listened to.
    pub listeners: Vec<Vec<EventId>>,
    /// The event of each topic in the agenda. A save without its packs has topics without events.
    pub by_topic: HashMap<TopicId, EventId>,
}

impl EventIndex {
    pub fn of(program: &Program, compiled: &Compiled) -> EventIndex {
        let by_table = vec![vec![]; program.schema().tables.len()];
        let mut event_index = EventIndex {
            on_start: vec![],
            polled: vec![],
            on_spawn: by_table.clone(),
            on_remove: by_table,
            listeners: vec![vec![]; program.events.len()],
            by_topic: HashMap::new(),
        };
        for &id in &program.event_order {
            let topics = compiled[id].waiting.into_iter().chain([compiled[id].scheduled]);
            event_index.by_topic.extend(topics.map(|topic| (topic, id)));
            match (&program[id].timing, program[id].table) {
                _ if program[id].disabled => {}
                (Timing::Every(Cadence::OnStart), _) => event_index.on_start.push(id),
                (Timing::Every(_), _) => event_index.polled.push(id),
                (Timing::OnSpawn, Some(table)) => event_index.on_spawn[table.index()].push(id),
                (Timing::OnRemove, Some(table)) => event_index.on_remove[table.index()].push(id),
                (Timing::Listener { to, .. }, _) => event_index.listeners[to.index()].push(id),
                _ => {}
            }
        }
        event_index
    }
}
