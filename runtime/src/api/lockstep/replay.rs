//! Records a game, and plays it again.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};

use super::action::{Action, Wire};
use super::command::check_content;
use super::envelope::Envelope;
use crate::api::World;
use crate::api::eval::{DayHook, Prepared};
use crate::content::Content;
use crate::content::pack::writing::Target;
use crate::save::Save;
use crate::sim::State;
use crate::types::{Date, Diagnostics, Error, ErrorKind, Settings, Value, WorldId};

const ENVELOPE: Envelope = Envelope { mark: b"FIEFPLAY", noun: "replay" };

/// A start, and then each call that changed the world and each day's fingerprint.
#[derive(Clone)]
pub struct Replay(Body);

#[derive(Clone, Serialize, Deserialize)]
struct Body {
    /// Tells a mark whose it is.
    #[serde(skip)]
    identity: Option<WorldId>,
    checksum: u64,
    /// The headers of the host's.
    routines: Vec<String>,
    /// A save.
    start: Vec<u8>,
    steps: Vec<Step>,
    /// The last fingerprint.
    end: u64,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    /// With the fingerprint after it.
    Day(u64),
    Call(Action),
    Batch(Vec<Action>),
    /// With the fingerprint after each day that it played, and whether it was ended after the last of them.
    Line {
        action: Action,
        days: Vec<u64>,
        is_cut: bool,
    },
}

/// A moment of one recording.
#[derive(Clone, Copy)]
pub struct Mark {
    recording: Option<WorldId>,
    steps: usize,
}

impl World {
    /// From now on, each day and each call that changes the world is kept for [`World::replay`]. It starts anew if
    /// it was recording.
    ///
    /// # Errors
    ///
    /// The world is half-played.
    pub fn record(&mut self) -> Result<(), Error> {
        let mut start = vec![];
        self.write_save(&mut start).map_err(|error| Error::refused(error.to_string()))?;
        let routines = self.content.host.routines().iter().map(|routine| routine.header.clone()).collect();
        self.recording = Some(Replay(Body {
            identity: Some(WorldId::fresh()),
            checksum: self.checksum(),
            routines,
            start,
            steps: vec![],
            end: 0,
        }));
        Ok(())
    }

    /// All since [`World::record`], if that has been called. The recording goes on.
    pub fn replay(&mut self) -> Option<Replay> {
        let Replay(body) = self.recording.clone()?;
        Some(Replay(Body { end: self.fingerprint(), ..body }))
    }

    pub(in crate::api) fn recorded(&self) -> Option<Mark> {
        self.recording.as_ref().map(|Replay(body)| Mark { recording: body.identity, steps: body.steps.len() })
    }

    /// Goes on with a recording from a mark of its own, or else anew.
    pub(in crate::api) fn resume_recording(&mut self, recording: Option<Replay>, mark: Option<Mark>) {
        match (recording, mark) {
            (Some(Replay(mut body)), Some(mark)) if mark.recording == body.identity => {
                body.steps.truncate(mark.steps);
                self.recording = Some(Replay(body));
            }
            (Some(_), _) => _ = self.record(),
            (None, _) => {}
        }
    }

    pub(in crate::api) fn record_day(&mut self) {
        let day = self.recording.is_some().then(|| Step::Day(self.fingerprint()));
        self.recording.iter_mut().zip(day).for_each(|(replay, day)| replay.0.steps.push(day));
    }

    #[inline]
    pub(in crate::api) fn record_call(&mut self, action: impl FnOnce(&dyn Fn(&Value) -> Wire) -> Action) {
        if let Some(replay) = &mut self.recording {
            replay.0.steps.push(Step::Call(action(&|value| Wire::of(value, self.game.state.store.schema()))));
        }
    }

    pub(in crate::api) fn record_as_batch(&mut self, since: Option<Mark>) {
        if let Some((Replay(body), since)) = self.recording.as_mut().zip(since) {
            let calls = body
                .steps
                .drain(since.steps..)
                .filter_map(|it| if let Step::Call(call) = it { Some(call) } else { None });
            let batch = Step::Batch(calls.collect());
            body.steps.push(batch);
        }
    }

    /// With an action, it is recorded as that, unless it leaves no trace.
    pub(in crate::api) fn run_line(
        &mut self,
        action: Option<Action>,
        line: Prepared,
        mut hook: Option<DayHook>,
    ) -> Result<(), Diagnostics> {
        let Some(action) = action else { return self.evaluate(|evaluation| evaluation.run(line, hook)) };
        let (provenance, content) = (self.provenance.clone(), self.content.clone());
        let (statements, mut days, mut is_cut) = (self.game.state.context.statements, vec![], false);
        let mut recording = |state: &mut State| {
            days.push(state.store.fingerprint(&provenance.moment(&content, state)));
            let flow = hook.as_mut().map_or(ControlFlow::Continue(()), |hook| hook(state));
            is_cut = flow.is_break();
            flow
        };
        let outcome = self.evaluate(|evaluation| evaluation.run(line, Some(&mut recording)));
        let has_counted = !days.is_empty() || self.game.state.context.statements != statements;
        if let Some(Replay(body)) = self.recording.as_mut().filter(|_| has_counted) {
            body.steps.push(Step::Line { action, days, is_cut });
        }
        outcome
    }
}

fn check_day(date: Date, found: u64, recorded: Option<u64>) -> Result<(), Error> {
    let message = match recorded {
        Some(recorded) if recorded == found => return Ok(()),
        Some(recorded) => format!("the fingerprint is {found:016x}, where {recorded:016x} was recorded"),
        None => "a line plays more days than were recorded".into(),
    };
    Err(Error::new(ErrorKind::Diverged, format!("the replay first differs on {date}: {message}")))
}

impl Replay {
    /// For [`Replay::from_bytes`], on any platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        ENVELOPE.seal(&self.0)
    }

    /// # Errors
    ///
    /// The bytes are cut short, damaged or of another kind.
    pub fn from_bytes(bytes: &[u8]) -> Result<Replay, Error> {
        ENVELOPE.open(bytes).map(Replay)
    }

    /// Writes a file as [`World::save`] does.
    ///
    /// # Errors
    ///
    /// The file cannot be written, is read-only or is no replay, or its name is that of a pack's own file.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let target = Target::new(path.as_ref())?
            .replacing_only("a replay", |start| start.starts_with(ENVELOPE.mark))?;
        let mut file = AtomicWriteFile::open(target.outside_content("a replay")?.path())?;
        file.write_all(&self.to_bytes())?;
        file.commit()
    }

    /// Plays it to its end, and shows `watch` the world after each day and call. The limits must be those that it was
    /// recorded with; the seed is its own.
    ///
    /// # Errors
    ///
    /// It was recorded under other packs or with a routine that the host lacks, or it comes to another world. The
    /// message then names the first day that differs.
    pub fn play(
        &self,
        content: &Content,
        settings: &Settings,
        mut watch: impl FnMut(&mut World),
    ) -> Result<World, Error> {
        let (Body { checksum, routines, start, steps, end, .. }, own) = (&self.0, content.0.host.routines());
        if let Some(lacked) =
            routines.iter().find(|header| own.iter().all(|routine| routine.header != **header))
        {
            let message = format!("the replay needs the game's routine `{lacked}`; play it in that game");
            return Err(Error::new(ErrorKind::OtherContent, message));
        }
        check_content("replay", *checksum, content.checksum())?;
        let mut settings = Settings { seed: None, ..settings.clone() };
        settings.limits.fired_bytes = usize::MAX;
        let world = Save::from_bytes(start.clone()).and_then(|save| World::load(content, &save, &settings));
        let mut world =
            world.map_err(|error| Error::new(ErrorKind::Damaged, format!("the replay's start: {error}")))?;
        for step in steps {
            step.play(&mut world)?;
            watch(&mut world);
        }
        check_day(world.today(), world.fingerprint(), Some(*end)).map(|()| world)
    }
}

impl Step {
    /// A call that fails now, and did not then, shows in the next fingerprint.
    fn play(&self, world: &mut World) -> Result<(), Error> {
        let (provenance, content, mut verdict) = (world.provenance.clone(), world.content.clone(), Ok(()));
        match self {
            Step::Day(recorded) => {
                world.step();
                verdict = check_day(world.today(), world.fingerprint(), Some(*recorded));
            }
            Step::Call(action) => _ = world.perform(action, None),
            Step::Batch(actions) => world.batch(|batch| {
                // A forged one could play a day in a world that has not settled.
                let writes = actions
                    .iter()
                    .filter(|it| !matches!(it, Action::Eval { .. } | Action::Fire(..) | Action::Answer(..)));
                writes.for_each(|action| _ = batch.call(|world| world.perform(action, None)));
                Ok::<(), Error>(())
            })?,
            Step::Line { action, days, is_cut } => {
                let mut days = days.iter().copied();
                let mut check = |state: &mut State| {
                    verdict = check_day(
                        state.today(),
                        state.store.fingerprint(&provenance.moment(&content, state)),
                        days.next(),
                    );
                    if verdict.is_err() || *is_cut && days.len() == 0 {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                };
                let _ = world.perform(action, Some(&mut check));
            }
        }
        verdict
    }
}

impl std::fmt::Debug for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Replay").field("steps", &self.0.steps.len()).finish_non_exhaustive()
    }
}
