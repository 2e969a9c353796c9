//! What a player reads of an event: its titles, texts and declared clauses.

use indexmap::IndexMap;

use super::{Draft, bad_clause};
use crate::check::body::Body;
use crate::parse::words::{CLAUSES, STATEMENTS};
use crate::program::{ClauseId, Conditional, Expr, PackId, Type};
use crate::source::Span;
use crate::syntax::{self, Field};

/// What a patch may replace, each with the pack whose patch it is in.
#[derive(Default)]
pub struct Story {
    titles: Vec<(Option<PackId>, Conditional)>,
    declared: IndexMap<ClauseId, (Option<PackId>, Expr)>,
}

impl Body<'_> {
    /// `value [when condition]`. From here on, what its failing proves is assumed.
    fn first_of_some(
        &mut self,
        written: &syntax::Conditional,
        ty: Type,
        what: &str,
        span: Span,
    ) -> Option<Conditional> {
        let outcomes = written.condition.as_ref().map(|condition| self.condition(condition));
        let value = self.assuming(outcomes.as_ref().map_or(&[], |it| &it.if_true), |body| {
            body.typed(&written.value, ty, what)
        });
        outcomes.iter().for_each(|outcomes| self.flow.assume(&outcomes.if_false));
        let condition = outcomes.map_or(Some(None), |outcomes| outcomes.test.map(Some));
        Some(Conditional { value: value?, condition: condition?, span })
    }

    pub fn conditional(
        &mut self,
        written: &syntax::Conditional,
        ty: Type,
        what: &str,
        span: Span,
    ) -> Option<Conditional> {
        self.assuming(&[], |body| body.first_of_some(written, ty, what, span))
    }

    /// `own_words` are the others that could have been meant.
    pub fn declared_clause(
        &mut self,
        Field { name, value }: &Field,
        own_words: &[&'static str],
    ) -> Option<(ClauseId, Expr)> {
        let (names, pack) = (self.names, self.pack);
        names.mention(&names.clauses, name, pack);
        let id = self.accept(names.clauses.get(&name.text, pack).ok_or_else(|| {
            let known = names.clauses.names(pack).chain(own_words.iter().map(|word| -> &str { word }));
            let error = names.unknown_in(
                &names.clauses,
                name,
                pack,
                format!("there is no clause called `{}`", name.text),
                known,
            )?;
            Some(error.help(format!(
                "to hand the game a value of your own, declare it at the top level: `clause {}: text`",
                name.text
            )))
        }));
        let ty = id.and_then(|id| self.checker.declared.clauses[id.index()].1);
        // What follows a misspelt word of the language may be anything.
        Some((id?, self.typed(value, ty?, &format!("`{}`", name.text))?))
    }

    pub fn option_clause(&mut self, clause: &Field) -> Option<(ClauseId, Expr)> {
        self.declared_clause(clause, &[&["weight", "factor"], &STATEMENTS[..]].concat())
    }

    pub fn given_twice(&mut self, clause: ClauseId, first: Span, second: Span) {
        let message = format!("`{}` is given twice", self.checker.declared.clauses[clause.index()].0);
        self.report(
            bad_clause(second, message, "take one out; to choose between values, write `if … then … else …`")
                .label(first, "and this one"),
        );
    }
}

impl Draft<'_> {
    pub(super) fn title(&mut self, title: &syntax::Conditional, span: Span) -> Option<()> {
        let title = self.body.conditional(title, Type::TEXT, "`title`", span)?;
        if let Some((_, always)) =
            self.story.titles.last().filter(|(patch, it)| *patch == self.patch && it.condition.is_none())
        {
            let message = format!(
                "`{}` can have only one `title` without `when`, and that comes last",
                self.event.name
            );
            let error = bad_clause(
                span,
                message,
                "the first title that holds is used: take one out, or put those with `when` first",
            );
            return self.body.fail(error.label(always.span, "this one always holds"));
        }
        self.story.titles.push((self.patch, title));
        Some(())
    }

    pub(super) fn text(
        &mut self,
        first: &syntax::Conditional,
        others: &[syntax::Conditional],
        span: Span,
    ) -> Option<()> {
        let chain = || std::iter::once(first).chain(others);
        if let Some((always, next)) = chain().zip(others).find(|(text, _)| text.condition.is_none()) {
            let error = bad_clause(
                next.value.span,
                "this `else text` is never shown".into(),
                "give the text before it a `when`, or take out `else`",
            );
            return self.body.fail(error.label(always.value.span, "this one always is"));
        }
        let chain = self.body.assuming(&[], |body| {
            body.each(chain(), |body, text| body.first_of_some(text, Type::TEXT, "`text`", span))
        });
        self.event.texts.push(chain?);
        Some(())
    }

    pub(super) fn declared(&mut self, clause: &Field) -> Option<()> {
        let (id, value) = self.body.declared_clause(clause, &CLAUSES)?;
        if let Some((_, first)) =
            self.story.declared.insert(id, (self.patch, value)).filter(|(patch, _)| *patch == self.patch)
        {
            self.body.given_twice(id, first.span, clause.value.span);
        }
        Some(())
    }

    /// A later patch's titles come first, so the earlier ones are left only where none of them holds.
    pub(super) fn finish_story(&mut self) {
        let Story { mut titles, declared } = std::mem::take(&mut self.story);
        titles.sort_by_key(|&(patch, _)| std::cmp::Reverse(patch));
        titles.truncate(
            titles
                .iter()
                .position(|(_, title)| title.condition.is_none())
                .map_or(usize::MAX, |last| last + 1),
        );
        self.event.titles = titles.into_iter().map(|(_, title)| title).collect();
        self.event.clauses = declared.into_iter().map(|(id, (_, value))| (id, value)).collect();
    }
}
