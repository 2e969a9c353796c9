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
    news: Vec<Value>,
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
            news: vec![],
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

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.into(), params));
        loop {
            match Message::read(&mut self.output).unwrap().unwrap() {
                Message::Response(response) => return response.result.into(),
                Message::Notification(news) => self.news.push(news.params),
                Message::Request(_) => {}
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

    /// Any news comes before the answer to a second question.
    fn diagnostics(&mut self, name: &str) -> Value {
        (0..2).for_each(|_| _ = self.at("documentSymbol", ""));
        self.news.iter().rfind(|news| news["uri"] == self.uri(name)).unwrap()["diagnostics"].clone()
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
