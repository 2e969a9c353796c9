//! A world's methods for saving and loading.

use std::io::{self, Write};

use super::migration::{Past, migrate};
use super::{LoadReport, Resumed, Save, SaveError, alone, records};
use crate::content::Content;
use crate::settings::Settings;
use crate::world::World;

impl Resumed {
    fn into_world(self) -> World {
        World { provenance: self.provenance, report: self.report, ..World::of(self.game) }
    }
}

impl World {
    /// Opens a save. The packs may have changed since it was written: it binds by name, key and content, cells
    /// that play cannot write follow their data, and new packs start. [`World::load_report`] tells what was done.
    ///
    /// # Errors
    ///
    /// The save is damaged, holds what the packs no longer declare, or cannot be made to fit them.
    pub fn load(content: &Content, save: &Save, settings: &Settings) -> Result<World, SaveError> {
        save.load(&content.0, settings).map(Resumed::into_world)
    }

    /// Opens a save without its packs, to look and edit. No rule or event runs in it, and a save made from it
    /// keeps its cooldowns, scheduled events, waiting choices and record of the packs.
    ///
    /// # Errors
    ///
    /// The save is damaged.
    pub fn load_alone(save: &Save, settings: &Settings) -> Result<World, SaveError> {
        alone::load(save.read(None)?, settings)
            .map(Resumed::into_world)
            .map_err(|error| error.about(&save.name))
    }

    /// This world under other packs, as if it had been saved and loaded with them.
    ///
    /// # Errors
    ///
    /// As for [`World::load`], or this world was left half-played.
    pub fn with_content(&self, content: &Content, settings: &Settings) -> Result<World, SaveError> {
        let about = |error: SaveError| error.about("the world under these packs");
        self.game.check_whole().map_err(|error| about(SaveError::unfit(error.to_string())))?;
        let (moment, records) =
            (self.provenance.moment(&self.game), self.provenance.records(&self.game.content));
        let past = Past { store: &self.game.store, moment: &moment, records: records.as_deref() };
        let resumed = migrate(&content.0, &records::of_packs(&content.0), past, settings);
        resumed.map(Resumed::into_world).map_err(about)
    }

    /// What loading did to fit this world to its packs. It is empty for a new world.
    pub fn load_report(&self) -> &LoadReport {
        &self.report
    }

    /// What was left out or clamped when it was loaded under [`Settings::drop_unknown`].
    pub fn dropped(&self) -> &[String] {
        &self.report.dropped
    }

    /// Writes a save anywhere. The same world always gives the same bytes.
    ///
    /// # Errors
    ///
    /// Those of the writer, or the world was left half-played.
    pub fn write_save(&self, mut out: impl Write) -> io::Result<()> {
        self.game.check_whole().map_err(io::Error::other)?;
        let records = self.provenance.records(&self.game.content);
        self.game.store.save(&self.provenance.moment(&self.game), records.as_deref(), &mut out)
    }

    /// A hash of all that the world holds, which is the same on any machine and any number of threads.
    /// Of its tables, only the chunks that have changed since the last call are hashed again.
    pub fn fingerprint(&mut self) -> u64 {
        let moment = self.provenance.moment(&self.game);
        self.game.store.fingerprint(&moment)
    }
}
