//! The manual, as `:help` shows it.

use fief_manual::Pages;

/// These come first in a search, since most words asked about are the language's.
const FIRST: [&str; 2] = ["language.md", "repl.md"];

pub fn pages() -> Vec<String> {
    let mut pages: Vec<String> = Pages::iter().map(String::from).collect();
    pages.sort_by_key(|page| {
        (FIRST.iter().position(|first| first == page).unwrap_or(FIRST.len()), page.clone())
    });
    pages.into_iter().map(|page| page.trim_end_matches(".md").into()).collect()
}

fn page(name: &str) -> Option<String> {
    let name = pages().into_iter().find(|page| page == name)?;
    Some(String::from_utf8_lossy(&Pages::get(&format!("{name}.md"))?.data).into_owned())
}

/// Each starts with its heading. A `#` in a block of code is a comment.
fn sections(page: &str) -> Vec<String> {
    let (mut sections, mut is_code) = (Vec::<String>::new(), false);
    for line in page.lines() {
        is_code ^= line.starts_with("```");
        match sections.last_mut().filter(|_| is_code || !line.starts_with('#')) {
            Some(section) => *section += &format!("\n{line}"),
            None => sections.push(line.into()),
        }
    }
    sections
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(str::to_lowercase)
}

/// The first section with the word in its heading, or else the one that quotes it most.
fn section_about(word: &str, page: &str) -> Option<String> {
    let sections = sections(page);
    let is_headed = |section: &&String| {
        words(section.lines().next().unwrap_or(""))
            .any(|known| known == word || known.strip_suffix('s') == Some(word))
    };
    let quotes = |section: &&String| {
        section.split('`').skip(1).step_by(2).filter(|code| words(code).any(|known| known == word)).count()
    };
    let most_quoting = || sections.iter().rev().max_by_key(quotes).filter(|section| quotes(section) > 0);
    sections.iter().find(is_headed).or_else(most_quoting).cloned()
}

/// The page with this name, or else a section of the first page that speaks of the word.
pub fn look_up(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    let text = page(&word).or_else(|| pages().iter().find_map(|name| section_about(&word, &page(name)?)))?;
    let lines: Vec<&str> = text.trim_end().lines().filter(|line| !line.starts_with("<!--")).collect();
    Some(lines.join("\n"))
}
