//! Times Fief beside hand-tuned native code and LuaJIT, in alternating rounds, and checks every total.

mod contenders;
mod save_costs;
mod store_costs;

use std::error::Error;
use std::time::Instant;

use clap::Parser;
use comfy_table::{CellAlignment, Table, presets};
use fief_tests::workloads::{Peer, WORKLOADS, Workload};

use contenders::Contender::{Fief, Lua, LuaJit, Native, Plain};
use contenders::Yardsticks;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Args {
    /// Workloads to run, `layout`, `store` for removals, moves and variables, or `saves` [default: all]
    names: Vec<String>,
    /// How often each contender runs each workload
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Plays one workload on this many threads, and prints what a yardstick would
    #[arg(long, hide = true)]
    play: Option<usize>,
}

fn main() -> std::process::ExitCode {
    bench(&Args::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

fn bench(args: &Args) -> Outcome {
    let known: Vec<&str> =
        WORKLOADS.iter().map(|workload| workload.name).chain(["layout", "store", "saves"]).collect();
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no workload `{unknown}`; there are {}", known.join(", ")).into());
    }
    if cfg!(debug_assertions) {
        return Err("times mean nothing without optimisation; add `--release`".into());
    }
    let is_wanted = |name: &str| args.names.is_empty() || args.names.iter().any(|wanted| wanted == name);
    let workloads: Vec<&Workload> = WORKLOADS.iter().filter(|workload| is_wanted(workload.name)).collect();
    if let Some(threads) = args.play {
        workloads.iter().for_each(|workload| println!("{}", contenders::play(workload, threads)));
        return Ok(());
    }
    println!("Milliseconds a day. Each figure is the median over {} alternating rounds.", args.rounds);
    let yardsticks = Yardsticks::prepare()?;
    let (tuned, plain): (Vec<&Workload>, _) =
        workloads.iter().partition(|workload| workload.peer == Peer::Scale);
    if !tuned.is_empty() {
        println!("\n{}", against_tuned_code(&yardsticks, &tuned, args.rounds)?);
    }
    if !plain.is_empty() {
        println!("\n{}", against_plain_code(&yardsticks, &plain, args.rounds)?);
    }
    if is_wanted("layout") {
        println!("\n{}", layouts(&yardsticks, args.rounds)?);
    }
    if is_wanted("store") {
        store_costs::report(args.rounds);
    }
    if is_wanted("saves") {
        save_costs::report(args.rounds)?;
    }
    Ok(())
}

fn against_tuned_code(yardsticks: &Yardsticks, workloads: &[&Workload], rounds: u16) -> Outcome<Table> {
    let mut table = table([
        "workload",
        "Fief",
        "native",
        "ratio",
        "Fief x2",
        "native x2",
        "ratio x2",
        "speed-up",
        "LuaJIT",
        "peak kB",
    ]);
    for workload in workloads {
        let race = yardsticks.race(&[Fief(1), Native(1), Fief(2), Native(2), LuaJit], workload, rounds)?;
        let [one, two] =
            [0, 2].map(|fief| [race.time(fief), race.time(fief + 1), race.ratio(fief, fief + 1)]);
        table.add_row(
            [&[workload.name.to_string()], &one[..], &two, &[race.ratio(0, 2), race.time(4), race.peak(2)]]
                .concat(),
        );
    }
    Ok(table)
}

fn against_plain_code(yardsticks: &Yardsticks, workloads: &[&Workload], rounds: u16) -> Outcome<Table> {
    let mut table = table(["workload", "beside", "Fief", "peer", "ratio", "Fief x2"]);
    for workload in workloads {
        let (peer, name) = if workload.peer == Peer::Effects {
            (Lua, "Lua 5.4")
        } else {
            (Plain(workload.name), "a native loop")
        };
        let race = yardsticks.race(&[Fief(1), peer, Fief(2)], workload, rounds)?;
        table.add_row([
            workload.name.into(),
            name.into(),
            race.time(0),
            race.time(1),
            race.ratio(0, 1),
            race.time(2),
        ]);
    }
    Ok(table)
}

/// The workload `sum`, beside native code over other layouts.
fn layouts(yardsticks: &Yardsticks, rounds: u16) -> Outcome<Table> {
    let race = yardsticks.race(&[Fief(1), Plain("structs"), Plain("heap")], &WORKLOADS[0], rounds)?;
    let mut table = table(["layout", "time", "ratio"]);
    for (who, layout) in
        ["Fief's columns", "native structs in a row", "native structs on the heap"].into_iter().enumerate()
    {
        table.add_row([layout.into(), race.time(who), race.ratio(who, 0)]);
    }
    Ok(table)
}

fn table<const N: usize>(headings: [&str; N]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(headings);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of a step, in milliseconds.
fn time(steps: usize, mut step: impl FnMut()) -> f64 {
    median((0..steps).map(|_| {
        let start = Instant::now();
        step();
        start.elapsed().as_secs_f64() * 1e3
    }))
}

/// The medians of two times, and of their ratios.
fn turns(rounds: u16, mut both: impl FnMut() -> (f64, f64)) -> [String; 3] {
    let times: Vec<(f64, f64)> = (0..rounds).map(|_| both()).collect();
    let of = |pick: fn(&(f64, f64)) -> f64| format!("{:.3}", median(times.iter().map(pick)));
    [of(|t| t.0), of(|t| t.1), of(|t| t.0 / t.1)]
}
