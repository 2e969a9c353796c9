//! What the code of a `why` tells the runtime. A part is noted after its own parts, which are all that has been noted
//! at a greater depth since.

use std::sync::Arc;

use fief_store::ValueType;
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    /// `[value]`: that of the expression at this place, unless it has a name.
    Value {
        depth: u32,
        ty: ValueType,
        name: Option<SmolStr>,
    },
    /// The members of a sum are about to be gone through again. Their faults have been met already.
    Members,
    /// `[member, value]`: what one of them adds.
    Member {
        depth: u32,
        member: ValueType,
        ty: ValueType,
    },
    EndMembers,
    /// The clause of a head at this position is about to be worked out. It uses the `let`s at those.
    Start(usize, Arc<[usize]>),
    /// `[holds]`: it is a condition.
    Condition,
    /// `[holds]`: the factor at this place.
    Factor,
    /// `[text]`: the reason of the condition that has just failed.
    Reason,
}
