//! What a lobby compares: all that affects play, and nothing else.

use std::collections::HashSet;

use fief::{Content, Host, Pack, Uses};

type Files<'a> = &'a [(&'a str, &'a str)];

const SCRIPT: &str = r#"enum Faith { old, new }
const TAX = 2
table Town keyed { name: text, gold: num in 0..900 = 5, faith: Faith, liege: Town? }
fn Town.due = gold * TAX / 100
rule tax for Town every month { when exists(liege); liege.gold += due }
rule grow for Town { gold += 1 }
event fair for Town every year { chance 50%; asks self; option hold "Hold" { gold -= 1 } }
"#;
const DATA: &str = "key,name,gold,faith,liege\nbern,Bern,10,old,\nzug,Zürich,2.5,new,bern\n";
const MANIFEST: &str = "start = 1444-11-11\nseed = 7\n";

fn pack(name: &str, files: Files) -> Pack {
    Pack::from_files(name, files.iter().map(|&(path, text)| (path.into(), text.into())))
}

fn game(script: &str, data: &str, manifest: &str) -> Pack {
    pack("game", &[("a.fief", script), ("data/Town.csv", data), ("pack.toml", manifest)])
}

fn checksum(packs: &[Pack]) -> u64 {
    Content::load(packs).unwrap().checksum()
}

/// Players on other systems and releases compare this number.
#[test]
fn it_is_pinned() {
    assert_eq!(checksum(&[game(SCRIPT, DATA, MANIFEST)]), 17_735_709_212_772_445_816);
}

#[test]
fn comments_layout_paths_encodings_and_tests_do_not_count() {
    let first = "## Who pays.\r\nrule tax for Town every month {\r\n\twhen (exists(liege)) # why\r\n\tliege.gold+=due\r\n}\r\n\
        fn Town.due =\r\n gold * TAX / 1_00\r\ntest \"pays\" { expect true }\r\n";
    let second = r#"event fair every year for Town {
          chance 0.5
          asks self
          option hold "Hold" {
            gold -= 1
          }
        }
        rule grow for Town { gold += 1; }
        table Town keyed {
          name: text
          gold: num in 0..900 = 5,
          faith: Faith, liege: Town?,
        }
        const TAX = 2
        enum Faith { old, new }"#;
    let data =
        "# Towns\r\nLiege;Key;Faith;Gold;Name\r\nbern;zug;NEW;2,50;Zürich\r\n;bern;old;10;\"Bern\"\r\n";
    let utf16 = "\u{feff}".encode_utf16().chain(data.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let files = [
        ("one/x.fief".to_string(), first.into()),
        ("two.fief".into(), second.into()),
        ("data/town.csv".into(), utf16),
        ("pack.toml".into(), "# Mine\nversion = 3\nseed = 7\nstart = \"1444-11-11\"\n".into()),
    ];
    let only_tests = pack("tests", &[("a.fief", "golden \"year\" { advance 1 year }")]);
    assert_eq!(
        checksum(&[Pack::from_files("elsewhere", files), only_tests]),
        checksum(&[game(SCRIPT, DATA, MANIFEST)])
    );
}

#[test]
fn each_change_to_play_counts() {
    let (tax, grow) = (SCRIPT.lines().nth(4).unwrap(), SCRIPT.lines().nth(5).unwrap());
    let (in_order, swapped) = (format!("{tax}\n{grow}"), format!("{grow}\n{tax}"));
    let edits = [
        ("", ""),
        ("old, new", "new, old"),
        ("TAX = 2", "TAX = 3"),
        ("TAX = 2", "TAX = 2.0"),
        ("0..900", "0..901"),
        ("= 5", "= 6"),
        ("gold * TAX / 100", "gold * (TAX / 100)"),
        ("every month", "every year"),
        ("rule grow", "rule thrive"),
        ("gold += 1", "gold -= 1"),
        ("grow for Town", "grow for Town priority -1"),
        (&in_order, &swapped),
        ("50%", "51%"),
        ("\"Hold\"", "\"Keep\""),
        ("const TAX", "disable rule grow\nconst TAX"),
        ("Bern,10", "Bern,11"),
        ("Bern,10", "Bern,"),
        ("Zürich", "Zurich"),
        ("zug,", "zoug,"),
        ("new,bern", "new,zug"),
        ("10,old", "10,new"),
        ("11-11", "11-12"),
        ("seed = 7", "seed = 8"),
    ];
    let mut seen = HashSet::new();
    for (old, new) in edits {
        let [script, data, manifest] = [SCRIPT, DATA, MANIFEST].map(|text| text.replace(old, new));
        assert!(seen.insert(checksum(&[game(&script, &data, &manifest)])), "{old} -> {new}");
    }
}

#[test]
fn the_order_of_packs_counts() {
    let base = game(SCRIPT, DATA, MANIFEST);
    for (path, one, two) in [
        ("a.fief", "const A = 1", "const B = 1"),
        ("data/Town.csv", "key,gold\nbern,1\n", "key,gold\nzug,1\n"),
    ] {
        let (one, two) = (pack("one", &[(path, one)]), pack("two", &[(path, two)]));
        assert_ne!(checksum(&[base.clone(), one.clone(), two.clone()]), checksum(&[base.clone(), two, one]));
    }
}

#[test]
fn names_and_dependencies_count_where_they_decide_a_meaning() {
    let of = |names: [&str; 2], depends: &str, value: &str| {
        let (manifest, script) = (format!("depends = [{depends}]"), format!("var chosen: int = {value}"));
        checksum(&[
            pack(names[0], &[("a.fief", "const BONUS = 1")]),
            pack(names[1], &[("a.fief", "const BONUS = 2")]),
            pack("last", &[("a.fief", &script), ("pack.toml", &manifest)]),
        ])
    };
    assert_ne!(of(["fish", "wine"], "", "wine::BONUS"), of(["wine", "fish"], "", "wine::BONUS"));
    assert_ne!(of(["fish", "wine"], "'fish'", "BONUS"), of(["fish", "wine"], "'wine'", "BONUS"));
}

#[test]
fn what_the_host_declares_counts() {
    let with = |header: &str| {
        let host = Host::new().function(header, Uses::new(), |_| Ok(()));
        Content::load_with(&[game(SCRIPT, DATA, MANIFEST)], &host).unwrap().checksum()
    };
    let all =
        [with("toll(a: int) -> int"), with("toll(a: num) -> int"), checksum(&[game(SCRIPT, DATA, MANIFEST)])];
    assert_eq!(HashSet::from(all).len(), 3);
    assert_eq!(with("toll( a : int )->int"), all[0]);
}
