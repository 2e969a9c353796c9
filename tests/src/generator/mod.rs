//! Writes random, well-typed programs. Their sums of nums are exact in any order, and they stay within the
//! limits, so that the oracle and the machine must agree on them to the bit.

mod arithmetic;
mod declaration;
mod expression;
mod schema;
mod statement;

use fief::Pack;
use fief_stdlib::dice::fold;

use schema::{Schema, Table, Type};

#[derive(Clone)]
pub struct Generated {
    /// Each statement has a line of its own, and so has each setting of its manifest, in a comment.
    pub script: String,
    /// The pairs of `Road`, as a data file.
    pub roads: String,
}

impl Generated {
    pub fn new(seed: u64) -> Generated {
        let mut noise = Noise(fold(0, seed));
        let schema = Schema::new(&mut noise);
        let (script, roads) = (schema.declarations(&mut noise), schema.roads(&mut noise));
        let mut writer = Writer {
            noise,
            schema,
            script,
            functions: vec![],
            events: vec![],
            names: 0,
            body: Body::default(),
        };
        writer.declarations();
        Generated { script: writer.script, roads }
    }

    pub fn pack(&self) -> Pack {
        let mut files = vec![("main.fief", self.script.clone()), ("data/Road.csv", self.roads.clone())];
        files.extend(
            self.script
                .contains("table Realm keyed")
                .then(|| ("data/Realm.csv", schema::KEYED_REALMS.into())),
        );
        let settings = self.script.lines().filter_map(|line| line.strip_prefix("# pack.toml: "));
        files.push(("pack.toml", settings.map(|line| format!("{line}\n")).collect()));
        Pack::from_files("generated", files.into_iter().map(|(name, text)| (name.into(), text.into_bytes())))
    }
}

struct Noise(u64);

impl Noise {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = fold(self.0, 1);
        (self.0 % bound as u64) as usize
    }

    fn one_in(&mut self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

struct Writer {
    noise: Noise,
    schema: Schema,
    script: String,
    functions: Vec<Function>,
    /// The events that can be fired, which are named `e0`, `e1`…, each with its parameter.
    events: Vec<(Table, Type)>,
    names: usize,
    body: Body,
}

/// A function of an entity, which takes a num.
#[derive(Clone)]
struct Function {
    name: String,
    receiver: Table,
    /// An effect has none.
    result: Option<Type>,
    /// The most rows that the oracle looks at in one call.
    cost: usize,
}

/// What is being written.
#[derive(Clone, Default)]
struct Body {
    this: Option<Table>,
    names: Vec<Name>,
    /// How often it may run in a day, counting the loops around it.
    turns: usize,
    most_turns: usize,
    is_rule: bool,
    is_event: bool,
    is_in_loop: bool,
    /// In a stage, where another rule may read what it would write.
    keeps_own_row: bool,
    /// Where a spawn or a fire could set off itself.
    starts_nothing: bool,
}

#[derive(Clone)]
struct Name {
    text: String,
    ty: Type,
    is_assignable: bool,
}

impl Writer {
    fn line(&mut self, text: impl AsRef<str>) {
        self.script += text.as_ref();
        self.script.push('\n');
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}x", self.names)
    }

    /// Runs `write` with names and turns of its own.
    fn nested<R>(&mut self, write: impl FnOnce(&mut Writer) -> R) -> R {
        let outer = self.body.clone();
        let written = write(self);
        self.body = Body { most_turns: self.body.most_turns, ..outer };
        written
    }

    fn declare(&mut self, text: &str, ty: Type, is_assignable: bool) {
        self.body.names.push(Name { text: text.into(), ty, is_assignable });
    }

    /// Whether the oracle has time to look at this many rows here. If so, they count as looked at.
    fn affords(&mut self, rows: usize) -> bool {
        const MOST_TURNS: usize = 60_000;
        let turns = self.body.turns * rows;
        if turns <= MOST_TURNS {
            self.body.most_turns = self.body.most_turns.max(turns);
        }
        turns <= MOST_TURNS
    }
}
