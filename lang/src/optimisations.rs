//! The optimisations, in the order in which they are applied.

macro_rules! passes {
    ($($(#[$doc:meta])* $pass:ident $name:literal,)*) => {
        /// One optimisation. None changes a result, but for the order in which nums are summed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $($(#[$doc])* $pass,)*
        }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$pass),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$pass => $name,)*
                }
            }
        }
    };
}

passes! {
    // While a body is lowered to the IR.

    /// Serves `where p.link == x` from an index.
    IndexLookups "index look-ups",
    /// Rolls a small chance, or its bound, for all rows first, and checks an event's head only where it came up.
    ChancePrefilter "chance prefilter",

    // On the IR; see `plan::passes`.

    ConstantFolding "constant folding",
    /// Works out once, before a sweep, the loops that are the same for all its rows.
    Hoisting "hoisting",
    /// Works out once for each linked entity what depends on a row's link alone.
    HoistingByLink "hoisting by link",
    /// Sums additive messages before they are delivered.
    MessageAggregation "message aggregation",
    /// Moves out of a reduction what does not depend on its members.
    LoopInvariantMotion "loop-invariant motion",

    // On the bytecode; see `emit`.

    /// Works out a repeated expression once.
    CommonSubexpressions "common subexpressions",
    /// Packs the live lanes of a branch together where they are few.
    LaneCompaction "lane compaction",

    // While the code runs.

    /// Runs consecutive rules on one table block by block, while each block is in cache.
    SharedScans "shared scans",
    /// Reduces over groups, or a fixed relation, as spans of one array, without listing each lane's members.
    Spans "spans",
    /// Compiles hot kernels and routines to machine code.
    MachineCode "machine code",
    /// In that, takes four rows at a time wherever the code is straight.
    VectorCode "vector code",
}

/// Which passes are on. Tests switch them off to show that none changes a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Optimisations(u32);

impl Optimisations {
    pub const ALL: Optimisations = Optimisations::from_bits(!0);
    pub const NONE: Optimisations = Optimisations(0);

    /// One bit for each of [`Pass::ALL`], from the lowest.
    pub const fn from_bits(bits: u32) -> Optimisations {
        Optimisations(bits & ((1 << Pass::ALL.len()) - 1))
    }

    #[inline]
    pub fn has(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 != 0
    }

    pub fn without(self, pass: Pass) -> Optimisations {
        Optimisations(self.0 & !(1 << pass as u32))
    }
}

impl std::fmt::Debug for Optimisations {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list()
            .entries(Pass::ALL.iter().filter(|&&pass| self.has(pass)).map(|pass| pass.name()))
            .finish()
    }
}
