//! Renamed things keep their state, and waiting choices outlive edits of their events.

use super::campaign::Campaign;

#[test]
fn tables_enums_and_members_keep_their_state() {
    let mut game = Campaign::start(&[(
        "p/a.fief",
        "enum Creed { old, reformd }
        table Crate dynamic archived rows 3 { creed: Creed }
        relation Tie from Crate to Crate
        var Crate.votes: map<Creed, int>",
    )]);
    game.play("for c in Crate { c.creed = Creed.reformd; c.votes[Creed.reformd] = 4 }\nspawn Tie { from: Crate[0], to: Crate[1] }\nremove Crate[2]");
    game.write(&[(
        "p/a.fief",
        "enum Faith was Creed { reformed was reformd, old }
        table Cargo was Crate dynamic archived rows 3 { faith: Faith was creed }
        relation Bond was Tie from Cargo to Cargo
        var Cargo.votes: map<Faith, int>",
    )]);
    let code = "Cargo[1].faith; Cargo[1].votes[Faith.reformed]; count(Bond); first(archived(Cargo)).faith";
    game.load()
        .shows(code, "reformed 4 1 reformed")
        .write(&[("mod/a.fief", "var x: int")])
        .load()
        .shows(code, "reformed 4 1 reformed");
}

#[test]
fn an_event_keeps_its_marks_runs_and_choices() {
    let script = |crown: &str, loan: &str, take: &str| {
        format!(
            "table Land rows 1 {{ gold: int }}
            event {crown} for Land every day {{ once; do {{ gold += 100 }} }}
            event {loan} for Land {{ cooldown 5 days; asks self; option {take} \"Take\" {{ gold += 1 }} }}"
        )
    };
    let mut game = Campaign::start(&[("p/a.fief", &script("crowning", "repay", "take"))]);
    game.play("control Land[0]\nadvance 1 day\nfire repay on Land[0]\nfire repay on Land[0] after 9 days");
    game.write(&[("p/a.fief", &script("coronation was crowning", "refund was repay", "accept was take"))])
        .load();
    game.play("choose refund.accept").shows("can(refund on Land[0])", "false");
    game.play("advance 9 days\nchoose refund.accept").shows("Land[0].gold", "102");
}

#[test]
fn a_key_is_renamed_whether_its_row_lives_or_has_fallen() {
    let mut game = Campaign::start(&[
        ("p/a.fief", "table Land keyed dynamic { gold: int }"),
        ("p/data/Land.csv", "key\nkant\nyrok"),
    ]);
    game.play("Land.kant.gold = 7\nremove Land.yrok")
        .write(&[("p/data/Land.csv", "key,was\nkent,kant\nyork,yrok")]);
    game.load().shows("Land.kent.gold; count(Land)", "7 1");
    game.write(&[("p/data/Land.csv", "key\nkent\nyork")]).load().shows("Land.kent.gold; count(Land)", "7 1");
}

fn loan(parameters: &str, clauses: &str, gain: &str) -> String {
    format!(
        "var gold: int = 100
        table Land dynamic rows 2 {{ size: int }}
        event loan{parameters} for Land {{ let half = gold div 2; {clauses}; asks self; option take \"Take\" {{ gold += {gain} }} }}"
    )
}

fn waiting() -> Campaign {
    let mut game = Campaign::start(&[("p/a.fief", &loan("", "title \"Loan\"", "half"))]);
    game.play("control Land[0]\nfire loan on Land[0]\ngold = 10\nremove Land[1]");
    game
}

#[test]
fn a_new_let_in_the_head_is_worked_out_from_those_that_were_kept() {
    for has_records in [true, false] {
        let mut game = waiting();
        if !has_records {
            game.forget_records();
        }
        game.write(&[("p/a.fief", &loan("", "let fee = half div 10 + gold", "half - fee"))]).load();
        game.play("choose loan.take").shows("gold", "45");
    }
}

#[test]
fn a_choice_that_cannot_go_on_names_what_it_lacks() {
    waiting()
        .write(&[("p/a.fief", &loan("", "do { let fee = 3 }", "fee"))])
        .load_with_loss(&["`loan`", "`let fee`"]);
    waiting()
        .write(&[("p/a.fief", &loan("(fee: int)", "title \"Loan\"", "fee"))])
        .load_with_loss(&["parameter `fee`"]);
    let guarded = "let other = Land[1]; when exists(other); let fee = other.size";
    waiting()
        .write(&[("p/a.fief", &loan("", guarded, "fee"))])
        .load_with_loss(&["1 waiting choice", "`let "]);
}

#[test]
fn a_column_of_keys_follows_a_renamed_key_unless_play_has_changed_it() {
    let script = "table Land keyed by id { id: int }\nevent renumber for Land { do { id += 10 } }";
    let mut game = Campaign::start(&[("p/a.fief", script), ("p/data/Land.csv", "id\n1\n2\n")]);
    game.play("fire renumber on Land[0]").write(&[("p/data/Land.csv", "id,was\n1,\n3,2\n")]);
    game.load().load().shows("for l in Land { show l.key, l.id }", "1 11 3 3");
}
