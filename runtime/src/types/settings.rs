//! What a host decides about a world, and about the packs that it loads.

use fief_lang::{parse, plan};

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
    /// Whether to generate no machine code. Results are the same, and hot scripts take longer.
    pub interpret: bool,
    /// The language that players read, such as `de` or `pt-BR`. No result depends on it.
    pub language: Option<String>,
}

/// Past a limit, a script meets a fault and the game goes on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Turns of loops and selections for one entity, in one run of a rule or event.
    pub turns_for_entity: u64,
    /// Turns for one rule or event in a day.
    pub turns_for_day: u64,
    /// Messages and requests from one rule in a day.
    pub messages: u64,
    /// Events that follow from one queued event.
    pub events_in_chain: u64,
    /// Events that fire one another in a row.
    pub chain_length: u32,
    /// Queued events in a day.
    pub events_in_day: u64,
    /// Scheduled events that are outstanding.
    pub scheduled: u64,
    /// Outstanding runs of an event with one entity and the same arguments, past which it cannot schedule another.
    pub repeats: u64,
    /// Rows in one table, beyond which a spawn is dropped.
    pub rows: u32,
    /// The length of a built text.
    pub text_bytes: usize,
    /// The lines that [`World::take_output`](crate::World::take_output) has yet to take, each with 32 bytes more.
    pub log_bytes: usize,
    /// The counts behind `fired(EVENT on x)`. Past it, the event with the most is no longer counted by entity, and
    /// asking is an error. Tests have no such limit.
    pub fired_bytes: usize,
    /// Roughly the instructions that a WebAssembly formula may run for each row of a batch, and for 100 rows more.
    pub fuel_for_row: u64,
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
            log_bytes: 256 << 20,
            fired_bytes: 8 << 20,
            fuel_for_row: 100_000,
        }
    }
}

/// Past a limit, packs are refused with an error. A game sets them with [`Host::limits`](crate::Host::limits).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoadLimits {
    /// The length of a script or `pack.toml`. At most 1 GiB.
    pub script_bytes: u64,
    /// The length of a data file or `keys.lock`. At most 1 GiB.
    pub data_bytes: u64,
    /// Files and folders in a pack's folder.
    pub files: usize,
    /// Folders inside each other. It can only be lowered.
    pub folder_depth: usize,
    /// Packs in a chain of `depends`. It can only be lowered.
    pub depends: usize,
    /// The rows that one table starts with.
    pub starting_rows: u32,
    /// Brackets and blocks inside each other. It can only be lowered.
    pub nesting: usize,
    /// The depth of an expression, with the blocks around it. A chain such as `a + b - c` is one step. It can only
    /// be lowered.
    pub depth: usize,
    /// Conditions in one `if … else if`. It can only be lowered.
    pub arms: usize,
    /// Expressions in one rule or event, once its calls are written out.
    pub expressions: usize,
    /// The length of the code in a WebAssembly module.
    pub module_code_bytes: u64,
    /// The memory of a WebAssembly module. Each thread that calls it has a copy. At most 1 GiB.
    pub module_memory_bytes: u64,
}

impl Default for LoadLimits {
    fn default() -> LoadLimits {
        let parse::Limits { nesting, depth, arms } = parse::Limits::DEFAULT;
        LoadLimits {
            script_bytes: 16 << 20,
            data_bytes: 256 << 20,
            files: 100_000,
            folder_depth: 64,
            depends: 100,
            starting_rows: Limits::default().rows,
            nesting,
            depth,
            arms,
            expressions: plan::MOST_NODES,
            module_code_bytes: 1 << 20,
            module_memory_bytes: 64 << 20,
        }
    }
}

impl LoadLimits {
    /// Spans are 32 bits, and decoding can triple a file's length.
    pub(crate) const LARGEST_FILE: u64 = 1 << 30;

    /// Within what spans can name, and the stack can hold.
    pub(crate) fn cut_to_safe(self) -> LoadLimits {
        let default = LoadLimits::default();
        LoadLimits {
            script_bytes: self.script_bytes.min(LoadLimits::LARGEST_FILE),
            data_bytes: self.data_bytes.min(LoadLimits::LARGEST_FILE),
            module_memory_bytes: self.module_memory_bytes.min(LoadLimits::LARGEST_FILE),
            folder_depth: self.folder_depth.min(default.folder_depth),
            depends: self.depends.min(default.depends),
            starting_rows: self.starting_rows.min(fief_store::MAX_ROWS),
            ..self
        }
    }

    pub(crate) fn of_parser(&self) -> parse::Limits {
        parse::Limits { nesting: self.nesting, depth: self.depth, arms: self.arms }
    }
}
