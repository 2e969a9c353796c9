//! Runs one workload in a process of its own, as Fief or as a yardstick.

use std::path::{Path, PathBuf};
use std::process::Command;

use fief_tests::workloads::{DAYS, Workload, on_threads, printed};

use crate::{Outcome, time};

#[derive(Clone, Copy, Debug)]
pub enum Contender {
    /// On this many threads.
    Fief(usize),
    Native(usize),
    /// With FFI columns, its fastest layout.
    LuaJit,
}

pub struct Run {
    pub milliseconds: f64,
    pub peak_kilobytes: Option<u64>,
}

pub struct Yardsticks {
    native: PathBuf,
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
    /// Builds the native one for this processor.
    pub fn prepare() -> Outcome<Yardsticks> {
        output_of(Command::new("luajit").arg("-v"))?;
        let native = std::env::current_exe()?.with_file_name("native-yardstick");
        let flags = ["--edition", "2021", "-O", "-C", "target-cpu=native", "-o"];
        output_of(Command::new("rustc").args(flags).arg(&native).arg(peer("scale.rs")))?;
        Ok(Yardsticks { native })
    }

    /// Fails if a total is wrong.
    pub fn run(&self, contender: Contender, workload: &Workload) -> Outcome<Run> {
        let (name, days) = (workload.name, DAYS.to_string());
        let output = match contender {
            Contender::Fief(threads) => {
                output_of(Command::new(std::env::current_exe()?).args([name, "--play", &threads.to_string()]))
            }
            Contender::Native(threads) => {
                output_of(Command::new(&self.native).args([name, &days, &threads.to_string()]))
            }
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
