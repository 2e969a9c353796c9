//! What the variables of a message stand for, and reading them from a world.

use fief_lang::program::phrases::PhrasePart;
use fief_lang::qualified::bare;
use fief_stdlib::calendar::Date;
use fief_stdlib::print::Style;
use fief_store::{ColumnId, End, Entity, Row, Schema, Shape, TableId, ValueType, VariableId, Word};
use smol_str::SmolStr;

use super::catalogue::{Catalogue, DATE, Entry, Subject, escaped, with_initial};
use crate::exec::View;

/// From one value to the next.
#[derive(Clone)]
pub enum Step {
    /// The value at this position, of those that the message is given.
    Given(usize),
    World,
    Today,
    StartDate,
    Keyed(TableId, SmolStr),
    Column(ColumnId),
    Variable(VariableId),
    /// The size of a list or map.
    Members(VariableId),
    /// The size of a link's collection.
    Linked(ColumnId),
    Related(TableId, End),
    Seat,
    Key(TableId),
    Year,
    Month,
    Day,
}

#[derive(Clone)]
pub struct Path {
    pub steps: Vec<Step>,
    pub ty: ValueType,
    pub style: Style,
    /// That of the name's own message, such as its gender or a case.
    pub attribute: Option<SmolStr>,
}

/// The value at the end of a path.
pub struct Found {
    pub word: Word,
    /// The cell that holds it.
    pub cell: Option<(ColumnId, Entity)>,
}

/// The names that one message may use.
pub struct Names<'a> {
    catalogue: &'a Catalogue<'a>,
    /// Each placeholder of the script's text, in order.
    pub placeholders: Vec<(String, ValueType, Style)>,
    /// With its position among the given values.
    this: Option<(TableId, usize)>,
    locals: Vec<(String, ValueType, usize)>,
}

type Member = (String, Step, ValueType);

/// `ruler-name` for `ruler.name`. `None` for anything but a path.
fn as_variable(written: &str) -> Option<String> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| !first.is_numeric())
            && name.chars().all(|it| it.is_alphanumeric() || it == '_')
    };
    let names = written
        .strip_prefix("self.")
        .unwrap_or(written)
        .split('.')
        .map(|name| is_name(bare(name)).then(|| escaped(name)));
    Some(with_initial(names.collect::<Option<Vec<_>>>()?.join("-")))
}

fn variables_of(schema: &Schema, owner: Option<TableId>) -> impl Iterator<Item = Member> {
    let own =
        (0..).map(VariableId).zip(&schema.variables).filter(move |(_, variable)| variable.owner == owner);
    own.map(|(id, variable)| match variable.shape {
        Shape::Single(ty) => (escaped(&variable.name), Step::Variable(id), ty),
        _ => (escaped(&variable.name), Step::Members(id), ValueType::Int),
    })
}

fn members_of(schema: &Schema, ty: ValueType) -> Vec<Member> {
    let table = match ty {
        ValueType::Entity(table) => table,
        ValueType::Date => {
            return [("year", Step::Year), ("month", Step::Month), ("day", Step::Day)]
                .map(|(name, step)| (name.into(), step, ValueType::Int))
                .into();
        }
        _ => return vec![],
    };
    let columns =
        schema[table].columns.iter().map(|&id| (escaped(&schema[id].name), Step::Column(id), schema[id].ty));
    let links = (0..).map(ColumnId).zip(&schema.columns).filter(|(_, link)| link.target() == Some(table));
    let collections = links.filter_map(|(id, link)| {
        let step = match schema[link.table].relation() {
            Some(ends) => Step::Related(link.table, if ends.from == id { End::From } else { End::To }),
            None => Step::Linked(id),
        };
        Some((escaped(link.link.as_ref()?.collection.as_ref()?), step, ValueType::Int))
    });
    let key = schema[table].keyed.then(|| ("key".into(), Step::Key(table), ValueType::Text));
    let own = [("seat".into(), Step::Seat, ValueType::Int)].into_iter().chain(key);
    columns.chain(variables_of(schema, Some(table))).chain(collections).chain(own).collect()
}

impl<'a> Names<'a> {
    pub fn of(catalogue: &'a Catalogue<'a>, entry: Entry) -> Names<'a> {
        let mut names = Names { catalogue, placeholders: vec![], this: None, locals: vec![] };
        match entry.subject {
            Subject::Phrase(_, phrase) => {
                let mut others = 0;
                for part in &phrase.parts {
                    let &PhrasePart::Placeholder { span, ty, style } = part else { continue };
                    let name = as_variable(catalogue.scripts.sources.text(span)).unwrap_or_else(|| {
                        others += 1;
                        format!("arg{others}")
                    });
                    names.placeholders.push((name, ty, style));
                }
                // A text without placeholders is itself the first value.
                let first = names.placeholders.len().max(1);
                if let Some(scope) = &phrase.scope {
                    names.this = scope.this.map(|table| (table, first));
                    let locals = scope.locals.iter().zip(first + 1..);
                    names.locals =
                        locals.map(|((_, name, ty), at)| (with_initial(escaped(name)), *ty, at)).collect();
                }
            }
            Subject::Cell(column, ..) => {
                names.this = Some((catalogue.scripts.program.schema()[column].table, 0))
            }
            Subject::Engine(DATE, _) => {
                names.placeholders = ["year", "month", "day"]
                    .map(|name| (name.into(), ValueType::Int, Style::default()))
                    .into()
            }
            Subject::Engine(..) => {
                names.placeholders.push(("reason".into(), ValueType::Text, Style::default()))
            }
            Subject::Member(..) => {}
        }
        names
    }

    /// In the order in which a script looks for a bare name.
    fn roots(&self) -> impl Iterator<Item = (String, Vec<Step>, ValueType)> {
        let schema = self.catalogue.scripts.program.schema();
        let locals = self.locals.iter().map(|(name, ty, at)| (name.clone(), vec![Step::Given(*at)], *ty));
        let of_this = self.this.into_iter().flat_map(move |(table, at)| {
            let members = members_of(schema, ValueType::Entity(table)).into_iter();
            let members =
                members.map(move |(name, step, ty)| (with_initial(name), vec![Step::Given(at), step], ty));
            [("self".into(), vec![Step::Given(at)], ValueType::Entity(table))].into_iter().chain(members)
        });
        let of_world = variables_of(schema, None)
            .map(|(name, step, ty)| (with_initial(name), vec![Step::World, step], ty));
        let dates = [("today", Step::Today), ("start_date", Step::StartDate)]
            .map(|(name, step)| (name.into(), vec![step], ValueType::Date));
        locals.chain(of_this).chain(of_world).chain(dates)
    }

    /// Goes as far as the names are known, and gives those that are left.
    fn walk<'n>(&self, variable: &'n str) -> Option<(Path, Vec<&'n str>)> {
        let (schema, mut names) = (self.catalogue.scripts.program.schema(), variable.split('-').peekable());
        let first = names.next()?;
        let (mut steps, mut ty) =
            self.roots().find(|root| root.0 == first).map(|root| (root.1, root.2)).or_else(|| {
                let table = schema.table_ids().find(|&table| escaped(&schema[table].name) == first)?;
                let name = names.next()?;
                let key = self.catalogue.scripts.data.tables[table.index()]
                    .keys
                    .iter()
                    .find(|key| *key == name || !key.is_ascii() && escaped(key) == name)?;
                Some((vec![Step::Keyed(table, key.clone())], ValueType::Entity(table)))
            })?;
        while let Some((_, step, next)) =
            names.peek().and_then(|name| members_of(schema, ty).into_iter().find(|member| member.0 == *name))
        {
            steps.push(step);
            (ty, _) = (next, names.next());
        }
        Some((Path { steps, ty, style: Style::default(), attribute: None }, names.collect()))
    }

    /// A number is taken as the script printed it. A name is looked up afresh, so that its own message is found.
    pub fn path(&self, variable: &str, selects: bool, is_attribute: impl Fn(&str) -> bool) -> Option<Path> {
        let placeholder = |name: &str| {
            let (at, &(_, ty, style)) =
                self.placeholders.iter().enumerate().find(|(_, placeholder)| placeholder.0 == name)?;
            let schema = self.catalogue.scripts.program.schema();
            // The script has put an entity's name in its place.
            let is_named = matches!(ty, ValueType::Entity(table) if schema[table].columns.iter().any(|&id| bare(&schema[id].name) == "name"));
            Some(Path {
                steps: vec![Step::Given(at)],
                ty: if is_named { ValueType::Text } else { ty },
                style,
                attribute: None,
            })
        };
        let printed = placeholder(variable);
        if printed.as_ref().is_some_and(|path| path.ty != ValueType::Text) {
            return printed;
        }
        let has_name =
            |path: &Path| matches!(path.ty, ValueType::Text | ValueType::Enum(_) | ValueType::Entity(_));
        match self.walk(variable) {
            Some((path, left)) if left.is_empty() && (selects || has_name(&path) || printed.is_none()) => {
                Some(path)
            }
            _ if printed.is_some() => printed,
            _ => {
                let (stem, attribute) = variable.rsplit_once('-').filter(|(_, last)| is_attribute(last))?;
                let path = self
                    .walk(stem)
                    .filter(|(_, left)| left.is_empty())
                    .map(|(path, _)| path)
                    .or_else(|| placeholder(stem));
                Some(Path { attribute: Some(attribute.into()), ..path.filter(has_name)? })
            }
        }
    }

    /// The variables that have one name more than the known part of this one.
    pub fn after(&self, variable: &str) -> Vec<String> {
        let stem = variable.rsplit_once('-').map_or("", |(stem, _)| stem);
        let mut names: Vec<String> = match self.walk(stem).filter(|(_, left)| left.is_empty()) {
            Some((path, _)) => members_of(self.catalogue.scripts.program.schema(), path.ty)
                .iter()
                .map(|it| format!("{stem}-{}", it.0))
                .collect(),
            None => self
                .placeholders
                .iter()
                .map(|it| it.0.clone())
                .chain(self.roots().map(|root| root.0))
                .collect(),
        };
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }
}

impl Path {
    /// The position of the given value that it starts from.
    pub fn given(&self) -> Option<usize> {
        if let Some(&Step::Given(at)) = self.steps.first() { Some(at) } else { None }
    }

    /// `None` for another row's cell of a column that the running rule writes.
    pub fn read(&self, view: View, given: &[Word]) -> Option<Found> {
        let (store, mut found) = (view.store, Found { word: 0, cell: None });
        for step in &self.steps {
            let (entity, parts) =
                (Entity(found.word), || Date::from_word(found.word).parts(store.schema().calendar));
            let word = match *step {
                Step::Given(at) => *given.get(at)?,
                Step::World => Entity::WORLD.0,
                Step::Today => view.context.today.word(),
                Step::StartDate => view.context.start.word(),
                Step::Keyed(table, ref key) => store.keyed(table, key).unwrap_or_default().0,
                Step::Column(column) => cell(view, column, entity)?,
                Step::Variable(id) => store.variable(id, entity),
                Step::Members(id) => store.member_count(id, entity) as Word,
                Step::Linked(link) => store.linked_count(link, entity).into(),
                Step::Related(table, end) => {
                    let mut others = vec![];
                    store.related(table, end, entity, &mut others);
                    others.len() as Word
                }
                Step::Seat => i64::from(entity.seat().0 as i32) as Word,
                Step::Key(table) => store.key(table, entity),
                Step::Year => parts().0 as Word,
                Step::Month => parts().1 as Word,
                Step::Day => parts().2 as Word,
            };
            found = Found {
                word,
                cell: if let Step::Column(column) = *step { Some((column, entity)) } else { None },
            };
        }
        Some(found)
    }
}

pub fn cell(view: View, column: ColumnId, entity: Entity) -> Option<Word> {
    let Some((lease, cells)) = view.lease.and_then(|lease| Some((lease, lease.cells(column)?))) else {
        return Some(view.store.get(column, entity));
    };
    let Some(row) = view.store.seats(view.store.schema()[column].table).row_of(entity) else {
        return Some(0);
    };
    lease.rows().contains(&row.0).then(|| cells.get(Row(row.0 - lease.rows().start)))
}
