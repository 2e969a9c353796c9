//! Where a command's world comes from: packs, a save, or both.

use std::path::PathBuf;

use fief::{Content, Save, Settings, World};

use crate::console::{Console, counted};
use crate::failure::Outcome;
use crate::packs;

#[derive(clap::Args)]
pub struct Loading {
    /// Start from this save instead of a new world
    #[arg(long, value_name = "SAVE")]
    pub load: Option<PathBuf>,
    /// Open a save without what the packs no longer declare, and clamp what no longer fits
    #[arg(long)]
    pub drop_unknown: bool,
    #[command(flatten)]
    playing: Playing,
}

#[derive(clap::Args)]
pub struct Playing {
    /// Generate no machine code; no result depends on it
    #[arg(long)]
    interpret: bool,
    /// The language of what players read, such as `de`; no result depends on it
    #[arg(long, value_name = "TAG")]
    lang: Option<String>,
}

impl Playing {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.interpret, settings.language) = (self.interpret, self.lang.clone());
        settings
    }

    /// Compiles packs, and says so if none has the language.
    pub fn load(&self, packs: &[PathBuf], console: &Console) -> Outcome<Content> {
        let content = packs::load(packs, console)?;
        let first = |tag: &str| tag.split(['-', '_']).next().map(str::to_lowercase);
        if let Some(tag) = self
            .lang
            .as_ref()
            .filter(|tag| content.languages().iter().all(|other| first(other) != first(tag)))
        {
            console.warning(format!("no pack has `text/{tag}.ftl`, so the scripts' own words are used"));
        }
        Ok(content)
    }
}

pub enum Origin {
    New(Content),
    Saved(Content, Save),
    /// A save under its own schema, without rules or events.
    Alone(Save),
}

impl Loading {
    /// A save without packs is of the built-in one.
    pub fn to_play(&self, packs: &[PathBuf], console: &Console) -> Outcome<Origin> {
        let save = self.load.as_deref().map(Save::open).transpose()?;
        let content = self.playing.load(packs, console)?;
        Ok(match save {
            Some(save) => Origin::Saved(content, save),
            None => Origin::New(content),
        })
    }

    /// A save without packs stands alone.
    pub fn to_look(&self, packs: &[PathBuf], console: &Console) -> Outcome<Origin> {
        match self.load.as_deref().filter(|_| packs.is_empty()) {
            Some(path) => Ok(Origin::Alone(Save::open(path)?)),
            None => self.to_play(packs, console),
        }
    }

    pub fn settings(&self) -> Settings {
        let mut settings = self.playing.settings();
        settings.drop_unknown = self.drop_unknown;
        settings
    }
}

impl Origin {
    pub fn world(&self, settings: &Settings) -> Outcome<World> {
        Ok(match self {
            Origin::New(content) => World::new(content, settings)?,
            Origin::Saved(content, save) => World::load(content, save, settings)?,
            Origin::Alone(save) => World::load_alone(save, settings)?,
        })
    }
}

/// Says what loading did to fit a save to the packs.
pub fn warn_of_dropped(world: &World, console: &Console) {
    let report = world.load_report();
    report.pack_changes().iter().for_each(|change| console.remark(change));
    if report.followed_cells() > 0 || !report.pack_changes().is_empty() {
        console.remark(format!("{} followed the packs", counted(report.followed_cells(), "cell")));
    }
    world.dropped().iter().for_each(|dropped| console.warning(format!("dropped {dropped}")));
}
