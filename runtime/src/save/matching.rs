//! What in a save's schema stands for what in the packs'. It goes by name, never by position.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use fief_store::{
    ColumnId, Lane, Schema, Shape, Store, TableId, TableKind, Topic, TopicId, ValueType, VariableId, Word,
};
use smol_str::SmolStr;

use super::counted;

pub struct Matching<'a> {
    pub old: &'a Schema,
    pub new: &'a Schema,
    /// By new id, the old one. So are the next two.
    pub tables: Vec<Option<TableId>>,
    pub columns: Vec<Option<ColumnId>>,
    pub variables: Vec<Option<VariableId>>,
    /// By old id: the new one, and the old position of each of its fields.
    pub topics: Vec<Option<(TopicId, Vec<usize>)>>,
    /// By old enum and member.
    pub members: Vec<Vec<Option<Word>>>,
}

/// A name, and the former one.
type Names<'a> = (&'a SmolStr, &'a Option<SmolStr>);

/// For each new name, the position of the old one. A former name comes first, unless the save has had that
/// change already.
fn pair_up(old: &[Names], new: &[Names], fits: impl Fn(usize, usize) -> bool) -> Vec<Option<usize>> {
    let positions: HashMap<&SmolStr, usize> = old.iter().map(|names| names.0).zip(0..).collect();
    let (mut taken, mut pairs) = (HashSet::new(), vec![None; new.len()]);
    for by_former_name in [true, false] {
        for (position, &(name, was)) in new.iter().enumerate() {
            let is_renamed_already = positions.get(name).is_some_and(|&same| old[same].1 == was);
            let sought =
                if by_former_name { was.as_ref().filter(|_| !is_renamed_already) } else { Some(name) };
            if pairs[position].is_none() {
                let found = sought.and_then(|name| positions.get(name)).copied();
                pairs[position] = found.filter(|&found| fits(found, position) && taken.insert(found));
            }
        }
    }
    pairs
}

impl<'a> Matching<'a> {
    pub fn new(old: &'a Schema, new: &'a Schema) -> Matching<'a> {
        let members = old.enums.iter().map(|declared| {
            let now =
                new.enums.iter().filter(|other| other.name == declared.name).flat_map(|other| &other.members);
            let positions: HashMap<_, Word> = now.zip(0..).collect();
            declared.members.iter().map(|member| positions.get(member).copied()).collect()
        });
        let (columns, variables) = (vec![None; new.columns.len()], vec![None; new.variables.len()]);
        let tables = new.table_ids().map(|table| same_table(old, new, table)).collect();
        let mut matching =
            Matching { old, new, tables, columns, variables, topics: vec![], members: members.collect() };
        matching.match_variables(None, None);
        for table in new.table_ids() {
            if let Some(old_table) = matching.tables[table.index()] {
                matching.match_columns(&old[old_table].columns, &new[table].columns);
                matching.match_variables(Some(old_table), Some(table));
            }
        }
        let topics: HashMap<&SmolStr, TopicId> =
            new.topics.iter().map(|topic| &topic.name).zip((0..).map(TopicId)).collect();
        matching.topics =
            old.topics.iter().map(|topic| matching.match_topic(topic, *topics.get(&topic.name)?)).collect();
        matching
    }

    /// Whether a value of the old type can become one of the new.
    fn converts(&self, old: ValueType, new: ValueType) -> bool {
        match (old, new) {
            (ValueType::Int, ValueType::Num) => true,
            (ValueType::Enum(old), ValueType::Enum(new)) => self.old[old].name == self.new[new].name,
            (ValueType::Entity(old), ValueType::Entity(new)) => self.tables[new.index()] == Some(old),
            _ => old == new,
        }
    }

    fn match_columns(&mut self, old: &[ColumnId], new: &[ColumnId]) {
        let names = |schema: &'a Schema, ids: &[ColumnId]| -> Vec<Names> {
            ids.iter().map(|&id| (&schema[id].name, &schema[id].was)).collect()
        };
        let fits = |from: usize, to: usize| self.converts(self.old[old[from]].ty, self.new[new[to]].ty);
        for (id, position) in new.iter().zip(pair_up(&names(self.old, old), &names(self.new, new), fits)) {
            self.columns[id.index()] = position.map(|position| old[position]);
        }
    }

    fn match_variables(&mut self, old_owner: Option<TableId>, new_owner: Option<TableId>) {
        let owned = |schema: &'a Schema, owner| -> (Vec<VariableId>, Vec<Names>) {
            let all = (0..).map(VariableId).zip(&schema.variables);
            all.filter(|(_, variable)| variable.owner == owner)
                .map(|(id, variable)| (id, (&variable.name, &variable.was)))
                .unzip()
        };
        let ((old, old_names), (new, new_names)) = (owned(self.old, old_owner), owned(self.new, new_owner));
        let fits = |from: usize, to: usize| {
            let (from, to): (Shape, Shape) = (self.old[old[from]].shape, self.new[new[to]].shape);
            discriminant(&from) == discriminant(&to)
                && self.converts(from.key(), to.key())
                && self.converts(from.value(), to.value())
        };
        for (id, position) in new.iter().zip(pair_up(&old_names, &new_names, fits)) {
            self.variables[id.index()] = position.map(|position| old[position]);
        }
    }

    /// A waiting choice can do without a `let` that it kept. A scheduled event must take all its arguments.
    fn match_topic(&self, old: &Topic, id: TopicId) -> Option<(TopicId, Vec<usize>)> {
        let (new, mut left) = (&self.new[id], Vec::from_iter(0..old.fields.len()));
        let positions = new.fields.iter().map(|(name, ty)| {
            let position = left.remove(left.iter().position(|&position| old.fields[position].0 == *name)?);
            self.converts(old.fields[position].1, *ty).then_some(position)
        });
        let positions: Vec<usize> = positions.collect::<Option<_>>()?;
        let has_same_owner = new.owner.map(|table| self.tables[table.index()]) == old.owner.map(Some);
        (has_same_owner && (left.is_empty() || new.name.starts_with(Lane::Waiting.name())))
            .then_some((id, positions))
    }

    /// All that the save declares and the packs do not, apart from rows.
    pub fn unknown(&self, store: &Store) -> Vec<String> {
        let (old, mut unknown) = (self.old, vec![]);
        let is_kept = |table: TableId| self.tables.contains(&Some(table));
        let is_archive = |table: TableId| old[table].is_archive();
        let or_retyped = |has_name: bool| if has_name { ", whose type has changed" } else { "" };
        for table in old.table_ids().filter(|&table| !is_kept(table)) {
            let (name, rows) = (&old[table].name, counted(store.seats(table).count() as usize, "row"));
            unknown.push(format!(
                "the table `{name}` of {rows}{}",
                or_retyped(self.new.table_named(name).is_some())
            ));
        }
        let columns: HashSet<_> = self.columns.iter().flatten().collect();
        for (id, column) in (0..).map(ColumnId).zip(&old.columns) {
            if !columns.contains(&id) && is_kept(column.table) && !is_archive(column.table) {
                let has_name = self
                    .new
                    .table_named(&old[column.table].name)
                    .and_then(|table| self.new.column_named(table, &column.name));
                unknown.push(format!(
                    "the column `{}`{}",
                    old.column_path(id),
                    or_retyped(has_name.is_some())
                ));
            }
        }
        let variables: HashSet<_> = self.variables.iter().flatten().collect();
        for (id, variable) in (0..).map(VariableId).zip(&old.variables) {
            match variable.name.split_once(' ') {
                _ if variables.contains(&id) || !variable.owner.is_none_or(is_kept) => {}
                Some(_) if store.holder_count(id) == 0 => {}
                Some((mark, event)) => unknown.push(format!(
                    "{} of the event `{event}`",
                    counted(store.holder_count(id), &format!("`{mark}` mark"))
                )),
                None => {
                    let has_name = (0..self.new.variables.len())
                        .any(|new| self.new.variable_path(VariableId::new(new)) == old.variable_path(id));
                    unknown.push(format!("the variable `{}`{}", old.variable_path(id), or_retyped(has_name)));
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

fn same_table(old: &Schema, new: &Schema, table: TableId) -> Option<TableId> {
    let found = old.table_named(&new[table].name)?;
    let is_same_kind = match (old[found].kind, new[table].kind) {
        (TableKind::Relation(then), TableKind::Relation(now)) => {
            let ends = |schema: &Schema, ends: [ColumnId; 2]| {
                ends.map(|end| schema[end].target().map(|table| schema[table].name.clone()))
            };
            then.symmetric == now.symmetric
                && ends(old, [then.from, then.to]) == ends(new, [now.from, now.to])
        }
        (then, now) => discriminant(&then) == discriminant(&now),
    };
    is_same_kind.then_some(found)
}
