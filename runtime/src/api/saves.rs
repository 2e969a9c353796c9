//! A world's methods for saving and loading.

use std::io::{self, Write};

use super::World;
use crate::content::Content;
use crate::save::{LoadReport, Resumed, Save, SaveError};
use crate::types::{Error, Settings};

fn world_of(resumed: Resumed) -> World {
    let Resumed { content, game, provenance, report } = resumed;
    World::from_parts(content, game, provenance, report)
}

fn check_language(content: &Content, settings: &Settings) -> Result<(), SaveError> {
    let language = content.0.language(settings.language.as_deref());
    language
        .map(drop)
        .map_err(|mistakes| SaveError::unfit(format!("its language does not load:\n{mistakes}")))
}

impl World {
    /// Opens a save. The packs may have changed since it was written: it binds by name, key and content, cells
    /// that play cannot write follow their data, and new packs start. [`World::load_report`] tells what was done.
    ///
    /// # Errors
    ///
    /// The save is damaged, holds what the packs no longer declare, or cannot be made to fit them.
    pub fn load(content: &Content, save: &Save, settings: &Settings) -> Result<World, SaveError> {
        check_language(content, settings).map_err(|error| error.about("the save"))?;
        save.load(&content.0, settings).map(world_of)
    }

    /// Opens a save without its packs, to look and edit. No rule or event runs in it, and a save made from it
    /// keeps its cooldowns, scheduled events, waiting choices and record of the packs.
    ///
    /// # Errors
    ///
    /// The save is damaged.
    pub fn load_alone(save: &Save, settings: &Settings) -> Result<World, SaveError> {
        save.load_alone(settings).map(world_of)
    }

    /// This world under other packs, as if it had been saved and loaded with them.
    ///
    /// # Errors
    ///
    /// As for [`World::load`], or this world was left half-played.
    pub fn with_content(&self, content: &Content, settings: &Settings) -> Result<World, SaveError> {
        let resumed = self
            .check_whole()
            .map_err(|error| SaveError::unfit(error.to_string()))
            .and_then(|()| check_language(content, settings))
            .and_then(|()| self.provenance.carry_over(&self.content, &self.game.state, &content.0, settings));
        resumed.map(world_of).map_err(|error| error.about("the world under these packs"))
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
        self.check_whole().map_err(io::Error::other)?;
        let records = self.provenance.records(&self.content);
        self.game.state.store.save(
            &self.provenance.moment(&self.content, &self.game.state),
            records.as_deref(),
            &mut out,
        )
    }

    /// Keeps data of the game's own in the saves, or with `None` drops it. No script sees it, and it is outside the
    /// fingerprint, so each player may keep a camera there.
    ///
    /// # Errors
    ///
    /// It is longer than 1 GiB.
    pub fn set_blob<'a>(&mut self, name: &str, bytes: impl Into<Option<&'a [u8]>>) -> Result<(), Error> {
        let blobs = &mut self.game.state.store.blobs;
        match bytes.into() {
            Some(bytes) if bytes.len() > 1 << 30 => {
                return Err(Error::refused(format!("the blob `{name}` is past 1 GiB")));
            }
            Some(bytes) => blobs.insert(name.into(), bytes.into()),
            None => blobs.remove(name),
        };
        Ok(())
    }

    /// What [`World::set_blob`] has kept under this name.
    pub fn blob(&self, name: &str) -> Option<&[u8]> {
        self.game.state.store.blobs.get(name).map(|bytes| &**bytes)
    }

    /// A hash of all that the world holds, which is the same on any machine and any number of threads.
    /// Of its tables, only the chunks that have changed since the last call are hashed again.
    pub fn fingerprint(&mut self) -> u64 {
        let moment = self.provenance.moment(&self.content, &self.game.state);
        self.game.state.store.fingerprint(&moment)
    }
}
