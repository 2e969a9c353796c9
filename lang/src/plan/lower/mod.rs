//! Writes a checked body out as one tree. Calls are inlined, and `return`, `break`, `when` and a missing
//! value all become exits from a scope.

mod decision;
mod dice;
mod event;
mod expression;
mod selection;
mod statement;
mod story;
mod test;
mod text;
mod why;

use std::collections::HashMap;

use fief_stdlib::FaultKind;
use fief_stdlib::dice::of_body;
use fief_store::{ColumnId, Schema, TableId, ValueType};

pub use dice::{chance_site, draw_site};
pub use event::{Part, kept_locals};

use super::Planner;
use crate::bytecode::{Effect, Opcode, RowRead, Symbol, SymbolId, Target, Uniform};
use crate::ir::{Class, Kind, Label, Level, Names, Node, Var, deeper};
use crate::program::{Call, Formula, Local, LocalId, Rule, StmtKind, TemplateId};
use crate::qualified::bare;
use crate::source::Span;
use dice::Dice;

/// The deepest nesting of a body, counted through calls.
const DEEPEST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A lane for each row. Own columns change at once, and other writes are sent.
    Rows,
    /// A rule without a table. The world's variables change at once, and other writes are sent.
    Once,
    /// Every write takes effect at once.
    Direct,
}

/// Its root yields.
pub struct Tree {
    pub root: Node,
    pub names: Names,
}

pub(super) struct Lowering<'l, 'a> {
    planner: &'l mut Planner<'a>,
    mode: Mode,
    names: Names,
    body: Body<'a>,
    dice: Dice,
    /// What a missing value is, where nothing falls back from it.
    missing_fault: FaultKind,
    /// Whether the tree is to be rewritten for a preview.
    previews: bool,
    /// Whether the guards that the checker saw have been passed. If not, each guarded entity is checked as it is read.
    has_guards: bool,
    /// Set where the parts of a value are noted for `why`.
    explains: Option<why::Level>,
    lists: u32,
    size: usize,
    depth: usize,
    too_large: Option<Span>,
}

/// The function, rule, event or test whose statements are being written out.
#[derive(Default)]
struct Body<'a> {
    locals: &'a [Local],
    /// Each is a node that costs nothing to repeat. The row itself, as a binding, is own.
    bindings: HashMap<LocalId, Node>,
    this: Option<Node>,
    /// Where `return` leads.
    end: Option<Label>,
    result: Option<Var>,
    /// Where `break` and `continue` lead.
    loops: Vec<(Label, Label)>,
    /// Where a missing value leads.
    missing: Option<Label>,
    first_roll: u32,
}

fn class_of(ty: ValueType) -> Class {
    match ty {
        ValueType::Flag => Class::Flag,
        ValueType::Num => Class::Num,
        _ => Class::Word,
    }
}

fn yielding(values: Vec<Node>, statements: Vec<Node>) -> Node {
    Node::act(Opcode::Yield, values, Class::Word).after(statements)
}

impl<'l, 'a> Lowering<'l, 'a> {
    pub(super) fn new(planner: &'l mut Planner<'a>, mode: Mode) -> Self {
        Lowering {
            planner,
            mode,
            names: Names::default(),
            body: Body::default(),
            dice: Dice::default(),
            missing_fault: FaultKind::MissingValue,
            previews: false,
            has_guards: true,
            explains: None,
            lists: 0,
            size: 0,
            depth: 0,
            too_large: None,
        }
    }

    /// The tree, and the place at which it grew too large, if it did.
    pub fn finish(self, root: Node) -> (Tree, Option<Span>) {
        let root = if self.too_large.is_some() { yielding(vec![], vec![]) } else { root };
        (Tree { root, names: self.names }, self.too_large)
    }

    /// An event's routine, which has this many values, as a preview runs it.
    pub fn for_preview(&mut self, slots: u32, lower: impl FnOnce(&mut Self) -> Node) -> Node {
        self.previews = true;
        let routine = lower(self);
        super::preview::rewrite(routine, &mut self.names, slots)
    }

    pub fn rule(&mut self, rule: &'a Rule) -> Node {
        let this = rule.table.map(|_| Node::row(Level::ROOT, RowRead::Subject));
        self.start_dice(
            &["rule", self.table_name(rule.table), &rule.name],
            Node::word(0),
            rule.table.zip(this.clone()),
        );
        let end = self.label();
        self.body = Body { locals: &rule.locals, this, end: Some(end), ..Body::default() };
        yielding(vec![], vec![end.scope(self.block(&rule.body))])
    }

    /// Writes a column's default, or its zero value, to the rows of a sweep or to the routine's entity.
    pub fn default(
        &mut self,
        column: ColumnId,
        formula: Option<&'a Formula>,
        template: Option<TemplateId>,
    ) -> Node {
        let program = self.planner.program;
        let declared = &program.schema()[column];
        let this = match self.mode {
            Mode::Rows => Node::row(Level::ROOT, RowRead::Subject),
            _ => Node::uniform(Uniform::Input(0)),
        };
        let table = self.table_name(Some(declared.table));
        let names = match template {
            Some(template) => vec!["template", table, &program[template].name, &declared.name],
            None => vec!["column", table, &declared.name],
        };
        self.start_dice(&names, Node::word(0), Some((declared.table, this.clone())));
        let value = formula.map_or(Node::word(0), |formula| self.formula(formula, Some(this.clone())));
        let write = match self.mode {
            Mode::Rows => Node::statement(Opcode::Store(column), vec![value]),
            _ => Node::effect(
                Effect::Write { target: Target::Column(column), combine: None },
                vec![this, value],
            ),
        };
        yielding(vec![], vec![write.at(formula.map_or(Span::default(), |formula| formula.value.span))])
    }

    pub fn starting_values(&mut self) -> Node {
        let program = self.planner.program;
        let writes = program.starting_values.iter().map(|(variable, formula)| {
            self.start_dice(&["variable", "", &program.schema()[*variable].name], Node::word(0), None);
            let write = Effect::Write { target: Target::Variable(*variable), combine: None };
            Node::effect(write, vec![self.owner(None), self.formula(formula, None)]).at(formula.value.span)
        });
        yielding(vec![], writes.collect())
    }

    fn formula(&mut self, formula: &'a Formula, this: Option<Node>) -> Node {
        self.missing_fault = FaultKind::MissingRow;
        self.body = Body { locals: &formula.locals, this, ..Body::default() };
        self.value(&formula.value).into_word()
    }

    fn schema(&self) -> &'a Schema {
        self.planner.program.schema()
    }

    fn table_name(&self, table: Option<TableId>) -> &'a str {
        table.map_or("", |table| &self.schema()[table].name)
    }

    fn label(&mut self) -> Label {
        Label(self.names.next())
    }

    fn symbol(&mut self, symbol: Symbol) -> Node {
        let Planner { known_symbols: known, symbols: added, .. } = self.planner;
        let index = known.get_index_of(&symbol).unwrap_or_else(|| known.len() + added.insert_full(symbol).0);
        Node::uniform(Uniform::Symbol(SymbolId::new(index)))
    }

    /// Counts one more node, and lowers it unless the body has grown too large.
    fn counted<R>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> R) -> Option<R> {
        self.size += 1;
        if self.size > self.planner.most_nodes || self.depth > DEEPEST {
            self.too_large.get_or_insert(span);
        }
        if self.too_large.is_some() {
            return None;
        }
        self.depth += 1;
        let lowered = deeper(|| lower(self));
        self.depth -= 1;
        Some(lowered)
    }

    /// Works a value out once, and gives a node that stands for it.
    fn bind(&mut self, value: Node, out: &mut Vec<Node>) -> Node {
        match value.kind {
            Kind::Constant(_) | Kind::Row(_, RowRead::Subject) => value,
            Kind::Var(var) if !var.mutable => value,
            _ => {
                let var = self.names.var(value.class);
                out.push(var.define(value));
                var.get()
            }
        }
    }

    fn define(&mut self, local: LocalId, value: Node, out: &mut Vec<Node>) {
        let mutable = self.body.locals[local.index()].assigned;
        let var = Var { mutable, ..self.names.var(value.class) };
        out.push(var.define(value));
        self.body.bindings.insert(local, var.get());
    }

    fn within<R>(&mut self, body: Body<'a>, lower: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.body, body);
        let lowered = lower(self);
        self.body = outer;
        lowered
    }

    /// The function's body in place of its call. Without a result it is a statement.
    fn call(&mut self, call: &'a Call) -> Node {
        let function = &self.planner.program[call.function];
        let mut out = vec![];
        let mut argument = |lowering: &mut Self, arg| {
            let value = lowering.unexplained(|lowering| lowering.value(arg));
            lowering.bind(value, &mut out)
        };
        let this = call.receiver.as_deref().map(|receiver| argument(self, receiver));
        let bindings =
            call.args.iter().enumerate().map(|(n, arg)| (LocalId::new(n), argument(self, arg))).collect();
        let first_roll = self.body.first_roll.wrapping_add(call.first_roll.0);
        let body = Body { locals: &function.locals, bindings, this, first_roll, ..Body::default() };
        self.within(body, |lowering| {
            if let [only] = &function.body[..]
                && let StmtKind::Return(Some(value)) = &only.kind
            {
                return lowering.value(value).after(out);
            }
            let (end, result) =
                (lowering.label(), function.result.map(|ty| lowering.names.mutable(class_of(ty.value))));
            (lowering.body.end, lowering.body.result) = (Some(end), result);
            out.extend(result.map(Var::define_as_zero));
            out.push(end.scope(lowering.block(&function.body)));
            match result {
                Some(result) => result.get().after(out),
                None => Node::block(out),
            }
        })
    }

    fn start_dice(&mut self, names: &[&str], attempt: Node, entity: Option<(TableId, Node)>) {
        let identity = entity.map(|(table, entity)| self.identity(entity, ValueType::Entity(table)));
        let names: Vec<&str> = names.iter().map(|name| bare(name)).collect();
        self.dice =
            Dice { body: of_body(&names), rollers: std::iter::once(attempt).chain(identity).collect() };
    }
}
