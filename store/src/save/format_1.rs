//! What format 1 leaves unsaid. Its listeners ran as soon as a choice began to wait, so it has no flag for that.

use crate::{Lane, Schema, Topic, ValueType, Word};

fn is_waiting(topic: &Topic) -> bool {
    topic.name.starts_with(Lane::Waiting.name())
}

pub fn upgrade(schema: &mut Schema) {
    for topic in schema.topics.iter_mut().filter(|topic| is_waiting(topic)) {
        topic.fields.push(("listeners have run".into(), ValueType::Flag));
    }
}

/// The values of the fields that [`upgrade`] adds.
pub fn implied_values(version: u32, topic: &Topic) -> &'static [Word] {
    if version == 1 && is_waiting(topic) { &[1] } else { &[] }
}
