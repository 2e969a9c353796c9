//! An export reads back as the world that it was written from.

use fief_stdlib::dice::fold;

use crate::call::Folder;

/// Plays `code` on `a`, exports that into a copy without data, and holds the two worlds' answers to `question` equal.
fn round_trip(files: &[(&str, &str)], code: &str, question: &str) -> Folder {
    let folder = Folder::with(files);
    folder.write("b/a.fief", folder.read("a/a.fief"));
    let before = folder
        .fief(&["run", "a", "--days", "0", "--eval", code, "--eval", question, "--save", "s"])
        .succeeds();
    folder.fief(&["export", "a", "--load", "s", "--to", "b/data"]).succeeds();
    let after = folder.fief(&["run", "b", "--days", "0", "--eval", question]);
    assert_eq!(after.stderr, "");
    let [before, after] = [before, after.succeeds()].map(|answer| {
        let mut lines: Vec<_> = answer.lines().map(String::from).collect();
        lines.sort();
        lines
    });
    assert!(!before.is_empty() && before == after, "{before:?}\n{after:?}");
    folder
}

#[test]
fn links_read_back_over_any_gaps() {
    let kinds =
        [("dynamic", ""), ("dynamic", "seat: int,"), ("keyed dynamic", ""), ("keyed by id dynamic", "")];
    for (seed, (kind, extra)) in (0..).zip(kinds) {
        let script = format!("table Man {kind} {{ id: int, {extra} boss: Man? clear }}");
        let data = if kind.starts_with("keyed d") { "key,id\nann,100\nbob,101\n" } else { "id\n100\n101\n" };
        let mut code: String = (2..12).map(|n| format!("spawn Man {{ id: {} }}\n", 100 + n)).collect();
        code.extend((0..12).map(|n| format!("Man[{n}].boss = Man[{}]\n", fold(seed, n) % 12)));
        code += "remove Man[3]; remove Man[7]; remove Man[8]";
        let question = "for m in Man { show m.id, m.boss.id ?? 0 }";
        round_trip(&[("a/a.fief", &script), ("a/data/Man.csv", data)], &code, question);
    }
}

#[test]
fn ids_that_are_not_seats_and_plain_rows_get_a_seat_column() {
    let script = "table Land { id: int }\ntable Fort rows 2 { at: Land?, twin: Fort? }";
    let code = "Fort[0].at = Land[1]; Fort[1].twin = Fort[0]";
    let question = "for f in Fort { show f.seat, f.at.id ?? 0, f.twin.at.id ?? 0 }";
    let folder = round_trip(&[("a/a.fief", script), ("a/data/Land.csv", "id\n1\n2\n")], code, question);
    assert_eq!(folder.read("b/data/Land.csv"), "seat,id\n0,1\n1,2\n");
}

#[test]
fn a_row_keeps_its_key_where_play_has_written_the_column_that_gave_it() {
    for (ty, one, nine) in [("int", "1", "9"), ("text", "\"1\"", "\"\"")] {
        let script = format!("table Man keyed by id dynamic {{ id: {ty}, boss: Man? clear }}");
        let code = format!(
            "Man[1].id = {one}; Man[2].id = {nine}; let m = spawn Man {{ id: {one} }}; Man[0].boss = m"
        );
        let files = [("a/a.fief", &*script), ("a/data/Man.csv", "id,boss\n1,\n2,3\n3,2\n")];
        let folder = round_trip(
            &files,
            &code,
            "for m in Man { show m.key, m.id, exists(m.boss), m.boss.key ?? \"-\" }",
        );
        assert!(folder.read("b/data/Man.csv").starts_with("kept_key,seat,id,boss\n"));
    }
}

#[test]
fn what_a_spreadsheet_would_take_for_a_number_is_guarded() {
    let guarded =
        ["01", "1e5", "1.50", "1-2", "5%", "12:30", "(5)", "MARCH1", "true", "123456789012", "Err:502"];
    let plain = ["7", "e4", "1st", "May", "a1"];
    let rows = |mark: &str, texts: &[&str]| -> String {
        texts.iter().map(|text| format!("{mark}{text},{mark}{text},{mark}{text}\n")).collect()
    };
    let data = format!("key,name,twin\n{}{}", rows("'", &guarded), rows("", &plain));
    let files = [("a/a.fief", "table T keyed { name: text, twin: T }"), ("a/data/T.csv", &data)];
    let folder = round_trip(
        &files,
        "expect T[\"01\"].name == \"01\"",
        "for t in T { show t.key, t.name, t.twin.key }",
    );
    let written = folder.read("b/data/T.csv");
    assert!(data.lines().all(|line| written.lines().any(|row| row == line)), "{written}");
}

#[test]
fn every_file_has_a_name_that_windows_allows() {
    let script = "table Aux dynamic { n: int }\ntable Aux_ dynamic { n: int }\ntable Ab dynamic { n: int }\ntable AB dynamic { n: int }";
    let code = "spawn Aux { n: 1 }; spawn Aux_ { n: 2 }; spawn Ab { n: 3 }; spawn AB { n: 4 }";
    let folder = round_trip(&[("a/a.fief", script)], code, "show Aux[0].n, Aux_[0].n, Ab[0].n, AB[0].n");
    assert_eq!(folder.names_in("b/data"), ["AB_.csv", "Ab.csv", "Aux_.csv", "Aux__.csv"]);
}
