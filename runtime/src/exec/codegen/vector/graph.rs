//! Straight code on four lanes, as a graph in which equal values are one node.
//!
//! A flag is a word of all ones or all zeros. Each node has a range that holds its value as an int, so that most
//! tests for overflow can be left out.

use fief_store::{Width, Word};
use indexmap::IndexSet;

/// A node's operands have lower ids than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub usize);

pub const FALSE: Id = Id(0);
pub const TRUE: Id = Id(1);

/// Memory that is read or written four lanes at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// By row, from the address in this slot.
    Cells(usize, Width),
    /// Words by lane, from the address in this slot.
    Buffer(usize),
    /// Words by lane, from this slot on.
    Slots(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Word),
    Slot(usize),
    /// A word for each run, from this slot on.
    ByRun(usize),
    /// A bit for each lane, from this slot on.
    Bits(usize),
    Row,
    /// The lanes that belong to the run at hand, and those of them that count.
    InRun,
    Entry,
    Load(Stream),
    /// From the array whose address is in this slot. Every index lies within it.
    Gather(usize, Width, Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    /// `flag, yes, no`.
    Blend(Id, Id, Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Sqrt,
    Floor,
    Ceil,
    Truncate,
    Left(u8),
    Right(u8),
    /// Each half of a word by itself.
    HalvesRight(u8),
    SwapHalves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    AddHalves,
    MulHalves,
    /// Of the low halves.
    MulSigned,
    MulUnsigned,
    Right,
    And,
    /// `not a and b`.
    NotAnd,
    Or,
    Xor,
    Equal,
    Greater,
    AddNum,
    SubNum,
    MulNum,
    DivNum,
    /// These give their second operand unless the first is less, or greater.
    MinNum,
    MaxNum,
    EqualNum,
    LessNum,
    AtMostNum,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Add | AddHalves
                | MulHalves
                | MulSigned
                | MulUnsigned
                | And
                | Or
                | Xor
                | Equal
                | AddNum
                | MulNum
                | EqualNum
        )
    }
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let (all, count) = match self {
            Node::Gather(.., a) | Node::Unary(_, a) => ([a; 3], 1),
            Node::Binary(_, a, b) => ([a, b, b], 2),
            Node::Blend(a, b, c) => ([a, b, c], 3),
            _ => ([FALSE; 3], 0),
        };
        all.into_iter().take(count)
    }
}

/// The least and the greatest.
pub type Range = [i64; 2];

const ANY: Range = [i64::MIN, i64::MAX];
pub const FLAG: Range = [-1, 0];

pub struct Graph {
    nodes: IndexSet<Node>,
    ranges: Vec<Range>,
    /// Whether it is the same throughout a run.
    is_invariant: Vec<bool>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Graph {
    pub fn new() -> Graph {
        let mut graph = Graph { nodes: IndexSet::new(), ranges: vec![], is_invariant: vec![] };
        assert_eq!([graph.int(0), graph.int(-1)], [FALSE, TRUE]);
        graph
    }

    pub fn add(&mut self, node: Node) -> Id {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.ranges.push(self.range_of(node));
            self.is_invariant.push(match node {
                Node::Bits(_) | Node::Row | Node::InRun | Node::Entry | Node::Load(_) => false,
                _ => node.operands().all(|operand| self.is_invariant(operand)),
            });
        }
        Id(index)
    }

    fn range_of(&self, node: Node) -> Range {
        let wide = |id| self.range(id).map(i128::from);
        let spanning = |ends: &[i128]| {
            let ends = [ends.iter().min(), ends.iter().max()].map(|end| i64::try_from(*end?).ok());
            if let [Some(low), Some(high)] = ends { [low, high] } else { ANY }
        };
        match node {
            Node::Constant(word) => [word as i64; 2],
            Node::Row => [0, u32::MAX as i64 / 2 - 1],
            Node::Bits(_) | Node::InRun | Node::Entry => FLAG,
            Node::Load(Stream::Cells(_, width)) | Node::Gather(_, width, _) if width != Width::Word => {
                let lowest = (width.extend(1 << (8 * width.bytes() - 1)) as i64).min(0);
                [lowest, lowest + (1 << (8 * width.bytes())) - 1]
            }
            Node::Unary(Unary::Right(by @ 1..), _) => [0, (u64::MAX >> by) as i64],
            Node::Blend(_, yes, no) => spanning([wide(yes), wide(no)].as_flattened()),
            Node::Binary(binary, a, b) => {
                let ([a0, a1], [b0, b1], flags) = (wide(a), wide(b), [a, b].map(|id| self.is_flag(id)));
                let are_halves = [a0, a1, b0, b1].into_iter().all(|end| i32::try_from(end).is_ok());
                match binary {
                    Binary::Add => spanning(&[a0 + b0, a1 + b1]),
                    Binary::Sub => spanning(&[a0 - b1, a1 - b0]),
                    Binary::MulSigned if are_halves => spanning(&[a0 * b0, a0 * b1, a1 * b0, a1 * b1]),
                    Binary::Equal
                    | Binary::Greater
                    | Binary::EqualNum
                    | Binary::LessNum
                    | Binary::AtMostNum => FLAG,
                    Binary::And | Binary::NotAnd | Binary::Or | Binary::Xor if flags == [true; 2] => FLAG,
                    Binary::And | Binary::NotAnd if flags[0] || b0 >= 0 => spanning(&[0, b0, b1]),
                    Binary::And if flags[1] || a0 >= 0 => spanning(&[0, a0, a1]),
                    _ => ANY,
                }
            }
            _ => ANY,
        }
    }

    pub fn range(&self, id: Id) -> Range {
        self.ranges[id.0]
    }

    fn is_flag(&self, id: Id) -> bool {
        self.range(id).iter().all(|end| FLAG.contains(end))
    }

    /// For a value that is known, or has been tested, to lie in this range.
    pub fn narrow(&mut self, id: Id, [low, high]: Range) -> Id {
        let known = self.range(id);
        if low <= known[1] && known[0] <= high {
            self.ranges[id.0] = [known[0].max(low), known[1].min(high)];
        }
        id
    }

    pub fn is_invariant(&self, id: Id) -> bool {
        self.is_invariant[id.0]
    }

    /// The nodes that these need, in order. The search ends at those for which `is_leaf` holds.
    pub fn needed(&self, roots: impl Iterator<Item = Id>, is_leaf: impl Fn(Id) -> bool) -> Vec<Id> {
        let mut is_needed = vec![false; self.nodes.len()];
        roots.for_each(|root| is_needed[root.0] = true);
        for id in (0..self.nodes.len()).rev().map(Id) {
            if is_needed[id.0] && !is_leaf(id) {
                self[id].operands().for_each(|operand| is_needed[operand.0] = true);
            }
        }
        (0..self.nodes.len()).map(Id).filter(|id| is_needed[id.0]).collect()
    }

    pub fn int(&mut self, value: i64) -> Id {
        self.add(Node::Constant(value as Word))
    }

    pub fn num(&mut self, value: f64) -> Id {
        self.add(Node::Constant(value.to_bits()))
    }

    pub fn constant(&self, id: Id) -> Option<i64> {
        if let Node::Constant(word) = self[id] { Some(word as i64) } else { None }
    }

    pub fn unary(&mut self, unary: Unary, a: Id) -> Id {
        self.add(Node::Unary(unary, a))
    }

    pub fn binary(&mut self, binary: Binary, a: Id, b: Id) -> Id {
        let (a, b) = if binary.commutes() && self.constant(a).is_some() { (b, a) } else { (a, b) };
        match (binary, self[a], self.constant(b)) {
            (Binary::Add | Binary::Sub | Binary::Xor, _, Some(0)) => a,
            (Binary::Add, Node::Binary(Binary::Add, inner, first), Some(second))
                if let Some(first) = self.constant(first) =>
            {
                self.with(Binary::Add, inner, first.wrapping_add(second))
            }
            // A flag that was made a word.
            (Binary::Equal, Node::Binary(Binary::And, flag, one), Some(0))
                if self.is_flag(flag) && self.constant(one) == Some(1) =>
            {
                self.not(flag)
            }
            _ => self.add(Node::Binary(binary, a, b)),
        }
    }

    pub fn with(&mut self, binary: Binary, a: Id, int: i64) -> Id {
        let b = self.int(int);
        self.binary(binary, a, b)
    }

    pub fn with_num(&mut self, binary: Binary, a: Id, num: f64) -> Id {
        self.with(binary, a, num.to_bits() as i64)
    }

    fn negated(&self, id: Id) -> Option<Id> {
        match self[id] {
            Node::Constant(word) if word == 0 || word == !0 => Some(if word == 0 { TRUE } else { FALSE }),
            Node::Binary(Binary::Xor, inner, TRUE) => Some(inner),
            _ => None,
        }
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.negated(a).unwrap_or_else(|| self.add(Node::Binary(Binary::Xor, a, TRUE)))
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        match (a, b) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if a == b => a,
            _ if self.negated(a) == Some(b) || self.negated(b) == Some(a) => FALSE,
            _ if let Some(inner) = self.negated(b) => self.add(Node::Binary(Binary::NotAnd, inner, a)),
            _ if let Some(inner) = self.negated(a) => self.add(Node::Binary(Binary::NotAnd, inner, b)),
            _ => self.binary(Binary::And, a, b),
        }
    }

    pub fn and_not(&mut self, a: Id, b: Id) -> Id {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    /// The two flags that both hold where this one does.
    fn factors(&mut self, id: Id) -> [Id; 2] {
        match self[id] {
            Node::Binary(Binary::And, a, b) => [a, b],
            Node::Binary(Binary::NotAnd, a, b) => [self.not(a), b],
            _ => [id, TRUE],
        }
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        match (a, b) {
            (TRUE, _) | (_, TRUE) => return TRUE,
            (FALSE, other) | (other, FALSE) => return other,
            _ if a == b => return a,
            _ => {}
        }
        // The two sides of a branch together are what came before it.
        let ([a0, a1], [b0, b1]) = (self.factors(a), self.factors(b));
        let pairings = [[a0, b0, a1, b1], [a0, b1, a1, b0], [a1, b0, a0, b1], [a1, b1, a0, b0]];
        let are_opposite = |a, b| self.negated(a) == Some(b) || self.negated(b) == Some(a);
        let shared = pairings
            .into_iter()
            .find(|&[shared, same, one, other]| shared == same && are_opposite(one, other));
        shared.map_or_else(|| self.binary(Binary::Or, a, b), |[shared, ..]| shared)
    }

    pub fn blend(&mut self, flag: Id, yes: Id, no: Id) -> Id {
        match (flag, self[yes], self[no]) {
            (TRUE, ..) => yes,
            _ if yes == no => yes,
            _ if let Some(inner) = self.negated(flag) => self.blend(inner, no, yes),
            (_, Node::Blend(same, inner, _), _) if same == flag => self.blend(flag, inner, no),
            (_, _, Node::Blend(same, _, inner)) if same == flag => self.blend(flag, yes, inner),
            _ if no == FALSE => self.and(flag, yes),
            _ if yes == FALSE => self.and_not(no, flag),
            _ => self.add(Node::Blend(flag, yes, no)),
        }
    }

    pub fn less(&mut self, a: Id, b: Id) -> Id {
        match (self.range(a), self.range(b)) {
            ([_, high], [low, _]) if high < low => TRUE,
            ([low, _], [_, high]) if low >= high => FALSE,
            _ => self.binary(Binary::Greater, b, a),
        }
    }

    /// Whether an index lies within a length. It relies on no range, since memory depends on it.
    pub fn is_within(&mut self, index: Id, len: Id) -> Id {
        let (is_negative, is_before) =
            (self.binary(Binary::Greater, FALSE, index), self.binary(Binary::Greater, len, index));
        self.and_not(is_before, is_negative)
    }

    /// An item of an array, or 0 outside it. Even an empty array has an item to read.
    pub fn gather(&mut self, start: usize, width: Width, len: Id, index: Id) -> Id {
        let is_within = self.is_within(index, len);
        let safe = self.and(is_within, index);
        let item = self.add(Node::Gather(start, width, safe));
        self.and(is_within, item)
    }
}
