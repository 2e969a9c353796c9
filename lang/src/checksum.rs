//! A hash of what a pack's scripts say, whatever their comments, layout and files.
//!
//! Saves keep it and lobbies compare it, so it never changes for the same script. It is built from the dice's
//! hash, and tells the kinds of node apart by fixed words rather than by anything that Rust chooses. A new part
//! of the syntax must add nothing to the hash where it is absent.

use fief_stdlib::dice::{fold, of_name};
use smol_str::SmolStr;

use crate::qualified;
use crate::syntax::*;

/// Of the declarations of one pack, but for its tests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checksum {
    /// 0 if it declares nothing.
    pub hash: u64,
    /// Whether it writes `pack::name`, so that its meaning depends on what the packs are called.
    pub names_packs: bool,
}

/// Takes the files in the order of loading.
pub fn of_scripts(files: &[File]) -> Checksum {
    let mut decls: Vec<_> =
        files.iter().flat_map(|file| &file.decls).filter_map(|it| Some((place(it)?, it))).collect();
    decls.sort_by_key(|&(place, _)| place);
    let mut checksum = Checksum::default();
    decls.iter().for_each(|(_, decl)| decl.feed(&mut checksum));
    checksum
}

/// Sorts declarations so that only an order that play can tell is kept.
fn place(decl: &Decl) -> Option<(u8, i64, &str)> {
    fn by_name(group: u8, name: &Name) -> (u8, i64, &str) {
        (group, 0, qualified::bare(&name.text))
    }
    let by_priority = |group, priority: Option<Spanned<i64>>| (group, priority.map_or(0, |it| it.value), "");
    Some(match &decl.kind {
        DeclKind::Rule(rule) if decl.overrides.is_some() => by_name(1, &rule.name),
        DeclKind::Event(event) if decl.overrides.is_some() => by_name(2, &event.name),
        DeclKind::Rule(rule) => by_priority(0, rule.priority),
        DeclKind::Stage(stage) => by_priority(0, stage.priority),
        DeclKind::Event(event) => by_priority(3, event.priority),
        DeclKind::Table(_) | DeclKind::Relation(_) => (4, 0, ""),
        DeclKind::Enum(declared) => by_name(5, &declared.name),
        DeclKind::Var(variable) => by_name(6, &variable.column.name),
        DeclKind::Const(constant) => by_name(7, &constant.name),
        DeclKind::Fn(function) => by_name(8, &function.name),
        DeclKind::Template(template) => by_name(9, &template.name),
        DeclKind::ExtendTable { name, .. } => by_name(10, name),
        DeclKind::ExtendEnum(added) => by_name(11, &added.name),
        DeclKind::ExtendEvent { name, .. } => by_name(12, name),
        DeclKind::DisableRule(name) => by_name(13, name),
        DeclKind::DisableEvent(name) => by_name(14, name),
        DeclKind::Clause(clause) => by_name(15, &clause.name),
        DeclKind::Test(_) | DeclKind::Error(_) => return None,
    })
}

trait Feed {
    fn feed(&self, sum: &mut Checksum);
}

/// Feeds each part in turn.
macro_rules! feed {
    ($sum:ident: $($part:expr),*) => {{ $($part.feed($sum);)* }};
}

/// Feeds the parts only where a later addition to the syntax is used.
macro_rules! feed_if {
    ($is_used:expr, $sum:ident: $($part:expr),*) => { if $is_used { feed!($sum: $($part),*) } };
}

/// A struct's pattern names every field, so that a new one cannot be forgotten.
macro_rules! feeds {
    ($sum:ident; $($ty:ty: $this:pat => $feeding:expr;)*) => {
        $(impl Feed for $ty {
            fn feed(&self, $sum: &mut Checksum) {
                let $this = self;
                $feeding
            }
        })*
    };
}

impl<T: Feed> Feed for Option<T> {
    fn feed(&self, sum: &mut Checksum) {
        self.as_slice().feed(sum);
    }
}

impl<T: Feed> Feed for [T] {
    fn feed(&self, sum: &mut Checksum) {
        (self.len() as u64).feed(sum);
        self.iter().for_each(|item| item.feed(sum));
    }
}

impl<T: Feed> Feed for Vec<T> {
    fn feed(&self, sum: &mut Checksum) {
        self.as_slice().feed(sum);
    }
}

impl<T: Feed> Feed for Box<T> {
    fn feed(&self, sum: &mut Checksum) {
        T::feed(self, sum);
    }
}

impl<T: Feed> Feed for Spanned<T> {
    fn feed(&self, sum: &mut Checksum) {
        self.value.feed(sum);
    }
}

impl<A: Feed, B: Feed> Feed for (A, B) {
    fn feed(&self, sum: &mut Checksum) {
        feed!(sum: self.0, self.1);
    }
}

feeds! { sum;
    u64: word => sum.hash = fold(sum.hash, *word);
    i64: int => int.cast_unsigned().feed(sum);
    u8: byte => u64::from(*byte).feed(sum);
    bool: flag => u64::from(*flag).feed(sum);
    str: text => of_name(text).feed(sum);
    SmolStr: text => text.as_str().feed(sum);
    Name: Name { text, span: _ } => {
        sum.names_packs |= qualified::split(text).0.is_some();
        text.feed(sum);
    };
    Type: Type { kind, span: _ } => match kind {
        TypeKind::Named(name) => feed!(sum: "type", name),
        TypeKind::Optional(name) => feed!(sum: "?", name),
        TypeKind::List(member) => feed!(sum: "list", member),
        TypeKind::Map(key, value) => feed!(sum: "map", key, value),
    };
    Field: Field { name, value } => feed!(sum: name, value);
    Param: Param { name, ty, source } => {
        feed!(sum: name, ty);
        feed_if!(source.is_some(), sum: "in", source);
    };
    Conditional: Conditional { value, condition } => feed!(sum: value, condition);
    EventOption: EventOption { name, was, label, whens, weight, factors, declared, body } => {
        feed!(sum: "option", name, was, label, whens, weight, body);
        feed_if!(!factors.is_empty() || !declared.is_empty(), sum: "factor", factors, declared);
    };
    Column: Column { doc: _, name, ty, bounds, policy, collection, was, default, span: _ } =>
        feed!(sum: name, ty, bounds, policy, collection, was, default);
    Bounds: Bounds { low, high, span: _ } => feed!(sum: low, high);
    Policy: policy => match policy {
        Policy::Cascade => feed!(sum: "cascade"),
        Policy::Clear => feed!(sum: "clear"),
        Policy::Keep => feed!(sum: "keep"),
    };
    End: End { table, collection } => feed!(sum: table, collection);
    Ends: ends => match ends {
        Ends::Directed { from, to } => feed!(sum: "from", from, to),
        Ends::Between(both) => feed!(sum: "between", both),
    };
    Enum: Enum { name, was, members, former_names, broken: _ } => feed!(sum: name, was, members, former_names);
    Body: body => match body {
        Body::Value(value) => feed!(sum: "=", value),
        Body::Block(block) => feed!(sum: "{", block),
        Body::Absent => {}
        Body::Module(_) => feed!(sum: "from"),
    };
    Timing: timing => match timing {
        Timing::EveryDay => feed!(sum: "every day"),
        Timing::EveryMonth => feed!(sum: "every month"),
        Timing::EveryYear => feed!(sum: "every year"),
        Timing::Every(count, Unit::Days) => feed!(sum: "every", count),
        Timing::Every(count, unit) => feed!(sum: "every so many", unit, count),
        Timing::OnStart => feed!(sum: "on start"),
        Timing::OnSpawn => feed!(sum: "on spawn"),
        Timing::OnRemove => feed!(sum: "on remove"),
        Timing::OnDemand => feed!(sum: "on demand"),
        Timing::OnEvent(event, None) => feed!(sum: "on", event),
        Timing::OnEvent(event, option) => feed!(sum: "on option", event, option),
    };
    Decl: Decl { doc: _, overrides, kind, span: _ } => feed!(sum: overrides.is_some(), kind);
    DeclKind: kind => match kind {
        DeclKind::Table(Table { name, was, keyed, keyed_by, dynamic, archived, grouped_by, rows, columns, broken: _ }) => {
            feed!(sum: "table", name, was, keyed.is_some(), keyed_by, dynamic.is_some(), archived.is_some());
            feed!(sum: grouped_by, rows, columns);
        }
        DeclKind::Relation(Relation { name, was, fixed, ends, columns, broken: _ }) =>
            feed!(sum: "relation", name, was, fixed.is_some(), ends, columns),
        DeclKind::Enum(declared) => feed!(sum: "enum", declared),
        DeclKind::Const(Const { name, value }) => feed!(sum: "const", name, value),
        DeclKind::Template(Template { name, table, fields }) => feed!(sum: "template", name, table, fields),
        DeclKind::Var(Var { owner, column }) => feed!(sum: "var", owner, column),
        DeclKind::Fn(Function { owner, row, name, says_previous: _, params, returns, is_extern, body }) => {
            feed!(sum: "fn", owner, name, params, returns, body);
            feed_if!(*is_extern, sum: "extern");
            feed_if!(row.is_some(), sum: "for", row);
        }
        DeclKind::Clause(clause) => feed!(sum: "clause", clause),
        // `reads` and `writes` only promise what the body says.
        DeclKind::Rule(Rule { name, table, timing, priority, reads: _, writes: _, body }) =>
            feed!(sum: "rule", name, table, timing, priority, body),
        DeclKind::Stage(Stage { name, priority, rules }) => feed!(sum: "stage", name, priority, rules),
        DeclKind::Event(Event { name, was, params, table, row, timing, is_decision, priority, clauses }) => {
            feed!(sum: "event", name, was, params, table, timing, priority, clauses);
            feed_if!(row.is_some(), sum: "for", row);
            let is_polled = timing.as_ref().is_some_and(|timing| timing.value != Timing::OnDemand);
            feed_if!(*is_decision && is_polled, sum: "on demand");
        }
        DeclKind::ExtendTable { name, columns, broken: _ } => feed!(sum: "extend table", name, columns),
        DeclKind::ExtendEnum(added) => feed!(sum: "extend enum", added),
        DeclKind::ExtendEvent { name, clauses } => feed!(sum: "extend event", name, clauses),
        DeclKind::DisableRule(name) => feed!(sum: "disable rule", name),
        DeclKind::DisableEvent(name) => feed!(sum: "disable event", name),
        DeclKind::Test(_) | DeclKind::Error(_) => {}
    };
    Clause: Clause { kind, span: _ } => match kind {
        ClauseKind::When(when) => feed!(sum: "when", when),
        ClauseKind::Let(binding) => feed!(sum: "let", binding),
        ClauseKind::Chance(chance) => feed!(sum: "chance", chance),
        ClauseKind::MeanTime(wait) => feed!(sum: "mean_time", wait),
        ClauseKind::Once => feed!(sum: "once"),
        ClauseKind::Cooldown(wait) => feed!(sum: "cooldown", wait),
        ClauseKind::Weight(weight) => feed!(sum: "weight", weight),
        ClauseKind::Do(block) => feed!(sum: "do", block),
        ClauseKind::Factor(factor) => feed!(sum: "factor", factor),
        ClauseKind::Title(Conditional { value, condition: None }) => feed!(sum: "title", value),
        ClauseKind::Title(title) => feed!(sum: "title when", title),
        ClauseKind::Text(first, others) => {
            feed!(sum: "text", first);
            feed_if!(!others.is_empty(), sum: "else", others);
        }
        ClauseKind::Declared(clause) => feed!(sum: "clause", clause),
        ClauseKind::Option(option) => option.feed(sum),
        ClauseKind::OverrideOption(option) => feed!(sum: "override", option),
        ClauseKind::DisableOption(name) => feed!(sum: "disable", name),
        ClauseKind::After(block) => feed!(sum: "after", block),
ClauseKind::Asks(asked) => feed!(sum: "asks", asked),
        ClauseKind::Timeout(wait) => feed!(sum: "timeout", wait),
        ClauseKind::Otherwise(block) => feed!(sum: "otherwise", block),
        ClauseKind::Error => {}
    };
    When: When { hides, condition, reason, span: _ } => {
        feed!(sum: condition, reason);
        feed_if!(*hides, sum: "shown");
    };
    Let: Let { name, ty, value } => feed!(sum: name, ty, value);
    Block: Block { stmts, span: _ } => stmts.feed(sum);
    Stmt: Stmt { kind, span: _ } => match kind {
        StmtKind::Let(binding) => feed!(sum: "let", binding),
        StmtKind::Assign { place, op, value, duration } => feed!(sum: op.symbol(), place, value, duration),
        StmtKind::If { arms, otherwise } => feed!(sum: "if", arms, otherwise),
        StmtKind::For { selection, body } => feed!(sum: "for", selection, body),
        StmtKind::Break => feed!(sum: "break"),
        StmtKind::Continue => feed!(sum: "continue"),
        StmtKind::Return(value) => feed!(sum: "return", value),
        StmtKind::Remove(entity) => feed!(sum: "remove", entity),
        StmtKind::Fire { call, after, choose } => feed!(sum: "fire", call, after, choose),
        StmtKind::OneOf(arms) => feed!(sum: "one_of", arms),
        StmtKind::Log(text) => feed!(sum: "log", text),
        StmtKind::Tell(text, block) => feed!(sum: "tell", text, block),
        StmtKind::Expr(expr) => feed!(sum: "alone", expr),
        StmtKind::When(when) => feed!(sum: "when", when),
        StmtKind::Test(_) | StmtKind::Error => {}
    };
    EventCall: EventCall { event, args, target, span: _ } => feed!(sum: event, args, target);
    Spawn: Spawn { name, key, fields, duration } => {
        feed!(sum: name, fields);
        feed_if!(key.is_some() || duration.is_some(), sum: "for", key, duration);
    };
    Selection: Selection { name, source, filter, order, limit, span: _ } =>
        feed!(sum: name, source, filter, order, limit);
    Order: order => match order {
        Order::By(keys) => feed!(sum: "by", keys),
        Order::Randomly { weight, span: _ } => feed!(sum: "randomly", weight),
    };
    OrderKey: OrderKey { value, descending } => feed!(sum: value, descending);
    TextPart: part => match part {
        TextPart::Literal(text) => feed!(sum: "text", text),
        TextPart::Hole { value, style: Style { has_sign, decimals, is_percentage } } => {
            feed!(sum: "{", value, decimals);
            feed_if!(*has_sign || *is_percentage, sum: ":", has_sign, is_percentage);
        }
    };
    Unit: unit => match unit {
        Unit::Days => feed!(sum: "days"),
        Unit::Months => feed!(sum: "months"),
        Unit::Years => feed!(sum: "years"),
    };
    Link: Link { op, op_span: _, operand } => feed!(sum: op.symbol(), operand);
    Expr: Expr { kind, span: _ } => match kind {
        ExprKind::Int(int) => feed!(sum: "int", int),
        ExprKind::Num(num) => feed!(sum: "num", num.to_bits()),
        ExprKind::Flag(flag) => feed!(sum: "flag", flag),
        ExprKind::Date(Date { year, month, day }) => feed!(sum: "date", u64::from(*year), month, day),
        ExprKind::Text(text) => feed!(sum: "text", text),
        ExprKind::Format(parts) => feed!(sum: "format", parts),
        ExprKind::Nobody => feed!(sum: "nobody"),
        ExprKind::This => feed!(sum: "self"),
        ExprKind::Name(name) => feed!(sum: "name", name),
        ExprKind::List(items) => feed!(sum: "list", items),
        ExprKind::Member { base, name } => feed!(sum: ".", base, name),
        ExprKind::Index { base, index } => feed!(sum: "[", base, index),
        ExprKind::Call { receiver, name, args } => feed!(sum: "(", receiver, name, args),
        ExprKind::Select { form, selection, value } => feed!(sum: "select", form, selection, value),
        ExprKind::Duration { count, unit } => feed!(sum: unit, count),
        ExprKind::Unary { op: UnaryOp::Negate, operand } => feed!(sum: "negate", operand),
        ExprKind::Unary { op: UnaryOp::Not, operand } => feed!(sum: "not", operand),
        ExprKind::Chain { first, links } => feed!(sum: "chain", first, links),
        ExprKind::Binary { op, op_span: _, left, right } => feed!(sum: op.symbol(), left, right),
        ExprKind::If { arms, otherwise } => feed!(sum: "if", arms, otherwise),
        ExprKind::Spawn(spawn) => feed!(sum: "spawn", spawn),
        ExprKind::Can(call) => feed!(sum: "can", call),
        ExprKind::Fired(call) => feed!(sum: "fired", call),
        ExprKind::Error => {}
    };
}
