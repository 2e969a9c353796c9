//! Takes out of a sweep what is the same for all its rows, or for all rows with the same link.
//!
//! Nothing that is hoisted reads an own column but that link, so it sees the world as the stage found it.

use std::collections::BTreeMap;

use fief_store::{ColumnId, OnRemoval, Schema, TableId};

use super::dependencies::{Dependencies, ahead_of_need, is_portable, raise_deferred};
use crate::bytecode::{ByGroup, Hoisted, HoistedId, Opcode, Query, RowRead, Uniform};
use crate::ir::{Class, Kind, Level, Names, Node, Var, deeper};

/// A tree that yields the columns of a [`Hoisted`], once or for each entity of a table.
pub struct HoistedTree {
    pub over: Option<TableId>,
    pub tree: Node,
}

/// What the nodes that a pass hoists may depend on.
#[derive(Clone, Copy)]
pub enum Reach {
    Nothing,
    /// The link that the table is grouped by.
    Group(ColumnId),
    /// Another link. Only loops are worth it.
    Link(ColumnId),
}

impl Reach {
    /// A link that keeps a removed entity cannot be looked up by seat.
    pub fn can_go_by(schema: &Schema, link: ColumnId) -> bool {
        schema[link].link.is_some() && schema[link].on_removal() != Some(OnRemoval::Keep)
    }

    fn link(self) -> Option<ColumnId> {
        match self {
            Reach::Nothing => None,
            Reach::Group(link) | Reach::Link(link) => Some(link),
        }
    }
}

pub fn hoist(root: &mut Node, reach: Reach, schema: &Schema, names: &mut Names, out: &mut Vec<HoistedTree>) {
    Hoister { reach, schema, names, out, lets: BTreeMap::new() }.visit(root);
}

/// The own columns that a tree stores to.
pub fn written(root: &Node) -> Vec<ColumnId> {
    let mut columns = indexmap::IndexSet::new();
    root.walk(&mut |node| {
        if let Kind::Act(Opcode::Store(column)) = node.kind {
            columns.insert(column);
        }
    });
    columns.into_iter().collect()
}

struct Hoister<'a> {
    reach: Reach,
    schema: &'a Schema,
    names: &'a mut Names,
    out: &'a mut Vec<HoistedTree>,
    /// The `let`s within reach, each with its place among them.
    lets: BTreeMap<u32, (usize, Var, Node)>,
}

impl Hoister<'_> {
    fn visit(&mut self, node: &mut Node) {
        match node.kind {
            _ if self.is_group(node) => *node = Node::row(Level::ROOT, RowRead::Group(ByGroup::Link)),
            Kind::Var(var) => {
                if let Some((_, _, value @ Node { kind: Kind::Row(_, RowRead::Group(_)), .. })) =
                    self.lets.get(&var.id)
                {
                    *node = value.clone();
                }
            }
            Kind::Act(Opcode::Query(Query::Column(column))) if self.is_group(&node.args[0]) => {
                *node = Node {
                    class: node.class,
                    ..Node::row(Level::ROOT, RowRead::Group(ByGroup::Column(column)))
                };
            }
            Kind::Constant(_) | Kind::Row(..) => {}
            _ => match self.within_reach(node).filter(|needs| self.is_worth_it(needs)) {
                Some(needs) => *node = self.replace(node.take(), &needs),
                None => deeper(|| node.args.iter_mut().for_each(|arg| self.visit(arg))),
            },
        }
        if let Kind::Let(var) = node.kind
            && !var.mutable
            && self.within_reach(&node.args[0]).is_some_and(|needs| !needs.loops)
        {
            self.lets.insert(var.id, (self.lets.len(), var, node.args[0].clone()));
            if matches!(node.args[0].kind, Kind::Row(_, RowRead::Group(_))) {
                node.take();
            }
        }
    }

    fn is_group(&self, node: &Node) -> bool {
        matches!((&node.kind, self.reach), (&Kind::Row(Level::ROOT, RowRead::Own(own)), Reach::Group(link)) if own == link)
    }

    fn within_reach(&self, node: &Node) -> Option<Dependencies> {
        if !is_portable(node) {
            return None;
        }
        let needs = Dependencies::of(node);
        let by_link = |&(level, read): &(Level, RowRead)| match read {
            RowRead::Own(own) => self.reach.link() == Some(own),
            RowRead::Group(_) => level == Level::ROOT && matches!(self.reach, Reach::Group(_)),
            _ => false,
        };
        let is_closed = needs.vars.iter().all(|var| self.lets.contains_key(&var.id));
        (is_closed && needs.rows.iter().all(by_link) && !needs.pinned && !needs.builds_text).then_some(needs)
    }

    /// What is the same in every lane is worked out once for each tile anyway.
    fn is_worth_it(&self, needs: &Dependencies) -> bool {
        let uses_link = || {
            !needs.rows.is_empty()
                || self.lets_for(needs).iter().any(|let_| !Dependencies::of(let_).rows.is_empty())
        };
        match self.reach {
            Reach::Nothing | Reach::Link(_) => needs.loops,
            Reach::Group(_) => uses_link(),
        }
    }

    /// The `let`s that a subtree needs, in order. Their faults count where they were written.
    fn lets_for(&self, needs: &Dependencies) -> Vec<Node> {
        let (mut wanted, mut needed) = (needs.vars.clone(), BTreeMap::new());
        while let Some(var) = wanted.pop() {
            let (place, var, value) = &self.lets[&var.id];
            needed.entry(place).or_insert_with(|| {
                wanted.extend(Dependencies::of(value).vars);
                var.define(value.clone())
            });
        }
        needed.into_values().collect()
    }

    fn replace(&mut self, node: Node, needs: &Dependencies) -> Node {
        let class = node.class;
        let found = if let Kind::Reduce { found, .. } = node.kind { found } else { None };
        // The faults of its `let`s are deferred for good, so that none of them ends a lane here.
        let mut statements = self.lets_for(needs);
        if statements.iter().any(|statement| Dependencies::of(statement).may_end) {
            statements.insert(0, Node::statement(Opcode::Defer, vec![]));
        }
        let (ahead, value, fault_id) = ahead_of_need(node.into_word(), needs.can_fault, self.names);
        statements.extend(ahead);
        let results =
            [Some(value), fault_id, found].map(|var| var.map_or(Node::word(0), |var| var.get().into_word()));
        let mut tree = Node::act(Opcode::Yield, results.into(), Class::Word).after(statements);
        tree.rewrite(&mut |node| {
            let subject = Node::row(Level::ROOT, RowRead::Subject);
            match node.kind {
                Kind::Row(Level::ROOT, RowRead::Group(ByGroup::Hoisted(id))) => {
                    *node = Node { class: node.class, ..Node::query(Query::Hoisted(id), vec![subject]) };
                }
                Kind::Row(Level::ROOT, RowRead::Group(ByGroup::Column(column))) => {
                    *node = Node { class: node.class, ..Node::query(Query::Column(column), vec![subject]) };
                }
                Kind::Row(Level::ROOT, _) => *node = subject,
                _ => {}
            }
        });
        let first = Hoisted::COLUMNS * self.out.len();
        self.out
            .push(HoistedTree { over: self.reach.link().and_then(|link| self.schema[link].target()), tree });
        let raised = fault_id.map(|_| raise_deferred(self.read(HoistedId::new(first + 1)), needs));
        let found =
            found.map(|found| found.define(self.read(HoistedId::new(first + 2)).into_class(Class::Flag)));
        self.read(HoistedId::new(first)).into_class(class).after(raised.into_iter().chain(found).collect())
    }

    fn read(&self, id: HoistedId) -> Node {
        match self.reach {
            Reach::Nothing => Node::uniform(Uniform::Hoisted(id)),
            Reach::Group(_) => Node::row(Level::ROOT, RowRead::Group(ByGroup::Hoisted(id))),
            Reach::Link(link) => {
                Node::query(Query::Hoisted(id), vec![Node::row(Level::ROOT, RowRead::Own(link))])
            }
        }
    }
}
