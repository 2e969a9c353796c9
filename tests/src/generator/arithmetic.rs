//! Short arithmetic on a rule's own columns, of the kinds that vector code has short ways for. Its constants
//! reach the sizes at which a step can no longer leave out a test.

use super::Writer;
use super::schema::Type::{Int, Num};
use super::schema::{FIELDS, Table, Type};

const NUM_WRITES: &[&str] = &[
    "+= c",
    "*= c",
    "= n",
    "-= n * c",
    "+= i * c",
    "+= n - n",
    "-= n * n",
    "+= i * n * c",
    "= min(n + c, c)",
    "= max(n * n + n, c)",
    "= clamp(n - n * c, -3, 7)",
    "= n * c + n * c",
    "= n / n",
    "= lerp(n, n * c, n)",
    "= if n < c then n + c else n * c",
    "= if i > k then min(n + n, c) else n",
];
const INT_WRITES: &[&str] = &[
    "+= k",
    "-= k",
    "+= i",
    "-= i div 3",
    "+= i mod 17 + k",
    "= k - i",
    "= abs(i) div 2 + i div 2",
    "= (i + i) mod 1000",
];
const NUMS: &[&str] =
    &["0.5", "0.01", "3.0", "1.0", "0.0", "(-0.25)", "1e160", "1e289", "1e292", "(-1.7e308)"];
const INTS: &[&str] =
    &["1", "40", "(-700)", "1_073_741_823", "4_611_686_018_427_387_904", "9_223_372_036_854_775_807"];

impl Writer {
    /// Writes to a few columns, mostly on both sides of a branch.
    pub(super) fn own_arithmetic(&mut self, table: Table) {
        let columns: Vec<(String, Type)> = (0..1 + self.noise.below(3))
            .map(|_| {
                let ty = self.noise.pick(&[Num, Num, Num, Int]);
                (self.own_column(table, ty), ty)
            })
            .collect();
        let write_all = |writer: &mut Writer| {
            for (column, ty) in &columns {
                let form = writer.noise.pick(if *ty == Num { NUM_WRITES } else { INT_WRITES });
                let write = writer.with_operands(form, table);
                writer.line(format!("{column} {write}"));
            }
        };
        if self.noise.one_in(4) {
            return write_all(self);
        }
        let condition = self.noise.pick(&["n < n", "not (n > c)", "i mod 3 == 1", "k >= i or n == c"]);
        let condition = self.with_operands(condition, table);
        for opening in [format!("if {condition} {{"), "} else {".into()] {
            self.line(opening);
            self.nested(write_all);
        }
        self.line("}");
    }

    fn own_column(&mut self, table: Table, ty: Type) -> String {
        let fields =
            FIELDS.iter().filter(|field| (field.table, field.ty) == (table, ty) && !field.is_exact());
        format!("self.{}", self.noise.pick(&fields.map(|field| field.name).collect::<Vec<_>>()))
    }

    /// `n` and `i` stand for columns of nums and ints, and `c` and `k` for constants.
    fn with_operands(&mut self, form: &str, table: Table) -> String {
        let pieces = form.split_inclusive(|letter: char| !letter.is_alphabetic()).map(|piece| {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphabetic());
            let operand = match word {
                "n" => self.own_column(table, Num),
                "i" => self.own_column(table, Int),
                "c" => self.noise.pick(NUMS).into(),
                "k" => self.noise.pick(INTS).into(),
                _ => word.into(),
            };
            operand + &piece[word.len()..]
        });
        pieces.collect()
    }
}
