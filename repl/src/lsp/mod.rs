//! `fief lsp`: the language server, on standard input and output.

mod fixes;
mod navigation;
mod places;
mod translations;
mod transport;
mod workspace;

use std::io::{self, Write};

use gen_lsp_types::{
    CompletionOptions, DidChangeWatchedFilesRegistrationOptions, FileSystemWatcher, GlobPattern,
    InitializeResult, LspNotificationMethod, LspRequestMethod, ReferenceContext, Registration,
    RegistrationParams, ServerCapabilities, ServerInfo, TextDocumentContentChangeEvent, TextDocumentSyncKind,
    TextDocumentSyncOptions, Uri,
};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json, to_value};

use crate::failure::{Failure, Outcome};
use workspace::Workspace;

/// The files that a pack is made of.
const WATCHED: [&str; 3] = ["**/*.{fief,csv,ftl,wasm,wat,FIEF,CSV,FTL}", "**/pack.toml", "**/keys.lock"];

#[derive(clap::Args)]
pub struct Lsp {
    /// Has no effect; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

#[derive(Default)]
struct Server {
    workspace: Workspace,
    phase: Phase,
    /// Whether the editor lets a server ask for files to be watched.
    may_watch: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Uninitialized,
    Serving,
    ShutDown,
}

fn broken(error: io::Error) -> Failure {
    Failure::Call(format!("the editor's connection broke: {error}"))
}

fn send(message: impl Into<Message>) -> Outcome {
    message.into().write(&mut io::stdout().lock()).map_err(broken)
}

/// Only the parts that are needed are read, so that an editor which leaves out others is still served.
fn part<T: DeserializeOwned>(params: &Value, pointer: &str) -> serde_json::Result<T> {
    T::deserialize(params.pointer(pointer).unwrap_or(&Value::Null))
}

impl Lsp {
    pub fn run(&self) -> Outcome {
        let (mut server, messages) = (Server::default(), transport::listen());
        'serving: while let Ok(first) = messages.recv() {
            // Keystrokes that have come meanwhile are checked together.
            for message in std::iter::once(first).chain(messages.try_iter()) {
                match message.map_err(broken)? {
                    Ok(Message::Request(request)) => {
                        // Completion comes with each keystroke, and must not wait for the whole pack's diagnostics.
                        if request.method != LspRequestMethod::TextDocumentCompletion.as_str() {
                            server.publish()?;
                        }
                        send(server.answer(request))?
                    }
                    Ok(Message::Notification(note)) if note.method == "exit" => break 'serving,
                    Ok(Message::Notification(note)) => server.take_note(&note)?,
                    Ok(Message::Response(_)) => {}
                    Err(error) => refuse_unreadable(&error)?,
                }
            }
            server.publish()?;
        }
        match server.phase {
            Phase::ShutDown => Ok(()),
            _ => Err(Failure::Content("the editor left without `shutdown`".into())),
        }
    }
}

/// The answer has a null id, which lsp-server's `Response` cannot hold.
fn refuse_unreadable(error: &serde_json::Error) -> Outcome {
    let code = if error.is_data() { ErrorCode::InvalidRequest } else { ErrorCode::ParseError };
    let error = json!({ "code": code as i32, "message": error.to_string() });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    let mut out = io::stdout().lock();
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush()).map_err(broken)
}

impl Server {
    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let refusal = |code: ErrorCode, message: String| Response::new_err(id.clone(), code as i32, message);
        let result = match (self.phase, LspRequestMethod::from(&*method)) {
            (Phase::Uninitialized, LspRequestMethod::Initialize) => {
                let pointer = "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration";
                (self.phase, self.may_watch) = (Phase::Serving, part(&params, pointer).unwrap_or(false));
                to_value(greeting()).map(Some)
            }
            (Phase::Uninitialized, _) => {
                return refusal(ErrorCode::ServerNotInitialized, "`initialize` must come first".into());
            }
            (Phase::ShutDown, _) => {
                return refusal(ErrorCode::InvalidRequest, "the server has shut down".into());
            }
            (_, LspRequestMethod::Initialize) => {
                return refusal(ErrorCode::InvalidRequest, "`initialize` has come already".into());
            }
            (_, LspRequestMethod::Shutdown) => {
                self.phase = Phase::ShutDown;
                Ok(Some(Value::Null))
            }
            (_, method) => self.look_up(method, &params),
        };
        match result {
            Ok(Some(result)) => Response::new_ok(id, result),
            Ok(None) => refusal(ErrorCode::MethodNotFound, format!("`{method}` is not offered")),
            Err(error) => refusal(ErrorCode::InvalidParams, error.to_string()),
        }
    }

    /// `None` for a method that is not offered.
    fn look_up(&mut self, method: LspRequestMethod, params: &Value) -> serde_json::Result<Option<Value>> {
        let (uri, position) = (|| part::<Uri>(params, "/textDocument/uri"), || part(params, "/position"));
        let workspace = &mut self.workspace;
        let is_translation = uri()
            .ok()
            .and_then(|uri| places::path_of(&uri))
            .is_some_and(|path| translations::is_translation(&path));
        let result = match method {
            LspRequestMethod::TextDocumentCompletion if is_translation => {
                to_value(translations::completion(workspace, &uri()?, position()?))
            }
            LspRequestMethod::TextDocumentDefinition if is_translation => {
                to_value(translations::definition(workspace, &uri()?, position()?))
            }
            _ if is_translation => Ok(Value::Null),
            LspRequestMethod::TextDocumentCompletion => {
                to_value(navigation::completion(workspace, &uri()?, position()?))
            }
            LspRequestMethod::TextDocumentHover => {
                to_value(navigation::hover(workspace, &uri()?, position()?))
            }
            LspRequestMethod::TextDocumentDefinition => {
                to_value(navigation::definition(workspace, &uri()?, position()?))
            }
            LspRequestMethod::TextDocumentReferences => {
                let context: ReferenceContext = part(params, "/context").unwrap_or_default();
                to_value(navigation::references(workspace, &uri()?, position()?, context))
            }
            LspRequestMethod::TextDocumentDocumentSymbol => to_value(navigation::outline(workspace, &uri()?)),
            LspRequestMethod::TextDocumentFormatting => to_value(fixes::formatting(workspace, &uri()?)),
            LspRequestMethod::TextDocumentCodeAction => {
                to_value(fixes::quick_fixes(workspace, &uri()?, part(params, "/range")?))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn take_note(&mut self, Notification { method, params }: &Notification) -> Outcome {
        let workspace = &mut self.workspace;
        match (LspNotificationMethod::from(&**method), part::<Uri>(params, "/textDocument/uri")) {
            _ if self.phase != Phase::Serving => {}
            (LspNotificationMethod::Initialized, _) if std::mem::take(&mut self.may_watch) => {
                send(watch_request())?
            }
            (LspNotificationMethod::TextDocumentDidOpen, Ok(uri)) => {
                workspace.open(uri, &part::<String>(params, "/textDocument/text").unwrap_or_default())
            }
            (LspNotificationMethod::TextDocumentDidChange, Ok(uri)) => {
                let changes: Vec<TextDocumentContentChangeEvent> =
                    part(params, "/contentChanges").unwrap_or_default();
                changes.into_iter().for_each(|change| workspace.change(&uri, change));
            }
            (LspNotificationMethod::TextDocumentDidClose, Ok(uri)) => workspace.close(&uri),
            (
                LspNotificationMethod::TextDocumentDidSave
                | LspNotificationMethod::WorkspaceDidChangeWatchedFiles,
                _,
            ) => workspace.forget(),
            _ => {}
        }
        Ok(())
    }

    fn publish(&mut self) -> Outcome {
        if self.phase != Phase::Serving {
            return Ok(());
        }
        let method = LspNotificationMethod::TextDocumentPublishDiagnostics;
        self.workspace
            .news()
            .into_iter()
            .try_for_each(|params| send(Notification::new(method.into(), params)))
    }
}

fn greeting() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..Default::default()
    };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".into(), "$".into()]),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        document_formatting_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        ..Default::default()
    };
    let server = ServerInfo { name: "fief".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
    InitializeResult { capabilities, server_info: Some(server) }
}

fn watch_request() -> Request {
    let watcher =
        |pattern: &str| FileSystemWatcher { glob_pattern: GlobPattern::Pattern(pattern.into()), kind: None };
    let registration = Registration {
        id: "files".into(),
        method: LspNotificationMethod::WorkspaceDidChangeWatchedFiles.into(),
        register_options: to_value(DidChangeWatchedFilesRegistrationOptions {
            watchers: WATCHED.map(watcher).into(),
        })
        .ok(),
    };
    let params = RegistrationParams { registrations: vec![registration] };
    Request::new(String::from("watch").into(), LspRequestMethod::ClientRegisterCapability.into(), params)
}
