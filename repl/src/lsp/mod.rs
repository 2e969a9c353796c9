//! `fief lsp`: the language server, on standard input and output.

mod fixes;
mod navigation;
mod places;
mod workspace;

use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::failure::{Failure, Outcome};
use workspace::Workspace;

#[derive(clap::Args)]
pub struct Lsp {
    /// Has no effect; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::Call(format!("the editor's connection broke: {error}"))
}

impl Lsp {
    pub fn run(&self) -> Outcome {
        let (connection, threads) = Connection::stdio();
        let capabilities = json!({
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "completionProvider": { "triggerCharacters": ["."] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "codeActionProvider": true,
        });
        connection.initialize(capabilities).map_err(broken)?;
        serve(&connection)?;
        drop(connection);
        threads.join().map_err(broken)
    }
}

fn serve(connection: &Connection) -> Outcome {
    let (mut workspace, send) =
        (Workspace::default(), |message: Message| connection.sender.send(message).map_err(broken));
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request).map_err(broken)? => break,
            Message::Request(request) => send(answer(&mut workspace, request).into())?,
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => take_note(&mut workspace, &notification),
            Message::Response(_) => {}
        }
        // Keystrokes that have come meanwhile are checked together.
        if connection.receiver.is_empty() {
            for params in workspace.news() {
                send(Notification::new("textDocument/publishDiagnostics".into(), params).into())?;
            }
        }
    }
    Ok(())
}

fn document(params: &Value) -> Option<(PathBuf, &str)> {
    let uri = params["textDocument"]["uri"].as_str()?;
    Some((places::path_of(uri), uri))
}

fn take_note(workspace: &mut Workspace, Notification { method, params }: &Notification) {
    match (method.trim_start_matches("textDocument/"), document(params)) {
        ("didOpen", Some((path, uri))) => {
            workspace.open(path, uri, params["textDocument"]["text"].as_str().unwrap_or(""))
        }
        ("didChange", Some((path, _))) => {
            params["contentChanges"]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|change| workspace.change(&path, change));
        }
        ("didClose", Some((path, _))) => workspace.close(&path),
        ("didSave" | "workspace/didChangeWatchedFiles", _) => workspace.forget(),
        _ => {}
    }
}

fn answer(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let ask: fn(&mut Workspace, &std::path::Path, &Value) -> Option<Value> =
        match method.trim_start_matches("textDocument/") {
            "completion" => navigation::completion,
            "hover" => navigation::hover,
            "definition" => navigation::definition,
            "references" => navigation::references,
            "documentSymbol" => navigation::outline,
            "formatting" => fixes::formatting,
            "codeAction" => fixes::quick_fixes,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("`{method}` is not offered"),
                );
            }
        };
    Response::new_ok(id, document(&params).and_then(|(path, _)| ask(workspace, &path, &params)))
}
