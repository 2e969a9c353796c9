//! The data files of mods that know nothing of each other.

use crate::call::Folder;

const ON_BASE: &str = "depends = ['../base']";

fn with_mods(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[
        (
            "base/a.fief",
            "enum Kind { raw }\ntable Good keyed { price: int, weight: int, kind: Kind }\nrelation Swap between Good { rate: int }",
        ),
        ("base/data/Good.csv", "key,price\nsalt,10\niron,20\n"),
        ("wine/pack.toml", ON_BASE),
        ("beer/pack.toml", ON_BASE),
        ("both/pack.toml", "depends = ['../wine', '../beer']"),
    ]);
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

fn warnings(folder: &Folder, packs: &[&str]) -> Vec<String> {
    let said = folder.fief(&[&["check", "--format", "short"], packs].concat()).succeeds();
    said.lines().map(|line| line.split_once("]: ").unwrap().1.into()).collect()
}

#[test]
fn a_cell_or_key_that_two_mods_give_is_told_with_both_names() {
    let folder = with_mods(&[
        ("wine/data/Good.csv", "key,price,weight\nsalt,1,5\niron,7,\nyeast,1,1\n"),
        ("beer/data/Good.csv", "key,price,weight\nsalt,99,5\niron,,7\nyeast,2,2\n"),
        ("wine/data/Swap.csv", "from,to,rate\nsalt,iron,1\n"),
        ("beer/data/Swap.csv", "from,to,rate\niron,salt,2\n"),
    ]);
    let told = [
        "the packs `wine` and `beer` both set `price` of `salt` in `Good`",
        "the packs `wine` and `beer` both add the key `yeast` to `Good`, so their rows become one",
        "the packs `wine` and `beer` both set `rate` of `iron` to `salt` in `Swap`",
    ];
    assert_eq!(warnings(&folder, &["wine", "beer"]), told);
    folder.write("both/data/Good.csv", "key,price\nsalt,50\n");
    assert_eq!(warnings(&folder, &["both"]), told[1..]);
    folder.write("beer/pack.toml", "depends = ['../wine']");
    assert_eq!(warnings(&folder, &["beer"]), [""; 0]);
    folder.write("wine/pack.toml", "");
    assert_eq!(warnings(&folder, &["base", "wine"]), [""; 0]);
}

#[test]
fn each_mods_files_mean_its_own_names_and_an_export_reads_back() {
    let script =
        "extend enum Kind { drink }\nextend table Good { stock: int }\ntable Cask keyed { age: int }";
    let folder = with_mods(&[
        ("wine/a.fief", script),
        ("beer/a.fief", script),
        ("wine/data/Good.csv", "key,Stock,kind\nsalt,1,Drink\n"),
        ("beer/data/Good.csv", "key,stock,kind\niron,2,drink\n"),
        ("wine/data/Cask.csv", "key,age\noak,3\n"),
        ("beer/data/cask.csv", "key,age\nash,4\n"),
        ("wine/keys.lock", "format,1\ntable,key,state,stem,name,centre\nCask,ash,retired,,,\n"),
    ]);
    let code = "show Good.salt.wine::stock, Good.iron.beer::stock, Good.salt.kind, Good.iron.kind, wine::Cask.oak.age, beer::Cask.ash.age";
    let answer =
        |packs: &[&str]| folder.fief(&[&["run", "--days", "0", "--eval", code], packs].concat()).succeeds();
    let first = answer(&["wine", "beer"]);
    assert!(
        first.starts_with("1 2 ") && first.ends_with(" 3 4\n") && first == answer(&["beer", "wine"]),
        "{first}"
    );
    folder.fief(&["run", "both", "--eval", "wine::Cask.ash"]).fails(1, &["retired"]);

    folder.fief(&["export", "wine", "beer", "--to", "both/data"]).succeeds();
    assert_eq!(folder.names_in("both/data"), ["Good.csv", "Swap.csv", "beer.Cask.csv", "wine.Cask.csv"]);
    folder.write("wine/data/Good.csv", "key\n");
    folder.write("beer/data/cask.csv", "key\n");
    assert_eq!(answer(&["both"]), first);
    folder.write("both/data/Good.csv", "key,stock\nsalt,1\n");
    folder.fief(&["check", "both"]).fails(1, &["could be `wine::stock` or `beer::stock`"]);
}

#[test]
fn former_names_of_tables_and_members_serve_in_files_and_the_register() {
    let folder = Folder::with(&[
        (
            "p/a.fief",
            "enum Faith { old, reformed was reformd }\ntable Cargo was Crate keyed { faith: Faith }",
        ),
        ("p/data/Crate.csv", "key,faith\nur,reformd\n"),
        (
            "p/keys.lock",
            "format,1\ntable,key,state,stem,name,centre\nCrate,troy,retired,,,\nCrate,ur,live,,,\n",
        ),
    ]);
    folder.fief(&["run", "p", "--days", "0", "--eval", "expect Cargo.ur.faith == Faith.reformed"]).succeeds();
    folder.fief(&["run", "p", "--eval", "Cargo.troy"]).fails(1, &["retired"]);
    assert_eq!(folder.fief(&["keys", "p"]).succeeds(), "1 kept, 0 added, 0 retired\n");
    assert!(folder.read("p/keys.lock").ends_with("Cargo,troy,retired,,,\nCargo,ur,live,,,\n"));
}
