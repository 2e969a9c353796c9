//! What goes wrong in other games' scripts, and must not here.

use fief::{Content, Settings};
use fief_tests::workloads::{on_threads, packs_of, printed, world_of};

#[test]
fn an_event_that_names_a_removed_entity_spares_the_one_in_its_seat() {
    let script = r#"
        table Person dynamic rows 2 { name: text = "old", gold: int = 10, is_waiting: flag }
        event revenge(victim: Person) for Person {
          do { victim.gold = 0 }
          otherwise { is_waiting = false }
        }
        golden "revenge comes too late" {
          Person[0].is_waiting = true
          fire revenge(victim: Person[1]) on Person[0] after 3 days
          remove Person[1]
          let heir = spawn Person { name: "new" }
          advance 3 days
          show heir.seat, heir.gold, Person[0].is_waiting
        }"#;
    let content = Content::load(&packs_of(&[script])).unwrap();
    let outcome = content.tests().next().unwrap().run(&Settings::default());
    assert!(outcome.failure.is_none());
    let lines: Vec<String> = outcome.output.iter().map(ToString::to_string).collect();
    assert_eq!(lines.last().unwrap(), "1 10 false");
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn of_two_events_that_need_the_last_gold_the_first_gets_it() {
    let script = "
        table Realm rows 20_000 { gold: num = 100, feasts: int, forts: int }
        event feast for Realm every day { when gold >= 100; do { gold -= 100; feasts += 1 } }
        event fort for Realm every day { when gold >= 100; do { gold -= 100; forts += 1 } }";
    for threads in [1, 2, 5] {
        on_threads(threads, || {
            let mut world = world_of(&[script]);
            world.step();
            assert_eq!(
                printed(&mut world, "count(r in Realm where r.gold == 0 and r.feasts == 1 and r.forts == 0)"),
                "20000"
            );
        });
    }
}

#[test]
fn a_chain_that_doubles_is_cut_and_named_and_the_world_plays_on() {
    let mut world = world_of(&["
        var days: int
        rule count_days { days += 1 }
        event spark every day { once; do { fire ping } }
        event ping { do { fire pong } }
        event pong { do { fire ping; fire ping } }"]);
    (0..3).for_each(|_| world.step());
    let faults: Vec<&str> = world.faults().map(|fault| fault.message.as_str()).collect();
    let names_chain = |message: &&str| {
        message.ends_with("ping -> pong -> ping") || message.ends_with("pong -> ping -> pong")
    };
    assert!(!faults.is_empty() && faults.iter().all(names_chain), "{faults:?}");
    assert_eq!(printed(&mut world, "days"), "3");
}

#[test]
fn a_mean_time_is_the_mean_wait_at_any_cadence() {
    for cadence in ["day", "5 days"] {
        let mut world = world_of(&[&format!(
            "table Town rows 100_000 {{ waited: int }}
             event comet for Town every {cadence} {{ when waited == 0; mean_time 30 days; do {{ waited = today - start_date }} }}"
        )]);
        world.eval("advance until all(t in Town: t.waited > 0) within 3 years").unwrap();
        let mean: f64 = printed(&mut world, "sum(t in Town: t.waited) / 100_000").parse().unwrap();
        assert!((mean / 30.0 - 1.0).abs() < 0.02, "every {cadence}: {mean}");
    }
}

#[test]
fn a_cascade_down_a_million_rows_or_round_a_ring_takes_no_stack() {
    for next in ["Link[seat - 1] ?? nobody", "Link[(seat + 1) mod 1_000_000]"] {
        let script = format!("table Link dynamic rows 1_000_000 {{ next: Link? cascade = {next} }}");
        let mut world = world_of(&[&script]);
        let on_a_small_stack = std::thread::Builder::new()
            .stack_size(1 << 20)
            .spawn(move || printed(&mut world, "remove Link[0]; count(Link)"));
        assert_eq!(on_a_small_stack.unwrap().join().unwrap(), "0");
    }
}

#[test]
fn a_choice_that_is_dropped_at_the_answer_takes_no_option_and_fails_a_test() {
    let script = r#"
        table Town dynamic rows 2 { grain: int = 100, forts: int, price: int = 100 }
        event build for Town on demand { when grain >= 100; asks self; option yes "Build" { grain -= 100; forts += 1 } }
        event buy for Town on demand {
          let store = grain
          let cost = price
          when store >= 10 and grain >= cost
          asks self
          option yes "Buy" { grain -= cost; forts += 1 }
        }
        event visit(host: Town) for Town { asks self; option yes "Go" { forts += 1 } }"#;
    let too_dear = "`buy` is dropped: `store >= 10 and grain >= cost` does not hold";
    for (code, failure, grain_and_forts) in [
        ("fire build on Town[0]; fire buy on Town[0]; choose build.yes; choose buy.yes", too_dear, "0 1"),
        ("fire buy on Town[0]; Town[0].price = 10; Town[0].grain = 50; choose buy.yes", too_dear, "50 0"),
        (
            "fire visit(host: Town[1]) on Town[0]; remove Town[1]; choose visit.yes",
            "`visit` is dropped: its `host` is leaving or removed",
            "100 0",
        ),
    ] {
        let code = format!("control Town[0]; {code}");
        let content = Content::load(&packs_of(&[&format!("{script}\ntest \"t\" {{ {code} }}")])).unwrap();
        let outcome = content.tests().next().unwrap().run(&Settings::default());
        let said = outcome.failure.expect(&code).to_string();
        assert!(said.contains(failure), "{said}");

        let mut world = world_of(&[script]);
        world.eval(&code).unwrap();
        assert!(world.choices().is_empty());
        assert_eq!(
            printed(&mut world, "show Town[0].grain, Town[0].forts").lines().last(),
            Some(grain_and_forts)
        );
    }
}
