//! What a previewed effect does, as data.

use fief_lang::bytecode::{Effect, Target};
use fief_lang::program::EventId;
use fief_stdlib::Op;
use fief_stdlib::calendar::Date;
use fief_store::{Entity, Shape, ValueType, Word};

use crate::exec::{Origin, View};
use crate::sim::Play;
use crate::types::{self, Change, PreviewKind, Value};

/// A place lists no more of its members or entries than this.
const MOST_KEYS: usize = 100;

pub fn fire(play: &Play, event: EventId, owner: Entity, due: Option<Word>) -> PreviewKind {
    let (event, view) = (&play.content.program()[event], play.state.view());
    let date = due.map(Date::from_word).filter(|&due| due > view.context.today).map(|due| view.date(due));
    PreviewKind::Fire {
        event: event.name.to_string(),
        on: event.table.and_then(|it| view.handle(it, owner)),
        date,
    }
}

/// A write that is about to be made.
pub struct Write {
    target: Target,
    owner: Entity,
    /// Each key that it touches, or else one without a key, with the value so far.
    places: Vec<(Option<(Word, Value)>, Value)>,
    /// What the script adds, and for how long.
    amount: Option<f64>,
    until: Option<types::Date>,
}

/// A text that the store has never held is the key of no entry.
fn held(
    view: View,
    target: Target,
    owner: Entity,
    key: Option<&(Word, Value)>,
) -> (Value, Option<types::Date>) {
    let has_texts =
        matches!(target, Target::Variable(id) if view.store.schema()[id].shape.key() == ValueType::Text);
    let word = key.map(|key| match key {
        (_, Value::Text(text)) if has_texts => view.store.find_text(text).unwrap_or(u32::MAX.into()),
        &(word, _) => word,
    });
    view.held(target, owner, word)
}

impl Write {
    pub fn new(
        play: &Play,
        target: Target,
        owner: Entity,
        effect: &Effect,
        args: &[Word],
        origin: Origin,
    ) -> Write {
        let (view, schema) = (play.state.view(), play.state.store.schema());
        let (mut keys, mut is_single) = (vec![], false);
        let (combine, operand) = match *effect {
            Effect::Write { combine, .. } => (combine, Some(1)),
            Effect::WriteEntry { combine, .. } => (combine, Some(2)),
            Effect::Insert(_) => (None, Some(1)),
            _ => (None, None),
        };
        match (effect, target) {
            (Effect::Clear(_), Target::Variable(id)) if !matches!(schema[id].shape, Shape::Single(_)) => {
                view.store.first_members(id, owner, MOST_KEYS, &mut keys)
            }
            (Effect::WriteEntry { .. } | Effect::Insert(_) | Effect::Delete(_), _) => keys.push(args[1]),
            _ => is_single = true,
        }
        let keys = keys.into_iter().take(MOST_KEYS).map(|key| match target {
            Target::Variable(id) if schema[id].shape.key() != ValueType::Text => {
                Some((key, view.value(key, schema[id].shape.key())))
            }
            _ => Some((key, Value::Text(origin.texts.get(view.store, key).into()))),
        });
        let places = keys.chain(is_single.then_some(None)).map(|key| {
            let before = held(view, target, owner, key.as_ref()).0;
            (key, before)
        });
        let amount = combine.zip(operand).and_then(|(op, at)| match op {
            Op::AddInt => Some(args[at] as i64 as f64),
            Op::SubInt => Some(-(args[at] as i64 as f64)),
            Op::AddNum => Some(f64::from_bits(args[at])),
            Op::SubNum => Some(-f64::from_bits(args[at])),
            _ => None,
        });
        let until = operand.and_then(|at| args.get(at + 1)).map(|&day| view.date(Date::from_word(day)));
        Write { target, owner, places: places.collect(), amount, until }
    }

    /// Once it has been made.
    pub fn known(self, play: &Play) -> Vec<Change> {
        let (view, Write { target, owner, .. }) = (play.state.view(), &self);
        let changes = self.places.iter().map(|(key, before)| {
            let (after, until) = held(view, *target, *owner, key.as_ref());
            let change = view.change(*target, *owner, key.clone().map(|key| key.1));
            Change { until, ..change }.between(before.clone(), after)
        });
        changes.filter(|change| change.before != change.after || self.until.is_some()).collect()
    }

    /// With only what the script says. Which keys a cleared list had is not known.
    pub fn unknown(mut self, play: &Play) -> Vec<Change> {
        let key = self.places.pop().and_then(|(key, _)| key).filter(|_| self.places.is_empty());
        let change = play.state.view().change(self.target, self.owner, key.map(|key| key.1));
        vec![Change { amount: self.amount, until: self.until, ..change }]
    }
}

/// Two writes to one place are one change.
pub fn merge(all: &mut Vec<Change>, later: Vec<Change>) {
    for change in later {
        let earlier = all.iter().position(|earlier| earlier.key == change.key).map(|at| all.remove(at));
        let merged = match (earlier, change.after.clone()) {
            (Some(Change { before: Some(before), .. }), Some(after)) => change.between(before, after),
            (Some(earlier), _) => {
                let amount = earlier.amount.zip(change.amount).map(|(first, second)| first + second);
                Change { before: None, amount, ..change }
            }
            (None, _) => change,
        };
        let is_undone = merged.before.is_some() && merged.before == merged.after && merged.until.is_none();
        all.extend((!is_undone && all.len() < MOST_KEYS).then_some(merged));
    }
}
