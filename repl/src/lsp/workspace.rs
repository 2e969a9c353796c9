//! The open documents, and what is known of the packs that they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fief::Pack;
use fief::editor::{Analysis, decoded, real_path};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Sources, Span};
use gen_lsp_types::{
    self as protocol, DiagnosticRelatedInformation, DiagnosticSeverity, Location, PublishDiagnosticsParams,
    TextDocumentContentChangeEvent, Uri,
};

use super::places::{offset, path_of, range, uri_of};
use super::translations::is_translation;
use crate::packs::{self, is_script};

/// An editor cannot show more, and a broken declaration can cause thousands.
const MOST_DIAGNOSTICS: usize = 500;

struct Document {
    /// As the editor spells it.
    uri: Uri,
    /// With line feeds alone.
    text: String,
    /// It is worked out again after each change, since files and symlinks come and go.
    home: Home,
}

/// Where a document is on disk. One that is no file has its URI for each path, and stands alone.
struct Home {
    real_path: PathBuf,
    /// Its pack, by the editor's route if that leads there.
    pack: PathBuf,
    real_pack: PathBuf,
}

#[derive(Default)]
pub struct Workspace {
    /// By `name_of` their URIs, which stay the same whatever becomes of the files.
    documents: BTreeMap<PathBuf, Document>,
    /// By the pack's real path. Any change clears them.
    analyses: BTreeMap<PathBuf, Analysis>,
    has_news: bool,
    /// The URIs of the files that were last said to have diagnostics.
    marked: BTreeSet<String>,
}

/// The same for each spelling of a URI.
fn name_of(uri: &Uri) -> PathBuf {
    path_of(uri).unwrap_or_else(|| uri.0.clone().into())
}

/// The nearest folder with a manifest; or else the file's own folder if that has a pack's `data`, `golden` or `text`;
/// or else the file alone.
fn pack_of(path: &Path) -> &Path {
    let with_manifest = path.ancestors().skip(1).find(|folder| folder.join("pack.toml").is_file());
    let with_parts = || {
        path.parent()
            .filter(|folder| ["data", "golden", "text"].iter().any(|part| folder.join(part).is_dir()))
    };
    let with_text = || path.ancestors().nth(2).filter(|_| is_translation(path));
    if path.is_absolute() {
        with_manifest.or_else(with_parts).or_else(with_text).unwrap_or(path)
    } else {
        path
    }
}

impl Home {
    fn of(uri: &Uri) -> Home {
        let path = name_of(uri);
        let real = real_path(&path);
        let (pack, real_pack) = (pack_of(&path), pack_of(&real).to_owned());
        let pack = if real_path(pack) == real_pack { pack.into() } else { real_pack.clone() };
        Home { real_path: real, pack, real_pack }
    }
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Workspace {
    pub fn open(&mut self, uri: Uri, text: &str) {
        self.documents
            .insert(name_of(&uri), Document { home: Home::of(&uri), uri, text: with_line_feeds(text) });
        self.forget();
    }

    pub fn change(&mut self, uri: &Uri, change: TextDocumentContentChangeEvent) {
        if let Some(Document { text, .. }) = self.documents.get_mut(&name_of(uri)) {
            match change {
                TextDocumentContentChangeEvent::TextDocumentContentChangePartial(part) => {
                    let [start, end] =
                        [part.range.start, part.range.end].map(|position| offset(text, position));
                    text.replace_range(start..end.max(start), &with_line_feeds(&part.text));
                }
                TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole) => {
                    *text = with_line_feeds(&whole.text)
                }
            }
        }
        self.forget();
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.remove(&name_of(uri));
        self.forget();
    }

    pub fn forget(&mut self) {
        self.documents.values_mut().for_each(|document| document.home = Home::of(&document.uri));
        self.analyses.clear();
        self.has_news = true;
    }

    pub fn text(&self, uri: &Uri) -> Option<String> {
        let on_disk = || decoded("", &std::fs::read(path_of(uri)?).ok()?).ok();
        self.documents.get(&name_of(uri)).map(|document| document.text.clone()).or_else(on_disk)
    }

    /// With the translations.
    fn scripts(&self) -> impl Iterator<Item = &Document> {
        self.documents
            .iter()
            .filter(|(name, _)| is_script(name) || is_translation(name))
            .map(|(_, document)| document)
    }

    /// The pack of a script, as it would be if that held `instead`.
    pub fn analyse(&self, uri: &Uri, instead: Option<&str>) -> Analysis {
        let home = Home::of(uri);
        let on_disk = home.pack.is_absolute().then(|| packs::open_one(&home.pack).ok()).flatten();
        let pack = on_disk.unwrap_or_else(|| Pack::from_files("unsaved", []));
        // A file that is open by two routes counts once.
        let open = self.scripts().map(|document| (&*document.home.real_path, &*document.text));
        let unsaved: BTreeMap<_, _> = open.chain(instead.map(|text| (&*home.real_path, text))).collect();
        Analysis::new(&pack, &Vec::from_iter(unsaved), |path| pack_of(path) == home.real_pack)
    }

    pub fn analysis(&mut self, uri: &Uri) -> Option<(&mut Analysis, FileId)> {
        let home = Home::of(uri);
        if !self.analyses.contains_key(&home.real_pack) {
            self.analyses.insert(home.real_pack.clone(), self.analyse(uri, None));
        }
        let analysis = self.analyses.get_mut(&home.real_pack)?;
        analysis.script(&home.real_path).map(|file| (analysis, file))
    }

    /// `None` for a place in the built-in pack.
    pub fn location(&self, sources: &Sources, span: Span) -> Option<Location> {
        let shown = Path::new(&sources.file(span.file).path);
        let real = real_path(shown);
        let open = self.documents.values().rfind(|document| document.home.real_path == real);
        let uri = open.map(|document| document.uri.clone()).or_else(|| uri_of(shown))?;
        Some(Location { uri, range: range(sources, span) })
    }

    /// The diagnostics of each file that has or had some, and of each open script, if anything has changed.
    pub fn news(&mut self) -> Vec<PublishDiagnosticsParams> {
        if !std::mem::take(&mut self.has_news) {
            return vec![];
        }
        let scripts: Vec<Uri> = self.scripts().map(|document| document.uri.clone()).collect();
        let open = scripts.iter().map(|uri| uri.0.clone());
        let mut files: BTreeMap<String, Vec<protocol::Diagnostic>> =
            open.chain(std::mem::take(&mut self.marked)).map(|uri| (uri, vec![])).collect();
        scripts.iter().for_each(|uri| _ = self.analysis(uri));
        for analysis in self.analyses.values() {
            let errors_first = [true, false]
                .map(|wanted| analysis.diagnostics.iter().filter(move |it| it.is_error() == wanted));
            for diagnostic in errors_first.into_iter().flatten().take(MOST_DIAGNOSTICS) {
                let Some((Uri(uri), shown)) = self.shown(&analysis.sources, diagnostic) else { continue };
                // Two packs may depend on one.
                let known = files.entry(uri.clone()).or_default();
                if !known.contains(&shown) {
                    known.push(shown);
                }
                self.marked.insert(uri);
            }
        }
        let mut news: Vec<_> = files
            .into_iter()
            .map(|(uri, diagnostics)| PublishDiagnosticsParams { uri: Uri(uri), version: None, diagnostics })
            .collect();
        // A file that has just been opened may have a new spelling, and clearing the old one must not undo its news.
        news.sort_by_key(|params| !params.diagnostics.is_empty());
        news
    }

    fn shown(&self, sources: &Sources, diagnostic: &Diagnostic) -> Option<(Uri, protocol::Diagnostic)> {
        let Location { uri, range } = self.location(sources, diagnostic.span()?)?;
        let others = diagnostic.labels[1..].iter().filter_map(|label| {
            Some(DiagnosticRelatedInformation {
                location: self.location(sources, label.span)?,
                message: label.text.clone(),
            })
        });
        let message = diagnostic
            .helps
            .iter()
            .fold(diagnostic.message.clone(), |all, help| format!("{all}\nhelp: {help}"));
        let shown = protocol::Diagnostic {
            range,
            severity: Some(if diagnostic.is_error() {
                DiagnosticSeverity::Error
            } else {
                DiagnosticSeverity::Warning
            }),
            code: Some(protocol::Code::String(diagnostic.code.0.into())),
            source: Some("fief".into()),
            message: message.into(),
            related_information: Some(others.collect()),
            ..Default::default()
        };
        Some((uri, shown))
    }
}
