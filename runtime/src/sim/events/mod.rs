//! Events. Their effects run for one entity at a time, and every write is seen at once.

mod choices;
mod chronicle;
mod decisions;
mod listeners;
mod looking;
mod polling;
mod prefilter;
mod tallies;

use fief_lang::bytecode::{Kernel, Verdict, slot};
use fief_lang::program::EventId;
use fief_stdlib::dice;
use fief_store::{Entity, Entry, Lane, Ticket, Word};

pub use super::queue::Cause;
pub use choices::{ENGINES_FIELDS, asked, oldest_choice};
pub use chronicle::{Words, condition_text, explain_refusal, players_reason};
pub use looking::Standing;
pub use tallies::{EventsSavepoint, Tallies};

use super::Play;
use super::queue::first_not_finite;
use super::watch::Writer;
use crate::content::Loaded;
use crate::exec::{Ending, Invocation, Origin, identity};

/// Why an event does not run, or an option is closed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    Disabled,
    OwnerGone,
    /// The kept local at this position is leaving or removed.
    KeptGone(usize),
    RanOnce,
    CoolingDown,
    /// It is a decision whose choice waits for the entity.
    Waiting,
    Unlucky,
    /// A selection is past a limit.
    NoAnswer,
    /// The kept local at this position is a num that is not finite.
    NotFinite(usize),
    /// By the clause at this position, of the head or of an option, and with its reason if that was asked for.
    Stopped {
        option: Option<usize>,
        clause: usize,
        reason: Option<String>,
    },
    /// It is a decision, and none of its candidates is open.
    NoCandidate,
    /// `do` returned, so no option could be chosen.
    Returned,
}

#[derive(Default)]
pub struct Events {
    pub tallies: Tallies,
    /// Whether an event that is refused works out its reason.
    explains: bool,
    polling: polling::Polling,
    /// The entries of an agenda that are due.
    due: Vec<Ticket>,
    spare_values: Vec<Vec<Word>>,
}

/// One try of an event, with the values that its routines share.
pub struct Occasion {
    pub event: EventId,
    pub values: Vec<Word>,
    /// The option that has been taken.
    taken: Option<usize>,
}

impl Occasion {
    pub fn owner(&self) -> Entity {
        Entity(self.get(slot::SUBJECT))
    }

    pub fn get(&self, slot: u32) -> Word {
        self.values[slot as usize]
    }

    pub fn set(&mut self, slot: u32, value: Word) {
        self.values[slot as usize] = value;
    }

    pub fn kept(&self) -> &[Word] {
        &self.values[slot::KEPT as usize..]
    }
}

impl Events {
    pub(super) fn new(count: usize) -> Events {
        Events { tallies: Tallies::new(count), ..Events::default() }
    }

    pub(super) fn copy(&self) -> Events {
        Events { tallies: self.tallies.clone(), ..Events::default() }
    }

    /// Keeps an occasion's buffer for the next.
    #[inline]
    fn recycle(&mut self, mut values: Vec<Word>) {
        values.clear();
        self.spare_values.push(values);
    }

    /// `kept` are its parameters, or all its kept locals.
    #[inline(always)]
    pub fn occasion(&mut self, play: &mut Play, event: EventId, owner: Entity, kept: &[Word]) -> Occasion {
        let mut values = self.spare_values.pop().unwrap_or_default();
        values.extend_from_slice(&[0; slot::KEPT as usize]);
        let count = play.content.compiled[event].kept.len();
        if count > 0 {
            values.extend(kept.iter().copied().chain(std::iter::repeat(0)).take(count));
        }
        let mut occasion = Occasion { event, values, taken: None };
        occasion.set(slot::SUBJECT, owner.0);
        occasion.set(slot::EXPLAINS, (play.state.narrates || self.explains).into());
        occasion
    }

    /// The same, with the built texts among its parameters interned.
    pub fn occasion_with_texts(
        &mut self,
        play: &mut Play,
        event: EventId,
        args: &[Word],
        origin: Origin,
    ) -> Occasion {
        let mut occasion = self.occasion(play, event, Entity(args[0]), &[]);
        for (slot, (&arg, param)) in
            (slot::KEPT..).zip(args[1..].iter().zip(&play.content.program()[event].locals))
        {
            occasion.set(slot, origin.texts.keep(&mut play.state.store, arg, param.ty.value));
        }
        occasion
    }

    #[inline]
    pub fn empty_queue(&mut self, play: &mut Play) {
        while let Some((event, owner, cause)) = play.state.queue.pop() {
            let mut occasion = self.occasion(play, event, owner, &[]);
            for slot in (slot::KEPT..).take(play.content.program()[event].params) {
                occasion.set(slot, play.state.queue.next_word());
            }
            self.run_or_drop(play, occasion, cause);
        }
    }

    pub(super) fn run_scheduled(&mut self, play: &mut Play) {
        self.take_due(play, Lane::Scheduled, |events, play, event, entry| {
            let occasion = events.occasion(play, event, entry.owner, &entry.values);
            events.run_or_drop(play, occasion, Cause::Fired);
        });
    }

    /// Runs each entry that is due, in the order added, and the queue after each.
    fn take_due(
        &mut self,
        play: &mut Play,
        lane: Lane,
        run: impl Fn(&mut Events, &mut Play, EventId, Entry),
    ) {
        play.state.store.agenda(lane).due(play.state.context.today.word(), &mut self.due);
        for position in 0..self.due.len() {
            let (ticket, store) = (self.due[position], &mut play.state.store);
            let event = store
                .agenda(lane)
                .get(ticket)
                .and_then(|entry| play.content.event_index.by_topic.get(&entry.topic));
            if let Some((event, entry)) =
                event.and_then(|&event| Some((event, store.agenda_mut(lane).take(ticket)?)))
            {
                run(self, play, event, entry);
                self.empty_queue(play);
            }
        }
        self.due.clear();
    }

    /// Runs an event that has no parameters and did not come from the queue, and then all that follows from it.
    pub fn run_and_follow(&mut self, play: &mut Play, event: EventId, owner: Entity, cause: Cause) {
        let occasion = self.occasion(play, event, owner, &[]);
        self.run_or_drop(play, occasion, cause);
        self.empty_queue(play);
    }

    fn run_or_drop(&mut self, play: &mut Play, mut occasion: Occasion, cause: Cause) {
        let start = play.state.clock();
        if let Err(refusal) = self.run_event(play, &mut occasion, cause, None) {
            // A hook or listener whose head fails has simply nothing to say.
            if matches!(cause, Cause::Fired | Cause::Polled) && refusal != Refusal::Disabled {
                self.drop_event(play, &mut occasion, refusal, cause == Cause::Fired);
            }
        }
        self.tallies.all[occasion.event.index()].spent.add(start, 1, 0);
        self.recycle(occasion.values);
    }

    /// The head, `do`, an option, `after` and the listeners. With `choice`, that option is taken or refused.
    /// If a player is to choose, the listeners wait too.
    #[inline(always)]
    pub fn run_event(
        &mut self,
        play: &mut Play,
        occasion: &mut Occasion,
        cause: Cause,
        choice: Option<usize>,
    ) -> Result<(), Refusal> {
        if !self.start_event(play, occasion, cause)? {
            return if choice.is_some() { Err(Refusal::Returned) } else { Ok(()) };
        }
        let event = &play.content.program()[occasion.event];
        if event.has_story() {
            self.tell_story(play, occasion);
        }
        match choice {
            Some(option) => self.take_if_open(play, occasion, option)?,
            None if event.options.iter().all(|option| option.disabled) => {}
            None if occasion.get(slot::WAITS) != 0 && cause != Cause::Removed => {
                self.wait(play, occasion);
                return Ok(());
            }
            None => self.take_by_weight(play, occasion),
        }
        self.run_after(play, occasion);
        self.queue_listeners(play, occasion);
        Ok(())
    }

    #[inline]
    fn run_after(&mut self, play: &mut Play, occasion: &mut Occasion) {
        for after in &play.content.compiled[occasion.event].after {
            play.state.queue.enter(occasion.event);
            let _ = self.call_routine(play, after, occasion, None);
        }
    }

    /// The head and `do`. `false` if that returned.
    #[inline(always)]
    fn start_event(
        &mut self,
        play: &mut Play,
        occasion: &mut Occasion,
        cause: Cause,
    ) -> Result<bool, Refusal> {
        admit(play, occasion, cause)?;
        let content = play.content;
        self.call_routine(play, &content.compiled[occasion.event].run, occasion, None)
    }

    /// Runs one of an event's routines, or one of that option's. `false` if it returned from `do`.
    pub fn call_routine(
        &mut self,
        play: &mut Play,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
    ) -> Result<bool, Refusal> {
        self.call_routine_by(play, kernel, occasion, option, |play, invocation| invocation.run(play))
    }

    /// The same, with `run` to give the routine its world.
    #[inline(always)]
    pub fn call_routine_by(
        &mut self,
        play: &mut Play,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
        run: impl FnOnce(&mut Play, Invocation) -> Ending,
    ) -> Result<bool, Refusal> {
        let runs = play.state.context.history.all_runs(occasion.event);
        let ending = self.invoke(play, kernel, occasion, run);
        outcome(play, occasion, option, ending, runs)
    }

    #[inline(always)]
    fn invoke(
        &mut self,
        play: &mut Play,
        kernel: &Kernel,
        occasion: &mut Occasion,
        run: impl FnOnce(&mut Play, Invocation) -> Ending,
    ) -> Ending {
        let id = occasion.event;
        let subject = play.content.program()[id].table.map(|table| (table, occasion.owner()));
        let turns = play.state.context.limits.turns_for_day - self.tallies.turns_today(id);
        let mut turns_left = turns;
        occasion.set(slot::VERDICT, Verdict::Finished as Word);
        let caller = std::mem::replace(&mut play.state.writer, Writer::Event(id));
        let ending = run(
            play,
            Invocation { kernel, values: &mut occasion.values, subject, turns_left: &mut turns_left },
        );
        play.state.writer = caller;
        self.tallies.add_turns(id, turns - turns_left);
        ending
    }

    /// `was_promised` is for a fired event or a waiting choice, whose chain may need cleaning up.
    fn drop_event(&mut self, play: &mut Play, occasion: &mut Occasion, refusal: Refusal, was_promised: bool) {
        let content = play.content;
        self.note_drop(play, occasion, &refusal, was_promised);
        if let Some(otherwise) = &content.compiled[occasion.event].otherwise
            && was_promised
            && refusal != Refusal::OwnerGone
        {
            if matches!(refusal, Refusal::KeptGone(_)) && occasion.get(slot::TRY) == 0 {
                let attempt = play.state.context.history.take_try(occasion.event, occasion.owner());
                occasion.set(slot::TRY, attempt);
            }
            play.state.queue.enter(occasion.event);
            let _ = self.call_routine(play, otherwise, occasion, None);
        }
    }
}

/// What a routine has come to: `false` if it returned from `do`. `runs` is how often the event had run before it.
#[inline(always)]
fn outcome(
    play: &mut Play,
    occasion: &Occasion,
    option: Option<usize>,
    ending: Ending,
    runs: u64,
) -> Result<bool, Refusal> {
    if ending == Ending::NoAnswer {
        // Once `do` has started, it ends as if it had returned.
        let has_started = play.state.context.history.all_runs(occasion.event) > runs;
        return if has_started { Ok(false) } else { Err(Refusal::NoAnswer) };
    }
    if occasion.get(slot::VERDICT) != Verdict::Finished as Word {
        return early_end(play, occasion, option);
    }
    Ok(true)
}

fn early_end(play: &mut Play, occasion: &Occasion, option: Option<usize>) -> Result<bool, Refusal> {
    match Verdict::from_word(occasion.get(slot::VERDICT)) {
        Verdict::Finished => Ok(true),
        Verdict::Returned => Ok(false),
        Verdict::RanOnce => Err(Refusal::RanOnce),
        Verdict::CoolingDown => Err(Refusal::CoolingDown),
        Verdict::Waiting => Err(Refusal::Waiting),
        Verdict::Unlucky => Err(Refusal::Unlucky),
        Verdict::Stopped => Err(Refusal::Stopped {
            option,
            clause: occasion.get(slot::CLAUSE) as usize,
            reason: play.state.said.pop(),
        }),
    }
}

/// All that comes before the head. It gives the occasion its try.
#[inline(always)]
pub fn admit(play: &mut Play, occasion: &mut Occasion, cause: Cause) -> Result<(), Refusal> {
    let id = occasion.event;
    if play.content.program()[id].disabled || play.state.context.ledger.is_stopped() {
        return Err(Refusal::Disabled);
    }
    check_presence(play, occasion, Some(cause))?;
    let attempt = match cause {
        Cause::Fired | Cause::Listening => play.state.context.history.take_try(id, occasion.owner()),
        Cause::Drawn(attempt) => attempt,
        _ => 0,
    };
    occasion.set(slot::TRY, attempt);
    occasion
        .set(slot::ROLLS_CHANCE, (!matches!(cause, Cause::Fired | Cause::Polled | Cause::Drawn(_))).into());
    play.state.queue.enter(id);
    Ok(())
}

/// Refuses if the entity has gone, or one that is known to be there: a parameter or, once `do` has run,
/// any kept local.
#[inline(always)]
fn check_presence(play: &Play, occasion: &Occasion, cause: Option<Cause>) -> Result<(), Refusal> {
    let event = &play.content.program()[occasion.event];
    let is_gone = |table, entity| !play.state.store.seats(table).is_present(entity);
    if cause != Some(Cause::Removed) && event.table.is_some_and(|table| is_gone(table, occasion.owner())) {
        return Err(Refusal::OwnerGone);
    }
    if occasion.kept().is_empty() {
        return Ok(());
    }
    let mut kept = play.content.compiled[occasion.event].kept.iter().zip(occasion.kept());
    let gone = kept.position(|(local, &value)| {
        let ty = event.locals[local.index()].ty;
        let is_needed = match cause {
            Some(_) => local.index() < event.params && !ty.optional,
            None => event.required.contains(local),
        };
        is_needed && ty.table().is_some_and(|table| is_gone(table, Entity(value)))
    });
    gone.map_or(Ok(()), |position| Err(Refusal::KeptGone(position)))
}

/// The score of a listener or an option in its draw, unless its weight rules it out.
fn draw_score(play: &Play, occasion: &Occasion, site: u64) -> Option<i64> {
    let table = play.content.program()[occasion.event].table;
    let attempt = dice::fold(0, occasion.get(slot::TRY));
    let roller = table
        .map_or(attempt, |table| dice::fold(attempt, identity(&play.state.store, table, occasion.owner())));
    score(occasion, dice::roll(dice::fold(play.state.context.dice_of_day(), site), roller))
}

fn score(occasion: &Occasion, roll: u64) -> Option<i64> {
    let weight = f64::from_bits(occasion.get(slot::WEIGHT));
    (weight > 0.0).then(|| dice::score(roll, weight))
}

/// Refuses if one of the first kept locals is a num that is not finite.
pub fn check_finite(content: &Loaded, event: EventId, kept: &[Word]) -> Result<(), Refusal> {
    first_not_finite(content, event, kept).map_or(Ok(()), |position| Err(Refusal::NotFinite(position)))
}
