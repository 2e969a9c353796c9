//! The kinds of mistake that `declare` and `check` find.

use crate::diagnostic::Code;

macro_rules! codes {
    ($($name:ident $code:literal)*) => {
        $(pub const $name: Code = Code($code);)*

        pub const ALL: &[Code] = &[$($name),*];
    };
}

codes! {
    UNKNOWN_NAME "N001"
    DECLARED_TWICE "N002"
    AMBIGUOUS_NAME "N003"
    UNKNOWN_KEY "N004"
    BAD_TABLE "N005"
    BAD_LINK "N006"
    BAD_VARIABLE "N007"
    BAD_RANGE "N008"
    RING "N009"
    NOT_CONSTANT "N010"
    CONSTANT_FAULT "N011"
    BAD_DEFAULT "N012"
    UNUSED_NAME "N013"
    EMPTY_TABLE "N014"
    TOO_LARGE "N015"

    WRONG_TYPE "T001"
    BAD_TYPE "T002"
    BAD_OPERANDS "T003"
    BAD_ARGUMENTS "T004"
    NOT_A_SOURCE "T005"
    READ_ONLY "T006"
    BAD_RETURN "T007"
    LINK_NOT_GIVEN "T008"
    TYPE_UNCLEAR "T009"
    BAD_TIMER "T010"

    UNGUARDED "G001"
    NEEDS_FALLBACK "G002"

    MISPLACED_EFFECT "R001"
    MISPLACED_STATEMENT "R002"
    FIXED_ROWS "R003"
    BUILT_TEXT "R004"
    SPAWN_HANDLE "R005"
    STAGE_CONFLICT "R006"
    BROKEN_PROMISE "R007"
    BAD_TIMING "R008"
    BAD_CLAUSE "R009"
    NO_EFFECT "R010"

    NOTHING_TO_OVERRIDE "P101"
    CHANGED_SIGNATURE "P102"

    ONLY_IN_TESTS "X101"

    READ_AFTER_MESSAGE "W101"
    RIVAL_OVERRIDES "W102"
    IGNORED_WORD "W103"
}
