//! What mistakes are reported as, and what is left of the tree.

use super::errors_in;
use super::outline::Outline;
use crate::parse;
use crate::source::{FileId, Sources};

/// Each script with the one error that it must give.
fn drawn(scripts: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut out = String::new();
    for script in scripts.into_iter().map(Into::into) {
        let mut sources = Sources::default();
        let errors = parse::file(sources.add("a.fief", &script), &script).1;
        assert_eq!(errors.len(), 1, "{script}\n{errors:#?}");
        out += &format!("{script}\n\n{}\n", errors[0].draw(&sources, false));
    }
    out
}

const IN_A_RULE: [&str; 31] = [
    "if gold = 5 { }",
    "when a && b",
    "when a || b",
    "when !a",
    "a = b % 2",
    "a = 10%3",
    "a = 1 // why",
    "if a { } elif b { }",
    "while a > 0 { a -= 1 }",
    "when 1 < a < 5 < 6 < 7",
    "log \"open",
    "log \"a {b\"",
    "log \"a\\q\"",
    "log \"{a:12}\"",
    "log 'a'",
    "let fire = 1",
    "a = 9223372036854775808",
    "a = 1e999",
    "a = 1 + if b then 1 else 2",
    "a = if b then 1",
    "if a then b = 1",
    "a = f(1, 2",
    "a = f(1 2)",
    "a = 1)",
    "a = cuont(p in pops where p.rich)",
    "a = $$",
    "a = 1\n  + 2",
    "fier war on self",
    "fire war after 3 dayz",
    "var a = 1",
    "spawn Army { size = 1 }",
];

#[test]
fn slips_in_statements() {
    insta::assert_snapshot!(drawn(IN_A_RULE.map(|line| format!("rule r {{\n  {line}\n}}"))));
}

#[test]
fn slips_in_declarations() {
    insta::assert_snapshot!(drawn([
        "table Town {\n  fire: flag\n}",
        "evnt famine { do { } }",
        "table Town dinamic { }",
        "table Town { debts map<Town, int>, food: num }",
        "table Town { lord: Lord? clear keep }",
        "rule for Town { }",
        "rule r every 2 weeks { }",
        "rule r\n{\n}",
        "event e { gold += 1 }",
        "event e { option \"Pray\" { } }",
        "event e { option a \"A\" { gold = 1; when rich } }",
        "event e {\n  do {\n    gold = 1\n  title \"T\"\n}",
        "event e {\n  do\n    gold = 1\n  }\n}",
        "test \"open {\n}",
        "override table Town { }",
        "const a =\nconst b = 1",
    ]));
}

#[test]
fn unrelated_mistakes_each_give_one_error() {
    let lines = IN_A_RULE.iter().filter(|line| !line.contains(['\n', ')']));
    let body: String = lines.clone().map(|line| format!("  {line}\n")).collect();
    let script = format!("rule r evry day {{\n{body}}}");
    let line_of = |at: u32| script[..at as usize].matches('\n').count();
    let found: Vec<_> = errors_in(&script).iter().map(|error| line_of(error.labels[0].span.start)).collect();
    assert_eq!(found, (0..=lines.count()).collect::<Vec<_>>());
}

#[test]
fn any_brace_left_out_of_one_event_of_fifty_gives_one_error_inside_it() {
    let event = "event e for T {\n  do {\n    if a { b = 1 }\n  }\n  option o \"O\" {\n    c = 2\n  }\n}\n";
    for (at, _) in event.match_indices(['{', '}']) {
        let mut script = event.repeat(50);
        script.remove(event.len() + at);
        let (file, errors) = parse::file(FileId(0), &script);
        assert_eq!((file.decls.len(), errors.len()), (50, 1), "{at}: {errors:#?}");
        assert_eq!(errors[0].labels[0].span.start as usize / event.len(), 1);
    }
}

#[test]
fn what_is_broken_keeps_its_name() {
    let script = "table A { x int, y: int }\nenum B { a, 1, c }\nconst C = ?\nfn A.f(x) = 1\nevnt e { }\n\
                  rule r {\n  let x = ?\n  if * { y = 1 }\n}\nstage s {\n  rule t {\n}\nvar v: int";
    let (file, errors) = parse::file(FileId(0), script);
    assert_eq!(errors.len(), 8, "{errors:#?}");
    insta::assert_snapshot!(file.decls.iter().map(|decl| decl.outline() + "\n").collect::<String>());
}
