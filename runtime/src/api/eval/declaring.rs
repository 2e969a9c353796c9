//! Functions and constants that evaluated lines declare. They are checked as a last pack, which only lines see.

use fief_lang::declare::{PackKind, declare};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::source::Sources;
use fief_lang::syntax::{Decl, DeclKind};
use fief_lang::{check, parse};
use indexmap::IndexMap;

use super::{EvalState, TYPED};
use crate::content::{Loaded, link, on_top_of, parsed};
use crate::types::Diagnostics;

const NEEDS_A_PACK: Code = Code("X107");

fn name_of(decl: &Decl) -> Result<String, Diagnostic> {
    match &decl.kind {
        DeclKind::Const(constant) if decl.overrides.is_none() => Ok(constant.name.text.to_string()),
        DeclKind::Fn(function) if decl.overrides.is_none() && !function.is_extern => {
            Ok(match &function.owner {
                Some(owner) => format!("{}.{}", owner.text, function.name.text),
                None => function.name.text.to_string(),
            })
        }
        _ => Err(Diagnostic::error(NEEDS_A_PACK, "only a new `fn` or `const` can be declared here")
            .label(decl.span, "this belongs in a pack")
            .help("write it in a script; at the REPL, `:reload` then takes it in")),
    }
}

impl EvalState {
    /// A new declaration takes the place of an earlier line's with its name.
    pub(super) fn declare<'a>(
        &mut self,
        content: &Loaded,
        sources: &mut Sources,
        texts: impl Iterator<Item = &'a str>,
    ) -> Result<(), Diagnostics> {
        let mut declared = self.declared.clone();
        for text in texts {
            let (file, mut found) = parse::file(sources.add(TYPED, text), text);
            match file.decls.first().map(name_of) {
                Some(Ok(name)) if found.is_empty() => _ = declared.insert(name, text.into()),
                Some(Err(error)) if found.is_empty() => found.push(error),
                _ => {}
            }
            if !found.is_empty() {
                return Err(Diagnostics::new(found, sources));
            }
        }
        self.take_on(content, sources, declared)
    }

    fn take_on(
        &mut self,
        content: &Loaded,
        sources: &mut Sources,
        declared: IndexMap<String, String>,
    ) -> Result<(), Diagnostics> {
        let files = declared.values().map(|text| parse::file(sources.add(TYPED, text), text).0).collect();
        let mut packs =
            parsed(&content.packs, content.host_script, &content.host.limits, sources, &mut vec![]);
        link(&mut packs, true, &mut vec![]);
        packs.push(on_top_of(packs.len(), TYPED, files, PackKind::Typed));
        let (declarations, mut found) = check::numbers(declare(packs, sources), sources);
        let (checked, in_bodies) = check::program(declarations, content.checked.rows().to_vec(), sources);
        found.extend(in_bodies);
        found.retain(Diagnostic::is_error);
        if !found.is_empty() {
            return Err(Diagnostics::new(found, sources));
        }
        (self.declared, self.checked) = (declared, Some(checked.into()));
        Ok(())
    }

    /// Under other content. Gives the names of those that do not fit it.
    pub(super) fn declare_again(
        &mut self,
        content: &Loaded,
        sources: &mut Sources,
        declared: &IndexMap<String, String>,
    ) -> Vec<String> {
        if self.declared == *declared || self.take_on(content, sources, declared.clone()).is_ok() {
            return vec![];
        }
        (self.declared, self.checked) = (IndexMap::new(), None);
        let lost = declared
            .iter()
            .filter(|(_, text)| self.declare(content, sources, [text.as_str()].into_iter()).is_err());
        lost.map(|(name, _)| name.clone()).collect()
    }
}
