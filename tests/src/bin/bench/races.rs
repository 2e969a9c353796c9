//! Who is timed beside whom. Each report takes those of the workloads that it is about.

use std::path::Path;

use fief_tests::workloads::{Peer, Size, Workload};

use crate::Outcome;
use crate::contenders::Contender::{
    Build, Fief, Interpreted, Layout, Lua, Plain, PlainLuaJit, Tenfold, Tuned, TunedLuaJit, Unedited,
};
use crate::contenders::Race;
use crate::tables::Column::{Cost, Gain, Kilobytes, Time};
use crate::tables::{Figures, table};

pub fn tuned_code(workloads: &[&Workload], rounds: u16) -> Outcome {
    let mut figures = Figures::new(
        "Beside hand-tuned native code. `own` is the process's memory (RssAnon), and `peak` the whole (VmHWM).",
        [
            Time("Fief"),
            Time("native"),
            Cost("÷ native"),
            Time("Fief x2"),
            Time("native x2"),
            Cost("÷ native x2"),
            Gain("speed-up"),
            Time("LuaJIT"),
            Cost("÷ LuaJIT"),
            Kilobytes("own kB"),
            Kilobytes("peak kB"),
        ],
    );
    for workload in workloads.iter().filter(|workload| workload.peer == Peer::Tuned) {
        let race = Race::run(&[Fief(1), Tuned(1), Fief(2), Tuned(2), TunedLuaJit], workload, rounds)?;
        figures.add(
            workload.name,
            [
                race.time(0),
                race.time(1),
                race.ratio(0, 1),
                race.time(2),
                race.time(3),
                race.ratio(2, 3),
                race.ratio(0, 2),
                race.time(4),
                race.ratio(0, 4),
                race.own_memory(2),
                race.peak(2),
            ],
        );
    }
    print!("{figures}");
    Ok(())
}

pub fn plain_code(workloads: &[&Workload], rounds: u16) -> Outcome {
    let mut figures = Figures::new(
        "Beside plain loops on one thread.",
        [
            Time("Fief"),
            Time("native"),
            Cost("÷ native"),
            Time("LuaJIT"),
            Cost("÷ LuaJIT"),
            Cost("÷ Lua 5.4"),
            Time("Fief x2"),
            Gain("speed-up"),
        ],
    );
    for workload in workloads {
        let Peer::Plain(file) = workload.peer else { continue };
        let has_lua = workload.name == "effects";
        let mut contenders = vec![Fief(1), Plain(file), PlainLuaJit(file), Fief(2)];
        contenders.extend(has_lua.then_some(Lua));
        let race = Race::run(&contenders, workload, rounds)?;
        let lua = if has_lua { race.ratio(0, 4) } else { f64::NAN };
        figures.add(
            workload.name,
            [
                race.time(0),
                race.time(1),
                race.ratio(0, 1),
                race.time(2),
                race.ratio(0, 2),
                lua,
                race.time(3),
                race.ratio(0, 3),
            ],
        );
    }
    print!("{figures}");
    Ok(())
}

/// In place of the two reports with peers.
pub fn fief_alone(workloads: &[&Workload], rounds: u16) -> Outcome {
    let mut figures = Figures::new(
        "Fief alone. `own` is the process's memory (RssAnon), and `peak` the whole (VmHWM).",
        [
            Time("Fief"),
            Time("Fief x2"),
            Gain("speed-up"),
            Cost("interpreted ÷ Fief"),
            Kilobytes("own kB"),
            Kilobytes("peak kB"),
        ],
    );
    for workload in workloads.iter().filter(|workload| matches!(workload.peer, Peer::Tuned | Peer::Plain(_)))
    {
        let race = Race::run(&[Fief(1), Fief(2), Interpreted(1)], workload, rounds)?;
        figures.add(
            workload.name,
            [
                race.time(0),
                race.time(1),
                race.ratio(0, 1),
                race.ratio(2, 0),
                race.own_memory(1),
                race.peak(1),
            ],
        );
    }
    print!("{figures}");
    Ok(())
}

pub fn small_edits(workloads: &[&Workload], rounds: u16) -> Outcome {
    let mut figures = Figures::new(
        "Small edits that change no total, on one thread.",
        [Time("edited"), Time("unedited"), Cost("ratio")],
    );
    for workload in workloads {
        let Peer::Unedited(original) = workload.peer else { continue };
        let race = Race::run(&[Fief(1), Unedited(original)], workload, rounds)?;
        figures.add(workload.name, [race.time(0), race.time(1), race.ratio(0, 1)]);
    }
    print!("{figures}");
    Ok(())
}

pub fn empty_event(rounds: u16) -> Outcome {
    let workload = Workload::named("empty");
    let runs_a_day = workload.totals(Size::Usual)[0].expected / workload.days as f64;
    let nanoseconds = Race::run(&[Fief(1)], workload, rounds)?.time(0) * 1e6 / runs_a_day;
    println!("\nA polled event with an empty `do` takes {nanoseconds:.1} ns.");
    Ok(())
}

pub fn earth(rounds: u16) -> Outcome {
    let race = Race::run(&[Fief(1), Fief(2)], Workload::named("earth"), rounds)?;
    let mut figures =
        Figures::new("Earth, in milliseconds.", [Time("Fief"), Time("Fief x2"), Time("speed-up")]);
    figures.add("the mean day of a year", [race.time(0), race.time(1), race.ratio(0, 1)]);
    figures.add("making the world", [race.making(0), race.making(1), race.making(0) / race.making(1)]);
    print!("{figures}");
    Ok(())
}

pub fn scaling(workloads: &[&Workload], rounds: u16) -> Outcome {
    let mut figures =
        Figures::new("Ten times the rows, on one thread.", [Time("usual"), Time("tenfold"), Cost("ratio")]);
    for workload in workloads.iter().filter(|workload| workload.is_resizable()) {
        let race = Race::run(&[Fief(1), Tenfold], workload, rounds)?;
        figures.add(workload.name, [race.time(0), race.time(1), race.ratio(1, 0)]);
    }
    print!("{figures}");
    Ok(())
}

pub fn other_build(other: &Path, workloads: &[&Workload], rounds: u16, interprets: bool) -> Outcome {
    let this = if interprets { Interpreted } else { Fief };
    let mut figures = Figures::new(
        "This build beside the other. Below 1, this one is faster.",
        [Time("this"), Time("other"), Cost("ratio"), Time("this x2"), Time("other x2"), Cost("ratio x2")],
    );
    for workload in workloads {
        let race = Race::run(&[this(1), Build(other, 1), this(2), Build(other, 2)], workload, rounds)?;
        figures.add(
            workload.name,
            [race.time(0), race.time(1), race.ratio(0, 1), race.time(2), race.time(3), race.ratio(2, 3)],
        );
    }
    print!("{figures}");
    Ok(())
}

/// The workload `sum`, beside native code over other layouts.
pub fn layouts(rounds: u16) -> Outcome {
    let race = Race::run(&[Fief(1), Layout("structs"), Layout("heap")], Workload::named("sum"), rounds)?;
    let mut table = table(["layout", "time", "ratio"]);
    for (who, layout) in
        ["Fief's columns", "native structs in a row", "native structs on the heap"].into_iter().enumerate()
    {
        table.add_row([
            layout.into(),
            format!("{:.2}", race.time(who)),
            format!("{:.2}", race.ratio(who, 0)),
        ]);
    }
    println!("\n{table}");
    Ok(())
}
