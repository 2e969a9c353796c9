//! Data files as people save them, and as `fief export` writes them.

mod mods;
mod round_trips;

use std::fs;

use crate::call::Folder;

#[test]
fn a_row_reads_the_same_in_every_encoding() {
    let folder =
        Folder::with(&[("p/a.fief", "table Town keyed { name: text, people: int, tax: num, port: flag }")]);
    let text = "key;name;people;tax;port\r\nleon;León;12000;0,5;yes\r\n";
    let marked = format!("\u{feff}{text}");
    let western: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    folder.write("p/data/Town.csv", &western);
    folder.fief(&["check", "p"]).fails(1, &["Town.csv:2:8", "[data]", "encoding = \"windows-1252\""]);
    let files: [Vec<u8>; 6] = [
        western,
        text.into(),
        marked.clone().into(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (bytes, encoding) in
        files.into_iter().zip(["windows-1252", "utf-8", "utf-8", "utf-16le", "utf-8", "utf-8"])
    {
        folder.write("p/pack.toml", format!("[data]\nencoding = \"{encoding}\""));
        folder.write("p/data/Town.csv", bytes);
        let code = "let t = Town.leon; \"{t.name} {t.people} {t.tax} {t.port}\"";
        assert_eq!(
            folder.fief(&["run", "p", "--days", "0", "--eval", code]).succeeds(),
            "León 12000 0.5 true\n"
        );
    }
}

#[test]
fn september_has_thirty_days() {
    let folder =
        Folder::with(&[("p/a.fief", "table War { began: date }"), ("p/data/War.csv", "began\n1444-09-31\n")]);
    folder.fief(&["check", "p"]).fails(1, &["War.csv:2:1", "1444-09-31"]);
}

#[test]
fn an_export_reads_back_exactly_and_holds_no_formula() {
    let tables = "enum Good { grain, iron }
        table Note dynamic { words: text = \"default\", n: num, i: int, f: flag, d: date, g: Good, next: Note? clear }";
    let folder = Folder::with(&[("a.fief", tables), ("b/b.fief", tables)]);
    let texts = [
        "=1+1", "+x", "-x", "@x", "'=x", "'", "''x", "", " a ", "a,b", "a;b", "a\\\"b", "a\\nb", "#1",
        "Total", "León", "007", "\t=x", "nobody", "sep=;",
    ];
    let numbers = ["1.234", "1 / 3", "-0.1", "1e300", "1e-300"].iter().cycle();
    let spawns = texts.iter().zip(numbers).map(|(words, n)| {
        format!("spawn Note {{ words: \"{words}\", n: {n}, i: -9007199254740993, f: true, d: 0045-03-15, g: Good.iron, next: Note[0] }}\n")
    });
    let code: String = spawns.collect();
    let original =
        folder.fief(&["run", "a.fief", "--days", "0", "--eval", &code, "--save", "a.save", "--fingerprint"]);
    folder.fief(&["export", "--load", "a.save", "--to", "b/data"]).succeeds();
    // The fingerprint counts the statements that have changed something.
    let idle = "Note[0].f = not Note[0].f\n".repeat(texts.len());
    let copy = folder.fief(&["run", "b", "--days", "0", "--eval", &idle, "--fingerprint"]);
    assert_eq!(copy.succeeds(), original.succeeds());
    let file = fs::read_to_string(folder.path("b/data/Note.csv")).unwrap();
    let starts = file.lines().map(|row| row.trim_start_matches(['"', '\t', ' ']));
    assert_eq!(starts.filter(|row| row.starts_with(['=', '+', '-', '@'])).count(), 0, "{file}");
}

#[test]
fn a_cell_outside_its_range_is_refused_with_the_likely_mend() {
    let folder =
        Folder::with(&[("p/a.fief", "table Town { tax: num in 0..1 }"), ("p/data/Town.csv", "tax\n45\n")]);
    folder.fief(&["check", "p"]).fails(1, &["Town.csv:2:1", "which ends at 1", "write `45%`"]);
}

#[test]
fn a_map_with_ids_and_no_header_loads_unchanged() {
    let script = |key| {
        format!("table Province {key} {{ id: int, name: text }}\nrelation Strait between Province as straits")
    };
    let folder = Folder::with(&[
        ("p/pack.toml", "[data.Province]\ncolumns = ['id', '', '', '', 'name']"),
        ("p/a.fief", &script("")),
        (
            "p/data/Province.csv",
            "1;128;34;64;Alder;x\n2;0;36;128;Birch;x\n#3;1;1;1;Cut;x\n10;9;9;9;Cedar;x\n",
        ),
        ("p/data/Strait.csv", "#From;To\n1;2\n"),
    ]);
    folder.fief(&["check", "p"]).fails(1, &["Strait.csv:2:1", "table Province keyed by id"]);
    folder.write("p/a.fief", script("keyed by id"));
    let code = "show Strait[0].from.name, Strait[0].to.name, Province[\"10\"].seat";
    assert_eq!(folder.fief(&["run", "p", "--days", "0", "--eval", code]).succeeds(), "Alder Birch 2\n");
}

#[test]
fn a_short_file_that_is_valid_in_two_encodings_is_refused_with_a_mend_for_each() {
    let folder =
        Folder::with(&[("p/a.fief", "table T { name: text }"), ("p/pack.toml", "data.encoding = 'gbk'")]);
    // 女 in GBK, and Ů in UTF-8.
    folder.write("p/data/T.csv", b"name\n\xc5\xae\n");
    folder
        .fief(&["check", "p"])
        .fails(1, &["encoding = \"utf-8\"", "valid in both", "with a byte-order mark"]);
    folder.write("p/data/T.csv", "\u{feff}name\n女\n");
    assert_eq!(folder.fief(&["run", "p", "--days", "0", "--eval", "T[0].name"]).succeeds(), "女\n");
}

#[test]
fn no_encoding_is_offered_for_a_file_that_is_partly_utf_8() {
    let folder = Folder::with(&[("p/a.fief", "table T { name: text }")]);
    folder.write("p/data/T.csv", b"name\nLe\xf3n\nC\xe1diz\n");
    folder.fief(&["check", "p"]).fails(1, &["encoding = \"windows-1252\""]);
    folder.write("p/data/T.csv", b"name\nLe\xc3\xb3n\nC\xe1diz\n");
    let answer = folder.fief(&["check", "p"]);
    assert!(!format!("{answer:?}").contains("1252"), "{answer:?}");
    answer.fails(1, &["T.csv:3:2", "this part is UTF-8", "type each damaged character again"]);
}

#[test]
fn a_header_that_is_read_as_a_comment_is_pointed_out() {
    let folder = Folder::with(&[("p/a.fief", "table T { id: int }"), ("p/data/T.csv", "#n,id\n1,2\n")]);
    folder.fief(&["check", "p"]).fails(1, &["T.csv:1:2", "read as a comment", "take the `#` out"]);
    folder.write("p/data/T.csv", "n,id\n1,2\n");
    assert_eq!(folder.fief(&["run", "p", "--days", "0", "--eval", "T[0].id"]).succeeds(), "2\n");
}
