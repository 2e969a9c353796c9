//! The codes of syntax errors.

use crate::diagnostic::Code;

/// Something else stands where the grammar needs a certain thing.
pub const EXPECTED: Code = Code("S001");
pub const STRAY_CHARACTER: Code = Code("S002");
/// An operator, word or comment from another language.
pub const FOREIGN: Code = Code("S003");
pub const UNCLOSED_TEXT: Code = Code("S004");
pub const BAD_ESCAPE: Code = Code("S005");
pub const BAD_HOLE: Code = Code("S006");
pub const TOO_LARGE: Code = Code("S007");
pub const IMPOSSIBLE_DATE: Code = Code("S008");
pub const RESERVED_WORD: Code = Code("S009");
/// A bracket or brace without its partner.
pub const UNMATCHED: Code = Code("S010");
pub const TOO_DEEP: Code = Code("S011");
pub const ASSIGNMENT_AS_VALUE: Code = Code("S012");
pub const CHAINED_COMPARISON: Code = Code("S013");
pub const BARE_IF: Code = Code("S014");
/// A line starts with a word that starts nothing there.
pub const UNKNOWN_WORD: Code = Code("S015");
pub const REPEATED: Code = Code("S016");
/// Well formed, but in the wrong place.
pub const MISPLACED: Code = Code("S017");
