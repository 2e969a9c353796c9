//! Columns, links and variables.

use fief_store::{
    Bounds, Column, ColumnId, Link, OnRemoval, Shape, Table, TableId, ValueType, Variable, VariableId,
};

use super::numbers::Ranged;
use super::renames::Siblings;
use super::{Declarer, Global, Member};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{ColumnOutline, Origin};
use crate::source::Span;
use crate::syntax::{self, Name, Policy, TypeKind};

/// Where a column says `cascade`, `clear`, `keep` or `as`.
fn link_words(column: &syntax::Column) -> Option<Span> {
    column.policy.map(|policy| policy.span).or(column.collection.as_ref().map(|name| name.span))
}

/// Whether a new row needs a value for a link. One that keeps, yet cannot be nobody, is a mistake already.
pub fn must_be_given(link: &Link) -> bool {
    !link.optional && link.on_removal != Some(OnRemoval::Keep)
}

/// The help for a table that must gain or lose rows.
pub fn way_to_be_dynamic(table: &Table) -> String {
    match table.relation() {
        Some(_) => format!("take `fixed` out of the declaration of `{}`", table.name),
        None => format!("declare `table {} dynamic`", crate::qualified::bare(&table.name)),
    }
}

impl Declarer {
    pub(super) fn columns(&mut self, table: Option<TableId>, columns: &[syntax::Column], broken: &[Name]) {
        self.give_up_on(broken);
        for column in columns {
            if table.and_then(|table| self.column(table, column)).is_none() {
                self.give_up_on(std::iter::once(&column.name).chain(&column.collection));
            }
        }
    }

    pub(super) fn push_column(&mut self, column: Column, outline: ColumnOutline) -> ColumnId {
        let schema = &mut self.declared.outline.schema;
        let id = ColumnId::new(schema.columns.len());
        schema[column.table].columns.push(id);
        let was = column.was.clone();
        schema.columns.push(column);
        self.declared.outline.origins.columns.push(Origin { pack: outline.pack, was });
        self.declared.outline.columns.push(outline);
        self.declared.defaults.push(None);
        id
    }

    pub(super) fn name_member(&mut self, table: TableId, name: &Name, member: Member) -> Option<()> {
        let pack = self.pack();
        let named = self.declared.names.members[table.index()].insert(name, pack, member);
        self.accept(named)
    }

    fn column(&mut self, table: TableId, column: &syntax::Column) -> Option<()> {
        let (name, pack) = (&column.name, self.pack());
        let ty = self.accept(self.declared.names.stored_type(&column.ty, pack))?;
        let schema = &self.declared.outline.schema;
        if name.text == "key" && schema[table].keyed {
            let message = format!("`{}` is keyed, so it has a `key` already", schema[table].name);
            self.report(
                Diagnostic::error(codes::DECLARED_TWICE, message)
                    .label(name.span, "declared again here")
                    .help("take this column out"),
            );
            return None;
        }
        let id = ColumnId::new(schema.columns.len());
        self.name_member(table, name, Member::Column(id))?;
        let link = ty.table().map(|target| {
            if let Some(collection) = &column.collection {
                self.name_member(target, collection, Member::Linked(id));
            }
            Link {
                optional: ty.optional,
                on_removal: self.on_removal(table, column, target, ty.optional),
                collection: column.collection.as_ref().map(|name| name.text.clone()),
                indexed: column.collection.is_some(),
            }
        });
        if let (None, Some(span)) = (&link, link_words(column)) {
            self.give_up_on(&column.collection);
            self.report(
                Diagnostic::error(codes::BAD_LINK, format!("`{}` is not a link to an entity", name.text))
                    .label(span, "only a link takes this")
                    .help("take it out, or give the column a table as its type"),
            );
        }
        let was = self.origin(pack, Siblings::Columns(table), name, column.was.as_ref()).was;
        self.push_column(
            Column { name: name.text.clone(), table, ty: ty.value, bounds: Bounds::None, link, was },
            ColumnOutline { span: name.span, pack, has_default: column.default.is_some() },
        );
        self.declared.defaults[id.index()] = column.default.clone().map(|value| self.written(value));
        self.range(Ranged::Column(id), Some(ty.value), column);
        Some(())
    }

    fn on_removal(
        &mut self,
        table: TableId,
        column: &syntax::Column,
        target: TableId,
        optional: bool,
    ) -> Option<OnRemoval> {
        let schema = &self.declared.outline.schema;
        let (name, owner, other) = (&column.name.text, &schema[table].name, &schema[target].name);
        if !schema[target].dynamic {
            let message = format!("`{other}` is not dynamic, so the target of `{name}` is never removed");
            self.report(
                Diagnostic::warning(codes::IGNORED_WORD, message)
                    .label(column.policy?.span, "this does nothing")
                    .help(format!("take it out, or {}", way_to_be_dynamic(&schema[target]))),
            );
            return None;
        }
        let error = |message| Diagnostic::error(codes::BAD_LINK, message);
        let mistake = match column.policy {
            None => {
                let error =
                    error(format!("the link `{name}` must say what happens when its `{other}` is removed"))
                        .label(column.ty.span, format!("`{other}` is dynamic"))
                        .help(format!("`{name}: {other}? clear` empties the link"))
                        .help(format!("`{name}: {other}? keep` remembers who it was"));
                match schema[table].dynamic {
                    true => error.help(format!("`{name}: {other} cascade` removes this row too")),
                    false => error,
                }
            }
            Some(policy) => match policy.value {
                Policy::Cascade if schema[table].dynamic => return Some(OnRemoval::Cascade),
                Policy::Clear if optional => return Some(OnRemoval::Clear),
                Policy::Keep if optional => return Some(OnRemoval::Keep),
                Policy::Cascade => error(format!("`{name}` cannot cascade, since `{owner}` is not dynamic"))
                    .label(policy.span, "this would remove a row of a fixed table")
                    .help(format!("{}, or write `{other}? clear`", way_to_be_dynamic(&schema[table]))),
                Policy::Clear | Policy::Keep => error(format!(
                    "`{name}` is nobody once its target is removed, so its type must be `{other}?`"
                ))
                .label(column.ty.span, "this cannot be nobody")
                .help(format!("write `{other}?`")),
            },
        };
        self.report(mistake);
        Some(OnRemoval::Keep)
    }

    pub(super) fn variable(&mut self, variable: &syntax::Var) {
        if self.try_variable(variable).is_none() {
            self.give_up_on([&variable.column.name]);
        }
        self.give_up_on(&variable.column.collection);
    }

    fn try_variable(&mut self, syntax::Var { owner, column }: &syntax::Var) -> Option<()> {
        let (name, pack) = (&column.name, self.pack());
        let owner = owner.as_ref().map(|owner| self.table_named(owner));
        let shape = self.accept(self.declared.names.shape(&column.ty, pack))?;
        let id = VariableId::new(self.declared.outline.schema.variables.len());
        match owner {
            Some(table) => self.name_member(table?, name, Member::Variable(id))?,
            None => {
                let named = self.declared.names.world.insert(name, pack, Global::Variable(id));
                self.accept(named)?;
            }
        }
        let owner = owner.flatten();
        let origin = self.origin(pack, Siblings::Variables(owner), name, column.was.as_ref());
        let was = origin.was.clone();
        self.declared.outline.origins.variables.push(origin);
        let variable = Variable { name: name.text.clone(), owner, shape, bounds: Bounds::None, was };
        match variable_mistake(&variable, column) {
            Some(mistake) => self.report(mistake),
            None => {
                let value = column.default.clone().map(|value| (id, self.written(value)));
                self.declared.starting_values.extend(value);
            }
        }
        self.declared.outline.schema.variables.push(variable);
        let held = match shape {
            Shape::Single(value) | Shape::Map { value, .. } => Some(value),
            Shape::List(_) => None,
        };
        self.range(Ranged::Variable(id), held, column);
        Some(())
    }
}

fn variable_mistake(variable: &Variable, written: &syntax::Column) -> Option<Diagnostic> {
    let name = &variable.name;
    let error = |message| Diagnostic::error(codes::BAD_VARIABLE, message);
    if let (Shape::Single(ValueType::Entity(_)), TypeKind::Named(table)) = (variable.shape, &written.ty.kind)
    {
        return Some(
            error(format!(
                "the variable `{name}` is nobody while unset, so its type must be `{}?`",
                table.text
            ))
            .label(written.ty.span, "this cannot be nobody")
            .help(format!("write `{}?`", table.text)),
        );
    }
    if let Some(span) = link_words(written) {
        return Some(
            error(format!("`{name}` is a variable, so it takes no `cascade`, `clear`, `keep` or `as`"))
                .label(span, "only a column takes this")
                .help("take it out, or declare a column in the table"),
        );
    }
    let (problem, help) = match variable.shape {
        Shape::Single(_) if variable.owner.is_none() => return None,
        Shape::Single(_) => {
            ("only the world's variables do", "make it a column, or set it in a rule `on start`")
        }
        _ => ("a list or map starts empty", "fill it in a rule `on start`"),
    };
    let value = written.default.as_ref()?;
    Some(
        error(format!("`{name}` takes no starting value: {problem}"))
            .label(value.span, "given here")
            .help(help),
    )
}
