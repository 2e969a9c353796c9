//! What loading tells the host.

use std::fmt;

/// What loading did to fit a save to the packs.
#[derive(Clone, Debug, Default)]
pub struct LoadReport {
    pub(crate) dropped: Vec<String>,
    pub(super) followed_cells: usize,
    pub(super) pack_changes: Vec<PackChange>,
}

/// A pack, as a save lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedPack {
    /// The `name` in its manifest, or else that of its folder or file.
    pub name: String,
    /// The `version` in its manifest.
    pub version: Option<String>,
    /// A hash of all in it that affects play.
    pub checksum: u64,
}

/// How the packs differ from those that a save lists.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PackChange {
    /// It has joined the game. Its rules and events `on start` have run, unless they came from another pack.
    New(SavedPack),
    /// It is no longer loaded.
    Gone(SavedPack),
    /// It has another name, version or checksum.
    Changed {
        /// As it was saved.
        from: SavedPack,
        /// As it is loaded.
        to: SavedPack,
    },
    /// The packs that have stayed are loaded in another order.
    Reordered,
}

impl LoadReport {
    /// How many cells and variables of the world took a new starting value from the packs.
    pub fn followed_cells(&self) -> usize {
        self.followed_cells
    }

    /// Empty for a save of format 1, which lists no packs.
    pub fn pack_changes(&self) -> &[PackChange] {
        &self.pack_changes
    }
}

impl fmt::Display for SavedPack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

impl fmt::Display for PackChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PackChange::New(pack) => write!(f, "the pack {pack} is new"),
            PackChange::Gone(pack) => write!(f, "the pack {pack} is gone"),
            PackChange::Changed { from, to } if from.name != to.name && from.checksum == to.checksum => {
                write!(f, "the pack {from} is renamed to {to}")
            }
            PackChange::Changed { from, to } if (&from.name, &from.version) != (&to.name, &to.version) => {
                write!(f, "the pack {from} has changed, and is now {to}")
            }
            PackChange::Changed { to, .. } => write!(f, "the pack {to} has changed"),
            PackChange::Reordered => f.write_str("the order of the packs has changed"),
        }
    }
}
