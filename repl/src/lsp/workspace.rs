//! The open documents, and what is known of the packs that they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fief::Pack;
use fief::editor::{Analysis, real_path};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Sources, Span};
use serde_json::{Value, json};

use super::places::{offset, range, uri_of};
use crate::packs::{self, is_script};

/// An editor cannot show more, and a broken declaration can cause thousands.
const MOST_DIAGNOSTICS: usize = 500;

struct Document {
    uri: String,
    /// With line feeds alone.
    text: String,
}

#[derive(Default)]
pub struct Workspace {
    documents: BTreeMap<PathBuf, Document>,
    /// By the pack's path. Any change clears them.
    analyses: BTreeMap<PathBuf, Analysis>,
    has_news: bool,
    /// The files that were last said to have diagnostics.
    marked: BTreeSet<String>,
}

/// The nearest folder with a manifest; or else the file's own folder if that has a pack's `data` or `golden`;
/// or else the file alone.
fn pack_of(path: &Path) -> &Path {
    let with_manifest = path.ancestors().skip(1).find(|folder| folder.join("pack.toml").is_file());
    let with_parts =
        || path.parent().filter(|folder| ["data", "golden"].iter().any(|part| folder.join(part).is_dir()));
    with_manifest.or_else(with_parts).unwrap_or(path)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Workspace {
    pub fn open(&mut self, path: PathBuf, uri: &str, text: &str) {
        self.documents.insert(path, Document { uri: uri.into(), text: with_line_feeds(text) });
        self.forget();
    }

    pub fn change(&mut self, path: &Path, change: &Value) {
        if let Some((Document { text, .. }, new)) = self.documents.get_mut(path).zip(change["text"].as_str())
        {
            let [start, end] = change
                .get("range")
                .map_or([0, text.len()], |range| ["start", "end"].map(|side| offset(text, &range[side])));
            text.replace_range(start..end.max(start), &with_line_feeds(new));
        }
        self.forget();
    }

    pub fn close(&mut self, path: &Path) {
        self.documents.remove(path);
        self.forget();
    }

    pub fn forget(&mut self) {
        self.analyses.clear();
        self.has_news = true;
    }

    pub fn text(&self, path: &Path) -> Option<String> {
        let on_disk = || Some(with_line_feeds(&std::fs::read_to_string(path).ok()?));
        self.documents.get(path).map(|document| document.text.clone()).or_else(on_disk)
    }

    /// The pack of a script, as it would be if that held `instead`.
    pub fn analyse(&self, path: &Path, instead: Option<&str>) -> Analysis {
        let root = pack_of(path);
        let pack = packs::open_one(root).unwrap_or_else(|_| Pack::from_files("unsaved", []));
        let others =
            self.documents.iter().filter(|(open, _)| is_script(open) && (instead.is_none() || *open != path));
        let unsaved: Vec<_> = others
            .map(|(path, document)| (&**path, &*document.text))
            .chain(instead.map(|text| (path, text)))
            .collect();
        Analysis::new(&pack, &unsaved, |path| pack_of(path) == root)
    }

    pub fn analysis(&mut self, path: &Path) -> Option<(&mut Analysis, FileId)> {
        if !self.analyses.contains_key(pack_of(path)) {
            self.analyses.insert(pack_of(path).into(), self.analyse(path, None));
        }
        let analysis = self.analyses.get_mut(pack_of(path))?;
        analysis.script(path).map(|file| (analysis, file))
    }

    /// `None` for a place in the built-in pack.
    pub fn location(&self, sources: &Sources, span: Span) -> Option<Value> {
        let path = real_path(&sources.file(span.file).path);
        let uri = self
            .documents
            .get(&path)
            .map(|open| open.uri.clone())
            .or(path.is_absolute().then(|| uri_of(&path)))?;
        Some(json!({ "uri": uri, "range": range(sources, span) }))
    }

    /// The diagnostics of each file that has or had some, and of each open script, if anything has changed.
    pub fn news(&mut self) -> Vec<Value> {
        if !std::mem::take(&mut self.has_news) {
            return vec![];
        }
        let scripts: Vec<PathBuf> = self.documents.keys().filter(|path| is_script(path)).cloned().collect();
        let open = scripts.iter().map(|path| self.documents[path].uri.clone());
        let mut files: BTreeMap<String, Vec<Value>> =
            open.chain(std::mem::take(&mut self.marked)).map(|uri| (uri, vec![])).collect();
        scripts.iter().for_each(|path| _ = self.analysis(path));
        for analysis in self.analyses.values() {
            let errors_first = [true, false]
                .map(|wanted| analysis.diagnostics.iter().filter(move |it| it.is_error() == wanted));
            for diagnostic in errors_first.into_iter().flatten().take(MOST_DIAGNOSTICS) {
                let Some((uri, shown)) = self.shown(&analysis.sources, diagnostic) else { continue };
                // Two packs may depend on one.
                let known = files.entry(uri.clone()).or_default();
                if !known.contains(&shown) {
                    known.push(shown);
                }
                self.marked.insert(uri);
            }
        }
        files
            .into_iter()
            .map(|(uri, diagnostics)| json!({ "uri": uri, "diagnostics": diagnostics }))
            .collect()
    }

    fn shown(&self, sources: &Sources, diagnostic: &Diagnostic) -> Option<(String, Value)> {
        let place = self.location(sources, diagnostic.span()?)?;
        let others = diagnostic.labels[1..].iter();
        let others = others.filter_map(|label| {
            Some(json!({ "location": self.location(sources, label.span)?, "message": label.text }))
        });
        let shown = json!({
            "range": place["range"],
            "severity": if diagnostic.is_error() { 1 } else { 2 },
            "code": diagnostic.code.0,
            "source": "fief",
            "message": diagnostic.mends.iter().fold(diagnostic.message.clone(), |message, mend| format!("{message}\nhelp: {mend}")),
            "relatedInformation": others.collect::<Vec<_>>(),
        });
        Some((place["uri"].as_str()?.into(), shown))
    }
}
