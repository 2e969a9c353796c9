//! How long generating machine code holds up a day.

use fief::{Content, Settings, World};
use fief_tests::workloads::{Size, Workload, on_threads, packs_of};

use crate::tables::Column::Time;
use crate::tables::Figures;
use crate::timing::{median, timed};

const DAYS: usize = 60;

/// Events of which each is hot from its first day.
fn hot_events(count: usize) -> Content {
    let event = |n| {
        format!(
            "event e{n} for Noble every day {{
               when gold > {n} mod 7
               do {{ if pride > rival.pride + {n} {{ rival.gold += 1; gold -= 1 }} else {{ pride += count(r in rivals where r.gold > gold) }} }}
             }}\n"
        )
    };
    let table = "table Noble rows 2000 { rival: Noble as rivals = Noble[seat * 79 mod 2000], gold: num = 50, pride: int }\n";
    Content::load(&packs_of(&[&(0..count).map(event).fold(table.to_string(), |all, more| all + &more)]))
        .unwrap()
}

/// One that is nearly too long to be compiled.
fn long_event() -> Content {
    let steps: String =
        (0..450).map(|n| format!("if gold > {n} and pride != {n} {{ gold -= 1 }}\n")).collect();
    let table = "table Noble rows 200 { gold: num = seat, pride: int }";
    Content::load(&packs_of(&[table, &format!("event e for Noble every day {{ do {{\n{steps}}} }}")]))
        .unwrap()
}

/// The most that any day takes beyond the same day without generated code.
fn longest_stall(content: &Content, rounds: u16) -> f64 {
    let days = |interprets| {
        let mut settings = Settings::default();
        settings.interpret = interprets;
        let mut world = World::new(content, &settings).unwrap();
        [(); DAYS].map(|()| timed(|| world.step()).1)
    };
    let rounds: Vec<_> = (0..rounds).map(|_| [days(false), days(true)]).collect();
    let stall =
        |day: usize| median(rounds.iter().map(|[compiled, interpreted]| compiled[day] - interpreted[day]));
    (0..DAYS).map(stall).fold(0.0, f64::max)
}

pub fn report(rounds: u16) {
    eprintln!("timing compiling");
    let mut figures = Figures::new(
        "The most that one of the first 60 days takes beyond the same day interpreted, in milliseconds.",
        [Time("longest")],
    );
    for (name, content) in [
        ("earth", Workload::named("earth").content(Size::Usual)),
        ("omens", Workload::named("omens").content(Size::Usual)),
        ("100 hot events", hot_events(100)),
        ("a long event", long_event()),
    ] {
        figures.add(name, [on_threads(1, || longest_stall(&content, rounds))]);
    }
    print!("{figures}");
}
