//! Arithmetic on nums that one fused step can do. A formula grows only in ways that change no bit.

use fief_stdlib::fused::{Code, Shape, Step};

#[derive(Clone, Copy)]
pub struct Formula {
    shape: Shape,
    from: [u32; 2],
    j: f64,
    k: f64,
    low: Option<f64>,
    high: Option<f64>,
}

impl Formula {
    /// The num in a place.
    pub fn of(place: u32) -> Formula {
        Formula { shape: Shape::Line, from: [place, Step::NONE], j: 1.0, k: -0.0, low: None, high: None }
    }

    pub fn widened(place: u32) -> Formula {
        Formula { shape: Shape::Widened, k: 1.0, ..Formula::of(place) }
    }

    /// Times the num in a place.
    pub fn times_place(self, place: u32) -> Option<Formula> {
        let shape = match self.shape {
            Shape::Line if self.j == 1.0 => self.signed(1.0).and(Some(Shape::Product))?,
            Shape::Widened if self.k == 1.0 && !self.is_clamped() => Shape::WidenedProduct,
            _ => return None,
        };
        Some(Formula { shape, from: [self.from[0], place], k: 1.0, ..self })
    }

    pub fn is_widened(&self) -> bool {
        self.shape == Shape::Widened
    }

    /// Of two that [`Formula::signed`] gave.
    pub fn sum([a, b]: [Formula; 2]) -> Formula {
        Formula { shape: Shape::Sum, from: [a.from[0], b.from[0]], k: b.j, ..a }
    }

    /// For one that [`Formula::signed`] gave.
    pub fn plus(self, k: f64) -> Formula {
        Formula { k, ..self }
    }

    /// Times 1 or -1, if it is a multiple of a place and no more.
    pub fn signed(self, sign: f64) -> Option<Formula> {
        let adds_nothing = self.shape == Shape::Line && self.k.to_bits() == (-0.0_f64).to_bits();
        (adds_nothing && !self.is_clamped()).then_some(Formula { j: sign * self.j, ..self })
    }

    pub fn times(self, factor: f64) -> Option<Formula> {
        match self.shape {
            Shape::Line if self.j == 1.0 => self.signed(factor),
            Shape::Product | Shape::Widened | Shape::WidenedProduct
                if self.k == 1.0 && !self.is_clamped() =>
            {
                Some(Formula { k: factor, ..self })
            }
            _ => None,
        }
    }

    pub fn at_least(self, low: f64) -> Option<Formula> {
        (!self.is_clamped()).then_some(Formula { low: Some(low), ..self })
    }

    pub fn at_most(self, high: f64) -> Option<Formula> {
        self.high.is_none().then_some(Formula { high: Some(high), ..self })
    }

    fn is_clamped(self) -> bool {
        self.low.is_some() || self.high.is_some()
    }

    pub fn step(self, code: fn(Shape) -> Code) -> Step {
        let clamp = [self.low.unwrap_or(f64::NEG_INFINITY), self.high.unwrap_or(f64::INFINITY)];
        Step {
            terms: [self.j, self.k].map(f64::to_bits),
            clamp: self.is_clamped().then(|| clamp.map(f64::to_bits)),
            ..Step::new(code(self.shape), self.from)
        }
    }
}
