//! Every operation, defined once for all tiers.

use crate::FaultKind;
use crate::arithmetic::*;
use crate::calendar::Unit::{Days, Months, Years};
use crate::calendar::{Calendar, Date, Duration, years_between};
use crate::dice::{between, fold, halves, roll, score, standard_normal, unit};
use crate::maths::{greater, lesser, pow, within};

operations! {
    // Arithmetic.

    AddInt "add.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) + i128::from(b)), quick {
        let sum = a.wrapping_add(b);
        (sum, ((a ^ sum) & (b ^ sum)) as u64 >> 63)
    };
    SubInt "sub.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) - i128::from(b)), quick {
        let rest = a.wrapping_sub(b);
        (rest, ((a ^ b) & (a ^ rest)) as u64 >> 63)
    };
    MulInt "mul.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) * i128::from(b)), quick {
        let beyond_half = |x: i64| (x as u64).wrapping_add(1 << 31) >> 32;
        (i64::from(a as i32) * i64::from(b as i32), beyond_half(a) | beyond_half(b))
    };
    DivInt "div.int" (a: i64, b: i64) -> i64 = checked if b == 0 { by_zero() } else { int_div(a, b) }, quick {
        let (quotient, _, is_slow) = quick_division(a, b);
        (quotient, is_slow)
    };
    ModInt "mod.int" (a: i64, b: i64) -> i64 = checked if b == 0 { by_zero() } else { (int_mod(a, b), None) },
    quick {
        let (_, rest, is_slow) = quick_division(a, b);
        (rest, is_slow)
    };
    NegInt "neg.int" (a: i64) -> i64 = checked fit(-i128::from(a)),
        quick (a.wrapping_neg(), u64::from(a == i64::MIN));
    /// For the planner's own counters, which cannot overflow.
    Step "step" (a: i64, b: i64) -> i64 = vector a.wrapping_add(b);
    /// Turns an ascending sort key into a descending one.
    Reverse "reverse" (a: i64) -> i64 = vector !a;
    /// The seat of an entity.
    Seat "seat" (entity: u64) -> i64 = vector i64::from(entity as u32) - 1;

    AddNum "add.num" (a: f64, b: f64) -> f64 = vector a + b;
    SubNum "sub.num" (a: f64, b: f64) -> f64 = vector a - b;
    MulNum "mul.num" (a: f64, b: f64) -> f64 = vector a * b;
    /// `/`.
    Quotient "quotient" (a: f64, b: f64) -> f64 = checked if b == 0.0 { by_zero() } else { (a / b, None) },
        quick (a / b, u64::from(b == 0.0));
    DivNum "div.num" (a: f64, b: f64) -> f64 =
        checked if b == 0.0 { by_zero() } else { (((a - num_mod(a, b)) / b).round(), None) };
    ModNum "mod.num" (a: f64, b: f64) -> f64 = checked if b == 0.0 { by_zero() } else { (num_mod(a, b), None) };
    NegNum "neg.num" (a: f64) -> f64 = vector -a;

    /// An `int` as a `num`.
    Widen "widen" (a: i64) -> f64 = scalar a as f64, quick (small_to_num(a), beyond_small(a));
    Round "round" (a: f64) -> i64 = checked to_int(a.round()), quick quick_to_int(a.round());
    Floor "floor" (a: f64) -> i64 = checked to_int(a.floor()), quick quick_to_int(a.floor());
    Ceil "ceil" (a: f64) -> i64 = checked to_int(a.ceil()), quick quick_to_int(a.ceil());
    /// Rounding an `int`, which must not go through a `num` and lose its low bits.
    Whole "whole" (a: i64) -> i64 = vector a;
    /// A weight or sort key, for which what is not finite counts as 0.
    Finite "finite" (a: f64) -> f64 =
        checked if a.is_finite() { (a, None) } else { (0.0, Some(FaultKind::UsedNotFinite)) },
        quick (a, not_finite(a.to_bits()));
    Rank "rank" (a: f64) -> i64 = vector rank(a);

    // The mathematical built-ins.

    MinInt "min.int" (a: i64, b: i64) -> i64 = vector lesser(a, b);
    MinNum "min.num" (a: f64, b: f64) -> f64 = vector lesser(a, b);
    MinDate "min.date" (a: Date, b: Date) -> Date = vector lesser(a, b);
    MaxInt "max.int" (a: i64, b: i64) -> i64 = vector greater(a, b);
    MaxNum "max.num" (a: f64, b: f64) -> f64 = vector greater(a, b);
    MaxDate "max.date" (a: Date, b: Date) -> Date = vector greater(a, b);
    ClampInt "clamp.int" (x: i64, low: i64, high: i64) -> i64 = vector lesser(greater(x, low), high);
    ClampNum "clamp.num" (x: f64, low: f64, high: f64) -> f64 = vector lesser(greater(x, low), high);
    ClampDate "clamp.date" (x: Date, low: Date, high: Date) -> Date = vector lesser(greater(x, low), high);
    AbsInt "abs.int" (x: i64) -> i64 = checked fit(i128::from(x).abs()),
        quick (x.wrapping_abs(), u64::from(x == i64::MIN));
    AbsNum "abs.num" (x: f64) -> f64 = vector x.abs();
    SignInt "sign.int" (x: i64) -> i64 = vector i64::from(x > 0) - i64::from(x < 0);
    SignNum "sign.num" (x: f64) -> i64 = vector i64::from(x > 0.0) - i64::from(x < 0.0);
    Lerp "lerp" (a: f64, b: f64, t: f64) -> f64 = vector a + (b - a) * t;
    Sqrt "sqrt" (x: f64) -> f64 = checked within(x >= 0.0, x.sqrt()), quick {
        let root = x.sqrt();
        (root, u64::from(root.is_nan()))
    };
    Pow "pow" (base: f64, exponent: f64) -> f64 = checked pow(base, exponent);
    Exp "exp" (x: f64) -> f64 = scalar libm::exp(x);
    Ln "ln" (x: f64) -> f64 = checked within(x > 0.0, libm::log(x));
    Sin "sin" (x: f64) -> f64 = scalar libm::sin(x);
    Cos "cos" (x: f64) -> f64 = scalar libm::cos(x);
    Atan2 "atan2" (y: f64, x: f64) -> f64 = scalar libm::atan2(y, x);
    Distance "distance" (x1: f64, y1: f64, x2: f64, y2: f64) -> f64 =
        vector ((x2 - x1) * (x2 - x1) + (y2 - y1) * (y2 - y1)).sqrt();

    // Dates. These six are for the Gregorian calendar and a unit that is known.
    AddDays "add.days" (date: Date, n: i64) -> Date = checked date.plus(n.into(), Days, Calendar::GREGORIAN),
        quick date.quick_plus(n);
    SubDays "sub.days" (date: Date, n: i64) -> Date = checked date.plus(-i128::from(n), Days, Calendar::GREGORIAN),
        quick date.quick_plus(n.wrapping_neg());
    AddMonths "add.months" (date: Date, n: i64) -> Date = checked date.plus(n.into(), Months, Calendar::GREGORIAN);
    SubMonths "sub.months" (date: Date, n: i64) -> Date =
        checked date.plus(-i128::from(n), Months, Calendar::GREGORIAN);
    AddYears "add.years" (date: Date, n: i64) -> Date = checked date.plus(n.into(), Years, Calendar::GREGORIAN);
    SubYears "sub.years" (date: Date, n: i64) -> Date = checked date.plus(-i128::from(n), Years, Calendar::GREGORIAN);
    Duration "duration" (count: i64, unit: u64) -> Duration = vector Duration::new(count, unit);
    AddDuration "add.duration" (date: Date, span: Duration) -> Date = checked span.shift(date, 1);
    SubDuration "sub.duration" (date: Date, span: Duration) -> Date = checked span.shift(date, -1);
    MeanDays "mean_days" (span: Duration) -> f64 = scalar span.mean_days();
/// `date - date`.
    DaysSince "days_since" (later: Date, earlier: Date) -> i64 = vector later.days_since(earlier);
    Year "year" (date: Date, calendar: Calendar) -> i64 = scalar date.parts(calendar).0;
    Month "month" (date: Date, calendar: Calendar) -> i64 = scalar date.parts(calendar).1;
    Day "day" (date: Date, calendar: Calendar) -> i64 = scalar date.parts(calendar).2;
    Date "date" (year: i64, month: i64, day: i64, calendar: Calendar) -> Date =
        checked Date::nearest(year, month, day, calendar);
    YearsBetween "years_between" (a: Date, b: Date, calendar: Calendar) -> i64 = scalar years_between(a, b, calendar);
/// The chance for each check that gives a mean wait, both in days. No wait is certain.
    MeanTime "mean_time" (between: f64, wait: f64) -> f64 = vector if wait > 0.0 { between / wait } else { 1.0 };

    // Dice.

    Fold "dice.fold" (hash: u64, part: u64) -> u64 = vector fold(hash, part);
    Roll "dice.roll" (key: u64, roller: u64) -> u64 = vector roll(key, roller);
    Random "random" (roll: u64) -> f64 = vector unit(roll);
    RandomBetween "random.between" (roll: u64, a: f64, b: f64) -> f64 = vector a + (b - a) * unit(roll);
    RollBetween "roll" (roll: u64, low: i64, high: i64) -> i64 = scalar between(roll, low, high), quick {
        let span = high.wrapping_sub(low) as u64;
        let ([below, above], faces) = (halves(roll).map(u64::from), u64::from((span as u32).wrapping_add(1)));
        let face = (above * faces + ((below * faces) >> 32)) >> 32;
        (low.wrapping_add(face as i64), span >> 31 | u64::from(high < low))
    };
    Chance "chance" (roll: u64, p: f64) -> bool = vector unit(roll) < p;
    Normal "normal" (roll: u64, mean: f64, sd: f64) -> f64 = scalar mean + sd * standard_normal(roll);
    Score "dice.score" (roll: u64, weight: f64) -> i64 = scalar score(roll, weight);
    /// Orders candidates as [`Op::Score`] does with equal weights, without the logarithm.
    EvenScore "dice.even_score" (roll: u64) -> i64 = vector (roll >> 12) as i64;
}
