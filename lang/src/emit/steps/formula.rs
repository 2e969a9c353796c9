//! Arithmetic on nums that one fused step can do. A formula grows only in ways that change no bit.

use fief_stdlib::fused::{Arm, Code, FusedStep, Shape};

#[derive(Clone, Copy)]
pub struct Formula {
    shape: Shape,
    from: [u32; 2],
    j: f64,
    k: f64,
    base: Option<u32>,
    low: Option<f64>,
    high: Option<f64>,
    /// With the flag of its lanes.
    arm: Option<(u32, Arm)>,
}

impl Formula {
    /// The num in a place.
    pub fn of(place: u32) -> Formula {
        Formula {
            shape: Shape::Line,
            from: [place, FusedStep::NONE],
            j: 1.0,
            k: -0.0,
            base: None,
            low: None,
            high: None,
            arm: None,
        }
    }

    pub fn widened(place: u32) -> Formula {
        Formula { shape: Shape::Widened, k: 1.0, ..Formula::of(place) }
    }

    /// Times the num in a place.
    pub fn times_place(self, place: u32) -> Option<Formula> {
        let shape = match self.shape {
            Shape::Line if self.j == 1.0 => self.signed(1.0).and(Some(Shape::Product))?,
            Shape::Widened if self.k == 1.0 && !self.is_closed() => Shape::WidenedProduct,
            _ => return None,
        };
        Some(Formula { shape, from: [self.from[0], place], k: 1.0, ..self })
    }

    pub fn is_widened(&self) -> bool {
        self.shape == Shape::Widened
    }

    /// Of two that [`Formula::signed`] gave.
    pub fn sum([a, b]: [Formula; 2]) -> Formula {
        let [a, b] = if b.j == 1.0 { [b, a] } else { [a, b] };
        Formula { shape: Shape::Sum, from: [a.from[0], b.from[0]], k: b.j, ..a }
    }

    /// For one that [`Formula::signed`] gave.
    pub fn plus(self, k: f64) -> Formula {
        Formula { k, ..self }
    }

    /// Times 1 or -1, if it is a multiple of a place and no more.
    pub fn signed(self, sign: f64) -> Option<Formula> {
        let adds_nothing = self.shape == Shape::Line && self.k.to_bits() == (-0.0_f64).to_bits();
        (adds_nothing && !self.is_closed()).then_some(Formula { j: sign * self.j, ..self })
    }

    pub fn times(self, factor: f64) -> Option<Formula> {
        match self.shape {
            Shape::Line if self.j == 1.0 => self.signed(factor),
            Shape::Product | Shape::Widened | Shape::WidenedProduct if self.k == 1.0 && !self.is_closed() => {
                Some(Formula { k: factor, ..self })
            }
            _ => None,
        }
    }

    pub fn at_least(self, low: f64) -> Option<Formula> {
        (!self.is_clamped() && !self.is_choice()).then_some(Formula { low: Some(low), ..self })
    }

    pub fn at_most(self, high: f64) -> Option<Formula> {
        (self.high.is_none() && !self.is_choice()).then_some(Formula { high: Some(high), ..self })
    }

    /// Whether it can be added to a place, times 1 or -1, but not by [`Formula::sum`]. A sum that comes to 0
    /// would have the wrong sign if its terms were negated.
    pub fn takes_base(&self, sign: f64) -> bool {
        self.shape != Shape::Line && !self.is_closed() && (sign > 0.0 || self.shape != Shape::Sum)
    }

    pub fn with_base(self, place: u32, sign: f64) -> Formula {
        Formula { base: Some(place), k: sign * self.k, ..self }
    }

    fn is_clamped(self) -> bool {
        self.low.is_some() || self.high.is_some()
    }

    /// Whether no more arithmetic can be folded into it.
    fn is_closed(self) -> bool {
        self.base.is_some() || self.is_clamped() || self.is_choice()
    }

    pub fn is_choice(&self) -> bool {
        self.arm.is_some()
    }

    /// Itself, if it can be one side of a choice.
    pub fn as_side(self) -> Option<Formula> {
        (!self.is_choice()
            && (self.shape == Shape::Line
                || self.shape == Shape::Sum && self.j == 1.0 && self.base.is_none()))
        .then_some(self)
    }

    /// Of two that [`Formula::as_side`] gave. `site` is where `yes` is stored, if it has a place of its own.
    pub fn choice(flag: u32, (yes, site): (Formula, Option<u32>), no: Formula) -> Formula {
        let range = [yes.low.unwrap_or(f64::NEG_INFINITY), yes.high.unwrap_or(f64::INFINITY)];
        let clamp = yes.is_clamped().then_some(range.map(f64::to_bits));
        Formula {
            arm: Some((flag, Arm { from: yes.from, terms: [yes.j, yes.k].map(f64::to_bits), clamp, site })),
            ..no
        }
    }

    pub fn step(self, code: fn(Shape) -> Code) -> FusedStep {
        FusedStep {
            terms: [self.j, self.k].map(f64::to_bits),
            clamp: [self.low, self.high].map(|end| end.map(f64::to_bits)),
            base: self.base,
            arm: self.arm.map(|(_, arm)| arm),
            reads: [FusedStep::NONE, self.arm.map_or(FusedStep::NONE, |(flag, _)| flag)],
            ..FusedStep::new(code(self.shape), self.from)
        }
    }
}
