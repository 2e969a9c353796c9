//! Selections: their sources, their order, and the forms that take one.
//!
//! A selection runs as one reduction. With an order or a limit, a first reduction collects its members into
//! a list, and a second one runs over that.

mod loops;
mod membership;

use fief_stdlib::Op;
use std::sync::Arc;

use fief_stdlib::compare::Comparison;
use fief_store::{ColumnId, TableId, ValueType};

use super::dice::NO_SCORE;
use super::{Class, Kind, Level, Lowering, Node, Var, class_of};
use crate::bytecode::{self, Fold, KeyKind, ListId, NO_LIMIT, Number, Opcode, Purpose, Query, RowRead};
use crate::optimisations::Pass;
use crate::plan::dependencies::Dependencies;
use crate::program::{Aggregate, Expr, Form, LocalId, Order, RollPlace, Selection, Source, SourceKind};
use crate::source::Span;

/// A source as the machine runs it. It gives tokens: the members, or for `[a, b]` their positions.
#[derive(Clone)]
struct Stream {
    source: bytecode::Source,
    args: Vec<Node>,
    /// The items of `[a, b]`.
    items: Option<Vec<Node>>,
    member: ValueType,
    /// Whether it can give nobody, or a leaving entity.
    has_absentees: bool,
    span: Span,
}

/// What a reduction does with each member.
struct Visit {
    condition: Node,
    yielded: Vec<Node>,
}

impl Stream {
    fn member(&self, token: Node) -> Node {
        let word = match &self.items {
            Some(items) => Node::act(
                Opcode::Nth,
                [token].into_iter().chain(items.iter().cloned()).collect(),
                Class::Word,
            ),
            None => token,
        };
        word.into_class(class_of(self.member))
    }
}

impl<'a> Lowering<'_, 'a> {
    fn stream(&mut self, source: &'a Source, out: &mut Vec<Node>) -> Stream {
        use bytecode::Source as Run;
        let up_to = |count: usize| vec![Node::word(0), Node::word((count as u64).wrapping_sub(1))];
        let (mut items, mut has_absentees) = (None, false);
        let (run, args) = match &source.kind {
            SourceKind::Table(table) => (Run::Table(*table), vec![]),
            SourceKind::Linked(link, owner) => (Run::Linked(*link), vec![self.value(owner)]),
            SourceKind::Related(table, end, owner) => (Run::Related(*table, *end), vec![self.value(owner)]),
            SourceKind::Variable(variable, owner) => {
                (Run::Variable(*variable), vec![self.owner(owner.as_ref())])
            }
            SourceKind::ArchivedMembers(variable, owner) => {
                has_absentees = true;
                (Run::WholeVariable(*variable), vec![self.owner(owner.as_ref())])
            }
            SourceKind::Enum(id) => (Run::Range, up_to(self.schema()[*id].members.len())),
            SourceKind::Range(low, high) => (Run::Range, self.words([low, high])),
            SourceKind::Items(written) => {
                has_absentees = true;
                items = Some(self.words(written).into_iter().map(|item| self.bind(item, out)).collect());
                (Run::Range, up_to(written.len()))
            }
            SourceKind::Chain(start, link) => {
                has_absentees = true;
                let ValueType::Entity(table) = source.member else { unreachable!("a chain is of entities") };
                (Run::Chain(*link, table), vec![self.value(start)])
            }
        };
        Stream { source: run, args, items, member: source.member, has_absentees, span: source.span }
    }

    /// Lowers what is done with one member, with its name bound and the dice rolling for it.
    fn with_member<R>(
        &mut self,
        stream: &Stream,
        name: Option<LocalId>,
        token: &Node,
        lower: impl FnOnce(&mut Self) -> R,
    ) -> R {
        if let Some(name) = name {
            self.body.bindings.insert(name, stream.member(token.clone()));
        }
        let counts_as =
            if stream.items.is_some() { token.clone() } else { self.identity(token.clone(), stream.member) };
        self.dice.rollers.push(counts_as);
        let missing = self.body.missing.take();
        let lowered = lower(self);
        self.body.missing = missing;
        self.dice.rollers.pop();
        lowered
    }

    /// `visit` is given the token, and the condition so far.
    fn reduce(
        &mut self,
        stream: &Stream,
        name: Option<LocalId>,
        filter: Option<&'a Expr>,
        fold: Fold,
        found: Option<Var>,
        visit: impl FnOnce(&mut Self, Node, Node) -> Visit,
    ) -> Node {
        let level = Level(self.names.next());
        let mut setup = vec![];
        let subject = Node::row(level, RowRead::Subject);
        // Only a row's columns can be read in place, so any other token hides behind a name.
        let token = if stream.source.is_rows() {
            subject
        } else {
            let var = self.names.var(Class::Word);
            setup.push(var.define(subject));
            var.get()
        };
        let Visit { mut condition, yielded } = self.with_member(stream, name, &token, |lowering| {
            let mut condition = lowering.presence(stream, &token);
            if let Some(filter) = filter {
                condition = condition.and(lowering.value(filter));
            }
            visit(lowering, token.clone(), condition)
        });
        let (mut source, mut args) = (stream.source, stream.args.clone());
        if let bytecode::Source::Table(table) = source
            && let Some((link, target)) = self.take_indexed_test(&mut condition, table, level)
        {
            source = bytecode::Source::Linked(link);
            args.insert(0, target);
        }
        let outer = args.len();
        args.push(condition.after(setup));
        args.extend(yielded.into_iter().map(Node::into_word));
        Node::new(Kind::Reduce { source, fold, level, outer, found }, args, Class::Word).at(stream.span)
    }

    fn presence(&self, stream: &Stream, token: &Node) -> Node {
        match stream.member {
            ValueType::Entity(table) if stream.has_absentees => {
                self.present(table, stream.member(token.clone()))
            }
            _ => Node::flag(true),
        }
    }

    /// Takes `member.link == x` out of a condition, if an index can serve it and nothing before it can fault.
    fn take_indexed_test(
        &mut self,
        condition: &mut Node,
        table: TableId,
        level: Level,
    ) -> Option<(ColumnId, Node)> {
        if !self.planner.optimisations.has(Pass::IndexLookups) || self.schema()[table].is_archive() {
            return None;
        }
        if condition.kind == Kind::If && condition.args[2].constant() == Some(0) {
            let [first, second, _] = &mut condition.args[..] else { return None };
            let found = self.take_indexed_test(first, table, level);
            return found.or_else(|| {
                (!Dependencies::of(first).can_fault).then(|| self.take_indexed_test(second, table, level))?
            });
        }
        if condition.kind != Kind::Act(Opcode::Compare(Comparison::SameEntity)) {
            return None;
        }
        let (link, other) = (0..2).find_map(|side| match condition.args[side].kind {
            Kind::Row(of, RowRead::Column(link)) if of == level => Some((link, 1 - side)),
            _ => None,
        })?;
        let needs = Dependencies::of(&condition.args[other]);
        let is_fixed = !needs.can_fault && !needs.pinned && needs.rows.iter().all(|(of, _)| *of != level);
        (is_fixed && self.planner.index(link)).then(|| {
            let target = condition.args[other].take();
            *condition = Node::flag(true);
            (link, target)
        })
    }

    /// Collects a selection's tokens, in order and up to its limit, and gives the list as a stream.
    fn collect(
        &mut self,
        selection: &'a Selection,
        mut stream: Stream,
        most: u64,
        purpose: Purpose,
        out: &mut Vec<Node>,
    ) -> Stream {
        let limit = selection.limit.as_ref().map(|limit| self.value(limit));
        stream.args.push(match limit {
            Some(limit) if most != NO_LIMIT => Node::apply(Op::MinInt, vec![limit, Node::word(most)]),
            limit => limit.unwrap_or(Node::word(most)),
        });
        let kinds: Arc<[KeyKind]> = match &selection.order {
            Order::Natural => [].into(),
            Order::Randomly(..) => [KeyKind::Int].into(),
            Order::By(keys) => (keys.iter())
                .map(|key| match key.value.ty.value {
                    ValueType::Text => KeyKind::Text { descending: key.descending },
                    _ => KeyKind::Int,
                })
                .collect(),
        };
        let id = ListId(self.lists);
        self.lists += 1;

        let list = self.reduce(
            &stream,
            Some(selection.member),
            selection.filter.as_ref(),
            Fold::Collect(id, kinds, purpose),
            None,
            |lowering, token, condition| {
                let mut visit = Visit { condition, yielded: vec![token] };
                match &selection.order {
                    Order::Natural => {}
                    Order::Randomly(place, weight) => {
                        let score = lowering.draw(*place, weight.as_ref(), &mut visit.condition);
                        visit.yielded.push(Node::apply(Op::Reverse, vec![score]));
                    }
                    Order::By(keys) => visit.yielded.extend(keys.iter().map(|key| {
                        let rank = lowering.rank(&key.value);
                        let reverses = key.descending && key.value.ty.value != ValueType::Text;
                        if reverses { Node::apply(Op::Reverse, vec![rank]) } else { rank }
                    })),
                }
                visit
            },
        );
        Stream {
            source: bytecode::Source::List(id),
            args: vec![self.bind(list, out)],
            has_absentees: false,
            ..stream
        }
    }

    /// An int that sorts as the value does, or else a text.
    fn rank(&mut self, key: &'a Expr) -> Node {
        let value = self.word(key);
        match key.ty.value {
            ValueType::Num => Node::apply(Op::Rank, vec![Node::apply(Op::Finite, vec![value]).at(key.span)]),
            ValueType::Entity(table) => Node::apply(Op::Seat, vec![self.or_empty(table, value)]),
            _ => value,
        }
    }

    /// A member's score in a draw. With a weight, the condition then also asks that it is a candidate.
    fn draw(&mut self, place: RollPlace, weight: Option<&'a Expr>, condition: &mut Node) -> Node {
        let Some(weight) = weight else { return Node::apply(Op::EvenScore, vec![self.roll(place)]) };
        let score = Var { escapes: true, ..self.names.var(Class::Word) };
        let scored = Node::choose(condition.take(), self.score(place, weight), Node::word(NO_SCORE));
        *condition = Node::compare(Comparison::Less, Node::word(NO_SCORE), score.get())
            .after(vec![score.define(scored)]);
        score.get()
    }

    pub(super) fn aggregate(&mut self, aggregate: &'a Aggregate, whole: &Expr) -> Node {
        let Aggregate { selection, form } = aggregate;
        let mut out = vec![];
        let (mut stream, mut filter) = (self.stream(&selection.source, &mut out), selection.filter.as_ref());
        stream.span = whole.span;
        if selection.limit.is_some() || !matches!(selection.order, Order::Natural) {
            let most = if matches!(form, Form::First) { 1 } else { NO_LIMIT };
            (stream, filter) = (self.collect(selection, stream, most, Purpose::Answer, &mut out), None);
        }
        if let (Form::Count, None, Some(count)) = (form, filter, known_count(&stream)) {
            return count.after(out);
        }

        let number = |value: &Expr| if value.ty.value == ValueType::Num { Number::Num } else { Number::Int };
        let fold = match form {
            Form::Count => Fold::Count,
            Form::Sum(value) => Fold::Sum(number(value)),
            Form::Avg(value) => Fold::Avg(number(value)),
            Form::Min(value) => Fold::Min(number(value)),
            Form::Max(value) => Fold::Max(number(value)),
            Form::Any(_) | Form::All(_) | Form::First => Fold::First,
            Form::Best(_) | Form::Pick(..) => Fold::Best,
        };
        let gives_member = matches!(form, Form::First | Form::Best(_) | Form::Pick(..));
        let gives_entity = gives_member && matches!(stream.member, ValueType::Entity(_));
        let may_be_missing =
            gives_member && !gives_entity || matches!(fold, Fold::Avg(_) | Fold::Min(_) | Fold::Max(_));
        let found = may_be_missing.then(|| self.names.var(Class::Flag));

        let result = self.reduce(
            &stream,
            Some(selection.member),
            filter,
            fold,
            found,
            |lowering, token, condition| lowering.visit(form, stream.member(token), condition),
        );
        let gives_num = whole.ty.value == ValueType::Num;
        let result = if gives_num { result.into_class(Class::Num) } else { result };
        let result = match (form, found) {
            (Form::Any(_), _) => result.into_class(Class::Flag),
            (Form::All(_), _) => result.into_class(Class::Flag).not(),
            (_, None) => result,
            (_, Some(found)) => {
                let result = self.bind(result, &mut out);
                out.push(self.missing_unless(found.get(), whole.span));
                result.into_class(class_of(whole.ty.value))
            }
        };
        result.after(out)
    }

    fn visit(&mut self, form: &'a Form, member: Node, mut condition: Node) -> Visit {
        let yielded = match form {
            Form::Count => vec![],
            Form::Any(None) => vec![Node::word(1)],
            Form::Any(Some(test)) | Form::All(test) => {
                let test = self.value(test);
                condition = condition.and(if matches!(form, Form::All(_)) { test.not() } else { test });
                vec![Node::word(1)]
            }
            Form::Sum(value) | Form::Avg(value) | Form::Min(value) | Form::Max(value) => {
                vec![self.value(value)]
            }
            Form::First => vec![member],
            Form::Best(score) => vec![member, self.rank(score)],
            Form::Pick(place, weight) => vec![member, self.draw(*place, weight.as_ref(), &mut condition)],
        };
        Visit { condition, yielded }
    }
}

/// How many members a stream has, where that takes no loop.
fn known_count(stream: &Stream) -> Option<Node> {
    match stream.source {
        bytecode::Source::Table(table) => Some(Node::query(Query::Count(table), vec![])),
        bytecode::Source::Linked(link) => Some(Node::query(Query::LinkedCount(link), stream.args.clone())),
        bytecode::Source::Variable(variable) => {
            Some(Node::query(Query::MemberCount(variable), stream.args.clone()))
        }
        bytecode::Source::List(_) => Some(Node::act(Opcode::Length, stream.args.clone(), Class::Word)),
        _ => None,
    }
}
