//! Limits, and input that nobody would write on purpose.

use super::{EVERY_FORM, errors_in};
use crate::parse::{self, limits};
use crate::source::Sources;
use crate::syntax::{MAX_DEPTH, codes};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// What goes before and after a value, or a statement, to put it one level deeper.
const VALUES: [(&str, &str); 12] = [
    ("(", ")"),
    ("[", "]"),
    ("f(1 + 2 * ", ")"),
    ("\"{", "}\""),
    ("sum(x in xs: ", ")"),
    ("1 + ", ""),
    ("a ?? ", ""),
    ("- ", ""),
    ("not ", ""),
    ("", ".b"),
    ("if a then ", " else 1"),
    ("if a then 1 else ", ""),
];
const STATEMENTS: [(&str, &str); 3] =
    [("if a { ", " }"), ("one_of { 1 => { ", " } }"), ("if a { } else ", "")];

fn nest((before, after): (&str, &str), core: &str, depth: usize) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

fn scripts(depth: usize) -> impl Iterator<Item = String> {
    let values = VALUES.into_iter().map(move |level| format!("const c = {}", nest(level, "a", depth)));
    values.chain(
        STATEMENTS.into_iter().map(move |level| format!("rule r {{ {} }}", nest(level, "if a { }", depth))),
    )
}

#[test]
fn fifty_levels_pass() {
    for script in scripts(50) {
        assert_eq!(errors_in(&script), [], "{script}");
    }
}

#[test]
fn too_many_levels_give_one_error_on_a_small_stack() {
    let check = || {
        let is_flat = |script: &String| script.starts_with("const c = 1 + ");
        for script in scripts(1500).filter(|script| !is_flat(script)).chain(scripts(100_000)) {
            let found: Vec<_> = errors_in(&script).iter().map(|error| error.code).collect();
            assert_eq!(found, [codes::TOO_DEEP], "{}", &script[..40]);
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn each_limit_is_exact() {
    for (level, most) in [
        (VALUES[0], limits::Limits::DEFAULT.nesting),
        (VALUES[5], limits::MOST_TERMS - 1),
        (VALUES[6], MAX_DEPTH - 1),
        (VALUES[11], limits::Limits::DEFAULT.arms),
    ] {
        let errors = |depth| errors_in(&format!("const c = {}", nest(level, "a", depth))).len();
        assert_eq!((errors(most), errors(most + 1)), (0, 1), "{level:?}");
    }
}

#[test]
fn a_term_late_in_a_chain_is_measured_too() {
    let errors = |depth| errors_in(&format!("const c = a + b + c + {}", nest(VALUES[9], "a", depth))).len();
    assert_eq!((errors(MAX_DEPTH - 2), errors(MAX_DEPTH - 1)), (0, 1));
}

#[test]
fn a_mistake_deep_inside_is_not_parsed_again_and_again() {
    let more =
        [("a or b and c < d + e * (", ")"), ("a + b[", "]"), ("(if a then 1 else if ", " then 1 else 2)")];
    for level in VALUES.into_iter().chain(more) {
        for core in ["*", "a b"] {
            let script = format!("const c = {}", nest(level, core, 60));
            assert_eq!(errors_in(&script).len(), 1, "{script}");
        }
    }
}

const SCRAPS: &[&str] = &[
    "",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "\"",
    "\\",
    "\n",
    "\r",
    "#",
    ",",
    ":",
    ";",
    ".",
    "=",
    "-",
    "%",
    "'",
    "/*",
    "人",
    "\0",
    " if ",
    " else ",
    " in ",
    " elif ",
    "\nrule r ",
    "\noverride ",
    "1444-13-01",
    "1e",
    "“",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1444),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mangled_script_gives_errors_that_can_be_drawn(
        edits in prop::collection::vec((any::<Index>(), 0..12usize, select(SCRAPS)), 0..8),
        cut in prop::option::of(any::<Index>()),
    ) {
        let mut script = EVERY_FORM.to_string();
        for (at, length, scrap) in edits {
            let start = script.floor_char_boundary(at.index(script.len()));
            script.replace_range(start..script.floor_char_boundary(start + length), scrap);
        }
        if let Some(cut) = cut {
            script.truncate(script.floor_char_boundary(cut.index(script.len())));
        }
        let mut sources = Sources::default();
        let id = sources.add("a.fief", &script);
        let (file, errors) = parse::file(id, &script);
        let has_error_node = format!("{file:?}").contains("kind: Error");
        prop_assert!(!errors.is_empty() || !has_error_node);
        for error in errors.iter().chain(parse::lines(id, &script).1.iter().take(3)) {
            for label in &error.labels {
                prop_assert!(script.get(label.span.start as usize..label.span.end as usize).is_some());
            }
            prop_assert!(error.draw(&sources, false).contains("help: "));
        }
    }
}
