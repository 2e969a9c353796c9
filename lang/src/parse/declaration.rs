//! The grammar of declarations.

use super::clause::{clauses, params};
use super::expression::{arithmetic, characters, expression, fields, key, path, type_name};
use super::input::*;
use super::recover::{List, braced, head, items};
use super::statement::{block, statement};
use super::traits::{self, Traits, either_was, was};
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, Token, kind_at};
use crate::syntax::*;
use chumsky::prelude::*;

/// A declaration after its `override`, or nothing if its head was broken.
type Declaration<'a> = Part<'a, Option<DeclKind>>;

pub fn declarations<'a>() -> Part<'a, Vec<Decl>> {
    let expr = expression(false);
    let count = path(expr.clone(), false);
    let statement = statement(false);
    let body = block(statement.clone());
    let clauses = clauses(expr.clone(), statement);
    let column = column(expr.clone());
    let columns = columns(column.clone());
    let rule = rule(count.clone(), body.clone());
    let any = choice([
        event(expr.clone(), count.clone(), clauses.clone()),
        clause(),
        rule.clone(),
        table(count, columns.clone()),
        relation(columns.clone()),
        enumeration().map(|declared| Some(DeclKind::Enum(declared))).boxed(),
        constant(expr.clone()),
        template(expr.clone()),
        variable(column),
        external(expr.clone()),
        function(expr, body),
        stage(rule),
        extension(columns, clauses),
        disabling(),
        test(),
    ]);
    items(List::Declarations, declaration(any.boxed()), broken_declaration)
}

fn declaration<'a>(kind: Declaration<'a>) -> Part<'a, Decl> {
    (word("override").or_not().then(kind.labelled(Want::Other("what to override"))))
        .map_with(|(overrides, kind), matched| {
            let Some(kind) = kind else { return broken_declaration(matched.slice()) };
            let span = span(matched);
            let mut overrides = overrides.map(|word| word.span);
            use DeclKind::{Const, Event, Fn, Rule, Template};
            if let Some(place) =
                overrides.take_if(|_| !matches!(kind, Rule(_) | Event(_) | Fn(_) | Const(_) | Template(_)))
            {
                let message = "only a rule, event, function, constant or template can be overridden";
                let error = Diagnostic::error(codes::MISPLACED, message).label(place, "not allowed here");
                matched.state().errors.push(error.help(match kind {
                    DeclKind::Table(_) | DeclKind::Relation(_) => {
                        "To add columns, write `extend table NAME { … }`."
                    }
                    DeclKind::Enum(_) => "To add members, write `extend enum NAME { … }`.",
                    DeclKind::Stage(_) => {
                        "Take out the stage, and write `override` before each of its rules."
                    }
                    DeclKind::Var(_) => "To give a variable another value, set it in a rule `on start`.",
                    _ => "Take out `override`.",
                }));
            }
            Decl { doc: matched.state().doc(span), overrides, kind, span }
        })
        .boxed()
}

/// Keeps the kind and name of a broken declaration, so that its uses draw no more errors.
fn broken_declaration(broken: Tokens) -> Decl {
    let span = span_over(broken);
    let overrides = broken[0].is_word("override").then_some(broken[0].span);
    let kind = match unfinished(&broken[usize::from(overrides.is_some())..]) {
        Some(Unfinished { kind: NameKind::Const, name, .. }) => {
            DeclKind::Const(Const { name, value: error_expr(span) })
        }
        other => DeclKind::Error(other),
    };
    Decl { doc: None, overrides, kind, span }
}

fn unfinished(broken: Tokens) -> Option<Unfinished> {
    let is_extern = broken.first()?.is_word("extern");
    let broken = &broken[usize::from(is_extern)..];
    const KINDS: [(&str, NameKind); 11] = [
        ("clause", NameKind::Clause),
        ("table", NameKind::Table),
        ("relation", NameKind::Relation),
        ("enum", NameKind::Enum),
        ("const", NameKind::Const),
        ("template", NameKind::Template),
        ("var", NameKind::Var),
        ("fn", NameKind::Fn),
        ("rule", NameKind::Rule),
        ("stage", NameKind::Stage),
        ("event", NameKind::Event),
    ];
    let written = if is_extern { "fn" } else { broken.first()?.text };
    let known = |word: &str| KINDS.iter().find(|(known, _)| *known == word).map(|&(_, kind)| kind);
    let kind =
        known(written).or_else(|| known(crate::diagnostic::nearest(written, super::words::DECLARATIONS)?))?;
    let name_at = |index| (kind_at(broken, index) == Kind::Name).then(|| name_of(&broken[index]));
    Some(match kind_at(broken, 2) {
        // A function for one row declares no name.
        Kind::Dot if kind_at(broken, 4) == Kind::Dot => return None,
        Kind::Dot if matches!(kind, NameKind::Var | NameKind::Fn) => {
            Unfinished { kind, owner: name_at(1), name: name_at(3)? }
        }
        _ => Unfinished { kind, owner: None, name: name_at(1)? },
    })
}

fn named_head<'a>(
    what: &'static str,
    traits: Part<'a, Box<Traits>>,
) -> Part<'a, Option<(Name, Box<Traits>)>> {
    head(List::Declarations, name(what).then(traits).boxed())
}

fn column<'a>(expr: Part<'a, Expr>) -> Part<'a, Column> {
    group((
        name("a name").then_ignore(need(Kind::Colon, "`:` and a type")),
        type_name(),
        traits::of_column(arithmetic(expr.clone(), false)),
        after(token(Kind::Assign), expr),
    ))
    .map_with(|(name, ty, traits, default), matched| {
        let Traits { bounds, policy, collection, was, .. } = *traits;
        let span = span(matched);
        Column { doc: matched.state().doc(span), name, ty, bounds, policy, collection, was, default, span }
    })
    .boxed()
}

fn sort_out<T>(items: Vec<Result<T, Broken>>) -> (Vec<T>, Broken) {
    let mut broken = vec![];
    let sound =
        items.into_iter().filter_map(|item| item.map_err(|names| broken.extend(names)).ok()).collect();
    (sound, broken)
}

fn names_in(tokens: Tokens) -> Broken {
    tokens.iter().filter(|token| token.kind == Kind::Name || token.kind.is_reserved()).map(name_of).collect()
}

fn columns<'a>(column: Part<'a, Column>) -> Part<'a, (Vec<Column>, Broken)> {
    braced(List::Columns, column.map(Ok).boxed(), |broken| Err(names_in(&broken[..1]))).map(sort_out).boxed()
}

fn table<'a>(count: Part<'a, Expr>, columns: Part<'a, (Vec<Column>, Broken)>) -> Declaration<'a> {
    (word("table").ignore_then(named_head("the table's name", traits::of_table(count))).then(columns))
        .map(|(head, (columns, broken))| {
            let (name, traits) = head?;
            let Traits { was, keyed, keyed_by, dynamic, archived, grouped_by, rows, .. } = *traits;
            Some(DeclKind::Table(Table {
                name,
                was,
                keyed,
                keyed_by,
                dynamic,
                archived,
                grouped_by,
                rows,
                columns,
                broken,
            }))
        })
        .boxed()
}

fn relation<'a>(columns: Part<'a, (Vec<Column>, Broken)>) -> Declaration<'a> {
    let end = name("the name of a table").then(after(word("as"), name("a name for the collection")));
    let end = end.map(|(table, collection)| End { table, collection }).boxed();
    let between = word("between").ignore_then(end.clone()).map(Ends::Between);
    let directed = (need_word("from", "`from` or `between`").ignore_then(end.clone()))
        .then(need_word("to", "`to` and the table at the other end").ignore_then(end))
        .map(|(from, to)| Ends::Directed { from, to });
    group((
        word("relation").ignore_then(name("the relation's name")),
        traits::of_relation(),
        between.or(directed).boxed(),
        was().or_not(),
        look(|rest| kind_at(rest, 0) == Kind::OpenBrace).ignore_then(columns).or_not(),
    ))
    .map_with(|(name, traits, ends, was, columns), matched| {
        let (was, fixed) = (either_was(traits.was, was, matched), traits.fixed);
        let (columns, broken) = columns.unwrap_or_default();
        Some(DeclKind::Relation(Relation { name, was, fixed, ends, columns, broken }))
    })
    .boxed()
}

fn enumeration<'a>() -> Part<'a, Enum> {
    let member = name("the name of a member").then(was().or_not());
    let members = braced(List::Members, member.map(Ok).boxed(), |broken| Err(names_in(broken)));
    group((word("enum").ignore_then(name("the enum's name")), was().or_not(), members.map(sort_out)))
        .map(|(name, was, (members, broken))| {
            let (members, former_names) = members.into_iter().unzip();
            Enum { name, was, members, former_names, broken }
        })
        .boxed()
}

fn constant<'a>(expr: Part<'a, Expr>) -> Declaration<'a> {
    (word("const")
        .ignore_then(name("the constant's name"))
        .then_ignore(need(Kind::Assign, "`=` and a value")))
    .then(expr)
    .map(|(name, value)| Some(DeclKind::Const(Const { name, value })))
    .boxed()
}

fn template<'a>(expr: Part<'a, Expr>) -> Declaration<'a> {
    group((
        word("template").ignore_then(name("the template's name")),
        need(Kind::For, "`for` and a table").ignore_then(name("the name of a table")),
        fields(expr),
    ))
    .map(|(name, table, fields)| Some(DeclKind::Template(Template { name, table, fields })))
    .boxed()
}

/// The `T.` before the name of an entity's variable or function.
fn owner<'a>() -> Part<'a, Option<Name>> {
    token(Kind::Name).map(name_of).then_ignore(token(Kind::Dot)).or_not().boxed()
}

fn variable<'a>(column: Part<'a, Column>) -> Declaration<'a> {
    (word("var").ignore_then(owner()).then(column))
        .map(|(owner, column)| Some(DeclKind::Var(Var { owner, column })))
        .boxed()
}

fn clause<'a>() -> Declaration<'a> {
    (word("clause").ignore_then(name("the clause's name")).then_ignore(need(Kind::Colon, "`:` and a type")))
        .then(type_name())
        .map(|(name, ty)| Some(DeclKind::Clause(Param { name, ty, source: None })))
        .boxed()
}

fn says_previous(function: Tokens) -> bool {
    let mentions =
        || function.windows(3).filter(|around| around[1].is_word("previous") && around[0].kind != Kind::Dot);
    let is_bound =
        |around: &[Token]| around[0].kind == Kind::Let || matches!(around[2].kind, Kind::Colon | Kind::In);
    let is_last =
        matches!(function, [.., before, last] if last.is_word("previous") && before.kind != Kind::Dot);
    (is_last || mentions().next().is_some()) && !mentions().any(is_bound)
}

fn function<'a>(expr: Part<'a, Expr>, block: Part<'a, Block>) -> Declaration<'a> {
    let of_row = token(Kind::Name).map(name_of).then(key()).then_ignore(token(Kind::Dot));
    let signature = group((
        of_row.map(|(table, key)| (Some(table), Some(key))).or(owner().map(|owner| (owner, None))),
        name("the function's name"),
        params(expr.clone()),
        after(token(Kind::Arrow), type_name()),
    ))
    .boxed();
    let body = token(Kind::Assign).ignore_then(expr).map(Body::Value).or(block.map(Body::Block));
    (word("fn").ignore_then(signature).then(body.labelled(Want::Other("`=` or `{`"))))
        .map_with(|(((owner, row), name, params, returns), body), matched| {
            let says_previous = says_previous(matched.slice());
            Some(DeclKind::Fn(Function {
                owner,
                row,
                name,
                says_previous,
                params,
                returns,
                is_extern: false,
                body,
            }))
        })
        .boxed()
}

fn external<'a>(expr: Part<'a, Expr>) -> Declaration<'a> {
    let signature = group((owner(), name("the routine's name"), params(expr.clone()))).boxed();
    let result = need(Kind::Arrow, "`->` and the type of its result").ignore_then(type_name());
    let module = word("from").ignore_then(quoted("the module's file in quotes")).map(Body::Module);
    let body = module.or(token(Kind::Assign).ignore_then(expr).map(Body::Value));
    let function = group((signature.clone(), result.map(Some), body.or_not()));
    let effect = signature.map(|signature| (signature, None, None));
    let either = word("fn").ignore_then(function).boxed().or(word("effect").ignore_then(effect).boxed());
    (word("extern").ignore_then(either.labelled(Want::Other("`fn` or `effect`"))))
        .map(|((owner, name, params), returns, body)| {
            let (row, body) = (None, body.unwrap_or(Body::Absent));
            let is_extern = true;
            Some(DeclKind::Fn(Function {
                owner,
                row,
                name,
                says_previous: false,
                params,
                returns,
                is_extern,
                body,
            }))
        })
        .boxed()
}

fn rule<'a>(count: Part<'a, Expr>, block: Part<'a, Block>) -> Declaration<'a> {
    (word("rule").ignore_then(named_head("the rule's name", traits::of_rule(count))).then(block))
        .map_with(|(head, body), matched| {
            let (name, traits) = head?;
            let Traits { table, row, timing, on_demand, priority, reads, writes, .. } = *traits;
            if let Some((table, row)) = table.as_ref().zip(row) {
                let error = Diagnostic::error(codes::MISPLACED, "only an event can be for one row");
                let help =
                    format!("Make it an event, or start it with `when self == {}.{}`.", table.text, row.text);
                matched
                    .state()
                    .errors
                    .push(error.label(row.span, "a rule runs for the whole table").help(help));
            }
            let timing =
                on_demand.map(|span| crate::syntax::Spanned { value: Timing::OnDemand, span }).or(timing);
            Some(DeclKind::Rule(Rule { name, table, timing, priority, reads, writes, body }))
        })
        .boxed()
}

fn stage<'a>(rule: Declaration<'a>) -> Declaration<'a> {
    let rules = braced(List::Rules, declaration(rule), |broken| {
        let unfinished = unfinished(broken).filter(|unfinished| unfinished.kind == NameKind::Rule);
        Decl { doc: None, overrides: None, kind: DeclKind::Error(unfinished), span: span_over(broken) }
    });
    (word("stage").ignore_then(named_head("the stage's name", traits::of_stage())).then(rules))
        .map(|(head, rules)| {
            head.map(|(name, traits)| DeclKind::Stage(Stage { name, priority: traits.priority, rules }))
        })
        .boxed()
}

fn event<'a>(expr: Part<'a, Expr>, count: Part<'a, Expr>, clauses: Part<'a, Vec<Clause>>) -> Declaration<'a> {
    let signature =
        group((name("the event's name"), was().or_not(), params(expr), traits::of_event(count))).boxed();
    (word("event").ignore_then(head(List::Declarations, signature)).then(clauses))
        .map_with(|(head, clauses), matched| {
            let (name, early, params, traits) = head?;
            let Traits { was, table, row, timing, on_demand, priority, .. } = *traits;
            let (was, is_decision) = (either_was(early, was, matched), on_demand.is_some());
            Some(DeclKind::Event(Event {
                name,
                was,
                params,
                table,
                row,
                timing,
                is_decision,
                priority,
                clauses,
            }))
        })
        .boxed()
}

fn extension<'a>(
    columns: Part<'a, (Vec<Column>, Broken)>,
    clauses: Part<'a, Vec<Clause>>,
) -> Declaration<'a> {
    let table = word("table").ignore_then(name("the name of a table")).then(columns);
    let event = word("event").ignore_then(name("the name of an event")).then(clauses);
    let extended = choice([
        table.map(|(name, (columns, broken))| DeclKind::ExtendTable { name, columns, broken }).boxed(),
        enumeration().map(DeclKind::ExtendEnum).boxed(),
        event.map(|(name, clauses)| DeclKind::ExtendEvent { name, clauses }).boxed(),
    ]);
    word("extend").ignore_then(extended.labelled(Want::Other("`table`, `enum` or `event`"))).map(Some).boxed()
}

fn disabling<'a>() -> Declaration<'a> {
    let rule = word("rule").ignore_then(name("the name of a rule")).map(DeclKind::DisableRule);
    let event = need_word("event", "`rule` or `event`")
        .ignore_then(name("the name of an event"))
        .map(DeclKind::DisableEvent);
    word("disable").ignore_then(rule.or(event)).map(Some).boxed()
}

fn quoted<'a>(wanted: &'static str) -> Part<'a, Name> {
    let close = need(Kind::CloseText, "a plain name (write `\\{` for a brace)");
    (characters().or_not().delimited_by(need(Kind::OpenText, wanted), close))
        .map_with(|text, matched| Name { text: text.unwrap_or_default(), span: span(matched) })
        .boxed()
}

fn test<'a>() -> Declaration<'a> {
    let title = quoted("the test's name in quotes");
    group((
        word("test").or(word("golden")),
        head(List::Declarations, title.then(traits::of_test()).boxed()),
        block(statement(true)),
    ))
    .map(|(word, head, body)| {
        let (name, traits) = head?;
        Some(DeclKind::Test(Test {
            golden: word.text == "golden",
            name,
            seed: traits.seed,
            only: traits.only,
            body,
        }))
    })
    .boxed()
}
