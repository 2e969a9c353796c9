//! Edits that the server offers.

use fief_lang::codes::UNGUARDED;
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{Sources, Span};
use gen_lsp_types::{CodeAction, CodeActionKind, Range, TextEdit, Uri, WorkspaceEdit};

use super::places::{offset, range};
use super::workspace::Workspace;

/// Each guard that is offered is first tried on the whole pack.
const MOST_MENDED: usize = 2;

struct Fix {
    title: String,
    span: Span,
    text: String,
}

pub fn formatting(workspace: &Workspace, uri: &Uri) -> Option<Vec<TextEdit>> {
    let (old, mut sources) = (workspace.text(uri)?, Sources::default());
    let file = sources.add("", &old);
    let new = fief_lang::format::file(file, &old).ok().filter(|new| *new != old);
    let whole = range(&sources, Span { file, start: 0, end: old.len() as u32 });
    Some(new.map(|new_text| TextEdit { range: whole, new_text }).into_iter().collect())
}

fn spelling(diagnostic: &Diagnostic) -> Option<Fix> {
    let name = diagnostic.candidates.first()?.clone();
    Some(Fix { title: format!("Change to `{name}`"), span: diagnostic.span()?, text: name })
}

/// The ways of guarding a value that may be nobody. Not all of them fit everywhere.
fn guards(text: &str, span: Span) -> Vec<Fix> {
    let (start, end) = (span.start as usize, span.end as usize);
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let line = text[line_start..].lines().next().unwrap_or("");
    let (code, indent) = (line.trim(), &line[..line.len() - line.trim_start().len()]);
    let at = |start: usize, end: usize| Span { start: start as u32, end: end as u32, ..span };
    let (first, guard) = (line_start + indent.len(), format!("exists({})", &text[start..end]));
    let path_end = text.len()
        - text[end..]
            .trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter))
            .len();
    let fix = |title, span, text| Fix { title, span, text };
    vec![
        fix(
            format!("Guard with `if {guard}`"),
            at(first, first + code.len()),
            format!("if {guard} {{\n{indent}  {code}\n{indent}}}"),
        ),
        fix(format!("Guard with `when {guard}`"), at(first, first), format!("when {guard}\n{indent}")),
        fix(format!("Guard with `{guard} and`"), at(start, start), format!("{guard} and ")),
        fix("Fall back on `?? 0`".into(), at(path_end, path_end), " ?? 0".into()),
    ]
}

pub fn quick_fixes(workspace: &mut Workspace, uri: &Uri, within: Range) -> Option<Vec<CodeAction>> {
    let (analysis, file) = workspace.analysis(uri)?;
    let (sources, found) = (analysis.sources.clone(), analysis.diagnostics.clone());
    let text = &sources.file(file).text;
    let [start, end] = [within.start, within.end].map(|position| offset(text, position) as u32);
    let here = || {
        found.iter().filter(|it| {
            it.span().is_some_and(|span| span.file == file && span.start <= end && start <= span.end)
        })
    };
    let errors = |found: &[Diagnostic]| found.iter().filter(|it| it.is_error()).count();
    let helps = |fix: &Fix| {
        let mended = [&text[..fix.span.start as usize], &fix.text, &text[fix.span.end as usize..]].concat();
        errors(&workspace.analyse(uri, Some(&mended)).diagnostics) < errors(&found)
    };
    let unguarded = here().filter(|it| it.code == UNGUARDED).filter_map(Diagnostic::span).take(MOST_MENDED);
    let fixes =
        here().filter_map(spelling).chain(unguarded.flat_map(|span| guards(text, span)).filter(helps));
    let action = |fix: Fix| {
        let edit = TextEdit { range: range(&sources, fix.span), new_text: fix.text };
        let edit = WorkspaceEdit { changes: Some([(uri.clone(), vec![edit])].into()), ..Default::default() };
        CodeAction {
            title: fix.title,
            kind: Some(CodeActionKind::QuickFix),
            edit: Some(edit),
            ..Default::default()
        }
    };
    Some(fixes.map(action).collect())
}
