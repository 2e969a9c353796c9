//! A path as it is typed at the prompt, or completed by Tab.

use std::env;
use std::path::{PathBuf, is_separator};

use rustyline::completion::unescape;

/// Tab escapes a space with a backslash, except on Windows, where it opens a quote and leaves it open.
pub fn typed_path(typed: &str) -> PathBuf {
    let in_quotes =
        |quote| typed.strip_prefix(quote).map(|rest: &str| rest.strip_suffix(quote).unwrap_or(rest));
    let path = match in_quotes('"').or_else(|| in_quotes('\'')) {
        Some(path) => path.into(),
        None => unescape(typed, (!cfg!(windows)).then_some('\\')),
    };
    let from_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(is_separator));
    match from_home.zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest.trim_start_matches(is_separator)),
        None => PathBuf::from(&*path),
    }
}
