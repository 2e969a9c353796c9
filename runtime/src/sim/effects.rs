//! Changes to the world, one at a time.

use fief_lang::bytecode::{Effect, Fill, Kernel, Target};
use fief_lang::program::{EventId, TemplateId};
use fief_lang::source::Span;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::{FaultKind, Op, Outcome};
use fief_store::{ColumnId, Entity, Shape, TableId, Timer, ValueType, VariableId, Word};

use super::State;
use crate::content::Loaded;
use crate::exec::{Effects, Engine, Invocation, Origin, Subject, map_key, read};

/// A world beside its content.
pub struct Play<'a> {
    pub content: &'a Loaded,
    pub state: &'a mut State,
}

/// What a write makes of a place's value. `None` if it must keep the old one.
#[inline]
pub fn combined(old: Word, combine: Option<Op>, value: Word, ty: ValueType) -> Outcome<Option<Word>> {
    let (new, fault) = combine.map_or((value, None), |op| op.apply([old, value, 0, 0]));
    if ty == ValueType::Num && not_finite(new) != 0 {
        return (None, Some(FaultKind::StoredNotFinite));
    }
    (Some(new), fault)
}

/// What a write with these arguments does to a variable's timer.
pub fn timer_of(combine: Option<Op>, args: &[Word]) -> Timer {
    match (args.get(2), combine) {
        (Some(&date), _) => Timer::Until(date),
        (None, Some(_)) => Timer::Keep,
        (None, None) => Timer::End,
    }
}

impl Effects for Play<'_> {
    #[inline(always)]
    fn engine(&mut self) -> Engine<'_> {
        self.state.engine()
    }

    #[inline(always)]
    fn sees_every_write(&self) -> bool {
        !self.state.watches.is_empty()
    }

    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let (owner, writer) = (Entity(args.first().copied().unwrap_or(0)), self.state.writer);
        let result = self.apply_unwatched(effect, owner, args, origin);
        self.tell_watches(|watches, world| {
            watches.notice_effect(world, effect, owner, writer.at(origin.span))
        });
        result
    }

    #[inline]
    fn begin(&mut self, event: EventId, owners: &[Entity]) {
        let context = &mut self.state.context;
        context.history.count_runs(event, owners, context.limits.fired_bytes);
        if self.state.narrates {
            self.narrate_beginnings(event, owners);
        }
    }

    #[inline(always)]
    fn has_queued_events(&self) -> bool {
        !self.state.queue.is_empty()
    }

    fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64) {
        self.state.raise(span, kind, subject, count);
    }
}

impl Play<'_> {
    /// Runs a routine that is no event's, and so has all of a day's turns.
    pub(super) fn call(&mut self, kernel: &Kernel, values: &mut [Word], subject: Subject) {
        let turns_left = &mut { self.state.context.limits.turns_for_day };
        Invocation { kernel, values, subject, turns_left }.run(self);
    }

    #[cold]
    fn narrate_beginnings(&mut self, event: EventId, owners: &[Entity]) {
        owners
            .iter()
            .for_each(|&owner| self.state.report(format!("event {}", self.name_event(event, owner))));
    }

    /// `famine on Location.cairo`.
    pub fn name_event(&self, event: EventId, owner: Entity) -> String {
        let event = &self.content.program()[event];
        match event.table {
            Some(table) => {
                format!("{} on {}", event.name, self.state.print(owner.0, ValueType::Entity(table)))
            }
            None => event.name.to_string(),
        }
    }

    #[inline(always)]
    fn apply_unwatched(&mut self, effect: &Effect, owner: Entity, args: &[Word], origin: Origin) -> Word {
        let state = &mut *self.state;
        match *effect {
            Effect::Write { target, combine } => {
                let old = combine.map_or(0, |_| read(&state.store, target, owner));
                match (target, state.new_value(target, old, combine, args[1], origin)) {
                    (Target::Column(column), Some(new)) => state.store.set(column, owner, new),
                    (Target::Variable(variable), Some(new)) => {
                        state.store.set_variable(variable, owner, new, timer_of(combine, args))
                    }
                    (_, None) => {}
                }
            }
            Effect::WriteEntry { map, combine } => state.write_entry(map, combine, args, origin),
            Effect::Insert(list) => state.store.insert(list, owner, Entity(args[1])),
            Effect::Delete(variable) => {
                if let Some(member) = map_key(&state.store, origin.texts, variable, args[1]) {
                    state.store.delete(variable, owner, member);
                }
            }
            Effect::Clear(variable) => state.store.clear(variable, owner),
            Effect::Spawn { table, template, ref columns } => {
                return self.spawn(table, template, columns, args, origin).0;
            }
            Effect::Remove(table) => state.start_leaving(table, owner),
            Effect::Unpair(table) => {
                state.start_leaving(table, state.store.pair(table, owner, Entity(args[1])))
            }
            Effect::Fire(event) => self.fire(event, owner, args[1], &args[2..], origin),
            Effect::Log => {
                let text = origin.texts.get(&state.store, args[0]).to_string();
                state.log(text, origin.span, origin.subject);
            }
            Effect::Begin(event) => self.begin(event, &[owner]),
            Effect::Say => state.said.push(origin.texts.get(&state.store, args[0]).to_string()),
            Effect::Command(_) | Effect::Probe(_) => unreachable!("it is not an effect on the world"),
        }
        0
    }

    /// Gives the empty link if the spawn is dropped or cancelled.
    fn spawn(
        &mut self,
        table: TableId,
        template: Option<TemplateId>,
        columns: &[ColumnId],
        values: &[Word],
        origin: Origin,
    ) -> Entity {
        // A default that is a routine may spawn too, so the buffer is taken out.
        let mut cells = std::mem::take(&mut self.state.spare_cells);
        cells.clear();
        for (&column, &value) in columns.iter().zip(values) {
            let value = self.state.new_value(Target::Column(column), 0, None, value, origin);
            cells.extend(value.map(|value| (column, value)));
        }
        let entity = match self.state.existing_pair(table, &cells) {
            Some(pair) => {
                cells.iter().for_each(|&(column, value)| self.state.store.set(column, pair, value));
                pair
            }
            None => self.spawn_anew(table, template, &mut cells, origin),
        };
        self.state.spare_cells = cells;
        entity
    }

    fn spawn_anew(
        &mut self,
        table: TableId,
        template: Option<TemplateId>,
        cells: &mut Vec<(ColumnId, Word)>,
        origin: Origin,
    ) -> Entity {
        let (compiled, state) = (&self.content.compiled, &mut *self.state);
        let maker = template.map_or(&compiled.makers[table.index()], |id| &compiled.templates[id.index()]);
        let given = cells.len();
        let is_given =
            |cells: &[(ColumnId, Word)], column| cells[..given].iter().any(|cell| cell.0 == column);
        for &(column, ref fill) in &maker.fills {
            match *fill {
                _ if is_given(cells, column) => {}
                Fill::Value(value) => cells.push((column, value)),
                Fill::Symbol(symbol) => cells.push((column, state.context.symbols[symbol.index()])),
                Fill::Routine(_) => {}
            }
        }
        let has_room = state.store.seats(table).count() < state.context.limits.rows;
        let Some(entity) = has_room.then(|| state.store.spawn(table, cells).ok()).flatten() else {
            state.raise(origin.span, FaultKind::TooManyRows, origin.subject, 1);
            return Entity::EMPTY;
        };
        state.context.makers.note(&state.store, table, entity);
        for (column, fill) in &maker.fills {
            if let (Fill::Routine(kernel), false) = (fill, is_given(cells, *column)) {
                let missing_before = self.state.faults.last_missing.take();
                self.call(kernel, &mut [entity.0], Some((table, entity)));
                if std::mem::replace(&mut self.state.faults.last_missing, missing_before).is_some() {
                    self.state.store.cancel_spawn(table, entity);
                    return Entity::EMPTY;
                }
            }
        }
        self.queue_spawn_hooks(table, entity, origin.span);
        entity
    }
}

impl State {
    #[inline]
    fn new_value(
        &mut self,
        target: Target,
        old: Word,
        combine: Option<Op>,
        value: Word,
        origin: Origin,
    ) -> Option<Word> {
        let ty = target.ty(self.store.schema());
        let (new, fault) = combined(old, combine, origin.texts.keep(&mut self.store, value, ty), ty);
        if let Some(kind) = fault {
            self.raise(origin.span, kind, origin.subject, 1);
        }
        new
    }

    fn write_entry(&mut self, map: VariableId, combine: Option<Op>, args: &[Word], origin: Origin) {
        let Shape::Map { key, .. } = self.store.schema()[map].shape else { return };
        let (owner, key) = (Entity(args[0]), origin.texts.keep(&mut self.store, args[1], key));
        let old = self.store.entry(map, owner, key);
        if let Some(new) = self.new_value(Target::Variable(map), old, combine, args[2], origin) {
            self.store.set_entry(map, owner, key, new);
        }
    }

    /// Writes entries that a map has already, for as long as that has no fault and drops none. Gives how many it did.
    #[inline]
    pub(super) fn update_entries(
        &mut self,
        map: VariableId,
        combine: Option<Op>,
        entries: impl Iterator<Item = [Word; 3]>,
    ) -> usize {
        let (shape, store) = (self.store.schema()[map].shape, &mut self.store);
        let is_number = matches!(shape.value(), ValueType::Int | ValueType::Num);
        if !is_number || shape.key() == ValueType::Text || !self.watches.is_empty() {
            return 0;
        }
        let is_num = shape.value() == ValueType::Num;
        let sound = |(new, fault): Outcome, operand: Word| {
            (fault.is_none() && !(is_num && not_finite(new) | not_finite(operand) != 0)).then_some(new)
        };
        match combine {
            Some(Op::AddInt) => store.update_entries(map, entries, |old, more| {
                Some((old as i64).checked_add(more as i64)? as Word)
            }),
            Some(op) => store.update_entries(map, entries, |old, by| sound(op.apply([old, by, 0, 0]), by)),
            None => store.update_entries(map, entries, |_, new| sound((new, None), new)),
        }
    }

    /// The row that a relation has for these cells' ends, or the empty link if one of them is nobody.
    pub fn existing_pair(&self, table: TableId, cells: &[(ColumnId, Word)]) -> Option<Entity> {
        let schema = self.store.schema();
        let relation = schema[table].relation()?;
        let end = |link: ColumnId| {
            let entity = Entity(cells.iter().find(|cell| cell.0 == link)?.1);
            self.store.seats(schema[link].target()?).row_of(entity).map(|_| entity)
        };
        match end(relation.from).zip(end(relation.to)) {
            Some((from, to)) => Some(self.store.pair(table, from, to)).filter(|pair| !pair.is_empty()),
            None => Some(Entity::EMPTY),
        }
    }
}
