//! How a file names its rows: by ids, by seats and by former keys.

use super::{Loaded, load, load_one};

fn renamed(loaded: &Loaded) -> Vec<String> {
    let mut pairs: Vec<_> =
        loaded.data.tables[0].renamed.iter().map(|(former, now)| format!("{former}>{now}")).collect();
    pairs.sort();
    pairs
}

#[test]
fn ints_are_keys_however_they_are_written_and_sort_as_numbers() {
    let base = [("T", "id,next\n10,02\n2,10.0\n-1,nobody\n")];
    let loaded = load(&["T keyed by: id int, next T?"], &[&base, &[("T", "next,id\n7,-1\n,7\n")]]);
    assert_eq!(loaded.clean_rows(0), ["-1|-1|@3", "2|2|@2", "10|10|@1", "7|7|_"]);
    let by_text = load_one("T keyed by: tag text, next T?", "tag,next\n1,01\n01,1\n");
    assert_eq!(by_text.clean_rows(0), ["01|01|@1", "1|1|@0"]);
}

#[test]
fn each_row_needs_an_id_of_its_own() {
    for (text, report) in [
        ("next\n1\n", "1:1: error[D005]: the header has no column `id`, which `T` needs"),
        ("id,next\n1,\n,1\n", "3:2: error[D013]: this row has nothing in column `id`"),
        ("id\n1\n01\n", "3:1: error[D013]: `1` in column `id` is given twice"),
        ("id\nx\n", "2:1: error[D010]: `x` in column `id` is not a number"),
        ("id,next\n1,0\n", "2:3: error[D012]: `0` in column `next` is not a key of `T`"),
        ("key,id\n2,1\n", "2:1: error[D013]: `2` in column `key` is not the row's `id`"),
    ] {
        assert_eq!(load_one("T keyed by: id int, next T?", text).reports, [format!("T.csv:{report}")]);
    }
}

#[test]
fn a_link_by_number_is_refused_where_ids_and_seats_differ() {
    let with = |column: &str, text: &str| {
        let tables = [&format!("SeaZone: {column} int, n int"), "Ship: at SeaZone"];
        load(&tables, &[&[("SeaZone", text), ("Ship", "at\n1\n1\n")]])
    };
    for column in ["id", "ID", "sea_zone", "sea_zone_id"] {
        let reports = with(column, &format!("{column}\n1\n2\n")).reports;
        assert!(
            reports.len() == 1 && reports[0].contains(&format!("keyed by {}", column.to_lowercase())),
            "{reports:?}"
        );
        assert_eq!(with(column, &format!("{column}\n0\n1\n")).clean_rows(1), ["@1", "@1"]);
        assert_eq!(with(column, &format!("seat,{column}\n0,1\n1,2\n")).clean_rows(1), ["@1", "@1"]);
    }
    assert_eq!(with("depth", "depth\n1\n2\n").clean_rows(1), ["@1", "@1"]);
    assert!(with("depth", "id,n\n1,5\n2,5\n").reports.iter().any(|report| report.contains("error[D020]")));
    assert_eq!(load_one("T: id int", "id\n5\n").clean_rows(0), ["5"]);
}

#[test]
fn rows_are_seated_by_their_seat_cells_and_links_follow_over_the_gaps() {
    let loaded = load_one("T rows=2: n int, next T?", "seat,n,next\n9,90,4\n,100,9\n4,40,10\n1,10,0\n");
    assert_eq!(loaded.clean_rows(0), ["_|_", "10|@0", "40|@4", "90|@2", "100|@3"]);
    assert_eq!(load_one("T: seat int, next T?", "row_seat,seat,next\n3,7,3\n").clean_rows(0), ["7|@0"]);
    let among_keys = load_one("T keyed: next T?", "key,seat,next\na,0,T[5]\n,5,a\n");
    assert_eq!(among_keys.clean_rows(0), ["|@1", "a|@0"]);
    for (base, over, report) in [
        ("seat\n1\n1\n", "seat", "T.csv:3:1: error[D020]: the seat 1 is given twice"),
        ("seat\n-1\n", "seat", "T.csv:2:1: error[D020]: `-1` in column `seat` is not the number of a seat"),
        ("seat,next\n0,1\n2,\n", "seat", "T.csv:2:3: error[D012]: `1` in column `next` is not a seat of `T`"),
        (
            "seat\n0\n",
            "seat\n0\n",
            "mod/data/T.csv:2:1: error[D020]: the seat 0 is among those of an earlier pack",
        ),
    ] {
        let reports = load(&["T: next T?"], &[&[("T", base)], &[("T", over)]]).reports;
        assert!(reports.len() == 1 && reports[0].starts_with(report), "{reports:?}");
    }
}

#[test]
fn a_former_key_still_names_its_row() {
    let base = [("T", "key,was,n,next\nb,a,1,a\nc,c,2,\n")];
    let loaded = load(&["T keyed: n int, next T?"], &[&base, &[("T", "key,n\na,5\n")]]);
    assert_eq!(
        (loaded.clean_rows(0), renamed(&loaded)),
        (vec!["b|5|@0".into(), "c|2|_".into()], vec!["a>b".into()])
    );
    let by_id = load(&["T keyed by: id int, n int"], &[&[("T", "id,was\n2,01\n")], &[("T", "id,n\n1,5\n")]]);
    assert_eq!((by_id.clean_rows(0), renamed(&by_id)), (vec!["2|2|5".into()], vec!["1>2".into()]));
}

#[test]
fn a_column_named_was_keeps_its_cells() {
    let loaded = load_one("T keyed: was text", "key,was,key was\nb,old,a\n");
    assert_eq!((loaded.clean_rows(0), renamed(&loaded)), (vec!["b|old".into()], vec!["a>b".into()]));
}

#[test]
fn the_register_and_the_cells_make_one_chain() {
    let register =
        "format,2\ntable,key,state,stem,name,centre,now\nT,a,renamed,,,,b\nT,b,live,,,,\nT,z,retired,,,,\n";
    let with = |text| load(&["T keyed: n int"], &[&[("keys.lock", register), ("T", text)]]);
    for (text, pairs) in [
        ("key\nb\n", &["a>b"][..]),
        ("key,was\nb,a\n", &["a>b"]),
        ("key,was\nc,b\n", &["a>c", "b>c"]),
        ("key,was\nc,a\n", &["a>c", "b>c"]),
        ("key,was\na,b\n", &["b>a"]),
        ("key,was\nb,\ny,z\n", &["a>b", "z>y"]),
        ("key\nc\n", &[]),
    ] {
        let loaded = with(text);
        assert_eq!(loaded.reports, [""; 0], "{text}");
        assert_eq!(renamed(&loaded), pairs, "{text}");
    }
    for (text, report) in [
        ("key\na\nb\n", "2:1: error[D018]: the key `a` of `T` was renamed to `b`"),
        ("key,was\nb,\nc,a\n", "3:3: error[D018]: `a` is a former key of `b` already"),
        ("key,was\nb,\nc,b\n", "3:3: error[D018]: `b` cannot be a former key, since a row of `T` has it"),
        ("key,was\nc,b\nd,b\n", "3:3: error[D018]: two rows of `T` say that they were `b`"),
    ] {
        assert_eq!(with(text).reports, [format!("T.csv:{report}")]);
    }
}

#[test]
fn a_packs_checksum_follows_its_cells_and_not_their_layout() {
    let checksums =
        |base, over| load(&["T keyed: n num, name text"], &[&[("T", base)], &[("T", over)]]).data.checksums;
    let first = checksums("key,n,name\na,0.5,A\nb,2,B\n", "key");
    assert_eq!(first, checksums("# towns\r\nname;key;n\r\nB;b;2,0\r\nA;a;50%\r\n", "key"));
    assert_eq!(first[0], checksums("key,n,name\na,0.5,A\nb,2,B\n", "key,n\na,7")[0]);
    assert_ne!(first[0], checksums("key,n,name\na,2,A\nb,0.5,B\n", "key")[0]);
    assert_eq!(first[1], 0);
}
