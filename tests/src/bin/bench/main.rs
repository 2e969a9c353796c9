//! Times Fief beside native code and LuaJIT, in alternating rounds, and checks every total.

mod compiling;
mod contenders;
mod event_costs;
mod formula_costs;
mod growth;
mod host_costs;
mod races;
mod save_costs;
mod store_costs;
mod tables;
mod text_costs;
mod timing;

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use fief_tests::workloads::{Size, WORKLOADS, Workload};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SECTIONS: [&str; 10] =
    ["layout", "store", "saves", "events", "texts", "host", "formulas", "growth", "compiling", "scaling"];

#[derive(Parser)]
struct Args {
    /// Workloads and sections to run [default: all but `scaling`]
    ///
    /// The sections are `layout`; `store`, for removals, moves and variables; `saves`; `events`; `texts`; `host`; `formulas`; `growth`, for costs
    /// that could grow as the square; `compiling`; and `scaling`, which takes minutes. It plays the workloads that are
    /// named, or else all that it can, with ten times the rows.
    names: Vec<String>,
    /// How often each contender runs each workload
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Skips native code and Lua
    #[arg(long)]
    fief_only: bool,
    /// Times the workloads beside another build of this program, and nothing else
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    /// Plays one workload on this many threads, and prints what a yardstick would
    #[arg(long, hide = true)]
    play: Option<usize>,
    /// With `--against`, has this build generate no machine code
    #[arg(long)]
    interpret: bool,
    /// Plays it with ten times the rows
    #[arg(long, hide = true, requires = "play")]
    tenfold: bool,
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
    let known: Vec<&str> = WORKLOADS.iter().map(|workload| workload.name).chain(SECTIONS).collect();
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no workload `{unknown}`; there are {}", known.join(", ")).into());
    }
    if cfg!(debug_assertions) {
        return Err("times mean nothing without optimisation; add `--release`".into());
    }
    let is_named = |name: &str| args.names.iter().any(|named| named == name);
    let is_wanted = |name: &str| args.names.is_empty() || is_named(name);
    let mut workloads: Vec<&Workload> =
        WORKLOADS.iter().filter(|workload| is_wanted(workload.name)).collect();
    if let Some(threads) = args.play {
        let size = if args.tenfold { Size::Tenfold } else { Size::Usual };
        workloads
            .iter()
            .for_each(|workload| println!("{}", contenders::play(workload, size, threads, args.interpret)));
        return Ok(());
    }
    let rounds = args.rounds;
    println!("Milliseconds a day. Each figure is the median over {rounds} alternating rounds.");
    if let Some(other) = &args.against {
        if let Some(section) = SECTIONS.into_iter().find(|section| is_named(section)) {
            return Err(format!("`--against` compares workloads, and `{section}` is a section").into());
        }
        if !other.is_file() {
            return Err(format!("there is no program `{}`", other.display()).into());
        }
        return races::other_build(other, &workloads, rounds, args.interpret);
    }
    if is_named("scaling") {
        if let Some(fixed) = workloads.iter().find(|workload| !workload.is_resizable()) {
            return Err(format!("`{}` has only one size", fixed.name).into());
        }
        if workloads.is_empty() {
            workloads.extend(WORKLOADS);
        }
        races::scaling(&workloads, rounds)?;
    } else {
        if args.fief_only {
            races::fief_alone(&workloads, rounds)?;
        } else {
            races::tuned_code(&workloads, rounds)?;
            races::plain_code(&workloads, rounds)?;
        }
        races::small_edits(&workloads, rounds)?;
        if is_wanted("empty") {
            races::empty_event(rounds)?;
        }
        if is_wanted("earth") {
            races::earth(rounds)?;
        }
    }
    if is_wanted("events") {
        event_costs::report(rounds);
    }
    if is_wanted("texts") {
        text_costs::report(rounds);
    }
    if is_wanted("host") {
        host_costs::report(rounds)?;
    }
    if is_wanted("formulas") {
        formula_costs::report(rounds)?;
    }
    if is_wanted("growth") {
        growth::report(rounds);
    }
    if is_wanted("compiling") {
        compiling::report(rounds);
    }
    if is_wanted("layout") && !args.fief_only {
        races::layouts(rounds)?;
    }
    if is_wanted("store") {
        store_costs::report(rounds);
    }
    if is_wanted("saves") {
        save_costs::report(rounds)?;
    }
    Ok(())
}
