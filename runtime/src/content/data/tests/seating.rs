//! Seats, links, relations, and one pack's data over another's.

use fief_lang::program::PackId;

use super::{load, load_one};

const COUNTRY: &str = "Country keyed: gold int, rival Country?";
const BASE: (&str, &str) = ("Country", "key,gold,rival\nsweden,30,egypt\negypt,100,sweden\n");

#[test]
fn plain_rows_come_first_and_then_keys_by_code_point() {
    let loaded = load_one("T keyed rows=2: next T?", "key,next\néire,b\nb,Z\nZ,éire\n");
    assert_eq!(loaded.clean_rows(0), ["|_", "|_", "Z|@4", "b|@2", "éire|@3"]);
    assert_eq!(loaded.data.tables[0].starting.count, 5);
}

#[test]
fn a_later_pack_adds_rows_and_changes_the_cells_that_it_fills() {
    let over = ("Country", "key,gold,rival\nsweden,35,\naragon,,egypt\negypt,,nobody\n");
    let loaded = load(&[COUNTRY], &[&[BASE], &[over]]);
    assert_eq!(loaded.clean_rows(0), ["egypt|100|nobody", "sweden|35|@0", "aragon|_|@0"]);
    assert!(loaded.data.tables[0].starting.keys.values().eq(&[PackId(0), PackId(0), PackId(1)]));
}

#[test]
fn rows_without_keys_are_seated_in_order_and_linked_by_seat() {
    let tables = ["T rows=1: n int, next T?"];
    let loaded = load(&tables, &[&[("T", "n,next\n9,2\n8,0\n")], &[("T", "n\n7\n")]]);
    assert_eq!(loaded.clean_rows(0), ["_|_", "9|@2", "8|@0", "7|_"]);
    assert!(loaded.data.tables[0].keys.is_empty());
    let wrong = load_one(tables[0], "next\n2\n");
    assert_eq!(wrong.reports, ["T.csv:2:1: error[D012]: `2` in column `next` is not a seat of `T`"]);
}

#[test]
fn a_link_sees_no_key_of_a_later_pack() {
    let base = ("Country", "key,rival\negypt,aragon\nrome,egipt\n");
    assert_eq!(
        load(&[COUNTRY], &[&[base], &[("Country", "key\naragon\n")]]).reports,
        [
            "Country.csv:2:7: error[D012]: `aragon` in column `rival` is not a key of `Country`",
            "Country.csv:3:6: error[D012]: `egipt` in column `rival` is not a key of `Country`; did you mean `egypt`?",
        ]
    );
}

#[test]
fn a_file_that_cannot_be_read_draws_no_errors_in_those_that_link_to_it() {
    let loaded =
        load(&[COUNTRY, "Army: owner Country"], &[&[("Country", "key\n\"a"), ("Army", "owner\na\n")]]);
    assert_eq!(loaded.reports, ["Country.csv:2:1: error[D007]: this quote is never closed"]);
}

#[test]
fn a_required_link_needs_a_cell_or_a_default() {
    let army =
        |table, text, over| load(&[COUNTRY, table], &[&[BASE, ("Army", text)], &[("Army", over)]]).reports;
    let required = "Army keyed: owner Country";
    assert_eq!(army(required, "key\na\n", "key,owner\na,egypt\n"), [""; 0]);
    assert_eq!(army("Army keyed rows=1: owner Country default", "key\na\n", "key"), [""; 0]);
    assert_eq!(
        army(required, "key,owner\na,\nb,nobody\n", "key"),
        [
            "Army.csv:2:1: error[D014]: this row has nothing in column `owner`, which is a required link",
            "Army.csv:3:3: error[D010]: `nobody` in column `owner` is not allowed, since the link is required",
        ]
    );
    assert_eq!(
        army("Army rows=3: owner Country", "owner", "owner"),
        ["a.fief:1:1: error[D014]: the rows of `rows 3` have no value for the link `owner`"]
    );
}

#[test]
fn a_relation_has_one_row_for_each_pair() {
    let base = [("Town", "key\na\nb\nc\n"), ("Road", "from,to,km,toll\nc,a,1,2\nb,a,3,4\na,b,5,\n")];
    let roads = |kind| {
        let road = format!("Road {kind}: from Town, to Town, km int, toll int");
        load(&["Town keyed: n int", &road], &[&base, &[("Road", "to,from,toll\nc,a,9\n")]]).clean_rows(1)
    };
    assert_eq!(roads("relation between"), ["@0|@1|5|4", "@0|@2|1|9"]);
    assert_eq!(roads("relation"), ["@0|@1|5|_", "@0|@2|_|9", "@1|@0|3|4", "@2|@0|1|2"]);
}

#[test]
fn a_relation_needs_both_ends() {
    let reports =
        |text| load(&[COUNTRY, "R relation: from Country, to Country"], &[&[BASE, ("R", text)]]).reports;
    assert_eq!(
        reports("from\negypt\n"),
        ["R.csv:1:1: error[D005]: the header has no column `to`, which `R` needs"]
    );
    assert_eq!(
        reports("from,to\negypt\n"),
        ["R.csv:2:1: error[D014]: this row has nothing in column `to`, which is a required link"]
    );
}

#[test]
fn data_cannot_use_what_a_later_pack_declares() {
    let loaded =
        load(&["T: a int, b int later", "U later: a int"], &[&[("T", "a,b\n1,2"), ("U", "a\n1")], &[]]);
    assert_eq!(
        loaded.reports,
        [
            "U.csv:1:1: error[D004]: the table `U` belongs to the pack `mod`, which loads later",
            "T.csv:1:3: error[D004]: the column `b` belongs to the pack `mod`, which loads later",
        ]
    );
}

#[test]
fn rows_past_the_limit_are_refused() {
    assert_eq!(
        load_one("T rows=900000000000: n int", "n\n1\n").reports,
        ["a.fief:1:1: error[D015]: `T` would start with 900000000000 rows, and the limit is 1000"]
    );
    assert_eq!(load_one("T rows=999: n int", "n\n1\n").clean_rows(0).len(), 1000);
    assert_eq!(
        load_one("T keyed rows=999: n int", "key\na\nb\nc\n").reports,
        ["T.csv:3:1: error[D015]: `T` would start with 1002 rows, and the limit is 1000"]
    );
}
