//! Input from a terminal: line editing, history, colours and completion.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::PathBuf;
use std::{env, fs};

use fief::{Highlight, Session};
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::Prompt;
use super::help::{COMMANDS, words};
use crate::failure::{Failure, Outcome};

/// Of a screen's lines, those that a table leaves for its heading, its count and the prompts around it.
const MARGIN: usize = 4;

struct Helper<'a, 'b> {
    prompt: &'a RefCell<Prompt<'b>>,
    has_colour: bool,
}

pub fn converse(prompt: Prompt) -> Outcome {
    let (console, prompt) = (prompt.screen.console, RefCell::new(prompt));
    let unusable = |error| Failure::Call(format!("cannot use the terminal: {error}"));
    let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List);
    let config = config.max_history_size(5000).map_err(unusable)?.build();
    let mut editor: Editor<Helper, FileHistory> = Editor::with_config(config).map_err(unusable)?;
    editor.set_helper(Some(Helper { prompt: &prompt, has_colour: console.has_colour() }));
    // A REPL works without a history, so its faults are passed over.
    let history = history_file();
    history.iter().for_each(|path| _ = editor.load_history(path));
    console.remark("`:help` shows what can be typed, Tab completes, and Ctrl-D leaves.");
    let mut is_warned = false;
    loop {
        let today = prompt.borrow_mut().session.world().today();
        let (line, mut prompt) = (editor.readline(&format!("{today}> ")), prompt.borrow_mut());
        history.iter().for_each(|path| _ = editor.append_history(path));
        let height = editor.dimensions().map_or(0, |(_, rows)| usize::from(rows));
        prompt.session.most_rows = Some(if height > MARGIN { height - MARGIN } else { 20 });
        match line {
            Ok(line) if prompt.take(&line).is_continue() => is_warned = false,
            Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                console.error("that was not UTF-8")
            }
            Ok(_) | Err(ReadlineError::Eof) if !is_warned && prompt.has_unsaved_changes() => {
                console.warning(
                    "there are unsaved changes; `:save FILE` keeps them, and leaving again drops them",
                );
                is_warned = true;
            }
            Ok(_) | Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(unusable(error)),
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("fief");
    fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

impl Completer for Helper<'_, '_> {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let (before, session) = (&line[..cursor], &self.prompt.borrow().session);
        let Some(command) = before.trim_start().strip_prefix(':') else {
            return Ok(session.completions(before));
        };
        let starting = |start: &str, words: Vec<String>| {
            (cursor - start.len(), words.into_iter().filter(|word| word.starts_with(start)).collect())
        };
        Ok(match command.split_once(' ') {
            None => starting(command, COMMANDS.iter().map(|command| command.name.into()).collect()),
            Some(("help", word)) => starting(word.trim_start(), words()),
            Some(("save" | "load", _)) => {
                let (start, paths) = FilenameCompleter::new().complete_path(line, cursor)?;
                (start, paths.into_iter().map(|path| path.replacement).collect())
            }
            Some((name, rest)) => {
                let code =
                    if name == "plot" { super::plot::parted(rest, ",").pop().unwrap_or(rest) } else { rest };
                let (start, names) = session.completions(code);
                (cursor - code.len() + start, names)
            }
        })
    }
}

impl Highlighter for Helper<'_, '_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let (mut coloured, mut done) = (String::new(), 0);
        for (range, highlight) in Session::highlights(line).into_iter().filter(|_| self.has_colour) {
            let colour = match highlight {
                Highlight::Keyword => 35,
                Highlight::Number => 36,
                Highlight::Text => 32,
                _ => 90,
            };
            if let Some((plain, part)) = line.get(done..range.start).zip(line.get(range.clone())) {
                coloured += &format!("{plain}\x1b[{colour}m{part}\x1b[0m");
                done = range.end;
            }
        }
        (coloured + &line[done..]).into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        self.has_colour && kind != CmdKind::MoveCursor
    }
}

impl Validator for Helper<'_, '_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let goes_on = super::is_unfinished(context.input());
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl rustyline::hint::Hinter for Helper<'_, '_> {
    type Hint = String;
}

impl rustyline::Helper for Helper<'_, '_> {}
