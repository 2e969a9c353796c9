//! A compact text form of the tree: each node is `(what parts…)`, and what is absent is left out.

use crate::syntax::*;

pub trait Outline {
    fn outline(&self) -> String;
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ").replace(" \n", "\n")
}

macro_rules! node {
    ($($part:expr),*) => { format!("({})", join([$($part.outline()),*])) };
}

fn tagged(tag: &str, part: &impl Outline) -> String {
    Some(part.outline()).filter(|part| !part.is_empty()).map_or(String::new(), |part| node!(tag, part))
}

fn flag<T>(word: &str, given: &Option<T>) -> String {
    if given.is_some() { word.into() } else { String::new() }
}

fn lines<T: Outline>(items: &[T]) -> String {
    items.iter().map(|item| format!("\n{}", item.outline()).replace('\n', "\n  ")).collect()
}

macro_rules! outline {
    ($($ty:ty: $this:pat => $text:expr;)*) => {
        $(impl Outline for $ty {
            fn outline(&self) -> String {
                let $this = self;
                $text
            }
        })*
    };
}

impl<T: Outline> Outline for Option<T> {
    fn outline(&self) -> String {
        join(self.iter().map(T::outline))
    }
}

impl<T: Outline> Outline for Vec<T> {
    fn outline(&self) -> String {
        join(self.iter().map(T::outline))
    }
}

impl<T: Outline> Outline for Box<T> {
    fn outline(&self) -> String {
        T::outline(self)
    }
}

impl<A: Outline, B: Outline> Outline for (A, B) {
    fn outline(&self) -> String {
        node!(self.0, self.1)
    }
}

impl<T: std::fmt::Debug> Outline for Spanned<T> {
    fn outline(&self) -> String {
        format!("{:?}", self.value)
    }
}

outline! {
    str: text => text.into();
    String: text => text.clone();
    Name: name => name.text.to_string();
    Field: field => node!(field.name, field.value);
    Param: param => node!(param.name, param.ty);
    End: end => node!(end.table, end.collection);
    Block: block => format!("{{{}}}", lines(&block.stmts));
    Let: it => node!("let", it.name, it.ty, it.value);
    When: when => node!("when", when.condition, when.reason);
    Bounds: bounds => format!("{}..{}", bounds.low.outline(), bounds.high.outline());
    EventCall: call => node!(call.event, call.args, tagged("on", &call.target));
    OrderKey: key => if key.descending { node!("desc", key.value) } else { key.value.outline() };
    Selection: it => node!(it.name, "in", it.source, tagged("where", &it.filter), it.order, tagged("limit", &it.limit));
    Column: it => node!(it.name, it.ty, it.bounds, it.policy, tagged("as", &it.collection), tagged("was", &it.was),
        tagged("=", &it.default), doc(&it.doc));
    Decl: decl => join([flag("override", &decl.overrides), doc(&decl.doc), decl.kind.outline()]);
    Order: order => match order {
        Order::By(keys) => node!("by", keys),
        Order::Randomly { weight, .. } => node!("randomly", weight),
    };
    TextPart: part => match part {
        TextPart::Literal(text) => format!("{text:?}"),
        TextPart::Hole { value, style } => node!("hole", value, style.decimals.map(|count| count.to_string())),
    };
    Type: ty => match &ty.kind {
        TypeKind::Named(name) => name.outline(),
        TypeKind::Optional(name) => name.outline() + "?",
        TypeKind::List(member) => node!("list", member),
        TypeKind::Map(key, value) => node!("map", key, value),
    };
}

fn doc(doc: &Option<String>) -> String {
    doc.iter().map(|doc| format!("#{doc:?}")).collect()
}

fn timing(timing: &Option<Spanned<Timing>>) -> String {
    match timing.as_ref().map(|timing| &timing.value) {
        Some(Timing::Every(count, Unit::Days)) => node!("every", count),
        Some(Timing::Every(count, unit)) => node!("every", count, format!("{unit:?}")),
        Some(Timing::OnEvent(event, option)) => node!("on", event, option),
        _ => timing.outline(),
    }
}

impl Outline for Expr {
    fn outline(&self) -> String {
        match &self.kind {
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Num(value) => format!("{value:?}"),
            ExprKind::Flag(value) => value.to_string(),
            ExprKind::Date(Date { year, month, day }) => format!("(date {year} {month} {day})"),
            ExprKind::Text(text) => format!("{text:?}"),
            ExprKind::Format(parts) => node!("text", parts),
            ExprKind::Nobody => "nobody".into(),
            ExprKind::This => "self".into(),
            ExprKind::Name(name) => name.outline(),
            ExprKind::List(members) => node!("list", members),
            ExprKind::Member { base, name } => node!(".", base, name),
            ExprKind::Index { base, index } => node!("index", base, index),
            ExprKind::Call { receiver, name, args } => node!("call", name, tagged("of", receiver), args),
            ExprKind::Select { form, selection, value } => node!("select", form, selection, value),
            ExprKind::Duration { count, unit } => node!(format!("{unit:?}"), count),
            ExprKind::Unary { op, operand } => node!(format!("{op:?}"), operand),
            ExprKind::Chain { first, links } => {
                links.iter().fold(first.outline(), |left, link| node!(link.op.symbol(), left, link.operand))
            }
            ExprKind::Binary { op, left, right, .. } => node!(op.symbol(), left, right),
            ExprKind::If { arms, otherwise } => node!("if", arms, otherwise),
            ExprKind::Spawn(spawn) => node!("spawn", spawn.name, spawn.fields),
            ExprKind::Can(call) => node!("can", call),
            ExprKind::Fired(call) => node!("fired", call),
            ExprKind::Error => "ERROR".into(),
        }
    }
}

impl Outline for Stmt {
    fn outline(&self) -> String {
        match &self.kind {
            StmtKind::Let(binding) => binding.outline(),
            StmtKind::Assign { place, op, value, duration } => {
                node!(op.symbol(), place, value, tagged("for", duration))
            }
            StmtKind::If { arms, otherwise } => node!("if", arms, otherwise),
            StmtKind::For { selection, body } => node!("for", selection, body),
            StmtKind::Break => "break".into(),
            StmtKind::Continue => "continue".into(),
            StmtKind::Return(value) => node!("return", value),
            StmtKind::Remove(entity) => node!("remove", entity),
            StmtKind::Fire { call, after, choose } => {
                node!("fire", call, tagged("after", after), tagged("choose", choose))
            }
            StmtKind::OneOf(arms) => node!("one_of", arms),
            StmtKind::Log(text) => node!("log", text),
            StmtKind::Expr(expr) => expr.outline(),
            StmtKind::When(when) => when.outline(),
            StmtKind::Test(TestStmt::Advance(time)) => node!("advance", time),
            StmtKind::Test(TestStmt::AdvanceUntil { condition, within }) => node!("until", condition, within),
            StmtKind::Test(TestStmt::Expect { condition, message }) => node!("expect", condition, message),
            StmtKind::Test(TestStmt::Show(values)) => node!("show", values),
            StmtKind::Test(TestStmt::ShowRows { selection, columns }) => node!("rows", selection, columns),
            StmtKind::Test(TestStmt::Control(entity)) => node!("control", entity),
            StmtKind::Test(TestStmt::Choose { event, option }) => node!("choose", event, option),
            StmtKind::Test(TestStmt::Why(call)) => node!("why", call),
            StmtKind::Test(TestStmt::Preview(call)) => node!("preview", call),
            StmtKind::Test(TestStmt::WhyValue(value)) => node!("why value", value),
            StmtKind::Tell(text, body) => node!("tell", text, body),
            StmtKind::Error => "ERROR".into(),
        }
    }
}

impl Outline for Clause {
    fn outline(&self) -> String {
        match &self.kind {
            ClauseKind::When(when) => when.outline(),
            ClauseKind::Let(binding) => binding.outline(),
            ClauseKind::Chance(value) => node!("chance", value),
            ClauseKind::MeanTime(value) => node!("mean_time", value),
            ClauseKind::Once => "once".into(),
            ClauseKind::Cooldown(value) => node!("cooldown", value),
            ClauseKind::Weight(value) => node!("weight", value),
            ClauseKind::Do(body) => node!("do", body),
            ClauseKind::Title(it) => node!("title", it.value, it.condition),
            ClauseKind::Factor(it) => node!("factor", it.value, it.condition),
            ClauseKind::Declared(field) => node!("clause", field),
            ClauseKind::After(body) => node!("after", body),
            ClauseKind::DisableOption(name) => node!("disable option", name),
            ClauseKind::Text(first, others) => {
                join([first].into_iter().chain(others).map(|it| node!("text", it.value, it.condition)))
            }
            ClauseKind::Option(it) | ClauseKind::OverrideOption(it) => {
                node!("option", it.name, it.label, it.whens, tagged("weight", &it.weight), it.body)
            }
            ClauseKind::Asks(value) => node!("asks", value),
            ClauseKind::Timeout(value) => node!("timeout", value),
            ClauseKind::Otherwise(body) => node!("otherwise", body),
            ClauseKind::Error => "ERROR".into(),
        }
    }
}

impl Outline for DeclKind {
    fn outline(&self) -> String {
        match self {
            DeclKind::Table(it) => {
                let flags = join([
                    flag("keyed", &it.keyed),
                    flag("dynamic", &it.dynamic),
                    flag("archived", &it.archived),
                ]);
                let shape = join([
                    flags,
                    tagged("by", &it.keyed_by),
                    tagged("was", &it.was),
                    tagged("grouped", &it.grouped_by),
                    tagged("rows", &it.rows),
                ]);
                node!("table", it.name, shape, tagged("broken", &it.broken), lines(&it.columns))
            }
            DeclKind::Relation(it) => {
                let ends = match &it.ends {
                    Ends::Directed { from, to } => node!("directed", from, to),
                    Ends::Between(end) => node!("between", end),
                };
                node!("relation", it.name, flag("fixed", &it.fixed), ends, it.columns)
            }
            DeclKind::Enum(it) => node!("enum", it.name, it.members, tagged("broken", &it.broken)),
            DeclKind::Clause(it) => node!("clause", it),
            DeclKind::Const(it) => node!("const", it.name, it.value),
            DeclKind::Template(it) => node!("template", it.name, it.table, it.fields),
            DeclKind::Var(it) => node!("var", it.owner, it.column),
            DeclKind::Fn(it) => {
                let body = match &it.body {
                    Body::Value(value) => value.outline(),
                    Body::Block(block) => block.outline(),
                    Body::Absent => "extern".into(),
                    Body::Module(file) => format!("from {:?}", file.text),
                };
                node!("fn", it.owner, it.name, it.params, tagged("->", &it.returns), body)
            }
            DeclKind::Rule(it) => {
                let promises = join([tagged("reads", &it.reads), tagged("writes", &it.writes)]);
                node!("rule", it.name, it.table, timing(&it.timing), it.priority, promises, it.body)
            }
            DeclKind::Stage(it) => node!("stage", it.name, it.priority, lines(&it.rules)),
            DeclKind::Event(it) => {
                node!(
                    "event",
                    it.name,
                    it.params,
                    it.table,
                    timing(&it.timing),
                    it.priority,
                    lines(&it.clauses)
                )
            }
            DeclKind::ExtendTable { name, columns, .. } => node!("extend table", name, columns),
            DeclKind::ExtendEnum(it) => node!("extend enum", it.name, it.members),
            DeclKind::ExtendEvent { name, clauses } => node!("extend event", name, clauses),
            DeclKind::DisableRule(name) => node!("disable rule", name),
            DeclKind::DisableEvent(name) => node!("disable event", name),
            DeclKind::Test(it) => {
                node!(
                    if it.golden { "golden" } else { "test" },
                    it.name,
                    it.seed,
                    tagged("only", &it.only),
                    it.body
                )
            }
            DeclKind::Error(Some(it)) => node!("ERROR", format!("{:?}", it.kind), it.owner, it.name),
            DeclKind::Error(None) => "ERROR".into(),
        }
    }
}
