//! Conditions that list thousands of places, and sums as long.

use fief::{Content, Pack, Settings, World};
use fief_tests::workloads::printed;

const TERMS: usize = 5000;

fn on_a_small_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(1 << 20).build().unwrap().install(work)
}

fn chain(count: usize, joint: &str, term: impl Fn(usize) -> String) -> String {
    (0..count).map(term).collect::<Vec<_>>().join(joint)
}

fn after_a_day(script: &str) -> World {
    let content = Content::load(&[Pack::from_script("a", script)]).unwrap();
    let mut world = World::new(&content, &Settings::default()).unwrap();
    world.step();
    world
}

/// Works `value` out for `n` from 0 to 2 in a rule, an event, a constant and a line of the REPL.
fn everywhere(ty: &str, value: &str, expected: [&str; 3]) {
    on_a_small_stack(|| {
        let mut world = after_a_day(&format!(
            "table T rows 3 {{ n: int = seat, by_rule: {ty}, by_event: {ty} }}
             const N = 1
             const WHOLE = {}
             rule r for T {{ by_rule = {value} }}
             event e for T every day {{ let found = {value}; do {{ by_event = found }} }}",
            value.replace("(n)", "(N)")
        ));
        for (seat, expected) in expected.into_iter().enumerate() {
            let both = printed(&mut world, &format!("show T[{seat}].by_rule, T[{seat}].by_event"));
            assert_eq!(both, format!("{expected} {expected}"));
        }
        assert_eq!(printed(&mut world, "WHOLE"), expected[1]);
        assert_eq!(printed(&mut world, &format!("let n = 2; show {value}")), expected[2]);
        assert_eq!(world.faults().len(), 0);
    });
}

#[test]
fn or_finds_the_last_of_thousands() {
    everywhere(
        "flag",
        &chain(TERMS, " or ", |at| format!("(n) == {}", TERMS - at)),
        ["false", "true", "true"],
    );
}

#[test]
fn and_takes_thousands_of_negations() {
    let value = chain(TERMS, " and\n", |at| format!("not (n) == {}", TERMS + 1 - at));
    everywhere("flag", &value, ["true", "true", "false"]);
}

#[test]
fn a_sum_takes_both_signs() {
    let value = chain(TERMS / 2, " + ", |at| format!("(n) * {at} - 1"));
    everywhere("int", &value, ["-2500", "3121250", "6245000"]);
}

#[test]
fn a_list_is_searched_and_summed() {
    let list = chain(TERMS, ", ", |at| format!("{}", TERMS + 1 - at));
    everywhere("flag", &format!("(n) in [{list}]"), ["false", "false", "true"]);
    everywhere("int", &format!("sum(x in [{list}]: x * (n))"), ["0", "12507500", "25015000"]);
}

#[test]
fn nums_are_rounded_from_left_to_right() {
    // Beside 1e16 a lone 1 is lost, so any other grouping gives more.
    let value = format!("(n) * 1e16 + {} - (n) * 1e16", chain(TERMS, " + ", |_| "1".into()));
    everywhere("num", &value, ["5000", "0", "0"]);
}

#[test]
fn ints_overflow_where_they_stand_and_widen_on_the_way() {
    let ones = chain(2000, " + ", |_| "n".into());
    let mut world = after_a_day(&format!(
        "var n: int = 1\nvar most: int\nvar mixed: num\nvar due: date
         rule over {{ most = 9_223_372_036_854_775_000 + {ones} - 7 }}
         rule wide {{ mixed = {ones} + 0.5 + {ones}; due = 1 day + 1000-01-01 + {} }}",
        chain(365, " + ", |_| "n days".into())
    ));
    assert_eq!(printed(&mut world, "show most, mixed, due"), "9223372036854775800 4000.5 1001-01-02");
    assert!(world.faults().len() > 0 && world.faults().all(|fault| fault.message.contains("int")));
}

#[test]
fn later_terms_are_guarded_and_skipped() {
    let rest = chain(TERMS, " and ", |_| "next.n div n > 0".into());
    let mut world = after_a_day(&format!(
        "table T rows 3 {{ n: int = seat, next: T? = if seat < 2 then T[2] else nobody, holds: flag }}
         rule r for T {{ holds = n > 0 and exists(next) and {rest} }}"
    ));
    assert_eq!(printed(&mut world, "show T[0].holds, T[1].holds, T[2].holds"), "false true false");
    assert_eq!(world.faults().len(), 0);
}

#[test]
fn each_roll_keeps_its_place() {
    let total =
        |body: String| printed(&mut after_a_day(&format!("var total: int\nrule r {{ {body} }}")), "total");
    let term = |at| format!("{at} * roll(1, 6)");
    let one_by_one = total(chain(500, "\n", |at| format!("total += {}", term(at))));
    assert_eq!(total(format!("total = {}", chain(500, " + ", term))), one_by_one);
}

#[test]
fn past_the_limit_it_is_one_short_error() {
    for joint in [" or ", " and ", " + ", " * "] {
        let script = format!("var x: int\nfn f = {}", chain(10_001, joint, |_| "x".into()));
        let errors = on_a_small_stack(|| Content::load(&[Pack::from_script("a", &script)])).err().unwrap();
        assert!(errors.errors() == 1 && errors.to_string().contains("10000 terms"), "{errors}");
    }
}

#[test]
fn a_large_constant_is_not_written_out_without_end() {
    let uses = chain(1000, "\n", |at| format!("fn f{at} = LARGE"));
    let script = format!("const LARGE = 1 in [{}]\n{uses}", chain(TERMS, ", ", |at| at.to_string()));
    let errors = Content::load(&[Pack::from_script("a", &script)]).err().unwrap();
    assert!(errors.errors() == 1 && errors.to_string().contains("so many uses"), "{errors}");
}
