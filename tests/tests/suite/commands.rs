//! The `fief` command: its output, its messages and its exit status.

mod outputs;

use serde_json::Value;

use crate::call::Folder;

const TOWNS: &str = r#"table Town keyed { gold: num = 10, partner: Town? }
rule tax for Town every month { gold += 1 }
event fair for Town every month {
  chance 50%
  title "A fair in {self}"
  do { log "{self} holds a fair" }
  asks self
  option feast "Feast" { gold -= 1 }
  option ban "Ban it" { when gold > 1000 }
}
"#;

fn towns(extra: &str) -> Folder {
    Folder::with(&[
        ("towns/main.fief", &format!("{TOWNS}{extra}")),
        ("towns/data/Town.csv", "key,gold\nbern,5\noslo,\n"),
    ])
}

#[test]
fn run_prints_the_log_and_then_each_eval() {
    let printed = towns("")
        .fief(&[
            "run",
            "towns",
            "--days",
            "100",
            "--eval",
            "let g = Town.bern.gold",
            "--eval",
            "show today, g",
        ])
        .succeeds();
    insta::assert_snapshot!(printed);
    assert_eq!(towns("").fief(&["run", "towns", "--quiet", "--eval", "today"]).succeeds(), "1001-01-01\n");
}

#[test]
fn a_fault_fails_only_a_strict_run() {
    let folder = towns("rule broke for Town { gold = 1 / (gold - gold) }");
    let answer = folder.fief(&["run", "towns", "--days", "2"]);
    assert!(
        answer.status == Some(0) && answer.stderr.contains("main.fief:11: fault: division by zero"),
        "{answer:?}"
    );
    folder
        .fief(&["run", "towns", "--days", "2", "--strict"])
        .fails(1, &["4 times, first by Town.bern on 1000-01-02"]);
}

#[test]
fn a_mistake_in_the_content_has_its_place_and_status_1() {
    towns("rule r for Town { gold += }").fief(&["run", "towns"]).fails(1, &["main.fief:11:"]);
    towns("rule r for Town { gold += \"a\" }").fief(&["check", "towns"]).fails(1, &["main.fief:11:", "text"]);
    towns("rule r for Town { partner = Town.berne }")
        .fief(&["test", "towns"])
        .fails(1, &["main.fief:11:", "`bern`"]);
    towns("").fief(&["run", "towns", "--eval", "Town.bern.gould"]).fails(1, &["`gold`"]);
    let folder = towns("");
    folder.write("towns/data/Town.csv", "key,gold,partner\nbern,lots,\noslo,1,paris\n");
    folder
        .fief(&["check", "towns", "--format", "short"])
        .fails(1, &["Town.csv:2:6: error[", "lots", "Town.csv:3:8: error[", "paris"]);
}

#[test]
fn a_mistake_in_the_call_has_status_2() {
    let folder = towns("");
    folder.fief(&["run", "nowhere"]).fails(2, &["nowhere"]);
    folder.fief(&["run", "towns", "--dayz", "3"]).fails(2, &["--days"]);
    folder.fief(&["run", "towns", "--days", "-1"]).fails(2, &["--days"]);
    folder.fief(&["run", "towns", "--threads", "0"]).fails(2, &["--threads"]);
    folder.fief(&["run", "towns", "--years", "9000"]).fails(2, &["past the year 9999"]);
    folder.fief(&["check"]).fails(2, &["PACK"]);
}

#[test]
fn check_writes_json() {
    let answer = towns("rule r for Town { gould = 1 }").fief(&["check", "towns", "--format", "json"]);
    let errors: Value = serde_json::from_str(&answer.stdout).unwrap();
    assert_eq!((answer.status, &errors[0]["line"], &errors[0]["column"]), (Some(1), &11.into(), &19.into()));
}

#[test]
fn the_checksum_follows_the_rules_and_the_data_but_not_their_layout() {
    let checksum = |script, data| {
        let folder = towns(script);
        folder.write("towns/data/Town.csv", data);
        folder.fief(&["check", "towns", "--checksum"]).succeeds()
    };
    let first = checksum("", "key,gold\nbern,5\n");
    assert!(first.len() == 17 && first == checksum("# A comment.", "gold;key\r\n5,0;bern\r\n"), "{first}");
    assert!(first != checksum("rule r for Town { gold += 1 }", "key,gold\nbern,5\n"));
    assert!(first != checksum("", "key,gold\nbern,6\n"));
    let wrong = towns("rule").fief(&["check", "towns", "--checksum"]);
    assert_eq!((wrong.status, &*wrong.stdout), (Some(1), ""));
}

#[test]
fn a_failed_expect_is_drawn_with_both_sides() {
    let folder = towns(
        "test \"rich\" { expect Town.bern.gold > Town.oslo.gold }\ntest \"poor\" { expect Town.bern.gold == 5 }",
    );
    let answer = folder.fief(&["test", "towns", "--junit", "out/report.xml"]);
    assert_eq!(answer.status, Some(1));
    insta::assert_snapshot!(answer.stdout);
    assert!(folder.read("out/report.xml").contains(r#"tests="2" skipped="0" failures="1""#));
    assert!(folder.fief(&["test", "towns", "--filter", "poor"]).succeeds().ends_with("1 passed, 0 failed\n"));
    folder.fief(&["test", "towns", "--filter", "nothing"]).fails(1, &["no test has `nothing`"]);
}

#[test]
fn a_golden_is_blessed_and_then_held_whatever_its_line_ends() {
    let folder = towns(
        "golden \"A fair\" { fire fair on Town.bern; why fair on Town.oslo; preview fair on Town.oslo }",
    );
    folder.fief(&["test", "towns"]).fails(1, &["is missing", "--bless"]);
    folder.fief(&["test", "towns", "--bless"]).succeeds();
    let golden = folder.read("towns/golden/a_fair.txt");
    insta::assert_snapshot!(golden);
    folder.write("towns/golden/a_fair.txt", golden.replace('\n', "\r\n"));
    assert!(folder.fief(&["test", "towns", "--coverage"]).succeeds().contains("fair.ban"));
    folder.write("towns/golden/a_fair.txt", golden.replace("bern", "basel"));
    folder.fief(&["test", "towns"]).fails(1, &["\n-", "basel", "0 passed, 1 failed"]);
}

#[test]
fn reports_on_seeds_add_up() {
    let folder = towns("");
    let runs = |seed, count| {
        let report =
            folder.fief(&["run", "towns", "--seed", seed, "--seeds", count, "--format", "json"]).succeeds();
        serde_json::from_str::<Value>(&report).unwrap()["events"]["fair"]["options"]["feast"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(runs("3", "4") + runs("7", "6"), runs("3", "10"));
    assert!((80..160).contains(&runs("3", "10")));
}

#[test]
fn the_profile_counts_runs_and_rows() {
    let profile = towns("").fief(&["run", "towns", "--quiet", "--profile"]).succeeds();
    let tax: Vec<&str> =
        profile.lines().find(|line| line.starts_with("rule tax")).unwrap().split_whitespace().collect();
    assert_eq!(tax[4..], ["12", "24", "towns/main.fief:2"]);
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let folder = Folder::with(&[("bell.fief", "rule ring on start { log \"a\u{1b}[2Jb\" }")]);
    assert_eq!(folder.fief(&["run", "bell.fief", "--days", "0"]).succeeds(), "1000-01-01 a\\u{1b}[2Jb\n");
}
