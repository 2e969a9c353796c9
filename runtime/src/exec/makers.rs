//! Which of a world's clones made each entity and choice.

use std::collections::BTreeMap;

use fief_store::{Entity, Lane, Store, TableId, Ticket};

use crate::types::WorldId;

/// Two clones give the same seats and tickets to different entities and choices. So a handle also names the
/// clone in which its entity or choice was made.
#[derive(Clone)]
pub struct Makers {
    /// The world that all the clones come from.
    first: WorldId,
    own: WorldId,
    /// By table, and then by seat, or in an archive by row. Those past the end are the first world's.
    entities: Vec<Vec<WorldId>>,
    /// The choices that were waiting when this clone was made. All others are its own.
    choices: BTreeMap<Ticket, WorldId>,
}

fn place(store: &Store, table: TableId, entity: Entity) -> Option<usize> {
    let row = store.seats(table).row_of(entity)?;
    Some(if store.schema()[table].is_archive() { row.index() } else { entity.seat().index() })
}

impl Makers {
    pub fn new(world: WorldId) -> Makers {
        Makers { first: world, own: world, entities: vec![], choices: BTreeMap::new() }
    }

    pub fn for_clone(&self, store: &Store) -> Makers {
        let waiting = store.agenda(Lane::Waiting).iter();
        let choices = waiting.map(|(ticket, _)| (ticket, self.of_choice(ticket))).collect();
        Makers { first: self.first, own: WorldId::fresh(), entities: self.entities.clone(), choices }
    }

    /// Takes note of a row that has just been spawned or archived.
    #[inline]
    pub fn note(&mut self, store: &Store, table: TableId, entity: Entity) {
        if self.own != self.first
            && let Some(place) = place(store, table, entity)
        {
            self.entities.resize(store.schema().tables.len(), vec![]);
            let makers = &mut self.entities[table.index()];
            makers.resize(makers.len().max(place + 1), self.first);
            makers[place] = self.own;
        }
    }

    /// `None` for nobody.
    #[inline]
    pub fn of_entity(&self, store: &Store, table: TableId, entity: Entity) -> Option<WorldId> {
        let place = place(store, table, entity)?;
        Some(
            self.entities
                .get(table.index())
                .and_then(|makers| makers.get(place))
                .copied()
                .unwrap_or(self.first),
        )
    }

    pub fn of_choice(&self, ticket: Ticket) -> WorldId {
        self.choices.get(&ticket).copied().unwrap_or(self.own)
    }

    pub fn heap_bytes(&self) -> usize {
        self.entities.iter().map(|makers| size_of_val(&makers[..])).sum()
    }
}
