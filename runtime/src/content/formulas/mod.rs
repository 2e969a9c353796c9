//! Finds the WebAssembly modules that `extern`s name.

#[cfg_attr(not(feature = "wasm"), path = "absent.rs")]
mod modules;

use fief_lang::declare::PackSyntax;
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::source::{Sources, Span};
use fief_lang::syntax::{Body, DeclKind};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::pack::{LoadedPack, UnreadFile};
use crate::types::LoadLimits;
use modules::Modules;

const NO_MODULE: Code = Code("M001");

/// Each takes address space on every thread.
const MOST_MODULES: usize = 100;

/// A module, with the `extern`s that name it.
#[cfg_attr(not(feature = "wasm"), expect(dead_code))]
struct Wanted {
    pack: usize,
    file: UnreadFile,
    /// Where it is first named.
    span: Span,
    externs: Vec<Extern>,
}

#[cfg_attr(not(feature = "wasm"), expect(dead_code))]
struct Extern {
    name: SmolStr,
    span: Span,
    params: usize,
}

/// Reads them, and checks each against its `extern`s.
pub fn read(
    packs: &[LoadedPack],
    syntax: &[PackSyntax],
    limits: &LoadLimits,
    sources: &mut Sources,
    found: &mut Vec<Diagnostic>,
) -> Modules {
    let mut wanted = IndexMap::new();
    for (at, (pack, syntax)) in packs.iter().zip(syntax).enumerate() {
        for decl in syntax.files.iter().flat_map(|file| &file.decls) {
            let DeclKind::Fn(function) = &decl.kind else { continue };
            let Body::Module(path) = &function.body else { continue };
            let Some(file) = pack.module(path.text.strip_prefix("./").unwrap_or(&path.text)) else {
                found.push(
                    Diagnostic::error(NO_MODULE, format!("the pack has no module `{}`", path.text))
                        .did_you_mean(&path.text, pack.modules.iter().map(|file| file.relative.as_str()))
                        .label(path.span, "this file")
                        .help("name a `.wasm` or `.wat` file of this pack, from its folder, with `/` between folders"),
                );
                continue;
            };
            let module = wanted.entry((at, file.relative.clone()));
            let module = module.or_insert(Wanted { pack: at, file, span: path.span, externs: vec![] });
            let (name, span) = (function.name.text.clone(), function.name.span);
            module.externs.push(Extern { name, span, params: function.params.len() });
        }
    }
    if let Some((_, first)) = wanted.get_index(MOST_MODULES) {
        found.push(
            Diagnostic::error(
                NO_MODULE,
                format!("the packs have more than the limit of {MOST_MODULES} modules"),
            )
            .label(first.span, "this is one too many")
            .help("build several formulas into one module"),
        );
        wanted.clear();
    }
    Modules::read(wanted.into_values().collect(), limits, sources, found)
}
