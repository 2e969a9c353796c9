//! Scripts whose size would overflow the stack, or take for ever, if checked naively.

use super::{accept, compile};
use crate::check::codes;
use crate::program::{ExprKind, StmtKind};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn thousands_of_functions_can_each_call_the_next() {
    let script = lines(3000, |n| format!("fn f{n} = f{} + 1", n + 1)) + "fn f3000 = roll(1, 6)";
    assert_eq!(accept(&script).functions[0].rolls, 1);
}

#[test]
fn a_ring_of_thousands_is_one_short_error() {
    let errors = compile(&lines(3000, |n| format!("fn f{n} = f{}", (n + 1) % 3000))).short();
    assert!(errors.len() == 1 && errors[0].ends_with("`f5` and 2994 more"), "{errors:?}");
}

#[test]
fn constants_that_each_use_the_last_twice_are_worked_out_once() {
    let script = lines(40, |n| format!("const C{} = C{n} + C{n}", n + 1)) + "const C0 = 1\nfn last = C40";
    let program = accept(&script);
    let StmtKind::Return(Some(value)) = &program.functions[0].body[0].kind else { panic!() };
    assert!(matches!(value.kind, ExprKind::Constant(word) if word == 1 << 40));
}

#[test]
fn a_text_that_doubles_again_and_again_is_one_error() {
    let script = lines(40, |n| format!("const T{} = \"{{T{n}}}{{T{n}}}\"", n + 1)) + "const T0 = \"ab\"";
    let codes: Vec<_> = compile(&script).diagnostics.iter().map(|error| error.code).collect();
    assert_eq!(codes, [codes::CONSTANT_FAULT]);
}

#[test]
fn nested_loops_that_each_end_a_guard_do_not_multiply() {
    let opening = lines(40, |_| "if not exists(liege) { return }\nfor _ in 1..2 {".into());
    let script = format!(
        "table Person rows 1 {{ liege: Person? }}\nevent e for Person {{ do {{\n{opening}liege = nobody\n{}}} }}",
        "}\n".repeat(40)
    );
    assert_eq!(accept(&script).events[0].locals.len(), 40);
}

#[test]
fn a_chain_of_arguments_has_a_limit() {
    let least = |count| format!("fn least = min({})", vec!["1"; count].join(", "));
    accept(&least(502));
    assert_eq!(compile(&least(503)).diagnostics[0].code, codes::TOO_LARGE);
}

#[test]
fn a_chain_of_constants_that_each_need_the_next_has_a_limit() {
    let chain = |count: usize| {
        lines(count - 1, |n| format!("const C{n} = C{} + 1", n + 1)) + &format!("const C{} = 0", count - 1)
    };
    assert!(compile(&chain(5000)).short().is_empty());
    assert_eq!(compile(&chain(16_000)).short().len(), 1);
    assert!(compile(&chain(5001)).short().concat().contains("each need the next"));
}

#[test]
fn checking_ends_after_a_thousand_errors() {
    let errors = |count| compile(&lines(count, |n| format!("fn f{n} = wrong{n}"))).short().concat();
    assert!(!errors(999).contains("checking ended"));
    assert!(errors(3000).contains("checking ended") && errors(3000).matches("error[").count() == 1001);
}
