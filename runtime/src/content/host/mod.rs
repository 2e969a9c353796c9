//! Rust code that scripts call, or that runs among the rules.

mod externs;
mod script;

use std::path::Path;
use std::sync::Arc;

use fief_lang::program::HostKind;

use crate::content::pack::{Pack, PackError};
use crate::exec::{Call, HostRoutine, HostWork, members_read};
use crate::types::Error;
use crate::types::LoadLimits;
pub(crate) use externs::link;

/// A game's own functions, effects and systems, for [`Content::load_with`](crate::Content::load_with).
///
/// Each is declared by its header, as a script would write it, and by its [`Uses`]. The engine hands it what it
/// reads as slices, a batch of rows at a time, and stores what it writes. So it is typed and scheduled as a
/// script is, and a mistake in a declaration is an error when the content loads.
///
/// A function or system runs on many threads, in batches of any size. For results to be the same everywhere, each
/// row's outputs must depend on that row's inputs alone. If a routine returns an error or panics, the batch's
/// writes are dropped and a fault is recorded. It may use rayon.
///
/// ```
/// use fief::{Content, Host, Pack, Settings, Uses, Value, World};
///
/// let host = Host::new().system("interest for Town", Uses::new().writes(["gold"]), |call| {
///     call.write::<f64>("gold")?.iter_mut().for_each(|gold| *gold *= 1.5);
///     Ok(())
/// });
/// let towns = Pack::from_script("towns", "table Town rows 2 { gold: num = 10 }");
/// let mut world = World::new(&Content::load_with(&[towns], &host)?, &Settings::default())?;
/// world.step();
/// assert_eq!(world.value("Town[1].gold")?, Value::Num(15.0));
/// # Ok::<(), fief::Diagnostics>(())
/// ```
#[derive(Clone, Default)]
pub struct Host {
    registered: Vec<Registered>,
    pub(crate) limits: LoadLimits,
    pub(crate) allows_stand_ins: bool,
    packs: Vec<(String, Arc<MakePack>)>,
}

type MakePack = dyn Fn() -> Pack + Send + Sync;

/// What a host's routine reads and writes. It is given these and nothing else.
///
/// Each is written as a script would write it in that routine's body, and is also its name in a [`Call`].
#[derive(Clone, Debug, Default)]
pub struct Uses {
    reads: Vec<String>,
    writes: Vec<String>,
    additions: Vec<String>,
    conditions: Vec<String>,
    stage: Option<String>,
}

/// A routine, with what its script is written from.
#[derive(Clone)]
struct Registered {
    kind: HostKind,
    uses: Uses,
    routine: Arc<HostRoutine>,
}

impl Pack {
    /// As [`Pack::open`], within a host's limits and with its built-in packs.
    pub fn open_with(path: impl AsRef<Path>, host: &Host) -> Result<Pack, PackError> {
        let built_in =
            |entry: &str| host.packs.iter().find(|(name, _)| name == entry).map(|(_, make)| make());
        Pack::open_within(path.as_ref(), &host.limits, &built_in)
    }
}

impl Host {
    /// One that has nothing registered.
    pub fn new() -> Host {
        Host::default()
    }

    /// Where packs are refused as too large, by [`Pack::open_with`] and when they load.
    #[must_use]
    pub fn limits(self, limits: LoadLimits) -> Host {
        Host { limits: limits.cut_to_safe(), ..self }
    }

    /// Lets packs load whose `extern` routines it lacks, as the `fief` command does. Their stand-ins then run.
    #[must_use]
    pub fn stand_ins(self) -> Host {
        Host { allows_stand_ins: true, ..self }
    }

    /// A pack of the game's own, for [`Pack::open_with`]. An entry of `depends` that is this name, and leads to
    /// nothing on disk, means what `make` gives. That should be a clone of one pack, so that it loads once.
    #[must_use]
    pub fn built_in_pack(mut self, name: &str, make: impl Fn() -> Pack + Send + Sync + 'static) -> Host {
        self.packs.push((name.into(), Arc::new(make)));
        self
    }

    /// A function for any script to call, such as `"warmth(lat: num) -> num"` or `"Town.is_coastal -> flag"`.
    /// It reads its parameters by name, and gives an `int`, `num` or `flag` through [`Call::result`], or a `text`
    /// through [`Call::result_texts`].
    #[must_use]
    pub fn function(
        self,
        header: &str,
        uses: Uses,
        work: impl Fn(&mut Call) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Host {
        self.with(HostKind::Function, header, uses, Box::new(work))
    }

    /// An effect for events to call, such as `"Country.fanfare(tune: text)"`. It is called for one entity at a
    /// time, in the events' order, so it may also act outside the world unless [`Call::is_preview`].
    #[must_use]
    pub fn effect(
        self,
        header: &str,
        uses: Uses,
        work: impl Fn(&mut Call) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Host {
        self.with(HostKind::Effect, header, uses, Box::new(work))
    }

    /// A rule in Rust, such as `"erosion for Location every month priority 5"`. Among rules of its priority it
    /// comes after those of the packs.
    #[must_use]
    pub fn system(
        self,
        header: &str,
        uses: Uses,
        work: impl Fn(&mut Call) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Host {
        self.with(HostKind::System, header, uses, Box::new(work))
    }

    fn with(mut self, kind: HostKind, header: &str, uses: Uses, work: Box<HostWork>) -> Host {
        self.registered.push(Registered::new(kind, header, uses, work));
        self
    }

    pub(crate) fn routines(&self) -> Vec<Arc<HostRoutine>> {
        self.registered.iter().map(|registered| registered.routine.clone()).collect()
    }
}

impl Uses {
    /// Nothing but the routine's parameters.
    pub fn new() -> Uses {
        Uses::default()
    }

    /// Any expressions, such as `"lat"`, `"owner.tax_rate ?? 0"` or `"random()"`.
    #[must_use]
    pub fn reads<'a>(mut self, values: impl IntoIterator<Item = &'a str>) -> Uses {
        self.reads.extend(values.into_iter().map(String::from));
        self
    }

    /// A collection or a list of its entity's, such as `"neighbours"`, with the `int` and `num` columns that it reads of
    /// the members. They are for [`Call::members`] and [`Call::read_members`].
    #[must_use]
    pub fn collection<'a>(mut self, name: &str, columns: impl IntoIterator<Item = &'a str>) -> Uses {
        let columns = columns.into_iter().map(|column| members_read(name, Some(column)));
        self.reads.extend(["self".into(), members_read(name, None)].into_iter().chain(columns));
        self
    }

    /// Places of an `int`, `num`, `flag` or link that it assigns to. Their slices start with the values held.
    #[must_use]
    pub fn writes<'a>(mut self, places: impl IntoIterator<Item = &'a str>) -> Uses {
        self.writes.extend(places.into_iter().map(String::from));
        self
    }

    /// Places that it adds to, such as `"owner.gold"`. Their slices start with zeros. From a system, an amount for
    /// another entity is a message.
    #[must_use]
    pub fn adds_to<'a>(mut self, places: impl IntoIterator<Item = &'a str>) -> Uses {
        self.additions.extend(places.into_iter().map(String::from));
        self
    }

    /// A system or effect is called only for rows where this holds. It is also the guard for what it uses.
    #[must_use]
    pub fn when(mut self, condition: &str) -> Uses {
        self.conditions.push(condition.into());
        self
    }

    /// Systems that give the same header here, such as `"weather priority 5"`, run as one stage. With the name of a
    /// pack's stage, they run in that, after its rules of their priority.
    #[must_use]
    pub fn in_stage(mut self, header: &str) -> Uses {
        self.stage = Some(header.into());
        self
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.registered.iter().map(|registered| &registered.routine.header)).finish()
    }
}
