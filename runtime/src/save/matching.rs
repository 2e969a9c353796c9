//! What in a save's schema stands for what in the packs'. It goes by name, never by position.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use fief_lang::qualified::bare;
use fief_store::{
    ColumnId, DeclarationKind as Kind, EnumId, Lane, Schema, Shape, Store, TableId, TableKind, TopicId,
    ValueType, VariableId, Word,
};

use super::counted;
use super::names::{Name, Names, pair_up};

pub struct Matching<'a> {
    pub old: &'a Schema,
    pub new: &'a Schema,
    /// By new id, the old one. So are the next three.
    pub tables: Vec<Option<TableId>>,
    pub columns: Vec<Option<ColumnId>>,
    pub variables: Vec<Option<VariableId>>,
    enums: Vec<Option<EnumId>>,
    /// By old id: the same event's topic, if it is for the same table.
    pub topics: Vec<Option<TopicId>>,
    /// By old enum and member.
    pub members: Vec<Vec<Option<Word>>>,
}

/// The save's names, and the packs'.
type Sides<'s, 'a> = [&'s Names<'a>; 2];

/// The name of an engine's mark or of a topic is a word and an event's name.
pub fn event_of(name: &str) -> &str {
    name.split_once(' ').map_or("", |(_, event)| event)
}

impl<'a> Matching<'a> {
    pub fn new(old: &'a Schema, new: &'a Schema, names: Sides<'_, 'a>) -> Matching<'a> {
        let mut matching = Matching {
            old,
            new,
            tables: vec![None; new.tables.len()],
            columns: vec![None; new.columns.len()],
            variables: vec![None; new.variables.len()],
            enums: vec![],
            topics: vec![],
            members: old.enums.iter().map(|declared| vec![None; declared.members.len()]).collect(),
        };
        matching.match_enums(names);
        matching.match_tables(names);
        matching.match_variables([None, None], names);
        for table in new.table_ids().filter(|&table| !new[table].is_archive()) {
            if let Some(old_table) = matching.tables[table.index()] {
                matching.match_columns([old_table, table], names);
                matching.match_variables([Some(old_table), Some(table)], names);
            }
        }
        for (table, old_table) in new.table_ids().zip(&matching.tables) {
            if let Some((then, now)) = old_table.and_then(|table| old.returns(table)).zip(new.returns(table))
            {
                then.into_iter()
                    .zip(now)
                    .for_each(|(then, now)| matching.variables[now.index()] = Some(then));
            }
        }
        matching.match_events(names);
        matching
    }

    /// Whether a value of the old type can become one of the new.
    pub fn converts(&self, old: ValueType, new: ValueType) -> bool {
        match (old, new) {
            (ValueType::Int, ValueType::Num) => true,
            (ValueType::Enum(old), ValueType::Enum(new)) => self.enums[new.index()] == Some(old),
            (ValueType::Entity(old), ValueType::Entity(new)) => self.tables[new.index()] == Some(old),
            _ => old == new,
        }
    }

    /// `None` for an enum member that has been dropped. Entities and texts are left as they are.
    pub fn convert(&self, value: Word, from: ValueType, to: ValueType) -> Option<Word> {
        match (from, to) {
            (ValueType::Int, ValueType::Num) => Some((value as i64 as f64).to_bits()),
            (ValueType::Enum(id), _) => *self.members[id.index()].get(value as usize)?,
            _ => Some(value),
        }
    }

    fn match_enums(&mut self, names: Sides<'_, 'a>) {
        let schemas = [self.old, self.new];
        let [old, new] = [0, 1].map(|side| {
            schemas[side]
                .enums
                .iter()
                .map(|declared| names[side].get(Kind::Enum, "", &declared.name))
                .collect::<Vec<_>>()
        });
        self.enums = pair_up(&old, &new, |_, _| true).into_iter().map(|from| from.map(EnumId::new)).collect();
        for (to, from) in (0..).map(EnumId).zip(&self.enums).filter_map(|(to, from)| Some((to, (*from)?))) {
            let [old, new] = [(0, from), (1, to)].map(|(side, id)| {
                let declared = &schemas[side][id];
                let members = declared.members.iter();
                members
                    .map(|member| names[side].get(Kind::Member, &declared.name, member))
                    .collect::<Vec<_>>()
            });
            for (now, then) in (0..).zip(pair_up(&old, &new, |_, _| true)) {
                then.into_iter().for_each(|then| self.members[from.index()][then] = Some(now));
            }
        }
    }

    fn match_tables(&mut self, names: Sides<'_, 'a>) {
        let (old, new) = (self.old, self.new);
        let [(old_ids, old_names), (new_ids, new_names)] =
            [(old, names[0]), (new, names[1])].map(|(schema, names)| {
                let declared = schema.table_ids().filter(|&table| !schema[table].is_archive());
                declared
                    .map(|table| (table, names.get(Kind::Table, "", &schema[table].name)))
                    .collect::<(Vec<_>, Vec<_>)>()
            });
        let symmetry = |schema: &Schema, table: TableId| schema[table].relation().map(|ends| ends.symmetric);
        let fits = |from: usize, to: usize| symmetry(old, old_ids[from]) == symmetry(new, new_ids[to]);
        for (table, from) in new_ids.iter().zip(pair_up(&old_names, &new_names, fits)) {
            self.tables[table.index()] = from.map(|from| old_ids[from]);
        }
        while let Some(relation) = new.table_ids().find(|&table| self.has_other_ends(table)) {
            self.tables[relation.index()] = None;
        }
        for table in new.table_ids() {
            if let TableKind::Archive { of } = new[table].kind {
                self.tables[table.index()] = self.tables[of.index()].and_then(|then| old[then].archive);
            }
        }
    }

    fn has_other_ends(&self, table: TableId) -> bool {
        let then = self.tables[table.index()].and_then(|old| self.old[old].relation());
        then.zip(self.new[table].relation()).is_some_and(|(then, now)| {
            let is_same = |old: ColumnId, new: ColumnId| self.converts(self.old[old].ty, self.new[new].ty);
            !(is_same(then.from, now.from) && is_same(then.to, now.to))
        })
    }

    fn match_columns(&mut self, [from, to]: [TableId; 2], names: Sides<'_, 'a>) {
        let (old, new) = (&self.old[from], &self.new[to]);
        let named = |schema: &'a Schema, table: TableId, names: &Names<'a>| -> Vec<Name<'a>> {
            let columns = schema[table].columns.iter().map(|&column| &schema[column]);
            columns
                .map(|column| {
                    names.get(Kind::Column, &schema[table].name, &column.name).formerly(&column.was)
                })
                .collect()
        };
        let fits = |from: usize, to: usize| {
            self.converts(self.old[old.columns[from]].ty, self.new[new.columns[to]].ty)
        };
        let pairs = pair_up(&named(self.old, from, names[0]), &named(self.new, to, names[1]), fits);
        for (column, position) in new.columns.iter().zip(&pairs) {
            self.columns[column.index()] = position.map(|position| old.columns[position]);
        }
        // An archive has its table's columns, and then the date of removal.
        if let Some((then, now)) = old.archive.zip(new.archive) {
            let positions = pairs.into_iter().chain([Some(old.columns.len())]);
            for (column, position) in self.new[now].columns.iter().zip(positions) {
                self.columns[column.index()] = position.map(|position| self.old[then].columns[position]);
            }
        }
    }

    fn match_variables(&mut self, owners: [Option<TableId>; 2], names: Sides<'_, 'a>) {
        let [(old, old_names), (new, new_names)] = [(0, self.old), (1, self.new)].map(|(side, schema)| {
            let scope = owners[side].map_or("", |table| &schema[table].name);
            let all = (0..).map(VariableId).zip(&schema.variables);
            all.filter(|(_, variable)| variable.owner == owners[side] && !variable.name.contains(' '))
                .map(|(id, variable)| {
                    (id, names[side].get(Kind::Variable, scope, &variable.name).formerly(&variable.was))
                })
                .collect::<(Vec<_>, Vec<_>)>()
        });
        let fits = |from: usize, to: usize| self.has_fitting_shape(old[from], new[to]);
        for (id, position) in new.iter().zip(pair_up(&old_names, &new_names, fits)) {
            self.variables[id.index()] = position.map(|position| old[position]);
        }
    }

    fn has_fitting_shape(&self, from: VariableId, to: VariableId) -> bool {
        let (from, to): (Shape, Shape) = (self.old[from].shape, self.new[to].shape);
        discriminant(&from) == discriminant(&to)
            && self.converts(from.key(), to.key())
            && self.converts(from.value(), to.value())
    }

    /// Matches the topics and the engine's marks, which are named after their events.
    fn match_events(&mut self, names: Sides<'_, 'a>) {
        let [old, new] = [(self.old, names[0]), (self.new, names[1])].map(|(schema, names)| {
            let topics = schema.topics.iter().filter(|topic| topic.name.starts_with(Lane::Scheduled.name()));
            topics.map(|topic| names.get(Kind::Event, "", event_of(&topic.name))).collect::<Vec<_>>()
        });
        let pairs = new.iter().zip(pair_up(&old, &new, |_, _| true));
        let former: HashMap<&str, &str> =
            pairs.filter_map(|(to, from)| Some((to.text, old[from?].text))).collect();
        let as_saved = |name: &str, owner: Option<TableId>| {
            let owner = owner.map_or(Some(None), |table| self.tables[table.index()].map(Some))?;
            match name.split_once(' ')? {
                ("is", _) => Some((name.to_string(), owner)),
                (word, event) => Some((format!("{word} {}", former.get(event)?), owner)),
            }
        };

        let topics = (0..).map(TopicId).zip(&self.new.topics);
        let topics: HashMap<_, _> =
            topics.filter_map(|(id, topic)| Some((as_saved(&topic.name, topic.owner)?, id))).collect();
        let marks = (0..).map(VariableId).zip(&self.new.variables);
        let marks: HashMap<_, _> =
            marks.filter_map(|(id, mark)| Some((as_saved(&mark.name, mark.owner)?, id))).collect();
        self.topics = self
            .old
            .topics
            .iter()
            .map(|topic| topics.get(&(topic.name.to_string(), topic.owner)).copied())
            .collect();
        for (from, mark) in (0..).map(VariableId).zip(&self.old.variables) {
            if let Some(&to) = marks
                .get(&(mark.name.to_string(), mark.owner))
                .filter(|&&to| self.has_fitting_shape(from, to))
            {
                self.variables[to.index()] = Some(from);
            }
        }
    }

    /// All that the save declares and the packs do not, apart from rows.
    pub fn unknown(&self, store: &Store) -> Vec<String> {
        let (old, new, mut unknown) = (self.old, self.new, vec![]);
        let now = |table: TableId| self.tables.iter().position(|&then| then == Some(table)).map(TableId::new);
        let now: Vec<Option<TableId>> = old.table_ids().map(now).collect();
        for table in old.table_ids().filter(|&table| now[table.index()].is_none()) {
            let (name, rows) = (&old[table].name, counted(store.seats(table).count() as usize, "row"));
            let free = new.table_ids().filter(|table| self.tables[table.index()].is_none());
            unknown.push(format!(
                "the table `{name}` of {rows}{}",
                why(name, free.map(|table| &*new[table].name))
            ));
        }
        let columns: HashSet<_> = self.columns.iter().flatten().collect();
        for (id, column) in (0..).map(ColumnId).zip(&old.columns).filter(|(id, _)| !columns.contains(id)) {
            if let Some(table) = now[column.table.index()].filter(|&table| !new[table].is_archive()) {
                let free = new[table].columns.iter().filter(|column| self.columns[column.index()].is_none());
                let why = why(&column.name, free.map(|&column| &*new[column].name));
                unknown.push(format!("the column `{}`{why}", old.column_path(id)));
            }
        }
        let variables: HashSet<_> = self.variables.iter().flatten().collect();
        for (id, variable) in
            (0..).map(VariableId).zip(&old.variables).filter(|(id, _)| !variables.contains(id))
        {
            let Some(owner) = variable.owner.map_or(Some(None), |table| now[table.index()].map(Some)) else {
                continue;
            };
            match variable.name.split_once(' ') {
                Some(_) if store.holder_count(id) == 0 => {}
                // The rows that were brought back are listed by their keys.
                Some(_) if !matches!(variable.shape, Shape::Single(_)) => {}
                Some(("is", "timed")) => {
                    let (rows, table) = (
                        counted(store.holder_count(id), "row"),
                        variable.owner.map_or("", |table| &old[table].name),
                    );
                    unknown.push(format!("the timers of {rows} of `{table}`, which is no longer dynamic"));
                }
                Some((mark, event)) => unknown.push(format!(
                    "{} of the event `{event}`",
                    counted(store.holder_count(id), &format!("`{mark}` mark"))
                )),
                None => {
                    let free = new.variables.iter().zip(&self.variables);
                    let free = free.filter(|(other, then)| then.is_none() && other.owner == owner);
                    let why = why(&variable.name, free.map(|(other, _)| &*other.name));
                    unknown.push(format!("the variable `{}`{why}", old.variable_path(id)));
                }
            }
        }
        for (declared, members) in old.enums.iter().zip(&self.members) {
            let gone = declared.members.iter().zip(members).filter(|(_, now)| now.is_none());
            unknown.extend(gone.map(|(member, _)| format!("the enum member `{}.{member}`", declared.name)));
        }
        unknown
    }
}

/// Why a name of the save was not taken for one of the packs' that are still free, if any is like it.
fn why<'a>(name: &str, free: impl Iterator<Item = &'a str>) -> String {
    match free.filter(|other| bare(other) == bare(name)).collect::<Vec<_>>()[..] {
        ref alike if alike.contains(&name) => ", whose type has changed".into(),
        [first, second, ..] if name == bare(name) => format!(
            ", which could be `{first}` or `{second}`; load and save it once with only the pack that it belongs to"
        ),
        _ => String::new(),
    }
}
