//! Reads the editor's messages.
//!
//! lsp-server's own reader ends the connection at the first message that serde_json refuses. An editor sends
//! such a one whenever a text has half a surrogate pair.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use lsp_server::Message;

/// A message, or why it is none.
pub type Received = Result<Message, serde_json::Error>;

/// The messages on standard input, until that ends or is no longer framed as the protocol says.
pub fn listen() -> Receiver<io::Result<Received>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = next_body(&mut input).transpose() {
            let is_broken = body.is_err();
            let message = body.map(|body| serde_json::from_str(&with_whole_characters(&body)));
            if sender.send(message).is_err() || is_broken {
                break;
            }
        }
    });
    receiver
}

fn next_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for line in input.by_ref().lines() {
        match line?.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None => {
                let length = length.ok_or_else(|| io::Error::other("a message has no `Content-Length`"))?;
                let mut body = vec![];
                return input.take(length).read_to_end(&mut body).map(|_| Some(body));
            }
        }
    }
    Ok(None)
}

/// JSON with U+FFFD for each lone surrogate. Both take one UTF-16 unit, so the editor's positions still hold.
fn with_whole_characters(body: &[u8]) -> String {
    let mut json = String::from_utf8_lossy(body).into_owned();
    let unit =
        |json: &str, at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut done = 0;
    while let Some(at) = json.as_bytes().iter().skip(done).position(|&byte| byte == b'\\').map(|at| done + at)
    {
        done = match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at + 12,
            (Some(0xd800..=0xdfff), _) => {
                json.replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    json
}
