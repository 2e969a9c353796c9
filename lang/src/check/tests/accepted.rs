//! What the checked program says of scripts without mistakes.

use std::collections::BTreeSet;

use super::{accept, compile};
use crate::check;
use crate::parse;
use crate::program::{
    Expr, ExprKind, HeadClause, Local, LocalId, Program, State, Stmt, StmtKind, TestAction, Type,
};

fn paths(program: &Program, states: &BTreeSet<State>) -> Vec<String> {
    let path = |&state: &State| match state {
        State::Column(column) => program.schema().column_path(column),
        State::Variable(variable) => program.schema().variable_path(variable),
        State::Rows(table) => program.schema()[table].name.to_string(),
    };
    states.iter().map(path).collect()
}

/// The operations, rolls and requirements in an expression.
fn shape(value: &Expr) -> String {
    let all = |values: &[Expr]| values.iter().map(shape).collect::<Vec<_>>().join(", ");
    match &value.kind {
        ExprKind::Apply(op, args) => format!("{}({})", op.name(), all(args)),
        ExprKind::Roll(place) => format!("#{}", place.0),
        ExprKind::Call(call) => format!("call#{}", call.first_roll.0),
        ExprKind::Require(inner) => format!("{}!", shape(inner)),
        ExprKind::Column(_, owner) => format!("{}.column", shape(owner)),
        ExprKind::Fallback(sides) => format!("fallback({})", all(&sides[..])),
        ExprKind::Today => "today".into(),
        _ => "_".into(),
    }
}

/// The shape of what a statement assigns, binds or returns.
fn value_of(stmt: &Stmt) -> String {
    match &stmt.kind {
        StmtKind::Let(_, value) | StmtKind::Assign { value, .. } | StmtKind::Return(Some(value)) => {
            shape(value)
        }
        other => panic!("{other:?} has no value"),
    }
}

#[test]
fn a_rule_owns_what_it_reaches_through_self_in_calls_too() {
    let program = accept(
        "table Town rows 1 { gold: num }
         table Pop grouped by town { town: Town, size: int, mood: int, age: int }
         var Pop.ill: flag
         var era: int
         fn grow(pop: Pop) { pop.size += 1 }
         fn Pop.live() { grow(self); ill = true }
         rule live for Pop {
           live()
           let me = self
           me.mood = age
           town.gold += 1
           town = Town[0]
         }
         rule dawn { era = count(Pop) }",
    );
    let [live, dawn] = &program.rules[..] else { panic!() };
    assert_eq!(paths(&program, &live.access.changes), ["Pop.size"]);
    assert_eq!(paths(&program, &live.access.sends), ["Town.gold", "Pop.town", "Pop.mood", "Pop.ill"]);
    assert_eq!(paths(&program, &live.access.reads), ["Pop.town", "Pop.size", "Pop.age"]);
    assert_eq!(paths(&program, &dawn.access.changes), ["era"]);
    assert_eq!(paths(&program, &dawn.access.reads), ["Pop"]);
}

#[test]
fn rolls_are_placed_in_the_order_written_and_through_calls() {
    let program = accept(
        r#"fn two_dice = roll(1, 6) + roll(1, 6)
           fn luck = two_dice + roll(0, two_dice)
           table Realm rows 1 { gold: num }
           event omen for Realm every day {
             do { gold = luck }
             let sign = random
             asks self
             option pray "Pray" { gold = random() }
           }"#,
    );
    assert_eq!(value_of(&program.functions[1].body[0]), "add.int(call#0, roll(#2, _, call#3))");
    assert_eq!(program.functions[1].rolls, 5);
    let event = &program.events[0];
    let HeadClause::Let(_, sign) = &event.head[0] else { panic!() };
    assert_eq!(value_of(&event.effects[0]), "widen(call#0)");
    assert_eq!(shape(sign), "random(#5)");
    assert_eq!(value_of(&event.options[0].body[0]), "random(#0)");
}

#[test]
fn durations_become_dates_and_chances() {
    let program = accept(
        "const TRUCE = 5 years
         var ends: date
         event peace every month {
           mean_time 2 years
           cooldown if ends > today then 1 month else 2 months
           do { ends = today - TRUCE }
         }",
    );
    let event = &program.events[0];
    assert_eq!(shape(event.chance.as_ref().unwrap()), "mean_time(_, mul.num(widen(_), _))");
    assert_eq!(shape(event.cooldown.as_ref().unwrap()), "add.months(today, _)");
    assert_eq!(value_of(&event.effects[0]), "sub.years(today, _)");
}

#[test]
fn a_value_is_required_only_where_no_guard_holds() {
    let program = accept(
        r#"table Person dynamic rows 1 { age: int, liege: Person? clear }
           table Army dynamic { leader: Person cascade = Person[0], hero: Person? clear = Person[0] }
           fn Person.lords_age = abs(liege.liege.age) ?? 0
           test "ages" {
             let p = spawn Person
             let a = p.age
             if exists(p) { a = p.age; advance 1 day; a = p.age }
           }"#,
    );
    assert_eq!(value_of(&program.functions[0].body[0]), "fallback(abs.int(_.column.column!.column), _)");
    let defaults: Vec<_> = program.defaults.iter().flatten().map(|default| shape(&default.value)).collect();
    assert_eq!(defaults, ["_!", "_"]);
    let script = &program.tests[0].script;
    let StmtKind::If(arms, _) = &script.body[2].kind else { panic!() };
    assert!(script.locals[0].ty.optional);
    assert_eq!(
        [&script.body[1], &arms[0].1[0], &arms[0].1[2]].map(value_of),
        ["_!.column", "_.column", "_!.column"]
    );
}

#[test]
fn guards_outlast_what_cannot_change_their_paths() {
    let program = accept(
        r#"table Person dynamic keyed { gold: num, liege: Person? clear, heir: Person? clear }
           rule homage for Person {
             when exists(liege.liege)
             liege.liege = nobody
             liege.gold += 1
           }
           event gift(friend: Person?, rival: Person?) for Person {
             when exists(liege) and exists(Person.cairo) and friend != nobody
             do {
               for p in Person { p.heir = liege; liege.gold += Person.cairo.gold }
               if gold < 0 { liege = nobody; return }
               let lord = liege
               liege = nobody
               Person.cairo.gold += 1
             }
             text "{rival.gold}" when exists(rival)
             asks self
             option thank "Thank {friend.gold}" { lord.gold += friend.gold }
           }"#,
    );
    let event = &program.events[0];
    let required: Vec<_> = event.required.iter().map(|local| &*event.locals[local.index()].name).collect();
    assert_eq!(required, ["friend", "lord"]);
}

#[test]
fn overrides_keep_their_places_and_drop_added_options() {
    let program = accept(
        r#"rule late priority 5 { log "late" }
           stage middle { rule sow { log "sow" }
             rule reap { log "reap" } }
           rule early priority -1 { log "early" }
           fn tax = 0.5
           event comet priority 1 { asks nobody; option panic "Panic" { } }
           event flood { do { } }
           disable rule late
# next pack
           rule added { log "added" }
           extend event comet { option study "Study" { } }
           override fn tax = 1
           disable event flood
# next pack
           override rule late every year { log "later" }
           extend event comet { option pray "Pray" { } }
           override event comet { asks nobody; option flee "Flee" { } }
           test "some" only middle, comet { fire comet choose pray }"#,
    );
    let order = program.stages.iter().flat_map(|stage| &stage.rules).map(|&rule| &*program[rule].name);
    assert_eq!(order.collect::<Vec<_>>(), ["early", "sow", "reap", "added", "late"]);
    assert!(!program.rules[0].disabled && program.events[1].disabled);
    assert_eq!(
        program.event_order.iter().map(|&event| &*program[event].name).collect::<Vec<_>>(),
        ["flood", "comet"]
    );
    assert_eq!(
        program.events[0].options.iter().map(|option| &*option.name).collect::<Vec<_>>(),
        ["flee", "pray"]
    );
    assert_eq!(value_of(&program.functions[0].body[0]), "widen(_)");
    let (test, only) = (&program.tests[0], program.tests[0].only.as_ref().unwrap());
    assert_eq!((only.rules.len(), only.events.len()), (2, 1));
    assert!(
        matches!(&test.script.body[0].kind, StmtKind::Test(it) if matches!(**it, TestAction::FireNow(_, Some(1))))
    );
}

#[test]
fn a_constant_that_does_not_fold_gets_the_locals_of_each_body() {
    let program = accept("const TOTAL = sum(n in 1..4: n)\nfn scaled(n: int) = n * TOTAL + TOTAL");
    let names: Vec<_> = program.functions[0].locals.iter().map(|local| &*local.name).collect();
    assert_eq!(names, ["n", "n", "n"]);
}

#[test]
fn a_line_shows_bare_values_and_hands_on_its_lets() {
    let mut compiled = compile("var era: int\nfn dawn() { era += 1 }");
    let text = "let b = a + era; let c = 1; dawn(); b; if true { let d = 2 }";
    let (statements, errors) = parse::lines(compiled.sources.add("line", text), text);
    let earlier = ["a", "b"].map(|name| Local { name: name.into(), ty: Type::INT, assigned: false });
    let (line, diagnostics) = check::line(&compiled.checked, &earlier, &statements, &compiled.sources);
    assert_eq!([errors, diagnostics].concat(), []);
    assert_eq!((line.script.inherited, line.lasting), (2, [0, 2, 3].map(LocalId).to_vec()));
    assert!(matches!(line.script.body[2].kind, StmtKind::Call(_)));
    assert!(matches!(&line.script.body[3].kind, StmtKind::Test(it) if matches!(**it, TestAction::Show(_))));
}

#[test]
fn a_checked_program_can_be_shared_between_threads() {
    let checked = compile("fn one = 1").checked;
    let count = std::thread::scope(|scope| scope.spawn(|| checked.program.functions.len()).join());
    assert_eq!(count.ok(), Some(1));
}
