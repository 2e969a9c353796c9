//! What a cell of each type may say.

use super::load_one;

/// The values of a column in a file parted by `;`, or the first report.
fn column(ty: &str, cells: &[&str]) -> String {
    let loaded = load_one(&format!("T: v {ty}"), format!("v;\n{}", cells.join("\n")));
    loaded.reports.first().cloned().unwrap_or_else(|| loaded.rows(0).join(" "))
}

#[test]
fn each_spelling_gives_its_value() {
    for (ty, cells, values) in [
        ("num", &["223.", "5%", "0,7 %", "−2", "+1e3", "1,5E-1", "-0"][..], "223 0.05 0.007 -2 1000 0.15 0"),
        ("num", &["1 234,5", "1'234.5", "1\u{a0}234", "12,34,567.5"], "1234.5 1234.5 1234 1234567.5"),
        ("num", &["1,234", "1.234", "0.5"], "1234 1.234 0.5"),
        ("num", &["1,234", "1.234", "0,123", "223."], "1.234 1234 0.123 223"),
        ("int", &["12.0", "1e3", "1.25e2", "007", "2_000", "0e99"], "12 1000 125 7 2000 0"),
        ("int", &["1.234", "1.234.567"], "1234 1234567"),
        (
            "int",
            &["9,007,199,254,740,993.0", "-9223372036854775808"],
            "9007199254740993 -9223372036854775808",
        ),
        ("int 0..9", &["0", "5", "9"], "0 5 9"),
        ("int", &["1e+05", "2.5e12", "1E+03", "1.23457E+05"], "100000 2500000000000 1000 123457"),
        ("num", &["1.23457E+11"], "123457000000"),
        ("flag", &["yes", "No", "TRUE", "false", "1", "0", "WAHR"], "1 0 1 0 1 0 1"),
        ("date", &["1444-11-11", "1444.1.2", "969/07/06"], "1444-11-11 1444-01-02 0969-07-06"),
        ("date", &["1444-11-11 00:00:00", "1444-11-11T00:00:00Z"], "1444-11-11 1444-11-11"),
        ("date", &["03/04/1444", "25.12.1444", "1500-01-02"], "1444-04-03 1444-12-25 1500-01-02"),
        ("date", &["3/4/1444 12:00:00 AM", "12/25/969"], "1444-03-04 0969-12-25"),
        ("date", &["04/04/1444"], "1444-04-04"),
        ("text", &["'#NV", "'Err:502", "Err:5", "'01", "'45", "'80s"], "#NV Err:502 Err:5 01 '45 '80s"),
        ("Faith", &["coptic", "Old Norse"], "coptic old_norse"),
    ] {
        assert_eq!(column(ty, cells), values);
    }
}

#[test]
fn a_wrong_cell_is_named_with_its_fault() {
    let two_ways = "is ambiguous: it could be 1234 or 1.234, and the other cells do not tell";
    let cut = "has lost its last digits, as a spreadsheet cuts a long number";
    for (ty, cell, code, fault) in [
        ("num", "1,234", "D011", two_ways),
        ("num", "1.234", "D011", two_ways),
        ("int", "1,234", "D011", two_ways),
        ("num", "NaN", "D010", "is not a number"),
        ("num", "inf", "D010", "is not a number"),
        ("num", "1,23,4", "D010", "is not a number"),
        ("num", "1 2", "D010", "is not a number"),
        ("num", "1e999", "D010", "is too large for a `num`"),
        ("int", "12.5", "D010", "is not a whole number"),
        ("int", "100%", "D010", "is a percentage, but the column is an `int`"),
        ("int", "9223372036854775808", "D010", "is too large for an `int`"),
        ("int", "1e2000000000", "D010", "is too large for an `int`"),
        ("flag", "maybe", "D010", "is not a flag"),
        ("date", "1444-09-31", "D010", "is not a day of the calendar"),
        ("date", "1444-09-01 12:30", "D010", "has more than a date"),
        ("date", "45000", "D010", "is not a date"),
        ("date", "31.09.1444", "D010", "is not a day of the calendar"),
        ("int 0..9", "10", "D010", "is outside the column's range, which ends at 9"),
        ("int 0..9", "-1", "D010", "is outside the column's range, which starts at 0"),
        ("int", "1.23457E+11", "D010", cut),
        ("int", "-1,23457E+011", "D010", cut),
        ("int", "1.23457e+11", "D010", cut),
        ("int", "1E+12", "D010", cut),
        ("int", "1.23E+05", "D010", cut),
        ("date", "03/04/1444", "D011", "is ambiguous: either the day or the month could be first"),
        ("date", "03/04/05", "D011", "is ambiguous: any of its parts could be the year"),
        ("Faith", "koptic", "D012", "is not a member of `Faith`; did you mean `coptic`?"),
    ] {
        assert_eq!(column(ty, &[cell]), format!("T.csv:2:1: error[{code}]: `{cell}` in column `v` {fault}"));
    }
}

#[test]
fn a_doubtful_mark_follows_its_column_and_then_its_file() {
    let table = "T: a num, b num, n int";
    assert_eq!(load_one(table, "a,b\n1.234,2\n").clean_rows(0), ["1.234|2|_"]);
    assert_eq!(load_one(table, "a;b;n\n1,234;0,5;2.000\n").clean_rows(0), ["1.234|0.5|2000"]);
    assert_eq!(load_one(table, "a;b\n1,234;1,234\n0.5;0,5\n").clean_rows(0), ["1234|1.234|_", "0.5|0.5|_"]);
    for text in ["a;b;n\n0.5;0,5;1,000\n", "a;\n0.5\n0,5\n1.234\n", "a,n\n1,12.000\n", "a,n\n\"1,234\",1\n"] {
        assert!(load_one(table, text).reports[0].contains("error[D011]"), "{text}");
    }
}

#[test]
fn errors_are_capped_for_each_file() {
    let reports = load_one("T: v int", format!("v\n{}", "many\n".repeat(500))).reports;
    assert_eq!(reports.len(), 21);
    assert_eq!(reports[20], "T.csv:22:1: error[D016]: this file has 480 more errors");
}

#[test]
fn dates_of_both_orders_in_one_column_are_refused_and_no_other_column_tells() {
    assert!(
        column("date", &["25/12/1444", "12/25/1444"]).contains("some dates of its column have the day first")
    );
    let reports = load_one("T: a date, b date", "a,b\n25/12/1444,03/04/1444\n").reports;
    assert!(reports.len() == 1 && reports[0].starts_with("T.csv:2:12: error[D011]"), "{reports:?}");
}

#[test]
fn a_failed_formula_is_an_error_in_any_column_and_language() {
    for value in [
        "#N/A",
        "#NV",
        "#BEZUG!",
        "#NOM?",
        "#SPILL!",
        "#¡VALOR!",
        "#ССЫЛКА!",
        "#YOK",
        "Err:502",
        "Fehler:522",
        "Err :508",
    ] {
        for (heading, row) in [
            ("key", "_,A,1"),
            ("key", "_,,"),
            ("key", "_"),
            ("name", "a,_,1"),
            ("name", "a,\"_\",1"),
            ("n", "a,A,_"),
        ] {
            let reports =
                load_one("T keyed: name text, n int", format!("key,name,n\n{}\n", row.replace('_', value)))
                    .reports;
            let wanted = format!("`{value}` in column `{heading}` is a spreadsheet's error value");
            assert!(reports.len() == 1 && reports[0].ends_with(&wanted), "{row}: {reports:?}");
        }
    }
    assert!(
        load_one("T: a int, b int", "#REF!,b\n1,2").reports[0]
            .contains("the heading `#REF!` is a spreadsheet's error")
    );
    assert!(
        load_one("T: a int, b int", "a,b\n#NEWER!,2").reports[0].contains("could start a comment or a row")
    );
    assert_eq!(load_one("T: a int, b int", "a,b\n#TODO!\n1,2").clean_rows(0), ["1|2"]);
}
