//! The language server, over standard input and output.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::call::Folder;

const TABLES: &str = "table Town keyed {\n  ## What the treasury holds.\n  gold: num\n  twin: Town?\n}\n";

struct Editor {
    folder: Folder,
    server: Child,
    output: BufReader<ChildStdout>,
    text: String,
}

impl Editor {
    /// Opens a script that has not been saved.
    fn open(text: &str) -> Editor {
        let folder = Folder::with(&[
            ("é p/pack.toml", ""),
            ("é p/tables.fief", TABLES),
            ("é p/data/Town.csv", "key,gold\nur,1\nyork,2\n"),
        ]);
        let mut fief = Command::new(env!("CARGO_BIN_EXE_fief-under-test"));
        let mut server = fief.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut editor = Editor {
            folder,
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
            text: text.into(),
        };
        assert_eq!(
            editor.ask("initialize", json!({ "capabilities": {} }))["capabilities"]["hoverProvider"],
            true
        );
        editor.send(Notification::new("initialized".into(), json!({})));
        let document = json!({ "textDocument": { "uri": editor.uri("new.fief"), "text": text } });
        editor.send(Notification::new("textDocument/didOpen".into(), document));
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/%C3%A9%20p/{name}", self.folder.path("").canonicalize().unwrap().display())
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn wait_for(&mut self, pick: impl Fn(Message) -> Option<Value>) -> Value {
        std::iter::from_fn(|| Message::read(&mut self.output).unwrap()).find_map(pick).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.into(), params));
        self.wait_for(|message| {
            if let Message::Response(response) = message { Some(response.result.into()) } else { None }
        })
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
        let uri = self.uri(name);
        self.wait_for(|message| match message {
            Message::Notification(news) if news.params["uri"] == uri => {
                Some(news.params["diagnostics"].clone())
            }
            _ => None,
        })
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
    editor.write("const Town = 1");
    assert!(editor.diagnostics("tables.fief")[0]["message"].as_str().unwrap().contains("declared twice"));
    editor.write("");
    assert_eq!(editor.diagnostics("tables.fief"), json!([]));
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
