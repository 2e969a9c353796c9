//! The intermediate representation: a tree that `plan` makes and `emit` reads. Calls are written out, and every node has one shape, so a pass is a short walk.

use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::{Word, id};

use crate::bytecode::{Effect, Fold, Opcode, Query, RowRead, Source, Uniform};
use crate::source::Span;

id!(
    /// Names a [`Kind::Scope`].
    Label
);
id!(
    /// Names the lanes of a kernel, or those of one reduction.
    Level
);

impl Level {
    pub const ROOT: Level = Level(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var {
    pub id: u32,
    pub class: Class,
    pub mutable: bool,
    /// It is read after the sequence that defines it, which therefore cannot move.
    pub escapes: bool,
}

/// What a node gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Nothing,
    /// Any 64 bits but a num's.
    Word,
    Num,
    Flag,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub args: Vec<Node>,
    pub class: Class,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Constant(Word),
    Var(Var),
    Row(Level, RowRead),
    /// Works out its arguments, and then is one instruction.
    Act(Opcode),
    /// `[value]`. Later nodes of the same sequence see it.
    Let(Var),
    /// `[value]`.
    Assign(Var),
    /// Gives what its last node does.
    Sequence,
    /// `[condition, yes, no]`.
    If,
    /// `[body]`, which an exit to its label ends.
    Scope(Label),
    Exit(Label),
    /// `[body]`, until every lane has left by an exit.
    Repeat,
    /// `outer` arguments for the source and the fold; then, for each member, a condition and what is yielded.
    /// It also defines `found`, as whether there was a member.
    Reduce {
        source: Source,
        fold: Fold,
        level: Level,
        outer: usize,
        found: Option<Var>,
    },
}

/// Hands out the names of one tree.
#[derive(Clone, Debug, Default)]
pub struct Names(u32);

impl Names {
    pub fn next(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    pub fn var(&mut self, class: Class) -> Var {
        Var { id: self.next(), class, mutable: false, escapes: false }
    }

    pub fn mutable(&mut self, class: Class) -> Var {
        Var { mutable: true, ..self.var(class) }
    }
}

/// Runs a step of a recursive walk, on a new piece of stack if this one is nearly spent.
pub fn deeper<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 * 1024, 2 * 1024 * 1024, step)
}

impl Var {
    pub fn get(self) -> Node {
        Node::new(Kind::Var(self), vec![], self.class)
    }

    pub fn define(self, value: Node) -> Node {
        Node::new(Kind::Let(self), vec![value], Class::Nothing)
    }

    pub fn define_as_zero(self) -> Node {
        self.define(Node::zero(self.class))
    }

    pub fn assign(self, value: Node) -> Node {
        Node::new(Kind::Assign(self), vec![value], Class::Nothing)
    }
}

impl Label {
    pub fn exit(self) -> Node {
        Node::new(Kind::Exit(self), vec![], Class::Nothing)
    }

    pub fn exit_unless(self, condition: Node) -> Node {
        Node::when(condition.not(), vec![self.exit()])
    }

    pub fn scope(self, body: Vec<Node>) -> Node {
        Node::new(Kind::Scope(self), vec![Node::block(body)], Class::Nothing)
    }
}

impl Node {
    pub fn new(kind: Kind, args: Vec<Node>, class: Class) -> Node {
        Node { kind, args, class, span: Span::default() }
    }

    /// Gives it the place that its faults name.
    pub fn at(mut self, span: Span) -> Node {
        self.span = span;
        self
    }

    pub fn word(word: Word) -> Node {
        Node::new(Kind::Constant(word), vec![], Class::Word)
    }

    pub fn flag(flag: bool) -> Node {
        Node::new(Kind::Constant(flag.into()), vec![], Class::Flag)
    }

    pub fn zero(class: Class) -> Node {
        Node::new(Kind::Constant(0), vec![], class)
    }

    pub fn act(opcode: Opcode, args: Vec<Node>, class: Class) -> Node {
        Node::new(Kind::Act(opcode), args, class)
    }

    pub fn statement(opcode: Opcode, args: Vec<Node>) -> Node {
        Node::act(opcode, args, Class::Nothing)
    }

    pub fn effect(effect: Effect, args: Vec<Node>) -> Node {
        Node::statement(Opcode::Do(effect), args)
    }

    pub fn uniform(uniform: Uniform) -> Node {
        Node::act(Opcode::Uniform(uniform), vec![], Class::Word)
    }

    pub fn row(level: Level, read: RowRead) -> Node {
        Node::new(Kind::Row(level, read), vec![], Class::Word)
    }

    pub fn query(query: Query, args: Vec<Node>) -> Node {
        Node::act(Opcode::Query(query), args, if query.gives_flag() { Class::Flag } else { Class::Word })
    }

    pub fn apply(op: Op, args: Vec<Node>) -> Node {
        Node::act(
            Opcode::Apply(op),
            args,
            if op.result() == fief_stdlib::Kind::Num { Class::Num } else { Class::Word },
        )
    }

    pub fn compare(comparison: Comparison, left: Node, right: Node) -> Node {
        Node::act(Opcode::Compare(comparison), vec![left, right], Class::Flag)
    }

    pub fn block(statements: Vec<Node>) -> Node {
        Node::new(Kind::Sequence, statements, Class::Nothing)
    }

    /// This value, after some statements.
    pub fn after(self, mut statements: Vec<Node>) -> Node {
        if statements.is_empty() {
            return self;
        }
        let class = self.class;
        statements.push(self);
        Node::new(Kind::Sequence, statements, class)
    }

    pub fn choose(condition: Node, yes: Node, no: Node) -> Node {
        let class = if no.class == Class::Num { Class::Num } else { yes.class };
        Node::new(Kind::If, vec![condition, yes, no], class)
    }

    pub fn when(condition: Node, statements: Vec<Node>) -> Node {
        Node::choose(condition, Node::block(statements), Node::block(vec![]))
    }

    pub fn repeat(body: Vec<Node>) -> Node {
        Node::new(Kind::Repeat, vec![Node::block(body)], Class::Nothing)
    }

    pub fn and(self, other: Node) -> Node {
        if self.constant() == Some(1) { other } else { Node::choose(self, other, Node::flag(false)) }
    }

    pub fn or(self, other: Node) -> Node {
        Node::choose(self, Node::flag(true), other)
    }

    pub fn not(mut self) -> Node {
        if self.is_negation() {
            return self.args.swap_remove(1);
        }
        Node::act(Opcode::AndNot, vec![Node::flag(true), self], Class::Flag)
    }

    pub fn is_negation(&self) -> bool {
        self.kind == Kind::Act(Opcode::AndNot) && self.args[0].constant() == Some(1)
    }

    /// As the word that stores it.
    pub fn into_word(self) -> Node {
        match self.class {
            Class::Flag => Node::choose(self, Node::word(1), Node::word(0)),
            _ => self,
        }
    }

    /// A word as a value of this class.
    pub fn into_class(self, class: Class) -> Node {
        match class {
            Class::Flag => Node::compare(Comparison::Equal, self, Node::word(0)).not(),
            Class::Num => Node { class, ..self },
            _ => self,
        }
    }

    pub fn constant(&self) -> Option<Word> {
        match self.kind {
            Kind::Constant(word) => Some(word),
            _ => None,
        }
    }

    /// The level whose row this is, if it is the row itself.
    pub fn subject_of(&self) -> Option<Level> {
        match self.kind {
            Kind::Row(level, RowRead::Subject) => Some(level),
            _ => None,
        }
    }

    /// The label, if this is a block that does nothing but exit.
    pub fn lone_exit(&self) -> Option<Label> {
        match (&self.kind, &self.args[..]) {
            (Kind::Sequence, &[Node { kind: Kind::Exit(label), .. }]) => Some(label),
            _ => None,
        }
    }

    pub fn is_empty_block(&self) -> bool {
        self.kind == Kind::Sequence && self.args.is_empty()
    }

    /// Leaves an empty block in its place.
    pub fn take(&mut self) -> Node {
        std::mem::replace(self, Node::block(vec![]))
    }

    /// Visits this node and all below it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        deeper(|| self.args.iter().for_each(|arg| arg.walk(visit)));
    }

    /// Whether this node or one below it is this action.
    pub fn has_opcode(&self, opcode: &Opcode) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= matches!(&node.kind, Kind::Act(other) if other == opcode));
        found
    }

    /// Visits this node and all below it, children first.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Node)) {
        deeper(|| self.args.iter_mut().for_each(|arg| arg.rewrite(visit)));
        visit(self);
    }
}
