//! Times Fief beside hand-tuned native code and LuaJIT, in alternating rounds, and checks every total.

mod contenders;
mod store_costs;

use std::error::Error;
use std::time::Instant;

use clap::Parser;
use comfy_table::{CellAlignment, Table, presets};
use fief_tests::workloads::{WORKLOADS, Workload};

use contenders::{Contender, Run, Yardsticks};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Args {
    /// Workloads to run, or `store` for the costs of removals, moves and variables [default: all]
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
    let known: Vec<&str> = WORKLOADS.iter().map(|workload| workload.name).chain(["store"]).collect();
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
    if !workloads.is_empty() {
        println!("Milliseconds a day. Each ratio is the median over {} alternating rounds.", args.rounds);
        println!("{}", compare(&workloads, args.rounds)?);
    }
    if is_wanted("store") {
        store_costs::report(args.rounds);
    }
    Ok(())
}

fn compare(workloads: &[&Workload], rounds: u16) -> Outcome<Table> {
    use Contender::{Fief, LuaJit, Native};
    let yardsticks = Yardsticks::prepare()?;
    let mut table = table([
        "workload",
        "Fief",
        "native",
        "ratio",
        "Fief x2",
        "native x2",
        "ratio x2",
        "LuaJIT",
        "ratio",
        "peak MB",
    ]);
    for workload in workloads {
        eprintln!("timing {}", workload.name);
        let round = |_| {
            [Fief(1), Native(1), Fief(2), Native(2), LuaJit]
                .map(|contender| yardsticks.run(contender, workload))
        };
        let rounds = (0..rounds)
            .map(|number| round(number).into_iter().collect())
            .collect::<Outcome<Vec<Vec<Run>>>>()?;
        let time = |who: usize| format!("{:.2}", median(rounds.iter().map(|runs| runs[who].milliseconds)));
        let ratio = |a: usize, b: usize| {
            format!("{:.2}", median(rounds.iter().map(|runs| runs[a].milliseconds / runs[b].milliseconds)))
        };
        let peak = rounds.iter().filter_map(|runs| runs[2].peak_kilobytes).max();
        let peak = peak.map_or("-".into(), |peak| format!("{:.1}", peak as f64 * 1024.0 / 1e6));
        table.add_row([
            workload.name.into(),
            time(0),
            time(1),
            ratio(0, 1),
            time(2),
            time(3),
            ratio(2, 3),
            time(4),
            ratio(0, 4),
            peak,
        ]);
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
