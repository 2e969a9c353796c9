//! Plays the game by its keys. With `FIEF_PICTURE=FILE`, it also draws the README's picture.

use std::fmt::Write;

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;

use crate::interface::Interface;
use crate::simulation::Simulation;
use crate::{Outcome, drawing};

fn screen(game: &Interface) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(132, 34)).unwrap();
    terminal.draw(|frame| drawing::draw(game, frame)).unwrap().buffer.clone()
}

fn shows(game: &Interface, text: &str) -> bool {
    screen(game).content.iter().map(|cell| cell.symbol()).collect::<String>().contains(text)
}

/// Presses keys, and then follows the simulation until something is on the screen.
fn play(game: &mut Interface, keys: &[KeyCode], awaited: &str) -> Outcome {
    keys.iter().try_for_each(|&key| game.press(key))?;
    while !shows(game, awaited) {
        // The limit only ends a test that would otherwise hang.
        let news = game.simulation.news.recv_timeout(std::time::Duration::from_secs(60));
        game.hear(vec![news.map_err(|_| format!("no `{awaited}` in {:?}", screen(game)))?])?;
    }
    Ok(())
}

fn picture(screen: &Buffer) -> Result<String, std::fmt::Error> {
    let (width, height) = (8 * screen.area.width, 16 * screen.area.height);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="monospace" font-size="13.3">"#
    );
    write!(svg, r##"<rect width="{width}" height="{height}" fill="#101820"/>"##)?;
    for (y, row) in screen.content.chunks(screen.area.width.into()).enumerate() {
        let mut x = 0;
        for run in row.chunk_by(|a, b| a.fg == b.fg && a.symbol().is_ascii() == b.symbol().is_ascii()) {
            let text: String = run.iter().map(|cell| cell.symbol()).collect();
            let fill = match run[0].fg {
                Color::Green => "#6b6",
                Color::Yellow => "#ec5",
                Color::Red => "#e55",
                Color::DarkGray => "#888",
                _ => "#eee",
            };
            if !text.trim().is_empty() {
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}");
                write!(
                    svg,
                    r#"<text x="{}" y="{}" textLength="{}" fill="{fill}">{text}</text>"#,
                    8 * x,
                    16 * y + 12,
                    8 * run.len()
                )?;
            }
            x += run.len();
        }
        svg.push('\n');
    }
    Ok(svg + "</svg>\n")
}

#[test]
fn a_player_decides_answers_changes_language_and_comes_back() -> Outcome {
    use KeyCode::{Char, Down, Enter, Up};
    let folder = tempfile::tempdir()?;
    let start = |country| Interface::new(Simulation::start(country, folder.path().join("game.save"))?);
    let mut game = start("sweden")?;
    play(&mut game, &[], "Sweden digs canals")?;
    play(&mut game, &[Down], "Sweden: gold -")?;
    play(&mut game, &[Enter], "Not before 1445-01-01")?;
    play(&mut game, &[Char('+'), Char('+'), Char(' ')], "A hard winter in")?;
    play(&mut game, &[Down], "25% chance:")?;
    if let Some(path) = std::env::var_os("FIEF_PICTURE") {
        game.catch_up()?;
        std::fs::write(path, picture(&screen(&game))?)?;
    }
    play(&mut game, &[Char('l'), Up], "Brennholz schicken")?;
    assert!(shows(&game, "✓ when gold >= 10") && shows(&game, "gold -10.00") && !shows(&game, "Bells"));
    play(&mut game, &[Enter], "Bells ring: Firewood reaches")?;
    game.simulation.end()?;
    let game = start("france")?;
    assert!(shows(&game, "1444-02-01") && shows(&game, "Sweden: ") && !shows(&game, "fault"));
    game.simulation.end()
}
