//! The key register.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fief_stdlib::dice::fold;

use crate::call::{Folder, project};

const TOWNS: &str = "p/data/Location.csv";

fn pack_of_towns() -> Folder {
    Folder::with(&[
        ("p/pack.toml", "[keys.Location]\ncentre = [\"lon\", \"lat\"]"),
        ("p/a.fief", "table Location keyed { name: text, owner: text, lat: num, lon: num, people: int }"),
    ])
}

/// Writes rows without keys and registers them. Gives the summary, and each row's key.
fn register(folder: &Folder, rows: &[String]) -> (String, Vec<String>) {
    folder.write(TOWNS, format!("name,owner,lat,lon,people\n{}\n", rows.join("\n")));
    let summary = folder.fief(&["keys", "p"]).succeeds();
    let written = folder.read(TOWNS);
    let (keys, rest): (Vec<&str>, Vec<&str>) =
        written.lines().skip(1).filter_map(|row| row.split_once(',')).unzip();
    assert!(rest == rows, "more than the keys has changed");
    (summary, keys.into_iter().map(String::from).collect())
}

#[test]
fn the_earths_towns_keep_their_keys_through_a_shuffle_and_renaming() {
    let (folder, earth) =
        (pack_of_towns(), fs::read_to_string(project("scripts/earth/data/Location.csv")).unwrap());
    let towns: Vec<String> = earth.lines().skip(1).map(|row| row.split_once(',').unwrap().1.into()).collect();
    let (summary, keys) = register(&folder, &towns);
    assert_eq!(summary, "0 kept, 34006 added, 0 retired\n");
    assert_eq!(keys.iter().collect::<BTreeSet<_>>().len(), towns.len());

    let shuffled: BTreeMap<u64, usize> = (0..towns.len()).map(|town| (fold(1, town as u64), town)).collect();
    let shuffled: Vec<usize> = shuffled.into_values().collect();
    let (dropped, left) = shuffled.split_at(340);
    let renamed = |(place, &town): (usize, &usize)| match towns[town].starts_with('"') || place % 50 != 0 {
        true => towns[town].clone(),
        false => format!("New {}", towns[town]),
    };
    let mut rows: Vec<String> = left.iter().enumerate().map(renamed).collect();
    let (summary, later) = register(&folder, &rows);
    assert_eq!(summary, "33666 kept, 0 added, 340 retired\n");
    assert!(left.iter().map(|&town| &keys[town]).eq(&later));

    rows.extend(dropped.iter().map(|&town| towns[town].clone()));
    let (summary, last) = register(&folder, &rows);
    assert_eq!(summary, "33666 kept, 340 added, 0 retired\n");
    assert!(last[..left.len()] == later && last[left.len()..].iter().all(|key| !keys.contains(key)));

    let files = || [TOWNS, "p/keys.lock"].map(|name| folder.read(name));
    let before = files();
    folder.fief(&["keys", "p"]).succeeds();
    folder.fief(&["keys", "p", "--check"]).succeeds();
    assert!(files() == before);
}

#[test]
fn only_key_cells_change_and_the_encoding_stays() {
    let folder = pack_of_towns();
    let text =
        |key: &str| format!("# towns\r\nkey;name;lon;lat\r\nold; Old ;1;1\r\n\r\n{key};São Paulo;0,5;2\r\n");
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        |text| text.chars().map(|letter| letter as u8).collect(),
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    folder.write("p/pack.toml", folder.read("p/pack.toml") + "\n[data]\nencoding = \"windows-1252\"");
    for encode in encodings {
        folder.write(TOWNS, encode(text("")));
        folder.fief(&["keys", "p", "--check"]).fails(1, &["Location.csv", "would change"]);
        assert_eq!(fs::read(folder.path(TOWNS)).unwrap(), encode(text("")));
        folder.fief(&["keys", "p"]).succeeds();
        assert_eq!(fs::read(folder.path(TOWNS)).unwrap(), encode(text("sao_paulo")));
    }
}

#[test]
fn a_retired_key_is_an_error_that_says_so() {
    let folder = pack_of_towns();
    register(&folder, &["Ur,,1,1,0".into(), "Troy,,2,2,0".into()]);
    register(&folder, &["Ur,,1,1,0".into()]);
    folder.fief(&["run", "p", "--eval", "Location.troy"]).fails(1, &["troy", "retired"]);
    folder.write(TOWNS, "key,name\ntroy,Troy\n");
    folder.fief(&["check", "p"]).fails(1, &["troy", "retired"]);
}

#[test]
fn without_a_centre_two_names_may_not_share_a_short_form() {
    let folder = Folder::with(&[
        ("p/a.fief", "table Faith keyed { name: text }"),
        ("p/data/Faith.csv", "name\nLeón\nLeon\n"),
    ]);
    folder.fief(&["keys", "p"]).fails(1, &["leon", "Faith.csv"]);
    assert!(!folder.path("p/keys.lock").exists());
}

#[test]
fn committed_registers_are_read_and_up_to_date() {
    let folder = Folder::with(&[]);
    let realm = project("tests/fixtures/realm").display().to_string();
    assert_eq!(folder.fief(&["keys", &realm, "--check"]).succeeds(), "6 kept, 0 added, 0 retired\n");
    folder.fief(&["run", &realm, "--eval", "Town.numantia"]).fails(1, &["retired"]);
    folder.fief(&["keys", &project("scripts/earth").display().to_string(), "--check"]).succeeds();
}

#[test]
fn a_file_without_rows_or_with_a_failed_formula_retires_no_key() {
    let folder = pack_of_towns();
    register(&folder, &["Ur,,1,1,0".into()]);
    let before = folder.read("p/keys.lock");
    for text in [
        "",
        "\u{feff}\r\n",
        "# to do\n",
        "#key,name,lon,lat\n",
        "key,name,lon,lat\n#NV,Ur,1,1\n",
        "key,name,lon,lat\n,#NV,2,2\n",
    ] {
        folder.write(TOWNS, text);
        folder.fief(&["keys", "p"]).fails(1, &["Location.csv"]);
        assert_eq!(folder.read("p/keys.lock"), before);
    }
    folder.write(TOWNS, "key,name,lon,lat\n");
    assert_eq!(folder.fief(&["keys", "p"]).succeeds(), "0 kept, 0 added, 1 retired\n");
}

#[test]
fn keys_are_added_under_every_kind_of_header() {
    for (manifest, before, after) in [
        ("", "# name;n\nUr;1\n", "# key;name;n\nur;Ur;1\n"),
        ("", "\"#name\",\"n\"\nUr,1\n", "#key,\"#name\",\"n\"\nur,Ur,1\n"),
        ("data.T.columns = ['name', 'n', 'key']", "Ur,1\n", "Ur,1,ur\n"),
    ] {
        let folder = Folder::with(&[
            ("p/pack.toml", manifest),
            ("p/a.fief", "table T keyed { name: text, n: int }"),
            ("p/data/T.csv", before),
        ]);
        folder.fief(&["keys", "p"]).succeeds();
        assert_eq!(folder.read("p/data/T.csv"), after);
        assert_eq!(folder.fief(&["run", "p", "--days", "0", "--eval", "T.ur.name"]).succeeds(), "Ur\n");
    }
}

#[test]
fn ids_are_registered_and_never_made_up() {
    let folder = Folder::with(&[
        ("p/a.fief", "table T keyed by id { id: int, name: text }"),
        ("p/data/T.csv", "id,name\n01,Ur\n2,Troy\n"),
    ]);
    assert_eq!(folder.fief(&["keys", "p"]).succeeds(), "0 kept, 2 added, 0 retired\n");
    folder.write("p/data/T.csv", "id,name\n1,Ur\n,Troy\n");
    folder.fief(&["keys", "p"]).fails(1, &["nothing in column `id`"]);
    folder.write("p/data/T.csv", "id,name\n1,Ur\n");
    assert_eq!(folder.fief(&["keys", "p"]).succeeds(), "1 kept, 0 added, 1 retired\n");
}

#[test]
fn the_register_follows_renames_and_remembers_them() {
    let folder = Folder::with(&[("p/a.fief", "table T keyed { name: text }")]);
    let update = |text: &str| {
        folder.write("p/data/T.csv", text);
        let summary = folder.fief(&["keys", "p"]).succeeds();
        folder.fief(&["keys", "p", "--check"]).succeeds();
        (summary, folder.read("p/keys.lock").split_once('\n').unwrap().1.to_owned())
    };
    assert!(update("key\nbyzantion\nur\n").1.starts_with("format,1\n"));
    assert_eq!(
        update("key,was\nconstantinople,byzantion\nur,\n").0,
        "1 kept, 0 added, 0 retired, 1 renamed\n"
    );
    assert_eq!(
        update("key,was,name\n,constantinople,Istanbul\nur,,\n").0,
        "1 kept, 0 added, 0 retired, 1 renamed\n"
    );
    let (summary, register) = update("key\nistanbul\nur\n");
    assert_eq!(summary, "2 kept, 0 added, 0 retired\n");
    assert_eq!(
        register,
        "format,2\ntable,key,state,stem,name,centre,now\nT,byzantion,renamed,,,,istanbul\n\
         T,constantinople,renamed,,,,istanbul\nT,istanbul,live,istanbul,,,\nT,ur,live,,,,\n"
    );
    folder.write("p/data/T.csv", "key\nistanbul\nbyzantion\n");
    for command in ["keys", "check"] {
        folder.fief(&[command, "p"]).fails(1, &["`byzantion` of `T` was renamed to `istanbul`"]);
    }
    assert!(
        update("key,was\nbyzantion,istanbul\nur,\n")
            .1
            .contains("T,byzantion,live,,,,\nT,constantinople,renamed,,,,byzantion\n")
    );
}
