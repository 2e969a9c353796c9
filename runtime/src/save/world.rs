//! A world's methods for saving and loading.

use std::io::{self, Write};

use super::{LoadReport, Save, SaveError};
use crate::content::Content;
use crate::settings::Settings;
use crate::world::World;

impl World {
    /// Opens a save. It binds by name and key, so the packs may have changed since it was written.
    ///
    /// # Errors
    ///
    /// The save is damaged, holds what the packs no longer declare, or cannot be made to fit them.
    pub fn load(content: &Content, save: &Save, settings: &Settings) -> Result<World, SaveError> {
        save.load(&content.0, settings).map(|(game, dropped)| World {
            report: LoadReport { dropped, ..LoadReport::default() },
            ..World::of(game)
        })
    }

    /// Opens a save without its packs, to look and edit. No rule or event runs in it, and a save made from it
    /// keeps its cooldowns, scheduled events and waiting choices.
    ///
    /// # Errors
    ///
    /// The save is damaged.
    pub fn load_alone(save: &Save, settings: &Settings) -> Result<World, SaveError> {
        save.load_alone(settings).map(World::of)
    }

    /// This world under other packs, as if it had been saved and loaded with them.
    ///
    /// # Errors
    ///
    /// As for [`World::load`].
    pub fn with_content(&self, content: &Content, settings: &Settings) -> Result<World, SaveError> {
        self.game.under(&content.0, settings).map(|(game, dropped)| World {
            report: LoadReport { dropped, ..LoadReport::default() },
            ..World::of(game)
        })
    }

    /// What was left out when it was loaded under [`Settings::drop_unknown`].
    pub fn dropped(&self) -> &[String] {
        &self.report.dropped
    }

    /// Writes a save anywhere. The same world always gives the same bytes.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write_save(&self, mut out: impl Write) -> io::Result<()> {
        self.game.store.save(&self.game.moment(), &mut out)
    }

    /// A hash of all that the world holds, which is the same on any machine and any number of threads.
    /// Of its tables, only the chunks that have changed since the last call are hashed again.
    pub fn fingerprint(&mut self) -> u64 {
        let moment = self.game.moment();
        self.game.store.fingerprint(&moment)
    }
}
