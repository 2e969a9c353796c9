//! The shapes that a file may have, and those that it may not.

use super::{load, load_one};

const TOWN: &str = "T keyed: name text, people int, tax_rate num was=toll, port flag";
const LEON: [&str; 1] = ["leon|León|12000|0.5|1"];

#[test]
fn every_layout_gives_the_same_row() {
    for text in [
        "key,name,people,tax_rate,port\nleon,León,12000,0.5,yes",
        "key,name,people,tax_rate,port\rleon,León,12000,0.5,yes\r\u{1a}",
        "key\tname\tpeople\ttax_rate\tport\r\r\nleon\tLeón\t12 000\t50%\tTRUE\r\r\n",
        "PORT,Tax Rate,People,Name,KEY\n1,\"0,5\",\"12.000\",León,leon\n",
        "key,name,people,toll,port\nleon,León,\"12,000\",.5,yes\n",
        "```csv\nkey,name,people,tax_rate,port\nleon,León,12000,0.5,yes\n```\n",
        "sep=;\nkey;name;people;tax_rate;port\nleon;León;12000.;0,5;yes\n",
        "Towns, by name;;;;\n;;;;\nkey;name;people;tax_rate;port\n\n;;;;\nleon;León;12000;0,5;yes\n  \n",
        "# key,name\nkey,name,people,tax_rate,port\n# a,\"b\n\"# c, d\",,\n#rome,Rome,1\nleon,León,12000,0.5,yes\n",
        " key , name,people,tax_rate,port\n leon , \"León\" ,\u{a0}12000,  \"0.5\",yes \n",
        "#key,name,people,tax_rate,port\nleon,León,12000,0.5,yes\n",
        "# Towns, by name\n## key; name; people; tax_rate; port\n# ---\nleon;León;12000;0,5;yes\n",
        "\"#key\",\"name\",\"people\",\"tax_rate\",\"port\"\nleon,León,12000,0.5,yes\n",
        "key,Name:,people*,tax/rate,Port?\nleon,León,12000,0.5,yes\n",
        "key,name,people,Tax (rate),port\nleon,León,12000,0.5,yes\n",
        "key,name,people,tax_rate,port,,\nleon,León,12000,0.5,yes,,,,\n",
        "key;name;people;tax_rate;port;x;x\nleon;León;12000;0,5;yes;x;x\n;;;;;x;x\n",
        ",key,name,people,tax_rate,port\n,leon,León,12000,0.5,yes\n,key,name,people,tax_rate,port\n",
        "\"key\",\"name\",\"people\",\"tax_rate\",\"port\"\n\"leon\",\"León\",\"12000\",\"0.5\",\"yes\"\n",
    ] {
        assert_eq!(load_one(TOWN, text).clean_rows(0), LEON, "{text}");
    }
}

#[test]
fn empty_cells_and_short_rows_leave_the_default() {
    let loaded = load_one(TOWN, "key,name,people,port\na,\"\",3\nb\n");
    assert_eq!(loaded.clean_rows(0), ["a|_|3|_|_", "b|_|_|_|_"]);
    assert_eq!(loaded.data.tables[0].columns.len(), 1);
}

#[test]
fn text_is_kept_as_written() {
    let text = "name,n\nNan,1\nnull,2\n\" a, \"\"b\"\"\r\nc \",3\n5'9\",4\n\"#1 Army\",5\nnobody,6\nNan,7\n";
    let loaded = load_one("T: name text, n int", text);
    let rows = ["Nan|1", "null|2", " a, \"b\"\nc |3", "5'9\"|4", "#1 Army|5", "nobody|6", "Nan|7"];
    assert_eq!(loaded.clean_rows(0), rows);
    assert_eq!((loaded.data.texts[0].as_str(), loaded.data.texts.len()), ("", 7));
}

#[test]
fn a_column_named_x_is_no_filler() {
    assert_eq!(load_one("T: x num, y num", "x;y;x\n1;2;x\n").clean_rows(0), ["1|2"]);
    assert_eq!(load_one("T: x text, y num", "x;y;x\nx;2;x\n").clean_rows(0), ["x|2"]);
}

#[test]
fn a_misshapen_file_is_refused_with_the_place() {
    for (text, report) in [
        ("key,name\na,\"A\nb,B\n", "2:3: error[D007]: this quote is never closed"),
        ("key,name\na,\"A\nb,\"B\"\n", "2:3: error[D007]: this quote is never closed"),
        ("key,name\na,\"A\" B\n", "2:3: error[D007]: this cell goes on after its closing quote"),
        (
            "key,toll,\na,0,5\n",
            "2:5: error[D008]: this row has more cells than the header: `5` comes after `toll`",
        ),
        ("a,A\nb,B\n", "1:1: error[D005]: this file has no header that names a column of `T`"),
        ("name\nA\n", "1:1: error[D005]: the header has no column `key`, which `T` needs"),
        ("key,toll,tax_rate\n", "1:10: error[D005]: `tax_rate` names the same column as an earlier heading"),
        ("key,name\n#N/A,A\n", "2:1: error[D010]: `#N/A` in column `key` is a spreadsheet's error value"),
        ("key,name\n#n/a,A\n", "2:1: error[D010]: `#n/a` in column `key` is a spreadsheet's error value"),
        ("key,name\na,#Ref!\n", "2:3: error[D010]: `#Ref!` in column `name` is a spreadsheet's error value"),
        (
            "people,key\n########,a\n",
            "2:1: error[D010]: `########` in column `people` is what a spreadsheet shows in a cell that is too narrow for its value",
        ),
        (
            "key,name\na,###\n",
            "2:3: error[D010]: `###` in column `name` is what a spreadsheet shows in a cell that is too narrow for its value",
        ),
        (
            "key\n###\n",
            "2:1: error[D010]: `###` in column `key` is what a spreadsheet shows in a cell that is too narrow for its value",
        ),
        ("name,key\n#ff8800,a\n", "2:1: error[D009]: `#ff8800` could start a comment or a row"),
        (
            "key\n1.23457E+11\n",
            "2:1: error[D010]: `1.23457E+11` in column `key` has lost its last digits, as a spreadsheet cuts a long number",
        ),
        ("# Towns, by name\na,A\n", "2:1: error[D005]: this file has no header that names a column of `T`"),
        ("name,key\n#1,a\n", "2:1: error[D009]: `#1` could start a comment or a row"),
        ("name,key\n\n\"é\"\"\n\",a\nB, a\n", "5:4: error[D013]: `a` in column `key` is given twice"),
        ("key,name\n,A\n", "2:2: error[D013]: this row has nothing in column `key`"),
        (
            "key,people\na,1\nTotal,1\n",
            "3:1: error[D009]: the last row starts with `Total`, and looks like a row of sums",
        ),
        (
            "key\na\0b\n",
            "2:2: error[P004]: the file has a zero byte, so it is not text in the encoding UTF-8",
        ),
        ("key\nnobody\n", "2:1: error[D013]: `nobody` in column `key` cannot be a key"),
        ("PK\x03\x04", "1:1: error[P004]: `base/data/T.csv` is a workbook or an archive, not text"),
    ] {
        assert_eq!(load_one(TOWN, text).reports, [format!("T.csv:{report}")]);
    }
    let mixed = load_one(TOWN, b"key,name\na,Le\xc3\xb3n\nb,Le\xf3n\n");
    assert_eq!(mixed.reports, ["T.csv:3:5: error[P004]: this character is not in the encoding UTF-8"]);
}

#[test]
fn whatever_is_not_read_draws_a_warning() {
    for (text, report) in [
        ("key,peple\na,1\n", "1:5: warning[D006]: `T` has no column `peple`; did you mean `people`?"),
        (
            "key,people %,people\na,1,1\n",
            "1:5: warning[D006]: `T` has no column `people %`; did you mean `people`?",
        ),
        ("key,#port\na,1\n", "1:5: warning[D006]: `T` has no column `#port`; did you mean `port`?"),
        (
            "# key,people\nkey,peple\na,1\n",
            "2:5: warning[D006]: `T` has no column `peple`; did you mean `people`?",
        ),
        ("key,x\na,1\n", "1:5: warning[D006]: `T` has no column `x`"),
        (",key\n0,a\n1,b\n", "2:1: warning[D006]: `0` is in a column without a heading, which is not read"),
        ("a,A\nkey,name\n", "1:1: warning[D009]: this row is above the header, and is not read"),
        (
            "key\nAs of 1444\n",
            "2:1: warning[D009]: `As of 1444` in column `key` looks like a remark, but makes a row",
        ),
        ("\n# to do\n", "1:1: warning[D005]: this file has no header and no rows"),
    ] {
        assert_eq!(load_one(TOWN, text).reports, [format!("T.csv:{report}")]);
    }
}

#[test]
fn a_file_is_matched_to_its_table_or_reported() {
    let tables = ["Country: n int", "Ab: n int", "AB: n int", "Gone archive: n int"];
    assert_eq!(
        load(&tables, &[&[("Data/COUNTRY.CSV", "n\n1"), ("data/Country.xlsx", "")]]).clean_rows(0),
        ["1"]
    );
    assert_eq!(load(&tables, &[&[("AB", "n\n1"), ("notes/sums.csv", "")]]).clean_rows(2), ["1"]);
    for (name, report) in [
        (
            "Countries",
            "error[D001]: there is no table `Countries` for this file to fill; did you mean `Country`?",
        ),
        ("Weather", "warning[D001]: there is no table `Weather` for this file to fill"),
        ("ab", "error[D001]: `ab` could be `Ab` or `AB`"),
        ("Gone", "error[D001]: `Gone` is an archive, and archives start empty"),
        ("era", "error[D001]: `era` is a variable, and variables have no data files"),
        ("Country.csv", "warning[D002]: `base/Country.csv` is not read"),
        ("data/Country.csv.txt", "warning[D002]: `base/data/Country.csv.txt` is not read"),
        ("data/old/Any.csv", "warning[D002]: `base/data/old/Any.csv` is not read"),
    ] {
        let reports = load(&tables, &[&[(name, "n\n1")]]).reports;
        assert_eq!(
            reports.iter().map(|line| line.split_once(":1:1: ").unwrap().1).collect::<Vec<_>>(),
            [report]
        );
    }
    let twice = load(&tables, &[&[("Country", "n"), ("country", "n")]]);
    assert!(twice.reports[0].starts_with("country.csv:1:1: error[D003]"));
}

#[test]
fn any_jumble_of_marks_is_read_or_reported_at_a_place() {
    let pieces =
        ["\"", ",", ";", "\n", "\r", " ", "\u{a0}", "\u{feff}", "#", "é", "1", ".", "e", "%", "x", "\t", "-"];
    let mut state = 1_u64;
    for round in 0..4000 {
        let mut text = ["", "name,n,v,d\n", "n;name;v;d\n", "v\tn\n"][round % 4].to_owned();
        for _ in 0..round % 23 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            text += pieces[(state >> 33) as usize % pieces.len()];
        }
        let loaded = load_one("T: name text, n int, v num, d date", &text);
        assert!(loaded.reports.iter().all(|report| report.starts_with("T.csv:")), "{text:?}");
        assert!(loaded.rows(0).len() <= text.matches(['\n', '\r']).count(), "{text:?}");
    }
}

#[test]
fn a_row_is_switched_off_by_a_mark_also_in_a_column_of_text() {
    let loaded = load_one(
        "T: name text, price int",
        "#name,price\nPrice,3\n#Wine,9\n#Bee,1\n#\"Oil, fine\",2\n'#2,4\n",
    );
    assert_eq!(loaded.clean_rows(0), ["Price|3", "#2|4"]);
}

#[test]
fn a_line_of_marks_is_a_comment() {
    let text = "#####\n#name,price\n#####\n#####,\n### wines, red\n#nv,1\n'###,2\n";
    assert_eq!(load_one("T: name text, price int", text).clean_rows(0), ["###|2"]);
}

#[test]
fn the_manifest_may_give_the_header() {
    let rows = |columns: &str, text: &str| {
        let manifest = format!("[data.t]\ncolumns = {columns}");
        load(&["T: name text, tax num, n int"], &[&[("pack.toml", &*manifest), ("T", text)]]).clean_rows(0)
    };
    for text in [
        "Ur,0.5,7\n",
        "Ur;0,5;7\n",
        "Ur;0,5;7;1,5;2,5;x\n",
        "Ur\t0.5\t7\tan old, old town\n",
        "# towns\n\nName,Tax,N,Notes\nUr,0.5,7,old\n",
        "sep=|\nUr|0,5|7\n",
    ] {
        assert_eq!(rows("['name', 'tax', 'n']", text), ["Ur|0.5|7"], "{text}");
    }
    assert_eq!(rows("['', 'n', '', 'name']", "a,7,b,Ur\n,8\n"), ["Ur|_|7", "_|_|8"]);
    assert_eq!(rows("['n']", "7;Ur\n8;Kish, East\n"), ["_|_|7", "_|_|8"]);
}

#[test]
fn a_file_may_have_a_name_that_windows_or_macos_needs() {
    let tables = ["Aux: n int", "Région: n int", "Ab: n int", "AB: n int"];
    let loaded =
        load(&tables, &[&[("aux_", "n\n1"), ("Re\u{301}gion", "n\n2"), ("Ab", "n\n3"), ("AB_", "n\n4")]]);
    assert_eq!([0, 1, 2, 3].map(|table| loaded.clean_rows(table)), [["1"], ["2"], ["3"], ["4"]]);
}
