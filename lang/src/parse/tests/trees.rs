//! What sound scripts parse to.

use super::EVERY_FORM;
use super::outline::Outline;
use crate::parse;
use crate::source::FileId;
use crate::syntax::{ExprKind, StmtKind};

fn outline_file(script: &str) -> String {
    let (file, errors) = parse::file(FileId(0), script);
    assert_eq!(errors, []);
    file.decls.iter().map(|decl| decl.outline() + "\n").collect()
}

/// Each input with its statements under it.
fn beside(inputs: &[&str]) -> String {
    let mut out = String::new();
    for input in inputs {
        let (block, errors) = parse::lines(FileId(0), input);
        assert_eq!(errors, [], "{input}");
        out += &format!("{input}\n");
        out.extend(block.stmts.iter().map(|stmt| format!("  => {}\n", stmt.outline())));
    }
    out
}

#[test]
fn every_form() {
    insta::assert_snapshot!(outline_file(EVERY_FORM));
}

#[test]
fn carriage_returns_and_a_byte_order_mark_change_nothing() {
    assert_eq!(
        outline_file(&format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n"))),
        outline_file(EVERY_FORM)
    );
}

#[test]
fn precedence() {
    insta::assert_snapshot!(beside(&[
        "1 + 2 * 3 - 4",
        "a div b mod c / d",
        "-a.b[1].c(2) days",
        "-a ?? b ?? c * 2",
        "x in 1 + 1..n - 1",
        "not a == b and c or not d",
        "(a < b) == c",
        "today + (n * 2) months",
        "if a then 1 else if b then 2 else 3 + 4",
        "min(a, b) + min(x in xs: x.age) + count(pops)",
        "holds(x in xs)",
        "first(p in pops order randomly by p.age limit 2)",
        "can(a, b) or can(war on x)",
    ]));
}

#[test]
fn continuation() {
    insta::assert_snapshot!(beside(&[
        "a = 1 +\n  2",
        "a = 1\n-2",
        "a +=\n\n  # why\n  2",
        "a = (1\n  - 2)",
        "a\n(b)",
        "a >\n  b",
        "a\n  and b\n  or c",
        "x = if a\n  then 1\n  else\n  2",
        "if a { }\nelse { }",
        "for x in xs\n  where x { }",
        "f(spawn T {\n  a: 1\n  b:\n  2,\n})",
        "show (1)\nshow(1)\nshow [1]\nshow[1]\nshow.x\nshow = 1\nshow",
    ]));
}

#[test]
fn literals() {
    insta::assert_snapshot!(beside(&[
        "[2_000_000, 1e6, 2.5e-3, 9_223_372_036_854_775_807, 1..3, 1.5..2.5]",
        "[1444-11-11, 1600-02-29, 1444-11-111, 1444-1-1]",
        r##"["", "a\n\"\\\{} # b"]"##,
        r#""{a:2} and {sum(p in pops: p.age):0}{f("in {b}")}""#,
        "größe + 人口 + _ + iffy",
    ]));
}

#[test]
fn a_percentage_is_exactly_its_decimal() {
    for (percent, decimal) in
        [("2.5%", 0.025), ("1.1%", 0.011), ("5%", 0.05), ("1_250%", 12.5), ("1.1e1%", 0.11)]
    {
        let (block, _) = parse::lines(FileId(0), percent);
        assert!(
            matches!(&block.stmts[0].kind, StmtKind::Expr(expr) if expr.kind == ExprKind::Num(decimal)),
            "{percent}"
        );
    }
}

#[test]
fn comments_are_kept() {
    let script = "# one\r\nconst a = \"#\" ## two";
    let comments = parse::file(FileId(0), script).0.comments;
    let texts: Vec<_> = comments.iter().map(|span| &script[span.start as usize..span.end as usize]).collect();
    assert_eq!(texts, ["# one", "## two"]);
}
