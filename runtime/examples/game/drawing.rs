//! Lays the interface out.

use fief::{Choice, Entity, Error, World};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::canvas::{Canvas, Points};
use ratatui::widgets::{Block, Clear, List, ListState, Paragraph, Wrap};

use crate::interface::Interface;
use crate::simulation::LANGUAGES;
use crate::tooltips::{checklist, effects};

const KEYS: &str = "space pause   + - speed   ↑ ↓ select   enter take   l language   q save and leave";
/// By unrest, and last the player's own.
const COLOURS: [Color; 4] = [Color::Green, Color::Yellow, Color::Red, Color::White];

pub fn draw(game: &Interface, frame: &mut Frame) {
    let [top, middle, log, keys] =
        Layout::vertical([Length(1), Fill(1), Length(7), Length(1)]).areas(frame.area());
    let [map, side] = Layout::horizontal([Fill(1), Length(46)]).areas(middle);
    let pace = if game.is_paused { "paused".into() } else { ">".repeat(game.speed + 1) };
    let heading =
        format!(" {}  {pace:6}  {}  {}", game.world.today(), LANGUAGES[game.language], game.heading);
    frame.render_widget(Line::from(heading).bold(), top);
    frame.render_widget(Line::from(KEYS).dark_gray(), keys);
    let lines = game.log[game.log.len().saturating_sub(5)..].iter().map(|line| line[game.language].as_str());
    frame.render_widget(List::new(lines).block(Block::bordered().title("Chronicle")), log);

    let towns = towns(&game.world, game.simulation.player).unwrap_or_default();
    let canvas = Canvas::default().x_bounds([-130.0, 160.0]).y_bounds([-50.0, 72.0]).paint(|canvas| {
        towns.iter().zip(COLOURS).for_each(|(coords, color)| canvas.draw(&Points { coords, color }));
    });
    frame.render_widget(canvas.block(Block::bordered().title("Unrest")), map);
    match &game.choice {
        Some(choice) => draw_choice(game, choice, frame, side),
        None => draw_decisions(game, frame, side),
    }
}

/// Their places, by colour.
fn towns(world: &World, player: Entity) -> Result<[Vec<(f64, f64)>; 4], Error> {
    let column = |name| world.column::<f64>(world.field::<f64>(name)?);
    let (lon, lat, unrest) = (column("Location.lon")?, column("Location.lat")?, column("Location.unrest")?);
    let mut towns: [Vec<_>; 4] = Default::default();
    for (row, owner) in world.links(world.field("Location.owner")?)?.enumerate() {
        let colour = if owner == Some(player) { 3 } else { ((unrest[row] / 0.15) as usize).min(2) };
        towns[colour].push((lon[row], lat[row]));
    }
    Ok(towns)
}

/// A list to pick from, and below it what the pick needs and does.
fn draw_menu<'a>(
    game: &Interface,
    frame: &mut Frame,
    area: Rect,
    items: Vec<(&str, bool)>,
    needs: impl Iterator<Item = Line<'a>>,
) {
    let [menu, tooltip] = Layout::vertical([Length(items.len().min(8) as u16 + 1), Fill(1)]).areas(area);
    let items = items
        .into_iter()
        .map(|(label, is_open)| if is_open { Line::from(label) } else { Line::from(label).dark_gray() });
    let list = List::new(items).highlight_symbol("> ").highlight_style(Style::new().yellow());
    frame.render_stateful_widget(list, menu, &mut ListState::default().with_selected(Some(game.selected)));
    let lines = Vec::from_iter(needs.chain(effects(&game.world, &game.tooltip, 0)));
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), tooltip);
}

fn framed(frame: &mut Frame, area: Rect, title: &str) -> Rect {
    let block = Block::bordered().title(title);
    frame.render_widget(Clear, area);
    frame.render_widget(&block, area);
    block.inner(area)
}

fn draw_choice(game: &Interface, choice: &Choice, frame: &mut Frame, area: Rect) {
    let [story, menu] = Layout::vertical([Length(4), Fill(1)]).areas(framed(frame, area, &choice.title));
    frame.render_widget(Paragraph::new(choice.text.as_str()).wrap(Wrap { trim: true }), story);
    let items = choice.options.iter().map(|option| (option.label.as_str(), option.closed.is_none()));
    let needs =
        choice.options.get(game.selected).into_iter().flat_map(|option| checklist(&option.conditions));
    draw_menu(game, frame, menu, items.collect(), needs);
}

fn draw_decisions(game: &Interface, frame: &mut Frame, area: Rect) {
    let items =
        game.offers.iter().map(|offer| (offer.decision.title.as_str(), offer.decision.closed.is_none()));
    let needs = game.offers.get(game.selected).into_iter().flat_map(|offer| {
        let cooldown = offer.decision.cooldown.map(|day| Line::from(format!("✗ Not before {day}")).red());
        checklist(&offer.decision.conditions).chain(cooldown)
    });
    let area = framed(frame, area, "Decisions");
    draw_menu(game, frame, area, items.collect(), needs);
}
