//! What the compiler and the day may do to save time.

/// Each can be switched off, so that tests can show that none changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Optimisations {
    /// Works out constants.
    pub fold: bool,
    /// Works out once what no row of a sweep changes.
    pub hoist: bool,
    /// Works out once for each linked entity what depends on the link alone.
    pub by_link: bool,
    /// Moves out of a reduction what its members do not change.
    pub lift: bool,
    /// Serves `where p.link == x` from an index.
    pub index: bool,
    /// Works out a repeated expression once.
    pub share: bool,
    /// Packs the live lanes together where they are few.
    pub narrow: bool,
    /// Sums additive messages before they are delivered.
    pub accumulate: bool,
    /// Rolls a small constant chance before an event's head.
    pub sieve: bool,
    /// Runs a stretch of arithmetic as one pass over a tile.
    pub fuse: bool,
    /// Runs consecutive rules on one table block by block, while each block is in cache.
    pub convoy: bool,
    /// Runs what is only reads, arithmetic and sums over many tiles in one go.
    pub flow: bool,
}

impl Optimisations {
    pub const ALL: Optimisations = Optimisations::from_bits(!0);
    pub const COUNT: u32 = 12;

    /// One bit for each field, in order from the lowest.
    pub const fn from_bits(bits: u32) -> Optimisations {
        Optimisations {
            fold: bits & 1 != 0,
            hoist: bits & 1 << 1 != 0,
            by_link: bits & 1 << 2 != 0,
            lift: bits & 1 << 3 != 0,
            index: bits & 1 << 4 != 0,
            share: bits & 1 << 5 != 0,
            narrow: bits & 1 << 6 != 0,
            accumulate: bits & 1 << 7 != 0,
            sieve: bits & 1 << 8 != 0,
            fuse: bits & 1 << 9 != 0,
            convoy: bits & 1 << 10 != 0,
            flow: bits & 1 << 11 != 0,
        }
    }
}
