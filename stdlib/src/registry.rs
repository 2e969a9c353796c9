//! The names by which scripts reach operations.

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
        self.overloads[0].params().first() == Some(&Kind::Bits)
    }
}

macro_rules! builtins {
    ($($name:literal $usage:literal [$($op:ident),*] $doc:literal)*) => {
        &[$(Builtin { name: $name, usage: $usage, doc: $doc, overloads: &[$(Op::$op),*] }),*]
    };
}

pub static FUNCTIONS: &[Builtin] = builtins! {
    "min" "min(a, b)" [MinInt, MinNum, MinDate] "The lesser of two numbers or dates."
    "max" "max(a, b)" [MaxInt, MaxNum, MaxDate] "The greater of two numbers or dates."
    "abs" "abs(x)" [AbsInt, AbsNum] "The number without its sign."
    "sign" "sign(x)" [SignInt, SignNum] "-1, 0 or 1."
    "clamp" "clamp(x, low, high)" [ClampInt, ClampNum, ClampDate] "The nearest value from low to high."
    "lerp" "lerp(a, b, t)" [Lerp] "a + (b - a) * t."
    "floor" "floor(x)" [Whole, Floor] "The nearest int that is not above."
    "ceil" "ceil(x)" [Whole, Ceil] "The nearest int that is not below."
    "round" "round(x)" [Whole, Round] "The nearest int. Halves go away from zero."
    "sqrt" "sqrt(x)" [Sqrt] "The square root."
    "pow" "pow(base, exponent)" [Pow] "The base raised to the exponent."
    "exp" "exp(x)" [Exp] "e raised to x."
    "ln" "ln(x)" [Ln] "The natural logarithm."
    "sin" "sin(radians)" [Sin] "The sine."
    "cos" "cos(radians)" [Cos] "The cosine."
    "atan2" "atan2(y, x)" [Atan2] "The angle of a point, in radians."
    "distance" "distance(x1, y1, x2, y2)" [Distance] "The distance between two points on a plane."
    "date" "date(year, month, day)" [Date] "That day, or the nearest one."
    "years_between" "years_between(a, b)" [YearsBetween] "Whole years from one date to another."
    "random" "random() or random(a, b)" [Random, RandomBetween] "A num from 0 up to 1, or from a up to b."
    "roll" "roll(a, b)" [RollBetween] "An int from a to b, both included."
    "chance" "chance(p)" [Chance] "True that share of the time."
    "normal" "normal(mean, sd)" [Normal] "A num from the bell curve with that mean and standard deviation."
};

/// Adding a duration to a date depends on its unit and the calendar, and is not listed here.
pub static OPERATORS: &[Builtin] = builtins! {
    "+" "a + b" [AddInt, AddNum] "The sum."
    "-" "a - b or -a" [SubInt, SubNum, DaysSince, NegInt, NegNum] "The difference; of two dates, in days."
    "*" "a * b" [MulInt, MulNum] "The product."
    "/" "a / b" [Quotient] "The quotient, always as a num."
    "div" "a div b" [DivInt, DivNum] "The quotient, rounded toward minus infinity."
    "mod" "a mod b" [ModInt, ModNum] "What div leaves over."
};

pub static DATE_PARTS: &[Builtin] = builtins! {
    "year" "d.year" [Year] "The year, from -9999 to 9999."
    "month" "d.month" [Month] "The month, from 1."
    "day" "d.day" [Day] "The day of the month, from 1."
};

/// The built-ins that are about the world or a selection, and so are no operations: how each is called, and
/// what it gives.
pub static FORMS: &[(&str, &str)] = &[
    ("today", "The day that is being played."),
    ("start_date", "The day on which the world was made."),
    ("exists(x)", "Whether x is somebody. It is the guard for a `T?`."),
    ("leaving(x)", "Whether x has been removed, and the world has not yet settled."),
    ("controlled(x)", "Whether a player controls x."),
    (
        "days_left(x)",
        "The days until a variable, `map[key]`, `member in list` or row runs out; 0 without a timer.",
    ),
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
