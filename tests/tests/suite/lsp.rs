//! The language server, over standard input and output.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::call::Folder;

const TABLES: &str = "table Town keyed {\n  ## What the treasury holds.\n  gold: num\n  twin: Town?\n}\n";

struct Editor {
    folder: Folder,
    server: Child,
    output: BufReader<ChildStdout>,
    text: String,
    news: Vec<Value>,
    requests: Vec<Request>,
}

impl Editor {
    /// Before `initialize`.
    fn start() -> Editor {
        let folder = Folder::with(&[
            ("é p/pack.toml", ""),
            ("é p/tables.fief", TABLES),
            ("é p/data/Town.csv", "key,gold\nur,1\nyork,2\n"),
        ]);
        let mut server =
            folder.command(&["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        Editor { folder, output, server, text: String::new(), news: vec![], requests: vec![] }
    }

    fn with(capabilities: Value) -> Editor {
        let mut editor = Editor::start();
        let greeting = editor.ask("initialize", json!({ "capabilities": capabilities }));
        assert_eq!(greeting["capabilities"]["hoverProvider"], true);
        editor.tell("initialized", json!({}));
        editor
    }

    /// Opens a script that has not been saved.
    fn open(text: &str) -> Editor {
        let mut editor = Editor { text: text.into(), ..Editor::with(json!({})) };
        editor.open_at(&editor.uri("new.fief"), text);
        editor
    }

    fn open_at(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "fief", "version": 1, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/%C3%A9%20p/{name}", self.folder.path("").canonicalize().unwrap().display())
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let response = self.response_to(method, params);
        assert!(response.error.is_none(), "{response:?}");
        response.result.into()
    }

    fn response_to(&mut self, method: &str, params: Value) -> Response {
        self.send(Request::new(1.into(), method.into(), params));
        loop {
            match Message::read(&mut self.output).unwrap().unwrap() {
                Message::Response(response) => return response,
                Message::Notification(news) => self.news.push(news.params),
                Message::Request(request) => self.requests.push(request),
            }
        }
    }

    /// Asks with the cursor at the end of the first `before`.
    fn at(&mut self, method: &str, before: &str) -> Value {
        let head = &self.text[..self.text.find(before).unwrap() + before.len()];
        let position = json!({ "line": head.matches('\n').count(), "character": head.rsplit('\n').next().unwrap().encode_utf16().count() });
        let (document, range) =
            (json!({ "uri": self.uri("new.fief") }), json!({ "start": position, "end": position }));
        let params = json!({ "textDocument": document, "position": position, "range": range, "context": { "includeDeclaration": true } });
        self.ask(&format!("textDocument/{method}"), params)
    }

    fn diagnostics(&mut self, name: &str) -> Value {
        self.diagnostics_at(&self.uri(name))
    }

    /// Any news comes before the answer to a question.
    fn diagnostics_at(&mut self, uri: &str) -> Value {
        self.at("documentSymbol", "");
        self.news.iter().rfind(|news| news["uri"] == uri).unwrap()["diagnostics"].clone()
    }

    fn write(&mut self, text: &str) {
        self.text = text.into();
        let change =
            json!({ "textDocument": { "uri": self.uri("new.fief") }, "contentChanges": [{ "text": text }] });
        self.send(Notification::new("textDocument/didChange".into(), change));
    }

    fn leave(mut self) {
        self.ask("shutdown", Value::Null);
        self.send(Notification::new("exit".into(), Value::Null));
        assert!(self.server.wait().unwrap().success());
    }
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[test]
fn diagnostics_follow_unsaved_text_across_the_pack_and_come_with_fixes() {
    let mut editor = Editor::open("rule r for Town {\n  log \"🏰\"; glod += 1\n  twin.gold += 1\n}\n");
    let found = editor.diagnostics("new.fief");
    assert_eq!(
        found[0]["range"],
        json!({ "start": { "line": 1, "character": 12 }, "end": { "line": 1, "character": 16 } })
    );
    assert_eq!(each(&editor.at("codeAction", "gl"), "title"), ["Change to `gold`"]);
    assert_eq!(
        each(&editor.at("codeAction", "tw"), "title"),
        ["Guard with `if exists(twin)`", "Guard with `when exists(twin)`"]
    );
    editor.folder.write("é p/other.fief", "const B = A");
    editor.write("");
    assert!(editor.diagnostics("other.fief")[0]["message"].as_str().unwrap().contains("`A`"));
    editor.write("const A = 1");
    assert_eq!([editor.diagnostics("other.fief"), editor.diagnostics("new.fief")], [json!([]), json!([])]);
    editor.leave();
}

#[test]
fn names_lead_to_their_declarations_and_uses() {
    let mut editor =
        Editor::open("rule r for Town {\n  let half = gold / 2\n  gold = abs(half) + Town.york.gold\n}\n");
    let mut hover = |before| editor.at("hover", before)["contents"]["value"].as_str().unwrap().to_string();
    assert_eq!(hover("= go"), "```fief\ngold: num\n```\nWhat the treasury holds.");
    assert!(hover("(ha").contains("half: num") && hover("ab").contains("without its sign"));
    for (before, file, line) in [
        ("= go", "tables.fief", 2),
        ("for To", "tables.fief", 0),
        ("(ha", "new.fief", 1),
        ("yo", "data/Town.csv", 2),
    ] {
        let place = editor.at("definition", before);
        assert_eq!(
            (&place["uri"], &place["range"]["start"]["line"]),
            (&editor.uri(file).into(), &line.into()),
            "`{before}`"
        );
    }
    assert_eq!(editor.at("references", "= go").as_array().unwrap().len(), 4);
    assert_eq!(each(&editor.at("documentSymbol", ""), "name"), ["r"]);
    editor.write("const  A=1");
    assert_eq!(each(&editor.at("formatting", ""), "newText"), ["const A = 1\n"]);
    editor.leave();
}

#[test]
fn a_broken_file_is_completed_and_answers_everywhere() {
    let text = "rule r for Town {\n  log \"é\"; gold = Town.\n}\nrule s for Town {\n  gold = sum(t in Town: t.tw\n}\nevent e {\n  do { fire \n";
    let mut editor = Editor::open(text);
    assert_eq!(each(&editor.at("completion", "Town.")["items"], "label"), ["ur", "york"]);
    assert_eq!(each(&editor.at("completion", "t.tw")["items"], "label"), ["twin"]);
    for (end, _) in text.char_indices() {
        for method in ["completion", "hover", "definition", "references", "codeAction"] {
            editor.at(method, &text[..end]);
        }
    }
    assert_eq!(editor.at("formatting", ""), json!([]));
    editor.leave();
}

#[test]
fn each_spelling_of_a_uri_names_the_file_and_comes_back_unchanged() {
    for start in ["file:/", "file://localhost/", "file:///"] {
        let mut editor = Editor::with(json!({}));
        editor.folder.write("é p/sub/a.fief", "const A = 1");
        let uri = editor.uri("sub/a.fief").replace("file:///", start).replace("%C3%A9", "%c3%a9");
        editor.open_at(&uri, "const A = 1\nrule r for Town { glod += A }");
        let found = editor.diagnostics_at(&uri);
        assert!(matches!(each(&found, "message")[..], [only] if only.contains("`gold`")), "{found}");
        editor.leave();
    }
}

#[cfg(unix)]
#[test]
fn a_rename_in_a_linked_folder_leaves_no_ghost() {
    let mut editor = Editor::with(json!({}));
    std::os::unix::fs::symlink("é p", editor.folder.path("link")).unwrap();
    let [old, new, tables] = ["old.fief", "renamed.fief", "tables.fief"]
        .map(|name| editor.uri(name).replace("%C3%A9%20p", "link"));
    let text = "rule r for Town { gold += 1 }";
    editor.folder.write("link/old.fief", text);
    editor.open_at(&old, text);
    assert_eq!(editor.diagnostics_at(&old), json!([]));
    std::fs::rename(editor.folder.path("link/old.fief"), editor.folder.path("link/renamed.fief")).unwrap();
    editor.tell("textDocument/didClose", json!({ "textDocument": { "uri": old } }));
    editor.open_at(&new, text);
    assert_eq!(editor.diagnostics_at(&new), json!([]));
    let gold = json!({ "textDocument": { "uri": new }, "position": { "line": 0, "character": 19 } });
    assert_eq!(editor.ask("textDocument/definition", gold)["uri"], tables);
    editor.leave();
}

#[test]
fn files_are_watched_where_the_editor_allows_it() {
    let mut editor =
        Editor::with(json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } }));
    editor.open_at(&editor.uri("new.fief"), "rule r { Town.troy.gold = 1 }");
    assert_ne!(editor.diagnostics("new.fief"), json!([]));
    let registration = &editor.requests[0].params["registrations"][0];
    assert_eq!(registration["method"], "workspace/didChangeWatchedFiles");
    assert!(each(&registration["registerOptions"]["watchers"], "globPattern").contains(&"**/pack.toml"));
    editor.send(Response::new_ok(editor.requests[0].id.clone(), ()));
    editor.folder.write("é p/data/Town.csv", "key\ntroy\n");
    editor.tell(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": editor.uri("data/Town.csv"), "type": 2 }] }),
    );
    assert_eq!(editor.diagnostics("new.fief"), json!([]));
    editor.leave();

    let mut unable = Editor::open("");
    unable.diagnostics("new.fief");
    assert!(unable.requests.is_empty());
    unable.leave();
}

#[test]
fn requests_out_of_turn_are_refused_and_only_a_shutdown_ends_well() {
    let code = |editor: &mut Editor, method| editor.response_to(method, json!({})).error.unwrap().code;
    let mut early = Editor::start();
    assert_eq!(code(&mut early, "textDocument/hover"), -32002);
    let mut editor = Editor::open("");
    assert_eq!(
        ["textDocument/hover", "textDocument/rename"].map(|method| code(&mut editor, method)),
        [-32602, -32601]
    );
    editor.ask("shutdown", Value::Null);
    assert_eq!(["textDocument/hover", "shutdown"].map(|method| code(&mut editor, method)), [-32600; 2]);
    for (mut editor, status) in [(editor, 0), (early, 1), (Editor::open(""), 1)] {
        editor.tell("exit", Value::Null);
        assert_eq!(editor.server.wait().unwrap().code(), Some(status));
    }
    assert_eq!(Editor::open("").server.wait().unwrap().code(), Some(1));
}

#[test]
fn a_lone_surrogate_keeps_its_place() {
    let mut editor = Editor::open("");
    let change = json!({ "textDocument": { "uri": editor.uri("new.fief") }, "contentChanges": [{ "text": "rule r { log \"@\"; glod = 1 }" }] });
    let body = json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": change }).to_string();
    let body = body.replacen("log \\\"@", r#"log \"\udc00\ud83c\udff0\\\\ud800\ud800"#, 1);
    write!(editor.server.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    assert_eq!(editor.diagnostics("new.fief")[0]["range"]["start"]["character"], 28);
    editor.leave();
}

#[test]
fn a_translation_has_its_variables_checked_and_completed_and_leads_to_its_event() {
    let mut editor = Editor::with(json!({}));
    editor.folder.write("é p/fair.fief", "\nevent fair for Town every day { title \"A fair\" }");
    editor.folder.write("é p/text/de.ftl", "");
    let uri = editor.uri("text/de.ftl");
    editor.open_at(&uri, "fair-title = Markt in { $twin-gol }");
    let at = json!({ "textDocument": { "uri": uri }, "position": { "line": 0, "character": 33 } });
    let items = editor.ask("textDocument/completion", at.clone());
    assert!(items["items"].as_array().unwrap().iter().any(|item| item["detail"] == "$twin-gold"), "{items}");
    let source = editor.ask("textDocument/definition", at);
    assert_eq!(
        (&source["uri"], &source["range"]["start"]["line"]),
        (&json!(editor.uri("fair.fief")), &json!(1))
    );
    let news = editor.news.iter().rfind(|news| news["uri"] == uri).unwrap();
    assert!(
        news["diagnostics"][0]["message"].as_str().unwrap().contains("did you mean `twin-gold`"),
        "{news}"
    );
}

#[test]
fn the_tools_work_on_the_example_games_own_pack() {
    let pack = crate::call::project("runtime/examples/game/pack").canonicalize().unwrap();
    let (mut editor, path) = (Editor::open(""), pack.to_str().unwrap());
    let uri = format!("file://{}/winter.fief", path.replace(' ', "%20"));
    let script = std::fs::read_to_string(pack.join("winter.fief")).unwrap();
    editor.open_at(&uri, &format!("{script}fn dawn = sunshine(1)\n"));
    let found = editor.diagnostics_at(&uri);
    assert!(matches!(each(&found, "message")[..], [only] if only.contains("`sunshine`")), "{found}");
    for command in ["check", "test"] {
        editor.folder.fief(&[command, path]).succeeds();
    }
    assert_eq!(editor.folder.fief_with_input(&["repl", path], "sunshine(45, 1)\n").stdout, "0.5\n");
    editor.leave();
}
