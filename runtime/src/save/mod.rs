//! Saves, and opening them under packs that may have changed since.

mod agendas;
mod alignment;
mod alone;
mod cells;
mod diff;
mod file;
mod matching;
mod migration;
mod names;
mod packs;
mod ranges;
mod records;
mod report;
mod rows;
mod seating;
mod unchanged;
mod variables;
mod writes;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use fief_stdlib::calendar::Date;
use fief_store::{Moment, Opened, Saved, Store, Unreadable};

use crate::content::Loaded;
use crate::sim::{Game, State};
use crate::types::Settings;
use migration::Past;
pub use records::Provenance;
pub use report::{LoadReport, PackChange, SavedPack};

/// A save file in memory. Any number of worlds can be loaded from it.
pub struct Save {
    bytes: Vec<u8>,
    /// What messages call it.
    name: String,
    packs: Vec<SavedPack>,
}

/// A world that has been loaded.
pub struct Resumed {
    pub content: Arc<Loaded>,
    pub game: Game,
    pub provenance: Provenance,
    pub report: LoadReport,
}

/// Why a save cannot be loaded.
#[derive(Clone, Debug)]
pub struct SaveError {
    kind: SaveErrorKind,
    message: String,
}

/// What is at fault when a save cannot be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveErrorKind {
    /// The file is missing, or cannot be read.
    File,
    /// It is damaged, or is no save at all.
    Damaged,
    /// A later release wrote it.
    Newer,
    /// It holds what the packs no longer declare, have no room for, or cannot tell apart.
    /// [`Settings::drop_unknown`] opens it without that.
    Unknown,
    /// It cannot be made to fit the packs, or memory.
    Unfit,
}

impl Save {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// It cannot be read, is damaged, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Save, SaveError> {
        let (path, name) = (path.as_ref(), format!("`{}`", path.as_ref().display()));
        // A pipe or a device might never end.
        let bytes = fs::metadata(path).and_then(|about| match about.is_file() {
            true => fs::read(path),
            false => Err(io::Error::other("it is not a file")),
        });
        let bytes = bytes.map_err(|error| {
            let reason = if error.kind() == io::ErrorKind::NotFound {
                "there is no such file".into()
            } else {
                error.to_string()
            };
            SaveError::new(SaveErrorKind::File, format!("cannot load {name}: {reason}"))
        })?;
        Save::checked(bytes, name)
    }

    /// Takes what [`World::write_save`](crate::World::write_save) wrote.
    ///
    /// # Errors
    ///
    /// It is damaged, or has a newer format.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Save, SaveError> {
        Save::checked(bytes, "the save".into())
    }

    /// The first `most` differences from another save, a line each, down to table, entity and column.
    /// They are matched by name and key, so their packs need not be the same.
    ///
    /// # Errors
    ///
    /// One of them is damaged.
    pub fn differences(&self, other: &Save, most: usize) -> Result<Vec<String>, SaveError> {
        Ok(diff::differences([&self.read(None)?, &other.read(None)?], most))
    }

    /// The packs that it was played under, in the order of loading. A save of format 1 lists none.
    pub fn packs(&self) -> &[SavedPack] {
        &self.packs
    }

    fn checked(bytes: Vec<u8>, name: String) -> Result<Save, SaveError> {
        let save = Save { bytes, name, packs: vec![] };
        let packs = Opened::new(&save.bytes).map_err(|error| save.unreadable(&error))?.packs;
        Ok(Save { packs: packs.iter().map(packs::listed).collect(), ..save })
    }

    fn read(&self, content: Option<&Loaded>) -> Result<Saved, SaveError> {
        let schema = content.map(|content| &content.compiled.schema);
        Opened::new(&self.bytes)
            .and_then(|opened| opened.read(schema))
            .map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &Unreadable) -> SaveError {
        let kind = match error {
            Unreadable::NotASave | Unreadable::Damaged(_) => SaveErrorKind::Damaged,
            Unreadable::Newer(_) => SaveErrorKind::Newer,
            Unreadable::TooLarge(_) => SaveErrorKind::Unfit,
        };
        SaveError::new(kind, error.to_string()).about(&self.name)
    }

    pub(crate) fn load_alone(&self, settings: &Settings) -> Result<Resumed, SaveError> {
        alone::load(self.read(None)?, settings).map_err(|error| error.about(&self.name))
    }

    pub(crate) fn load(&self, content: &Arc<Loaded>, settings: &Settings) -> Result<Resumed, SaveError> {
        let (saved, present) = (self.read(Some(content))?, records::of_packs(content));
        match unchanged::pack_changes(content, &present, &saved) {
            Some(pack_changes) => {
                let mut game = resume(content, saved.store, &saved.moment, settings);
                game.state.exceptions = Arc::new(saved.records.unwrap_or_default().exceptions);
                let provenance = Provenance::UnderPacks(game.state.exceptions.clone());
                let report = LoadReport { pack_changes, ..LoadReport::default() };
                Ok(Resumed { content: content.clone(), game, provenance, report })
            }
            None => {
                let past =
                    Past { store: &saved.store, moment: &saved.moment, records: saved.records.as_ref() };
                migration::migrate(content, &present, past, settings).map_err(|error| error.about(&self.name))
            }
        }
    }
}

impl Provenance {
    /// A world under other content, as if it had been saved and loaded.
    pub fn carry_over(
        &self,
        old: &Loaded,
        state: &State,
        new: &Arc<Loaded>,
        settings: &Settings,
    ) -> Result<Resumed, SaveError> {
        let (moment, records) = (self.moment(old, state), self.records(old));
        let past = Past { store: &state.store, moment: &moment, records: records.as_deref() };
        migration::migrate(new, &records::of_packs(new), past, settings)
    }
}

fn moment_of(content: &Loaded, state: &State) -> Moment {
    let context = &state.context;
    let tries = context
        .history
        .tries()
        .map(|(event, entity, tries)| (content.compiled[event].scheduled, entity, tries));
    let mut tries: Vec<_> = tries.collect();
    tries.sort_unstable_by_key(|&(topic, entity, _)| (topic, entity.0));
    Moment {
        start: context.start.word(),
        today: context.today.word(),
        seed: context.seed,
        statements: context.statements,
        tries,
    }
}

/// A world at a moment of its past, over a store that has the content's schema.
fn resume(content: &Loaded, store: Store, moment: &Moment, settings: &Settings) -> Game {
    let mut game = Game::over(content, store, settings);
    let context = &mut game.state.context;
    (context.start, context.today) = (Date::from_word(moment.start), Date::from_word(moment.today));
    (context.seed, context.statements) = (settings.seed.unwrap_or(moment.seed), moment.statements);
    for &(topic, entity, tries) in &moment.tries {
        if let Some(&event) = content.event_index.by_topic.get(&topic) {
            context.history.set_tries(event, entity, tries);
        }
    }
    game
}

impl SaveError {
    fn new(kind: SaveErrorKind, message: String) -> SaveError {
        SaveError { kind, message }
    }

    pub(crate) fn unfit(message: String) -> SaveError {
        SaveError::new(SaveErrorKind::Unfit, message)
    }

    pub(crate) fn about(self, name: &str) -> SaveError {
        SaveError { message: format!("cannot load {name}: {}", self.message), ..self }
    }

    /// What is at fault.
    pub fn kind(&self) -> SaveErrorKind {
        self.kind
    }
}

impl fmt::Display for SaveError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SaveError {}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Save").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}

/// `1 row`, `2 rows`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
