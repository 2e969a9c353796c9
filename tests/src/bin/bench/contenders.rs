//! Runs one workload in a process of its own, as Fief or as a yardstick.

use std::env::current_exe;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fief::{Settings, World};
use fief_tests::workloads::{Size, Workload, on_threads, printed};

use crate::Outcome;
use crate::timing::{median, time, timed};

#[derive(Clone, Copy, Debug)]
pub enum Contender<'a> {
    /// On this many threads.
    Fief(usize),
    /// The same without generated code.
    Interpreted(usize),
    /// Fief on one thread, with ten times the rows.
    Tenfold,
    /// Fief on one thread, playing the workload of this name instead.
    Unedited(&'a str),
    /// Another build of this program, on this many threads.
    Build(&'a Path, usize),
    /// Hand-tuned native code, on this many threads.
    Tuned(usize),
    /// LuaJIT with FFI columns, its fastest layout, on the work of the hand-tuned code.
    TunedLuaJit,
    /// A plain native loop in this file.
    Plain(&'a str),
    /// The same for LuaJIT, with FFI columns.
    PlainLuaJit(&'a str),
    /// A native sum over the layout of this name.
    Layout(&'a str),
    /// Lua 5.4, which has only `effects`.
    Lua,
}

impl Contender<'_> {
    fn command(self, workload: &Workload) -> Outcome<Command> {
        let (name, days, rows) = (workload.name, workload.days, workload.rows().unwrap_or(0));
        let (program, script, args) = match self {
            Self::Fief(threads) => (current_exe()?, None, format!("{name} --play {threads}")),
            Self::Interpreted(threads) => {
                (current_exe()?, None, format!("{name} --play {threads} --interpret"))
            }
            Self::Tenfold => (current_exe()?, None, format!("{name} --play 1 --tenfold")),
            Self::Unedited(name) => (current_exe()?, None, format!("{name} --play 1")),
            Self::Build(path, threads) => (path.canonicalize()?, None, format!("{name} --play {threads}")),
            Self::Tuned(threads) => (native("scale")?, None, format!("{name} {days} {threads}")),
            Self::TunedLuaJit => ("luajit".into(), Some("scale"), format!("ffi {name} {days}")),
            Self::Plain(file) => (native(file)?, None, format!("{name} {days} {rows}")),
            Self::PlainLuaJit(file) => ("luajit".into(), Some(file), format!("{name} {days} {rows}")),
            Self::Layout(layout) => (native("shapes")?, None, format!("{layout} {days}")),
            Self::Lua => ("lua5.4".into(), Some("effects"), days.to_string()),
        };
        let mut command = Command::new(program);
        command.args(script.map(|script| peer(&format!("{script}.lua")))).args(args.split(' '));
        Ok(command)
    }

    /// Fails if a total is wrong.
    fn run(self, workload: &Workload) -> Outcome<Run> {
        let output = output_of(&mut self.command(workload)?)?;
        let numbers = output.split_whitespace().skip(1).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let (&day, numbers) = numbers.split_first().ok_or("a contender printed nothing")?;
        let number = |place: usize| numbers.get(place).copied().unwrap_or(f64::NAN);
        let is_fief = matches!(
            self,
            Self::Fief(_) | Self::Interpreted(_) | Self::Tenfold | Self::Unedited(_) | Self::Build(..)
        );
        let totals = workload.totals(if matches!(self, Self::Tenfold) { Size::Tenfold } else { Size::Usual });
        for (place, total) in totals.iter().enumerate() {
            let Some(value) = (if is_fief { Some(place) } else { total.in_peers }).map(number) else {
                continue;
            };
            if !total.accepts(value) {
                let (name, code, expected) = (workload.name, total.code, total.expected);
                return Err(format!("{self:?} on {name}: `{code}` is {value}, not {expected}").into());
            }
        }
        let [peak, own, making] =
            [0, 1, 2].map(|n| if is_fief { number(totals.len() + n) } else { f64::NAN });
        Ok(Run { day, making, peak, own })
    }
}

/// Times are in milliseconds and memory in kilobytes. What a contender does not tell is NaN.
struct Run {
    day: f64,
    making: f64,
    peak: f64,
    own: f64,
}

/// By round, and then by contender.
pub struct Race(Vec<Vec<Run>>);

impl Race {
    /// The contenders take turns, round after round.
    pub fn run(contenders: &[Contender], workload: &Workload, rounds: u16) -> Outcome<Race> {
        eprintln!("timing {}", workload.name);
        let round = |_| contenders.iter().map(|contender| contender.run(workload)).collect();
        Ok(Race((0..rounds).map(round).collect::<Outcome<_>>()?))
    }

    pub fn time(&self, who: usize) -> f64 {
        median(self.0.iter().map(|runs| runs[who].day))
    }

    pub fn ratio(&self, who: usize, other: usize) -> f64 {
        median(self.0.iter().map(|runs| runs[who].day / runs[other].day))
    }

    /// The time to make the world from loaded packs.
    pub fn making(&self, who: usize) -> f64 {
        median(self.0.iter().map(|runs| runs[who].making))
    }

    /// The most that was ever resident, with the program's file and the system's libraries.
    pub fn peak(&self, who: usize) -> f64 {
        self.0.iter().map(|runs| runs[who].peak).fold(f64::NAN, f64::max)
    }

    /// What the process itself held after the last day.
    pub fn own_memory(&self, who: usize) -> f64 {
        self.0.iter().map(|runs| runs[who].own).fold(f64::NAN, f64::max)
    }
}

fn peer(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("bench/peers").join(name)
}

/// A native peer, which is built for this processor if its sources have changed.
fn native(name: &str) -> Outcome<PathBuf> {
    let (source, built) =
        (peer(&format!("{name}.rs")), current_exe()?.with_file_name(format!("yardstick-{name}")));
    let modified = |path: &Path| fs::metadata(path)?.modified();
    let changed = modified(&source)?.max(modified(&peer("harness.rs"))?);
    if !modified(&built).is_ok_and(|time| time >= changed) {
        let flags = ["--edition", "2021", "-O", "-C", "target-cpu=native", "-o"];
        output_of(Command::new("rustc").args(flags).arg(&built).arg(source))?;
    }
    Ok(built)
}

fn output_of(command: &mut Command) -> Outcome<String> {
    let name = command.get_program().display().to_string();
    let output =
        command.output().map_err(|error| format!("cannot run `{name}`, which must be installed: {error}"))?;
    if !output.status.success() {
        return Err(format!("`{name}` failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// What a yardstick prints (the name, the time of a day and the totals), and then the peak of memory, the
/// process's own memory and the time to make the world. Other builds read this, so add only at its end.
pub fn play(workload: &Workload, size: Size, threads: usize, interprets: bool) -> String {
    let mut settings = Settings::default();
    settings.interpret = interprets;
    on_threads(threads, || {
        let content = workload.content(size);
        let (mut world, making) = timed(|| World::new(&content, &settings).unwrap());
        let day = if workload.has_uneven_days {
            time(1, || (0..workload.days).for_each(|_| world.step())) / workload.days as f64
        } else {
            time(workload.days, || world.step())
        };
        let own = kilobytes("RssAnon:");
        let mut words = vec![workload.name.to_string(), day.to_string()];
        words.extend(workload.totals(size).iter().map(|total| printed(&mut world, total.code)));
        assert_eq!(world.faults().next(), None);
        words.extend([kilobytes("VmHWM:"), own, making].map(|figure| figure.to_string()));
        words.join(" ")
    })
}

/// NaN where the system does not tell.
fn kilobytes(field: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let figure = |line: &str| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok();
    status.lines().find_map(figure).unwrap_or(f64::NAN)
}
