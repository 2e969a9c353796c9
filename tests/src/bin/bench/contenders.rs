//! Runs one workload in a process of its own, as Fief or as a yardstick.

use std::path::{Path, PathBuf};
use std::process::Command;

use fief_tests::workloads::{DAYS, Workload, on_threads, printed};

use crate::{Outcome, median, time};

#[derive(Clone, Copy, Debug)]
pub enum Contender {
    /// On this many threads.
    Fief(usize),
    Native(usize),
    /// With FFI columns, its fastest layout.
    LuaJit,
    /// A plain loop of `shapes.rs`, by name.
    Plain(&'static str),
    Lua,
}

struct Run {
    milliseconds: f64,
    peak_kilobytes: Option<u64>,
}

/// By round, and then by contender.
pub struct Race(Vec<Vec<Run>>);

impl Race {
    pub fn time(&self, who: usize) -> String {
        format!("{:.2}", median(self.0.iter().map(|runs| runs[who].milliseconds)))
    }

    pub fn ratio(&self, who: usize, other: usize) -> String {
        format!("{:.2}", median(self.0.iter().map(|runs| runs[who].milliseconds / runs[other].milliseconds)))
    }

    pub fn peak(&self, who: usize) -> String {
        self.0
            .iter()
            .filter_map(|runs| runs[who].peak_kilobytes)
            .max()
            .map_or("-".into(), |peak| peak.to_string())
    }
}

pub struct Yardsticks {
    native: PathBuf,
    shapes: PathBuf,
}

fn peer(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("bench/peers").join(name)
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

impl Yardsticks {
    /// Builds the native ones for this processor.
    pub fn prepare() -> Outcome<Yardsticks> {
        let build = |name: &str| -> Outcome<PathBuf> {
            let built = std::env::current_exe()?.with_file_name(format!("yardstick-{name}"));
            let flags = ["--edition", "2021", "-O", "-C", "target-cpu=native", "-o"];
            output_of(Command::new("rustc").args(flags).arg(&built).arg(peer(&format!("{name}.rs"))))?;
            Ok(built)
        };
        Ok(Yardsticks { native: build("scale")?, shapes: build("shapes")? })
    }

    /// The contenders take turns, round after round.
    pub fn race(&self, contenders: &[Contender], workload: &Workload, rounds: u16) -> Outcome<Race> {
        eprintln!("timing {}", workload.name);
        let round = |_| contenders.iter().map(|&contender| self.run(contender, workload)).collect();
        Ok(Race((0..rounds).map(round).collect::<Outcome<_>>()?))
    }

    /// Fails if a total is wrong.
    fn run(&self, contender: Contender, workload: &Workload) -> Outcome<Run> {
        let (name, days) = (workload.name, DAYS.to_string());
        let output = match contender {
            Contender::Fief(threads) => {
                output_of(Command::new(std::env::current_exe()?).args([name, "--play", &threads.to_string()]))
            }
            Contender::Native(threads) => {
                output_of(Command::new(&self.native).args([name, &days, &threads.to_string()]))
            }
            Contender::Plain(name) => output_of(Command::new(&self.shapes).args([name, &days])),
            Contender::Lua => output_of(Command::new("lua5.4").arg(peer("effects.lua")).arg(&days)),
            Contender::LuaJit => {
                output_of(Command::new("luajit").arg(peer("scale.lua")).args(["ffi", name, &days]))
            }
        }?;
        let numbers = output.split_whitespace().skip(1).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let (&milliseconds, totals) = numbers.split_first().ok_or("a contender printed nothing")?;
        let is_fief = matches!(contender, Contender::Fief(_));
        for (place, total) in workload.totals.iter().enumerate() {
            let Some(place) = (if is_fief { Some(place) } else { total.in_peers }) else { continue };
            let value = totals.get(place).copied().unwrap_or(f64::NAN);
            if !total.accepts(value) {
                return Err(format!(
                    "{contender:?} on {name}: `{}` is {value}, not {}",
                    total.code, total.expected
                )
                .into());
            }
        }
        Ok(Run {
            milliseconds,
            peak_kilobytes: totals.get(workload.totals.len()).filter(|_| is_fief).map(|&peak| peak as u64),
        })
    }
}

/// The name, the median time of a day, the totals and, where the system tells, the peak of memory.
pub fn play(workload: &Workload, threads: usize) -> String {
    on_threads(threads, || {
        let mut world = workload.world();
        let mut words = vec![workload.name.to_string(), time(DAYS, || world.step()).to_string()];
        words.extend(workload.totals.iter().map(|total| printed(&mut world, total.code)));
        assert_eq!(world.faults().next(), None);
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        words.extend(
            status
                .lines()
                .find_map(|line| Some(line.strip_prefix("VmHWM:")?.split_whitespace().next()?.to_string())),
        );
        words.join(" ")
    })
}
