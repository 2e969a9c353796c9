//! Matches the `extern`s of the packs to the host's routines.

use fief_lang::declare::{PackKind, PackSyntax};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::qualified::bare;
use fief_lang::syntax::{Body, Decl, DeclKind, Function, Type, TypeKind};
use indexmap::IndexMap;

const NO_ROUTINE: Code = Code("H002");
const OTHER_SIGNATURE: Code = Code("H003");
const OVERRIDDEN: Code = Code("H004");

fn function(decl: &Decl) -> Option<&Function> {
    if let DeclKind::Fn(function) = &decl.kind { Some(function) } else { None }
}

fn names_routine(function: &Function) -> bool {
    function.is_extern && !matches!(function.body, Body::Module(_))
}

fn path(function: &Function) -> String {
    let owner = function.owner.as_ref().map_or(String::new(), |owner| format!("{}.", bare(&owner.text)));
    owner + bare(&function.name.text)
}

fn type_name(ty: &Type) -> String {
    match &ty.kind {
        TypeKind::Named(name) => bare(&name.text).into(),
        TypeKind::Optional(name) => format!("{}?", bare(&name.text)),
        TypeKind::List(member) => format!("list<{}>", type_name(member)),
        TypeKind::Map(key, value) => format!("map<{}, {}>", type_name(key), type_name(value)),
    }
}

/// As an `extern` would declare it. The names of the parameters count, since a routine reads them by name.
fn signature(function: &Function) -> String {
    let params = function.params.iter().map(|param| format!("{}: {}", param.name.text, type_name(&param.ty)));
    let head = format!("{}({})", path(function), Vec::from_iter(params).join(", "));
    match &function.returns {
        Some(ty) => format!("extern fn {head} -> {}", type_name(ty)),
        None => format!("extern effect {head}"),
    }
}

/// Takes out each `extern` that the host has, so that its name means the routine. The others stay as stand-ins.
pub fn link(packs: &mut [PackSyntax], allows_stand_ins: bool, found: &mut Vec<Diagnostic>) {
    let decls = |kind| {
        let packs = packs.iter().filter(move |pack| pack.kind == kind);
        packs.flat_map(|pack| &pack.files).flat_map(|file| &file.decls)
    };
    let externs = || decls(PackKind::Plain).filter_map(function).filter(|function| names_routine(function));
    let declared: IndexMap<_, _> = externs().map(|function| (path(function), function.name.span)).collect();
    if declared.is_empty() {
        return;
    }
    let routines = decls(PackKind::Host).filter_map(function);
    let routines: IndexMap<_, _> = routines.map(|function| (path(function), signature(function))).collect();
    for function in externs() {
        let (path, span) = (path(function), function.name.span);
        found.extend(match routines.get(&path) {
            Some(registered) if *registered != signature(function) => Some(
                Diagnostic::error(
                    OTHER_SIGNATURE,
                    format!("the game's `{path}` is not as it is declared here"),
                )
                .label(span, "its parameters or its result differ")
                .help(format!("write `{registered}`, or change the game's")),
            ),
            None if !allows_stand_ins => Some(
                Diagnostic::error(NO_ROUTINE, format!("this game has no routine `{path}`"))
                    .label(span, "the pack needs it")
                    .help("register it with the `Host`, or ask for `Host::stand_ins`"),
            ),
            _ => None,
        });
    }
    for decl in decls(PackKind::Plain) {
        if let Some(function) = function(decl).filter(|it| decl.overrides.is_some() || it.row.is_some())
            && let Some(&original) = declared.get(&path(function))
        {
            found.push(
                Diagnostic::error(
                    OVERRIDDEN,
                    format!("`{}` is the game's own, and has no other version", path(function)),
                )
                .label(function.name.span, "this would replace it")
                .label(original, "it is `extern`")
                .help("call it from a `fn` of the pack's, and change that one"),
            );
        }
    }
    for file in packs.iter_mut().flat_map(|pack| &mut pack.files) {
        file.decls.retain(|decl| {
            function(decl).is_none_or(|it| !names_routine(it) || !routines.contains_key(&path(it)))
        });
    }
}
