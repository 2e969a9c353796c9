//! Carries out the effects of a previewed routine, and keeps a list of what they change.

use std::collections::BTreeMap;

use fief_lang::bytecode::{Effect, Fill, Opcode, Query, Target, Uniform};
use fief_lang::program::{State, TemplateId};
use fief_stdlib::calendar::Date;
use fief_store::{ColumnId, Entity, Lane, Seat, TableId, Timer, ValueType, VariableId, Word};

use super::Previewer;
use super::details::{self, Write};
use super::lines::Line;
use super::words::Words;
use crate::exec::{Effects, Origin, printed_timer};
use crate::sim::Play;
use crate::types::{self, PreviewKind};

/// How many changes are listed between one fork and the next.
const MOST_LISTED: usize = 20;
/// How many are kept to choose those from.
const MOST_KEPT: usize = 1000;
/// A place with more writes than this, of which the result is not known, is only said to change.
const MOST_STEPS: usize = 4;

/// What a change is about. They are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    /// Without a column, a new row.
    Row(TableId, Seat, Option<ColumnId>),
    Variable(VariableId, Seat),
    /// With its place among the others.
    Other(Heading, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heading {
    Random,
    Removal,
    Fired,
    Scheduled,
    Told,
    Words,
}

enum Change {
    Known {
        place: String,
        before: String,
        after: String,
    },
    /// Writes to a place whose value is random, or is too long to print.
    Steps {
        place: String,
        steps: Vec<String>,
    },
    Random {
        place: String,
    },
    Spawn(TableId, Entity),
    Line(Line),
}

/// In words, and for a place also as data.
#[derive(Default)]
pub struct Changes(BTreeMap<Topic, Change>, BTreeMap<Topic, Vec<types::Change>>);

impl Changes {
    fn is_full(&self) -> bool {
        self.0.len() >= MOST_KEPT
    }

    pub(super) fn into_lines(mut self, play: &Play, previewer: &Previewer) -> Vec<Line> {
        let lines = self.0.into_iter().take(MOST_LISTED + 1).map(|(topic, change)| {
            let text = match change {
                Change::Known { place, before, after } => format!("{place}: {before} -> {after}"),
                Change::Steps { place, steps } if steps.len() > MOST_STEPS => format!("{place}: changes"),
                Change::Steps { place, steps } => format!("{place}{}", steps.join(&format!("; {place}"))),
                Change::Random { place } => format!("{place}: random"),
                Change::Spawn(table, entity) => return previewer.new_row(play, table, entity),
                Change::Line(line) => return line,
            };
            Line::new(PreviewKind::Changes(self.1.remove(&topic).unwrap_or_default()), text)
        });
        let mut lines: Vec<Line> = lines.collect();
        lines.get_mut(MOST_LISTED).into_iter().for_each(|last| *last = Line::other("and more"));
        lines
    }
}

/// An effect with its arguments.
struct Call<'a> {
    effect: &'a Effect,
    args: &'a [Word],
    origin: Origin<'a>,
}

fn state_of(target: Target) -> State {
    match target {
        Target::Column(column) => State::Column(column),
        Target::Variable(variable) => State::Variable(variable),
    }
}

impl Previewer {
    fn open_changes(&mut self) -> Option<&mut BTreeMap<Topic, Change>> {
        self.changes().filter(|changes| !changes.is_full()).map(|changes| &mut changes.0)
    }

    fn note(&mut self, heading: Heading, kind: PreviewKind, line: String) {
        let Some(changes) = self.open_changes() else { return };
        let is_said = |change: &Change| matches!(change, Change::Line(said) if said.text == line);
        if !matches!(heading, Heading::Random | Heading::Told) || !changes.values().any(is_said) {
            let last = changes.range(Topic::Other(heading, 0)..Topic::Other(heading, usize::MAX)).next_back();
            let position = if let Some((&Topic::Other(_, last), _)) = last { last + 1 } else { 0 };
            changes.insert(Topic::Other(heading, position), Change::Line(Line::new(kind, line)));
        }
    }

    pub(super) fn tell(&mut self, text: &str) {
        text.lines().for_each(|line| self.note(Heading::Told, PreviewKind::Told(line.into()), line.into()));
    }

    /// Carries an effect out as far as it is known, and notes what it changes. Gives a spawn's entity.
    pub(super) fn apply(&mut self, play: &mut Play, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let random = std::mem::take(&mut self.random_args);
        let is_random = |position: usize| random.get(position) == Some(&true);
        let owner = Entity(args.first().copied().filter(|_| !is_random(0)).unwrap_or(0));
        let text = |play: &Play| play.state.read(args[0], origin);
        match *effect {
            Effect::Log => {
                self.note(Heading::Words, PreviewKind::Log(text(play)), format!("logs \"{}\"", text(play)))
            }
            Effect::Say if self.is_story => text(play).lines().for_each(|line| {
                self.note(Heading::Words, PreviewKind::Story(line.into()), format!("| {line}"))
            }),
            Effect::Say | Effect::Begin(_) => _ = play.apply(effect, args, origin),
            Effect::Spawn { table, template, ref columns, .. } => {
                let cells = columns
                    .iter()
                    .zip(&random)
                    .filter_map(|(&column, &is_random)| is_random.then_some(column));
                let entity =
                    self.spawn(play, table, template, cells.collect(), Call { effect, args, origin });
                if let Some(mark) =
                    play.content.compiled.marks.timed[table.index()].filter(|_| is_random(columns.len()))
                {
                    self.note_write(State::Variable(mark), entity, true);
                }
                return entity.0;
            }
            Effect::Fire(event) if is_random(0) || is_random(1) => {
                let when = match args[1] {
                    _ if is_random(1) => " on a random day".into(),
                    due if Date::from_word(due) > play.state.context.today => {
                        format!(" on {}", play.state.print(due, ValueType::Date))
                    }
                    _ => String::new(),
                };
                self.note(
                    Heading::Random,
                    details::fire(play, event, owner, Some(args[1]).filter(|_| !is_random(1))),
                    format!("fires {}{when}", Words::of(play).name_firing(event, owner)),
                );
            }
            Effect::Fire(event) => {
                let scheduled = play.state.store.agenda(Lane::Scheduled).len();
                self.apply_and_note_queue(play, effect, args, origin);
                if play.state.store.agenda(Lane::Scheduled).len() > scheduled {
                    let due = play.state.print(args[1], ValueType::Date);
                    self.note(
                        Heading::Scheduled,
                        details::fire(play, event, owner, Some(args[1])),
                        format!("schedules {} for {due}", play.name_event(event, owner)),
                    );
                }
            }
            _ if let (Some(target), [true, rest @ ..]) = (effect.target(), &random[..])
                && !rest.contains(&true) =>
            {
                self.note_write(state_of(target), owner, true);
                let write = Words::of(play).print_write(effect, target, args, origin);
                let change = Write::new(play, target, owner, effect, args, origin).unknown(play);
                self.note(
                    Heading::Random,
                    PreviewKind::Changes(change),
                    Words::of(play).name_place(target, owner) + &write,
                );
            }
            _ if random.contains(&true) => self.note_random(play, effect, owner),
            _ if let Some(target) = effect.target() => {
                self.write(play, target, Call { effect, args, origin })
            }
            _ => {
                let leaving = play.state.leaving.len();
                play.apply(effect, args, origin);
                for &(table, gone) in &play.state.leaving[leaving..] {
                    self.note_write(State::Rows(table), gone, false);
                    self.note(
                        Heading::Removal,
                        PreviewKind::Removal(play.state.view().handle(table, gone)),
                        format!("removes {}", Words::of(play).name_or_random(table, gone)),
                    );
                }
            }
        }
        0
    }

    fn apply_and_note_queue(
        &mut self,
        play: &mut Play,
        effect: &Effect,
        args: &[Word],
        origin: Origin,
    ) -> Word {
        let queued = play.state.queue.waiting(0).len();
        let result = play.apply(effect, args, origin);
        for (event, owner) in play.state.queue.waiting(queued) {
            self.note(
                Heading::Fired,
                details::fire(play, event, owner, None),
                format!("fires {}", play.name_event(event, owner)),
            );
        }
        result
    }

    /// Notes an effect that is not carried out, since dice decide what it does. `owner` is nobody if they decide that too.
    pub(super) fn note_random(&mut self, play: &Play, effect: &Effect, owner: Entity) {
        let schema = play.state.store.schema();
        self.has_met_dice = true;
        let (rows, line) = match *effect {
            _ if let Some(target) = effect.target() => {
                self.note_write(state_of(target), owner, true);
                let place = Words::of(play).name_place(target, owner);
                let unknown = vec![play.state.view().change(target, owner, None)];
                match topic_of(play, target, owner) {
                    _ if owner.is_empty() => {
                        self.note(Heading::Random, PreviewKind::Changes(unknown), format!("{place}: random"))
                    }
                    Some(topic) => {
                        self.update(topic, |_| Some(Change::Random { place }));
                        self.changes().map(|changes| changes.1.insert(topic, unknown));
                    }
                    None => {}
                }
                return;
            }
            Effect::Spawn { table, .. } => {
                (Some(table), format!("spawns random rows of {}", schema[table].name))
            }
            Effect::Remove(table) if !owner.is_empty() => {
                (Some(table), format!("removes {} at random", Words::of(play).name_or_random(table, owner)))
            }
            Effect::Remove(table) | Effect::Unpair(table) => {
                (Some(table), format!("removes {}", Words::of(play).name_or_random(table, Entity::EMPTY)))
            }
            Effect::Fire(event) => {
                (None, format!("fires {} at random", Words::of(play).name_firing(event, owner)))
            }
            Effect::Log => (None, "logs at random".into()),
            _ => return,
        };
        rows.into_iter().for_each(|table| self.note_write(State::Rows(table), Entity::EMPTY, true));
        let kind = match *effect {
            Effect::Spawn { table, .. } => {
                PreviewKind::Spawn { table: schema[table].name.to_string(), cells: vec![], until: None }
            }
            Effect::Remove(table) => PreviewKind::Removal(play.state.view().handle(table, owner)),
            Effect::Unpair(_) => PreviewKind::Removal(None),
            Effect::Fire(event) => details::fire(play, event, owner, None),
            _ => PreviewKind::Other,
        };
        self.note(Heading::Random, kind, line);
    }

    /// A cell of a row that is listed as new is listed with it.
    fn update(&mut self, topic: Topic, change: impl FnOnce(Option<Change>) -> Option<Change>) {
        let Some(Changes(changes, _)) = self.changes() else { return };
        let is_of_new_row = matches!(topic, Topic::Row(table, seat, _) if changes.contains_key(&Topic::Row(table, seat, None)));
        let earlier = changes.remove(&topic);
        if !is_of_new_row && changes.len() < MOST_KEPT {
            changes.extend(change(earlier).map(|change| (topic, change)));
        }
    }

    fn write(&mut self, play: &mut Play, target: Target, Call { effect, args, origin }: Call) {
        let owner = Entity(args[0]);
        let has_room = |topic: &Topic| {
            self.changes().is_some_and(|changes| !changes.is_full() || changes.0.contains_key(topic))
        };
        let topic = topic_of(play, target, owner).filter(has_room);
        let is_known = topic.is_some() && !self.is_random(state_of(target), owner);
        let is_shown = is_known && !self.is_concealed(state_of(target), owner);
        let before = is_shown.then(|| Words::of(play).print_place(target, owner)).flatten();
        let write = topic.map(|topic| (topic, Write::new(play, target, owner, effect, args, origin)));
        play.apply(effect, args, origin);
        self.note_write(state_of(target), owner, false);
        let Some((topic, write)) = write else { return };
        if let Some(changes) = self.changes() {
            let made = if is_shown { write.known(play) } else { write.unknown(play) };
            details::merge(changes.1.entry(topic).or_default(), made);
        }
        self.update(topic, |earlier| {
            let place = Words::of(play).name_place(target, owner);
            let step = || Words::of(play).print_write(effect, target, args, origin);
            let known = before.and_then(|before| Some((before, Words::of(play).print_place(target, owner)?)));
            match (earlier, known) {
                (Some(Change::Known { before, .. }), Some((_, after))) | (None, Some((before, after))) => {
                    (before != after).then_some(Change::Known { place, before, after })
                }
                (None, None) => Some(Change::Steps { place, steps: vec![step()] }),
                (Some(Change::Steps { mut steps, .. }), _) => {
                    steps.extend((steps.len() <= MOST_STEPS).then(step));
                    Some(Change::Steps { place, steps })
                }
                (Some(Change::Known { .. }), None) if is_known => {
                    Some(Change::Steps { place, steps: vec![String::new(); MOST_STEPS + 1] })
                }
                _ => Some(Change::Random { place }),
            }
        });
    }

    fn spawn(
        &mut self,
        play: &mut Play,
        table: TableId,
        template: Option<TemplateId>,
        mut random: Vec<ColumnId>,
        Call { effect, args, origin }: Call,
    ) -> Entity {
        let (content, rows) = (play.content, play.state.store.seats(table).count());
        let (schema, Effect::Spawn { columns: given, .. }) = (&content.compiled.schema, effect) else {
            return Entity::EMPTY;
        };
        let ends = schema[table].relation().map(|relation| [relation.from, relation.to]);
        if ends.iter().flatten().any(|end| random.contains(end)) {
            self.note_random(play, effect, Entity::EMPTY);
            let entity = Entity(play.apply(effect, args, origin));
            schema[table]
                .columns
                .iter()
                .for_each(|&column| self.note_write(State::Column(column), Entity::EMPTY, true));
            return entity;
        }
        let pair = play
            .state
            .existing_pair(table, &given.iter().copied().zip(args.iter().copied()).collect::<Vec<_>>());
        if let Some(pair) = pair.filter(|pair| !pair.is_empty()) {
            let until = args.get(given.len()).copied();
            if let Some(mark) = content.compiled.marks.timed[table.index()]
                && play.state.store.timer(mark, pair) != until
            {
                let lasts = until.map_or(" for good".into(), |_| printed_timer(&play.state.store, until));
                play.state.store.set_variable(
                    mark,
                    pair,
                    until.is_some().into(),
                    until.map_or(Timer::End, Timer::Until),
                );
                self.note(
                    Heading::Scheduled,
                    PreviewKind::Other,
                    format!("{} lasts{lasts}", Words::of(play).name_or_random(table, pair)),
                );
            }
            for (&column, &value) in
                given.iter().zip(args).filter(|(column, _)| !ends.iter().flatten().any(|end| end == *column))
            {
                self.random_args = vec![false, random.contains(&column)];
                self.apply(
                    play,
                    &Effect::Write { target: Target::Column(column), combine: None },
                    &[pair.0, value],
                    origin,
                );
            }
            return pair;
        }
        let entity = Entity(self.apply_and_note_queue(play, effect, args, origin));
        if play.state.store.seats(table).count() > rows {
            let maker = template.map_or(&content.compiled.makers[table.index()], |id| {
                &content.compiled.templates[id.index()]
            });
            for (column, fill) in maker.fills.iter().filter(|(column, _)| !given.contains(column)) {
                let depends = |opcode: &Opcode| match opcode {
                    Opcode::Query(Query::Column(earlier)) => random.contains(earlier),
                    opcode => *opcode == Opcode::Uniform(Uniform::DiceOfDay),
                };
                if matches!(fill, Fill::Routine(kernel) if kernel.code.iter().any(|code| depends(&code.opcode)))
                {
                    random.push(*column);
                }
            }
            random.into_iter().for_each(|column| self.note_write(State::Column(column), entity, true));
            self.note_write(State::Rows(table), entity, false);
            self.update(Topic::Row(table, entity.seat(), None), |_| Some(Change::Spawn(table, entity)));
        }
        entity
    }

    fn new_row(&self, play: &Play, table: TableId, entity: Entity) -> Line {
        let (store, name) = (&play.state.store, Words::of(play).name_or_random(table, entity));
        let cells = store.schema()[table].columns.iter().map(|&column| {
            let (declared, word) = (&store.schema()[column], store.get(column, entity));
            match declared.ty {
                _ if self.is_random(State::Column(column), entity) => format!("{}: random", declared.name),
                ValueType::Text => format!("{}: {:?}", declared.name, store.text(word)),
                ty => format!("{}: {}", declared.name, play.state.print(word, ty)),
            }
        });
        let mark = play.content.compiled.marks.timed[table.index()];
        let is_time_random = mark.is_some_and(|mark| self.is_random(State::Variable(mark), entity));
        let (view, timer) = (play.state.view(), mark.and_then(|mark| store.timer(mark, entity)));
        let until = match timer {
            Some(_) if is_time_random => " for a random time".into(),
            until => printed_timer(store, until),
        };
        let text = match cells.collect::<Vec<_>>().join(", ") {
            cells if cells.is_empty() => format!("spawns {name}{until}"),
            cells => format!("spawns {name} {{ {cells} }}{until}"),
        };
        let cells = store.schema()[table].columns.iter().map(|&column| {
            let value = || view.held(Target::Column(column), entity, None).0;
            (
                store.schema()[column].name.to_string(),
                (!self.is_random(State::Column(column), entity)).then(value),
            )
        });
        let until = timer.filter(|_| !is_time_random).map(|day| view.date(Date::from_word(day)));
        let table = store.schema()[table].name.to_string();
        Line::new(PreviewKind::Spawn { table, cells: cells.collect(), until }, text)
    }
}

/// `None` for the engine's own marks, and for a place of nobody's.
fn topic_of(play: &Play, target: Target, owner: Entity) -> Option<Topic> {
    let schema = play.content.program().schema();
    let topic = match target {
        Target::Column(column) => Topic::Row(schema[column].table, owner.seat(), Some(column)),
        Target::Variable(id) => {
            schema.variables.get(id.index()).map(|_| Topic::Variable(id, owner.seat()))?
        }
    };
    target
        .owner(schema)
        .is_none_or(|table| play.state.store.seats(table).row_of(owner).is_some())
        .then_some(topic)
}
