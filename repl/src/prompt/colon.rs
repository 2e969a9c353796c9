//! The REPL's own commands.

use std::ops::ControlFlow;
use std::path::Path;

use fief::{Save, Settings, Value, World};

use super::help::{self, COMMANDS};
use super::path::typed_path;
use super::{Prompt, Screen, described, plot};
use crate::console::counted;
use crate::failure::{Failure, Outcome};
use crate::origin::warn_of_dropped;
use crate::table;
use crate::{files, packs};

const COSTLIEST: usize = 15;

impl Prompt<'_> {
    pub(super) fn command(&mut self, line: &str) -> Outcome {
        let (name, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim()));
        let (console, whole) = (self.screen.console, &format!(":{line}"));
        match (name, rest) {
            ("help", "") => console.result(help::overview()),
            ("help", word) => console.result(help::about(word).ok_or_else(|| {
                Failure::Call(format!(
                    "there is no help on `{word}`{}",
                    help::hint(word, "", help::words().into_iter())
                ))
            })?),
            ("tables", "") => self.tables(),
            ("inspect", code) => {
                let facts = self.session.inspect(code)?.into_iter().map(|(name, value)| [name, value]);
                console.result(table::of_pairs(facts));
            }
            ("choices", "") => {
                let world = self.session.world();
                let choices = world.choices();
                choices.iter().for_each(|choice| console.result(described(world, choice)));
                console.remark(format!("{} waiting", counted(choices.len(), "choice")));
            }
            ("watch", place) if !place.is_empty() => {
                console.remark(format!("watching {}", self.session.watch(place)?))
            }
            ("unwatch", "") => {
                console.remark(format!("{} no longer watched", counted(self.session.unwatch(), "place")))
            }
            ("plot", _) if let [values, duration] = plot::parted(rest, " for ")[..] => {
                self.plot(whole, values, duration)?
            }
            ("profile", duration) if !duration.is_empty() => self.profile(whole, duration)?,
            ("undo", "") => {
                let line =
                    self.session.undo().ok_or(Failure::Call("there is nothing to take back".into()))?;
                console.remark(format!("took back `{line}`"));
            }
            ("save", path) if !path.is_empty() => {
                let (path, world) = (&typed_path(path), self.session.world());
                files::save(world, path).map_err(Failure::Call)?;
                self.saved = world.fingerprint();
                console.remark(format!("saved `{}`", path.display()));
            }
            ("record", "") => {
                self.session.world().record().map_err(|error| Failure::Content(error.to_string()))?;
                console.remark("recording; `:record FILE` writes the replay");
            }
            ("record", path) => {
                let (path, replay) = (&typed_path(path), self.session.world().replay());
                let replay =
                    replay.ok_or(Failure::Call("nothing is being recorded; start with `:record`".into()))?;
                replay.save(path).map_err(|error| Failure::Call(files::cannot_write(path, &error)))?;
                console.remark(format!("wrote `{}`", path.display()));
            }
            ("load", _)
                if let (path, settings) = self.with_flag(rest)
                    && !path.is_empty() =>
            {
                self.load(whole, &typed_path(path), &settings)?
            }
            ("reload", _) if let ("", settings) = self.with_flag(rest) => self.reload(whole, &settings)?,
            _ => return Err(Failure::Call(misuse(name))),
        }
        Ok(())
    }

    fn tables(&self) {
        for (name, rows, members) in self.session.schema() {
            self.screen.console.result(format!("{name}, {}", counted(rows, "row")));
            members.iter().for_each(|member| self.screen.console.result(format!("  {member}")));
        }
    }

    /// What is left without `--drop-unknown`, and the settings that go with it.
    fn with_flag<'t>(&self, rest: &'t str) -> (&'t str, Settings) {
        let (without, mut settings) = (
            rest.strip_suffix("--drop-unknown").or(rest.strip_prefix("--drop-unknown")),
            self.settings.clone(),
        );
        settings.drop_unknown |= without.is_some();
        (without.unwrap_or(rest).trim(), settings)
    }

    fn load(&mut self, line: &str, path: &Path, settings: &Settings) -> Outcome {
        let save = Save::open(path)?;
        let mut world = match &self.content {
            Some(content) => World::load(content, &save, settings)?,
            None => World::load_alone(&save, settings)?,
        };
        self.saved = world.fingerprint();
        self.screen.console.remark(format!("loaded `{}`, of {}", path.display(), world.today()));
        self.go_on_with(line, world);
        Ok(())
    }

    fn reload(&mut self, line: &str, settings: &Settings) -> Outcome {
        if self.content.is_none() {
            return Err(Failure::Call("this save is open without packs; name them after `fief repl`".into()));
        }
        let content = packs::load(self.packs, self.screen.console)?;
        let (was_saved, mut world) =
            (!self.has_unsaved_changes(), self.session.world().with_content(&content, settings)?);
        if was_saved {
            self.saved = world.fingerprint();
        }
        self.content = Some(content);
        self.screen.console.remark("reloaded");
        self.go_on_with(line, world);
        Ok(())
    }

    fn go_on_with(&mut self, line: &str, world: World) {
        warn_of_dropped(&world, self.screen.console);
        if self.session.world().replay().is_some() {
            self.screen.console.warning("a replay has one start, so the recording starts anew from here");
        }
        for name in self.session.replace(line, world) {
            self.screen.console.warning(format!("`{name}` means nothing in this world, and is forgotten"));
        }
    }

    fn plot(&mut self, line: &str, values: &str, duration: &str) -> Outcome {
        let (screen, codes) = (&self.screen, plot::parted(values, ","));
        let mut series = vec![vec![]; codes.len()];
        let dates = self.session.change(line, |world| {
            let mut sample = |world: &mut World| -> Outcome {
                codes
                    .iter()
                    .zip(&mut series)
                    .try_for_each(|(code, series)| number(world, code).map(|number| series.push(number)))
            };
            let first = world.today();
            sample(world)?;
            advance(world, duration, screen, sample).map(|()| (first, world.today()))
        })?;
        let charts: Vec<String> = codes
            .iter()
            .zip(&series)
            .map(|(code, series)| plot::chart(code.trim(), series, dates.0, dates.1))
            .collect();
        screen.console.result(charts.join("\n\n"));
        Ok(())
    }

    fn profile(&mut self, line: &str, duration: &str) -> Outcome {
        let screen = &self.screen;
        let costs = self.session.change(line, |world| {
            world.set_profile(true);
            let costs = advance(world, duration, screen, |_| Ok(())).map(|()| world.costs());
            world.set_profile(false);
            costs
        })?;
        let table = table::of_costs(&costs);
        table.lines().take(1 + COSTLIEST).for_each(|line| screen.console.result(line));
        if costs.len() > COSTLIEST {
            screen.console.result(format!("… and {} more", costs.len() - COSTLIEST));
        }
        Ok(())
    }
}

fn advance(
    world: &mut World,
    duration: &str,
    screen: &Screen,
    mut each_day: impl FnMut(&mut World) -> Outcome,
) -> Outcome {
    let Ok(Value::Date(end)) = world.value(&format!("today + {duration}")) else {
        return Err(Failure::Call(format!(
            "`{duration}` is no duration; write one such as `30 days` or `1 year`"
        )));
    };
    while world.today() < end {
        world.step();
        each_day(world)?;
        if screen.after_day(world.today(), world.take_output()) == ControlFlow::Break(()) {
            break;
        }
    }
    Ok(())
}

fn number(world: &mut World, code: &str) -> Outcome<f64> {
    match world.value(code)? {
        Value::Int(int) => Ok(int as f64),
        Value::Num(num) => Ok(num),
        Value::Flag(flag) => Ok(flag.into()),
        _ => Err(Failure::Call(format!("`{}` is no number, so it cannot be plotted", code.trim()))),
    }
}

fn misuse(name: &str) -> String {
    match COMMANDS.iter().find(|command| command.name == name) {
        Some(command) => format!("write `{}`", format!(":{name} {}", command.takes).trim_end()),
        None => match help::hint(name, ":", COMMANDS.iter().map(|command| command.name.into())) {
            hint if hint.is_empty() => format!("there is no command `:{name}`; `:help` lists them"),
            hint => format!("there is no command `:{name}`{hint}"),
        },
    }
}
