//! Defaults, templates and starting values: what is worked out while a row or a world is being made.

use fief_store::{ColumnId, Shape, VariableId};

use super::body::{Body, Setting};
use super::summary::Via;
use super::term::or_nobody;
use super::{Checker, codes};
use crate::declare::Written;
use crate::diagnostic::Diagnostic;
use crate::program::{Formula, State, Template, Type};
use crate::syntax;

impl Checker<'_> {
    pub(super) fn defaults(&self) -> Vec<Option<Formula>> {
        let default = |(position, written): (usize, &Option<Written<syntax::Expr>>)| {
            let (column, written) = (ColumnId::new(position), written.as_ref()?);
            Body::new(self, Setting::Default, written.pack, Some(self.schema[column].table))
                .default(column, &written.syntax)
        };
        self.declared.defaults.iter().enumerate().map(default).collect()
    }

    pub(super) fn starting_values(&self) -> Vec<(VariableId, Formula)> {
        let starting_value = |(id, written): &(VariableId, Written<syntax::Expr>)| {
            let variable = &self.schema[*id];
            let Shape::Single(value) = variable.shape else { return None };
            let body = Body::new(self, Setting::Default, written.pack, None);
            Some((*id, body.formula(&variable.name, or_nobody(value), None, &written.syntax)?))
        };
        self.declared.starting_values.iter().filter_map(starting_value).collect()
    }

    pub(super) fn templates(&self) -> Vec<Template> {
        let templates = self.declared.templates.iter().filter_map(|definition| {
            let (table, Written { pack, syntax }) = (definition.table?, definition.current());
            let new_body = || Body::new(self, Setting::Default, *pack, Some(table));
            let mut outer = new_body();
            outer.distinct_columns(table, &syntax.fields);
            let fields = syntax.fields.iter().filter_map(|field| {
                let column = outer.field_column(table, &field.name)?;
                Some((column, new_body().default(column, &field.value)?))
            });
            let template = Template { name: definition.name.clone(), table, fields: fields.collect() };
            outer.finish();
            Some(template)
        });
        templates.collect()
    }
}

impl Body<'_> {
    fn default(self, column: ColumnId, value: &syntax::Expr) -> Option<Formula> {
        let (name, ty) = (&self.schema[column].name, self.column_type(column));
        self.formula(name, ty, Some(column), value)
    }

    /// It may read the columns of `self` that come before `column`, and no other column or variable.
    fn formula(
        mut self,
        name: &str,
        ty: Type,
        column: Option<ColumnId>,
        value: &syntax::Expr,
    ) -> Option<Formula> {
        let value = self.typed(value, ty, &format!("`{name}`"));
        let is_forbidden = |&(state, via): &(State, Via)| match state {
            State::Column(read) => via != Via::This || Some(read) >= column,
            State::Variable(_) => true,
            State::Rows(_) => false,
        };
        if let Some((&(state, via), &span)) = self.summary.reads.iter().find(|(read, _)| is_forbidden(read)) {
            let read = self.checker.state_name(state);
            let error = |problem| {
                Diagnostic::error(
                    codes::BAD_DEFAULT,
                    format!("the starting value of `{name}` cannot use `{read}`: {problem}"),
                )
                .label(span, "this may not be set yet")
            };
            // A guard would not mend a read that is forbidden anyway.
            self.diagnostics.retain(|diagnostic| diagnostic.code != codes::UNGUARDED);
            self.report(match (state, via) {
                (State::Column(read), Via::This) if Some(read) == column => {
                    error("that is the column itself").help("start from a plain value")
                }
                (State::Column(_), Via::This) => error("it sees only earlier columns")
                    .help("declare the column that it needs above this one"),
                _ => error("it sees no other row and no variable").help(match self.this {
                    Some(table) if self.schema[table].dynamic => {
                        "set it in a rule `on start`, and for spawned rows in an event `on spawn`"
                    }
                    _ => "set it in a rule `on start`",
                }),
            });
        }
        self.finish();
        Some(Formula { locals: self.locals, value: value? })
    }
}
