//! What a host decides about a world.

/// How a world is made and run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The seed of the dice, in place of the packs' own or a save's.
    pub seed: Option<u64>,
    /// Whether a save opens without what the packs no longer declare, instead of being refused.
    pub drop_unknown: bool,
    /// Where running scripts are cut short.
    pub limits: Limits,
    /// Whether to time each rule and event, for [`World::costs`](crate::World::costs).
    pub profile: bool,
}

/// Past a limit, a script meets a fault and the game goes on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Turns of loops and selections for one entity, in one run of a rule or event.
    pub turns_for_entity: u64,
    /// Turns for one rule or event in a day. Each block of a table's rows gets an equal share.
    pub turns_for_day: u64,
    /// Messages and requests from one rule in a day, shared out in the same way.
    pub messages: u64,
    /// Events that follow from one queued event.
    pub events_in_chain: u64,
    /// Events that fire one another in a row.
    pub chain_length: u32,
    /// Queued events in a day.
    pub events_in_day: u64,
    /// Scheduled events that are outstanding.
    pub scheduled: u64,
    /// Outstanding runs of an event for one entity, past which the event cannot schedule itself for that entity.
    pub repeats: u64,
    /// Rows in one table, beyond which a spawn is dropped.
    pub rows: u32,
    /// The length of a built text.
    pub text_bytes: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            turns_for_entity: 250_000_000,
            turns_for_day: 4_000_000_000,
            messages: 50_000_000,
            events_in_chain: 1_000_000,
            chain_length: 10_000,
            events_in_day: 20_000_000,
            scheduled: 10_000_000,
            repeats: 1000,
            rows: 100_000_000,
            text_bytes: 65_536,
        }
    }
}
