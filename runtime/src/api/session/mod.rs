//! A person at a world: what a REPL, or a game's own console, is built on.

mod inspect;
mod words;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use fief_lang::bytecode::Target;
use fief_lang::program::{
    Aggregate, Expr, ExprKind, Form, Order, Printed, Script, SourceKind, StmtKind, TestAction, Type,
};
use fief_store::{Entity, Lane, ValueType, Word};
pub use words::Highlight;

use crate::api::World;
use crate::api::eval::wrong_expression;
use crate::api::lockstep::Mark;
use crate::sim::{State, WatchedPlace};
use crate::types::Diagnostics;
use crate::types::{Date, Line};

/// The memory that earlier worlds may take between them. The last is kept whatever its size.
const UNDO_BYTES: usize = 256 << 20;
const UNDO_STEPS: usize = 100;

/// A world whose changes can be taken back. A line that fails changes nothing.
pub struct Session {
    world: World,
    past: VecDeque<Change>,
    /// Where a `show` of a selection without a `limit` is cut.
    pub most_rows: Option<usize>,
}

/// A change that can be taken back.
struct Change {
    name: String,
    before: World,
    bytes: usize,
    /// How long the recording was.
    recorded: Option<Mark>,
}

/// A day that a line has just played.
#[derive(Debug)]
#[non_exhaustive]
pub struct Day {
    /// Its date.
    pub date: Date,
    /// What has been printed since the last one.
    pub output: Vec<Line>,
    /// Whether a choice has begun to wait on it.
    pub has_new_choice: bool,
}

fn newest_choice(state: &State) -> Option<fief_store::Ticket> {
    state.store.agenda(Lane::Waiting).iter().last().map(|(ticket, _)| ticket)
}

/// Gives each table that is shown a limit, and a count of all its rows.
fn cut_tables(script: &mut Script, rows: usize) {
    for statement in &mut script.body {
        if let StmtKind::Test(test) = &mut statement.kind
            && let TestAction::ShowTable(selection, _, total) = &mut **test
            && selection.limit.is_none()
        {
            let int = |kind| Some(Expr { kind, ty: Type::INT, span: statement.span });
            let mut whole = (**selection).clone();
            if matches!(whole.order, Order::By(_)) {
                whole.order = Order::Natural;
            }
            *total = int(ExprKind::Aggregate(Aggregate { selection: whole, form: Form::Count }.into()));
            selection.limit = int(ExprKind::Constant(rows as Word));
        }
    }
}

impl Session {
    /// Starts with nothing to take back.
    pub fn new(mut world: World) -> Session {
        world.game.state.context.limits.fired_bytes = usize::MAX;
        Session { world, past: VecDeque::new(), most_rows: None }
    }

    /// The world as it stands. What is changed through this cannot be taken back by itself.
    pub fn world(&mut self) -> &mut World {
        &mut self.world
    }

    /// Runs code as [`World::eval`] does. After each day that it plays, `each_day` may end it there.
    ///
    /// # Errors
    ///
    /// The code has a mistake, or a statement fails. All is then as it was, but for what has been printed.
    pub fn run(
        &mut self,
        code: &str,
        mut each_day: impl FnMut(Day) -> ControlFlow<()>,
    ) -> Result<(), Diagnostics> {
        let (before, statements, most_rows) =
            (self.world.eval_state.clone(), self.world.game.state.context.statements, self.most_rows);
        let action = self.world.recorded().map(|_| self.world.action_of_line(code));
        let line = self.world.evaluate(|evaluation| {
            evaluation.prepare(code, |script| most_rows.into_iter().for_each(|rows| cut_tables(script, rows)))
        })?;
        let (may_change_world, mut newest) = (line.may_change_world(), newest_choice(&self.world.game.state));
        let mut hook = |state: &mut State| {
            let todays = newest_choice(state);
            let has_new_choice = todays > newest;
            newest = newest.max(todays);
            each_day(Day { date: state.today(), output: state.output.take(), has_new_choice })
        };
        let run = |world: &mut World| world.run_line(action, line, Some(&mut hook));
        let recorded = self.world.recorded();
        let outcome = if may_change_world { self.change(code, run) } else { run(&mut self.world) };
        if outcome.is_err() {
            (self.world.eval_state, self.world.game.state.context.statements) = (before, statements);
            self.world.eval_state.forget_last_line(&mut self.world.game.state);
            let recording = self.world.recording.take();
            self.world.resume_recording(recording, recorded);
        }
        outcome
    }

    /// Does something to the world as one step, which [`Session::undo`] gives back by this name.
    ///
    /// # Errors
    ///
    /// Those of `work`. The world is then as it was, but for what has been printed.
    pub fn change<T, E>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut World) -> Result<T, E>,
    ) -> Result<T, E> {
        let (fingerprint, mut before) = (self.world.fingerprint(), self.world.clone());
        before.take_output();
        let recorded = self.world.recorded();
        let outcome = work(&mut self.world);
        if outcome.is_err() {
            before.resume_recording(self.world.recording.take(), recorded);
            before.game.state.output = std::mem::take(&mut self.world.game.state.output);
            self.world = before;
        } else if self.world.fingerprint() != fingerprint {
            self.remember(name, before, recorded);
        }
        outcome
    }

    fn remember(&mut self, name: &str, world: World, recorded: Option<Mark>) {
        self.past.push_back(Change {
            name: name.into(),
            bytes: world.game.heap_bytes(),
            before: world,
            recorded,
        });
        let bytes = |past: &VecDeque<Change>| past.iter().map(|step| step.bytes).sum::<usize>();
        while self.past.len() > UNDO_STEPS || self.past.len() > 1 && bytes(&self.past) > UNDO_BYTES {
            self.past.pop_front();
        }
    }

    /// Goes on with another world, as one step. `let`s, declarations and watches come along by name and key;
    /// gives the names of those that mean nothing there. A recording starts anew.
    pub fn replace(&mut self, name: &str, world: World) -> Vec<String> {
        let (before, lost) = self.move_to(world, None);
        self.remember(name, before, None);
        lost
    }

    /// Takes back the last step that changed the world, and gives its line or name. A recording loses that step too.
    pub fn undo(&mut self) -> Option<String> {
        let Change { name, before, recorded, .. } = self.past.pop_back()?;
        self.move_to(before, recorded);
        Some(name)
    }

    /// Gives the world that it leaves, and what could not come along.
    fn move_to(&mut self, world: World, recorded: Option<Mark>) -> (World, Vec<String>) {
        let mut old = std::mem::replace(&mut self.world, world);
        self.world.resume_recording(old.recording.take(), recorded);
        self.world.game.state.context.limits.fired_bytes = usize::MAX;
        let mut lost = self.world.evaluation().carry_on(&old.eval_state, &old.game.state.store);
        self.world.game.state.unwatch();
        for name in old.game.state.watches.names() {
            lost.extend(self.watch(name).err().map(|_| name.into()));
        }
        (old, lost)
    }

    /// From now on, each change to a column, variable or entry, such as `Country.egypt.gold`, is printed with the
    /// rule or event, file and line that made it. Gives the place by its full name.
    ///
    /// # Errors
    ///
    /// The code has a mistake, or is no such place.
    pub fn watch(&mut self, place: &str) -> Result<String, Diagnostics> {
        let mut evaluation = self.world.evaluation();
        let (script, printed) = evaluation.expression(place)?;
        let no_place = || {
            wrong_expression(
                &evaluation.game.state,
                "this is no place that can be watched",
                "name a column or a variable, as in `Town[0].gold`",
            )
        };
        let (target, owner, key) = match &printed {
            Printed::Value(Expr { kind, .. }) => match kind {
                ExprKind::Column(column, owner) => (Target::Column(*column), Some(&**owner), None),
                ExprKind::Variable(variable, owner) => (Target::Variable(*variable), owner.as_deref(), None),
                ExprKind::Entry { map, owner, key } => {
                    (Target::Variable(*map), owner.as_deref(), Some(&**key))
                }
                _ => return Err(no_place()),
            },
            Printed::Members(source) => match &source.kind {
                SourceKind::Variable(variable, owner) => (Target::Variable(*variable), owner.as_ref(), None),
                _ => return Err(no_place()),
            },
        };
        let mut work_out = |part: &Expr| evaluation.work_out(&script, part).map(|word| (word, part.ty.value));
        let (owner, key) = (owner.map(&mut work_out).transpose()?, key.map(&mut work_out).transpose()?);
        let state = &mut self.world.game.state;
        let schema = state.store.schema();
        let path = target.path(schema);
        let mut name = path.rsplit('.').next().unwrap_or_default().to_string();
        if let Some((word, ty)) = owner {
            if state.view().value(word, ty) == crate::types::Value::Entity(None) {
                return Err(wrong_expression(
                    state,
                    "this is a place of nobody's",
                    "name an entity that is there",
                ));
            }
            name = format!("{}.{name}", state.print(word, ty));
        }
        match key {
            Some((word, ValueType::Text)) => name += &format!("[{:?}]", state.store.text(word)),
            Some((word, ty @ ValueType::Enum(id))) => {
                name += &format!("[{}.{}]", schema[id].name, state.print(word, ty))
            }
            Some((word, ty)) => name += &format!("[{}]", state.print(word, ty)),
            None => {}
        }
        let owner = owner.map_or(Entity::WORLD, |owner| Entity(owner.0));
        state.watch(name.clone(), WatchedPlace { target, owner, key: key.map(|key| key.0) });
        Ok(name)
    }

    /// Ends all watches, and gives how many there were.
    pub fn unwatch(&mut self) -> usize {
        self.world.game.state.unwatch()
    }
}
