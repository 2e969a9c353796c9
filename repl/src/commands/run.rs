//! `fief run`.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use fief::{Content, Date, Replay, Settings, World};

use crate::console::{Console, counted};
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::origin::{Loading, Origin, warn_of_dropped};
use crate::progress::Progress;
use crate::seeds::{Plan, Survey};
use crate::table;
use crate::threads::Threads;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Run {
    /// Folders or .fief files, in the order of loading [default: the built-in `earth`]
    #[arg(value_name = "PACK")]
    packs: Vec<PathBuf>,
    /// How many days to play; 0 only makes the world
    #[arg(long, value_name = "N", conflicts_with = "years")]
    days: Option<u64>,
    /// How many years to play [default: 1]
    #[arg(long, value_name = "N")]
    years: Option<u64>,
    /// The seed of the dice, in place of the packs' own
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    loading: Loading,
    /// Play a recorded game to its end, and fail on the first day that differs
    #[arg(long, value_name = "FILE", conflicts_with_all = ["days", "years", "seed", "seeds", "load"])]
    replay: Option<PathBuf>,
    /// Save the world at the end, unless the run fails
    #[arg(long, value_name = "SAVE", conflicts_with = "seeds")]
    save: Option<PathBuf>,
    /// Print a hash of the whole world, last of all
    #[arg(long, conflicts_with = "seeds")]
    fingerprint: bool,
    /// Exit with status 1 if a script meets a fault
    #[arg(long)]
    strict: bool,
    /// Print no log
    #[arg(long)]
    quiet: bool,
    /// Run this code after the last day, and print its value; may be given again
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    eval: Vec<String>,
    /// List the time and rows of each rule and event
    #[arg(long, conflicts_with = "seeds")]
    profile: bool,
    /// Run this many worlds, from the seed upward, and report on each event
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// The form of the report of --seeds [default: table]
    #[arg(long, value_enum, requires = "seeds")]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For reading
    Table,
    /// Counts only, so that reports can be added up
    Json,
}

impl Run {
    pub fn run(&self, console: &Console) -> Outcome {
        self.threads.install(|| {
            let (origin, mut settings) =
                (self.loading.to_play(&self.packs, console)?, self.loading.settings());
            (settings.seed, settings.profile) = (self.seed, self.profile);
            if !self.eval.is_empty() {
                // Any code may ask what has fired since the start.
                settings.limits.fired_bytes = usize::MAX;
            }
            if let (Some(path), Origin::New(content)) = (&self.replay, &origin) {
                return self.play_replay(path, content, &settings, console);
            }
            let world = origin.world(&settings)?;
            warn_of_dropped(&world, console);
            let days = self.days_from(world.today())?;
            self.save.as_deref().map(files::try_saving).transpose().map_err(Failure::Call)?;
            match self.seeds {
                Some(worlds) => self.survey(&origin, world, worlds, days, console),
                None => {
                    drop(origin);
                    self.play(world, days, console)
                }
            }
        })
    }

    fn play_replay(&self, path: &Path, content: &Content, settings: &Settings, console: &Console) -> Outcome {
        self.save.as_deref().map(files::try_saving).transpose().map_err(Failure::Call)?;
        let about = |error: &dyn std::fmt::Display| format!("`{}`: {error}", path.display());
        // A pipe or a device might never end.
        let bytes = fs::metadata(path).and_then(|it| {
            if it.is_file() { fs::read(path) } else { Err(io::Error::other("it is not a file")) }
        });
        let bytes = bytes.map_err(|error| Failure::Call(format!("cannot read {}", about(&error))))?;
        let progress = Progress::of_days(0);
        let world = Replay::from_bytes(&bytes)
            .and_then(|replay| {
                replay.play(content, settings, |world| self.print_output(world, &progress, console))
            })
            .map_err(|error| Failure::Content(about(&error)))?;
        drop(progress);
        if !self.quiet {
            console.remark(format!("played the replay to {}, as it was recorded", world.today()));
        }
        self.play(world, 0, console)
    }

    fn judge(&self, faults: usize) -> Outcome {
        if self.strict && faults > 0 {
            return Err(Failure::Content(format!("{} under `--strict`", counted(faults, "fault"))));
        }
        Ok(())
    }

    fn days_from(&self, today: Date) -> Outcome<u64> {
        let years = self.years.unwrap_or(1);
        let (end, span) = match self.days {
            Some(days) => (today.plus_days(days), counted(days, "day")),
            None => (today.plus_years(years), counted(years, "year")),
        };
        end.map(|end| end.days_since(today).unsigned_abs()).ok_or_else(|| {
            Failure::Call(format!("{span} from {today} is past the year 9999, where the calendar ends"))
        })
    }

    fn play(&self, mut world: World, days: u64, console: &Console) -> Outcome {
        let (start, first_day) = (Instant::now(), world.today());
        let progress = Progress::of_days(days);
        self.print_output(&mut world, &progress, console);
        for _ in 0..days {
            // With no reader, only what can fail or be kept is worth playing on for.
            if console.is_closed() && !self.strict && self.save.is_none() && self.eval.is_empty() {
                return Ok(());
            }
            world.step();
            progress.add_day();
            self.print_output(&mut world, &progress, console);
        }
        let summary = format!(
            "played {}, from {first_day} to {}, in {:.2} s",
            counted(days, "day"),
            world.today(),
            start.elapsed().as_secs_f64()
        );
        let evaluated = self.eval.iter().try_for_each(|code| {
            let outcome = world.eval(code);
            self.print_output(&mut world, &progress, console);
            outcome
        });
        drop(progress);
        world.faults().for_each(|fault| console.remark(fault));
        evaluated?;
        if self.profile {
            console.result(table::of_costs(&world.costs()));
        }
        if !self.quiet && days > 0 {
            console.remark(summary);
        }
        let verdict = self.judge(world.faults().len());
        if let Some(path) = self.save.as_deref().filter(|_| verdict.is_ok()) {
            console.finish().and_then(|()| files::save(&world, path)).map_err(Failure::Call)?;
        }
        if self.fingerprint {
            console.result(format!("{:016x}", world.fingerprint()));
        }
        verdict
    }

    fn print_output(&self, world: &mut World, progress: &Progress, console: &Console) {
        let mut lines = world.take_output();
        lines.retain(|line| !self.quiet || line.date.is_none());
        if !lines.is_empty() {
            progress.aside(|| console.results(&lines));
        }
    }

    fn survey(&self, origin: &Origin, first: World, worlds: u32, days: u64, console: &Console) -> Outcome {
        let seed = first.seed();
        if seed.checked_add(u64::from(worlds) - 1).is_none() {
            return Err(Failure::Call(format!("{worlds} seeds from {seed} pass the last one, {}", u64::MAX)));
        }
        let survey = Survey::take(
            origin,
            first,
            &Plan { worlds, days, evals: &self.eval, settings: self.loading.settings() },
        )?;
        match self.format.unwrap_or(Format::Table) {
            Format::Table => console.result(survey.as_table()),
            Format::Json => console.json(&survey.as_json()),
        }
        survey.faults().for_each(|fault| console.remark(fault));
        self.judge(survey.faults().len())
    }
}
