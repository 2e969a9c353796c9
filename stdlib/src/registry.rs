//! The names by which scripts reach operations.

use crate::arithmetic::*;
use crate::calendar::{DATE, DAY, DAYS_SINCE, MONTH, YEAR, YEARS_BETWEEN};
use crate::dice::{CHANCE, NORMAL, RANDOM, RANDOM_BETWEEN, ROLL_BETWEEN};
use crate::maths::*;
use crate::{Kind, Op};

pub struct Builtin {
    pub name: &'static str,
    /// How it is called, as in `clamp(x, low, high)`.
    pub usage: &'static str,
    pub doc: &'static str,
    /// The first one that the arguments fit, with `int` widened to `num`, is meant.
    pub overloads: &'static [Op],
}

impl Builtin {
    /// Whether its operations take a roll of the dice before the script's arguments.
    pub fn rolls(&self) -> bool {
        self.overloads[0].params.first() == Some(&Kind::Bits)
    }
}

macro_rules! builtins {
    ($($name:literal $usage:literal [$($op:ident),*] $doc:literal)*) => {
        &[$(Builtin { name: $name, usage: $usage, doc: $doc, overloads: &[$(&$op),*] }),*]
    };
}

pub static FUNCTIONS: &[Builtin] = builtins! {
    "min" "min(a, b)" [MIN_INT, MIN_NUM, MIN_DATE] "The lesser of two numbers or dates."
    "max" "max(a, b)" [MAX_INT, MAX_NUM, MAX_DATE] "The greater of two numbers or dates."
    "abs" "abs(x)" [ABS_INT, ABS_NUM] "The number without its sign."
    "sign" "sign(x)" [SIGN_INT, SIGN_NUM] "-1, 0 or 1."
    "clamp" "clamp(x, low, high)" [CLAMP_INT, CLAMP_NUM, CLAMP_DATE] "The nearest value from low to high."
    "lerp" "lerp(a, b, t)" [LERP] "a + (b - a) * t."
    "floor" "floor(x)" [WHOLE, FLOOR] "The nearest int that is not above."
    "ceil" "ceil(x)" [WHOLE, CEIL] "The nearest int that is not below."
    "round" "round(x)" [WHOLE, ROUND] "The nearest int. Halves go away from zero."
    "sqrt" "sqrt(x)" [SQRT] "The square root."
    "pow" "pow(base, exponent)" [POW] "The base raised to the exponent."
    "exp" "exp(x)" [EXP] "e raised to x."
    "ln" "ln(x)" [LN] "The natural logarithm."
    "sin" "sin(radians)" [SIN] "The sine."
    "cos" "cos(radians)" [COS] "The cosine."
    "atan2" "atan2(y, x)" [ATAN2] "The angle of a point, in radians."
    "distance" "distance(x1, y1, x2, y2)" [DISTANCE] "The distance between two points on a plane."
    "date" "date(year, month, day)" [DATE] "That day, or the nearest one."
    "years_between" "years_between(a, b)" [YEARS_BETWEEN] "Whole years from one date to another."
    "random" "random() or random(a, b)" [RANDOM, RANDOM_BETWEEN] "A num from 0 up to 1, or from a up to b."
    "roll" "roll(a, b)" [ROLL_BETWEEN] "An int from a to b, both included."
    "chance" "chance(p)" [CHANCE] "True that share of the time."
    "normal" "normal(mean, sd)" [NORMAL] "A num from the bell curve with that mean and standard deviation."
};

/// Durations are not values, so adding one to a date is not listed here.
pub static OPERATORS: &[Builtin] = builtins! {
    "+" "a + b" [ADD_INT, ADD_NUM] "The sum."
    "-" "a - b or -a" [SUB_INT, SUB_NUM, DAYS_SINCE, NEG_INT, NEG_NUM] "The difference; of two dates, in days."
    "*" "a * b" [MUL_INT, MUL_NUM] "The product."
    "/" "a / b" [QUOTIENT] "The quotient, always as a num."
    "div" "a div b" [DIV_INT, DIV_NUM] "The quotient, rounded toward minus infinity."
    "mod" "a mod b" [MOD_INT, MOD_NUM] "What div leaves over."
};

pub static DATE_PARTS: &[Builtin] = builtins! {
    "year" "d.year" [YEAR] "The year, from 1 to 9999."
    "month" "d.month" [MONTH] "The month, from 1 to 12."
    "day" "d.day" [DAY] "The day of the month, from 1."
};

/// The built-ins that are about the world or a selection, and so are no operations: how each is called, and
/// what it gives.
pub static FORMS: &[(&str, &str)] = &[
    ("today", "The day that is being played."),
    ("start_date", "The day on which the world was made."),
    ("exists(x)", "Whether x is somebody. It is the guard for a `T?`."),
    ("leaving(x)", "Whether x has been removed, and the world has not yet settled."),
    ("controlled(x)", "Whether a player controls x."),
    ("archived(x)", "The archive's copy of a removed entity; of a table or a list, all such copies."),
    ("chain(x.link)", "The source x.link, x.link.link and so on, up to nobody or a repeat."),
    ("count(x in S where …)", "How many members there are. A bare source will do."),
    ("any(x in S: test)", "Whether the test holds for a member; without a test, whether there is one."),
    ("all(x in S: test)", "Whether the test holds for every member."),
    ("sum(x in S: value)", "The total, or 0 for no members."),
    ("min(x in S: value)", "The least number or date. It needs `??` for no members."),
    ("max(x in S: value)", "The greatest number or date. It needs `??` for no members."),
    ("avg(x in S: value)", "The mean. It needs `??` for no members."),
    ("first(x in S where …)", "The first member, or nobody."),
    ("best(x in S: score)", "The first member with the highest score, or nobody."),
    ("pick(x in S: weight)", "A member drawn by dice, or nobody. The weight may be left out."),
];

pub fn find(list: &'static [Builtin], name: &str) -> Option<&'static Builtin> {
    list.iter().find(|builtin| builtin.name == name)
}
