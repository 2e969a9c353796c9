//! The branches that dice could take in a previewed routine. Each is played from a savepoint and rolled back, and
//! the places that it wrote then count as random.

use std::collections::{HashMap, HashSet};

use fief_lang::bytecode::{Effect, Probe, Resume};
use fief_lang::program::State;
use fief_store::{Entity, Word};

use super::changes::Changes;
use super::lines::{Line, indented};
use crate::exec::Origin;
use crate::sim::Play;
use crate::sim::StateSavepoint;
use crate::types::PreviewKind;

/// How many lines are listed for `do`, and for each option.
const MOST_LINES: usize = 200;
/// Past this many open branches, those that follow from further exits are merged into the last.
const DEEPEST: usize = 64;

/// Parts of the world, each with some of its owners. Nobody stands for all of them.
#[derive(Clone, Default)]
pub struct Places(HashMap<State, HashSet<Entity>>);

/// Those whose values a preview must not print.
#[derive(Clone, Default)]
pub struct Unknown {
    /// Dice have had a part in them.
    random: Places,
    /// A `tell` or `hidden` has written them.
    concealed: Places,
}

impl Places {
    fn insert(&mut self, state: State, owner: Entity) {
        self.0.entry(state).or_default().insert(owner);
    }

    fn contains(&self, state: State, owner: Entity) -> bool {
        let owners = self.0.get(&state);
        owners.is_some_and(|all| owner.is_empty() || all.contains(&owner) || all.contains(&Entity::EMPTY))
    }

    fn extend(&mut self, other: Places) {
        other.0.into_iter().for_each(|(state, owners)| self.0.entry(state).or_default().extend(owners));
    }
}

/// How a branch may be left by an exit that leads past its end. Odds are NaN where they are not known.
#[derive(Clone, Copy, Default)]
struct Escape {
    odds: f64,
    /// The outermost and the innermost depth that it leads to.
    depths: Option<(u32, u32)>,
}

impl Escape {
    /// Adds the escape of an inner branch that is entered with these odds.
    fn add(&mut self, odds: f64, inner: Escape) {
        let Some((low, high)) = inner.depths else { return };
        let (outermost, innermost) = self.depths.map_or((low, high), |own| (own.0.min(low), own.1.max(high)));
        self.depths = Some((outermost, innermost));
        self.odds = if outermost == innermost { self.odds + odds * inner.odds } else { f64::NAN };
    }
}

/// The routine itself, an arm, or the code that follows a fork of which some arms have left.
#[derive(Default)]
struct Branch {
    /// That of the arm or scope with which it ends.
    depth: u32,
    is_arm: bool,
    /// Whether all other ways through the branch around it have left that.
    is_only_way: bool,
    odds: f64,
    savepoint: Option<StateSavepoint>,
    escape: Escape,
    unlisted: Unlisted,
    /// Whether no way through it reaches its end.
    has_left: bool,
    lines: Vec<Line>,
    changes: Changes,
    random: Places,
    written: Places,
}

/// The odds of a fork's arms that change nothing, and are listed only once the code after it is known.
#[derive(Clone, Copy, Default)]
struct Unlisted {
    /// Those that go on, where another arm is listed. They come to nothing if that code does.
    staying: f64,
    /// Those that leave, where no arm is listed. They are worth a line if that code is.
    leaving: f64,
}

/// A choice by dice, while its arms are played.
#[derive(Default)]
struct Fork {
    odds: Vec<f64>,
    arms: Vec<Ended>,
}

struct Ended {
    odds: f64,
    escape: Escape,
    has_left: bool,
    lines: Vec<Line>,
    written: Places,
}

/// The state of a routine that is being previewed.
pub struct Previewer {
    /// Those that are open. The first is the routine itself.
    branches: Vec<Branch>,
    forks: Vec<Fork>,
    concealed: Places,
    /// Which arguments of the next effect depend on dice.
    pub(super) random_args: Vec<bool>,
    /// Whether what the routine says is listed, and not handed to its caller.
    pub(super) is_story: bool,
    /// Whether the next effect is in a `tell` or `hidden`.
    pub(super) conceals: bool,
    pub(super) has_forked: bool,
    pub(super) has_met_dice: bool,
}

/// With as many decimals as tell it from never and from always.
fn percent(odds: f64) -> String {
    let mut texts = (2..=9).map(|decimals| format!("{:.decimals$}", 100.0 * odds));
    let text = texts.find(|text| text.parse().is_ok_and(|shown: f64| shown > 0.0 && shown < 100.0));
    let text = text.unwrap_or_else(|| format!("{:.1}", 100.0 * odds));
    format!("{}%", text.trim_end_matches('0').trim_end_matches('.'))
}

impl Branch {
    fn has_room(&self) -> bool {
        self.lines.len() <= MOST_LINES
    }

    /// Says whether it did.
    fn list(&mut self, odds: f64, lines: Vec<Line>, follows_another: bool) -> bool {
        let heading = match odds.is_nan() {
            _ if !self.has_room() => return false,
            true if lines.is_empty() => return false,
            true if follows_another => "or else".into(),
            true => "at random".into(),
            false => percent(odds),
        };
        let text = format!("{heading}:{}", if lines.is_empty() { " nothing" } else { "" });
        self.lines.push(Line::new(PreviewKind::Outcome((!odds.is_nan()).then_some(odds)), text));
        self.lines.extend(indented(lines));
        true
    }
}

impl Previewer {
    pub(super) fn new(Unknown { random, concealed }: Unknown) -> Previewer {
        Previewer {
            branches: vec![Branch { random, ..Branch::default() }],
            forks: vec![],
            concealed,
            random_args: vec![],
            is_story: false,
            conceals: false,
            has_forked: false,
            has_met_dice: false,
        }
    }

    pub(super) fn of_story(unknown: Unknown) -> Previewer {
        Previewer { is_story: true, ..Previewer::new(unknown) }
    }

    /// What the routine changed, and the places that are now random.
    pub(super) fn finish(mut self, play: &mut Play) -> (Vec<Line>, Unknown) {
        // A selection without an answer ends a routine wherever it is.
        while self.branches.len() > 1 {
            let ended = self.close(play);
            self.top().list(ended.odds, ended.lines, false);
            self.top().random.extend(ended.written);
        }
        self.list_changes(play);
        let Branch { mut lines, mut random, written, .. } = std::mem::take(self.top());
        random.extend(written);
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES);
            lines.push(Line::other("and more"));
        }
        (lines, Unknown { random, concealed: self.concealed })
    }

    fn top(&mut self) -> &mut Branch {
        self.branches.last_mut().expect("the routine's own branch is never closed")
    }

    /// Those since the last fork, unless there is no room to list them or they are concealed.
    pub(super) fn changes(&mut self) -> Option<&mut Changes> {
        let has_room = !self.conceals && self.branches.iter().all(Branch::has_room);
        has_room.then(|| &mut self.top().changes)
    }

    pub(super) fn is_random(&self, state: State, owner: Entity) -> bool {
        self.branches.iter().any(|branch| branch.random.contains(state, owner))
    }

    pub(super) fn is_concealed(&self, state: State, owner: Entity) -> bool {
        self.concealed.contains(state, owner)
    }

    pub(super) fn note_write(&mut self, state: State, owner: Entity, is_random: bool) {
        if self.conceals {
            self.concealed.insert(state, owner);
        }
        if is_random {
            self.top().random.insert(state, owner);
        } else if self.branches.len() > 1 {
            self.top().written.insert(state, owner);
        }
    }

    fn list_changes(&mut self, play: &Play) {
        let lines = std::mem::take(&mut self.top().changes).into_lines(play, self);
        self.top().lines.extend(lines);
    }

    pub fn perform(&mut self, play: &mut Play, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let Effect::Probe(probe) = effect else {
            let result = self.apply(play, effect, args, origin);
            self.conceals = false;
            return result;
        };
        let num = |position: usize| f64::from_bits(args[position]);
        match *probe {
            Probe::IsRandom(state) => return self.reads_random(play, state, Entity(args[0])).into(),
            Probe::Arguments => {
                self.random_args = args.iter().map(|&taint| taint != 0).collect();
                self.has_met_dice |= self.random_args.contains(&true);
            }
            Probe::Perhaps(ref effect) => {
                self.note_random(play, effect, Entity(args[0]));
                self.conceals = false;
            }
            Probe::Hidden => self.conceals = true,
            Probe::Tell => self.tell(&play.state.read(args[0], origin)),
            Probe::Mix if num(0) == 1.0 || args[1] == args[2] => return args[1],
            Probe::Mix if num(0) == 0.0 => return args[2],
            Probe::Mix => return (num(0) * num(1) + (1.0 - num(0)) * num(2)).to_bits(),
            Probe::Fork => return self.fork(args).into(),
            Probe::Arm(position, depth) => {
                let odds = self.forks.last().map_or(f64::NAN, |fork| fork.odds[position]);
                self.open(play, Branch { depth, is_arm: true, odds, ..Branch::default() });
            }
            Probe::EndArm => self.end_arm(play),
            Probe::Join => return self.join(play).word(),
            Probe::Leave(depth) => {
                return self.leave(Escape { odds: 1.0, depths: Some((depth, depth)) }).into();
            }
            Probe::EndScope(depth) => return self.end_scope(play, depth).word(),
        }
        0
    }

    /// A collection also depends on which rows are there.
    fn reads_random(&self, play: &Play, state: State, owner: Entity) -> bool {
        let schema = play.state.store.schema();
        let tables = match state {
            State::Column(column) if owner.is_empty() && schema[column].link.is_some() => {
                [Some(schema[column].table), None]
            }
            State::Rows(table) if let Some(ends) = schema[table].relation() => {
                [ends.from, ends.to].map(|end| schema[end].target())
            }
            _ => [None; 2],
        };
        self.is_random(state, owner)
            || tables.into_iter().flatten().any(|table| self.is_random(State::Rows(table), Entity::EMPTY))
    }

    fn fork(&mut self, weights: &[Word]) -> bool {
        let weights = weights
            .iter()
            .map(|&word| f64::from_bits(word))
            .map(|weight| if weight < 0.0 { 0.0 } else { weight });
        let total: f64 = weights.clone().sum();
        let is_random = total.is_nan() || weights.clone().filter(|&weight| weight > 0.0).count() > 1;
        if is_random {
            self.has_forked = true;
            self.has_met_dice |= total.is_nan();
            self.forks.push(Fork { odds: weights.map(|weight| weight / total).collect(), arms: vec![] });
        }
        is_random
    }

    fn open(&mut self, play: &mut Play, branch: Branch) {
        self.list_changes(play);
        self.branches.push(Branch { savepoint: Some(play.state.savepoint()), ..branch });
    }

    fn close(&mut self, play: &mut Play) -> Ended {
        self.list_changes(play);
        let Branch { odds, savepoint, escape, has_left, lines, random, mut written, .. } =
            self.branches.pop().unwrap_or_default();
        savepoint.into_iter().for_each(|savepoint| play.state.roll_back(savepoint));
        written.extend(random);
        Ended { odds, escape, has_left, lines, written }
    }

    /// Closes the branches that follow forks and end at this depth. If there are any, gives how they may be left.
    fn close_sequels(&mut self, play: &mut Play, depth: u32) -> Option<Escape> {
        let mut outcome = None;
        while self.top().depth >= depth && !self.top().is_arm {
            let &mut Branch { is_only_way, unlisted, .. } = self.top();
            let (ended, mut escape) = (self.close(play), Escape::default());
            let top = self.top();
            let odds_of_nothing = if ended.lines.is_empty() { unlisted.staying } else { unlisted.leaving };
            if !ended.lines.is_empty() {
                top.list(ended.odds, ended.lines, false);
            }
            if odds_of_nothing > 0.0 {
                top.list(odds_of_nothing, vec![], false);
            }
            top.random.extend(ended.written);
            if top.depth >= depth { &mut top.escape } else { &mut escape }.add(ended.odds, ended.escape);
            top.has_left |= is_only_way && ended.has_left;
            outcome = Some(escape);
        }
        outcome
    }

    fn end_arm(&mut self, play: &mut Play) {
        let depth = self.branches.iter().rfind(|branch| branch.is_arm).map_or(1, |arm| arm.depth);
        self.close_sequels(play, depth);
        let arm = self.close(play);
        self.forks.last_mut().into_iter().zip([arm]).for_each(|(fork, arm)| fork.arms.push(arm));
    }

    fn join(&mut self, play: &mut Play) -> Resume {
        let (arms, mut escape) = (self.forks.pop().unwrap_or_default().arms, Escape::default());
        arms.iter().for_each(|arm| escape.add(arm.odds, arm.escape));
        let has_left = arms.iter().all(|arm| arm.has_left);
        let is_worth_listing = arms.iter().any(|arm| !arm.lines.is_empty());
        let (mut has_listed, mut of_those_that_left) = (false, Places::default());
        let mut unlisted =
            Unlisted { staying: 0.0, leaving: if is_worth_listing { 0.0 } else { escape.odds } };
        for arm in arms {
            // If others have left, what this one changes is listed with the code that follows.
            let has_sequel = arm.lines.is_empty() && !arm.has_left && escape.depths.is_some();
            if is_worth_listing && has_sequel {
                unlisted.staying += arm.odds;
            } else if is_worth_listing {
                has_listed |= self.top().list(arm.odds, arm.lines, has_listed);
            }
            if arm.has_left { &mut of_those_that_left } else { &mut self.top().random }.extend(arm.written);
        }
        let resume = self.go_on(play, escape, has_left, unlisted);
        // The code that follows never sees those writes, so they count as random only after its branch.
        self.top().written.extend(of_those_that_left);
        resume
    }

    fn end_scope(&mut self, play: &mut Play, depth: u32) -> Resume {
        match self.close_sequels(play, depth) {
            Some(escape) => self.go_on(play, escape, false, Unlisted::default()),
            None => Resume::Plainly,
        }
    }

    /// Gives the depth at which an exit stops for now.
    fn leave(&mut self, escape: Escape) -> u32 {
        let (top, (outermost, innermost)) = (self.top(), escape.depths.unwrap_or_default());
        if top.depth > outermost {
            top.escape.add(1.0, escape);
            top.has_left = top.depth > innermost;
        }
        top.depth.max(innermost)
    }

    /// After some ways have left, the code that follows runs only for the rest.
    fn go_on(&mut self, play: &mut Play, escape: Escape, has_left: bool, unlisted: Unlisted) -> Resume {
        let Some((outermost, innermost)) = escape.depths else { return Resume::AtRandom };
        if has_left {
            return Resume::Leaving(self.leave(Escape { odds: 1.0, ..escape }));
        }
        let (is_too_deep, top) = (self.branches.len() > DEEPEST, self.top());
        if top.depth > outermost {
            top.escape.add(1.0, escape);
        }
        let (depth, is_only_way) = (top.depth.max(outermost), top.depth > innermost);
        if is_too_deep && top.depth == depth {
            top.odds = f64::NAN;
        } else {
            self.open(
                play,
                Branch { depth, is_only_way, odds: 1.0 - escape.odds, unlisted, ..Branch::default() },
            );
        }
        Resume::AtRandom
    }
}
