//! Answers about a Fluent file: the variables of a message, and where its source is.

use std::path::Path;

use gen_lsp_types::{CompletionItem, CompletionList, Location, Position, Uri};

use super::places::offset;
use super::workspace::Workspace;

pub fn is_translation(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ftl"))
}

fn is_of_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

/// The id of the message that this place is in, even while that is being typed or waits behind a `#`.
fn message_at(text: &str, at: usize) -> Option<&str> {
    let end = text[at..].find('\n').map_or(text.len(), |more| at + more);
    text[..end].lines().rev().find_map(|line| {
        let id = line.strip_prefix("# ").unwrap_or(line).split_once('=')?.0.trim_end();
        (!id.is_empty() && id.chars().all(is_of_name)).then_some(id)
    })
}

pub fn completion(workspace: &mut Workspace, uri: &Uri, position: Position) -> Option<CompletionList> {
    let text = workspace.text(uri)?;
    let at = offset(&text, position);
    let start = text[..at].trim_end_matches(is_of_name).strip_suffix('$')?.len() + 1;
    let (analysis, file) = workspace.analysis(uri)?;
    let (_, names) = analysis.about_message(file, message_at(&text, at)?, &text[start..at])?;
    // An editor takes the word at the cursor to start after its last `-`.
    let known = text[start..at].rfind('-').map_or(0, |dash| dash + 1);
    let names = names.iter().filter(|name| name.starts_with(&text[start..start + known]));
    let items = names.map(|name| CompletionItem {
        label: name[known..].into(),
        detail: Some(format!("${name}")),
        ..Default::default()
    });
    Some(CompletionList { items: items.collect(), ..Default::default() })
}

pub fn definition(workspace: &mut Workspace, uri: &Uri, position: Position) -> Option<Location> {
    let text = workspace.text(uri)?;
    let (analysis, file) = workspace.analysis(uri)?;
    let (span, sources) = (
        analysis.about_message(file, message_at(&text, offset(&text, position))?, "")?.0?,
        analysis.sources.clone(),
    );
    workspace.location(&sources, span)
}
