//! Changes to the world, one at a time.

use fief_lang::bytecode::{Effect, Fill, Target};
use fief_lang::program::TemplateId;
use fief_lang::source::Span;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::{FaultKind, Op, Outcome};
use fief_store::{ColumnId, Entity, Shape, Store, TableId, Timer, ValueType, VariableId, Word};

use crate::faults::Culprit;
use crate::game::Game;
use crate::machine::{Texts, map_key};

/// Where an effect comes from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub span: Span,
    pub culprit: Culprit,
    /// Holds the built texts among its arguments.
    pub texts: &'a Texts,
}

#[inline(always)]
pub fn read(store: &Store, target: Target, owner: Entity) -> Word {
    match target {
        Target::Column(column) => store.get(column, owner),
        Target::Variable(variable) => store.variable(variable, owner),
    }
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

impl Game {
    /// Gives a spawn's entity.
    pub fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let owner = Entity(args.first().copied().unwrap_or(0));
        let result = self.apply_unwatched(effect, owner, args, origin);
        if !self.watches.is_empty() {
            self.notice_effect(effect, owner, origin.span);
        }
        result
    }

    #[inline(always)]
    fn apply_unwatched(&mut self, effect: &Effect, owner: Entity, args: &[Word], origin: Origin) -> Word {
        match *effect {
            Effect::Write { target, combine } => {
                let old = combine.map_or(0, |_| read(&self.store, target, owner));
                match (target, self.new_value(target, (old, combine, args[1]), origin)) {
                    (Target::Column(column), Some(new)) => self.store.set(column, owner, new),
                    (Target::Variable(variable), Some(new)) => {
                        self.store.set_variable(variable, owner, new, timer_of(combine, args))
                    }
                    (_, None) => {}
                }
            }
            Effect::WriteEntry { map, combine } => self.write_entry((map, combine), args, origin),
            Effect::Insert(list) => self.store.insert(list, owner, Entity(args[1])),
            Effect::Delete(variable) => {
                if let Some(member) = map_key(&self.store, origin.texts, variable, args[1]) {
                    self.store.delete(variable, owner, member);
                }
            }
            Effect::Clear(variable) => self.store.clear(variable, owner),
            Effect::Spawn { table, template, ref columns } => {
                return self.spawn((table, template), columns, args, origin).0;
            }
            Effect::Remove(table) => self.start_leaving(table, owner),
            Effect::Unpair(table) => {
                self.start_leaving(table, self.store.pair(table, owner, Entity(args[1])))
            }
            Effect::Fire(event) => self.fire(event, (owner, args[1]), &args[2..], origin),
            Effect::Log => {
                let text = origin.texts.get(&self.store, args[0]).to_string();
                self.log(text, origin.span, origin.culprit);
            }
            Effect::Begin(event) => self.begin(event, owner),
            Effect::Say => self.said.push(origin.texts.get(&self.store, args[0]).to_string()),
            Effect::Command(_) | Effect::Probe(_) => unreachable!("it is not an effect on the world"),
        }
        0
    }

    #[inline]
    fn new_value(
        &mut self,
        target: Target,
        (old, combine, value): (Word, Option<Op>, Word),
        origin: Origin,
    ) -> Option<Word> {
        let ty = target.ty(self.store.schema());
        let (new, fault) = combined(old, combine, origin.texts.keep(&mut self.store, value, ty), ty);
        if let Some(kind) = fault {
            self.fault(origin.span, kind, origin.culprit, 1);
        }
        new
    }

    fn write_entry(&mut self, (map, combine): (VariableId, Option<Op>), args: &[Word], origin: Origin) {
        let Shape::Map { key, .. } = self.store.schema()[map].shape else { return };
        let (owner, key) = (Entity(args[0]), origin.texts.keep(&mut self.store, args[1], key));
        let old = self.store.entry(map, owner, key);
        if let Some(new) = self.new_value(Target::Variable(map), (old, combine, args[2]), origin) {
            self.store.set_entry(map, owner, key, new);
        }
    }

    /// Gives the empty link if the spawn is dropped or cancelled.
    fn spawn(
        &mut self,
        (table, template): (TableId, Option<TemplateId>),
        columns: &[ColumnId],
        values: &[Word],
        origin: Origin,
    ) -> Entity {
        let mut cells = std::mem::take(&mut self.spare_cells);
        cells.clear();
        for (&column, &value) in columns.iter().zip(values) {
            cells.extend(
                self.new_value(Target::Column(column), (0, None, value), origin).map(|value| (column, value)),
            );
        }
        let entity = match self.existing_pair(table, &cells) {
            Some(pair) => {
                cells.iter().for_each(|&(column, value)| self.store.set(column, pair, value));
                pair
            }
            None => self.spawn_anew((table, template), &mut cells, origin),
        };
        self.spare_cells = cells;
        entity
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

    fn spawn_anew(
        &mut self,
        (table, template): (TableId, Option<TemplateId>),
        cells: &mut Vec<(ColumnId, Word)>,
        origin: Origin,
    ) -> Entity {
        let content = self.content.clone();
        let maker = template
            .map_or(&content.compiled.makers[table.index()], |id| &content.compiled.templates[id.index()]);
        let given = cells.len();
        let is_given =
            |cells: &[(ColumnId, Word)], column| cells[..given].iter().any(|cell| cell.0 == column);
        for &(column, ref fill) in &maker.fills {
            match *fill {
                _ if is_given(cells, column) => {}
                Fill::Value(value) => cells.push((column, value)),
                Fill::Symbol(symbol) => cells.push((column, self.facts.symbols[symbol.index()])),
                Fill::Routine(_) => {}
            }
        }
        let has_room = self.store.seats(table).count() < self.facts.limits.rows;
        let Some(entity) = has_room.then(|| self.store.spawn(table, cells).ok()).flatten() else {
            self.fault(origin.span, FaultKind::TooManyRows, origin.culprit, 1);
            return Entity::EMPTY;
        };
        self.facts.makers.note(&self.store, table, entity);
        for (column, fill) in &maker.fills {
            if let (Fill::Routine(kernel), false) = (fill, is_given(cells, *column)) {
                let (missing_before, mut turns) = (self.last_missing.take(), self.facts.limits.turns_for_day);
                self.call(kernel, &mut [entity.0], Some((table, entity)), &mut turns);
                if std::mem::replace(&mut self.last_missing, missing_before).is_some() {
                    self.store.cancel_spawn(table, entity);
                    return Entity::EMPTY;
                }
            }
        }
        self.queue_spawn_hooks(table, entity, origin.span);
        entity
    }
}
