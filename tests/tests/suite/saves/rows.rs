//! Rows without keys, and pairs, are found again.

use super::campaign::Campaign;

const KINDS: &str = "table Kind { name: text, power: int, built: int }
    var favourite: Kind?
    rule build for Kind every year { built += 1 }";
const ALL: &str = "for k in Kind { show \"{k.name}:{k.power}:{k.built}\" }";

/// Each row's `built` is its first seat plus 1, and the favourite is the second.
fn kinds(script: &str, rows: &str) -> Campaign {
    let mut game =
        Campaign::start(&[("p/a.fief", script), ("p/data/Kind.csv", &format!("name,power\n{rows}"))]);
    game.play("for k in Kind { k.built = k.seat + 1 }\nfavourite = Kind[1]");
    game
}

fn rewrite<'a>(game: &'a mut Campaign, rows: &str) -> &'a mut Campaign {
    game.write(&[("p/data/Kind.csv", &format!("name,power\n{rows}"))])
}

#[test]
fn rows_are_found_by_content_wherever_they_have_moved() {
    let mut game = kinds(KINDS, "pike,1\nhorse,5\nram,9");
    rewrite(&mut game, "ram,9\nbow,3\npike,1\nhorse,5").load().followed(0);
    game.shows(ALL, "ram:9:3 bow:3:0 pike:1:1 horse:5:2").shows("favourite", "Kind[3]");
    rewrite(&mut game, "ram,9\nbow,3\nhorse,5").load_with_loss(&["1 row of `Kind` (`Kind[2]` \"pike\")"]);
    game.shows(ALL, "ram:9:3 bow:3:0 horse:5:2").shows("favourite.name", "horse");
}

#[test]
fn equal_rows_pair_in_order_and_rows_between_the_same_neighbours_are_edits() {
    let mut game = kinds(KINDS, "a,1\na,1\nb,2\nc,3\nd,4");
    rewrite(&mut game, "new,0\na,1\na,1\nbee,2\nc,30\nd,4").load().followed(2);
    game.shows(ALL, "new:0:0 a:1:1 a:1:2 bee:2:3 c:30:4 d:4:5").shows("favourite.built", "2");
}

#[test]
fn what_is_ambiguous_is_refused() {
    for rows in ["bow,3\npike,2\nhorse,5", "horse,6\npike,2", "bow,3\nhorse,5\npike,2"] {
        for script in [KINDS, &KINDS.replacen("Kind {", "Kind dynamic {", 1)] {
            let mut game = kinds(script, "pike,1\nhorse,5");
            rewrite(&mut game, rows).load_with_loss(&[
                "`Kind[0]` \"pike\"",
                "cannot be told apart",
                "the pack `p`.",
                "have no keys",
                "go back to the old file",
                "in one step",
            ]);
            game.shows("count(k in Kind where k.name == \"pike\" and k.built == 0)", "1");
            game.shows("count(Kind)", &rows.lines().count().to_string());
        }
    }
}

#[test]
fn content_is_compared_through_renames_new_types_and_links() {
    let mut game = Campaign::start(&[
        (
            "p/a.fief",
            "enum Arm { foot, horse }\ntable Unit { kind: Kind, arm: Arm, size: int, id: int }\ntable Kind { name: text }",
        ),
        ("p/data/Kind.csv", "name\na\nb"),
        ("p/data/Unit.csv", "kind,arm,size\n0,foot,1\n1,foot,1\n1,horse,1\n1,horse,2"),
    ]);
    game.play("for u in Unit { u.id = u.seat + 1 }").write(&[
        ("p/a.fief", "enum Arm { mounted was horse, foot }\ntable Unit { id: int, men: num was size, pay: int, arm: Arm, kind: Kind }\ntable Kind { name: text }"),
        ("p/data/Kind.csv", "name\nb\na"),
        ("p/data/Unit.csv", "pay,men,arm,kind\n4,2,mounted,0\n3,1,mounted,0\n2,1,foot,0\n1,1,foot,1"),
    ]);
    game.load().followed(0).shows("for u in Unit { show \"{u.id}{u.pay}{u.kind.name}\" }", "44b 33b 22b 11a");
}

#[test]
fn a_table_can_gain_and_lose_its_keys() {
    let keyed = KINDS.replacen("Kind {", "Kind keyed {", 1);
    let mut game = kinds(KINDS, "pike,1\nhorse,5");
    game.write(&[("p/a.fief", &keyed), ("p/data/Kind.csv", "key,name,power\np,pike,1\nh,horse,5")]).load();
    game.shows("Kind.p.built; favourite", "1 Kind.h");
    rewrite(game.write(&[("p/a.fief", KINDS)]), "pike,1\nhorse,5").load().shows(ALL, "pike:1:1 horse:5:2");
}

#[test]
fn a_dynamic_table_gains_new_rows_and_keeps_what_play_did() {
    let mut game = kinds(&KINDS.replacen("Kind {", "Kind dynamic {", 1), "pike,1\nhorse,5\nram,9");
    game.play("remove Kind[0]\nspawn Kind { name: \"mob\" }\nspawn Kind { name: \"band\" }");
    rewrite(&mut game, "bow,3\npike,1\nhorse,5\nram,9")
        .load()
        .shows(ALL, "mob:0:0 horse:5:2 ram:9:3 band:0:0 bow:3:0");
    rewrite(&mut game, "bow,4\npike,1\nhorse,5\nram,9").load().followed(1);
    rewrite(&mut game, "bow,4\npike,7\nhorse,5\nram,9").load().followed(0);
    rewrite(&mut game, "bow,4\npike,7\nram,9")
        .load()
        .shows(ALL, "mob:0:0 horse:5:2 ram:9:3 band:0:0 bow:4:0");
}

#[test]
fn a_mod_takes_its_own_rows_with_it() {
    for table in ["table Kind { name: text, n: int }", "table Kind dynamic { name: text, n: int }"] {
        let mut game = Campaign::start(&[
            ("base/a.fief", table),
            ("one/data/Kind.csv", "name\nsame\none"),
            ("two/data/Kind.csv", "name\nsame\ntwo"),
        ]);
        game.play("for k in Kind { k.n = k.seat }")
            .take_out("one")
            .load_with_loss(&["2 rows of `Kind`", "`one` is gone"]);
        game.shows("for k in Kind { show \"{k.name}{k.n}\" }", "same2 two3");
    }
}

#[test]
fn a_new_pair_appears_unless_play_removed_it() {
    let roads = "for r in Road order by r.length { show \"{r.from.key}{r.to.key}{r.length}\" }";
    let mut game = Campaign::start(&[
        ("p/a.fief", "table Town keyed { n: int }\nrelation Road between Town as near { length: int }"),
        ("p/data/Town.csv", "key\nb\nc\nd"),
        ("p/data/Road.csv", "from,to,length\nb,c,1"),
    ]);
    game.play("Town.b.near -= Town.c\nspawn Road { from: Town.d, to: Town.b, length: 9 }");
    game.write(&[
        ("p/data/Town.csv", "key\na\nb\nc\nd"),
        ("p/data/Road.csv", "from,to,length\nc,b,1\nc,d,2\nb,d,3\na,d,4"),
    ]);
    game.load().shows(roads, "cd2 ad4 bd9").play("Town.a.near -= Town.d");
    game.write(&[("p/data/Road.csv", "from,to,length\nc,b,1\nc,d,5\nb,d,6\na,d,4")]).load().followed(1);
    game.write(&[("mod/data/Road.csv", "from,to,length\na,b,7")]).load().shows(roads, "cd5 ab7 bd9");
    game.take_out("mod")
        .load_with_loss(&["1 pair of `Road` (`Road(Town.a, Town.b)`)"])
        .shows(roads, "cd5 bd9");
}

#[test]
fn without_records_rows_are_found_by_what_they_hold() {
    let mut game = kinds(KINDS, "pike,1\nhorse,5");
    rewrite(&mut game, "bow,3\npike,1\nhorse,5")
        .forget_records()
        .load()
        .shows(ALL, "bow:3:0 pike:1:1 horse:5:2");
    rewrite(&mut game, "bow,3\npike,2\nhorse,5")
        .forget_records()
        .load()
        .shows(ALL, "bow:3:0 pike:1:1 horse:5:2");
    rewrite(&mut game, "ram,9\nbow,4\npike,1\nhorse,5")
        .forget_records()
        .load_with_loss(&["no record of its data"]);

    let mut game = kinds(&KINDS.replacen("Kind {", "Kind dynamic {", 1), "pike,1\nhorse,5");
    rewrite(&mut game, "bow,3\npike,1\nhorse,5")
        .forget_records()
        .load()
        .shows(ALL, "pike:1:1 horse:5:2 bow:3:0");
}

#[test]
fn without_records_and_under_the_same_packs_nothing_moves() {
    for table in ["table Kind { power: int }", "table Kind dynamic { power: int }"] {
        let mut game = Campaign::start(&[("p/a.fief", table), ("p/data/Kind.csv", "power\n1\n2\n3")]);
        game.play("for k in Kind { k.power += 1 }");
        if table.contains("dynamic") {
            game.play("spawn Kind { power: 1 }\nremove Kind[1]");
        }
        let fingerprint = game.world.fingerprint();
        assert_eq!(game.forget_records().load().world.fingerprint(), fingerprint);
    }
}

#[test]
fn without_records_a_pair_appears_only_if_none_was_ever_removed() {
    for (play, count) in [("", "2"), ("Town.a.near -= Town.b", "0")] {
        let mut game = Campaign::start(&[
            ("p/a.fief", "table Town keyed { n: int }\nrelation Road between Town as near"),
            ("p/data/Town.csv", "key\na\nb\nc"),
            ("p/data/Road.csv", "from,to\na,b"),
        ]);
        game.play(play)
            .write(&[("p/data/Road.csv", "from,to\na,b\nb,c")])
            .forget_records()
            .load()
            .shows("count(Road)", count);
    }
}
