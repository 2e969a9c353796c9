//! Answers about names: what fits here, what this is, where it is declared and where it is used.

use fief::Session;
use fief::editor::Analysis;
use fief_lang::highlight::{self, Part};
use fief_lang::mentions::Referent;
use fief_lang::source::{FileId, Sources, Span};
use fief_lang::syntax::{ClauseKind, Column, Decl, DeclKind, Name};
use fief_lang::{complete, parse};
use gen_lsp_types::{
    CompletionItem, CompletionList, DocumentSymbol, Hover, Location, MarkupContent, MarkupKind, Position,
    ReferenceContext, SymbolKind, Uri,
};

use super::places::{offset, range};
use super::workspace::Workspace;

const MOST_COMPLETIONS: usize = 1000;

pub fn completion(workspace: &Workspace, uri: &Uri, position: Position) -> Option<CompletionList> {
    let text = workspace.text(uri)?;
    let (before, after) = text.split_at(offset(&text, position));
    let (above, line) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    let (head, word) = line.split_at(complete::word_start(line));
    let is_prose =
        |(range, part): &(std::ops::Range<usize>, Part)| *part == Part::Comment && range.end == line.len();
    if highlight::parts(line).last().is_some_and(is_prose) {
        return None;
    }
    let check =
        |line: &str, rest: &str| workspace.analyse(uri, Some(&[above, line, rest].concat())).diagnostics;
    let rest = complete::after_word(after);
    // If the line is not whole as it stands, it is finished as a line of the REPL would be.
    let names =
        complete::matching(check(&format!("{head}{}", fief_lang::diagnostic::CURSOR), rest), head, word)
            .unwrap_or_else(|| {
                complete::at_end(line, |line| check(line, &rest[rest.find('\n').unwrap_or(rest.len())..]))
            });
    let item = |name: &String| CompletionItem { label: name.clone(), ..Default::default() };
    let items: Vec<_> = names.iter().take(MOST_COMPLETIONS).map(item).collect();
    Some(CompletionList {
        is_incomplete: names.len() > items.len() || !word.is_empty(),
        items,
        ..Default::default()
    })
}

/// The word at a position, and what it refers to. One that refers to nothing may be a declaration.
fn word_at(analysis: &Analysis, file: FileId, position: Position) -> Option<(Span, Referent)> {
    let text = &analysis.sources.file(file).text;
    let at = offset(text, position);
    let end = text.len() - complete::after_word(&text[at..]).len();
    let word = Span { file, start: complete::word_start(&text[..at]) as u32, end: end as u32 };
    let around = analysis.mentions.referents.range(..=Span { end: u32::MAX, ..word }).next_back();
    match around.filter(|(span, _)| span.file == file && span.end >= word.end) {
        Some((span, referent)) => Some((*span, referent.clone())),
        None => (word.start < word.end).then_some((word, Referent::Declared(word))),
    }
}

fn declaration(analysis: &mut Analysis, referent: &Referent) -> Option<Span> {
    match referent {
        Referent::Declared(span) => Some(*span),
        Referent::Key(table, key) => analysis.row(*table, key),
    }
}

/// The line that a span starts on, and the `##` lines above it.
fn line_and_doc(sources: &Sources, span: Span) -> (String, String) {
    let text = &sources.file(span.file).text;
    let (above, rest) = text.split_at(text[..span.start as usize].rfind('\n').map_or(0, |end| end + 1));
    let mut doc: Vec<&str> =
        above.lines().rev().map_while(|line| line.trim().strip_prefix("##")).map(str::trim).collect();
    doc.reverse();
    (
        rest.lines().next().unwrap_or("").trim().trim_end_matches(['{', ' ']).chars().take(200).collect(),
        doc.join("\n"),
    )
}

pub fn hover(workspace: &mut Workspace, uri: &Uri, position: Position) -> Option<Hover> {
    let (analysis, file) = workspace.analysis(uri)?;
    let (span, referent) = word_at(analysis, file, position)?;
    let word = analysis.sources.text(span).to_string();
    let typed = analysis.mentions.types.get(&span).map(|ty| format!("{word}: {ty}"));
    let (line, doc) = if analysis.mentions.referents.contains_key(&span) {
        declaration(analysis, &referent).map(|declared| line_and_doc(&analysis.sources, declared))?
    } else {
        let forms = Session::built_ins().filter(|(usage, _)| usage.split('(').next() == Some(&word));
        let (usages, docs): (Vec<_>, Vec<_>) = forms.unzip();
        typed.as_ref().map(|_| (usages.join("\n"), docs.join("\n\n")))?
    };
    let code: Vec<String> =
        typed.filter(|typed| !line.starts_with(typed)).into_iter().chain([line]).collect();
    let value = format!("```fief\n{}\n```\n{doc}", code.join("\n").trim_end());
    let contents = MarkupContent { kind: MarkupKind::Markdown, value: value.trim_end().into() };
    Some(Hover { contents: contents.into(), range: Some(range(&analysis.sources, span)) })
}

pub fn definition(workspace: &mut Workspace, uri: &Uri, position: Position) -> Option<Location> {
    let (analysis, file) = workspace.analysis(uri)?;
    let (word, referent) = word_at(analysis, file, position)?;
    let span =
        declaration(analysis, &referent).filter(|_| analysis.mentions.referents.contains_key(&word))?;
    let sources = analysis.sources.clone();
    workspace.location(&sources, span)
}

pub fn references(
    workspace: &mut Workspace,
    uri: &Uri,
    position: Position,
    context: ReferenceContext,
) -> Option<Vec<Location>> {
    let (analysis, file) = workspace.analysis(uri)?;
    let (_, referent) = word_at(analysis, file, position)?;
    let declared = declaration(analysis, &referent);
    let uses = analysis
        .mentions
        .referents
        .iter()
        .filter(|&(span, other)| *other == referent && Some(*span) != declared);
    let mut spans: Vec<Span> = uses.map(|(span, _)| *span).collect();
    let is_known =
        !spans.is_empty() || declared.is_some_and(|span| analysis.mentions.referents.contains_key(&span));
    spans.splice(..0, declared.filter(|_| is_known && context.include_declaration));
    let sources = analysis.sources.clone();
    Some(spans.into_iter().filter_map(|span| workspace.location(&sources, span)).collect())
}

pub fn outline(workspace: &Workspace, uri: &Uri) -> Option<Vec<DocumentSymbol>> {
    let (text, mut sources) = (workspace.text(uri)?, Sources::default());
    let file = parse::file(sources.add("", &text), &text).0;
    Some(file.decls.iter().filter_map(|decl| symbol_of(&sources, decl)).collect())
}

fn symbol_of(sources: &Sources, decl: &Decl) -> Option<DocumentSymbol> {
    let symbol = |name: &Name, kind, span: Span, children| {
        let (whole, own) = (range(sources, span.to(name.span)), range(sources, name.span));
        let name = if name.text.trim().is_empty() { "\"\"" } else { &name.text };
        DocumentSymbol::new(name.into(), None, kind, None, None, whole, own, Some(children))
    };
    let fields = |columns: &[Column]| {
        columns.iter().map(|column| symbol(&column.name, SymbolKind::Field, column.span, vec![])).collect()
    };
    let options = |clauses: &[fief_lang::syntax::Clause]| {
        let options = clauses.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Option(option) => {
                Some(symbol(&option.name, SymbolKind::EnumMember, clause.span, vec![]))
            }
            _ => None,
        });
        options.collect()
    };
    let (name, kind, children) = match &decl.kind {
        DeclKind::Table(table) => (&table.name, SymbolKind::Struct, fields(&table.columns)),
        DeclKind::Relation(relation) => (&relation.name, SymbolKind::Struct, fields(&relation.columns)),
        DeclKind::ExtendTable { name, columns, .. } => (name, SymbolKind::Struct, fields(columns)),
        DeclKind::Enum(declared) | DeclKind::ExtendEnum(declared) => {
            let members = declared
                .members
                .iter()
                .map(|member| symbol(member, SymbolKind::EnumMember, member.span, vec![]));
            (&declared.name, SymbolKind::Enum, members.collect())
        }
        DeclKind::Const(constant) => (&constant.name, SymbolKind::Constant, vec![]),
        DeclKind::Template(template) => (&template.name, SymbolKind::Constructor, vec![]),
        DeclKind::Var(variable) => (&variable.column.name, SymbolKind::Variable, vec![]),
        DeclKind::Fn(function) => (&function.name, SymbolKind::Function, vec![]),
        DeclKind::Rule(rule) => (&rule.name, SymbolKind::Method, vec![]),
        DeclKind::Stage(stage) => (
            &stage.name,
            SymbolKind::Namespace,
            stage.rules.iter().filter_map(|rule| symbol_of(sources, rule)).collect(),
        ),
        DeclKind::Event(event) => (&event.name, SymbolKind::Event, options(&event.clauses)),
        DeclKind::ExtendEvent { name, clauses } => (name, SymbolKind::Event, options(clauses)),
        DeclKind::Clause(clause) => (&clause.name, SymbolKind::Property, vec![]),
        DeclKind::Test(test) => (&test.name, SymbolKind::Function, vec![]),
        DeclKind::DisableRule(_) | DeclKind::DisableEvent(_) | DeclKind::Error(_) => return None,
    };
    Some(symbol(name, kind, decl.span, children))
}
