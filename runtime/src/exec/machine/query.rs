//! Look-ups that each lane makes for itself.

use fief_lang::bytecode::{Instruction, Query};
use fief_lang::qualified::bare;
use fief_stdlib::calendar::Date;
use fief_stdlib::compare::Comparison;
use fief_stdlib::tile::{Lanes, Mask};
use fief_stdlib::{FaultKind, Outcome, dice};
use fief_store::{ColumnId, Entity, Lane, Seat, Shape, Store, TableId, ValueType, VariableId, Word};

use super::{Machine, Texts, View};

impl Machine<'_> {
    pub(super) fn query(&mut self, query: Query, instruction: &Instruction) {
        let (frame, texts, view) = (&mut *self.scratch.frame, &self.scratch.texts, self.access.view());
        let arg = |position: usize| instruction.args.get(position).copied();
        let singles = [0, 1].map(|position| arg(position).map_or(Some(0), |arg| frame.single(arg)));
        let first_hoisted = self.first_hoisted;
        let ask = |a: Word, b: Word| answer(query, [a, b], view, texts, first_hoisted);

        if let [Some(a), Some(b)] = singles {
            let (word, fault) = ask(a, b);
            match query.gives_flag() {
                true => frame.set_flag(instruction, Mask::splat(word != 0)),
                false => frame.set_single(instruction, word),
            }
            return fault.into_iter().for_each(|kind| frame.raise_in_all(instruction, kind));
        }
        if query.gives_flag() {
            let [a, b] =
                [0, 1].map(|position| arg(position).map_or(Lanes::One(0), |arg| frame.lanes(arg, view)));
            let mut mask = Mask::NONE;
            if query == Query::SameText && texts.is_empty() {
                mask = Comparison::Equal.apply_to_tile(view.context.vectors, frame.len, a, b);
            } else {
                frame
                    .live(instruction)
                    .lanes()
                    .for_each(|lane| mask.set(lane, ask(a.get(lane), b.get(lane)).0 != 0));
            }
            return frame.set_flag(instruction, mask);
        }
        frame.fill(instruction, |frame, out, faults| {
            let [a, b] =
                [0, 1].map(|position| arg(position).map_or(Lanes::One(0), |arg| frame.lanes(arg, view)));
            match (query, a) {
                (Query::Column(column), Lanes::Many(entities)) => view.store.get_many(column, entities, out),
                (Query::Hoisted(id), Lanes::Many(entities)) => {
                    let column = &view.context.hoisted[first_hoisted + id.index()];
                    out.iter_mut().zip(entities).for_each(|(out, &entity)| *out = column.get(Entity(entity)));
                }
                _ => {
                    out.fill(0);
                    for lane in frame.live(instruction).lanes() {
                        let (word, fault) = ask(a.get(lane), b.get(lane));
                        out[lane] = word;
                        faults
                            .extend(fault.map(|kind| super::FaultRecord::once(lane, instruction.span, kind)));
                    }
                }
            }
        });
    }
}

#[inline]
pub fn answer(query: Query, [a, b]: [Word; 2], view: View, texts: &Texts, first_hoisted: usize) -> Outcome {
    let (store, entity) = (view.store, Entity(a));
    let word = match query {
        Query::Column(column) => store.get(column, entity),
        Query::Hoisted(id) => view.context.hoisted[first_hoisted + id.index()].get(entity),
        Query::Variable(variable) => store.variable(variable, entity),
        Query::Entry(map) => map_key(store, texts, map, b).map_or(0, |key| store.entry(map, entity, key)),
        Query::Contains(variable) => map_key(store, texts, variable, b)
            .is_some_and(|member| store.contains(variable, entity, member))
            .into(),
        Query::DaysLeft(variable) => {
            let until = match store.schema()[variable].shape {
                Shape::Single(_) => store.timer(variable, entity),
                _ => map_key(store, texts, variable, b)
                    .and_then(|key| store.entry_timer(variable, entity, key)),
            };
            until.map_or(0, |until| Date::from_word(until).days_since(view.context.today).max(0) as Word)
        }
        Query::LastHolder(table) => store.last_holder(table, entity).0,
        Query::Exists(table) => store.seats(table).row_of(entity).is_some().into(),
        Query::Present(table) => store.seats(table).is_present(entity).into(),
        Query::Leaving(table) => store.seats(table).is_leaving(entity).into(),
        Query::Key(table) => store.key(table, entity),
        Query::Occupant(table) => {
            u32::try_from(a).map_or(0, |seat| store.seats(table).occupant(Seat(seat)).0)
        }
        Query::NearestOccupant(table) => {
            let seat = (a as i64).min(i64::from(store.seats(table).seat_count()) - 1).max(0);
            return (
                Entity::new(Seat(seat as u32), 0).0,
                (seat != a as i64).then_some(FaultKind::SeatOutsideTable),
            );
        }
        Query::Pair(table) => store.pair(table, entity, Entity(b)).0,
        Query::Count(table) => store.seats(table).count().into(),
        Query::LinkedCount(link) => store.linked_count(link, entity).into(),
        Query::MemberCount(variable) => store.member_count(variable, entity) as Word,
        Query::Identity(table) => identity(store, table, entity),
        Query::MemberIdentity(id) => {
            store.schema()[id].members.get(a as usize).map_or(0, |name| dice::of_name(bare(name)))
        }
        Query::TextIdentity => dice::of_name(texts.get(store, a)),
        Query::SameText => (a == b || texts.get(store, a) == texts.get(store, b)).into(),
        Query::TextBefore => (texts.get(store, a) < texts.get(store, b)).into(),
        Query::Fired(event, false) => view.context.history.all_runs(event),
        Query::Fired(event, true) => {
            let runs = view.context.history.runs_for(event, entity);
            return (runs.unwrap_or(0), runs.is_none().then_some(FaultKind::NotCounted));
        }
        Query::Waiting(topic) => store.agenda(Lane::Waiting).holds(topic, entity).into(),
        Query::NextTry(event) => view.context.history.next_try(event, entity),
    };
    (word, None)
}

/// A built text that was never interned is no key of any map.
pub fn map_key(store: &Store, texts: &Texts, variable: VariableId, key: Word) -> Option<Word> {
    match store.schema()[variable].shape {
        Shape::Map { key: ValueType::Text, .. } if Texts::is_built(key) => {
            store.find_text(texts.get(store, key))
        }
        _ => Some(key),
    }
}

/// What the dice count an entity as.
#[inline]
pub fn identity(store: &Store, table: TableId, entity: Entity) -> u64 {
    let schema = store.schema();
    match schema[table].relation() {
        Some(relation) => {
            let end = |link: ColumnId| {
                schema[link]
                    .target()
                    .map_or(0, |target| identity(store, target, Entity(store.get(link, entity))))
            };
            dice::of_pair(end(relation.from), end(relation.to), relation.symmetric)
        }
        None if schema[table].keyed => store.key_hash(table, entity).unwrap_or(entity.0),
        None => entity.0,
    }
}
