//! Range analysis: the least and the most that a value can be, from the ranges of the columns that it reads.

use std::collections::HashMap;

use fief_stdlib::{Kind as OperandKind, Op};
use fief_store::{Bounds, Schema, ValueType};

use crate::bytecode::{Fold, Number, Opcode, Query, RowRead, Uniform};
use crate::ir::{Class, Kind, Node, Var, deeper};

/// Up to here a num holds every int.
const EXACT_INTS: f64 = (1_u64 << 53) as f64;

/// Rounding keeps the order of nums, so the ends are worked out with the operations themselves.
#[derive(Clone, Copy)]
struct Interval {
    low: f64,
    high: f64,
}

/// `None` stands for any value, even one that is not finite.
type Range = Option<Interval>;

fn between(low: f64, high: f64) -> Range {
    (low.is_finite() && high.is_finite()).then_some(Interval { low, high })
}

fn around(values: impl IntoIterator<Item = f64> + Clone) -> Range {
    let fold = |pick: fn(f64, f64) -> f64| values.clone().into_iter().reduce(pick);
    between(fold(f64::min)?, fold(f64::max)?)
}

fn either(a: Range, b: Range) -> Range {
    around([a?.low, a?.high, b?.low, b?.high])
}

fn of_type(ty: ValueType, bounds: Bounds) -> Range {
    match (ty, bounds) {
        (_, Bounds::Int(low, high)) => between(low as f64, high as f64),
        (_, Bounds::Num(low, high)) => between(low.max(f64::MIN), high.min(f64::MAX)),
        (ValueType::Num, _) => between(f64::MIN, f64::MAX),
        (ValueType::Int, _) => between(i64::MIN as f64, i64::MAX as f64),
        (ValueType::Date, _) => between(i32::MIN.into(), i32::MAX.into()),
        _ => None,
    }
}

/// The most that a variable of a kernel can hold. `None` if that is not known, or the kernel may fault.
pub fn upper_bound(root: &Node, var: Var, schema: &Schema) -> Option<f64> {
    let mut analysis = Analysis { schema, vars: HashMap::new(), may_fault: false };
    analysis.range(root, false);
    analysis.vars.get(&var.id)?.map(|range| range.high).filter(|_| !analysis.may_fault)
}

struct Analysis<'a> {
    schema: &'a Schema,
    vars: HashMap<u32, Range>,
    /// Apart from the limits on turns, whose counts an optimisation may lower.
    may_fault: bool,
}

impl Analysis<'_> {
    fn range(&mut self, node: &Node, is_num: bool) -> Range {
        let (schema, is_num) = (self.schema, is_num || node.class == Class::Num);
        let or_zero = |ty, bounds| either(of_type(ty, bounds), between(0.0, 0.0));
        deeper(|| match node.kind {
            Kind::Constant(word) => around([if is_num { f64::from_bits(word) } else { word as i64 as f64 }]),
            Kind::Var(var) => self.vars.get(&var.id).copied().flatten(),
            Kind::Let(var) | Kind::Assign(var) => {
                let value = self.range(&node.args[0], var.class == Class::Num);
                self.vars.entry(var.id).and_modify(|old| *old = either(*old, value)).or_insert(value);
                None
            }
            Kind::Sequence => node.args.iter().map(|arg| self.range(arg, is_num)).fold(None, |_, last| last),
            Kind::If => {
                self.range(&node.args[0], false);
                either(self.range(&node.args[1], is_num), self.range(&node.args[2], is_num))
            }
            Kind::Row(_, RowRead::Own(column) | RowRead::Column(column)) => {
                of_type(schema[column].ty, schema[column].bounds)
            }
            Kind::Act(Opcode::Apply(op)) => {
                let kinds = op.params().iter().map(|&kind| kind == OperandKind::Num);
                let args: Vec<Range> =
                    node.args.iter().zip(kinds).map(|(arg, is_num)| self.range(arg, is_num)).collect();
                let result = apply(op, &args).filter(|range| {
                    op.result() == OperandKind::Num || range.high.max(-range.low) < EXACT_INTS
                });
                self.may_fault |= op.can_fault() && result.is_none();
                result
            }
            _ => {
                node.args.iter().for_each(|arg| _ = self.range(arg, false));
                self.may_fault |= match &node.kind {
                    Kind::Act(opcode) => opcode.can_fault(),
                    Kind::Reduce { fold, .. } => *fold == Fold::Sum(Number::Int),
                    kind => *kind == Kind::Repeat,
                };
                match node.kind {
                    Kind::Act(Opcode::Query(Query::Column(column))) => {
                        or_zero(schema[column].ty, schema[column].bounds)
                    }
                    Kind::Row(_, RowRead::Variable(id))
                    | Kind::Act(Opcode::Query(Query::Variable(id) | Query::Entry(id))) => {
                        or_zero(schema[id].shape.value(), schema[id].bounds)
                    }
                    Kind::Act(Opcode::Uniform(Uniform::Today | Uniform::StartDate)) => {
                        of_type(ValueType::Date, Bounds::None)
                    }
                    Kind::Act(Opcode::Query(
                        Query::Count(_) | Query::LinkedCount(_) | Query::MemberCount(_),
                    )) => between(0.0, u32::MAX.into()),
                    _ => None,
                }
            }
        })
    }
}

/// `None` also where the operation may fault.
fn apply(op: Op, args: &[Range]) -> Range {
    let arg = |position: usize| args[position];
    let corners = |a: Range, b: Range, work: fn(f64, f64) -> f64| {
        let (a, b) = (a?, b?);
        around([work(a.low, b.low), work(a.low, b.high), work(a.high, b.low), work(a.high, b.high)])
    };
    let rising = |work: fn(f64) -> f64| between(work(arg(0)?.low), work(arg(0)?.high));
    let divisor = || arg(1).filter(|range| range.low > 0.0 || range.high < 0.0);
    match op {
        Op::AddInt | Op::AddNum => corners(arg(0), arg(1), |a, b| a + b),
        Op::SubInt | Op::SubNum | Op::DaysSince => corners(arg(0), arg(1), |a, b| a - b),
        Op::MulInt | Op::MulNum => corners(arg(0), arg(1), |a, b| a * b),
        Op::Quotient => corners(arg(0), divisor(), |a, b| a / b),
        Op::DivInt => {
            corners(arg(0), divisor(), |a, b| a / b).and_then(|range| between(range.low - 1.0, range.high))
        }
        Op::ModInt => either(divisor(), between(0.0, 0.0)),
        Op::MeanTime => corners(arg(0), arg(1).filter(|wait| wait.low > 0.0), |a, b| a / b),
        Op::MinInt | Op::MinNum => corners(arg(0), arg(1), f64::min),
        Op::MaxInt | Op::MaxNum => corners(arg(0), arg(1), f64::max),
        // A NaN comes through a clamp, but an int has none.
        Op::ClampInt => corners(
            corners(arg(0).or(of_type(ValueType::Int, Bounds::None)), arg(1), f64::max),
            arg(2),
            f64::min,
        ),
        Op::ClampNum => corners(corners(arg(0), arg(1), f64::max), arg(2), f64::min),
        Op::NegInt | Op::NegNum => between(-arg(0)?.high, -arg(0)?.low),
        Op::AbsInt | Op::AbsNum => between(0.0, arg(0)?.high.max(-arg(0)?.low)),
        Op::Widen => arg(0).or(of_type(ValueType::Int, Bounds::None)),
        Op::Floor => rising(f64::floor),
        Op::Ceil => rising(f64::ceil),
        Op::Round => rising(f64::round),
        Op::Sqrt => rising(f64::sqrt),
        Op::Seat => between(-1.0, u32::MAX.into()),
        Op::SignInt | Op::SignNum => between(-1.0, 1.0),
        Op::Random => between(0.0, 1.0),
        Op::Year | Op::Month | Op::Day | Op::YearsBetween => between(-19_998.0, 19_998.0),
        _ => None,
    }
}
